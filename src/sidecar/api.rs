//! The routes, and those answers that need no solve.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Query, State, rejection::QueryRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Serialize;
use tokio::sync::Semaphore;

use super::{Sidecar, metrics, openapi, survey::Survey, view::Rows, what_if};
use crate::analyse::{Overcommitted, OverheadFilter, OverheadRow};

/// Writing out a whole pool takes milliseconds, so it is done aside, and only so many at once.
static LONG_ANSWERS: Semaphore = Semaphore::const_new(2);

/// The body of every refusal.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Problem {
    #[serde(skip)]
    status: StatusCode,
    /// What is wrong.
    error: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self { status, error: error.to_string() }
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let is_passing = matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        (self.status, is_passing.then_some([(header::RETRY_AFTER, "1")]), Json(&self)).into_response()
    }
}

/// The probes and the metrics.
pub fn probes(sidecar: &Arc<Sidecar>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics::scrape))
        .with_state(sidecar.clone())
}

/// Those, and the API.
pub fn everything(sidecar: &Arc<Sidecar>) -> Router {
    Router::new()
        .route("/v1/overhead", get(overhead).post(what_if::overhead))
        .route("/v1/plan", post(what_if::plan))
        .route("/v1/consolidate", post(what_if::consolidate))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such path; /openapi.json lists them"))
        .with_state(sidecar.clone())
        .merge(probes(sidecar))
}

impl Sidecar {
    /// What answers are made from, once it is there.
    pub fn ready(&self) -> Result<(Arc<Rows>, Arc<Survey>), Problem> {
        self.view.rows.load_full().zip(self.view.survey.load_full()).ok_or_else(|| {
            let why = self.lag().map_or("the cluster is still being read".into(), |(_, why)| why);
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {why}"))
        })
    }
}

/// A stale view stays ready: every replica would be stale together, and an old answer beats none.
async fn readiness(State(sidecar): State<Arc<Sidecar>>) -> Result<String, Problem> {
    sidecar.ready().map(|_| sidecar.staleness().unwrap_or_else(|| "ok".into()) + "\n")
}

/// [`crate::analyse::Overhead`], borrowed from the view.
#[derive(Serialize)]
struct OverheadAnswer<'a> {
    rows: Vec<&'a OverheadRow>,
    overcommitted: Vec<&'a Overcommitted>,
    assumptions: &'a [String],
    warnings: Vec<&'a String>,
}

async fn overhead(
    State(sidecar): State<Arc<Sidecar>>,
    filter: Result<Query<OverheadFilter>, QueryRejection>,
) -> Result<Response, Problem> {
    let (filter, (rows, survey), staleness) = (without_blanks(filter?.0), sidecar.ready()?, sidecar.staleness());
    let is_short = filter.instance_type.is_some();
    let write = move || {
        let matching: Vec<_> = rows.matching(&filter).collect();
        let mismatch = matching.is_empty().then(|| filter.why_nothing_matches(rows.pools.iter())).flatten();
        let answer = OverheadAnswer {
            rows: matching,
            overcommitted: survey.overcommitted(&filter),
            assumptions: &rows.assumptions,
            warnings: staleness.iter().chain(&survey.warnings).chain(&mismatch).collect(),
        };
        json(&answer)
    };
    if is_short {
        return Ok(write());
    }
    let turn = LONG_ANSWERS.acquire().await;
    Ok(super::finished(tokio::task::spawn_blocking(move || (write(), turn))).await.0)
}

/// `?nodePool=&instanceType=` asks for everything.
pub fn without_blanks(filter: OverheadFilter) -> OverheadFilter {
    let [node_pool, instance_type] = [filter.node_pool, filter.instance_type].map(|it| it.filter(|it| !it.is_empty()));
    OverheadFilter { node_pool, instance_type }
}

/// As [`Json`], which writes through a slower buffer.
pub fn json(answer: &impl Serialize) -> Response {
    let mut body = Vec::with_capacity(2048);
    match serde_json::to_writer(&mut body, answer) {
        Ok(()) => {
            ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], body).into_response()
        }
        Err(error) => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
    }
}
