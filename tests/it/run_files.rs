//! `nodecast run` as a command: files, messages, shards, and what is generated from it.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;

use crate::run::{file, pool, pool_of, web};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn nodecast(folder: impl AsRef<Path>, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nodecast")).current_dir(&folder).args(arguments.split(' ')).output().unwrap()
}

/// What a command prints, which must succeed.
#[track_caller]
pub fn printed(folder: impl AsRef<Path>, arguments: &str) -> String {
    let output = nodecast(folder, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with `test.yaml` in it.
pub fn folder_with(text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("test.yaml"), text).unwrap();
    folder
}

#[test]
fn every_shipped_scenario_passes() {
    let result: Value = serde_json::from_str(&printed(ROOT, "run scenarios/ -o json")).unwrap();
    assert!(result["comparisons"].as_array().unwrap().len() >= 8);
}

#[test]
fn plan_takes_a_scenarios_other_documents() {
    let folder = folder_with(&file(&[pool("c4", ""), web(3, "1")], "duration: 1h"));
    let plan: Value = serde_json::from_str(&printed(&folder, "plan test.yaml -o json")).unwrap();
    assert_eq!((&plan["hourlyCost"], &plan["warnings"]), (&0.2.into(), &Value::Array(Vec::new())));
}

#[test]
fn a_failure_says_what_was_expected_and_what_happened() {
    let scenario =
        "duration: 1h, events: [{at: 30s, expect: {pendingPods: {max: 2}}}], expect: {launches: 1, final: {nodes: 2}}";
    let output = nodecast(folder_with(&file(&[pool("c4", ""), web(3, "1")], scenario)), "run test.yaml");
    let expected = "failed: test, seed 0: expected pendingPods to be at most 2 at 30s, and it was 3\n\
                    failed: test, seed 0: expected final.nodes to be 2, and it was 1\n";
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(1), expected));
}

#[test]
fn a_slip_is_an_error_that_names_its_field() {
    let rows = [
        ("evnts: []", "evnts: is not a field here. Did you mean events?"),
        ("expect: {final: {pendingPod: 0}}", "expect.final.pendingPod: is not a field here. Did you mean pendingPods?"),
        ("expect: {totalCost: {maximum: 1}}", "expect.totalCost: unknown field `maximum`, expected `min` or `max`"),
        (
            "events: [{at: 1m, scale: {workload: Deployment/default/wbe, replicas: 1}}]",
            "Did you mean Deployment/default/web?",
        ),
        ("events: [{at: 1m, zoneOutage: {zone: z}}]", "events[0].zoneOutage.zone: there is no z. The choices are a, b"),
        ("events: [{at: 1m, soldOut: {capacityType: sopt}}]", "Did you mean spot?"),
        (
            "events: [{at: 1m, delete: NodePool/defualt}]",
            "events[0].delete: there is no NodePool/defualt at 1m. Did you",
        ),
        ("events: [{at: 1m, apply: absent.yaml}]", "events[0].apply: absent.yaml"),
        ("events: [{at: 1m}]", "events[0]: needs exactly one of"),
        ("events: [{at: 2h, expect: {}}]", "events[0].at: is after the end, at 1h"),
        ("events: [{at: soon, expect: {}}]", "events[0].at: `soon` is not a time"),
        ("events: [{at: 0, load: {workload: '*', swing: 0.5, step: 0s}}]", "events[0].load.step: must be at least 1s"),
        (
            "variants: [{name: a, nodePools: [{spec: {disruption: {consolidateAftr: 1m}}}]}]",
            "Did you mean consolidateAfter?",
        ),
        ("variants: [{name: a}, {name: a}]", "variants: each needs a name of its own"),
        ("seeds: 4000000000", "seeds: must make from 1 to 100000 runs"),
    ];
    for (slip, message) in rows {
        let output = nodecast(
            folder_with(&file(&[pool("c4", ""), web(1, "1")], &format!("duration: 1h, {slip}"))),
            "run test.yaml",
        );
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains("test.yaml: ") && said.contains(message),
            "{slip}: {said}"
        );
    }
}

#[test]
fn merged_shards_are_the_whole_result_byte_for_byte() {
    let scenario = "duration: 6h, seeds: 4, events: [{at: 0s, spotInterruptions: {percentPerHour: 30}}], \
                    variants: [{name: ours}, {name: theirs, planner: stock}]";
    let folder = folder_with(&file(&[pool_of("c2, c4, c8", "spot", "", ""), web(17, "700m")], scenario));
    for (of, order) in [(3, "2 0 1"), (2, "1 2"), (9, "8 7 6 5 4 3 2 1 0")] {
        for shard in order.split(' ') {
            let part = printed(&folder, &format!("run test.yaml --shard {shard}/{of} -o json"));
            fs::write(folder.path().join(shard), part).unwrap();
        }
        for format in ["json", "html", "table"] {
            let whole = printed(&folder, &format!("run test.yaml -o {format}"));
            assert!(printed(&folder, &format!("run --merge {order} -o {format}")) == whole, "{of} shards as {format}");
        }
    }
    fs::write(folder.path().join("other"), printed(&folder, "run test.yaml --seed 9 --shard 0/9 -o json")).unwrap();
    for (shards, why) in [("0 1 2", "each of 9 shards is needed once"), ("other 1 2 3 4 5 6 7 8", "different sweeps")] {
        assert!(String::from_utf8_lossy(&nodecast(&folder, &format!("run --merge {shards}")).stderr).contains(why));
    }
}

#[test]
fn a_saved_run_is_an_input_with_the_replicas_of_its_end() {
    let scenario = "duration: 1h, events: [{at: 5m, scale: {workload: Deployment/web, replicas: 7}}]";
    let folder = folder_with(&file(&[pool("c4", ""), web(3, "1")], scenario));
    printed(&folder, "run test.yaml --save end.json");
    assert!(printed(&folder, "consolidate end.json").starts_with("Nothing changes: 2 nodes"));
}

#[test]
fn the_published_schema_is_current() {
    let published = fs::read_to_string(Path::new(ROOT).join("docs/scenario.schema.json")).unwrap();
    assert!(printed(ROOT, "run --schema") == published, "run reports/scenarios.sh");
}

#[test]
#[ignore = "needs ../shared"]
fn the_acceptance_case_passes() {
    let result: Value =
        serde_json::from_str(&printed(ROOT, "run ../shared/cases/run-scale-up-and-down.yaml -o json")).unwrap();
    assert!((0.36..0.45).contains(&result["scenarios"][0]["totalCost"].as_f64().unwrap()));
}
