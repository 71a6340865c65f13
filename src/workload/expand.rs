//! From objects to demand.

use std::sync::Arc;

use super::{
    Change, Controller, Demand, Member, NewPod, Quotas, Refusal, Replica, Role,
    admission::{Admission, is_uncreated},
    autoscale::Autoscalers,
    buffers,
    census::{Census, Family, has_met_webhooks},
    claims,
    collect::collect,
    daemon,
    names::Names,
    notices::Notices,
    pins::Pins,
    sources::{Origin, Style, Workload},
    successor::Successors,
    targets::Steerers,
};
use crate::{
    HashMap, Result, Settings,
    api::{PersistentVolumeClaim, Pod, PodPhase},
    input::Objects,
};

/// The most pods that the workloads of one input may want together.
pub const MAX_PODS: u64 = 5_000_000;

/// Every pod and claim that exists once the controllers have caught up with `objects`.
pub fn expand(objects: &Objects, settings: &Settings) -> Result<Demand> {
    let mut warnings = Vec::new();
    let mut autoscalers = Autoscalers::new(objects, settings.scale)?;
    let workloads = collect(objects, settings.scale, &mut autoscalers, &mut warnings)?;
    let admission = Arc::new(Admission::new(objects, &mut warnings)?);
    let steerers = Steerers::new(objects, &admission, &mut warnings)?;
    let Census { families, strays, refused } = Census::take(&workloads, objects, &admission);
    let replicas = replica_counts(&workloads, &families, &mut autoscalers)?;
    autoscalers.report(&mut warnings);

    let mut expansion = Expansion {
        demand: Demand {
            pods: Vec::with_capacity(objects.pods.len()),
            controllers: Vec::with_capacity(workloads.len()),
            quotas: Quotas::new(objects),
            default_storage_class: admission.default_class.clone(),
            refused,
            warnings,
            ..Demand::default()
        },
        objects,
        admission: &admission,
        steerers: &steerers,
        names: Names::new(objects, &workloads),
        notices: Notices::new(objects),
        new_pods: Vec::new(),
    };
    for ((workload, family), replicas) in workloads.iter().zip(families).zip(replicas) {
        expansion.add_workload(workload, family, replicas)?;
    }
    expansion.add_strays(strays);
    let mut demand = expansion.finish();
    buffers::add(&mut demand, objects, settings, &admission)?;
    Ok(demand)
}

/// How many pods each workload wants.
fn replica_counts(workloads: &[Workload], families: &[Family], autoscalers: &mut Autoscalers) -> Result<Vec<u32>> {
    let mut total = 0;
    let count = |(workload, family): (&Workload, &Family)| {
        let live = || family.members.iter().filter(|member| !member.pod.metadata.is_deleting()).count() as u32;
        let (replicas, field) = match &workload.style {
            Style::Daemon { .. } => (0, ""),
            Style::Job(job) => (job.after(family.succeeded).wanted(live()), "spec.parallelism"),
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
    workloads.iter().zip(families).map(count).collect()
}

pub(super) fn within_limit(pods: u64, origin: Origin, field: &str) -> Result<()> {
    if pods > MAX_PODS {
        return Err(origin.invalid(field, format!("this makes {pods} pods in all, and the limit is {MAX_PODS}")));
    }
    Ok(())
}

/// A demand in the making.
struct Expansion<'a> {
    demand: Demand,
    objects: &'a Objects,
    admission: &'a Arc<Admission>,
    steerers: &'a Steerers<'a>,
    names: Names<'a>,
    notices: Notices<'a>,
    /// They wait until quotas have been charged with every pod that stays.
    new_pods: Vec<Vec<NewPod>>,
}

impl Expansion<'_> {
    fn add_workload(&mut self, workload: &Workload, family: Family, replicas: u32) -> Result<()> {
        let steering = self.steerers.of(workload);
        let resized = steering.resized;
        let mut controller = Controller::new(workload, replicas, &family, steering, self.admission);
        let example = if workload.is_daemon() {
            Some(self.add_daemon(workload, &controller, family.members)?)
        } else {
            family.members.iter().for_each(|member| controller.remember(&member.pod, &self.names));
            self.add_replicas(workload, &controller, family.members)
        };
        if let Some(pod) =
            example.filter(|_| controller.sibling.as_ref().is_none_or(|sibling| !has_met_webhooks(&sibling.pod)))
        {
            self.notices.check_injection(&pod, Some(&controller.owner));
            if resized {
                let remark = "a VerticalPodAutoscaler is on, but no running pod shows what it sets for";
                self.notices.note(remark, &pod, Some(&controller.owner));
            }
        }
        if !workload.is_daemon() {
            let template = &workload.spec.template;
            controller.needs_nodes &=
                !self.notices.fargate_takes(workload.namespace(), &template.metadata.labels, &template.spec);
            self.demand.controllers.push(controller);
        }
        Ok(())
    }

    /// Returns the pod that a new node gets.
    fn add_daemon(&mut self, workload: &Workload, controller: &Controller, members: Vec<Member>) -> Result<Arc<Pod>> {
        let (daemon, deleted) = daemon::build(workload, controller, &members, self.objects, &mut self.demand.warnings)?;
        if let Err(detail) = controller.mould(None) {
            self.demand.refused.push(controller.refusal(controller.name(), detail.clone()));
        }
        let role = Role::Daemon(Some(self.demand.daemons.len() as u32));
        let replicas = members.into_iter().map(|member| Replica::new(member.pod, Some(daemon.owner.clone()), role));
        self.sort_out(replicas, deleted);
        self.notices.check_scheduling(&daemon.pod, Some(&daemon.owner));
        let pod = daemon.pod.clone();
        self.demand.daemons.push(daemon);
        Ok(pod)
    }

    /// Returns one of the pods that are created.
    fn add_replicas(&mut self, workload: &Workload, controller: &Controller, members: Vec<Member>) -> Option<Arc<Pod>> {
        let Change { delete, create, refused } = if workload.origin.metadata.is_deleting() {
            Change::default()
        } else {
            controller.reconcile(controller.replicas, &members, &self.names)
        };
        let successors = controller.successors(controller.replicas, &members, &self.names);
        let replicas = members.into_iter().zip(successors);
        self.sort_out(
            replicas.map(|(member, successor)| Replica { successor, ..controller.replica(member.pod) }),
            delete,
        );
        self.demand.refused.extend(refused);
        self.names.record(workload, &create);
        let example = create.first()?.replica.pod.clone();
        self.new_pods.push(create);
        Some(example)
    }

    /// Lists a controller's pods as staying or as removed.
    fn sort_out(&mut self, replicas: impl Iterator<Item = Replica>, mut deleted: Vec<usize>) {
        deleted.sort_unstable();
        for (at, replica) in replicas.enumerate() {
            if deleted.binary_search(&at).is_ok() {
                self.demand.removed.push(replica);
            } else {
                self.keep(replica);
            }
        }
    }

    fn add_strays(&mut self, strays: Vec<Replica>) {
        let mut successors = Successors::new(self.admission);
        let mut pins = HashMap::<_, Option<Pins>>::default();
        let mut unapplied = Vec::new();
        for mut replica in strays {
            let (pod, namespace) = (&replica.pod, &replica.pod.metadata.namespace);
            if let (Some(controller), Role::Replaceable | Role::Stateful) = (pod.metadata.owner(), replica.role) {
                let pins =
                    pins.entry(replica.owner.clone()).or_insert_with(|| self.steerers.pins(controller, namespace));
                pins.iter_mut().for_each(|pins| pins.record(pod, &self.names));
                replica.successor = successors.of(pod, None, pins.as_ref());
            }
            if pod.spec.node_name.is_empty() && pod.status.phase == PodPhase::Unset {
                self.notices.check_injection(pod, replica.owner.as_deref());
            }
            let given = || self.objects.pods.get(namespace, &pod.metadata.name);
            if !self.demand.quotas.is_empty() && given().is_some_and(|given| is_uncreated(given)) {
                unapplied.push(NewPod { claims: self.lacking_claims(pod), replica });
            } else {
                self.keep(replica);
            }
        }
        self.new_pods.insert(0, unapplied);
    }

    /// The claims of a pod's generic ephemeral volumes that are not in the input.
    fn lacking_claims(&self, pod: &Pod) -> Vec<Arc<PersistentVolumeClaim>> {
        let claims = claims::ephemeral(pod, self.admission.default_class.as_ref());
        claims
            .filter(|claim| self.objects.claims.get(&claim.metadata.namespace, &claim.metadata.name).is_none())
            .map(Arc::new)
            .collect()
    }

    /// Lists a pod that exists.
    fn keep(&mut self, replica: Replica) {
        self.demand.quotas.charge(&replica.pod);
        let claims = if replica.pod.spec.volumes.is_empty() { Vec::new() } else { self.lacking_claims(&replica.pod) };
        self.list(NewPod { replica, claims });
    }

    fn list(&mut self, NewPod { replica, claims }: NewPod) {
        let (pod, owner) = (&replica.pod, replica.owner.as_deref());
        if matches!(replica.role, Role::Daemon(_)) || !self.notices.is_for_fargate(pod, owner) {
            self.notices.check_scheduling(pod, owner);
            self.demand.claims.extend(claims);
            self.demand.pods.push(replica);
        }
    }

    fn finish(mut self) -> Demand {
        self.demand.pods.reserve(self.new_pods.iter().map(Vec::len).sum());
        for new in std::mem::take(&mut self.new_pods).into_iter().flatten() {
            match self.demand.quotas.admit(&new.replica.pod, &new.claims) {
                Ok(()) => self.list(new),
                Err(detail) => {
                    self.demand.refused.push(Refusal {
                        pod: new.replica.pod.metadata.path(),
                        owner: new.replica.owner,
                        detail,
                    });
                }
            }
        }
        self.demand.warnings.extend(self.steerers.unused().chain(self.notices.into_warnings()));
        self.demand
    }
}
