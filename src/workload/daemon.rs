//! Controllers that run a pod on every node, as they are and as Karpenter sees them.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Controller, Daemon, Member, Trigger,
    admission::{Draft, default_requests},
    sources::{Style, Workload},
};
use crate::{
    Result,
    api::{AccessMode, Effect, Operator, Pod, PodSpec, Quantity, ResourceList, Toleration, VolumeBindingMode, keys},
    input::Objects,
};

/// The Exists tolerations that both DaemonSet controllers add.
const TOLERATED: [(&str, Effect); 6] = [
    ("node.kubernetes.io/not-ready", Effect::NoExecute),
    ("node.kubernetes.io/unreachable", Effect::NoExecute),
    ("node.kubernetes.io/disk-pressure", Effect::NoSchedule),
    ("node.kubernetes.io/memory-pressure", Effect::NoSchedule),
    ("node.kubernetes.io/pid-pressure", Effect::NoSchedule),
    ("node.kubernetes.io/unschedulable", Effect::NoSchedule),
];
const TOLERATED_ON_HOST_NETWORK: (&str, Effect) = ("node.kubernetes.io/network-unavailable", Effect::NoSchedule);

/// The daemon, and the positions of the members that its rollout deletes.
pub fn build(
    workload: &Workload,
    controller: &Controller,
    members: &[Member],
    objects: &Objects,
    warnings: &mut Vec<String>,
) -> Result<(Daemon, Vec<usize>)> {
    check_claims(workload, controller, objects, warnings)?;
    let native = matches!(workload.style, Style::Daemon { native: true });
    let mould = controller.mould(None);
    let runs = mould.is_ok() && !(native && is_placeholder(&controller.template.spec));
    let mut draft = mould.clone().unwrap_or_else(|_| unadmitted(controller));
    let volumes = controller.other_volumes(&draft.spec.volumes).collect();
    let spec = draft.edit();
    spec.volumes = volumes;
    let added = TOLERATED.into_iter().chain(spec.host_network.then_some(TOLERATED_ON_HOST_NETWORK));
    let added = added.map(|(key, effect)| Toleration::exists(key, effect));
    spec.tolerations = spec.tolerations.iter().cloned().chain(added).unique().collect();
    let pod = Arc::new(controller.pod(controller.name().into(), draft));

    let rollout = &controller.behaviour.rollout;
    let deleted = if runs { rolled_out(workload, controller, members, objects) } else { Vec::new() };
    // Once a changed template has rolled out, the newest pod is one of it.
    let renewed = deleted.iter().any(|&at| members[at].outdated);
    let seen = || if renewed { pod.clone() } else { representative(controller, members) };
    let daemon = Daemon {
        owner: controller.owner.clone(),
        seen_by_karpenter: native.then(seen).filter(|seen| seen.spec.resource_claims.is_empty()),
        pod,
        runs: runs && !workload.origin.metadata.is_deleting(),
        claim_templates: controller.claim_templates.clone(),
        retains_claims: controller.behaviour.retains_claims_when_scaled,
        rolls_out: rollout.held_daemons(members.len() as u32) == 0
            && rollout.trigger == Trigger::Change
            && update_selector(workload).is_none(),
        max_surge: (rollout.surge(100) > 0).then(|| rollout.max_surge.clone()),
        rollout: rollout.clone(),
    };
    Ok((daemon, deleted))
}

/// The template with only its limits standing in for missing requests.
fn unadmitted(controller: &Controller) -> Draft {
    let mut draft = Draft::of(&controller.template.metadata, &controller.template.spec);
    default_requests(&mut draft);
    draft
}

/// The newest pod under the template's required node affinity, or without a pod the bare template.
fn representative(controller: &Controller, members: &[Member]) -> Arc<Pod> {
    let Some(newest) = members.iter().rev().max_by_key(|member| member.pod.metadata.creation_timestamp) else {
        return Arc::new(controller.pod(controller.name().into(), unadmitted(controller)));
    };
    let mut pod = Pod::clone(&newest.pod);
    let spec = Arc::make_mut(&mut pod.spec);
    spec.node_name.clear();
    // Karpenter ignores the pod's pin to its node, so that goes even when the template has nothing to replace it.
    let required = controller.template.spec.affinity.as_ref().and_then(|rules| rules.node_affinity.required.clone());
    Arc::make_mut(spec.affinity.get_or_insert_default()).node_affinity.required = required;
    Arc::new(pod)
}

/// Whether every required term asks for a node without a hostname, which only a node that Karpenter is planning is.
fn is_placeholder(spec: &PodSpec) -> bool {
    let required = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.required.as_ref());
    let terms = required.map_or(&[][..], |required| &required.node_selector_terms);
    !terms.is_empty()
        && terms.iter().all(|term| {
            term.match_expressions
                .iter()
                .any(|rule| rule.key == keys::HOSTNAME && rule.operator == Operator::DoesNotExist)
        })
}

/// The nodes that a rollout is limited to.
fn update_selector<'a>(workload: &'a Workload) -> Option<&'a crate::api::LabelSelector> {
    workload.spec.update_strategy.as_ref()?.rolling_update.selector.as_ref()
}

/// The members that the rollout replaces: the older ones on the nodes that it selects, less its partition.
fn rolled_out(workload: &Workload, controller: &Controller, members: &[Member], objects: &Objects) -> Vec<usize> {
    let selector = update_selector(workload);
    let selected = |pod: &Pod| {
        let node = || objects.nodes.get("", &pod.spec.node_name);
        selector.is_none_or(|selector| node().is_some_and(|node| selector.matches(&node.metadata.labels)))
    };
    let mut old =
        members.iter().positions(|member| member.outdated || has_grown(controller, &member.pod)).collect_vec();
    let held = controller.behaviour.rollout.held_daemons(members.len() as u32) as usize;
    let replaced = old.len().saturating_sub(held);
    old.retain(|&at| selected(&members[at].pod));
    old.truncate(replaced);
    old
}

/// Whether the template asks for more than a pod has, as it does in the middle of a rollout.
fn has_grown(controller: &Controller, pod: &Pod) -> bool {
    if controller.sibling.as_ref().is_some_and(|sibling| sibling.sized) {
        return false;
    }
    controller.template.spec.containers.iter().any(|wanted| {
        let asks_more = |has: &ResourceList| {
            wanted.resources.requests.iter().any(|(resource, amount)| *amount > has.amount(resource))
        };
        pod.spec.containers.iter().any(|has| has.name == wanted.name && asks_more(&has.resources.requests))
    })
}

/// Stock Kruise has no claim templates on daemons, so no API server has checked them.
fn check_claims(
    workload: &Workload,
    controller: &Controller,
    objects: &Objects,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let (origin, templates) = (workload.origin, &controller.claim_templates);
    if !templates.is_empty() {
        warnings.push(format!("{}: volumeClaimTemplates is an extension that stock Kruise does not have", origin.id()));
    }
    for (at, template) in templates.iter().enumerate() {
        let (name, spec) = (&template.metadata.name, &template.spec);
        let invalid = |field, problem| Err(origin.invalid(format!("spec.volumeClaimTemplates[{at}].{field}"), problem));
        if name.is_empty() || templates[..at].iter().any(|other| other.metadata.name == *name) {
            return invalid("metadata.name", "each template needs a name of its own");
        } else if spec.access_modes.is_empty() {
            return invalid("spec.accessModes", "at least one is required");
        } else if spec.resources.requests.amount(keys::STORAGE) <= Quantity::ZERO {
            return invalid("spec.resources.requests.storage", "must be positive");
        } else if spec.access_modes.contains(&AccessMode::ReadWriteOncePod)
            && controller.behaviour.rollout.surge(100) > 0
        {
            return invalid("spec.accessModes", "a surge pod cannot share a ReadWriteOncePod claim");
        }
        let pod = controller.mould(None).as_ref().map_or(&controller.template.spec, |draft| &draft.spec);
        if !pod.all_containers().any(|container| container.mounts(name)) {
            warnings.push(format!("{}: no container mounts {name}, which still takes an attach slot", origin.id()));
        }
        let class = spec.storage_class_name.as_ref().and_then(|class| objects.storage_classes.get("", class));
        if class.is_some_and(|class| class.volume_binding_mode == VolumeBindingMode::Immediate) {
            warnings.push(format!(
                "{}: the class of {name} binds at once, perhaps in another zone than the node",
                origin.id()
            ));
        }
    }
    Ok(())
}
