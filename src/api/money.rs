//! Exact money.

use std::{iter::Sum, ops};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The hours in an average month, as AWS counts them.
pub const HOURS_PER_MONTH: f64 = 730.0;

/// Billionths of a dollar, usually for an hour. Written as a number of dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Money(pub i64);

impl Money {
    pub const ZERO: Self = Self(0);
    const MAX_PRICE: f64 = 1e6;

    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * 1e9).round() as i64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// This amount times a fraction whose denominator is positive, rounded towards zero.
    pub fn scaled(self, numerator: i64, denominator: i64) -> Self {
        let exact = i128::from(self.0) * i128::from(numerator) / i128::from(denominator);
        Self(exact.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// Dollars a month, for an hourly amount.
    pub fn monthly(self) -> f64 {
        self.dollars() * HOURS_PER_MONTH
    }
}

impl ops::Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, ops::Add::add)
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            dollars if (0.0..=Self::MAX_PRICE).contains(&dollars) => Ok(Self::from_dollars(dollars)),
            dollars => Err(de::Error::custom(format_args!("{dollars} is not a price from 0 to {}", Self::MAX_PRICE))),
        }
    }
}
