//! How many of a NodePool's nodes its budgets let go at once.

use jiff::Timestamp;

use crate::api::{DisruptionReason, IntOrString, NodeBudget, NodePool, Rounding};

/// A pool's budgets that are in force at one time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ActiveBudgets(Vec<NodeBudget>);

impl ActiveBudgets {
    pub fn at(pool: &NodePool, now: Timestamp) -> Self {
        let default = [NodeBudget::default()];
        let budgets = pool.spec.disruption.budgets.as_deref().unwrap_or(&default);
        let mut active = Vec::new();
        for budget in budgets {
            match is_active(budget, now) {
                Some(true) => active.push(budget.clone()),
                Some(false) => {}
                // Karpenter stops all disruption for a budget that it cannot read.
                None => {
                    active.push(NodeBudget { nodes: Some(IntOrString::Int(0)), reasons: Vec::new(), ..budget.clone() })
                }
            }
        }
        Self(active)
    }

    /// The strictest budget for a reason, and how many of `total` nodes it allows.
    pub fn strictest(&self, reason: DisruptionReason, total: usize) -> Option<(usize, &NodeBudget)> {
        let allowed = |budget: &NodeBudget| match &budget.nodes {
            Some(nodes) => nodes.scaled(total as i64, Rounding::Up).unwrap_or(0).max(0) as usize,
            None => total.div_ceil(10),
        };
        let applicable = self.0.iter().filter(|budget| budget.reasons.is_empty() || budget.reasons.contains(&reason));
        applicable.map(|budget| (allowed(budget), budget)).min_by_key(|(allowed, _)| *allowed)
    }
}

/// Whether the schedule fired within the last `duration`, or `None` if it cannot be read.
fn is_active(budget: &NodeBudget, now: Timestamp) -> Option<bool> {
    let (schedule, duration) = match (&budget.schedule, budget.duration) {
        (None, None) => return Some(true),
        (schedule, duration) => (schedule.as_ref()?, duration?.finite()?),
    };
    let cron: croner::Cron = schedule.replace("@midnight", "@daily").parse().ok()?;
    let since = chrono::DateTime::from_timestamp(now.as_second().saturating_sub(duration.as_secs()), 0)?;
    Some(cron.find_next_occurrence(&since, false).is_ok_and(|fired| fired.timestamp() <= now.as_second()))
}

/// A budget as its YAML has it.
pub fn describe(budget: &NodeBudget) -> String {
    let nodes = match &budget.nodes {
        Some(IntOrString::Int(count)) => count.to_string(),
        Some(IntOrString::Text(text)) => text.to_string(),
        None => "10%".into(),
    };
    let window = budget
        .schedule
        .as_ref()
        .zip(budget.duration)
        .map(|(schedule, duration)| format!(" for {duration} from \"{schedule}\""));
    format!("nodes: {nodes}{}", window.unwrap_or_default())
}
