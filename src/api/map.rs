//! A small sorted map that is cheap to clone, hash and compare.

use std::{fmt, marker::PhantomData, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smallvec::SmallVec;

use super::Str;

/// Labels, or any other map of text to text.
pub type Labels = Map<Str>;

/// Entries sorted by key, in one shared allocation. Changing it copies it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Map<V>(Option<Arc<[(Str, V)]>>);

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<V> Map<V> {
    pub fn entries(&self) -> &[(Str, V)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Str, &V)> + Clone {
        self.entries().iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries().iter().find(|(candidate, _)| candidate == key).map(|(_, value)| value)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether both are clones of one map, which is quicker to tell than equality.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || (self.is_empty() && other.is_empty())
    }
}

impl<V: Clone> Map<V> {
    /// This map with more entries, which win over those of the same key.
    pub fn with<K: Into<Str>>(&self, more: impl IntoIterator<Item = (K, V)>) -> Self {
        self.entries().iter().cloned().chain(more.into_iter().map(|(key, value)| (key.into(), value))).collect()
    }

    pub fn insert(&mut self, key: impl Into<Str>, value: V) {
        *self = self.with([(key, value)]);
    }

    /// The entries whose key passes.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.entries().iter().filter(|(key, _)| keep(key)).cloned().collect()
    }
}

impl Labels {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(Str::as_str)
    }
}

/// Of several entries with one key, the last wins.
impl<K: Into<Str>, V> FromIterator<(K, V)> for Map<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: SmallVec<[(Str, V); 8]> =
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        // A mapped range has a trusted length, so the `Arc` is filled in place.
        let mut rest = entries.drain(..);
        Self((rest.len() > 0).then(|| (0..rest.len()).map(|_| rest.next().expect("counted")).collect()))
    }
}

impl<V: fmt::Debug> fmt::Debug for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A value that can be written as part of a [`Map`], perhaps in a form that depends on its key.
pub trait MapValue: Serialize {
    fn under(&self, _key: &str) -> impl Serialize {
        self
    }
}

impl MapValue for Str {}
impl MapValue for u32 {}

impl<V: MapValue> Serialize for Map<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value.under(key))))
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_keys(deserializer, |_| true)
    }
}

impl<'de, V: Deserialize<'de>> Map<V> {
    /// Reads the entries whose key passes, and skips the others unread.
    pub(super) fn deserialize_keys<D: Deserializer<'de>>(from: D, keep: fn(&str) -> bool) -> Result<Self, D::Error> {
        from.deserialize_map(Entries(keep, PhantomData))
    }
}

struct Entries<V>(fn(&str) -> bool, PhantomData<V>);

impl<'de, V: Deserialize<'de>> de::Visitor<'de> for Entries<V> {
    type Value = Map<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Map<V>, A::Error> {
        let mut next = || {
            while let Some(key) = access.next_key::<Str>()? {
                if self.0(&key) {
                    return Ok(Some((key, access.next_value()?)));
                }
                access.next_value::<de::IgnoredAny>()?;
            }
            Ok(None)
        };
        std::iter::from_fn(|| next().transpose()).collect()
    }
}
