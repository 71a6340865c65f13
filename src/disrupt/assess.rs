//! Everything that holds one node, found by probing it with all of that lifted.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{
    Blocker, Command, Disruptor, allowance,
    blocker::pod_id,
    findings::{obstacle, phantoms, preference, stuck},
    moves,
    price::Veto,
    probe::{Obstacle, Probe},
    search::BALANCED_THRESHOLD,
    standing::Hold,
};
use crate::{
    api::{DisruptionReason, Money, Resource},
    model::{Launch, Model, NodeId, PodId, Profile, Quirks},
    provision::{Engine, Outcome, word_one},
    rules::Reason,
    wording::count,
};

/// Why a node stays, and what would happen if it did not.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    /// Empty if the node can go.
    pub blockers: Vec<Blocker>,
    /// Why it would go.
    pub reason: DisruptionReason,
    /// What its going would save, once every blocker that has a remedy is lifted.
    pub saving: Money,
    /// Where each pod would go. Ids past the last node stand for `replacements`.
    pub placements: Vec<(PodId, NodeId)>,
    /// The pods that would fit nowhere.
    pub stuck: Vec<(PodId, Reason)>,
    /// The cheapest nodes that would take the pods that no running node has room for.
    pub replacements: Vec<Launch>,
}

impl Disruptor {
    /// A drifted node is held by what stops its replacement, unless consolidation takes it first.
    pub fn assess(&self, engine: &mut Engine, node: NodeId) -> Assessment {
        let entry = &self.nodes[node];
        let usual = if entry.standing.empty { DisruptionReason::Empty } else { DisruptionReason::Underutilized };
        let found = self.assess_for(engine, node, usual);
        if entry.drift.is_none() || (found.blockers.is_empty() && entry.standing.empty) {
            return found;
        }
        let drifted = self.assess_for(engine, node, DisruptionReason::Drifted);
        if found.blockers.is_empty() && !drifted.blockers.is_empty() { found } else { drifted }
    }

    fn assess_for(&self, engine: &mut Engine, node: NodeId, reason: DisruptionReason) -> Assessment {
        let (model, standing) = (&engine.model, &self.nodes[node].standing);
        let holds =
            standing.holds.iter().filter(|hold| reason != DisruptionReason::Drifted || standing.stops_drift(hold));
        let blockers = holds.map(|hold| Blocker::of_hold(model, &self.budgets, node, *hold)).collect();
        let mut found = Assessment { blockers, reason, saving: standing.price, ..Assessment::default() };
        let Some(pool) = model.nodes[node].pool else { return Assessment { saving: Money::ZERO, ..found } };
        let budgets = &self.pools[pool];
        if let Some((allowed, budget)) =
            budgets.budgets.strictest(reason, budgets.total).filter(|_| budgets.allowed(reason) == 0)
        {
            let used = if allowed > 0 {
                format!(", less {} not ready or being deleted", count(budgets.unavailable, "node"))
            } else {
                String::new()
            };
            let scheduled = budget.schedule.is_some();
            let (object, budget) = (model.pools[pool].source.id(), allowance::describe(budget));
            let blocker = Blocker::new(
                "NodePoolBudget",
                &object,
                format!("its budget ({budget}) lets {allowed} go as {reason:?} now{used}"),
            );
            found.blockers.push(blocker.lifted_by(format!(
                "raise that budget of {object}{}",
                if scheduled { ", or wait for its window to end" } else { "" }
            )));
        }
        if reason == DisruptionReason::Empty {
            return found;
        }
        let mut real = found.clone();
        self.probe_fully(engine, node, &self.settling, &mut real);
        let is_short_of_room = real.blockers.len() > found.blockers.len() && reason == DisruptionReason::Underutilized;
        let waits = is_short_of_room && self.settling.ones().any(|other| other != node.index());
        waits.then(|| self.once_settled(engine, node, found)).flatten().unwrap_or(real)
    }

    /// The assessment once the nodes within their `consolidateAfter` take pods again, if that is all that is missing.
    fn once_settled(&self, engine: &mut Engine, node: NodeId, mut found: Assessment) -> Option<Assessment> {
        let known = found.blockers.len();
        self.probe_fully(engine, node, &FixedBitSet::new(), &mut found);
        let mut hosts = found.placements.iter().map(|(_, host)| *host).filter(|_| found.blockers.len() == known);
        let host = hosts.find(|host| self.settling.contains(host.index()))?;
        let hold = self.nodes[host].standing.holds.iter().find(|hold| matches!(hold, Hold::Settling(_)))?;
        let theirs = Blocker::of_hold(&engine.model, &self.budgets, host, *hold);
        let detail = format!("its pods would go to node {}, where {}", engine.model.nodes[host].name(), theirs.detail);
        found.blockers.push(Blocker { detail, ..theirs });
        Some(found)
    }

    fn probe_fully(&self, engine: &mut Engine, node: NodeId, settling: &FixedBitSet, found: &mut Assessment) {
        let nodes = [node];
        let probe = Probe { settling, ..self.probe(&engine.model, &nodes, found.reason) };
        let (outcome, reasons) =
            probe.simulate(&mut engine.model, &mut engine.scheduler, None, |model, scheduler, outcome| {
                let reasons = outcome.failures.iter().map(|failure| word_one(model, scheduler, failure)).collect_vec();
                (outcome, reasons)
            });
        let (model, known) = (&engine.model, found.blockers.len());
        let moved = |pod: PodId| model.pods[pod].node.is_some();
        for (failure, reason) in outcome.failures.iter().zip(reasons).filter(|(failure, _)| moved(failure.pod)) {
            found.blockers.push(stuck(model, failure, &reason));
            found.stuck.push((failure.pod, reason));
        }
        found.placements = outcome.placements.iter().copied().filter(|(pod, _)| moved(*pod)).collect();
        let unseen = phantoms(model, node, &outcome);
        if found.stuck.is_empty() {
            self.price_preferences(engine, probe, outcome, found);
        } else {
            let stuck = found.stuck.iter().map(|(pod, _)| *pod).collect_vec();
            match lifted(engine, &probe, &stuck, Model::unconstrained) {
                Some(outcome) => self.price(engine, probe, outcome, found),
                None => found.saving = Money::ZERO,
            }
        }
        if found.blockers.is_empty() {
            return;
        }
        let mut pods = engine.model.nodes[node].pods.iter().map(|pod| &engine.model.pods[*pod]);
        if !unseen.is_empty() && pods.all(|pod| pod.belongs_to_node() || !pod.is_reschedulable()) {
            // Whatever else the probe met, it met because the daemons were taken for pods to move.
            found.blockers.truncate(known);
            found.saving = engine.model.price_of(node);
        }
        found.blockers.extend(unseen);
    }

    /// Karpenter buys a node to meet a preference. Where only that keeps this one, the preference is the blocker.
    fn price_preferences(&self, engine: &mut Engine, probe: Probe, outcome: Outcome, found: &mut Assessment) {
        let model = &engine.model;
        let overflow = found.placements.iter().filter(|(_, host)| host.index() >= model.nodes.len());
        let choosy = overflow.map(|(pod, _)| *pod).filter(|pod| model.pods[*pod].has_preferences()).collect_vec();
        let (before, known) = ((!choosy.is_empty()).then(|| found.clone()), found.blockers.len());
        self.price(engine, probe, outcome, found);
        let Some(mut relaxed) = before.filter(|_| found.blockers.len() > known) else { return };
        let Some(outcome) = lifted(engine, &probe, &choosy, Model::without_preferences) else { return };
        self.price(engine, probe, outcome, &mut relaxed);
        if relaxed.blockers.len() == known {
            relaxed
                .blockers
                .extend(choosy.iter().map(|pod| preference(&engine.model, *pod)).unique_by(|it| it.object.clone()));
            *found = relaxed;
        }
    }

    /// Judges an outcome in which every pod has a place.
    fn price(&self, engine: &mut Engine, probe: Probe, outcome: Outcome, found: &mut Assessment) {
        let (model, shapes, node) = (&engine.model, &engine.scheduler.shapes, probe.nodes[0]);
        found.replacements = outcome.claims.iter().filter_map(|claim| claim.launch(model, shapes).ok()).collect();
        let mut answer = probe.command(model, &engine.scheduler, &outcome);
        if answer.as_ref().is_err_and(|obstacle| *obstacle == Obstacle::Price(Veto::SpotGateOff)) {
            let lifted = Probe { spot_to_spot: true, ..probe }.command(model, &engine.scheduler, &outcome);
            if !lifted.as_ref().is_err_and(|obstacle| *obstacle == Obstacle::Price(Veto::NothingCheaper)) {
                found.blockers.push(obstacle(model, shapes, node, &outcome, Obstacle::Price(Veto::SpotGateOff)));
            }
            answer = lifted;
        }
        match answer {
            Ok(command) => self.review(engine, &command, found),
            // Nothing is cheaper than a price that is not known.
            Err(Obstacle::Price(Veto::NothingCheaper))
                if model.nodes[node].offering.is_none() && !found.blockers.is_empty() => {}
            Err(why) => {
                let cheapest = found
                    .replacements
                    .iter()
                    .map(|it| model.menu_of(it.pool).offerings[it.offering].price)
                    .sum::<Money>();
                let blocker = obstacle(model, shapes, node, &outcome, why);
                found.saving =
                    if blocker.remedy.is_some() { (found.saving - cheapest).max(Money::ZERO) } else { Money::ZERO };
                found.blockers.push(blocker);
            }
        }
    }

    /// What can still stop a command that the probe allows.
    fn review(&self, engine: &mut Engine, command: &Command, found: &mut Assessment) {
        let model = &mut engine.model;
        let node = model.nodes[command.change.removals[0]].source.id();
        found.saving = command.saving;
        if let Some(why) = &command.doomed {
            return found.blockers.push(Blocker::new("ReplacementFails", node, why));
        }
        found.replacements.clone_from(&command.change.launches);
        if let Some((pool, score)) = self.unbalanced(model, command) {
            let object = model.pools[pool].source.id();
            let detail = format!(
                "its share of the saving is {score:.2} times its share of the disruption, and Balanced asks for {BALANCED_THRESHOLD}"
            );
            let remedy = format!("set consolidationPolicy of {object} to WhenEmptyOrUnderutilized");
            found.blockers.push(Blocker::new("ConsolidationPolicy", object, detail).lifted_by(remedy));
        }
        if model.quirks != Quirks::NONE || !found.blockers.is_empty() {
            return;
        }
        if let Some(budget) =
            moves::order(model, &self.budgets, &command.change).1.map(|budget| &self.budgets.all[budget])
        {
            let kind = if budget.native { "PodDisruptionBudget" } else { "PodUnavailableBudget" };
            let detail = format!("more of its pods must move together than the {} that it allows", budget.allowed);
            found.blockers.push(
                Blocker::new(kind, &budget.id, detail)
                    .lifted_by(format!("let {} allow more pods to be unavailable", budget.id)),
            );
        }
        let faults = model.tentatively(|model| {
            let faults = crate::verify::apply(model, &command.change)
                .into_iter()
                .filter(|it| !model.pods[it.pod].belongs_to_node());
            faults
                .map(|fault| Blocker::new("PodUnschedulable", pod_id(model, fault.pod), &*fault.why.detail))
                .collect_vec()
        });
        found.blockers.extend(faults);
    }
}

/// The outcome of a probe in which some pods have lost constraints, if every pod then finds a place.
fn lifted(
    engine: &mut Engine,
    probe: &Probe,
    pods: &[PodId],
    lift: fn(&mut Model, PodId) -> Profile,
) -> Option<Outcome> {
    let Engine { model, scheduler, .. } = engine;
    let swap = |pod: &PodId| {
        let profile = lift(model, *pod);
        (*pod, model.pods[*pod].successor.replace(Box::new(profile)))
    };
    let successors = pods.iter().map(swap).collect_vec();
    let outcome = probe.simulate(model, scheduler, None, |_, _, outcome| outcome);
    successors.into_iter().for_each(|(pod, successor)| model.pods[pod].successor = successor);
    outcome.failures.iter().all(|failure| model.pods[failure.pod].node.is_none()).then_some(outcome)
}
