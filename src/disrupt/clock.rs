//! What the disruption loop needs when time passes between finding a command and carrying it out.

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Command, Disruptor,
    search::{Entry, FEW_NODES},
    standing::Hold,
};
use crate::{
    api::DisruptionReason,
    model::{Model, NodeId},
    provision::Engine,
};

impl Disruptor {
    /// As [`Self::refresh`], with what only a clock can tell. Returns when the node is past `consolidateAfter`, if it
    /// is not yet.
    pub fn observe(
        &mut self,
        model: &Model,
        node: NodeId,
        last_pod_event: Option<Timestamp>,
        nominated: bool,
    ) -> Option<Timestamp> {
        let place = (self.entry(model, node).standing.rank(), node);
        let pool = model.nodes[node].pool.map(|pool| &self.pools[pool]);
        let entry = &mut self.nodes[node];
        if let Some(pool) = pool.filter(|pool| pool.underused.contains(&place)) {
            entry.failed_at = (!pool.untried.contains(&place)).then(|| entry.failed_at.unwrap_or(entry.standing.cost));
        }
        (entry.last_pod_event, entry.nominated) = (last_pod_event.or(entry.last_pod_event), nominated);
        self.refresh(model, node);
        // A node that could not go is no easier to empty with more pods on it.
        let Entry { standing, failed_at, .. } = &self.nodes[node];
        if let Some(pool) = model.nodes[node].pool.filter(|_| failed_at.is_some_and(|cost| standing.cost >= cost)) {
            self.pools[pool].untried.remove(&(standing.rank(), node));
        }
        let settling = |hold: &Hold| if let Hold::Settling(until) = hold { Some(*until) } else { None };
        let until = self.nodes[node].standing.holds.iter().find_map(settling).filter(|_| model.nodes[node].present)?;
        // A claim that says it is settling, and not since when, starts now.
        until.or_else(|| self.observe(model, node, Some(model.now), nominated))
    }

    /// How many seconds may pass before every failed probe is repeated: one for each node, up to Karpenter's five
    /// minutes. Karpenter's own pass over many nodes takes minutes too.
    pub fn patience(&self) -> i64 {
        let nodes = self.pools.iter().map(|pool| pool.total).sum::<usize>();
        if nodes <= FEW_NODES { 0 } else { nodes.min(300) as i64 }
    }

    /// Whether anything has changed since a search last found nothing.
    pub fn has_news(&self) -> bool {
        self.stale
    }

    /// What is left of a command after Karpenter's wait: its nodes must still be free to go, and their pods still fit.
    pub fn validate(&mut self, engine: &mut Engine, command: &Command) -> Option<Command> {
        let (reason, planned) = (command.reason, &command.change);
        let mut left = self.pools.iter().map(|pool| pool.allowed(reason)).collect_vec();
        let mut qualifies = |node: &NodeId| {
            let pool = engine.model.nodes[*node].pool.filter(|_| engine.model.nodes[*node].is_open());
            let free = pool.filter(|pool| left[*pool] > 0 && self.nodes[*node].standing.is_free_for(reason));
            free.inspect(|pool| left[*pool] -= 1).is_some()
        };
        let nodes = planned.removals.iter().copied().filter(&mut qualifies).collect_vec();
        self.stale = true;
        if reason == DisruptionReason::Empty {
            let mut rest = command.clone();
            rest.change.removals = nodes;
            return Some(rest).filter(|it| !it.change.removals.is_empty());
        }
        let nodes = Some(nodes).filter(|nodes| nodes.len() == planned.removals.len())?;
        let fresh = self.probe(&engine.model, &nodes, reason).run(&mut engine.model, &mut engine.scheduler).ok()?;
        (fresh.change.launches.len() == planned.launches.len()).then_some(fresh)
    }
}
