//! Alibaba's GPU trace as a cluster: every pod at once, on every on-demand amd64 type of the embedded catalog.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::shapes::Shape;

#[derive(Deserialize)]
struct Row {
    name: String,
    cpu_milli: u64,
    memory_mib: u64,
    num_gpu: u64,
}

pub fn cluster(path: &Path) -> Vec<Value> {
    let mut items = Shape::Unique.of(0).items();
    items[0] = Shape::FullCatalog.of(0).items().remove(0);
    let rows = csv::Reader::from_path(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    items.extend(rows.into_deserialize().map(|row| pod(row.unwrap())));
    items
}

/// Kubernetes gives out whole GPUs, so a share of one counts as one.
fn pod(row: Row) -> Value {
    let mut resources =
        json!({"requests": {"cpu": format!("{}m", row.cpu_milli), "memory": format!("{}Mi", row.memory_mib)}});
    if row.num_gpu > 0 {
        resources["limits"] = json!({"nvidia.com/gpu": row.num_gpu.to_string()});
    }
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": row.name, "namespace": "default", "uid": row.name},
        "spec": {"containers": [{"name": "app", "image": "example.com/app:1", "resources": resources}]},
    })
}
