//! From each row's value of a measure to a mean, and to a verdict on whether another entry does better.

use std::collections::BTreeMap;

use crate::numeric::mean_and_deviation;
use crate::results::Estimate;
use crate::settings::Measure;

/// A smaller lead than this is not worth calling one, however certain it is.
const LEAST_LEAD: f64 = 0.01;

/// For each measure, the value of each row that has one.
pub(super) type RowValues = BTreeMap<Measure, Vec<Option<f64>>>;

pub(super) fn estimates(own: &RowValues, all: &[RowValues]) -> BTreeMap<Measure, Estimate> {
    let estimate = |(&measure, values): (&Measure, &Vec<Option<f64>>)| {
        let (mean, error, rows) = mean_and_error(values.iter().flatten().copied())?;
        let is_beaten = all.iter().filter_map(|other| other.get(&measure)).any(|other| {
            let sign = if measure.should_be_high() { 1.0 } else { -1.0 };
            let leads = values.iter().zip(other).filter_map(|(&own, &other)| Some(sign * (other? - own?)));
            mean_and_error(leads)
                .is_some_and(|(lead, error, _)| error.is_some_and(|error| lead > LEAST_LEAD.max(2.0 * error)))
        });
        Some((measure, Estimate { mean, error, rows, is_beaten }))
    };
    own.iter().filter_map(estimate).collect()
}

fn mean_and_error(values: impl Iterator<Item = f64>) -> Option<(f64, Option<f64>, usize)> {
    let values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    let (mean, deviation) = mean_and_deviation(&values)?;
    Some((mean, deviation.map(|deviation| deviation / (values.len() as f64).sqrt()), values.len()))
}
