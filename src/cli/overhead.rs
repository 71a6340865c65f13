//! `nodecast overhead`.

use clap::{
    ArgMatches, Command, ValueEnum,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};

use super::{Verdict, print, session::Question, tell};
use crate::{
    Error, Result,
    analyse::{self, Bridged, OverheadFilter},
    report::Format,
    workload,
};

const PLACEHOLDERS: &str = "placeholders";

/// What do daemons take on each NodePool and instance type, and how much of it does Karpenter miss?
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  nodecast overhead manifests/
  nodecast overhead cluster.json.zst --node-pool default --instance-type m6i.large
  nodecast overhead --live -o placeholders > placeholders.yaml")]
#[command(mut_arg("format", |format| format.value_parser(formats())))]
pub struct Arguments {
    #[command(flatten)]
    placeholders: WantsPlaceholders,
    #[command(flatten)]
    filter: OverheadFilter,
    #[command(flatten)]
    bridged: Bridged,
    #[command(flatten)]
    question: Question,
}

impl Arguments {
    pub fn run(self) -> Result<Verdict> {
        match self.placeholders.0 {
            true => self.print_placeholders()?,
            false if !self.bridged.only.is_empty() => return Err(Error::Usage("--only needs -o placeholders".into())),
            false => drop(self.question.ask(|cluster| Ok(analyse::overhead(cluster, &self.filter)))?),
        }
        Ok(Verdict::Passed)
    }

    fn print_placeholders(&self) -> Result<()> {
        let Question { inputs, planning, output } = &self.question;
        if output.save.is_some() || self.filter != OverheadFilter::default() {
            return Err(Error::Usage("-o placeholders takes no --save, --node-pool or --instance-type".into()));
        }
        let objects = inputs.load()?;
        let demand = workload::expand(&objects, &planning.settings(&objects)?)?;
        let placeholders = self.bridged.placeholders(&demand);
        let refused = demand.refused.iter().filter(|it| it.owner.as_ref().is_some_and(|it| it.kind == "DaemonSet"));
        (objects.warnings.iter().chain(&demand.warnings).cloned())
            .chain(refused.map(|it| format!("{} never runs: {}", it.pod, it.detail)))
            .chain(self.bridged.unmatched(&demand))
            .chain(placeholders.is_empty().then(|| "there is no Advanced DaemonSet to stand in for".into()))
            .for_each(|warning| tell("warning", &warning));
        print(|stdout| {
            placeholders.iter().try_for_each(|placeholder| {
                let yaml = serde_saphyr::to_string(&placeholder.manifest()).map_err(std::io::Error::other)?;
                write!(stdout, "---\n{yaml}")
            })
        })
    }
}

/// The formats of every command, and one that only this has.
fn formats() -> impl TypedValueParser<Value = Format> {
    let own = PossibleValue::new(PLACEHOLDERS).help("DaemonSets that make Karpenter leave room for Kruise's");
    let all = Format::value_variants().iter().filter_map(Format::to_possible_value).chain([own]);
    PossibleValuesParser::new(all).map(|name| Format::from_str(&name, false).unwrap_or(Format::Yaml))
}

/// Whether that one was given. It has no flag of its own, and looks at `-o` before [`Question`] takes the value.
#[derive(Debug)]
struct WantsPlaceholders(bool);

impl clap::FromArgMatches for WantsPlaceholders {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.get_raw("format").is_some_and(|mut given| given.any(|it| it == PLACEHOLDERS))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for WantsPlaceholders {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
