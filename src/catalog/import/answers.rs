//! Gathers the pages of the AWS CLI's answers, whatever order they come in.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::pages::{Described, Offered, Page, Product, SpotPrice};
use crate::{
    Error, Result,
    api::{Money, Str},
    catalog::zones::region_of,
};

/// Everything that the files say.
#[derive(Default)]
pub struct Answers {
    pub types: BTreeMap<Str, Described>,
    offered: Vec<Offered>,
    /// By region and type: whether the price is the dedicated one, which wins, and the price.
    pub on_demand: BTreeMap<(Str, Str), (bool, Money)>,
    /// By type and zone: the newest price, and its time.
    pub spot: BTreeMap<(Str, Str), (Timestamp, Money)>,
    /// By zone name.
    pub zone_ids: BTreeMap<Str, Str>,
    pub in_yuan: bool,
    /// For each command, whether its last page was among the files.
    finished: BTreeMap<&'static str, bool>,
}

impl Answers {
    /// Reads files, and the JSON files of folders. A file may hold several pages.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut answers = Self::default();
        for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()) {
            let entry = entry.map_err(|error| Error::Usage(error.to_string()))?;
            let wanted = entry.depth() == 0 || entry.path().extension().is_some_and(|it| it == "json");
            if wanted && !entry.path().is_dir() {
                answers.read_file(entry.path())?;
            }
        }
        Ok(answers)
    }

    fn read_file(&mut self, path: &Path) -> Result<()> {
        let file = path.display().to_string();
        let bytes = std::fs::read(path).map_err(|source| Error::Io { file: file.clone(), source })?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let added = if text.trim().is_empty() {
            Err("is empty".into())
        } else {
            serde_json::Deserializer::from_str(&text).into_iter().try_for_each(|page| {
                self.add(page.map_err(|error| format!("is not the JSON output of the AWS CLI: {error}"))?)
            })
        };
        added.map_err(|problem| Error::File { file, problem })
    }

    fn add(&mut self, page: Page) -> Result<(), String> {
        let command = match page {
            Page { instance_types: Some(_), .. } => "describe-instance-types",
            Page { instance_type_offerings: Some(_), .. } => "describe-instance-type-offerings",
            Page { spot_price_history: Some(_), .. } => "describe-spot-price-history",
            Page { price_list: Some(_), .. } => "get-products",
            Page { availability_zones: Some(_), .. } => "describe-availability-zones",
            _ => {
                return Err(
                    "has no InstanceTypes, InstanceTypeOfferings, SpotPriceHistory, PriceList or AvailabilityZones"
                        .into(),
                );
            }
        };
        *self.finished.entry(command).or_default() |= page.next_token.is_none_or(|token| token.is_empty());
        self.offered.extend(page.instance_type_offerings.into_iter().flatten());
        self.zone_ids.extend(page.availability_zones.into_iter().flatten().map(|it| (it.zone_name, it.zone_id)));
        page.instance_types.into_iter().flatten().try_for_each(|it| self.add_type(it))?;
        page.spot_price_history.into_iter().flatten().try_for_each(|it| self.add_spot_price(it))?;
        page.price_list.iter().flatten().enumerate().try_for_each(|(index, text)| {
            self.add_product(text).map_err(|problem| format!("PriceList[{index}]: {problem}"))
        })
    }

    fn add_type(&mut self, it: Described) -> Result<(), String> {
        let required = [
            ("InstanceType", it.instance_type.is_empty()),
            ("ProcessorInfo.SupportedArchitectures", it.processor_info.supported_architectures.is_empty()),
            ("VCpuInfo.DefaultVCpus", it.v_cpu_info.default_v_cpus == 0),
            ("MemoryInfo.SizeInMiB", it.memory_info.size_in_mi_b == 0),
            ("NetworkInfo.Ipv4AddressesPerInterface", it.network_info.ipv4_addresses_per_interface == 0),
        ];
        if let Some((field, _)) = required.iter().find(|(_, missing)| *missing) {
            return Err(format!("InstanceTypes: {}: {field} is missing", it.instance_type));
        }
        self.types.insert(it.instance_type.clone(), it);
        Ok(())
    }

    fn add_spot_price(&mut self, it: SpotPrice) -> Result<(), String> {
        if !it.availability_zone_id.is_empty() {
            self.zone_ids.insert(it.availability_zone.clone(), it.availability_zone_id);
        }
        if it.product_description.starts_with("Linux/UNIX") {
            let price = price(&it.spot_price)
                .map_err(|problem| format!("SpotPriceHistory: {}: {problem}", it.instance_type))?;
            keep_greatest(&mut self.spot, (it.instance_type, it.availability_zone), (it.timestamp, price));
        }
        Ok(())
    }

    fn add_product(&mut self, text: &str) -> Result<(), String> {
        let product: Product = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let Some(name) = product.attribute("instanceType").filter(|_| product.is_plain_linux()) else { return Ok(()) };
        let region = product.attribute("regionCode").cloned().unwrap_or_default();
        let dedicated = product.attribute("tenancy").is_some_and(|it| it == "Dedicated");
        for (currency, text) in product.prices() {
            let price = price(text)?;
            if price > Money::ZERO {
                self.in_yuan |= currency == "CNY";
                keep_greatest(&mut self.on_demand, (region.clone(), name.clone()), (dedicated, price));
            }
        }
        Ok(())
    }

    /// The zones of each type. Without offerings by zone, they are those where it has a spot price.
    pub fn offered(&self) -> Result<BTreeMap<Str, BTreeSet<Str>>> {
        let names: BTreeMap<&Str, &Str> = self.zone_ids.iter().map(|(name, id)| (id, name)).collect();
        let mut pairs = Vec::new();
        for Offered { instance_type, location_type, location } in &self.offered {
            if location_type == "availability-zone-id" {
                let problem = || {
                    format!(
                        "no file names the zone {location}: add the output of `aws ec2 describe-availability-zones`"
                    )
                };
                pairs.push((instance_type, *names.get(location).ok_or_else(|| Error::Usage(problem()))?));
            } else if region_of(location) != Some(location) {
                pairs.push((instance_type, location));
            }
        }
        if pairs.is_empty() {
            pairs.extend(self.spot.keys().map(|(name, zone)| (name, zone)));
        }
        let mut zones: BTreeMap<Str, BTreeSet<Str>> = BTreeMap::new();
        for (name, zone) in pairs {
            zones.entry(name.clone()).or_default().insert(zone.clone());
        }
        Ok(zones)
    }

    /// A warning for each answer whose last page is missing.
    pub fn unfinished(&self) -> Vec<String> {
        let commands = self.finished.iter().filter(|(_, finished)| !**finished);
        commands
            .map(|(command, _)| format!("Every page of {command} has a NextToken, so some pages are missing."))
            .collect()
    }
}

fn price(text: &str) -> Result<Money, String> {
    serde_json::from_str(text).map_err(|_| format!("`{text}` is not a price"))
}

fn keep_greatest<K: Ord, V: Ord + Copy>(map: &mut BTreeMap<K, V>, key: K, value: V) {
    map.entry(key).and_modify(|kept| *kept = value.max(*kept)).or_insert(value);
}
