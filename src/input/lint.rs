//! Spots misspelt or misplaced fields and unfilled placeholders, where they would change the answer.
//!
//! The slim types hold only what scheduling reads, so a slip in anything else is never seen here.

use serde_json::Value;

use super::lenient::Path;
use crate::api::keys;

/// Types that have every field of their upstream, bar those listed, so that any other is a mistake.
#[rustfmt::skip]
const COMPLETE: &[(&str, &[&str])] = &[
    ("Affinity", &[]), ("NodeAffinity", &[]), ("NodeSelector", &[]), ("NodeSelectorTerm", &[]),
    ("PreferredSchedulingTerm", &[]), ("PodAffinity", &[]), ("PodAffinityTerm", &[]), ("WeightedPodAffinityTerm", &[]),
    ("TopologySpreadConstraint", &[]), ("LabelSelector", &[]), ("Expression", &[]),
    ("Resources", &["claims"]), ("Toleration", &["tolerationSeconds"]), ("Taint", &["timeAdded"]),
    ("PodTemplateSpec", &[]), ("NodePoolSpec", &[]), ("NodeClaimTemplate", &[]), ("NodeClaimSpec", &["resources"]),
    ("Disruption", &[]), ("NodeBudget", &[]), ("InstanceType", &[]), ("Offering", &[]),
];

/// Fields that a slip of indentation puts on a container, on the pod or on its workload, where they do not belong.
#[rustfmt::skip]
const OFTEN_MISPLACED: &[&str] = &[
    "affinity", "containers", "initContainers", "limits", "nodeAffinity", "nodeSelector", "podAffinity",
    "podAntiAffinity", "priorityClassName", "replicas", "requests", "resources", "tolerations",
    "topologySpreadConstraints", "volumeClaimTemplates", "volumes",
];

/// Fields that are read, but whose loss leaves the answer as it is.
const HARMLESS: &[&str] = &["containerPort", "creationTimestamp", "image", "name", "uid"];

/// Upstream fields that happen to be one letter away from one that is read.
const LOOKALIKES: &[&str] = &["claims", "templates", "hostIPC", "hostIPs"];

/// Fields whose text, or whose entries' text, is matched against something else.
#[rustfmt::skip]
const MATCHED: &[&str] = &[
    "claimName", "key", "nodeClassRef", "nodeName", "nodeSelector", "priorityClassName", "provisioner",
    "runtimeClassName", "storageClassName", "topologyKey", "values", "volumeName", "zone",
];

/// A struct as serde describes it.
pub(super) struct Shape {
    pub name: &'static str,
    pub fields: &'static [&'static str],
}

impl Shape {
    /// What is suspect about the field at `path`, which holds `value` and is part of `map`.
    pub fn field(&self, path: &Path, value: &Value, map: &Value) -> Option<String> {
        let key = path.keys().next()?;
        if self.fields.contains(&key) {
            return if self.name == "Resources" { resource_name(value) } else { None };
        }
        if is_blank(value) || path.keys().any(|key| key == "status") {
            return None;
        }
        let unread = COMPLETE.iter().find(|(name, _)| *name == self.name).map(|(_, unread)| *unread);
        if unread.unwrap_or(LOOKALIKES).contains(&key) {
            return None;
        }
        if let Some(meant) = self.fields.iter().find(|field| is_slip(key, field) && map.get(field).is_none()) {
            return (!HARMLESS.contains(meant))
                .then(|| format!("is not a field, so it has no effect. Did you mean {meant}?"));
        }
        let is_misplaced = self.is_around_pods() && OFTEN_MISPLACED.contains(&key);
        let is_stray = unread.is_some() && !HARMLESS.contains(&key);
        (is_misplaced || is_stray).then(|| "is not a field here, so it has no effect".into())
    }

    fn is_around_pods(&self) -> bool {
        matches!(self.name, "Container" | "PodSpec" | "Pod" | "NodePool") || self.fields.contains(&"template")
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}

/// Whether `written` differs from `meant` by no more than case and a slip of the hand.
pub(super) fn is_slip(written: &str, meant: &str) -> bool {
    let allowed = if meant.len() < 10 { 1 } else { 2 };
    written.len().abs_diff(meant.len()) <= allowed
        && strsim::osa_distance(&written.to_ascii_lowercase(), &meant.to_ascii_lowercase()) <= allowed
}

fn resource_name(resources: &Value) -> Option<String> {
    const STANDARD: [&str; 5] = [keys::CPU, keys::MEMORY, keys::EPHEMERAL_STORAGE, keys::STORAGE, keys::PODS];
    let is_valid =
        |name: &str| STANDARD.contains(&name) || name.contains('/') || name.starts_with(keys::HUGEPAGES_PREFIX);
    let name = resources.as_object()?.keys().find(|name| !is_valid(name))?;
    let hint = match STANDARD.iter().find(|standard| is_slip(name, standard)) {
        Some(meant) => format!("Did you mean {meant}?"),
        None => "An extended one has a domain, as in nvidia.com/gpu".into(),
    };
    Some(format!("`{name}` is not a resource that Kubernetes knows. {hint}"))
}

/// What is suspect about the text at `path`.
pub(super) fn text(path: &Path, text: &str) -> Option<String> {
    let problem = placeholder(text)?;
    let (key, parent) = (path.keys().next()?, path.keys().nth(1).unwrap_or_default());
    let is_matched = MATCHED.contains(&key) || MATCHED.contains(&parent) || matches!(parent, "taints" | "tolerations");
    // A template's unrendered name shows that the rest of it is unrendered too.
    (is_matched || (key == "name" && text.contains("{{"))).then_some(problem)
}

/// The problem with a text that was meant to be replaced before use.
pub(super) fn placeholder(text: &str) -> Option<String> {
    let has = |open, close| text.split_once(open).is_some_and(|(_, rest)| rest.contains(close));
    if has("{{", "}}") {
        return Some(format!("`{text}` {}", super::yaml::UNRENDERED));
    }
    let is_variable = text
        .split_once('$')
        .is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_alphabetic() || "{(_".contains(c)));
    (has("<", ">") || is_variable).then(|| format!("`{text}` is an unfilled placeholder: put the real value in"))
}
