//! What holds on random clusters that mix every rule.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::*;
use crate::support::random::{Options, cluster as roll, seeds};

#[test]
fn plan_places_what_the_default_does_for_no_more() {
    let cheaper = seeds(40).filter(|seed| {
        let objects = roll(*seed, Options::mixed(*seed));
        let [ours, default] = [Planner::Cheapest, Planner::Aware].map(|planner| plan_by(planner, &objects));
        let [placed, by_default] =
            [&ours, &default].map(|plan| plan.placements.iter().map(|it| &it.pod).collect::<BTreeSet<_>>());
        assert!(placed.is_superset(&by_default), "seed {seed}");
        assert!(placed != by_default || ours.hourly_cost <= default.hourly_cost, "seed {seed}");
        assert!(ours.violations.is_empty() && ours.overcommitted.len() <= default.overcommitted.len(), "seed {seed}");
        assert!(ours.optimality.as_ref().unwrap().lower_bound <= ours.hourly_cost, "seed {seed}");
        ours.hourly_cost < default.hourly_cost
    });
    let cheaper = cheaper.count();
    eprintln!("cheaper on {cheaper} of {} clusters", seeds(40).count());
    assert!(cheaper * 5 >= seeds(40).count());
}

#[test]
fn consolidate_ends_no_dearer_than_the_default_and_moves_no_pod_twice() {
    for seed in seeds(30) {
        let objects = roll(seed, Options::mixed_running(seed));
        let (ours, default) = (
            consolidate(&objects, None),
            analyse::consolidate(&cluster(&objects, Planner::Aware, Search::default())).result,
        );
        let [pending, by_default] = [&ours, &default].map(|result| result.unschedulable.len());
        assert!((pending, ours.hourly_cost_after) <= (by_default, default.hourly_cost_after), "seed {seed}");
        assert!(ours.optimality.as_ref().unwrap().lower_bound <= ours.hourly_cost_after, "seed {seed}");
        assert!(ours.actions.iter().flat_map(|action| &action.moves).map(|it| &it.pod).all_unique(), "seed {seed}");
        assert!(ours.violations.is_empty(), "seed {seed}");
    }
}

#[test]
fn the_result_is_the_same_on_any_number_of_cores() {
    for seed in seeds(4) {
        let objects = roll(seed, Options::mixed_running(seed));
        let [one, many] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| (plan_by(Planner::Cheapest, &objects), consolidate(&objects, None)))
        });
        assert_eq!(one, many, "seed {seed}");
    }
}
