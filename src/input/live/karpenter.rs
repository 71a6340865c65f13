//! Karpenter's version and settings: taken from its Deployment, and made the defaults of ours.

use clap::ValueEnum;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Container};

use crate::{
    Settings,
    api::{KarpenterSettings, ObjectMeta, Str},
    input::Objects,
};

/// The label that Karpenter's Helm chart gives its Deployment.
pub(super) const SELECTOR: &str = "app.kubernetes.io/name=karpenter";
/// The release that `--planner stock` forecasts.
const FORECAST_RELEASE: &str = "1.14.";

/// The only flags that are recorded. Each has an environment variable of the same name in capitals.
const FLAGS: [&str; 8] = [
    "batch-idle-duration",
    "batch-max-duration",
    "feature-gates",
    "ignore-dra-requests",
    "min-values-policy",
    "preference-policy",
    "reserved-enis",
    "vm-memory-overhead-percent",
];

/// What is kept of Karpenter's Deployment. A flag whose value comes from another object is recorded as empty.
pub(super) fn record(deployment: &str) -> serde_json::Result<KarpenterSettings> {
    let Deployment { metadata, spec, .. } = serde_json::from_str(deployment)?;
    let containers = spec.and_then(|spec| spec.template.spec).map(|pod| pod.containers).unwrap_or_default();
    let controller = containers.iter().find(|it| it.name == "controller").or(containers.first());
    let labelled = metadata.labels.as_ref().and_then(|labels| labels.get("app.kubernetes.io/version"));
    let tag = controller.and_then(|it| it.image.as_ref()?.split('@').next()?.rsplit('/').next()?.split_once(':'));
    let tag = tag.map(|(_, tag)| tag.trim_start_matches('v')).filter(|tag| tag.split('.').count() >= 3);
    let [name, namespace] = [metadata.name, metadata.namespace].map(|text| text.unwrap_or_default().into());
    Ok(KarpenterSettings {
        metadata: ObjectMeta { name, namespace, ..ObjectMeta::default() },
        version: tag.or(labelled.map(String::as_str)).unwrap_or_default().into(),
        flags: FLAGS.into_iter().filter_map(|flag| Some((Str::from(flag), value_of(flag, controller?)?))).collect(),
    })
}

/// An argument wins over the environment, and a later one over an earlier one.
fn value_of(flag: &str, container: &Container) -> Option<Str> {
    let words: Vec<&String> = container.command.iter().chain(&container.args).flatten().collect();
    let argument = words.iter().enumerate().rev().find_map(|(at, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => Some(words.get(at + 1).filter(|next| !next.starts_with('-')).map_or("true", |next| next.as_str())),
            rest => rest.strip_prefix('='),
        }
    });
    let variable = flag.to_ascii_uppercase().replace('-', "_");
    let set = container.env.iter().flatten().rfind(|it| it.name == variable);
    let set = set.filter(|it| it.value.is_some() || it.value_from.is_some());
    argument.or(set.map(|it| it.value.as_deref().unwrap_or_default())).map(Str::from)
}

/// The settings that the recorded Karpenter runs with, and a warning for each that cannot be followed.
pub fn settings(objects: &Objects) -> (Settings, Vec<String>) {
    let mut settings = Settings::default();
    let Some(recorded) = objects.karpenters.iter().last() else { return (settings, Vec::new()) };
    let mut warnings = Vec::new();
    if objects.karpenters.len() > 1 {
        warnings.push(format!("there are several Karpenters; the settings of {} are used", recorded.metadata.path()));
    }
    if !recorded.version.is_empty() && !recorded.version.starts_with(FORECAST_RELEASE) {
        let version = &recorded.version;
        warnings.push(format!("Karpenter is at {version}, and what is forecast of it is {FORECAST_RELEASE}x's"));
    }
    for (flag, value) in recorded.flags.iter() {
        let parts = value.split(|letter| letter == ',' && flag == "feature-gates");
        // A newer Karpenter has gates that we do not know, which matter only when they are on.
        let unfollowed = parts.filter(|part| follow(&mut settings, flag, part).is_none() && !part.ends_with("=false"));
        warnings.extend(unfollowed.map(|part| match part {
            "" => format!("Karpenter takes --{flag} from a ConfigMap or a Secret, so its default is assumed"),
            _ => format!("Karpenter runs with --{flag} {part}, which is not modelled"),
        }));
    }
    (settings, warnings)
}

fn follow(settings: &mut Settings, flag: &str, value: &str) -> Option<()> {
    let is = |default: f64| (value.parse() == Ok(default)).then_some(());
    match flag {
        _ if value.is_empty() => return None,
        "feature-gates" => settings.gates.set(value).ok()?,
        "preference-policy" => settings.preference_policy = ValueEnum::from_str(value, true).ok()?,
        "min-values-policy" => settings.min_values_policy = ValueEnum::from_str(value, true).ok()?,
        "vm-memory-overhead-percent" => is(0.075)?,
        "reserved-enis" => is(0.0)?,
        "ignore-dra-requests" => (value == "true").then_some(())?,
        _ => {}
    }
    Some(())
}
