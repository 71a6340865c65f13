//! What an EC2NodeClass makes of an instance type, and when it drifts.

use std::{collections::BTreeMap, sync::Arc};

use nodecast::{
    Settings,
    api::{CapacityType, Ec2NodeClass, InstanceType, Money},
    catalog,
};

use crate::{
    catalog::{allocatable, assert_says, class, of_pool, pool, supply},
    support::objects,
};

fn with_spec(spec: &str) -> String {
    class("default", &format!("spec: {{{spec}}}"))
}

fn launched(spec: &str, name: &str) -> InstanceType {
    of_pool(&supply(&with_spec(spec)), 0, name).clone()
}

#[test]
fn settings_decide_allocatable() {
    let disk =
        |device, more| format!("blockDeviceMappings: [{{deviceName: {device}, ebs: {{volumeSize: 100Gi}}, {more}}}]");
    let rows = [
        ("", "1930m 6903Mi 29 17Gi"),
        ("amiFamily: AL2, kubelet: {maxPods: 110}", "1930m 6903Mi 110 17Gi"),
        ("amiSelectorTerms: [{alias: bottlerocket@latest}], kubelet: {maxPods: 110}", "1930m 6012Mi 110 17Gi"),
        ("kubelet: {podsPerCore: 4}", "1930m 6903Mi 8 17Gi"),
        ("amiFamily: Bottlerocket, kubelet: {podsPerCore: 4}", "1930m 6903Mi 29 17Gi"),
        ("amiFamily: Windows2022", "1930m 6012Mi 110 44Gi"),
        ("kubelet: {kubeReserved: {cpu: 0.5}, systemReserved: {cpu: 100m, memory: 903Mi}}", "1400m 6000Mi 29 17Gi"),
        ("kubelet: {evictionHard: {memory.available: 100%, nodefs.available: 2Gi}}", "1930m 7003Mi 29 17Gi"),
        ("kubelet: {evictionHard: {memory.available: 3Mi, nodefs.available: 50%}}", "1930m 7000Mi 29 9Gi"),
        (&disk("/dev/xvda", ""), "1930m 6903Mi 29 89Gi"),
        (&disk("/dev/xvdb", ""), "1930m 6903Mi 29 17Gi"),
        (&disk("/dev/xvdb", "rootVolume: true"), "1930m 6903Mi 29 89Gi"),
        (&format!("amiFamily: Bottlerocket, {}", disk("/dev/xvdb", "")), "1930m 6903Mi 29 89Gi"),
        (&format!("amiFamily: Custom, {}", disk("/dev/sdz", "")), "1930m 6903Mi 29 89Gi"),
        ("instanceStorePolicy: RAID0", "1930m 6903Mi 29 17Gi"),
    ];
    for (spec, expected) in rows {
        let it = launched(spec, "m5.large");
        assert_eq!(
            ["cpu", "memory", "pods", "ephemeral-storage"].map(|name| allocatable(&it, name)).join(" "),
            expected,
            "{spec}"
        );
    }
    let striped = launched("instanceStorePolicy: RAID0", "m5d.large");
    assert_eq!(striped.capacity.amount("ephemeral-storage").units(), 75_000_000_000);
}

#[test]
fn boot_volumes_and_interfaces_take_attach_slots() {
    let data = "blockDeviceMappings: [{deviceName: /dev/xvdb}]";
    for (spec, name, limit) in [
        ("", "m5.large", 25),
        ("", "m7i.large", 31),
        ("", "m4.large", 38),
        (data, "m7i.large", 30),
        ("amiFamily: Bottlerocket", "m5.large", 24),
    ] {
        assert_eq!(launched(spec, name).volume_limits.get("ebs.csi.aws.com"), Some(&limit), "{spec} {name}");
    }
}

#[test]
fn a_class_rules_out_the_types_that_it_cannot_launch() {
    let rows = [
        (with_spec("amiFamily: Windows2019"), "m5.large", "m6g.large"),
        (with_spec("connectionTracking: {udpTimeout: 30}"), "m5.large", "m4.large"),
        (with_spec("cpuOptions: {nestedVirtualization: enabled}"), "m8i.large", "m5.large"),
        (with_spec("networkInterfaces: [{deviceIndex: 1, interfaceType: efa-only}]"), "c5n.18xlarge", "m5.large"),
        (
            class(
                "default",
                "status: {amis: [{id: a, requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}",
            ),
            "m6g.large",
            "m5.large",
        ),
    ];
    for (yaml, kept, excluded) in rows {
        let supply = supply(&yaml);
        assert_eq!(
            [kept, excluded].map(|name| of_pool(&supply, 0, name).offerings[0].available),
            [true, false],
            "{yaml}"
        );
    }
}

#[test]
fn labels_follow_the_class_and_the_pool() {
    let windows = launched("amiFamily: Windows2025", "m5.large");
    assert_eq!(windows.labels.text("kubernetes.io/os"), Some("windows"));
    assert_eq!(windows.labels.text("node.kubernetes.io/windows-build"), Some("10.0.26100"));
    assert_eq!(allocatable(&windows, "vpc.amazonaws.com/PrivateIPv4Address"), "9");
    let key = "karpenter.k8s.aws/instance-tenancy";
    let dedicated = supply(&pool("p", &format!("requirements: [{{key: {key}, operator: In, values: [dedicated]}}]")));
    assert_eq!(of_pool(&dedicated, 0, "m5.large").labels.text(key), Some("dedicated"));
}

#[test]
fn a_typo_is_refused_and_cel_is_reported() {
    let rows = [
        ("kubelet: {kubeReserved: {memory: 1GB}}", "spec.kubelet.kubeReserved.memory"),
        ("kubelet: {maxPods: -1}", "spec.kubelet.maxPods"),
        ("kubelet: {evictionHard: {memory.available: 120%}}", "spec.kubelet.evictionHard.memory.available"),
        ("amiSelectorTerms: [{alias: ubuntu@latest}]", "spec.amiSelectorTerms"),
    ];
    for (spec, field) in rows {
        let error = catalog::resolve(&objects(&with_spec(spec)), &Settings::default()).unwrap_err();
        assert_says(&[error.to_string()], &format!("EC2NodeClass/default: {field}:"));
    }
    assert_says(&supply(&with_spec("kubelet: {maxPods: 'vcpus * 10'}")).warnings, "maxPods: CEL is not evaluated");
}

fn read(spec: &str) -> Arc<Ec2NodeClass> {
    objects(&with_spec(spec)).node_classes.get("", "default").unwrap().clone()
}

#[test]
fn drift_names_the_field_that_changed() {
    let rows = [
        ("userData: a", "userData: b", Some("userData")),
        ("amiSelectorTerms: [{alias: al2023@v1}]", "amiSelectorTerms: [{alias: al2023@v2}]", Some("amiSelectorTerms")),
        ("", "kubelet: {cpuCFSQuota: false}", Some("kubelet")),
        ("", "blockDeviceMappings: [{ebs: {iops: 4000}}]", Some("blockDeviceMappings")),
        ("tags: {a: x, b: z}", "tags: {b: z, a: x}", None),
        ("metadataOptions: {httpTokens: required, httpPutResponseHopLimit: 1}", "", None),
        ("amiFamily: AL2023", "", None),
    ];
    for (earlier, later, field) in rows {
        assert_eq!(read(later).drift_from(&read(earlier)), field, "{earlier} to {later}");
    }
}

#[test]
fn user_data_is_saved_as_a_digest_that_reads_back_the_same() {
    let class = read("userData: 'password=hunter2', kubelet: {maxPods: 20}");
    let saved = serde_json::to_string(&class).unwrap();
    assert!(!saved.contains("hunter2"));
    assert_eq!(serde_json::from_str::<Ec2NodeClass>(&saved).unwrap(), *class);
}

#[test]
fn an_apply_keeps_the_status_of_unchanged_selectors() {
    let recorded = class("default", "status: {amis: [{id: ami-1}], subnets: [{zone: eu-west-1a}]}");
    for (change, amis) in [("userData: x", 1), ("amiSelectorTerms: [{id: ami-2}]", 0)] {
        let objects = objects(&(recorded.clone() + &with_spec(change)));
        let class = objects.node_classes.get("", "default").unwrap();
        assert_eq!((class.ami_ids().count(), class.status.subnets.len()), (amis, 1), "{change}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_embedded_catalog_agrees_with_the_provider() {
    let supply = supply("");
    let types: BTreeMap<_, _> =
        supply.menus[0].catalog.instance_types.iter().map(|it| (it.name.as_str(), it)).collect();
    let mut reader = csv::Reader::from_path("../shared/data/aws-us-east-1-expected.csv").unwrap();
    let (mut compared, mut differing) = (0, BTreeMap::<String, Vec<&str>>::new());
    for row in reader.deserialize::<BTreeMap<String, String>>().map(Result::unwrap) {
        let Some(it) = types.get(row["name"].as_str()) else { continue };
        compared += 1;
        for (column, expected) in &row {
            let agrees = match column.split_once(':') {
                Some(("label", "node.kubernetes.io/instance-type")) | Some((_, "vpc.amazonaws.com/pod-eni")) => true,
                Some(("label", key)) => it.labels.text(key).unwrap_or_default() == expected,
                Some((_, name)) => {
                    it.capacity.amount(name) - it.reserved.amount(name) == expected.parse().unwrap_or_default()
                }
                // The provider takes the dedicated price of bare metal.
                None if column.starts_with("on_demand") && !it.name.contains("metal") => {
                    let ours = it.lowest_price(CapacityType::OnDemand);
                    ours.zip(expected.parse().ok()).is_none_or(|(ours, theirs)| ours == Money::from_dollars(theirs))
                }
                None => true,
            };
            if !agrees {
                differing.entry(column.clone()).or_default().push(&it.name);
            }
        }
    }
    println!("{compared} types are in both");
    assert!(compared > 1000);
    for (column, names) in differing {
        println!("{column} differs on {}: {}", names.len(), names.join(" "));
        // The two sources were recorded at different times, and AWS has revised these figures.
        let percent = if column.ends_with("-mhz") || column.ends_with("network-bandwidth") { 10 } else { 1 };
        assert!(names.len() * 100 <= compared * percent, "{column}");
    }
}
