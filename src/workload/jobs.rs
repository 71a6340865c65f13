//! Jobs, the runs of both kinds of CronJob, and BroadcastJobs.

use std::borrow::Cow;

use itertools::Itertools;

use super::{
    Completions,
    admission::{Draft, default_requests},
    keys,
    notices::listing,
    sources::{Origin, Style, Workload},
};
use crate::{
    HashSet,
    api::{
        AdvancedCronJob, BroadcastJobSpec, CompletionMode, CronJob, CronJobStatus, JobSpec, JobStatus, PodTemplateSpec,
        WorkloadSpec,
    },
    input::Objects,
    settings::Scale,
};

/// How far a Job has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    parallelism: u32,
    completions: Option<u32>,
    /// Suspended, finished or not due.
    idle: bool,
    succeeded: u32,
    pub indexed: bool,
}

impl Progress {
    /// The progress once at least `succeeded` pods have.
    pub fn after(self, succeeded: u32) -> Self {
        Self { succeeded: self.succeeded.max(succeeded), ..self }
    }

    pub fn left(&self) -> Completions {
        let remaining = self.completions.map(|all| all.saturating_sub(self.succeeded));
        Completions { parallelism: self.parallelism, remaining }
    }

    /// How many pods the Job wants while `active` run.
    pub fn wanted(&self, active: u32) -> u32 {
        match self.left().remaining {
            _ if self.idle => 0,
            Some(remaining) => remaining.min(self.parallelism),
            None if self.succeeded > 0 => active.min(self.parallelism),
            None => self.parallelism,
        }
    }
}

fn job<'a>(origin: Origin<'a>, spec: &JobSpec, succeeded: u32, idle: bool) -> Workload<'a> {
    let progress = Progress {
        parallelism: spec.parallelism.unwrap_or(1),
        completions: spec.completions.or(spec.parallelism.is_none().then_some(1)),
        idle: idle || spec.suspend,
        succeeded,
        indexed: spec.completion_mode == CompletionMode::Indexed,
    };
    let (name, uid) = (&origin.metadata.name, &origin.metadata.uid);
    let uid = if uid.is_empty() { name } else { uid };
    let added = keys::JOB_NAMES.map(|key| (key, name.clone())).into_iter();
    let mut template: PodTemplateSpec = spec.template.clone();
    template.metadata.labels = template.metadata.labels.with(added.chain(keys::JOB_UIDS.map(|key| (key, uid.clone()))));
    Workload::new(origin, Style::Job(progress), Cow::Owned(WorkloadSpec { template, ..WorkloadSpec::default() }))
}

fn is_finished(status: &JobStatus) -> bool {
    let ends = ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"];
    status.conditions.iter().any(|condition| condition.is_true() && ends.contains(&condition.kind.as_str()))
}

/// Adds every Job, and a run of each CronJob, which has pods only if `scale` counts it.
pub fn collect<'a>(objects: &'a Objects, scale: Scale, all: &mut Vec<Workload<'a>>, warnings: &mut Vec<String>) {
    let mut running = HashSet::default();
    for entry in objects.jobs.entries() {
        let status = &entry.object.status;
        let mut workload = job(Origin::of(entry), &entry.object.spec, status.succeeded, is_finished(status));
        workload.previous = entry.original.as_ref().map(|original| Cow::Borrowed(&original.spec.template));
        if let Some(parent) = entry.object.metadata.owner().filter(|_| !is_finished(status)) {
            running.insert((parent.kind.as_str(), workload.namespace(), &parent.name));
        }
        all.push(workload.under_its_owner());
    }

    let (mut counted, mut left_out) = (Vec::new(), Vec::new());
    let mut run = |origin: Origin<'a>, spec: &JobSpec, status: &CronJobStatus, suspended: bool| {
        let applied = !origin.metadata.uid.is_empty() || status.last_schedule_time.is_some();
        let waiting =
            !suspended && !running.contains(&(origin.kind.name, &origin.metadata.namespace, &origin.metadata.name));
        let due = scale == Scale::Maximum || (scale == Scale::Current && !applied);
        if waiting {
            if due { &mut counted } else { &mut left_out }.push(origin.id());
        }
        all.push(job(origin, spec, 0, !(waiting && due)));
    };
    for entry in objects.cron_jobs.entries() {
        let CronJob { spec, status, .. } = &*entry.object;
        run(Origin::of(entry), &spec.job_template.spec, status, spec.suspend);
    }
    for entry in objects.advanced_cron_jobs.entries() {
        let AdvancedCronJob { spec, status, .. } = &*entry.object;
        if let Some(template) = &spec.template.job_template {
            run(Origin::of(entry), &template.spec, status, spec.paused);
        } else if let Some(template) = spec.template.broadcast_job_template.as_ref().filter(|_| !spec.paused) {
            warnings.extend(broadcast(Origin::of(entry), &template.spec));
        }
    }
    for entry in objects.broadcast_jobs.entries() {
        if !matches!(entry.object.status.phase.as_str(), "completed" | "failed") {
            warnings.extend(broadcast(Origin::of(entry), &entry.object.spec));
        }
    }
    if !counted.is_empty() {
        warnings.push(format!("assumed one run, all at the same time, of {}", listing(&counted)));
    }
    if !left_out.is_empty() {
        warnings.push(format!("assumed no new run of {}; --scale maximum counts one", listing(&left_out)));
    }
}

/// What a BroadcastJob would take. Its pods hold room while they run, but no node is sized for them.
fn broadcast(origin: Origin, spec: &BroadcastJobSpec) -> Option<String> {
    let mut draft = Draft::of(&spec.template.metadata, &spec.template.spec);
    default_requests(&mut draft);
    let requests = draft.spec.requests();
    let size =
        requests.iter().map(|(resource, amount)| format!(" and {} {resource}", amount.display(resource))).join("");
    let nodes = if spec.completion_policy.kind == "Never" { "each node, future ones too" } else { "each node" };
    (!spec.paused).then(|| {
        format!("{} takes a pod slot{size} on {nodes}, until its pod ends; no room is kept for that", origin.id())
    })
}
