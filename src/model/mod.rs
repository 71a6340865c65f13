//! The compiled cluster: interned labels, pod classes, offering bitsets, daemon overhead and topology counts.
//!
//! A model is compiled with one set of [`Quirks`]. Two models of one cluster give the same ids to its pools, offerings,
//! nodes and pods, so a plan made in one can be checked in the other.

mod amounts;
mod budget;
mod census;
mod class;
mod cluster;
mod constraint;
mod daemon;
mod edit;
mod ids;
mod launch;
mod layout;
mod lift;
mod matcher;
mod menu;
mod node;
mod pod;
mod pool;
mod preference;
mod quirks;
mod reach;
mod requirement;
mod shape;
mod shapes;
mod steps;
mod storage;
mod storage_compile;
mod symbols;
mod terms;
mod topology;

use std::sync::{Arc, OnceLock};

pub use amounts::*;
pub use budget::Budgets;
pub use class::{Class, HostPort, Unplaceable};
pub use cluster::Cluster;
pub use constraint::*;
pub use daemon::*;
pub use ids::*;
use jiff::Timestamp;
pub use launch::*;
pub use layout::*;
pub use matcher::*;
pub use menu::*;
pub use node::Node;
pub use pod::*;
pub use pool::{NODES, Pool};
pub use preference::Preferences;
pub use quirks::*;
pub use requirement::*;
pub use shape::*;
pub use shapes::*;
pub use steps::Step;
pub use storage::*;
pub use storage_compile::driver_of;
pub use symbols::*;
pub use terms::*;
pub use topology::*;

use crate::{
    HashMap, IndexMap, Settings,
    api::{Effect, Str, Taint, Toleration},
};

#[derive(Clone, Debug)]
pub struct Model {
    pub cluster: Arc<Cluster>,
    pub quirks: Quirks,
    pub now: Timestamp,
    pub symbols: Symbols,
    pub dimensions: Dimensions,
    pub terms: Interner<Requirements>,
    pub taints: Interner<Box<[Taint]>>,
    pub tolerations: Interner<Box<[Toleration]>>,
    pub menus: Vec<Menu>,
    pub reservations: IndexMap<Str, Reservation>,
    /// In the order in which they are tried.
    pub pools: Vec<Pool>,
    pub daemons: Vec<Daemon>,
    pub classes: Vec<Class>,
    pub topology: Topology,
    pub storage: Storage,
    /// Those of the input, by name, then those that were launched.
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    /// How many of the nodes came from the input.
    pub given_nodes: usize,
    /// What could not be modelled.
    pub warnings: Vec<String>,
    /// Grows whenever what can be launched changes.
    supply_version: u64,
    measured_dimensions: usize,
    launched_before: u64,
    has_soft_taints: bool,
    class_ids: HashMap<class::ClassKey, ClassId>,
    pool_by_name: HashMap<Str, PoolId>,
    node_by_name: HashMap<Str, NodeId>,
    karpenter_reach: OnceLock<reach::KarpenterReach>,
    journal: edit::Journal,
}

impl Model {
    /// Compiles a cluster as its objects stand. Daemons that lack a pod on some node do not get one here.
    pub fn compile(cluster: &Arc<Cluster>, quirks: Quirks) -> Self {
        let mut model = Self::empty(cluster, quirks);
        let (supply, demand) = (&cluster.supply, &cluster.demand);
        if !quirks.volumes_unseen {
            model.alias_zone_keys();
        }
        model.menus = supply.menus.iter().map(|menu| model.compile_menu(menu, &supply.provider_keys)).collect();
        model.compile_pools(&supply.pools);
        model.compile_storage();
        model.daemons = demand.daemons.iter().map(|daemon| model.compile_daemon(daemon)).collect();
        model.pods.reserve(demand.pods.len());
        for replica in &demand.pods {
            model.push_pod(replica.clone());
        }
        model.absorb();
        for machine in node::machines(&cluster.objects) {
            let node = model.compile_node(machine, false);
            model.add_node(node);
        }
        (model.given_nodes, model.launched_before) = (model.nodes.len(), model.last_launch_number());
        model.seat_pods();
        model
    }

    fn empty(cluster: &Arc<Cluster>, quirks: Quirks) -> Self {
        let soft = |taints: &[Taint]| taints.iter().any(|taint| taint.effect == Effect::PreferNoSchedule);
        let has_soft_taints = cluster.supply.pools.iter().any(|it| soft(&it.pool.spec.template.spec.taints))
            || (!quirks.soft_taints_need_a_pool && cluster.objects.nodes.iter().any(|node| soft(&node.spec.taints)));
        let mut model = Self {
            cluster: cluster.clone(),
            quirks,
            now: cluster.settings.now,
            symbols: Symbols::new(&cluster.supply.provider_keys),
            dimensions: Dimensions::default(),
            terms: Interner::default(),
            taints: Interner::default(),
            tolerations: Interner::default(),
            menus: Vec::new(),
            reservations: IndexMap::default(),
            pools: Vec::new(),
            daemons: Vec::new(),
            classes: Vec::new(),
            topology: Topology::default(),
            storage: Storage::default(),
            nodes: Vec::new(),
            pods: Vec::new(),
            given_nodes: 0,
            warnings: Vec::new(),
            supply_version: 0,
            measured_dimensions: 0,
            launched_before: 0,
            has_soft_taints,
            class_ids: HashMap::default(),
            pool_by_name: HashMap::default(),
            node_by_name: HashMap::default(),
            karpenter_reach: OnceLock::new(),
            journal: edit::Journal::default(),
        };
        let firsts = (model.terms.intern(Requirements::default()), model.taints.intern(Box::default()));
        let filter = model.topology.filters.intern(NodeFilter::default());
        assert_eq!((firsts, filter), ((TermId::ANY, TaintsId::NONE), FilterId::ALL_NODES));
        model.reserve_unnamed();
        model
    }

    pub fn settings(&self) -> &Settings {
        &self.cluster.settings
    }

    /// Brings the rest of the model up to date with the selectors, labels and resources that new pods brought.
    fn absorb(&mut self) {
        self.match_identities();
        if std::mem::replace(&mut self.measured_dimensions, self.dimensions.count()) == self.dimensions.count() {
            return;
        }
        self.supply_version += 1;
        self.menus.iter_mut().for_each(|menu| menu.measure(&self.dimensions, !self.quirks.volumes_unseen));
        for node in ids_of::<NodeId, _>(&self.nodes) {
            self.nodes[node].allocatable = self.measure(&self.nodes[node]);
            self.touch(node);
        }
    }

    /// Binds the pods that name a node.
    fn seat_pods(&mut self) {
        let mut homeless = Vec::new();
        for id in ids_of::<PodId, _>(&self.pods) {
            let source = &self.pods[id].source;
            for name in source.disposable_claims.iter().filter(|_| !self.quirks.native_owners_only) {
                if let Some(claim) = self.storage.find_claim(&source.pod.metadata.namespace, name) {
                    self.storage.claims[claim].disposable = true;
                }
            }
            if source.pod.spec.node_name.is_empty() {
                continue;
            }
            let Some(node) = self.find_node(&source.pod.spec.node_name) else {
                homeless.push(source.pod.metadata.path());
                self.delete_pod(id);
                continue;
            };
            if !self.quirks.coarse_overhead {
                self.grow_daemon_pod(id);
            }
            self.bind(id, node);
        }
        if !homeless.is_empty() {
            let (count, names) = (crate::wording::count(homeless.len(), "pod"), crate::wording::list(&homeless, 3));
            self.warnings.push(format!("{count} bound to nodes that are not in the input, and left out: {names}"));
        }
        if !self.quirks.volumes_unseen {
            self.count_attachments();
            self.absorb();
        }
    }

    /// The terms of which a node must meet one to reach a claim's volume, or to have it provisioned. Empty for any node.
    pub fn reach(&self, claim: PvcId) -> &[TermId] {
        let claim = &self.storage.claims[claim];
        match (&claim.binding, claim.class) {
            (Binding::Volume(volume), _) => &self.storage.volumes[*volume].reach,
            (Binding::Provisioned(terms), _) => terms,
            (Binding::Unbound, Some(class)) => &self.storage.classes[class].allowed,
            _ => &[],
        }
    }

    /// The pods that wait for a node, daemons' aside.
    pub fn pending_pods(&self) -> Vec<PodId> {
        ids_of::<PodId, _>(&self.pods)
            .filter(|id| self.pods[*id].is_pending() && !self.pods[*id].belongs_to_node())
            .collect()
    }
}
