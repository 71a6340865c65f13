//! NodeOverlays: changed decision prices and added resources.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{Menu, Supply};
use crate::{
    HashMap, IndexSet, Result, Settings,
    api::{
        CapacityType, Expression, InstanceType, Labels, Money, NodeOverlay, Offering, Quantity, Resource, Str, keys,
    },
    input::Objects,
};

/// Karpenter decides by this fraction of a reservation's price.
const RESERVED_DIVISOR: i64 = 10_000_000;

#[derive(Clone, Copy)]
enum PriceChange {
    Set(Money),
    Add(Money),
    /// A factor, in millionths.
    Scale(i64),
}

struct Overlay<'a> {
    object: &'a NodeOverlay,
    price: Option<PriceChange>,
}

/// A menu as the pools with certain labels see it.
struct View {
    menu: Menu,
    pool_labels: Labels,
    /// The weight of the last overlay that matched each thing. The first one sets it.
    claims: HashMap<Target, u32>,
}

/// What an overlay sets on the type with that index.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Target {
    Price { of_type: usize, offering: usize },
    Resource { of_type: usize, name: Str },
}

/// Applies the overlays to the menus, splitting a menu where its pools are treated differently.
pub fn apply(objects: &Objects, settings: &Settings, supply: &mut Supply) -> Result<()> {
    if objects.node_overlays.is_empty() {
        return Ok(());
    }
    if !settings.gates.node_overlay {
        let names = objects.node_overlays.iter().map(|it| &it.metadata.name).join(", ");
        supply.warn(format!(
            "NodeOverlays are ignored ({names}), as by Karpenter without --feature-gates NodeOverlay=true."
        ));
        return Ok(());
    }
    let ordered = objects.node_overlays.iter().sorted_by_key(|it| Reverse((it.spec.weight, &it.metadata.name)));
    let overlays: Vec<_> = ordered.map(|object| Overlay::new(object, objects)).try_collect()?;
    let mut views = split(&overlays, supply);
    for overlay in &overlays {
        let (object, weight) = (overlay.object, overlay.object.spec.weight);
        let targets = views.iter().map(|view| overlay.targets(view)).collect_vec();
        if views
            .iter()
            .zip(&targets)
            .any(|(view, targets)| targets.iter().any(|it| view.claims.get(it) == Some(&weight)))
        {
            supply.warn(format!(
                "{} is ignored, as by Karpenter: it clashes with another of weight {weight}.",
                object.id()
            ));
            continue;
        }
        for (view, targets) in views.iter_mut().zip(targets) {
            for target in targets {
                if view.claims.insert(target.clone(), weight).is_none() {
                    overlay.set(target, &mut Arc::make_mut(&mut view.menu.catalog).instance_types);
                }
            }
        }
    }
    supply.menus = views.into_iter().map(|view| view.menu).collect();
    Ok(())
}

/// One view for each menu and each set of pool labels that the overlays can tell apart. Points the pools at them.
fn split(overlays: &[Overlay], supply: &mut Supply) -> Vec<View> {
    let read: IndexSet<&str> =
        overlays.iter().flat_map(|it| &it.object.spec.requirements).map(|it| it.key.as_str()).collect();
    let mut distinct = IndexSet::default();
    for it in &mut supply.pools {
        let labels = it.pool.spec.template.metadata.labels.with([(keys::NODE_POOL, it.pool.metadata.name.clone())]);
        it.menu = distinct.insert_full((it.menu, labels.filtered(|key| read.contains(key)))).0;
    }
    let view = |(menu, pool_labels): (usize, _)| View {
        menu: supply.menus[menu].clone(),
        pool_labels,
        claims: HashMap::default(),
    };
    distinct.into_iter().map(view).collect()
}

impl<'a> Overlay<'a> {
    fn new(object: &'a NodeOverlay, objects: &Objects) -> Result<Self> {
        let invalid = |field: &str, problem: String| objects.node_overlays.invalid(object, field, problem);
        let spec = &object.spec;
        if let Some(name) = spec.capacity.keys().find(|name| super::sizing::CORE_RESOURCES.contains(&name.as_str())) {
            return Err(invalid("spec.capacity", format!("an overlay cannot set {name}")));
        }
        let price = match (&spec.price, &spec.price_adjustment) {
            (None, None) => None,
            (Some(_), Some(_)) => {
                return Err(invalid("spec.priceAdjustment", "cannot be set together with price".into()));
            }
            (Some(text), None) => {
                let price =
                    number(text).filter(|price| *price >= 0.0).map(|it| PriceChange::Set(Money::from_dollars(it)));
                Some(price.ok_or_else(|| invalid("spec.price", format!("`{text}` is not a price, such as 0.25")))?)
            }
            (None, Some(text)) => {
                let problem = || format!("`{text}` is not a signed amount or percentage, such as +0.05 or -10%");
                Some(adjustment(text).ok_or_else(|| invalid("spec.priceAdjustment", problem()))?)
            }
        };
        Ok(Self { object, price })
    }

    fn targets(&self, view: &View) -> Vec<Target> {
        let (spec, mut targets) = (&self.object.spec, Vec::new());
        for (of_type, it) in view.menu.catalog.instance_types.iter().enumerate() {
            let selected = |offering: &Offering| {
                spec.requirements.iter().all(|rule| matches(rule, &view.pool_labels, it, offering))
            };
            let offerings = it.offerings.iter().positions(selected).collect_vec();
            if !offerings.is_empty() {
                targets.extend(spec.capacity.keys().map(|name| Target::Resource { of_type, name: name.clone() }));
            }
            if self.price.is_some() {
                targets.extend(offerings.into_iter().map(|offering| Target::Price { of_type, offering }));
            }
        }
        targets
    }

    fn set(&self, target: Target, types: &mut [InstanceType]) {
        match target {
            Target::Price { of_type, offering } => {
                let offering = &mut types[of_type].offerings[offering];
                offering.overlaid_price = self.price.map(|change| change.applied_to(offering));
            }
            Target::Resource { of_type, name } => {
                let (it, amount) = (&mut types[of_type], self.object.spec.capacity.amount(&name));
                if name.starts_with(keys::HUGEPAGES_PREFIX) {
                    let taken = it.reserved.amount(keys::MEMORY) + amount - it.capacity.amount(&name);
                    it.reserved.insert(keys::MEMORY, taken.max(Quantity::ZERO));
                }
                it.capacity.insert(name, amount);
            }
        }
    }
}

impl PriceChange {
    fn applied_to(self, offering: &Offering) -> Money {
        let reserved = offering.capacity_type == CapacityType::Reserved;
        let price = offering.price.scaled(1, if reserved { RESERVED_DIVISOR } else { 1 });
        match self {
            Self::Set(price) => price,
            Self::Add(amount) => (price + amount).max(Money::ZERO),
            Self::Scale(factor) => price.scaled(factor.max(0), 1_000_000),
        }
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() <= 1e6)
}

fn adjustment(text: &str) -> Option<PriceChange> {
    let change = match text.strip_suffix('%') {
        Some(percent) => PriceChange::Scale(((100.0 + number(percent)?) * 1e4).round() as i64),
        None => PriceChange::Add(Money::from_dollars(number(text)?)),
    };
    text.starts_with(['+', '-']).then_some(change)
}

/// Whether a node of this pool, type and offering would meet the requirement.
pub fn matches(requirement: &Expression, pool_labels: &Labels, it: &InstanceType, offering: &Offering) -> bool {
    let key = requirement.key.as_str();
    let implied = match key {
        keys::INSTANCE_TYPE => Some(it.name.as_str()),
        keys::ZONE => Some(offering.zone.as_str()),
        keys::CAPACITY_TYPE => Some(offering.capacity_type.as_str()),
        keys::RESERVATION_ID => Some(offering.reservation_id.as_str()).filter(|id| !id.is_empty()),
        keys::ARCH => Some("amd64"),
        keys::OS => Some("linux"),
        _ => None,
    };
    match ([&offering.labels, &it.labels].into_iter().find(|labels| labels.contains_key(key)), implied) {
        (Some(labels), _) => requirement.matches(labels),
        (None, Some(value)) => requirement.matches(&Labels::from_iter([(requirement.key.clone(), value.into())])),
        (None, None) => requirement.matches(pool_labels),
    }
}
