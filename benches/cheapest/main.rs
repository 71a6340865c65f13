//! Remakes reports/cheapest.md: `cargo bench --bench cheapest -- TRACE`. It needs Go, or `KARPENTER_PEER`.
//!
//! TRACE is `openb_pod_list_default.csv` of Alibaba's cluster-trace-gpu-v2023. Without it, that row is left out.

mod plot;
#[allow(dead_code)]
#[path = "../../tests/it/support/shapes.rs"]
mod shapes;
mod solvers;
mod trace;

use std::{fmt::Write, ops::RangeInclusive, path::Path};

use itertools::Itertools;
use serde_json::Value;
use shapes::{Recipe, Shape};
use solvers::{Solvers, number};

/// The search was tuned on other seeds.
const SEEDS: RangeInclusive<u64> = 101..=105;
/// The shapes to plan, and whether Karpenter takes no more than seconds for them.
const PLANS: [(Shape, usize, bool); 7] = [
    (Shape::Planted, 2_000, true),
    (Shape::Services, 2_000, true),
    (Shape::Services, 5_000, true),
    (Shape::Services, 20_000, false),
    (Shape::Unique, 2_000, true),
    (Shape::Unique, 20_000, true),
    (Shape::Mixed, 1_000, true),
];
/// Karpenter's runs differ, so a suggestion is tried this often.
const TRIES: usize = 3;

#[derive(Default)]
struct Page {
    plans: String,
    patches: String,
    migrations: String,
    bars: Vec<plot::Bars>,
    curves: Vec<plot::Curve>,
}

fn main() {
    let (solvers, mut page) = (Solvers::new(), Page::default());
    for (shape, pods, against_karpenter) in PLANS {
        let clusters = SEEDS.map(|seed| Recipe { seed, ..shape.of(pods) }.items()).collect_vec();
        page.plan(&solvers, &format!("{shape:?} {pods}").to_lowercase(), &clusters, against_karpenter);
    }
    if let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with('-')) {
        let cluster = trace::cluster(Path::new(&path));
        let pods = cluster.iter().filter(|item| item["kind"] == "Pod").count();
        page.plan(&solvers, &format!("Alibaba {pods}"), &[cluster], true);
    }
    page.consolidate(&solvers);
    let reports = Path::new(env!("CARGO_MANIFEST_DIR")).join("reports");
    let text = include_str!("page.md")
        .replace("{plans}", &page.plans)
        .replace("{patches}", &page.patches)
        .replace("{migrations}", &page.migrations)
        .replace("{cores}", &std::thread::available_parallelism().unwrap().to_string());
    std::fs::create_dir_all(&reports).unwrap();
    plot::draw(&reports.join("cheapest.svg"), &page.bars, &page.curves);
    std::fs::write(reports.join("cheapest.md"), text).unwrap();
}

fn percent_above(cost: f64, bound: f64) -> f64 {
    100.0 * (cost / bound - 1.0)
}

fn seconds(result: &Value) -> f64 {
    number(&result["timings"], "solveSeconds")
}

impl Page {
    /// The first cluster is compared with Karpenter. All count towards the worst gap.
    fn plan(&mut self, solvers: &Solvers, name: &str, clusters: &[Vec<Value>], against_karpenter: bool) {
        let results = clusters.iter().map(|cluster| solvers.cheapest("plan", cluster)).collect_vec();
        let above = |result: &Value| percent_above(number(result, "hourlyCost"), number(result, "lowerBound"));
        let (ours, worst) = (&results[0], results.iter().map(above).fold(0.0, f64::max));
        let (cost, bound) = (number(ours, "hourlyCost"), number(ours, "lowerBound"));
        write!(
            self.plans,
            "| {name} | {bound:.2} | {cost:.2} | **{:.2}%** | {worst:.2}% | {:.2} ",
            above(ours),
            seconds(ours)
        )
        .unwrap();
        if !against_karpenter {
            return writeln!(self.plans, "| | | |").unwrap();
        }
        let theirs = solvers.karpenter("plan", &clusters[0]);
        assert_eq!(
            ours["placements"].as_array().map(Vec::len),
            theirs["placements"].as_array().map(Vec::len),
            "{name}"
        );
        let their_cost = number(&theirs, "hourlyCost");
        writeln!(
            self.plans,
            "| {their_cost:.2} | {:.1}% | {:.2} |",
            percent_above(their_cost, bound),
            seconds(&theirs)
        )
        .unwrap();
        let patched = self.patch(solvers, name, clusters[0].clone(), ours, their_cost).unwrap_or(their_cost);
        self.bars.push((name.into(), [their_cost, patched, cost].map(|cost| percent_above(cost, bound))));
    }

    /// What the real Karpenter comes to with every suggestion applied, if there is any.
    fn patch(
        &mut self,
        solvers: &Solvers,
        name: &str,
        mut cluster: Vec<Value>,
        ours: &Value,
        unpatched: f64,
    ) -> Option<f64> {
        let suggestions = ours["suggestions"].as_array()?;
        let (before, after) =
            (number(suggestions.first()?, "hourlyCostBefore"), number(suggestions.last()?, "hourlyCostAfter"));
        for suggestion in suggestions {
            let is_named =
                |item: &&mut Value| item["kind"] == "NodePool" && item["metadata"]["name"] == suggestion["nodePool"];
            let path = "/spec/template/spec/requirements";
            *cluster.iter_mut().find(is_named)?.pointer_mut(path)? = suggestion["patch"].pointer(path)?.clone();
        }
        let costs = (0..TRIES).map(|_| number(&solvers.karpenter("plan", &cluster), "hourlyCost"));
        let costs = costs.sorted_by(f64::total_cmp).collect_vec();
        let (changes, least, most) =
            (suggestions.iter().filter_map(|it| it["change"].as_str()).join("; "), costs[0], costs[TRIES - 1]);
        let share = 100.0 * (unpatched - costs[TRIES / 2]) / (unpatched - number(ours, "hourlyCost"));
        writeln!(
            self.patches,
            "| {name} | {changes} | {before:.2} | {after:.2} | {unpatched:.2} | {least:.2} to {most:.2} | {share:.0}% |"
        )
        .unwrap();
        Some(costs[TRIES / 2])
    }

    fn consolidate(&mut self, solvers: &Solvers) {
        let mut totals = [0.0; 8];
        for seed in SEEDS {
            let cluster = Recipe { seed, ..Shape::Running.of(1_000) }.items();
            let (ours, theirs) =
                (solvers.cheapest("consolidate", &cluster), solvers.karpenter("consolidate", &cluster));
            let moved = |result: &Value| {
                let moves =
                    result["actions"].as_array().unwrap().iter().flat_map(|action| action["moves"].as_array().unwrap());
                moves.map(|it| it["pod"].to_string()).collect_vec()
            };
            assert!(moved(&ours).iter().all_unique());
            let [before, bound, after] =
                ["hourlyCostBefore", "lowerBound", "hourlyCostAfter"].map(|key| number(&ours, key));
            let [our_moves, their_moves] = [&ours, &theirs].map(|result| moved(result).len() as f64);
            let row = [
                before,
                bound,
                after,
                our_moves,
                seconds(&ours),
                number(&theirs, "hourlyCostAfter"),
                their_moves,
                seconds(&theirs),
            ];
            totals.iter_mut().zip(row).for_each(|(total, figure)| *total += figure);
            self.migration(&seed.to_string(), row);
            let stages = ours["tradeoff"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| (number(it, "evictions"), number(it, "hourlyCost")));
            let saved = |(evictions, cost): (f64, f64)| (evictions, 100.0 * (1.0 - cost / before));
            self.curves.push((stages.map(saved).collect(), saved((their_moves, row[5]))));
        }
        self.migration("Sum", totals);
    }

    fn migration(&mut self, name: &str, [before, bound, ours, moves, time, theirs, their_moves, their_time]: [f64; 8]) {
        let closed = 100.0 * (theirs - ours) / (theirs - bound);
        write!(self.migrations, "| {name} | {before:.2} | {bound:.2} | {ours:.2} | {moves} | {time:.1} ").unwrap();
        writeln!(self.migrations, "| {theirs:.2} | {their_moves} | {their_time:.1} | **{closed:.0}%** |").unwrap();
    }
}
