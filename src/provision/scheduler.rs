//! Karpenter's solve loop: each pod in turn, relaxed until it fits, and again while that makes progress.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use super::{Claim, cohorts::Cohorts, outlook::Outlook, pass::Pass, shortlist::Shortlists};
use crate::{
    model::{Model, NodeId, PodId, Shapes},
    rules::{Rejection, Spot},
    settings::OutOfTime,
};

/// The search, with what it keeps between passes over one model.
#[derive(Debug, Default)]
pub struct Scheduler {
    pub shapes: Shapes,
    pub(super) nodes: Cohorts,
    pub(super) outlook: Outlook,
    pub(super) shortlists: Shortlists,
}

/// What a pass is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Brief<'a> {
    /// Set for a trial of moving pods, which takes other capacity when reservations are held.
    pub probe: bool,
    /// Gives up as soon as more than this many nodes are needed, or an evicted pod cannot be placed.
    pub give_up_past: Option<usize>,
    /// Nodes that take no evicted pod.
    pub settling: Option<&'a FixedBitSet>,
}

/// What a pass decided. The model is as it was before.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub claims: Vec<Claim>,
    /// In the order in which they were made. Ids past the last node stand for `claims`.
    pub placements: Vec<(PodId, NodeId)>,
    pub failures: Vec<Failure>,
    /// Whether a probe gave up early.
    pub abandoned: bool,
}

/// A pod that fits nowhere, and its nearest miss.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub pod: PodId,
    pub rejection: Rejection,
    pub spot: Spot,
}

impl Scheduler {
    /// Plans unbound pods, which must be in queue order, and looks at the model while they are still counted in it.
    pub fn solve_then<T>(
        &mut self,
        model: &mut Model,
        pods: &[PodId],
        brief: Brief,
        look: impl FnOnce(&mut Model, &mut Self, Outcome) -> T,
    ) -> T {
        self.begin(model, pods);
        let mark = model.mark();
        let outcome = run(model.settings().deadline, Pass::new(model, self, pods, brief), pods);
        let seen = look(model, self, outcome);
        model.roll_back(mark);
        seen
    }

    pub(super) fn begin(&mut self, model: &mut Model, pods: &[PodId]) {
        self.sync_supply(model);
        self.outlook.begin(model, pods);
        self.nodes.forgive();
    }

    /// Forgets what was worked out for prices, availability or dimensions that have since changed.
    pub fn sync_supply(&mut self, model: &Model) {
        if self.shapes.sync(model) {
            self.outlook.forget_supply();
        }
    }
}

fn run(deadline: Option<std::time::Instant>, mut pass: Pass, pods: &[PodId]) -> Outcome {
    let mut waiting = VecDeque::new();
    let mut failures = Vec::new();
    let (mut fresh, mut since_progress) = (pods.iter(), 0);
    loop {
        OutOfTime::check(deadline);
        let retry =
            || (since_progress < waiting.len()).then(|| waiting.pop_front()).flatten().map(|it: Failure| it.pod);
        let Some(pod) = fresh.next().copied().or_else(retry) else { break };
        match pass.place(pod) {
            Ok(()) => since_progress = 0,
            Err(failure) if pass.could_change(&failure) => {
                waiting.push_back(failure);
                since_progress += 1;
            }
            Err(failure) => {
                failures.push(failure);
                if pass.dooms_probe(pod) {
                    return Outcome { abandoned: true, ..pass.finish(failures) };
                }
            }
        }
        if pass.has_too_many_claims() {
            return Outcome { abandoned: true, ..pass.finish(failures) };
        }
    }
    failures.extend(waiting);
    pass.finish(failures)
}
