//! A document as one self-contained page.

use std::io::{self, Write};

use askama::Template;

use super::{Block, Document, Visual};

/// How many decisions are shown before anybody asks for more.
const PAGE: usize = 200;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    document: &'a Document,
}

pub fn write(document: &Document, sink: &mut impl Write) -> io::Result<()> {
    Page { document }.write_into(sink)
}
