//! The objects of one kind.

use std::sync::Arc;

use indexmap::map::Entry as Slot;

use crate::{
    Error, IndexMap,
    api::{Resource, Str},
};

/// The objects of one kind, by namespace and name, in the order in which they were first seen.
#[derive(Clone, Debug)]
pub struct Table<T> {
    entries: IndexMap<(Str, Str), Entry<T>>,
}

/// An object and its history.
#[derive(Clone, Debug)]
pub struct Entry<T> {
    /// The object as it stands.
    pub object: Arc<T>,
    /// The file that last gave it.
    pub file: Arc<str>,
    /// The first version that was seen, if a later one replaced it. It is what the cluster's pods and nodes came from.
    pub original: Option<Arc<T>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: IndexMap::default() }
    }
}

fn key_of(object: &impl Resource) -> (Str, Str) {
    (object.metadata().namespace.clone(), object.metadata().name.clone())
}

#[derive(Hash)]
struct Lookup<'a>(&'a str, &'a str);

impl indexmap::Equivalent<(Str, Str)> for Lookup<'_> {
    fn equivalent(&self, key: &(Str, Str)) -> bool {
        self.1 == key.1 && self.0 == key.0
    }
}

impl<T: Resource> Table<T> {
    /// The object of that name. The namespace of a cluster-scoped one is empty.
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.entry(namespace, name).map(|entry| &entry.object)
    }

    /// The object of that name, with its history.
    pub fn entry(&self, namespace: &str, name: &str) -> Option<&Entry<T>> {
        self.entries.get(&Lookup(namespace, name))
    }

    /// Every object.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<T>> + Clone {
        self.entries().map(|entry| &entry.object)
    }

    /// Every object, with its history.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry<T>> + Clone {
        self.entries.values()
    }

    /// How many objects there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Stores an object as it is, forgetting any earlier one of its name.
    pub fn set(&mut self, object: Arc<T>, file: Arc<str>) {
        self.entries.insert(key_of(&*object), Entry { object, file, original: None });
    }

    /// Stores an object as `kubectl apply` would: an earlier one of its name keeps its place and what this one omits.
    pub fn apply(&mut self, mut object: Arc<T>, file: Arc<str>) {
        match self.entries.entry(key_of(&*object)) {
            Slot::Vacant(slot) => {
                slot.insert(Entry { object, file, original: None });
            }
            Slot::Occupied(slot) => {
                let entry = slot.into_mut();
                Arc::make_mut(&mut object).inherit(&entry.object);
                let earlier = std::mem::replace(&mut entry.object, object);
                entry.original.get_or_insert(earlier);
                entry.file = file;
            }
        }
    }

    /// Makes an object the last in the order.
    pub(super) fn move_to_end(&mut self, namespace: &str, name: &str) {
        if let Some(index) = self.entries.get_index_of(&Lookup(namespace, name)) {
            self.entries.move_index(index, self.entries.len() - 1);
        }
    }

    /// Removes an object. The last one takes its place in the order.
    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Entry<T>> {
        self.entries.swap_remove(&Lookup(namespace, name))
    }

    /// The error for an invalid field of one of these objects.
    pub fn invalid(&self, object: &T, field: impl Into<String>, problem: impl Into<String>) -> Error {
        let entry = self.entry(&object.metadata().namespace, &object.metadata().name);
        let file = entry.map_or("(built in)", |entry| &entry.file).to_owned();
        Error::Field { file, object: object.id(), field: field.into(), problem: problem.into() }
    }
}
