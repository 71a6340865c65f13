//! `serve`: a view of a cluster that is kept current, the HTTP API on it, and the bridge.
//!
//! Watches write to a `Mirror`. Background jobs turn that into a `View`, which
//! requests read without a lock. Whatever takes long runs on threads of low priority, and has a deadline.

mod api;
pub mod bridge;
mod metrics;
mod mirror;
mod openapi;
mod sketch;
mod solver;
mod survey;
mod view;
mod what_if;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, serve::ListenerExt};
use tokio::{net::TcpListener, runtime::Builder, sync::watch};

use self::{mirror::Mirror, solver::Solver, view::View};
use crate::{
    Error, Result, Settings,
    analyse::Bridged,
    input::{
        Objects,
        live::{Connection, Discovery},
    },
};

/// How long requests in flight, and the handing back of the Lease, may delay the end.
const GRACE: Duration = Duration::from_secs(3);

/// How the sidecar listens, and what it allows.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Serving")]
pub struct Options {
    /// Where the API, the probes and the metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8484")]
    pub listen: SocketAddr,
    /// A second listener, with only the probes and the metrics
    #[arg(long, value_name = "ADDR")]
    pub metrics_listen: Option<SocketAddr>,
    /// The largest body of a what-if
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    pub max_body: usize,
    /// The most replicas that the workloads of a what-if may ask for together
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_replicas: u64,
    /// How many solves run at once. Each holds a model of the whole cluster
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_solves: u16,
    /// How long a what-if may take, its wait included
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub solve_timeout: Duration,
    /// The least pause between two measurements of the savings available, or 0s for none at all
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub savings_interval: Duration,
    /// How long the API server may be out of reach before answers say that they are stale
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub stale_after: Duration,
}

fn duration(text: &str) -> Result<Duration, String> {
    let signed: jiff::SignedDuration = text.parse().map_err(|_| "give a duration such as 500ms, 30s or 5m")?;
    let most = Duration::from_hours(24);
    Duration::try_from(signed).ok().filter(|it| *it <= most).ok_or_else(|| "it must be from 0s to 24h".into())
}

/// Turns objects into the settings to use on them.
pub type Configure = Box<dyn Fn(&Objects) -> Result<Settings> + Send + Sync>;

/// What is served.
pub struct Source {
    /// The objects of the input files, which are applied over the cluster's.
    pub files: Objects,
    /// The cluster, if there is one.
    pub live: Option<Connection>,
    /// What to bridge in that cluster, if anything.
    pub bridge: Option<Bridged>,
    /// The namespace of posted objects that name none.
    pub namespace: String,
    /// The settings.
    pub configure: Configure,
}

/// What requests and background jobs share.
struct Sidecar {
    options: Options,
    source: Source,
    mirror: Mirror,
    view: View,
    solver: Solver,
    counters: metrics::Counters,
}

/// Serves until SIGTERM or SIGINT.
pub fn serve(options: Options, mut source: Source) -> Result<()> {
    use_small_pages();
    let mirror = Mirror::new(std::mem::take(&mut source.files), source.live.is_some());
    let solver = Solver::new(options.max_solves.into())?;
    let sidecar =
        Arc::new(Sidecar { options, source, mirror, solver, view: View::default(), counters: Default::default() });
    if sidecar.source.live.is_none() {
        // Files never get better, so what is wrong with them is an error now.
        view::refresh_rows(&sidecar)?;
    }
    // Watches have threads of their own, so that decoding a list never delays an answer.
    let runtime = |name, threads| {
        let runtime = Builder::new_multi_thread().worker_threads(threads).thread_name(name).enable_all().build();
        runtime.map_err(|source| Error::Io { file: "threads".into(), source })
    };
    let (requests, watches) = (runtime("requests", 2)?, runtime("watches", 1)?);
    let outcome = requests.block_on(run(sidecar, watches.handle()));
    [requests, watches].into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    outcome
}

/// Huge pages speed up a command that ends, but keep freed memory resident in a process that does not.
fn use_small_pages() {
    // SAFETY: the call takes no pointer, and changes only how the kernel backs this process's memory.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize);
    }
}

async fn run(sidecar: Arc<Sidecar>, watches: &tokio::runtime::Handle) -> Result<()> {
    let (stop, stopped) = watch::channel(false);
    let signal = termination().map_err(|source| Error::Io { file: "signals".into(), source })?;
    let mut graceful = vec![listen(sidecar.options.listen, api::everything(&sidecar), stopped.clone()).await?];
    if let Some(address) = sidecar.options.metrics_listen {
        graceful.push(listen(address, api::probes(&sidecar), stopped.clone()).await?);
    }
    if let Some(connection) = sidecar.source.live.clone() {
        let client = finished(watches.spawn(async move { connection.client().await })).await?;
        let discovery = Arc::new(Discovery::new(client));
        watches.spawn(mirror::keep_current(sidecar.clone(), discovery.clone()));
        if let Some(bridged) = sidecar.source.bridge.clone() {
            graceful.push(watches.spawn(bridge::keep_in_step(sidecar.clone(), discovery, bridged, stopped)));
        }
    }
    let jobs = [
        tokio::spawn(view::keep_rows(sidecar.clone())),
        tokio::spawn(survey::keep_survey(sidecar.clone())),
        tokio::spawn(survey::keep_savings(sidecar.clone())),
    ];
    tokio::select! {
        () = signal => tracing::info!("stopping"),
        (ended, ..) = futures_util::future::select_all(jobs) => {
            return Err(Error::Usage(format!("a background job of the sidecar ended: {ended:?}")));
        }
    }
    stop.send_replace(true);
    drop(tokio::time::timeout(GRACE, futures_util::future::join_all(graceful)).await);
    Ok(())
}

async fn listen(
    address: SocketAddr,
    routes: Router,
    mut stopped: watch::Receiver<bool>,
) -> Result<tokio::task::JoinHandle<()>> {
    let unusable = |source| Error::Io { file: address.to_string(), source };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    tracing::info!("listening on http://{}", listener.local_addr().map_err(unusable)?);
    let server = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes);
    Ok(tokio::spawn(async { drop(server.with_graceful_shutdown(async move { drop(stopped.changed().await) }).await) }))
}

/// The result of a task. Its panic becomes the caller's.
async fn finished<T>(task: tokio::task::JoinHandle<T>) -> T {
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Tasks are only cancelled when the process ends.
        Err(Err(_)) => std::future::pending().await,
    }
}

#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
