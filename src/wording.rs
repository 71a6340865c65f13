//! Small pieces of English that messages share.

use std::fmt::Display;

use itertools::Itertools;

use crate::api::{Money, Quantity, ResourceList, keys};

/// `1,141`.
pub fn number(number: usize) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// `1 pod`, `2 pods`.
pub fn count(how_many: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many), if how_many == 1 { "" } else { "s" })
}

/// `a, b and 3 more`.
pub fn list(items: &[impl Display], most: usize) -> String {
    match items.len().checked_sub(most) {
        None | Some(0) => items.iter().join(", "),
        Some(rest) => format!("{} and {} more", items[..most].iter().join(", "), number(rest)),
    }
}

/// `Did you mean a?` if one of the known names is near, and otherwise what there is.
pub fn suggestion(written: &str, known: &[impl Display]) -> String {
    let likeness =
        |name: &String| strsim::normalized_damerau_levenshtein(&written.to_lowercase(), &name.to_lowercase());
    match known.iter().map(ToString::to_string).rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) >= 0.5 => format!("Did you mean {nearest}?"),
        Some(_) => format!("The choices are {}", list(known, 25)),
        None => "There are none".into(),
    }
}

/// A quantity rounded for reading: `3.92` cpus or `14.1Gi`, where the exact form would be `3920m` or `14436Mi`.
pub fn rounded(resource: &str, quantity: Quantity) -> String {
    let units = quantity.milli() as f64 / 1000.0;
    let trimmed = |number: f64, places: usize| {
        format!("{number:.places$}").trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let exact = quantity.display(resource).to_string();
    let bytes = resource == keys::MEMORY || resource.ends_with(keys::STORAGE);
    let scale = [("Ti", 40), ("Gi", 30), ("Mi", 20)].into_iter().find(|(_, bits)| units.abs() >= (1u64 << bits) as f64);
    match scale {
        Some((suffix, bits)) if bytes => trimmed(units / (1u64 << bits) as f64, 2) + suffix,
        _ if resource == keys::CPU && units.abs() >= 1.0 => trimmed(units, 3),
        _ => exact,
    }
}

/// How the name of a driver's attach slots begins, among resources.
pub const ATTACH_SLOTS: &str = "attachable-volumes-csi-";

/// `cpu 500m, memory 1Gi`.
pub fn resources(list: &ResourceList) -> String {
    let amount = |(name, quantity): (&str, &Quantity)| match name.strip_prefix(ATTACH_SLOTS) {
        Some(driver) => format!("{} of {driver}", count(quantity.units() as usize, "attach slot")),
        None => format!("{name} {}", rounded(name, *quantity)),
    };
    list.iter().map(|(name, quantity)| amount((name, quantity))).join(", ")
}

/// `$0.0960` or `$12.35`, for an hourly price.
pub fn dollars(money: Money) -> String {
    let (sign, amount) = (if money < Money::ZERO { "-" } else { "" }, money.dollars().abs());
    if amount < 10.0 { format!("{sign}${amount:.4}") } else { format!("{sign}${amount:.2}") }
}

/// `$1,234`, for what an hourly price comes to in a month.
pub fn monthly(money: Money) -> String {
    let (sign, amount) = (if money < Money::ZERO { "-" } else { "" }, money.monthly().abs());
    if amount < 100.0 { format!("{sign}${amount:.2}") } else { format!("{sign}${}", number(amount.round() as usize)) }
}
