//! What requests read: answers that were worked out beforehand, and are replaced whole.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use tokio::sync::Notify;

use super::{
    Sidecar, sketch,
    survey::{Savings, Survey},
};
use crate::{
    Cluster, Result, Settings,
    analyse::{Overhead, OverheadFilter, OverheadRow},
    api::Str,
    input::Objects,
    model::{Model, Quirks},
    settings::{Planner, Search},
};

/// The pause after each refresh, in which a burst of changes gathers.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct View {
    pub rows: ArcSwapOption<Rows>,
    pub survey: ArcSwapOption<Survey>,
    pub savings: ArcSwapOption<Savings>,
    /// Since when the rows cannot be worked out, and why.
    pub fault: ArcSwapOption<(Instant, String)>,
    /// Asks for a refresh of the rows, on account of changes to pods and nodes.
    pub nudge: Notify,
}

/// The overhead of every pool and type.
#[derive(Debug)]
pub struct Rows {
    /// By pool, then by type.
    pub all: Vec<OverheadRow>,
    pub pools: Vec<Str>,
    pub assumptions: Vec<String>,
}

impl Rows {
    pub fn matching<'a>(&'a self, filter: &'a OverheadFilter) -> impl Iterator<Item = &'a OverheadRow> {
        let mut rows = self.all.as_slice();
        if let Some(pool) = &filter.node_pool {
            rows = run_of(rows, |row| row.node_pool.cmp(pool));
            if let Some(name) = &filter.instance_type {
                rows = run_of(rows, |row| row.instance_type.cmp(name));
            }
        }
        rows.iter().filter(|row| filter.instance_type.as_ref().is_none_or(|name| *name == row.instance_type))
    }
}

/// The part of a sorted list that compares equal.
pub fn run_of<T>(sorted: &[T], compare: impl Fn(&T) -> std::cmp::Ordering) -> &[T] {
    let rest = &sorted[sorted.partition_point(|it| compare(it).is_lt())..];
    &rest[..rest.partition_point(|it| compare(it).is_eq())]
}

impl Sidecar {
    /// The cluster of some objects, which is solved until `deadline` at most.
    pub fn cluster(
        &self,
        objects: Objects,
        planner: Option<Planner>,
        deadline: Option<Instant>,
    ) -> Result<Arc<Cluster>> {
        sketch::tolerantly(objects, |objects| {
            let settings = (self.source.configure)(objects)?;
            let planner = planner.unwrap_or(settings.planner);
            let search = Search { progress: false, ..settings.search };
            Cluster::new(objects.clone(), Settings { planner, deadline, search, ..settings })
        })
    }

    /// For how long the view has not followed the cluster, and why.
    pub fn lag(&self) -> Option<(Duration, String)> {
        let outage = self.mirror.health.borrow().outage.clone();
        let oldest = outage.into_iter().chain(self.view.fault.load().as_deref().cloned()).min();
        oldest.map(|(since, why)| (since.elapsed(), why))
    }

    /// The warning that answers carry while the view is stale.
    pub fn staleness(&self) -> Option<String> {
        let (age, why) = self.lag().filter(|(age, _)| *age >= self.options.stale_after)?;
        Some(format!("the view is stale: it has not followed the cluster for {} s: {why}", age.as_secs()))
    }
}

pub(super) fn refresh_rows(sidecar: &Sidecar) -> Result<()> {
    let cluster = sidecar.cluster(sidecar.mirror.copy(sketch::for_overhead), None, None)?;
    let model = Model::compile(&cluster, Quirks::NONE);
    let Overhead { rows, assumptions, .. } = Overhead::of(&model, &OverheadFilter::default());
    let pools = model.pools.iter().map(|pool| pool.name().clone()).collect();
    sidecar.view.rows.store(Some(Arc::new(Rows { all: rows, pools, assumptions })));
    Ok(())
}

/// Keeps the rows current. This never waits for a solve.
pub(super) async fn keep_rows(sidecar: Arc<Sidecar>) {
    sidecar.mirror.synced().await;
    let (view, mut seen) = (&sidecar.view, None);
    loop {
        tokio::select! {
            () = sidecar.mirror.changed(|revision| revision.overhead, &mut seen) => {}
            () = view.nudge.notified() => {}
        }
        let (started, shared) = (Instant::now(), sidecar.clone());
        let outcome = tokio::task::spawn_blocking(move || refresh_rows(&shared).map_err(|it| it.to_string())).await;
        let why = outcome.unwrap_or_else(|panic| Err(panic.to_string())).err();
        tracing::debug!(took = ?started.elapsed(), "refreshed the overhead");
        let earlier = view.fault.load_full();
        if let Some(why) = why.as_ref().filter(|why| earlier.as_ref().is_none_or(|fault| fault.1 != **why)) {
            tracing::error!("cannot work out the overhead: {}", crate::report::printable(why));
        }
        view.fault.store(why.map(|why| Arc::new((earlier.map_or(started, |fault| fault.0), why))));
        tokio::time::sleep(PAUSE).await;
    }
}
