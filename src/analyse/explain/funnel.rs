//! How many instance types, or running nodes, are left after each of a pod's constraints.

use itertools::Itertools;
use serde::Serialize;

use crate::{
    api::{Resource, Str},
    model::{Binding, Model, NodeId, OfferingSet, PodId, PvcId, ShapeId, Shapes},
    provision::PoolAnswer,
    rules::{Needs, Rejection, Spot, resources},
};

/// What one NodePool, or the running nodes, can do for a pod.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Funnel {
    /// The NodePool. Absent for the running nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_pool: Option<Str>,
    /// The first stage is everything there is. The last has 0 left unless the pod can go here.
    pub stages: Vec<Stage>,
}

/// One constraint.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    /// How many types or nodes meet it and all before it.
    pub left: usize,
    /// What it is.
    pub after: String,
    /// The object that it comes from.
    pub object: String,
    /// Why nothing is left, in numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Funnel {
    /// How many types or nodes take the pod.
    pub fn left(&self) -> usize {
        self.stages.last().map_or(0, |stage| stage.left)
    }

    /// Adds a stage if it takes something away. The stage that takes the last is added by [`Self::close`].
    fn narrow(&mut self, left: usize, after: impl Into<String>, object: impl Into<String>) {
        if left > 0 && (self.stages.is_empty() || left < self.left()) {
            self.stages.push(Stage { left, after: after.into(), object: object.into(), detail: None });
        }
    }

    pub(super) fn close(&mut self, after: impl Into<String>, object: impl Into<String>, detail: impl Into<String>) {
        self.stages.push(Stage { left: 0, after: after.into(), object: object.into(), detail: Some(detail.into()) });
    }

    pub(super) fn of_pool(model: &Model, shapes: &mut Shapes, pod: PodId, answer: &PoolAnswer) -> Self {
        let (pool, menu) = (&model.pools[answer.pool], model.menu_of(answer.pool));
        let (pool_id, workload) = (pool.source.id(), model.pods[pod].workload());
        let types = |set: &OfferingSet| menu.types_in(set).count();
        let reaches = |stage: Rejection| answer.nearness() >= stage.nearness();
        let mut funnel = Self { node_pool: Some(pool.name().clone()), stages: Vec::new() };
        funnel.narrow(menu.types.len(), "in the catalog", "");
        funnel.narrow(types(&menu.available), "that are on offer in its zones", "");
        let mut shape = shapes.root(model, answer.pool);
        funnel.narrow(types(&shapes[shape].offerings), "after the pool's requirements", &pool_id);
        for wanted in model.terms[answer.term]
            .iter()
            .filter(|_| reaches(Rejection::Requirement(answer.term, crate::model::Key::ZONE)))
        {
            let Ok(narrowed) = shapes.require(model, shape, wanted.clone()) else { break };
            shape = narrowed;
            funnel.narrow(
                types(&shapes[shape].offerings),
                format!("after the pod's {}", wanted.describe(&model.symbols)),
                &workload,
            );
        }
        let mut offerings = shapes[shape].offerings.clone();
        for &claim in model.pods[pod].profile.claims.iter().filter(|claim| reaches(Rejection::Volume(**claim))) {
            offerings.intersect_with(&serving(model, shapes, shape, claim));
            funnel.narrow(types(&offerings), "within reach of its volume", volume_object(model, claim));
        }
        let need = resources::footprint(model, &model.pods[pod].profile, None);
        let roomy =
            |shape: ShapeId| shapes[shape].fitting(&need).map(|it| menu.offerings[it].instance_type).dedup().count();
        if answer.nearness() > Rejection::Resources.nearness() {
            offerings = offerings.ones().filter(|it| shapes[shape].holds(*it, &need)).collect();
            funnel.narrow(types(&offerings), "with room for it beside the daemons", &workload);
        }
        match &answer.verdict {
            Ok((last, _)) => {
                funnel.narrow(roomy(*last), "after its ports, its topology and the pool's limits", workload)
            }
            Err((rejection, spot)) => {
                let shape = if let Spot::Pool(_, shape) = spot { Some(&shapes[*shape]) } else { None };
                let (after, object) = cause(model, pod, rejection, &pool_id);
                funnel.close(after, object, rejection.clause(model, pod, shape, None));
            }
        }
        funnel
    }

    /// The running nodes, by the first rule that each fails. `own` is the node that the pod has, which takes it.
    pub(super) fn of_nodes(model: &Model, pod: PodId, needs: &[Needs], own: Option<NodeId>) -> Self {
        let nodes =
            model.present_nodes().filter(|node| model.nodes[*node].is_open() || Some(*node) == own).collect_vec();
        let refusal = |node: NodeId| {
            let refusals: Option<Vec<Rejection>> = needs.iter().map(|needs| needs.check(model, node).err()).collect();
            let overdrawn =
                !model.nodes[node].used.plus(&model.nodes[node].withheld).fits(&model.nodes[node].allocatable);
            refusals
                .and_then(|all| all.into_iter().max_by_key(Rejection::nearness))
                .or(overdrawn.then_some(Rejection::Resources))
        };
        let refused = nodes.iter().filter(|node| Some(**node) != own).filter_map(|node| Some((refusal(*node)?, *node)));
        let mut funnel = Self { node_pool: None, stages: Vec::new() };
        funnel.narrow(nodes.len(), "open to pods", "");
        for (_, group) in &refused.sorted_by_key(|it| it.0.nearness()).chunk_by(|it| it.0.code()) {
            let group = group.collect_vec();
            let roomiest = group
                .iter()
                .max_by_key(|(_, node)| (model.nodes[*node].free().as_slice().to_vec(), std::cmp::Reverse(*node)));
            let (rejection, node) = roomiest.expect("a group is not empty");
            let (after, object) = cause(model, pod, rejection, &model.nodes[*node].source.id());
            match funnel.left() - group.len() {
                0 => funnel.close(
                    after,
                    object,
                    format!(
                        "on the nearest, {}, {}",
                        model.nodes[*node].name(),
                        rejection.clause(model, pod, None, Some(*node))
                    ),
                ),
                left => funnel.narrow(left, after, object),
            }
        }
        funnel
    }
}

/// The offerings of a shape on which a claim can be had.
fn serving(model: &Model, shapes: &mut Shapes, shape: ShapeId, claim: PvcId) -> OfferingSet {
    let has_spare = model.storage.claims[claim].binding == Binding::Unbound
        && model.storage.spare_for(claim, None).next().is_some();
    if model.reach(claim).is_empty() || has_spare {
        return shapes[shape].offerings.clone();
    }
    let narrowed = model.reach(claim).iter().filter_map(|term| shapes.meet(model, shape, *term).ok()).collect_vec();
    narrowed.into_iter().fold(OfferingSet::new(), |all, shape| &all | &shapes[shape].offerings)
}

fn volume_object(model: &Model, claim: PvcId) -> String {
    let (claim, storage) = (&model.storage.claims[claim], &model.storage);
    match (&claim.binding, claim.class) {
        (Binding::Volume(volume), _) => storage.volumes[*volume].source.id(),
        (Binding::Unbound, Some(class)) => storage.classes[class].source.id(),
        _ => claim.source.id(),
    }
}

/// What a rejection is called in a funnel, and the object behind it. `host` is the pool or node that was asked.
pub(super) fn cause(model: &Model, pod: PodId, rejection: &Rejection, host: &str) -> (&'static str, String) {
    let workload = || model.pods[pod].workload();
    match *rejection {
        Rejection::Unplaceable(_) => ("before any is tried", workload()),
        Rejection::Claim(claim, _) | Rejection::ClaimHeld(claim, _) => {
            ("after its claim", model.storage.claims[claim].source.id())
        }
        Rejection::NoPools | Rejection::Idle | Rejection::Sealed => ("that can launch", host.into()),
        Rejection::NoOffering => ("after the pool's requirements", host.into()),
        Rejection::Taint(_) => ("after taints", host.into()),
        Rejection::Requirement(..) => ("after the pod's node requirements", workload()),
        Rejection::Port(_, holder) => ("after its host ports", model.pods[holder].workload()),
        Rejection::DaemonPort(_, daemon) => ("after its host ports", model.daemons[daemon].source.owner.to_string()),
        Rejection::Volume(claim) => ("within reach of its volume", volume_object(model, claim)),
        Rejection::Topology(_) => ("after spread and affinity", workload()),
        Rejection::Resources => ("with room for it", workload()),
        Rejection::Limit(_) => ("within the pool's limits", host.into()),
        Rejection::MinValues { .. } => ("after minValues", host.into()),
        Rejection::Reservation => ("with a free reservation", host.into()),
    }
}
