//! Predictions against labels.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::numeric::argmax;
use crate::words::{count, shortened};

/// The most classes that are trained on or measured: the matrix grows with their square.
pub(crate) const MOST_CLASSES: usize = 1_000;
/// The most classes whose matrix is small enough to print.
const MOST_PRINTED_CLASSES: usize = 12;

/// The fewest rows from which a class can be learnt and measured.
pub(crate) const FEWEST_ROWS: usize = 4;

/// The rows of each class.
pub(crate) fn class_sizes(classes: usize, labels: &[usize]) -> Vec<usize> {
    let mut sizes = vec![0; classes];
    labels.iter().for_each(|&class| sizes[class] += 1);
    sizes
}

/// The classes that are far smaller than the largest, though not too small to learn.
pub(crate) fn rare_classes(sizes: &[usize]) -> impl Iterator<Item = usize> {
    let largest = sizes.iter().copied().max().unwrap_or(0);
    (0..sizes.len()).filter(move |&class| (FEWEST_ROWS..=largest / 8).contains(&sizes[class]))
}

/// A class whose rows a model mostly gives to other classes.
pub(crate) struct Missed {
    pub class: usize,
    pub found: usize,
    pub rows: usize,
}

/// A confusion matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Confusion {
    /// `counts[label][prediction]`
    counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub(crate) fn new(classes: usize, labels_and_predictions: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        labels_and_predictions.for_each(|(label, prediction)| counts[label][prediction] += 1);
        Self { counts }
    }

    /// The number of rows.
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }

    /// The share of rows predicted right.
    pub fn accuracy(&self) -> f64 {
        self.classes().map(|class| self.counts[class][class]).sum::<usize>() as f64 / self.total() as f64
    }

    /// For two classes, the F1 of the second. For more, the mean F1 of the classes that occur.
    pub fn f1(&self) -> f64 {
        let occurring = self
            .classes()
            .filter(|&class| (self.counts.len() > 2 || class == 1) && self.labelled(class) + self.predicted(class) > 0);
        mean(occurring.map(|class| {
            2.0 * self.counts[class][class] as f64 / (self.labelled(class) + self.predicted(class)) as f64
        }))
    }

    fn classes(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    fn labelled(&self, class: usize) -> usize {
        self.counts[class].iter().sum()
    }

    pub(crate) fn predicted(&self, class: usize) -> usize {
        self.counts.iter().map(|row| row[class]).sum()
    }

    /// Why the predictions look wrong, if they do. The mean recall judges them, which a rare class does not distort.
    pub(crate) fn doubt(&self, may_be_permuted: bool) -> Option<&'static str> {
        let classes: Vec<usize> = self.classes().filter(|&class| self.labelled(class) > 0).collect();
        let mean_recall = |predicted: &dyn Fn(usize) -> usize| {
            mean(classes.iter().map(|&class| self.counts[class][predicted(class)] as f64 / self.labelled(class) as f64))
        };
        let usual = |class: usize| argmax(&self.counts[class]);
        let is_permuted = may_be_permuted
            && classes.iter().map(|&class| usual(class)).collect::<BTreeSet<_>>().len() == classes.len()
            && classes.iter().any(|&class| usual(class) != class)
            && mean_recall(&usual) > 0.7;
        // At chance a class's recall is the share of all rows that are predicted as it.
        let share = |class: usize| self.predicted(class) as f64 / self.total() as f64;
        let by_chance = mean(classes.iter().map(|&class| share(class)));
        let noise =
            (mean(classes.iter().map(|&class| share(class) * (1.0 - share(class)) / self.labelled(class) as f64))
                / classes.len() as f64)
                .sqrt();
        match classes.len() {
            0 | 1 => (self.accuracy() < 0.5).then_some("wrong for most rows"),
            2 if is_permuted => Some("inverted: its classes seem to be in the other order"),
            _ if is_permuted => Some("what it would be with the classes in another order"),
            _ => (mean_recall(&|class| class) - by_chance < (2.0 * noise).clamp(0.05, 0.2))
                .then_some("at or near chance"),
        }
    }

    /// The rare class of which the smallest share is found, if that is under a quarter.
    pub(crate) fn missed_rare_class(&self) -> Option<Missed> {
        let sizes: Vec<usize> = self.classes().map(|class| self.labelled(class)).collect();
        let of_class = |class: usize| Missed { class, found: self.counts[class][class], rows: sizes[class] };
        // A model that often predicts the class, but for the wrong rows, has another fault.
        let is_missed = |one: &Missed| 4 * one.found < one.rows && self.predicted(one.class) < one.rows;
        rare_classes(&sizes).map(of_class).filter(is_missed).min_by(|a, b| (a.found * b.rows).cmp(&(b.found * a.rows)))
    }

    /// The matrix as text, if it is small.
    pub(crate) fn table(&self, classes: &[String]) -> Option<String> {
        (classes.len() <= MOST_PRINTED_CLASSES).then(|| {
            let names: Vec<String> = classes.iter().map(|class| shortened(class, 14)).collect();
            let width =
                names.iter().map(|name| name.chars().count()).max().unwrap_or(0).max(count(self.total()).len()) + 2;
            let line = |first: &str, cells: Vec<String>| {
                format!("  {first:<18}{}", cells.iter().map(|cell| format!("{cell:>width$}")).collect::<String>())
            };
            let rows =
                names.iter().zip(&self.counts).map(|(name, counts)| line(name, counts.iter().map(count).collect()));
            std::iter::once(line("label \\ predicted", names.clone())).chain(rows).collect::<Vec<_>>().join("\n")
        })
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confusion(counts: &[&[usize]]) -> Confusion {
        Confusion { counts: counts.iter().map(|row| row.to_vec()).collect() }
    }

    #[test]
    fn accuracy_and_f1_follow_their_definitions() {
        let two = confusion(&[&[50, 10], &[5, 35]]);
        assert_eq!((two.accuracy(), two.f1()), (0.85, 70.0 / 85.0));
        let three = confusion(&[&[2, 0, 0], &[1, 1, 0], &[0, 0, 0]]);
        assert!((three.f1() - f64::midpoint(0.8, 2.0 / 3.0)).abs() < 1e-12);
    }

    #[test]
    fn chance_and_swapped_classes_are_doubted() {
        assert_eq!(confusion(&[&[90, 10], &[8, 92]]).doubt(true), None);
        assert_eq!(confusion(&[&[980, 10], &[3, 7]]).doubt(true), None);
        assert_eq!(confusion(&[&[3762, 1188], &[14, 36]]).doubt(true), None);
        assert_eq!(confusion(&[&[990, 0], &[10, 0]]).doubt(true), Some("at or near chance"));
        assert_eq!(confusion(&[&[52, 48], &[47, 53]]).doubt(true), Some("at or near chance"));
        assert!(confusion(&[&[4, 96], &[93, 7]]).doubt(true).unwrap().starts_with("inverted"));
        assert!(confusion(&[&[50, 0, 0], &[0, 1, 49], &[0, 48, 2]]).doubt(true).unwrap().contains("another order"));
    }
}
