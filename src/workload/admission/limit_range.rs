//! LimitRange: defaults for containers, and bounds that refuse a pod.

use std::sync::Arc;

use itertools::Itertools;

use super::{Draft, Verdict};
use crate::{
    HashMap,
    api::{ClaimTemplate, Container, LimitRange, LimitRangeItem, PodSpec, Resource, ResourceList, Resources, Str},
    input::Objects,
};

/// The LimitRanges of each namespace.
#[derive(Debug)]
pub struct LimitRanges(HashMap<Str, Ranges>);

#[derive(Debug, Default)]
struct Ranges {
    all: Vec<Arc<LimitRange>>,
    defaults: Resources,
}

/// `first`, with the entries of `second` for the resources that it lacks.
fn or(first: &ResourceList, second: &ResourceList) -> ResourceList {
    second.with(first.entries().iter().cloned())
}

impl LimitRanges {
    pub fn new(objects: &Objects, warnings: &mut Vec<String>) -> Self {
        let mut namespaces = HashMap::<Str, Ranges>::default();
        for range in objects.limit_ranges.iter().sorted_by_key(|range| &range.metadata.name) {
            let Ranges { all, defaults } = namespaces.entry(range.metadata.namespace.clone()).or_default();
            for item in range.spec.limits.iter().filter(|item| item.kind == "Container") {
                let limits = or(&item.default, &item.max);
                let requests = or(&or(&item.default_request, &limits), &item.min);
                let merged =
                    Resources { requests: or(&defaults.requests, &requests), limits: or(&defaults.limits, &limits) };
                if or(&requests, &merged.requests) != merged.requests || or(&limits, &merged.limits) != merged.limits {
                    warnings.push(format!(
                        "{} sets other defaults than one beside it; the first by name is used",
                        range.id()
                    ));
                }
                *defaults = merged;
            }
            all.push(range.clone());
        }
        Self(namespaces)
    }

    pub fn fill(&self, namespace: &str, draft: &mut Draft) {
        let Some(Ranges { defaults, .. }) = self.0.get(namespace) else { return };
        for Container { resources, .. } in draft.edit().all_containers_mut() {
            resources.limits = or(&resources.limits, &defaults.limits);
            resources.requests = or(&resources.requests, &defaults.requests);
        }
    }

    pub fn check(&self, namespace: &str, spec: &PodSpec) -> Verdict {
        self.each(namespace, |item| match item.kind.as_str() {
            "Container" => spec.all_containers().try_for_each(|Container { name, resources, .. }| {
                check(item, resources).map_err(|why| format!("container {name} {why}"))
            }),
            "Pod" => {
                let requests = or(&spec.resources.requests, &spec.aggregate(|each| each.resources.requests.clone()));
                let limits = or(&spec.resources.limits, &spec.aggregate(|each| each.resources.limits.clone()));
                check(item, &Resources { requests, limits }).map_err(|why| format!("the pod {why}"))
            }
            _ => Ok(()),
        })
    }

    pub fn check_claim(&self, namespace: &str, claim: &ClaimTemplate) -> Verdict {
        let size = &claim.spec.resources.requests;
        self.each(namespace, |item| match item.kind.as_str() {
            "PersistentVolumeClaim" => check(item, &Resources { requests: size.clone(), limits: size.clone() })
                .map_err(|why| format!("claim {} {why}", claim.metadata.name)),
            _ => Ok(()),
        })
    }

    fn each(&self, namespace: &str, check: impl Fn(&LimitRangeItem) -> Verdict) -> Verdict {
        let mut ranges = self.0.get(namespace).into_iter().flat_map(|ranges| &ranges.all);
        ranges.try_for_each(|range| {
            range.spec.limits.iter().try_for_each(&check).map_err(|why| format!("{}: {why}", range.id()))
        })
    }
}

fn check(item: &LimitRangeItem, Resources { requests, limits }: &Resources) -> Verdict {
    for (resource, min) in item.min.iter() {
        let request = requests.amount(resource);
        if request < *min {
            let (request, min) = (request.display(resource), min.display(resource));
            return Err(format!("requests {request} {resource}, below the minimum of {min}"));
        }
    }
    let limit = |resource: &Str| limits.get(resource).copied().ok_or_else(|| format!("needs a {resource} limit"));
    for (resource, max) in item.max.iter() {
        let most = limit(resource)?.max(requests.amount(resource));
        if most > *max {
            let (most, max) = (most.display(resource), max.display(resource));
            return Err(format!("may use {most} {resource}, above the maximum of {max}"));
        }
    }
    for (resource, ratio) in item.max_limit_request_ratio.iter() {
        if limit(resource)?.milli() * 1000 > requests.amount(resource).milli().saturating_mul(ratio.milli()) {
            return Err(format!("has a {resource} limit of more than {} times its request", ratio.display("")));
        }
    }
    Ok(())
}
