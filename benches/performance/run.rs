//! Runs a command, and reads off its time, memory and answer.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use serde_json::Value;

use crate::shapes::Recipe;

#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub wall: f64,
    pub solve: f64,
    pub megabytes: u64,
    pub cost: f64,
}

pub struct Bench {
    folder: PathBuf,
    karpenter: PathBuf,
}

impl Bench {
    pub fn new() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("performance");
        std::fs::create_dir_all(&folder).unwrap();
        let (karpenter, source) =
            (folder.join("karpenter"), Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/karpenter"));
        let built =
            Command::new("go").args(["build", "-buildvcs=false", "-o"]).arg(&karpenter).current_dir(source).status();
        assert!(built.expect("Go is installed").success());
        Self { folder, karpenter }
    }

    /// The file of a recipe, which is made once.
    pub fn input(&self, recipe: Recipe) -> PathBuf {
        let path = self.folder.join(format!("{}-{}.json", crate::name(recipe.shape), recipe.pods));
        if !path.exists() {
            std::fs::write(&path, recipe.json()).unwrap();
        }
        path
    }

    /// The median of some runs, by solve time.
    pub fn nodecast(&self, arguments: &[&str], input: &Path, runs: usize) -> Measured {
        let program = std::env::var_os("NODECAST").map_or(env!("CARGO_BIN_EXE_nodecast").into(), PathBuf::from);
        let arguments = [arguments, &["-o", "json", "--timings"]].concat();
        let mut all: Vec<Measured> = (0..runs).map(|_| self.run(&program, &arguments, input)).collect();
        let mut median = |of: fn(&Measured) -> f64| {
            all.sort_by(|a, b| of(a).total_cmp(&of(b)));
            all[runs / 2]
        };
        Measured { wall: median(|it| it.wall).wall, ..median(|it| it.solve) }
    }

    pub fn karpenter(&self, arguments: &[&str], input: &Path) -> Measured {
        self.run(&self.karpenter, arguments, input)
    }

    pub fn jq_length(&self, input: &Path) -> Measured {
        self.run(Path::new("jq"), &["length"], input)
    }

    fn run(&self, program: &Path, arguments: &[&str], input: &Path) -> Measured {
        let (memory, start) = (self.folder.join("peak"), Instant::now());
        let output =
            Command::new("time").args(["-f", "%M", "-o"]).arg(&memory).arg(program).args(arguments).arg(input).output();
        let (wall, output) = (start.elapsed().as_secs_f64(), output.expect("GNU time is installed"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        let kibibytes: u64 = std::fs::read_to_string(memory).unwrap().trim().parse().unwrap();
        let cost = result["hourlyCostAfter"].as_f64().or(result["hourlyCost"].as_f64());
        let solve = result["timings"]["solveSeconds"].as_f64().unwrap_or(wall);
        let measured = Measured { wall, solve, megabytes: kibibytes * 1024 / 1_000_000, cost: cost.unwrap_or(0.0) };
        eprintln!("{} {} {}: {measured:?}", program.display(), arguments[0], input.file_name().unwrap().display());
        measured
    }
}

pub fn machine() -> String {
    let processor = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        processor.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": ")).map_or("", |it| it.1);
    format!("{} cores of {model}, {}", std::thread::available_parallelism().unwrap(), std::env::consts::OS)
}
