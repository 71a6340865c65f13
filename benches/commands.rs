//! Every stage and command through the library, and the HTTP API, on a small and a large input.
//!
//! `NODECAST_BENCH_HUGE=1` adds inputs ten times as large again.

#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::{sync::Arc, time::Duration};

use clap::ValueEnum;
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use nodecast::{
    Cluster, Settings,
    analyse::{self, OverheadFilter},
    input::{Loader, Objects},
    settings::Planner,
};
use support::{
    served::{self, Served},
    shapes::{Recipe, Shape},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times `run` on what `prepare` makes of each size of a shape.
fn measure<I, O>(
    criterion: &mut Criterion,
    name: &str,
    shape: Shape,
    large: usize,
    prepare: impl Fn(Recipe) -> I,
    run: impl Fn(&I) -> O,
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    let huge = std::env::var_os("NODECAST_BENCH_HUGE").map(|_| 10 * large);
    for pods in [200, large].into_iter().chain(huge) {
        // Made on first use, so that a filtered run does not pay for every input.
        let input = std::cell::LazyCell::new(|| prepare(shape.of(pods)));
        group.throughput(Throughput::Elements(pods as u64));
        group.bench_function(BenchmarkId::new(format!("{shape:?}").to_lowercase(), pods), |bencher| {
            let input = &*input;
            bencher.iter_with_large_drop(|| run(input));
        });
    }
}

fn shared(recipe: Recipe) -> Arc<Objects> {
    Arc::new(recipe.objects())
}

fn cluster(objects: &Arc<Objects>, planner: Planner) -> Arc<Cluster> {
    Cluster::new(objects.clone(), Settings { planner, ..Settings::default() }).unwrap()
}

fn load(criterion: &mut Criterion) {
    let read = |bytes: &Vec<u8>| {
        let mut loader = Loader::new("default");
        loader.load_bytes("input", bytes).unwrap();
        loader.finish().unwrap()
    };
    let yaml = |recipe: Recipe| serde_saphyr::to_string_multiple(&recipe.items()).unwrap().into_bytes();
    let zstd = |recipe: Recipe| zstd::encode_all(recipe.json().as_slice(), 3).unwrap();
    measure(criterion, "load/json", Shape::Running, 20_000, |recipe| recipe.json(), read);
    measure(criterion, "load/yaml", Shape::Running, 20_000, yaml, read);
    measure(criterion, "load/zstd", Shape::Running, 20_000, zstd, read);
    measure(criterion, "compile", Shape::Running, 20_000, shared, |objects| {
        analyse::overcommitted(&cluster(objects, Planner::Aware))
    });
}

fn plan(criterion: &mut Criterion) {
    for &planner in Planner::value_variants() {
        let name = format!("plan/{planner:?}").to_lowercase();
        for shape in [Shape::Services, Shape::Mixed, Shape::Unique] {
            measure(criterion, &name, shape, 5_000, shared, |objects| analyse::plan(&cluster(objects, planner)));
        }
    }
    for shape in [Shape::Selectors, Shape::Apart, Shape::Pools, Shape::Daemons, Shape::FullCatalog, Shape::Hopeless] {
        measure(criterion, "plan/aware", shape, 5_000, shared, |objects| {
            analyse::plan(&cluster(objects, Planner::Aware))
        });
    }
}

fn consolidate(criterion: &mut Criterion) {
    for &planner in Planner::value_variants() {
        let name = format!("consolidate/{planner:?}").to_lowercase();
        measure(criterion, &name, Shape::Running, 2_000, shared, |objects| {
            analyse::consolidate(&cluster(objects, planner))
        });
    }
}

fn questions(criterion: &mut Criterion) {
    let aware = |objects: &Arc<Objects>| cluster(objects, Planner::Aware);
    measure(criterion, "overhead", Shape::Daemons, 5_000, shared, |objects| {
        analyse::overhead(&aware(objects), &OverheadFilter::default())
    });
    for (name, subject) in [("explain/pod", "pod/team00/app00000-rs-00000"), ("explain/node", "node/node00000")] {
        let subject = subject.parse().unwrap();
        measure(criterion, name, Shape::Running, 5_000, shared, |objects| {
            analyse::explain(&aware(objects), &subject, "default").unwrap()
        });
    }
    let larger_daemon = Objects::from_yaml(
        "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs}, spec: {selector: {matchLabels: {app: logs}}, template: {
            metadata: {labels: {app: logs}}, spec: {containers: [{name: app, resources: {requests: {cpu: 4}}}]}}}}",
    );
    let (change, base) = (larger_daemon.unwrap(), Objects::default());
    measure(
        criterion,
        "diff",
        Shape::Running,
        2_000,
        |recipe| recipe.objects(),
        |objects| analyse::diff(objects.clone(), &change, &base, Settings::default()).unwrap(),
    );
}

fn http(criterion: &mut Criterion) {
    let serve = |recipe: Recipe| {
        let input = served::file(&String::from_utf8(recipe.json()).unwrap());
        Served::ready(&[served::arg(&input), "--savings-interval=0s"])
    };
    measure(criterion, "http/overhead", Shape::Running, 5_000, serve, |served| served.json("/v1/overhead"));
    measure(criterion, "http/metrics", Shape::Running, 5_000, serve, |served| served.get("/metrics"));
    for command in ["plan", "consolidate"] {
        let (path, body) = (format!("/v1/{command}"), served::web(100, "1"));
        measure(criterion, &format!("http/{command}"), Shape::Running, 5_000, serve, |served| {
            assert_eq!(served.post(&path, &body).0, 200);
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = load, plan, consolidate, questions, http
}
criterion_main!(benches);
