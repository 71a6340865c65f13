//! YAML files. The text is cut between documents, and between the items of a large list, and read across cores.

mod split;
mod tree;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use self::tree::{AliasBudget, Documents, Fault, Problem};
use super::{
    decode::{Batch, Decoder, TypeMeta},
    limits,
};
use crate::{Error, Result};

/// What to say of a text or a line that holds `{{ ... }}`.
pub(super) const UNRENDERED: &str = "is an unrendered template: render it first, as with `helm template`";

/// The objects in a stream of YAML documents.
pub(super) fn read(decoder: &Decoder, text: &str) -> Result<Vec<Batch>> {
    let file = File { decoder, text, budget: AliasBudget::new(limits::aliased_values(text.len())) };
    // A byte-order mark at the start of a line is where two files were concatenated.
    let parts: Vec<_> = text.split("\n\u{feff}").flat_map(split::documents).collect();
    let results: Vec<_> = parts.into_par_iter().flat_map_iter(|part| file.read(part)).collect();
    if file.budget.is_spent() {
        // Which part ran out depends on the threads, so no line is named.
        return Err(decoder.refuse(format_args!("its aliases expand past the limit of {} values", file.budget.limit)));
    }
    results.into_iter().map(|result| result.map_err(|failure| file.explain(failure))).collect()
}

struct File<'a> {
    decoder: &'a Decoder<'a>,
    text: &'a str,
    budget: AliasBudget,
}

enum Failure<'a> {
    Yaml(&'a str, Fault),
    Object(Error),
}

impl<'a> File<'a> {
    fn read(&self, part: &'a str) -> Vec<Result<Batch, Failure<'a>>> {
        let as_list = split::list(part).and_then(|list| self.read_list(&list));
        as_list.unwrap_or_else(|| vec![self.read_whole(part, &TypeMeta::default())])
    }

    fn read_whole(&self, part: &'a str, implied: &TypeMeta) -> Result<Batch, Failure<'a>> {
        let mut batch = Batch::default();
        for document in Documents::new(part, &self.budget) {
            let document = document.map_err(|fault| Failure::Yaml(part, fault))?;
            self.decoder.document(document, implied, &mut batch).map_err(Failure::Object)?;
        }
        Ok(batch)
    }

    /// Reads a list piece by piece, unless its pieces do not stand alone.
    fn read_list(&self, list: &split::List<'a>) -> Option<Vec<Result<Batch, Failure<'a>>>> {
        let header: Vec<Value> = Documents::new(&list.header, &self.budget).collect::<Result<_, _>>().ok()?;
        let header = header.iter().exactly_one().ok().filter(|header| header["items"].is_array())?;
        let (implied, mut first) = (TypeMeta::of_items(header), Batch::default());
        let mut results = vec![self.decoder.list_header(header, &mut first).map(|()| first).map_err(Failure::Object)];
        let pieces = list.pieces.par_iter().map(|piece| match self.read_whole(piece, &implied) {
            Err(Failure::Yaml(_, Fault { problem: Problem::UnknownAnchor, .. })) => None,
            result => Some(result),
        });
        results.extend(pieces.collect::<Option<Vec<_>>>()?);
        Some(results)
    }

    fn explain(&self, failure: Failure) -> Error {
        let (part, fault) = match failure {
            Failure::Object(error) => return error,
            Failure::Yaml(part, fault) => (part, fault),
        };
        // A template's first action often parses, and upsets a line after it.
        let is_action = |index: usize, line: &str| {
            line.trim_start().starts_with("{{") || (index + 1 == fault.line && line.contains("{{"))
        };
        let action = part.lines().take(fault.line).enumerate().filter(|(index, line)| is_action(*index, line)).last();
        let line = fault.line;
        let (line, problem) = match (fault.problem, action) {
            (Problem::TooDeep, _) => (line, limits::too_deep()),
            (Problem::SecondKind, _) => (line, "a second `kind` in one document: is a `---` missing?".into()),
            (_, Some((index, _))) if index + NEAR >= line => (index + 1, format!("this {UNRENDERED}")),
            (Problem::UnknownAnchor, _) => (line, "invalid YAML: an alias names no earlier anchor".into()),
            (Problem::Other(problem), _) => (line, format!("invalid YAML: {problem}")),
        };
        self.decoder.refuse(format_args!("line {}: {problem}", super::source::lines_before(self.text, part) + line))
    }
}

/// How many lines above a fault a template action is still taken for its cause.
const NEAR: usize = 5;
