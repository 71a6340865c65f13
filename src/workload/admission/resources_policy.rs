//! A sidecar that is sized by the containers beside it.

use regex_lite::Regex;

use super::expression::Expression;
use crate::api::{Container, Labels, PodSpec, Quantity, ResourceList, Resources, ResourcesPolicy, Str, TargetMode};

#[derive(Debug)]
pub struct Policy {
    targets: Regex,
    mode: TargetMode,
    requests: Vec<(Str, Expression)>,
    limits: Vec<(Str, Expression)>,
}

impl Policy {
    pub fn new(policy: ResourcesPolicy) -> Result<Self, String> {
        let parse = |field: &str, given: &Labels| -> Result<Vec<_>, String> {
            let parse = |(resource, text): (&Str, &Str)| match Expression::parse(text, resource) {
                Ok(expression) => Ok((resource.clone(), expression)),
                Err(why) => Err(format!("resourcesExpr.{field}.{resource}: {why}")),
            };
            given.iter().filter(|(_, text)| !text.is_empty()).map(parse).collect()
        };
        Ok(Self {
            targets: Regex::new(&policy.target_containers_name_regex)
                .map_err(|why| format!("targetContainersNameRegex: {why}"))?,
            mode: policy.target_containers_mode,
            requests: parse("requests", &policy.resources_expr.requests)?,
            limits: parse("limits", &policy.resources_expr.limits)?,
        })
    }

    /// The sidecar's resources in `pod`.
    pub fn resources(&self, pod: &PodSpec, is_sidecar: impl Fn(&Str) -> bool) -> Result<Resources, String> {
        let running = pod.containers.iter().chain(pod.init_containers.iter().filter(|init| init.is_native_sidecar()));
        let targets: Vec<&Container> = running
            .filter(|container| !is_sidecar(&container.name) && self.targets.is_match(&container.name))
            .collect();
        if targets.is_empty() {
            return Err(format!("finds no container that matches {}", self.targets));
        }
        let combine = |a: Quantity, b| if self.mode == TargetMode::Sum { a + b } else { a.max(b) };
        // A target without a limit has no bound, which leaves the sidecar without one.
        let evaluate = |expressions: &[(Str, Expression)], amount: fn(&Resources, &str) -> Option<Quantity>| {
            let each = expressions.iter().filter_map(|(resource, expression)| {
                let mut amounts = targets.iter().map(|target| amount(&target.resources, resource));
                let total = amounts.try_fold(Quantity::ZERO, |total, amount| Some(combine(total, amount?)))?;
                Some(expression.evaluate(total).map(|value| (resource.clone(), value)))
            });
            each.collect::<Result<ResourceList, _>>()
        };
        Ok(Resources {
            requests: evaluate(&self.requests, |target, resource| Some(target.requests.amount(resource)))?,
            limits: evaluate(&self.limits, |target, resource| target.limits.get(resource).copied())?,
        })
    }
}
