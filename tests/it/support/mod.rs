//! What the integration tests share.

#[allow(dead_code)]
pub mod control_plane;
#[allow(dead_code)]
pub mod shapes;

#[allow(dead_code, unused_imports)]
pub mod random;

#[allow(dead_code)]
pub mod served;

use nodecast::input::Objects;

/// The objects in a YAML text, which must be valid.
#[track_caller]
pub fn objects(yaml: &str) -> Objects {
    Objects::from_yaml(yaml).unwrap_or_else(|error| panic!("{error}"))
}
