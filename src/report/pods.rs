//! Sections about pods that several reports share.

use std::sync::Arc;

use super::Document;
use crate::{
    IndexMap,
    analyse::{Refused, Unschedulable},
    wording::count,
    workload::Owner,
};

/// How many different reasons are shown for one owner.
const MOST_REASONS: usize = 3;

impl Document {
    pub(super) fn pending<'a>(&mut self, heading: &str, pods: impl IntoIterator<Item = &'a Unschedulable>) {
        self.by_owner(heading, pods.into_iter().map(|it| (it.pod.as_str(), &it.owner, &*it.detail)));
    }

    pub(super) fn refused(&mut self, pods: &[Refused]) {
        self.by_owner("Never created", pods.iter().map(|it| (it.pod.as_str(), &it.owner, &*it.detail)));
    }

    fn by_owner<'a>(&mut self, heading: &str, pods: impl Iterator<Item = (&'a str, &'a Option<Arc<Owner>>, &'a str)>) {
        let mut groups = IndexMap::<Result<&Owner, &str>, IndexMap<&str, usize>>::default();
        for (pod, owner, detail) in pods {
            *groups.entry(owner.as_deref().ok_or(pod)).or_default().entry(detail).or_default() += 1;
        }
        let total = groups.values().flat_map(IndexMap::values).sum();
        let items = groups.iter().map(|(owner, reasons)| {
            let lead = owner.map_or_else(
                |pod| format!("Pod/{pod}"),
                |owner| format!("{owner}: {}", count(reasons.values().sum(), "pod")),
            );
            let rest = reasons
                .len()
                .checked_sub(MOST_REASONS)
                .filter(|rest| *rest > 0)
                .map(|rest| format!("and {}", count(rest, "other reason")));
            (lead, reasons.keys().take(MOST_REASONS).map(ToString::to_string).chain(rest).collect())
        });
        self.list(format!("{heading} ({})", count(total, "pod")), items);
    }
}
