//! What takes a model of the whole cluster to know. It is worked out in the background, now and then.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use itertools::Itertools;
use jiff::Timestamp;

use super::{Sidecar, view::run_of};
use crate::{
    Cluster, HashMap,
    analyse::{Overcommitted, Overhead, OverheadFilter, is_advanced_daemon_set},
    api::{Money, Pod, Str, keys},
    disrupt::Settled,
    input::Objects,
    model::NodeId,
    provision::Engine,
    settings::{OutOfTime, Planner},
    workload::Role,
};

/// A job rests this many times as long as it ran, which bounds its share of a core.
const REST_FACTOR: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_millis(500);
/// How long a job may plan, and so about the longest that a what-if waits for one.
const ALLOWANCE: Duration = Duration::from_secs(10);
/// How long a job may take in all, its wait for a turn included.
const PATIENCE: Duration = Duration::from_secs(600);

/// How the running nodes stand.
#[derive(Debug)]
pub struct Survey {
    /// With their pools and types, and in that order.
    overcommitted: Vec<(Str, Str, Overcommitted)>,
    pub warnings: Vec<String>,
    /// The managed nodes that Karpenter would take for empty, were it not for Kruise's daemons.
    pub held_by_kruise_daemons: usize,
    /// The terminating pods of Advanced StatefulSets, for whose return Karpenter plans no room.
    pub unplanned_stateful_pods: usize,
    pub at: Timestamp,
}

/// What consolidation would save.
#[derive(Debug)]
pub struct Savings {
    pub hourly: Money,
    /// Whether consolidation came to its end in time. If not, `hourly` is what its first actions save.
    pub is_complete: bool,
    pub at: Timestamp,
}

impl Survey {
    fn of(cluster: &Arc<Cluster>) -> Self {
        let overhead = Overhead::without_rows(Engine::new(cluster, Planner::Aware).truth());
        let objects = &cluster.objects;
        let placed = overhead.overcommitted.into_iter().map(|it| {
            let label = |key| objects.nodes.get("", &it.node)?.metadata.labels.get(key).cloned();
            (label(keys::NODE_POOL).unwrap_or_default(), label(keys::INSTANCE_TYPE).unwrap_or_default(), it)
        });
        Self {
            overcommitted: placed.sorted_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1))).collect(),
            warnings: overhead.warnings,
            held_by_kruise_daemons: held_by_kruise_daemons(cluster),
            unplanned_stateful_pods: objects.pods.iter().filter(|pod| is_unplanned(pod)).count(),
            at: Timestamp::now(),
        }
    }

    /// The overcommitted nodes of a pool and a type, by name.
    pub fn overcommitted(&self, filter: &OverheadFilter) -> Vec<&Overcommitted> {
        let all = self.overcommitted.as_slice();
        let of_pool = filter.node_pool.as_ref().map_or(all, |pool| run_of(all, |it| it.0.cmp(pool)));
        let of_type = of_pool.iter().filter(|it| filter.instance_type.as_ref().is_none_or(|name| *name == it.1));
        of_type.map(|it| &it.2).sorted_by_key(|it| &it.node).collect()
    }
}

fn held_by_kruise_daemons(cluster: &Cluster) -> usize {
    // For each node with a pod that Karpenter would have to move: whether all of those are Kruise's daemons'.
    let mut only_kruise = HashMap::<&Str, bool>::default();
    for replica in cluster.demand.pods.iter().filter(|it| it.role != Role::Mirror && !it.pod.metadata.is_deleting()) {
        let owners = || replica.pod.metadata.owner_references.iter();
        if !owners().any(|owner| owner.api_version == "apps/v1" && owner.kind == "DaemonSet") {
            *only_kruise.entry(&replica.pod.spec.node_name).or_insert(true) &=
                owners().any(|owner| is_advanced_daemon_set(owner.group(), &owner.kind));
        }
    }
    let managed = cluster.objects.nodes.iter().filter(|node| node.metadata.labels.contains_key(keys::NODE_POOL));
    managed.filter(|node| !node.metadata.is_deleting() && only_kruise.get(&node.metadata.name) == Some(&true)).count()
}

fn is_unplanned(pod: &Pod) -> bool {
    let is_advanced =
        |owner: &crate::api::OwnerReference| owner.group() == "apps.kruise.io" && owner.kind == "StatefulSet";
    pod.metadata.is_deleting() && !pod.is_terminal() && pod.metadata.owner_references.iter().any(is_advanced)
}

impl Savings {
    /// Only the actions of `consolidate`: its comparison with Karpenter would take two more models.
    fn of(cluster: &Arc<Cluster>) -> Self {
        let mut hourly = Money::ZERO;
        let consolidate = AssertUnwindSafe(|| {
            let mut engine = Engine::new(cluster, Planner::Aware);
            Settled::begin(&mut engine).run(&mut engine, |model, action| {
                let cost = |nodes: &[NodeId]| nodes.iter().map(|node| model.cost_of(*node)).sum::<Money>();
                hourly += cost(&action.removed) - cost(&action.launched);
            });
        });
        let is_complete = match catch_unwind(consolidate) {
            Ok(()) => true,
            Err(panic) if panic.is::<OutOfTime>() => false,
            Err(panic) => resume_unwind(panic),
        };
        Self { hourly, is_complete, at: Timestamp::now() }
    }
}

/// Keeps the survey current.
pub(super) async fn keep_survey(sidecar: Arc<Sidecar>) {
    repeat(&sidecar, "the survey of the nodes", SHORTEST_REST, Survey::of, |survey| {
        // The last one stands, and the metrics show its age.
        survey.into_iter().for_each(|survey| sidecar.view.survey.store(Some(Arc::new(survey))));
        sidecar.view.nudge.notify_one();
    })
    .await
}

/// Keeps the savings current.
pub(super) async fn keep_savings(sidecar: Arc<Sidecar>) {
    let interval = sidecar.options.savings_interval;
    if interval.is_zero() {
        return std::future::pending().await;
    }
    // Readiness waits for the first survey, which must not wait for this.
    while sidecar.view.survey.load().is_none() {
        tokio::time::sleep(SHORTEST_REST).await;
    }
    repeat(&sidecar, "the savings", interval, Savings::of, |it| sidecar.view.savings.store(it.map(Arc::new))).await
}

/// Works something out whenever the cluster has changed, with a rest in between.
async fn repeat<T: Send + 'static>(
    sidecar: &Arc<Sidecar>,
    what: &str,
    shortest_rest: Duration,
    work: fn(&Arc<Cluster>) -> T,
    publish: impl Fn(Option<T>),
) {
    sidecar.mirror.synced().await;
    let mut seen = None;
    loop {
        sidecar.mirror.changed(|revision| revision.any, &mut seen).await;
        let (started, shared) = (Instant::now(), sidecar.clone());
        let prepare = move || {
            let (objects, began) = (shared.mirror.copy(Objects::clone), Instant::now());
            move || Ok((work(&shared.cluster(objects, None, Some(began + ALLOWANCE))?), began.elapsed()))
        };
        let outcome = sidecar.solver.run(started + PATIENCE, prepare).await;
        let took = outcome.as_ref().map_or(started.elapsed(), |(_, took)| *took);
        match &outcome {
            Ok(_) => tracing::debug!(?took, "refreshed {what}"),
            Err(why) => tracing::warn!("cannot work out {what}: {}", crate::report::printable(&why.to_string())),
        }
        publish(outcome.ok().map(|(result, _)| result));
        tokio::time::sleep(shortest_rest.max(took * REST_FACTOR)).await;
    }
}
