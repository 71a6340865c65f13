//! kube-scheduler's default scoring, with its weights. Images are not known, so their locality plays no part.

use itertools::Itertools;
use rand::seq::IndexedRandom;

use super::{workloads::Workload, world::World};
use crate::model::{CPU, ConstraintKind, Key, MEMORY, Model, NodeId, PodId, Preferences, TallyId};

/// What a pod without a request is scored as: 100m and 200Mi.
const ASSUMED: [(usize, i64); 2] = [(CPU, 100), (MEMORY, 200 << 20)];
/// The `maxSkew` of the default spread constraints, by hostname and by zone.
const DEFAULT_SKEWS: (u32, u32) = (3, 5);

/// One pod, and the nodes that could take it.
struct Contest<'a> {
    model: &'a Model,
    pod: PodId,
    nodes: &'a [NodeId],
    scores: Vec<i64>,
}

impl World<'_> {
    /// The node with the highest score, or one of them at random.
    pub fn best_of(&mut self, pod: PodId, nodes: &[NodeId]) -> Option<NodeId> {
        if nodes.len() < 2 {
            return nodes.first().copied();
        }
        let model = self.engine.truth_mut();
        let wishes =
            self.queue.preferences.entry(model.pods[pod].profile.class).or_insert_with(|| model.preferences(pod));
        let siblings = self.pods[pod].workload.map(|number| &self.workloads.all[number]).filter(|it| it.is_scalable());
        let mut contest = Contest { model, pod, nodes, scores: vec![0; nodes.len()] };
        contest.resources();
        contest.taints();
        contest.affinities(wishes);
        contest.spread(wishes, siblings);
        let best = nodes.iter().zip(contest.scores).max_set_by_key(|(_, score)| *score);
        best.choose(&mut self.queue.ties).map(|(node, _)| **node)
    }
}

impl Contest<'_> {
    /// LeastAllocated and BalancedAllocation.
    fn resources(&mut self) {
        let requests = &self.model.pods[self.pod].profile.requests;
        let asked = ASSUMED.map(|(it, assumed)| (it, if requests.get(it) > 0 { requests.get(it) } else { assumed }));
        for (node, score) in self.nodes.iter().map(|node| &self.model.nodes[*node]).zip(&mut self.scores) {
            let [cpu, memory] = asked.map(|(it, asked)| {
                (node.used.get(it).saturating_add(asked) as f64 / node.allocatable.get(it).max(1) as f64).min(1.0)
            });
            *score += (100.0 - 50.0 * (cpu + memory)) as i64 + (100.0 - 50.0 * (cpu - memory).abs()) as i64;
        }
    }

    fn taints(&mut self) {
        let (model, tolerations) =
            (self.model, self.model.classes[self.model.pods[self.pod].profile.class].tolerations);
        for (node, score) in self.nodes.iter().zip(&mut self.scores) {
            *score +=
                if model.untolerated(model.nodes[*node].taints, tolerations, true).is_none() { 3 * 100 } else { 0 };
        }
    }

    fn affinities(&mut self, wishes: &Preferences) {
        let model = self.model;
        if !wishes.nodes.is_empty() {
            let met = |node: NodeId| {
                let met = wishes.nodes.iter().filter(|(_, term)| model.meets_any(&model.nodes[node], &[*term]));
                met.map(|(weight, _)| i64::from(*weight)).sum()
            };
            self.add(self.nodes.iter().copied().map(met).collect(), |raw, _, most| 100 * raw / most.max(1));
        }
        if !wishes.pods.is_empty() {
            let company = |node: &NodeId| {
                wishes
                    .pods
                    .iter()
                    .map(|(weight, tally)| i64::from(*weight) * i64::from(self.count(*tally, *node)))
                    .sum()
            };
            let raw = self.nodes.iter().map(company).collect();
            self.add(raw, |raw, least, most| 100 * (raw - least) / (most - least).max(1));
        }
    }

    /// A pod with no constraints of its own is spread among its siblings.
    fn spread(&mut self, wishes: &Preferences, siblings: Option<&Workload>) {
        let (model, mut raw) = (self.model, vec![0.0; self.nodes.len()]);
        let mut weigh = |key: Key, max_skew: u32, count: &dyn Fn(NodeId) -> i32| {
            let domains = match key {
                Key::HOSTNAME => self.nodes.len(),
                _ => {
                    let values = self.nodes.iter().filter_map(|node| model.nodes[*node].labels.get(key));
                    values.map(|value| value.index()).collect::<fixedbitset::FixedBitSet>().count_ones(..)
                }
            };
            let weight = (domains as f64 + 2.0).ln();
            for (node, raw) in self.nodes.iter().zip(&mut raw) {
                *raw += f64::from(count(*node)) * weight + f64::from(max_skew - 1);
            }
        };
        for constraint in &wishes.spreads {
            let ConstraintKind::Spread { max_skew, .. } = constraint.kind else { continue };
            weigh(model.topology.tallies[constraint.tally].key, max_skew, &|node| self.count(constraint.tally, node));
        }
        if let Some(it) =
            siblings.filter(|_| model.pods[self.pod].source.pod.spec.topology_spread_constraints.is_empty())
        {
            let zone = |node: NodeId| model.nodes[node].labels.get(Key::ZONE);
            weigh(Key::HOSTNAME, DEFAULT_SKEWS.0, &|node| it.by_node.get(&node).copied().unwrap_or(0));
            weigh(Key::ZONE, DEFAULT_SKEWS.1, &|node| it.by_zone.get(&zone(node)).copied().unwrap_or(0));
        }
        let raw = raw.into_iter().map(|raw| (raw + 0.5) as i64).collect();
        self.add(raw, |raw, least, most| if most == 0 { 100 } else { 100 * (most + least - raw) / most });
    }

    fn count(&self, tally: TallyId, node: NodeId) -> i32 {
        let tally = &self.model.topology.tallies[tally];
        self.model.nodes[node].domain(node, tally.key).map_or(0, |domain| tally.count(domain) as i32)
    }

    /// Adds a plugin of weight 2, whose scores are brought to 0..=100 by the least and the most of them.
    fn add(&mut self, raw: Vec<i64>, normalise: impl Fn(i64, i64, i64) -> i64) {
        let (least, most) = raw.iter().copied().minmax().into_option().unwrap_or_default();
        self.scores.iter_mut().zip(raw).for_each(|(score, raw)| *score += 2 * normalise(raw, least, most));
    }
}
