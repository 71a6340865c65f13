//! The labels of namespaces, and where Kruise's webhooks do not act.

use crate::{
    HashMap,
    api::{LabelSelector, Labels, NamespaceFilter, Str, keys},
    input::Objects,
};

#[derive(Debug)]
pub struct Namespaces {
    labels: HashMap<Str, Labels>,
    exempt: NamespaceFilter,
}

fn with_name(labels: &Labels, namespace: &str) -> Labels {
    labels.with([(keys::NAMESPACE_NAME, namespace.into())])
}

impl Namespaces {
    pub fn new(objects: &Objects) -> Self {
        let chart = || NamespaceFilter {
            names: vec!["kube-system".into()],
            selector: Some(LabelSelector {
                match_labels: [("control-plane", "openkruise".into())].into_iter().collect(),
                ..LabelSelector::default()
            }),
        };
        let exempt = objects.configs.iter().filter_map(|config| config.kruise_exempt_namespaces.clone()).last();
        let namespaces = objects.namespaces.iter().map(|namespace| &namespace.metadata);
        Self {
            labels: namespaces.map(|each| (each.name.clone(), with_name(&each.labels, &each.name))).collect(),
            exempt: exempt.unwrap_or_else(chart),
        }
    }

    pub fn matches(&self, namespace: &str, selector: &LabelSelector) -> bool {
        match self.labels.get(namespace) {
            Some(labels) => selector.matches(labels),
            None => selector.matches(&with_name(&Labels::default(), namespace)),
        }
    }

    pub fn is_exempt(&self, namespace: &str) -> bool {
        self.exempt.names.iter().any(|name| name == namespace)
            || self.exempt.selector.as_ref().is_some_and(|selector| self.matches(namespace, selector))
    }
}
