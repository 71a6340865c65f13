//! UnitedDeployment: a workload for each subset, among which the replicas are divided.

use std::{borrow::Cow, cell::LazyCell, cmp::Reverse, sync::Arc};

use compact_str::format_compact;
use itertools::Itertools;

use super::{
    Owner,
    admission::Draft,
    autoscale::Autoscalers,
    behaviour::{check_share, share},
    collect::take_children,
    keys, patch,
    sources::{Origin, Style, Workload, reference},
};
use crate::{
    HashMap, Result,
    api::{
        AdvancedStatefulSet, CloneSet, Deployment, IntOrString, Kind, NodeSelectorTerm, Resource, Rounding,
        StatefulSet, Str, UnitedDeployment, UnitedSubset, WorkloadSpec,
    },
    input::{Entry, Objects},
};

/// How a UnitedDeployment divides its replicas.
#[derive(Debug)]
pub struct Division {
    parent: Arc<UnitedDeployment>,
    /// The replicas that each subset's workload has in the input.
    current: Vec<u32>,
}

/// A workload's share of its parent's replicas.
#[derive(Clone, Debug)]
pub enum Part {
    Nothing,
    Subset(Arc<Division>, usize),
}

impl Part {
    pub fn of(&self, replicas: u32) -> u32 {
        match self {
            Self::Nothing => 0,
            Self::Subset(division, at) => division.divide(replicas)[*at],
        }
    }
}

/// A count, or a percentage rounded half up.
fn rounded(amount: &IntOrString, total: u32) -> u32 {
    match amount {
        IntOrString::Text(text) if text.ends_with('%') => {
            let hundredths = u64::from(share(amount, 100, Rounding::Down)) * u64::from(total);
            u32::try_from((hundredths + 50) / 100).unwrap_or(u32::MAX)
        }
        _ => share(amount, total, Rounding::Down),
    }
}

impl Division {
    fn is_adaptive(&self) -> bool {
        self.parent.spec.topology.schedule_strategy.kind == "Adaptive"
    }

    fn divide(&self, total: u32) -> Vec<u32> {
        let subsets = &self.parent.spec.topology.subsets;
        // Kruise has already moved replicas out of the subsets that could not take them.
        if self.is_adaptive() && self.current.iter().map(|&each| u64::from(each)).sum::<u64>() == u64::from(total) {
            return self.current.clone();
        }
        let (mut counts, mut left) = (vec![0; subsets.len()], total);
        let mut fill = |bound: fn(&UnitedSubset) -> &Option<IntOrString>, absent: u32| {
            for (count, subset) in counts.iter_mut().zip(subsets) {
                let bound = bound(subset).as_ref().map_or(absent, |bound| rounded(bound, total));
                let more = bound.saturating_sub(*count).min(left);
                *count += more;
                left -= more;
            }
        };
        if self.is_adaptive() || subsets.iter().any(|each| each.min_replicas.is_some() || each.max_replicas.is_some()) {
            fill(|subset| &subset.min_replicas, 0);
            fill(|subset| &subset.max_replicas, u32::MAX);
            return counts;
        }
        fill(|subset| &subset.replicas, 0);
        let open = subsets.iter().positions(|subset| subset.replicas.is_none());
        let open = open.sorted_by_key(|&at| Reverse((self.current[at], &subsets[at].name))).collect_vec();
        for (rank, &at) in open.iter().enumerate() {
            counts[at] = left / open.len() as u32 + u32::from((rank as u32) < left % open.len() as u32);
        }
        counts
    }
}

/// The kind of the subsets' workloads, the field that holds their template, and that template.
fn template(parent: &UnitedDeployment) -> Option<(&'static Kind, &'static str, &WorkloadSpec)> {
    let given = &parent.spec.template;
    let choices = [
        (&StatefulSet::KIND, "statefulSetTemplate", &given.stateful_set_template),
        (&AdvancedStatefulSet::KIND, "advancedStatefulSetTemplate", &given.advanced_stateful_set_template),
        (&CloneSet::KIND, "cloneSetTemplate", &given.clone_set_template),
        (&Deployment::KIND, "deploymentTemplate", &given.deployment_template),
    ];
    choices.into_iter().find_map(|(kind, field, template)| Some((kind, field, &template.as_ref()?.spec)))
}

/// The spec of the workload of the subset called `name`.
fn subset_spec(parent: &UnitedDeployment, name: &Str) -> Option<WorkloadSpec> {
    let subset = parent.spec.topology.subsets.iter().find(|subset| subset.name == *name)?;
    let mut spec = template(parent)?.2.clone();
    let mut selector = parent.spec.selector.clone().or(spec.selector).unwrap_or_default();
    selector.match_labels.insert(keys::SUBSET_NAME, name.clone());
    spec.selector = Some(selector);

    let mut draft = Draft::of(&spec.template.metadata, &spec.template.spec);
    draft.labels.insert(keys::SUBSET_NAME, name.clone());
    let match_expressions = subset.node_selector_term.match_expressions.clone();
    patch::require(draft.edit(), &NodeSelectorTerm { match_expressions, ..NodeSelectorTerm::default() });
    patch::tolerate(draft.edit(), &subset.tolerations);
    patch::apply(&mut draft, &subset.patch);
    spec.template = draft.into_template();
    Some(spec)
}

fn style(parent: &UnitedDeployment, origin: Origin) -> Result<(&'static Kind, Style)> {
    let (kind, field, spec) =
        template(parent).ok_or_else(|| origin.invalid("spec.template", "holds no workload template"))?;
    let style = match kind.name {
        "StatefulSet" => {
            Style::stateful(spec, kind.group == keys::APPS, origin, &format!("spec.template.{field}.spec"))?
        }
        "CloneSet" => Style::clones(spec, &parent.api_version),
        _ => Style::Revisions(keys::TEMPLATE_HASH),
    };
    Ok((kind, style))
}

fn check(subsets: &[UnitedSubset], origin: Origin) -> Result<()> {
    for (at, subset) in subsets.iter().enumerate() {
        let bounds = [
            ("replicas", &subset.replicas),
            ("minReplicas", &subset.min_replicas),
            ("maxReplicas", &subset.max_replicas),
        ];
        for (field, bound) in bounds {
            check_share(bound, origin, format_args!("spec.topology.subsets[{at}].{field}"))?;
        }
    }
    match subsets.iter().map(|subset| &subset.name).duplicates().next() {
        Some(name) => Err(origin.invalid("spec.topology.subsets", format!("names {name} twice"))),
        None => Ok(()),
    }
}

/// Replaces the workloads that UnitedDeployments own by those that their specs ask for, under the same names.
pub fn collect<'a>(
    objects: &'a Objects,
    autoscalers: &mut Autoscalers,
    all: &mut Vec<Workload<'a>>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let mut children = take_children(all, &objects.united_deployments);
    // A dump may hold a subset's pods but not its workload, whose name ends in a random part.
    let named_by_pods = LazyCell::new(|| {
        let pods =
            objects.pods.iter().map(|pod| &pod.metadata).filter(|pod| pod.labels.contains_key(keys::SUBSET_NAME));
        let owners =
            pods.filter_map(|pod| Some((&pod.namespace, pod.owner().filter(|owner| owner.kind != "ReplicaSet")?)));
        let owners = owners
            .filter_map(|(namespace, owner)| Some(((namespace.as_str(), owner.name.rsplit_once('-')?.0), &owner.name)));
        owners.collect::<HashMap<_, _>>()
    });
    for entry in objects.united_deployments.entries() {
        let namespace = entry.object.metadata.namespace.as_str();
        let existing = children.remove(&(namespace, entry.object.metadata.name.as_str())).unwrap_or_default();
        let name = |stem: Str| named_by_pods.get(&(namespace, stem.as_str())).map(|&name| name.clone()).unwrap_or(stem);
        all.extend(subsets(entry, existing, name, autoscalers, warnings)?);
    }
    Ok(())
}

fn subsets<'a>(
    entry: &'a Entry<UnitedDeployment>,
    mut existing: Vec<Workload<'a>>,
    name: impl Fn(Str) -> Str,
    autoscalers: &mut Autoscalers,
    warnings: &mut Vec<String>,
) -> Result<Vec<Workload<'a>>> {
    let (parent, origin) = (&entry.object, Origin::of(entry));
    let (subsets, namespace) = (&parent.spec.topology.subsets, &parent.metadata.namespace);
    let (kind, style) = style(parent, origin)?;
    check(subsets, origin)?;
    let mut take = |subset: &UnitedSubset| {
        let is_of = |child: &Workload| {
            let labels = [&child.origin.metadata.labels, &child.spec.template.metadata.labels];
            labels.iter().any(|labels| labels.get(keys::SUBSET_NAME) == Some(&subset.name))
        };
        existing.iter().position(is_of).map(|at| existing.remove(at))
    };
    let children = subsets.iter().map(&mut take).collect_vec();
    let current =
        children.iter().map(|child| child.as_ref().and_then(|child| child.spec.replicas).unwrap_or(0)).collect_vec();
    let given = parent
        .spec
        .replicas
        .unwrap_or_else(|| current.iter().fold(0, |sum: u32, each| sum.saturating_add(*each)).max(1));
    let total = autoscalers.replicas(namespace, &origin.reference(), given)?;
    let owner = Arc::new(Owner { replicas: Some(total), ..Owner::named(&origin.reference(), namespace) });
    let division = Arc::new(Division { parent: parent.clone(), current });
    let counts = division.divide(total);
    if division.is_adaptive() {
        warnings.push(format!("{} is taken as Fixed: a pending pod does not move on to a later subset", origin.id()));
    }
    let assigned: u32 = counts.iter().sum();
    if assigned < total {
        warnings.push(format!("the subsets of {} take only {assigned} of its {total} replicas", origin.id()));
    }

    let mut all = Vec::new();
    for (at, (subset, child)) in subsets.iter().zip(children).enumerate() {
        let spec = WorkloadSpec { replicas: Some(counts[at]), ..subset_spec(parent, &subset.name).unwrap_or_default() };
        let made =
            || reference(kind, name(format_compact!("{}-{}", parent.metadata.name, subset.name)), Str::default());
        let previous = entry.original.as_ref().and_then(|original| subset_spec(original, &subset.name));
        all.push(Workload {
            reference: child.map_or_else(made, |child| child.reference),
            previous: previous.map(|spec| Cow::Owned(spec.template)),
            parent: Some(owner.clone()),
            part: Some(Part::Subset(division.clone(), at)),
            ..Workload::new(origin, style.clone(), Cow::Owned(spec))
        });
    }
    // A subset that the parent has dropped goes, whether its workload is in the input or was only ever made here.
    let before = entry.original.iter().flat_map(|original| &original.spec.topology.subsets);
    for subset in before.filter(|old| subsets.iter().all(|subset| subset.name != old.name)) {
        let reference =
            reference(kind, name(format_compact!("{}-{}", parent.metadata.name, subset.name)), Str::default());
        if existing.iter().all(|child| child.reference.name != reference.name) {
            existing.push(Workload {
                reference,
                ..Workload::new(origin, style.clone(), Cow::Owned(WorkloadSpec::default()))
            });
        }
    }
    all.extend(existing.into_iter().map(|child| child.emptied(&owner)));
    Ok(all)
}
