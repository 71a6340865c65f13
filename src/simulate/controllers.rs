//! The pace at which controllers create and delete pods. Which pods is for `workload::Controller` to say.

use itertools::Itertools;

use super::{
    pods::{View, name_of},
    workloads::Kind,
    world::World,
};
use crate::{
    HashSet,
    api::Str,
    model::PodId,
    workload::{Change, Controller, Member, NewPod, Role},
};

/// What a controller does now.
#[derive(Default)]
struct Step {
    create: Vec<NewPod>,
    /// Each with whether it goes for good, rather than to be replaced.
    delete: Vec<(PodId, bool)>,
}

/// A workload's pods, and what it would take to reach its goal at once.
struct Goal<'a> {
    number: usize,
    controller: &'a Controller,
    wanted: u32,
    pods: Vec<PodId>,
    change: Change,
}

/// Sorts the names of a StatefulSet's pods by ordinal.
fn ordinal(name: &Str) -> (usize, &Str) {
    (name.len(), name)
}

impl World<'_> {
    /// Lets every controller that has something to look at take its next step.
    pub fn reconcile(&mut self) {
        while !self.workloads.stirred.is_empty() {
            // The model takes in many pods at once much faster than one workload's at a time.
            let mut created = Vec::new();
            for number in std::mem::take(&mut self.workloads.stirred) {
                match self.workloads.all[number].kind {
                    Kind::Daemon(daemon) => self.roll_daemon(number, daemon),
                    Kind::Replicas(_) => created.extend(self.step(number).into_iter().map(|pod| (Some(number), pod))),
                    Kind::Deleted => {}
                }
            }
            self.create(created);
        }
    }

    /// Deletes what is due, and returns the pods to create.
    fn step(&mut self, number: usize) -> Vec<NewPod> {
        let mut goal = self.goal(number);
        let refusals = goal.iter_mut().flat_map(|goal| std::mem::take(&mut goal.change.refused));
        let mut refusals = refusals.map(|it| it.detail).collect_vec();
        let Step { mut create, delete } = match goal {
            Some(goal) if goal.controller.role() == Role::Stateful => self.pace_ordinals(goal),
            Some(goal) => self.pace_count(goal),
            None => Step::default(),
        };
        for (pod, for_good) in delete {
            let controller = self.workloads.all[number].controller();
            let sheds = controller.filter(|it| for_good && !it.behaviour.retains_claims_when_scaled);
            let claims = sheds.iter().flat_map(|it| it.claims_of(&self.truth().pods[pod].source.pod)).collect();
            self.pods[pod].doomed_claims = claims;
            self.terminate(pod);
        }
        let registry = &mut self.registry;
        create.retain(|new| {
            registry.quotas.admit(&new.replica.pod, &new.claims).map_err(|why| refusals.push(why)).is_ok()
        });
        for new in &create {
            registry.add_pod(&new.replica.pod.metadata);
            registry.claims.extend(new.claims.iter().map(|claim| name_of(&claim.metadata)));
        }
        self.workloads.all[number].refused = refusals.len();
        match refusals.first() {
            None => _ = self.workloads.refused.remove(&number),
            Some(why) if self.workloads.refused.insert(number) => {
                self.record("Refused", self.workloads.all[number].owner.to_string(), why.to_string());
            }
            Some(_) => {}
        }
        create
    }

    /// Nothing, if the workload is where it should be.
    fn goal(&self, number: usize) -> Option<Goal<'_>> {
        let (workload, model) = (&self.workloads.all[number], self.truth());
        let (controller, wanted) = (workload.controller().filter(|it| it.needs_nodes)?, workload.wanted());
        let is_live = |pod: &PodId| !model.pods[*pod].terminating;
        let live = || workload.members.iter().copied().filter(is_live);
        if live().count() == wanted as usize && live().all(|pod| !self.pods[pod].outdated) {
            return None;
        }
        // A stateful pod keeps its name until it is gone.
        let stateful = controller.role() == Role::Stateful;
        let pods = workload.members.iter().copied().filter(|pod| stateful || is_live(pod)).sorted().collect_vec();
        let member = |pod: &PodId| {
            let state = &self.pods[*pod];
            Member { pod: state.view.clone(), outdated: state.outdated && is_live(pod) }
        };
        let change = controller.reconcile(wanted, &pods.iter().map(member).collect_vec(), &View(&self.registry, model));
        Some(Goal { number, controller, wanted, pods, change })
    }

    fn ready_among(&self, pods: &[PodId]) -> u32 {
        pods.iter().filter(|pod| self.pods[**pod].ready).count() as u32
    }

    /// Scaling is at once. A rollout keeps within its surge, and within how many pods may be unavailable.
    fn pace_count(&self, Goal { number, controller, wanted, pods, change }: Goal) -> Step {
        let (rollout, mut create) = (&controller.behaviour.rollout, change.create);
        let doomed = change.delete.iter().map(|at| pods[*at]);
        let (old, surplus): (Vec<_>, Vec<_>) = doomed.partition(|pod| self.pods[*pod].outdated);
        let mut spare = self.ready_among(&pods).saturating_sub(wanted.saturating_sub(rollout.unavailable(wanted)));
        let mut may_go =
            |pod: &PodId| !self.pods[*pod].ready || spare.checked_sub(1).map(|left| spare = left).is_some();
        let delete = surplus.iter().copied().chain(old.iter().copied().filter(&mut may_go)).map(|pod| (pod, true));
        let delete = delete.collect_vec();
        if !old.is_empty() {
            create.truncate((wanted.saturating_add(rollout.surge(wanted)) as usize).saturating_sub(pods.len()));
        }
        // Recreate starts nothing until the last old pod is gone.
        let recreates = rollout.surge(100) == 0 && rollout.unavailable(100) == 100;
        let is_leaving = |pod: &PodId| self.pods[*pod].outdated && self.truth().pods[*pod].terminating;
        if recreates && (!old.is_empty() || self.workloads.all[number].members.iter().any(is_leaving)) {
            create.clear();
        }
        Step { create, delete }
    }

    /// OrderedReady takes one pod at a time. A rollout goes from the highest ordinal down.
    fn pace_ordinals(&self, Goal { controller, wanted, pods, change, .. }: Goal) -> Step {
        let (model, behaviour) = (self.truth(), &controller.behaviour);
        let name = |pod: &PodId| &model.pods[*pod].metadata().name;
        let returning: HashSet<Str> = change.create.iter().map(|new| new.replica.pod.metadata.name.clone()).collect();
        let doomed = change.delete.iter().map(|at| pods[*at]).filter(|pod| !model.pods[*pod].terminating);
        let (old, mut surplus): (Vec<_>, Vec<_>) = doomed.partition(|pod| returning.contains(name(pod)));
        let mut create = change.create;
        create.retain(|new| !self.registry.pods.contains_key(&name_of(&new.replica.pod.metadata)));
        if behaviour.ordered {
            let first_unready = pods.iter().filter(|pod| !self.pods[**pod].ready).map(|pod| ordinal(name(pod))).min();
            let is_calm = create.is_empty() && pods.iter().all(|pod| !model.pods[*pod].terminating);
            surplus.truncate(usize::from(is_calm));
            create.truncate(1);
            create.retain(|new| first_unready.is_none_or(|first| first > ordinal(&new.replica.pod.metadata.name)));
        }
        let down = wanted.saturating_sub(self.ready_among(&pods));
        let rolled = old.into_iter().take(behaviour.rollout.unavailable(wanted).saturating_sub(down) as usize);
        let delete = surplus.iter().map(|pod| (*pod, true)).chain(rolled.map(|pod| (pod, false))).collect();
        Step { create, delete }
    }

    /// Tells a pod's controller where it runs, in case its successors are pinned there.
    pub fn remember_seat(&mut self, pod: PodId) {
        let kind = self.pods[pod].workload.map(|number| &mut self.workloads.all[number].kind);
        if let Some(Kind::Replicas(controller)) = kind {
            controller.remember(&self.pods[pod].view, &View(&self.registry, self.engine.truth()));
        }
    }
}
