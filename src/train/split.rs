//! The holdout.

use std::collections::HashMap;

use rand::seq::SliceRandom;

use crate::data::Labels;
use crate::random::{Purpose, stream};

/// The training rows and the holdout, which takes `share` of each class but never a class's last row.
///
/// Rows with one id, such as a patient's visits, count as one row of their rarest class, and stay together.
pub(super) fn split(labels: &Labels, ids: Option<&[String]>, share: f64, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let (sizes, mut seen) = (super::class_sizes(labels.classes.len(), &labels.of_row), HashMap::new());
    let first_of = |row: usize| match ids.map(|ids| &ids[row]).filter(|id| !id.is_empty()) {
        Some(id) => *seen.entry(id).or_insert(row),
        None => row,
    };
    let (firsts, mut classes) = (Vec::from_iter((0..labels.of_row.len()).map(first_of)), labels.of_row.clone());
    for (&first, &class) in firsts.iter().zip(&labels.of_row) {
        classes[first] = std::cmp::min_by_key(classes[first], class, |&class| sizes[class]);
    }
    let (mut of_class, mut is_held) = (vec![Vec::new(); labels.classes.len()], vec![false; firsts.len()]);
    (0..firsts.len()).filter(|&row| firsts[row] == row).for_each(|row| of_class[classes[row]].push(row));
    for (class, mut rows) in of_class.into_iter().enumerate() {
        rows.shuffle(&mut stream(seed, Purpose::Split, class as u64));
        let held = ((share * rows.len() as f64).round() as usize).min(rows.len().saturating_sub(1));
        rows[..held].iter().for_each(|&row| is_held[row] = true);
    }
    (0..firsts.len()).partition(|&row| !is_held[firsts[row]])
}
