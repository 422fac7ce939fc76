//! Tells the labels of a regression from classes.

use crate::data::Labels;
use crate::words;

/// Says that the labels look like regression, if they are at least `fewest` numbers and do not just count the classes.
pub(crate) fn regression_in(labels: &Labels, fewest: usize) -> Option<String> {
    let numbers = numbers_in(labels)?;
    let are_indices = numbers.iter().all(|value| value.fract() == 0.0 && (0.0..=numbers.len() as f64).contains(value));
    (numbers.len() >= fewest && !are_indices).then(|| like_regression(&numbers))
}

/// The different labels, if all are numbers.
pub(crate) fn numbers_in(labels: &Labels) -> Option<Vec<f64>> {
    let number = |class: &String| class.replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite());
    labels.classes.iter().map(number).collect()
}

pub(crate) fn like_regression(numbers: &[f64]) -> String {
    format!("labels are {} different numbers, so this looks like regression", words::count(numbers.len()))
}
