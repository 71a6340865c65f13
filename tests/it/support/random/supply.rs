//! Instance types and NodePools.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{ARCH, CAPACITY_TYPE, CORES, DRIVER, Dice, FAMILY, INSTANCE_TYPE, ZONE, push, rules::expression};

pub const TEAMS: [&str; 3] = ["red", "green", "blue"];

/// Name, architecture, GiB a core, and the price of a core in ten-thousandths.
const FAMILIES: [(&str, &str, usize, usize); 5] = [
    ("c", "amd64", 2, 425),
    ("m", "amd64", 4, 480),
    ("r", "amd64", 8, 630),
    ("a", "arm64", 4, 385),
    ("g", "amd64", 4, 1315),
];

pub struct Supply {
    pub zones: Vec<&'static str>,
    pub types: Vec<Value>,
    pub pools: Vec<Value>,
}

impl Supply {
    pub fn roll(dice: &mut Dice) -> Self {
        let zones = ["a", "b", "c"][..dice.pick(&[2, 3, 3])].to_vec();
        let mut supply = Self { zones, types: Vec::new(), pools: Vec::new() };
        for family in FAMILIES {
            if family.0 == "m" || dice.chance(0.4) {
                let sizes = [2, 4, 8, 16].into_iter().filter(|cores| *cores == 4 || dice.chance(0.7)).collect_vec();
                sizes.into_iter().for_each(|cores| supply.types.push(supply.instance_type(dice, family, cores)));
            }
        }
        supply.pools = dice.several(1..=3, |dice, index| supply.pool(dice, index));
        supply
    }

    pub fn objects(&self) -> Vec<Value> {
        let catalog = json!({
            "apiVersion": "nodecast/v1", "kind": "InstanceCatalog", "metadata": {"name": "random"},
            "instanceTypes": self.types,
        });
        [vec![catalog], self.pools.clone()].concat()
    }

    /// The values that a label has on the types.
    pub fn values(&self, key: &str) -> Vec<&str> {
        self.types.iter().filter_map(|it| it["labels"][key].as_str()).unique().collect()
    }

    fn instance_type(&self, dice: &mut Dice, family: (&str, &str, usize, usize), cores: usize) -> Value {
        let (family, arch, memory, rate) = family;
        let mut shape = json!({
            "name": format!("{family}{cores}"),
            "labels": {ARCH: arch, FAMILY: family, CORES: cores.to_string()},
            "capacity": {"cpu": cores, "memory": format!("{}Gi", cores * memory), "pods": dice.pick(&[6, 12, 30, 58])},
            "reserved": {"cpu": format!("{}m", dice.pick(&[0, 80, 80])), "memory": "512Mi"},
            "offerings": self.offerings(dice, cores * rate),
        });
        if family == "g" {
            shape["capacity"]["nvidia.com/gpu"] = json!(cores.div_ceil(8));
        }
        if dice.chance(0.6) {
            shape["volumeLimits"] = json!({DRIVER: dice.pick(&[2, 3, 25])});
        }
        shape
    }

    /// On-demand costs the same everywhere, and spot differs by zone.
    fn offerings(&self, dice: &mut Dice, list_price: usize) -> Vec<Value> {
        let price = list_price * dice.pick(&[100, 100, 95, 110]) / 100;
        let zones = if dice.rule(0.1) { dice.some(&self.zones) } else { self.zones.clone() };
        let bought = if dice.rule(0.1) { &["on-demand"][..] } else { &["on-demand", "spot"] };
        let offer = |(zone, bought): (&str, &&str)| {
            let price = if *bought == "spot" { price * dice.within(30..=70) / 100 } else { price };
            let mut offering = json!({"zone": zone, "capacityType": bought, "price": price as f64 / 1e4});
            if dice.rule(0.04) {
                offering["available"] = json!(false);
            }
            offering
        };
        zones.into_iter().cartesian_product(bought).map(offer).collect()
    }

    fn pool(&self, dice: &mut Dice, index: usize) -> Value {
        let mut template = json!({"spec": {
            "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
            "requirements": self.requirements(dice),
        }});
        if dice.rule(0.3) {
            template["metadata"]["labels"]["team"] = json!(dice.pick(&TEAMS));
        } else if dice.rule(0.25) {
            let operator = dice.pick(&["In", "In", "In", "NotIn", "Exists"]);
            push(&mut template["spec"]["requirements"], expression("team", operator, &dice.some(&TEAMS)));
        }
        if dice.rule(if index == 0 { 0.08 } else { 0.3 }) {
            let effect = dice.pick(&["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
            template["spec"]["taints"] = json!([{"key": "dedicated", "value": dice.pick(&TEAMS), "effect": effect}]);
        }
        if dice.rule(0.08) {
            template["spec"]["startupTaints"] = json!([{"key": "starting", "effect": "NoSchedule"}]);
        }
        let mut spec = json!({"template": template, "disruption": disruption(dice)});
        if dice.rule(0.4) {
            spec["weight"] = json!(dice.pick(&[10, 10, 50, 100]));
        }
        if dice.rule(0.2) {
            let cores = dice.pick(&[8, 16, 24, 48]);
            let (cpu, memory) = (json!({"cpu": cores}), json!({"memory": format!("{}Gi", 4 * cores)}));
            spec["limits"] = dice.pick(&[cpu.clone(), cpu, memory, json!({"nodes": cores / 8})]);
        }
        let metadata = json!({"name": format!("pool{index}")});
        json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": spec})
    }

    fn requirements(&self, dice: &mut Dice) -> Vec<Value> {
        let mut all = Vec::new();
        if dice.chance(0.75) {
            let bought = dice.pick(&[&["on-demand"][..], &["on-demand"], &["spot"], &["spot", "on-demand"]]);
            all.push(expression(CAPACITY_TYPE, "In", bought));
        }
        for (key, values) in [(ZONE, self.zones.clone()), (FAMILY, self.values(FAMILY)), (ARCH, self.values(ARCH))] {
            if dice.rule(0.12) {
                all.push(expression(key, "In", &dice.some(&values)));
            } else if dice.rule(0.05) && values.len() > 1 {
                all.push(expression(key, "NotIn", &[dice.pick(&values)]));
            }
        }
        if dice.rule(0.2) {
            let (operator, bound) = dice.pick(&[("Gt", "2"), ("Gte", "4"), ("Lt", "16"), ("Lt", "8"), ("Lte", "8")]);
            all.push(expression(CORES, operator, &[bound]));
        }
        if dice.rule(0.1) {
            let (operator, values) = dice.pick(&[("In", &["1", "2", "3"][..]), ("In", &["2"]), ("Lt", &["4"])]);
            all.push(expression("tier", operator, values));
        }
        if dice.rule(0.1) {
            let key = dice.pick(&[INSTANCE_TYPE, INSTANCE_TYPE, FAMILY, ZONE]);
            all.push(json!({"key": key, "operator": "Exists", "minValues": 2}));
        }
        all
    }
}

fn disruption(dice: &mut Dice) -> Value {
    let mut disruption = json!({"consolidateAfter": if dice.rule(0.1) { dice.pick(&["Never", "5m"]) } else { "0s" }});
    if dice.rule(0.16) {
        disruption["consolidationPolicy"] = json!(dice.pick(&["WhenEmpty", "Balanced"]));
    }
    if dice.chance(0.8) {
        disruption["budgets"] = json!([{"nodes": dice.pick(&["100%", "100%", "100%", "50%", "1", "2"])}]);
    }
    if dice.rule(0.12) {
        let by_reason = json!({"nodes": dice.pick(&["0", "1"]), "reasons": [dice.pick(&["Empty", "Underutilized"])]});
        let window = json!({"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": dice.pick(&["2h", "8h"])});
        push(&mut disruption["budgets"], dice.pick(&[by_reason, window]));
    }
    disruption
}
