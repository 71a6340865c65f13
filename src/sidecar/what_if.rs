//! Questions about the served cluster with some manifests applied. They change nothing.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{Query, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::{
    Sidecar,
    api::{Problem, json, without_blanks},
    solver::Unsolved,
};
use crate::{
    Cluster, Error, Result,
    analyse::{self, OverheadFilter},
    input::{Loader, Objects, snapshot},
    settings::Planner,
};

/// What messages call the manifests.
const BODY: &str = "the request";
/// The what-ifs that are being received, waiting or solved. Each holds its body.
static ADMITTED: Semaphore = Semaphore::const_new(16);
/// The fields by which a few bytes can ask for any number of pods.
const COUNTS: [&str; 6] = ["replicas", "parallelism", "minReplicas", "minReplicaCount", "shards", "percentage"];

#[derive(Deserialize)]
struct Choice {
    planner: Option<Planner>,
}

pub async fn plan(State(sidecar): State<Arc<Sidecar>>, request: Request) -> Response {
    answer(sidecar, "plan", request, |cluster| analyse::plan(cluster).result).await
}

pub async fn consolidate(State(sidecar): State<Arc<Sidecar>>, request: Request) -> Response {
    answer(sidecar, "consolidate", request, |cluster| analyse::consolidate(cluster).result).await
}

pub async fn overhead(State(sidecar): State<Arc<Sidecar>>, request: Request) -> Result<Response, Problem> {
    let filter = without_blanks(Query::<OverheadFilter>::try_from_uri(request.uri())?.0);
    Ok(answer(sidecar, "overhead", request, move |cluster| analyse::overhead(cluster, &filter).result).await)
}

async fn answer<T: Serialize>(
    sidecar: Arc<Sidecar>,
    question: &'static str,
    request: Request,
    solve: impl FnOnce(&Arc<Cluster>) -> T + Send + 'static,
) -> Response {
    let started = Instant::now();
    let response = try_answer(&sidecar, request, solve).await.into_response();
    tracing::info!(status = response.status().as_u16(), took = ?started.elapsed(), "answered a what-if of {question}");
    sidecar.counters.count_what_if(question, response.status());
    response
}

async fn try_answer<T: Serialize>(
    sidecar: &Arc<Sidecar>,
    request: Request,
    solve: impl FnOnce(&Arc<Cluster>) -> T + Send + 'static,
) -> Result<Response, Problem> {
    let deadline = Instant::now() + sidecar.options.solve_timeout;
    let planner = Query::<Choice>::try_from_uri(request.uri())?.planner;
    sidecar.ready()?;
    let busy = |_| Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many what-ifs are waiting");
    let _admitted = ADMITTED.try_acquire().map_err(busy)?;
    let body = tokio::time::timeout_at(deadline.into(), receive(request, sidecar.options.max_body)).await;
    let body = body.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))??;
    let shared = sidecar.clone();
    let prepare = move || {
        let mut objects = shared.mirror.copy(Objects::clone);
        objects.warnings.extend(shared.staleness());
        move || {
            let objects = apply(&shared, objects, &body)?;
            Ok(json(&solve(&shared.cluster(objects, planner, Some(deadline))?)))
        }
    };
    sidecar.solver.run(deadline, prepare).await.map_err(|why| match why {
        Unsolved::OutOfTime => Problem::new(StatusCode::GATEWAY_TIMEOUT, why),
        Unsolved::Crashed => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, why),
        Unsolved::Refused(_) => Problem::new(StatusCode::BAD_REQUEST, why),
    })
}

/// The body, which must be text: a compressed one could grow far past its limit.
async fn receive(request: Request, most: usize) -> Result<String, Problem> {
    let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.try_next().await.map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))? {
        if body.len() + chunk.len() > most {
            let problem = format!("the body is larger than the {most} bytes of --max-body");
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, problem));
        }
        body.extend_from_slice(&chunk);
    }
    String::from_utf8(body).map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body must be YAML or JSON in UTF-8"))
}

fn apply(sidecar: &Sidecar, served: Objects, body: &str) -> Result<Objects> {
    if body.trim().is_empty() {
        return Ok(served);
    }
    let load_onto = |objects| {
        let mut loader = Loader::onto(objects, &sidecar.source.namespace);
        loader.load_bytes(BODY, body.as_bytes()).and_then(|()| loader.finish())
    };
    // Pods are made before any deadline is looked at, and what they take is memory.
    let (asked, most) = (replicas_in(&load_onto(Objects::default())?), sidecar.options.max_replicas);
    if asked > most {
        return Err(Error::Usage(format!("{BODY} asks for {asked} replicas, and --max-replicas is {most}")));
    }
    load_onto(served)
}

fn replicas_in(objects: &Objects) -> u64 {
    fn sum(value: &Value) -> u64 {
        let of_field = |(key, value): (&String, &Value)| match value.as_u64() {
            Some(count) if COUNTS.contains(&key.as_str()) => count,
            _ => sum(value),
        };
        let fields = value.as_object().into_iter().flatten().map(of_field);
        fields.chain(value.as_array().into_iter().flatten().map(sum)).fold(0, u64::saturating_add)
    }
    let mut written = Vec::new();
    let slim = snapshot::write(objects, jiff::Timestamp::UNIX_EPOCH, &mut written);
    slim.ok().and_then(|()| serde_json::from_slice(&written).ok()).map_or(u64::MAX, |slim| sum(&slim))
}
