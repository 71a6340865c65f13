//! ResourceQuota: a pod that it refuses is never created, and so buys no node.

use std::{cell::LazyCell, sync::Arc};

use crate::{
    HashMap,
    api::{Operator, PersistentVolumeClaim, Pod, PodSpec, Quantity, Resource, ResourceList, ResourceQuota, Str, keys},
    input::Objects,
};

/// The ResourceQuotas of a cluster, and what is charged to each.
#[derive(Clone, Debug, Default)]
pub struct Quotas(HashMap<Str, Vec<Quota>>);

#[derive(Clone, Debug)]
struct Quota {
    object: Arc<ResourceQuota>,
    /// In the order of `spec.hard`.
    used: Vec<Quantity>,
}

impl Quotas {
    /// Every quota, charged with the claims in the input.
    pub fn new(objects: &Objects) -> Self {
        let mut all = Self::default();
        for object in objects.quotas.iter() {
            let quota = Quota { object: object.clone(), used: vec![Quantity::ZERO; object.spec.hard.entries().len()] };
            all.0.entry(object.metadata.namespace.clone()).or_default().push(quota);
        }
        if !all.is_empty() {
            objects
                .claims
                .iter()
                .for_each(|claim| all.book(&claim.metadata.namespace, None, std::slice::from_ref(claim), 1));
        }
        all
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Charges a pod that exists, whether or not it fits.
    pub fn charge(&mut self, pod: &Pod) {
        self.book(&pod.metadata.namespace, Some(&pod.spec), &[], 1);
    }

    /// Gives back what a deleted pod and the claims deleted with it were charged.
    pub fn release(&mut self, pod: &Pod, claims: &[Arc<PersistentVolumeClaim>]) {
        self.book(&pod.metadata.namespace, Some(&pod.spec), claims, -1);
    }

    /// Charges a new pod and its new claims, or says which quota refuses them.
    pub fn admit(&mut self, pod: &Pod, claims: &[Arc<PersistentVolumeClaim>]) -> Result<(), Arc<str>> {
        let Some(quotas) = self.0.get(&pod.metadata.namespace) else { return Ok(()) };
        for quota in quotas {
            quota.check(&pod.spec, claims).map_err(|why| format!("{}: {why}", quota.object.id()))?;
        }
        self.book(&pod.metadata.namespace, Some(&pod.spec), claims, 1);
        Ok(())
    }

    fn book(&mut self, namespace: &str, pod: Option<&PodSpec>, claims: &[Arc<PersistentVolumeClaim>], sign: i128) {
        for quota in self.0.get_mut(namespace).into_iter().flatten() {
            let usage = quota.usage(pod, claims);
            for (used, amount) in quota.used.iter_mut().zip(usage) {
                *used = *used + Quantity::from_milli(amount.milli() * sign);
            }
        }
    }
}

impl Quota {
    fn scopes(&self) -> impl Iterator<Item = (&str, Operator, &[Str])> {
        let spec = &self.object.spec;
        let selected =
            spec.scope_selector.match_expressions.iter().map(|each| (&*each.scope_name, each.operator, &*each.values));
        spec.scopes.iter().map(|scope| (scope.as_str(), Operator::Exists, &[][..])).chain(selected)
    }

    fn covers_pod(&self, pod: &PodSpec) -> bool {
        self.scopes().all(|(scope, operator, values)| match scope {
            "Terminating" => pod.active_deadline_seconds.is_some(),
            "NotTerminating" => pod.active_deadline_seconds.is_none(),
            "BestEffort" => is_best_effort(pod),
            "NotBestEffort" => !is_best_effort(pod),
            "PriorityClass" => names_class(&pod.priority_class_name, operator, values),
            "CrossNamespacePodAffinity" => crosses_namespaces(pod),
            _ => false,
        })
    }

    fn covers_claim(&self, claim: &PersistentVolumeClaim) -> bool {
        self.scopes().all(|(scope, operator, values)| {
            scope == "VolumeAttributesClass" && names_class(&claim.spec.volume_attributes_class_name, operator, values)
        })
    }

    /// What a pod and claims take of each key.
    fn usage(&self, pod: Option<&PodSpec>, claims: &[Arc<PersistentVolumeClaim>]) -> Vec<Quantity> {
        let pod = pod.filter(|pod| self.covers_pod(pod));
        let requests = LazyCell::new(|| pod.map(PodSpec::requests).unwrap_or_default());
        let limits = LazyCell::new(|| pod.map(limits).unwrap_or_default());
        let of_key = |key: &Str| {
            let (class, key) = key
                .split_once(".storageclass.storage.k8s.io/")
                .map_or((None, key.as_str()), |(class, key)| (Some(class), key));
            let claims = claims.iter().filter(|claim| {
                self.covers_claim(claim)
                    && class.is_none_or(|class| {
                        claim.spec.class(&claim.metadata.annotations).is_some_and(|own| own == class)
                    })
            });
            match key {
                "persistentvolumeclaims" | "count/persistentvolumeclaims" => {
                    Quantity::from_units(claims.count() as i64)
                }
                "requests.storage" => {
                    claims.fold(Quantity::ZERO, |sum, claim| sum + claim.spec.resources.requests.amount(keys::STORAGE))
                }
                "pods" | "count/pods" => Quantity::from_units(pod.is_some().into()),
                // An extended resource is limited only under `requests.`.
                _ => match (key.strip_prefix("limits."), key.strip_prefix("requests.")) {
                    (Some(resource), _) if !resource.contains('/') => limits.amount(resource),
                    (_, Some(resource)) => requests.amount(resource),
                    _ if key.contains('/') => Quantity::ZERO,
                    _ => requests.amount(key),
                },
            }
        };
        self.object.spec.hard.keys().map(of_key).collect()
    }

    fn check(&self, pod: &PodSpec, claims: &[Arc<PersistentVolumeClaim>]) -> Result<(), String> {
        let hard = &self.object.spec.hard;
        if self.covers_pod(pod) && crate::api::is_default(&pod.resources) {
            for key in hard.keys() {
                let (list, resource) = key.split_once('.').unwrap_or(("requests", key));
                let mut containers = pod.all_containers().filter(|_| resource == keys::CPU || resource == keys::MEMORY);
                let omits = |all: &crate::api::Resources| {
                    !if list == "limits" { &all.limits } else { &all.requests }.contains_key(resource)
                };
                if let Some(container) = containers.find(|container| omits(&container.resources)) {
                    return Err(format!("container {} must specify {list}.{resource}", container.name));
                }
            }
        }
        for (((key, &hard), &used), wanted) in hard.iter().zip(&self.used).zip(self.usage(Some(pod), claims)) {
            if wanted > Quantity::ZERO && used + wanted > hard {
                let [wanted, used, hard] = [wanted, used, hard].map(|amount| amount.display(key));
                return Err(format!("the pod needs {wanted} of {key}, and {used} of {hard} is used"));
            }
        }
        Ok(())
    }
}

/// The pod's effective limits. Overhead is added only to those that exist.
fn limits(pod: &PodSpec) -> ResourceList {
    let limits = pod
        .aggregate(|container| container.resources.limits.clone())
        .with(pod.resources.limits.entries().iter().cloned());
    limits.plus(&pod.overhead.filtered(|resource| limits.contains_key(resource)))
}

fn is_best_effort(pod: &PodSpec) -> bool {
    let all = pod.all_containers().map(|container| &container.resources).chain([&pod.resources]);
    all.flat_map(|each| [&each.requests, &each.limits])
        .all(|list| list.amount(keys::CPU) == Quantity::ZERO && list.amount(keys::MEMORY) == Quantity::ZERO)
}

fn names_class(class: &Str, operator: Operator, values: &[Str]) -> bool {
    match operator {
        Operator::In => values.contains(class),
        Operator::NotIn => !values.contains(class),
        Operator::DoesNotExist => class.is_empty(),
        _ => !class.is_empty(),
    }
}

fn crosses_namespaces(pod: &PodSpec) -> bool {
    let rules = pod.affinity.iter().flat_map(|affinity| [&affinity.pod_affinity, &affinity.pod_anti_affinity]);
    let mut terms =
        rules.flat_map(|rules| rules.required.iter().chain(rules.preferred.iter().map(|term| &term.pod_affinity_term)));
    terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
}
