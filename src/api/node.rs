//! Nodes, and the NodeClaims that Karpenter launches them by.

use jiff::Timestamp;

use super::{Condition, NodeClaimSpec, ObjectMeta, ResourceList, Str, Taint, slim};

slim! {
    pub struct Node {
        pub metadata: ObjectMeta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        #[serde(rename = "providerID")]
        pub provider_id: Str,
        pub taints: Vec<Taint>,
        pub unschedulable: bool,
    }

    pub struct NodeStatus {
        pub capacity: ResourceList,
        pub allocatable: ResourceList,
        pub conditions: Vec<Condition>,
    }

    pub struct NodeClaim {
        pub metadata: ObjectMeta,
        pub spec: NodeClaimSpec,
        pub status: NodeClaimStatus,
    }

    pub struct NodeClaimStatus {
        pub node_name: Str,
        #[serde(rename = "providerID")]
        pub provider_id: Str,
        #[serde(rename = "imageID")]
        pub image_id: Str,
        pub capacity: ResourceList,
        pub allocatable: ResourceList,
        pub conditions: Vec<Condition>,
        pub last_pod_event_time: Option<Timestamp>,
    }
}
