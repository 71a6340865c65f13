//! The flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;

use crate::{
    Result, Settings,
    api::Str,
    input::{
        Loader, Objects,
        live::{Connection, Reader, karpenter},
    },
    report::Format,
    settings::{FeatureGates, MinValuesPolicy, Planner, PreferencePolicy, Scale, Search},
};

/// Where the cluster comes from.
#[derive(Debug, Args)]
#[command(mut_arg("kubeconfig", |it| it.requires("live")), mut_arg("context", |it| it.requires("live")))]
pub struct Inputs {
    /// Manifests or snapshots: files, folders, or - for stdin. A later object replaces an earlier one of the same name
    #[arg(value_name = "INPUT", required_unless_present = "live")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    pub namespace: String,
    /// Read the cluster first. The inputs are applied over it
    #[arg(long)]
    pub live: bool,
    #[command(flatten)]
    pub connection: Connection,
}

impl Inputs {
    pub fn load(&self) -> Result<Objects> {
        let mut objects = if self.live { self.load_live() } else { self.load_onto(Objects::default(), &self.paths) }?;
        let (_, unfollowed) = karpenter::settings(&objects);
        objects.warnings.extend(unfollowed);
        Ok(objects)
    }

    fn load_live(&self) -> Result<Objects> {
        let style = ProgressStyle::with_template("{bar:30} {human_pos} objects, {msg}");
        let progress = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let reader = Reader::new(&self.connection, progress.with_finish(ProgressFinish::AndClear))?;
        let mut objects = self.load_onto(reader.read()?, &self.paths)?;
        reader.read_configured(&mut objects)?;
        Ok(objects)
    }

    /// Applies more files to some objects.
    pub fn load_onto(&self, objects: Objects, paths: &[PathBuf]) -> Result<Objects> {
        let mut loader = Loader::onto(objects, &self.namespace);
        paths.iter().try_for_each(|path| loader.load_path(path))?;
        loader.finish()
    }
}

/// How to decide.
#[derive(Debug, Args)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// Who decides
    #[arg(long, value_enum, default_value_t)]
    pub planner: Planner,
    /// For cheapest: how many times the default amount of work to do
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub effort: u32,
    /// For cheapest: the most pods that consolidation may evict
    #[arg(long, value_name = "N")]
    pub max_evictions: Option<usize>,
    /// Where nodes can launch [default: the node class's subnets, else the zones of the Nodes, else three]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub zones: Vec<Str>,
    /// The clock [default: a snapshot's recording time, else the present]
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<Timestamp>,
    /// The same inputs, clock and seed give the same result
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// How large autoscaled and scheduled workloads are taken to be
    #[arg(long, value_enum, default_value_t)]
    pub scale: Scale,
    /// Karpenter's feature gates, such as SpotToSpotConsolidation=true
    #[arg(long, value_name = "GATE=BOOL,...", value_parser = |list: &str| list.parse::<FeatureGates>().map(|_| list.to_owned()))]
    pub feature_gates: Vec<String>,
    /// As Karpenter's flag [default: Respect]
    #[arg(long, value_enum, ignore_case = true)]
    pub preference_policy: Option<PreferencePolicy>,
    /// As Karpenter's flag [default: Strict]
    #[arg(long, value_enum, ignore_case = true)]
    pub min_values_policy: Option<MinValuesPolicy>,
}

impl Planning {
    /// The settings that the objects imply, overridden by the flags.
    pub fn settings(&self, objects: &Objects) -> Result<Settings> {
        if self.planner != Planner::Cheapest && (self.effort != 1 || self.max_evictions.is_some()) {
            return Err(crate::Error::Usage("--effort and --max-evictions need --planner cheapest".into()));
        }
        let (mut settings, _) = karpenter::settings(objects);
        self.feature_gates.iter().try_for_each(|list| settings.gates.set(list)).map_err(crate::Error::Usage)?;
        Ok(Settings {
            planner: self.planner,
            zones: self.zones.clone(),
            now: self.now.or(objects.recorded_at).unwrap_or_else(Timestamp::now),
            seed: self.seed,
            scale: self.scale,
            search: Search { effort: self.effort, max_evictions: self.max_evictions, progress: true },
            preference_policy: self.preference_policy.unwrap_or(settings.preference_policy),
            min_values_policy: self.min_values_policy.unwrap_or(settings.min_values_policy),
            ..settings
        })
    }
}

/// What to write.
#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format of the result
    #[arg(short = 'o', long = "output", value_enum, default_value_t)]
    pub format: Format,
    /// Write the cluster as it stands afterwards, as a snapshot. A name that ends in .zst or .gz is compressed
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Add how long loading and solving took
    #[arg(long)]
    pub timings: bool,
}
