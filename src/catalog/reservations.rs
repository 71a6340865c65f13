//! Capacity reservations, as a node class's status lists them.

use super::{
    Supply,
    class::Class,
    fleet::Fleet,
    labels::{RESERVATION_ID, RESERVATION_INTERRUPTIBLE, RESERVATION_TYPE},
};
use crate::{
    Error, Result, Settings,
    api::{CapacityReservation, CapacityType, InstanceType, Labels, Offering, Str},
};

/// The annotation that gives the size of each reservation, which the status leaves out.
const SIZES: &str = "nodecast/reservation-sizes";

/// A reservation that a node class can launch into.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reservation {
    id: Str,
    pub instance_type: Str,
    zone: Str,
    left: u32,
    active: bool,
    labels: Labels,
}

/// The reservations of a class, with the room that the running nodes leave in each.
pub fn of(class: &Class, fleet: &Fleet, settings: &Settings, supply: &mut Supply) -> Result<Vec<Reservation>> {
    if !settings.gates.reserved_capacity {
        return Ok(Vec::new());
    }
    let sizes = sizes(class)?;
    let reservation = |it: &CapacityReservation| {
        let used = fleet.reserved.get(it.id.as_str()).copied().unwrap_or_default();
        let size = sizes.get(&it.id).copied().unwrap_or_else(|| {
            supply.assume(format!(
                "{}: a reservation is taken to hold the nodes that run in it, or one if none does. Give its size \
                 with the annotation {SIZES}: ID=COUNT,ID=COUNT.",
                class.id
            ));
            used.max(1)
        });
        let kind = if it.reservation_type.is_empty() { "default" } else { &it.reservation_type };
        let labels = [
            (RESERVATION_ID, &*it.id),
            (RESERVATION_TYPE, kind),
            (RESERVATION_INTERRUPTIBLE, &it.interruptible.to_string()),
        ];
        Reservation {
            id: it.id.clone(),
            instance_type: it.instance_type.clone(),
            zone: it.availability_zone.clone(),
            left: size.saturating_sub(used),
            active: it.state != "expiring" && it.end_time.is_none_or(|end| end > settings.now),
            labels: labels.iter().map(|(key, value)| (key.under(class.sizing.domain), Str::from(*value))).collect(),
        }
    };
    Ok(class.status.capacity_reservations.iter().map(reservation).collect())
}

fn sizes(class: &Class) -> Result<crate::api::Map<u32>> {
    let entries = class.metadata.annotations.text(SIZES).unwrap_or_default().split(',').map(str::trim);
    let size = |entry: &str| {
        let parsed =
            entry.split_once('=').and_then(|(id, count)| Some((Str::from(id.trim()), count.trim().parse().ok()?)));
        parsed.ok_or_else(|| {
            Error::Usage(format!("{}: metadata.annotations.{SIZES}: `{entry}` is not ID=COUNT", class.id))
        })
    };
    entries.filter(|entry| !entry.is_empty()).map(size).collect()
}

impl Reservation {
    /// Offers the reservation on its type, billed like on-demand in its zone.
    pub fn offer(&self, it: &mut InstanceType) {
        it.offerings.retain(|offering| offering.reservation_id != self.id);
        let Some(on_demand) = find(it, &self.zone, CapacityType::OnDemand) else { return };
        it.offerings.push(Offering {
            capacity_type: CapacityType::Reserved,
            available: self.active,
            reservation_id: self.id.clone(),
            count: Some(self.left),
            labels: on_demand.labels.with(self.labels.entries().iter().cloned()),
            ..on_demand.clone()
        });
    }
}

/// Gives a price to reserved nodes whose reservation no class lists, by an offering that cannot be launched.
pub fn price_running(it: &mut InstanceType, zone: &str) {
    if let (None, Some(on_demand)) = (find(it, zone, CapacityType::Reserved), find(it, zone, CapacityType::OnDemand)) {
        let capacity_type = CapacityType::Reserved;
        it.offerings.push(Offering { capacity_type, available: false, count: Some(0), ..on_demand.clone() });
    }
}

fn find<'a>(it: &'a InstanceType, zone: &str, capacity_type: CapacityType) -> Option<&'a Offering> {
    it.offerings.iter().find(|offering| offering.zone == zone && offering.capacity_type == capacity_type)
}
