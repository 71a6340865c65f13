//! The input's pods, admitted and sorted by workload.

use std::sync::Arc;

use super::{
    Behaviour, Member, Owner, Refusal, Replica, Role,
    admission::{Admission, is_uncreated},
    keys,
    ownership::{Home, Ownership},
    revision,
    sources::Workload,
    targets::{Key, key},
};
use crate::{
    HashMap,
    api::{Pod, PodPhase, PodTemplateSpec},
    input::Objects,
};

/// The pods of one workload.
#[derive(Default)]
pub struct Family<'a> {
    pub members: Vec<Member>,
    pub succeeded: u32,
    /// The member that best shows what webhooks do to a new pod, and the template that it came from.
    pub sibling: Option<(usize, &'a PodTemplateSpec)>,
}

impl<'a> Family<'a> {
    fn add(&mut self, member: Member, template: &'a PodTemplateSpec, created: bool) {
        let merit =
            |Member { pod, outdated }: &Member| (!outdated, has_met_webhooks(pod), pod.metadata.creation_timestamp);
        if created && self.sibling.is_none_or(|(best, _)| merit(&member) > merit(&self.members[best])) {
            self.sibling = Some((self.members.len(), template));
        }
        self.members.push(member);
    }
}

#[derive(Default)]
pub struct Census<'a> {
    /// In the order of the workloads.
    pub families: Vec<Family<'a>>,
    /// The pods of no workload in the input.
    pub strays: Vec<Replica>,
    pub refused: Vec<Refusal>,
}

impl<'a> Census<'a> {
    pub fn take(workloads: &'a [Workload], objects: &'a Objects, admission: &Admission) -> Self {
        let mut census = Self { families: workloads.iter().map(|_| Family::default()).collect(), ..Self::default() };
        if objects.pods.is_empty() {
            return census;
        }
        let ownership = Ownership::new(workloads, objects);
        let mut lineages = Lineages { workloads, verdicts: HashMap::default() };
        let mut owners = HashMap::<Key, Arc<Owner>>::default();
        for given in objects.pods.iter() {
            let (namespace, controller) = (&given.metadata.namespace, given.metadata.owner());
            let home =
                controller.and_then(|named| ownership.named(named, namespace)).or_else(|| ownership.adopter(given));
            if given.is_terminal() {
                if let Some(home) = home.filter(|_| given.status.phase == PodPhase::Succeeded) {
                    census.families[home.workload].succeeded += 1;
                }
                continue;
            }
            let mut owner = || {
                let named = controller?;
                Some(
                    owners
                        .entry(key(named, namespace))
                        .or_insert_with(|| Arc::new(Owner::named(named, namespace)))
                        .clone(),
                )
            };
            match (admission.existing(given), home) {
                (Err(detail), _) => census.refused.push(Refusal { pod: given.metadata.path(), owner: owner(), detail }),
                (Ok(pod), None) => census.strays.push(Replica::new(pod, owner(), role_of(given, objects))),
                (Ok(pod), Some(home)) => {
                    let (template, outdated) = lineages.of(home);
                    census.families[home.workload].add(Member { pod, outdated }, template, !is_uncreated(given));
                }
            }
        }
        census
    }
}

/// Which template pods came from. Each is compared with its workload's once.
struct Lineages<'a, 'o> {
    workloads: &'a [Workload<'o>],
    verdicts: HashMap<*const PodTemplateSpec, bool>,
}

impl<'a> Lineages<'a, '_> {
    /// The template of the pods of one home, and whether they have to be replaced.
    fn of(&mut self, home: Home<'a>) -> (&'a PodTemplateSpec, bool) {
        let workload = &self.workloads[home.workload];
        let current = &workload.spec.template;
        // A template without containers is a stub, which says nothing about its pods.
        let mut known = home.revision.into_iter().chain(workload.previous.as_deref());
        let Some(old) = known.find(|old| !old.spec.containers.is_empty()) else { return (current, false) };
        let in_place = || Behaviour::new(&workload.style, &workload.spec).rollout.in_place;
        (
            old,
            *self.verdicts.entry(old).or_insert_with(|| old != current && revision::differs(old, current, in_place())),
        )
    }
}

/// A pod that nodecast made and saved has only what it inferred from another.
pub fn has_met_webhooks(pod: &Pod) -> bool {
    !pod.metadata.annotations.contains_key(keys::ADMITTED)
}

/// Whether a pod is a daemon's whatever its owner, by the annotation that the cluster autoscaler introduced.
pub fn is_marked_daemon(pod: &Pod) -> bool {
    pod.metadata.annotations.text(keys::DAEMON_POD) == Some("true")
}

/// The role of a pod whose controller is not in the input.
fn role_of(pod: &Pod, objects: &Objects) -> Role {
    let is_configured = |(group, kind): (&str, &str)| {
        objects
            .configs
            .iter()
            .flat_map(|config| &config.daemon_kinds)
            .any(|each| each.group == group && each.kind == kind)
    };
    match pod.metadata.owner().map(|controller| (controller.group(), controller.kind.as_str())) {
        Some(("", "Node")) => Role::Mirror,
        _ if is_marked_daemon(pod) => Role::Daemon(None),
        Some((keys::APPS | keys::KRUISE, "DaemonSet") | (keys::KRUISE, "BroadcastJob")) => Role::Daemon(None),
        Some((keys::APPS | keys::KRUISE, "StatefulSet")) => Role::Stateful,
        Some(kind) if is_configured(kind) => Role::Daemon(None),
        _ => Role::Replaceable,
    }
}
