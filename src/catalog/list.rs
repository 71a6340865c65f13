//! `catalog list`: the instance types that pass some filters, in some order.

use std::cmp::Ordering;

use itertools::Itertools;
use serde::Serialize;

use super::{Supply, overlay::matches, resolve::resolve_pools, sizing::GPUS};
use crate::{
    Error, Result, Settings,
    api::{
        CapacityType, Expression, InstanceCatalog, InstanceType, Labels, Money, Operator, Quantity, Resource, Str, keys,
    },
    input::Objects,
};

/// Which instance types to list, and in what order.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ListOptions {
    /// Only types with one of these names, where * stands for any text: m7*,*.large
    #[arg(long = "name", value_name = "PATTERN", value_delimiter = ',')]
    pub names: Vec<String>,
    /// Only this architecture
    #[arg(long, value_parser = ["amd64", "arm64"])]
    pub arch: Option<String>,
    /// Only offerings in these zones
    #[arg(long, value_delimiter = ',')]
    pub zone: Vec<Str>,
    /// Only offerings of these capacity types
    #[arg(long, value_delimiter = ',')]
    pub capacity_type: Vec<CapacityType>,
    /// Only types with at least this many CPUs
    #[arg(long, value_name = "QUANTITY")]
    pub min_cpu: Option<Quantity>,
    /// Only types sold with at least this much memory, such as 16Gi
    #[arg(long, value_name = "QUANTITY")]
    pub min_memory: Option<Quantity>,
    /// Only types with at least this many GPUs
    #[arg(long, value_name = "COUNT")]
    pub min_gpu: Option<u32>,
    /// Only types with this label: KEY, KEY=A,B, KEY!=A,B, KEY>N or KEY<N. May be repeated
    #[arg(long = "label", short = 'l', value_name = "SELECTOR", value_parser = parse_selector)]
    pub labels: Vec<Expression>,
    /// Only what this NodePool can launch, sized by its node class
    #[arg(long, value_name = "NAME")]
    pub node_pool: Option<Str>,
    /// The order, smallest first
    #[arg(long, value_enum, default_value_t)]
    pub sort: SortKey,
    /// Largest first
    #[arg(long)]
    pub reverse: bool,
    /// Only the first so many
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<usize>,
}

/// What a listing is sorted by. A price is the lowest on-demand one that is listed, or else the lowest of any kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum SortKey {
    /// The name
    #[default]
    Name,
    /// The hourly price
    Price,
    /// The number of CPUs
    Cpu,
    /// The memory
    Memory,
    /// The number of GPUs
    Gpu,
    /// The number of pods
    Pods,
    /// The price of one CPU
    PricePerCpu,
    /// The price of one GiB of memory
    PricePerMemory,
}

/// The types that can be launched and pass the filters. What was assumed is in the [`Supply`].
pub fn list(objects: &Objects, settings: &Settings, options: &ListOptions) -> Result<(InstanceCatalog, Supply)> {
    let zones = if options.zone.is_empty() { &settings.zones } else { &options.zone };
    let settings = Settings { zones: zones.clone(), ..settings.clone() };
    let (supply, pool_requirements) = supply_for(options.node_pool.as_deref(), objects, &settings)?;
    let menu = &supply.menus[supply.pools[0].menu];
    let requirements = options.requirements(&menu.zones).chain(pool_requirements).collect_vec();
    let no_labels = Labels::default();

    let mut types = menu.catalog.instance_types.iter().filter(|it| options.admits(it)).cloned().collect_vec();
    for it in &mut types {
        let mut offerings = std::mem::take(&mut it.offerings);
        offerings.retain(|offering| {
            offering.available && requirements.iter().all(|rule| matches(rule, &no_labels, it, offering))
        });
        it.offerings = offerings;
    }
    types.retain(|it| !it.offerings.is_empty());
    types.sort_by(|a, b| {
        let order = options.sort.measure(a).total_cmp(&options.sort.measure(b)).then_with(|| a.name.cmp(&b.name));
        if options.reverse { Ordering::reverse(order) } else { order }
    });
    types.truncate(options.limit.unwrap_or(usize::MAX));
    let InstanceCatalog { metadata, notes, embedded, .. } = &*menu.catalog;
    let listed = InstanceCatalog {
        metadata: metadata.clone(),
        notes: notes.clone(),
        embedded: *embedded,
        instance_types: types,
    };
    Ok((listed, supply))
}

/// A supply of one pool, and those of its requirements that bear on types and offerings.
fn supply_for(pool: Option<&str>, objects: &Objects, settings: &Settings) -> Result<(Supply, Vec<Expression>)> {
    let Some(name) = pool else {
        let mut supply = resolve_pools(Vec::new(), objects, settings)?;
        supply.assumptions.retain(|it| !it.starts_with(super::resolve::NO_NODE_POOL));
        return Ok((supply, Vec::new()));
    };
    let pool = objects.node_pools.get("", name).ok_or_else(|| {
        let known = objects.node_pools.iter().map(|pool| &pool.metadata.name).join(", ");
        Error::Usage(format!(
            "the inputs have no NodePool {name}; they have {}",
            if known.is_empty() { "none" } else { &known }
        ))
    })?;
    let supply = resolve_pools(vec![pool.clone()], objects, settings)?;
    if let Some(reason) = &supply.pools[0].unusable {
        return Err(Error::Usage(format!("{} launches nothing: {reason}", pool.id())));
    }
    let core =
        [keys::INSTANCE_TYPE, keys::ZONE, keys::REGION, keys::CAPACITY_TYPE, keys::ARCH, keys::OS, keys::WINDOWS_BUILD];
    let of_labels = pool.spec.template.metadata.labels.iter().map(|(key, value)| one_of(key, [value.as_str()]));
    let requirements = pool.spec.template.spec.requirements.iter().cloned().chain(of_labels);
    let requirements =
        requirements.filter(|it| core.contains(&it.key.as_str()) || supply.provider_keys.contains(&it.key)).collect();
    Ok((supply, requirements))
}

/// A catalog with its `apiVersion` and `kind`, so that what is written is an input again.
pub fn document(catalog: &InstanceCatalog) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a> {
        api_version: String,
        kind: &'static str,
        metadata: &'a crate::api::ObjectMeta,
        notes: &'a [String],
        embedded: bool,
        instance_types: &'a [InstanceType],
    }
    let (InstanceCatalog { metadata, notes, embedded, instance_types }, kind) = (catalog, InstanceCatalog::KIND);
    Document { api_version: kind.api_version(), kind: kind.name, metadata, notes, embedded: *embedded, instance_types }
}

impl ListOptions {
    fn requirements(&self, zones: &[Str]) -> impl Iterator<Item = Expression> {
        let choices = [
            one_of(keys::ARCH, self.arch.as_deref()),
            one_of(keys::ZONE, zones.iter().map(Str::as_str)),
            one_of(keys::CAPACITY_TYPE, self.capacity_type.iter().map(|it| it.as_str())),
        ];
        choices.into_iter().filter(|it| !it.values.is_empty()).chain(self.labels.iter().cloned())
    }

    fn admits(&self, it: &InstanceType) -> bool {
        (self.names.is_empty() || self.names.iter().any(|pattern| wildmatch::WildMatch::new(pattern).matches(&it.name)))
            && self.min_cpu.is_none_or(|least| it.capacity.amount(keys::CPU) >= least)
            && self.min_memory.is_none_or(|least| it.nominal_memory() >= least)
            && self.min_gpu.is_none_or(|least| it.gpus() >= least.into())
    }
}

impl InstanceType {
    /// The memory that the type is sold with, which is more than a node's capacity.
    pub fn nominal_memory(&self) -> Quantity {
        let of_spec = self.ec2.as_ref().map(|spec| Quantity::from_units(i64::from(spec.memory_mib) << 20));
        of_spec.unwrap_or_else(|| self.capacity.amount(keys::MEMORY))
    }

    /// The number of GPUs, of any maker.
    pub fn gpus(&self) -> i64 {
        GPUS.iter().map(|(_, resource)| self.capacity.amount(resource).units()).fold(0, i64::saturating_add)
    }

    /// The lowest price among the offerings of one capacity type.
    pub fn lowest_price(&self, capacity_type: CapacityType) -> Option<Money> {
        self.offerings.iter().filter(|it| it.capacity_type == capacity_type).map(|it| it.price).min()
    }
}

impl SortKey {
    fn measure(self, it: &InstanceType) -> f64 {
        let lowest = || it.offerings.iter().map(|offering| offering.price).min();
        let price = || it.lowest_price(CapacityType::OnDemand).or_else(lowest).unwrap_or_default().0 as f64;
        let amount = |resource| it.capacity.amount(resource).milli() as f64;
        match self {
            Self::Name => 0.0,
            Self::Price => price(),
            Self::Cpu => amount(keys::CPU),
            Self::Memory => it.nominal_memory().milli() as f64,
            Self::Gpu => it.gpus() as f64,
            Self::Pods => amount(keys::PODS),
            Self::PricePerCpu => price() / amount(keys::CPU),
            Self::PricePerMemory => price() / it.nominal_memory().milli() as f64,
        }
    }
}

fn one_of<'a>(key: &str, values: impl IntoIterator<Item = &'a str>) -> Expression {
    Expression::new(key, Operator::In, values)
}

fn parse_selector(text: &str) -> Result<Expression, String> {
    use Operator::{Exists, Gt, Gte, In, Lt, Lte, NotIn};
    let signs = [("!=", NotIn), (">=", Gte), ("<=", Lte), ("==", In), ("=", In), (">", Gt), ("<", Lt)];
    let split = signs.iter().find_map(|(sign, operator)| Some((text.split_once(sign)?, *operator)));
    let Some(((key, values), operator)) = split else { return Ok(Expression::new(text.trim(), Exists, [""; 0])) };
    let selector = Expression::new(key.trim(), operator, values.split(',').map(str::trim));
    if matches!(operator, In | NotIn) || selector.bound().is_some() {
        Ok(selector)
    } else {
        Err(format!("`{values}` is not a whole number"))
    }
}
