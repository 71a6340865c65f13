//! `catalog list` and `catalog import`.

use clap::Parser;
use itertools::Itertools;
use nodecast::{
    Settings,
    api::InstanceCatalog,
    catalog::{self, ImportOptions, ListOptions},
};
use serde_json::{Value, json};

use crate::{
    catalog::{allocatable, assert_says, class, node, of_pool, pool, supply},
    support::objects,
};

#[derive(Parser)]
struct List {
    #[command(flatten)]
    options: ListOptions,
}

fn list(yaml: &str, flags: &str) -> InstanceCatalog {
    let options = List::parse_from(["list"].into_iter().chain(flags.split_whitespace())).options;
    catalog::list(&objects(yaml), &Settings::default(), &options).unwrap().0
}

fn as_input(catalog: &InstanceCatalog) -> String {
    serde_json::to_string(&catalog::document(catalog)).unwrap()
}

/// The supply of a catalog that was written out, with further inputs.
fn given_back(catalog: &InstanceCatalog, yaml: &str) -> catalog::Supply {
    let mut loader = nodecast::input::Loader::onto(objects(yaml), "default");
    loader.load_bytes("catalog.json", as_input(catalog).as_bytes()).unwrap();
    catalog::resolve(&loader.finish().unwrap(), &Settings::default()).unwrap()
}

#[test]
fn list_filters_and_sorts() {
    let small = pool(
        "small",
        "requirements: [{key: karpenter.k8s.aws/instance-memory, operator: Lt, values: ['600']}, {key: team, operator: Exists}]",
    );
    let rows = [
        ("--name m5.*large --min-cpu 48 --sort cpu", "m5.12xlarge m5.16xlarge m5.24xlarge"),
        ("--name m5.* --min-memory 16Gi --sort memory --limit 1", "m5.xlarge"),
        ("--name m6?.large --arch arm64", "m6g.large"),
        ("--name g5.* --min-gpu 4 --sort price --reverse", "g5.48xlarge g5.24xlarge g5.12xlarge"),
        ("--name c5.large,r5.large --sort price-per-memory", "r5.large c5.large"),
        ("--name m4.large,m5.large --zone us-east-1e", "m4.large"),
        ("--name t3.* -l karpenter.k8s.aws/instance-cpu>4", "t3.2xlarge"),
        ("--name t3* --node-pool small", "t3.nano t3a.nano"),
    ];
    for (flags, names) in rows {
        assert_eq!(list(&small, flags).instance_types.iter().map(|it| &it.name).join(" "), names, "{flags}");
    }
    let spot = list("", "--name m5.large --capacity-type spot --zone us-east-1f");
    assert_eq!(spot.instance_types[0].offerings.iter().map(|it| it.price.dollars()).collect_vec(), [0.0384]);
}

#[test]
fn the_listing_given_back_launches_what_the_embedded_catalog_does() {
    let listed = list("", "");
    let bottlerocket = class("default", "spec: {amiFamily: Bottlerocket, kubelet: {maxPods: 50}}");
    for yaml in [String::new(), bottlerocket, node("one", "us-east-1f", "", ""), node("one", "eu-west-1a", "", "")] {
        let [embedded, given] = [supply(&yaml), given_back(&listed, &yaml)].map(|supply| {
            let menu = &supply.menus[0];
            let mut types = menu.catalog.instance_types.clone();
            types.iter_mut().for_each(|it| it.offerings.retain(|offering| menu.zones.contains(&offering.zone)));
            types.retain(|it| !it.offerings.is_empty());
            (supply.pools[0].pool.clone(), menu.zones.clone(), supply.provider_keys, supply.assumptions, types)
        });
        assert!(embedded == given, "{yaml}");
    }
}

fn described(name: &str, arch: &str) -> Value {
    json!({
        "InstanceType": name, "Hypervisor": "nitro", "SupportedUsageClasses": ["on-demand", "spot"],
        "ProcessorInfo": {"SupportedArchitectures": [arch]}, "VCpuInfo": {"DefaultVCpus": 2},
        "MemoryInfo": {"SizeInMiB": 8192}, "InstanceStorageInfo": {"TotalSizeInGB": 75, "NvmeSupport": "required"},
        "GpuInfo": {"Gpus": [{"Name": "T4", "Manufacturer": "NVIDIA", "Count": 1}]},
        "NetworkInfo": {"NetworkCards": [{"MaximumNetworkInterfaces": 3}], "Ipv4AddressesPerInterface": 10},
    })
}

fn offered(zones: &[&str]) -> Value {
    let pairs = ["m5.large", "new1.large", "mac2.metal"].iter().cartesian_product(zones);
    json!({"InstanceTypeOfferings": pairs.map(|(name, zone)| json!({"InstanceType": name, "Location": zone})).collect_vec()})
}

fn spot(product: &str, price: &str, day: u8) -> Value {
    json!({"AvailabilityZone": "eu-west-1a", "InstanceType": "m5.large", "ProductDescription": product,
           "SpotPrice": price, "Timestamp": format!("2026-05-0{day}T00:00:00+00:00")})
}

fn product(system: &str, region: &str, price: &str) -> String {
    let attributes =
        json!({"instanceType": "m5.large", "operatingSystem": system, "regionCode": region, "tenancy": "Shared"});
    json!({"product": {"attributes": attributes}, "terms": {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": price}}}}}}}).to_string()
}

fn import(files: &[String]) -> nodecast::Result<(InstanceCatalog, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    for (index, text) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.json")), text).unwrap();
    }
    catalog::import(&ImportOptions { files: vec![folder.path().into()], region: None })
}

fn answers() -> Vec<String> {
    let first = json!({"InstanceTypes": [described("m5.large", "x86_64")], "NextToken": "more"});
    let second = json!({"InstanceTypes": [described("new1.large", "arm64"), described("mac2.metal", "arm64_mac")]});
    let history = [spot("Linux/UNIX", "0.041000", 2), spot("Linux/UNIX", "0.09", 1), spot("Windows", "0.2", 3)];
    let prices = [
        product("Linux", "eu-west-1", "0.1070000000"),
        product("Windows", "eu-west-1", "0.2"),
        product("Linux", "sa-east-1", "0.3"),
    ];
    vec![
        format!("\u{feff}{first}\n{second}"),
        offered(&["eu-west-1a", "eu-west-1b"]).to_string(),
        json!({"SpotPriceHistory": history}).to_string(),
        json!({"PriceList": prices}).to_string(),
    ]
}

#[test]
fn import_reads_pages_in_any_order_and_node_classes_still_apply() {
    let (imported, warnings) = import(&answers()).unwrap();
    assert_eq!(import(&answers().into_iter().rev().collect_vec()).unwrap().0, imported);
    assert_eq!(warnings, ["Left out for want of a price: new1.large."]);

    let supply = given_back(&imported, &class("default", "spec: {kubelet: {maxPods: 50}, instanceStorePolicy: RAID0}"));
    let it = of_pool(&supply, 0, "m5.large");
    let offerings = it.offerings.iter().map(|it| format!("{} {}", it.zone, it.price.dollars())).join(", ");
    assert_eq!(offerings, "eu-west-1a 0.107, eu-west-1a 0.041, eu-west-1b 0.107");
    assert_eq!(["memory", "pods", "nvidia.com/gpu"].map(|name| allocatable(it, name)), ["6903Mi", "50", "1"]);
    assert_eq!(it.capacity.amount("ephemeral-storage").units(), 75_000_000_000);
    assert_eq!(it.labels.text("topology.kubernetes.io/region"), Some("eu-west-1"));
    assert!(supply.menus[0].zones.is_empty());
    assert_says(&supply.assumptions, "Spot prices are as of 2026-05-02");
}

#[test]
fn import_without_prices_labels_its_estimates() {
    let (imported, _) = import(&answers()[..2]).unwrap();
    assert_eq!(imported.instance_types[0].offerings[0].price.dollars(), 0.096);
    assert_says(&imported.notes, "Elsewhere they are estimates");
    assert_says(&imported.notes, "Spot prices are an estimate");
}

#[test]
fn import_says_what_is_missing_or_wrong() {
    let types = || answers().remove(0);
    let rows = [
        (answers()[1..].to_vec(), "describe-instance-types"),
        (vec![types(), offered(&["eu-west-1"]).to_string()], "--location-type availability-zone"),
        (vec![types(), offered(&["eu-west-1a", "us-west-2a"]).to_string()], "choose one with --region"),
        (vec![types(), "{}".into()], "1.json: has no InstanceTypes"),
        (vec![json!({"SpotPriceHistory": [spot("Linux/UNIX", "-1", 1)]}).to_string()], "m5.large: `-1` is not a price"),
        (
            vec![json!({"InstanceTypes": [{"InstanceType": "x"}]}).to_string()],
            "x: ProcessorInfo.SupportedArchitectures is missing",
        ),
    ];
    for (files, message) in rows {
        assert_says(&[import(&files).unwrap_err().to_string()], message);
    }
}
