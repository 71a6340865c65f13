//! Seeded random tests of the parsers that are our own. `PROPTEST_CASES` makes them run longer.

use itertools::Itertools;
use nodecast::api::{Duration, Quantity};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    "{", "}", "[", "]", ",", ": ", "\"", "'", "\\", "\n", "\r", "\n- ", "\n---\n", "\n...\n", "\nitems:\n", "&a ", "*a",
    "<<: ", "null", "-1", "1e999", "99999999999999999999", "é", "\u{feff}", "{{", "|", "#", "!!str ", "? ", "\t",
];

fn damaged(text: &str, edits: &[(Index, usize, Index)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, cut, splinter) in edits {
        let at = at.index(bytes.len());
        bytes.splice(at..bytes.len().min(at + cut), splinter.get(SPLINTERS).bytes());
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, usize, Index)>> {
    prop::collection::vec((any::<Index>(), 0..4usize, any::<Index>()), 1..3)
}

fn outcome(bytes: &[u8]) -> Option<Vec<Object>> {
    load_bytes(bytes).ok().map(|objects| objects.iter().collect())
}

const ITEMS: &str = "\
- apiVersion: v1
  kind: Node
  metadata:
    name: n
    labels: &a {zone: a}
  spec:
    taints:
    - key: |
        - text
      effect: NoSchedule
- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: *a, priority: 1}}
";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_quantity_survives_being_written(text in r"[+-]?[0-9]{0,25}(\.[0-9]{0,25})?([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]{1,11})?") {
        if let Ok(quantity) = text.parse::<Quantity>() {
            for resource in ["cpu", "memory"] {
                prop_assert_eq!(quantity.display(resource).to_string().parse(), Ok(quantity));
            }
        }
    }

    #[test]
    fn a_quantity_is_exact(thousandths in 0..4_000_000i128, step in 0..4usize) {
        let text = format!("{}.{:03}{}", thousandths / 1000, thousandths % 1000, ["", "Ki", "Mi", "Gi"][step]);
        prop_assert_eq!(text.parse::<Quantity>().unwrap().milli(), thousandths << (10 * step));
    }

    #[test]
    fn a_duration_survives_being_written(text in r"([0-9]{1,12}(\.[0-9]{1,3})?(h|m|s|ms|us|ns)){1,3}") {
        if let Ok(duration) = text.parse::<Duration>() {
            prop_assert_eq!(duration.to_string().parse(), Ok(duration));
        }
    }

    #[test]
    fn a_damaged_file_loads_or_is_refused_by_name(edits in edits()) {
        for text in [ITEMS, include_str!("../../fixtures/snapshot-v1.json")] {
            if let Err(error) = load_bytes(damaged(text, &edits)) {
                prop_assert!(error.to_string().starts_with("input: "));
            }
        }
    }

    #[test]
    fn a_yaml_list_reads_the_same_whole_and_in_pieces(edits in edits()) {
        let items = damaged(ITEMS, &edits);
        let padded = |length| {
            let padding = format!("- {{apiVersion: v1, kind: Secret}} #{}\n", "x".repeat(length));
            [b"items:\n", padding.as_bytes(), &items, b"\nkind: List\n"].concat()
        };
        prop_assert_eq!(outcome(&padded(40_000)), outcome(&padded(0)));
    }

    #[test]
    fn json_reads_the_same_small_and_large(edits in edits()) {
        let items = include_str!("../../fixtures/snapshot-v1.json").lines().filter(|line| line.contains(r#""kind":"Pod""#));
        let text = damaged(&format!("{} null]}}", items.format("")), &edits);
        let padded = |length| [br#"{"kind": "List", "items": ["#, &text[..], &vec![b' '; length]].concat();
        if serde_json::from_slice::<Value>(&padded(0)).is_ok() {
            prop_assert_eq!(outcome(&padded(1 << 20)), outcome(&padded(0)));
        }
    }
}
