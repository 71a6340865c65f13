//! The Prometheus metrics.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
};

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use jiff::Timestamp;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use super::{Sidecar, view::Rows};
use crate::{
    analyse::Load,
    api::{ResourceList, Str},
};

type Labels = [(&'static str, String); 2];
type Real = Gauge<f64, AtomicU64>;

/// What is counted as it happens. Everything else is read from the view at each scrape.
#[derive(Default)]
pub struct Counters {
    what_ifs: Family<Labels, Counter>,
    pub bridge_leads: Gauge,
    pub bridge_placeholders: Gauge,
    pub bridge_writes: Counter,
    pub bridge_failures: Counter,
}

impl Counters {
    pub fn count_what_if(&self, question: &str, status: StatusCode) {
        self.what_ifs.get_or_create(&[("question", question.into()), ("code", status.as_str().into())]).inc();
    }

    fn register(&self, registry: &mut Registry, bridges: bool) {
        registry.register("what_ifs", "What-ifs, by question and status code", self.what_ifs.clone());
        if bridges {
            let bridge = registry.sub_registry_with_prefix("bridge");
            bridge.register("leader", "Whether this replica holds the Lease", self.bridge_leads.clone());
            bridge.register("placeholders", "Placeholders that are wanted", self.bridge_placeholders.clone());
            bridge.register("writes", "Changes made to the cluster", self.bridge_writes.clone());
            bridge.register("failures", "Changes that failed", self.bridge_failures.clone());
        }
    }
}

pub async fn scrape(State(sidecar): State<Arc<Sidecar>>) -> impl IntoResponse {
    let mut registry = Registry::with_prefix("nodecast");
    for (name, help, value) in figures(&sidecar) {
        let gauge = Real::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    if let Some(rows) = sidecar.view.rows.load_full() {
        let help = "The most that daemons request on a new node of a NodePool, in cores, bytes or units";
        registry.register("daemon_overhead", help, most_by_pool(&rows, |load| &load.requests));
        let help = "The most of that overhead that Karpenter misses";
        registry.register("daemon_overhead_unseen", help, most_by_pool(&rows, |load| &load.unseen_by_karpenter));
    }
    sidecar.counters.register(&mut registry, sidecar.source.bridge.is_some());
    let mut text = String::new();
    let encoded = prometheus_client::encoding::text::encode(&mut text, &registry);
    let media = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    encoded.map(|()| (media, text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// The gauges without labels. One that is not known is left out, since zero would be a finding.
#[rustfmt::skip]
fn figures(sidecar: &Sidecar) -> Vec<(&'static str, &'static str, f64)> {
    let (flag, seconds) = (|on: bool| f64::from(u8::from(on)), |at: Timestamp| at.as_second() as f64);
    let age = sidecar.lag().map_or(0.0, |(age, _)| age.as_secs_f64());
    let mut all = vec![
        ("view_ready", "Whether the cluster has been read", flag(sidecar.ready().is_ok())),
        ("view_age_seconds", "For how long the view has not followed the cluster", age),
        ("view_stale", "Whether that is longer than --stale-after", flag(sidecar.staleness().is_some())),
    ];
    all.extend(sidecar.view.survey.load().iter().flat_map(|it| [
        ("overcommitted_nodes", "Nodes that cannot hold their daemons and their pods", it.overcommitted(&Default::default()).len() as f64),
        ("nodes_held_by_kruise_daemons", "Nodes that only Kruise's daemon pods keep from being empty", it.held_by_kruise_daemons as f64),
        ("unplanned_stateful_pods", "Terminating Advanced StatefulSet pods that Karpenter plans no room for", it.unplanned_stateful_pods as f64),
        ("survey_timestamp_seconds", "When the nodes were last surveyed", seconds(it.at)),
    ]));
    all.extend(sidecar.view.savings.load().iter().flat_map(|it| [
        ("savings_dollars_per_hour", "What consolidating until nothing changes would save", it.hourly.dollars()),
        ("savings_complete", "Whether that is all, and not just what was found in the time allowed", flag(it.is_complete)),
        ("savings_timestamp_seconds", "When the savings were last measured", seconds(it.at)),
    ]));
    all
}

fn most_by_pool(rows: &Rows, list: fn(&Load) -> &ResourceList) -> Family<Labels, Real> {
    let mut most = BTreeMap::<(&Str, &Str), i128>::new();
    for row in &rows.all {
        // Every resource that is requested has a series, so that one that Karpenter sees in full reads zero.
        for resource in row.load.requests.keys() {
            let known = most.entry((&row.node_pool, resource)).or_default();
            *known = list(&row.load).amount(resource).milli().max(*known);
        }
    }
    let family = Family::<Labels, Real>::default();
    for ((pool, resource), milli) in most {
        let labels =
            [("node_pool", pool), ("resource", resource)].map(|(key, it)| (key, it.escape_default().to_string()));
        family.get_or_create(&labels).set(milli as f64 / 1000.0);
    }
    family
}
