//! Finds the label selectors that match an object, without trying them all.

use std::hash::BuildHasher;

use smallvec::SmallVec;

use crate::{
    HashMap,
    api::{LabelSelector, Labels, Operator, Str},
};

/// Label selectors that must all match, within some namespaces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    /// Sorted. `None` is every namespace.
    pub namespaces: Option<SmallVec<[Str; 1]>>,
    pub parts: SmallVec<[LabelSelector; 1]>,
}

impl Selector {
    /// A selector within one namespace. A missing one matches nothing.
    pub fn within(namespace: &str, selector: Option<&LabelSelector>) -> Self {
        let namespaces = selector.map(|_| Str::from(namespace)).into_iter().collect();
        Self { namespaces: Some(namespaces), parts: selector.cloned().into_iter().collect() }
    }

    pub fn matches(&self, namespace: &str, labels: &Labels) -> bool {
        self.namespaces.as_ref().is_none_or(|names| names.binary_search_by(|name| name.as_str().cmp(namespace)).is_ok())
            && self.parts.iter().all(|part| part.matches(labels))
    }

    /// Keys of which a match must have one of a few values.
    fn anchors(&self) -> impl Iterator<Item = (&str, &[Str])> {
        self.parts.iter().flat_map(|part| {
            let equal = part.match_labels.iter().map(|(key, value)| (key.as_str(), std::slice::from_ref(value)));
            let listed = part.match_expressions.iter().filter(|expression| expression.operator == Operator::In);
            equal.chain(listed.map(|expression| (expression.key.as_str(), expression.values.as_slice())))
        })
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut words = Vec::new();
        for part in &self.parts {
            words.extend(part.match_labels.iter().map(|(key, value)| format!("{key}={value}")));
            let expressions = part.match_expressions.iter();
            words.extend(expressions.map(|it| format!("{} {:?} [{}]", it.key, it.operator, it.values.join(", "))));
        }
        if words.is_empty() { f.write_str("any label") } else { f.write_str(&words.join(",")) }
    }
}

/// Selectors filed under a label that their matches must have. Each is known by the order in which it was added.
#[derive(Clone, Debug, Default)]
pub struct Matcher {
    selectors: Vec<Selector>,
    /// By a hash of namespace, key and value. A collision costs only a needless test.
    filed: HashMap<u64, SmallVec<[u32; 4]>>,
    spans_namespaces: bool,
}

impl Matcher {
    pub fn add(&mut self, selector: Selector) {
        let everywhere = [Str::default()];
        let namespaces = selector.namespaces.as_deref().unwrap_or(&everywhere);
        let drawers = |key: &str, values: &[Str]| -> SmallVec<[u64; 2]> {
            itertools::iproduct!(namespaces, values)
                .map(|(namespace, value)| self.drawer(namespace, key, value))
                .collect()
        };
        // The emptiest drawer keeps a label that every workload has from collecting every selector.
        let crowd = |drawers: &SmallVec<[u64; 2]>| {
            drawers.iter().filter_map(|it| self.filed.get(it)).map(SmallVec::len).sum::<usize>()
        };
        let best = selector.anchors().map(|(key, values)| drawers(key, values)).min_by_key(crowd);
        for drawer in best.unwrap_or_else(|| drawers("", &everywhere)) {
            self.filed.entry(drawer).or_default().push(self.selectors.len() as u32);
        }
        self.spans_namespaces |= selector.namespaces.is_none();
        self.selectors.push(selector);
    }

    pub fn get(&self, index: usize) -> &Selector {
        &self.selectors[index]
    }

    /// The selectors that match, in order.
    pub fn matching(&self, namespace: &str, labels: &Labels) -> SmallVec<[u32; 4]> {
        let mut found = SmallVec::<[u32; 4]>::new();
        if self.selectors.is_empty() {
            return found;
        }
        for scope in std::iter::once(namespace).chain(self.spans_namespaces.then_some("")) {
            for (key, value) in labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain([("", "")]) {
                let filed = self.filed.get(&self.drawer(scope, key, value)).into_iter().flatten();
                found.extend(filed.copied().filter(|index| self.selectors[*index as usize].matches(namespace, labels)));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn drawer(&self, namespace: &str, key: &str, value: &str) -> u64 {
        self.filed.hasher().hash_one((namespace, key, value))
    }
}
