//! Large synthetic clusters, for tests and benchmarks. The same recipe gives the same objects.

#[path = "shapes/objects.rs"]
mod objects;
#[path = "shapes/running.rs"]
mod running;
#[path = "shapes/services.rs"]
mod services;
#[path = "shapes/stress.rs"]
mod stress;

use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Deployments and StatefulSets with spread, anti-affinity, taints and volumes, and no nodes yet.
    Services,
    /// The same, running on half-empty nodes, with disruption budgets.
    Running,
    /// As `Running`, but a tenth of the budgets allow no eviction.
    Blocked,
    /// Bare pods, a fifth each plain, spread by zone, spread by host, drawn together and kept apart.
    Mixed,
    /// Bare pods that all differ in size.
    Unique,
    /// Bare pods cut from whole nodes, so that the optimum is known.
    Planted,
    /// A distinct node selector and spread selector for every two pods.
    Selectors,
    /// One Deployment whose replicas each need a node of their own.
    Apart,
    /// 200 tainted NodePools, each with its own workloads.
    Pools,
    /// 50 daemons with different node rules.
    Daemons,
    /// Services on every type of the embedded catalog, spot and on-demand.
    FullCatalog,
    /// Pods that fit nowhere, for five kinds of reason.
    Hopeless,
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub shape: Shape,
    /// Not counting daemons' pods.
    pub pods: usize,
    pub seed: u64,
    /// Adds an Advanced DaemonSet, Advanced StatefulSets and a SidecarSet.
    pub kruise: bool,
}

impl Shape {
    pub fn of(self, pods: usize) -> Recipe {
        Recipe { shape: self, pods, seed: 1, kruise: false }
    }
}

impl Recipe {
    /// The objects, the InstanceCatalog first. That of `Planted` has the annotation `nodecast/optimum`.
    pub fn items(&self) -> Vec<Value> {
        let rng = &mut StdRng::seed_from_u64(self.seed);
        match self.shape {
            Shape::Services => services::cluster(rng, self),
            Shape::Running | Shape::Blocked => running::cluster(rng, self),
            Shape::Mixed => stress::mixed(rng, self.pods),
            Shape::Unique => stress::unique(rng, self),
            Shape::Planted => stress::planted(rng, self.pods),
            Shape::Selectors => stress::selectors(rng, self.pods),
            Shape::Apart => stress::apart(self.pods),
            Shape::Pools => stress::pools(rng, self.pods),
            Shape::Daemons => stress::daemons(rng, self),
            Shape::FullCatalog => stress::full_catalog(rng, self),
            Shape::Hopeless => stress::hopeless(rng, self.pods),
        }
    }

    /// One JSON List, which nodecast and the real Karpenter both read.
    pub fn json(&self) -> Vec<u8> {
        serde_json::to_vec(&json!({"apiVersion": "v1", "kind": "List", "items": self.items()})).unwrap()
    }

    pub fn objects(&self) -> nodecast::input::Objects {
        let mut loader = nodecast::input::Loader::new("default");
        loader.load_bytes("generated", &self.json()).unwrap();
        loader.finish().unwrap()
    }
}
