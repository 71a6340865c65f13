//! The API server's checks on the parts of a pod.
//!
//! They run as a part is deserialised, so they hold in every kind that embeds a pod template or a selector.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::*;

/// What is wrong with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Invalid {
    /// The path to the field from whatever was checked, or empty for that itself.
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self { field: field.to_string(), problem: problem.to_string() }
    }

    /// The same, as seen from whatever holds `parent`.
    pub fn under(self, parent: impl fmt::Display) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        Self { field: format!("{parent}{dot}{}", self.field), ..self }
    }

    /// Checks each item of the list called `field`.
    pub fn each<T>(field: &str, items: &[T], mut check: impl FnMut(&T) -> Result<(), Self>) -> Result<(), Self> {
        let mut items = items.iter().enumerate();
        items.try_for_each(|(index, item)| check(item).map_err(|error| error.under(format_args!("{field}[{index}]"))))
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".{}: {}", self.field, self.problem)
    }
}

impl std::error::Error for Invalid {}

impl de::Error for Invalid {
    /// serde passes errors on as text, so the field of a failed check is read back from how it displays.
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let (field, problem) =
            message.strip_prefix('.').and_then(|rest| rest.split_once(": ")).unwrap_or(("", &message));
        Self::new(field, problem)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(field, REQUIRED)
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::new(field, format_args!("is not a field here. {}", crate::wording::suggestion(field, known)))
    }
}

const REQUIRED: &str = "is required";

/// Fails with `problem` for `field` unless the condition holds.
pub(crate) fn ensure(holds: bool, field: &str, problem: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, problem)) }
}

/// Completes the serde impls of types marked `#[serde(remote = "Self")]`, with a check on what is read.
macro_rules! checked {
    ($($type:ident: |$value:ident| $check:expr;)*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let $value = Self::deserialize(deserializer)?;
                $check.map_err(de::Error::custom)?;
                Ok($value)
            }
        }
    )*};
}

checked! {
    Container: |container| requests_within_limits(&container.resources);
    ClaimSource: |source| ensure(!source.claim_name.is_empty(), "claimName", REQUIRED);
    LabelSelector: |selector| Invalid::each("matchExpressions", &selector.match_expressions, label_expression);
    NodeSelectorTerm: |term| node_selector_term(&term);
    PreferredSchedulingTerm: |term| weight(term.weight);
    WeightedPodAffinityTerm: |term| weighted_term(&term);
    PodAffinityTerm: |term| ensure(!term.topology_key.is_empty(), "topologyKey", REQUIRED);
    TopologySpreadConstraint: |constraint| spread(&constraint);
    Taint: |value| taint(&value);
    Toleration: |value| toleration(&value);
}

fn requests_within_limits(resources: &Resources) -> Result<(), Invalid> {
    let mut limits = resources.limits.iter();
    let Some((name, limit)) = limits.find(|(name, limit)| resources.requests.amount(name) > **limit) else {
        return Ok(());
    };
    Err(Invalid::new(
        format_args!("resources.requests.{name}"),
        format_args!("is above the limit of {}", limit.display(name)),
    ))
}

fn values(expression: &Expression) -> Result<(), Invalid> {
    ensure(!expression.key.is_empty(), "key", REQUIRED)?;
    let count = expression.values.len();
    match expression.operator {
        Operator::In | Operator::NotIn => ensure(count > 0, "values", "is required with In and NotIn"),
        Operator::Exists | Operator::DoesNotExist => {
            ensure(count == 0, "values", "must be empty with Exists and DoesNotExist")
        }
        // The API server takes a value that is no integer. It then matches no node.
        Operator::Gt | Operator::Lt => ensure(count == 1, "values", "must be one integer with Gt and Lt"),
        Operator::Gte | Operator::Lte => {
            Err(Invalid::new("operator", "Gte and Lte exist only in Karpenter's own resources"))
        }
    }
}

fn label_expression(expression: &Expression) -> Result<(), Invalid> {
    let compares = matches!(expression.operator, Operator::Gt | Operator::Lt);
    ensure(!compares, "operator", "must be In, NotIn, Exists or DoesNotExist in a label selector")?;
    values(expression)
}

fn node_selector_term(term: &NodeSelectorTerm) -> Result<(), Invalid> {
    Invalid::each("matchExpressions", &term.match_expressions, values)?;
    Invalid::each("matchFields", &term.match_fields, |field| {
        ensure(field.key == keys::NODE_NAME_FIELD, "key", "must be metadata.name")?;
        values(field)
    })
}

fn weight(weight: i32) -> Result<(), Invalid> {
    ensure((1..=100).contains(&weight), "weight", "must be from 1 to 100")
}

fn weighted_term(term: &WeightedPodAffinityTerm) -> Result<(), Invalid> {
    ensure(!term.pod_affinity_term.topology_key.is_empty(), "podAffinityTerm", REQUIRED)?;
    weight(term.weight)
}

fn spread(constraint: &TopologySpreadConstraint) -> Result<(), Invalid> {
    ensure(constraint.max_skew >= 1, "maxSkew", "must be given, and at least 1")?;
    ensure(!constraint.topology_key.is_empty(), "topologyKey", REQUIRED)?;
    ensure(constraint.when_unsatisfiable.is_some(), "whenUnsatisfiable", "must be DoNotSchedule or ScheduleAnyway")?;
    let Some(domains) = constraint.min_domains else { return Ok(()) };
    ensure(domains >= 1, "minDomains", "must be at least 1")?;
    let is_hard = constraint.when_unsatisfiable == Some(WhenUnsatisfiable::DoNotSchedule);
    ensure(is_hard, "minDomains", "needs whenUnsatisfiable: DoNotSchedule")
}

fn taint(taint: &Taint) -> Result<(), Invalid> {
    ensure(!taint.key.is_empty(), "key", REQUIRED)?;
    ensure(taint.effect != Effect::Any, "effect", "must be NoSchedule, PreferNoSchedule or NoExecute")
}

fn toleration(toleration: &Toleration) -> Result<(), Invalid> {
    let holds = !toleration.key.is_empty() || toleration.operator == TolerationOperator::Exists;
    ensure(holds, "operator", "must be Exists when there is no key")
}
