//! A scenario's variants, side by side.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Run, meter::rounded};

/// The variants of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The scenario's name.
    pub name: String,
    /// In the scenario's order.
    pub variants: Vec<VariantMeans>,
}

/// A variant's figures, as means over its seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VariantMeans {
    /// Its name.
    pub variant: Option<String>,
    /// How many seeds it ran with.
    pub seeds: usize,
    /// Dollars.
    pub total_cost: f64,
    /// The least and the most that a run cost.
    pub cost_range: (f64, f64),
    /// Nodes launched.
    pub launches: f64,
    /// Pods evicted.
    pub evictions: f64,
    /// The time that pods waited, summed.
    pub pending_pod_seconds: f64,
    /// Dollars less than the dearest variant.
    pub saving: f64,
    /// The evictions beyond the dearest variant's, for each of those dollars. None if nothing is saved.
    pub evictions_per_dollar_saved: Option<f64>,
}

impl Comparison {
    /// Compares the runs of one scenario.
    pub fn of(runs: &[Run]) -> Self {
        let mut variants = runs.chunk_by(|a, b| a.variant == b.variant).map(VariantMeans::of).collect_vec();
        let dearest = variants.iter().rev().max_by(|a, b| a.total_cost.total_cmp(&b.total_cost));
        let (cost, evictions) = dearest.map(|it| (it.total_cost, it.evictions)).unwrap_or_default();
        for it in &mut variants {
            it.saving = rounded(cost - it.total_cost);
            it.evictions_per_dollar_saved =
                (it.saving > 0.0).then(|| rounded((it.evictions - evictions).max(0.0) / it.saving));
        }
        Self { name: runs[0].name.clone(), variants }
    }
}

impl VariantMeans {
    fn of(runs: &[Run]) -> Self {
        let mean = |figure: fn(&Run) -> f64| rounded(runs.iter().map(figure).sum::<f64>() / runs.len() as f64);
        Self {
            variant: runs[0].variant.clone(),
            seeds: runs.len(),
            total_cost: mean(|run| run.totals.total_cost),
            cost_range: runs.iter().map(|run| run.totals.total_cost).minmax().into_option().unwrap_or_default(),
            launches: mean(|run| run.totals.launches as f64),
            evictions: mean(|run| run.totals.evictions as f64),
            pending_pod_seconds: mean(|run| run.totals.pending_pod_seconds as f64),
            saving: 0.0,
            evictions_per_dollar_saved: None,
        }
    }
}
