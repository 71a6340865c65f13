//! `nodecast snapshot`.

use std::path::{Path, PathBuf};

use super::{Verdict, options::Inputs, print, tell};
use crate::{
    Result,
    input::{live::Connection, snapshot},
    wording::count,
};

/// Record the cluster of the current kube context
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast snapshot cluster.json.zst
  nodecast snapshot cluster.json.zst --context production --with nodecast-config.yaml")]
pub struct Arguments {
    /// Where to write it, or - for stdout. A name that ends in .zst or .gz is compressed
    file: PathBuf,
    /// Inputs to record with it, such as a Config that names more kinds of daemon, or an InstanceCatalog
    #[arg(long, value_name = "INPUT")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        let inputs = Inputs { paths: self.with, namespace: "default".into(), live: true, connection: self.connection };
        let objects = inputs.load()?;
        objects.warnings.iter().for_each(|warning| tell("warning", warning));
        let now = objects.recorded_at.unwrap_or_else(jiff::Timestamp::now);
        match self.file == Path::new("-") {
            true => print(|stdout| snapshot::write(&objects, now, stdout))?,
            false => snapshot::save(&objects, now, &self.file)?,
        }
        let (nodes, pods) = (count(objects.nodes.len(), "node"), count(objects.pods.len(), "pod"));
        tell("recorded", &format!("{nodes} and {pods}, of {} in all", count(objects.iter().count(), "object")));
        Ok(Verdict::Passed)
    }
}
