//! The inputs, with supply and demand worked out.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use crate::{
    IndexMap, Result, Settings,
    api::{Labels, Str, keys},
    catalog::{self, Supply},
    input::Objects,
    workload::{self, Demand},
};

/// A cluster that questions can be asked of.
#[derive(Debug)]
pub struct Cluster {
    /// What was read.
    pub objects: Arc<Objects>,
    /// The choices that are not in the objects.
    pub settings: Settings,
    /// What can be launched.
    pub supply: Supply,
    /// What needs room.
    pub demand: Demand,
    namespaces: OnceLock<IndexMap<Str, Labels>>,
}

impl Cluster {
    /// Expands the workloads and resolves the catalog.
    pub fn new(objects: impl Into<Arc<Objects>>, settings: Settings) -> Result<Arc<Self>> {
        let objects = objects.into();
        let supply = catalog::resolve(&objects, &settings)?;
        let demand = workload::expand(&objects, &settings)?;
        Ok(Arc::new(Self { objects, settings, supply, demand, namespaces: OnceLock::new() }))
    }

    /// The same cluster at a later time, with other nodes and pods.
    pub(crate) fn later(&self, objects: Objects, demand: Demand) -> Arc<Self> {
        let (settings, supply, namespaces) = (self.settings.clone(), self.supply.clone(), self.namespaces().clone());
        Arc::new(Self { objects: objects.into(), settings, supply, demand, namespaces: namespaces.into() })
    }

    /// Everything that reading, the catalog and the workloads could not model.
    pub fn warnings(&self) -> Vec<String> {
        let all = self.objects.warnings.iter().chain(&self.supply.warnings).chain(&self.demand.warnings);
        all.unique().cloned().collect()
    }

    /// The labels of every namespace, those that only a pod names included.
    pub(crate) fn namespaces(&self) -> &IndexMap<Str, Labels> {
        self.namespaces.get_or_init(|| {
            let declared = self.objects.namespaces.iter().map(|it| (&it.metadata.name, it.metadata.labels.clone()));
            let pods = self.demand.pods.iter().map(|replica| &replica.pod);
            let used = pods.chain(self.demand.daemons.iter().map(|daemon| &daemon.pod));
            let implied = used.map(|pod| &pod.metadata.namespace).dedup().map(|name| (name, Labels::default()));
            let named =
                |(name, labels): (&Str, Labels)| (name.clone(), labels.with([(keys::NAMESPACE_NAME, name.clone())]));
            declared.chain(implied).unique_by(|(name, _)| *name).map(named).collect()
        })
    }
}
