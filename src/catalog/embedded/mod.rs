//! The catalog that ships in the binary. `generate.py` writes its data, and NOTICE credits the sources.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::zones::Zone;
use crate::api::{CapacityType, Ec2Spec, InstanceCatalog, InstanceType, Money, Offering, Str};

/// The region whose prices are embedded.
pub const REGION: &str = "us-east-1";
/// One share for every type and zone, so that no plan gains from a difference that was made up.
const SPOT_PERCENT: i64 = 40;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    priced_on: &'static str,
    zones: Vec<Zone>,
    /// Sorted by name.
    listings: Vec<Listing>,
}

#[derive(Deserialize)]
struct Listing {
    name: &'static str,
    price: Money,
    spot: bool,
    /// The last letter of each zone that offers it.
    zones: &'static str,
    ec2: Arc<Ec2Spec>,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| serde_json::from_str(include_str!("us-east-1.json")).expect("the embedded catalog is valid"));

/// The embedded types, as yet in no zone.
pub fn catalog() -> InstanceCatalog {
    let bare = |it: &Listing| InstanceType { name: it.name.into(), ec2: Some(it.ec2.clone()), ..Default::default() };
    let mut catalog = InstanceCatalog {
        notes: vec![format!("{} {}", on_demand_note(), spot_note())],
        embedded: true,
        instance_types: DATA.listings.iter().map(bare).collect(),
        ..Default::default()
    };
    catalog.metadata.name = "aws-embedded".into();
    catalog
}

/// Where the on-demand prices come from.
pub fn on_demand_note() -> String {
    format!("On-demand prices are Linux list prices in {REGION} as of {}.", DATA.priced_on)
}

/// Where the spot prices come from.
pub fn spot_note() -> String {
    format!("Spot prices are an estimate: {SPOT_PERCENT}% of on-demand.")
}

/// The estimated spot price that goes with an on-demand one.
pub fn spot_estimate(on_demand: Money) -> Money {
    on_demand.scaled(SPOT_PERCENT, 100)
}

/// The on-demand price of a type.
pub fn price(name: &str) -> Option<Money> {
    listing(name).map(|it| it.price)
}

/// The zones of the region, as the account that they were recorded in names them.
pub fn zones() -> &'static [Zone] {
    &DATA.zones
}

fn listing(name: &str) -> Option<&'static Listing> {
    DATA.listings.binary_search_by(|it| it.name.cmp(name)).ok().map(|index| &DATA.listings[index])
}

/// Offers the embedded types in one zone, which may be of any region.
pub struct ZoneOffer {
    template: Offering,
    /// Which recorded zone this is. Any other is taken to offer every type.
    letter: Option<char>,
}

impl ZoneOffer {
    /// Finds the zone by its id if that is known, since each account names the zones differently.
    pub fn new(zone: &Zone) -> Self {
        let recorded =
            zones().iter().find(|it| if zone.id.is_empty() { it.name == zone.name } else { it.id == zone.id });
        let zone = Zone { name: zone.name.clone(), id: recorded.unwrap_or(zone).id.clone() };
        Self { template: zone.offering(), letter: recorded.and_then(|it| it.name.chars().next_back()) }
    }
}

/// The offerings of a type in `zones`. A zone where it is `running` offers it, whatever was recorded.
pub fn offerings(name: &str, zones: &[ZoneOffer], running: impl Fn(&Str) -> bool) -> Vec<Offering> {
    let Some(it) = listing(name) else { return Vec::new() };
    let mut offerings = Vec::with_capacity(2 * zones.len());
    for ZoneOffer { template, letter } in zones {
        if letter.is_none_or(|letter| it.zones.contains(letter)) || running(&template.zone) {
            offerings.push(Offering { price: it.price, ..template.clone() });
            if it.spot {
                let price = spot_estimate(it.price);
                offerings.push(Offering { capacity_type: CapacityType::Spot, price, ..template.clone() });
            }
        }
    }
    offerings
}
