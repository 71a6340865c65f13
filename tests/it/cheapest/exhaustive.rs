//! The bound and the result against every possible packing of a few pods.

use itertools::Itertools;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::support::random::seeds;

/// Cores, and gibibytes.
type Size = [u32; 2];

#[derive(Clone, Copy, Debug)]
struct Type {
    room: Size,
    cents: [u32; 3],
}

#[derive(Clone, Copy, Debug)]
struct Pod {
    size: Size,
    only_zone_c: bool,
    /// Shares no host with another such pod.
    lonely: bool,
}

/// A daemon of one core may run on every node. Each running node is in zone a, and has its pods.
#[derive(Debug)]
struct Puzzle {
    types: Vec<Type>,
    daemon: u32,
    pending: Vec<Pod>,
    running: Vec<(usize, Vec<Pod>)>,
}

impl Puzzle {
    fn roll(seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut roll_type = |cores: u32| {
            let room = [cores, cores * rng.random_range(1..=4)];
            Type { room, cents: [0; 3].map(|_| (3 * room[0] + room[1]) * rng.random_range(8..14)) }
        };
        let types = [2, 4, 4, 8, 16].map(&mut roll_type).into();
        let mut puzzle = Self { types, daemon: rng.random_range(0..2), pending: Vec::new(), running: Vec::new() };
        puzzle.running = (0..rng.random_range(0..3)).map(|_| (rng.random_range(1..5), Vec::new())).collect();
        for _ in 0..rng.random_range(2..=7) {
            let pod = Pod {
                size: [rng.random_range(1..=5), rng.random_range(1..=9)],
                only_zone_c: rng.random_bool(0.2),
                lonely: rng.random_bool(0.3),
            };
            let host = rng.random_range(0..3);
            match puzzle.running.get(host).is_some_and(|(it, pods)| puzzle.holds(*it, 0, &[&pods[..], &[pod]].concat()))
            {
                true => puzzle.running[host].1.push(pod),
                false => puzzle.pending.push(pod),
            }
        }
        puzzle
    }

    fn holds(&self, instance_type: usize, zone: usize, pods: &[Pod]) -> bool {
        let (used, room) =
            (|it: usize| pods.iter().map(|pod| pod.size[it]).sum::<u32>(), self.types[instance_type].room);
        used(0) + self.daemon <= room[0]
            && used(1) <= room[1]
            && pods.iter().filter(|pod| pod.lonely).count() <= 1
            && pods.iter().all(|pod| zone == 2 || !pod.only_zone_c)
    }

    /// The least cost in cents of placing `pods`. The first of the `nodes` are running ones, which cost nothing more.
    fn optimum(&self, pods: &[Pod], nodes: &[Vec<Pod>], running: usize) -> Option<u32> {
        let Some((pod, rest)) = pods.split_first() else {
            let cost = |(index, pods): (usize, &Vec<Pod>)| {
                if index < running {
                    return self.holds(self.running[index].0, 0, pods).then_some(0);
                }
                let offerings = (0..self.types.len()).cartesian_product(0..3);
                offerings
                    .filter(|(it, zone)| self.holds(*it, *zone, pods))
                    .map(|(it, zone)| self.types[it].cents[zone])
                    .min()
            };
            return nodes.iter().enumerate().map(cost).sum();
        };
        let try_node = |index: usize| {
            let mut nodes = nodes.to_vec();
            nodes.resize(nodes.len().max(index + 1), Vec::new());
            nodes[index].push(*pod);
            self.optimum(rest, &nodes, running)
        };
        (0..=nodes.len()).filter_map(try_node).min()
    }

    fn objects(&self) -> Vec<Value> {
        let describe = |(index, it): (usize, &Type)| {
            let mut described =
                instance_type(&format!("t{index}"), it.room[0], it.cents.map(|cents| f64::from(cents) / 100.0));
            described["capacity"]["memory"] = format!("{}Gi", it.room[1]).into();
            described
        };
        let (types, mut names) = (self.types.iter().enumerate().map(describe).collect_vec(), 0..);
        let mut manifests =
            |list: &[Pod]| list.iter().zip(&mut names).map(|(pod, name)| pod.manifest(name)).collect_vec();
        let template = json!({"metadata": {"labels": {"app": "agent"}}, "spec": pods("agent", 1, self.daemon.into(), json!({}))[0]["spec"]});
        let daemon = json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"},
            "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": template},
        });
        let mut objects = [vec![catalog(&types), plain_pool(), daemon], manifests(&self.pending)].concat();
        for (index, (instance_type, pods)) in self.running.iter().enumerate() {
            objects.extend(running(&format!("n{index}"), &types[*instance_type], manifests(pods)));
        }
        objects
    }
}

impl Pod {
    fn manifest(&self, name: usize) -> Value {
        let (app, spec) = if self.lonely {
            ("lonely", affinity("podAntiAffinity", HOSTNAME, "lonely"))
        } else {
            ("plain", json!({}))
        };
        let mut pod = pods(app, 1, self.size[0].into(), spec).remove(0);
        pod["metadata"]["name"] = format!("pod{name}").into();
        pod["spec"]["containers"][0]["resources"]["requests"]["memory"] = format!("{}Gi", self.size[1]).into();
        pod["spec"]["nodeSelector"] = if self.only_zone_c { json!({ZONE: "c"}) } else { json!({}) };
        pod
    }
}

/// Checks `bound <= optimum <= cost` on each puzzle, and that nine costs in ten are the optimum.
fn check(solve: impl Fn(&Puzzle) -> (Money, Option<u32>, Money)) {
    let missed = seeds(60).filter(|seed| {
        let puzzle = Puzzle::roll(*seed);
        let (bound, optimum, cost) = solve(&puzzle);
        let optimum = dollars(f64::from(optimum.expect("the largest type holds any pod")) / 100.0);
        assert!(bound <= optimum && optimum <= cost, "seed {seed}: {bound:?} {optimum:?} {cost:?} {puzzle:?}");
        optimum < cost
    });
    let missed = missed.collect_vec();
    eprintln!("above the optimum on {} of {} puzzles", missed.len(), seeds(60).count());
    assert!(missed.len() * 10 <= seeds(60).count(), "above the optimum on seeds {missed:?}");
}

#[test]
fn plan_lies_around_the_optimum() {
    check(|puzzle| {
        let plan = plan_by(Planner::Cheapest, &puzzle.objects());
        let nodes = puzzle.running.iter().map(|(_, pods)| pods.clone()).collect_vec();
        (
            plan.optimality.unwrap().lower_bound,
            puzzle.optimum(&puzzle.pending, &nodes, puzzle.running.len()),
            plan.hourly_cost,
        )
    });
}

#[test]
fn consolidate_lies_around_the_optimum() {
    check(|puzzle| {
        // Every running node can be bought again at its price, so the optimum is that of a fresh start.
        let all = puzzle.running.iter().flat_map(|(_, pods)| pods).chain(&puzzle.pending).copied().collect_vec();
        let result = consolidate(&puzzle.objects(), None);
        (result.optimality.unwrap().lower_bound, puzzle.optimum(&all, &[], 0), result.hourly_cost_after)
    });
}
