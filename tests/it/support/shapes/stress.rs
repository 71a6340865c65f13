//! Shapes that each lean on one part of the search.

use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom, index::sample},
};
use serde_json::{Value, json};

use super::{Recipe, objects::*, services};

fn one_pool() -> Vec<Value> {
    vec![aws_catalog(false), pool("default", plain_requirements("on-demand", 9999), vec![])]
}

pub fn mixed(rng: &mut StdRng, pods: usize) -> Vec<Value> {
    let pod = |index| {
        let [mine, theirs] = [0; 2].map(|_| rng.random_range(0..7).to_string());
        let (group, other, friends, lonely) =
            (json!({"group": mine}), json!({"group": theirs}), json!({"friends": mine}), json!({"app": "lonely"}));
        let (rules, labels) = match index % 5 {
            0 => (json!({}), group),
            1 => (spread(ZONE, &other, "DoNotSchedule"), group),
            2 => (spread(HOST, &other, "DoNotSchedule"), group),
            3 => (pod_affinity("podAffinity", ZONE, &friends), friends),
            _ => (pod_affinity("podAntiAffinity", HOST, &lonely), lonely),
        };
        let (cpu, memory) = ([100, 250, 500, 1000, 1500].choose(rng), [100, 256, 512, 1024, 2048, 4096].choose(rng));
        bare_pod(index, labels, pod_spec(*cpu.unwrap(), *memory.unwrap(), rules))
    };
    one_pool().into_iter().chain((0..pods).map(pod)).collect()
}

fn log_normal(rng: &mut StdRng, mean: f64, deviation: f64) -> f64 {
    let normal = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
    (mean + deviation * normal).exp()
}

pub fn unique(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let pod = |index| {
        let cpu = (10.0 + log_normal(rng, 5.8, 1.1)).min(16_000.0);
        let memory = (32.0 + cpu * log_normal(rng, 1.1, 0.7)).min(120_000.0);
        bare_pod(index, json!({}), pod_spec(cpu as u64, memory as u64, json!({})))
    };
    one_pool().into_iter().chain(services::daemons(recipe.kruise)).chain((0..recipe.pods).map(pod)).collect()
}

/// No type costs less than 0.03 a core plus 0.004 a GiB. Those of 8 and 16 cores cost just that, and are cut up whole.
pub fn planted(rng: &mut StdRng, pods: usize) -> Vec<Value> {
    let floor = |cpus: usize, ratio: usize| cpus as f64 * (0.03 + 0.004 * ratio as f64);
    let mut types = Vec::new();
    for (cpus, ratio) in [2, 4, 8, 16, 32, 64].into_iter().flat_map(|cpus| [2, 4, 8].map(|ratio| (cpus, ratio))) {
        let markup = if cpus == 8 || cpus == 16 { 1.0 } else { rng.random_range(1.05..1.3) };
        let offering = json!({"zone": ZONES[0], "capacityType": "on-demand", "price": (floor(cpus, ratio) * markup * 1e6).round() / 1e6});
        let capacity = json!({"cpu": cpus, "memory": format!("{}Gi", cpus * ratio), "pods": 110});
        types.push(json!({"name": format!("t{cpus}x{ratio}"), "labels": {aws("cpu"): cpus.to_string()}, "capacity": capacity, "offerings": [offering]}));
    }
    let (mut specs, mut optimum) = (Vec::new(), 0.0);
    while specs.len() < pods {
        let (cpus, ratio, parts) =
            (*[8, 16].choose(rng).unwrap(), *[2, 4, 8].choose(rng).unwrap(), rng.random_range(3..=8));
        let [quarter_cores, half_gibs] = [cpus * 4, cpus * ratio * 2].map(|total| cut(rng, total, parts));
        specs.extend(
            quarter_cores.into_iter().zip(half_gibs).map(|(cpu, memory)| pod_spec(cpu * 250, memory * 512, json!({}))),
        );
        optimum += floor(cpus, ratio);
    }
    specs.shuffle(rng);
    let mut items = vec![instance_catalog(types), pool("default", plain_requirements("on-demand", 64), vec![])];
    items[0]["metadata"]["annotations"] = json!({"nodecast/optimum": format!("{optimum:.6}")});
    items.extend(specs.into_iter().enumerate().map(|(index, spec)| bare_pod(index, json!({}), spec)));
    items
}

/// Positive parts that sum to `total`.
fn cut(rng: &mut StdRng, total: usize, parts: usize) -> Vec<u64> {
    let mut ends: Vec<usize> =
        sample(rng, total - 1, parts - 1).into_iter().map(|end| end + 1).chain([0, total]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|pair| (pair[1] - pair[0]) as u64).collect()
}

const FAMILIES: [&str; 18] = [
    "c5", "c5a", "c5d", "c6a", "c6i", "c7a", "c7i", "m5", "m5a", "m6a", "m6i", "m7a", "m7i", "r5", "r5a", "r6a", "r6i",
    "r7i",
];

fn some_families(rng: &mut StdRng, how_many: usize) -> Value {
    expression(&aws("family"), "In", &FAMILIES.sample(rng, how_many).copied().collect::<Vec<_>>())
}

pub fn selectors(rng: &mut StdRng, pods: usize) -> Vec<Value> {
    let app = |index| {
        let (name, (cpu, memory)) = (format!("app{index:05}"), services::size(rng));
        let families =
            node_affinity(json!({"matchExpressions": [some_families(rng, 6), expression(&aws("cpu"), "Lt", &["49"])]}));
        deployment(
            &name,
            2,
            pod_spec(cpu, memory, with(families, spread(ZONE, &json!({"app": name}), "DoNotSchedule"))),
        )
    };
    one_pool().into_iter().chain((0..pods / 2).map(app)).collect()
}

pub fn apart(pods: usize) -> Vec<Value> {
    let app =
        deployment("edge", pods, pod_spec(500, 512, pod_affinity("podAntiAffinity", HOST, &json!({"app": "edge"}))));
    one_pool().into_iter().chain(services::daemons(false)).chain([app]).collect()
}

pub fn pools(rng: &mut StdRng, pods: usize) -> Vec<Value> {
    const POOLS: usize = 200;
    let mut items = vec![aws_catalog(false)];
    for index in 0..POOLS {
        let name = format!("tenant{index:03}");
        let mut tenant = pool(
            &name,
            [plain_requirements("on-demand", 16), vec![some_families(rng, 9)]].concat(),
            vec![taint(&name)],
        );
        tenant["spec"]["weight"] = rng.random_range(1..=100).into();
        tenant["spec"]["limits"] = json!({"cpu": pods.max(1000)});
        items.push(tenant);
    }
    for index in 0..pods / 5 {
        let (cpu, memory) = services::size(rng);
        let tolerations = json!({"tolerations": [taint(&format!("tenant{:03}", rng.random_range(0..POOLS)))]});
        items.push(deployment(&format!("app{index:05}"), 5, pod_spec(cpu, memory, tolerations)));
    }
    items.into_iter().chain(services::daemons(false)).collect()
}

pub fn daemons(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let mut items = services::cluster(rng, recipe);
    for index in 0..50 {
        let rule = match index % 5 {
            0 => expression(ZONE, "In", &[ZONES[index % 3]]),
            1 => expression(BOUGHT, "In", &[["spot", "on-demand"][index % 2]]),
            2 => expression(&aws("cpu"), "Gt", &[&index.to_string()]),
            3 => expression(&aws("category"), "NotIn", &[["c", "m", "r"][index % 3]]),
            _ => some_families(rng, 5),
        };
        let rules =
            with(node_affinity(json!({"matchExpressions": [rule]})), json!({"tolerations": [{"operator": "Exists"}]}));
        let spec = pod_spec(rng.random_range(10..60), rng.random_range(16..128), rules);
        items.push(workload("apps/v1", "DaemonSet", "default", &format!("agent{index:02}"), spec, json!({})));
    }
    items
}

pub fn full_catalog(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let mut items = services::cluster(rng, recipe);
    items[0] = aws_catalog(true);
    items[1] = pool("default", vec![expression(&aws("cpu"), "Lt", &["65"])], vec![]);
    items
}

pub fn hopeless(rng: &mut StdRng, pods: usize) -> Vec<Value> {
    let pod = |index: usize| {
        let (cpu, memory) = (rng.random_range(100..4000), rng.random_range(100..4000));
        let mut spec = match index % 5 {
            0 => pod_spec(cpu * 1000 + 900_000, memory, json!({})),
            1 => pod_spec(cpu, memory, json!({"nodeSelector": {ZONE: "mars-1a"}})),
            2 => pod_spec(cpu, memory, json!({"nodeSelector": {"team": format!("team{}", index % 97)}})),
            3 => pod_spec(cpu, memory, pod_affinity("podAffinity", ZONE, &json!({"app": "absent"}))),
            _ => pod_spec(cpu, memory, json!({})),
        };
        if index % 5 == 4 {
            spec["containers"][0]["resources"]["limits"] = json!({"example.com/fpga": 1});
        }
        bare_pod(index, json!({}), spec)
    };
    one_pool().into_iter().chain(services::daemons(false)).chain((0..pods).map(pod)).collect()
}
