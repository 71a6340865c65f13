//! WorkloadSpread: each new pod joins the first subset that has room.

use std::sync::Arc;

use super::{
    ClusterView,
    admission::Draft,
    behaviour::{check_share, share},
    keys, patch,
    sources::Origin,
};
use crate::{
    HashMap, Result,
    api::{Pod, PodTemplateSpec, Rounding, SpreadSubset, WorkloadSpread},
    input::Entry,
};

#[derive(Clone, Debug)]
pub struct Spread(Arc<WorkloadSpread>);

/// The annotation that records a pod's subset.
#[derive(serde::Serialize, serde::Deserialize)]
struct Matched<'a> {
    name: &'a str,
    subset: &'a str,
}

impl Spread {
    pub fn new(entry: &Entry<WorkloadSpread>, warnings: &mut Vec<String>) -> Result<Self> {
        let (origin, spec) = (Origin::of(entry), &entry.object.spec);
        for (at, subset) in spec.subsets.iter().enumerate() {
            check_share(&subset.max_replicas, origin, format_args!("spec.subsets[{at}].maxReplicas"))?;
        }
        if spec.schedule_strategy.kind == "Adaptive" {
            warnings
                .push(format!("{} is taken as Fixed: a pending pod does not move on to a later subset", origin.id()));
        }
        Ok(Self(entry.object.clone()))
    }

    pub fn covers(&self, template: &PodTemplateSpec) -> bool {
        self.0.spec.target_filter.selector.as_ref().is_none_or(|filter| filter.matches(&template.metadata.labels))
    }

    pub fn subsets(&self) -> usize {
        self.0.spec.subsets.len()
    }

    fn capacities(&self, replicas: u32) -> impl Iterator<Item = u32> {
        let capacity = move |max| share(max, replicas, Rounding::Up);
        self.0.spec.subsets.iter().map(move |subset| subset.max_replicas.as_ref().map_or(u32::MAX, capacity))
    }

    /// The subsets, all empty.
    pub fn seats(&self, replicas: u32) -> Seats<'_> {
        Seats { spread: self, free: self.capacities(replicas).collect(), seated: HashMap::default() }
    }

    pub fn subset_of_ordinal(&self, ordinal: u64, replicas: u32) -> Option<usize> {
        let mut total = 0;
        self.capacities(replicas).position(|capacity| {
            total += u64::from(capacity);
            total > ordinal
        })
    }

    /// The subset that a pod records. One that is older than the spread goes by its node.
    fn subset_of(&self, pod: &Pod, cluster: &impl ClusterView) -> Option<usize> {
        let mut subsets = self.0.spec.subsets.iter();
        let recorded =
            pod.metadata.annotations.text(keys::MATCHED_SPREAD).and_then(|text| serde_json::from_str(text).ok());
        if let Some(Matched { name, subset }) = recorded
            && name == self.0.metadata.name
        {
            return subsets.position(|each| each.name == subset);
        }
        let node = cluster.node_labels(&pod.spec.node_name)?;
        subsets.position(|each| each.required_node_selector.match_expressions.iter().all(|rule| rule.matches(node)))
    }

    pub fn apply(&self, subset: usize, draft: &mut Draft) {
        let SpreadSubset { name, required_node_selector, preferred_node_selector, tolerations, patch, .. } =
            &self.0.spec.subsets[subset];
        let spec = draft.edit();
        patch::require(spec, required_node_selector);
        if !preferred_node_selector.is_empty() {
            patch::node_affinity(spec).preferred.extend_from_slice(preferred_node_selector);
        }
        patch::tolerate(spec, tolerations);
        patch::apply(draft, patch);
        let matched = serde_json::to_string(&Matched { name: &self.0.metadata.name, subset: name });
        draft.annotations.insert(keys::MATCHED_SPREAD, matched.unwrap_or_default().into());
    }
}

/// The room that is left in each subset.
pub struct Seats<'a> {
    spread: &'a Spread,
    free: Vec<u32>,
    /// The subset of each pod that is within its bounds.
    seated: HashMap<usize, usize>,
}

impl Seats<'_> {
    /// Counts an existing pod, which later calls know as `id`.
    pub fn seat(&mut self, id: usize, pod: &Pod, cluster: &impl ClusterView) {
        if let Some(subset) = self.spread.subset_of(pod, cluster).filter(|&subset| self.free[subset] > 0) {
            self.free[subset] -= 1;
            self.seated.insert(id, subset);
        }
    }

    /// The subset of a new pod, unless all are full.
    pub fn take(&mut self) -> Option<usize> {
        let subset = self.free.iter().position(|&free| free > 0)?;
        self.free[subset] -= 1;
        Some(subset)
    }

    /// The subset of the pod that replaces a pod, which frees its seat first.
    pub fn after_eviction(&self, id: usize) -> Option<usize> {
        let own = self.seated.get(&id);
        (0..self.free.len()).find(|subset| self.free[*subset] > 0 || Some(subset) == own)
    }

    /// Surplus pods go first, then those of later subsets.
    pub fn deletion_cost(&self, id: usize) -> i32 {
        self.seated.get(&id).map_or(i32::MIN, |&subset| -(subset as i32))
    }
}
