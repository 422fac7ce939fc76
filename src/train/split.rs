//! The holdout.

use rand::seq::SliceRandom;

use crate::data::Labels;
use crate::random::{Purpose, stream};

/// The training rows and the holdout, which takes `share` of each class but never a class's last row.
pub(super) fn split(labels: &Labels, share: f64, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let mut of_class = vec![Vec::new(); labels.classes.len()];
    labels.of_row.iter().enumerate().for_each(|(row, &class)| of_class[class].push(row));
    let (mut training, mut holdout) = (Vec::new(), Vec::new());
    for (class, mut rows) in of_class.into_iter().enumerate() {
        rows.shuffle(&mut stream(seed, Purpose::Split, class as u64));
        let held = ((share * rows.len() as f64).round() as usize).min(rows.len().saturating_sub(1));
        holdout.extend(rows.drain(..held));
        training.extend(rows);
    }
    training.sort_unstable();
    holdout.sort_unstable();
    (training, holdout)
}
