//! Reading files as they really come.

mod apply;
mod formats;
mod fuzz;
mod limits;
mod messages;
mod snapshots;

use std::path::Path;

use nodecast::{
    Result,
    api::Object,
    input::{Loader, Objects},
};
use serde_json::{Value, json};

fn load_bytes(bytes: impl AsRef<[u8]>) -> Result<Objects> {
    let mut loader = Loader::new("default");
    loader.load_bytes("input", bytes.as_ref())?;
    loader.finish()
}

fn load_path(path: &Path) -> Result<Objects> {
    let mut loader = Loader::new("default");
    loader.load_path(path)?;
    loader.finish()
}

/// The objects of an input that must load without a warning.
#[track_caller]
fn contents(bytes: impl AsRef<[u8]>) -> Vec<Object> {
    let objects = load_bytes(bytes).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(objects.warnings, [""; 0]);
    objects.iter().collect()
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>) -> String {
    load_bytes(bytes).map(|objects| objects.warnings).expect_err("it was accepted").to_string()
}

/// A Deployment with these fields in its pod spec.
fn deployment(pod_spec: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{template: {{spec: {{ {pod_spec} }}}}}}}}"
    )
}

/// A NodePool with these fields in its spec.
fn node_pool(spec: &str) -> String {
    format!("{{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: main}}, spec: {{ {spec} }}}}")
}

/// Enough pods to take the parallel paths for large files. They have a field that is not read, and that is null.
fn many_pods() -> Vec<Value> {
    let pod = |index: usize| {
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("p{index}"), "labels": {"app": format!("a{}", index / 7)}, "annotations": {"note": "x".repeat(1500)}},
            "spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": format!("{index}m")}}, "env": null}]},
        })
    };
    (0..700).map(pod).collect()
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "items": items, "kind": "List"}).to_string()
}
