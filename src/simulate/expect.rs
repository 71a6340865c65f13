//! Holding a run's figures against what its scenario expects.

use serde::Serialize;
use serde_json::Value;

use super::{Failure, Seconds};
use crate::api::{Bounds, Expectations, Expected, ExpectedNow, Levels, Totals};

/// What fails of the expectations for the end.
pub fn at_end(expected: &Expectations, totals: &Totals, levels: &Levels) -> Vec<Failure> {
    [compare(expected, totals, "", None), compare(&expected.at_end, levels, "final.", None)].concat()
}

/// What fails of the expectations for one time.
pub fn now(expected: &ExpectedNow, at: Seconds, totals: &Totals, levels: &Levels) -> Vec<Failure> {
    [compare(expected, totals, "", Some(at)), compare(expected, levels, "", Some(at))].concat()
}

/// Figures and expectations have the same names, which are matched as JSON has them.
fn compare(expected: &impl Serialize, actual: &impl Serialize, prefix: &str, at: Option<Seconds>) -> Vec<Failure> {
    let [expected, actual] =
        [serde_json::to_value(expected), serde_json::to_value(actual)].map(Result::unwrap_or_default);
    let failure = |(name, figure): (&String, &Value)| {
        let actual = figure.as_f64()?;
        let expected = unmet(&Expected::try_from(expected.get(name)?.clone()).ok()?, actual)?;
        Some(Failure { at, figure: format!("{prefix}{name}"), expected, actual })
    };
    actual.as_object().into_iter().flatten().filter_map(failure).collect()
}

/// What was expected, in words, unless it holds.
fn unmet(expected: &Expected, actual: f64) -> Option<String> {
    match *expected {
        Expected::Exactly(number) => (super::meter::rounded(number) != actual).then(|| number.to_string()),
        Expected::Within(Bounds { min: Some(min), max: Some(max) }) => {
            (actual < min || actual > max).then(|| format!("from {min} to {max}"))
        }
        Expected::Within(Bounds { min: Some(min), .. }) => (actual < min).then(|| format!("at least {min}")),
        Expected::Within(Bounds { max, .. }) => max.filter(|max| actual > *max).map(|max| format!("at most {max}")),
    }
}
