//! The cluster of a run, as objects.

use std::sync::Arc;

use itertools::Itertools;

use super::{pods::name_of, world::World};
use crate::{
    analyse::after,
    api::{Kind, Object},
    input::Objects,
};

/// The `spec.replicas` of a kind that has one.
pub fn replicas_mut(object: &mut Object) -> Option<&mut Option<u32>> {
    macro_rules! of {
        ($($kind:ident),*) => {
            match object { $(Object::$kind(it) => Some(&mut Arc::make_mut(it).spec.replicas),)* _ => None }
        };
    }
    of!(
        Deployment,
        ReplicaSet,
        StatefulSet,
        ReplicationController,
        AdvancedStatefulSet,
        CloneSet,
        UnitedDeployment,
        ArgoRollout,
        Prometheus,
        Alertmanager
    )
}

impl World<'_> {
    /// The model's objects, without the claims that have been deleted.
    pub fn objects_now(&self) -> Objects {
        let mut objects = after::objects(self.truth());
        let deleted = objects.claims.iter().filter(|claim| !self.registry.claims.contains(&name_of(&claim.metadata)));
        for claim in deleted.cloned().collect_vec() {
            objects.claims.remove(&claim.metadata.namespace, &claim.metadata.name);
            objects.volumes.remove("", &claim.spec.volume_name);
        }
        objects
    }

    /// The cluster as an input for other commands, in which nothing is half done but drains.
    pub fn into_objects(mut self) -> Objects {
        let model = self.truth();
        let is_passing = |pod: &crate::model::Pod| pod.terminating || (pod.belongs_to_node() && pod.node.is_none());
        let passing = self.live_pods().filter(|pod| is_passing(&model.pods[*pod])).collect_vec();
        self.engine.edit(|model| passing.iter().for_each(|pod| model.delete_pod(*pod)));
        let mut objects = Objects { scenarios: Default::default(), ..self.objects_now() };
        for node in &self.leaving {
            let Some(node) = objects.nodes.get("", self.truth().nodes[*node].name()) else { continue };
            let mut marked = (**node).clone();
            marked.metadata.deletion_timestamp = Some(self.clock());
            objects.nodes.set(marked.into(), "(simulated)".into());
        }
        for workload in &self.workloads.all {
            let owner = &workload.owner;
            let Some(kind) = Kind::find(&owner.group, &owner.kind) else { continue };
            if owner.kind == "Job" && workload.wanted() == 0 {
                objects.remove(kind, &owner.namespace, &owner.name);
            }
            if let Some((mut object, scaled)) = objects.get(kind, &owner.namespace, &owner.name).zip(workload.scaled())
            {
                replicas_mut(&mut object).into_iter().for_each(|replicas| *replicas = Some(scaled));
                objects.set(object, "(simulated)");
            }
        }
        objects
    }
}
