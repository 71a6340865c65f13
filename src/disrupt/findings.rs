//! What a probe of one node finds in the way, as blockers.

use super::{
    Blocker,
    blocker::pod_id,
    price::{SPOT_FLEXIBILITY, Veto},
    probe::{Obstacle, doom},
};
use crate::{
    api::{Resource, ResourceList, keys},
    model::{Binding, Mobility, Model, NodeId, PodId, Shapes},
    provision::{Claim, Failure, Outcome},
    rules::{Reason, Rejection},
    wording::{ATTACH_SLOTS, count, dollars, resources},
};

pub(super) fn preference(model: &Model, pod: PodId) -> Blocker {
    let (path, workload) = (model.pods[pod].metadata().path(), model.pods[pod].workload());
    let detail = format!("a preferred affinity or ScheduleAnyway spread keeps pod {path} off the cheaper places");
    let remedy = format!("drop the preferences of {workload}, or set Karpenter's PREFERENCE_POLICY to Ignore");
    Blocker::new("Preference", workload, detail).lifted_by(remedy)
}

/// What holds a pod that fits nowhere else.
pub(super) fn stuck(model: &Model, failure: &Failure, reason: &Reason) -> Blocker {
    let (pod, workload) = (model.pods[failure.pod].metadata().path(), model.pods[failure.pod].workload());
    let detail = format!("pod {pod} fits nowhere else. {}", reason.detail);
    let local =
        |claim: &&_| model.reach(**claim).iter().any(|term| model.terms[*term].iter().any(|it| it.key.names_a_node()));
    let class = &model.classes[model.pods[failure.pod].profile.class];
    let pinned =
        class.terms.iter().all(|term| model.terms[*term].iter().any(|it| it.key.names_a_node() && !it.complement));
    match (model.pods[failure.pod].profile.claims.iter().find(local), failure.rejection, failure.spot) {
        (Some(claim), ..) if !model.quirks.volumes_unseen => {
            let volume = match model.storage.claims[*claim].binding {
                Binding::Volume(volume) => model.storage.volumes[volume].source.id(),
                _ => "its volume".into(),
            };
            let (claim, detail) = (
                model.storage.claims[*claim].source.id(),
                format!("{volume} is on this node, so pod {pod} cannot leave"),
            );
            Blocker::new("LocalVolume", &claim, detail).lifted_by(format!("move {claim} to a network volume"))
        }
        _ if pinned => Blocker::new(
            "PinnedPod",
            pod_id(model, failure.pod),
            format!("pod {pod} is pinned to this node by its name"),
        )
        .lifted_by(format!("unpin {workload} from the node")),
        (_, Rejection::Limit(_), crate::rules::Spot::Pool(pool, _)) => {
            let pool = model.pools[pool].source.id();
            Blocker::new("NodePoolLimit", &pool, detail).lifted_by(format!("raise the limits of {pool}"))
        }
        _ => Blocker::new("PodUnschedulable", pod_id(model, failure.pod), detail)
            .lifted_by(format!("loosen the constraints of {workload}")),
    }
}

pub(super) fn obstacle(model: &Model, shapes: &Shapes, node: NodeId, outcome: &Outcome, obstacle: Obstacle) -> Blocker {
    let (own, price) = (model.nodes[node].source.id(), dollars(model.price_of(node)));
    let pool = outcome.claims.first().map_or_else(String::new, |claim| model.pools[claim.pool].source.id());
    let overflow = outcome.placements.iter().filter(|(_, host)| host.index() >= model.nodes.len()).count();
    let homeless = format!("the other nodes have no place for {}", count(overflow, "pod"));
    match obstacle {
        Obstacle::NoRoom => {
            let detail = format!(
                "{homeless}, which would take {} new nodes; Karpenter launches at most one",
                outcome.claims.len()
            );
            Blocker::new("SeveralReplacements", own, detail)
        }
        Obstacle::Starting(pod, host) => {
            let detail =
                format!("pod {} would go to that node, which is still starting", model.pods[pod].metadata().path());
            Blocker::new("NotInitialized", model.nodes[host].source.id(), detail).lifted_by("wait for it to start")
        }
        Obstacle::Price(Veto::NothingCheaper) => {
            let claim = &outcome.claims[0];
            let needs = resources(&resource_requests(model, claim));
            let size = if needs.is_empty() { needs } else { format!(" ({needs})") };
            let detail = format!("{homeless}{size}; {}", cheapest(model, shapes, claim, node));
            Blocker::new("NoCheaperReplacement", own, detail)
        }
        Obstacle::Price(Veto::SpotGateOff) => {
            let cheapest = cheapest(model, shapes, &outcome.claims[0], node);
            let detail = format!("without it no spot node is replaced, though {cheapest}");
            Blocker::new("SpotToSpotDisabled", "FeatureGate/SpotToSpotConsolidation", detail)
                .lifted_by("turn on Karpenter's SpotToSpotConsolidation gate")
        }
        Obstacle::Price(Veto::TooFewSpotTypes(types)) => {
            let detail = format!(
                "it has {} cheaper than the node's {price}, and spot-to-spot needs {SPOT_FLEXIBILITY}",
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

/// What a claim's pods request, less the slots, which seldom decide.
fn resource_requests(model: &Model, claim: &Claim) -> ResourceList {
    let is_slot = |name: &str| name == keys::PODS || name.starts_with(ATTACH_SLOTS);
    model.dimensions.list(&claim.used).filtered(|name| !is_slot(name))
}

/// The type that comes nearest to replacing a node, at the price that Karpenter judges it by.
fn cheapest(model: &Model, shapes: &Shapes, claim: &Claim, node: NodeId) -> String {
    let (menu, own) = (model.menu_of(claim.pool), model.price_of(node));
    let best =
        claim.choices(model, shapes).min_by_key(|it| (it.worst_price.min(own), menu.offerings[it.offering].price));
    let Some(best) = best else { return "no type is left".into() };
    let offering = &menu.offerings[best.offering];
    let name = &menu.source(offering.instance_type).name;
    if offering.price == own && model.nodes[node].label(keys::INSTANCE_TYPE) == Some(name) {
        return format!("no type cheaper than its {name} would do");
    }
    let remark = if best.worst_price > offering.price { " in its dearest zone" } else { "" };
    format!(
        "the cheapest type that would do, {name}, costs {}{remark} against {}",
        dollars(best.worst_price),
        dollars(own)
    )
}

/// The daemons that Karpenter takes for ordinary pods, where that is part of why the node stays.
pub(super) fn phantoms(model: &Model, node: NodeId, outcome: &Outcome) -> Vec<Blocker> {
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
            .lifted_by("run nodecast serve --live --bridge for that daemon")
    };
    phantoms.into_iter().filter(|pod| real.is_empty() || !found_room(*pod)).map(blocker).collect()
}
