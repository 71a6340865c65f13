//! `run`, for a reader.

use itertools::Itertools;

use super::{
    Block, Document, Report,
    visual::{Chart, Visual},
};
use crate::{
    analyse::NodeFill,
    api::{Money, Time},
    simulate::{Comparison, Detail, Point, Run, Runs, VariantMeans},
    wording::{count, dollars, number},
};

fn money(amount: f64) -> String {
    if amount < 1.0 { dollars(Money::from_dollars(amount)) } else { format!("${amount:.2}") }
}

fn whole(figure: u64) -> String {
    number(figure as usize)
}

/// `26:05:00`.
fn clock(seconds: i64) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

impl Report for Runs {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        self.compose(false)
    }

    fn illustrate(&self, document: &mut Document, _: &[NodeFill]) {
        *document = self.compose(true);
    }
}

impl Runs {
    fn compose(&self, illustrated: bool) -> Document {
        let scenarios = self.scenarios.chunk_by(Run::is_beside).collect_vec();
        let mut document = Document::new(self.headline(&scenarios));
        if let [only] = scenarios.as_slice() {
            only[0].description.iter().for_each(|description| document.text(description));
        }
        let failures = self.scenarios.iter().filter(|run| !run.passed);
        document.list(
            "Failed",
            failures.map(|run| {
                (format!("{}, seed {}", run.title(), run.seed), run.failures.iter().map(ToString::to_string).collect())
            }),
        );
        for runs in &scenarios {
            if scenarios.len() > 1 {
                let verdict = if runs.iter().all(|run| run.passed) { "" } else { " (failed)" };
                document.blocks.push(Block::Heading(format!("{}{verdict}", answer(runs).trim_end_matches('.'))));
                runs[0].description.iter().filter(|_| illustrated).for_each(|description| document.text(description));
            }
            describe(&mut document, runs, illustrated, scenarios.len() == 1);
        }
        if let Some(shard) = self.shard {
            document.note(format!(
                "This is shard {}/{} alone. `run --merge` joins the JSON of all.",
                shard.index, shard.of
            ));
        }
        document
    }

    fn headline(&self, scenarios: &[&[Run]]) -> String {
        let failed = self.scenarios.iter().map(|run| run.failures.len()).sum();
        match scenarios {
            _ if failed > 0 => format!("{} failed.", count(failed, "expectation")),
            [only] => answer(only),
            all => format!("{} passed, in {}.", count(all.len(), "scenario"), count(self.scenarios.len(), "run")),
        }
    }
}

/// What a scenario comes to, in a sentence.
fn answer(runs: &[Run]) -> String {
    let (name, time, variants) = (&runs[0].name, Time(runs[0].duration_seconds), Comparison::of(runs).variants);
    let cheapest = variants.iter().min_by(|a, b| a.total_cost.total_cmp(&b.total_cost)).unwrap_or(&variants[0]);
    let (cost, evictions) = (money(cheapest.total_cost), count(cheapest.evictions.round() as usize, "eviction"));
    let left = runs.iter().filter(|run| run.variant == cheapest.variant).map(|run| run.at_end.pending_pods).max();
    let left = left
        .filter(|pods| *pods > 0)
        .map_or(String::new(), |pods| format!(" and {} left pending", count(pods as usize, "pod")));
    match cheapest.variant.as_ref().filter(|_| cheapest.saving > 0.0) {
        Some(variant) => {
            let share = 100.0 * cheapest.saving / (cheapest.total_cost + cheapest.saving);
            format!(
                "{name}: {variant} costs least, {cost} in {time} ({share:.0}% below the dearest), with {evictions}{left}."
            )
        }
        None => format!("{name}: {cost} in {time}, with {evictions}{left}."),
    }
}

fn describe(document: &mut Document, runs: &[Run], illustrated: bool, alone: bool) {
    let variants = runs.chunk_by(|a, b| a.variant == b.variant).collect_vec();
    let shown =
        variants.iter().filter_map(|runs| runs.iter().find_map(|run| Some((run, run.detail.as_ref()?)))).collect_vec();
    match runs {
        [only] if illustrated => document.show(tiles(only)),
        _ => side_by_side(document, runs, &variants),
    }
    if illustrated && !shown.is_empty() {
        document.show(charts(&shown));
    }
    for (index, (run, detail)) in shown.iter().enumerate() {
        let folded = illustrated && (shown.len() > 1 || !alone);
        if folded {
            document.show(Visual::Fold(format!("{}, seed {}", run.title(), run.seed), alone && index == 0));
        }
        let pending = detail
            .pending
            .iter()
            .map(|it| (format!("{}: {}", it.owner, count(it.pods, "pod")), vec![it.detail.clone()]));
        document.list(format!("Pending at the end of {}", run.title()), pending);
        if illustrated {
            document.map("Nodes at the end", &detail.nodes);
            document.log(
                "Time",
                detail
                    .decisions
                    .iter()
                    .map(|it| [clock(it.at), it.kind.clone(), it.subject.clone(), it.detail.clone()]),
            );
        }
        if illustrated && detail.decisions_omitted > 0 {
            document.note(format!("{} later decisions were not kept.", number(detail.decisions_omitted)));
        }
        if folded {
            document.show(Visual::Unfold);
        }
    }
}

fn side_by_side(document: &mut Document, runs: &[Run], variants: &[&[Run]]) {
    let row = |(it, runs): (&VariantMeans, &&[Run])| {
        let (least, most) = it.cost_range;
        let range = if least < most { format!(" ({} to {})", money(least), money(most)) } else { String::new() };
        let mean = |figure: f64| if it.seeds > 1 { format!("{figure:.1}") } else { whole(figure as u64) };
        let at_end = |figure: fn(&Run) -> u64| mean(runs.iter().map(figure).sum::<u64>() as f64 / runs.len() as f64);
        vec![
            it.variant.clone().unwrap_or_else(|| runs[0].name.clone()),
            money(it.total_cost) + &range,
            mean(it.launches),
            mean(it.evictions),
            it.evictions_per_dollar_saved.map_or("-".into(), |rate| format!("{rate:.1}")),
            Time(it.pending_pod_seconds.round() as i64).to_string(),
            at_end(|run| run.at_end.nodes),
            at_end(|run| run.at_end.pending_pods),
        ]
    };
    let titles =
        ["Run", ">Cost", ">Launches", ">Evictions", ">Evictions/$ saved", ">Pods waited", ">Final nodes", ">Pending"];
    document.table("", &titles, Comparison::of(runs).variants.iter().zip(variants).map(row));
    if variants[0].len() > 1 {
        document.note(format!("Means of {}.", count(variants[0].len(), "seed")));
    }
}

fn tiles(run: &Run) -> Visual {
    let totals = &run.totals;
    Visual::Tiles(vec![
        (money(totals.total_cost), "in all"),
        (whole(totals.launches), "launches"),
        (whole(totals.evictions), "evictions"),
        (Time(totals.pending_pod_seconds as i64).to_string(), "that pods waited"),
        (whole(run.at_end.nodes), "nodes at the end"),
        (whole(run.at_end.pending_pods), "pods pending at the end"),
    ])
}

fn charts(runs: &[(&Run, &Detail)]) -> Visual {
    let steps = runs[0].1.timeline.iter().map(|point| Time(point.at).to_string()).collect_vec();
    let ticks = (0..=4).map(|quarter| Time(runs[0].0.duration_seconds * quarter / 4).to_string()).collect_vec();
    let chart = |title, unit, figure: fn(&Point) -> f64| {
        let lines = runs.iter().map(|(_, detail)| detail.timeline.iter().map(figure).collect()).collect_vec();
        Chart::new(title, unit, &steps, ticks.clone(), &lines)
    };
    let charts = vec![
        chart("Cost an hour", "$", |point| point.hourly_cost),
        chart("Nodes", "", |point| point.nodes as f64),
        chart("Pending pods", "", |point| point.pending_pods as f64),
    ];
    Visual::Charts(charts, runs.iter().filter_map(|(run, _)| run.variant.clone()).collect())
}
