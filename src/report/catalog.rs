//! An instance catalog, for a reader.

use itertools::Itertools;
use serde::Serialize;

use super::{Block, Document, Report, Table};
use crate::{
    api::{CapacityType, InstanceCatalog, InstanceType, keys},
    wording::{count, dollars, monthly, rounded},
};

/// A catalog, which JSON and YAML give as an object that is an input again.
#[derive(Debug)]
pub struct CatalogListing {
    /// The types.
    pub catalog: InstanceCatalog,
    /// What was assumed.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<String>,
}

impl Serialize for CatalogListing {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::catalog::document(&self.catalog).serialize(serializer)
    }
}

impl Report for CatalogListing {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let Self { catalog, assumptions: notes, .. } = self;
        let mut document = Document::new(format!("{}.", count(catalog.instance_types.len(), "instance type")));
        let titles = [
            "Type",
            "Arch",
            ">CPUs",
            ">Memory",
            ">GPUs",
            ">Free CPU",
            ">Free memory",
            ">Pods",
            ">On-demand",
            ">Month",
            ">Spot",
            ">Zones",
        ];
        if !catalog.instance_types.is_empty() {
            document.blocks.push(Block::Table(Table::new(&titles, catalog.instance_types.iter().map(row).collect())));
        }
        notes.iter().chain(&catalog.notes).unique().for_each(|note| document.note(note));
        document
    }
}

fn row(it: &InstanceType) -> Vec<String> {
    let free = |name| rounded(name, it.capacity.amount(name) - it.reserved.amount(name));
    let price = |bought, show: fn(_) -> String| {
        let prices =
            it.offerings.iter().filter(|offering| offering.capacity_type == bought).map(|offering| offering.price);
        prices.min().map_or("-".into(), show)
    };
    vec![
        it.name.to_string(),
        it.labels.text(keys::ARCH).unwrap_or("amd64").into(),
        rounded(keys::CPU, it.capacity.amount(keys::CPU)),
        rounded(keys::MEMORY, it.nominal_memory()),
        it.gpus().to_string(),
        free(keys::CPU),
        free(keys::MEMORY),
        free(keys::PODS),
        price(CapacityType::OnDemand, dollars),
        price(CapacityType::OnDemand, monthly),
        price(CapacityType::Spot, dollars),
        it.offerings.iter().map(|offering| &offering.zone).unique().count().to_string(),
    ]
}
