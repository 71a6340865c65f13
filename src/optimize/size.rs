//! Resources as fixed vectors, for the inner loops.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use itertools::Itertools;

use crate::model::Amounts;

pub const LANES: usize = 8;

/// Whole numbers up to here, and sums of two, are exact as floats.
const LARGEST: i64 = 1 << 52;

/// Whole amounts, held as floats because those compare in parallel on every processor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size(pub [f64; LANES]);

impl Size {
    #[inline]
    pub fn fits(&self, room: &Self) -> bool {
        let within = |lane: usize| self.0[lane] <= room.0[lane];
        (within(0) & within(1)) && (2..LANES).fold(true, |all, lane| all & within(lane))
    }

    #[inline]
    pub fn zip(&self, other: &Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self(std::array::from_fn(|lane| with(self.0[lane], other.0[lane])))
    }

    #[inline]
    pub fn dot(&self, other: &Self) -> f64 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }

    pub fn times(&self, factor: f64) -> Self {
        Self(self.0.map(|amount| amount * factor))
    }

    /// Each amount as a share of `whole`'s, or zero where that has none.
    pub fn share_of(&self, whole: &Self) -> Self {
        self.zip(whole, |part, whole| if whole > 0.0 { part / whole } else { 0.0 })
    }

    pub fn bits(&self) -> [u64; LANES] {
        self.0.map(f64::to_bits)
    }
}

impl Add for Size {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(&other, |a, b| a + b)
    }
}

impl Sub for Size {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(&other, |a, b| a - b)
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Size {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// The dimensions that the lanes of a [`Size`] stand for: those that most pods ask for.
#[derive(Clone, Debug)]
pub struct Lanes(Vec<usize>);

impl Lanes {
    pub fn of<'a>(needs: impl Iterator<Item = &'a Amounts>) -> Self {
        let mut users = Vec::<usize>::new();
        for need in needs {
            users.resize(users.len().max(need.as_slice().len()), 0);
            users.iter_mut().zip(need.as_slice()).for_each(|(users, amount)| *users += usize::from(*amount > 0));
        }
        let used = (0..users.len()).filter(|dimension| users[*dimension] > 0);
        Self(used.sorted_by_key(|dimension| std::cmp::Reverse(users[*dimension])).take(LANES).sorted().collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether a [`Size`] says all there is to say about a need.
    pub fn cover(&self, need: &Amounts) -> bool {
        let covered =
            |(dimension, amount): (usize, &i64)| *amount == 0 || (*amount < LARGEST && self.0.contains(&dimension));
        need.as_slice().iter().enumerate().all(covered)
    }

    pub fn size(&self, amounts: &Amounts) -> Size {
        let amount = |dimension: &usize| amounts.get(*dimension).clamp(0, LARGEST) as f64;
        Size(std::array::from_fn(|lane| self.0.get(lane).map_or(0.0, amount)))
    }
}
