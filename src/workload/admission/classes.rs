//! PriorityClass and RuntimeClass.

use std::sync::Arc;

use itertools::Itertools;

use super::{Draft, Verdict};
use crate::{
    api::{PodSpec, PriorityClass, RuntimeClass, Str},
    input::{Objects, Table},
};

#[derive(Debug)]
pub struct Classes {
    priorities: Table<PriorityClass>,
    default_priority: Option<Arc<PriorityClass>>,
    runtimes: Table<RuntimeClass>,
}

impl Classes {
    pub fn new(objects: &Objects) -> Self {
        let defaults = objects.priority_classes.iter().filter(|class| class.global_default);
        Self {
            priorities: objects.priority_classes.clone(),
            default_priority: defaults.min_by_key(|class| (class.value, &class.metadata.name)).cloned(),
            runtimes: objects.runtime_classes.clone(),
        }
    }

    /// A pod of no class keeps an unset priority, which means 0.
    pub fn set_priority(&self, draft: &mut Draft, sibling: Option<&PodSpec>) -> Verdict {
        if draft.spec.priority.is_some() {
            return Ok(());
        }
        let name = draft.spec.priority_class_name.as_str();
        let class = if name.is_empty() { self.default_priority.as_ref() } else { self.priorities.get("", name) };
        let priority = match (class, name) {
            (Some(class), _) => class.value,
            (None, "") => return Ok(()),
            (None, "system-cluster-critical") => 2_000_000_000,
            (None, "system-node-critical") => 2_000_001_000,
            (None, _) => (sibling.filter(|sibling| sibling.priority_class_name == name))
                .map(|sibling| sibling.priority.unwrap_or(0))
                .ok_or_else(|| format!("PriorityClass/{name} is not in the input"))?,
        };
        let spec = draft.edit();
        spec.priority = Some(priority);
        if let Some(class) = class {
            spec.priority_class_name = class.metadata.name.clone();
            spec.preemption_policy = class.preemption_policy.or(spec.preemption_policy);
        }
        Ok(())
    }

    pub fn set_runtime(&self, draft: &mut Draft, sibling: Option<&PodSpec>) -> Verdict {
        let name = draft.spec.runtime_class_name.clone();
        if name.is_empty() {
            return Ok(());
        }
        let Some(class) = self.runtimes.get("", &name) else {
            let sibling = sibling.filter(|sibling| sibling.runtime_class_name == name);
            draft.edit().overhead =
                sibling.ok_or_else(|| format!("RuntimeClass/{name} is not in the input"))?.overhead.clone();
            return Ok(());
        };
        let (spec, selector) = (draft.edit(), &class.scheduling.node_selector);
        if !spec.overhead.is_empty() && spec.overhead != class.overhead.pod_fixed {
            return Err(format!("RuntimeClass/{name} does not define the overhead that the pod declares"));
        }
        let conflicts =
            |(key, value): &(&_, &_)| spec.node_selector.get(Str::as_str(key)).is_some_and(|own| own != *value);
        if let Some((key, value)) = selector.iter().find(conflicts) {
            return Err(format!(
                "RuntimeClass/{name} selects {key}={value}, which conflicts with the pod's nodeSelector"
            ));
        }
        spec.overhead = class.overhead.pod_fixed.clone();
        spec.node_selector = spec.node_selector.with(selector.entries().iter().cloned());
        spec.tolerations = spec.tolerations.iter().chain(&class.scheduling.tolerations).unique().cloned().collect();
        Ok(())
    }
}
