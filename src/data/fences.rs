//! Tells a table's wild cells, such as 999 for a missing value, from the long tail of a skewed column.

use super::Dataset;
use crate::error::Result;

/// A value is wild beyond a gap that is this many times as wide as all the values before it.
const WIDEST_GAP: f64 = 3.0;
/// For a usual code, such as 99 or −999, a smaller gap is enough.
const WIDEST_GAP_TO_CODE: f64 = 1.0;
/// At most one value in this many can be wild at each end of a column.
const RAREST: usize = 10;

/// Each feature's range without its wild cells.
pub(crate) struct Fences(Vec<(f32, f32)>);

impl Fences {
    /// An image or a signal has no wild cells.
    pub fn new(data: &Dataset) -> Self {
        let of_feature = |feature| match data.schema.kind().has_columns {
            true => tame_range(data.rows.column(feature).collect()),
            false => (f32::NEG_INFINITY, f32::INFINITY),
        };
        Self((0..data.rows.columns()).map(of_feature).collect())
    }

    /// The smallest and the largest of a feature's other values.
    pub(super) fn range(&self, feature: usize) -> (f32, f32) {
        self.0[feature]
    }

    #[inline]
    pub fn is_wild(&self, feature: usize, value: f32) -> bool {
        let (low, high) = self.0[feature];
        value < low || value > high
    }

    /// The mean of some rows without their wild cells. A feature that is wild in all of them gets NaN.
    pub fn mean(&self, data: &Dataset, rows: &[usize]) -> Result<Vec<f32>> {
        let mut sums = vec![(0.0, 0.0); data.rows.columns()];
        data.rows.visit(rows, |row| {
            for (feature, (&value, (sum, count))) in row.iter().zip(&mut sums).enumerate() {
                if !self.is_wild(feature, value) {
                    (*sum, *count) = (*sum + f64::from(value), *count + 1.0);
                }
            }
        })?;
        Ok(sums.into_iter().map(|(sum, count): (f64, f64)| (sum / count) as f32).collect())
    }
}

fn is_code(value: f32) -> bool {
    (1..=7).any(|digits| value.abs() == (10_u32.pow(digits) - 1) as f32)
}

/// A usual code at one end of a column of measurements that is too frequent to be a wild cell, with its count.
pub(super) fn frequent_code(values: &[f32]) -> Option<(f32, usize)> {
    let column = values.iter().copied();
    let ends = |values: &mut dyn Iterator<Item = f32>| {
        values.fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
    };
    let codes = ends(&mut column.clone()).map(|end| Some(end).filter(|&end| is_code(end) && end.abs() > 9.0));
    codes.into_iter().flatten().find_map(|code| {
        let others = || column.clone().filter(|value| !codes.contains(&Some(*value)));
        let ([low, high], count) = (ends(&mut others()), column.clone().filter(|&value| value == code).count());
        let is_far = f64::from((low - code).max(code - high)) > WIDEST_GAP_TO_CODE * f64::from(high - low);
        (low < high && is_far && count > (values.len() / RAREST).max(2)).then_some((code, count))
    })
}

fn tame_range(mut values: Vec<f32>) -> (f32, f32) {
    let (tail, top) = (values.len() / RAREST, values.len() - 1 - values.len() / RAREST);
    // Only the two ends need to be in order.
    values.select_nth_unstable_by(tail, f32::total_cmp).0.sort_unstable_by(f32::total_cmp);
    if top > tail {
        values[tail + 1..].select_nth_unstable_by(top - tail - 1, f32::total_cmp).2.sort_unstable_by(f32::total_cmp);
    }
    (last_tame(values[top], values[..=tail].iter().rev()), last_tame(values[tail], values[top..].iter()))
}

/// Goes outward through one end of a column, whose ordinary values reach back to `far_end`.
fn last_tame<'a>(far_end: f32, outward: impl Iterator<Item = &'a f32>) -> f32 {
    let distance = |a: f32, b: f32| (f64::from(a) - f64::from(b)).abs();
    let mut distinct: Vec<f32> = outward.copied().collect();
    // Many different values beyond a gap are a second group of rows, and neither codes nor slips of the pen.
    let most_wild = (distinct.len() / RAREST).max(3);
    distinct.dedup();
    let is_before_gap = |&place: &usize| {
        let span = distance(distinct[place], far_end);
        span > 0.0
            && distance(distinct[place + 1], distinct[place])
                > span * if is_code(distinct[place + 1]) { WIDEST_GAP_TO_CODE } else { WIDEST_GAP }
    };
    let last = distinct.len() - 1;
    distinct[(last.saturating_sub(most_wild)..last).find(is_before_gap).unwrap_or(last)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Builtin;

    #[test]
    fn codes_are_wild_and_long_tails_are_not() {
        let with = |extra: &[f32]| tame_range((0..100).map(|value| value as f32).chain(extra.to_vec()).collect());
        assert_eq!(with(&[999.0, 999.0, -999.0]), (0.0, 99.0));
        assert_eq!((with(&[-99.0]), with(&[-98.0])), ((0.0, 99.0), (-98.0, 99.0)));
        assert_eq!(with(&[150.0, 300.0, 700.0]), (0.0, 700.0));
        assert_eq!(tame_range([vec![0.0; 99], vec![1.0]].concat()), (0.0, 1.0));
        assert_eq!(tame_range([vec![0.0; 80], vec![1.0; 19], vec![9.0]].concat()), (0.0, 1.0));

        let cancer = Builtin::Cancer.load(0).unwrap();
        let fences = Fences::new(&cancer);
        assert!(cancer.rows.rows().all(|row| (0..30).all(|feature| !fences.is_wild(feature, row[feature]))));
    }
}
