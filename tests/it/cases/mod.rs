//! Runs `tests/cases/*.yaml` against the binary. `tests/cases/README.md` describes them.

mod shorthand;

use std::{collections::BTreeMap, fs, path::Path};

use itertools::Itertools;
use rayon::prelude::*;
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use shorthand::{Words, elements, plain};

use crate::commands::nodecast;

/// The lists that must be empty in every result, unless the case says what is in them.
const TROUBLE: &str = "unschedulable overcommitted violations refused newlyUnschedulable newlyOvercommitted";

/// Each command line, and what its result must have.
type Runs = BTreeMap<String, BTreeMap<String, Value>>;

#[derive(Deserialize)]
struct Case {
    given: Value,
    change: Option<Value>,
    base: Option<Value>,
    #[serde(flatten)]
    runs: Runs,
}

impl Case {
    fn faults(&self, words: &Words, folder: &Path) -> Vec<String> {
        let write = |name: &str, objects: Vec<Value>| {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            fs::write(folder.join(name), list.to_string()).unwrap();
        };
        let given = elements(words.expand(&self.given));
        let same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"]["name"] == b["metadata"]["name"];
        let world =
            elements(words.expand(&words.world)).into_iter().filter(|it| !given.iter().any(|own| same(it, own)));
        write("given.json", world.chain(given.clone()).collect());
        let mut inputs = vec!["given.json".to_owned()];
        for (name, objects) in [("change", &self.change), ("base", &self.base)] {
            objects.iter().for_each(|objects| write(&format!("{name}.json"), elements(words.expand(objects))));
            inputs.extend(objects.as_ref().map(|_| format!("--{name}={name}.json")));
        }
        check(&self.runs, &inputs.join(" "), folder)
    }
}

fn check(runs: &Runs, inputs: &str, folder: &Path) -> Vec<String> {
    let mut faults = Vec::new();
    for (command, expected) in runs {
        let mut expected = expected.clone();
        let (then, saved) = (expected.remove("then"), format!("after{}.json", inputs.len()));
        let clock = if command.contains("--now") { "" } else { "--now 2027-01-04T12:00:00Z" };
        let save = then.as_ref().map_or(String::new(), |_| format!("--save {saved}"));
        let ran = nodecast(folder, &format!("{command} {inputs} -o json {clock} {save}"));
        let mut result = serde_json::from_str(&ran.stdout).unwrap_or(json!({}));
        (result["status"], result["stderr"]) = (ran.status.into(), ran.stderr.as_str().into());
        expected.entry("status".into()).or_insert(0.into());
        for list in TROUBLE.split(' ') {
            if !expected.keys().any(|path| path.starts_with(list)) {
                expected.insert(list.into(), json!([]));
            }
        }
        for (path, wanted) in &expected {
            let found = select(&result, path);
            if !agrees(&found, wanted, path.ends_with(" inOrder")) {
                faults.push(format!("{command}: {path} is {}, not {wanted} {}", json!(found), ran.stderr.trim()));
            }
        }
        let later = then.map(|runs| check(&serde_json::from_value(runs).unwrap(), &saved, folder));
        faults.extend(later.into_iter().flatten().map(|fault| format!("after {command}, {fault}")));
    }
    faults
}

/// Follows fields through lists.
fn select(result: &Value, path: &str) -> Vec<Value> {
    path.split(' ').fold(vec![result.clone()], |found, step| match (step, step.split_once('=')) {
        ("inOrder", _) => found,
        ("count", _) => vec![found.len().into()],
        ("distinct", _) => found.into_iter().unique().collect(),
        ("first", _) => found.into_iter().take(1).collect(),
        ("last", _) => found.into_iter().next_back().into_iter().collect(),
        (_, Some((field, value))) => found.into_iter().filter(|it| plain(&it[field]) == value).collect(),
        (field, None) => found.iter().filter_map(|it| it.get(field).cloned()).flat_map(elements).collect(),
    })
}

fn agrees(found: &[Value], wanted: &Value, in_order: bool) -> bool {
    if let Some(pattern) = wanted.as_str().and_then(|text| text.strip_prefix('~')) {
        return Regex::new(pattern).unwrap().is_match(&found.iter().map(plain).join("\n"));
    }
    let texts = |values: &[Value]| {
        let texts = values.iter().map(|it| it.as_f64().map_or_else(|| plain(it), |number| number.to_string()));
        if in_order { texts.collect_vec() } else { texts.sorted().collect() }
    };
    texts(found) == texts(&elements(wanted.clone()))
}

#[test]
fn every_case_holds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let words = Words::read(&fs::read_to_string(root.join("common/words.yaml")).unwrap());
    let only = std::env::var("CASE").unwrap_or_default();
    let files = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path());
    let mut cases = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "yaml")).sorted() {
        for (index, text) in fs::read_to_string(&file).unwrap().split("\n---\n").enumerate() {
            let name = format!("{}-{}", file.file_stem().unwrap().display(), index + 1);
            let title = format!("{name} {}", text.lines().next().unwrap());
            cases.extend(title.contains(&only).then(|| (name, title, text.to_owned())));
        }
    }
    assert!(!cases.is_empty(), "no case matches {only:?}");
    let failure = |(name, title, text): &(String, String, String)| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cases").join(name);
        fs::create_dir_all(&folder).unwrap();
        let faults = match words.parse::<Case>(text) {
            Ok(case) if case.runs.is_empty() => vec!["it runs nothing".into()],
            Ok(case) => case.faults(&words, &folder),
            Err(error) => vec![error],
        };
        (!faults.is_empty()).then(|| format!("{title}\n    {}", faults.join("\n    ")))
    };
    let failures: Vec<String> = cases.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}
