//! What can be launched, at what price, and which spot nodes are taken back.

use itertools::Itertools;
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use wildmatch::WildMatch;

use super::{
    Seconds,
    agenda::{Due, ForNode},
    nodes::describe,
    world::World,
};
use crate::{
    api::{CapacityType, Money, Time, keys},
    model::{Menu, MenuId, Model, NodeId, Offering, ids_of},
    wording::suggestion,
};

/// The notice that a spot node gets.
const NOTICE: Seconds = 120;
/// How long Karpenter then avoids its offering.
const AVOIDED: Time = Time(180);

/// Some offerings. What is not given matches all.
#[derive(Clone, Debug, Default)]
pub struct Offerings {
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub capacity_type: Option<String>,
}

impl Offerings {
    /// Tells whether an offering of a menu is one of them.
    fn matcher(&self) -> impl Fn(&Menu, usize) -> bool {
        let pattern = self.instance_type.as_deref().map(WildMatch::new);
        move |menu, at| {
            let offering = &menu.offerings[at];
            self.capacity_type.as_ref().is_none_or(|bought| offering.capacity_type.as_str() == bought)
                && self.zone.as_ref().is_none_or(|zone| menu.site(at).zone == zone)
                && pattern.as_ref().is_none_or(|pattern| pattern.matches(&menu.source(offering.instance_type).name))
        }
    }

    /// Fails with the field that names nothing in the catalog, and a hint.
    pub fn check(&self, model: &Model) -> Result<(), (&'static str, String)> {
        let menus = || model.menus.iter();
        let types = menus().flat_map(|menu| &menu.catalog.instance_types).map(|it| it.name.as_str()).collect_vec();
        let zones = menus().flat_map(|menu| menu.listed.ones().map(|it| menu.site(it).zone.as_str()));
        let zones = zones.chain(model.nodes.iter().filter_map(|node| node.label(keys::ZONE))).unique().collect();
        let bought = CapacityType::ALL.iter().map(|it| it.as_str()).collect();
        let fields = [
            ("instanceType", &self.instance_type, types),
            ("zone", &self.zone, zones),
            ("capacityType", &self.capacity_type, bought),
        ];
        for (field, written, known) in fields {
            let Some(written) = written else { continue };
            let pattern = WildMatch::new(written);
            if !known.iter().any(|name| if field == "instanceType" { pattern.matches(name) } else { name == written }) {
                return Err((field, format!("there is no {written}. {}", suggestion(written, &known))));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Unavailable,
    Factor(f64),
    Price(Money),
}

#[derive(Debug)]
pub struct Market {
    /// The conditions in force, by number.
    conditions: std::collections::BTreeMap<usize, (Offerings, Effect)>,
    imposed: usize,
    /// Each menu's offerings under no condition, and whether they are available.
    normal: Vec<Vec<(Offering, bool)>>,
    chance: StdRng,
}

impl Market {
    pub fn new(chance: StdRng) -> Self {
        Self { conditions: Default::default(), imposed: 0, normal: Vec::new(), chance }
    }

    /// Notes the offerings of a model that was just compiled.
    pub fn open(&mut self, model: &Model) {
        let of = |menu: &Menu| menu.offerings.iter().enumerate().map(|(at, it)| (*it, menu.available[at])).collect();
        self.normal = model.menus.iter().map(of).collect();
    }
}

impl World<'_> {
    pub fn impose(&mut self, offerings: Offerings, effect: Effect, lasts: Option<Time>) {
        self.market.imposed += 1;
        self.market.conditions.insert(self.market.imposed, (offerings, effect));
        lasts.into_iter().for_each(|time| self.after(time.0, Due::Relief(self.market.imposed)));
        self.update_offerings();
    }

    pub fn relieve(&mut self, condition: usize) {
        self.market.conditions.remove(&condition);
        self.update_offerings();
    }

    pub fn update_offerings(&mut self) {
        for id in ids_of::<MenuId, _>(&self.market.normal) {
            let (menu, mut offerings) = (&self.truth().menus[id], self.market.normal[id].clone());
            for (which, effect) in self.market.conditions.values() {
                let is_named = which.matcher();
                for (_, (it, available)) in offerings.iter_mut().enumerate().filter(|(at, _)| is_named(menu, *at)) {
                    let times = |money: Money, factor: f64| Money::from_dollars(money.dollars() * factor);
                    match *effect {
                        Effect::Unavailable => *available = false,
                        Effect::Factor(factor) => {
                            (it.price, it.cost) = (times(it.price, factor), times(it.cost, factor))
                        }
                        Effect::Price(price) if it.reservation.is_some() => it.cost = price,
                        Effect::Price(price) => (it.price, it.cost) = (price, price),
                    }
                }
            }
            let differs = |(at, (it, available)): &(usize, (Offering, bool))| {
                (it.price, it.cost, *available)
                    != (menu.offerings[*at].price, menu.offerings[*at].cost, menu.available[*at])
            };
            for (at, (it, available)) in offerings.into_iter().enumerate().filter(differs).collect_vec() {
                self.engine.edit(|model| model.set_offering(id, at, available, it.price, it.cost));
            }
        }
        self.recount_nodes();
        self.disruption.changed.extend(self.engine.truth().present_nodes());
        self.batch.retry(self.now);
    }

    /// The nodes that were bought as one of some offerings, and have had no notice.
    fn nodes_of(&self, which: &Offerings) -> Vec<NodeId> {
        let (model, matches) = (self.truth(), which.matcher());
        let is_named = |node: &NodeId| {
            let bought = model.nodes[*node].instance_type.zip(model.nodes[*node].offering);
            bought.is_some_and(|((menu, _), offering)| matches(&model.menus[menu], offering))
        };
        model.present_nodes().filter(|node| !self.nodes[*node].interrupted).filter(is_named).collect()
    }

    /// Takes back a share of some spot nodes, rounded up.
    pub fn interrupt_share(&mut self, which: &Offerings, percent: f64) {
        let nodes = self.nodes_of(which);
        let chosen = nodes.sample(&mut self.market.chance, (nodes.len() as f64 * percent / 100.0).ceil() as usize);
        self.interrupt(chosen.copied().sorted().collect());
    }

    /// Takes back each of some spot nodes by chance.
    pub fn interrupt_by_chance(&mut self, which: &Offerings, chance: f64) {
        let mut nodes = self.nodes_of(which);
        nodes.retain(|_| self.market.chance.random_bool(chance));
        self.interrupt(nodes);
    }

    fn interrupt(&mut self, nodes: Vec<NodeId>) {
        let labels = |node: &NodeId| {
            [keys::INSTANCE_TYPE, keys::ZONE, keys::CAPACITY_TYPE]
                .map(|key| self.truth().nodes[*node].label(key).map(String::from))
        };
        for [instance_type, zone, capacity_type] in nodes.iter().map(labels).unique().collect_vec() {
            self.impose(Offerings { instance_type, zone, capacity_type }, Effect::Unavailable, Some(AVOIDED));
        }
        for node in nodes {
            self.meter.totals.interruptions += 1;
            self.nodes[node].interrupted = true;
            self.after(NOTICE, Due::Node(node, ForNode::Reclaimed));
            self.expel(node, "Interrupted", format!("{}, is taken back in two minutes", describe(self.truth(), node)));
        }
    }
}
