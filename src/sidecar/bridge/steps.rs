//! What has to change for a cluster to have the placeholders that are wanted.

use std::{fmt, sync::Arc};

use crate::{
    HashMap,
    analyse::{PLACEHOLDER_LABEL, Placeholder, is_advanced_daemon_set, name_for, reference_to},
    api::{ObjectMeta, OwnerReference, Pod, Resource},
    input::Objects,
};

/// Marks the placeholders that the live bridge has written. Printed ones are left to whoever applied them.
pub const LIVE_LABEL: &str = "nodecast/live-bridge";

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Bridge(&'a [Placeholder]),
    Nothing,
}

/// One write.
#[derive(Debug)]
pub enum Step {
    /// Creates or updates a placeholder, owned by this Advanced DaemonSet.
    Write(Box<Placeholder>, ObjectMeta),
    /// Gives a pod its second owner, provided that it still has its controller.
    Link(Arc<Pod>, OwnerReference),
    /// Takes that from it again.
    Unlink(Arc<Pod>, ObjectMeta),
    /// Deletes a placeholder that no pod names.
    Delete(ObjectMeta),
    /// Deletes a revision that the DaemonSet controller made of a placeholder that is gone.
    Sweep(ObjectMeta),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(placeholder, _) => write!(f, "write {}", placeholder.set.id()),
            Self::Link(pod, owner) => write!(f, "link {} to {}", pod.id(), owner.name),
            Self::Unlink(pod, placeholder) => write!(f, "unlink {} from {}", pod.id(), placeholder.name),
            Self::Delete(placeholder) => write!(f, "delete DaemonSet/{}", placeholder.path()),
            Self::Sweep(revision) => write!(f, "delete ControllerRevision/{}", revision.path()),
        }
    }
}

/// The reference of a live placeholder to its Advanced DaemonSet.
pub fn daemon_of(placeholder: &ObjectMeta) -> Option<&OwnerReference> {
    placeholder.owner_references.iter().find(|owner| is_advanced_daemon_set(owner.group(), &owner.kind))
}

fn is_ours(metadata: &ObjectMeta) -> bool {
    metadata.labels.contains_key(PLACEHOLDER_LABEL) && metadata.name.starts_with(name_for("").as_str())
}

/// Something that the bridge has left in a cluster.
pub fn trace_in(objects: &Objects) -> Option<String> {
    let set = objects.daemon_sets.iter().find(|it| is_ours(&it.metadata)).map(|it| it.id());
    set.or_else(|| objects.revisions.iter().find(|it| is_ours(&it.metadata)).map(|it| it.id()))
}

/// The next steps, and why some placeholders cannot be had. Those that depend on these come in a later round.
pub fn towards(goal: Goal, objects: &Objects, pods: &[Arc<Pod>]) -> (Vec<Step>, Vec<String>) {
    let mut round = Round { objects, dependants: HashMap::default(), steps: Vec::new(), remarks: Vec::new() };
    for pod in pods {
        pod.metadata.owner_references.iter().for_each(|it| round.dependants.entry(&it.uid).or_default().push(pod));
    }
    let wanted = if let Goal::Bridge(wanted) = goal { wanted } else { &[] };
    wanted.iter().for_each(|placeholder| round.keep(placeholder));
    let paths: crate::HashSet<_> = wanted.iter().map(|it| it.set.metadata.path()).collect();
    let is_removable = |it: &ObjectMeta| matches!(goal, Goal::Nothing) || it.labels.contains_key(LIVE_LABEL);
    let stored = objects.daemon_sets.iter().map(|set| &set.metadata).filter(|it| is_ours(it));
    stored.filter(|it| is_removable(it) && !paths.contains(&it.path())).for_each(|it| round.retire(it));
    let orphans = objects.revisions.iter().map(|it| &it.metadata).filter(|it| it.owner_references.is_empty());
    round.steps.extend(orphans.filter(|it| is_ours(it) && !it.is_deleting()).cloned().map(Step::Sweep));
    (round.steps, round.remarks)
}

struct Round<'a> {
    objects: &'a Objects,
    /// The pods, by the uid of each of their owners.
    dependants: HashMap<&'a str, Vec<&'a Arc<Pod>>>,
    steps: Vec<Step>,
    remarks: Vec<String>,
}

impl<'a> Round<'a> {
    fn pods_of(&self, owner: &ObjectMeta) -> Vec<&'a Arc<Pod>> {
        self.dependants.get(owner.uid.as_str()).cloned().unwrap_or_default()
    }

    /// Whether the garbage collector is at work on a placeholder. It is then left alone: its Advanced DaemonSet's
    /// pods may have no other owner by now, and unlinking them would keep them running for ever.
    fn is_being_collected(&self, placeholder: &ObjectMeta) -> bool {
        let is_gone = |owner: &OwnerReference| {
            let daemon = self.objects.advanced_daemon_sets.get(&placeholder.namespace, &owner.name);
            daemon.is_none_or(|it| it.metadata.uid != owner.uid || it.metadata.is_deleting())
        };
        placeholder.is_deleting() || daemon_of(placeholder).is_some_and(is_gone)
    }

    fn keep(&mut self, wanted: &Placeholder) {
        let ObjectMeta { namespace, name, .. } = &wanted.set.metadata;
        let Some(daemon) = self.objects.advanced_daemon_sets.get(namespace, &wanted.daemon) else { return };
        let write = || Step::Write(Box::new(wanted.clone()), daemon.metadata.clone());
        let Some(stored) = self.objects.daemon_sets.get(namespace, name) else { return self.steps.push(write()) };
        let placeholder = &stored.metadata;
        if !is_ours(placeholder) {
            return self.remarks.push(format!("{} is no placeholder, so {} gets none", stored.id(), wanted.daemon));
        } else if self.is_being_collected(placeholder) {
            return;
        } else if !wanted.is_met_by(stored) || daemon_of(placeholder).is_none() {
            self.steps.push(write());
        }
        let has = |pod: &Pod, owner: &ObjectMeta| pod.metadata.owner_references.iter().any(|it| it.uid == owner.uid);
        let is_member = |pod: &Pod| pod.metadata.controller().is_some_and(|it| it.uid == daemon.metadata.uid);
        // A placeholder with no owner would keep its pods alive when their Advanced DaemonSet is deleted.
        if daemon_of(placeholder).is_some() {
            let members = self.pods_of(&daemon.metadata).into_iter().filter(|pod| is_member(pod));
            let unlinked = members.filter(|pod| !has(pod, placeholder) && !pod.metadata.is_deleting());
            self.steps.extend(unlinked.map(|pod| Step::Link(pod.clone(), reference_to(placeholder))));
        }
        let released = self.pods_of(placeholder).into_iter().filter(|pod| !is_member(pod));
        self.steps.extend(released.map(|pod| Step::Unlink(pod.clone(), placeholder.clone())));
    }

    fn retire(&mut self, placeholder: &ObjectMeta) {
        if self.is_being_collected(placeholder) {
            return;
        }
        match self.pods_of(placeholder).as_slice() {
            [] => self.steps.push(Step::Delete(placeholder.clone())),
            pods => self.steps.extend(pods.iter().map(|&pod| Step::Unlink(pod.clone(), placeholder.clone()))),
        }
    }
}
