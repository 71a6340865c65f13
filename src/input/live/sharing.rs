//! Keeping once what many pods have in common.

use std::{hash::Hash, sync::Arc};

use crate::{
    HashSet,
    api::{Affinity, Labels, Object, OwnerReference, Pod, ResourceList, Resources},
};

/// The parts that recent pods had. Each is behind a pointer, so handing out a clone frees the newcomer's own.
#[derive(Default)]
pub(super) struct Sharing {
    labels: Recent<Labels>,
    owners: Recent<Arc<[OwnerReference]>>,
    affinities: Recent<Option<Arc<Affinity>>>,
    amounts: Recent<ResourceList>,
}

impl Sharing {
    pub fn apply(&mut self, mut object: Object) -> Object {
        if let Object::Pod(pod) = &mut object {
            self.pod(Arc::make_mut(pod));
        }
        object
    }

    fn pod(&mut self, Pod { metadata, spec, status }: &mut Pod) {
        let spec = Arc::make_mut(spec);
        for labels in [&mut metadata.labels, &mut metadata.annotations, &mut spec.node_selector] {
            self.labels.share(labels);
        }
        self.owners.share(&mut metadata.owner_references);
        self.affinities.share(&mut spec.affinity);
        for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
            self.resources(&mut container.resources);
        }
        for status in status.container_statuses.iter_mut().chain(&mut status.init_container_statuses) {
            self.amounts.share(&mut status.allocated_resources);
            status.resources.iter_mut().for_each(|resources| self.resources(resources));
        }
    }

    fn resources(&mut self, resources: &mut Resources) {
        self.amounts.share(&mut resources.requests);
        self.amounts.share(&mut resources.limits);
    }
}

#[derive(Default)]
struct Recent<T>(HashSet<T>);

impl<T: Clone + Eq + Hash> Recent<T> {
    /// Past this many, all are forgotten, or the parts of deleted pods would be kept for ever.
    const MOST: usize = 16_384;

    fn share(&mut self, part: &mut T) {
        if let Some(known) = self.0.get(part) {
            part.clone_from(known);
            return;
        }
        if self.0.len() >= Self::MOST {
            self.0.clear();
        }
        self.0.insert(part.clone());
    }
}
