//! The cluster as controllers see it while they are expanded.

use std::{cell::OnceCell, sync::Arc};

use itertools::Itertools;

use super::{ClusterView, NewPod, keys, sources::Workload};
use crate::{
    HashMap, HashSet,
    api::{Labels, ObjectMeta, Pod, Str},
    input::Objects,
};

/// The names in the input, and those given out so far.
pub struct Names<'a> {
    objects: &'a Objects,
    /// Only workloads of one namespace and name can give out the same name, so only theirs are recorded.
    namesakes: HashSet<(&'a str, &'a str)>,
    given: HashMap<Str, HashSet<Str>>,
    claim_ids: OnceCell<HashMap<(&'a str, &'a str), Vec<Str>>>,
}

impl<'a> Names<'a> {
    pub fn new(objects: &'a Objects, workloads: &'a [Workload]) -> Self {
        let names = workloads.iter().map(|workload| (workload.namespace().as_str(), workload.reference.name.as_str()));
        let mut seen = HashSet::default();
        seen.reserve(workloads.len());
        let namesakes = names.filter(|name| !seen.insert(*name)).collect();
        Self { objects, namesakes, given: HashMap::default(), claim_ids: OnceCell::new() }
    }

    pub fn record(&mut self, workload: &Workload, created: &[NewPod]) {
        if self.namesakes.contains(&(workload.namespace(), &workload.reference.name)) {
            let names = created.iter().map(|new| new.replica.pod.metadata.name.clone());
            self.given.entry(workload.namespace().clone()).or_default().extend(names);
        }
    }
}

/// The name of the CloneSet whose claim this is, and the id of the pod that it was made for.
pub fn clone_of(claim: &ObjectMeta) -> Option<(&str, &Str)> {
    Some((claim.owner().filter(|_| !claim.is_deleting())?.name.as_str(), claim.labels.get(keys::INSTANCE_ID)?))
}

impl ClusterView for Names<'_> {
    fn has_pod(&self, namespace: &str, name: &str) -> bool {
        // A StatefulSet deletes its finished pod and creates it again.
        let is_stateful = |pod: &Pod| pod.metadata.owner().is_some_and(|owner| owner.kind == "StatefulSet");
        self.objects.pods.get(namespace, name).is_some_and(|pod: &Arc<Pod>| !pod.is_terminal() || !is_stateful(pod))
            || self.given.get(namespace).is_some_and(|given| given.contains(name))
    }

    fn has_claim(&self, namespace: &str, name: &str) -> bool {
        self.objects.claims.get(namespace, name).is_some()
    }

    fn node_labels(&self, name: &str) -> Option<&Labels> {
        self.objects.nodes.get("", name).map(|node| &node.metadata.labels)
    }

    fn claim_ids(&self, namespace: &str, clone_set: &str) -> Vec<Str> {
        let index = self.claim_ids.get_or_init(|| {
            let mut index = HashMap::<_, Vec<Str>>::default();
            for claim in self.objects.claims.iter().map(|claim| &claim.metadata) {
                if let Some((clone_set, id)) = clone_of(claim) {
                    index.entry((claim.namespace.as_str(), clone_set)).or_default().push(id.clone());
                }
            }
            index
        });
        index.get(&(namespace, clone_set)).into_iter().flatten().sorted().dedup().cloned().collect()
    }
}
