//! The real `serve --live` on a large cluster whose pods churn: rates, latencies, freshness and memory.
//!
//! The cluster is `Running` with 70,000 pods and Kruise, unless `NODECAST_CLUSTER` names a JSON List with an
//! InstanceCatalog in it. The exit status is 1 if a target is missed. Linux only.

mod api_server;
#[allow(dead_code)]
#[path = "../../tests/it/support/shapes.rs"]
mod shapes;

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, ExitCode},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use api_server::ApiServer;
use itertools::Itertools;
use nodecast::api::{AdvancedDaemonSet, Pod, Resource};
use serde_json::{Value, json, value::RawValue};
use shapes::{Recipe, Shape};

const CONNECTIONS: usize = 4;
/// The two paths take turns, so that whatever else the machine does weighs on both.
const TURN: Duration = Duration::from_millis(250);
const TURNS: usize = 40;
const PODS_REPLACED_A_SECOND: usize = 200;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(serde::Deserialize)]
struct List {
    items: Vec<Box<RawValue>>,
}

/// One kept-alive connection, with as little of a client as will do.
struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(address: SocketAddr) -> Self {
        let stream = wait(|| TcpStream::connect(address).ok());
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// The body of a successful answer. With a body of its own, the request is a POST.
    fn ask(&mut self, path: &str, body: &str) -> Option<String> {
        let method = if body.is_empty() { "GET" } else { "POST" };
        let request =
            format!("{method} {path} HTTP/1.1\r\nhost: sidecar\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        let head = (&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect_vec();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut answer = vec![0; length.expect("a length")];
        self.0.read_exact(&mut answer).unwrap();
        head[0].contains(" 200 ").then(|| String::from_utf8(answer).unwrap())
    }

    /// How long each request took, asking one after the other for a turn.
    fn hammer(&mut self, path: &str) -> Vec<Duration> {
        let end = Instant::now() + TURN;
        let timed = |start: Instant| self.ask(path, "").map(|_| start.elapsed()).expect("a success");
        std::iter::repeat_with(Instant::now).take_while(|now| *now < end).map(timed).collect()
    }
}

fn wait<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match ask() {
            Some(answer) => return answer,
            None if start.elapsed() > PATIENCE => panic!("the sidecar does not answer"),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

struct Sidecar {
    process: Child,
    address: SocketAddr,
    _folder: tempfile::TempDir,
}

impl Sidecar {
    fn start(api_server: SocketAddr, inputs: &[Box<RawValue>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let kubeconfig = json!({
            "current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": format!("http://{api_server}")}}],
        });
        fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        fs::write(folder.path().join("inputs.json"), serde_json::to_string(inputs).unwrap()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_nodecast"));
        command.args(["serve", "--live", "--kubeconfig=kubeconfig", "inputs.json", &format!("--listen={address}")]);
        Self { process: command.current_dir(&folder).spawn().unwrap(), address, _folder: folder }
    }

    /// The most memory that it has had resident, in MB.
    fn peak(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
        kib.unwrap() * 1024.0 / 1e6
    }

    /// The rate and the 99th percentile in milliseconds, for each path.
    fn load(&self, paths: [&str; 2], turns: usize) -> [(f64, f64); 2] {
        let mut clients = [(); CONNECTIONS].map(|()| Client::connect(self.address));
        let mut times = [Vec::new(), Vec::new()];
        for at in (0..turns).flat_map(|_| 0..2) {
            thread::scope(|scope| {
                let threads = clients.each_mut().map(|client| scope.spawn(move || client.hammer(paths[at])));
                times[at].extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
            });
        }
        times.map(|mut times| {
            times.sort_unstable();
            (
                times.len() as f64 / (TURN * turns as u32).as_secs_f64(),
                times[times.len() * 99 / 100].as_secs_f64() * 1e3,
            )
        })
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

/// Replaces pods of every kind by twins under other names, as rollouts do.
fn churn(server: &ApiServer) {
    let (pods, start) = (server.items(&Pod::KIND), Instant::now());
    // A prime stride, so that each pod is taken once at most.
    for (count, at) in (0..pods.len()).map(|count| (count, count * 7919 % pods.len())) {
        let mut pod: Value = serde_json::from_str(pods[at].get()).unwrap();
        if !server.send(&Pod::KIND, "DELETED", &pod) {
            return;
        }
        let name = pod["metadata"]["name"].as_str().unwrap();
        if pod["metadata"]["ownerReferences"][0]["kind"] != "StatefulSet" {
            pod["metadata"]["name"] = format!("{name}x").into();
        }
        server.send(&Pod::KIND, "ADDED", &pod);
        let due = Duration::from_secs_f64(count as f64 / PODS_REPLACED_A_SECOND as f64);
        thread::sleep(due.saturating_sub(start.elapsed()));
    }
}

/// The longest that one of ten new Advanced DaemonSets takes to show, in milliseconds.
fn freshness(server: &ApiServer, client: &mut Client, path: &str) -> f64 {
    let delays = (0..10).map(|index| {
        let (name, start) = (format!("newcomer-{index}"), Instant::now());
        let pod = json!({"containers": [{"name": "app"}], "tolerations": [{"operator": "Exists"}]});
        let set = json!({"metadata": {"name": name, "namespace": "default"}, "spec": {"template": {"spec": pod}}});
        server.send(&AdvancedDaemonSet::KIND, "ADDED", &set);
        wait(|| client.ask(path, "").filter(|answer| answer.contains(&name)));
        let delay = start.elapsed();
        server.send(&AdvancedDaemonSet::KIND, "DELETED", &set);
        delay.as_secs_f64() * 1e3
    });
    delays.fold(0.0, f64::max)
}

fn main() -> ExitCode {
    let generated = || Recipe { kruise: true, ..Shape::Running.of(70_000) }.json();
    let cluster = std::env::var_os("NODECAST_CLUSTER").map_or_else(generated, |path| fs::read(path).unwrap());
    let (server, inputs) = ApiServer::new(serde_json::from_slice::<List>(&cluster).unwrap().items);
    let (server, runtime) = (Arc::new(server), tokio::runtime::Runtime::new().unwrap());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (sidecar, start) = (Sidecar::start(listener.local_addr().unwrap(), &inputs), Instant::now());
    runtime.spawn(axum::serve(listener, server.clone().routes()).into_future());
    let mut client = Client::connect(sidecar.address);
    let all: Value = serde_json::from_str(&wait(|| client.ask("/v1/overhead", ""))).unwrap();
    println!(
        "{} pods; ready after {:.1?}, in {:.0} MB",
        server.items(&Pod::KIND).len(),
        start.elapsed(),
        sidecar.peak()
    );
    let [pool, size] = ["nodePool", "instanceType"].map(|key| all["rows"][0][key].as_str().unwrap());
    let row = format!("/v1/overhead?nodePool={pool}&instanceType={size}");

    let churning = server.clone();
    let churning = thread::spawn(move || churn(&churning));
    let [(health, health_p99), (rate, p99)] = sidecar.load(["/healthz", &row], TURNS);
    println!("/healthz: {health:.0} a second, p99 {health_p99:.2} ms\noverhead: {rate:.0} a second, p99 {p99:.2} ms");
    let delay = freshness(&server, &mut client, &row);
    let settled = wait(|| {
        client.ask("/metrics", "").filter(|text| text.contains("savings_dollars") || start.elapsed() > PATIENCE / 2)
    });
    println!(
        "savings: {}",
        settled.lines().find(|line| line.starts_with("nodecast_savings_dollars")).unwrap_or("not measured")
    );
    let peak = sidecar.peak();

    let what_if = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "burst"}, "spec": {
        "replicas": 20_000, "template": {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": 1}}}]}}}});
    let (solves, [_, (_, busy_p99)]) = thread::scope(|scope| {
        let load = scope.spawn(|| sidecar.load(["/healthz", &row], TURNS / 4));
        let mut solves = 0;
        while !load.is_finished() {
            solves += usize::from(client.ask("/v1/plan", &what_if.to_string()).is_some());
        }
        (solves, load.join().unwrap())
    });
    println!("with {solves} what-ifs of 20,000 pods, one after the other: {:.0} MB at most", sidecar.peak());

    assert!(!churning.is_finished(), "the pods stopped churning");
    let targets = [
        ("the rate of /healthz over that of overhead", health / rate, 2.0),
        ("p99 of overhead, ms", p99, 5.0),
        ("p99 of overhead during what-ifs, ms", busy_p99, 5.0),
        ("until a new daemon shows, ms", delay, 1000.0),
        ("peak memory, MB", peak, 300.0),
    ];
    targets.iter().for_each(|(name, value, most)| println!("{name}: {value:.2} (at most {most})"));
    ExitCode::from(u8::from(targets.iter().any(|(_, value, most)| value > most)))
}
