//! A result in words and tables, before it is any format. All text in it is plain; each format escapes its own way.

/// A headline that answers the question, and what backs it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    /// The answer.
    pub headline: String,
    /// The rest, in order.
    pub blocks: Vec<Block>,
}

/// A part of a [`Document`].
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// The title of what follows.
    Heading(String),
    /// A paragraph.
    Text(String),
    /// Small print.
    Note(String),
    /// Items, each a lead and the lines under it.
    List(Vec<(String, Vec<String>)>),
    /// A table.
    Table(Table),
    /// Text to be copied as it is, such as YAML.
    Code(String),
    /// Something that only a page has.
    Visual(super::Visual),
}

/// Rows under column titles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// Each column's title, and whether it holds numbers.
    pub columns: Vec<(&'static str, bool)>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
}

/// Long lists are cut to this many entries. JSON has them all.
const MOST_ROWS: usize = 40;

impl Document {
    pub(super) fn new(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), blocks: Vec::new() }
    }

    pub(super) fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub(super) fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    /// Adds a list under a heading, unless it is empty.
    pub(super) fn list(&mut self, heading: impl Into<String>, items: impl IntoIterator<Item = (String, Vec<String>)>) {
        self.section(heading.into(), items, Block::List);
    }

    /// Adds a table under a heading, unless it has no rows. A title that starts with `>` marks a column of numbers.
    pub(super) fn table(
        &mut self,
        heading: impl Into<String>,
        titles: &[&'static str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.section(heading.into(), rows, |rows| Block::Table(Table::new(titles, rows)));
    }

    fn section<T>(
        &mut self,
        heading: String,
        entries: impl IntoIterator<Item = T>,
        block: impl FnOnce(Vec<T>) -> Block,
    ) {
        let mut entries = entries.into_iter();
        let shown: Vec<T> = entries.by_ref().take(MOST_ROWS).collect();
        if shown.is_empty() {
            return;
        }
        self.blocks.extend((!heading.is_empty()).then_some(Block::Heading(heading)));
        self.blocks.push(block(shown));
        if let rest @ 1.. = entries.count() {
            self.note(format!("And {} more; -o json lists them all.", crate::wording::number(rest)));
        }
    }
}

impl Table {
    /// A title that starts with `>` marks a column of numbers.
    pub(super) fn new(titles: &[&'static str], rows: Vec<Vec<String>>) -> Self {
        Self {
            columns: titles.iter().map(|title| (title.trim_start_matches('>'), title.starts_with('>'))).collect(),
            rows,
        }
    }
}
