//! The revised simplex method, for callers that make up their columns as they go.
//!
//! Column generation needs the duals after every pivot, which the LP crates that build without a C toolchain do not give.

const TINY: f64 = 1e-9;

/// One row, and the column that satisfies it at the start.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The coefficient of its slack.
    slack: f64,
    cost: f64,
}

impl Row {
    /// Columns must add up to at most one.
    pub const AT_MOST_ONE: Self = Self { slack: 1.0, cost: 0.0 };

    /// Columns must add up to at least one, which can always be had at this cost.
    pub fn at_least_one(cost: f64) -> Self {
        Self { slack: -1.0, cost }
    }
}

/// A basis of a program that minimises cost.
#[derive(Clone, Debug)]
pub struct Simplex {
    rows: Vec<Row>,
    /// The inverse of the basis, row by row.
    inverse: Vec<f64>,
    levels: Vec<f64>,
    /// What the caller calls each basic column.
    tags: Vec<Option<usize>>,
    pub duals: Vec<f64>,
}

impl Simplex {
    pub fn new(rows: Vec<Row>) -> Self {
        let count = rows.len();
        let mut inverse = vec![0.0; count * count];
        inverse.iter_mut().step_by(count + 1).for_each(|diagonal| *diagonal = 1.0);
        let duals = rows.iter().map(|row| row.cost).collect();
        Self { rows, inverse, levels: vec![1.0; count], tags: vec![None; count], duals }
    }

    /// The tagged columns of the solution, and how much of each it takes.
    pub fn solution(&self) -> impl Iterator<Item = (usize, f64)> {
        self.tags.iter().zip(&self.levels).filter_map(|(tag, level)| Some(((*tag)?, *level)))
    }

    /// Brings in a column that lowers the cost, then any slack that does. Returns whether it did.
    pub fn enter(&mut self, column: &[(usize, f64)], cost: f64, tag: Option<usize>) -> bool {
        let entered = self.pivot(column, cost, tag);
        for _ in 0..self.rows.len() {
            let Some(row) = (0..self.rows.len()).find(|row| self.duals[*row] * self.rows[*row].slack > TINY) else {
                break;
            };
            self.pivot(&[(row, self.rows[row].slack)], 0.0, None);
        }
        entered
    }

    fn pivot(&mut self, column: &[(usize, f64)], cost: f64, tag: Option<usize>) -> bool {
        let count = self.rows.len();
        let times_column = |row: &[f64]| column.iter().map(|(at, amount)| row[*at] * amount).sum::<f64>();
        let reduced = cost - times_column(&self.duals);
        let direction: Vec<f64> = self.inverse.chunks_exact(count).map(times_column).collect();
        // The tolerance settles ties in favour of the largest pivot, which keeps the inverse accurate.
        let ratio = |row: &usize| (self.levels[*row] + TINY) / direction[*row];
        let leaving = (0..count).filter(|row| direction[*row] > TINY).min_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let Some(leaving) = leaving.filter(|_| reduced < 0.0) else { return false };
        let step = self.levels[leaving] / direction[leaving];
        let pivot: Vec<f64> =
            self.inverse[leaving * count..][..count].iter().map(|it| it / direction[leaving]).collect();
        for ((row, level), factor) in self.inverse.chunks_exact_mut(count).zip(&mut self.levels).zip(&direction) {
            if *factor != 0.0 {
                row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
                *level = (*level - factor * step).max(0.0);
            }
        }
        self.inverse[leaving * count..][..count].copy_from_slice(&pivot);
        self.duals.iter_mut().zip(&pivot).for_each(|(dual, pivot)| *dual += reduced * pivot);
        (self.levels[leaving], self.tags[leaving]) = (step, tag);
        true
    }
}
