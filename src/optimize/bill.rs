//! What a fleet costs, in each way that a saving could be counted.

use itertools::Itertools;

use super::offers::added_cost;
use crate::{
    api::Money,
    catalog::{Bill, BilledNode, bill},
    model::{Model, NodeId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Costs {
    /// With capacity reservations taken as paid for already.
    pub added: Money,
    pub billed: Money,
    pub list: Money,
}

impl Costs {
    pub fn of(model: &Model) -> Self {
        let added = model.present_nodes().filter_map(|node| model.offering_of(node)).map(added_cost).sum();
        Self { added, billed: billed(model), list: model.hourly_cost() }
    }

    /// Whether it is no dearer however that is counted.
    pub fn is_within(&self, other: &Self) -> bool {
        self.added <= other.added && self.billed <= other.billed && self.list <= other.list
    }
}

/// What is paid for an hour of the present nodes, unused commitments included.
pub fn billed(model: &Model) -> Money {
    bill_for(model, model.present_nodes()).billed
}

pub fn bill_for(model: &Model, nodes: impl Iterator<Item = NodeId>) -> Bill {
    let settings = model.cluster.objects.billings.iter().map(|it| &**it).collect_vec();
    let billed_node = |id: NodeId| {
        let (node, offering) = (&model.nodes[id], model.offering_of(id)?);
        let menu = &model.menus[node.instance_type?.0];
        let (source, zone) = (menu.source(offering.instance_type), &menu.site(node.offering?).zone);
        Some(BilledNode::new(&source.name, &source.labels, zone, offering.capacity_type, offering.cost))
    };
    bill(&settings, nodes.filter_map(billed_node))
}
