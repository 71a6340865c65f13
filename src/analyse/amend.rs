//! A change to a cluster's manifests: what it creates, changes and deletes.

use itertools::Itertools;
use serde::Serialize;

use crate::{
    HashSet,
    api::{Namespace, NodePool, Object, Pod, Resource, Str, keys},
    input::Objects,
    model::Cluster,
};

/// The objects that a change touches, each as `Kind/namespace/name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Amendments {
    /// Those that the cluster does not have.
    pub created: Vec<String>,
    /// Those that differ in something that scheduling reads.
    pub changed: Vec<String>,
    /// Those in the base and not in the change.
    pub deleted: Vec<String>,
    /// Those of kinds that are not modelled, and so of unknown effect.
    pub unmodelled: Vec<String>,
}

fn id(object: &Object) -> String {
    format!("{}/{}", object.kind().name, object.metadata().path())
}

fn counterpart(objects: &Objects, object: &Object) -> Option<Object> {
    objects.get(object.kind(), &object.metadata().namespace, &object.metadata().name)
}

/// The cluster before a change: the inputs, and whatever of the base they lack.
pub(super) fn with_base(mut objects: Objects, base: &Objects) -> Objects {
    for (object, file) in base.with_files().filter(|(object, _)| counterpart(&objects, object).is_none()).collect_vec()
    {
        objects.apply(object, file);
    }
    objects
}

/// Applies a change, and deletes what the base has and the change does not.
pub(crate) fn amend(before: &Cluster, change: &Objects, base: &Objects) -> (Objects, Amendments) {
    let (mut after, mut amendments) = ((*before.objects).clone(), Amendments::default());
    for (object, file) in change.with_files() {
        let former = counterpart(&after, &object);
        after.apply(object.clone(), file);
        match former {
            None => amendments.created.push(id(&object)),
            former if former != counterpart(&after, &object) => amendments.changed.push(id(&object)),
            _ => {}
        }
    }
    let deleted = base.iter().filter(|object| counterpart(change, object).is_none()).collect_vec();
    amendments.deleted = deleted.iter().map(id).collect();
    delete(&mut after, before, deleted);
    after.warnings.extend(change.warnings.iter().cloned());
    let known: HashSet<_> = base.unmodelled.iter().chain(&before.objects.unmodelled).collect();
    let dropped = base.unmodelled.iter().filter(|(id, _)| change.unmodelled.iter().all(|(other, _)| other != id));
    amendments.unmodelled =
        change.unmodelled.iter().filter(|it| !known.contains(it)).chain(dropped).map(|(id, _)| id.clone()).collect();
    (after, amendments)
}

/// Deletes objects and, as the garbage collector would, all that they own or contain.
fn delete(objects: &mut Objects, before: &Cluster, mut doomed: Vec<Object>) {
    while !doomed.is_empty() {
        let key = |it: &Object| {
            (it.kind().group.into(), it.kind().name.into(), it.metadata().namespace.clone(), it.metadata().name.clone())
        };
        let gone: HashSet<(Str, Str, Str, Str)> = doomed.iter().map(key).collect();
        let has = |group: &str, kind: &str, namespace: &str, name: &str| {
            gone.contains(&(group.into(), kind.into(), namespace.into(), name.into()))
        };
        doomed.iter().for_each(|it| drop(objects.remove(it.kind(), &it.metadata().namespace, &it.metadata().name)));
        for replica in &before.demand.pods {
            if replica.owner.as_ref().is_some_and(|it| has(&it.group, &it.kind, &it.namespace, &it.name)) {
                objects.remove(&Pod::KIND, &replica.pod.metadata.namespace, &replica.pod.metadata.name);
            }
        }
        // The nodes of a deleted pool are drained, not dropped.
        let in_pool = |it: &Object| {
            it.metadata()
                .labels
                .text(keys::NODE_POOL)
                .is_some_and(|pool| has(NodePool::KIND.group, NodePool::KIND.name, "", pool))
        };
        for mut machine in objects
            .iter()
            .filter(|it| matches!(it, Object::Node(_) | Object::NodeClaim(_)) && in_pool(it))
            .collect_vec()
        {
            machine.metadata_mut().deletion_timestamp = Some(before.settings.now);
            objects.set(machine, "(deleted with its NodePool)");
        }
        let orphaned = |it: &Object| {
            let meta = it.metadata();
            has("", Namespace::KIND.name, "", &meta.namespace)
                || (!meta.namespace.is_empty()
                    && meta
                        .controller()
                        .is_some_and(|owner| has(owner.group(), &owner.kind, &meta.namespace, &owner.name)))
        };
        doomed = objects.iter().filter(orphaned).collect();
    }
}
