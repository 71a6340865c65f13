//! Which workload each pod of the input belongs to.

use super::{
    keys,
    ordinals::ordinal_of,
    sources::{Style, Workload},
    targets::{Key, key},
};
use crate::{
    HashMap,
    api::{Labels, OwnerReference, Pod, PodTemplateSpec},
    input::Objects,
};

/// Namespace, key and value.
type Label<'a> = (&'a str, &'a str, &'a str);

/// Where a pod belongs.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    /// The position of its workload.
    pub workload: usize,
    /// The template of the ReplicaSet in between, if that is in the input.
    pub revision: Option<&'a PodTemplateSpec>,
}

/// Workloads, by what their pods name and by what they select.
pub struct Ownership<'w, 'a> {
    workloads: &'w [Workload<'a>],
    by_name: HashMap<Key<'w>, Home<'a>>,
    /// By namespace and the rarest label that a selector demands, or the empty label if it demands none.
    by_label: std::cell::OnceCell<HashMap<Label<'w>, Vec<usize>>>,
}

impl<'w, 'a> Ownership<'w, 'a> {
    pub fn new(workloads: &'w [Workload<'a>], objects: &'a Objects) -> Self {
        let mut by_name = HashMap::default();
        by_name.reserve(workloads.len() + objects.replica_sets.len());
        for (at, workload) in workloads.iter().enumerate() {
            by_name.insert(key(&workload.reference, workload.namespace()), Home { workload: at, revision: None });
        }
        for set in objects.replica_sets.iter() {
            let (namespace, name) = (set.metadata.namespace.as_str(), set.metadata.name.as_str());
            if let Some(&above) = set.metadata.owner().and_then(|owner| by_name.get(&key(owner, namespace))) {
                let home = Home { revision: Some(&set.spec.template), ..above };
                by_name.entry((keys::APPS, "ReplicaSet", namespace, name)).or_insert(home);
            }
        }
        Self { workloads, by_name, by_label: std::cell::OnceCell::new() }
    }

    /// The home of the pods that name this controller.
    pub fn named(&self, controller: &OwnerReference, namespace: &str) -> Option<Home<'a>> {
        self.by_name.get(&key(controller, namespace)).copied()
    }

    /// The workload that would adopt a pod with no controller, or one whose ReplicaSet is not in the input.
    pub fn adopter(&self, pod: &Pod) -> Option<Home<'a>> {
        let (metadata, owner) = (&pod.metadata, pod.metadata.owner());
        if metadata.labels.is_empty() || owner.is_some_and(|owner| owner.kind != "ReplicaSet") {
            return None;
        }
        let index = self.by_label.get_or_init(|| self.index_selectors());
        let labels = metadata.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain([("", "")]);
        let candidates = labels.filter_map(|(key, value)| index.get(&(metadata.namespace.as_str(), key, value)));
        let adopts = |workload: &Workload| match workload.style {
            Style::Revisions(label) => owner.is_some() || metadata.labels.contains_key(label),
            Style::Ordinals(_) => owner.is_none() && ordinal_of(&metadata.name, &workload.reference.name).is_some(),
            _ => owner.is_none(),
        };
        // Of several that select the pod, the one that its ReplicaSet is named after wins.
        let namesake = owner.and_then(|owner| owner.name.rsplit_once('-')).map(|(name, _)| name);
        let workload = (candidates.flatten().copied())
            .filter(|&at| adopts(&self.workloads[at]) && selects(&self.workloads[at], &metadata.labels))
            .min_by_key(|&at| (Some(self.workloads[at].reference.name.as_str()) != namesake, at))?;
        Some(Home { workload, revision: None })
    }

    fn index_selectors(&self) -> HashMap<Label<'w>, Vec<usize>> {
        let demands = |workload: &'w Workload| {
            let labels = workload.spec.selector.iter().flat_map(|selector| selector.match_labels.iter());
            labels.map(|(key, value)| (workload.namespace().as_str(), key.as_str(), value.as_str()))
        };
        let mut uses = HashMap::<_, usize>::default();
        self.workloads.iter().flat_map(demands).for_each(|label| *uses.entry(label).or_default() += 1);
        let mut index = HashMap::<_, Vec<usize>>::default();
        for (at, workload) in self.workloads.iter().enumerate().filter(|(_, each)| each.spec.selector.is_some()) {
            let rarest = demands(workload).min_by_key(|label| uses[label]);
            index.entry(rarest.unwrap_or((workload.namespace(), "", ""))).or_default().push(at);
        }
        index
    }
}

fn selects(workload: &Workload, labels: &Labels) -> bool {
    workload.spec.selector.as_ref().is_some_and(|selector| !selector.is_empty() && selector.matches(labels))
}
