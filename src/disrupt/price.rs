//! Whether a replacement is cheap enough, and which offering it then takes.

use itertools::Itertools;

use crate::{
    api::{CapacityType, Money},
    model::{Choice, Key, Model, NodeId, Quirks, Shape, Shapes},
    provision::{Claim, check_min_values},
    rules::Rejection,
};

/// How many cheaper types one spot node needs before it is replaced by another.
pub const SPOT_FLEXIBILITY: usize = 15;

/// Why a replacement is not worth it, or not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Veto {
    NothingCheaper,
    SpotGateOff,
    /// Only this many spot types are cheaper.
    TooFewSpotTypes(usize),
    MinValues(Rejection),
    /// Karpenter narrows the replacement to spot, which none of the cheaper types is offered as.
    NoSpotOffering,
}

/// A claim that would replace some nodes.
pub struct Replacement<'a> {
    pub model: &'a Model,
    pub shapes: &'a Shapes,
    pub claim: &'a Claim,
    pub nodes: &'a [NodeId],
}

/// A fitting choice, at the price that it is judged by.
type Priced<'a> = (&'a Choice, Money);

impl Replacement<'_> {
    /// The offering to launch.
    pub fn choose(&self, spot_to_spot: bool) -> Result<usize, Veto> {
        let is_spot = |node: &NodeId| self.model.nodes[*node].label(crate::api::keys::CAPACITY_TYPE) == Some("spot");
        let from_spot = self.nodes.iter().all(is_spot) && self.allows(CapacityType::Spot);
        if from_spot && !spot_to_spot {
            return Err(Veto::SpotGateOff);
        }
        let cheap = self.price_test();
        let fitting = self.claim.choices(self.model, self.shapes).map(|choice| (choice, choice.worst_price));
        let mut options = match from_spot {
            true => self.spot_only(fitting).filter(|it| cheap(it.1)).collect_vec(),
            false => fitting.filter(|it| cheap(it.1)).collect_vec(),
        };
        self.check_enough(&options)?;
        if from_spot && self.nodes.len() == 1 && self.types(&options).unique().count() < SPOT_FLEXIBILITY {
            return Err(Veto::TooFewSpotTypes(self.types(&options).unique().count()));
        }
        let ceiling = self.same_type_ceiling(&options);
        if !from_spot && self.allows(CapacityType::Spot) && self.allows(CapacityType::OnDemand) {
            let spot = self.spot_only(options.iter().copied()).collect_vec();
            if !spot.is_empty() || self.model.quirks.doomed_replacements {
                options = spot;
            }
        }
        if self.nodes.len() > 1 {
            options.retain(|(_, price)| *price < ceiling);
            self.check_enough(&options)?;
        }
        let really_cheap = |choice: &&Choice| cheap(self.offering(choice).price) && self.lowers_the_bill(choice);
        let none = if options.is_empty() { Veto::NoSpotOffering } else { Veto::NothingCheaper };
        options.iter().map(|it| it.0).find(really_cheap).map(|choice| choice.offering).ok_or(none)
    }

    /// Karpenter takes a reservation for free. A planner that sees its price takes it only if that is lower.
    fn lowers_the_bill(&self, choice: &Choice) -> bool {
        let offering = self.offering(choice);
        offering.reservation.is_none()
            || self.model.quirks != Quirks::NONE
            || offering.cost < self.nodes.iter().map(|node| self.model.cost_of(*node)).sum()
    }

    fn shape(&self) -> &Shape {
        &self.shapes[self.claim.shape]
    }

    fn offering(&self, choice: &Choice) -> &crate::model::Offering {
        &self.model.menu_of(self.claim.pool).offerings[choice.offering]
    }

    fn types<'b>(&'b self, options: &'b [Priced]) -> impl Iterator<Item = u32> + Clone {
        options.iter().map(|(choice, _)| self.offering(choice).instance_type)
    }

    fn allows(&self, bought: CapacityType) -> bool {
        let (symbols, requirement) = (&self.model.symbols, self.shape().requirements.get(Key::CAPACITY_TYPE));
        let value = symbols.find_value(Key::CAPACITY_TYPE, bought.as_str());
        self.claim.held.is_empty()
            && requirement.is_none_or(|it| value.map_or(it.complement, |value| it.has(value, symbols)))
    }

    fn price_test(&self) -> impl Fn(Money) -> bool {
        let prices = || self.nodes.iter().map(|node| self.model.price_of(*node));
        let (exact, float) = (prices().sum::<Money>(), prices().map(Money::dollars).sum::<f64>());
        let floats = self.model.quirks.float_prices;
        move |price| if floats { price.dollars() < float } else { price < exact }
    }

    fn spot_only<'b>(&self, options: impl Iterator<Item = Priced<'b>>) -> impl Iterator<Item = Priced<'b>> {
        let spot = options.map(|it| it.0).filter(|choice| self.offering(choice).capacity_type == CapacityType::Spot);
        spot.map(|choice| {
            (
                choice,
                self.shape().worst_price(self.model, self.offering(choice).instance_type, Some(CapacityType::Spot)),
            )
        })
    }

    fn check_enough(&self, options: &[Priced]) -> Result<(), Veto> {
        if options.is_empty() {
            return Err(Veto::NothingCheaper);
        }
        let mut min_values = self.claim.min_values.clone();
        check_min_values(self.model, self.shape(), self.types(options), &mut min_values, false).map_err(Veto::MinValues)
    }

    /// If one of the nodes' own types would do, deleting the others is better unless the replacement beats its price.
    fn same_type_ceiling(&self, options: &[Priced]) -> Money {
        let (model, menu) = (self.model, self.model.menu_of(self.claim.pool));
        let own_type = |node: &NodeId| menu.find_type(model.nodes[*node].label(crate::api::keys::INSTANCE_TYPE)?);
        let offered: fixedbitset::FixedBitSet = self.types(options).map(|it| it as usize).collect();
        let reusable = self.nodes.iter().filter(|node| own_type(node).is_some_and(|it| offered.contains(it as usize)));
        reusable.map(|node| model.price_of(*node)).min().unwrap_or(Money(i64::MAX))
    }
}
