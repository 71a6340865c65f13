//! Which zones nodes launch in, and which region those are of.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;

use super::{Supply, class::Class, embedded, fleet::Fleet};
use crate::{
    Error, HashSet, Result,
    api::{CapacityType, InstanceCatalog, Labels, Money, Offering, Operator, Str, keys},
};

const DEFAULT_COUNT: usize = 3;

/// An availability zone.
#[derive(Clone, Debug, Deserialize)]
pub struct Zone {
    pub name: Str,
    /// Empty if it is not known.
    pub id: Str,
}

impl Zone {
    /// An on-demand offering here, yet to be priced.
    pub fn offering(&self) -> Offering {
        let labels: Labels = (!self.id.is_empty()).then(|| (keys::ZONE_ID, self.id.clone())).into_iter().collect();
        Offering { labels, ..Offering::new(self.name.clone(), CapacityType::OnDemand, Money::ZERO) }
    }
}

/// The region in the name of an AWS zone: `us-west-2` for `us-west-2a` and for `us-west-2-lax-1a`.
pub fn region_of(zone: &str) -> Option<&str> {
    let (words, rest) = zone.split_at(zone.find(|c: char| c.is_ascii_digit())?);
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    (words.ends_with('-') && words.matches('-').count() >= 2).then(|| &zone[..words.len() + digits])
}

/// The zones that a catalog has offerings in.
pub fn offered(catalog: &InstanceCatalog) -> Vec<Str> {
    let zones: HashSet<&Str> = catalog.instance_types.iter().flat_map(|it| &it.offerings).map(|it| &it.zone).collect();
    zones.into_iter().cloned().sorted().collect()
}

/// Refuses `--zones` that leave nowhere to launch, and warns of any that the catalog lacks.
pub fn check_flag(zones: &[Str], catalog: &InstanceCatalog, supply: &mut Supply) -> Result<()> {
    if zones.is_empty() || catalog.embedded {
        return Ok(());
    }
    let offered = offered(catalog);
    let unknown = zones.iter().filter(|zone| !offered.contains(zone)).collect_vec();
    let (missing, offered) = (unknown.iter().join(", "), offered.iter().join(", "));
    let problem = format!("--zones names {missing}, but InstanceCatalog/{} offers {offered}", catalog.metadata.name);
    if unknown.len() == zones.len() {
        return Err(Error::Usage(problem));
    }
    if !unknown.is_empty() {
        supply.warn(problem + ".");
    }
    Ok(())
}

/// The zones of a class's subnets.
pub fn of_subnets(class: &Class) -> Vec<Str> {
    distinct(class.status.subnets.iter().map(|subnet| &subnet.zone))
}

/// Where the embedded types launch for a class without subnets, and the reason for it.
pub fn assumed(own: &[Str], fleet: &Fleet, classes: &[Class], supply: &Supply) -> (Vec<Str>, &'static str) {
    let default = if own.is_empty() {
        distinct(embedded::zones()[..DEFAULT_COUNT].iter().map(|it| &it.name))
    } else {
        own.to_vec()
    };
    let of_others = distinct(classes.iter().flat_map(|class| &class.status.subnets).map(|subnet| &subnet.zone));
    let required = distinct(
        (supply.pools.iter().flat_map(|it| &it.pool.spec.template.spec.requirements))
            .filter(|it| it.key == keys::ZONE && it.operator == Operator::In)
            .flat_map(|it| &it.values)
            .filter(|zone| region_of(zone).is_some()),
    );
    if !fleet.zones.is_empty() {
        (fleet.zones.keys().cloned().collect(), "the zones of the Nodes")
    } else if !of_others.is_empty() {
        (of_others, "the zones of the other node classes")
    } else if !required.is_empty() && !required.iter().any(|zone| default.contains(zone)) {
        (required, "the zones that the NodePools name")
    } else {
        (default, "as no input names its subnets")
    }
}

/// Every zone that a node runs or may launch in, with its id where an input gives it.
pub fn in_use<'a>(launch: impl Iterator<Item = &'a Str>, fleet: &Fleet, classes: &[Class]) -> Vec<Zone> {
    let mut ids: BTreeMap<Str, Str> = fleet.zones.clone();
    for zone in launch {
        ids.entry(zone.clone()).or_default();
    }
    for subnet in classes.iter().flat_map(|class| &class.status.subnets) {
        if let Some(id) = ids.get_mut(&subnet.zone).filter(|id| id.is_empty()) {
            id.clone_from(&subnet.zone_id);
        }
    }
    ids.into_iter().map(|(name, id)| Zone { name, id }).collect()
}

/// An offering with the id that the cluster knows its zone by.
pub fn identified(offering: &Offering, zones: &[Zone]) -> Offering {
    let mut offering = offering.clone();
    let known = zones.iter().find(|zone| zone.name == offering.zone && !zone.id.is_empty());
    if let Some(zone) = known.filter(|zone| offering.labels.get(keys::ZONE_ID) != Some(&zone.id)) {
        offering.labels.insert(keys::ZONE_ID, zone.id.clone());
    }
    offering
}

fn distinct<'a>(zones: impl Iterator<Item = &'a Str>) -> Vec<Str> {
    zones.filter(|zone| !zone.is_empty()).sorted().dedup().cloned().collect()
}
