//! From a fleet at list prices to what is billed for an hour of it.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::labels::{self, Domain, FAMILY};
use crate::{
    IndexMap,
    api::{BilledReservation, Billing, CapacityType, Labels, Money, Percent, SavingsPlan, Str},
};

/// A node as the bill sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BilledNode<'a> {
    /// How it was bought. Reserved nodes sort first, and so are the first to be covered.
    pub capacity_type: CapacityType,
    /// The name of its instance type.
    pub instance_type: &'a str,
    /// Its instance family.
    pub family: &'a str,
    /// Its zone.
    pub zone: &'a str,
    /// Its hourly list price.
    pub price: Money,
}

impl<'a> BilledNode<'a> {
    /// A node of this type. Its family is the one in the type's labels, else the name up to the dot.
    pub fn new(name: &'a str, labels: &'a Labels, zone: &'a str, capacity_type: CapacityType, price: Money) -> Self {
        let labelled = labels.text(&FAMILY.under(Domain::Karpenter)).or(labels.text("karpenter.azure.com/sku-family"));
        Self { capacity_type, instance_type: name, family: labelled.unwrap_or(labels::family(name)), zone, price }
    }

    fn is_of(&self, family: Option<&Str>) -> bool {
        family.is_none_or(|family| family == self.family)
    }
}

/// What an hour of a fleet costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    /// At list prices.
    pub list: Money,
    /// What is paid, `unused` included.
    pub billed: Money,
    /// Commitments and reservations that are paid for and cover nothing.
    pub unused: Money,
}

/// Equal nodes, and how much of them no commitment covers yet.
struct Usage<'a> {
    node: BilledNode<'a>,
    count: u32,
    /// At list price.
    uncovered: Money,
}

/// Bills a fleet: reservations first, then Savings Plans, then discounts on the rest. All `settings` apply together.
pub fn bill<'a>(settings: &[&Billing], fleet: impl IntoIterator<Item = BilledNode<'a>>) -> Bill {
    let mut counts: IndexMap<BilledNode, u32> = IndexMap::default();
    fleet.into_iter().for_each(|node| *counts.entry(node).or_default() += 1);
    let usage =
        |(node, count): (BilledNode<'a>, u32)| Usage { node, count, uncovered: node.price.scaled(count.into(), 1) };
    let mut usage = counts.into_iter().sorted().map(usage).collect_vec();
    let mut bill = Bill { list: usage.iter().map(|it| it.uncovered).sum(), ..Bill::default() };

    // The narrowest commitment goes first, so that a wider one is left for what only it can cover.
    for reservation in settings.iter().flat_map(|it| &it.reservations).sorted_by_key(|it| it.zone.is_none()) {
        bill.billed += reservation.price.scaled(reservation.count.into(), 1);
        bill.unused += reservation.price.scaled(fill(reservation, &mut usage).into(), 1);
    }
    let plans = settings.iter().flat_map(|it| &it.savings_plans);
    for plan in plans.sorted_by_key(|it| (it.family.is_none(), Reverse(it.discount_percent))) {
        bill.billed += plan.hourly_commitment;
        bill.unused += spend(plan, &mut usage);
    }
    for Usage { node, uncovered, .. } in &usage {
        let discount = (settings.iter().flat_map(|it| &it.discounts))
            .find(|it| it.capacity_type.is_none_or(|it| it == node.capacity_type) && node.is_of(it.family.as_ref()));
        bill.billed += uncovered.scaled(discount.map_or(Percent::WHOLE, |it| it.percent.rest()), Percent::WHOLE);
    }
    bill
}

fn coverable<'a, 'b>(usage: &'a mut [Usage<'b>]) -> impl Iterator<Item = &'a mut Usage<'b>> {
    usage.iter_mut().filter(|it| it.node.capacity_type != CapacityType::Spot)
}

/// Covers nodes by a reservation, and returns how many of its instances stand idle.
fn fill(reservation: &BilledReservation, usage: &mut [Usage]) -> u32 {
    let mut idle = reservation.count;
    for it in coverable(usage).filter(|it| it.node.instance_type == reservation.instance_type) {
        if reservation.zone.as_ref().is_none_or(|zone| zone == it.node.zone) {
            let covered = idle.min(it.count);
            (idle, it.count) = (idle - covered, it.count - covered);
            it.uncovered = it.node.price.scaled(it.count.into(), 1);
        }
    }
    idle
}

/// Covers usage by a plan, and returns what is left of its commitment.
fn spend(plan: &SavingsPlan, usage: &mut [Usage]) -> Money {
    let (mut left, rate) = (plan.hourly_commitment, plan.discount_percent.rest());
    for it in coverable(usage).filter(|it| it.node.is_of(plan.family.as_ref())) {
        let cost = it.uncovered.scaled(rate, Percent::WHOLE);
        it.uncovered = if cost <= left { Money::ZERO } else { it.uncovered - left.scaled(Percent::WHOLE, rate) };
        left = left - cost.min(left);
    }
    left
}
