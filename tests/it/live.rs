//! Reading a real API server: `snapshot` and `--live`.

use crate::support::control_plane::ControlPlane;

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_control_plane_keeps_its_objects_over_a_restart() {
    let mut plane = ControlPlane::start();
    plane.install_crds("tests/fixtures/crds");
    plane.create_all("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: main}}");
    plane.kill("kube-apiserver");
    plane.start_api_server();
    assert_eq!(plane.list("/apis/karpenter.sh/v1/nodepools").len(), 1);
}
