//! From objects to demand.

use std::{cell::OnceCell, sync::Arc};

use itertools::Itertools;

use super::{
    Behaviour, Change, Controller, Demand, InUse, Member, NewPod, Owner, Refusal, Replica, Role,
    admission::Admission,
    autoscale::Autoscalers,
    claims,
    controller::is_marked_daemon,
    daemon, keys,
    ownership::{Home, Ownership},
    revision,
    sources::{self, Origin, Style, Workload},
};
use crate::{
    HashMap, HashSet, Result, Settings,
    api::{OwnerReference, Pod, PodPhase, Str},
    input::Objects,
};

/// The most pods that the workloads of one input may want together.
pub const MAX_PODS: u64 = 5_000_000;

/// Every pod and claim that exists once the controllers have caught up with `objects`.
pub fn expand(objects: &Objects, settings: &Settings) -> Result<Demand> {
    let mut demand = Demand::default();
    let mut autoscalers = Autoscalers::new(objects, settings.scale)?;
    let mut workloads = sources::collect(objects, settings, &mut demand.warnings)?;
    let admission = Arc::new(Admission::new(objects, &mut demand.warnings)?);
    demand.default_storage_class = admission.default_class.clone();

    let mut census = Census::take(&workloads, objects, &admission);
    let replicas = replica_counts(&mut workloads, &census.families, &mut autoscalers)?;
    autoscalers.report(&mut demand.warnings);
    demand.refused = std::mem::take(&mut census.refused);
    demand.claims = std::mem::take(&mut census.claims);
    demand
        .pods
        .reserve(objects.pods.len().max(census.strays.len() + replicas.iter().map(|&n| n as usize).sum::<usize>()));

    let mut names = Names::new(objects, &workloads);
    for ((workload, family), replicas) in workloads.iter().zip(census.families).zip(replicas) {
        let controller = Controller::new(workload, replicas, &family.members, &admission);
        if workload.is_daemon() {
            add_daemon(&mut demand, workload, &controller, family.members, objects)?;
        } else {
            let idle = workload.origin.metadata.is_deleting();
            let change = if idle { Change::default() } else { controller.reconcile(replicas, &family.members, &names) };
            names.record(workload, &change.create);
            add_replicas(&mut demand, &controller, family.members, change);
            demand.controllers.push(controller);
        }
    }
    demand.pods.append(&mut census.strays);
    Ok(demand)
}

fn add_daemon(
    demand: &mut Demand,
    workload: &Workload,
    controller: &Controller,
    members: Vec<Member>,
    objects: &Objects,
) -> Result<()> {
    let (daemon, deleted) = daemon::build(workload, controller, &members, objects, &mut demand.warnings)?;
    if let Err(detail) = controller.mould() {
        demand.refused.push(controller.refusal(controller.name(), detail.clone()));
    }
    let role = Role::Daemon(Some(demand.daemons.len() as u32));
    let replicas = members.into_iter().map(|member| Replica { role, ..controller.replica(member.pod) });
    sort_out(demand, replicas, deleted);
    demand.daemons.push(daemon);
    Ok(())
}

fn add_replicas(demand: &mut Demand, controller: &Controller, members: Vec<Member>, change: Change) {
    let marked = |mut replica: Replica| {
        if is_marked_daemon(&replica.pod) {
            replica.role = Role::Daemon(None);
        }
        replica
    };
    sort_out(demand, members.into_iter().map(|member| marked(controller.replica(member.pod))), change.delete);
    for NewPod { replica, claims } in change.create {
        demand.pods.push(replica);
        demand.claims.extend(claims);
    }
    demand.refused.extend(change.refused);
}

/// Lists a controller's pods as staying or as removed.
fn sort_out(demand: &mut Demand, replicas: impl Iterator<Item = Replica>, mut deleted: Vec<usize>) {
    deleted.sort_unstable();
    for (at, replica) in replicas.enumerate() {
        if deleted.binary_search(&at).is_ok() { &mut demand.removed } else { &mut demand.pods }.push(replica);
    }
}

/// How many pods each workload wants.
fn replica_counts(workloads: &mut [Workload], families: &[Family], autoscalers: &mut Autoscalers) -> Result<Vec<u32>> {
    let mut total = 0;
    let count = |(workload, family): (&mut Workload, &Family)| {
        let live = || family.members.iter().filter(|member| !member.pod.metadata.is_deleting()).count() as u32;
        let (replicas, field) = match &mut workload.style {
            Style::Daemon { .. } => (0, ""),
            Style::Job(job) => {
                job.succeeded = job.succeeded.max(family.succeeded);
                (job.wanted(live()), "spec.parallelism")
            }
            _ => {
                let current = workload.spec.replicas.unwrap_or_else(|| live().max(1));
                (autoscalers.replicas(workload.namespace(), &workload.reference, current)?, "spec.replicas")
            }
        };
        total += u64::from(replicas);
        within_limit(total, workload.origin, field)?;
        let makes_pods = replicas > 0 || workload.is_daemon();
        if makes_pods && family.members.is_empty() && workload.spec.template.spec.containers.is_empty() {
            return Err(workload.origin.invalid("spec.template.spec.containers", "at least one is required"));
        }
        Ok(replicas)
    };
    workloads.iter_mut().zip(families).map(count).collect()
}

pub(super) fn within_limit(pods: u64, origin: Origin, field: &str) -> Result<()> {
    if pods > MAX_PODS {
        return Err(origin.invalid(field, format!("this makes {pods} pods in all, and the limit is {MAX_PODS}")));
    }
    Ok(())
}

/// The first few of many, for a warning.
pub(super) fn listing(items: &[String]) -> String {
    const SHOWN: usize = 8;
    let rest = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    items.iter().take(SHOWN).chain(&rest).join(", ")
}

/// The pods of one workload.
#[derive(Default)]
struct Family {
    members: Vec<Member>,
    succeeded: u32,
}

/// The input's pods, admitted and sorted by workload.
#[derive(Default)]
struct Census {
    families: Vec<Family>,
    /// The pods of no workload in the input.
    strays: Vec<Replica>,
    refused: Vec<Refusal>,
    /// The ephemeral claims that unbound pods still lack.
    claims: Vec<Arc<crate::api::PersistentVolumeClaim>>,
}

impl Census {
    fn take(workloads: &[Workload], objects: &Objects, admission: &Admission) -> Self {
        let mut census = Self { families: workloads.iter().map(|_| Family::default()).collect(), ..Self::default() };
        if objects.pods.is_empty() {
            return census;
        }
        let ownership = Ownership::new(workloads, objects);
        let mut owners = HashSet::<Arc<Owner>>::default();
        let mut verdicts = HashMap::default();
        let mut is_outdated = |home: Home| {
            let workload = &workloads[home.workload];
            let Some(old) = home.revision.or(workload.previous.as_deref()) else { return false };
            *verdicts.entry(std::ptr::from_ref(old)).or_insert_with(|| {
                let in_place = || Behaviour::new(&workload.style, &workload.spec).rollout.in_place;
                *old != workload.spec.template && revision::differs(old, &workload.spec.template, in_place())
            })
        };
        for pod in objects.pods.iter() {
            let (namespace, controller) = (&pod.metadata.namespace, pod.metadata.owner());
            let home =
                controller.and_then(|named| ownership.named(named, namespace)).or_else(|| ownership.adopter(pod));
            if pod.is_terminal() {
                if let Some(home) = home.filter(|_| pod.status.phase == PodPhase::Succeeded) {
                    census.families[home.workload].succeeded += 1;
                }
                continue;
            }
            let mut owner = || {
                let owner = Owner::named(controller?, namespace);
                Some(owners.get(&owner).cloned().unwrap_or_else(|| {
                    let owner = Arc::new(owner);
                    owners.insert(owner.clone());
                    owner
                }))
            };
            let pod = match admission.existing(pod) {
                Ok(pod) => pod,
                Err(detail) => {
                    census.refused.push(Refusal { pod: pod.metadata.path(), owner: owner(), detail });
                    continue;
                }
            };
            let lacking = claims::ephemeral(&pod, admission.default_class.as_ref())
                .filter(|claim| objects.claims.get(namespace, &claim.metadata.name).is_none());
            census.claims.extend(lacking.map(Arc::new));
            match home {
                Some(home) => census.families[home.workload].members.push(Member { pod, outdated: is_outdated(home) }),
                None => census.strays.push(Replica {
                    role: role_of(&pod, controller),
                    pod,
                    owner: owner(),
                    successor: None,
                    disposable_claims: Box::default(),
                }),
            }
        }
        census
    }
}

/// The role of a pod whose controller is not in the input.
fn role_of(pod: &Pod, controller: Option<&OwnerReference>) -> Role {
    match controller.map(|controller| (controller.group(), controller.kind.as_str())) {
        Some(("", "Node")) => Role::Mirror,
        _ if is_marked_daemon(pod) => Role::Daemon(None),
        Some((keys::APPS | keys::KRUISE, "DaemonSet") | (keys::KRUISE, "BroadcastJob")) => Role::Daemon(None),
        Some((keys::APPS | keys::KRUISE, "StatefulSet")) => Role::Stateful,
        _ => Role::Replaceable,
    }
}

/// The names in the input, and those given out so far.
struct Names<'a> {
    objects: &'a Objects,
    /// Only workloads of one namespace and name can give out the same name, so only theirs are recorded.
    namesakes: HashSet<(&'a str, &'a str)>,
    given: HashMap<Str, HashSet<Str>>,
    spare_ids: OnceCell<HashMap<(&'a str, &'a str), Vec<Str>>>,
}

impl<'a> Names<'a> {
    fn new(objects: &'a Objects, workloads: &'a [Workload]) -> Self {
        let names = workloads.iter().map(|workload| (workload.namespace().as_str(), workload.reference.name.as_str()));
        let mut seen = HashSet::default();
        seen.reserve(workloads.len());
        let namesakes = names.filter(|name| !seen.insert(*name)).collect();
        Self { objects, namesakes, given: HashMap::default(), spare_ids: OnceCell::new() }
    }

    fn record(&mut self, workload: &Workload, created: &[NewPod]) {
        if self.namesakes.contains(&(workload.namespace(), &workload.reference.name)) {
            let names = created.iter().map(|new| new.replica.pod.metadata.name.clone());
            self.given.entry(workload.namespace().clone()).or_default().extend(names);
        }
    }
}

impl InUse for Names<'_> {
    fn has_pod(&self, namespace: &str, name: &str) -> bool {
        // A StatefulSet deletes its finished pod and creates it again.
        let holds_name = |pod: &Arc<Pod>| !pod.is_terminal() || role_of(pod, pod.metadata.owner()) != Role::Stateful;
        self.objects.pods.get(namespace, name).is_some_and(holds_name)
            || self.given.get(namespace).is_some_and(|given| given.contains(name))
    }

    fn has_claim(&self, namespace: &str, name: &str) -> bool {
        self.objects.claims.get(namespace, name).is_some()
    }

    fn spare_ids(&self, namespace: &str, clone_set: &str) -> Vec<Str> {
        let index = self.spare_ids.get_or_init(|| {
            let mut index = HashMap::<_, Vec<Str>>::default();
            for claim in self.objects.claims.iter().map(|claim| &claim.metadata).filter(|claim| !claim.is_deleting()) {
                if let (Some(owner), Some(id)) = (claim.owner(), claim.labels.get(keys::INSTANCE_ID)) {
                    index.entry((claim.namespace.as_str(), owner.name.as_str())).or_default().push(id.clone());
                }
            }
            index
        });
        index.get(&(namespace, clone_set)).into_iter().flatten().sorted().dedup().cloned().collect()
    }
}
