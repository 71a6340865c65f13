//! The small part of a cluster that decides what daemons take, and getting on without objects that are invalid.

use std::sync::Arc;

use crate::{
    Error, IndexMap, Result,
    api::*,
    input::{Objects, live::ORIGIN},
};

/// The kinds, besides nodecast's own, a change to which must show in the overhead at once.
const DECISIVE: &[Kind] = &[
    AdvancedDaemonSet::KIND,
    AutoModeClass::KIND,
    ControllerRevision::KIND,
    CsiDriver::KIND,
    DaemonSet::KIND,
    Ec2NodeClass::KIND,
    LimitRange::KIND,
    Namespace::KIND,
    NodeOverlay::KIND,
    NodePool::KIND,
    PriorityClass::KIND,
    RuntimeClass::KIND,
    SidecarSet::KIND,
    StorageClass::KIND,
    VerticalPodAutoscaler::KIND,
];

/// The kinds that show which zones and sizes there are, and where a daemon's volumes can go.
const TELLING: &[Kind] =
    &[Node::KIND, NodeClaim::KIND, CsiNode::KIND, PersistentVolumeClaim::KIND, PersistentVolume::KIND];

/// More invalid objects than this are more likely a fault of ours.
const MOST_LEFT_OUT: usize = 50;

pub fn decides_overhead(kind: &Kind) -> bool {
    kind.group == "nodecast" || DECISIVE.contains(kind)
}

/// Whether any owner is a DaemonSet, native or Kruise's.
pub fn has_daemon_set_owner(pod: &Pod) -> bool {
    pod.metadata.owner_references.iter().any(|owner| owner.kind == "DaemonSet")
}

/// The objects that give the same overhead rows as all of them do.
pub fn for_overhead(objects: &Objects) -> Objects {
    with_newest_daemon_pods(objects, |kind| decides_overhead(kind) || TELLING.contains(kind))
}

/// The objects that give the same daemons as all of them do.
pub fn for_daemons(objects: &Objects) -> Objects {
    with_newest_daemon_pods(objects, decides_overhead)
}

/// Karpenter sizes a daemon by its newest pod, which also shows what webhooks add.
fn with_newest_daemon_pods(objects: &Objects, keep: impl Fn(&Kind) -> bool) -> Objects {
    let custom: crate::HashSet<&Str> = objects.custom_daemons.iter().map(|daemon| &daemon.source.kind).collect();
    let mut newest = IndexMap::<_, &crate::input::Entry<Pod>>::default();
    for entry in objects.pods.entries() {
        let (pod, created) = (&entry.object, entry.object.metadata.creation_timestamp);
        let owner = pod.metadata.controller().or(pod.metadata.owner_references.first());
        let owner = owner.filter(|it| it.kind == "DaemonSet" || custom.contains(&it.kind));
        if let Some(owner) = owner.filter(|_| !pod.is_terminal()) {
            let known = newest.entry((&pod.metadata.namespace, owner.group(), &owner.name)).or_insert(entry);
            if created > known.object.metadata.creation_timestamp {
                *known = entry;
            }
        }
    }
    let mut sketch = of_kinds(objects, keep);
    newest.into_values().for_each(|entry| sketch.pods.set(entry.object.clone(), entry.file.clone()));
    sketch
}

macro_rules! declare_of_kinds {
    ($(($type:ident, $table:ident, $($rest:tt)*),)*) => {
        /// A copy of the tables of some kinds.
        pub fn of_kinds(objects: &Objects, keep: impl Fn(&Kind) -> bool) -> Objects {
            let mut copy = Objects { recorded_at: objects.recorded_at, ..Objects::default() };
            $(if keep(&$type::KIND) {
                copy.$table = objects.$table.clone();
            })*
            copy
        }
    };
}
for_each_kind!(declare_of_kinds);

/// Builds something from objects. One of the cluster's own that is refused is left out with a warning, since one
/// tenant's mistake must not stop everybody's answers.
pub fn tolerantly<T>(objects: Objects, build: impl Fn(&Arc<Objects>) -> Result<T>) -> Result<T> {
    let mut objects = Arc::new(objects);
    for _ in 0..MOST_LEFT_OUT {
        let error = match build(&objects) {
            Err(error) => error,
            built => return built,
        };
        let Some(culprit) = culprit(&error, &objects) else { return Err(error) };
        let objects = Arc::make_mut(&mut objects);
        objects.remove(culprit.kind(), &culprit.metadata().namespace, &culprit.metadata().name);
        objects.warnings.push(format!("{error}; the object is left out"));
    }
    build(&objects)
}

fn culprit(error: &Error, objects: &Objects) -> Option<Object> {
    let Error::Field { file, object, .. } = error else { return None };
    let (kind, path) = object.split_once('/').filter(|_| file == ORIGIN)?;
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    // Of two kinds of one name, Kruise's comes later, and is the one that the API server checks less.
    KINDS.iter().rev().filter(|it| it.name == kind).find_map(|kind| objects.get(kind, namespace, name))
}
