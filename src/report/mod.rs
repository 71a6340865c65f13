//! Results as tables, JSON, YAML, Markdown and HTML.

mod catalog;
mod cheapest;
mod consolidate;
mod diff;
mod document;
mod dry_run;
mod explain;
mod html;
mod markdown;
mod nodes;
mod overhead;
mod pictures;
mod plan;
mod pods;
mod run;
mod terminal;
mod visual;

use std::io::{self, Write};

pub use catalog::CatalogListing;
pub use document::{Block, Document, Table};
use serde::Serialize;
pub use terminal::printable;
pub use visual::{Bar, Chart, Visual, Zone};

use crate::analyse::NodeFill;

/// How a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Table,
    /// For programs
    Json,
    /// The same as JSON, in YAML
    Yaml,
    /// For a pull-request comment
    Markdown,
    /// One self-contained page
    Html,
}

/// A result that a person can read.
pub trait Report: Serialize + 'static {
    /// What could not be modelled.
    fn warnings(&self) -> &[String];

    /// The result in words and tables, the answer first.
    fn document(&self) -> Document;

    /// Adds what only a page can show. `nodes` are those that the result leaves.
    fn illustrate(&self, _document: &mut Document, _nodes: &[NodeFill]) {}
}

/// How long a command took.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    /// Until the objects were parsed.
    pub load_seconds: f64,
    /// From there to the verified result.
    pub solve_seconds: f64,
}

#[derive(Serialize)]
struct Timed<'a, T> {
    #[serde(flatten)]
    result: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Timings>,
}

/// Writes a result.
pub fn write(result: &impl Report, format: Format, timings: Option<Timings>, sink: impl Write) -> io::Result<()> {
    write_with_map(result, Vec::new, format, timings, sink)
}

/// The same, with a map of some nodes if the format is HTML.
pub fn write_with_map(
    result: &impl Report,
    nodes: impl FnOnce() -> Vec<NodeFill>,
    format: Format,
    timings: Option<Timings>,
    mut sink: impl Write,
) -> io::Result<()> {
    let document = || {
        let mut document = result.document();
        if format == Format::Html {
            result.illustrate(&mut document, &nodes());
            // A page travels without the terminal that the warnings went to.
            document.list("Warnings", result.warnings().iter().map(|warning| (warning.clone(), Vec::new())));
        }
        timings.iter().for_each(|it| {
            document.note(format!("Loaded in {:.4} s, solved in {:.4} s.", it.load_seconds, it.solve_seconds))
        });
        document
    };
    match format {
        Format::Json => serde_json::to_writer_pretty(&mut sink, &Timed { result, timings })
            .map_err(io::Error::from)
            .and_then(|()| writeln!(sink)),
        Format::Yaml => {
            sink.write_all(serde_saphyr::to_string(&Timed { result, timings }).map_err(io::Error::other)?.as_bytes())
        }
        Format::Table => terminal::write(&document(), &mut sink),
        Format::Markdown => markdown::write(&document(), &mut sink),
        Format::Html => html::write(&document(), &mut sink),
    }?;
    sink.flush()
}
