//! Everything that holds one node, found by one probe with all of it lifted.

use itertools::Itertools;

use super::{
    Blocker, Command, Disruptor, allowance,
    blocker::pod_id,
    moves,
    price::{SPOT_FLEXIBILITY, Veto},
    probe::{Obstacle, Probe, doom},
    search::BALANCED_THRESHOLD,
};
use crate::{
    api::{CapacityType, DisruptionReason, Money, Resource},
    model::{Key, Launch, Mobility, Model, NodeId, PodId, Quirks, Shapes},
    provision::{Claim, Engine, Failure, Outcome, word_one},
    rules::{Reason, Rejection},
    wording::{count, dollars, resources},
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
    pub fn assess(&self, engine: &mut Engine, node: NodeId) -> Assessment {
        let (model, entry) = (&engine.model, &self.nodes[node]);
        let holds = entry.standing.holds.iter().map(|hold| Blocker::of_hold(model, &self.budgets, node, *hold));
        let reason = match (
            entry.standing.is_free_for(DisruptionReason::Drifted) && entry.drift.is_some(),
            entry.standing.empty,
        ) {
            (true, _) if !entry.standing.is_free_for(DisruptionReason::Empty) => DisruptionReason::Drifted,
            (_, true) => DisruptionReason::Empty,
            _ => DisruptionReason::Underutilized,
        };
        let blockers = if reason == DisruptionReason::Drifted { Vec::new() } else { holds.collect() };
        let mut found = Assessment { blockers, reason, saving: entry.standing.price, ..Assessment::default() };
        let Some(pool) = model.nodes[node].pool else { return Assessment { saving: Money::ZERO, ..found } };
        let budgets = &self.pools[pool];
        if let Some((allowed, budget)) =
            budgets.budgets.strictest(reason, budgets.total).filter(|_| budgets.allowed(reason) == 0)
        {
            let used = if allowed > 0 {
                format!(", and {} not ready or being deleted", count(budgets.unavailable, "node"))
            } else {
                String::new()
            };
            let (object, budget) = (model.pools[pool].source.id(), allowance::describe(budget));
            let blocker = Blocker::new(
                "NodePoolBudget",
                &object,
                format!("its budget ({budget}) allows {allowed} for {reason:?} now{used}"),
            );
            found
                .blockers
                .push(blocker.lifted_by(format!("raise that budget of {object}, or wait for its window to end")));
        }
        if reason != DisruptionReason::Empty {
            self.probe_fully(engine, node, &mut found);
        }
        found
    }

    fn probe_fully(&self, engine: &mut Engine, node: NodeId, found: &mut Assessment) {
        let nodes = [node];
        let probe = self.probe(&engine.model, &nodes, found.reason);
        let (outcome, reasons) =
            probe.simulate(&mut engine.model, &mut engine.scheduler, None, |model, scheduler, outcome| {
                let reasons = outcome.failures.iter().map(|failure| word_one(model, scheduler, failure)).collect_vec();
                (outcome, reasons)
            });
        let (model, shapes) = (&engine.model, &engine.scheduler.shapes);
        let moved = |pod: PodId| model.pods[pod].node.is_some();
        for (failure, reason) in outcome.failures.iter().zip(reasons).filter(|(failure, _)| moved(failure.pod)) {
            found.blockers.push(stuck(model, failure, &reason));
            found.stuck.push((failure.pod, reason));
        }
        found.placements = outcome.placements.iter().copied().filter(|(pod, _)| moved(*pod)).collect();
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
        if !found.blockers.is_empty() {
            found.blockers.extend(phantoms(&engine.model, node, &outcome));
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
                "it saves {score:.2} of its share of the disruption, and Balanced asks for {BALANCED_THRESHOLD}"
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
                    .lifted_by(format!("in {}, allow more pods to be unavailable", budget.id)),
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

fn stuck(model: &Model, failure: &Failure, reason: &Reason) -> Blocker {
    let (pod, workload) = (model.pods[failure.pod].metadata().path(), model.pods[failure.pod].workload());
    let detail = format!("pod {pod} fits nowhere else. {}", reason.detail);
    let local =
        |claim: &&_| model.reach(**claim).iter().any(|term| model.terms[*term].iter().any(|it| it.key.names_a_node()));
    let class = &model.classes[model.pods[failure.pod].profile.class];
    let pinned =
        class.terms.iter().all(|term| model.terms[*term].iter().any(|it| it.key.names_a_node() && !it.complement));
    match (model.pods[failure.pod].profile.claims.iter().find(local), failure.rejection, failure.spot) {
        (Some(claim), ..) if !model.quirks.volumes_unseen => {
            let claim = model.storage.claims[*claim].source.id();
            Blocker::new("LocalVolume", &claim, detail).lifted_by(format!("move {claim} to a network volume"))
        }
        _ if pinned => Blocker::new("PinnedPod", pod_id(model, failure.pod), detail)
            .lifted_by(format!("unpin {workload} from the node")),
        (_, Rejection::Limit(_), crate::rules::Spot::Pool(pool, _)) => {
            let pool = model.pools[pool].source.id();
            Blocker::new("NodePoolLimit", &pool, detail).lifted_by(format!("raise the limits of {pool}"))
        }
        _ => Blocker::new("PodUnschedulable", pod_id(model, failure.pod), detail)
            .lifted_by(format!("loosen the constraints of {workload}")),
    }
}

fn obstacle(model: &Model, shapes: &Shapes, node: NodeId, outcome: &Outcome, obstacle: Obstacle) -> Blocker {
    let (own, price) = (model.nodes[node].source.id(), dollars(model.price_of(node)));
    let pool = outcome.claims.first().map_or_else(String::new, |claim| model.pools[claim.pool].source.id());
    let overflow = outcome
        .placements
        .iter()
        .filter(|(_, host)| host.index() >= model.nodes.len())
        .map(|(pod, _)| *pod)
        .collect_vec();
    let homeless = format!(
        "{} no running node",
        if overflow.len() == 1 { "1 pod fits".into() } else { format!("{} fit", count(overflow.len(), "pod")) }
    );
    match obstacle {
        Obstacle::NoRoom => {
            let detail =
                format!("{homeless} and would need {} new ones; Karpenter launches at most one", outcome.claims.len());
            Blocker::new("SeveralReplacements", own, detail)
        }
        Obstacle::Starting(pod, host) => {
            let detail =
                format!("pod {} would go to that node, which is still starting", model.pods[pod].metadata().path());
            Blocker::new("NotInitialized", model.nodes[host].source.id(), detail).lifted_by("wait for it to start")
        }
        Obstacle::Price(Veto::NothingCheaper) => {
            let claim = &outcome.claims[0];
            let needs = resources(&model.dimensions.list(&claim.used).filtered(|name| name != crate::api::keys::PODS));
            Blocker::new(
                "NoCheaperReplacement",
                own,
                format!("{homeless} ({needs}), and {} against its own {price}", cheapest(model, shapes, claim)),
            )
        }
        Obstacle::Price(Veto::SpotGateOff) => {
            let detail = format!(
                "it is a spot node, and {} against its own {price}",
                cheapest(model, shapes, &outcome.claims[0])
            );
            Blocker::new("SpotToSpotDisabled", "FeatureGate/SpotToSpotConsolidation", detail)
                .lifted_by("turn on Karpenter's SpotToSpotConsolidation gate")
        }
        Obstacle::Price(Veto::TooFewSpotTypes(types)) => {
            let detail = format!(
                "{} cheaper than its {price}, and spot-to-spot needs {SPOT_FLEXIBILITY}",
                count(types, "spot type")
            );
            Blocker::new("TooFewSpotTypes", &pool, detail)
                .lifted_by(format!("allow more instance families or sizes in {pool}"))
        }
        Obstacle::Price(Veto::MinValues(Rejection::MinValues { key, found, wanted })) => {
            let detail = format!(
                "the cheaper types have {found} values of {}, and minValues asks for {wanted}",
                model.symbols.name(key)
            );
            Blocker::new("MinValues", &pool, detail).lifted_by(format!("lower that minValues of {pool} to {found}"))
        }
        Obstacle::OverLimit(..) => Blocker::new("NodePoolLimit", &pool, doom(model, obstacle).unwrap_or_default())
            .lifted_by(format!("raise the limits of {pool}")),
        _ => Blocker::new("ReplacementFails", pool, doom(model, obstacle).unwrap_or_default()),
    }
}

/// The type that comes nearest to replacing a node, at the price that Karpenter judges it by.
fn cheapest(model: &Model, shapes: &Shapes, claim: &Claim) -> String {
    let menu = model.menu_of(claim.pool);
    let Some(best) = claim.choices(model, shapes).min_by_key(|choice| choice.worst_price) else {
        return "no type is left".into();
    };
    let offering = &menu.offerings[best.offering];
    let by_zone =
        offering.capacity_type == CapacityType::Spot && shapes[claim.shape].decided(model, Key::ZONE).is_none();
    let remark = if by_zone { " as spot in its dearest zone" } else { "" };
    format!(
        "the cheapest type for its pods, {}, costs {}{remark}",
        menu.source(offering.instance_type).name,
        dollars(best.worst_price)
    )
}

/// The daemons that Karpenter takes for ordinary pods, where that is part of why the node stays.
fn phantoms(model: &Model, node: NodeId, outcome: &Outcome) -> Vec<Blocker> {
    let movers = model.nodes[node].pods.iter().copied().filter(|pod| model.pods[*pod].is_reschedulable());
    let (phantoms, real): (Vec<_>, Vec<_>) = movers.partition(|pod| model.pods[*pod].mobility == Mobility::Phantom);
    let found_room =
        |pod: PodId| outcome.placements.iter().any(|(placed, host)| *placed == pod && host.index() < model.nodes.len());
    let blocker = |pod: PodId| {
        let effect =
            if real.is_empty() { "so the node is never empty" } else { "and finds no room for it on the other nodes" };
        let detail =
            format!("Karpenter takes daemon pod {} for an ordinary pod, {effect}", model.pods[pod].metadata().path());
        Blocker::new("UnseenDaemon", model.pods[pod].workload(), detail)
            .lifted_by("run nodecast's bridge for that daemon")
    };
    phantoms.into_iter().filter(|pod| real.is_empty() || !found_room(*pod)).map(blocker).collect()
}
