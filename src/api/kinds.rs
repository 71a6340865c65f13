//! The table of kinds and annotations that nodecast reads.

use std::sync::Arc;

use super::{inherit::InheritNothing, *};

/// Calls a macro with every kind: its type, its table in `Objects`, then its group, kind, plural and scope, and the
/// versions that are read, the one that is written first.
macro_rules! for_each_kind {
    ($apply:ident) => {
        $apply! {
            (InstanceCatalog, catalogs, "nodecast", "InstanceCatalog", "instancecatalogs", Cluster, ["v1"]),
            (Namespace, namespaces, "", "Namespace", "namespaces", Cluster, ["v1"]),
            (NodePool, node_pools, "karpenter.sh", "NodePool", "nodepools", Cluster, ["v1"]),
            (NodeClaim, node_claims, "karpenter.sh", "NodeClaim", "nodeclaims", Cluster, ["v1"]),
            (KarpenterSettings, karpenters, "nodecast", "KarpenterSettings", "karpentersettings", Namespaced, ["v1"]),
            (Event, events, "", "Event", "events", Namespaced, ["v1"]),
            (Ec2NodeClass, node_classes, "karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses", Cluster, ["v1"]),
            (AutoModeClass, auto_mode_classes, "eks.amazonaws.com", "NodeClass", "nodeclasses", Cluster, ["v1"]),
            (NodeOverlay, node_overlays, "karpenter.sh", "NodeOverlay", "nodeoverlays", Cluster, ["v1alpha1"]),
            (Billing, billings, "nodecast", "Billing", "billings", Cluster, ["v1"]),
            (Node, nodes, "", "Node", "nodes", Cluster, ["v1"]),
            (Pod, pods, "", "Pod", "pods", Namespaced, ["v1"]),
            (PersistentVolumeClaim, claims, "", "PersistentVolumeClaim", "persistentvolumeclaims", Namespaced, ["v1"]),
            (PersistentVolume, volumes, "", "PersistentVolume", "persistentvolumes", Cluster, ["v1"]),
            (StorageClass, storage_classes, "storage.k8s.io", "StorageClass", "storageclasses", Cluster, ["v1"]),
            (CsiNode, csi_nodes, "storage.k8s.io", "CSINode", "csinodes", Cluster, ["v1"]),
            (CsiDriver, csi_drivers, "storage.k8s.io", "CSIDriver", "csidrivers", Cluster, ["v1"]),
            (CsiStorageCapacity, storage_capacities, "storage.k8s.io", "CSIStorageCapacity", "csistoragecapacities", Namespaced, ["v1"]),
            (VolumeAttachment, attachments, "storage.k8s.io", "VolumeAttachment", "volumeattachments", Cluster, ["v1"]),
            (PodDisruptionBudget, disruption_budgets, "policy", "PodDisruptionBudget", "poddisruptionbudgets", Namespaced, ["v1", "v1beta1"]),
            (PodUnavailableBudget, unavailable_budgets, "policy.kruise.io", "PodUnavailableBudget", "podunavailablebudgets", Namespaced, ["v1beta1", "v1alpha1"]),
            (Deployment, deployments, "apps", "Deployment", "deployments", Namespaced, ["v1"]),
            (ReplicaSet, replica_sets, "apps", "ReplicaSet", "replicasets", Namespaced, ["v1"]),
            (StatefulSet, stateful_sets, "apps", "StatefulSet", "statefulsets", Namespaced, ["v1"]),
            (DaemonSet, daemon_sets, "apps", "DaemonSet", "daemonsets", Namespaced, ["v1"]),
            (ControllerRevision, revisions, "apps", "ControllerRevision", "controllerrevisions", Namespaced, ["v1"]),
            (ReplicationController, replication_controllers, "", "ReplicationController", "replicationcontrollers", Namespaced, ["v1"]),
            (Job, jobs, "batch", "Job", "jobs", Namespaced, ["v1"]),
            (CronJob, cron_jobs, "batch", "CronJob", "cronjobs", Namespaced, ["v1", "v1beta1"]),
            (HorizontalPodAutoscaler, autoscalers, "autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers", Namespaced, ["v2", "v1", "v2beta2", "v2beta1"]),
            (LimitRange, limit_ranges, "", "LimitRange", "limitranges", Namespaced, ["v1"]),
            (PriorityClass, priority_classes, "scheduling.k8s.io", "PriorityClass", "priorityclasses", Cluster, ["v1"]),
            (RuntimeClass, runtime_classes, "node.k8s.io", "RuntimeClass", "runtimeclasses", Cluster, ["v1"]),
            (AdvancedDaemonSet, advanced_daemon_sets, "apps.kruise.io", "DaemonSet", "daemonsets", Namespaced, ["v1beta1", "v1alpha1"]),
            (AdvancedStatefulSet, advanced_stateful_sets, "apps.kruise.io", "StatefulSet", "statefulsets", Namespaced, ["v1beta1", "v1alpha1"]),
            (CloneSet, clone_sets, "apps.kruise.io", "CloneSet", "clonesets", Namespaced, ["v1beta1", "v1alpha1"]),
            (SidecarSet, sidecar_sets, "apps.kruise.io", "SidecarSet", "sidecarsets", Cluster, ["v1beta1", "v1alpha1"]),
            (ResourceQuota, quotas, "", "ResourceQuota", "resourcequotas", Namespaced, ["v1"]),
            (PodTemplate, pod_templates, "", "PodTemplate", "podtemplates", Namespaced, ["v1"]),
            (UnitedDeployment, united_deployments, "apps.kruise.io", "UnitedDeployment", "uniteddeployments", Namespaced, ["v1beta1", "v1alpha1"]),
            (WorkloadSpread, workload_spreads, "apps.kruise.io", "WorkloadSpread", "workloadspreads", Namespaced, ["v1beta1", "v1alpha1"]),
            (PersistentPodState, pod_states, "apps.kruise.io", "PersistentPodState", "persistentpodstates", Namespaced, ["v1beta1", "v1alpha1"]),
            (BroadcastJob, broadcast_jobs, "apps.kruise.io", "BroadcastJob", "broadcastjobs", Namespaced, ["v1beta1", "v1alpha1"]),
            (AdvancedCronJob, advanced_cron_jobs, "apps.kruise.io", "AdvancedCronJob", "advancedcronjobs", Namespaced, ["v1beta1", "v1alpha1"]),
            (ArgoRollout, rollouts, "argoproj.io", "Rollout", "rollouts", Namespaced, ["v1alpha1"]),
            (Prometheus, prometheuses, "monitoring.coreos.com", "Prometheus", "prometheuses", Namespaced, ["v1"]),
            (Alertmanager, alertmanagers, "monitoring.coreos.com", "Alertmanager", "alertmanagers", Namespaced, ["v1"]),
            (ScaledObject, scaled_objects, "keda.sh", "ScaledObject", "scaledobjects", Namespaced, ["v1alpha1"]),
            (VerticalPodAutoscaler, vertical_autoscalers, "autoscaling.k8s.io", "VerticalPodAutoscaler", "verticalpodautoscalers", Namespaced, ["v1", "v1beta2"]),
            (CapacityBuffer, capacity_buffers, "autoscaling.x-k8s.io", "CapacityBuffer", "capacitybuffers", Namespaced, ["v1beta1", "v1alpha1"]),
            (Scenario, scenarios, "nodecast", "Scenario", "scenarios", Cluster, ["v1"]),
            (Config, configs, "nodecast", "Config", "configs", Cluster, ["v1"]),
            (CustomDaemon, custom_daemons, "nodecast", "CustomDaemon", "customdaemons", Namespaced, ["v1"]),
        }
    };
}
pub(crate) use for_each_kind;

/// Whether an annotation bears on scheduling. The others are dropped as they are read.
pub fn is_read_annotation(key: &str) -> bool {
    const KEYS: &[&str] = &[
        keys::DO_NOT_DISRUPT,
        keys::NODE_POOL_HASH,
        keys::NODE_POOL_HASH_VERSION,
        keys::BIND_COMPLETED,
        keys::SELECTED_NODE,
        keys::BETA_STORAGE_CLASS,
        keys::DEFAULT_CLASS,
        keys::BETA_DEFAULT_CLASS,
        keys::DELETION_COST,
        "karpenter.k8s.aws/ec2nodeclass-hash",
        "karpenter.k8s.aws/ec2nodeclass-hash-version",
        "cluster-autoscaler.kubernetes.io/daemonset-pod",
        "autoscaling.keda.sh/paused-replicas",
        "consul.hashicorp.com/connect-inject",
        "dapr.io/enabled",
        "linkerd.io/inject",
        "sidecar.istio.io/inject",
        "vault.hashicorp.com/agent-inject",
        "vpaUpdates",
        "apps.kruise.io/matched-workloadspread",
        "kruise.io/auto-generate-persistent-pod-state",
        "kruise.io/preferred-persistent-topology",
        "kruise.io/required-persistent-topology",
        "apps.kruise.io/sidecarset-base",
        "apps.kruise.io/sidecarset-canary",
        "kruise.io/sidecarset-injected-list",
        "kruise.io/pub-protect-operations",
        "kruise.io/related-pub",
        "pub.kruise.io/no-protect",
        "pub.kruise.io/protect-total-replicas",
        "pub.kruise.io/related-pub",
    ];
    KEYS.contains(&key) || key.starts_with("nodecast/")
}

names! {
    pub enum Scope { Cluster, Namespaced }
}

/// How the API server names a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub scope: Scope,
    /// Those that are read. The first is the one that is written.
    pub versions: &'static [&'static str],
}

impl Kind {
    /// The kind of that group and name, if it is read.
    pub fn find(group: &str, name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name && kind.group == group)
    }

    /// `Kind.group`, as kubectl spells it.
    pub fn qualified_name(&self) -> String {
        if self.group.is_empty() { self.name.into() } else { format!("{}.{}", self.name, self.group) }
    }

    /// The `apiVersion` that is written.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.versions[0].into() } else { format!("{}/{}", self.group, self.versions[0]) }
    }
}

/// An object of a kind in the table.
pub trait Resource: Clone + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + 'static {
    const KIND: Kind;

    fn metadata(&self) -> &ObjectMeta;
    fn metadata_mut(&mut self) -> &mut ObjectMeta;

    /// Takes over what an apply leaves in place when this version omits it.
    fn inherit(&mut self, earlier: &Self);

    /// `Kind/namespace/name`, as results and messages name an object.
    fn id(&self) -> String {
        format!("{}/{}", Self::KIND.name, self.metadata().path())
    }
}

macro_rules! declare_kinds {
    ($(($type:ident, $table:ident, $group:literal, $name:literal, $plural:literal, $scope:ident, $versions:expr),)*) => {
        /// An object of any kind in the table.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Object { $($type(Arc<$type>),)* }

        impl Object {
            pub fn kind(&self) -> &'static Kind {
                match self { $(Self::$type(_) => &$type::KIND,)* }
            }

            pub fn metadata(&self) -> &ObjectMeta {
                match self { $(Self::$type(object) => &object.metadata,)* }
            }

            /// Copies the object if it is shared.
            pub fn metadata_mut(&mut self) -> &mut ObjectMeta {
                match self { $(Self::$type(object) => &mut Arc::make_mut(object).metadata,)* }
            }
        }

        $(impl From<$type> for Object {
            fn from(object: $type) -> Self {
                Self::$type(Arc::new(object))
            }
        })*

        /// Every kind that is read.
        pub const KINDS: &[Kind] = &[$($type::KIND),*];

        $(impl Resource for $type {
            const KIND: Kind =
                Kind { group: $group, name: $name, plural: $plural, scope: Scope::$scope, versions: &$versions };

            fn metadata(&self) -> &ObjectMeta {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }

            fn inherit(&mut self, earlier: &Self) {
                self.metadata.inherit(&earlier.metadata);
                self.inherit_fields(earlier);
            }
        })*
    };
}
for_each_kind!(declare_kinds);
