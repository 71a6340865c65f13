//! The commands as a person meets them: what they print, and what the manual says that they print.

use std::{fs, path::Path, process::Command};

use itertools::Itertools;
use regex_lite::{Captures, Regex};
use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const EXAMPLE: &str = "docs/examples/cluster.yaml";

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the binary in a folder. `NODECAST` can name another build.
pub fn nodecast(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    let program = std::env::var_os("NODECAST").unwrap_or_else(|| env!("CARGO_BIN_EXE_nodecast").into());
    let output = Command::new(program).current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap_or(-1), stdout, stderr }
}

#[track_caller]
fn printed(arguments: &str) -> String {
    let ran = nodecast(ROOT, arguments);
    assert_eq!(ran.status, 0, "{arguments}: {}", ran.stderr);
    ran.stdout
}

#[test]
fn each_command_reads_well_as_a_table_and_as_markdown() {
    let commands = [
        ("plan", "plan", "docs/examples/change.yaml"),
        ("plan_stock", "plan --planner stock", "scenarios/shop.yaml"),
        ("overhead", "overhead", ""),
        ("consolidate", "consolidate", ""),
        ("explain_pending", "explain pod/shop/reports-0", ""),
        ("explain_running", "explain pod/shop/db-0", ""),
        ("explain_node", "explain node/node-4", ""),
        ("diff", "diff", "--change docs/examples/change.yaml"),
    ];
    for (name, command, more) in commands {
        let [table, markdown] = ["table", "markdown"].map(|it| printed(&format!("{command} {EXAMPLE} {more} -o {it}")));
        insta::assert_snapshot!(name, format!("{table}\n{}\n\n{markdown}", "=".repeat(80)), command);
    }
}

/// `UPDATE_DOCS=1` rewrites the output in the pages.
#[test]
fn the_manual_shows_what_the_commands_print() {
    let example = Regex::new(r"(?s)```console\n\$ nodecast ([^\n]*)\n.*?```").unwrap();
    for command in ["plan", "overhead", "consolidate", "explain", "diff"] {
        let path = format!("{ROOT}/docs/{command}.md");
        let page = fs::read_to_string(&path).unwrap();
        assert!(example.is_match(&page), "{path} has no example");
        let rerun = |it: &Captures| format!("```console\n$ nodecast {}\n{}```", &it[1], printed(&it[1]));
        let fresh = example.replace_all(&page, rerun);
        match std::env::var_os("UPDATE_DOCS") {
            Some(_) => fs::write(&path, &*fresh).unwrap(),
            None => assert!(page == fresh, "{path} is out of date; run this test with UPDATE_DOCS=1"),
        }
    }
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let hostile = r"<script>x</script>|[a](http://e.test)`*@team\e[2J\n#forged\u202e";
    for file in ["cluster.yaml", "change.yaml"] {
        let text = fs::read_to_string(format!("{ROOT}/docs/examples/{file}")).unwrap();
        let names = Regex::new(r": (node-[235]|log-agent|general|payments)([,}\n])").unwrap();
        fs::write(folder.path().join(file), &*names.replace_all(&text, format!(": \"${{1}}{hostile}\"${{2}}")))
            .unwrap();
    }
    let commands = [
        "plan change.yaml",
        "overhead",
        "consolidate",
        "explain pod/shop/reports-0",
        "explain node/node-4",
        "diff --change=change.yaml",
    ];
    for (command, format) in commands.into_iter().cartesian_product(["table", "markdown", "html", "json", "yaml"]) {
        let Ran { status, stdout, stderr } = nodecast(&folder, &format!("{command} cluster.yaml -o {format}"));
        assert!(status == 0 && stdout.contains("forged"), "{command} -o {format}: {stderr}{stdout}");
        let banned: &[&str] = match format {
            "table" => &["\u{1b}", "\n#forged", "\u{202e}"],
            "markdown" => &["\u{1b}", "\n#forged", "\u{202e}", "<script>", "[a](", "@team", "http://", ">|", ";|"],
            "html" => &["<script>x"],
            _ => &["\u{1b}", "\n#forged"],
        };
        for raw in banned {
            assert!(!stdout.contains(raw), "{command} -o {format} prints {raw:?}:\n{stdout}");
        }
        assert!(!stderr.contains('\u{1b}'), "{command} -o {format}");
    }
}

#[test]
fn yaml_says_what_json_says() {
    for command in ["plan", "overhead", "consolidate", "explain node/node-4", "explain pod/shop/reports-0"] {
        let json: Value = serde_json::from_str(&printed(&format!("{command} {EXAMPLE} -o json"))).unwrap();
        let yaml: Value = serde_saphyr::from_str(&printed(&format!("{command} {EXAMPLE} -o yaml"))).unwrap();
        assert_eq!(json, yaml, "{command}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_manifests_plan_with_each_example_node_pool() {
    let real = Path::new(ROOT).join("../shared/real");
    let pools = fs::read_dir(real.join("karpenter-aws-examples/v1")).unwrap().map(|entry| entry.unwrap().file_name());
    for pool in pools.sorted() {
        let pool = pool.display();
        let inputs = format!("karpenter-aws-examples/v1/{pool} microservices-demo kube-prometheus daemonsets");
        let ran = nodecast(&real, &format!("plan {inputs} -o json"));
        assert_eq!(ran.status, 0, "{pool}: {}", ran.stderr);
        let plan: Value = serde_json::from_str(&ran.stdout).unwrap();
        let many = |list: &str| plan[list].as_array().unwrap().len();
        assert_eq!((many("violations"), many("overcommitted")), (0, 0), "{pool}");
        assert!(many("placements") + many("unschedulable") >= 20, "{pool}");
        // Only a pool that is tainted or runs Windows has cause to turn these pods away.
        let text = fs::read_to_string(real.join(format!("karpenter-aws-examples/v1/{pool}"))).unwrap();
        let choosy = text.contains("taints:") || text.contains("windows");
        assert!(choosy || many("unschedulable") == 0, "{pool}: {}", plan["unschedulable"][0]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_file_loads_or_is_refused_by_name() {
    let real = Path::new(ROOT).join("../shared/real");
    let files = walkdir::WalkDir::new(&real).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "yaml" || it == "yml")) {
        let name = file.file_name().unwrap().to_str().unwrap();
        let ran = nodecast(file.parent().unwrap(), &format!("plan {name} -o json"));
        assert!(
            ran.status == 0 || (ran.status == 2 && ran.stderr.contains(name)),
            "{}: {}",
            file.display(),
            ran.stderr
        );
    }
}
