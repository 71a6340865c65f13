//! A cost that no plan for some pods can beat.
//!
//! It keeps the hard rules on labels, taints, volumes, daemons and room. Dropping a rule can only lower it, so it drops
//! the rest: preferences, weights, limits, `minValues`, and all topology but the largest groups that never share a host.

use itertools::Itertools;

use super::{
    access::{Access, include},
    lines::{Line, active_pools},
    offers::{Market, Offer, Source},
    patterns,
    relaxation::{self, Seller},
    size::{LANES, Lanes, Size},
    target::movers,
};
use crate::{
    IndexMap, IndexSet,
    api::Money,
    model::{
        Amounts, Binding, ConstraintKind, Key, Model, NodeId, Pod, PodId, Profile, Pvc, Shapes, TallyId, TermId, ids_of,
    },
    provision::Engine,
    rules::Needs,
};

/// Running nodes are pooled into no more sellers than this.
const MOST_POOLED: usize = 32;
/// How many groups of pods that never share a host get a lane each.
const MOST_GROUPS: usize = 3;

/// The least that nodes for some unbound pods cost. The nodes that are `optional` cost their price if they are used, and
/// the other running nodes nothing.
pub fn lower_bound(model: &Model, pods: &[PodId], optional: &[NodeId]) -> Money {
    let profiles = pods.iter().map(|pod| &model.pods[*pod].profile).collect_vec();
    let needs = profiles.iter().map(|profile| sure_need(model, profile)).collect_vec();
    let (lanes, mut accesses) = (Lanes::of(needs.iter()), IndexSet::default());
    let groups = loners(model, &profiles, MOST_GROUPS.min(LANES - lanes.count()));
    let sized = |(profile, need): (&&Profile, &Amounts)| {
        let mut size = lanes.size(need);
        let own = lone_in(model, profile).find_map(|tally| groups.iter().position(|group| *group == tally));
        own.into_iter().for_each(|group| size.0[lanes.count() + group] = 1.0);
        (size, accesses.insert_full(hard_access(model, profile)).0)
    };
    let (kinds, _) = relaxation::kinds(profiles.iter().zip(&needs).map(sized));
    let accesses = accesses.into_iter().collect_vec();
    let demand: Size = kinds.iter().map(|kind| kind.size.times(kind.count)).sum();
    let useful = |mut room: Size| {
        room.0[lanes.count()..].fill(1.0);
        room.zip(&demand, f64::min)
    };
    let mut sellers = new_nodes(model, &accesses, |room| useful(lanes.size(room)));
    let running = model.present_nodes().filter(|node| model.nodes[*node].is_open()).map(|node| {
        let offer = Offer::running(model, node, &lanes, &accesses);
        let cost = optional.binary_search(&node).map_or(Money::ZERO, |_| model.cost_of(node));
        Offer { cost, room: useful(offer.room), ..offer }.seller()
    });
    let (free, priced): (Vec<_>, Vec<_>) = running.partition(|seller| seller.cost <= 0.0);
    sellers.extend(pooled(free));
    sellers.extend(unbeaten(priced));
    let poured = relaxation::solve(&kinds, &sellers).total(&sellers, &kinds);
    let whole = patterns::bound(&kinds, &sellers, model.settings().search.effort);
    // The margin is far above any rounding error, and far below a cent.
    Money((poured.max(whole).max(0.0) * (1.0 - 1e-9) * 1e9) as i64)
}

/// The least that a cluster costs which runs the pods that are running at the `end`, and keeps the nodes that cannot go.
pub fn of_cluster(engine: &Engine, end: &Model, removable: &[NodeId]) -> Money {
    let mut engine = engine.fork();
    engine.keep_static_pools();
    let mut model = engine.model;
    let nodes = model.present_nodes();
    let (mut optional, fixed): (Vec<_>, Vec<_>) =
        nodes.partition(|it| removable.binary_search(it).is_ok() || !end.nodes[*it].present);
    let mut pods = ids_of::<PodId, _>(&model.pods)
        .filter(|it| model.pods[*it].is_pending() && end.pods[*it].node.is_some())
        .collect_vec();
    let residents = optional.iter().map(|node| movers(&model, *node).collect_vec()).collect_vec();
    // A node that breaks a rule as it stands may hold more than the rules allow. Its pods and price are left out.
    let is_regular = residents.iter().map(|pods| pods.iter().all(|pod| could_return(&mut model, *pod))).collect_vec();
    for (pod, is_regular) in
        residents.iter().zip(&is_regular).flat_map(|(pods, flag)| pods.iter().map(move |pod| (*pod, *flag)))
    {
        model.unbind(pod);
        let Pod { profile, successor, .. } = &mut model.pods[pod];
        successor.iter().for_each(|next| profile.requests.subtract(&profile.requests.beyond(&next.requests)));
        let is_steady = successor.as_ref().is_none_or(|next| next.class == profile.class);
        pods.extend((is_regular && is_steady && end.pods[pod].node.is_some()).then_some(pod));
    }
    let mut is_regular = is_regular.into_iter();
    optional.retain(|_| is_regular.next() == Some(true));
    pods.retain(|pod| !model.pods[*pod].belongs_to_node());
    let counted = fixed.iter().filter(|node| !model.nodes[**node].is_costed_apart());
    lower_bound(&model, &pods, &optional) + counted.map(|node| model.cost_of(*node)).sum()
}

/// Whether a pod's node would take it again, by the rules that the bound keeps.
fn could_return(model: &mut Model, pod: PodId) -> bool {
    let node = model.pods[pod].node.expect("a resident is bound");
    model.unbind(pod);
    let mut needs = Needs::of_scheduler(model, pod);
    needs.gates.retain(|gate| gate.kind == ConstraintKind::AntiAffinity && gate.key == Key::HOSTNAME);
    let verdict = needs.check(model, node);
    model.bind(pod, node);
    verdict.is_ok()
}

/// A pod's requests, and attach slots for the volumes that no other pod could bring.
fn sure_need(model: &Model, profile: &Profile) -> Amounts {
    let (storage, mut need) = (&model.storage, profile.requests.clone());
    for claim in profile.claims.iter().unique().map(|claim| &storage.claims[*claim]).filter(|claim| claim.users <= 1) {
        storage.disks[claim.disk].dimension.into_iter().for_each(|dimension| need.bump(dimension, 1));
    }
    need
}

fn hard_access(model: &Model, profile: &Profile) -> Access {
    let class = &model.classes[profile.class];
    let mut access = Access { tolerations: [(class.tolerations, false)].into(), ..Access::default() };
    let lasts = |claim: &Pvc| claim.binding != Binding::Unbound && !claim.disposable;
    let bound = profile.claims.iter().filter(|claim| lasts(&model.storage.claims[**claim]));
    for terms in bound.map(|claim| model.reach(*claim)).chain([&class.terms[..]]) {
        if !terms.is_empty() && !terms.contains(&TermId::ANY) {
            include(&mut access.terms, terms.into());
        }
    }
    access
}

/// The tallies of hosts that a pod both counts in and must find empty.
fn lone_in(model: &Model, profile: &Profile) -> impl Iterator<Item = TallyId> {
    let shunned =
        model.classes[profile.class].hard_topology().iter().filter(|it| it.kind == ConstraintKind::AntiAffinity);
    let counted_in = &model.topology.membership(profile.identity).counted_in;
    shunned
        .map(|it| it.tally)
        .filter(|tally| model.topology.tallies[*tally].key == Key::HOSTNAME && counted_in.contains(tally))
}

/// The largest groups of which no host can take two pods.
fn loners(model: &Model, profiles: &[&Profile], most: usize) -> Vec<TallyId> {
    let sizes = profiles.iter().flat_map(|profile| lone_in(model, profile)).counts();
    sizes
        .into_iter()
        .filter(|(_, pods)| *pods > 1)
        .map(|(tally, pods)| (pods, tally))
        .k_largest(most)
        .map(|it| it.1)
        .collect()
}

fn new_nodes(model: &Model, accesses: &[Access], room: impl Fn(&Amounts) -> Size) -> Vec<Seller> {
    let mut shapes = Shapes::default();
    let lines = active_pools(model).into_iter().map(|pool| Line::ideal(model, &mut shapes, pool)).collect();
    let market = Market::new(model, &mut shapes, lines, accesses, room);
    let at_list_price = |offer: &mut Offer| {
        if let Source::New { line, offering } = offer.source {
            offer.cost = model.menu_of(market.lines[line].pool).offerings[offering].cost;
            offer.charges.clear();
        }
    };
    market.best_offers(model, at_list_price).iter().map(Offer::seller).collect()
}

/// Pours the free room of nodes together.
fn pooled(nodes: Vec<Seller>) -> Vec<Seller> {
    let (mut clienteles, mut pooled) = (IndexSet::default(), IndexMap::<usize, Seller>::default());
    for node in nodes.into_iter().filter(|node| !node.serves.is_clear()) {
        let pour = |into: &mut Seller| {
            (into.room, into.largest) = (into.room + node.room, into.largest.zip(&node.largest, f64::max));
            into.serves.union_with(&node.serves);
        };
        let group = clienteles.insert_full(node.serves.clone()).0 % MOST_POOLED;
        pooled.entry(group).and_modify(pour).or_insert(Seller { once: true, ..node });
    }
    pooled.into_values().collect()
}

/// One seller for the running nodes of each price, as good as the best of them in every way.
fn unbeaten(nodes: Vec<Seller>) -> Vec<Seller> {
    let mut best = IndexMap::<_, Seller>::default();
    for node in nodes {
        let widen = |into: &mut Seller| {
            into.room = into.room.zip(&node.room, f64::max);
            into.largest = into.room;
        };
        best.entry((node.cost.to_bits(), node.serves.clone())).and_modify(widen).or_insert(node);
    }
    best.into_values().collect()
}
