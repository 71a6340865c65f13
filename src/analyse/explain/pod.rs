//! Why a pod is pending, or why it has this node and type.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;
use serde::Serialize;

use super::{Explanation, Funnel, funnel, not_found};
use crate::{
    Result,
    analyse::{Answer, NodeFacts, facts},
    api::{CapacityType, Money, ResourceList, Str},
    model::{Amounts, Cluster, Key, Model, NodeId, PodId, Requirement, Shapes, ids_of},
    provision::Engine,
    rules::{Needs, preemption, resources},
    wording::{self, count},
    workload::Owner,
};

/// How many dearer types, and how many cheaper ones that fall short, are shown.
const RUNNERS_UP: usize = 3;

/// Why a pod is where it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodExplanation {
    /// `namespace/name`.
    pub pod: String,
    /// Its workload.
    pub owner: Option<Arc<Owner>>,
    /// `Running`, `Placed`, `Pending` or `Refused`.
    pub state: &'static str,
    /// The answer in a sentence.
    pub summary: String,
    /// What it requests, after admission.
    pub requests: ResourceList,
    /// Its node.
    pub node: Option<NodeFacts>,
    /// Why that node, and why that type.
    pub reasons: Vec<String>,
    /// The types that came next for that node's pods, by price.
    pub runners_up: Vec<RunnerUp>,
    /// What the running nodes can do for it.
    pub running_nodes: Option<Funnel>,
    /// What each NodePool can do for it, the nearest miss first.
    pub funnels: Vec<Funnel>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

/// Another type for a node's pods.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunnerUp {
    /// The type.
    pub instance_type: Str,
    /// How it would be bought.
    pub capacity_type: CapacityType,
    /// Its list price.
    pub hourly_cost: Money,
    /// What it lacks for the pods and its daemons. Empty if it holds them.
    pub short: ResourceList,
}

pub(super) fn explain(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Result<Answer<Explanation>> {
    let mut engine = Engine::new(cluster, cluster.settings.planner);
    let provisioned = engine.provision();
    let (model, path) = (&engine.model, format!("{namespace}/{name}"));
    let live = || ids_of::<PodId, _>(&model.pods).filter(|pod| !model.pods[*pod].gone);
    let found = live()
        .find(|pod| model.pods[*pod].metadata().name == name && model.pods[*pod].metadata().namespace == namespace);
    let mut result =
        PodExplanation { pod: path.clone(), warnings: facts::warnings(engine.truth()), ..PodExplanation::default() };
    match (found, cluster.demand.refused.iter().find(|refusal| refusal.pod == path)) {
        (Some(pod), _) => {
            let pending = provisioned.pending.iter().find(|(other, _)| *other == pod).map(|(_, why)| &*why.detail);
            result.describe(&mut engine, pod, pending);
        }
        (None, Some(refusal)) => {
            (result.owner, result.state) = (refusal.owner.clone(), "Refused");
            result.summary = format!("Pod {path} is never created: {}", refusal.detail);
        }
        (None, None) => return Err(not_found("pod", &path, live().map(|pod| model.pods[pod].metadata().path()))),
    }
    Ok(Answer::new(Explanation::Pod(Box::new(result)), engine))
}

impl PodExplanation {
    fn describe(&mut self, engine: &mut Engine, id: PodId, pending: Option<&str>) {
        let (model, pod) = (&engine.model, &engine.model.pods[id]);
        (self.owner, self.requests) = (pod.source.owner.clone(), facts::resource_list(model, &pod.profile.requests));
        let (node, is_daemon) = (pod.node, pod.belongs_to_node());
        let placed = pod.evicted || pod.source.pod.spec.node_name.is_empty();
        self.state = node.map_or("Pending", |_| if placed { "Placed" } else { "Running" });
        self.node = node.map(|node| NodeFacts::of(engine.truth(), node));
        self.summary = match (&self.node, pending) {
            (Some(it), _) => {
                let verb = if placed { "goes on" } else { "runs on" };
                format!("Pod {} {verb} node {} ({}).", self.pod, it.name, it.description())
            }
            (None, Some(why)) => format!("Pod {} stays pending. {why}.", self.pod),
            (None, None) => {
                format!("Pod {} has no node, and none is planned for it: it is a daemon's, or terminating.", self.pod)
            }
        };
        let refusals = engine.violations.iter().filter(|it| engine.truth().pods[it.pod].metadata().path() == self.pod);
        self.reasons.extend(refusals.map(|it| format!("kube-scheduler would refuse it there. {}.", it.why.detail)));
        if is_daemon {
            return node.into_iter().for_each(|node| self.describe_daemon(&mut engine.model, id, node, placed));
        }
        let Engine { model, scheduler, .. } = engine;
        scheduler.sync_supply(model);
        model.tentatively(|model| {
            model.unbind(id);
            match scheduler.ask_pools(model, id) {
                Ok((answers, needs)) => {
                    let nearest = answers.iter().sorted_by_key(|answer| Reverse(answer.nearness()));
                    self.funnels =
                        nearest.map(|answer| Funnel::of_pool(model, &mut scheduler.shapes, id, answer)).collect();
                    self.running_nodes =
                        Some(Funnel::of_nodes(model, id, &needs, node)).filter(|it| !it.stages.is_empty());
                }
                Err(rejection) => {
                    let (mut funnel, (after, object)) =
                        (Funnel::of_nodes(model, id, &[], node), funnel::cause(model, id, &rejection, ""));
                    node.is_none().then(|| funnel.close(after, object, rejection.clause(model, id, None, None)));
                    self.running_nodes = Some(funnel);
                }
            }
        });
        match node {
            Some(node) => self.justify(model, &mut scheduler.shapes, node, placed),
            // Karpenter can fail a pod for what other claims of the same pass might have become.
            None => self.funnels.iter_mut().chain(&mut self.running_nodes).filter(|funnel| funnel.left() > 0).for_each(
                |funnel| {
                    funnel.close("beside the other pods of its pass", "", pending.unwrap_or_default());
                },
            ),
        }
    }

    /// A daemon's pod is counted on its node whether or not it can start there.
    fn describe_daemon(&mut self, model: &mut Model, id: PodId, node: NodeId, placed: bool) {
        self.reasons = vec!["It is a daemon's pod, so it runs on that node or nowhere.".into()];
        let trouble = model.tentatively(|model| {
            model.unbind(id);
            let rejection = Needs::of_scheduler(model, id).check(model, node).err().filter(|_| placed)?;
            Some((rejection.clause(model, id, None, Some(node)), preemption::victims(model, id, node)))
        });
        match trouble {
            Some((why, Some(victims))) => {
                let victims = victims.iter().map(|pod| model.pods[*pod].metadata().path()).collect_vec();
                self.reasons.push(format!("It preempts {}: {why}.", wording::list(&victims, 5)));
            }
            Some((why, None)) => {
                self.state = "Pending";
                self.summary = format!("Pod {} stays pending on node {}: {why}.", self.pod, model.nodes[node].name());
            }
            None => {}
        }
    }

    fn justify(&mut self, model: &Model, shapes: &mut Shapes, id: NodeId, placed: bool) {
        let node = &model.nodes[id];
        let others = node.pods.iter().filter(|pod| !model.pods[**pod].belongs_to_node()).count() - 1;
        let pool = node.pool.map(|pool| &model.pools[pool]);
        self.reasons.extend(match (pool.filter(|_| node.planned), placed) {
            (Some(pool), _) => Some(format!(
                "That node is new, and shared with {}. NodePool {} (weight {}) is the first by weight that takes its largest pod.",
                count(others, "other pod"),
                pool.name(),
                pool.weight(),
            )),
            (None, true) => Some("That is the first running node, by name, that has room for it and meets its constraints.".into()),
            (None, false) => None,
        });
        self.runners_up = runners_up(model, shapes, id).unwrap_or_default();
        if node.planned {
            let used = wording::resources(&facts::resource_list(model, &node.used));
            self.reasons.push(format!("Its type is the cheapest that the pool and those pods allow and that holds them with their daemons: {used}."));
        }
    }
}

/// The types that could take a node's place as it is, and the cheaper ones that come nearest to it.
pub(super) fn runners_up(model: &Model, shapes: &mut Shapes, id: NodeId) -> Option<Vec<RunnerUp>> {
    let node = &model.nodes[id];
    let (pool, mut used) = (node.pool?, Amounts::default());
    let root = shapes.root(model, pool);
    let mut shape = shapes.require(model, root, Requirement::exactly(Key::ZONE, node.labels.get(Key::ZONE))).ok()?;
    for pod in node.pods.iter().map(|pod| &model.pods[*pod]).filter(|pod| !pod.belongs_to_node()) {
        let mut steps = model.classes[pod.profile.class].steps.iter();
        let met = steps.find(|step| model.meets_any(node, &[step.term]))?;
        shape = shapes.meet(model, shape, met.term).ok()?;
        used.add(&resources::footprint(model, &pod.profile, None));
    }
    let (shape, menu) = (&shapes[shape], model.menu_of(pool));
    let others = shape.choices(model).iter().filter(|choice| Some(choice.offering) != node.offering);
    let short = |choice: &crate::model::Choice| used.beyond(&shape.layout.cells[choice.cell as usize].room);
    let (holding, lacking): (Vec<&crate::model::Choice>, Vec<_>) = others.partition(|choice| short(choice).is_zero());
    let share = |choice: &crate::model::Choice| {
        let shares = short(choice)
            .as_slice()
            .iter()
            .zip(used.as_slice())
            .map(|(short, used)| *short as f64 / (*used).max(1) as f64)
            .collect_vec();
        shares.into_iter().fold(0.0, f64::max)
    };
    let cheaper = lacking.into_iter().filter(|choice| menu.offerings[choice.offering].price < model.price_of(id));
    let near = cheaper.sorted_by(|a, b| share(a).total_cmp(&share(b))).take(RUNNERS_UP);
    let describe = |choice: &crate::model::Choice| {
        let offering = &menu.offerings[choice.offering];
        let (instance_type, short) =
            (menu.source(offering.instance_type).name.clone(), model.dimensions.list(&short(choice)));
        RunnerUp { instance_type, capacity_type: offering.capacity_type, hourly_cost: offering.cost, short }
    };
    Some(near.chain(holding.into_iter().take(RUNNERS_UP)).map(describe).sorted_by_key(|it| it.hourly_cost).collect())
}
