//! Trying to move the pods off some nodes. The model is edited and put back, never rebuilt.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{
    price::{Replacement, Veto},
    twins,
};
use crate::{
    api::{DisruptionReason, Money},
    model::{Launch, Model, NodeId, PodId, PoolId, Quirks},
    plan::Change,
    provision::{Brief, Outcome, Scheduler},
};

/// Nodes to remove, and how.
#[derive(Clone, Debug)]
pub struct Command {
    pub reason: DisruptionReason,
    pub change: Change,
    /// By the prices that Karpenter decides by.
    pub saving: Money,
    /// Why the replacement cannot be launched, if Karpenter would choose it all the same.
    pub doomed: Option<String>,
}

/// What stands in the way of a command, beyond what holds its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A pod fits nowhere, or more than one new node is needed.
    NoRoom,
    /// A pod would land on a node that is still starting.
    Starting(PodId, NodeId),
    Price(Veto),
    /// The replacement's pool is above a limit already.
    OverLimit(PoolId, usize),
    /// The replacement's NodeClaim would be refused.
    Invalid,
}

/// The setting of a probe.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    pub nodes: &'a [NodeId],
    pub reason: DisruptionReason,
    /// Pending pods that take part.
    pub bystanders: &'a [PodId],
    /// Nodes that take no moved pod.
    pub settling: &'a FixedBitSet,
    pub spot_to_spot: bool,
}

impl Probe<'_> {
    /// The command that removes the nodes, if there is one.
    pub fn run(&self, model: &mut Model, scheduler: &mut Scheduler) -> Result<Command, Obstacle> {
        let most = if self.reason == DisruptionReason::Drifted { usize::MAX } else { 1 };
        let outcome = self.simulate(model, scheduler, Some(most), |_, _, outcome| outcome);
        let moved = |pod: PodId| model.pods[pod].node.is_some();
        if outcome.abandoned || outcome.failures.iter().any(|failure| moved(failure.pod)) {
            return Err(Obstacle::NoRoom);
        }
        self.command(model, scheduler, &outcome)
    }

    /// Takes the nodes away and solves for their pods. `look` sees the model in that state.
    pub fn simulate<T>(
        &self,
        model: &mut Model,
        scheduler: &mut Scheduler,
        give_up_past: Option<usize>,
        look: impl FnOnce(&mut Model, &mut Scheduler, Outcome) -> T,
    ) -> T {
        model.tentatively(|model| {
            let mut pods = self.bystanders.to_vec();
            for &node in self.nodes {
                model.remove_node(node);
                for index in (0..model.nodes[node].pods.len()).rev() {
                    let pod = model.nodes[node].pods[index];
                    if model.pods[pod].is_reschedulable() {
                        model.evict(pod);
                        pods.push(pod);
                    } else if !model.quirks.nominal_domains {
                        model.unbind(pod);
                    }
                }
            }
            model.sort_queue(&mut pods);
            let settling = (self.reason != DisruptionReason::Drifted).then_some(self.settling);
            scheduler.solve_then(model, &pods, Brief { probe: true, give_up_past, settling }, look)
        })
    }

    /// The command for an outcome in which every moved pod has a place.
    pub fn command(&self, model: &Model, scheduler: &Scheduler, outcome: &Outcome) -> Result<Command, Obstacle> {
        let moved = |pod: PodId| model.pods[pod].node.is_some();
        let starting = |node: NodeId| model.nodes.get(node.index()).is_some_and(|node| !node.initialized);
        if let Some(&(pod, node)) = outcome.placements.iter().find(|(pod, node)| moved(*pod) && starting(*node)) {
            return Err(Obstacle::Starting(pod, node));
        }
        let launches = self.launches(model, scheduler, outcome).and_then(|launches| {
            let over = |launch: &Launch| {
                Some((launch.pool, model.pools[launch.pool].limits.iter().position(|it| it.used > it.limit)?))
            };
            launches.iter().find_map(over).map_or(Ok(launches), |(pool, limit)| Err(Obstacle::OverLimit(pool, limit)))
        });
        let doomed = match launches {
            Err(obstacle) if model.quirks.doomed_replacements => Some(doom(model, obstacle).ok_or(obstacle)?),
            Err(obstacle) => return Err(obstacle),
            Ok(_) => None,
        };
        let launches = launches.unwrap_or_default();
        let bought =
            launches.iter().map(|launch| model.menu_of(launch.pool).offerings[launch.offering].price).sum::<Money>();
        let saving = self.nodes.iter().map(|node| model.price_of(*node)).sum::<Money>() - bought;
        let placements =
            outcome.placements.iter().copied().filter(|(pod, _)| !model.pods[*pod].belongs_to_node()).collect_vec();
        let evictions = placements.iter().map(|(pod, _)| *pod).filter(|pod| moved(*pod)).collect();
        let mut change = Change { launches, evictions, removals: self.nodes.to_vec(), placements };
        if model.quirks == Quirks::NONE {
            twins::keep_zones(model, &mut change);
        }
        Ok(Command { reason: self.reason, change, saving, doomed })
    }

    fn launches(&self, model: &Model, scheduler: &Scheduler, outcome: &Outcome) -> Result<Vec<Launch>, Obstacle> {
        let shapes = &scheduler.shapes;
        match outcome.claims.as_slice() {
            claims if self.reason == DisruptionReason::Drifted => {
                claims.iter().map(|claim| claim.launch(model, shapes).map_err(|_| Obstacle::Invalid)).collect()
            }
            [] => Ok(Vec::new()),
            [claim] => {
                let offering = Replacement { model, shapes, claim, nodes: self.nodes }
                    .choose(self.spot_to_spot)
                    .map_err(Obstacle::Price)?;
                claim.validate(model, shapes).map_err(|_| Obstacle::Invalid)?;
                Ok(vec![shapes[claim.shape].launch(model, offering)])
            }
            _ => Err(Obstacle::NoRoom),
        }
    }
}

/// The obstacles that Karpenter meets only when it tries to launch, in words.
pub fn doom(model: &Model, obstacle: Obstacle) -> Option<String> {
    match obstacle {
        Obstacle::Price(Veto::NoSpotOffering) => {
            Some("the replacement is narrowed to spot, and none of its types has a spot offering".into())
        }
        Obstacle::Invalid => Some(
            "the API server refuses the replacement's NodeClaim, which lists fewer values than its minValues".into(),
        ),
        Obstacle::OverLimit(pool, limit) => {
            let (pool, limit) = (&model.pools[pool], &model.pools[pool].limits[limit]);
            Some(format!(
                "NodePool {} is above its {} limit, so it cannot launch the replacement",
                pool.name(),
                limit.resource
            ))
        }
        _ => None,
    }
}
