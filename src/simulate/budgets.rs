//! The controllers of both kinds of pod budget, and the Eviction API that they answer through.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::world::World;
use crate::{
    model::{BudgetId, Budgets, Model, NodeId, PodId},
    workload::Role,
};

/// The real budgets, and the pods of each.
#[derive(Debug, Default)]
pub struct Coverage {
    /// Those that Karpenter sees come first, in the same order as in its own list.
    budgets: Budgets,
    members: Vec<Vec<PodId>>,
    /// For each budget, the nodes whose drain it holds up.
    held_up: Vec<BTreeSet<NodeId>>,
    stale: BTreeSet<BudgetId>,
}

impl Coverage {
    pub fn new(truth: &Model) -> Self {
        let budgets = Budgets::compile(truth);
        let count = budgets.all.len();
        Self {
            budgets,
            members: vec![Vec::new(); count],
            held_up: vec![BTreeSet::new(); count],
            stale: BTreeSet::new(),
        }
    }

    pub fn is_current(&self) -> bool {
        self.stale.is_empty()
    }
}

impl World<'_> {
    /// Enters a new pod in its budgets.
    pub fn cover(&mut self, pod: PodId) {
        let (coverage, truth) = (&mut self.coverage, self.engine.truth());
        coverage.budgets.take_in(truth);
        self.disruptor.budgets.take_in(&self.engine.model);
        for budget in coverage.budgets.covering(truth, pod) {
            coverage.members[budget].push(pod);
            coverage.stale.insert(budget);
        }
    }

    pub fn stir_budgets(&mut self, pod: PodId) {
        self.coverage.stale.extend(self.coverage.budgets.covering(self.engine.truth(), pod));
    }

    pub fn recount_budgets(&mut self) {
        while let Some(id) = self.coverage.stale.pop_first() {
            let truth = self.engine.truth();
            self.coverage.members[id].retain(|pod| !truth.pods[*pod].gone);
            let members = &self.coverage.members[id];
            let healthy = members.iter().filter(|pod| self.pods[**pod].ready).count();
            let allowed = self.coverage.budgets.all[id].allowance(self.expected(members), healthy as i64);
            self.coverage.budgets.all[id].allowed = allowed;
            if allowed > 0 {
                self.to_drain.append(&mut self.coverage.held_up[id]);
            }
            if let Some(seen) = self.disruptor.budgets.all.get_mut(id.index())
                && (std::mem::replace(&mut seen.allowed, allowed) > 0) != (allowed > 0)
            {
                self.disruption
                    .changed
                    .extend(self.coverage.members[id].iter().filter_map(|pod| truth.pods[*pod].node));
            }
        }
    }

    /// How many pods there should be: the scale of each workload that these belong to.
    fn expected(&self, members: &[PodId]) -> i64 {
        let owners = members.iter().filter_map(|pod| self.pods[*pod].workload).dedup().sorted_unstable().dedup();
        let strays = members.iter().filter(|pod| {
            let (state, pod) = (&self.pods[**pod], &self.truth().pods[**pod]);
            state.workload.is_none() && (!pod.terminating || state.returns || pod.source.role == Role::Stateful)
        });
        owners.map(|workload| i64::from(self.workloads.all[workload].wanted())).sum::<i64>() + strays.count() as i64
    }

    /// Asks the Eviction API for a pod of a draining node, and draws on its budgets if they agree.
    pub fn may_evict(&mut self, pod: PodId, node: NodeId) -> bool {
        let (coverage, truth) = (&mut self.coverage, self.engine.truth());
        let blocking = coverage.budgets.blocking(truth, pod);
        if truth.is_protected(pod) || !blocking.is_empty() {
            blocking.into_iter().for_each(|budget| _ = coverage.held_up[budget].insert(node));
            return false;
        }
        coverage
            .budgets
            .charged_for(truth, pod)
            .into_iter()
            .for_each(|budget| coverage.budgets.all[budget].allowed -= 1);
        true
    }
}
