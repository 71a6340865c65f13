//! nodecast and the real Karpenter, asked the same question.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

pub struct Solvers {
    input: PathBuf,
    karpenter: PathBuf,
}

pub fn number(result: &Value, key: &str) -> f64 {
    result[key].as_f64().unwrap_or_else(|| panic!("the result has no {key}"))
}

impl Solvers {
    pub fn new() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let build = || {
            let (mut go, program) = (Command::new("go"), folder.join("karpenter-peer"));
            go.args(["build", "-C", "benches/karpenter", "-buildvcs=false", "-o"]).arg(&program);
            assert!(go.status().expect("Go is installed").success());
            program
        };
        Self {
            input: folder.join("cheapest.json"),
            karpenter: std::env::var_os("KARPENTER_PEER").map_or_else(build, PathBuf::from),
        }
    }

    pub fn cheapest(&self, command: &str, cluster: &[Value]) -> Value {
        let flags = [command, "--planner", "cheapest", "-o", "json", "--timings"];
        let program = std::env::var_os("NODECAST").unwrap_or_else(|| env!("CARGO_BIN_EXE_nodecast").into());
        self.ask(Command::new(program).args(flags), cluster)
    }

    pub fn karpenter(&self, command: &str, cluster: &[Value]) -> Value {
        self.ask(Command::new(&self.karpenter).arg(command), cluster)
    }

    fn ask(&self, command: &mut Command, cluster: &[Value]) -> Value {
        std::fs::write(&self.input, json!({"apiVersion": "v1", "kind": "List", "items": cluster}).to_string()).unwrap();
        let output = command.arg(&self.input).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }
}
