//! OpenKruise's workloads, in both v1alpha1 and v1beta1.

use super::{ObjectMeta, Str, WorkloadSpec, slim};

slim! {
    pub struct AdvancedDaemonSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct AdvancedStatefulSet {
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }

    pub struct CloneSet {
        /// The versions differ in whether claims are reused by default.
        pub api_version: Str,
        pub metadata: ObjectMeta,
        pub spec: WorkloadSpec,
    }
}
