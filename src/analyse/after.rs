//! A model, turned back into objects.

use std::sync::Arc;

use compact_str::format_compact;

use crate::{
    api::{
        self, ClaimRef, Condition, CsiSource, Expression, NodeSelector, NodeSelectorTerm, ObjectMeta, Operator,
        PersistentVolume, PersistentVolumeClaim, Phase, PodPhase, PodStatus, Str, VolumeNodeAffinity, VolumeSpec, keys,
    },
    disrupt,
    input::Objects,
    model::{Binding, Model, Pod, PvcId, TermId, ids_of},
    workload::Role,
};

/// The input's objects, with the model's nodes, pods and claims.
pub fn objects(model: &Model) -> Objects {
    let mut objects = Objects { warnings: Vec::new(), ..(*model.cluster.objects).clone() };
    let file: Arc<str> = "(planned)".into();
    for (id, node) in ids_of(&model.nodes).zip(&model.nodes) {
        if !node.present {
            objects.nodes.remove("", node.name());
            objects.csi_nodes.remove("", node.name());
            node.claim.iter().for_each(|claim| drop(objects.node_claims.remove("", &claim.metadata.name)));
        } else if node.planned {
            objects.nodes.set(node.source.clone(), file.clone());
        } else if let Some((source, why)) = objects.nodes.get("", node.name()).zip(disrupt::drift(model, id)) {
            let mut marked = (**source).clone();
            marked.metadata.annotations.insert(disrupt::DRIFTED_ANNOTATION, why.into());
            objects.nodes.set(Arc::new(marked), file.clone());
        }
    }
    let deleted = model.pods.iter().filter(|pod| pod.gone).map(|pod| &pod.source).chain(&model.cluster.demand.removed);
    deleted.for_each(|it| drop(objects.pods.remove(&it.pod.metadata.namespace, &it.pod.metadata.name)));
    for pod in model.pods.iter().filter(|pod| !pod.gone && pod.source.role != Role::Buffer) {
        objects.pods.set(pod_now(model, pod), file.clone());
    }
    for claim in ids_of(&model.storage.claims) {
        write_claim(model, claim, &mut objects, &file);
    }
    for claim in model.claims_deleted_with_daemons() {
        let source = &model.storage.claims[claim].source;
        let removed = objects.claims.remove(&source.metadata.namespace, &source.metadata.name);
        removed.iter().for_each(|claim| drop(objects.volumes.remove("", &claim.object.spec.volume_name)));
    }
    write_reservations(model, &mut objects, &file);
    objects
}

/// Brings the catalogs' counts down to what their reservations have left.
fn write_reservations(model: &Model, objects: &mut Objects, file: &Arc<str>) {
    let mut left = crate::HashMap::default();
    for menu in model.menus.iter().filter(|_| !model.reservations.is_empty()) {
        for (index, offering) in menu.offerings.iter().enumerate() {
            let (site, name) = (menu.site(index), &menu.source(offering.instance_type).name);
            let key =
                [name.as_str(), &site.zone, site.source.text(keys::RESERVATION_ID).unwrap_or_default()].map(Str::from);
            left.extend(offering.reservation.map(|it| (key, model.reservations[it.index()].left)));
        }
    }
    for source in model.cluster.objects.catalogs.iter().filter(|_| !left.is_empty()) {
        let mut catalog = (**source).clone();
        for api::InstanceType { name, offerings, .. } in &mut catalog.instance_types {
            for it in offerings.iter_mut().filter(|it| it.count.is_some()) {
                it.count = left.get(&[&*name, &it.zone, &it.reservation_id].map(Str::clone)).copied().or(it.count);
            }
        }
        objects.catalogs.set(Arc::new(catalog), file.clone());
    }
}

fn pod_now(model: &Model, pod: &Pod) -> Arc<api::Pod> {
    let (source, node) = (&pod.source.pod, pod.node.map(|node| model.nodes[node].name().clone()).unwrap_or_default());
    if !pod.evicted && node == source.spec.node_name {
        return source.clone();
    }
    let spec = pod.source.successor.as_ref().filter(|_| pod.evicted).unwrap_or(&source.spec);
    let mut spec = api::PodSpec { node_name: node.clone(), ..(**spec).clone() };
    if pod.belongs_to_node() {
        let pin = NodeSelectorTerm {
            match_fields: vec![Expression::new(keys::NODE_NAME_FIELD, Operator::In, [&*node])],
            ..Default::default()
        };
        Arc::make_mut(spec.affinity.get_or_insert_default()).node_affinity.required =
            Some(NodeSelector { node_selector_terms: vec![pin] });
    }
    let running = PodStatus {
        phase: PodPhase::Running,
        conditions: [Condition::met("Ready")].into(),
        start_time: Some(model.now),
        ..Default::default()
    };
    let status = if node.is_empty() { PodStatus { phase: PodPhase::Pending, ..Default::default() } } else { running };
    Arc::new(api::Pod {
        metadata: ObjectMeta { deletion_timestamp: None, ..source.metadata.clone() },
        spec: Arc::new(spec),
        status,
    })
}

/// Writes a claim that is new or newly bound, and its volume.
fn write_claim(model: &Model, id: PvcId, objects: &mut Objects, file: &Arc<str>) {
    let compiled = &model.storage.claims[id];
    let mut claim = (*compiled.source).clone();
    let volume = match &compiled.binding {
        _ if claim.metadata.namespace.is_empty() || claim.metadata.annotations.contains_key(keys::SELECTED_NODE) => {
            return;
        }
        Binding::Broken(_) if !compiled.created => return,
        Binding::Volume(_) if !claim.spec.volume_name.is_empty() => return,
        Binding::Volume(volume) => Some((*model.storage.volumes[*volume].source).clone()),
        Binding::Provisioned(reach) => {
            compiled.class.map(|class| provisioned(model, &claim, &model.storage.classes[class].source, reach))
        }
        Binding::Unbound | Binding::Broken(_) => None,
    };
    objects.volumes.remove("", &claim.spec.volume_name);
    (claim.spec.volume_name, claim.status) = Default::default();
    if let Some(mut volume) = volume {
        let bound = Phase { phase: "Bound".into() };
        volume.spec.claim_ref =
            Some(ClaimRef { namespace: claim.metadata.namespace.clone(), name: claim.metadata.name.clone() });
        (claim.spec.volume_name, claim.status, volume.status) = (volume.metadata.name.clone(), bound.clone(), bound);
        claim.metadata.annotations.insert(keys::BIND_COMPLETED, "yes".into());
        objects.volumes.set(Arc::new(volume), file.clone());
    }
    objects.claims.set(Arc::new(claim), file.clone());
}

fn provisioned(
    model: &Model,
    claim: &PersistentVolumeClaim,
    class: &api::StorageClass,
    reach: &[TermId],
) -> PersistentVolume {
    let name: Str = format_compact!("pvc.{}.{}", claim.metadata.namespace, claim.metadata.name);
    let term = |term: &TermId| {
        let expression = |it: &crate::model::Requirement| {
            let values = it.values.iter().map(|value| model.symbols.text(it.key, *value).clone());
            Expression::new(model.symbols.name(it.key).clone(), Operator::In, values)
        };
        NodeSelectorTerm {
            match_expressions: model.terms[*term].iter().map(expression).collect(),
            ..Default::default()
        }
    };
    let required =
        (!reach.contains(&TermId::ANY)).then(|| NodeSelector { node_selector_terms: reach.iter().map(term).collect() });
    let spec = VolumeSpec {
        storage_class_name: class.metadata.name.clone(),
        capacity: claim.spec.resources.requests.clone(),
        access_modes: claim.spec.access_modes.clone(),
        volume_mode: claim.spec.volume_mode,
        node_affinity: VolumeNodeAffinity { required },
        csi: Some(CsiSource { driver: crate::model::driver_of(class).into(), volume_handle: name.clone() }),
        ..VolumeSpec::default()
    };
    PersistentVolume { metadata: ObjectMeta { name, ..ObjectMeta::default() }, spec, ..Default::default() }
}
