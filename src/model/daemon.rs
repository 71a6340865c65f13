//! Daemons: what each takes, which nodes it runs on, and its pod on each.

use std::sync::Arc;

use compact_str::format_compact;

use super::{
    Amounts, ClassId, DaemonId, Mobility, Model, Node, NodeId, PodId, Profile, PvcId, StorageClassId, Terms,
    class::pinned_node, ids_of,
};
use crate::{
    api::{self, ClaimSource, ClaimTemplate, Labels, ObjectMeta, PersistentVolumeClaim, Str, Volume},
    workload::{self, Replica, Role},
};

/// The label that pairs a daemon's pod with its claims. Its value is their node.
pub const DAEMON_NODE_LABEL: &str = "nodecast/daemon-node";

#[derive(Clone, Debug)]
pub struct Daemon {
    pub source: workload::Daemon,
    /// Its pod, without the claims that each node gets.
    pub profile: Profile,
    /// Its requests and attach slots.
    pub footprint: Amounts,
    /// For each of its claims, the terms of which a node must meet one.
    pub storage_terms: Vec<Terms>,
    /// What Karpenter takes it for, if it sees it.
    pub seen: Option<Representative>,
}

#[derive(Clone, Debug)]
pub struct Representative {
    pub class: ClassId,
    pub requests: Amounts,
}

impl Model {
    pub(super) fn compile_daemon(&mut self, source: &workload::Daemon) -> Daemon {
        let mut shared = (*source.pod).clone();
        let lasting = shared.spec.volumes.iter().filter(|volume| volume.ephemeral.is_none()).cloned().collect();
        Arc::make_mut(&mut shared.spec).volumes = lasting;
        let profile = self.compile_profile(&shared, false);
        let (mut footprint, mut storage_terms) = (profile.requests.clone(), Vec::new());
        for &claim in &profile.claims {
            let dimension = self.storage.disks[self.storage.claims[claim].disk].dimension;
            dimension.into_iter().for_each(|dimension| footprint.bump(dimension, 1));
            storage_terms.extend(Some(self.reach(claim)).filter(|terms| !terms.is_empty()).map(Terms::from));
        }
        let class_of = |(_, template): (_, &ClaimTemplate)| {
            self.class_of_claim(&template.spec, &template.metadata.annotations).ok()
        };
        for class in per_node_claims(source, "").filter_map(class_of).collect::<Vec<StorageClassId>>() {
            self.dimension_of_class(class).into_iter().for_each(|dimension| footprint.bump(dimension, 1));
            storage_terms.push(self.storage.classes[class].allowed.clone());
        }
        let seen = source.seen_by_karpenter.as_ref().filter(|pod| pod.spec.resource_claims.is_empty()).map(|pod| {
            let class = self.class_of(&pod.metadata.namespace, &pod.spec, true);
            Representative { class, requests: self.dimensions.requests(&pod.requests()) }
        });
        Daemon { source: source.clone(), profile, footprint, storage_terms, seen }
    }

    /// Whether the daemon's controller gives this node a pod.
    pub fn runs_on(&self, daemon: DaemonId, node: &Node) -> bool {
        let daemon = &self.daemons[daemon];
        let (class, named) = (&self.classes[daemon.profile.class], &daemon.source.pod.spec.node_name);
        daemon.source.runs
            && !node.sealed
            && (named.is_empty() || named == node.name())
            && self.untolerated(node.taints, class.tolerations, false).is_none()
            && self.meets_any(node, &class.terms)
    }

    /// The daemons that should have a pod on this node and have none.
    pub fn missing_daemons(&self, node: NodeId) -> Vec<DaemonId> {
        let node = &self.nodes[node];
        let mut running = fixedbitset::FixedBitSet::with_capacity(self.daemons.len());
        let live = node.pods.iter().map(|pod| &self.pods[*pod]);
        live.filter_map(super::Pod::daemon).for_each(|daemon| running.insert(daemon.index()));
        running.zeroes().map(DaemonId::from).filter(|daemon| self.runs_on(*daemon, node)).collect()
    }

    /// Creates a daemon's pod and claims for a node. The pod is not bound yet.
    pub fn spawn(&mut self, id: DaemonId, node: NodeId) -> PodId {
        let (cluster, node) = (self.cluster.clone(), self.nodes[node].name().clone());
        let daemon = &cluster.demand.daemons[id];
        let (mut pod, mut profile) = ((*daemon.pod).clone(), self.daemons[id].profile.clone());
        pod.metadata.name = pod_name(daemon, &node);
        for (name, template) in per_node_claims(daemon, &node) {
            pod.metadata.labels.insert(DAEMON_NODE_LABEL, node.clone());
            let namespace = &daemon.owner.namespace;
            if cluster.objects.claims.get(namespace, &name).is_none() {
                let labels = claim_labels(daemon, template, &node);
                let metadata = ObjectMeta { name, namespace: namespace.clone(), labels, ..template.metadata.clone() };
                self.add_claim(
                    Arc::new(PersistentVolumeClaim { metadata, spec: template.spec.clone(), ..Default::default() }),
                    true,
                );
            }
        }
        for template in &daemon.claim_templates {
            let source = Some(ClaimSource { claim_name: daemon.claim_name(template, &node) });
            let volume =
                Volume { name: template.metadata.name.clone(), persistent_volume_claim: source, ..Volume::default() };
            let spec = Arc::make_mut(&mut pod.spec);
            spec.volumes =
                spec.volumes.iter().filter(|it| it.name != volume.name).cloned().chain([volume.clone()]).collect();
        }
        if per_node_claims(daemon, "").next().is_some() {
            profile.claims = self.claims_of(&pod);
        }
        let (pod, owner, role) = (Arc::new(pod), Some(daemon.owner.clone()), Role::Daemon(Some(id.0)));
        let replica = Replica { pod, owner, role, successor: None, disposable_claims: Box::default() };
        self.note_pod_added();
        self.push_compiled(replica, profile, None)
    }

    /// The claims that a daemon's pod has to itself, each with whether it outlives the node.
    pub fn own_claims(&self, pod: PodId) -> impl Iterator<Item = (PvcId, bool)> {
        let (pod, claims) = (&self.pods[pod], &self.storage.claims);
        let daemon = pod.daemon().map(|daemon| &self.daemons[daemon].source);
        pod.profile.claims.iter().filter_map(move |&id| {
            let name = &claims[id].source.metadata.name;
            let stamped = |daemon: &&workload::Daemon| {
                daemon.claim_templates.iter().any(|it| name.starts_with(&*daemon.claim_name(it, "")))
            };
            daemon
                .filter(stamped)
                .map(|daemon| (id, daemon.retains_claims))
                .or(claims[id].disposable.then_some((id, false)))
        })
    }

    /// The claims that went with the daemon pods of removed nodes.
    pub fn claims_deleted_with_daemons(&self) -> impl Iterator<Item = PvcId> {
        let gone =
            ids_of::<PodId, _>(&self.pods).filter(|pod| self.pods[*pod].gone && self.pods[*pod].belongs_to_node());
        gone.flat_map(|pod| self.own_claims(pod)).filter(|(_, retained)| !retained).map(|(claim, _)| claim)
    }

    /// A running daemon pod that its controller will roll counts at the larger of its two sizes.
    pub(super) fn grow_daemon_pod(&mut self, pod: PodId) {
        let daemon = self.pods[pod].daemon().map(|daemon| &self.daemons[daemon]);
        if let Some(daemon) = daemon.filter(|daemon| daemon.source.rolls_out && daemon.source.runs) {
            self.pods[pod].profile.requests.raise(&daemon.profile.requests);
        }
    }

    /// The node that a pending daemon pod waits for.
    pub fn awaited_node(&self, pod: PodId) -> Option<NodeId> {
        self.find_node(pinned_node(&self.pods[pod].source.pod.spec)?)
    }

    /// Sets aside what Karpenter expects daemons to take here beyond what they do, which it compares by totals.
    pub fn withhold_for_daemons(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let mut expected = Amounts::default();
        for daemon in ids_of::<DaemonId, _>(&self.daemons) {
            let Some(seen) = &self.daemons[daemon].seen else { continue };
            let (class, first) = (&self.classes[seen.class], self.karpenter_reach().first_term(daemon));
            if self.untolerated(node.taints, class.tolerations, false).is_none()
                && self.meets_any(node, &class.terms[first..=first])
            {
                expected.add(&seen.requests);
            }
        }
        let pods = node.pods.iter().map(|pod| &self.pods[*pod]);
        let bound = pods.filter(|pod| pod.mobility == Mobility::Fixed && pod.source.role != Role::Mirror);
        let held = bound.fold(Amounts::default(), |sum, pod| sum.plus(&pod.profile.requests));
        self.nodes[id].withheld = expected.beyond(&held);
        self.touch(id);
    }
}

fn pod_name(daemon: &workload::Daemon, node: &str) -> Str {
    format_compact!("{}-{node}", daemon.owner.name)
}

/// The claims that a daemon's pod gets on each node: from the workload's templates and from ephemeral volumes.
fn per_node_claims<'a>(daemon: &'a workload::Daemon, node: &'a str) -> impl Iterator<Item = (Str, &'a ClaimTemplate)> {
    let templates = daemon.claim_templates.iter().map(move |template| (daemon.claim_name(template, node), template));
    let ephemeral = daemon.pod.spec.volumes.iter().filter_map(move |volume: &api::Volume| {
        let template = &volume.ephemeral.as_ref()?.volume_claim_template;
        Some((volume.claim_name(&pod_name(daemon, node))?, template))
    });
    templates.chain(ephemeral)
}

fn claim_labels(daemon: &workload::Daemon, template: &ClaimTemplate, node: &Str) -> Labels {
    let of_pod = daemon.pod.metadata.labels.entries().iter().cloned();
    template.metadata.labels.with(of_pod.chain([(DAEMON_NODE_LABEL.into(), node.clone())]))
}
