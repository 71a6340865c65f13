//! Reading files as they really come.

use nodecast::input::{Objects, snapshot};

use crate::support::objects;

#[test]
fn a_snapshot_is_an_input_again() {
    let before = objects("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: b}}");
    let mut bytes = Vec::new();
    snapshot::write(&before, jiff::Timestamp::UNIX_EPOCH, &mut bytes).unwrap();
    let after = Objects::from_yaml(str::from_utf8(&bytes).unwrap()).unwrap();
    assert_eq!(after.pods.get("default", "a").unwrap().spec.node_name, "b");
}
