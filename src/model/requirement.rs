//! Set algebra on label values, as in Karpenter's requirements.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Key, NodeLabels, Quirks, Symbols, Value};
use crate::api::{Expression, Operator, Str};

/// A few values of one key.
pub type Values = SmallVec<[Value; 4]>;

/// What one label may be: a finite set or the complement of one, within bounds, and perhaps absent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: Key,
    /// Whether `values` are the ones that are ruled out.
    pub complement: bool,
    /// Whether a node may lack the label.
    pub absent: bool,
    /// Sorted.
    pub values: Values,
    /// Inclusive. Only a complement has them.
    bounds: Option<(i64, i64)>,
}

impl Requirement {
    fn new(key: Key, complement: bool, absent: bool, values: impl IntoIterator<Item = Value>) -> Self {
        let mut values: Values = values.into_iter().collect();
        values.sort_unstable();
        values.dedup();
        Self { key, complement, absent, values, bounds: None }
    }

    pub fn one_of(key: Key, values: impl IntoIterator<Item = Value>) -> Self {
        Self::new(key, false, false, values)
    }

    pub fn none_of(key: Key, values: impl IntoIterator<Item = Value>) -> Self {
        Self::new(key, true, true, values)
    }

    pub fn exists(key: Key) -> Self {
        Self::new(key, true, false, [])
    }

    /// Exactly this value, or no label.
    pub fn exactly(key: Key, value: Option<Value>) -> Self {
        Self::new(key, false, value.is_none(), value)
    }

    pub fn compile(expression: &Expression, symbols: &mut Symbols) -> Self {
        let key = symbols.key(&expression.key);
        let values = expression.values.iter().map(|text| symbols.value(key, text));
        let within = |bounds: fn(i64) -> Option<(i64, i64)>| match expression.bound().and_then(bounds) {
            None => Self::one_of(key, []),
            bounds => Self { bounds, ..Self::exists(key) },
        };
        match expression.operator {
            Operator::In => Self::one_of(key, values),
            Operator::NotIn => Self::none_of(key, values),
            Operator::Exists => Self::exists(key),
            Operator::DoesNotExist => Self::exactly(key, None),
            Operator::Gt => within(|bound| Some((bound.checked_add(1)?, i64::MAX))),
            Operator::Gte => within(|bound| Some((bound, i64::MAX))),
            Operator::Lt => within(|bound| Some((i64::MIN, bound.checked_sub(1)?))),
            Operator::Lte => within(|bound| Some((i64::MIN, bound))),
        }
    }

    pub fn has(&self, value: Value, symbols: &Symbols) -> bool {
        let listed = match self.values.len() {
            ..=8 => self.values.contains(&value),
            _ => self.values.binary_search(&value).is_ok(),
        };
        let in_bounds = |(low, high)| symbols.number(self.key, value).is_some_and(|n| low <= n && n <= high);
        listed != self.complement && self.bounds.is_none_or(in_bounds)
    }

    pub fn admits(&self, value: Option<Value>, symbols: &Symbols) -> bool {
        value.map_or(self.absent, |value| self.has(value, symbols))
    }

    /// Whether no value is allowed, though absence may be.
    pub fn is_valueless(&self) -> bool {
        !self.complement && self.values.is_empty()
    }

    /// The one value that is allowed, if there is just one.
    pub fn single(&self) -> Option<Value> {
        match self.values.as_slice() {
            [only] if !self.complement => Some(*only),
            _ => None,
        }
    }

    /// Whether some node meets both.
    pub fn overlaps(&self, other: &Self, symbols: &Symbols) -> bool {
        (self.absent && other.absent)
            || match (self.complement, other.complement) {
                (false, _) => self.values.iter().any(|value| other.has(*value, symbols)),
                (_, false) => other.values.iter().any(|value| self.has(*value, symbols)),
                _ => self.tighter_bounds(other).is_none_or(|(low, high)| low <= high),
            }
    }

    pub fn intersection(&self, other: &Self, symbols: &Symbols, quirks: &Quirks) -> Self {
        let (key, absent) = (self.key, self.absent && other.absent);
        let common = |listed: &Self, test: &Self| {
            Self::new(key, false, absent, listed.values.iter().copied().filter(|value| test.has(*value, symbols)))
        };
        let mut both = match (self.complement, other.complement, self.tighter_bounds(other)) {
            (false, ..) => common(self, other),
            (_, false, _) => common(other, self),
            (.., Some((low, high))) if low > high => Self::new(key, false, absent, []),
            (.., bounds) => {
                let range = Self { bounds, ..Self::exists(key) };
                let excluded = self.values.iter().chain(&other.values).copied();
                Self { bounds, ..Self::new(key, true, absent, excluded.filter(|value| range.has(*value, symbols))) }
            }
        };
        if quirks.empty_means_absent {
            both.absent = both.complement != both.values.is_empty();
        }
        both
    }

    fn tighter_bounds(&self, other: &Self) -> Option<(i64, i64)> {
        [self.bounds, other.bounds].into_iter().flatten().reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// The label that a new node gets: the first allowed value, or the lowest allowed number.
    pub fn choose(&self, symbols: &Symbols) -> Option<Str> {
        let listed = || self.values.iter().map(|value| symbols.text(self.key, *value));
        if !self.complement {
            return listed().min().cloned();
        }
        let (low, high) = self.bounds.unwrap_or((0, i64::MAX));
        let numbers = (low.max(0).min(high)..=high).map(|number| compact_str::format_compact!("{number}"));
        numbers.into_iter().find(|text| !listed().contains(text))
    }

    /// The requirement as a user would write it.
    pub fn describe(&self, symbols: &Symbols) -> String {
        let name = symbols.name(self.key);
        let texts = self.values.iter().map(|value| symbols.text(self.key, *value)).sorted().collect_vec();
        let list = crate::wording::list(&texts, 6);
        let range = match self.bounds {
            None => String::new(),
            Some((i64::MIN, high)) => format!(" <= {high}"),
            Some((low, i64::MAX)) => format!(" >= {low}"),
            Some((low, high)) => format!(" from {low} to {high}"),
        };
        match (self.complement, texts.len()) {
            (false, 0) if self.absent => format!("no {name} label"),
            (false, 0) => format!("{name} to meet terms that contradict each other"),
            (false, 1) => format!("{name}={list}"),
            (false, _) => format!("{name} in [{list}]"),
            (true, 0) if range.is_empty() => format!("a {name} label"),
            (true, 0) => format!("{name}{range}"),
            (true, _) => format!("{name}{range} not in [{list}]"),
        }
    }
}

/// Requirements on distinct keys that must all hold, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requirements(Vec<Requirement>);

impl Requirements {
    pub fn iter(&self) -> std::slice::Iter<'_, Requirement> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: Key) -> Option<&Requirement> {
        self.0.iter().find(|requirement| requirement.key == key)
    }

    /// Whether `value` is not ruled out.
    pub fn allows(&self, key: Key, value: Value, symbols: &Symbols) -> bool {
        self.get(key).is_none_or(|requirement| requirement.has(value, symbols))
    }

    pub fn add(&mut self, requirement: &Requirement, symbols: &Symbols, quirks: &Quirks) {
        match self.0.binary_search_by_key(&requirement.key, |known| known.key) {
            Ok(index) => self.0[index] = self.0[index].intersection(requirement, symbols, quirks),
            Err(index) => self.0.insert(index, requirement.clone()),
        }
    }

    /// The first requirement that a node with these labels fails.
    pub fn unmet_by(&self, labels: &NodeLabels, symbols: &Symbols) -> Option<&Requirement> {
        self.0.iter().find(|requirement| !requirement.admits(labels.get(requirement.key), symbols))
    }

    /// Whether a node launched under these requirements can meet `wanted`.
    /// It has no label that they do not mention, other than the provider's.
    pub fn can_meet(&self, wanted: &Requirement, symbols: &Symbols) -> bool {
        match self.get(wanted.key) {
            Some(own) => own.overlaps(wanted, symbols),
            None => wanted.absent || symbols.is_well_known(wanted.key),
        }
    }
}

impl From<Requirement> for Requirements {
    fn from(requirement: Requirement) -> Self {
        Self(vec![requirement])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Labels;

    /// Every operator crossed with every other: the algebra agrees with evaluating both on each label.
    #[test]
    fn intersection_admits_what_both_admit() {
        use Operator::*;
        let rows: [(Operator, &[&str]); 10] = [
            (In, &["1", "x"]),
            (In, &["3"]),
            (NotIn, &["1"]),
            (NotIn, &["3", "x"]),
            (Exists, &[]),
            (DoesNotExist, &[]),
            (Gt, &["1"]),
            (Lt, &["2"]),
            (Gte, &["3"]),
            (Lte, &["3"]),
        ];
        let expressions = rows.map(|(operator, values)| Expression::new("k", operator, values.iter().copied()));
        let mut symbols = Symbols::new(&[]);
        let key = symbols.key("k");
        for (a, b) in expressions.iter().cartesian_product(&expressions) {
            let (left, right) = (Requirement::compile(a, &mut symbols), Requirement::compile(b, &mut symbols));
            let both = left.intersection(&right, &symbols, &Quirks::NONE);
            let mut some = false;
            for text in [None, Some("0"), Some("1"), Some("2"), Some("3"), Some("4"), Some("x")] {
                let labels: Labels = text.map(|text| ("k", Str::from(text))).into_iter().collect();
                let expected = a.matches(&labels) && b.matches(&labels);
                let value = text.map(|text| symbols.value(key, text));
                assert_eq!(both.admits(value, &symbols), expected, "{a:?} {b:?} {text:?}");
                some |= expected;
            }
            assert_eq!(left.overlaps(&right, &symbols), some, "{a:?} {b:?}");
        }
    }
}
