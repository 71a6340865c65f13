//! What an undecided node can still become.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;

use super::{Amounts, Cell, Key, Layout, Model, OfferingSet, PoolId, Requirements, Value};
use crate::api::{CapacityType, Money};

/// A pool's offerings, narrowed by requirements. It does not depend on the size of the pods, so claims share it.
#[derive(Debug)]
pub struct Shape {
    pub pool: PoolId,
    pub requirements: Requirements,
    /// Those that are available and meet the requirements.
    pub offerings: OfferingSet,
    pub layout: Arc<Layout>,
    cells: OnceLock<Vec<u32>>,
    frontier: OnceLock<Vec<Amounts>>,
    choices: OnceLock<Vec<Choice>>,
    reserved: OnceLock<Vec<usize>>,
}

/// An offering that a launch could take.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub offering: usize,
    pub cell: u32,
    /// The type's dearest offering in this shape, within the first capacity type that has one.
    pub worst_price: Money,
}

impl Shape {
    pub(super) fn new(pool: PoolId, requirements: Requirements, offerings: OfferingSet, layout: Arc<Layout>) -> Self {
        let (cells, frontier, choices, reserved) = Default::default();
        Self { pool, requirements, offerings, layout, cells, frontier, choices, reserved }
    }

    /// Its cells that the daemons leave room in, the roomiest first.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> + Clone {
        let cells = self.cells.get_or_init(|| {
            let mut present = FixedBitSet::with_capacity(self.layout.cells.len());
            let viable = &self.offerings & &self.layout.viable;
            viable.ones().for_each(|offering| present.insert(self.layout.cell_of[offering] as usize));
            present.ones().map(|cell| cell as u32).collect()
        });
        cells.iter().map(|cell| &self.layout.cells[*cell as usize])
    }

    /// The rooms that no other beats in every dimension. There are few, and pods fit a shape if they fit one of them.
    pub fn frontier(&self) -> &[Amounts] {
        self.frontier.get_or_init(|| {
            let mut frontier: Vec<Amounts> = Vec::new();
            for cell in self.cells() {
                if !frontier.iter().any(|larger| cell.room.fits(larger)) {
                    frontier.push(cell.room.clone());
                }
            }
            frontier
        })
    }

    /// Whether it has no offering at all.
    pub fn is_void(&self) -> bool {
        self.frontier().is_empty() && self.offerings.is_clear()
    }

    pub fn fits(&self, used: &Amounts) -> bool {
        self.frontier().iter().any(|room| used.fits(room))
    }

    /// The offerings that hold this much.
    pub fn fitting<'a>(&'a self, used: &'a Amounts) -> impl Iterator<Item = usize> + 'a {
        self.offerings.ones().filter(|offering| self.holds(*offering, used))
    }

    pub fn holds(&self, offering: usize, used: &Amounts) -> bool {
        self.layout.viable[offering] && used.fits(&self.layout.cell(offering).room)
    }

    /// Its offerings that are reservations.
    pub fn reserved(&self, model: &Model) -> &[usize] {
        let menu = model.menu_of(self.pool);
        self.reserved
            .get_or_init(|| self.offerings.ones().filter(|it| menu.offerings[*it].reservation.is_some()).collect())
    }

    /// The best offering of each cell and capacity type, and every reservation, in the order that a launch prefers.
    ///
    /// That is the lowest price, but metal and accelerators last. `minValues` turns that filter off, and puts spot
    /// ahead of on-demand at any price.
    pub fn choices(&self, model: &Model) -> &[Choice] {
        self.choices.get_or_init(|| {
            let (menu, flexible) = (model.menu_of(self.pool), !model.pools[self.pool].min_values.is_empty());
            let rank = |index: usize| {
                let offering = &menu.offerings[index];
                let exotic = menu.types[offering.instance_type as usize].exotic && offering.reservation.is_none();
                let first = if flexible { offering.capacity_type as u8 } else { u8::from(exotic) };
                (self.layout.troubled[index], first, offering.price, offering.capacity_type)
            };
            let names = |index: usize| (&menu.source(menu.offerings[index].instance_type).name, &menu.site(index).zone);
            let order = |a: usize, b: usize| rank(a).cmp(&rank(b)).then_with(|| names(a).cmp(&names(b)));
            let mut choices: Vec<Choice> = Vec::new();
            let viable = &self.offerings & &self.layout.viable;
            for instance_type in menu.types_in(&viable) {
                let (first, worst_price) = (choices.len(), self.worst_price(model, instance_type, None));
                for offering in menu.offerings_of(instance_type).filter(|offering| viable[*offering]) {
                    let (cell, bought) = (self.layout.cell_of[offering], menu.offerings[offering].capacity_type);
                    let rivals = |it: &&mut Choice| {
                        it.cell == cell
                            && menu.offerings[it.offering].capacity_type == bought
                            && bought != CapacityType::Reserved
                    };
                    match choices[first..].iter_mut().find(rivals) {
                        Some(rival) if order(offering, rival.offering).is_lt() => rival.offering = offering,
                        Some(_) => {}
                        None => choices.push(Choice { offering, cell, worst_price }),
                    }
                }
            }
            choices.sort_by(|a, b| order(a.offering, b.offering));
            choices
        })
    }

    /// The choices that hold this much, the preferred first.
    pub fn choices_for<'a>(
        &'a self,
        model: &Model,
        used: &'a Amounts,
    ) -> impl Iterator<Item = &'a Choice> + Clone + use<'a> {
        self.choices(model).iter().filter(|choice| used.fits(&self.layout.cells[choice.cell as usize].room))
    }

    /// A type's dearest offering of one capacity type, or else of the first that it has.
    pub fn worst_price(&self, model: &Model, instance_type: u32, only: Option<CapacityType>) -> Money {
        let menu = model.menu_of(self.pool);
        let here = menu.offerings_of(instance_type).filter(|it| self.offerings[*it]).map(|it| &menu.offerings[it]);
        let eligible = here.filter(|offering| only.is_none_or(|only| only == offering.capacity_type));
        let worst = eligible.min_by_key(|offering| (offering.capacity_type, std::cmp::Reverse(offering.price)));
        worst.map_or(Money(i64::MAX), |offering| offering.price)
    }

    /// The value that a key is certain to have on the node, where that is known: `Some(None)` is no label.
    pub fn decided(&self, model: &Model, key: Key) -> Option<Option<Value>> {
        match self.requirements.get(key) {
            Some(requirement) if requirement.is_valueless() => Some(None),
            Some(requirement) => requirement.single().filter(|_| !requirement.absent).map(Some),
            None => (!model.symbols.is_well_known(key) || !model.menu_of(self.pool).carries(key)).then_some(None),
        }
    }

    /// How many distinct values of a key some types have between them, counting no further than `enough`.
    pub fn count_values(&self, model: &Model, key: Key, types: impl Iterator<Item = u32>, enough: u32) -> u32 {
        let menu = model.menu_of(self.pool);
        let counted = if model.quirks.min_values_overcounted { &menu.listed } else { &self.offerings };
        let offerings = types.flat_map(|instance_type| menu.offerings_of(instance_type)).filter(|it| counted[*it]);
        let mut seen = smallvec::SmallVec::<[Value; 16]>::new();
        for value in offerings.filter_map(menu.label(key)) {
            if !seen.contains(&value) {
                seen.push(value);
            }
            if seen.len() as u32 >= enough {
                break;
            }
        }
        seen.len() as u32
    }
}
