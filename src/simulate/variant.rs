//! One variant of a scenario, ready to run with any seed.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Seconds, script::Script};
use crate::{
    Cluster, Result, Settings,
    api::{NodePool, NodePoolPatch, Resource, ScenarioSettings, Time, Variant},
    input::{Loader, Objects},
    settings::Planner,
    wording::suggestion,
};

#[derive(Debug)]
pub struct Setup {
    /// Without a name, if the scenario has no variants.
    pub variant: Variant,
    pub cluster: Arc<Cluster>,
    pub node_startup: Seconds,
    pub pod_startup: Seconds,
    pub job_duration: Seconds,
}

/// Gives the settings that the command line and a cluster's objects make.
pub type Defaults<'a> = &'a (dyn Fn(&Objects) -> Result<Settings> + Sync);

impl Setup {
    pub fn all_of(script: &Script, defaults: Defaults) -> Result<Vec<Self>> {
        match script.scenario.variants.as_slice() {
            [] => Ok(vec![Self::new(script, &Variant::default(), "", defaults)?]),
            all => all
                .iter()
                .enumerate()
                .map(|(at, it)| Self::new(script, it, &format!("variants[{at}]."), defaults))
                .collect(),
        }
    }

    fn new(script: &Script, variant: &Variant, field: &str, defaults: Defaults) -> Result<Self> {
        let scenario = &script.scenario;
        let mut objects = script.read_onto(script.objects.clone(), &variant.inputs, &format!("{field}inputs"))?;
        for (at, patch) in variant.node_pools.iter().enumerate() {
            patch_pools(script, &mut objects, patch, &format!("{field}nodePools[{at}]"))?;
        }
        let mut settings = defaults(&objects)?;
        settings.planner = variant.planner.or(scenario.planner).unwrap_or(settings.planner);
        settings.now = scenario.start.unwrap_or(settings.now);
        settings.search.progress = false;
        for (given, field) in [(&scenario.settings, ""), (&variant.settings, field)] {
            overrule(&mut settings, given)
                .map_err(|why| script.invalid(format!("{field}settings.featureGates"), why))?;
        }
        let time = |field: fn(&ScenarioSettings) -> Option<Time>, default| {
            field(&variant.settings).or(field(&scenario.settings)).map_or(default, |time| time.0)
        };
        Ok(Self {
            variant: variant.clone(),
            cluster: Cluster::new(objects, settings)?,
            node_startup: time(|it| it.node_startup, 60),
            pod_startup: time(|it| it.pod_startup, 10),
            job_duration: time(|it| it.job_duration, 600),
        })
    }

    pub fn planner(&self) -> Planner {
        self.cluster.settings.planner
    }
}

fn overrule(settings: &mut Settings, given: &ScenarioSettings) -> Result<(), String> {
    given.zones.iter().for_each(|zones| settings.zones = zones.iter().map_into().collect());
    settings.preference_policy = given.preference_policy.unwrap_or(settings.preference_policy);
    settings.min_values_policy = given.min_values_policy.unwrap_or(settings.min_values_policy);
    settings.gates.set(given.feature_gates.as_deref().unwrap_or_default())
}

fn patch_pools(script: &Script, objects: &mut Objects, patch: &NodePoolPatch, field: &str) -> Result<()> {
    let is_named = |pool: &&Arc<NodePool>| patch.name.as_ref().is_none_or(|name| pool.metadata.name == name);
    let pools = objects.node_pools.iter().filter(is_named).cloned().collect_vec();
    if pools.is_empty() {
        let (name, known) =
            (patch.name.as_deref().unwrap_or("*"), objects.node_pools.iter().map(|it| &it.metadata.name));
        let problem = format!("there is no NodePool {name}. {}", suggestion(name, &known.collect_vec()));
        return Err(script.invalid(format!("{field}.name"), problem));
    }
    for pool in pools {
        let mut document = serde_json::to_value(&*pool).unwrap_or_default();
        merge(
            &mut document,
            &json!({"apiVersion": NodePool::KIND.api_version(), "kind": NodePool::KIND.name, "spec": patch.spec}),
        );
        let mut loader = Loader::new("");
        loader.load_bytes(&format!("{}: {field}", script.file), document.to_string().as_bytes())?;
        let patched = loader.finish()?;
        // A patch that has no effect would pass for a finding.
        if let Some(slip) = patched.warnings.iter().find(|warning| warning.contains("is not a field")) {
            return Err(crate::Error::Usage(slip.clone()));
        }
        patched.with_files().for_each(|(object, file)| objects.set(object, file));
    }
    Ok(())
}

/// A JSON merge patch, as RFC 7386 has it.
fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = json!({});
    }
    // A null is read as an absent field, so it need not be removed.
    fields.iter().for_each(|(key, value)| merge(&mut target[key], value));
}
