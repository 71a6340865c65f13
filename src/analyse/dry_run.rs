//! What would the bridge write, and which nodes would Karpenter then remove?

use std::sync::Arc;

use serde::Serialize;

use super::{Answer, Bridged, Consolidation, Placeholder, consolidate, is_advanced_daemon_set, reference_to};
use crate::{
    Cluster, HashMap, HashSet, Result, Settings,
    api::{DisruptionReason, Money, Pod, Resource, Str},
    input::Objects,
    settings::Planner,
};

/// The result of `bridge dry-run`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    /// The placeholders, as `DaemonSet/namespace/name`.
    pub placeholders: Vec<String>,
    /// How many pods get a second owner.
    pub linked_pods: usize,
    /// The nodes that Karpenter would then remove or replace.
    pub removed: Vec<Removal>,
    /// What the nodes cost once Karpenter is done, without the bridge.
    pub hourly_cost_without: Money,
    /// The same, with it.
    pub hourly_cost_with: Money,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// A node that Karpenter removes from a bridged cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    /// Its name.
    pub node: Str,
    /// Why it goes.
    pub reason: DisruptionReason,
    /// Whether it stays without the bridge.
    pub only_with_bridge: bool,
}

/// Forecasts unmodified Karpenter's consolidation with the bridge and without.
pub fn dry_run(cluster: &Arc<Cluster>, bridged: &Bridged) -> Result<Answer<DryRun>> {
    let placeholders = bridged.placeholders(&cluster.demand);
    let (objects, linked_pods) = with_bridge(&cluster.objects, &placeholders);
    let settings = Settings { planner: Planner::Stock, ..cluster.settings.clone() };
    let forecast = |objects: Arc<Objects>| Cluster::new(objects, settings.clone()).map(|it| consolidate(&it));
    let (without, with) = rayon::join(|| forecast(cluster.objects.clone()), || forecast(objects.into()));
    let (without, with) = (without?.result, with?);
    let anyway: HashSet<&Str> = without.actions.iter().flat_map(|action| &action.remove).collect();
    let Consolidation { actions, hourly_cost_after, warnings, .. } = &with.result;
    let removals = actions.iter().flat_map(|action| action.remove.iter().map(|node| (node, action.reason)));
    let result = DryRun {
        placeholders: placeholders.iter().map(|placeholder| placeholder.set.id()).collect(),
        linked_pods,
        removed: removals
            .filter(|(node, _)| cluster.objects.nodes.get("", node).is_some())
            .map(|(node, reason)| Removal { node: node.clone(), reason, only_with_bridge: !anyway.contains(node) })
            .collect(),
        hourly_cost_without: without.hourly_cost_after,
        hourly_cost_with: *hourly_cost_after,
        warnings: warnings.iter().cloned().chain(bridged.unmatched(&cluster.demand)).collect(),
    };
    Ok(with.with_result(result))
}

/// The objects as the live bridge leaves them, and how many pods it changes.
fn with_bridge(given: &Objects, placeholders: &[Placeholder]) -> (Objects, usize) {
    let (mut objects, mut linked) = (given.clone(), 0);
    let by_daemon: HashMap<_, _> =
        placeholders.iter().map(|it| ((&it.set.metadata.namespace, &it.daemon), it)).collect();
    placeholders.iter().for_each(|placeholder| objects.set(placeholder.set.clone().into(), "the bridge"));
    for entry in given.pods.entries() {
        let metadata = &entry.object.metadata;
        let daemon = metadata.owner_references.iter().find(|owner| is_advanced_daemon_set(owner.group(), &owner.kind));
        let Some(placeholder) = daemon.and_then(|it| by_daemon.get(&(&metadata.namespace, &it.name))) else { continue };
        let link = reference_to(&placeholder.set.metadata);
        if !metadata.owner_references.iter().any(|it| (&it.api_version, &it.name) == (&link.api_version, &link.name)) {
            let mut pod = Pod::clone(&entry.object);
            pod.metadata.owner_references = metadata.owner_references.iter().cloned().chain([link]).collect();
            objects.pods.set(Arc::new(pod), entry.file.clone());
            linked += 1;
        }
    }
    (objects, linked)
}
