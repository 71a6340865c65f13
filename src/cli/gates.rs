//! `--fail-on`: faults that end a command with status 1.

use std::str::FromStr;

use super::{Verdict, tell};
use crate::{
    api::Money,
    wording::{count, dollars},
};

/// One thing that must not happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    Pending,
    Overcommitted,
    /// A rise of more than this share of the cost before.
    CostPercent(f64),
    /// A rise of more than this an hour.
    CostDollars(Money),
}

impl FromStr for Gate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = |number: &str| number.parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
        let gate = match (text, text.strip_prefix("cost=")) {
            ("pending", _) => Some(Self::Pending),
            ("overcommitted", _) => Some(Self::Overcommitted),
            (_, Some(rise)) => match rise.strip_suffix('%') {
                Some(percent) => amount(percent).map(Self::CostPercent),
                None => amount(rise).map(|it| Self::CostDollars(Money::from_dollars(it))),
            },
            _ => None,
        };
        gate.ok_or_else(|| "the gates are pending, overcommitted, cost=10% and cost=1.50 (dollars an hour)".into())
    }
}

/// What a plan or a change brings.
#[derive(Debug, Default)]
pub struct Damage<'a> {
    /// Pods that do not run: pending, refused, or planned where they cannot go.
    pub pending: usize,
    pub overcommitted: usize,
    pub cost_before: Money,
    pub cost_after: Money,
    /// Changed workloads whose effect is unknown, which fail any gate.
    pub unmodelled: &'a [String],
}

impl Damage<'_> {
    /// Says which gates fail.
    pub fn judge(&self, gates: &[Gate]) -> Verdict {
        let unknown = self
            .unmodelled
            .iter()
            .filter(|_| !gates.is_empty())
            .map(|it| format!("{it} changed, and cannot be modelled"));
        let faults: Vec<String> = gates.iter().filter_map(|gate| self.fault(*gate)).chain(unknown).collect();
        faults.iter().for_each(|fault| tell("failed", fault));
        if faults.is_empty() { Verdict::Passed } else { Verdict::Failed }
    }

    fn fault(&self, gate: Gate) -> Option<String> {
        let rise = self.cost_after - self.cost_before;
        let dearer = |limit: String| {
            format!(
                "the cost rises from {} to {} an hour, by more than {limit}",
                dollars(self.cost_before),
                dollars(self.cost_after)
            )
        };
        match gate {
            Gate::Pending => (self.pending > 0).then(|| format!("{} cannot run", count(self.pending, "pod"))),
            Gate::Overcommitted => {
                (self.overcommitted > 0).then(|| format!("{} overcommitted", count(self.overcommitted, "node")))
            }
            Gate::CostPercent(most) => {
                (rise.0 as f64 * 100.0 > self.cost_before.0 as f64 * most).then(|| dearer(format!("{most}%")))
            }
            Gate::CostDollars(most) => (rise > most).then(|| dearer(dollars(most))),
        }
    }
}
