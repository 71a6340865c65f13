//! The groups, labels and annotations that controllers and webhooks use.

pub const APPS: &str = "apps";
pub const KRUISE: &str = "apps.kruise.io";

/// Marks a pod that nodecast has admitted, so that it is not admitted again when a snapshot is read.
pub const ADMITTED: &str = "nodecast/admitted";
pub const DAEMON_POD: &str = "cluster-autoscaler.kubernetes.io/daemonset-pod";

pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";
pub const REVISION_HASH: &str = "controller-revision-hash";
pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
pub const JOB_NAMES: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];
pub const JOB_UIDS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
pub const JOB_INDEX: &str = "batch.kubernetes.io/job-completion-index";

pub const INSTANCE_ID: &str = "apps.kruise.io/cloneset-instance-id";
pub const INJECTED_SETS: &str = "kruise.io/sidecarset-injected-list";
pub const SIDECAR_CANARY: &str = "apps.kruise.io/sidecarset-canary";
pub const SIDECAR_BASE: &str = "apps.kruise.io/sidecarset-base";
pub const SIDECAR_SET_NAME: &str = "kruise.io/sidecarset-name";
pub const SIDECAR_VERSION: &str = "apps.kruise.io/sidecarset-custom-version";
pub const SUBSET_NAME: &str = "apps.kruise.io/subset-name";
pub const MATCHED_SPREAD: &str = "apps.kruise.io/matched-workloadspread";
pub const AUTO_PIN: &str = "kruise.io/auto-generate-persistent-pod-state";
pub const REQUIRED_PINS: &str = "kruise.io/required-persistent-topology";
pub const PREFERRED_PINS: &str = "kruise.io/preferred-persistent-topology";

pub const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";
pub const RESIZED: &str = "vpaUpdates";
pub const FARGATE_PROFILE: &str = "eks.amazonaws.com/fargate-profile";
