//! Kubernetes quantities, parsed exactly.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Map, MapValue, keys};

/// Quantities by resource name.
pub type ResourceList = Map<Quantity>;

/// An amount in thousandths, rounded away from zero and capped at 2^63 - 1 units, as the API server stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Quantity(i128);

const MAX_MILLI: i128 = i64::MAX as i128 * 1000;
const DECIMAL: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub fn from_milli(milli: i128) -> Self {
        Self(milli.clamp(-MAX_MILLI, MAX_MILLI))
    }

    pub fn from_units(units: i64) -> Self {
        Self::from_milli(i128::from(units) * 1000)
    }

    pub fn milli(self) -> i128 {
        self.0
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        match i64::try_from(self.0) {
            // 128-bit division is slow, and this runs for every pod.
            Ok(milli) => milli / 1000 + i64::from(milli % 1000 > 0),
            Err(_) => (self.0 / 1000 + i128::from(self.0 % 1000 > 0)) as i64,
        }
    }

    /// The canonical spelling: with a binary suffix if the resource is counted in bytes and one fits.
    pub fn display(self, resource: &str) -> impl fmt::Display + Serialize + use<> {
        let bytes = resource.ends_with(keys::MEMORY)
            || resource.ends_with(keys::STORAGE)
            || resource.contains(keys::HUGEPAGES_PREFIX);
        Spelling { milli: self.0, bytes }
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_milli(self.0 + other.0)
    }
}

impl std::ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_milli(self.0 - other.0)
    }
}

struct Spelling {
    milli: i128,
    bytes: bool,
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.milli == 0 {
            return f.write_str("0");
        }
        let reduce = |mut number: i128, base: i128, suffixes: &'static [&'static str]| {
            let mut step = 0;
            while step + 1 < suffixes.len() && number % base == 0 {
                (number, step) = (number / base, step + 1);
            }
            (number, suffixes[step])
        };
        let decimal = reduce(self.milli, 1000, &DECIMAL);
        let binary = (self.bytes && self.milli % 1_024_000 == 0).then(|| reduce(self.milli / 1_024_000, 1024, &BINARY));
        // 1000Mi is also 1048576k, and 128M is also 125000Ki: the smaller number is the one that was meant.
        let (number, suffix) = binary.filter(|binary| binary.0.abs() <= decimal.0.abs()).unwrap_or(decimal);
        write!(f, "{number}{suffix}")
    }
}

impl Serialize for Spelling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim()).ok_or_else(|| format!("`{text}` is not a quantity, such as 250m, 2 or 512Mi"))
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (number, suffix) = unsigned.split_at(unsigned.bytes().take_while(|b| matches!(b, b'0'..=b'9' | b'.')).count());
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if text.is_empty() || fraction.contains('.') {
        return None;
    }
    let (twos, tens) = scale(suffix)?;
    let mut exponent = tens + 3 - fraction.len() as i64;
    // Digits are kept while they fit once scaled: at least twenty. Those beyond only round up.
    let room = (u128::MAX >> twos) >> 4;
    let (mut digits, mut inexact) = (0u128, false);
    for digit in whole.bytes().chain(fraction.bytes()).map(|byte| u128::from(byte - b'0')) {
        if digits < room {
            digits = digits * 10 + digit;
        } else {
            (exponent, inexact) = (exponent + 1, inexact || digit > 0);
        }
    }
    let scaled = (digits + u128::from(inexact)) << twos;
    let power = 10u128.saturating_pow(exponent.unsigned_abs().min(40) as u32);
    let milli = if exponent >= 0 { scaled.saturating_mul(power) } else { scaled.div_ceil(power) };
    let milli = milli.min(MAX_MILLI as u128) as i128;
    Some(Quantity(if text.starts_with('-') { -milli } else { milli }))
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    if let Some(step) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, 3 * step as i64 - 3));
    }
    if let Some(step) = BINARY.iter().position(|known| *known == suffix) {
        return Some((10 * step as u32 + 10, 0));
    }
    match suffix {
        "n" => Some((0, -9)),
        "u" => Some((0, -6)),
        _ => Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())),
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.display(keys::MEMORY).serialize(serializer)
    }
}

impl MapValue for Quantity {
    fn under(&self, key: &str) -> impl Serialize {
        self.display(key)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrNumber)
    }
}

struct TextOrNumber;

impl de::Visitor<'_> for TextOrNumber {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity, such as 250m, 2 or 512Mi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        match text.parse().map_err(E::custom)? {
            Quantity(..0) => Err(E::custom(format_args!("`{text}` is negative"))),
            quantity => Ok(quantity),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        Ok(Quantity::from_milli(i128::from(number) * 1000))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }
}

impl ResourceList {
    /// The quantity of a resource, which is zero where it is not listed.
    pub fn amount(&self, resource: &str) -> Quantity {
        self.get(resource).copied().unwrap_or_default()
    }

    /// Combines both lists resource by resource, taking a missing one as zero.
    pub fn merge(&self, other: &Self, combine: impl Fn(Quantity, Quantity) -> Quantity) -> Self {
        let names = self.keys().chain(other.keys().filter(|name| !self.contains_key(name)));
        names.map(|name| (name.clone(), combine(self.amount(name), other.amount(name)))).collect()
    }

    pub fn plus(&self, other: &Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.merge(other, |a, b| a + b),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_spelling_exactly() {
        let rows = [
            (".5", 500),
            ("5.", 5000),
            ("+1", 1000),
            ("007", 7000),
            ("1E", 10i128.pow(21)),
            ("1E3", 1_000_000),
            ("1e-3", 1),
            ("Mi", 0),
            (".", 0),
            (" 1k ", 1_000_000),
            ("0.1Gi", 107_374_182_400),
            ("0.0001", 1),
            ("1n", 1),
            ("1Ei", 1000 << 60),
            ("9Ei", MAX_MILLI),
            ("1e999999", MAX_MILLI),
            ("1e-999999", 1),
            ("1.000000000000000000000000000001", 1001),
            ("-1.5", -1500),
            ("102400000000000001024m", 102_400_000_000_000_001_024),
        ];
        for (text, milli) in rows {
            assert_eq!(text.parse(), Ok(Quantity(milli)), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["1K", "1ki", "1KB", "1 Gi", "1e3Ki", "1e1.5", "", "1.2.3", "é"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn writes_the_canonical_form() {
        let rows = [
            ("memory", "1.5Gi", "1536Mi"),
            ("memory", "128M", "128M"),
            ("memory", "1000Mi", "1000Mi"),
            ("cpu", "1.5", "1500m"),
            ("cpu", "1000m", "1"),
            ("cpu", "1024", "1024"),
            ("pods", "0", "0"),
        ];
        for (resource, text, canonical) in rows {
            assert_eq!(text.parse::<Quantity>().unwrap().display(resource).to_string(), canonical);
        }
    }
}
