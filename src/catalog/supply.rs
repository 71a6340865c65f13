//! What each NodePool can launch.

use std::sync::Arc;

use crate::api::{InstanceCatalog, NodePool, Str};

/// The NodePools, and the instance types behind each.
#[derive(Clone, Debug, Default)]
pub struct Supply {
    /// Every NodePool, ready or not, or the built-in one if the inputs have none.
    pub pools: Vec<PoolSupply>,
    /// One for each distinct node class. There is always a first, which also prices nodes outside any pool.
    pub menus: Vec<Menu>,
    /// The label keys that the provider sets, beyond Karpenter's own. A type that lacks one does not have the label.
    pub provider_keys: Vec<Str>,
    /// What was assumed because the inputs did not say, and which prices are estimates.
    pub assumptions: Vec<String>,
    /// What cannot be modelled.
    pub warnings: Vec<String>,
}

/// A NodePool and what it chooses from.
#[derive(Clone, Debug)]
pub struct PoolSupply {
    /// The NodePool.
    pub pool: Arc<NodePool>,
    /// Its index in [`Supply::menus`].
    pub menu: usize,
    /// Why its node class cannot launch anything, if so.
    pub unusable: Option<String>,
}

/// The instance types as one node class launches them.
#[derive(Clone, Debug, Default)]
pub struct Menu {
    /// The types, with offerings in every zone that a node may be running in.
    pub catalog: Arc<InstanceCatalog>,
    /// The zones that new nodes can launch in. Empty means all of the catalog's.
    pub zones: Vec<Str>,
}

impl Supply {
    /// States an assumption, once.
    pub(super) fn assume(&mut self, text: impl Into<String>) {
        add_once(&mut self.assumptions, text.into());
    }

    /// Gives a warning, once.
    pub(super) fn warn(&mut self, text: impl Into<String>) {
        add_once(&mut self.warnings, text.into());
    }
}

fn add_once(texts: &mut Vec<String>, text: String) {
    if !texts.contains(&text) {
        texts.push(text);
    }
}
