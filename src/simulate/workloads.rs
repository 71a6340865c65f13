//! What is known of each workload during a run.

use std::{collections::BTreeSet, sync::Arc};

use wildmatch::WildMatch;

use super::{jobs::Job, world::World};
use crate::{
    HashMap, IndexMap, IndexSet,
    model::{DaemonId, Key, NodeId, PodId, Value},
    wording::suggestion,
    workload::{Controller, MAX_PODS, Owner},
};

#[derive(Debug)]
pub enum Kind {
    Replicas(Box<Controller>),
    Daemon(DaemonId),
    Deleted,
}

#[derive(Debug)]
pub struct Workload {
    pub owner: Arc<Owner>,
    pub kind: Kind,
    /// Its pods that are not gone.
    pub members: IndexSet<PodId>,
    /// The replicas that an event gave its owner.
    pub scale: Option<u32>,
    /// What a load curve multiplies those by.
    pub load: f64,
    pub job: Option<Job>,
    /// How many pods it is denied.
    pub refused: usize,
    /// Its bound pods, for kube-scheduler's default spreading.
    pub by_node: HashMap<NodeId, i32>,
    pub by_zone: HashMap<Option<Value>, i32>,
}

impl Workload {
    pub fn new(owner: Arc<Owner>) -> Self {
        let (members, by_node, by_zone) = Default::default();
        Self { owner, kind: Kind::Deleted, members, scale: None, load: 1.0, job: None, refused: 0, by_node, by_zone }
    }

    pub fn controller(&self) -> Option<&Controller> {
        if let Kind::Replicas(controller) = &self.kind { Some(controller) } else { None }
    }

    pub fn is_scalable(&self) -> bool {
        self.controller().is_some() && self.job.is_none()
    }

    /// Its owner's replicas, if events have changed them.
    pub fn scaled(&self) -> Option<u32> {
        let controller = self.controller().filter(|_| self.scale.is_some() || self.load != 1.0)?;
        let base = self.scale.or(self.owner.replicas).unwrap_or(controller.replicas);
        Some((f64::from(base) * self.load).round().min(MAX_PODS as f64) as u32)
    }

    /// How many pods it should have.
    pub fn wanted(&self) -> u32 {
        match (&self.kind, &self.job) {
            (Kind::Deleted, _) => 0,
            (Kind::Daemon(_), _) => self.members.len() as u32,
            (_, Some(job)) => job.wanted(),
            (Kind::Replicas(it), None) => self.scaled().map_or(it.replicas, |replicas| it.share_of(replicas)),
        }
    }
}

/// Every workload that the run has had. Each keeps its number.
#[derive(Debug, Default)]
pub struct Workloads {
    pub all: Vec<Workload>,
    /// By the owner's group and `Kind/namespace/name`, and the controller's name.
    pub numbers: HashMap<(String, String, String), usize>,
    /// By `Kind/namespace/name`.
    pub by_id: IndexMap<String, Vec<usize>>,
    /// The workload of each of the model's daemons.
    pub of_daemon: Vec<usize>,
    /// Those whose controller has something to look at.
    pub stirred: BTreeSet<usize>,
    /// The daemons that may have outdated pods.
    pub rolling: BTreeSet<usize>,
    /// Those that are denied some pods.
    pub refused: BTreeSet<usize>,
}

impl Workloads {
    /// The number of a controller, which is new if it has had none.
    pub fn number(&mut self, owner: &Arc<Owner>, name: &str) -> usize {
        *self.numbers.entry((owner.group.to_string(), owner.to_string(), name.into())).or_insert_with(|| {
            self.by_id.entry(owner.to_string()).or_default().push(self.all.len());
            self.all.push(Workload::new(owner.clone()));
            self.all.len() - 1
        })
    }

    /// The eligible workloads that a pattern names. Fails with a hint if there are none.
    pub fn find(&self, pattern: &str, eligible: fn(&Workload) -> bool) -> Result<Vec<usize>, String> {
        let eligible = |number: &usize| eligible(&self.all[*number]);
        let found: Vec<usize> = match self.by_id.get(pattern) {
            Some(named) => named.iter().copied().filter(eligible).collect(),
            None => {
                let pattern = WildMatch::new_case_insensitive(pattern);
                let named = self.by_id.iter().filter(|(id, _)| pattern.matches(id)).flat_map(|(_, numbers)| numbers);
                named.copied().filter(eligible).collect()
            }
        };
        if found.is_empty() {
            let known: Vec<_> = self.by_id.iter().filter(|it| it.1.iter().any(eligible)).map(|it| it.0).collect();
            return Err(format!("{pattern} is no workload that this can happen to. {}", suggestion(pattern, &known)));
        }
        Ok(found)
    }
}

impl World<'_> {
    /// Counts a pod in or out among its workload's bound pods.
    pub fn count_sibling(&mut self, pod: PodId, node: NodeId, by: i32) {
        let Some(workload) = self.pods[pod].workload.map(|it| &mut self.workloads.all[it]) else { return };
        *workload.by_zone.entry(self.engine.truth().nodes[node].labels.get(Key::ZONE)).or_default() += by;
        if let count @ 1.. = workload.by_node.remove(&node).unwrap_or(0) + by {
            workload.by_node.insert(node, count);
        }
    }
}
