//! A planner's model, kept in step with one that sees everything.

use std::sync::Arc;

use itertools::Itertools;

use super::{Brief, Outcome, Scheduler, diagnose};
use crate::{
    model::{Budgets, Cluster, Mobility, Model, NodeId, PodId, Quirks, ids_of},
    plan::Change,
    rules::{Reason, Rejection, Spot},
    settings::Planner,
    verify::{self, Violation},
};

#[derive(Debug)]
pub struct Engine {
    /// What the planner sees.
    pub model: Model,
    /// What is really so, where that differs.
    audit: Option<Model>,
    pub scheduler: Scheduler,
    /// The pods, daemons' too, that would not run where the planner has them. Ids are the [`Self::truth`]'s.
    pub violations: Vec<Violation>,
}

/// What provisioning did.
#[derive(Clone, Debug, Default)]
pub struct Provisioned {
    pub nodes: Vec<NodeId>,
    pub placements: Vec<(PodId, NodeId)>,
    pub pending: Vec<(PodId, Reason)>,
}

impl Engine {
    pub fn new(cluster: &Arc<Cluster>, planner: Planner) -> Self {
        let full_sight = || {
            let mut model = Model::compile(cluster, Quirks::NONE);
            (verify::catch_up(&mut model), model)
        };
        let ((violations, model), audit) = match Quirks::from(planner) {
            Quirks::NONE => (full_sight(), None),
            quirks => {
                let ((violations, audit), mut model) = rayon::join(full_sight, || Model::compile(cluster, quirks));
                ids_of(&model.nodes).for_each(|node| model.withhold_for_daemons(node));
                ((violations, model), Some(audit))
            }
        };
        Self { model, audit, scheduler: Scheduler::default(), violations }
    }

    /// A copy to try something on.
    pub fn fork(&self) -> Self {
        let mut model = self.model.clone();
        ids_of(&model.nodes).for_each(|node| model.touch(node));
        Self { model, audit: self.audit.clone(), scheduler: Scheduler::default(), violations: self.violations.clone() }
    }

    /// For those who start daemons' pods themselves, in both models, which then share every pod's id.
    pub fn as_it_stands(cluster: &Arc<Cluster>, planner: Planner) -> Self {
        let model = Model::compile(cluster, planner.into());
        let audit = (model.quirks != Quirks::NONE).then(|| Model::compile(cluster, Quirks::NONE));
        Self { model, audit, scheduler: Scheduler::default(), violations: Vec::new() }
    }

    /// Runs `probe`, then undoes what it did to both models.
    pub fn tentatively<T>(&mut self, probe: impl FnOnce(&mut Self) -> T) -> T {
        let (mut marks, known) = (Vec::new(), self.violations.len());
        self.edit(|model| marks.insert(0, model.mark()));
        let answer = probe(self);
        self.edit(|model| marks.pop().into_iter().for_each(|mark| model.roll_back(mark)));
        self.violations.truncate(known);
        answer
    }

    /// The model that sees everything, to ask it what needs a probe.
    pub fn truth_mut(&mut self) -> &mut Model {
        self.audit.as_mut().unwrap_or(&mut self.model)
    }

    /// The model that sees everything.
    pub fn truth(&self) -> &Model {
        self.audit.as_ref().unwrap_or(&self.model)
    }

    /// Makes an edit in both models.
    pub fn edit(&mut self, mut edit: impl FnMut(&mut Model)) {
        std::iter::once(&mut self.model).chain(&mut self.audit).for_each(&mut edit);
    }

    /// Makes a change. A planner that sees everything makes only changes that hold: it gets the faulty pods back.
    /// For any other, the faults are the forecast.
    pub fn commit(&mut self, change: &Change) -> Result<(), Vec<Violation>> {
        let Some(audit) = &mut self.audit else {
            let mark = self.model.mark();
            let (of_daemons, of_plan): (Vec<_>, Vec<_>) = verify::apply(&mut self.model, change)
                .into_iter()
                .partition(|it| self.model.pods[it.pod].belongs_to_node());
            if !of_plan.is_empty() {
                self.model.roll_back(mark);
                return Err(of_plan);
            }
            self.model.keep(mark);
            self.violations.extend(of_daemons);
            return Ok(());
        };
        change.apply(&mut self.model, |_, _, _| {});
        self.violations.extend(verify::apply(audit, change));
        Ok(())
    }

    /// Finds room for the pending pods and for those on nodes that are being deleted.
    pub fn provision(&mut self) -> Provisioned {
        let fixed = self.keep_static_pools();
        let mut pods = self.evacuate();
        pods.extend(self.model.pending_pods());
        let mut done = self.provision_pods(pods);
        done.nodes.splice(..0, fixed);
        done
    }

    /// Evicts what can be evicted from nodes that are being deleted. Returns the phantoms that stand in for the rest.
    pub fn evacuate(&mut self) -> Vec<PodId> {
        let model = &self.model;
        let leaving =
            model.present_nodes().filter(|node| model.nodes[*node].deleting).flat_map(|node| &model.nodes[node].pods);
        let mut pods = leaving.copied().filter(|pod| model.pods[*pod].is_reschedulable()).collect_vec();
        if !pods.is_empty() {
            let budgets = Budgets::compile(model);
            pods.retain(|pod| !model.is_protected(*pod) && !budgets.never_allow(model, *pod));
        }
        let (phantoms, real): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|pod| model.pods[*pod].mobility == Mobility::Phantom);
        self.edit(|model| real.iter().for_each(|pod| model.evict(*pod)));
        phantoms.iter().for_each(|pod| self.model.evict(*pod));
        phantoms
    }

    /// Finds room for some unbound pods, pass after pass while that helps.
    pub fn provision_pods(&mut self, mut pods: Vec<PodId>) -> Provisioned {
        self.model.sort_queue(&mut pods);
        let mut done = Provisioned::default();
        while !pods.is_empty() {
            let (change, pending) =
                self.scheduler.solve_then(&mut self.model, &pods, Brief::default(), |model, scheduler, outcome| {
                    let (change, failures) = decide(model, scheduler, outcome);
                    let deferred = failures.iter().any(|failure| failure.rejection == Rejection::Reservation);
                    // A domain that nobody opened must not hold the others to `maxSkew`.
                    let resigns = change.placements.is_empty() && scheduler.outlook.hoped;
                    scheduler.outlook.resigned |= resigns;
                    let last = (change.placements.is_empty() && !resigns) || (model.quirks.single_pass && !deferred);
                    (change, last.then(|| diagnose::word(model, scheduler, &failures)))
                });
            let (first_new, placed_before) = (self.model.nodes.len(), done.placements.len());
            let (change, faults) = self.commit_what_holds(change);
            done.nodes.extend((first_new..self.model.nodes.len()).map(NodeId::from));
            done.placements.extend(change.placements);
            pods.retain(|pod| self.model.pods[*pod].node.is_none() && !self.model.pods[*pod].belongs_to_node());
            if let Some(pending) = pending {
                done.pending.extend(pending);
                break;
            }
            if done.placements.len() == placed_before {
                // Every placement was faulty. Those pods are given up, so that the others get their reasons.
                pods.retain(|pod| faults.iter().all(|fault| fault.pod != *pod));
                done.pending.extend(faults.into_iter().map(|fault| (fault.pod, fault.why)));
            }
        }
        self.scheduler.outlook.resigned = false;
        done
    }

    /// Commits a change less the placements that do not hold, and the launches that only they needed.
    fn commit_what_holds(&mut self, mut change: Change) -> (Change, Vec<Violation>) {
        let mut faults = Vec::new();
        while let Err(found) = self.commit(&change) {
            let faulty: crate::HashSet<PodId> = found.iter().map(|fault| fault.pod).collect();
            change.placements.retain(|(pod, _)| !faulty.contains(pod));
            let mut used = vec![false; change.launches.len()];
            let first_new = self.model.nodes.len();
            change
                .placements
                .iter()
                .filter_map(|(_, node)| node.index().checked_sub(first_new))
                .for_each(|it| used[it] = true);
            change.keep_launches(first_new, &used);
            faults.extend(found);
        }
        (change, faults)
    }
}

/// Turns each claim into a node. The pods of a claim that cannot be launched fail.
pub fn decide(model: &Model, scheduler: &Scheduler, outcome: Outcome) -> (Change, Vec<super::Failure>) {
    let Outcome { claims, mut placements, mut failures, .. } = outcome;
    let (launches, first_new) =
        (claims.iter().map(|claim| claim.launch(model, &scheduler.shapes)).collect_vec(), model.nodes.len());
    placements.retain(|&(pod, node)| {
        let index = node.index().checked_sub(first_new);
        let denied = index.and_then(|index| Some((*launches[index].as_ref().err()?, &claims[index])));
        failures.extend(denied.map(|(rejection, claim)| super::Failure {
            pod,
            rejection,
            spot: Spot::Pool(claim.pool, claim.shape),
        }));
        denied.is_none() && !model.pods[pod].belongs_to_node()
    });
    failures.retain(|failure| !model.pods[failure.pod].belongs_to_node());
    let mut change = Change { placements, ..Change::default() };
    change.renumber(first_new, &launches.iter().map(Result::is_ok).collect_vec());
    change.launches = launches.into_iter().flatten().collect();
    (change, failures)
}
