//! JSON files. A large one is split into its items on one thread while the others read those straight into slim types.

use std::{
    fmt,
    sync::{Arc, mpsc},
};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, Visitor};
use serde_json::{Value, value::RawValue};

use super::{
    decode::{self, Batch, Decoder, TypeMeta},
    limits,
    source::lines_before,
};
use crate::{
    Error, Result,
    api::{Object, Pod},
};

/// Only programs write more JSON than this, so it is not searched for slips of the hand.
const HANDWRITTEN_BYTES: usize = 1 << 20;
/// How many items make a task.
const GROUP: usize = 256;
const WHITESPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// The objects in one or more JSON documents, or `None` if the text had better be read as YAML.
pub(super) fn read(decoder: &Decoder, text: &str) -> Option<Result<Vec<Batch>>> {
    let inside = text.trim_start().strip_prefix(['{', '['])?;
    if text.len() > HANDWRITTEN_BYTES {
        return inside.trim_start().starts_with(['"', '{']).then(|| read_large(decoder, text)).flatten();
    }
    match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(documents) => {
            Some(decoder.batch(documents.into_iter().map(Ok), &TypeMeta::default()).map(|batch| vec![batch]))
        }
        Err(error) if error.is_eof() => Some(Err(malformed(decoder, &error, 0))),
        // YAML's flow style starts the same way.
        Err(_) => None,
    }
}

fn malformed(decoder: &Decoder, error: &serde_json::Error, lines_before: usize) -> Error {
    let message = error.to_string();
    let problem = match message.rsplit_once(" at line ").map_or(message.as_str(), |(problem, _)| problem) {
        _ if error.is_eof() => "the JSON ends early: the file was cut short".into(),
        "recursion limit exceeded" => limits::too_deep(),
        problem => format!("invalid JSON: {problem}"),
    };
    decoder.refuse(format_args!("line {}: {problem}", lines_before + error.line()))
}

fn read_large(decoder: &Decoder, text: &str) -> Option<Result<Vec<Batch>>> {
    let (sender, results) = mpsc::channel();
    let mut rest = text;
    let outcome = rayon::scope_fifo(|scope| {
        let mut tasks = 0;
        let mut spawn = |items: Vec<_>, implied: TypeMeta| {
            let (sender, index) = (sender.clone(), tasks);
            tasks += 1;
            scope.spawn_fifo(move |_| drop(sender.send((index, decode_items(decoder, text, &items, &implied)))));
        };
        Splitter { spawn: &mut spawn, pending: Vec::new(), lists: Vec::new() }.split(&mut rest)
    });
    let lists = match outcome {
        Ok(lists) => lists,
        Err(_) if rest.starts_with("---") => return None,
        Err(error) => return Some(Err(malformed(decoder, &error, lines_before(text, rest)))),
    };
    let mut results: Vec<_> = results.try_iter().collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    // Headers come first, since a newer snapshot's version explains whatever is wrong with its items.
    let mut headers = Batch::default();
    let headers = lists.iter().try_for_each(|list| decoder.list_header(list, &mut headers)).map(|()| headers);
    Some(std::iter::once(headers).chain(results.into_iter().map(|(_, batch)| batch)).collect())
}

/// Finds the objects in a stream of documents, and hands them on in groups.
struct Splitter<'a, 'text> {
    spawn: &'a mut dyn FnMut(Vec<&'text str>, TypeMeta),
    pending: Vec<&'text str>,
    /// Each list that was met, without its items.
    lists: Vec<Value>,
}

impl<'text> Splitter<'_, 'text> {
    /// Leaves `rest` at the document that is malformed, if one is.
    fn split(mut self, rest: &mut &'text str) -> serde_json::Result<Vec<Value>> {
        loop {
            *rest = rest.trim_start_matches(WHITESPACE);
            if rest.is_empty() {
                self.flush(TypeMeta::default());
                return Ok(self.lists);
            }
            let mut source = serde_json::Deserializer::from_str(rest);
            let is_list = source.deserialize_any(&mut self)?;
            let (document, after) = rest.split_at(source.into_iter::<IgnoredAny>().byte_offset());
            if !is_list {
                self.push(document, &TypeMeta::default());
            }
            *rest = after;
        }
    }

    fn push(&mut self, item: &'text str, implied: &TypeMeta) {
        self.pending.push(item);
        if self.pending.len() >= GROUP {
            self.flush(implied.clone());
        }
    }

    fn flush(&mut self, implied: TypeMeta) {
        if !self.pending.is_empty() {
            (self.spawn)(std::mem::take(&mut self.pending), implied);
        }
    }
}

/// Visits one document, and tells whether it was a list.
impl<'text> Visitor<'text> for &mut Splitter<'_, 'text> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object or list")
    }

    fn visit_seq<A: de::SeqAccess<'text>>(self, items: A) -> Result<bool, A::Error> {
        Items { splitter: self, implied: Some(TypeMeta::default()) }.visit_seq(items).map(|_| true)
    }

    fn visit_map<A: de::MapAccess<'text>>(self, mut fields: A) -> Result<bool, A::Error> {
        let (mut header, mut held) = (Value::Null, None);
        while let Some(key) = fields.next_key::<crate::api::Str>()? {
            match key.as_str() {
                "items" => {
                    let is_typed = header["kind"].is_string() && header["apiVersion"].is_string();
                    let implied = is_typed.then(|| TypeMeta::of_items(&header));
                    held = Some(fields.next_value_seed(Items { splitter: self, implied })?);
                }
                "apiVersion" | "kind" | "formatVersion" | "recordedAt" | "kinds" => {
                    header[key.as_str()] = fields.next_value()?
                }
                _ => fields.next_value().map(|IgnoredAny| ())?,
            }
        }
        let Some(held) = held else { return Ok(false) };
        held.chunks(GROUP).for_each(|group| (self.spawn)(group.into(), TypeMeta::of_items(&header)));
        self.lists.push(header);
        Ok(true)
    }
}

/// Visits the items of a list, and returns those that must wait for the list's own `kind`, which may follow them.
struct Items<'a, 'b, 'text> {
    splitter: &'a mut Splitter<'b, 'text>,
    implied: Option<TypeMeta>,
}

impl<'text> DeserializeSeed<'text> for Items<'_, '_, 'text> {
    type Value = Vec<&'text str>;

    fn deserialize<D: Deserializer<'text>>(self, source: D) -> Result<Self::Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'text> Visitor<'text> for Items<'_, '_, 'text> {
    type Value = Vec<&'text str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of items")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: de::SeqAccess<'text>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        self.splitter.flush(TypeMeta::default());
        let (mut held, implied) = (Vec::new(), self.implied.clone().unwrap_or_default());
        while let Some(item) = items.next_element::<&RawValue>()?.map(RawValue::get) {
            if self.implied.is_some() || (held.is_empty() && leading_type(item).is_some()) {
                self.splitter.push(item, &implied);
            } else {
                held.push(item);
            }
        }
        self.splitter.flush(implied);
        Ok(held)
    }
}

fn decode_items(decoder: &Decoder, text: &str, items: &[&str], implied: &TypeMeta) -> Result<Batch> {
    let mut batch = Batch { objects: Vec::with_capacity(items.len()), ..Batch::default() };
    for item in items {
        if let Some(mut object) = decode_directly(decoder, item, implied) {
            if let (Object::Pod(pod), Some(Object::Pod(previous))) = (&mut object, batch.objects.last()) {
                share(Arc::make_mut(pod), previous);
            }
            batch.objects.push(object);
            batch.has_documents = true;
        } else {
            let document =
                serde_json::from_str(item).map_err(|error| malformed(decoder, &error, lines_before(text, item)))?;
            decoder.document(document, implied, &mut batch)?;
        }
    }
    Ok(batch)
}

/// Replicas follow each other in a dump. Keeping what they have in common once saves memory and its page faults.
fn share(pod: &mut Pod, previous: &Pod) {
    fn reuse<T: Clone + PartialEq>(own: &mut T, other: &T) {
        if own == other {
            *own = other.clone();
        }
    }
    reuse(&mut pod.metadata.labels, &previous.metadata.labels);
    reuse(&mut pod.metadata.owner_references, &previous.metadata.owner_references);
    let spec = Arc::make_mut(&mut pod.spec);
    reuse(&mut spec.node_selector, &previous.spec.node_selector);
    reuse(&mut spec.affinity, &previous.spec.affinity);
    for (own, other) in spec.containers.iter_mut().zip(&previous.spec.containers) {
        reuse(&mut own.resources, &other.resources);
    }
}

/// The quick way, which gives up on anything unusual: a kind that is not read, a stray null, an invalid field.
fn decode_directly(decoder: &Decoder, item: &str, implied: &TypeMeta) -> Option<Object> {
    let own = leading_type(item).or_else(|| serde_json::from_str(item).ok())?;
    let names_its_version = !own.api_version.is_empty();
    let kind = own.or(implied).known().filter(|kind| names_its_version || kind.versions.len() == 1)?;
    decoder.complete(decode::deserialize(kind, &mut serde_json::Deserializer::from_str(item)).ok()?).ok()
}

/// The type of an item that starts with it, as nearly all do. That spares a pass over the rest.
fn leading_type(item: &str) -> Option<TypeMeta> {
    let mut rest = item;
    let mut text_after = |mark: char| {
        let quoted = rest.trim_ascii_start().strip_prefix(mark)?.trim_ascii_start().strip_prefix('"')?;
        let end = quoted.bytes().position(|byte| matches!(byte, b'"' | b'\\'))?;
        rest = quoted[end..].strip_prefix('"')?;
        Some(&quoted[..end])
    };
    match [text_after('{')?, text_after(':')?, text_after(',')?, text_after(':')?] {
        ["apiVersion", api_version, "kind", kind] | ["kind", kind, "apiVersion", api_version] => {
            Some(TypeMeta { api_version: api_version.into(), kind: kind.into() })
        }
        _ => None,
    }
}
