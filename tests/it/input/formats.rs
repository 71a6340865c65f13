//! Every way of saving the same objects gives the same objects.

use std::{fs, io::Write, path::Path};

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::support::objects;

const CLEAN: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: a
  labels:
    team: café
spec:
  hostNetwork: true
  priority: 1000
---
apiVersion: v1
kind: Pod
metadata:
  name: b
";
const A: &str =
    r#""metadata": {"name": "a", "labels": {"team": "café"}}, "spec": {"hostNetwork": true, "priority": 1000}"#;
const B: &str = r#""metadata": {"name": "b"}"#;
const POD: &str = r#""apiVersion": "v1", "kind": "Pod""#;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn spellings_of_one_file() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect();
    let rows: Vec<(&str, Vec<u8>)> = vec![
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("byte-order mark", format!("\u{feff}{CLEAN}").into()),
        ("files with marks, concatenated", CLEAN.replace("---", "\u{feff}---").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("Latin-1 comment", [b"# caf\xe9\n", CLEAN.as_bytes()].concat()),
        ("empty documents", format!("---\n# Source: a.yaml\n---\n{CLEAN}---\nnull\n---\n").into()),
        ("directive", format!("%YAML 1.1\n---\n{CLEAN}...\n").into()),
        ("YAML 1.1 scalars", CLEAN.replace("true", "Yes").replace("1000", "1e3").into()),
        (
            "nulls",
            format!("{CLEAN}  labels:\n  ownerReferences: ~\nspec:\n  volumes: [null]\n  nodeName: null\nstatus:\n")
                .into(),
        ),
        ("repeated key", CLEAN.replace("name: b", "name: c\n  name: b").into()),
        ("merge key", CLEAN.replace("spec:\n", "x: &x {priority: 5, hostNetwork: true}\nspec:\n  <<: *x\n").into()),
        ("concatenated JSON", format!("{{{POD}, {A}}}\n{{{B}, {POD}}}").into()),
        ("JSON documents", format!("{{{POD}, {A}}}\n---\n{{{POD}, {B}}}").into()),
        ("JSON array", format!("[{{{POD}, {A}}}, {{{POD}, {B}}}]").into()),
        ("List", format!(r#"{{"kind": "List", "items": [{{{POD}, {A}}}, {{{POD}, {B}}}]}}"#).into()),
        ("typed list", format!(r#"{{"items": [{{{A}}}, {{{B}}}], "kind": "PodList", "apiVersion": "v1"}}"#).into()),
        ("empty list", format!("{CLEAN}---\n{{apiVersion: v1, kind: NodeList, items: null}}").into()),
        ("gzip", gzip(CLEAN)),
        ("zstd", zstd::encode_all(CLEAN.as_bytes(), 0).unwrap()),
    ];
    let clean = contents(CLEAN);
    assert_eq!(clean.len(), 2);
    for (name, bytes) in rows {
        let read = load_bytes(bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((read.iter().collect_vec(), read.warnings), (clean.clone(), vec![]), "{name}");
    }
}

#[test]
fn unquoted_labels_keep_their_text() {
    for text in ["1.10", "123e4567", "1e3", "007", "0x1F", "42", "-0", "true", "True", "no", "2024-01-01"] {
        let read = objects(&deployment(&format!("nodeSelector: {{key: {text}, y: x, empty: }}")));
        let selector = &read.deployments.iter().next().unwrap().spec.template.spec.node_selector;
        assert_eq!(["key", "y", "empty"].map(|key| selector.text(key)), [Some(text), Some("x"), Some("")]);
    }
}

#[test]
fn spellings_of_a_large_dump() {
    let pods = many_pods();
    let edited = |edit: fn(&mut Value)| pods.iter().cloned().update(edit).collect_vec();
    let untyped = edited(|pod| pod.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion"));
    let block = |items: &[Value], indent: &str| items.iter().map(|item| format!("{indent}- {item}\n# note\n")).join("");
    let rows = [
        ("List", list(&pods)),
        ("indented List", serde_json::to_string_pretty(&json!({"items": pods, "kind": "List"})).unwrap()),
        ("nulls", list(&edited(|pod| pod["spec"]["volumes"] = Value::Null))),
        ("type not first", list(&edited(|pod| pod["a"] = json!(1)))),
        ("typed list", format!(r#"{{"kind": "PodList", "apiVersion": "v1", "items": {}}}"#, json!(untyped))),
        ("typed list, kind last", json!({"apiVersion": "v1", "items": untyped, "kind": "PodList"}).to_string()),
        ("array", json!(pods).to_string()),
        ("JSON lines", pods.iter().join("\n")),
        ("objects and Lists", format!("{}{}\n{}", pods[0], list(&pods[1..400]), list(&pods[400..]))),
        ("documents", pods.iter().join("\n---\n")),
        ("YAML List", serde_saphyr::to_string(&json!({"apiVersion": "v1", "items": pods, "kind": "List"})).unwrap()),
        ("YAML typed list", format!("---\napiVersion: v1\nitems:\n{}kind: PodList\n", block(&untyped, "  "))),
        ("YAML List with CRLF", format!("items:\n{}kind: List\n", block(&pods, "")).replace('\n', "\r\n")),
        (
            "alias across items",
            format!("items:\n{}", block(&pods, "").replace("\"Pod\"", " *k ").replacen("*k", "&k Pod", 1)),
        ),
    ];
    let one_by_one = pods.iter().flat_map(|pod| contents(pod.to_string())).collect_vec();
    for (name, text) in rows {
        assert!(text.len() > 1 << 20, "{name}");
        assert!(contents(text) == one_by_one, "{name}");
    }
}

#[test]
fn items_of_a_typed_list_take_its_version() {
    let read = objects("{apiVersion: apps.kruise.io/v1alpha1, kind: CloneSetList, items: [{metadata: {name: a}}]}");
    assert_eq!(read.clone_sets.get("default", "a").unwrap().api_version, "apps.kruise.io/v1alpha1");
}

#[test]
fn a_folder_is_read_in_order_of_names_and_other_files_are_passed_over() {
    let pod = |name: &str, node: &str| format!("{{{POD}, metadata: {{name: {name}}}, spec: {{nodeName: {node}}}}}");
    let files: [(&str, Vec<u8>); 11] = [
        ("b/pods.YML", pod("a", "second").into()),
        ("a.yaml", pod("a", "first").into()),
        ("c.json.gz", gzip(&pod("b", "zipped"))),
        (".git/z.yaml", pod("a", "hidden").into()),
        ("z.yaml.bak", pod("a", "backup").into()),
        ("default/web/logs.txt", "panic: {".into()),
        ("logs.txt.gz", gzip("kind: [")),
        ("Chart.yaml", "apiVersion: v2\nname: web\n".into()),
        ("values.yaml", "kind: Deployment\nreplicas: 2\n".into()),
        ("pods-errors.json", r#"["forbidden"]"#.into()),
        ("log.json", "{\"level\": \"info\"}\nand then plain: text: here".into()),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let read = load_path(folder.path()).unwrap();
    assert_eq!(read.pods.iter().map(|pod| pod.spec.node_name.as_str()).collect_vec(), ["second", "zipped"]);
    assert_eq!(read.warnings, [""; 0]);

    fs::write(folder.path().join("broken.yaml"), "apiVersion: v1\nkind: [").unwrap();
    assert!(load_path(folder.path()).unwrap_err().to_string().contains("broken.yaml: line "));
}

#[test]
#[ignore = "needs ../shared"]
fn real_manifests_load_and_only_true_slips_are_pointed_out() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    let entries = ["real", "cases"].into_iter().flat_map(|name| walkdir::WalkDir::new(shared.join(name)));
    let files = entries.map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect_vec();
    assert!(files.len() > 100);
    for path in files {
        let text = fs::read_to_string(&path).unwrap();
        let warnings = load_path(&path).unwrap_or_else(|error| panic!("{error}")).warnings;
        let remarks = warnings.iter().filter(|warning| !warning.contains("is not modelled")).collect_vec();
        let has_unfilled_zone = text.contains("<<AZ>>") || text.contains("<<AVAILABILITY_ZONE>>");
        let has_misindented_term = path.ends_with("api/workloadspread/workloadspread.yaml");
        assert_eq!(remarks.len(), usize::from(has_unfilled_zone || has_misindented_term), "{path:?}: {remarks:?}");
    }
}
