//! The real Karpenter, behind `benches/karpenter`.

use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::random::Trial;

pub struct Peer {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts the program that `KARPENTER_PEER` names, or else builds it.
    pub fn start() -> Self {
        let program = std::env::var_os("KARPENTER_PEER").map_or_else(build, PathBuf::from);
        let mut command = Command::new(program);
        command.arg("batch").env("GOMAXPROCS", "1").env("GOGC", "400").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().expect("the peer starts");
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// One run. Another may break ties differently.
    pub fn ask(&mut self, trial: &Trial) -> Result<Value, String> {
        // Karpenter can go round in circles. No cluster here has use for this many actions.
        let args = [&trial.args[..], &["--max-actions=40".into()]].concat();
        let question = json!({"apiVersion": "v1", "kind": "List", "args": args, "items": trial.items});
        self.process.stdin.as_ref().unwrap().write_all(question.to_string().as_bytes()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let answer: Value = serde_json::from_str(&line).expect("the peer answers");
        match answer["error"].as_str() {
            Some(error) => Err(error.into()),
            None => Ok(answer),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.process.wait().unwrap();
    }
}

fn build() -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("karpenter-peer");
    let built =
        Command::new("go").args(["build", "-C", "benches/karpenter", "-buildvcs=false", "-o"]).arg(&program).status();
    assert!(built.expect("Go is installed").success(), "the peer does not build");
    program
}
