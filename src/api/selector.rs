//! Label selectors and node selectors.

use super::{Labels, Str, names, slim};

names! {
    /// `Gte` and `Lte` exist only in Karpenter's own resources.
    pub enum Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte }
}

slim! {
    #[serde(remote = "Self")]
    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Expression>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    #[serde(remote = "Self")]
    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Expression>,
        pub match_fields: Vec<Expression>,
    }
}

/// A condition on one key: of a label selector, a node selector or a NodePool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Expression {
    pub key: Str,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_values: Option<u32>,
}

impl Expression {
    pub fn new<V: Into<Str>>(key: impl Into<Str>, operator: Operator, values: impl IntoIterator<Item = V>) -> Self {
        Self { key: key.into(), operator, values: values.into_iter().map(Into::into).collect(), min_values: None }
    }

    /// The operand of a comparison, if it is a single integer.
    pub fn bound(&self) -> Option<i64> {
        match self.values.as_slice() {
            [only] => only.parse().ok(),
            _ => None,
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.bound()?));
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => !value.is_some_and(|value| self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
            Operator::Gte => order().is_some_and(|order| order.is_ge()),
            Operator::Lte => order().is_some_and(|order| order.is_le()),
        }
    }
}

impl LabelSelector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|expression| expression.matches(labels))
    }
}
