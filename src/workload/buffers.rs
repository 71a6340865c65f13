//! CapacityBuffer: virtual pods that keep room free.

use std::sync::Arc;

use compact_str::format_compact;

use super::{
    Demand, Owner, Replica, Role,
    admission::{Admission, Draft},
    collect::template_of,
    expand::within_limit,
    keys,
    sources::Origin,
};
use crate::{
    HashMap, Result, Settings,
    api::{CapacityBuffer, CapacityBufferSpec, ObjectMeta, Pod, PodTemplateSpec, Quantity},
    input::Objects,
    settings::Planner,
};

/// Adds the virtual pods of every buffer.
pub fn add(demand: &mut Demand, objects: &Objects, settings: &Settings, admission: &Admission) -> Result<()> {
    if objects.capacity_buffers.is_empty() {
        return Ok(());
    }
    let Demand { pods, controllers, warnings, .. } = demand;
    let scales =
        controllers.iter().map(|each| (super::targets::key(&each.references[0], &each.owner.namespace), each.replicas));
    let scales: HashMap<_, _> = scales.collect();
    for entry in objects.capacity_buffers.entries() {
        let (origin, buffer) = (Origin::of(entry), &*entry.object);
        let namespace = &buffer.metadata.namespace;
        let sized = template(buffer, objects, settings).and_then(|template| {
            let mut draft = Draft::of(&template.metadata, &template.spec);
            // Karpenter takes the template as written, so it keeps too little room for pods that admission enlarges.
            if settings.planner != Planner::Stock {
                admission.admit(namespace, &mut draft, None, |_| ())?;
            }
            Ok((template, draft))
        });
        let (template, mut draft) = match sized {
            Ok(sized) => sized,
            Err(why) => {
                warnings.push(format!("{} keeps no room: {why}", origin.id()));
                continue;
            }
        };
        let spec = draft.edit();
        spec.node_name.clear();
        spec.priority = Some(i32::MIN);
        spec.volumes = spec.volumes.iter().filter(|volume| volume.claim_name("").is_none()).cloned().collect();

        let scale = buffer
            .spec
            .scalable_ref
            .as_ref()
            .and_then(|target| scales.get(&(keys::APPS, &target.kind, namespace, &target.name)));
        let count = count(&buffer.spec, scale.copied(), template);
        within_limit(count.saturating_add(pods.len() as u64), origin, "spec")?;
        let owner = Arc::new(Owner::named(&origin.reference(), namespace));
        pods.extend((1..=count).map(|number| {
            let metadata = ObjectMeta {
                name: format_compact!("capacity-buffer-{}-{number}", buffer.metadata.name),
                namespace: namespace.clone(),
                labels: draft.labels.clone(),
                creation_timestamp: Some(settings.now),
                ..ObjectMeta::default()
            };
            let pod = Arc::new(Pod { metadata, spec: draft.spec.clone(), ..Pod::default() });
            Replica::new(pod, Some(owner.clone()), Role::Buffer)
        }));
    }
    Ok(())
}

fn template<'a>(
    buffer: &CapacityBuffer,
    objects: &'a Objects,
    settings: &Settings,
) -> Result<&'a PodTemplateSpec, String> {
    let (kind, name) = match (&buffer.spec.pod_template_ref, &buffer.spec.scalable_ref) {
        _ if !settings.gates.capacity_buffer => return Err("the CapacityBuffer feature gate is off".into()),
        (Some(template), _) => ("PodTemplate", &template.name),
        (_, Some(target)) if matches!(target.api_group.as_str(), "" | keys::APPS) => {
            (target.kind.as_str(), &target.name)
        }
        (_, Some(target)) => return Err(format!("Karpenter does not accept the kinds of {}", target.api_group)),
        (None, None) => return Err("it names no template".into()),
    };
    let found = template_of(objects, kind, &buffer.metadata.namespace, name);
    found.map(|(template, _)| template).ok_or_else(|| format!("{kind} {name} is not in the input"))
}

/// The larger of `replicas` and the percentage, within the limits. Limits alone set the count.
fn count(spec: &CapacityBufferSpec, scale: Option<u32>, template: &PodTemplateSpec) -> u64 {
    let part = spec.percentage.zip(scale).map(|(percent, scale)| (u64::from(percent) * u64::from(scale)).div_ceil(100));
    let requests = template.spec.requests();
    let fitting = spec.limits.iter().filter_map(|(resource, limit)| {
        let request = requests.get(resource).filter(|request| **request > Quantity::ZERO)?;
        Some((limit.milli() / request.milli()).clamp(0, u64::MAX.into()) as u64)
    });
    spec.replicas.map(u64::from).max(part).into_iter().chain(fitting).min().unwrap_or(0)
}
