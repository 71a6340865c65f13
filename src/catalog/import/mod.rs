//! `catalog import`: an InstanceCatalog from the AWS CLI's own JSON.

mod answers;
mod pages;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use itertools::Itertools;

use self::{answers::Answers, pages::Described};
use super::{
    aws::Shaper,
    embedded,
    sizing::Sizing,
    zones::{Zone, region_of},
};
use crate::{
    Error, Result,
    api::{AmiFamily, CapacityType, InstanceCatalog, InstanceType, Money, Offering, Str},
};

/// What to import.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ImportOptions {
    /// The JSON of the AWS CLI's describe-instance-types, describe-instance-type-offerings,
    /// describe-spot-price-history, get-products and describe-availability-zones: files or folders, in any order
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The region to take, if the files cover several
    #[arg(long)]
    pub region: Option<Str>,
}

/// The commands that make a catalog of a region, one a line.
pub(super) fn commands(region: &str) -> String {
    let filters =
        [("regionCode", region), ("operatingSystem", "Linux"), ("preInstalledSw", "NA"), ("capacitystatus", "Used")];
    let filters = filters.iter().map(|(field, value)| format!("Type=TERM_MATCH,Field={field},Value={value}")).join(" ");
    let ec2 = format!("aws --output json --region {region} ec2");
    format!(
        "  {ec2} describe-instance-types > types.json\n  \
         {ec2} describe-instance-type-offerings --location-type availability-zone > offerings.json\n  \
         {ec2} describe-spot-price-history --product-descriptions Linux/UNIX --start-time $(date -u +%FT%TZ) > spot.json\n  \
         aws --output json --region us-east-1 pricing get-products --service-code AmazonEC2 --filters {filters} > prices.json\n  \
         nodecast catalog import types.json offerings.json spot.json prices.json -o json > catalog.json"
    )
}

/// Builds a catalog, and returns it with warnings of what was left out.
pub fn import(options: &ImportOptions) -> Result<(InstanceCatalog, Vec<String>)> {
    let answers = Answers::read(&options.files)?;
    if answers.types.is_empty() {
        return Err(Error::Usage("the files lack the output of `aws ec2 describe-instance-types`".into()));
    }
    let offered = answers.offered()?;
    let region = region(options.region.as_deref(), offered.values().flatten())?;
    if !answers.on_demand.is_empty()
        && !answers.on_demand.keys().any(|(priced, _)| priced == region || priced.is_empty())
    {
        return Err(Error::Usage(format!("the price list has no Linux on-demand price in {region}")));
    }

    let sizing = Sizing::of(AmiFamily::AL2023);
    let mut shaper = Shaper::new(&sizing, false, Some(region));
    let (mut catalog, mut unpriced) = (InstanceCatalog::default(), Vec::new());
    for (name, described) in &answers.types {
        let zones =
            offered.get(name).into_iter().flatten().filter(|zone| region_of(zone) == Some(region)).collect_vec();
        let Some(spec) = described.spec().filter(|_| !zones.is_empty()) else { continue };
        let offerings = zones.into_iter().flat_map(|zone| offerings(described, zone, region, &answers)).collect_vec();
        if offerings.is_empty() {
            unpriced.push(name);
            continue;
        }
        let bare = InstanceType { name: name.clone(), ec2: Some(Arc::new(spec)), ..Default::default() };
        catalog.instance_types.push(InstanceType { offerings, ..shaper.shape(&bare) });
    }
    if catalog.instance_types.is_empty() {
        return Err(Error::Usage(format!("no instance type in the files is both offered and priced in {region}")));
    }
    catalog.metadata.name = format!("aws-{region}").into();
    catalog.notes = notes(&answers);
    let mut warnings = answers.unfinished();
    if !unpriced.is_empty() {
        warnings.push(format!("Left out for want of a price: {}.", unpriced.iter().join(", ")));
    }
    Ok((catalog, warnings))
}

fn region<'a>(wanted: Option<&'a str>, zones: impl Iterator<Item = &'a Str>) -> Result<&'a str> {
    let found: BTreeSet<&str> = zones.filter_map(|zone| region_of(zone)).collect();
    let names = found.iter().join(", ");
    match (wanted, found.first()) {
        (_, None) => Err(Error::Usage(
            "the files name no zone: add the output of `aws ec2 describe-instance-type-offerings --location-type \
             availability-zone`"
                .into(),
        )),
        (Some(region), _) if found.contains(region) => Ok(region),
        (Some(region), _) => Err(Error::Usage(format!("the files cover {names}, not {region}"))),
        (None, Some(only)) if found.len() == 1 => Ok(only),
        (None, _) => Err(Error::Usage(format!("the files cover {names}: choose one with --region"))),
    }
}

/// A whole kind of price that the files lack is estimated. A single missing price is not.
fn offerings(described: &Described, zone: &Str, region: &str, answers: &Answers) -> Vec<Offering> {
    let name = &described.instance_type;
    let listed = [region, ""].iter().find_map(|region| answers.on_demand.get(&((*region).into(), name.clone())));
    let on_demand = if answers.on_demand.is_empty() { embedded::price(name) } else { listed.map(|it| it.1) };
    let recorded = answers.spot.get(&(name.clone(), zone.clone())).map(|it| it.1);
    let spot = if answers.spot.is_empty() { on_demand.map(embedded::spot_estimate) } else { recorded };
    let template = Zone { name: zone.clone(), id: answers.zone_ids.get(zone).cloned().unwrap_or_default() }.offering();
    let offering = |(capacity_type, price): (CapacityType, Option<Money>)| {
        let price = price.filter(|_| described.is_sold_as(capacity_type.as_str()))?;
        Some(Offering { capacity_type, price, ..template.clone() })
    };
    [(CapacityType::OnDemand, on_demand), (CapacityType::Spot, spot)].into_iter().filter_map(offering).collect()
}

fn notes(answers: &Answers) -> Vec<String> {
    let spot = match answers.spot.values().map(|(time, _)| time).max() {
        Some(newest) => format!("Spot prices are as of {}.", newest.strftime("%F")),
        None => embedded::spot_note(),
    };
    let on_demand =
        answers.on_demand.is_empty().then(|| format!("{} Elsewhere they are estimates.", embedded::on_demand_note()));
    let currency = answers.in_yuan.then(|| "Prices are in CNY, not dollars.".to_owned());
    on_demand.into_iter().chain([spot]).chain(currency).collect()
}
