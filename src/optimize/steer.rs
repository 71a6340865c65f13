//! Other ways for first-fit to go, where its early choices of zone may have been unlucky.

use itertools::Itertools;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    HashSet,
    model::{ClassId, Key, Model, PodId, Requirement, Step, TallyId, Value},
    provision::{Engine, Provisioned},
};

/// The choices that first-fit makes for some pods, and that repacking cannot undo.
#[derive(Debug)]
pub struct Choices {
    /// The classes whose zone bears on other pods.
    classes: Vec<ClassId>,
    zones: Vec<Value>,
    /// The pods that the default planner leaves pending.
    stranded: HashSet<PodId>,
}

impl Choices {
    pub fn new(model: &Model, pods: &[PodId], stranded: HashSet<PodId>) -> Self {
        let profiles = || pods.iter().map(|pod| &model.pods[*pod].profile);
        let read = |class: ClassId| model.classes[class].steps[0].topology.iter().map(|constraint| constraint.tally);
        let watched: HashSet<TallyId> = profiles().flat_map(|profile| read(profile.class)).collect();
        let spans_hosts = |tally: TallyId| model.topology.tallies[tally].key != Key::HOSTNAME;
        let involved = profiles().filter(|profile| {
            let counted = model.tallies_of(profile).filter(|tally| watched.contains(tally));
            counted.chain(read(profile.class)).any(|tally| spans_hosts(tally) || !stranded.is_empty())
                || profile.claims.iter().any(|claim| model.storage.claims[*claim].users > 1)
        });
        let classes = involved.map(|profile| profile.class).unique().collect();
        let zones = model.menus.iter().flat_map(|menu| menu.values_in(&menu.available, Key::ZONE)).unique().collect();
        Self { classes, zones, stranded }
    }

    /// How many ways are worth trying besides the default, at most.
    pub fn count(&self) -> usize {
        let leanings = if self.classes.is_empty() {
            0
        } else {
            self.zones.len().saturating_pow(self.classes.len().min(8) as u32 + 1)
        };
        leanings.saturating_add(if self.stranded.is_empty() { 0 } else { 1 + leanings })
    }

    /// Provisions in one of those ways. The first few lean every class to one zone, and the others each to its own.
    pub fn provision(&self, engine: &mut Engine, pods: &[PodId], way: usize) -> Provisioned {
        let mut rng = StdRng::seed_from_u64(engine.model.settings().seed ^ way as u64);
        let leaning = way.checked_sub(usize::from(!self.stranded.is_empty()));
        for &class in &self.classes {
            let zone = leaning.and_then(|leaning| self.zones.get(leaning).or_else(|| self.zones.choose(&mut rng)));
            zone.into_iter().for_each(|zone| lean(&mut engine.model, class, *zone));
        }
        let stranded_first = leaning.is_none_or(|leaning| leaning >= self.zones.len() && rng.random());
        let (first, rest): (Vec<_>, Vec<_>) =
            pods.iter().partition(|pod| stranded_first && self.stranded.contains(pod));
        let mut done = engine.provision_pods(first);
        let then = engine.provision_pods(done.pending.drain(..).map(|(pod, _)| pod).chain(rest).collect());
        done.nodes.extend(then.nodes);
        done.placements.extend(then.placements);
        Provisioned { pending: then.pending, ..done }
    }
}

/// Makes a class try a zone first at each step, without giving up a preference for it.
fn lean(model: &mut Model, class: ClassId, zone: Value) {
    for step in std::mem::take(&mut model.classes[class].steps) {
        let mut there = model.terms[step.term].clone();
        there.add(&Requirement::one_of(Key::ZONE, [zone]), &model.symbols, &model.quirks);
        let leaning = Step { term: model.terms.intern(there), ..step.clone() };
        model.classes[class].steps.extend([leaning, step]);
    }
}
