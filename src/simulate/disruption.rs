//! Karpenter's disruption loop over time: search, wait, validate, replace, drain.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{
    Seconds,
    agenda::{Due, ForNode},
    nodes::{Phase, describe},
    world::World,
};
use crate::{
    api::{DisruptionReason, Money},
    disrupt::{Command, Disruptor},
    model::NodeId,
    provision::Engine,
    wording::{count, dollars, list},
};

/// How long the loop sleeps after finding nothing.
const POLL: Seconds = 10;
/// How long a command waits before it is checked again and carried out.
const VALIDATION: Seconds = 15;

#[derive(Debug, Default)]
pub struct DisruptionLoop {
    /// When it next acts. It sleeps for good while nothing changes.
    pub due: Option<Seconds>,
    /// When it next repeats every probe that has failed.
    thorough_at: Seconds,
    /// The command that waits for its validation.
    proposed: Option<Command>,
    /// The nodes that the disruptor has yet to look at again.
    pub changed: BTreeSet<NodeId>,
    /// The last command that failed for want of a replacement, so that its repeats are recorded once.
    doomed: Option<Vec<NodeId>>,
}

impl DisruptionLoop {
    /// Nothing cuts the wait for a validation short.
    fn wake(&mut self, at: Seconds) {
        if self.proposed.is_none() {
            self.due = Some(self.due.map_or(at, |due| due.min(at)));
        }
    }
}

impl World<'_> {
    /// Wakes the loop at its next poll, if there is anything new for it.
    pub fn tell_disruptor(&mut self) {
        if !self.disruption.changed.is_empty() {
            self.disruption.wake((self.now / POLL + 1) * POLL);
        }
    }

    /// Looks at the NodePool budgets' schedules, once a minute.
    pub fn read_schedules(&mut self) {
        if self.disruptor.read_clock(&self.engine.model) {
            self.disruption.wake(self.now);
        }
        self.after(60 - self.clock().as_second().rem_euclid(60), Due::Minute);
    }

    pub fn disrupt_if_due(&mut self) {
        if self.disruption.due.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        self.observe_nodes();
        if let Some(proposed) = self.disruption.proposed.take() {
            let valid = self.ask(|disruptor, engine| disruptor.validate(engine, &proposed));
            let carried_out = valid.is_some_and(|command| self.carry_out(&command));
            self.disruption.due = Some(self.now + if carried_out { 0 } else { POLL });
            return;
        }
        let mut found = (self.disruptor.patience() > 0).then(|| self.ask(Disruptor::glance)).flatten();
        if found.is_none() && self.disruption.thorough_at <= self.now {
            self.disruption.thorough_at = self.now + self.disruptor.patience();
            found = self.ask(Disruptor::next);
        }
        match found {
            Some(command) if command.doomed.is_some() => _ = self.carry_out(&command),
            Some(command) if command.reason == DisruptionReason::Drifted => {
                self.carry_out(&command);
                self.disruption.due = Some(self.now);
            }
            Some(command) => {
                (self.disruption.proposed, self.disruption.due) = (Some(command), Some(self.now + VALIDATION))
            }
            None => {
                self.disruption.due =
                    self.disruptor.has_news().then(|| self.disruption.thorough_at.max(self.now + POLL))
            }
        }
    }

    fn observe_nodes(&mut self) {
        for node in std::mem::take(&mut self.disruption.changed) {
            let state = &self.nodes[node];
            let settles = self.disruptor.observe(&self.engine.model, node, state.last_pod_event, state.promises > 0);
            settles.into_iter().for_each(|at| self.agenda.add(self.second_of(at), Due::Node(node, ForNode::Review)));
        }
    }

    /// Asks the disruptor, with the room that is promised to other pods taken.
    fn ask(&mut self, question: impl FnOnce(&mut Disruptor, &mut Engine) -> Option<Command>) -> Option<Command> {
        self.outlook().foresee(&mut self.engine, |engine, unplanned| {
            self.disruptor.bystanders = if engine.model.quirks.pending_pods_in_probes { unplanned } else { Vec::new() };
            question(&mut self.disruptor, engine)
        })
    }

    /// Marks the nodes for deletion and launches their replacements. Returns whether that could be done.
    fn carry_out(&mut self, command: &Command) -> bool {
        let change = &command.change;
        let names = list(&change.removals.iter().map(|node| self.truth().nodes[*node].name()).collect_vec(), 5);
        if let Some(why) = &command.doomed {
            if self.disruption.doomed.replace(change.removals.clone()).as_ref() != Some(&change.removals) {
                self.record("ReplacementFails", names, format!("Karpenter keeps trying to replace it, but {why}"));
            }
            return false;
        }
        let launched = change.launches.iter().map(|launch| self.launch(launch)).collect_vec();
        self.record(&format!("{:?}", command.reason), names, self.account_of(command, &launched));
        change.placements.iter().for_each(|(pod, node)| self.promise(*pod, Some(*node)));
        for &node in &change.removals {
            let phase = if launched.is_empty() {
                Phase::Draining { since: self.now }
            } else {
                Phase::Replaced(launched.clone())
            };
            self.set_phase(node, phase);
        }
        self.batch.retry(self.now);
        true
    }

    fn account_of(&self, command: &Command, launched: &[NodeId]) -> String {
        let (model, change) = (self.truth(), &command.change);
        let cost = |nodes: &[NodeId]| nodes.iter().map(|node| model.cost_of(*node)).sum::<Money>();
        let drift = self.disruptor.drift_of(change.removals[0]).filter(|_| command.reason == DisruptionReason::Drifted);
        let by =
            launched.iter().map(|it| format!("{} ({})", model.nodes[*it].name(), describe(model, *it))).collect_vec();
        let pods = count(change.evictions.len(), "pod");
        let what = match (by.is_empty(), change.evictions.is_empty()) {
            (true, true) => "nothing on it has to move".into(),
            (true, false) => format!("other nodes have room for {pods}"),
            (false, _) => format!("{} can take over {pods}", list(&by, 3)),
        };
        let saving = cost(&change.removals) - cost(launched);
        let saving = (saving > Money::ZERO).then(|| format!("saves {} an hour", dollars(saving)));
        drift.map(String::from).into_iter().chain([what]).chain(saving).join("; ")
    }
}
