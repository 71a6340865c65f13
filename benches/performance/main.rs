//! Remakes reports/performance.md: `cargo bench --bench performance`. It needs Go, jq and GNU time.
//!
//! Each argument is a shape, such as `services`. With any, only those are measured, and the page is printed instead.

mod plot;
mod run;
#[allow(dead_code)]
#[path = "../../tests/it/support/shapes.rs"]
mod shapes;

use std::{fmt::Write, path::Path};

use run::{Bench, Measured};
use shapes::Shape::{self, *};

/// Sizes at which Karpenter needs from some seconds to some minutes.
const AGAINST_KARPENTER: [(&str, Shape, usize); 11] = [
    ("plan", Services, 20_000),
    ("plan", Services, 5_000),
    ("plan", Mixed, 5_000),
    ("plan", Unique, 20_000),
    ("plan", Selectors, 4_000),
    ("plan", Apart, 2_500),
    ("plan", Pools, 10_000),
    ("plan", Daemons, 4_000),
    ("plan", FullCatalog, 3_000),
    ("plan", Hopeless, 20_000),
    ("consolidate", Running, 1_000),
];
const GROWING: [(&str, Shape); 10] = [
    ("plan", Services),
    ("plan", Mixed),
    ("plan", Unique),
    ("plan", Selectors),
    ("plan", Apart),
    ("plan", Pools),
    ("plan", Daemons),
    ("plan", FullCatalog),
    ("plan", Hopeless),
    ("consolidate", Running),
];
const SIZES: [usize; 3] = [500, 5_000, 50_000];

fn name(shape: Shape) -> String {
    format!("{shape:?}").to_lowercase()
}

fn main() {
    let only: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |shape: Shape| only.is_empty() || only.contains(&name(shape));
    let (bench, reports) = (Bench::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("reports"));
    let (growth, lines) = growth(&bench, &wanted);
    let page = include_str!("page.md")
        .replace("{ratios}", &ratios(&bench, &wanted))
        .replace("{large}", &large(&bench, &wanted))
        .replace("{growth}", &growth)
        .replace("{machine}", &run::machine());
    if only.is_empty() {
        plot::growth(&reports.join("performance-growth.svg"), &lines);
        std::fs::write(reports.join("performance.md"), page).unwrap();
    } else {
        println!("{page}");
    }
}

fn ratios(bench: &Bench, wanted: &impl Fn(Shape) -> bool) -> String {
    let mut rows = String::new();
    for (command, shape, pods) in AGAINST_KARPENTER.into_iter().filter(|case| wanted(case.1)) {
        let input = bench.input(shape.of(pods));
        let (theirs, ours) = (bench.karpenter(&[command], &input), bench.nodecast(&[command], &input, 7));
        let (ratio, milliseconds) = (theirs.solve / ours.solve, ours.solve * 1000.0);
        let (shape, memory) = (name(shape), format!("{} | {}", theirs.megabytes, ours.megabytes));
        let costs = format!("{:.2} | {:.2}", theirs.cost, ours.cost);
        writeln!(
            rows,
            "| {command} | {shape} | {pods} | {:.1} | {milliseconds:.1} | **{ratio:.0}** | {memory} | {costs} |",
            theirs.solve
        )
        .unwrap();
    }
    rows
}

fn large(bench: &Bench, wanted: &impl Fn(Shape) -> bool) -> String {
    let mut rows = String::new();
    let mut row = |what: String, it: Measured, seconds: f64| {
        writeln!(rows, "| {what} | {seconds:.2} | {} |", it.megabytes).unwrap()
    };
    for shape in [Running, Blocked].into_iter().filter(|shape| wanted(*shape)) {
        let input = bench.input(shape.of(70_000));
        let (theirs, ours) = (
            bench.karpenter(&["consolidate", "--max-actions", "1"], &input),
            bench.nodecast(&["consolidate"], &input, 1),
        );
        row(format!("Karpenter, solving for its first action on {}, 70,000 pods", name(shape)), theirs, theirs.solve);
        row("nodecast, solving to the end with blockers ranked".into(), ours, ours.solve);
    }
    if wanted(Running) {
        let input = bench.input(Running.of(135_000));
        let (jq, ours) = (bench.jq_length(&input), bench.nodecast(&["plan"], &input, 5));
        row(
            format!("`jq length` on running, 135,000 pods ({} MB)", input.metadata().unwrap().len() / 1_000_000),
            jq,
            jq.wall,
        );
        row("`nodecast plan` on it, the whole command".into(), ours, ours.wall);
        let small = bench.nodecast(&["plan"], &Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/shop.yaml"), 7);
        row("`nodecast plan scenarios/shop.yaml` on the embedded catalog, the whole command".into(), small, small.wall);
    }
    rows
}

fn growth(bench: &Bench, wanted: &impl Fn(Shape) -> bool) -> (String, Vec<plot::Line>) {
    let (mut rows, mut lines) = (String::new(), Vec::new());
    for (command, shape) in GROWING.into_iter().filter(|case| wanted(case.1)) {
        let measured = SIZES.map(|pods| bench.nodecast(&[command], &bench.input(shape.of(pods)), 3));
        let [small, middle, large] = measured.map(|it| it.solve * 1000.0);
        let (shape, factor, megabytes) = (name(shape), large / middle, measured[2].megabytes);
        writeln!(rows, "| {command} | {shape} | {small:.1} | {middle:.1} | {large:.0} | {factor:.1} | {megabytes} |")
            .unwrap();
        lines.push((
            format!("{command} {shape}"),
            SIZES.into_iter().map(|pods| pods as f64).zip([small, middle, large]).collect(),
        ));
    }
    (rows, lines)
}
