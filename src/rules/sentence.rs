//! A rejection in words and numbers.

use itertools::Itertools;
use serde::Serialize;

use super::{Gate, Rejection, Spot, resources};
use crate::{
    api::{Resource, keys},
    model::{
        Amounts, Binding, ConstraintKind, Counted, Dimension, Domain, Fault, Key, Model, NodeId, PodId, PvcId, Shape,
        Shapes, Sharing, TermId, Unplaceable,
    },
    wording::{count, list, rounded},
};

/// Why a pod cannot run, or cannot run somewhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    /// A stable code, such as `InsufficientResources`.
    pub reason: &'static str,
    /// The objects and numbers behind it.
    pub detail: std::sync::Arc<str>,
}

impl Rejection {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unplaceable(Unplaceable::Gated) => "SchedulingGated",
            Self::Unplaceable(Unplaceable::DeviceClaims) => "NotModelled",
            Self::Unplaceable(_) => "IgnoredByKarpenter",
            Self::Claim(..) => "ClaimUnusable",
            Self::ClaimHeld(..) => "ClaimInUse",
            Self::NoPools | Self::Idle | Self::NoOffering | Self::Sealed => "NoNodePool",
            Self::Taint(_) => "UntoleratedTaint",
            Self::Requirement(..) => "Requirements",
            Self::Port(..) | Self::DaemonPort(..) => "HostPort",
            Self::Volume(_) => "VolumeTopology",
            Self::Topology(Gate { kind: ConstraintKind::Spread { .. }, .. }) => "TopologySpread",
            Self::Topology(Gate { kind: ConstraintKind::Affinity, .. }) => "PodAffinity",
            Self::Topology(_) => "PodAntiAffinity",
            Self::Resources => "InsufficientResources",
            Self::Limit(_) => "NodePoolLimit",
            Self::MinValues { .. } => "MinValues",
            Self::Reservation => "ReservationHeld",
        }
    }

    /// Words the rejection. The model must stand as it did when the pod was rejected.
    pub fn reason(&self, model: &Model, shapes: &Shapes, pod: PodId, spot: Spot) -> Reason {
        let (place, shape, node) = match spot {
            Spot::Anywhere => (String::new(), None, None),
            Spot::Node(node) => (format!("node {}: ", model.nodes[node].name()), None, Some(node)),
            Spot::Pool(pool, shape) => (format!("NodePool {}: ", model.pools[pool].name()), Some(&shapes[shape]), None),
        };
        Reason { reason: self.code(), detail: (place + &Speaker { model, pod, shape, node }.say(self)).into() }
    }

    /// The same, without saying where.
    pub fn clause(&self, model: &Model, pod: PodId, shape: Option<&Shape>, node: Option<NodeId>) -> String {
        Speaker { model, pod, shape, node }.say(self)
    }
}

struct Speaker<'a> {
    model: &'a Model,
    pod: PodId,
    shape: Option<&'a Shape>,
    node: Option<NodeId>,
}

impl Speaker<'_> {
    fn say(&self, rejection: &Rejection) -> String {
        let model = self.model;
        let class = &model.classes[model.pods[self.pod].profile.class];
        let pool = self.shape.map(|shape| &model.pools[shape.pool]);
        let port = |index: u16| {
            let port = &class.ports[usize::from(index)];
            format!("host port {}/{}", port.port, format!("{:?}", port.protocol).to_uppercase())
        };
        match *rejection {
            Rejection::Unplaceable(why) => self.unplaceable(why),
            Rejection::Claim(claim, fault) => self.broken(claim, fault),
            Rejection::ClaimHeld(claim, holder) => {
                let mode = if model.storage.claims[claim].sharing == Sharing::OnePod {
                    "ReadWriteOncePod"
                } else {
                    "ReadWriteOnce"
                };
                let host = model
                    .nodes
                    .get(holder.index())
                    .map_or("another new node".into(), |node| format!("node {}", node.name()));
                format!("{} is {mode} and in use on {host}", self.claim(claim))
            }
            Rejection::NoPools => "no running node takes it, and there is no NodePool".into(),
            Rejection::Idle => {
                format!("launches nothing: {}", pool.and_then(|pool| pool.idle.as_deref()).unwrap_or_default())
            }
            Rejection::NoOffering => self.no_offering(),
            Rejection::Sealed => "it is a Fargate node, which holds one pod".into(),
            Rejection::Taint(taints) => {
                let hard = model.untolerated(taints, class.tolerations, false);
                format!(
                    "the pod does not tolerate {}",
                    hard.or(model.untolerated(taints, class.tolerations, true)).iter().join("")
                )
            }
            Rejection::Requirement(term, key) => format!("the pod needs {}; {}", self.wanted(term, key), self.has(key)),
            Rejection::Port(index, holder) => {
                let holder = &model.pods[holder];
                let owner = holder.source.owner.as_ref().map_or(String::new(), |owner| format!(" of {owner}"));
                format!("{} is held by pod {}{owner}", port(index), holder.metadata().path())
            }
            Rejection::DaemonPort(index, daemon) => {
                format!("{} is held by {} on every node", port(index), model.daemons[daemon].source.owner)
            }
            Rejection::Volume(claim) => self.unreachable(claim),
            Rejection::Topology(gate) => self.topology(&gate),
            Rejection::Resources => self.too_large(),
            Rejection::Limit(index) => {
                pool.map(|pool| &pool.limits[usize::from(index)]).map_or_else(String::new, |it| {
                    let [limit, used] = [it.limit, it.used].map(|quantity| rounded(&it.resource, quantity));
                    format!(
                        "its {} limit of {limit} leaves no room for a node that fits the pod ({used} in use)",
                        it.resource
                    )
                })
            }
            Rejection::MinValues { key, found, wanted } => {
                format!("minValues asks for {wanted} values of {}, and the pod leaves {found}", model.symbols.name(key))
            }
            Rejection::Reservation => "other new nodes hold every capacity reservation that fits".into(),
        }
    }

    fn unplaceable(&self, why: Unplaceable) -> String {
        let spec = &self.model.pods[self.pod].source.pod.spec;
        let names = |named: &[crate::api::Named]| named.iter().map(|it| &it.name).join(", ");
        match why {
            Unplaceable::Gated => format!("it waits behind the scheduling gate {}", names(&spec.scheduling_gates)),
            Unplaceable::DeviceClaims => {
                format!("dynamic resource allocation is not modelled (claim {})", names(&spec.resource_claims))
            }
            Unplaceable::MatchFields => "Karpenter ignores a pending pod whose node affinity has matchFields".into(),
            Unplaceable::RestrictedKey(key) => {
                format!("Karpenter ignores a pending pod that selects on {}", self.model.symbols.name(key))
            }
            Unplaceable::BadCapacityType => format!("it names no valid {}", keys::CAPACITY_TYPE),
            Unplaceable::NoNodePool => format!("its requirements leave no value for {}", keys::NODE_POOL),
        }
    }

    fn claim(&self, claim: PvcId) -> String {
        let source = &self.model.storage.claims[claim].source;
        if source.metadata.namespace.is_empty() { format!("disk {}", source.metadata.name) } else { source.id() }
    }

    fn broken(&self, id: PvcId, fault: Fault) -> String {
        let source = &self.model.storage.claims[id].source;
        let class = source.spec.class(&source.metadata.annotations).map_or("", |name| name.as_str());
        let problem = match fault {
            Fault::Missing => "is not in the input".into(),
            Fault::Deleting => "is being deleted".into(),
            Fault::Lost => "has lost its volume".into(),
            Fault::VolumeMissing => {
                format!("names PersistentVolume {}, which is not in the input", source.spec.volume_name)
            }
            Fault::NoClass => "is unbound and has no StorageClass; add a default one to the input".into(),
            Fault::ClassMissing => format!("names StorageClass {class}, which is not in the input"),
            Fault::NotBoundYet => "is not bound yet, and Karpenter waits for that".into(),
            Fault::NoSpareVolume => {
                format!("matches no free PersistentVolume, and StorageClass {class} provisions none")
            }
        };
        format!("{} {problem}", self.claim(id))
    }

    fn unreachable(&self, id: PvcId) -> String {
        let (model, claim) = (self.model, &self.model.storage.claims[id]);
        let describe = |term: &TermId| model.terms[*term].iter().map(|it| it.describe(&model.symbols)).join(" and ");
        let (needs, name) = (list(&model.reach(id).iter().map(describe).collect_vec(), 4), self.claim(id));
        let key = model.reach(id).iter().flat_map(|term| model.terms[*term].iter()).next().map(|it| it.key);
        let has = key.map_or(String::new(), |key| format!("; {}", self.has(key)));
        let class = claim.class.map(|class| &model.storage.classes[class]);
        match (&claim.binding, class) {
            (Binding::Volume(volume), _) => {
                format!("{name} is bound to {}, which needs {needs}{has}", model.storage.volumes[*volume].source.id())
            }
            (Binding::Unbound, Some(class)) if class.scope.is_none() => self.broken(id, Fault::NoSpareVolume),
            (Binding::Unbound, Some(class))
                if self.node.is_some_and(|node| model.meets_any(&model.nodes[node], &class.allowed)) =>
            {
                format!(
                    "{name} needs {}, more than the CSIStorageCapacity of {} there",
                    rounded(keys::STORAGE, claim.size()),
                    class.source.id()
                )
            }
            (Binding::Unbound, Some(class)) => {
                format!("{name} can be provisioned by {} only with {needs}{has}", class.source.id())
            }
            _ => format!("{name} has its volume where {needs}{has}"),
        }
    }

    fn wanted(&self, term: TermId, key: Key) -> String {
        self.model.terms[term].get(key).map_or_else(String::new, |it| it.describe(&self.model.symbols))
    }

    /// What the node or pool has for a key.
    fn has(&self, key: Key) -> String {
        let (model, symbols) = (self.model, &self.model.symbols);
        if let Some(node) = self.node {
            return model.nodes[node]
                .labels
                .get(key)
                .map_or("it has no such label".into(), |it| format!("it has {}", symbols.text(key, it)));
        }
        let Some(shape) = self.shape.filter(|_| !key.names_a_node()) else { return "no new node has that name".into() };
        let menu = model.menu_of(shape.pool);
        let offered = menu.values_in(&shape.offerings, key).into_iter().map(|it| symbols.text(key, it)).sorted();
        match (offered.collect_vec(), shape.requirements.get(key)) {
            (offered, _) if !offered.is_empty() => format!("it offers {}", list(&offered, 6)),
            (_, Some(own)) if !menu.carries(key) => format!("it has {}", own.describe(symbols)),
            _ => "its nodes have no such label".into(),
        }
    }

    /// Names the pool's requirement that takes away the last offering.
    fn no_offering(&self) -> String {
        let Some(shape) = self.shape else { return String::new() };
        let (model, menu) = (self.model, self.model.menu_of(shape.pool));
        let mut left = menu.listed.clone();
        for requirement in model.pools[shape.pool].requirements.iter() {
            let before = menu.types_in(&left).count();
            menu.filter(&mut left, requirement, &model.symbols);
            if left.is_clear() && before > 0 {
                return format!(
                    "it requires {}, which none of the {} left has",
                    requirement.describe(&model.symbols),
                    count(before, "type")
                );
            }
        }
        match left.ones().next().is_some() && left.ones().all(|it| menu.offerings[it].reservation.is_some()) {
            true => "it allows only capacity reservations, and they are used up".into(),
            false => "none of the offerings that it allows is available in its zones".into(),
        }
    }

    fn topology(&self, gate: &Gate) -> String {
        let (model, tally) = (self.model, &self.model.topology.tallies[gate.tally]);
        let (key, selector) = (model.symbols.name(gate.key), model.topology.selectors.get(gate.tally.index()));
        let count_in =
            |value| format!("{}: {}", model.symbols.text(gate.key, value), tally.count(Domain::Value(value)));
        let counts = match self.node.map(|node| model.nodes[node].domain(node, gate.key)) {
            Some(None) => format!("it has no {key} label"),
            Some(Some(domain)) => format!("{} there", count(tally.count(domain) as usize, "pod")),
            None if gate.key == Key::HOSTNAME && gate.least == 0 => "a daemon pod on every node counts".into(),
            None if gate.key == Key::HOSTNAME => {
                format!("{} on other nodes, none on a new one", count(tally.total as usize, "pod"))
            }
            None if tally.total == 0 => format!("no such pod runs; {}", self.has(gate.key)),
            None => {
                format!("counts are {}; {}", list(&tally.occupied().map(count_in).collect_vec(), 6), self.has(gate.key))
            }
        };
        let rule = match (gate.kind, tally.counted) {
            (ConstraintKind::Spread { max_skew, min_domains }, _) => {
                let floor = if min_domains > 1 { format!(", minDomains {min_domains}") } else { String::new() };
                let most = if gate.most > 0 {
                    format!("at most {}", count(gate.most as usize, "pod"))
                } else {
                    "no pod".into()
                };
                format!("spread over {key} (maxSkew {max_skew}{floor}) needs a domain with {most} of {selector}")
            }
            (ConstraintKind::Affinity, _) => format!("affinity needs a pod with {selector} in the same {key}"),
            (_, Counted::Selected | Counted::Shunned) => {
                format!("anti-affinity forbids a pod with {selector} in the same {key}")
            }
            (_, Counted::Repelling) => format!("other pods' anti-affinity to {selector} keeps it out of their {key}"),
        };
        format!("{rule} ({counts})")
    }

    fn too_large(&self) -> String {
        let (model, dimensions) = (self.model, &self.model.dimensions);
        let need = resources::footprint(model, &model.pods[self.pod].profile, self.node);
        let amount = |dimension: usize, amount: i64| {
            rounded(&dimensions.name(dimension), dimensions.quantity(dimension, amount.max(0)))
        };
        let needed = |dimension: usize| match dimensions.get(dimension) {
            Dimension::Attachments(driver) => {
                format!("{} of {driver}", count(need.get(dimension) as usize, "attach slot"))
            }
            Dimension::Resource(name) => format!("{name} {}", amount(dimension, need.get(dimension))),
        };
        let asked = (0..need.as_slice().len()).filter(|dimension| need.get(*dimension) > 0);
        let short = |room: &Amounts| asked.clone().filter(|it| need.get(*it) > room.get(*it)).collect_vec();
        let compare = |room: &Amounts, short: &[usize]| {
            (
                short.iter().map(|it| needed(*it)).join(" and "),
                short.iter().map(|it| amount(*it, room.get(*it))).join(" and "),
            )
        };
        if let Some(node) = self.node {
            let free = model.nodes[node].free();
            let (needs, has) = compare(&free, &short(&free));
            return format!("the pod needs {needs}; it has {has} free");
        }
        let frontier = self.shape.map_or(&[][..], Shape::frontier);
        let mut most = Amounts::default();
        frontier.iter().for_each(|room| most.raise(room));
        match short(&most) {
            _ if frontier.is_empty() => "daemons alone overfill every type that the pod could use".into(),
            short if short.is_empty() => format!(
                "no type has {} together after daemons",
                asked.clone().filter(|it| *it != crate::model::PODS).map(needed).join(" and ")
            ),
            short => {
                let (needs, has) = compare(&most, &short);
                format!("the pod needs {needs}; no type that it can use has more than {has} after daemons")
            }
        }
    }
}
