//! Deserialises a parsed document as people write them, and says where it is wrong.
//!
//! Null counts as absent, a scalar is read as whichever type is wanted, and `lint` sees every field and text.

use std::{cell::RefCell, fmt};

use serde::{
    Deserializer,
    de::{self, DeserializeSeed, Error as _, Visitor, value::BorrowedStrDeserializer},
    forward_to_deserialize_any,
};
use serde_json::{Number, Value};

use super::lint;
use crate::api::Invalid;

/// Where a [`Reader`] puts what is suspect but not an error.
pub(super) type Remarks = RefCell<Vec<Invalid>>;

/// The way from the document to a value.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    /// The keys on the way, innermost first.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let steps = std::iter::successors(Some(self), |path| match path {
            Path::Root => None,
            Path::Key(parent, _) | Path::Index(parent, _) => Some(parent),
        });
        steps.filter_map(|path| if let Path::Key(_, key) = path { Some(*key) } else { None })
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => f.write_str(key),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// A deserializer of one value in a document.
#[derive(Clone, Copy)]
pub(super) struct Reader<'de, 'a> {
    value: &'de Value,
    path: Path<'a>,
    remarks: &'a Remarks,
}

impl<'de, 'a> Reader<'de, 'a> {
    pub fn new(document: &'de Value, remarks: &'a Remarks) -> Self {
        Self { value: document, path: Path::Root, remarks }
    }

    fn remark(&self, path: Path, problem: Option<String>) {
        self.remarks.borrow_mut().extend(problem.map(|problem| Invalid::new(path, problem)));
    }

    fn child<S: DeserializeSeed<'de>>(&self, value: &'de Value, path: Path, seed: S) -> Result<S::Value, Invalid> {
        let error = match seed.deserialize(Reader { value, path, remarks: self.remarks }) {
            Ok(read) => return Ok(read),
            Err(error) => error,
        };
        let error = match value.as_str().and_then(lint::placeholder) {
            Some(problem) => Invalid::new("", problem),
            None => error,
        };
        Err(match path {
            Path::Key(_, key) => error.under(key),
            Path::Index(_, index) => error.under(format_args!("[{index}]")),
            Path::Root => error,
        })
    }

    fn entries<V: Visitor<'de>>(&self, visitor: V) -> Result<V::Value, Invalid> {
        // `node-role.kubernetes.io/worker:` is how people write a label with an empty value.
        let keeps_nulls = matches!(self.path, Path::Key(_, "labels" | "matchLabels" | "nodeSelector"));
        let rest = self.value.as_object().into_iter().flatten().filter(|(_, value)| keeps_nulls || !value.is_null());
        visitor.visit_map(Entries { parent: self, rest, current: None })
    }

    fn number<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value.as_f64().or_else(|| self.value.as_str()?.parse::<Number>().ok()?.as_f64()) {
            // YAML's `3.0` and `1e3` reach the API server as integers.
            Some(number) if !self.value.is_i64() && (number as i64) as f64 == number => {
                visitor.visit_i64(number as i64)
            }
            Some(number) if self.value.is_string() => visitor.visit_f64(number),
            _ => self.deserialize_any(visitor),
        }
    }

    fn mismatch(&self, wanted: &str) -> Invalid {
        match self.value {
            Value::Array(_) => Invalid::custom(format_args!("must be {wanted}, not a list")),
            Value::Object(_) => Invalid::custom(format_args!("must be {wanted}, not a map")),
            scalar => Invalid::custom(format_args!("must be {wanted}, not {scalar}")),
        }
    }
}

macro_rules! deserialize_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
            self.number(visitor).map_err(|error| Invalid { problem: in_plain_words(error.problem), ..error })
        }
    )*};
}

/// serde names the Rust type that it expected.
fn in_plain_words(problem: String) -> String {
    let Some((found, expected)) = problem.rsplit_once(", expected ") else { return problem };
    let wanted = match expected {
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number from 0 up",
        "i32" => "a whole number of 32 bits",
        "i64" => "a whole number",
        "f32" | "f64" => "a number",
        other => other,
    };
    format!("must be {wanted}, not {}", found.split_once(": ").map_or(found, |(_, value)| value))
}

impl<'de> Deserializer<'de> for Reader<'de, '_> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value {
            Value::Object(_) => self.entries(visitor),
            Value::Array(_) => self.deserialize_seq(visitor),
            scalar => scalar.deserialize_any(visitor).map_err(Invalid::custom),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.value {
            Value::String(text) => {
                self.remark(self.path, lint::text(&self.path, text));
                visitor.visit_borrowed_str(text)
            }
            Value::Null => visitor.visit_borrowed_str(""),
            Value::Bool(_) | Value::Number(_) => visitor.visit_string(self.value.to_string()),
            _ => Err(self.mismatch("text")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let spelt = || match self.value.as_str()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Some(true),
            "false" | "no" | "n" | "off" => Some(false),
            _ => None,
        };
        visitor.visit_bool(self.value.as_bool().or_else(spelt).ok_or_else(|| self.mismatch("true or false"))?)
    }

    deserialize_numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let items = match self.value {
            Value::Array(items) => items.as_slice(),
            Value::Object(fields) if fields.is_empty() => &[],
            _ => return Err(self.mismatch("a list")),
        };
        visitor.visit_seq(Items { parent: &self, rest: items.iter().enumerate() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let is_map = self.value.is_object() || self.value.as_array().is_some_and(Vec::is_empty);
        if is_map { self.entries(visitor) } else { Err(self.mismatch("a map")) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        for (key, value) in self.value.as_object().into_iter().flatten() {
            let path = Path::Key(&self.path, key);
            self.remark(path, lint::Shape { name, fields }.field(&path, value, self.value));
        }
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        self.value.deserialize_enum(name, variants, visitor).map_err(Invalid::custom)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! { char bytes byte_buf unit unit_struct tuple tuple_struct identifier }
}

struct Entries<'de, 'a, I> {
    parent: &'a Reader<'de, 'a>,
    rest: I,
    current: Option<(&'de String, &'de Value)>,
}

impl<'de, I: Iterator<Item = (&'de String, &'de Value)>> de::MapAccess<'de> for Entries<'de, '_, I> {
    type Error = Invalid;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Invalid> {
        self.current = self.rest.next();
        self.current.map(|(key, _)| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Invalid> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        self.parent.child(value, Path::Key(&self.parent.path, key), seed)
    }
}

struct Items<'de, 'a> {
    parent: &'a Reader<'de, 'a>,
    rest: std::iter::Enumerate<std::slice::Iter<'de, Value>>,
}

impl<'de> de::SeqAccess<'de> for Items<'de, '_> {
    type Error = Invalid;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Invalid> {
        let next = self.rest.find(|(_, item)| !item.is_null());
        next.map(|(index, item)| self.parent.child(item, Path::Index(&self.parent.path, index), seed)).transpose()
    }
}
