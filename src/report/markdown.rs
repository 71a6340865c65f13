//! A document as GitHub-flavoured Markdown.

use std::io::{self, Write};

use itertools::Itertools;

use super::{Block, Document, printable};

/// Text that stays text: no markup, HTML, maths, link or mention can come of it.
fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '<' | '>' | '&' => safe.push_str(&format!("&#{};", u32::from(c))),
            '@' => safe.push_str("@&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe.replace("://", ":&#8203;//")
}

pub fn write(document: &Document, sink: &mut impl Write) -> io::Result<()> {
    writeln!(sink, "### {}", escape(&document.headline))?;
    for block in &document.blocks {
        writeln!(sink)?;
        match block {
            Block::Heading(text) => writeln!(sink, "#### {}", escape(text))?,
            Block::Text(text) => writeln!(sink, "{}", escape(text))?,
            Block::Note(text) => writeln!(sink, "<sub>{}</sub>", text.lines().map(escape).join("<br>"))?,
            Block::Code(text) => text.lines().try_for_each(|line| writeln!(sink, "    {}", printable(line)))?,
            Block::Visual(_) => {}
            Block::List(items) => {
                for (lead, lines) in items {
                    writeln!(sink, "- {}", escape(lead))?;
                    lines.iter().try_for_each(|line| writeln!(sink, "  - {}", escape(line)))?;
                }
            }
            Block::Table(table) => {
                writeln!(sink, "| {} |", table.columns.iter().map(|(title, _)| escape(title)).join(" | "))?;
                writeln!(
                    sink,
                    "|{}|",
                    table.columns.iter().map(|(_, numeric)| if *numeric { "--:" } else { "---" }).join("|")
                )?;
                table
                    .rows
                    .iter()
                    .try_for_each(|row| writeln!(sink, "| {} |", row.iter().map(|cell| escape(cell)).join(" | ")))?;
            }
        }
    }
    Ok(())
}
