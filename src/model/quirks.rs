//! How unmodified Karpenter differs from a planner that sees everything.

use crate::settings::Planner;

macro_rules! quirks {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        /// One switch for each of Karpenter's blind spots and quirks. `stock` has them all on, the others none.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Quirks { $($(#[$doc])* pub $name: bool,)* }

        impl Quirks {
            pub const NONE: Self = Self { $($name: false,)* };
            pub const ALL: Self = Self { $($name: true,)* };
        }
    };
}

quirks! {
    /// Only `apps/v1` owners make a pod a daemon or stateful, and a moved pod keeps its size and volumes.
    native_owners_only,
    /// Only native DaemonSets count, by a representative pod, for every offering of a type that they could run on.
    coarse_overhead,
    /// Claims have no attach limit. Static, local and single-node volumes are not understood.
    volumes_unseen,
    /// The host ports of native sidecars are not read.
    sidecar_ports_unseen,
    /// Pending pods that name nodes are dropped, and `matchFields` of moving pods are not read.
    node_names_unseen,
    /// Kruise's PodUnavailableBudgets are not read.
    kruise_budgets_unseen,
    /// Requirements that contradict each other read as `DoesNotExist`.
    empty_means_absent,
    /// A placed pod's requirement on a key that its node lacks stays there, and later pods can select on it.
    requirements_linger,
    /// Required node affinity terms are given up before any preference is.
    terms_before_preferences,
    /// `PreferNoSchedule` is tolerated as a last resort only if a NodePool has such a taint.
    soft_taints_need_a_pool,
    /// `minValues` counts values that the claim no longer allows, and the API server then refuses the claim.
    min_values_overcounted,
    /// Topology domains come from what NodePools list, whether or not a node can be had there.
    nominal_domains,
    /// A claim's domain may stay open. Its pods then count nowhere, or block every domain that it might take.
    undecided_domains,
    /// Constraints that differ only in selected node values, `minDomains` or an affinity's tolerations act as the first
    /// of them. One that appears when a pod is relaxed does not count the pods that the pass placed before.
    shared_topology_groups,
    /// A terminating pod's anti-affinity still repels.
    terminating_pods_repel,
    /// A node without a topology key fails anti-affinity on it.
    keyless_nodes_fail,
    /// `limits.nodes` is not used up within a pass.
    node_limit_overshoots,
    /// Pods that a pass leaves pending are not tried again on the nodes that it decided.
    single_pass,
    /// Pods of no disruption cost do not keep a node from being empty.
    costless_pods_vanish,
    /// A node whose type is known is consolidated even if its price is not.
    unpriced_nodes_go,
    /// Pending pods take part in every consolidation probe.
    pending_pods_in_probes,
    /// Prices are summed as floats, so a replacement can save nothing.
    float_prices,
    /// A replacement that cannot be launched is chosen all the same, again and again.
    doomed_replacements,
}

impl From<Planner> for Quirks {
    fn from(planner: Planner) -> Self {
        if planner == Planner::Stock { Self::ALL } else { Self::NONE }
    }
}
