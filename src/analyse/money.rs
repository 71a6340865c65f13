//! What a cluster costs beyond the list prices of Karpenter's own nodes.

use itertools::Itertools;
use serde::Serialize;

use crate::{
    api::{Money, Str},
    catalog::Bill,
    model::{Model, NodeId},
    optimize::bill_for,
    wording::{count, list},
};

/// The parts of a cluster's cost that a result's hourly figures leave out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    /// How many nodes belong to managed node groups, or to nothing that Karpenter knows.
    pub node_group_nodes: usize,
    /// Their list price.
    pub node_group_hourly_cost: Money,
    /// The nodes whose price the catalog does not have. They count as 0.
    pub unpriced_nodes: Vec<Str>,
    /// What all the nodes of the input are billed at, if a Billing object is given.
    pub billed_before: Option<Bill>,
    /// The same for the nodes at the end.
    pub billed_after: Option<Bill>,
}

impl Costs {
    pub(crate) fn of(model: &Model) -> Self {
        let apart = model
            .present_nodes()
            .filter(|node| model.nodes[*node].is_costed_apart() && !model.nodes[*node].sealed)
            .collect_vec();
        let given = || (0..model.given_nodes).map(NodeId::from);
        let unpriced = given().map(|node| &model.nodes[node]).filter(|node| node.offering.is_none() && !node.sealed);
        Self {
            node_group_nodes: apart.len(),
            node_group_hourly_cost: apart.iter().map(|node| model.cost_of(*node)).sum(),
            unpriced_nodes: unpriced.map(|node| node.name().clone()).collect(),
            billed_before: billed(model, given()),
            billed_after: billed(model, model.present_nodes()),
        }
    }
}

fn billed(model: &Model, nodes: impl Iterator<Item = NodeId>) -> Option<Bill> {
    (!model.cluster.objects.billings.is_empty()).then(|| bill_for(model, nodes))
}

/// Says so if some nodes have no price.
pub(super) fn unpriced_warning(model: &Model) -> Option<String> {
    let unpriced = model.nodes.iter().filter(|node| node.offering.is_none() && !node.sealed);
    let types = unpriced
        .clone()
        .map(|node| node.label(crate::api::keys::INSTANCE_TYPE).unwrap_or("no type"))
        .unique()
        .collect_vec();
    let nodes = count(unpriced.count(), "node");
    (!types.is_empty()).then(|| {
        format!(
            "{nodes} unpriced, and counted as costing nothing: the catalog has no such offering ({})",
            list(&types, 5)
        )
    })
}
