//! Builds documents from the YAML parser's events.
//!
//! A scalar becomes a number or a boolean only if that spells back the same, so that a label such as `1.10` or
//! `123e4567` keeps its text. Whoever wants a number reads it from the text.

use std::{
    borrow::Cow,
    sync::atomic::{AtomicUsize, Ordering},
};

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Number, Value};

use crate::{HashMap, input::limits};

/// Why a text is not YAML that can be read, and on which of its lines.
pub(super) struct Fault {
    pub line: usize,
    pub problem: Problem,
}

pub(super) enum Problem {
    UnknownAnchor,
    TooDeep,
    SecondKind,
    Other(String),
}

/// How many values the anchors and aliases of a whole file have copied.
pub(super) struct AliasBudget {
    pub limit: usize,
    copied: AtomicUsize,
}

impl AliasBudget {
    pub fn new(limit: usize) -> Self {
        Self { limit, copied: AtomicUsize::new(0) }
    }

    pub fn is_spent(&self) -> bool {
        self.copied.load(Ordering::Relaxed) > self.limit
    }

    fn copy(&self, value: &Value, depth: usize) -> Result<Value, Problem> {
        self.copied.fetch_add(weight(value, depth)?, Ordering::Relaxed);
        if self.is_spent() { Err(Problem::Other("too many aliases".into())) } else { Ok(value.clone()) }
    }
}

/// The size of a value that is put at `depth`. Maps and long texts count as several values, as their memory does.
fn weight(value: &Value, depth: usize) -> Result<usize, Problem> {
    let text = |text: &str| 1 + text.len() / 64;
    match value {
        Value::Array(_) | Value::Object(_) if depth >= limits::NESTING => Err(Problem::TooDeep),
        Value::Array(items) => items.iter().try_fold(1, |sum, item| Ok(sum + weight(item, depth + 1)?)),
        Value::Object(map) => map.iter().try_fold(4, |sum, (key, item)| Ok(sum + text(key) + weight(item, depth + 1)?)),
        scalar => Ok(scalar.as_str().map_or(1, text)),
    }
}

/// The documents of a text.
pub(super) struct Documents<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line: usize,
    anchors: HashMap<usize, Value>,
    budget: &'a AliasBudget,
}

impl Iterator for Documents<'_> {
    type Item = Result<Value, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.document().map_err(|problem| Fault { line: self.line, problem }).transpose()
    }
}

impl<'a> Documents<'a> {
    pub fn new(text: &'a str, budget: &'a AliasBudget) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        Self { parser: Parser::new_from_str_with_options(text, options), line: 1, anchors: HashMap::default(), budget }
    }

    fn document(&mut self) -> Result<Option<Value>, Problem> {
        self.anchors.clear();
        loop {
            match self.event()? {
                Event::StreamEnd { .. } => return Ok(None),
                event if event.is_node() => return self.node(event, 0).map(Some),
                _ => {}
            }
        }
    }

    fn event(&mut self) -> Result<Event<'a>, Problem> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(match error.kind() {
                    ErrorKind::UnknownAnchor => Problem::UnknownAnchor,
                    ErrorKind::RecursionLimitExceeded => Problem::TooDeep,
                    _ => Problem::Other(error.info()),
                })
            }
            None => Err(Problem::Other("it ends early".into())),
        }
    }

    /// The value that starts with `event`, within `depth` maps and lists.
    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Problem> {
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag, .. }
                if tag.as_ref().is_none_or(|tag| tag.core_suffix() != Some("str")) =>
            {
                plain(value)
            }
            Event::Scalar { value, .. } => Value::String(value.into_owned()),
            Event::Alias { anchor_id, .. } => {
                let contains_itself = || Problem::Other("an anchor contains itself".into());
                return self.budget.copy(self.anchors.get(&anchor_id).ok_or_else(contains_itself)?, depth);
            }
            _ if depth >= limits::NESTING => return Err(Problem::TooDeep),
            Event::SequenceStart { .. } => self.sequence(depth + 1)?,
            Event::MappingStart { .. } => self.mapping(depth + 1)?,
            _ => return Err(Problem::Other("a value is missing".into())),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, self.budget.copy(&value, depth)?);
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                Event::SequenceEnd { .. } => return Ok(Value::Array(items)),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut map = Map::new();
        loop {
            let event = self.event()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Value::Object(map));
            }
            let merges = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = match self.node(event, depth)? {
                Value::String(key) => key,
                Value::Array(_) | Value::Object(_) => return Err(Problem::Other("a key must be plain text".into())),
                scalar => scalar.to_string(),
            };
            // Otherwise the last of two equal keys wins, as in kubectl. Here that would lose a whole object.
            if depth == 1 && key == "kind" && map.contains_key("kind") && map.contains_key("metadata") {
                return Err(Problem::SecondKind);
            }
            let value = self.event().and_then(|event| self.node(event, depth))?;
            if merges {
                merge(&mut map, value)?;
            } else {
                map.insert(key, value);
            }
        }
    }
}

/// Adds the entries of a map, or of a list of maps, whose keys are not there yet.
fn merge(map: &mut Map<String, Value>, source: Value) -> Result<(), Problem> {
    match source {
        Value::Array(sources) => sources.into_iter().try_for_each(|source| merge(map, source)),
        Value::Object(entries) => {
            for (key, value) in entries {
                map.entry(key).or_insert(value);
            }
            Ok(())
        }
        _ => Err(Problem::Other("`<<` needs a map, or a list of maps".into())),
    }
}

fn plain(text: Cow<str>) -> Value {
    match text.as_bytes() {
        b"" | b"~" | b"null" | b"Null" | b"NULL" => Value::Null,
        b"true" => Value::Bool(true),
        b"false" => Value::Bool(false),
        [b'0'..=b'9' | b'-', ..]
            if let Ok(number) = text.parse::<Number>()
                && number.to_string() == text =>
        {
            Value::Number(number)
        }
        _ => Value::String(text.into_owned()),
    }
}
