//! What only a page can show: figures at a glance, charts, a map of the nodes and a list to filter.

use itertools::Itertools;

use super::{Block, Document};
use crate::{
    analyse::{NodeFill, Shares},
    api::Money,
    wording::{count, dollars},
};

/// A part of a page that other formats leave out.
#[derive(Clone, Debug, PartialEq)]
pub enum Visual {
    /// Figures, each with its caption.
    Tiles(Vec<(String, &'static str)>),
    /// Charts side by side, and the names of their lines.
    Charts(Vec<Chart>, Vec<String>),
    /// Nodes by zone.
    Map(Vec<Zone>),
    /// Decisions: what the first column holds, the kinds with their counts, and each row's time, kind, subject and reason.
    Log(&'static str, Vec<(String, usize)>, Vec<[String; 4]>),
    /// Starts a part that opens and closes, and says whether it is open at first.
    Fold(String, bool),
    /// Ends that part.
    Unfold,
}

/// Stepped lines from zero up.
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// What it shows.
    pub title: &'static str,
    /// The labels of its grid lines, from the top.
    pub levels: [String; 3],
    /// The labels along the bottom.
    pub ticks: Vec<String>,
    /// For each line, an SVG path in a square of 1,000.
    pub paths: Vec<String>,
    /// For the pointer: what each step is called, then each line's values. Lines are apart by `|`, entries by `,`.
    pub readings: String,
}

/// The nodes of one zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Zone {
    /// Its name.
    pub name: String,
    /// How many nodes it has, and their cost.
    pub summary: String,
    /// The nodes, the largest first.
    pub bars: Vec<Bar>,
}

/// One node.
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    /// Its name and type.
    pub label: String,
    /// All about it, for a tooltip.
    pub title: String,
    /// For cpu and for memory, the percentages at which the shares that are not free end.
    pub stops: [[i128; 4]; 2],
    /// Whether it holds more than it has room for.
    pub overcommitted: bool,
}

impl Chart {
    /// Each line has a value for each step.
    pub(super) fn new(
        title: &'static str,
        unit: &str,
        steps: &[String],
        ticks: Vec<String>,
        lines: &[Vec<f64>],
    ) -> Self {
        let highest = lines.iter().flatten().copied().fold(0.0, f64::max);
        let least = if unit.is_empty() { 2.0 } else { 0.02 };
        let magnitude = 10f64.powf(highest.max(least).log10().floor());
        let round = [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0].map(|it| it * magnitude);
        // Counts get a top whose half is whole.
        let fits = |top: &f64| *top >= highest.max(least) && (!unit.is_empty() || top % 2.0 == 0.0);
        let top = round.into_iter().find(fits).unwrap_or(highest);
        let show = |value: f64| format!("{unit}{}", (value * 1e4).round() / 1e4);
        let path = |line: &Vec<f64>| {
            let corners = line
                .iter()
                .enumerate()
                .map(|(at, it)| ((1000.0 - 1000.0 * it / top).round(), (at + 1) * 1000 / line.len()));
            corners.enumerate().map(|(at, (y, x))| format!("{}{y}H{x}", if at == 0 { "M0 " } else { "V" })).join("")
        };
        let values = lines.iter().map(|line| line.iter().map(|it| show(*it)).join(","));
        Self {
            title,
            levels: [top, top / 2.0, 0.0].map(show),
            ticks,
            paths: lines.iter().map(path).collect(),
            readings: [steps.join(",")].into_iter().chain(values).join("|"),
        }
    }
}

impl Bar {
    fn of(node: &NodeFill) -> Self {
        let stops = |shares: Shares| {
            let shares = shares.map(|share| i128::from(share.max(0)));
            [1, 2, 3, 4].map(|end| 100 * shares[..end].iter().sum::<i128>() / shares.iter().sum::<i128>().max(1))
        };
        let split = |shares: Shares, unit: &str| {
            let names = ["reserved", "native daemons", "Kruise daemons", "workloads", "free"];
            shares.iter().zip(names).map(|(share, name)| format!("{name} {share}{unit}")).join(", ")
        };
        let NodeFill { name, node_pool, instance_type, capacity_type, .. } = node;
        Self {
            label: format!("{instance_type} {name}"),
            title: format!(
                "{name}: {instance_type} {capacity_type} of {node_pool}, {} an hour\ncpu: {}\nmemory: {}",
                dollars(node.hourly_cost),
                split(node.cpu, "m"),
                split(node.memory, "Mi")
            ),
            stops: [node.cpu, node.memory].map(stops),
            overcommitted: node.cpu[4] < 0 || node.memory[4] < 0,
        }
    }
}

impl Document {
    pub(super) fn show(&mut self, visual: Visual) {
        self.blocks.push(Block::Visual(visual));
    }

    /// Puts something after the opening sentences.
    pub(super) fn lead_with(&mut self, visuals: impl IntoIterator<Item = Visual>) {
        let at = self.blocks.iter().take_while(|block| matches!(block, Block::Text(_))).count();
        self.blocks.splice(at..at, visuals.into_iter().map(Block::Visual));
    }

    /// Puts a map after the opening sentences and figures.
    pub(super) fn lead_with_map(&mut self, heading: &str, nodes: &[NodeFill]) {
        let opening = self.blocks.iter().take_while(|block| matches!(block, Block::Text(_) | Block::Visual(_))).count();
        let rest = self.blocks.split_off(opening);
        self.map(heading, nodes);
        self.blocks.extend(rest);
    }

    pub(super) fn map(&mut self, heading: &str, nodes: &[NodeFill]) {
        let zones = nodes.iter().into_group_map_by(|node| &node.zone).into_iter().sorted_by_key(|(zone, _)| *zone);
        let zones = zones.map(|(zone, mut nodes)| {
            nodes.sort_by_key(|node| (std::cmp::Reverse(node.hourly_cost), &node.name));
            let cost = dollars(nodes.iter().map(|node| node.hourly_cost).sum::<Money>());
            Zone {
                name: if zone.is_empty() { "no zone".into() } else { zone.to_string() },
                summary: format!("{}, {cost} an hour", count(nodes.len(), "node")),
                bars: nodes.into_iter().map(Bar::of).collect(),
            }
        });
        if !nodes.is_empty() {
            self.blocks.push(Block::Heading(heading.into()));
            self.show(Visual::Map(zones.collect()));
        }
    }

    pub(super) fn log(&mut self, when: &'static str, rows: impl IntoIterator<Item = [String; 4]>) {
        let rows = rows.into_iter().collect_vec();
        let kinds = rows.iter().map(|row| row[1].clone()).counts().into_iter().sorted().collect();
        if !rows.is_empty() {
            self.blocks.push(Block::Heading("Decisions".into()));
            self.show(Visual::Log(when, kinds, rows));
        }
    }
}
