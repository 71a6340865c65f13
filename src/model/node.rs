//! Nodes, compiled: running, in flight or planned.

use std::sync::Arc;

use itertools::Itertools;

use super::{Amounts, Domain, HostPort, Key, MenuId, Model, NodeId, NodeLabels, PodId, PoolId, TaintsId, TermId};
use crate::{
    HashMap,
    api::{self, Effect, Map, Money, NodeClaim, Quantity, ResourceList, Str, Taint, condition, keys},
};

const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Debug)]
pub struct Node {
    /// As it will be once it has started.
    pub source: Arc<api::Node>,
    pub claim: Option<Arc<NodeClaim>>,
    pub labels: NodeLabels,
    pub taints: TaintsId,
    /// Every dimension.
    pub allocatable: Amounts,
    /// Its pods' requests and attached volumes.
    pub used: Amounts,
    /// What Karpenter keeps free for daemons that it expects here and does not find.
    pub withheld: Amounts,
    pub ports: Vec<(HostPort, PodId)>,
    pub pods: Vec<PodId>,
    /// Its NodePool, if that exists.
    pub pool: Option<PoolId>,
    /// Its type, if the catalog has it.
    pub instance_type: Option<(MenuId, u32)>,
    /// Its index among the offerings of that menu.
    pub offering: Option<usize>,
    pub initialized: bool,
    /// On its way out by somebody else's decision.
    pub deleting: bool,
    /// Sized for one pod, and closed to all others, as on Fargate.
    pub sealed: bool,
    /// Launched by a planner.
    pub planned: bool,
    /// Cleared when it is removed.
    pub present: bool,
}

impl Node {
    pub fn name(&self) -> &Str {
        &self.source.metadata.name
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.source.metadata.labels.text(key)
    }

    /// Whether Karpenter launched it, even if its NodePool is gone.
    pub fn is_managed(&self) -> bool {
        self.claim.is_some() || self.labels.get(Key::NODE_POOL).is_some()
    }

    /// Whether it belongs to a managed node group, or has none of Karpenter's labels.
    pub fn is_costed_apart(&self) -> bool {
        !self.is_managed()
            && (self.label("eks.amazonaws.com/nodegroup").is_some() || self.labels.get(Key::CAPACITY_TYPE).is_none())
    }

    pub fn is_ready(&self) -> bool {
        condition(&self.source.status.conditions, "Ready").is_none_or(|ready| ready.is_true())
    }

    /// Whether pods may be planned onto it.
    pub fn is_open(&self) -> bool {
        self.present && !self.deleting && !self.sealed
    }

    pub fn free(&self) -> Amounts {
        let mut free = self.allocatable.minus(&self.used);
        free.subtract(&self.withheld);
        free
    }

    pub fn domain(&self, id: NodeId, key: Key) -> Option<Domain> {
        if key == Key::HOSTNAME { Some(Domain::Host(id)) } else { self.labels.get(key).map(Domain::Value) }
    }

    pub fn capacity(&self) -> &ResourceList {
        let status = &self.source.status;
        if status.capacity.is_empty() { &status.allocatable } else { &status.capacity }
    }

    pub fn allocatable_list(&self) -> &ResourceList {
        let status = &self.source.status;
        if status.allocatable.is_empty() { &status.capacity } else { &status.allocatable }
    }
}

/// A node as it will be once started, the NodeClaim behind it, and whether it has got there.
pub(super) struct Machine {
    pub node: Arc<api::Node>,
    pub claim: Option<Arc<NodeClaim>>,
    pub initialized: bool,
}

/// Pairs Nodes with their NodeClaims, by name. A launched claim without a Node is in flight.
pub(super) fn machines(objects: &crate::input::Objects) -> Vec<Machine> {
    let launched = objects
        .node_claims
        .iter()
        .filter(|claim| !claim.status.provider_id.is_empty() || !claim.status.node_name.is_empty());
    let by_id: HashMap<&str, &Arc<NodeClaim>> =
        launched.clone().map(|claim| (claim.status.provider_id.as_str(), claim)).collect();
    let by_name: HashMap<&str, &Arc<NodeClaim>> =
        launched.clone().map(|claim| (claim.status.node_name.as_str(), claim)).collect();
    let mut paired = crate::HashSet::default();
    let mut machines = Vec::with_capacity(objects.nodes.len());
    for node in objects.nodes.iter() {
        let with_id = by_id.get(node.spec.provider_id.as_str()).filter(|_| !node.spec.provider_id.is_empty());
        let claim = with_id.or_else(|| by_name.get(node.metadata.name.as_str())).copied();
        paired.extend(claim.map(|claim| &claim.metadata.name));
        let initialized = claim.is_none_or(|claim| is_initialized(node, claim));
        let node = claim.filter(|_| !initialized).map_or_else(|| node.clone(), |claim| once_started(Some(node), claim));
        machines.push(Machine { node, claim: claim.cloned(), initialized });
    }
    for claim in launched.filter(|claim| !paired.contains(&claim.metadata.name)) {
        machines.push(Machine { node: once_started(None, claim), claim: Some(claim.clone()), initialized: false });
    }
    machines.sort_by(|a, b| a.node.metadata.name.cmp(&b.node.metadata.name));
    machines
}

fn is_initialized(node: &api::Node, claim: &NodeClaim) -> bool {
    node.metadata.labels.text(keys::INITIALIZED) == Some("true")
        || condition(&claim.status.conditions, "Initialized").is_some_and(|initialized| initialized.is_true())
}

/// What a starting node will look like: the claim fills in what is not reported yet, and passing taints are gone.
fn once_started(node: Option<&api::Node>, claim: &NodeClaim) -> Arc<api::Node> {
    let mut started =
        node.cloned().unwrap_or_else(|| api::Node { metadata: claim.metadata.clone(), ..Default::default() });
    started.metadata.labels = claim.metadata.labels.with(started.metadata.labels.entries().iter().cloned());
    if node.is_none_or(|node| node.metadata.labels.text(keys::REGISTERED) != Some("true")) {
        started.spec.taints.clone_from(&claim.spec.taints);
    }
    let passing = |taint: &Taint| {
        let lifecycle = [NOT_READY, "node.cloudprovider.kubernetes.io/uninitialized", "karpenter.sh/unregistered"];
        claim.spec.startup_taints.iter().any(|startup| startup.key == taint.key && startup.effect == taint.effect)
            || lifecycle.contains(&taint.key.as_str())
            || (taint.key == UNREACHABLE && taint.effect == Effect::NoSchedule)
            || taint.key.starts_with("readiness.k8s.io/")
    };
    started.spec.taints.retain(|taint| !passing(taint));
    let reported = |seen: Quantity, promised: Quantity| if seen == Quantity::ZERO { promised } else { seen };
    started.status.capacity = started.status.capacity.merge(&claim.status.capacity, reported);
    started.status.allocatable = started.status.allocatable.merge(&claim.status.allocatable, reported);
    started.status.conditions.clear();
    Arc::new(started)
}

/// The node's taints, with those that the node lifecycle controller adds for its state.
fn effective_taints(node: &api::Node) -> Vec<Taint> {
    let ready = condition(&node.status.conditions, "Ready").map(|ready| ready.status.as_str());
    let implied = [
        ("node.kubernetes.io/unschedulable", node.spec.unschedulable),
        (NOT_READY, ready == Some("False")),
        (UNREACHABLE, ready == Some("Unknown")),
    ];
    let implied = implied.into_iter().filter(|(_, applies)| *applies).map(|(key, _)| Taint::no_schedule(key));
    node.spec.taints.iter().cloned().chain(implied).sorted().dedup().collect()
}

impl Model {
    pub(super) fn compile_node(
        &mut self,
        Machine { node: source, claim, initialized }: Machine,
        planned: bool,
    ) -> Node {
        let meta = &source.metadata;
        let labels = self.symbols.labels(&[(Key::HOSTNAME, &meta.name), (Key::NAME, &meta.name)], &meta.labels);
        let text = |key| labels.get(key).map(|value| self.symbols.text(key, value).as_str());
        let pool = text(Key::NODE_POOL).and_then(|name| self.find_pool(name));
        let menu = pool.map_or(MenuId(0), |pool| self.pools[pool].menu);
        let instance_type = text(Key::INSTANCE_TYPE).and_then(|name| Some((menu, self.menus[menu].find_type(name)?)));
        let mut node = Node {
            offering: instance_type.and_then(|instance_type| self.find_offering(instance_type, &source, &labels)),
            taints: self.taints.intern(effective_taints(&source).into()),
            deleting: meta.is_deleting() || claim.as_ref().is_some_and(|claim| claim.metadata.is_deleting()),
            sealed: meta.labels.text(COMPUTE_TYPE) == Some("fargate"),
            allocatable: Amounts::default(),
            used: Amounts::default(),
            withheld: Amounts::default(),
            ports: Vec::new(),
            pods: Vec::new(),
            present: false,
            source,
            claim,
            labels,
            pool,
            instance_type,
            initialized,
            planned,
        };
        node.allocatable = self.measure(&node);
        node
    }

    fn find_offering(
        &self,
        (menu, instance_type): (MenuId, u32),
        node: &api::Node,
        labels: &NodeLabels,
    ) -> Option<usize> {
        let (menu, source) = (&self.menus[menu], &node.metadata.labels);
        // A managed node group says how it was bought in a label of its own.
        let by_group = if source.text("eks.amazonaws.com/capacityType") == Some("SPOT") { "spot" } else { "on-demand" };
        let bought = source.text(keys::CAPACITY_TYPE).unwrap_or(by_group);
        let here = menu.offerings_of(instance_type).filter(|&offering| {
            menu.offerings[offering].capacity_type.as_str() == bought
                && menu.site(offering).labels.get(Key::ZONE) == labels.get(Key::ZONE)
        });
        here.min_by_key(|&offering| {
            menu.site(offering).source.get(keys::RESERVATION_ID) != source.get(keys::RESERVATION_ID)
        })
    }

    /// A node's room. Its CSINode gives the attach limits; without one, its type does.
    pub(super) fn measure(&self, node: &Node) -> Amounts {
        let published = self.cluster.objects.csi_nodes.get("", node.name()).filter(|_| !node.planned).map(|csi| {
            csi.spec
                .drivers
                .iter()
                .filter_map(|driver| Some((driver.name.clone(), driver.allocatable.count?)))
                .collect()
        });
        let listed = || node.instance_type.map(|(menu, index)| self.menus[menu].source(index).volume_limits.clone());
        let limits: Map<u32> = published.or_else(listed).unwrap_or_default();
        self.dimensions.room(|name| node.allocatable_list().amount(name), &limits)
    }

    pub fn meets_any(&self, node: &Node, terms: &[TermId]) -> bool {
        self.labels_meet_any(&node.labels, terms)
    }

    pub(super) fn labels_meet_any(&self, labels: &NodeLabels, terms: &[TermId]) -> bool {
        terms.iter().any(|term| self.terms[*term].unmet_by(labels, &self.symbols).is_none())
    }

    /// The node's offering, if the catalog has it.
    pub fn offering_of(&self, node: NodeId) -> Option<&super::Offering> {
        let node = &self.nodes[node];
        Some(&self.menus[node.instance_type?.0].offerings[node.offering?])
    }

    /// What the node is billed at, or zero if it is unpriced.
    pub fn cost_of(&self, node: NodeId) -> Money {
        self.offering_of(node).map_or(Money::ZERO, |offering| offering.cost)
    }

    /// What Karpenter takes the node's price to be.
    pub fn price_of(&self, node: NodeId) -> Money {
        self.offering_of(node).map_or(Money::ZERO, |offering| offering.price)
    }

    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        self.node_by_name.get(name).copied()
    }

    /// The nodes that have not been removed.
    pub fn present_nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        super::ids_of::<NodeId, _>(&self.nodes).filter(|node| self.nodes[*node].present)
    }

    /// The list price of the present nodes, less those that are costed apart.
    pub fn hourly_cost(&self) -> Money {
        self.present_nodes().filter(|node| !self.nodes[*node].is_costed_apart()).map(|node| self.cost_of(node)).sum()
    }
}
