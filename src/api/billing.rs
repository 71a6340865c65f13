//! nodecast's Billing: how the bill differs from list prices.

use serde::{Deserialize, Serialize};

use super::{CapacityType, Money, ObjectMeta, Str, is_default, slim};

slim! {
    pub struct Billing {
        pub metadata: ObjectMeta,
        pub discounts: Vec<Discount>,
        pub savings_plans: Vec<SavingsPlan>,
        pub reservations: Vec<BilledReservation>,
    }
}

/// A share off the list price of whatever no commitment covers. The first that matches a node applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Discount {
    pub percent: Percent,
    #[serde(default, skip_serializing_if = "is_default")]
    pub capacity_type: Option<CapacityType>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub family: Option<Str>,
}

/// An amount paid every hour, which buys usage other than spot at a lower rate.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SavingsPlan {
    pub hourly_commitment: Money,
    /// How far the plan's rate is below the list price.
    pub discount_percent: Percent,
    /// Set on an EC2 Instance Savings Plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub family: Option<Str>,
}

/// Reserved Instances or a capacity reservation: instances that are paid for whether or not they run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BilledReservation {
    pub instance_type: Str,
    #[serde(default, skip_serializing_if = "is_default")]
    pub zone: Option<Str>,
    pub count: u32,
    /// For one instance and one hour.
    pub price: Money,
}

/// From 0 to 100, held in millionths of the whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Percent(u32);

impl Percent {
    /// The whole, in the unit of [`Self::rest`].
    pub const WHOLE: i64 = 1_000_000;

    /// What is left of the whole.
    pub fn rest(self) -> i64 {
        Self::WHOLE - i64::from(self.0)
    }
}

impl TryFrom<f64> for Percent {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        let valid = (0.0..=100.0).contains(&percent).then(|| Self((percent * 1e4).round() as u32));
        valid.ok_or_else(|| format!("{percent} is not a percentage from 0 to 100"))
    }
}

impl From<Percent> for f64 {
    fn from(percent: Percent) -> Self {
        Self::from(percent.0) / 1e4
    }
}
