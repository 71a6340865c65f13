//! A real etcd and kube-apiserver on loopback, with the controller manager and the scheduler on request.
//!
//! The binaries are in `$KUBEBUILDER_ASSETS`. Tests that use them are `#[ignore = "needs KUBEBUILDER_ASSETS"]`.

use std::{
    collections::HashMap,
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::Mutex,
    time::{Duration, Instant},
};

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

const ADMIN_TOKEN: &str = "admin-of-a-test";
/// Long enough for a machine that is busy with other tests.
const PATIENCE: Duration = Duration::from_secs(90);

/// The servers, which stop when this is dropped.
pub struct ControlPlane {
    folder: tempfile::TempDir,
    running: Vec<(String, Child)>,
    etcd: String,
    port: u16,
    runtime: tokio::runtime::Runtime,
    client: kube::Client,
    /// The plural of each `apiVersion` and kind, and whether it is namespaced.
    resources: Mutex<HashMap<(String, String), (String, bool)>>,
}

impl ControlPlane {
    /// Starts etcd and the API server.
    pub fn start() -> Self {
        let (folder, [etcd, peer, port]) = (tempfile::tempdir().unwrap(), free_ports());
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        fs::write(folder.path().join("tokens.csv"), format!("{ADMIN_TOKEN},admin,1,system:masters\n")).unwrap();
        let kubeconfig = Kubeconfig::read_from(write_kubeconfig(folder.path(), "admin", port, ADMIN_TOKEN)).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let client = runtime.block_on(async {
            let mut config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        let mut plane = Self { folder, running: Vec::new(), etcd, port, runtime, client, resources: Mutex::default() };
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} \
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
            etcd = plane.etcd
        );
        plane.spawn("etcd", flags.split(' '));
        plane.start_api_server();
        plane
    }

    /// Starts the API server, at first or after [`Self::kill`], and waits until it answers.
    pub fn start_api_server(&mut self) {
        // The server makes its own serving key, which will do for signing tokens too.
        let flags = format!(
            "--etcd-servers={} --bind-address=127.0.0.1 --secure-port={} --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none --cert-dir=certs --service-account-key-file=certs/apiserver.key \
             --service-account-signing-key-file=certs/apiserver.key --service-account-issuer=test \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
             --allow-privileged --disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            self.etcd, self.port
        );
        self.spawn("kube-apiserver", flags.split(' '));
        let answers = |path| self.call("GET", path, &Value::Null).is_ok();
        if poll(|| (answers("/readyz") && answers("/api/v1/namespaces/default")).then_some(())).is_none() {
            panic!("kube-apiserver did not start:\n{}", self.log("kube-apiserver"));
        }
    }

    /// Starts kube-controller-manager with these controllers, such as `daemonset,garbagecollector`.
    pub fn start_controllers(&mut self, controllers: &str) {
        let flags = format!(
            "--kubeconfig=admin.kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=1000 \
             --kube-api-burst=1000 --pvclaimbinder-sync-period=1s --controllers={controllers}"
        );
        self.spawn("kube-controller-manager", flags.split(' '));
    }

    /// Starts kube-scheduler. `more` holds further fields of its configuration, such as `extenders`.
    pub fn start_scheduler(&mut self, more: &Value) {
        let mut config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": false},
            "clientConnection": {"kubeconfig": self.kubeconfig(), "qps": 1000, "burst": 1000},
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| config[key] = value.clone());
        fs::write(self.path("scheduler.json"), config.to_string()).unwrap();
        self.spawn("kube-scheduler", ["--config=scheduler.json", "--secure-port=0"]);
    }

    fn spawn<'a>(&mut self, program: &str, flags: impl IntoIterator<Item = &'a str>) {
        let log = fs::File::create(self.path(&format!("{program}.log"))).unwrap();
        let mut command = Command::new(binary(program));
        command.args(flags).current_dir(&self.folder).stdout(log.try_clone().unwrap()).stderr(log);
        self.running.push((program.into(), command.spawn().unwrap_or_else(|error| panic!("{program}: {error}"))));
    }

    /// Kills one of the servers without warning.
    pub fn kill(&mut self, program: &str) {
        for (_, mut child) in self.running.extract_if(.., |(name, _)| name == program) {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }

    /// What one of the servers has logged.
    pub fn log(&self, program: &str) -> String {
        fs::read_to_string(self.path(&format!("{program}.log"))).unwrap()
    }

    /// A file in a folder that lasts as long as the servers.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.path("admin.kubeconfig")
    }

    /// A kubeconfig for a ServiceAccount that exists.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let answer = self.call("POST", &path, &json!({"spec": {}})).unwrap();
        write_kubeconfig(self.folder.path(), account, self.port, answer["status"]["token"].as_str().unwrap())
    }

    /// What kubectl prints, run as the administrator. It must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(binary("kubectl"));
        command.arg("--kubeconfig").arg(self.kubeconfig()).arg("--cache-dir").arg(self.path("cache"));
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "kubectl {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// One request as the administrator. A `PATCH` is a merge patch, and a null body is none.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        self.send(http::Request::builder(), method, path, body)
    }

    /// The same, with the rights of another user.
    pub fn call_as(&self, user: &str, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        self.send(http::Request::builder().header("impersonate-user", user), method, path, body)
    }

    fn send(&self, request: http::request::Builder, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        let media = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = request.method(method).uri(path).header("content-type", media).body(body);
        let text = self.runtime.block_on(self.client.request_text(request.unwrap()))?;
        Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// What is at a path, which must exist.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// The items at a path such as `/api/v1/pods`.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path)["items"].take()).unwrap()
    }

    /// The path of the collection that an object belongs in.
    pub fn collection_of(&self, object: &Value) -> String {
        let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap().to_owned());
        let root = if version == "v1" { "/api/v1".into() } else { format!("/apis/{version}") };
        let discover = || {
            let served = self.call("GET", &root, &Value::Null).ok()?;
            let found = served["resources"].as_array()?.iter().find(|resource| resource["kind"] == kind)?;
            Some((found["name"].as_str()?.split('/').next()?.to_owned(), found["namespaced"] == true))
        };
        let mut resources = self.resources.lock().unwrap();
        let known = resources.entry((version.clone(), kind.clone()));
        let (plural, namespaced) = known.or_insert_with(|| eventually(&format!("{version} serves {kind}"), discover));
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        if *namespaced { format!("{root}/namespaces/{namespace}/{plural}") } else { format!("{root}/{plural}") }
    }

    /// The path of an object.
    pub fn path_of(&self, object: &Value) -> String {
        format!("{}/{}", self.collection_of(object), object["metadata"]["name"].as_str().unwrap())
    }

    /// Creates an object with its status, and returns it as it is stored.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        let stored = self.call("POST", &self.collection_of(object), object).and_then(|created| {
            let Some(status) = object.get("status") else { return Ok(created) };
            self.call("PATCH", &format!("{}/status", self.path_of(&created)), &json!({"status": status}))
        });
        stored.unwrap_or_else(|error| panic!("{} {}: {error}", object["kind"], object["metadata"]["name"]))
    }

    /// Creates the objects of a YAML text in order, nodecast's own kinds aside. Owners get their real uids.
    #[track_caller]
    pub fn create_all(&self, yaml: &str) {
        for mut object in documents(yaml).into_iter().filter(|object| object["apiVersion"] != "nodecast/v1") {
            let namespace = object["metadata"]["namespace"].clone();
            let owners = object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
            for owner in owners.into_iter().flatten() {
                let mut named = owner.clone();
                named["metadata"] = json!({"namespace": namespace, "name": owner["name"]});
                owner["uid"] = self.get(&self.path_of(&named))["metadata"]["uid"].take();
            }
            self.create(&object);
        }
    }

    /// Installs the CRDs in a file or folder, without conversion webhooks, and waits until they are served.
    pub fn install_crds(&self, path: impl AsRef<Path>) {
        let files = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
        let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "yaml"));
        let install = |mut crd: Value| {
            crd["spec"]["conversion"] = json!({"strategy": "None"});
            crd.as_object_mut().unwrap().remove("status");
            self.create(&crd)["spec"].take()
        };
        let specs: Vec<_> = files.flat_map(|file| documents(&fs::read_to_string(file).unwrap())).map(install).collect();
        for spec in specs {
            let version = spec["versions"].as_array().unwrap().iter().find(|version| version["served"] == true);
            let parts = [&spec["group"], &version.unwrap()["name"], &spec["names"]["plural"]];
            let path = format!("/apis/{}", parts.map(|part| part.as_str().unwrap()).join("/"));
            eventually(&format!("{path} is served"), || self.call("GET", &path, &Value::Null).ok());
        }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        while let Some((program, _)) = self.running.last() {
            self.kill(&program.clone());
        }
    }
}

/// The documents of a YAML or JSON text, with lists opened.
pub fn documents(text: &str) -> Vec<Value> {
    let all = match serde_json::from_str(text) {
        Ok(document) => vec![document],
        Err(_) => serde_saphyr::from_multiple::<Value>(text).unwrap(),
    };
    let open = |document: Value| document["items"].as_array().cloned().unwrap_or_else(|| vec![document]);
    all.into_iter().filter(|document| !document.is_null()).flat_map(open).collect()
}

/// Asks until there is an answer, and fails the test if none comes.
#[track_caller]
pub fn eventually<T>(what: &str, ask: impl FnMut() -> Option<T>) -> T {
    poll(ask).unwrap_or_else(|| panic!("gave up waiting until {what}"))
}

fn poll<T>(mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match ask() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(20)),
            answer => return answer,
        }
    }
}

/// Different ports that are free on loopback.
pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

fn binary(program: &str) -> PathBuf {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS");
    Path::new(&assets.expect("KUBEBUILDER_ASSETS must name the folder of etcd and kube-apiserver")).join(program)
}

fn write_kubeconfig(folder: &Path, user: &str, port: u16, token: &str) -> PathBuf {
    let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "insecure-skip-tls-verify": true});
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
    });
    let path = folder.join(format!("{user}.kubeconfig"));
    fs::write(&path, config.to_string()).unwrap();
    path
}
