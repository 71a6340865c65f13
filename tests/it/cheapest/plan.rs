//! What `plan` saves, and what it never gives up for that.

use itertools::Itertools;

use super::*;
use crate::support::{random::items, shapes::Shape};

fn cheapest(setting: &[Value], pods: &[Vec<Value>]) -> Plan {
    plan_by(Planner::Cheapest, &[setting, &pods.concat()].concat())
}

/// The new nodes as `pool/type/zone`, sorted.
fn fleet(plan: &Plan) -> Vec<String> {
    plan.new_nodes.iter().map(|it| format!("{}/{}/{}", it.node_pool, it.instance_type, it.zone)).sorted().collect()
}

#[test]
fn two_small_nodes_replace_a_half_empty_large_one() {
    let plan = cheapest(&[catalog(&ladder()), plain_pool()], &[pods("web", 5, 1.0, json!({}))]);
    let optimality = plan.optimality.as_ref().unwrap();
    assert_eq!((plan.hourly_cost, optimality.default_planner.hourly_cost), (dollars(0.3), dollars(0.4)));
    assert!((0.2499..=0.3).contains(&optimality.lower_bound.dollars()));
}

#[test]
fn the_bound_proves_plans_that_cannot_be_full() {
    let apart = affinity("podAntiAffinity", HOSTNAME, "web");
    let rows =
        [("too large to share", pods("web", 6, 5.0, json!({})), 2.4), ("kept apart", pods("web", 7, 0.1, apart), 0.7)];
    for (name, pods, cost) in rows {
        let plan = cheapest(&[catalog(&ladder()), plain_pool()], &[pods]);
        assert_eq!((plan.hourly_cost, plan.optimality.unwrap().gap), (dollars(cost), 0.0), "{name}");
    }
}

#[test]
fn the_spare_pod_of_a_spread_goes_to_the_cheap_zone() {
    let spread = json!({"topologySpreadConstraints": [{
        "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "web"}},
    }]});
    let plan =
        cheapest(&[catalog(&[instance_type("c2", 2, [0.3, 0.2, 0.1])]), plain_pool()], &[pods("web", 4, 2.0, spread)]);
    assert_eq!(fleet(&plan), ["default/c2/a", "default/c2/b", "default/c2/c", "default/c2/c"]);
}

#[test]
fn pods_that_first_fit_strands_are_placed() {
    let in_zone = |zone: &str, mut spec: Value| {
        spec["nodeSelector"] = json!({ZONE: zone});
        spec
    };
    let rows = [
        ("the follower needs another zone", in_zone("c", affinity("podAffinity", ZONE, "first"))),
        ("the rival needs the same zone", in_zone("a", affinity("podAntiAffinity", ZONE, "first"))),
    ];
    for (name, second) in rows {
        let setting = [catalog(&[instance_type("c4", 4, [0.1, 0.2, 0.3])]), plain_pool()];
        let plan = cheapest(&setting, &[pods("first", 1, 3.0, json!({})), pods("second", 1, 2.0, second)]);
        assert_eq!((plan.unschedulable.len(), plan.optimality.unwrap().default_planner.stranded), (0, 1), "{name}");
    }
}

#[test]
fn a_preference_is_kept_at_any_price() {
    let preference = json!({"weight": 1, "preference": {"matchExpressions": [one_of(ZONE, &["c"])]}});
    let spec = json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}});
    let plan =
        cheapest(&[catalog(&[instance_type("c2", 2, [0.1, 0.1, 0.9])]), plain_pool()], &[pods("web", 1, 1.0, spec)]);
    assert_eq!(fleet(&plan), ["default/c2/c"]);
}

#[test]
fn the_heaviest_pool_is_used_and_among_equals_the_cheapest() {
    for (weight, expected) in [(20, "z-dear/c2/c"), (10, "cheap/c2/a")] {
        let setting = [
            catalog(&[instance_type("c2", 2, [0.1, 0.1, 0.9])]),
            pool("z-dear", json!([one_of(ZONE, &["c"])]), json!({"weight": weight})),
            pool("cheap", json!([one_of(ZONE, &["a"])]), json!({"weight": 10})),
        ];
        assert_eq!(fleet(&cheapest(&setting, &[pods("web", 1, 1.0, json!({}))])), [expected]);
    }
}

#[test]
fn limits_and_min_values_hold() {
    let types = [instance_type("c2", 2, [0.1; 3]), instance_type("c4", 4, [0.3; 3]), instance_type("c8", 8, [0.32; 3])];
    let flexible = json!([{"key": "node.kubernetes.io/instance-type", "operator": "Exists", "minValues": 2}]);
    let rows = [
        ("neither", plain_pool(), 6, 0.3),
        ("one node at most", pool("default", json!([]), json!({"limits": {"nodes": 1}})), 6, 0.32),
        ("neither, with more pods", plain_pool(), 8, 0.32),
        ("no load that only c8 holds", pool("default", flexible, json!({})), 8, 0.4),
    ];
    for (name, pool, count, cost) in rows {
        let plan = cheapest(&[catalog(&types), pool], &[pods("web", count, 1.0, json!({}))]);
        assert_eq!((plan.hourly_cost, plan.placements.len()), (dollars(cost), count), "{name}");
    }
}

#[test]
fn a_reservation_is_not_left_idle_for_a_smaller_node() {
    let mut types = ladder();
    types[2]["offerings"][0] =
        json!({"zone": "a", "capacityType": "reserved", "price": 0.4, "reservationId": "cr-1", "count": 1});
    let pool = pool("default", json!([one_of(CAPACITY_TYPE, &["reserved", "on-demand"])]), json!({}));
    let plan = cheapest(&[catalog(&types), pool], &[pods("web", 1, 1.0, json!({}))]);
    assert_eq!(plan.new_nodes.iter().map(|node| &node.capacity_type).collect_vec(), ["reserved"]);
}

#[test]
fn an_unused_commitment_is_no_saving() {
    let billing = json!({
        "apiVersion": "nodecast/v1", "kind": "Billing", "metadata": {"name": "ours"},
        "savingsPlans": [{"hourlyCommitment": 1.0, "discountPercent": 20}],
    });
    let optimality =
        cheapest(&[catalog(&ladder()), plain_pool(), billing], &[pods("web", 5, 1.0, json!({}))]).optimality.unwrap();
    assert_eq!((optimality.default_planner.hourly_saving, optimality.suggestions), (Money::ZERO, vec![]));
}

#[test]
fn a_suggested_patch_gives_its_forecast() {
    let bargain = instance_type("d8", 8, [0.2; 3]);
    let family = pool("default", json!([one_of("karpenter.k8s.aws/instance-family", &["c"])]), json!({}));
    let rows = [
        (ladder(), plain_pool(), 5, "cap nodes at 4 vCPUs"),
        ([ladder(), vec![bargain]].concat(), family, 8, "allow instance-family d too"),
    ];
    for (types, mut pool, count, change) in rows {
        let ask = |planner, pool: &Value| {
            plan_by(planner, &[vec![catalog(&types), pool.clone()], pods("web", count, 1.0, json!({}))].concat())
        };
        let suggestion = ask(Planner::Cheapest, &pool).optimality.unwrap().suggestions.remove(0);
        assert_eq!(
            (&*suggestion.change, suggestion.hourly_cost_before),
            (change, ask(Planner::Stock, &pool).hourly_cost)
        );
        merge(&mut pool["spec"]["template"]["spec"], &suggestion.patch["spec"]["template"]["spec"]);
        assert_eq!(ask(Planner::Stock, &pool).hourly_cost, suggestion.hourly_cost_after);
        assert!(suggestion.hourly_cost_after < suggestion.hourly_cost_before);
    }
}

#[test]
fn nothing_is_suggested_where_karpenter_does_as_well() {
    let plan = cheapest(&[catalog(&ladder()), plain_pool()], &[pods("web", 8, 1.0, json!({}))]);
    assert_eq!(plan.optimality.unwrap().suggestions, []);
}

#[test]
fn a_planted_optimum_is_approached_from_both_sides() {
    let objects = Value::from(Shape::Planted.of(700).items());
    let optimum: f64 = objects[0]["metadata"]["annotations"]["nodecast/optimum"].as_str().unwrap().parse().unwrap();
    let plan = plan_by(Planner::Cheapest, items(&objects));
    assert!((0.9999..=1.0).contains(&(plan.optimality.unwrap().lower_bound.dollars() / optimum)));
    assert!((1.0..1.02).contains(&(plan.hourly_cost.dollars() / optimum)), "{:?} against {optimum}", plan.hourly_cost);
}
