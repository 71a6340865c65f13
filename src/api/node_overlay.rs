//! Karpenter's NodeOverlay.

use super::{Expression, ObjectMeta, ResourceList, Str, slim};

slim! {
    pub struct NodeOverlay {
        pub metadata: ObjectMeta,
        pub spec: NodeOverlaySpec,
    }

    pub struct NodeOverlaySpec {
        pub requirements: Vec<Expression>,
        pub price: Option<Str>,
        pub price_adjustment: Option<Str>,
        pub capacity: ResourceList,
        pub weight: u32,
    }
}
