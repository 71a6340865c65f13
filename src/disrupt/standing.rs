//! What is known of a node without trying to move its pods.

use jiff::Timestamp;
use smallvec::SmallVec;

use crate::{
    api::{ConsolidationPolicy, DisruptionReason, Duration, Money, condition, keys},
    model::{BudgetId, Budgets, Key, Model, Node, NodeId, PodId, Pool, UNIT_COST},
};

/// Something that holds a node whatever room there is elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Unmanaged,
    PoolMissing,
    NotInitialized,
    Deleting,
    Nominated,
    NodeAnnotation,
    ProtectedPod(PodId),
    /// A budget, and the first pod here that it will not let go.
    Budget(BudgetId, PodId),
    StaticPool,
    ConsolidateNever,
    /// `consolidateAfter` has not passed. It does at this time, if that is known.
    Settling(Option<Timestamp>),
    OnlyWhenEmpty,
    Unpriced,
}

#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub holds: SmallVec<[Hold; 2]>,
    pub price: Money,
    /// One for the node, and more for each pod that must move, in [`UNIT_COST`]s.
    pub cost: i64,
    pub empty: bool,
    pub has_pods_to_move: bool,
    /// Whether a drain ends in time whatever its pods say.
    forced: bool,
}

impl Standing {
    /// `last_pod_event` overrides what the node's claim records.
    pub fn of(model: &Model, budgets: &Budgets, id: NodeId, last_pod_event: Option<Timestamp>) -> Self {
        let node = &model.nodes[id];
        let movers = || node.pods.iter().map(|pod| &model.pods[*pod]).filter(|pod| pod.is_reschedulable());
        let (cost, has_pods_to_move) =
            (UNIT_COST + movers().map(|pod| pod.disruption_cost).sum::<i64>(), movers().next().is_some());
        let empty = if model.quirks.costless_pods_vanish { cost == UNIT_COST } else { !has_pods_to_move };
        let mut standing = Self { price: model.price_of(id), cost, empty, has_pods_to_move, ..Self::default() };
        let Some(pool) = node.pool.map(|pool| &model.pools[pool]) else {
            standing.holds.push(if node.is_managed() { Hold::PoolMissing } else { Hold::Unmanaged });
            return standing;
        };
        let spec = node.claim.as_ref().map_or(&pool.source.spec.template.spec, |claim| &claim.spec);
        standing.forced = spec.termination_grace_period.is_some();
        standing.hold_for_node(model, node, pool, last_pod_event);
        for &pod in &node.pods {
            standing.holds.extend(model.is_protected(pod).then_some(Hold::ProtectedPod(pod)));
            for budget in budgets.blocking(model, pod) {
                let known =
                    standing.holds.iter().any(|hold| matches!(hold, Hold::Budget(other, _) if *other == budget));
                standing.holds.extend((!known).then_some(Hold::Budget(budget, pod)));
            }
        }
        standing
    }

    fn hold_for_node(&mut self, model: &Model, node: &Node, pool: &Pool, last_pod_event: Option<Timestamp>) {
        let disruption = &pool.source.spec.disruption;
        let annotated = node.source.metadata.annotations.text(keys::DO_NOT_DISRUPT) == Some("true");
        let labelled = [Key::ZONE, Key::CAPACITY_TYPE].iter().all(|key| node.labels.get(*key).is_some());
        let unpriced = match model.quirks.unpriced_nodes_go {
            true => node.instance_type.is_none() || !labelled,
            false => node.offering.is_none(),
        };
        let holds = [
            (!node.initialized, Hold::NotInitialized),
            (node.deleting, Hold::Deleting),
            (annotated, Hold::NodeAnnotation),
            (pool.is_static(), Hold::StaticPool),
            (disruption.consolidate_after == Duration::Never, Hold::ConsolidateNever),
            (disruption.consolidation_policy == ConsolidationPolicy::WhenEmpty && !self.empty, Hold::OnlyWhenEmpty),
            (unpriced && !self.empty, Hold::Unpriced),
        ];
        self.holds.extend(holds.into_iter().filter(|(applies, _)| *applies).map(|(_, hold)| hold));
        self.holds.extend(settling(model, node, pool, last_pod_event));
    }

    /// Whether nothing holds the node against a reason.
    pub fn is_free_for(&self, reason: DisruptionReason) -> bool {
        match reason {
            DisruptionReason::Empty => self.empty && self.holds.is_empty(),
            DisruptionReason::Underutilized => !self.empty && self.holds.is_empty(),
            DisruptionReason::Drifted => self.holds.iter().all(|hold| !self.stops_drift(hold)),
        }
    }

    pub fn stops_drift(&self, hold: &Hold) -> bool {
        match hold {
            Hold::ProtectedPod(_) | Hold::Budget(..) => !self.forced,
            Hold::StaticPool | Hold::ConsolidateNever | Hold::Settling(_) | Hold::OnlyWhenEmpty | Hold::Unpriced => {
                false
            }
            _ => true,
        }
    }

    /// Sorts the node that saves most for each pod moved first.
    pub fn rank(&self) -> u64 {
        u64::MAX - (self.price.dollars() / self.cost as f64).to_bits()
    }
}

fn settling(model: &Model, node: &Node, pool: &Pool, last_pod_event: Option<Timestamp>) -> Option<Hold> {
    let wait =
        pool.source.spec.disruption.consolidate_after.finite().filter(|wait| wait.is_positive() && node.initialized)?;
    let status = node.claim.as_ref().map(|claim| &claim.status);
    let recorded = status.and_then(|it| {
        it.last_pod_event_time.or_else(|| condition(&it.conditions, "Initialized")?.last_transition_time)
    });
    match last_pod_event.or(recorded) {
        Some(since) => {
            since.checked_add(wait).ok().filter(|until| *until > model.now).map(|until| Hold::Settling(Some(until)))
        }
        None => {
            condition(&status?.conditions, "Consolidatable").filter(|it| !it.is_true()).map(|_| Hold::Settling(None))
        }
    }
}
