//! Resources as short vectors of integers.

use smallvec::{SmallVec, smallvec};

use crate::{
    IndexSet,
    api::{Map, Quantity, ResourceList, Str, keys},
};

/// The position of cpu, in millicores.
pub const CPU: usize = 0;
/// The position of memory. Like every resource but cpu, it is in whole units.
pub const MEMORY: usize = 1;
/// The position of pod slots.
pub const PODS: usize = 2;

const UNLIMITED: i64 = i64::MAX / 2;

/// An amount of each [`Dimension`]. Those past the end are zero.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Amounts(SmallVec<[i64; 6]>);

impl Default for Amounts {
    fn default() -> Self {
        Self(smallvec![0; 3])
    }
}

impl Clone for Amounts {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Amounts {
    pub fn get(&self, dimension: usize) -> i64 {
        self.0.get(dimension).copied().unwrap_or(0)
    }

    pub fn as_slice(&self) -> &[i64] {
        &self.0
    }

    pub fn bump(&mut self, dimension: usize, by: i64) {
        self.widen(dimension + 1);
        self.0[dimension] = self.0[dimension].saturating_add(by);
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, i64::saturating_add);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, i64::saturating_sub);
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.add(other);
        sum
    }

    pub fn minus(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.subtract(other);
        rest
    }

    /// Raises each amount to at least `other`'s.
    pub fn raise(&mut self, other: &Self) {
        self.combine(other, i64::max);
    }

    /// How much of each amount is above `other`'s, if any.
    pub fn beyond(&self, other: &Self) -> Self {
        let mut excess = self.minus(other);
        excess.0.iter_mut().for_each(|amount| *amount = (*amount).max(0));
        excess
    }

    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|amount| *amount == 0)
    }

    /// Whether `room`, which lists every dimension, holds this much.
    pub fn fits(&self, room: &Self) -> bool {
        self.0.iter().zip(&room.0).all(|(need, room)| need <= room)
    }

    #[inline]
    fn combine(&mut self, other: &Self, with: impl Fn(i64, i64) -> i64) {
        self.widen(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine = with(*mine, *theirs));
    }

    #[inline]
    fn widen(&mut self, len: usize) {
        while self.0.len() < len {
            self.0.push(0);
        }
    }
}

/// Something that pods use up on a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    Resource(Str),
    /// Attach slots of a CSI driver.
    Attachments(Str),
}

/// The dimensions that some pod asks for. The others cannot matter, and are left out of every [`Amounts`].
#[derive(Clone, Debug)]
pub struct Dimensions(IndexSet<Dimension>);

impl Default for Dimensions {
    fn default() -> Self {
        Self([keys::CPU, keys::MEMORY, keys::PODS].map(|name| Dimension::Resource(name.into())).into_iter().collect())
    }
}

fn scalar(dimension: usize, quantity: Quantity) -> i64 {
    if dimension == CPU { i64::try_from(quantity.milli()).unwrap_or(i64::MAX) } else { quantity.units() }
}

impl Dimensions {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, dimension: usize) -> &Dimension {
        &self.0[dimension]
    }

    pub fn attachments(&mut self, driver: &str) -> usize {
        self.0.insert_full(Dimension::Attachments(driver.into())).0
    }

    /// A pod's requests and its slot.
    pub fn requests(&mut self, requests: &ResourceList) -> Amounts {
        let mut amounts = Amounts(SmallVec::from_buf_and_len([0, 0, 1, 0, 0, 0], 3));
        for (name, &quantity) in requests.iter().filter(|(_, quantity)| **quantity > Quantity::ZERO) {
            let dimension = match name.as_str() {
                keys::CPU => CPU,
                keys::MEMORY => MEMORY,
                _ => self.0.insert_full(Dimension::Resource(name.clone())).0,
            };
            amounts.bump(dimension, scalar(dimension, quantity));
        }
        amounts
    }

    /// The amounts of a list, without the resources that no pod asks for.
    pub fn known(&self, list: &ResourceList) -> Amounts {
        let amount = |(index, dimension): (usize, &Dimension)| match dimension {
            Dimension::Resource(name) => scalar(index, list.amount(name)),
            Dimension::Attachments(_) => 0,
        };
        Amounts(self.0.iter().enumerate().map(amount).collect())
    }

    /// What a node has of every dimension. A driver without a limit attaches any number of volumes.
    pub fn room(&self, allocatable: impl Fn(&str) -> Quantity, attach_limits: &Map<u32>) -> Amounts {
        let amount = |(index, dimension): (usize, &Dimension)| match dimension {
            Dimension::Resource(name) => scalar(index, allocatable(name)),
            Dimension::Attachments(driver) => attach_limits.get(driver).map_or(UNLIMITED, |limit| i64::from(*limit)),
        };
        Amounts(self.0.iter().enumerate().map(amount).collect())
    }

    /// The name that results give a dimension.
    pub fn name(&self, dimension: usize) -> Str {
        match &self.0[dimension] {
            Dimension::Resource(name) => name.clone(),
            Dimension::Attachments(driver) => compact_str::format_compact!("attachable-volumes-csi-{driver}"),
        }
    }

    pub fn quantity(&self, dimension: usize, amount: i64) -> Quantity {
        if dimension == CPU { Quantity::from_milli(amount.into()) } else { Quantity::from_units(amount) }
    }

    /// The amounts that are not zero, by name.
    pub fn list(&self, amounts: &Amounts) -> ResourceList {
        let entries = amounts.0.iter().enumerate().filter(|(_, amount)| **amount != 0);
        entries.map(|(dimension, amount)| (self.name(dimension), self.quantity(dimension, *amount))).collect()
    }
}
