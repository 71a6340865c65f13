//! `aware`'s results, played on the real kube-scheduler. See reports/agreement.md.

mod court;
mod replay;

use itertools::Itertools;
use replay::Replay;
use serde_json::{Value, json};

use crate::{
    conformance::report,
    support::{
        control_plane::documents,
        random::{HOSTNAME, NOW, Trial, ZONE, items, merge},
    },
};

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn kube_scheduler_accepts_what_aware_decides() {
    let (plane, seeds) = (court::start(), report::seeds(8, 200));
    let mut table = "| Command | Seeds | Accepted | Pods placed or moved | Waves |\n|---|---|---|---|---|".to_owned();
    let mut refusals = Vec::new();
    for command in Trial::commands() {
        let (mut accepted, mut pods, mut waves) = (0, 0, 0);
        for seed in seeds.clone() {
            let trial = Trial::roll(command, seed);
            let result = trial.ask("aware").unwrap();
            let actions = items(&result["actions"]);
            pods +=
                items(&result["placements"]).len() + actions.iter().map(|it| items(&it["moves"]).len()).sum::<usize>();
            waves += actions.iter().map(|it| &it["wave"]).dedup().count();
            match Replay::new(&plane, &trial.items).play(&result) {
                Ok(()) => accepted += 1,
                Err(why) => {
                    let path = trial.keep(&format!("refused-{command}-{seed}"), &[]);
                    println!("{}: {why}", path.display());
                    refusals.push(path);
                }
            }
        }
        let (first, last, count) = (seeds.start, seeds.end - 1, seeds.clone().count());
        table += &format!("\n| `{command}` | {first} to {last} | **{accepted} of {count}** | {pods} | {waves} |");
    }
    report::publish("scheduler", &table);
    assert!(refusals.is_empty(), "{refusals:#?}");
}

/// Two pods that `rule` keeps apart.
fn pair(rule: &Value) -> Trial {
    let mut items = documents(
        "
apiVersion: nodecast/v1
kind: InstanceCatalog
metadata: {name: tiny}
instanceTypes:
- name: c4
  capacity: {cpu: 4, memory: 8Gi, pods: 30}
  offerings: [{zone: a, capacityType: on-demand, price: 0.2}, {zone: b, capacityType: on-demand, price: 0.2}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}}}
---
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: agent, resources: {requests: {cpu: 1}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
",
    );
    merge(&mut items[3]["spec"]["template"]["spec"], rule);
    Trial { args: vec!["plan".into(), format!("--now={NOW}")], items }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn kube_scheduler_refuses_a_pod_moved_where_it_cannot_go() {
    let plane = court::start();
    let own = json!({"matchLabels": {"app": "web"}});
    let spread = json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own});
    let apart =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, "labelSelector": own}]});
    let large = json!({"name": "web", "image": "web", "resources": {"requests": {"cpu": 2}}});
    let rows = [
        // Both would fit, but for the Kruise daemon.
        (json!({"containers": [large]}), "Insufficient cpu"),
        (json!({"topologySpreadConstraints": [spread]}), "topology spread constraints"),
        (json!({"affinity": {"podAntiAffinity": apart}}), "anti-affinity rules"),
    ];
    for (rule, complaint) in rows {
        let trial = pair(&rule);
        let mut plan = trial.ask("aware").unwrap();
        assert_eq!(Replay::new(&plane, &trial.items).play(&plan), Ok(()));
        plan["placements"][1]["node"] = plan["placements"][0]["node"].clone();
        let refusal = Replay::new(&plane, &trial.items).play(&plan).unwrap_err();
        assert!(refusal.contains("default/web-1") && refusal.contains(complaint), "{refusal}");
    }
}
