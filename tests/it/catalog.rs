//! What NodePools can launch: given catalogs, the embedded one, zones, reservations and overlays.

use std::sync::Arc;

use itertools::Itertools;
use nodecast::{
    Settings,
    api::{CapacityType, InstanceType, Money, Offering, keys},
    catalog::{self, Supply},
};

use crate::support::objects;

pub const TINY: &str = "
---
apiVersion: nodecast/v1
kind: InstanceCatalog
metadata: {name: tiny}
instanceTypes:
- name: c4
  labels: {karpenter.azure.com/sku-family: D}
  capacity: {cpu: 4, memory: 8Gi, pods: 58}
  offerings:
  - {zone: a, capacityType: on-demand, price: 0.20}
  - {zone: b, capacityType: spot, price: 0.10}
  - {zone: a, capacityType: reserved, price: 0.20, reservationId: cr-1, count: 4}
";

pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("\n---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}, {rest}}}\n")
}

pub fn class(name: &str, rest: &str) -> String {
    object("karpenter.k8s.aws/v1", "EC2NodeClass", &format!("name: {name}"), rest)
}

/// A NodePool whose template has this spec.
pub fn pool(name: &str, spec: &str) -> String {
    object(
        "karpenter.sh/v1",
        "NodePool",
        &format!("name: {name}"),
        &format!("spec: {{template: {{spec: {{{spec}}}}}}}"),
    )
}

pub fn pool_of(name: &str, class: &str) -> String {
    pool(name, &format!("nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: {class}}}"))
}

/// An m5.large of the NodePool `default`.
pub fn node(name: &str, zone: &str, labels: &str, rest: &str) -> String {
    let labels =
        format!("karpenter.sh/nodepool: default, {}: m5.large, {}: {zone}, {labels}", keys::INSTANCE_TYPE, keys::ZONE);
    object("v1", "Node", &format!("name: {name}, labels: {{{labels}}}"), rest)
}

#[track_caller]
pub fn supply_with(yaml: &str, settings: &Settings) -> Supply {
    catalog::resolve(&objects(yaml), settings).unwrap()
}

#[track_caller]
pub fn supply(yaml: &str) -> Supply {
    supply_with(yaml, &Settings::default())
}

/// A type as the pool with that index launches it.
#[track_caller]
pub fn of_pool<'a>(supply: &'a Supply, pool: usize, name: &str) -> &'a InstanceType {
    supply.menus[supply.pools[pool].menu].catalog.instance_types.iter().find(|it| it.name == name).unwrap()
}

pub fn allocatable(it: &InstanceType, resource: &str) -> String {
    (it.capacity.amount(resource) - it.reserved.amount(resource)).display(resource).to_string()
}

#[track_caller]
pub fn assert_says(texts: &[String], part: &str) {
    assert!(texts.iter().any(|text| text.contains(part)), "no `{part}` in {texts:#?}");
}

fn gated(gates: &str) -> Settings {
    Settings { gates: gates.parse().unwrap(), ..Settings::default() }
}

fn in_zones(zones: &[&str]) -> Settings {
    Settings { zones: zones.iter().map(|zone| (*zone).into()).collect(), ..Settings::default() }
}

fn reserved(it: &InstanceType) -> Vec<&Offering> {
    it.offerings.iter().filter(|it| it.capacity_type == CapacityType::Reserved).collect()
}

#[test]
fn the_last_given_catalog_is_shared_as_it_is() {
    let objects = objects(&[&TINY.replace("tiny", "earlier"), TINY].concat());
    let supply = catalog::resolve(&objects, &Settings::default()).unwrap();
    assert!(Arc::ptr_eq(&supply.menus[0].catalog, objects.catalogs.get("", "tiny").unwrap()));
    assert!(supply.menus[0].zones.is_empty());
    assert_eq!(supply.provider_keys, ["karpenter.azure.com/sku-family"]);
    assert_says(&supply.assumptions, "a built-in one launches on-demand nodes of any type");
}

#[test]
fn a_faulty_catalog_or_zone_flag_is_refused_by_name() {
    let twice = [TINY, "- {name: c4, capacity: {cpu: 1}}"].concat();
    let rows = [
        (twice.as_str(), Settings::default(), "InstanceCatalog/tiny: instanceTypes[1].name: `c4` is listed twice"),
        (&[TINY, "- {name: c8}"].concat(), Settings::default(), "instanceTypes[1].capacity: is missing"),
        (TINY, in_zones(&["z"]), "--zones names z, but InstanceCatalog/tiny offers a, b"),
    ];
    for (yaml, settings, message) in rows {
        assert_says(&[catalog::resolve(&objects(yaml), &settings).unwrap_err().to_string()], message);
    }
}

#[test]
fn the_embedded_catalog_says_what_is_estimated() {
    let supply = supply("");
    assert!(supply.menus[0].catalog.instance_types.len() > 1000);
    for part in ["as of 2026-02-27", "Spot prices are an estimate", "No NodePool", "EC2NodeClass/default is not among"]
    {
        assert_says(&supply.assumptions, part);
    }
    let prices = of_pool(&supply, 0, "m5.large").offerings.iter().map(|it| it.price.dollars()).collect_vec();
    assert_eq!(prices, [0.096, 0.0384].repeat(3));
    assert_eq!(supply.warnings, [""; 0]);
}

#[test]
fn classes_that_launch_the_same_share_a_menu() {
    let classes =
        [class("a", "spec: {userData: x}"), class("b", "spec: {role: r}"), class("c", "spec: {kubelet: {maxPods: 9}}")];
    let supply = supply(&[classes.concat(), ["a", "b", "c"].map(|name| pool_of(name, name)).concat()].concat());
    assert_eq!(supply.pools.iter().map(|it| it.menu).collect_vec(), [0, 0, 1]);
}

#[test]
fn zones_come_from_the_flag_then_subnets_then_nodes() {
    let subnets = class("default", "status: {subnets: [{zone: us-east-1f}]}");
    let running = node("one", "us-east-1d", "", "");
    let named = pool("p", "requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-west-2a]}]");
    let both = [&*subnets, &running].concat();
    let rows: [(&str, &[&str], &str, &str); 5] = [
        (&both, &["us-east-1b"], "us-east-1b", "us-east-1b us-east-1d"),
        (&both, &[], "us-east-1f", "us-east-1d us-east-1f"),
        (&running, &[], "us-east-1d", "us-east-1d"),
        (&named, &[], "us-west-2a", "us-west-2a"),
        ("", &[], "us-east-1a us-east-1b us-east-1c", "us-east-1a us-east-1b us-east-1c"),
    ];
    for (yaml, flag, launch, priced) in rows {
        let supply = supply_with(yaml, &in_zones(flag));
        assert_eq!(supply.menus[0].zones.join(" "), launch);
        assert_eq!(of_pool(&supply, 0, "m5.large").offerings.iter().map(|it| &it.zone).dedup().join(" "), priced);
    }
}

#[test]
fn a_zone_is_known_by_its_id_before_its_name() {
    // use1-az3 has no Nitro types, whatever an account calls it.
    let supply = supply(&class("default", "status: {subnets: [{zone: us-east-1a, zoneID: use1-az3}]}"));
    assert_eq!(of_pool(&supply, 0, "m5.large").offerings, []);
    assert_eq!(of_pool(&supply, 0, "m4.large").offerings[0].labels.text(keys::ZONE_ID), Some("use1-az3"));
}

#[test]
fn another_region_launches_in_its_own_zones_at_estimated_prices() {
    let supply = supply(&node("one", "eu-west-1b", "topology.k8s.aws/zone-id: euw1-az2", ""));
    let it = of_pool(&supply, 0, "c7g.large");
    assert_eq!(it.labels.text(keys::REGION), Some("eu-west-1"));
    assert_eq!(
        (it.offerings[0].zone.as_str(), it.offerings[0].labels.text(keys::ZONE_ID)),
        ("eu-west-1b", Some("euw1-az2"))
    );
    assert_says(&supply.assumptions, "Prices in eu-west-1 are estimates");
    assert_says(&supply.assumptions, "--region eu-west-1 ec2 describe-spot-price-history");
}

#[test]
fn real_allocatable_is_used_until_the_class_changes() {
    let status = |memory| format!("status: {{capacity: {{memory: 7700Mi}}, allocatable: {{memory: {memory}}}}}");
    let limit = object(
        "storage.k8s.io/v1",
        "CSINode",
        "name: a",
        "spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 24}}]}",
    );
    let nodes = [node("a", "us-east-1a", "", &status("7100Mi")), node("b", "us-east-1a", "", &status("7000Mi")), limit];
    let cluster = [pool_of("default", "default"), class("default", "spec: {}"), nodes.concat()].concat();
    let rows = [
        ("as it runs", String::new(), "7000Mi", 24),
        ("applied again", class("default", "spec: {}"), "7000Mi", 24),
        ("new user data", class("default", "spec: {userData: x}"), "6903Mi", 25),
        ("another class", pool_of("default", "other"), "6903Mi", 25),
    ];
    for (name, change, memory, volumes) in rows {
        let supply = supply(&[&*cluster, &change].concat());
        let it = of_pool(&supply, 0, "m5.large");
        assert_eq!(
            (&*allocatable(it, "memory"), it.volume_limits.get("ebs.csi.aws.com")),
            (memory, Some(&volumes)),
            "{name}"
        );
    }
}

#[test]
fn reservations_have_the_room_that_running_nodes_leave() {
    let status = |more| {
        format!(
            "status: {{capacityReservations: [{{id: cr-1, instanceType: m5.large, availabilityZone: us-east-1a, {more}}}]}}"
        )
    };
    let sized = "default, annotations: {nodecast/reservation-sizes: cr-1=4}";
    let user = node(
        "one",
        "us-east-1a",
        "karpenter.sh/capacity-type: reserved, karpenter.k8s.aws/capacity-reservation-id: cr-1",
        "",
    );
    let rows = [
        ("unused", class("default", &status("")), (Some(1), true)),
        ("in use", class("default", &status("")) + &user, (Some(0), true)),
        ("of a given size", class(sized, &status("")) + &user, (Some(3), true)),
        ("expiring", class("default", &status("state: expiring")), (Some(1), false)),
        ("no longer listed", user.clone(), (Some(0), false)),
    ];
    for (name, yaml, expected) in rows {
        let supply = supply(&yaml);
        let [offering] = reserved(of_pool(&supply, 0, "m5.large"))[..] else { panic!("{name}") };
        assert_eq!(((offering.count, offering.available), offering.price.dollars()), (expected, 0.096), "{name}");
    }
    let off = gated("ReservedCapacity=false");
    assert!(reserved(of_pool(&supply_with(&class("default", &status("")), &off), 0, "m5.large")).is_empty());
    assert_says(
        &supply(&class("default", "spec: {capacityReservationSelectorTerms: [{id: cr-1}]}")).warnings,
        "cannot be resolved offline",
    );
}

#[test]
fn other_providers_need_a_catalog_with_their_labels() {
    let azure = |key| {
        let requirements = format!("requirements: [{{key: karpenter.azure.com/{key}, operator: Exists}}]");
        pool("p", &format!("nodeClassRef: {{group: karpenter.azure.com, kind: AKSNodeClass, name: x}}, {requirements}"))
    };
    let reason = |yaml: String| supply(&yaml).pools[0].unusable.clone();
    assert_eq!(reason(azure("sku-family") + TINY), None);
    assert!(reason(azure("sku-gpu-name") + TINY).unwrap().contains("requires karpenter.azure.com/sku-gpu-name"));
    assert!(reason(azure("sku-family")).unwrap().contains("AKSNodeClass"));
    assert_eq!(reason(pool("p", "nodeClassRef: {group: karpenter.k8s.aws/v1, kind: EC2NodeClass, name: x}")), None);
}

#[test]
fn auto_mode_pools_have_their_own_labels_and_sizes() {
    let supply = supply(&pool("p", "nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}"));
    let it = of_pool(&supply, 0, "m5.4xlarge");
    assert_eq!(it.labels.text("eks.amazonaws.com/instance-cpu"), Some("16"));
    assert_eq!(it.labels.text("eks.amazonaws.com/compute-type"), Some("auto"));
    assert_eq!([allocatable(it, "pods"), allocatable(it, "ephemeral-storage")], ["110", "71Gi"]);
    assert!(it.volume_limits.contains_key("ebs.csi.eks.amazonaws.com"));
    assert!(of_pool(&supply, 0, "t3.small").offerings.iter().all(|it| !it.available));
    assert!(of_pool(&supply, 0, "m4.large").offerings.iter().any(|it| it.available));
    assert!(supply.provider_keys.iter().any(|key| key == "eks.amazonaws.com/instance-gpu-name"));
}

fn overlay(name: &str, spec: &str) -> String {
    object("karpenter.sh/v1alpha1", "NodeOverlay", &format!("name: {name}"), &format!("spec: {{{spec}}}"))
}

#[test]
fn the_heaviest_overlay_sets_each_decision_price() {
    let spot = "requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]";
    let rows = [
        ("percentage", overlay("a", "priceAdjustment: '+50%'"), [Some(0.3), Some(0.15)]),
        ("floored amount", overlay("a", "priceAdjustment: '-0.15'"), [Some(0.05), Some(0.0)]),
        ("one capacity type", overlay("a", &format!("price: '1', {spot}")), [None, Some(1.0)]),
        (
            "no stacking",
            overlay("a", &format!("price: '1', weight: 2, {spot}")) + &overlay("b", "price: '2'"),
            [Some(2.0), Some(1.0)],
        ),
        (
            "a clash drops the earlier name",
            overlay("a", "price: '1'") + &overlay("b", &format!("price: '2', {spot}")),
            [None, Some(2.0)],
        ),
    ];
    for (name, overlays, expected) in rows {
        let supply = supply_with(&(overlays + TINY), &gated("NodeOverlay=true"));
        let offerings = &of_pool(&supply, 0, "c4").offerings;
        assert_eq!([0, 1].map(|index| offerings[index].overlaid_price.map(Money::dollars)), expected, "{name}");
        assert_eq!(offerings[0].price.dollars(), 0.2, "{name}");
    }
}

#[test]
fn an_overlay_adds_capacity_to_its_own_pools_and_only_behind_the_gate() {
    let only_b = "requirements: [{key: karpenter.sh/nodepool, operator: In, values: [b]}]";
    let yaml = [
        TINY,
        &pool("a", ""),
        &pool("b", ""),
        &overlay("huge", &format!("capacity: {{hugepages-2Mi: 1Gi}}, {only_b}")),
    ]
    .concat();
    let sizes =
        |supply: &Supply, pool| ["hugepages-2Mi", "memory"].map(|name| allocatable(of_pool(supply, pool, "c4"), name));
    let (on, off) = (supply_with(&yaml, &gated("NodeOverlay=true")), supply(&yaml));
    assert_eq!([sizes(&on, 0), sizes(&on, 1), sizes(&off, 1)], [["0", "8Gi"], ["1Gi", "7Gi"], ["0", "8Gi"]]);
    assert_says(&off.warnings, "NodeOverlay=true");
}

#[test]
fn a_faulty_overlay_is_refused_by_field() {
    for (spec, field) in [
        ("price: NaN1", "spec.price"),
        ("priceAdjustment: '10%'", "spec.priceAdjustment"),
        ("capacity: {cpu: 1}", "spec.capacity"),
    ] {
        let error = catalog::resolve(&objects(&(overlay("o", spec) + TINY)), &gated("NodeOverlay=true")).unwrap_err();
        assert_says(&[error.to_string()], &format!("NodeOverlay/o: {field}:"));
    }
}
