//! Pods that nodecast cannot vouch for, named in warnings.

use itertools::Itertools;
use regex_lite::Regex;

use super::{Owner, keys};
use crate::{
    HashMap, IndexMap, IndexSet,
    api::{Labels, ObjectMeta, Pod},
    input::Objects,
};

/// The first few of many, for a warning.
pub fn listing<'a>(items: impl IntoIterator<Item = &'a String, IntoIter: ExactSizeIterator>) -> String {
    const SHOWN: usize = 8;
    let items = items.into_iter();
    let rest = if items.len() > SHOWN { format!(" and {} more", items.len() - SHOWN) } else { String::new() };
    items.take(SHOWN).join(", ") + &rest
}

/// A webhook that adds a container, and the label or annotation that switches it on.
struct Injector {
    name: &'static str,
    switch: &'static str,
    container: &'static str,
}

const INJECTORS: [Injector; 5] = [
    Injector { name: "Istio", switch: "sidecar.istio.io/inject", container: "istio-proxy" },
    Injector { name: "Linkerd", switch: "linkerd.io/inject", container: "linkerd-proxy" },
    Injector { name: "Consul", switch: "consul.hashicorp.com/connect-inject", container: "consul-dataplane" },
    Injector { name: "Dapr", switch: "dapr.io/enabled", container: "daprd" },
    Injector { name: "Vault", switch: "vault.hashicorp.com/agent-inject", container: "vault-agent" },
];

impl Injector {
    /// What an object's own labels and annotations say.
    fn setting(&self, metadata: &ObjectMeta) -> Option<bool> {
        let label = |key| metadata.labels.text(key);
        let istio =
            || label("istio-injection").or(label("istio.io/rev").map(|_| "enabled")).filter(|_| self.name == "Istio");
        let value = label(self.switch).or(metadata.annotations.text(self.switch)).or_else(istio)?;
        Some(matches!(value, "true" | "enabled" | "ingress"))
    }
}

/// One selector of a Fargate profile.
struct FargateSelector {
    namespace: Regex,
    labels: Vec<(Regex, Regex)>,
}

fn wildcard(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("^{}$", regex_lite::escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))).ok()
}

impl FargateSelector {
    fn matches(&self, namespace: &str, labels: &Labels) -> bool {
        let has =
            |(key, value): &(Regex, Regex)| labels.iter().any(|label| key.is_match(label.0) && value.is_match(label.1));
        self.namespace.is_match(namespace) && self.labels.iter().all(has)
    }
}

/// Gathers the workloads that each remark applies to.
pub struct Notices<'a> {
    fargate: Vec<FargateSelector>,
    /// The namespaces that switch an injector on or off.
    namespaces: HashMap<&'a str, &'a ObjectMeta>,
    remarks: IndexMap<String, IndexSet<String>>,
}

impl<'a> Notices<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        let profiles = objects.configs.iter().flat_map(|config| &config.fargate_profiles);
        let fargate = profiles.flat_map(|profile| &profile.selectors).filter_map(|selector| {
            let labels = selector.labels.iter().map(|(key, value)| wildcard(key).zip(wildcard(value)));
            Some(FargateSelector { namespace: wildcard(&selector.namespace)?, labels: labels.collect::<Option<_>>()? })
        });
        let namespaces = objects.namespaces.iter().map(|namespace| &namespace.metadata);
        let switched = namespaces.filter(|namespace| INJECTORS.iter().any(|each| each.setting(namespace).is_some()));
        let namespaces = switched.map(|namespace| (namespace.name.as_str(), namespace)).collect();
        Self { fargate: fargate.collect(), namespaces, remarks: IndexMap::default() }
    }

    pub fn note(&mut self, remark: impl Into<String>, pod: &Pod, owner: Option<&Owner>) {
        let subject = owner.map_or_else(|| format!("Pod/{}", pod.metadata.path()), Owner::to_string);
        self.remarks.entry(remark.into()).or_default().insert(subject);
    }

    pub fn fargate_takes(&self, namespace: &str, labels: &crate::api::Labels, spec: &crate::api::PodSpec) -> bool {
        spec.node_name.is_empty()
            && (spec.scheduler_name == "fargate-scheduler"
                || labels.contains_key(keys::FARGATE_PROFILE)
                || self.fargate.iter().any(|selector| selector.matches(namespace, labels)))
    }

    /// Whether a pod has no node and is left to Fargate, which is noted.
    pub fn is_for_fargate(&mut self, pod: &Pod, owner: Option<&Owner>) -> bool {
        let for_fargate = self.fargate_takes(&pod.metadata.namespace, &pod.metadata.labels, &pod.spec);
        if for_fargate {
            self.note("pods that are bound for Fargate launch nothing, and are left out", pod, owner);
        }
        for_fargate
    }

    /// Notes the ways in which a pod is scheduled that are not modelled.
    pub fn check_scheduling(&mut self, pod: &Pod, owner: Option<&Owner>) {
        if !pod.spec.resource_claims.is_empty() {
            self.note("DRA resource claims are not modelled, so nothing is known of the devices for", pod, owner);
        }
        if !pod.spec.has_default_scheduler() && pod.spec.scheduler_name != "fargate-scheduler" {
            self.note(
                format!("{} is not modelled, so kube-scheduler's rules place", pod.spec.scheduler_name),
                pod,
                owner,
            );
        }
    }

    /// Notes the injectors that will enlarge a new pod which has no running sibling to show by how much.
    pub fn check_injection(&mut self, pod: &Pod, owner: Option<&Owner>) {
        let namespace = self.namespaces.get(pod.metadata.namespace.as_str()).copied();
        if namespace.is_none() && pod.metadata.labels.is_empty() && pod.metadata.annotations.is_empty() {
            return;
        }
        for injector in &INJECTORS {
            let on = injector.setting(&pod.metadata).or_else(|| injector.setting(namespace?));
            if on == Some(true) && pod.spec.all_containers().all(|container| container.name != injector.container) {
                let name = injector.name;
                self.note(format!("{name} injection is on, but no running pod shows what it adds to"), pod, owner);
            }
        }
    }

    pub fn into_warnings(self) -> impl Iterator<Item = String> {
        self.remarks.into_iter().map(|(remark, subjects)| format!("{remark}: {}", listing(&subjects)))
    }
}
