//! Tells a table's wild cells, such as 999 for a missing value, from the long tail of a skewed column.

use super::Dataset;
use crate::error::Result;

/// A value is wild beyond a gap that is this many times as wide as all the values before it.
const WIDEST_GAP: f64 = 3.0;
/// For a usual code, such as 99 or −999, a smaller gap is enough.
const WIDEST_GAP_TO_CODE: f64 = 1.0;
/// At most one value in this many can be wild at each end of a column.
const RAREST: usize = 10;
/// A column with fewer different values has levels, such as doses, which may lie any distance apart.
const FEWEST_MEASUREMENTS: usize = 10;

/// Each feature's range without its wild cells.
pub(crate) struct Fences(Vec<(f32, f32)>);

impl Fences {
    /// An image or a signal has no wild cells.
    pub fn new(data: &Dataset) -> Self {
        let of_feature = |feature| match data.schema.is_in_table(feature) {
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

pub(super) fn is_code(value: f32) -> bool {
    (1..=7).any(|digits| value.abs() == (10_u32.pow(digits) - 1) as f32)
}

/// Among values that are otherwise never negative, it is no measurement, however near it lies.
fn is_negative_code(value: f32) -> bool {
    value < 0.0 && is_code(value)
}

/// The usual codes that some samples repeat, and that lie far from all of the data's values.
pub(super) fn codes_beside(values: &[f32], data: impl Iterator<Item = f32>) -> Vec<(f32, usize)> {
    let mut codes = lowest(values.iter().copied().filter(|&value| is_code(value)), usize::MAX);
    codes.retain(|&(_, count)| count > 1);
    let (low, high) = data
        .take_while(|_| !codes.is_empty())
        .fold((f32::MAX, f32::MIN), |(low, high), own| (low.min(own), high.max(own)));
    codes.retain(|&(code, _)| {
        is_negative_code(code) && low >= 0.0 || high > low && (low - code).max(code - high) > high - low
    });
    codes
}

/// The smallest different values in rising order, up to `most`, each with its count.
fn lowest(values: impl Iterator<Item = f32>, most: usize) -> Vec<(f32, usize)> {
    let mut lowest = Vec::<(f32, usize)>::new();
    for value in values.filter(|value| value.is_finite()) {
        if lowest.len() == most && value > lowest[most - 1].0 {
            continue;
        }
        let place = lowest.partition_point(|own| own.0 < value);
        match lowest.get_mut(place) {
            Some((own, count)) if *own == value => *count += 1,
            _ => lowest.insert(place, (value, 1)),
        }
        lowest.truncate(most);
    }
    lowest
}

/// The values that repeat far beyond all others, however often, with their counts. Zero is none of them.
pub(super) fn repeated_codes(values: &[f32]) -> Vec<(f32, usize)> {
    const MOST_AT_END: usize = 3;
    let low = lowest(values.iter().copied(), FEWEST_MEASUREMENTS + 2 * MOST_AT_END);
    let mut high = lowest(values.iter().map(|value| -value), MOST_AT_END + 1);
    high.iter_mut().for_each(|(value, _)| *value = -*value);
    let is_usual = |value: f32| is_code(value) || value == -1.0;
    let are_apart = |&(below, above): &(usize, usize)| {
        let (others, span) = (low.len() - below - above, f64::from(high[above].0) - f64::from(low[below].0));
        [(&low, below), (&high, above)].into_iter().filter(|&(_, count)| count > 0).all(|(end, count)| {
            let gap = (f64::from(end[count].0) - f64::from(end[count - 1].0)).abs();
            match end[..count].iter().any(|own| is_usual(own.0)) {
                true if is_negative_code(end[count - 1].0) && end[count].0 >= 0.0 => true,
                true => gap > WIDEST_GAP_TO_CODE * span,
                false => gap > WIDEST_GAP * span && others >= FEWEST_MEASUREMENTS,
            }
        })
    };
    let cuts = (0..=MOST_AT_END).flat_map(|below| (0..=MOST_AT_END).map(move |above| (below, above)));
    let cuts = cuts
        .filter(|&(below, above)| {
            below + above + 2
                <= low.len() + usize::from(above == 0 && low.first().is_some_and(|own| is_negative_code(own.0)))
        })
        .filter(are_apart);
    let (below, above) = cuts.max_by_key(|(below, above)| below + above).unwrap_or_default();
    low[..below].iter().chain(&high[..above]).copied().filter(|&(value, count)| value != 0.0 && count > 1).collect()
}

/// A value of 0 or less that many rows have, well below a column's positive measurements, with its count and the next value.
pub(super) fn low_block(values: &[f32]) -> Option<(f32, usize, f32)> {
    let low = lowest(values.iter().copied(), FEWEST_MEASUREMENTS + 1);
    let [(block @ ..=0.0, count @ 3..), (next @ 0.0.., _), ..] = low[..] else { return None };
    let (gap, step) = (next - block, low[1..].windows(2).map(|pair| pair[1].0 - pair[0].0).reduce(f32::min)?);
    // Amounts that are often truly none, such as a dose, crowd just above their zeros. A small block needs a wider gap.
    let reach = next + gap * if count > values.len() / RAREST { 3.0 } else { 1.5 };
    let near = values.iter().filter(|&&value| value > block && value <= reach).count();
    (low.len() > FEWEST_MEASUREMENTS && gap > 5.0 * step && near > (values.len() - count) / RAREST)
        .then_some((block, count, next))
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

        let repeated =
            |extra: &[f32]| repeated_codes(&Vec::from_iter((40..80).map(|age| age as f32).chain(extra.repeat(30))));
        assert_eq!(repeated(&[-999.0, -888.0, 777.0]), [(-999.0, 30), (-888.0, 30), (777.0, 30)]);
        assert_eq!(repeated(&[-1.0, f32::NAN]), [(-1.0, 30)]);
        assert_eq!(repeated(&[-99.0, 300.0, 250.0, 200.0, 150.0]), [(-99.0, 30)]);
        assert_eq!(repeated_codes(&[1.0, -999.0].repeat(4)), [(-999.0, 4)]);
        assert_eq!(
            codes_beside(&[-99.0, 99.0, 999.0, 20.0].repeat(2), [10.0, 80.0].into_iter()),
            [(-99.0, 2), (999.0, 2)]
        );
        assert!(
            repeated(&[0.0, 150.0]).is_empty() && repeated_codes(&[0.0, 0.5, 1.0, 10.0, 100.0].repeat(9)).is_empty()
        );

        let block =
            |others: fn(f32) -> f32| low_block(&Vec::from_iter((1..200).map(|at| others(at as f32)).chain([0.0; 30])));
        assert_eq!(block(|at| 43.0 + at), Some((0.0, 30, 44.0)));
        assert_eq!((block(|at| at), block(|at| -10.0 * (at / 200.0).ln())), (None, None));

        let cancer = Builtin::Cancer.load(0).unwrap();
        let fences = Fences::new(&cancer);
        assert!(cancer.rows.rows().all(|row| (0..30).all(|feature| !fences.is_wild(feature, row[feature]))));
    }
}
