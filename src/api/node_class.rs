//! The AWS provider's EC2NodeClass.

use super::{ObjectMeta, slim};

slim! {
    pub struct Ec2NodeClass {
        pub metadata: ObjectMeta,
    }
}
