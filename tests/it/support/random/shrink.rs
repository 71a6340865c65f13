//! Cuts a failing trial down to what makes it fail.

use serde_json::{Value, json};

use super::{CAPACITY_TYPE, INSTANCE_TYPE, Trial, ZONE, items, text};

/// Fields that an object is valid without.
const OPTIONAL: &str = "affinity podAffinity podAntiAffinity requiredDuringSchedulingIgnoredDuringExecution \
    preferredDuringSchedulingIgnoredDuringExecution topologySpreadConstraints minDomains nodeAffinityPolicy \
    nodeTaintsPolicy namespaces namespaceSelector nodeSelector tolerations ports initContainers volumes \
    volumeClaimTemplates priorityClassName limits weight startupTaints consolidationPolicy volumeLimits reserved \
    available deletionTimestamp allowedTopologies karpenter.sh/do-not-disrupt controller.kubernetes.io/pod-deletion-cost";
/// Lists that may lose any element, and those that must keep one.
const MAY_EMPTY: &str = "requirements taints";
const MAY_SHORTEN: &str = "instanceTypes offerings nodeSelectorTerms matchExpressions topologySpreadConstraints budgets \
    preferredDuringSchedulingIgnoredDuringExecution";
/// The field by which objects of a kind are referred to.
const REFERENCES: [(&str, &str); 6] = [
    ("Node", "nodeName"),
    ("NodePool", "karpenter.sh/nodepool"),
    ("PersistentVolumeClaim", "claimName"),
    ("PersistentVolume", "volumeName"),
    ("StorageClass", "storageClassName"),
    ("PriorityClass", "priorityClassName"),
];

impl Trial {
    /// Makes every cut after which it still `fails`, until none is left. That takes a while, so `SHRINK=1` asks for it.
    pub fn shrink_if_asked(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let mut progress = std::env::var_os("SHRINK").is_some();
        while std::mem::take(&mut progress) {
            let mut at = 0;
            while let Some(smaller) = self.cut(at) {
                match smaller.is_whole() && fails(&smaller) {
                    true => (self, progress) = (smaller, true),
                    false => at += 1,
                }
            }
        }
        self
    }

    /// Without a NodePool nodecast would assume one, and a node without an offering has no price.
    fn is_whole(&self) -> bool {
        let offered = |labels: &Value| {
            let mut types =
                items(&self.items[0]["instanceTypes"]).iter().filter(|it| it["name"] == labels[INSTANCE_TYPE]);
            let here = |it: &Value| it["zone"] == labels[ZONE] && it["capacityType"] == labels[CAPACITY_TYPE];
            labels[INSTANCE_TYPE].is_null() || types.any(|it| items(&it["offerings"]).iter().any(here))
        };
        self.items.iter().any(|it| it["kind"] == "NodePool")
            && self.items.iter().all(|it| offered(&it["metadata"]["labels"]))
    }

    /// The trial after its `nth` possible cut. Whole objects go first.
    fn cut(&self, nth: usize) -> Option<Self> {
        let (mut smaller, whole) = (self.clone(), json!(self.items).to_string());
        let mut skip = nth + 1;
        let mut due = || {
            skip -= 1;
            skip == 0
        };
        if let Some(at) = (0..self.items.len()).rev().find(|at| is_loose(&self.items[*at], &whole) && due()) {
            smaller.items.remove(at);
        } else if let Some(at) = (2..self.args.len()).find(|_| due()) {
            smaller.args.remove(at);
        } else {
            smaller.items.iter_mut().rev().any(|item| cut_within(item, &mut due)).then_some(())?;
        }
        Some(smaller)
    }
}

fn is_loose(object: &Value, whole: &str) -> bool {
    let name = &object["metadata"]["name"];
    let needed =
        |(kind, field): &(&str, &str)| object["kind"] == *kind && whole.contains(&format!("\"{field}\":{name}"));
    let starting = object["spec"]["providerID"].is_string() && whole.contains("NodeClaim");
    !["InstanceCatalog", "Namespace"].contains(&text(&object["kind"])) && !starting && !REFERENCES.iter().any(needed)
}

/// Makes the cut that is `due`, if it lies in this value.
fn cut_within(value: &mut Value, due: &mut impl FnMut() -> bool) -> bool {
    let among = |names: &str, key: &str| names.split_whitespace().any(|name| name == key);
    let Value::Object(fields) = value else {
        return value.as_array_mut().is_some_and(|items| items.iter_mut().any(|item| cut_within(item, due)));
    };
    let weighs_a_term = fields.contains_key("preference") || fields.contains_key("podAffinityTerm");
    if let Some(key) = fields.keys().find(|key| among(OPTIONAL, key) && !weighs_a_term && due()).cloned() {
        return fields.remove(&key).is_some();
    }
    fields.iter_mut().any(|(key, field)| {
        if let Some(replicas) = field.as_u64().filter(|replicas| key == "replicas" && *replicas > 1 && due()) {
            *field = json!(replicas - 1);
            return true;
        }
        let shortens = |items: &&mut Vec<Value>| among(MAY_EMPTY, key) || (among(MAY_SHORTEN, key) && items.len() > 1);
        let cut = |items: &mut Vec<Value>| (0..items.len()).rev().find(|_| due()).map(|at| items.remove(at));
        field.as_array_mut().filter(shortens).and_then(cut).is_some() || cut_within(field, due)
    })
}
