//! Checks on whole objects, as the API server and Karpenter's CRDs make them. Those on parts of pods are in `api`.

use crate::{HashSet, api::*};

type Checked = Result<(), Invalid>;

/// The first thing that is wrong with an object.
pub(super) fn object(object: &Object) -> Checked {
    let metadata = object.metadata();
    let is_named = !metadata.name.is_empty() || metadata.generate_name.is_some();
    ensure(is_named || object.kind().group == "nodecast", "metadata.name", "is required")?;
    match object {
        Object::NodePool(pool) => node_pool(&pool.spec).map_err(|error| error.under("spec")),
        Object::InstanceCatalog(catalog) => Invalid::each("instanceTypes", &catalog.instance_types, offerings),
        Object::StorageClass(class) => ensure(!class.provisioner.is_empty(), "provisioner", "is required"),
        Object::PodDisruptionBudget(budget) => availability(&budget.spec.min_available, &budget.spec.max_unavailable),
        Object::PodUnavailableBudget(budget) => availability(&budget.spec.min_available, &budget.spec.max_unavailable),
        _ => Ok(()),
    }
}

fn node_pool(spec: &NodePoolSpec) -> Checked {
    ensure(spec.weight.is_none_or(|weight| (1..=100).contains(&weight)), "weight", "must be from 1 to 100")?;
    ensure(spec.replicas.is_none_or(|nodes| nodes <= 100_000), "replicas", "is past the limit of 100,000 nodes")?;
    if spec.replicas.is_some() {
        ensure(spec.weight.is_none(), "weight", "cannot be set on a static NodePool")?;
        ensure(spec.limits.keys().all(|key| key == "nodes"), "limits", "can hold only `nodes` on a static NodePool")?;
    }
    spec.template.metadata.labels.keys().try_for_each(|key| unrestricted(key, "template.metadata.labels"))?;
    Invalid::each("template.spec.requirements", &spec.template.spec.requirements, requirement)?;
    Invalid::each("disruption.budgets", spec.disruption.budgets.as_deref().unwrap_or_default(), node_budget)
}

fn unrestricted(key: &str, field: &str) -> Checked {
    let domain = key.split_once('/').map_or(key, |(domain, _)| domain);
    if key == keys::HOSTNAME || (domain.ends_with("karpenter.sh") && key != keys::CAPACITY_TYPE) {
        return Err(Invalid::new(field, format_args!("the label {key} is restricted: Karpenter sets it itself")));
    }
    Ok(())
}

fn requirement(requirement: &Expression) -> Checked {
    ensure(!requirement.key.is_empty(), "key", "is required")?;
    unrestricted(&requirement.key, "key")?;
    let at_least = requirement.min_values.unwrap_or(1) as usize;
    ensure((1..=50).contains(&at_least), "minValues", "must be from 1 to 50")?;
    match requirement.operator {
        Operator::In => {
            ensure(!requirement.values.is_empty(), "values", "is required with In")?;
            ensure(requirement.values.len() >= at_least, "minValues", "is more than the number of values")
        }
        Operator::Gt | Operator::Lt | Operator::Gte | Operator::Lte => {
            let is_bound = requirement.bound().is_some_and(|bound| bound >= 0);
            ensure(is_bound, "values", "must be one integer, 0 or more, with Gt, Lt, Gte and Lte")
        }
        Operator::NotIn | Operator::Exists | Operator::DoesNotExist => Ok(()),
    }
}

fn node_budget(budget: &NodeBudget) -> Checked {
    amount(&budget.nodes, "nodes")?;
    ensure(budget.schedule.is_some() || budget.duration.is_none(), "schedule", "is required with a duration")?;
    let Some(schedule) = &budget.schedule else { return Ok(()) };
    let is_cron = schedule.starts_with('@') || schedule.split_whitespace().count() >= 5;
    ensure(is_cron, "schedule", "must be five cron fields, or a name such as @daily")?;
    ensure(budget.duration.and_then(Duration::finite).is_some(), "duration", "is required with a schedule, as in 8h")
}

fn amount(amount: &Option<IntOrString>, field: &str) -> Checked {
    let Some(amount) = amount else { return Ok(()) };
    let most = if matches!(amount, IntOrString::Text(text) if text.ends_with('%')) { 100 } else { i64::MAX };
    let is_valid = amount.scaled(100, Rounding::Down).is_some_and(|count| (0..=most).contains(&count));
    ensure(is_valid, field, "must be a count, or a percentage from 0% to 100%")
}

fn availability(min_available: &Option<IntOrString>, max_unavailable: &Option<IntOrString>) -> Checked {
    amount(min_available, "spec.minAvailable")?;
    amount(max_unavailable, "spec.maxUnavailable")?;
    ensure(
        min_available.is_none() || max_unavailable.is_none(),
        "spec.maxUnavailable",
        "cannot be set with minAvailable",
    )
}

/// Names and capacities are checked by `catalog`, which knows the types that are sized by a node class.
fn offerings(instance: &InstanceType) -> Checked {
    let mut seen = HashSet::default();
    Invalid::each("offerings", &instance.offerings, |offering| {
        ensure(!offering.zone.is_empty(), "zone", "is required")?;
        let key = (offering.zone.clone(), offering.capacity_type, offering.reservation_id.clone());
        ensure(seen.insert(key), "", "repeats the zone, capacity type and reservation of an earlier offering")
    })
}
