//! Keeps a placeholder beside each Advanced DaemonSet of a cluster, and takes them away again.

mod lease;
mod steps;
mod writer;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::watch;

use self::{
    lease::Lease,
    steps::{Goal, Step},
    writer::Writer,
};
use super::{Sidecar, sketch};
use crate::{
    Error, Result,
    analyse::Bridged,
    api::{AdvancedDaemonSet, ControllerRevision, DaemonSet, Pod, Resource},
    input::{
        Objects,
        live::{Connection, Discovery, Feed, ORIGIN, Reader, explain},
    },
    report::printable,
    workload,
};

/// The pause after each round, in which the watches catch up with its writes.
const PAUSE: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(5);
/// How long removal waits for the garbage collector without anything happening.
const PATIENCE: Duration = Duration::from_secs(60);

/// Keeps the bridge in step while this process holds the Lease, until it is stopped.
pub(super) async fn keep_in_step(
    sidecar: Arc<Sidecar>,
    discovery: Arc<Discovery>,
    bridged: Bridged,
    mut stopped: watch::Receiver<bool>,
) {
    let lease = Lease::new(discovery.client.clone());
    let work = async {
        sidecar.mirror.synced().await;
        let leads = |holds: bool| _ = sidecar.counters.bridge_leads.set(holds.into());
        let writer = Writer { discovery: &discovery, lease: &lease };
        tokio::join!(lease.keep(leads), rounds(&sidecar, writer, &bridged))
    };
    tokio::select! { _ = work => {}, _ = stopped.changed() => {} }
    if let Err(error) = lease.give_up().await {
        tracing::warn!("cannot hand back the Lease: {}", explain(&error));
    }
}

async fn rounds(sidecar: &Arc<Sidecar>, writer: Writer<'_>, bridged: &Bridged) {
    let (mut seen, mut said) = (None, Vec::new());
    loop {
        tokio::time::sleep(PAUSE).await;
        if !writer.lease.is_held() || sidecar.mirror.health.borrow().outage.is_some() {
            seen = None;
            continue;
        }
        sidecar.mirror.changed(|revision| revision.daemon_pods, &mut seen).await;
        let (shared, bridged) = (sidecar.clone(), bridged.clone());
        let decided = tokio::task::spawn_blocking(move || decide(&shared, &bridged).map_err(|it| it.to_string())).await;
        let (steps, remarks) =
            decided.unwrap_or_else(|panic| Err(panic.to_string())).unwrap_or_else(|why| (vec![], vec![why]));
        remarks.iter().filter(|it| !said.contains(*it)).for_each(|it| tracing::warn!("bridge: {}", printable(it)));
        said = remarks;
        let (done, failures) = writer.take(&steps).await;
        done.iter().for_each(|step| tracing::info!("bridge: {step}"));
        sidecar.counters.bridge_writes.inc_by(done.len() as u64);
        sidecar.counters.bridge_failures.inc_by(failures.len() as u64);
        if let Some(first) = failures.first() {
            tracing::warn!(failures = failures.len(), "bridge: {}", printable(first));
            tokio::time::sleep(RETRY).await;
        }
        seen = seen.filter(|_| done.len() == steps.len());
    }
}

/// The steps that are due, and what stands in the way.
fn decide(sidecar: &Sidecar, bridged: &Bridged) -> Result<(Vec<Step>, Vec<String>)> {
    let mut pods = Vec::new();
    let select = |objects: &Objects| {
        pods.extend(objects.pods.iter().filter(|pod| sketch::has_daemon_set_owner(pod)).cloned());
        sketch::for_daemons(objects)
    };
    // A workload in the input files is a what-if, and must never reach the cluster.
    let objects = sidecar.mirror.copy_with(select, |kind| kind.group == "nodecast");
    let expand = |objects: &Arc<Objects>| workload::expand(objects, &(sidecar.source.configure)(objects)?);
    let demand = sketch::tolerantly(objects.clone(), expand)?;
    let wanted = bridged.placeholders(&demand);
    sidecar.counters.bridge_placeholders.set(wanted.len() as i64);
    let (steps, mut remarks) = steps::towards(Goal::Bridge(&wanted), &objects, &pods);
    remarks.extend(bridged.unmatched(&demand));
    Ok((steps, remarks))
}

/// Removes every placeholder, printed ones included, every reference to them, and the Lease. Returns what was done.
pub fn remove(connection: &Connection) -> Result<Vec<String>> {
    let reader = Reader::new(connection, indicatif::ProgressBar::hidden())?;
    let lease = Lease::new(reader.discovery.client.clone());
    let refuse = |problem: String| Error::File { file: ORIGIN.into(), problem };
    let outcome = reader.runtime.block_on(async {
        lease.wait_for().await.map_err(refuse)?;
        tokio::select! {
            () = lease.keep(|_| {}) => unreachable!("a Lease is kept for ever"),
            outcome = remove_all(&reader, &lease) => outcome,
        }
    });
    let deleted = reader.runtime.block_on(lease.delete());
    outcome.and_then(|done| deleted.map(|()| done).map_err(|error| refuse(explain(&error))))
}

async fn remove_all(reader: &Reader, lease: &Lease) -> Result<Vec<String>> {
    let kinds = [&Pod::KIND, &AdvancedDaemonSet::KIND, &DaemonSet::KIND, &ControllerRevision::KIND];
    let (writer, mut all_done, mut progress) = (Writer { discovery: &reader.discovery, lease }, vec![], Instant::now());
    loop {
        let mut objects = Objects::default();
        reader.add(&kinds.map(|kind| vec![Feed::Whole(kind)]), &mut objects).await?;
        let pods: Vec<_> = objects.pods.iter().cloned().collect();
        let (steps, _) = steps::towards(Goal::Nothing, &objects, &pods);
        let Some(left) = steps::trace_in(&objects) else { return Ok(all_done) };
        let (done, failures) = writer.take(&steps).await;
        progress = if done.is_empty() { progress } else { Instant::now() };
        all_done.extend(done.iter().map(ToString::to_string));
        let stalled = || format!("{left} is still there. Is the garbage collector running?");
        if let Some(problem) = failures.into_iter().next().or((progress.elapsed() > PATIENCE).then(stalled)) {
            return Err(Error::File { file: ORIGIN.into(), problem });
        }
        tokio::time::sleep(PAUSE).await;
    }
}
