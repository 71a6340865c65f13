//! The snapshot format.

use std::fs;

use itertools::Itertools;
use jiff::Timestamp;
use nodecast::input::snapshot;

use super::*;
use crate::support::objects;

/// Never change this file: it stands for the snapshots that users hold.
const VERSION_1: &str = include_str!("../../fixtures/snapshot-v1.json");

fn written(objects: &Objects) -> String {
    let mut bytes = Vec::new();
    snapshot::write(objects, objects.recorded_at.unwrap_or_default(), &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(key, part)| holds(&whole[key], part)),
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| holds(whole, part))
        }
        _ => whole == part,
    }
}

#[test]
fn version_1_opens_whole() {
    let read = objects(VERSION_1);
    assert_eq!(read.recorded_at, "2026-06-01T12:00:00Z".parse().ok());
    let [before, after] = [VERSION_1, &written(&read)].map(|text| serde_json::from_str::<Value>(text).unwrap());
    for item in before["items"].as_array().unwrap() {
        assert!(after["items"].as_array().unwrap().iter().any(|again| holds(again, item)), "{item}");
    }
}

#[test]
fn a_saved_file_gives_the_same_objects_and_the_same_bytes() {
    let (before, folder) = (objects(VERSION_1), tempfile::tempdir().unwrap());
    for (name, magic) in [("s.json", &b"{\""[..]), ("s.json.gz", b"\x1f\x8b"), ("s.json.zst", b"\x28\xb5")] {
        let path = folder.path().join(name);
        snapshot::save(&before, Timestamp::UNIX_EPOCH, &path).unwrap();
        let (bytes, after) = (fs::read(&path).unwrap(), load_path(&path).unwrap());
        assert!(bytes.starts_with(magic) && after.warnings.is_empty(), "{name}");
        assert_eq!(after.iter().collect_vec(), before.iter().collect_vec());
        snapshot::save(&after, Timestamp::UNIX_EPOCH, &path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), bytes, "{name}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn saving_never_writes_into_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let [path, same_file] = ["s.json", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "earlier").unwrap();
    fs::hard_link(&path, &same_file).unwrap();
    snapshot::save(&Objects::default(), Timestamp::UNIX_EPOCH, &path).unwrap();
    assert_eq!(fs::read_to_string(same_file).unwrap(), "earlier");
    assert_eq!(contents(fs::read(path).unwrap()), []);
}

#[test]
fn only_what_scheduling_reads_is_written() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: kept, annotations: {a: hunter2}}, \
               spec: {containers: [{env: [{name: A, value: hunter2}], args: [hunter2]}]}}";
    let text = written(&objects(&format!("{pod}\n---\n{{apiVersion: v1, kind: Secret, data: {{a: hunter2}}}}")));
    assert!(text.contains("kept") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_newer_version_is_refused_whatever_its_items() {
    for items in [vec![], many_pods()] {
        let items = [vec![json!({"apiVersion": "v2", "kind": "Pod"})], items].concat();
        let newer = json!({"apiVersion": "nodecast/v1", "kind": "Snapshot", "formatVersion": 2, "items": items});
        assert_eq!(
            refusal(newer.to_string()),
            "input: this snapshot has format version 2, and this nodecast reads up to 1: upgrade nodecast"
        );
    }
}

#[test]
fn kinds_that_were_not_recorded_are_named() {
    let older = written(&Objects::default()).replace(r#""CronJob.batch","#, "");
    assert_eq!(
        objects(&older).warnings,
        ["input: this snapshot was made before nodecast read CronJob.batch, so it holds none of them"]
    );
}

#[test]
fn a_truncated_file_is_refused() {
    let whole = zstd::encode_all(VERSION_1.as_bytes(), 0).unwrap();
    assert!(refusal(&whole[..whole.len() - 9]).starts_with("input: cannot be decompressed"));
}
