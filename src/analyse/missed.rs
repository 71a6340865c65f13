//! The rule that keeps Karpenter from each saving.

use serde::Serialize;

use super::{Action, Consolidation};
use crate::{
    HashMap,
    api::{CapacityType, DisruptionReason, keys},
    model::Model,
};

/// The blockers that say only that Karpenter's probe of one node failed. The shape of the action says more.
const PROBE_FAILED: [&str; 2] = ["NoCheaperReplacement", "SeveralReplacements"];

/// A rule of Karpenter's.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct MissedBy {
    /// A stable code, such as `SeveralReplacements`.
    pub kind: &'static str,
    /// The rule, in words.
    pub detail: String,
}

pub(super) fn name_rules(result: &mut Consolidation, model: &Model) {
    let kept: HashMap<_, _> = result.only_ours.iter().map(|kept| (&kept.node, &kept.blockers)).collect();
    for action in &mut result.actions {
        let held = action.remove.iter().filter_map(|node| Some((node, *kept.get(node)?))).collect::<Vec<_>>();
        let mut blockers = held.iter().flat_map(|(node, blockers)| blockers.iter().map(move |blocker| (node, blocker)));
        let blocked = blockers.find(|(_, blocker)| !PROBE_FAILED.contains(&blocker.kind));
        action.beyond_karpenter = match blocked {
            Some((node, blocker)) => {
                Some(MissedBy { kind: blocker.kind, detail: format!("{node}: {}", blocker.detail) })
            }
            None => {
                by_shape(action, !held.is_empty(), model).map(|(kind, detail)| MissedBy { kind, detail: detail.into() })
            }
        };
    }
}

/// `held` says whether Karpenter keeps one of the nodes. Removing nodes that it removes too is no saving of ours.
fn by_shape(action: &Action, held: bool, model: &Model) -> Option<(&'static str, &'static str)> {
    let spot = CapacityType::Spot.as_str();
    let is_spot =
        |name: &str| model.find_node(name).is_some_and(|it| model.nodes[it].label(keys::CAPACITY_TYPE) == Some(spot));
    Some(match (&action.remove[..], &action.launch[..]) {
        (_, []) if !held => return None,
        (_, [_, _, ..]) if action.reason != DisruptionReason::Drifted => {
            ("SeveralReplacements", "Karpenter launches at most one node in place of those that it removes")
        }
        (nodes, [new]) if held && new.capacity_type != spot && nodes.iter().all(|node| is_spot(node)) => {
            ("SpotOnlyBySpot", "Karpenter judges a spot node's replacement by spot prices alone")
        }
        ([_, _, ..], _) if held => (
            "PrefixesOnly",
            "Karpenter merges only the first nodes of one order, as far as its budgets and the first that cannot move",
        ),
        (_, []) => ("FirstFit", "Karpenter gives each pod the first node with room, and never repacks"),
        _ => ("PackingIgnoresPrice", "Karpenter packs a replacement first, and only then looks at what it costs"),
    })
}
