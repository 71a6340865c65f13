//! Two pods on a node cannot hold the same host port.

use super::Rejection;
use crate::model::{DaemonId, HostPort, Model, PodId};

fn clash(a: &HostPort, b: &HostPort) -> bool {
    a.port == b.port
        && a.protocol == b.protocol
        && (a.address.is_empty() || b.address.is_empty() || a.address == b.address)
}

pub fn check(wanted: &[HostPort], held: &[(HostPort, PodId)]) -> Result<(), Rejection> {
    for (index, port) in wanted.iter().enumerate() {
        if let Some((_, holder)) = held.iter().find(|(other, _)| clash(port, other)) {
            return Err(Rejection::Port(index as u16, *holder));
        }
    }
    Ok(())
}

/// The same, against the daemons that a new node would get.
pub fn check_daemons(model: &Model, wanted: &[HostPort], daemons: &[DaemonId]) -> Result<(), Rejection> {
    for &id in daemons {
        let daemon = &model.daemons[id];
        let seen = daemon.seen.as_ref().filter(|_| model.quirks.coarse_overhead);
        let held = &model.classes[seen.map_or(daemon.profile.class, |seen| seen.class)].ports;
        if let Some(index) = wanted.iter().position(|port| held.iter().any(|other| clash(port, other))) {
            return Err(Rejection::DaemonPort(index as u16, id));
        }
    }
    Ok(())
}
