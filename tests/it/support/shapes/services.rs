//! A company's services: many small Deployments, a few StatefulSets, daemons, and a tainted spot pool for batch work.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{Recipe, objects::*};

const TEAMS: usize = 40;

pub fn cluster(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let mut items = setting(recipe);
    if recipe.kruise {
        let spec = with(json!({"selector": {"matchLabels": {"mesh": "on"}}}), pod_spec(100, 128, json!({})));
        items.push(object("apps.kruise.io/v1alpha1", "SidecarSet", "", "mesh", json!({"spec": spec})));
        items.last_mut().unwrap()["spec"]["containers"][0]["name"] = "proxy".into();
    }
    items.extend(apps(rng, recipe));
    items
}

/// The catalog first, then the two pools, then the rest.
pub fn setting(recipe: &Recipe) -> Vec<Value> {
    let disk = json!({"provisioner": EBS, "volumeBindingMode": "WaitForFirstConsumer"});
    let mut items = vec![
        aws_catalog(false),
        pool("default", plain_requirements("on-demand", 48), vec![]),
        pool("batch", plain_requirements("spot", 48), vec![taint("batch")]),
        object("storage.k8s.io/v1", "StorageClass", "", "disk", disk),
    ];
    items.extend((0..TEAMS).map(|team| object("v1", "Namespace", "", &format!("team{team:02}"), json!({}))));
    items.extend(daemons(recipe.kruise));
    items
}

pub fn daemons(kruise: bool) -> Vec<Value> {
    let sizes = [
        ("apps/v1", "cni", 50, 64),
        ("apps/v1", "logs", 100, 256),
        ("apps/v1", "metrics", 100, 128),
        ("apps.kruise.io/v1alpha1", "agent", 400, 512),
    ];
    let daemon = |(api, name, cpu, memory)| {
        workload(
            api,
            "DaemonSet",
            "default",
            name,
            pod_spec(cpu, memory, json!({"tolerations": [{"operator": "Exists"}]})),
            json!({}),
        )
    };
    sizes.into_iter().take(3 + usize::from(kruise)).map(daemon).collect()
}

/// A pod's size, in millicores and MiB.
pub fn size(rng: &mut StdRng) -> (u64, u64) {
    let cpu = *[50, 100, 100, 250, 250, 500, 500, 1000, 2000, 4000].choose(rng).unwrap();
    (cpu, (cpu * [1, 2, 2, 4, 4, 8].choose(rng).unwrap() * 1024 / 1000).max(64))
}

pub fn apps(rng: &mut StdRng, recipe: &Recipe) -> Vec<Value> {
    let (mut apps, mut left) = (Vec::new(), recipe.pods);
    while left > 0 {
        let (name, team) = (format!("app{:05}", apps.len()), format!("team{:02}", apps.len() % TEAMS));
        let (style, own) = (rng.random_range(0..100), json!({"app": name}));
        let (zonal, stateful) = ((35..60).contains(&style), style >= 90);
        let counts: &[usize] = if style >= 80 { &[2, 3, 3, 5] } else { &[1, 2, 3, 3, 5, 8, 12, 20, 40, 90] };
        let replicas = left.min(*counts.choose(rng).unwrap());
        let rules = match style {
            0..35 => json!({}),
            60..70 => spread(ZONE, &own, "ScheduleAnyway"),
            70..80 => json!({"tolerations": [taint("batch")], "nodeSelector": {"karpenter.sh/nodepool": "batch"}}),
            80..90 => pod_affinity("podAntiAffinity", HOST, &own),
            _ => spread(ZONE, &own, "DoNotSchedule"),
        };
        let (cpu, memory) = size(rng);
        let mut app = workload(
            "apps/v1",
            "Deployment",
            &team,
            &name,
            pod_spec(cpu, memory, rules),
            json!({"replicas": replicas}),
        );
        if stateful {
            let claim = json!({"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}});
            app["apiVersion"] = if recipe.kruise { "apps.kruise.io/v1beta1" } else { "apps/v1" }.into();
            app["kind"] = "StatefulSet".into();
            app["spec"]["podManagementPolicy"] = "Parallel".into();
            app["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
        }
        if zonal {
            app["spec"]["template"]["metadata"]["labels"]["mesh"] = "on".into();
        }
        left -= replicas;
        apps.push(app);
    }
    apps
}
