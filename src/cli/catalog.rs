//! `nodecast catalog`.

use std::path::PathBuf;

use super::{Verdict, options::Planning, print, tell};
use crate::{
    Result,
    catalog::{self, ImportOptions, ListOptions},
    input::Loader,
    report::{self, CatalogListing, Format},
};

/// Instance types and prices
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the embedded AWS catalog, or the one that some inputs give
    #[command(after_help = "Examples:
  nodecast catalog list --arch arm64 --min-cpu 8 --sort price
  nodecast catalog list nodepools.yaml --node-pool default")]
    List {
        /// An InstanceCatalog, NodePools or EC2NodeClasses
        #[arg(value_name = "INPUT")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        options: Box<ListOptions>,
        /// With json or yaml, an InstanceCatalog that is an input again
        #[arg(short = 'o', long = "output", value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        planning: Planning,
    },
    /// Make an InstanceCatalog for any region from the AWS CLI's JSON
    #[command(after_help = "Example:
  nodecast catalog import types.json zones.json prices.json spot.json > eu-west-1.json")]
    Import {
        #[command(flatten)]
        options: ImportOptions,
        /// With json or yaml, an InstanceCatalog that is an input again
        #[arg(short = 'o', long = "output", value_enum, default_value = "json")]
        format: Format,
    },
}

impl Command {
    pub fn run(self) -> Result<Verdict> {
        let (catalog, assumptions, warnings, format) = match self {
            Self::List { paths, options, format, planning } => {
                let mut loader = Loader::new("default");
                paths.iter().try_for_each(|path| loader.load_path(path))?;
                let objects = loader.finish()?;
                let (listing, supply) = catalog::list(&objects, &planning.settings(&objects)?, &options)?;
                (listing, supply.assumptions, supply.warnings, format)
            }
            Self::Import { options, format } => {
                catalog::import(&options).map(|(listing, warnings)| (listing, Vec::new(), warnings, format))?
            }
        };
        warnings.iter().for_each(|warning| tell("warning", warning));
        print(|stdout| report::write(&CatalogListing { catalog, assumptions, warnings }, format, None, stdout))
            .map(|()| Verdict::Passed)
    }
}
