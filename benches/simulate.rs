//! A day of a running cluster, in which every Deployment swings by half either way in steps of five minutes.

#[allow(dead_code)]
#[path = "../tests/it/support/shapes.rs"]
mod shapes;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use nodecast::{Settings, input::Loader, simulate::Sweep};
use shapes::Shape;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DAY: &str = "
apiVersion: nodecast/v1
kind: Scenario
metadata: {name: day}
duration: 24h
events: [{at: 0s, load: {workload: Deployment/*, swing: 0.5, period: 24h, step: 5m}}]
";

fn day(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("day");
    group.sampling_mode(SamplingMode::Flat).sample_size(10).warm_up_time(Duration::from_secs(1));
    for pods in [1_000, 10_000] {
        let objects = std::cell::LazyCell::new(|| {
            let mut loader = Loader::onto(Shape::Running.of(pods).objects(), "default");
            loader.load_bytes("day.yaml", DAY.as_bytes()).unwrap();
            loader.finish().unwrap()
        });
        group.bench_function(BenchmarkId::new("running", pods), |bencher| {
            let objects = &*objects;
            bencher.iter(|| Sweep::of(objects, "default", &|_| Ok(Settings::default())).unwrap().run(None).unwrap());
        });
    }
}

criterion_group!(benches, day);
criterion_main!(benches);
