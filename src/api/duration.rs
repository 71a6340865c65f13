//! Durations as Karpenter's resources write them.

use std::{fmt, str::FromStr};

use jiff::SignedDuration;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Str;

/// A Go duration such as `1h30m`, or `Never`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Duration {
    After(SignedDuration),
    Never,
}

impl Duration {
    pub fn finite(self) -> Option<SignedDuration> {
        match self {
            Self::After(duration) => Some(duration),
            Self::Never => None,
        }
    }
}

impl Default for Duration {
    fn default() -> Self {
        Self::After(SignedDuration::ZERO)
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "Never" => Ok(Self::Never),
            "0" => Ok(Self::default()),
            _ => (text.parse().ok().filter(|duration: &SignedDuration| !duration.is_negative()).map(Self::After))
                .ok_or_else(|| format!("`{text}` is not a duration, such as 30s, 1h30m or Never")),
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(duration) => f.write_str(&format!("{duration:#}").replace(' ', "")),
            Self::Never => f.write_str("Never"),
        }
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Str::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
