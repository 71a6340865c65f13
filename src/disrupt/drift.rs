//! Whether a node no longer matches its NodePool or node class.

use itertools::Itertools;

use crate::{
    api::{Duration, Ec2NodeClass, NodeClaim, NodeClaimSpec, NodeClaimTemplate, ObjectMeta, Resource, condition, keys},
    model::{Model, Node, NodeId, Pool},
};

/// Marks a node in a saved cluster as drifted, since what it drifted from is no longer there. Its value says why.
pub const DRIFTED_ANNOTATION: &str = "nodecast/drifted";

const CLASS_HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";

/// How a node has drifted, if it has.
pub fn drift(model: &Model, id: NodeId) -> Option<String> {
    let node = Some(&model.nodes[id]).filter(|node| !node.planned)?;
    let pool = &model.pools[node.pool?];
    let noted = || node.source.metadata.annotations.get(DRIFTED_ANNOTATION).map(ToString::to_string);
    of_template(model, node, pool)
        .or_else(|| of_requirements(model, node, pool))
        .or_else(|| of_class(model, node, pool))
        .or_else(|| recorded(node))
        .or_else(noted)
}

fn recorded(node: &Node) -> Option<String> {
    let drifted = condition(&node.claim.as_ref()?.status.conditions, "Drifted").filter(|drifted| drifted.is_true())?;
    Some(format!("Karpenter marked it Drifted{}{}", if drifted.reason.is_empty() { "" } else { ": " }, drifted.reason))
}

/// Whether two objects carry different hashes of one version.
fn hashes_differ(key: &str, a: &ObjectMeta, b: &ObjectMeta) -> bool {
    let version = format!("{key}-version");
    a.annotations.get(key).zip(b.annotations.get(key)).is_some_and(|(mine, theirs)| mine != theirs)
        && a.annotations.get(&version) == b.annotations.get(&version)
}

fn of_template(model: &Model, node: &Node, pool: &Pool) -> Option<String> {
    let template = &pool.source.spec.template;
    let original = model.cluster.objects.node_pools.entry("", pool.name()).and_then(|entry| entry.original.as_ref());
    let relabelled = template.metadata.labels.iter().any(|(key, value)| node.label(key) != Some(value));
    let claim = node.claim.as_deref();
    let field = (original.and_then(|original| changed_template(&original.spec.template, template)))
        .or(relabelled.then_some("labels"))
        .or_else(|| {
            changed_spec(&claim.filter(|claim| !claim.spec.node_class_ref.name.is_empty())?.spec, &template.spec)
        })
        .or_else(|| hashes_differ(keys::NODE_POOL_HASH, &claim?.metadata, &pool.source.metadata).then_some("hash"))?;
    Some(format!("the template of {} changed ({field})", pool.source.id()))
}

fn changed_template(was: &NodeClaimTemplate, is: &NodeClaimTemplate) -> Option<&'static str> {
    let thirty_days = Duration::After(jiff::SignedDuration::from_hours(720));
    let fields = [
        ("labels", was.metadata.labels != is.metadata.labels),
        ("annotations", was.metadata.annotations != is.metadata.annotations),
        ("expireAfter", was.spec.expire_after.unwrap_or(thirty_days) != is.spec.expire_after.unwrap_or(thirty_days)),
        ("terminationGracePeriod", was.spec.termination_grace_period != is.spec.termination_grace_period),
    ];
    fields
        .into_iter()
        .find(|(_, changed)| *changed)
        .map(|(field, _)| field)
        .or_else(|| changed_spec(&was.spec, &is.spec))
}

fn changed_spec(was: &NodeClaimSpec, is: &NodeClaimSpec) -> Option<&'static str> {
    let fields = [
        ("taints", !was.taints.iter().sorted().eq(is.taints.iter().sorted())),
        ("startupTaints", !was.startup_taints.iter().sorted().eq(is.startup_taints.iter().sorted())),
        ("nodeClassRef", was.node_class_ref.name != is.node_class_ref.name),
    ];
    fields.into_iter().find(|(_, changed)| *changed).map(|(field, _)| field)
}

fn of_requirements(model: &Model, node: &Node, pool: &Pool) -> Option<String> {
    let stated = pool.source.spec.template.spec.requirements.iter().filter_map(|it| model.symbols.find_key(&it.key));
    let unmet = stated.filter_map(|key| pool.requirements.get(key)).find(|requirement| {
        // A node written by hand may leave out labels that the provider always sets.
        let implied = || Some(model.menus[node.instance_type?.0].label(requirement.key)(node.offering?));
        match node.labels.get(requirement.key) {
            None if model.symbols.is_well_known(requirement.key) => {
                let known = implied().filter(|_| model.menus[pool.menu].carries(requirement.key));
                known.is_some_and(|value| !requirement.admits(value, &model.symbols))
            }
            value => !requirement.admits(value, &model.symbols),
        }
    })?;
    Some(format!("{} now requires {}", pool.source.id(), unmet.describe(&model.symbols)))
}

fn of_class(model: &Model, node: &Node, pool: &Pool) -> Option<String> {
    let entry = model.cluster.objects.node_classes.entry("", &pool.source.spec.template.spec.node_class_ref.name)?;
    let class: &Ec2NodeClass = &entry.object;
    let stale_image = |claim: &&NodeClaim| {
        let image = &claim.status.image_id;
        !image.is_empty() && class.ami_ids().next().is_some() && class.ami_ids().all(|id| id != image)
    };
    let field = (entry.original.as_ref().and_then(|original| class.drift_from(original)))
        .or_else(|| node.claim.as_deref().filter(stale_image).map(|_| "AMI"))
        .or_else(|| hashes_differ(CLASS_HASH, &node.claim.as_ref()?.metadata, &class.metadata).then_some("hash"))?;
    Some(format!("{} changed ({field})", class.id()))
}
