//! A quick test that a pod could fit, which can be taken over many hosts at once.

use crate::model::{Amounts, CPU, MEMORY, PODS};

/// Free room, or a pod's need, seen through measures that only grow with it.
///
/// They are cpu, memory, the first two other dimensions, and the cpu that can be used at each of a few ratios to memory.
/// Without the last, a host with only cpu free and one with only memory free would look like room together. Rounding to
/// floats keeps the order, so the test lets in every pod that fits, and the exact check has the last word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room([f32; 8]);

/// Millicores for each byte, at 1 GiB a core.
const PER_BYTE: f32 = 1000.0 / (1 << 30) as f32;

impl Room {
    pub const NONE: Self = Self([-1.0; 8]);

    #[inline]
    fn measure(amount: impl Fn(usize) -> i64) -> Self {
        let [cpu, memory, third, fourth] = [CPU, MEMORY, PODS + 1, PODS + 2].map(|dimension| amount(dimension) as f32);
        let [a, b, c, d] = [1.0, 0.5, 0.25, 0.125].map(|share| lesser(cpu, memory * PER_BYTE * share));
        Self([cpu, memory, third, fourth, a, b, c, d])
    }

    pub fn of(amounts: &Amounts) -> Self {
        Self::measure(|dimension| amounts.get(dimension))
    }

    /// What is left of `total`, which is none if anything is overdrawn or no pod slot is free.
    #[inline]
    pub fn left(total: &Amounts, used: &Amounts) -> Self {
        let usable = used.fits(total) && used.get(PODS) < total.get(PODS);
        if usable { Self::measure(|dimension| total.get(dimension) - used.get(dimension)) } else { Self::NONE }
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| if self.0[lane] > other.0[lane] { self.0[lane] } else { other.0[lane] }))
    }

    pub fn is_none(&self) -> bool {
        self.0[0] < 0.0
    }

    pub fn cap_cpu(&mut self, most: i64) {
        self.0[0] = lesser(self.0[0], most as f32);
    }

    #[inline]
    pub fn holds(&self, need: &Self) -> bool {
        (0..8).fold(true, |holds, lane| holds & (self.0[lane] >= need.0[lane]))
    }
}

/// `f32::min` without its care for NaN, which costs several instructions.
#[inline]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
