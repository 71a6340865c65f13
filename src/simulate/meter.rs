//! What a run adds up and writes down.

use itertools::Itertools;

use super::{Decision, Detail, Point, Seconds, Waiting, pods::name_of, world::World};
use crate::{
    HashSet, IndexMap, IndexSet,
    analyse::NodeFill,
    api::{CapacityType, Levels, Money, Totals},
    model::NodeId,
    optimize::billed,
    workload::Role,
};

/// How many points a timeline has at most.
const POINTS: Seconds = 288;
/// How many decisions are kept.
const MOST_DECISIONS: usize = 20_000;

#[derive(Debug, Default)]
pub struct Meter {
    /// All but the costs.
    pub totals: Totals,
    pub pending: u64,
    nodes: u64,
    hourly: Money,
    /// What the nodes are billed at, unless they have changed since that was worked out.
    billed_hourly: Option<Money>,
    /// Hourly prices times seconds.
    cost: i128,
    billed: i128,
    duration: Seconds,
    /// For each stretch of the timeline: its cost in the same units, and the most nodes and pending pods.
    stretches: Vec<(i128, u64, u64)>,
    pub decisions: Vec<Decision>,
    omitted: usize,
    pub warnings: IndexSet<String>,
}

/// Dollars to six places, which JSON gives back exactly.
pub fn rounded(dollars: f64) -> f64 {
    (dollars * 1e6).round() / 1e6
}

fn dollars(price_seconds: i128, seconds: Seconds) -> f64 {
    rounded(price_seconds as f64 / 1e9 / seconds as f64)
}

impl Meter {
    pub fn new(duration: Seconds) -> Self {
        Self { duration, ..Self::default() }
    }

    fn stretch(&self) -> Seconds {
        (self.duration + POINTS - 1) / POINTS
    }

    fn timeline(&self) -> Vec<Point> {
        let point = |(index, &(cost, nodes, pending_pods)): (Seconds, _)| {
            let at = index * self.stretch();
            Point { at, hourly_cost: dollars(cost, self.stretch().min(self.duration - at)), nodes, pending_pods }
        };
        (0..).zip(&self.stretches).map(point).collect()
    }
}

impl World<'_> {
    pub fn record(&mut self, kind: &str, subject: String, detail: String) {
        match self.meter.decisions.len() {
            MOST_DECISIONS => self.meter.omitted += 1,
            _ => self.meter.decisions.push(Decision { at: self.now, kind: kind.into(), subject, detail }),
        }
    }

    pub fn count_node(&mut self, node: NodeId, by: i64) {
        let meter = &mut self.meter;
        (meter.nodes, meter.billed_hourly) = (meter.nodes.wrapping_add_signed(by), None);
        meter.hourly += self.engine.truth().cost_of(node).scaled(by, 1);
    }

    pub fn recount_nodes(&mut self) {
        let (meter, model) = (&mut self.meter, self.engine.truth());
        (meter.nodes, meter.hourly, meter.billed_hourly) =
            (model.present_nodes().count() as u64, model.hourly_cost(), None);
    }

    /// Adds up the time from now, during which nothing changes.
    pub fn measure_until(&mut self, until: Seconds) {
        let (meter, model, passed) = (&mut self.meter, self.engine.truth(), until - self.now);
        if passed == 0 {
            return;
        }
        let bill = || if model.cluster.objects.billings.is_empty() { meter.hourly } else { billed(model) };
        let paid = *meter.billed_hourly.get_or_insert_with(bill);
        meter.cost += i128::from(meter.hourly.0) * i128::from(passed);
        meter.billed += i128::from(paid.0) * i128::from(passed);
        meter.totals.pending_pod_seconds += meter.pending * passed as u64;
        meter.totals.peak_nodes = meter.totals.peak_nodes.max(meter.nodes);
        meter.totals.peak_pending_pods = meter.totals.peak_pending_pods.max(meter.pending);
        let length = meter.stretch();
        meter.stretches.resize(((until - 1) / length + 1) as usize, Default::default());
        for index in self.now / length..=(until - 1) / length {
            let overlap = until.min((index + 1) * length) - self.now.max(index * length);
            let (cost, nodes, pending) = &mut meter.stretches[index as usize];
            *cost += i128::from(meter.hourly.0) * i128::from(overlap);
            (*nodes, *pending) = ((*nodes).max(meter.nodes), (*pending).max(meter.pending));
        }
    }

    fn pending_pods(&self) -> impl Iterator<Item = crate::model::PodId> {
        self.queue.waiting.iter().copied().filter(|pod| self.truth().pods[*pod].source.role != Role::Buffer)
    }

    pub fn totals(&self) -> Totals {
        let (meter, waits) = (&self.meter, self.pending_pods().map(|pod| (self.now - self.pods[pod].since) as u64));
        Totals {
            total_cost: dollars(meter.cost, 3600),
            billed_cost: dollars(meter.billed, 3600),
            longest_pending_seconds: waits.fold(meter.totals.longest_pending_seconds, u64::max),
            peak_nodes: meter.totals.peak_nodes.max(meter.nodes),
            peak_pending_pods: meter.totals.peak_pending_pods.max(meter.pending),
            ..meter.totals.clone()
        }
    }

    pub fn levels(&self) -> Levels {
        let model = self.truth();
        let pods = || self.live_pods().map(|pod| (&model.pods[pod], &self.pods[pod]));
        let staying = || pods().filter(|(pod, _)| !pod.terminating);
        let mounted = pods().flat_map(|(pod, _)| &pod.profile.claims);
        let mounted: HashSet<_> = mounted.map(|it| name_of(&model.storage.claims[*it].source.metadata)).collect();
        let is_spot = |node: &NodeId| model.offering_of(*node).is_some_and(|it| it.capacity_type == CapacityType::Spot);
        let runs = |pod: &crate::model::Pod| {
            pod.node.is_some() && matches!(pod.source.role, Role::Replaceable | Role::Stateful)
        };
        Levels {
            nodes: self.meter.nodes,
            hourly_cost: rounded(self.meter.hourly.dollars()),
            pending_pods: self.meter.pending,
            stuck_daemons: self.pending_pods().filter(|pod| self.pods[*pod].home.is_some()).count() as u64,
            running_pods: staying().filter(|(pod, _)| runs(pod)).count() as u64,
            refused_pods: self.workloads.all.iter().map(|workload| workload.refused as u64).sum(),
            outdated_pods: staying().filter(|(_, state)| state.outdated).count() as u64,
            spot_nodes: model.present_nodes().filter(is_spot).count() as u64,
            drifted_nodes: model.present_nodes().filter(|node| self.disruptor.drift_of(*node).is_some()).count() as u64,
            claims: self.registry.claims.len() as u64,
            orphaned_claims: self.registry.claims.difference(&mounted).count() as u64,
        }
    }

    pub fn detail(&self) -> Detail {
        let mut groups = IndexMap::<_, usize>::default();
        for pod in self.pending_pods().sorted() {
            let why = self.pods[pod].reason.as_ref().map_or("it waits for room that is on its way", |it| &it.detail);
            *groups.entry((self.truth().pods[pod].workload(), why)).or_default() += 1;
        }
        Detail {
            timeline: self.meter.timeline(),
            decisions: self.meter.decisions.clone(),
            decisions_omitted: self.meter.omitted,
            nodes: NodeFill::list(self.truth()),
            pending: groups
                .into_iter()
                .map(|((owner, why), pods)| Waiting { owner, pods, detail: why.into() })
                .collect(),
        }
    }
}
