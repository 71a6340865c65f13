//! Seeded choices.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng, rngs::StdRng};

pub struct Dice {
    rng: StdRng,
    /// Scales how often rules appear, so that some clusters are plain and some are crowded with them.
    spice: f64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut dice = Self { rng: StdRng::seed_from_u64(seed), spice: 1.0 };
        dice.spice = dice.pick(&[0.5, 1.0, 1.5]);
        dice
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    /// Whether to add a rule that an average cluster has this often.
    pub fn rule(&mut self, probability: f64) -> bool {
        self.chance((probability * self.spice).min(1.0))
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng.random_range(range)
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.within(0..=options.len() - 1)].clone()
    }

    /// At least one of the options, in their order.
    pub fn some<T: Clone>(&mut self, options: &[T]) -> Vec<T> {
        let certain = self.within(0..=options.len() - 1);
        (0..options.len()).filter(|at| *at == certain || self.chance(0.5)).map(|at| options[at].clone()).collect()
    }

    pub fn several<T>(&mut self, count: RangeInclusive<usize>, mut make: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        (0..self.within(count)).map(|index| make(self, index)).collect()
    }
}
