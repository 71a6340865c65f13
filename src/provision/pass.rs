//! Placing one pod: on a running node, else on a claim of this pass, else on a new claim.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    Brief, Claim, Failure, Outcome, Scheduler,
    fit::{Fit, Fitter},
    index::Verdict,
    limits::Allowance,
    linger::Lingering,
    open::OpenClaims,
    want::Want,
};
use crate::{
    HashMap,
    model::{Amounts, Binding, DiskId, Model, NodeId, PodId, PoolId, Sharing, TermId, ids_of},
    rules::{Needs, Rejection, Spot, volumes},
};

pub struct Pass<'a> {
    model: &'a mut Model,
    scheduler: &'a mut Scheduler,
    brief: Brief<'a>,
    claims: Vec<Claim>,
    open: OpenClaims,
    placements: Vec<(PodId, NodeId)>,
    allowances: HashMap<PoolId, Allowance>,
    unheld: Vec<u32>,
    lingering: Lingering,
    /// For each single-node volume that several pods of this pass share, what they request together.
    sharers: HashMap<DiskId, Amounts>,
    /// The last failure, and how many pods had been placed by then.
    last_failure: Option<(Failure, usize)>,
}

type Missed = (Rejection, Spot);

fn verdict<T>(answer: Result<T, Rejection>, model: &Model) -> Verdict<T> {
    match answer {
        Ok(taken) => Verdict::Takes(taken),
        Err(Rejection::Volume(claim)) if model.storage.claims[claim].binding != Binding::Unbound => {
            Verdict::RefusesKind
        }
        Err(rejection) if rejection.is_lasting() => Verdict::RefusesKind,
        Err(_) => Verdict::Refuses,
    }
}

/// The first of a few hosts that takes the pod.
fn ask_each<T>(
    few: &[NodeId],
    order: impl Fn(NodeId) -> Option<u64>,
    ask: impl FnMut(NodeId) -> Verdict<T>,
) -> Option<T> {
    let listed = few.iter().filter_map(|host| Some((order(*host)?, *host))).sorted_unstable();
    listed
        .map(|(_, host)| host)
        .map(ask)
        .find_map(|verdict| if let Verdict::Takes(taken) = verdict { Some(taken) } else { None })
}

impl<'a> Pass<'a> {
    pub fn new(model: &'a mut Model, scheduler: &'a mut Scheduler, pods: &[PodId], brief: Brief<'a>) -> Self {
        let mut sharers = HashMap::<DiskId, Amounts>::default();
        for profile in pods.iter().map(|pod| &model.pods[*pod].profile) {
            let claims = profile.claims.iter().map(|claim| &model.storage.claims[*claim]);
            for claim in claims.filter(|claim| claim.users > 1 && claim.sharing == Sharing::OneNode) {
                sharers.entry(claim.disk).or_default().add(&profile.requests);
            }
        }
        Self {
            unheld: model.reservations.values().map(|reservation| reservation.left).collect(),
            placements: Vec::with_capacity(pods.len()),
            claims: Vec::new(),
            open: OpenClaims::default(),
            allowances: HashMap::default(),
            lingering: Lingering::default(),
            last_failure: None,
            model,
            scheduler,
            brief,
            sharers,
        }
    }

    pub fn finish(self, failures: Vec<Failure>) -> Outcome {
        Outcome { claims: self.claims, placements: self.placements, failures, abandoned: false }
    }

    pub fn has_too_many_claims(&self) -> bool {
        self.brief.give_up_past.is_some_and(|most| self.claims.len() > most)
    }

    pub fn dooms_probe(&self, pod: PodId) -> bool {
        self.brief.give_up_past.is_some() && self.model.pods[pod].evicted
    }

    /// Whether placing other pods could let this one in.
    pub fn could_change(&self, failure: &Failure) -> bool {
        let class = &self.model.classes[self.model.pods[failure.pod].profile.class];
        let lingers =
            self.model.quirks.requirements_linger && (!self.lingering.is_empty() || class.terms[0] != TermId::ANY);
        failure.spot != Spot::Anywhere
            && (lingers || failure.rejection == Rejection::Reservation || !class.hard_topology().is_empty())
    }

    pub fn place(&mut self, pod: PodId) -> Result<(), Failure> {
        if let Some(failure) = self.twin_failure(pod) {
            return Err(failure);
        }
        let (rejection, spot) = match self.admissible(pod).and_then(|()| self.relax(pod)) {
            Ok(()) => return Ok(()),
            Err(missed) => missed,
        };
        let failure = Failure { pod, rejection, spot };
        self.last_failure = Some((failure, self.placements.len()));
        Err(failure)
    }

    /// A pod fails as its twin just did, if nothing has been placed since.
    fn twin_failure(&self, pod: PodId) -> Option<Failure> {
        let (failure, placed) = self.last_failure?;
        let (this, that) = (&self.model.pods[pod], &self.model.pods[failure.pod]);
        let twins = this.evicted == that.evicted && self.model.are_alike(&this.profile, &that.profile);
        (twins && placed == self.placements.len()).then_some(Failure { pod, ..failure })
    }

    fn admissible(&self, pod: PodId) -> Result<(), Missed> {
        untried(self.model, pod).map_or(Ok(()), |rejection| Err((rejection, Spot::Anywhere)))
    }

    fn relax(&mut self, pod: PodId) -> Result<(), Missed> {
        let class = self.model.pods[pod].profile.class;
        let mut nearest: Option<Missed> = None;
        for step in 0..self.model.classes[class].steps.len() {
            let Scheduler { shapes, outlook, .. } = &mut *self.scheduler;
            let mut want =
                Want::new(self.model, shapes, outlook, pod, step).map_err(|rejection| (rejection, Spot::Anywhere))?;
            if let Some(spare) = self.room_for_sharers(&want) {
                want.keep_spare(self.model, Some(spare));
                if self.attempt(&want).is_ok() {
                    return Ok(());
                }
                want.keep_spare(self.model, None);
            }
            let Err(missed) = self.attempt(&want) else { return Ok(()) };
            if missed.0 == Rejection::Reservation {
                return Err(missed);
            }
            // What matters to the user is what fails once every preference is given up.
            let steps = &self.model.classes[class].steps;
            let same_rung = step > 0 && steps[step].relaxed == steps[step - 1].relaxed;
            nearest = nearest.filter(|it| same_rung && it.0.nearness() >= missed.0.nearness()).or(Some(missed));
        }
        Err(nearest.expect("every class has a step"))
    }

    /// The first pod on a shared single-node volume takes the others with it, so it looks for room for them all.
    fn room_for_sharers(&self, want: &Want) -> Option<Amounts> {
        let profile = &self.model.pods[want.needs.pod].profile;
        let mut disks = profile.claims.iter().map(|claim| self.model.storage.claims[*claim].disk);
        disks
            .find_map(|disk| self.sharers.get(&disk))
            .filter(|_| want.held.is_none())
            .map(|all| all.minus(&profile.requests))
    }

    fn attempt(&mut self, want: &Want) -> Result<(), Missed> {
        if let Some(node) = self.find_node(want) {
            if self.model.quirks.requirements_linger {
                self.lingering.add(self.model, node, want.term);
            }
            volumes::seat(self.model, want.needs.pod, node);
            if self.model.quirks.shared_topology_groups {
                self.hide_from_unborn_groups(want.needs.pod, node);
            }
            self.placements.push((want.needs.pod, node));
            return Ok(());
        }
        let (index, fit) = self.find_claim(want).map_or_else(|| self.open_claim(want), Ok)?;
        self.join(index, want.needs.pod, fit);
        Ok(())
    }

    fn hide_from_unborn_groups(&mut self, pod: PodId, id: NodeId) {
        let (model, node) = (&*self.model, &self.model.nodes[id]);
        let unborn = model.tallies_of(&model.pods[pod].profile).filter(|it| self.scheduler.outlook.is_unborn(*it));
        let counted = unborn.filter_map(|it| {
            let tally = &model.topology.tallies[it];
            Some((it, node.domain(id, tally.key).filter(|_| model.passes(node, tally.filter))?))
        });
        for (tally, domain) in counted.collect::<Vec<_>>() {
            self.model.count(tally, domain, -1);
        }
    }

    fn find_node(&mut self, want: &Want) -> Option<NodeId> {
        self.scheduler.nodes.sync(self.model);
        let (model, lingering) = (&*self.model, &self.lingering);
        let settling = self.brief.settling.filter(|_| model.pods[want.needs.pod].evicted);
        let ask = |node: NodeId| {
            let answer = match lingering.meets(model, node, want.term) {
                _ if settling.is_some_and(|settling| settling.contains(node.index())) => return Verdict::Refuses,
                Some(false) => return Verdict::Refuses,
                Some(true) => {
                    Needs { terms: [TermId::ANY].into_iter().collect(), ..want.needs.clone() }.check(model, node)
                }
                None => want.needs.check(model, node),
            };
            let known = |()| if model.quirks.nominal_domains { want.check_known_domains(model, node) } else { Ok(()) };
            verdict(answer.and_then(known).map(|()| node), model)
        };
        match want.few_hosts(model) {
            Some(few) => ask_each(&few, |node| self.scheduler.nodes.turn(node, &want.room), ask),
            None => self.scheduler.nodes.find(model, want, ask),
        }
    }

    fn find_claim(&mut self, want: &Want) -> Option<(usize, Fit)> {
        let (model, first_id) = (&*self.model, self.model.nodes.len());
        let Scheduler { shapes, outlook, shortlists, .. } = &mut *self.scheduler;
        let mut fitter =
            Fitter { model, shapes, outlook, want, unheld: &self.unheld, awaits_reservations: !self.brief.probe };
        let mut ask = |claim: usize| {
            let answer = fitter.fit(&self.claims[claim], NodeId::from(first_id + claim));
            verdict(answer.map(|fit| (claim, fit)).map_err(|miss| miss.0), model)
        };
        match want.few_hosts(model) {
            Some(few) => {
                let order = |host: NodeId| self.open.turn(host.index().checked_sub(first_id)?, &want.room);
                ask_each(&few, order, |host| ask(host.index() - first_id))
            }
            None => self.open.find(model, want, shortlists.of(model, want), ask),
        }
    }

    fn open_claim(&mut self, want: &Want) -> Result<(usize, Fit), Missed> {
        let mut nearest = (Rejection::NoPools, Spot::Anywhere);
        let mut pools = SmallVec::<[PoolId; 8]>::from_slice(self.scheduler.shortlists.of(self.model, want));
        if pools.is_empty() {
            // One of the others will say why.
            pools.extend(ids_of::<PoolId, _>(&self.model.pools));
        }
        for pool in pools {
            match self.try_pool(want, pool) {
                Ok(fit) => {
                    if let Some(allowance) = self.allowances.get_mut(&pool) {
                        allowance.charge(self.model, &self.scheduler.shapes[fit.shape], &fit.used);
                    }
                    self.claims.push(Claim::new(self.model, pool, fit.shape));
                    return Ok((self.claims.len() - 1, fit));
                }
                Err(missed) if missed.0 == Rejection::Reservation => return Err(missed),
                Err(missed) if nearest.1 == Spot::Anywhere || missed.0.nearness() > nearest.0.nearness() => {
                    nearest = missed
                }
                Err(_) => {}
            }
        }
        Err(nearest)
    }

    /// How the pod would fit a new claim of one pool.
    pub fn try_pool(&mut self, want: &Want, pool: PoolId) -> Result<Fit, Missed> {
        let (model, host) = (&*self.model, NodeId::from(self.model.nodes.len() + self.claims.len()));
        let Scheduler { shapes, outlook, .. } = &mut *self.scheduler;
        let root = shapes.root(model, pool);
        if model.pools[pool].idle.is_some() || shapes[root].is_void() {
            let rejection = if model.pools[pool].idle.is_some() { Rejection::Idle } else { Rejection::NoOffering };
            return Err((rejection, Spot::Pool(pool, root)));
        }
        let limited = !model.pools[pool].limits.is_empty();
        let mut allowance = limited.then(|| self.allowances.entry(pool).or_insert_with(|| Allowance::of(model, pool)));
        let allowed = allowance.as_mut().map_or(Ok(root), |allowance| allowance.narrow(model, shapes, root));
        let mut fitter =
            Fitter { model, shapes, outlook, want, unheld: &self.unheld, awaits_reservations: !self.brief.probe };
        let mut fit = |shape| {
            fitter.fit(&Claim::new(model, pool, shape), host).map_err(|miss| (miss.0, Spot::Pool(pool, miss.1)))
        };
        match allowed.map(&mut fit) {
            Ok(answer) if answer.is_ok() || allowed == Ok(root) => answer,
            Ok(Err(missed)) if missed.0 == Rejection::Reservation => Err(missed),
            // The limit is to blame only if the pod would fit without it.
            _ => fit(root).and_then(|fit| {
                let limit = allowed.err().or_else(|| allowance.map(|it| it.tightest(model)));
                Err((limit.unwrap_or(Rejection::Limit(0)), Spot::Pool(pool, fit.shape)))
            }),
        }
    }

    fn join(&mut self, index: usize, pod: PodId, fit: Fit) {
        let (model, claim) = (&mut *self.model, &mut self.claims[index]);
        let (host, shape) = (NodeId::from(model.nodes.len() + index), &self.scheduler.shapes[fit.shape]);
        fit.counted.iter().for_each(|&(tally, domain)| model.count(tally, domain, 1));
        for &(volume_claim, volume) in if model.quirks.volumes_unseen { &[][..] } else { &fit.bindings } {
            match volume {
                Some(volume) => model.rebind(volume_claim, Binding::Volume(volume)),
                None => model.provision(volume_claim, |model, key| {
                    shape.decided(model, key).flatten().filter(|_| !key.names_a_node())
                }),
            }
        }
        for position in 0..model.pods[pod].profile.claims.len() {
            model.mount(model.pods[pod].profile.claims[position], host);
        }
        claim.held.iter().for_each(|reservation| self.unheld[*reservation] += 1);
        fit.held.iter().for_each(|reservation| self.unheld[*reservation] -= 1);
        claim.ports.extend(model.classes[model.pods[pod].profile.class].ports.iter().map(|port| (port.clone(), pod)));
        (claim.shape, claim.used, claim.held, claim.min_values) = (fit.shape, fit.used, fit.held, fit.min_values);
        claim.pods += 1;
        self.placements.push((pod, host));
        self.open.grow(index, claim.pool, claim.pods, claim.room(model, shape));
    }
}

/// Why a pod is not even tried, if it is not.
pub fn untried(model: &Model, pod: PodId) -> Option<Rejection> {
    let pod = &model.pods[pod];
    let class = &model.classes[pod.profile.class];
    let unplaceable = class.unplaceable.or(class.dropped.filter(|_| !pod.evicted)).map(Rejection::Unplaceable);
    let mut checked = pod.profile.claims.iter().filter(|_| !pod.evicted);
    unplaceable
        .or_else(|| checked.find_map(|claim| Some(Rejection::Claim(*claim, model.storage.claims[*claim].distrusted?))))
}
