//! What is due, and when.

use std::collections::BTreeMap;

use super::Seconds;
use crate::model::{NodeId, PodId};

/// Something that happens at a set time. What it concerns may be gone by then.
#[derive(Clone, Copy, Debug)]
pub enum Due {
    /// An event of the scenario, or its next step.
    Event(usize),
    /// The market condition of that number ends.
    Relief(usize),
    /// A CronJob's schedule fires, if the workload still has that schedule.
    Cron(usize),
    /// A NodePool budget's schedule may have opened or closed a window.
    Minute,
    Node(NodeId, ForNode),
    Pod(PodId, ForPod),
}

#[derive(Clone, Copy, Debug)]
pub enum ForNode {
    Started,
    /// Something that held it has run out.
    Review,
    Expired,
    Reclaimed,
}

#[derive(Clone, Copy, Debug)]
pub enum ForPod {
    Ready,
    Finished,
    Gone,
}

/// Entries of one time come in the order in which they were added, and then the scenario's events as they are written.
#[derive(Debug, Default)]
pub struct Agenda {
    entries: BTreeMap<(Seconds, Option<usize>, u64), Due>,
    added: u64,
}

impl Agenda {
    pub fn add(&mut self, at: Seconds, due: Due) {
        self.added += 1;
        let event = if let Due::Event(index) = due { Some(index) } else { None };
        self.entries.insert((at, event, self.added), due);
    }

    pub fn next_time(&self) -> Option<Seconds> {
        self.entries.first_key_value().map(|(key, _)| key.0)
    }

    pub fn pop_due(&mut self, now: Seconds) -> Option<Due> {
        self.entries.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    /// Gives nodes and pods their ids in a new model, and drops the entries of those that have none.
    pub fn renumber(&mut self, nodes: &[Option<NodeId>], pods: &[Option<PodId>]) {
        self.entries.retain(|_, due| match due {
            Due::Node(node, _) => nodes[node.index()].map(|new| *node = new).is_some(),
            Due::Pod(pod, _) => pods[pod.index()].map(|new| *pod = new).is_some(),
            _ => true,
        });
    }
}
