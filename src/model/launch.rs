//! From an offering to the node that it becomes.

use std::sync::Arc;

use compact_str::format_compact;

use super::{Key, Model, NodeId, PoolId, Requirement, Shape, node::Machine};
use crate::api::{self, Condition, Labels, NodeSpec, NodeStatus, ObjectMeta, Quantity, Str, keys};

/// The hostname of a node that does not exist yet. No real one has a space in it.
const UNNAMED: &str = "a new node";

/// A node to be launched, in terms that every model of one cluster shares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub pool: PoolId,
    pub offering: usize,
    /// The labels that the offering does not decide.
    pub labels: Labels,
}

impl Shape {
    /// Decides the node: this offering, and a value for each label that is still open.
    pub fn launch(&self, model: &Model, offering: usize) -> Launch {
        let menu = model.menu_of(self.pool);
        let open = self.requirements.iter().filter(|it| !it.key.names_a_node() && !menu.carries(it.key));
        let labels =
            open.filter_map(|it| Some((model.symbols.name(it.key).clone(), it.choose(&model.symbols)?))).collect();
        Launch { pool: self.pool, offering, labels }
    }
}

impl Model {
    pub(super) fn reserve_unnamed(&mut self) {
        for key in [Key::HOSTNAME, Key::NAME] {
            self.symbols.value(key, UNNAMED);
        }
    }

    /// What is known of a claim's name: that it has one, and that nobody asks for it.
    pub(super) fn unnamed_node(&self) -> [Requirement; 2] {
        [Key::HOSTNAME, Key::NAME].map(|key| Requirement::one_of(key, self.symbols.find_value(key, UNNAMED)))
    }

    /// Adds a started node, without its daemons.
    pub fn launch(&mut self, launch: &Launch) -> NodeId {
        let (pool, menu) = (&self.pools[launch.pool], self.menu_of(launch.pool));
        let offering = menu.offerings[launch.offering];
        let (source, name) = (menu.source(offering.instance_type), self.next_node_name());
        let implied =
            [(keys::ARCH, "amd64"), (keys::OS, "linux"), (keys::INSTANCE_TYPE, &source.name), (keys::HOSTNAME, &name)];
        let given =
            [&launch.labels, &source.labels, &menu.site(launch.offering).source].into_iter().flat_map(Labels::entries);
        let labels = implied.into_iter().map(|(key, value)| (key.into(), value.into())).chain(given.cloned()).collect();
        let allocatable =
            source.capacity.merge(&source.reserved, |capacity, reserved| (capacity - reserved).max(Quantity::ZERO));
        let annotations = pool.source.spec.template.metadata.annotations.clone();
        let node = api::Node {
            metadata: ObjectMeta {
                name,
                labels,
                annotations,
                creation_timestamp: Some(self.now),
                ..ObjectMeta::default()
            },
            spec: NodeSpec { taints: pool.source.spec.template.spec.taints.clone(), ..NodeSpec::default() },
            status: NodeStatus {
                capacity: source.capacity.clone(),
                allocatable,
                conditions: vec![Condition::met("Ready")],
            },
        };
        if let Some(reservation) = offering.reservation {
            self.set_reservation(reservation, self.reservations[reservation.index()].left.saturating_sub(1));
        }
        let node = self.compile_node(Machine { node: Arc::new(node), claim: None, initialized: true }, true);
        self.add_node(node)
    }

    /// `new00001` and onwards, after any such name that the input has.
    fn next_node_name(&self) -> Str {
        format_compact!("new{:05}", self.launched_before + (self.nodes.len() - self.given_nodes) as u64 + 1)
    }

    /// Gives out no name that an earlier model of the cluster did.
    pub fn name_nodes_after(&mut self, earlier: &Self) {
        let given_out = earlier.launched_before + (earlier.nodes.len() - earlier.given_nodes) as u64;
        self.launched_before = self.launched_before.max(given_out);
    }

    /// The number in the last name that an earlier plan gave out.
    pub(super) fn last_launch_number(&self) -> u64 {
        let number = |name: &Str| name.strip_prefix("new")?.parse::<u32>().ok();
        self.nodes.iter().filter_map(|node| number(node.name())).max().map_or(0, u64::from)
    }
}
