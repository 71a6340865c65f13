//! Why a pod cannot go somewhere, as a small value. Its sentence is built only when somebody asks.

use super::Gate;
use crate::model::{DaemonId, Fault, Key, NodeId, PodId, PoolId, PvcId, ShapeId, TaintsId, TermId, Unplaceable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rejection {
    /// The pod is not tried anywhere.
    Unplaceable(Unplaceable),
    /// No node can use this claim.
    Claim(PvcId, Fault),
    /// The claim is in use on this host, and cannot be shared from there.
    ClaimHeld(PvcId, NodeId),
    NoPools,
    /// The pool launches nothing.
    Idle,
    /// The pool's own requirements leave no offering.
    NoOffering,
    /// The node is sized for one pod.
    Sealed,
    Taint(TaintsId),
    Requirement(TermId, Key),
    /// The pod's port, by position, and the pod that has it.
    Port(u16, PodId),
    /// The pod's port, by position, and the daemon that has it.
    DaemonPort(u16, DaemonId),
    /// The claim can be neither reached nor provisioned there.
    Volume(PvcId),
    Topology(Gate),
    Resources,
    /// The pool's limit, by position.
    Limit(u16),
    MinValues {
        key: Key,
        found: u32,
        wanted: u32,
    },
    /// Reservations fit, but other claims hold them all.
    Reservation,
}

/// What rejected a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    Anywhere,
    Node(NodeId),
    /// A new node, as far as it had been narrowed.
    Pool(PoolId, ShapeId),
}

impl Rejection {
    /// How far the pod got. Of several rejections, the highest is the nearest miss.
    pub fn nearness(&self) -> u8 {
        match self {
            Self::Unplaceable(_) | Self::Claim(..) | Self::NoPools | Self::Idle | Self::Sealed => 0,
            Self::NoOffering => 1,
            Self::Requirement(_, key) if *key == Key::NODE_POOL || key.names_a_node() => 2,
            Self::Taint(_) => 3,
            Self::Requirement(..) => 4,
            Self::ClaimHeld(..) | Self::Volume(_) => 5,
            Self::Port(..) | Self::DaemonPort(..) => 6,
            Self::Topology(_) => 7,
            Self::Resources => 8,
            Self::MinValues { .. } => 9,
            Self::Limit(_) | Self::Reservation => 10,
        }
    }

    /// Whether the same host goes on rejecting a pod like this one, whatever its size, as more pods are placed.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::Taint(_) | Self::Requirement(..) | Self::Port(..) | Self::DaemonPort(..) | Self::Sealed => true,
            Self::Topology(gate) => gate.key != Key::HOSTNAME || gate.least == 0,
            _ => false,
        }
    }
}
