//! Jobs that finish, and the CronJobs that start them.

use itertools::Itertools;
use jiff::{Timestamp, tz::TimeZone};

use super::{Seconds, agenda::Due, world::World};
use crate::{
    api::{ConcurrencyPolicy, Time},
    input::Objects,
    model::PodId,
    workload::{Controller, Owner},
};

/// Says how long a Job's pod runs.
const DURATION: &str = "nodecast/duration";

/// The work of a Job, or of all the runs of a CronJob.
#[derive(Clone, Debug)]
pub struct Job {
    parallelism: u32,
    /// How many pods must succeed in one run.
    each_run: u32,
    pub remaining: u32,
    /// Whether it has been let run.
    begun: bool,
    cron: Option<Cron>,
}

#[derive(Clone, Debug)]
struct Cron {
    schedule: croner::Cron,
    zone: TimeZone,
    policy: ConcurrencyPolicy,
    next: Option<Seconds>,
}

impl Cron {
    /// The schedule of an owner, unless it is suspended. Fails with what cannot be read.
    fn of(objects: &Objects, owner: &Owner) -> Result<Option<Self>, String> {
        let native = objects.cron_jobs.get(&owner.namespace, &owner.name).filter(|_| owner.kind == "CronJob");
        let kruise = objects.advanced_cron_jobs.get(&owner.namespace, &owner.name).filter(|_| native.is_none());
        let native =
            native.map(|it| &it.spec).map(|it| (&it.schedule, &it.time_zone, it.concurrency_policy, it.suspend));
        let kruise =
            kruise.map(|it| &it.spec).map(|it| (&it.schedule, &it.time_zone, it.concurrency_policy, it.paused));
        let Some((text, zone, policy, false)) = native.or(kruise) else { return Ok(None) };
        let schedule = text.replace("@midnight", "@daily").parse().map_err(|_| format!("the schedule `{text}`"))?;
        let zone = if zone.is_empty() {
            Ok(TimeZone::UTC)
        } else {
            TimeZone::get(zone).map_err(|_| format!("the time zone {zone}"))
        };
        Ok(Some(Self { schedule, zone: zone?, policy, next: None }))
    }

    fn firing_after(&self, now: Timestamp) -> Option<Timestamp> {
        let local = now.as_second() + i64::from(self.zone.to_offset(now).seconds());
        let next = self.schedule.find_next_occurrence(&chrono::DateTime::from_timestamp(local, 0)?, false).ok()?;
        self.zone.to_timestamp(TimeZone::UTC.to_datetime(Timestamp::from_second(next.timestamp()).ok()?)).ok()
    }
}

impl Job {
    pub fn wanted(&self) -> u32 {
        self.remaining.min(self.remaining.div_ceil(self.each_run.max(1)).saturating_mul(self.parallelism))
    }
}

impl World<'_> {
    /// Takes up the work of a controller whose pods run to completion, or goes on with it.
    pub fn take_up_job(&mut self, number: usize, controller: &Controller) {
        let Some(work) = controller.behaviour.completions else { return };
        let (owner, each_run) = (&controller.owner, work.remaining.unwrap_or(work.parallelism));
        let scheduled = owner.kind.ends_with("CronJob") && controller.name() == owner.name;
        let cron = if scheduled { Cron::of(&self.declared.objects, owner) } else { Ok(None) };
        let cron = cron.unwrap_or_else(|what| {
            self.meter.warnings.insert(format!("{owner} never runs: {what} cannot be read"));
            None
        });
        let former = self.workloads.all[number].job.take();
        let (mut remaining, mut begun) = former.map_or((0, false), |job| (job.remaining, job.begun));
        if !scheduled && !begun && controller.replicas > 0 {
            (remaining, begun) = (each_run, true);
        }
        self.workloads.all[number].job = Some(Job { parallelism: work.parallelism, each_run, remaining, begun, cron });
        // A schedule that fires at the very start counts.
        self.await_firing(number, Seconds::from(self.now == 0));
    }

    fn await_firing(&mut self, number: usize, look_back: Seconds) {
        let since = self.clock().checked_sub(jiff::SignedDuration::from_secs(look_back)).ok();
        let cron = self.workloads.all[number].job.as_ref().and_then(|job| job.cron.as_ref());
        let next = cron.zip(since).and_then(|(cron, since)| cron.firing_after(since));
        let next = next.map(|next| self.second_of(next).max(self.now + 1 - look_back));
        if let Some(cron) = self.workloads.all[number].job.as_mut().and_then(|job| job.cron.as_mut()) {
            cron.next = next;
            next.into_iter().for_each(|next| self.agenda.add(next, Due::Cron(number)));
        }
    }

    pub fn fire(&mut self, number: usize) {
        let workload = &mut self.workloads.all[number];
        let Some(job) = &mut workload.job else { return };
        let Some(policy) = job.cron.as_ref().filter(|cron| cron.next == Some(self.now)).map(|cron| cron.policy) else {
            return;
        };
        job.remaining = match policy {
            ConcurrencyPolicy::Forbid if job.remaining > 0 => job.remaining,
            ConcurrencyPolicy::Replace => job.each_run,
            _ => job.remaining.saturating_add(job.each_run),
        };
        if policy == ConcurrencyPolicy::Replace {
            workload.members.iter().copied().collect_vec().into_iter().for_each(|pod| self.terminate(pod));
        }
        self.workloads.stirred.insert(number);
        self.await_firing(number, 0);
    }

    /// How long a pod runs, if it is one that finishes.
    pub fn running_time(&mut self, id: PodId) -> Option<Seconds> {
        let metadata = self.engine.truth().pods[id].metadata();
        let of_job = match self.pods[id].workload {
            Some(number) => self.workloads.all[number].job.is_some(),
            None => metadata.controller().is_some_and(|owner| owner.kind == "Job"),
        };
        let stated = metadata.annotations.text(DURATION).filter(|_| of_job).map(|text| Time::try_from(text.to_owned()));
        let stated =
            stated.and_then(|it| it.map_err(|why| self.meter.warnings.insert(format!("{DURATION}: {why}"))).ok());
        of_job.then(|| stated.map_or(self.setup.job_duration, |time| time.0).max(1))
    }

    pub fn finish(&mut self, pod: PodId) {
        if let Some(job) = self.pods[pod].workload.and_then(|number| self.workloads.all[number].job.as_mut()) {
            job.remaining = job.remaining.saturating_sub(1);
        }
        self.meter.totals.completions += 1;
        self.pods[pod].returns = false;
        self.remove_pod(pod);
    }
}
