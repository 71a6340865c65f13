//! What survives an apply: the fields that the API server and controllers fill in, and manifests omit.

use std::sync::Arc;

use super::*;

/// Stands in for the kinds that have no `inherit_fields` method of their own.
pub(super) trait InheritNothing {
    fn inherit_fields(&mut self, _earlier: &Self) {}
}

impl<T: Resource> InheritNothing for T {}

fn keep<T: Clone + Default + PartialEq>(later: &mut T, earlier: &T) {
    if is_default(later) {
        later.clone_from(earlier);
    }
}

/// Gives kinds an `inherit_fields` that keeps the fields named. A kind with a status or replicas belongs below.
macro_rules! inherit {
    ($($($type:ident),+ => $fields:tt;)*) => { $($(inherit!($type $fields);)+)* };
    ($type:ident [$($($field:ident).+),+]) => {
        impl $type {
            pub(super) fn inherit_fields(&mut self, earlier: &Self) {
                $(keep(&mut self.$($field).+, &earlier.$($field).+);)+
            }
        }
    };
}

inherit! {
    NodePool, NodeClaim, PodDisruptionBudget, PodUnavailableBudget, Job, CronJob => [status];
    Deployment, ReplicaSet, StatefulSet, ReplicationController, AdvancedStatefulSet, CloneSet => [spec.replicas];
    AdvancedCronJob, BroadcastJob, PersistentPodState => [status];
    UnitedDeployment, ArgoRollout, Prometheus, Alertmanager => [spec.replicas];
    Node => [status, spec.provider_id];
    PersistentVolume => [status, spec.claim_ref];
    PersistentVolumeClaim => [status, spec.volume_name, spec.storage_class_name];
}

impl Pod {
    pub(super) fn inherit_fields(&mut self, earlier: &Self) {
        keep(&mut self.status, &earlier.status);
        keep(&mut Arc::make_mut(&mut self.spec).node_name, &earlier.spec.node_name);
    }
}

impl ObjectMeta {
    pub(super) fn inherit(&mut self, earlier: &Self) {
        keep(&mut self.uid, &earlier.uid);
        keep(&mut self.creation_timestamp, &earlier.creation_timestamp);
        keep(&mut self.deletion_timestamp, &earlier.deletion_timestamp);
        keep(&mut self.owner_references, &earlier.owner_references);
        let kept = earlier.annotations.filtered(is_written_by_a_controller);
        self.annotations = kept.with(self.annotations.entries().iter().cloned());
    }
}

fn is_written_by_a_controller(annotation: &str) -> bool {
    [keys::BIND_COMPLETED, keys::SELECTED_NODE].contains(&annotation)
        || annotation.starts_with(keys::NODE_POOL_HASH)
        || annotation.starts_with("karpenter.k8s.aws/ec2nodeclass-hash")
}
