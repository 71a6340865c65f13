//! The real binary: a command that ends, or a sidecar on loopback.

use std::{
    fs,
    process::{Child, Command, ExitStatus, Output},
};

use serde_json::Value;

use super::control_plane::eventually;

/// Three sizes of node in one zone, and a NodePool of them.
pub const SUPPLY: &str = "
apiVersion: nodecast/v1
kind: InstanceCatalog
metadata: {name: tiny}
instanceTypes:
- {name: c2, capacity: {cpu: 2, memory: 4Gi, pods: 30}, offerings: [{zone: a, capacityType: on-demand, price: 0.1}]}
- {name: c4, capacity: {cpu: 4, memory: 8Gi, pods: 30}, offerings: [{zone: a, capacityType: on-demand, price: 0.2}]}
- {name: c8, capacity: {cpu: 8, memory: 16Gi, pods: 30}, offerings: [{zone: a, capacityType: on-demand, price: 0.4}]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: main}
spec:
  template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}}
  disruption: {consolidateAfter: 0s, budgets: [{nodes: 100%}]}
";

/// The first document of [`SUPPLY`], which no cluster holds.
pub fn catalog() -> &'static str {
    SUPPLY.split("---").next().unwrap()
}

fn pod_spec(cpu: &str, more: &str) -> String {
    format!("{{containers: [{{name: app, image: app, resources: {{requests: {{cpu: {cpu}}}}}}}], {more}}}")
}

/// A workload whose pods request `cpu`, with more fields in its spec and in theirs.
pub fn workload(api_version: &str, kind: &str, name: &str, cpu: &str, [spec, pod]: [&str; 2]) -> String {
    let template = format!("{{metadata: {{labels: {{app: {name}}}}}, spec: {}}}", pod_spec(cpu, pod));
    let spec = format!("{{selector: {{matchLabels: {{app: {name}}}}}, template: {template}, {spec}}}");
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}\n")
}

/// An Advanced DaemonSet.
pub fn agent(name: &str, cpu: &str) -> String {
    workload("apps.kruise.io/v1alpha1", "DaemonSet", name, cpu, ["", ""])
}

/// A Deployment.
pub fn web(replicas: u32, cpu: &str) -> String {
    workload("apps/v1", "Deployment", "web", cpu, [&format!("replicas: {replicas}"), ""])
}

/// A running c2 of the NodePool.
pub fn node(name: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, \
         topology.kubernetes.io/zone: a, node.kubernetes.io/instance-type: c2, karpenter.sh/nodepool: main, \
         karpenter.sh/capacity-type: on-demand}}}}, status: {{capacity: {{cpu: 2, memory: 4Gi, pods: 30}}, \
         allocatable: {{cpu: 2, memory: 4Gi, pods: 30}}, conditions: [{{type: Ready, status: 'True'}}]}}}}\n"
    )
}

/// The running pod of a Kruise workload on a node.
pub fn kruise_pod(kind: &str, owner: &str, node: &str, cpu: &str) -> String {
    let owners = format!("[{{apiVersion: apps.kruise.io/v1alpha1, kind: {kind}, name: {owner}, controller: true}}]");
    let metadata = format!("{{name: {owner}-{node}, labels: {{app: {owner}}}, ownerReferences: {owners}}}");
    let spec = pod_spec(cpu, &format!("nodeName: {node}"));
    format!("---\n{{apiVersion: v1, kind: Pod, metadata: {metadata}, spec: {spec}, status: {{phase: Running}}}}\n")
}

/// A file that lasts until it is dropped.
pub fn file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// A path as an argument.
pub fn arg(path: &impl AsRef<std::path::Path>) -> &str {
    path.as_ref().to_str().unwrap()
}

/// Runs nodecast to its end.
pub fn nodecast(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nodecast")).args(arguments).output().unwrap()
}

/// What nodecast prints. It must succeed.
#[track_caller]
pub fn printed(arguments: &[&str]) -> String {
    let output = nodecast(arguments);
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The same, as JSON.
#[track_caller]
pub fn result(arguments: &[&str]) -> Value {
    serde_json::from_str(&printed(&[arguments, &["-o", "json"]].concat())).unwrap()
}

/// What nodecast says when it refuses.
#[track_caller]
pub fn refusal(arguments: &[&str]) -> String {
    let output = nodecast(arguments);
    assert_eq!(output.status.code(), Some(2), "{arguments:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// `nodecast serve`, which is killed when this is dropped.
pub struct Served {
    child: Child,
    log: tempfile::NamedTempFile,
    agent: ureq::Agent,
    /// Where requests go.
    pub url: String,
}

impl Served {
    /// Starts it on a free port. It need not be ready.
    pub fn start(arguments: &[&str]) -> Self {
        let log = file("");
        let mut command = Command::new(env!("CARGO_BIN_EXE_nodecast"));
        command.args(["serve", "--listen=127.0.0.1:0"]).args(arguments).env_remove("RUST_LOG");
        let child = command.stderr(log.reopen().unwrap()).spawn().unwrap();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut served = Self { child, log, agent, url: String::new() };
        served.url = served.listener(0);
        served
    }

    /// Starts it, and waits until it is ready.
    pub fn ready(arguments: &[&str]) -> Self {
        let served = Self::start(arguments);
        served.wait_until_ready();
        served
    }

    pub fn wait_until_ready(&self) {
        eventually("the sidecar is ready", || (self.get("/readyz").0 == 200).then_some(()));
    }

    /// The URL of its first or second listener.
    pub fn listener(&mut self, index: usize) -> String {
        eventually("the sidecar listens", || {
            assert_eq!(self.child.try_wait().unwrap(), None, "it has ended");
            Some(self.log().split("listening on ").nth(index + 1)?.split_once('\n')?.0.into())
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = self.agent.get(format!("{}{path}", self.url)).call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    /// An answer, which must be a success.
    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> (u16, Value) {
        let mut response = self.agent.post(format!("{}{path}", self.url)).send(body.as_ref()).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap())
    }

    /// The value of a series, named without `nodecast_`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let (text, start) = (self.get("/metrics").1, format!("nodecast_{series} "));
        text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    #[track_caller]
    pub fn wait_for_metric(&self, series: &str, value: f64) {
        eventually(&format!("{series} is {value}"), || (self.metric(series) == Some(value)).then_some(()));
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.child.wait().unwrap()
    }

    /// Does something that the sidecar cannot react to until it is over.
    pub fn while_paused(&self, action: impl FnOnce()) {
        self.signal(libc::SIGSTOP);
        action();
        self.signal(libc::SIGCONT);
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the process is a child that has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.child.id() as i32, signal) };
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
        if std::thread::panicking() {
            eprintln!("The sidecar's log:\n{}", self.log());
        }
    }
}
