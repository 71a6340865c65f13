//! Which ordinals a StatefulSet uses.

use std::ops::RangeInclusive;

use crate::api::IntOrString;

/// The integers from a start that are not reserved. Reserved ranges are skipped, never counted out.
#[derive(Clone, Debug, Default)]
pub struct Ordinals {
    start: u64,
    /// Sorted by their start.
    reserved: Vec<RangeInclusive<u64>>,
}

impl Ordinals {
    /// Fails with the position of a malformed entry of `reserveOrdinals`.
    pub fn new(start: u32, reserved: &[IntOrString]) -> Result<Self, usize> {
        let ranges = reserved.iter().enumerate().map(|(at, entry)| range(entry).ok_or(at));
        let mut reserved = ranges.collect::<Result<Vec<_>, _>>()?;
        reserved.sort_by_key(|range| *range.start());
        Ok(Self { start: start.into(), reserved })
    }

    /// Every usable ordinal, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let (mut next, mut reserved) = (self.start, self.reserved.iter().peekable());
        std::iter::repeat_with(move || {
            while let Some(range) = reserved.next_if(|range| *range.start() <= next) {
                next = next.max(range.end() + 1);
            }
            next += 1;
            next - 1
        })
    }
}

fn range(entry: &IntOrString) -> Option<RangeInclusive<u64>> {
    let (first, last): (u32, u32) = match entry {
        IntOrString::Int(ordinal) => u32::try_from(*ordinal).map(|ordinal| (ordinal, ordinal)).ok()?,
        IntOrString::Text(text) => {
            let (first, last) = text.split_once('-')?;
            (first.trim().parse().ok()?, last.trim().parse().ok()?)
        }
    };
    (first <= last).then(|| first.into()..=last.into())
}

/// The ordinal in the name of one of `set`'s pods.
pub fn ordinal_of(pod: &str, set: &str) -> Option<u64> {
    pod.strip_prefix(set)?.strip_prefix('-')?.parse().ok()
}
