//! A document as plain text.

use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};

use super::{Block, Document, Table};

/// Text with its control characters spelt out, so that a name cannot move the cursor or forge a line.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        if c.is_control() || reorders(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        safe
    })
}

pub fn write(document: &Document, sink: &mut impl Write) -> io::Result<()> {
    writeln!(sink, "{}", printable(&document.headline))?;
    let mut previous = None;
    for block in &document.blocks {
        let joined = matches!(
            (previous, block),
            (Some(&Block::Heading(_)), _)
                | (Some(Block::Note(_)), Block::Note(_))
                | (None | Some(Block::Text(_)), Block::Text(_))
        );
        if !joined {
            writeln!(sink)?;
        }
        match block {
            Block::Heading(text) | Block::Text(text) => writeln!(sink, "{}", printable(text))?,
            Block::Note(text) | Block::Code(text) => {
                text.lines().try_for_each(|line| writeln!(sink, "{}", printable(line)))?
            }
            Block::Visual(_) => {}
            Block::Table(table) => write_table(table, sink)?,
            Block::List(items) => {
                for (lead, lines) in items {
                    writeln!(sink, "  {}", printable(lead))?;
                    lines.iter().try_for_each(|line| writeln!(sink, "    {}", printable(line)))?;
                }
            }
        }
        previous = Some(block);
    }
    Ok(())
}

fn write_table(table: &Table, sink: &mut impl Write) -> io::Result<()> {
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING).set_header(table.columns.iter().map(|(title, _)| title.to_uppercase()));
    grid.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (column, (_, numeric)) in grid.column_iter_mut().zip(&table.columns) {
        column.set_padding((2, 0));
        column.set_cell_alignment(if *numeric { CellAlignment::Right } else { CellAlignment::Left });
    }
    writeln!(sink, "{}", grid.trim_fmt())
}
