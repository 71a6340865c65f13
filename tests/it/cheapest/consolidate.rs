//! The replacements that Karpenter cannot make, and the migration that reaches them.

use itertools::Itertools;

use super::*;

fn sold_as(capacity_type: &str, mut instance_type: Value) -> Value {
    instance_type["offerings"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|it| it["capacityType"] = capacity_type.into());
    instance_type
}

/// Six c8 nodes, which hold from one to six pods of one core.
fn sparse(pool: Value) -> Vec<Value> {
    let nodes = (1..=6).flat_map(|count| {
        running(&format!("n{count}"), &ladder()[2], pods(&format!("app{count}"), count, 1.0, json!({})))
    });
    [catalog(&ladder()), pool].into_iter().chain(nodes).collect()
}

#[test]
fn each_saving_names_the_rule_that_hides_it_from_karpenter() {
    let [c2, c4, c8] = &ladder()[..] else { unreachable!() };
    let (spot2, spot8) = (sold_as("spot", c2.clone()), sold_as("spot", c8.clone()));
    let rows = [
        ([c8, c4, c2], vec![3.0, 2.0], 0.3, "SeveralReplacements"),
        ([&spot8, c4, &spot2], vec![1.0], 0.1, "SpotToSpotDisabled"),
        ([&spot8, c4, c2], vec![1.0], 0.1, "SpotOnlyBySpot"),
    ];
    for (types, sizes, cost, rule) in rows {
        let residents =
            sizes.iter().enumerate().flat_map(|(index, cpu)| pods(&format!("app{index}"), 1, *cpu, json!({})));
        let objects =
            [vec![catalog(&types.map(Value::clone)), plain_pool()], running("n1", types[0], residents.collect())];
        let result = consolidate(&objects.concat(), None);
        let rules =
            result.actions.iter().map(|action| action.beyond_karpenter.as_ref().map(|it| it.kind)).collect_vec();
        assert_eq!((result.hourly_cost_after, rules), (dollars(cost), vec![Some(rule)]));
    }
}

#[test]
fn nobody_is_evicted_for_nothing() {
    let nodes = ["n1", "n2"].map(|name| running(name, &ladder()[1], pods(name, 4, 1.0, json!({}))));
    let result = consolidate(&[vec![catalog(&ladder()), plain_pool()], nodes.concat()].concat(), None);
    assert_eq!((result.actions.len(), result.optimality.unwrap().gap), (0, 0.0));
}

#[test]
fn waves_keep_to_the_budget() {
    let one_at_a_time = json!({"disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "1"}]}});
    let result = consolidate(&sparse(pool("default", json!([]), one_at_a_time)), None);
    assert_eq!(result.hourly_cost_after, dollars(1.1));
    assert!(result.actions.iter().flat_map(|action| action.remove.iter().map(|_| action.wave)).all_unique());
}

#[test]
fn the_cap_holds_and_each_stage_can_be_had_with_it() {
    let stages = consolidate(&sparse(plain_pool()), None).optimality.unwrap().tradeoff;
    assert!(stages.len() > 2, "{stages:?}");
    for stage in stages {
        let capped = consolidate(&sparse(plain_pool()), Some(stage.evictions));
        assert!(capped.evictions() <= stage.evictions && capped.hourly_cost_after <= stage.hourly_cost, "{stage:?}");
    }
    let held = consolidate(&sparse(plain_pool()), Some(0));
    assert_eq!((held.evictions(), held.kept[0].blockers[0].kind), (0, "MaxEvictions"));
}

#[test]
fn a_blocked_node_stays_and_counts_in_the_bound() {
    let mut protected = pods("db", 1, 1.0, json!({}));
    protected[0]["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    let nodes = [running("n1", &ladder()[2], protected), running("n2", &ladder()[2], pods("web", 3, 1.0, json!({})))];
    let result = consolidate(&[vec![catalog(&ladder()), plain_pool()], nodes.concat()].concat(), None);
    assert_eq!(
        result.kept.iter().map(|kept| (&*kept.node, kept.blockers[0].kind)).collect_vec(),
        [("n1", "DoNotDisrupt")]
    );
    assert_eq!(result.optimality.unwrap().lower_bound, dollars(0.4));
}

#[test]
fn a_drifted_node_is_replaced_even_at_a_loss() {
    let pool = pool("default", json!([one_of("node.kubernetes.io/instance-type", &["c4"])]), json!({}));
    let objects = [vec![catalog(&ladder()), pool], running("n1", &ladder()[0], pods("web", 1, 1.0, json!({})))];
    let result = consolidate(&objects.concat(), None);
    assert_eq!((result.hourly_cost_after, format!("{:?}", result.actions[0].reason)), (dollars(0.2), "Drifted".into()));
}
