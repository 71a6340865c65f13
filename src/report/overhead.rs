//! `overhead`, for a reader.

use std::sync::Arc;

use itertools::Itertools;

use super::{Block, Document, Report, Table, nodes::percent};
use crate::{
    IndexMap,
    analyse::{Load, Overhead, OverheadRow},
    api::{ResourceList, keys},
    wording::{count, list, resources, rounded},
};

impl Report for Overhead {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let most = |list: fn(&Load) -> &ResourceList| {
            let size =
                |list: &&ResourceList| (list.amount(keys::CPU), list.amount(keys::MEMORY), list.amount(keys::PODS));
            self.rows.iter().map(|row| list(&row.load)).max_by_key(size).filter(|list| !list.is_empty()).map(with_slots)
        };
        let mut document = Document::new(match most(|load| &load.requests) {
            _ if self.rows.is_empty() => "No NodePool can launch a node that matches.".into(),
            None => "No daemon runs on a new node.".into(),
            Some(most) => format!("Daemons take up to {most} of a new node."),
        });
        match most(|load| &load.unseen_by_karpenter) {
            Some(most) => document.text(format!("Unmodified Karpenter misses up to {most} of that.")),
            None if self.rows.iter().any(|row| !row.load.daemons.is_empty()) => {
                document.text("Karpenter sees all of it.")
            }
            None => {}
        }
        let mut groups = IndexMap::<_, Vec<&OverheadRow>>::default();
        for row in self.rows.iter().filter(|row| !row.load.daemons.is_empty()) {
            groups.entry(Arc::as_ptr(&row.load)).or_default().push(row);
        }
        let mut alike = IndexMap::<_, Vec<&OverheadRow>>::default();
        for rows in groups.into_values() {
            let load = &rows[0].load;
            let daemons = load.daemons.iter().map(|it| (&it.owner, it.seen_by_karpenter)).collect_vec();
            alike.entry((daemons, &load.unseen_by_karpenter)).or_default().extend(rows);
        }
        alike.values().for_each(|rows| describe(&mut document, rows));
        document.overcommitted("Overcommitted", &self.overcommitted);
        self.assumptions.iter().for_each(|assumption| document.note(assumption));
        document
    }
}

/// `cpu 780m, memory 1Gi and 4 pod slots`.
fn with_slots(list: &ResourceList) -> String {
    let slots =
        Some(list.amount(keys::PODS).units() as usize).filter(|slots| *slots > 0).map(|slots| count(slots, "pod slot"));
    Some(resources(&list.filtered(|name| name != keys::PODS)))
        .filter(|it| !it.is_empty())
        .into_iter()
        .chain(slots)
        .join(" and ")
}

/// The types that have the same daemons.
fn describe(document: &mut Document, rows: &[&OverheadRow]) {
    let load = &rows[0].load;
    let by_size = rows
        .iter()
        .sorted_by_key(|row| (row.allocatable.amount(keys::CPU), row.allocatable.amount(keys::MEMORY)))
        .collect_vec();
    let types = by_size.iter().map(|row| &row.instance_type).unique().collect_vec();
    let zones = rows.iter().flat_map(|row| &row.zones).unique().sorted().join(", ");
    let bought = rows.iter().flat_map(|row| &row.capacity_types).unique().sorted().map(|it| it.as_str()).join(", ");
    let named = if types.len() > 3 { count(types.len(), "type") } else { list(&types, 3) };
    let pools = rows.iter().map(|row| &row.node_pool).dedup().unique().collect_vec();
    let pools = format!("NodePool{} {}", if pools.len() == 1 { "" } else { "s" }, list(&pools, 6));
    document.blocks.push(Block::Heading(format!("{pools}: {named} in {zones} ({bought})")));
    let cells = |name: String, list: &ResourceList, remark: &str| {
        let [cpu, memory] = [keys::CPU, keys::MEMORY].map(|resource| rounded(resource, list.amount(resource)));
        vec![
            name,
            cpu,
            memory,
            resources(&list.filtered(|name| ![keys::CPU, keys::MEMORY, keys::PODS].contains(&name))),
            remark.into(),
        ]
    };
    let daemons = load
        .daemons
        .iter()
        .map(|it| cells(it.owner.to_string(), &it.requests, if it.seen_by_karpenter { "yes" } else { "no" }));
    let mut table = daemons.chain([cells("Total".into(), &load.requests, "")]).collect_vec();
    table.extend(
        (!load.unseen_by_karpenter.is_empty())
            .then(|| cells("Missed by Karpenter".into(), &load.unseen_by_karpenter, "")),
    );
    for row in [by_size[0], by_size[by_size.len() - 1]].into_iter().dedup_by(|a, b| a.instance_type == b.instance_type)
    {
        let share = |name| percent(load.requests.amount(name).milli(), row.allocatable.amount(name).milli());
        table.push(vec![
            format!("Share of {}", row.instance_type),
            share(keys::CPU),
            share(keys::MEMORY),
            String::new(),
            String::new(),
        ]);
    }
    let mut titles = vec!["Daemon", ">CPU", ">Memory", "Other", "Seen by Karpenter"];
    if table.iter().all(|row| row[3].is_empty()) {
        titles.remove(3);
        table.iter_mut().for_each(|row| drop(row.remove(3)));
    }
    document.blocks.push(Block::Table(Table::new(&titles, table)));
}
