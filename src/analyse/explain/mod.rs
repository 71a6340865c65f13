//! Why is it pending, why there, why kept?

mod funnel;
mod node;
mod pod;

use std::{str::FromStr, sync::Arc};

pub use funnel::Funnel;
use itertools::Itertools;
pub use node::{NodeExplanation, PodOnNode, RecordedEvent, Verdict};
pub use pod::{PodExplanation, RunnerUp};
use serde::Serialize;

use super::Answer;
use crate::{Error, Result, api::Str, model::Cluster};

/// What is to be explained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A pod. Without a namespace, the default one is meant.
    Pod {
        /// Its namespace.
        namespace: Option<Str>,
        /// Its name.
        name: Str,
    },
    /// A node, running or planned.
    Node(Str),
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) = text.split_once('/').unwrap_or((text, ""));
        match (kind.to_ascii_lowercase().as_str(), rest.split('/').collect_vec().as_slice()) {
            (_, [""]) => None,
            ("pod" | "pods" | "po", [name]) => Some(Self::Pod { namespace: None, name: (*name).into() }),
            ("pod" | "pods" | "po", [namespace, name]) => {
                Some(Self::Pod { namespace: Some((*namespace).into()), name: (*name).into() })
            }
            ("node" | "nodes" | "no", [name]) => Some(Self::Node((*name).into())),
            _ => None,
        }
        .ok_or_else(|| "name it as pod/NAMESPACE/NAME or node/NAME".into())
    }
}

/// The result of `explain`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Explanation {
    /// Of a pod.
    Pod(Box<PodExplanation>),
    /// Of a node.
    Node(Box<NodeExplanation>),
}

/// Explains a pod or a node, as things stand once the pending pods have been planned for.
pub fn explain(cluster: &Arc<Cluster>, subject: &Subject, default_namespace: &str) -> Result<Answer<Explanation>> {
    match subject {
        Subject::Pod { namespace, name } => {
            pod::explain(cluster, namespace.as_deref().unwrap_or(default_namespace), name)
        }
        Subject::Node(name) => node::explain(cluster, name),
    }
}

/// The error for a name that the cluster does not have, with the nearest that it does.
fn not_found(kind: &str, wanted: &str, known: impl Iterator<Item = String>) -> Error {
    let nearest = known
        .map(|name| (strsim::jaro_winkler(&name, wanted), name))
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let hint = nearest.map_or(String::new(), |(_, name)| format!(". Did you mean {kind}/{name}?"));
    Error::Usage(format!("{kind}/{wanted} is neither in the inputs nor planned{hint}"))
}
