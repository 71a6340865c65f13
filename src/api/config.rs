//! What no object of a cluster says about it.

use super::{LabelSelector, Labels, ObjectMeta, PodTemplateSpec, Str, TargetRef, slim};

slim! {
    pub struct Config {
        pub metadata: ObjectMeta,
        /// Other kinds that run one pod on every node.
        pub daemon_kinds: Vec<DaemonKind>,
        /// Where Kruise's webhooks do not act. Absent means what its Helm chart sets.
        pub kruise_exempt_namespaces: Option<NamespaceFilter>,
        pub fargate_profiles: Vec<FargateProfile>,
    }

    pub struct DaemonKind {
        pub group: Str,
        pub kind: Str,
        /// The dotted path to the pod template. Empty means `spec.template`.
        pub template_path: Str,
    }

    /// The namespaces that are named or selected.
    pub struct NamespaceFilter {
        pub names: Vec<Str>,
        pub selector: Option<LabelSelector>,
    }

    pub struct FargateProfile {
        pub name: Str,
        pub selectors: Vec<FargateSelector>,
    }

    /// Every part may hold the wildcards `*` and `?`.
    pub struct FargateSelector {
        pub namespace: Str,
        pub labels: Labels,
    }

    /// An object of a [`DaemonKind`], cut to its pod template. Its name is `<name>.<kind>.<group>`.
    pub struct CustomDaemon {
        pub metadata: ObjectMeta,
        pub source: TargetRef,
        pub template: PodTemplateSpec,
    }
}
