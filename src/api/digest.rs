//! A stand-in for a value that only matters when it changes.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A 64-bit FNV-1a hash of any value, taken as it is read. One that is read back stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest(u64);

const PREFIX: &str = "digest:";

impl Digest {
    pub fn of(mut value: Value) -> Self {
        value.sort_all_objects();
        if let Value::Array(terms) = &mut value {
            terms.sort_by_cached_key(Value::to_string);
        }
        match value.to_string().as_str() {
            "null" | "\"\"" | "[]" | "{}" => Self::default(),
            text => Self(
                text.bytes()
                    .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)),
            ),
        }
    }

    /// Whether the value was given.
    pub fn is_set(self) -> bool {
        self != Self::default()
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{PREFIX}{:016x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let saved = value.as_str().and_then(|text| u64::from_str_radix(text.strip_prefix(PREFIX)?, 16).ok());
        Ok(saved.map_or_else(|| Self::of(value), Self))
    }
}
