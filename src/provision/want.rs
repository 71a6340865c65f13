//! One pod at one step of its relaxation, prepared so that each host is quick to check.

use std::hash::BuildHasher;

use smallvec::{SmallVec, smallvec};

use super::{outlook::Outlook, room::Room};
use crate::{
    model::{Amounts, ConstraintKind, Domain, Key, Model, NodeId, PodId, PvcId, Shapes, TermId, Values},
    rules::{Gate, Needs, Rejection, topology, volumes},
};

/// Up to this many hosts are asked directly, instead of searched for.
const FEW_HOSTS: usize = 8;

#[derive(Debug)]
pub struct Want {
    pub needs: Needs,
    pub term: TermId,
    /// For each gate, the domains that pass, the emptiest first. For anti-affinity without quirks, those that do not.
    pub domains: SmallVec<[Values; 2]>,
    /// The claim that ties the pod to one host, and that host.
    pub held: Option<(PvcId, NodeId)>,
    /// What a host must have room for besides the pod.
    pub spare: Option<Amounts>,
    pub room: Room,
}

impl Want {
    pub fn new(
        model: &Model,
        shapes: &mut Shapes,
        outlook: &mut Outlook,
        pod: PodId,
        step: usize,
    ) -> Result<Self, Rejection> {
        let profile = &model.pods[pod].profile;
        let (step, nominal) = (&model.classes[profile.class].steps[step], model.quirks.nominal_domains);
        let needs = Needs { pod, terms: smallvec![step.term], soft_taints: step.soft_taints, gates: SmallVec::new() };
        let held = if profile.claims.is_empty() { None } else { volumes::check_claims(model, pod)? };
        let mut want = Self {
            needs,
            term: step.term,
            domains: SmallVec::new(),
            held,
            spare: None,
            room: Room::of(&profile.requests),
        };
        let usable = |key: Key, domains: &Values| -> Values {
            let strict = &model.terms[step.strict];
            domains.iter().copied().filter(|value| !nominal || strict.allows(key, *value, &model.symbols)).collect()
        };
        for constraint in &step.topology {
            let constraint = &outlook.in_effect(constraint);
            let (key, spreads) = (
                model.topology.tallies[constraint.tally].key,
                matches!(constraint.kind, ConstraintKind::Spread { .. }),
            );
            let known = if key != Key::HOSTNAME && (spreads || nominal) {
                outlook.domains(model, shapes, constraint)
            } else {
                Values::new()
            };
            let known = usable(key, &known);
            want.push(model, Gate::new(model, profile, constraint, &known), known);
        }
        if !model.topology.membership(profile.identity).repelled_by.is_empty() {
            let gates: SmallVec<[Gate; 2]> =
                topology::repulsions(model, profile, |it| nominal && outlook.is_owned(it)).collect();
            for gate in gates {
                let known = if gate.key != Key::HOSTNAME && nominal {
                    outlook.domains_of_key(model, shapes, gate.tally)
                } else {
                    Values::new()
                };
                want.push(model, gate, usable(gate.key, &known));
            }
        }
        Ok(want)
    }

    fn push(&mut self, model: &Model, gate: Gate, mut domains: Values) {
        let tally = &model.topology.tallies[gate.tally];
        if model.quirks.nominal_domains || matches!(gate.kind, ConstraintKind::Spread { .. }) {
            domains.retain(|value| gate.admits(tally.count(Domain::Value(*value))));
            domains.sort_by_key(|value| tally.count(Domain::Value(*value)));
        } else {
            domains.extend(tally.occupied());
        }
        self.needs.gates.push(gate);
        self.domains.push(domains);
    }

    /// Karpenter refuses a running node in a domain that a constraint does not know of.
    pub fn check_known_domains(&self, model: &Model, node: NodeId) -> Result<(), Rejection> {
        let mut gates = self.needs.gates.iter().zip(&self.domains).filter(|(gate, _)| gate.key != Key::HOSTNAME);
        let unknown = |(gate, domains): &(&Gate, &Values)| {
            model.nodes[node].labels.get(gate.key).is_some_and(|it| !domains.contains(&it))
        };
        gates.find(unknown).map_or(Ok(()), |(gate, _)| Err(Rejection::Topology(*gate)))
    }

    /// Asks for room for more than the pod, or no longer does.
    pub fn keep_spare(&mut self, model: &Model, spare: Option<Amounts>) {
        let requests = &model.pods[self.needs.pod].profile.requests;
        self.room = spare.as_ref().map_or_else(|| Room::of(requests), |spare| Room::of(&requests.plus(spare)));
        self.spare = spare;
    }

    /// The only hosts that could take the pod, where a volume or an affinity leaves a few.
    pub fn few_hosts(&self, model: &Model) -> Option<SmallVec<[NodeId; FEW_HOSTS]>> {
        if let Some((_, holder)) = self.held {
            return Some(smallvec![holder]);
        }
        let gate = self.needs.gates.iter().find(|gate| gate.key == Key::HOSTNAME && gate.least > 0)?;
        let hosts = model.topology.tallies[gate.tally].hosts();
        (hosts.len() <= FEW_HOSTS).then(|| hosts.map(|(host, _)| host).collect())
    }

    /// A fingerprint of everything that a lasting refusal depends on.
    pub fn kind(&self, model: &Model) -> u64 {
        let profile = &model.pods[self.needs.pod].profile;
        let hasher = foldhash::quality::FixedState::default();
        let mut kind = hasher.hash_one((profile.class, self.term, self.needs.soft_taints));
        for (gate, domains) in self.needs.gates.iter().zip(&self.domains) {
            let range = if gate.key == Key::HOSTNAME { gate.most } else { gate.least.into() };
            let set = domains.iter().fold(0u64, |set, value| set.wrapping_add(hasher.hash_one(value)));
            kind = hasher.hash_one((kind, gate.tally, range, set));
        }
        profile.claims.iter().fold(kind, |kind, claim| hasher.hash_one((kind, model.reach(*claim))))
    }
}
