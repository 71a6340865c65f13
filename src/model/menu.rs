//! The offerings of one node class, laid out so that requirements become bitsets.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Amounts, Dimensions, Key, Model, NodeLabels, Requirement, ReservationId, Symbols, Value};
use crate::{
    IndexMap, IndexSet,
    api::{self, CapacityType, InstanceCatalog, InstanceType, Labels, Map, Money, Str, keys},
    catalog,
};

/// AWS divides a reservation's price by this, so that it always wins yet still sorts by size.
const RESERVED_DISCOUNT: i64 = 10_000_000;
const ACCELERATORS: [&str; 5] =
    ["nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi"];

/// A set of one menu's offerings, by their index in [`Menu::offerings`].
pub type OfferingSet = FixedBitSet;

/// Instance types and the ways to buy them.
#[derive(Clone, Debug)]
pub struct Menu {
    pub catalog: Arc<InstanceCatalog>,
    /// In the catalog's order.
    pub types: Vec<Type>,
    /// Those of one type are adjacent.
    pub offerings: Vec<Offering>,
    pub sites: Vec<Site>,
    /// Those in the zones where nodes can launch, available or not.
    pub listed: OfferingSet,
    pub available: OfferingSet,
    /// For each label that depends on the type, its value on every type.
    columns: IndexMap<Key, Vec<Option<Value>>>,
    by_name: IndexMap<Str, u32>,
}

#[derive(Clone, Debug)]
pub struct Type {
    /// Before daemons. Filled in once the dimensions are known.
    pub allocatable: Amounts,
    pub offerings: std::ops::Range<usize>,
    /// Metal and accelerator types are launched only when nothing else is left.
    pub exotic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Offering {
    pub instance_type: u32,
    pub site: u32,
    pub capacity_type: CapacityType,
    /// What Karpenter decides by.
    pub price: Money,
    /// What is billed.
    pub cost: Money,
    pub reservation: Option<ReservationId>,
}

/// The labels that an offering adds to its type's: zone, capacity type and the like.
#[derive(Clone, Debug)]
pub struct Site {
    pub zone: Str,
    pub source: Labels,
    pub labels: NodeLabels,
}

/// A capacity reservation, which every node class that selects it shares.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub left: u32,
}

impl Model {
    pub(super) fn compile_menu(&mut self, source: &catalog::Menu, provider_keys: &[Str]) -> Menu {
        let types = &source.catalog.instance_types;
        let mut sites = IndexSet::<(&Str, CapacityType, &Str, &Labels)>::default();
        let (mut offerings, mut compiled) = (Vec::new(), Vec::with_capacity(types.len()));
        let count = types.iter().map(|instance_type| instance_type.offerings.len()).sum();
        let (mut listed, mut available) = (OfferingSet::with_capacity(count), OfferingSet::with_capacity(count));
        for (index, instance_type) in types.iter().enumerate() {
            let first = offerings.len();
            for offering in &instance_type.offerings {
                let site = (&offering.zone, offering.capacity_type, &offering.reservation_id, &offering.labels);
                let offered = (source.zones.is_empty() || source.zones.contains(&offering.zone))
                    && (offering.capacity_type != CapacityType::Reserved || self.settings().gates.reserved_capacity);
                listed.set(offerings.len(), offered);
                available.set(offerings.len(), offered && offering.available);
                offerings.push(self.compile_offering(offering, index, sites.insert_full(site).0));
            }
            let (allocatable, exotic) = (Amounts::default(), is_exotic(instance_type));
            compiled.push(Type { allocatable, offerings: first..offerings.len(), exotic });
        }
        let sites = sites.into_iter().map(|site| self.compile_site(site)).collect_vec();
        let columns = self.compile_columns(types, &sites, provider_keys);
        let by_name = types.iter().enumerate().map(|(index, source)| (source.name.clone(), index as u32)).collect();
        Menu { catalog: source.catalog.clone(), types: compiled, offerings, sites, listed, available, columns, by_name }
    }

    fn compile_offering(&mut self, offering: &api::Offering, instance_type: usize, site: usize) -> Offering {
        let reserved = offering.capacity_type == CapacityType::Reserved;
        let reservation = reserved.then(|| {
            let name = match offering.reservation_id.as_str() {
                "" => compact_str::format_compact!("{instance_type}/{}", offering.zone),
                id => id.into(),
            };
            let entry = self.reservations.entry(name);
            let id = entry.index().into();
            entry.or_insert(Reservation { left: offering.count.unwrap_or(u32::MAX) });
            id
        });
        let listed = if reserved { Money(offering.price.0 / RESERVED_DISCOUNT) } else { offering.price };
        Offering {
            instance_type: instance_type as u32,
            site: site as u32,
            capacity_type: offering.capacity_type,
            price: offering.overlaid_price.unwrap_or(listed),
            cost: offering.price,
            reservation,
        }
    }

    fn compile_site(&mut self, (zone, capacity_type, reservation, more): (&Str, CapacityType, &Str, &Labels)) -> Site {
        let mut source = more.with([(keys::ZONE, zone.clone()), (keys::CAPACITY_TYPE, capacity_type.as_str().into())]);
        if !reservation.is_empty() {
            source.insert(keys::RESERVATION_ID, reservation.clone());
        }
        Site { zone: zone.clone(), labels: self.symbols.labels(&[], &source), source }
    }

    fn compile_columns(
        &mut self,
        types: &[InstanceType],
        sites: &[Site],
        provider_keys: &[Str],
    ) -> IndexMap<Key, Vec<Option<Value>>> {
        let mut columns = IndexMap::<Key, Vec<Option<Value>>>::default();
        for (index, source) in types.iter().enumerate() {
            let implied = [(Key::INSTANCE_TYPE, source.name.as_str()), (Key::ARCH, "amd64"), (Key::OS, "linux")];
            for (key, value) in self.symbols.labels(&implied, &source.labels).iter() {
                columns.entry(key).or_insert_with(|| vec![None; types.len()])[index] = Some(value);
            }
        }
        for name in provider_keys {
            let key = self.symbols.key(name);
            if sites.iter().all(|site| site.labels.get(key).is_none()) {
                columns.entry(key).or_insert_with(|| vec![None; types.len()]);
            }
        }
        columns
    }
}

fn is_exotic(source: &InstanceType) -> bool {
    source.labels.text(keys::INSTANCE_SIZE).is_some_and(|size| size.contains("metal"))
        || source.capacity.iter().any(|(name, amount)| amount.milli() > 0 && ACCELERATORS.contains(&name.as_str()))
}

impl Menu {
    pub(super) fn measure(&mut self, dimensions: &Dimensions, attach_limits: bool) {
        let unlimited = Map::default();
        for (compiled, source) in self.types.iter_mut().zip(&self.catalog.instance_types) {
            let allocatable = |name: &str| source.capacity.amount(name) - source.reserved.amount(name);
            let limits = if attach_limits { &source.volume_limits } else { &unlimited };
            compiled.allocatable = dimensions.room(allocatable, limits);
        }
    }

    pub fn source(&self, instance_type: u32) -> &InstanceType {
        &self.catalog.instance_types[instance_type as usize]
    }

    pub fn find_type(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    pub fn offerings_of(&self, instance_type: u32) -> std::ops::Range<usize> {
        self.types[instance_type as usize].offerings.clone()
    }

    pub fn site(&self, offering: usize) -> &Site {
        &self.sites[self.offerings[offering].site as usize]
    }

    /// Whether the offering decides this label, even if only by lacking it.
    pub fn carries(&self, key: Key) -> bool {
        self.columns.contains_key(&key) || self.sites.iter().any(|site| site.labels.get(key).is_some())
    }

    /// Reads one label off offerings.
    pub fn label(&self, key: Key) -> impl Fn(usize) -> Option<Value> {
        let column = self.columns.get(&key);
        move |offering| match column {
            Some(column) => column[self.offerings[offering].instance_type as usize],
            None => self.site(offering).labels.get(key),
        }
    }

    /// Takes out of `set` the offerings whose labels fail a requirement.
    pub fn filter(&self, set: &mut OfferingSet, requirement: &Requirement, symbols: &Symbols) {
        if let Some(column) = self.columns.get(&requirement.key) {
            let failing = column.iter().zip(&self.types).filter(|(value, _)| !requirement.admits(**value, symbols));
            failing.for_each(|(_, instance_type)| set.remove_range(instance_type.offerings.clone()));
        } else if self.carries(requirement.key) {
            let admits = |site: &Site| requirement.admits(site.labels.get(requirement.key), symbols);
            let admitted = self.sites.iter().map(admits).collect_vec();
            let failing = self.offerings.iter().positions(|offering| !admitted[offering.site as usize]);
            failing.for_each(|offering| set.remove(offering));
        }
    }

    /// The values that a label has on some offerings, sorted.
    pub fn values_in(&self, set: &OfferingSet, key: Key) -> Vec<Value> {
        let mut seen = FixedBitSet::new();
        match self.columns.get(&key) {
            Some(column) => seen.extend(self.types_in(set).filter_map(|it| column[it as usize]).map(Value::index)),
            None => {
                let sites: FixedBitSet = set.ones().map(|offering| self.offerings[offering].site as usize).collect();
                seen.extend(sites.ones().filter_map(|site| self.sites[site].labels.get(key)).map(Value::index));
            }
        }
        seen.ones().map(Value::from).collect()
    }

    /// Every offering, listed or not.
    pub fn everything(&self) -> OfferingSet {
        let mut all = OfferingSet::with_capacity(self.offerings.len());
        all.insert_range(..);
        all
    }

    /// The types that have an offering in `set`, in the catalog's order.
    pub fn types_in<'a>(&'a self, set: &'a OfferingSet) -> impl Iterator<Item = u32> + 'a {
        set.ones().map(|offering| self.offerings[offering].instance_type).dedup()
    }

    /// Every offering of some types.
    pub fn of_types(&self, types: impl IntoIterator<Item = u32>) -> OfferingSet {
        let mut set = OfferingSet::with_capacity(self.offerings.len());
        types.into_iter().for_each(|instance_type| set.insert_range(self.offerings_of(instance_type)));
        set
    }
}
