//! What a scenario's events do.

use std::f64::consts::TAU;

use itertools::Itertools;

use super::{
    Seconds,
    agenda::Due,
    expect,
    market::{Effect, Offerings},
    nodes::describe,
    pods::name_of,
    script::Action,
    workloads::{Kind, Workload},
    world::World,
};
use crate::{
    Result,
    api::{CapacityType, LoadEvent, Money, PriceChange, SpotInterruptions, Time, ZoneOutage, keys},
    input::Objects,
    model::{PodId, ids_of},
    wording::{count, list, suggestion},
};

const DAY: Time = Time(86_400);
const LOAD_STEP: Time = Time(300);
/// How often spot nodes face their chance of an interruption.
const SPOT_STEP: Seconds = 60;

/// The field of an event that cannot be followed, and why.
type Misfit = (String, String);

fn under<F: std::fmt::Display>(action: &'static str) -> impl Fn((F, String)) -> Misfit {
    move |(field, problem)| (format!("{action}.{field}"), problem)
}

/// What replicas are multiplied by, some time into a load event.
fn factor(load: &LoadEvent, elapsed: Seconds) -> f64 {
    let period = load.period.unwrap_or(DAY).0;
    let phase = (elapsed % period) as f64 / period as f64;
    if let Some(swing) = load.swing {
        return 1.0 + swing * (TAU * phase).sin();
    }
    let position = phase * load.curve.len() as f64;
    let [from, to] = [0, 1].map(|next| load.curve[(position as usize + next) % load.curve.len()]);
    from + (to - from) * position.fract()
}

impl World<'_> {
    pub fn plan_events(&mut self) {
        for (index, event) in self.script.scenario.events.iter().enumerate() {
            if event.variants.is_empty() || event.variants.contains(&self.setup.variant.name) {
                self.agenda.add(event.at.0, Due::Event(index));
            }
        }
        self.agenda.add(0, Due::Minute);
    }

    pub fn happen(&mut self, index: usize) -> Result<()> {
        // Each event meets a cluster that has taken in those before it.
        if matches!(
            self.script.actions[index],
            Action::Apply(_) | Action::Delete(_) | Action::DeleteNamed(_) | Action::Expect(_)
        ) {
            self.settle();
        }
        let outcome = match &self.script.actions[index] {
            Action::Apply(change) => return self.apply(change),
            Action::Delete(objects) => return self.delete(objects),
            Action::DeleteNamed(id) => match self.delete_named(id) {
                Ok(objects) => return objects.map_or(Ok(()), |objects| self.delete(&objects)),
                Err(problem) => Err(("delete".into(), problem)),
            },
            Action::Scale(it) => self.scale(&it.workload, it.replicas).map_err(|why| ("scale.workload".into(), why)),
            Action::Restart(it) => self.restart(&it.workload).map_err(|why| ("restart.workload".into(), why)),
            Action::Load(it) => self.load(index, it).map_err(|why| ("load.workload".into(), why)),
            Action::ZoneOutage(it) => self.lose_zone(it).map_err(under("zoneOutage")),
            Action::SoldOut(it) => {
                let (instance_type, zone) = (it.instance_type.clone(), it.zone.clone());
                let which = Offerings { instance_type, zone, capacity_type: it.capacity_type.clone() };
                self.change_market("sold out", which, Effect::Unavailable, it.lasts).map_err(under("soldOut"))
            }
            Action::PriceChange(it) => self.change_price(it).map_err(under("priceChange")),
            Action::SpotInterruptions(it) => self.take_back(index, it).map_err(under("spotInterruptions")),
            Action::Expect(expected) => {
                self.failures.extend(expect::now(expected, self.now, &self.totals(), &self.levels()));
                Ok(())
            }
        };
        outcome.map_err(|(field, problem)| self.script.invalid(format!("events[{index}].{field}"), problem))
    }

    /// `Kind/name` means the default namespace.
    fn find(&self, pattern: &str, eligible: fn(&Workload) -> bool) -> Result<Vec<usize>, String> {
        match pattern.split('/').collect_tuple() {
            Some((kind, name)) if name != "*" => {
                self.workloads.find(&format!("{kind}/{}/{name}", self.script.namespace), eligible)
            }
            _ => self.workloads.find(pattern, eligible),
        }
    }

    fn scale(&mut self, pattern: &str, replicas: u32) -> Result<(), String> {
        for number in self.find(pattern, Workload::is_scalable)? {
            self.workloads.all[number].scale = Some(replicas);
            self.workloads.stirred.insert(number);
        }
        self.record("Event", pattern.into(), format!("scaled to {}", count(replicas as usize, "replica")));
        Ok(())
    }

    fn restart(&mut self, pattern: &str) -> Result<(), String> {
        for number in self.find(pattern, |it| it.is_scalable() || matches!(it.kind, Kind::Daemon(_)))? {
            self.workloads.all[number].members.iter().for_each(|pod| self.pods[*pod].outdated = true);
            self.workloads.stirred.insert(number);
            self.workloads.rolling.insert(number);
        }
        self.record("Event", pattern.into(), "restarted".into());
        Ok(())
    }

    fn load(&mut self, index: usize, load: &LoadEvent) -> Result<(), String> {
        let elapsed = self.now - self.script.scenario.events[index].at.0;
        let left = load.lasts.map_or(Seconds::MAX, |lasts| lasts.0 - elapsed);
        let found = self.find(&load.workload, Workload::is_scalable);
        // Its workloads may have been deleted since it began.
        for number in if elapsed == 0 { found? } else { found.unwrap_or_default() } {
            let workload = &mut self.workloads.all[number];
            let before = workload.wanted();
            workload.load = if left > 0 { factor(load, elapsed) } else { 1.0 };
            self.workloads.stirred.extend((workload.wanted() != before).then_some(number));
        }
        if elapsed == 0 {
            self.record("Event", load.workload.clone(), "follows a load curve".into());
        }
        // A step at the very end would only leave its pods pending.
        let wait = left.min(load.step.unwrap_or(LOAD_STEP).0);
        if left > 0 && self.now + wait < self.script.scenario.duration.0 {
            self.after(wait, Due::Event(index));
        }
        Ok(())
    }

    fn change_market(
        &mut self,
        what: &str,
        which: Offerings,
        effect: Effect,
        lasts: Option<Time>,
    ) -> Result<(), (&'static str, String)> {
        which.check(self.truth())?;
        let subject = [&which.instance_type, &which.capacity_type, &which.zone].into_iter().flatten().join(" ");
        let subject = if subject.is_empty() { "every offering".into() } else { subject };
        self.record("Event", subject, lasts.map_or(what.into(), |lasts| format!("{what} for {lasts}")));
        self.impose(which, effect, lasts);
        Ok(())
    }

    fn change_price(&mut self, it: &PriceChange) -> Result<(), (&'static str, String)> {
        let (instance_type, zone) = (it.instance_type.clone(), it.zone.clone());
        let which = Offerings { instance_type, zone, capacity_type: it.capacity_type.clone() };
        let (what, effect) = match (it.price, it.factor.unwrap_or(1.0)) {
            (Some(price), _) => (format!("costs ${price} an hour"), Effect::Price(Money::from_dollars(price))),
            (None, factor) => (format!("costs {factor} times as much"), Effect::Factor(factor)),
        };
        self.change_market(&what, which, effect, it.lasts)
    }

    fn lose_zone(&mut self, outage: &ZoneOutage) -> Result<(), (&'static str, String)> {
        let which = Offerings { zone: Some(outage.zone.clone()), ..Offerings::default() };
        self.change_market("the zone is out", which, Effect::Unavailable, outage.lasts)?;
        let model = self.truth();
        let lost = model.present_nodes().filter(|node| model.nodes[*node].label(keys::ZONE) == Some(&outage.zone));
        for node in lost.collect_vec() {
            self.record("Lost", self.truth().nodes[node].name().to_string(), describe(self.truth(), node));
            self.remove_node(node);
        }
        Ok(())
    }

    fn take_back(&mut self, index: usize, it: &SpotInterruptions) -> Result<(), (&'static str, String)> {
        let capacity_type = Some(CapacityType::Spot.as_str().into());
        let which = Offerings { instance_type: it.instance_type.clone(), zone: it.zone.clone(), capacity_type };
        let elapsed = self.now - self.script.scenario.events[index].at.0;
        if elapsed == 0 {
            which.check(self.truth())?;
        }
        match (it.percent, it.percent_per_hour) {
            (Some(percent), _) => self.interrupt_share(&which, percent),
            (_, Some(rate)) if it.lasts.is_none_or(|lasts| elapsed < lasts.0) => {
                self.interrupt_by_chance(&which, rate / 100.0 * SPOT_STEP as f64 / 3600.0);
                self.after(SPOT_STEP, Due::Event(index));
            }
            _ => {}
        }
        Ok(())
    }

    fn apply(&mut self, change: &Objects) -> Result<()> {
        self.record("Event", named(change), "applied".into());
        self.amend(change, &Objects::default())
    }

    fn delete(&mut self, objects: &Objects) -> Result<()> {
        self.record("Event", named(objects), "deleted".into());
        self.amend(&Objects::default(), objects)
    }

    /// Deletes a pod or a node as it runs. Of any other kind, gives the objects to delete.
    fn delete_named(&mut self, id: &str) -> Result<Option<Objects>, String> {
        let (kind, path) =
            id.split_once('/').ok_or("must be Kind/namespace/name, Kind/name, or a YAML or JSON file")?;
        let (namespace, name) = path.split_once('/').unwrap_or((&self.script.namespace, path));
        let (model, is) = (self.truth(), |other: &str| kind.eq_ignore_ascii_case(other));
        let is_it = |pod: &PodId| {
            !model.pods[*pod].gone && name_of(model.pods[*pod].metadata()) == (namespace.into(), name.into())
        };
        if let Some(pod) = ids_of(&model.pods).filter(|_| is("Pod")).find(is_it) {
            self.record("Event", id.into(), "deleted".into());
            self.pods[pod].returns &= self.truth().pods[pod].source.owner.is_some();
            self.terminate(pod);
            return Ok(None);
        }
        if let Some(node) = model.find_node(name).filter(|node| is("Node") && model.nodes[*node].present) {
            self.expel(node, "Event", "deleted".into());
            return Ok(None);
        }
        let (mut found, mut known) = (Objects::default(), Vec::new());
        for (object, file) in
            self.declared.objects.with_files().filter(|(it, _)| !matches!(it.kind().name, "Pod" | "Node"))
        {
            let meta = object.metadata();
            known.push(format!("{}/{}", object.kind().name, meta.path()));
            if is(object.kind().name) && meta.name == name && (meta.namespace.is_empty() || meta.namespace == namespace)
            {
                found.set(object, file);
            }
        }
        let missing = || format!("there is no {id} at {}. {}", Time(self.now), suggestion(id, &known));
        if found.iter().next().is_some() { Ok(Some(found)) } else { Err(missing()) }
    }
}

fn named(objects: &Objects) -> String {
    list(&objects.iter().map(|it| format!("{}/{}", it.kind().name, it.metadata().path())).collect_vec(), 3)
}
