//! The edits to a NodePool that are worth measuring.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use crate::{
    api::{CapacityType, Expression, InstanceType, Money, NodePool, Operator, Str, keys},
    model::{Amounts, CPU, Key, MEMORY, Menu, Model, NodeId, OfferingSet, PoolId},
    wording::list,
};

/// The prefixes of the labels that describe a type.
const DOMAINS: [&str; 3] = ["karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-", "karpenter.azure.com/sku-"];
const MOST_CAPS: usize = 5;
/// How many values are added to a list.
const MOST_ADDED: usize = 3;

/// A requirement that takes the place of the pool's with the same key and operator.
#[derive(Clone, Debug)]
pub struct Edit {
    requirement: Expression,
    /// Whether it only takes values away, from a list that an earlier edit may have changed.
    narrows: bool,
    pub words: String,
}

impl Edit {
    pub fn apply(&self, pool: &NodePool) -> Arc<NodePool> {
        let (mut pool, new) = (pool.clone(), &self.requirement);
        let requirements = &mut pool.spec.template.spec.requirements;
        match requirements.iter_mut().find(|old| old.key == new.key && old.operator == new.operator) {
            Some(old) if self.narrows => old.values.retain(|value| new.values.contains(value)),
            Some(old) => old.values.clone_from(&new.values),
            None => requirements.push(new.clone()),
        }
        Arc::new(pool)
    }
}

/// A pool, and the nodes that the cheapest plan has in it.
pub struct Evidence<'a> {
    model: &'a Model,
    pool: PoolId,
    menu: &'a Menu,
    nodes: &'a [NodeId],
    offered: OfferingSet,
}

impl<'a> Evidence<'a> {
    pub fn new(model: &'a Model, pool: PoolId, nodes: &'a [NodeId]) -> Self {
        let mut evidence = Self { model, pool, menu: model.menu_of(pool), nodes, offered: OfferingSet::new() };
        evidence.offered = evidence.offered_but_for(None);
        evidence
    }

    /// The best edit of each stage is kept for the next. Those that cost the least flexibility come first.
    pub fn stages(&self) -> [Vec<Edit>; 4] {
        let kind = self.key("family").unwrap_or(Key::INSTANCE_TYPE);
        let categories = self.key("category").map(|key| self.shortlists(key, &[1, 2]));
        [self.wider_lists(), self.size_caps(), categories.unwrap_or_default(), self.shortlists(kind, &[2, 3, 6])]
    }

    fn offered_but_for(&self, lifted: Option<Key>) -> OfferingSet {
        let mut offered = self.menu.available.clone();
        let requirements = self.model.pools[self.pool].requirements.iter().filter(|it| Some(it.key) != lifted);
        requirements.for_each(|requirement| self.menu.filter(&mut offered, requirement, &self.model.symbols));
        offered
    }

    fn key(&self, aspect: &str) -> Option<Key> {
        let mut keys = DOMAINS.iter().filter_map(|domain| self.model.symbols.find_key(&format!("{domain}{aspect}")));
        keys.find(|key| !self.menu.values_in(&self.offered, *key).is_empty())
    }

    fn text(&self, key: Key, offering: usize) -> Option<&'a Str> {
        self.menu.label(key)(offering).map(|value| self.model.symbols.text(key, value))
    }

    fn list_edit(&self, key: Key, values: impl IntoIterator<Item = Str>, narrows: bool, words: String) -> Edit {
        Edit {
            requirement: Expression::new(self.model.symbols.name(key).clone(), Operator::In, values),
            narrows,
            words,
        }
    }

    fn noun(&self, key: Key) -> &str {
        self.model.symbols.name(key).rsplit('/').next().unwrap_or_default()
    }

    /// Karpenter fills a node until no type holds more, so a cap on size also decides which types it ends up with.
    fn size_caps(&self) -> Vec<Edit> {
        let types = self.menu.types_in(&self.offered).map(|it| self.menu.source(it)).collect_vec();
        let cores = |it: &InstanceType| it.capacity.amount(keys::CPU).units();
        let largest = types.iter().map(|it| cores(it)).max().unwrap_or(0);
        let sizes = types.iter().map(|it| cores(it)).filter(|cores| *cores < largest).counts();
        let common = sizes.into_iter().map(|(cores, types)| (types, cores)).k_largest(MOST_CAPS).map(|it| it.1);
        let cap = |most: i64| {
            let words = format!("cap nodes at {most} vCPUs");
            let Some(key) = self.key("cpu") else {
                let names = types.iter().filter(|it| cores(it) <= most).map(|it| it.name.clone());
                return self.list_edit(Key::INSTANCE_TYPE, names, true, words);
            };
            let requirement =
                Expression::new(self.model.symbols.name(key).clone(), Operator::Lt, [(most + 1).to_string()]);
            Edit { requirement, narrows: false, words }
        };
        common.sorted().rev().map(cap).collect()
    }

    /// The values of a label that the cheapest plan spends most on. Spot needs its breadth, and keeps it.
    fn shortlists(&self, key: Key, lengths: &[usize]) -> Vec<Edit> {
        if self.offered.ones().any(|offering| self.menu.offerings[offering].capacity_type == CapacityType::Spot) {
            return Vec::new();
        }
        let spending =
            self.nodes.iter().filter_map(|id| Some((self.model.nodes[*id].labels.get(key)?, self.model.cost_of(*id))));
        let spent = spending.into_grouping_map().fold(Money::ZERO, |sum, _, cost| sum + cost).into_iter();
        let named = spent.map(|(value, cost)| (Reverse(cost), self.model.symbols.text(key, value).clone()));
        let ranked = named.sorted().map(|it| it.1).collect_vec();
        let offered = self.menu.values_in(&self.offered, key).len();
        let lengths = lengths
            .iter()
            .rev()
            .map(|length| ranked.len().min(*length))
            .dedup()
            .filter(|it| (lengths[0]..offered).contains(it));
        let shortlist = |values: &[Str]| {
            self.list_edit(key, values.to_vec(), true, format!("limit {} to {}", self.noun(key), list(values, 6)))
        };
        lengths.map(|length| shortlist(&ranked[..length])).collect()
    }

    /// Adds to each list of types the values that would hold the pool's load for less.
    fn wider_lists(&self) -> Vec<Edit> {
        let about_types = ["family", "category", "generation", "size", "cpu"].map(|aspect| self.key(aspect));
        let lists = self.model.pools[self.pool].source.spec.template.spec.requirements.iter();
        let widen = |old: &Expression| {
            let key = self.model.symbols.find_key(&old.key).filter(|_| old.operator == Operator::In)?;
            let added = (key == Key::INSTANCE_TYPE || about_types.contains(&Some(key))).then(|| self.bargains(key))?;
            let words = format!("allow {} {} too", self.noun(key), list(&added, MOST_ADDED));
            let requirement = Expression { values: old.values.iter().chain(&added).cloned().collect(), ..old.clone() };
            (!added.is_empty()).then_some(Edit { requirement, narrows: false, words })
        };
        lists.filter_map(widen).collect()
    }

    /// Values that bring nothing of another architecture, nothing burstable and nothing exotic, the cheapest first.
    fn bargains(&self, key: Key) -> Vec<Str> {
        let load = self.nodes.iter().fold(Amounts::default(), |load, node| load.plus(&self.model.nodes[*node].used));
        let cost = |offering: usize| {
            let (offering, types) = (&self.menu.offerings[offering], &self.menu.types);
            let nodes =
                |it| load.get(it) as f64 / types[offering.instance_type as usize].allocatable.get(it).max(1) as f64;
            Money::from_dollars(offering.cost.dollars() * nodes(CPU).max(nodes(MEMORY)).max(1.0))
        };
        let (architectures, category) = (self.menu.values_in(&self.offered, Key::ARCH), self.key("category"));
        let is_foreign = |offering: usize| {
            self.menu.label(Key::ARCH)(offering).is_none_or(|it| !architectures.contains(&it))
                || category.and_then(|key| self.text(key, offering)).is_some_and(|it| it == "t")
        };
        let (wider, best) = (self.offered_but_for(Some(key)), self.offered.ones().map(cost).min());
        let excluded =
            wider.difference(&self.offered).filter_map(|it| Some((self.text(key, it)?, it))).into_group_map();
        let is_plain =
            |offering: &usize| !self.menu.types[self.menu.offerings[*offering].instance_type as usize].exotic;
        let alike = excluded.into_iter().filter(|(_, offerings)| !offerings.iter().any(|it| is_foreign(*it)));
        let priced = alike
            .filter_map(|(value, offerings)| Some((offerings.into_iter().filter(is_plain).map(cost).min()?, value)));
        priced.filter(|(cost, _)| Some(*cost) < best).k_smallest(MOST_ADDED).map(|it| it.1.clone()).collect()
    }
}
