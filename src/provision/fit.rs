//! Whether a pod can join a claim, and what the claim is narrowed to if it does.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    claim::{Claim, MinValues, check_min_values},
    outlook::Outlook,
    want::Want,
};
use crate::{
    model::{
        Amounts, Binding, ConstraintKind, Counted, Crew, Domain, Key, Model, NodeId, PvcId, Requirement, ReservationId,
        ShapeId, Shapes, TallyId, TermId, Value, Values, VolumeId,
    },
    rules::{Rejection, ports, resources, volumes},
    settings::MinValuesPolicy,
};

/// Many volumes with many alternatives multiply. This many combinations are tried.
const MOST_COMBINATIONS: u32 = 256;

/// A claim as it would be with the pod on it.
#[derive(Clone, Debug)]
pub struct Fit {
    pub shape: ShapeId,
    pub used: Amounts,
    /// Where the pod would count.
    pub counted: SmallVec<[(TallyId, Domain); 4]>,
    pub bindings: volumes::Bindings,
    pub held: SmallVec<[ReservationId; 2]>,
    pub min_values: MinValues,
}

/// A rejection, and how far the claim had been narrowed by then.
pub type Miss = (Rejection, ShapeId);

pub struct Fitter<'a> {
    pub model: &'a Model,
    pub shapes: &'a mut Shapes,
    pub outlook: &'a Outlook,
    pub want: &'a Want,
    /// The units of each reservation that no claim holds.
    pub unheld: &'a [u32],
    /// Whether a pod waits for a reservation that another claim holds, rather than take other capacity.
    pub awaits_reservations: bool,
}

/// One attempt, on one claim.
struct Trial<'a> {
    claim: &'a Claim,
    host: NodeId,
    fit: Fit,
    combinations: u32,
}

impl Fitter<'_> {
    pub fn fit(&mut self, claim: &Claim, host: NodeId) -> Result<Fit, Miss> {
        let (model, want) = (self.model, self.want);
        let profile = &model.pods[want.needs.pod].profile;
        let unnarrowed = |rejection| (rejection, claim.shape);
        want.needs.check_taints(model, model.pools[claim.pool].taints).map_err(unnarrowed)?;
        let shape = self.shapes.meet(model, claim.shape, want.term);
        let shape = shape.map_err(|key| unnarrowed(Rejection::Requirement(want.term, key)))?;
        if let Some((volume, holder)) = want.held.filter(|(_, holder)| *holder != host) {
            return Err((Rejection::ClaimHeld(volume, holder), shape));
        }
        let shape = self.past_neighbours(claim, host, shape).map_err(|rejection| (rejection, shape))?;
        let used = claim.used.plus(&resources::footprint(model, profile, Some(host)));
        let (counted, bindings, held) = Default::default();
        let fit = Fit { shape, used, counted, bindings, held, min_values: MinValues::from_slice(&claim.min_values) };
        let mut trial = Trial { claim, host, fit, combinations: 0 };
        match profile.claims.is_empty() {
            true => self.through_gates(&mut trial, 0, shape, shape)?,
            false => self.through_volumes(&mut trial, &volumes::smallest_first(model, want.needs.pod), shape)?,
        }
        Ok(trial.fit)
    }

    /// The rules about what else is on the node: ports and hostname topology, against pods and daemons.
    fn past_neighbours(&mut self, claim: &Claim, host: NodeId, mut shape: ShapeId) -> Result<ShapeId, Rejection> {
        let model = self.model;
        for gate in self.want.needs.gates.iter().filter(|gate| gate.key == Key::HOSTNAME) {
            let Some(daemons) = self.outlook.daemons_in.get(&gate.tally) else {
                gate.check(model, Some(Domain::Host(host)))?;
                continue;
            };
            let pods = model.topology.tallies[gate.tally].count(Domain::Host(host));
            let admits =
                |crew: &Crew| gate.admits(pods + daemons.iter().filter(|it| crew.daemons.contains(it)).count() as u32);
            shape = self.shapes.restrict_crews(shape, admits).ok_or(Rejection::Topology(*gate))?;
        }
        let wanted = &model.classes[model.pods[self.want.needs.pod].profile.class].ports;
        if wanted.is_empty() {
            return Ok(shape);
        }
        ports::check(wanted, &claim.ports)?;
        self.shapes.restrict_crews(shape, |crew| ports::check_daemons(model, wanted, &crew.daemons).is_ok()).ok_or_else(
            || {
                let shape = &self.shapes[shape];
                let clash = shape
                    .offerings
                    .ones()
                    .find_map(|it| ports::check_daemons(model, wanted, &shape.layout.crew(it).daemons).err());
                clash.unwrap_or(Rejection::NoOffering)
            },
        )
    }

    fn through_volumes(&mut self, trial: &mut Trial, claims: &[PvcId], shape: ShapeId) -> Result<(), Miss> {
        let Some((&claim, rest)) = claims.split_first() else { return self.through_gates(trial, 0, shape, shape) };
        let (model, mut miss) = (self.model, (Rejection::Volume(claim), shape));
        let unbound = model.storage.claims[claim].binding == Binding::Unbound;
        for (term, volume) in volume_options(model, claim, &trial.fit.bindings) {
            let Ok(narrowed) = self.shapes.meet(model, shape, term) else { continue };
            trial.fit.bindings.extend(unbound.then_some((claim, volume)));
            match self.through_volumes(trial, rest, narrowed) {
                Ok(()) => return Ok(()),
                Err(deeper) => miss = deeper,
            }
            trial.fit.bindings.truncate(trial.fit.bindings.len() - usize::from(unbound));
            trial.combinations += 1;
            if trial.combinations > MOST_COMBINATIONS {
                break;
            }
        }
        Err(miss)
    }

    /// `base` is the shape before any gate narrowed it.
    fn through_gates(&mut self, trial: &mut Trial, from: usize, base: ShapeId, shape: ShapeId) -> Result<(), Miss> {
        let (model, want) = (self.model, self.want);
        let Some(index) = (from..want.domains.len()).find(|index| want.needs.gates[*index].key != Key::HOSTNAME) else {
            return self.finish(trial, shape);
        };
        let gate = &want.needs.gates[index];
        let mut miss = (Rejection::Topology(*gate), shape);
        if let Some(value) = self.shapes[shape].decided(model, gate.key).filter(|_| !model.quirks.undecided_domains) {
            gate.check(model, value.map(Domain::Value)).map_err(|_| miss)?;
            return self.through_gates(trial, index + 1, base, shape);
        }
        for option in self.gate_options(index, base) {
            let Ok(narrowed) = self.shapes.require(model, shape, option) else { continue };
            match self.through_gates(trial, index + 1, base, narrowed) {
                Ok(()) => return Ok(()),
                Err(deeper) => miss = deeper,
            }
        }
        Err(miss)
    }

    /// The requirements that would each get a claim through a gate, the preferred first.
    fn gate_options(&self, index: usize, base: ShapeId) -> SmallVec<[Requirement; 3]> {
        let (gate, domains) = (&self.want.needs.gates[index], self.want.domains[index].iter().copied());
        let (key, symbols) = (gate.key, &self.model.symbols);
        let one = |requirement| std::iter::once(requirement).collect();
        if self.model.quirks.undecided_domains {
            let open = domains.filter(|value| self.shapes[base].requirements.allows(key, *value, symbols));
            let pins = matches!(gate.kind, ConstraintKind::Spread { .. })
                || (gate.kind == ConstraintKind::Affinity && gate.least == 0);
            let chosen = Requirement::one_of(key, open.take(if pins { 1 } else { usize::MAX }));
            return Some(chosen).filter(|it| !it.is_valueless()).into_iter().collect();
        }
        match gate.kind {
            ConstraintKind::Spread { .. } => domains.map(|value| Requirement::one_of(key, [value])).collect(),
            ConstraintKind::Affinity if gate.least == 0 => one(Requirement::exists(key)),
            ConstraintKind::Affinity => one(Requirement::one_of(key, domains)),
            ConstraintKind::AntiAffinity => one(Requirement::none_of(key, domains)),
        }
    }

    fn finish(&mut self, trial: &mut Trial, mut shape: ShapeId) -> Result<(), Miss> {
        let model = self.model;
        self.check_size(trial, shape)?;
        trial.fit.counted.clear();
        for tally in
            model.tallies_of(&model.pods[self.want.needs.pod].profile).filter(|it| self.outlook.is_watched(*it))
        {
            match model.quirks.undecided_domains {
                true => self.count_loosely(trial, tally, shape),
                false => shape = self.count_exactly(trial, tally, shape),
            }
        }
        let shared =
            |(claim, volume): &(PvcId, Option<VolumeId>)| volume.is_none() && model.storage.claims[*claim].users > 1;
        if !model.quirks.volumes_unseen && trial.fit.bindings.iter().any(shared) {
            shape = self.decide(trial, shape, Key::ZONE, None);
        }
        trial.fit.shape = shape;
        if trial.claim.pods == 0 && !trial.fit.min_values.is_empty() {
            trial.fit.min_values = self.check_size(trial, shape)?;
        }
        self.hold_reservations(trial).map_err(|rejection| (rejection, shape))
    }

    /// Whether enough types hold the pods. Gives the claim's `minValues`, which its first pod may lower.
    fn check_size(&self, trial: &Trial, id: ShapeId) -> Result<MinValues, Miss> {
        let (shape, used) = (&self.shapes[id], &trial.fit.used);
        if !self.want.spare.as_ref().map_or_else(|| shape.fits(used), |spare| shape.fits(&used.plus(spare))) {
            return Err((Rejection::Resources, id));
        }
        let mut min_values = MinValues::from_slice(&trial.claim.min_values);
        if !min_values.is_empty() {
            let lower = trial.claim.pods == 0 && self.model.settings().min_values_policy == MinValuesPolicy::BestEffort;
            let types = shape.cells().filter(|cell| used.fits(&cell.room)).map(|cell| cell.instance_type);
            check_min_values(self.model, shape, types, &mut min_values, lower).map_err(|rejection| (rejection, id))?;
        }
        Ok(min_values)
    }

    fn passes_taints(&self, trial: &Trial, tally: TallyId) -> bool {
        let (model, topology) = (self.model, &self.model.topology);
        let tolerations = topology.filters[topology.tallies[tally].filter].tolerations;
        let taints = model.pools[trial.claim.pool].taints;
        tolerations.is_none_or(|it| model.untolerated(taints, it, model.quirks.nominal_domains).is_none())
    }

    /// Karpenter's way: by what the claim's requirements say now, whatever they become.
    fn count_loosely(&self, trial: &mut Trial, id: TallyId, shape: ShapeId) {
        let (model, tally, own) = (self.model, &self.model.topology.tallies[id], &self.shapes[shape].requirements);
        let compatible =
            |wanted: &Requirement| own.get(wanted.key).map_or(wanted.absent, |it| it.overlaps(wanted, &model.symbols));
        let terms = &model.topology.filters[tally.filter].terms;
        if !self.passes_taints(trial, id)
            || !(terms.is_empty() || terms.iter().any(|it| model.terms[*it].iter().all(compatible)))
        {
            return;
        }
        if tally.key == Key::HOSTNAME {
            return trial.fit.counted.push((id, Domain::Host(trial.host)));
        }
        let blocks = tally.counted != Counted::Selected;
        let domains =
            own.get(tally.key).filter(|it| blocks || it.single().is_some()).into_iter().flat_map(|it| &it.values);
        trial.fit.counted.extend(domains.map(|value| (id, Domain::Value(*value))));
    }

    /// Narrows the claim until it is certain whether the pod counts, and where.
    fn count_exactly(&mut self, trial: &mut Trial, id: TallyId, mut shape: ShapeId) -> ShapeId {
        let (model, tally) = (self.model, &self.model.topology.tallies[id]);
        if tally.key == Key::HOSTNAME {
            // On a node that the filter leaves out, the count is never read.
            trial.fit.counted.push((id, Domain::Host(trial.host)));
            return shape;
        }
        if !self.passes_taints(trial, id) {
            return shape;
        }
        let terms = &model.topology.filters[tally.filter].terms;
        if !terms.is_empty() {
            let mut inside = |term: &TermId| {
                self.shapes.meet(model, shape, *term).ok().filter(|it| self.check_size(trial, *it).is_ok())
            };
            let Some(narrowed) = terms.iter().find_map(&mut inside) else { return shape };
            shape = narrowed;
        }
        shape = self.decide(trial, shape, tally.key, Some(id));
        trial
            .fit
            .counted
            .extend(self.shapes[shape].decided(model, tally.key).flatten().map(|value| (id, Domain::Value(value))));
        shape
    }

    /// Fixes a label to the value that costs least, and among those to the emptiest in a tally.
    fn decide(&mut self, trial: &Trial, id: ShapeId, key: Key, tally: Option<TallyId>) -> ShapeId {
        let (model, shape) = (self.model, &self.shapes[id]);
        if shape.decided(model, key).is_some() {
            return id;
        }
        let menu = model.menu_of(shape.pool);
        let crowd = |value: Option<Value>| {
            tally.zip(value).map_or(0, |(it, value)| model.topology.tallies[it].count(Domain::Value(value)))
        };
        let candidates: SmallVec<[Option<Value>; 4]> = if menu.carries(key) {
            let (label, used) = (menu.label(key), &trial.fit.used);
            let best =
                shape.choices_for(model, used).next().map(|choice| menu.offerings[choice.offering].instance_type);
            let offerings = best
                .into_iter()
                .flat_map(|it| menu.offerings_of(it))
                .filter(|it| shape.offerings[*it] && shape.holds(*it, used));
            let ranked = offerings
                .sorted_by_key(|it| (shape.layout.troubled[*it], menu.offerings[*it].price, crowd(label(*it))));
            ranked.map(&label).dedup().collect()
        } else {
            let listed: Values =
                shape.requirements.get(key).filter(|it| !it.complement).map(|it| it.values.clone()).unwrap_or_default();
            listed.into_iter().map(Some).sorted_by_key(|value| crowd(*value)).collect()
        };
        let mut pinned = |value| {
            self.shapes
                .require(model, id, Requirement::exactly(key, value))
                .ok()
                .filter(|it| self.check_size(trial, *it).is_ok())
        };
        candidates.into_iter().find_map(&mut pinned).unwrap_or(id)
    }

    fn hold_reservations(&self, trial: &mut Trial) -> Result<(), Rejection> {
        if self.unheld.is_empty() {
            return Ok(());
        }
        let (shape, menu) = (&self.shapes[trial.fit.shape], self.model.menu_of(trial.claim.pool));
        let fitting = shape.reserved(self.model).iter().filter(|offering| shape.holds(**offering, &trial.fit.used));
        let compatible: SmallVec<[ReservationId; 2]> =
            fitting.filter_map(|offering| menu.offerings[*offering].reservation).collect();
        trial.fit.held = compatible
            .iter()
            .copied()
            .filter(|it| trial.claim.held.contains(it) || self.unheld[it.index()] > 0)
            .collect();
        let goes_without = trial.fit.held.is_empty() && !(compatible.is_empty() && trial.claim.held.is_empty());
        if goes_without && self.awaits_reservations { Err(Rejection::Reservation) } else { Ok(()) }
    }
}

/// The terms that would each serve a claim on a new node, with the spare volume that it would get there.
fn volume_options(model: &Model, claim: PvcId, given: &volumes::Bindings) -> SmallVec<[(TermId, Option<VolumeId>); 4]> {
    let or_anywhere =
        |terms: &[TermId]| crate::model::Terms::from_slice(if terms.is_empty() { &[TermId::ANY] } else { terms });
    let (storage, mut options) = (&model.storage, SmallVec::<[(TermId, Option<VolumeId>); 4]>::new());
    let (binding, class) = (&storage.claims[claim].binding, storage.claims[claim].class);
    if *binding == Binding::Unbound {
        for volume in storage.spare_for(claim, None).filter(|volume| given.iter().all(|it| it.1 != Some(*volume))) {
            for term in or_anywhere(&storage.volumes[volume].reach) {
                options.extend(options.iter().all(|it| it.0 != term).then_some((term, Some(volume))));
            }
        }
        if class.is_none_or(|class| storage.classes[class].scope.is_none()) {
            return options;
        }
    }
    options.extend(or_anywhere(model.reach(claim)).into_iter().map(|term| (term, None)));
    options
}
