//! Interned label keys and values.

use super::{Interner, Key, Value};
use crate::{
    HashMap,
    api::{Labels, Str, keys},
};

impl Key {
    pub const HOSTNAME: Self = Self(0);
    /// A node's name, which `matchFields` selects on.
    pub const NAME: Self = Self(1);
    pub const ZONE: Self = Self(2);
    pub const CAPACITY_TYPE: Self = Self(3);
    pub const INSTANCE_TYPE: Self = Self(4);
    pub const NODE_POOL: Self = Self(5);
    pub const ARCH: Self = Self(6);
    pub const OS: Self = Self(7);
    pub const REGION: Self = Self(8);

    /// Whether the key singles out a node, so that no claim can be given a chosen value of it.
    pub fn names_a_node(self) -> bool {
        self == Self::HOSTNAME || self == Self::NAME
    }
}

const NODE_NAMES: [&str; 2] = [keys::HOSTNAME, keys::NODE_NAME_FIELD];
const WELL_KNOWN: [&str; 8] = [
    keys::ZONE,
    keys::CAPACITY_TYPE,
    keys::INSTANCE_TYPE,
    keys::NODE_POOL,
    keys::ARCH,
    keys::OS,
    keys::REGION,
    keys::WINDOWS_BUILD,
];
const ALIASES: [(&str, Key); 6] = [
    ("failure-domain.beta.kubernetes.io/zone", Key::ZONE),
    ("failure-domain.beta.kubernetes.io/region", Key::REGION),
    ("beta.kubernetes.io/arch", Key::ARCH),
    ("beta.kubernetes.io/os", Key::OS),
    ("beta.kubernetes.io/instance-type", Key::INSTANCE_TYPE),
    ("topology.ebs.csi.aws.com/zone", Key::ZONE),
];

/// Every label key, and the values seen for each.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    by_name: HashMap<Str, Key>,
    keys: Vec<Vocabulary>,
}

#[derive(Clone, Debug, Default)]
struct Vocabulary {
    name: Str,
    well_known: bool,
    values: Interner<Str>,
    numbers: Vec<Option<i64>>,
}

/// A node's labels, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeLabels(Vec<(Key, Value)>);

impl NodeLabels {
    /// Without those that name the node.
    pub fn unnamed(&self) -> Self {
        Self(self.iter().filter(|(key, _)| !key.names_a_node()).collect())
    }

    pub fn get(&self, key: Key) -> Option<Value> {
        self.0.iter().find(|label| label.0 >= key).filter(|label| label.0 == key).map(|label| label.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, Value)> {
        self.0.iter().copied()
    }
}

impl Symbols {
    pub fn new(provider_keys: &[Str]) -> Self {
        let mut symbols = Self::default();
        for name in NODE_NAMES {
            symbols.key(name);
        }
        symbols.by_name.extend(ALIASES.map(|(alias, key)| (alias.into(), key)));
        for name in WELL_KNOWN.into_iter().chain(provider_keys.iter().map(Str::as_str)) {
            let key = symbols.key(name);
            symbols.keys[key].well_known = true;
        }
        symbols
    }

    /// Makes `name` another spelling of `key`, unless it is known already.
    pub fn alias(&mut self, name: &str, key: Key) {
        self.by_name.entry(name.into()).or_insert(key);
    }

    pub fn key(&mut self, name: &str) -> Key {
        self.find_key(name).unwrap_or_else(|| {
            let key = self.keys.len().into();
            self.keys.push(Vocabulary { name: name.into(), ..Vocabulary::default() });
            self.by_name.insert(name.into(), key);
            key
        })
    }

    pub fn find_key(&self, name: &str) -> Option<Key> {
        self.by_name.get(name).copied()
    }

    pub fn value(&mut self, key: Key, text: &str) -> Value {
        let vocabulary = &mut self.keys[key];
        let value: Value = vocabulary.values.intern_ref(text);
        if value.index() == vocabulary.numbers.len() {
            vocabulary.numbers.push(text.parse().ok());
        }
        value
    }

    pub fn find_value(&self, key: Key, text: &str) -> Option<Value> {
        self.keys[key].values.find(text)
    }

    /// Interns labels on top of defaults. A key's own spelling wins over an alias.
    pub fn labels(&mut self, defaults: &[(Key, &str)], labels: &Labels) -> NodeLabels {
        let mut interned = Vec::with_capacity(labels.entries().len() + defaults.len());
        for (name, text) in labels.iter() {
            let key = self.key(name);
            if self.keys[key].name == name || !labels.contains_key(&self.keys[key].name) {
                interned.push((key, self.value(key, text)));
            }
        }
        for &(key, text) in defaults {
            if interned.iter().all(|label| label.0 != key) {
                interned.push((key, self.value(key, text)));
            }
        }
        interned.sort_unstable();
        interned.dedup_by_key(|label| label.0);
        NodeLabels(interned)
    }

    pub fn name(&self, key: Key) -> &Str {
        &self.keys[key].name
    }

    pub fn text(&self, key: Key, value: Value) -> &Str {
        &self.keys[key].values[value]
    }

    pub fn number(&self, key: Key, value: Value) -> Option<i64> {
        self.keys[key].numbers[value]
    }

    /// Whether the provider sets this label, so that a NodePool need not mention it.
    pub fn is_well_known(&self, key: Key) -> bool {
        self.keys[key].well_known
    }

    /// Every value of a key seen so far.
    pub fn values(&self, key: Key) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        super::ids_of(&self.keys[key].numbers)
    }
}
