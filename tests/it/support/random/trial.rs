//! A random cluster with a question about it, as the `nodecast` binary is asked.

use std::{
    io::Write,
    ops::Range,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Dice, NOW, Options, cluster, list};

/// `CLUSTERS` seeds from `FIRST_SEED` on, where the environment sets them.
pub fn seeds(quick_count: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = number("FIRST_SEED").unwrap_or(0);
    first..first + number("CLUSTERS").unwrap_or(quick_count)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The command, then its flags.
    pub args: Vec<String>,
    pub items: Vec<Value>,
}

impl Trial {
    /// The commands to try: both, or the one that `COMMAND` names.
    pub fn commands() -> impl Iterator<Item = &'static str> {
        ["plan", "consolidate"].into_iter().filter(|it| std::env::var("COMMAND").ok().is_none_or(|only| only == *it))
    }

    /// `plan` or `consolidate`, now and then with one of Karpenter's settings changed.
    pub fn roll(command: &str, seed: u64) -> Self {
        let options = if command == "plan" { Options::mixed(seed) } else { Options::mixed_running(seed) };
        let dice = &mut Dice::new(!seed);
        let settings = [
            ("--preference-policy=Ignore", 0.1),
            ("--min-values-policy=BestEffort", 0.2),
            ("--feature-gates=SpotToSpotConsolidation=true", 0.3),
        ];
        let flags = settings.into_iter().filter(|(_, often)| dice.chance(*often)).map(|(flag, _)| flag.into());
        let args = [command.into(), format!("--now={NOW}")].into_iter().chain(flags).collect();
        Self { args, items: cluster(seed, options) }
    }

    /// What nodecast prints with more flags, or its complaint. `NODECAST` can name another build to ask.
    pub fn print(&self, flags: &[&str]) -> Result<Vec<u8>, String> {
        let program = std::env::var_os("NODECAST").unwrap_or_else(|| env!("CARGO_BIN_EXE_nodecast").into());
        let mut child = Command::new(program)
            .args(&self.args)
            .args(["-", "-o", "json"])
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let sent = child.stdin.take().unwrap().write_all(list(&self.items).as_bytes());
        let output = child.wait_with_output().unwrap();
        match output.status.success() && sent.is_ok() {
            true => Ok(output.stdout),
            false => Err(String::from_utf8_lossy(&output.stderr).into()),
        }
    }

    /// One planner's result.
    pub fn ask(&self, planner: &str) -> Result<Value, String> {
        self.print(&["--planner", planner]).map(|bytes| serde_json::from_slice(&bytes).unwrap())
    }

    /// Writes it under `target/tmp` as an input, one object a line, after some notes.
    pub fn keep(&self, name: &str, notes: &[(&str, Value)]) -> PathBuf {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension("json");
        let notes = notes.iter().map(|(key, note)| format!("\n\"{key}\": {note},")).join("");
        let (args, items) = (Value::from(self.args.clone()), self.items.iter().join(",\n"));
        let text = format!(
            "{{\"apiVersion\": \"v1\", \"kind\": \"List\",\n\"args\": {args},{notes}\n\"items\": [\n{items}\n]}}\n"
        );
        std::fs::write(&path, text).unwrap();
        path
    }
}
