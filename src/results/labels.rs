//! The results of a model with several labels, beside those of one label as a classifier of two classes.

use super::explanations::Results;
use crate::attribution::{Attribution, Explanation, Outcome};
use crate::head::{Head, absence_of};
use crate::settings::Task;

impl Attribution {
    fn renumber(&mut self, class: &dyn Fn(usize) -> usize) {
        (self.target, self.against) = (class(self.target), class(self.against));
        self.reference.iter_mut().for_each(|reference| reference.class = reference.class.map(class));
        self.counterfactual.iter_mut().chain(&mut self.alternatives).for_each(|other| other.class = class(other.class));
        self.nearest.iter_mut().for_each(|nearest| nearest.renumber(class));
    }
}

impl Explanation {
    fn renumbered(mut self, class: &dyn Fn(usize) -> usize, probabilities: Vec<f64>) -> Self {
        (self.label, self.predicted) = (self.label.map(class), self.predicted.map(class));
        self.from_mean.iter_mut().for_each(|numbers| numbers.renumber(class));
        if let Outcome::Ok(numbers) = &mut self.outcome {
            numbers.renumber(class);
        }
        Self { probabilities, ..self }
    }

    /// From one label's two classes to those of all labels, which have these probabilities.
    pub(crate) fn among_labels(self, label: usize, probabilities: Vec<f64>) -> Self {
        let count = probabilities.len();
        self.renumbered(&|class| label + count * (1 - class), probabilities)
    }

    /// The way back, among this many labels.
    pub(crate) fn of_own_label(&self, count: usize) -> (usize, Self) {
        let label = self.predicted.or(self.label).unwrap_or(0) % count;
        let probabilities = self.probabilities.get(label).map(|&own| vec![1.0 - own, own]).unwrap_or_default();
        (label, self.clone().renumbered(&|class| usize::from(class < count), probabilities))
    }
}

impl Results {
    pub(crate) fn make_of_labels(&mut self, names: &[String], thresholds: &[f64]) {
        self.classes = names.iter().cloned().chain(names.iter().map(|name| absence_of(name))).collect();
        self.cohort.clear();
        (self.head, self.thresholds, self.settings.confusion) = (Some(Head::Labels), thresholds.to_vec(), None);
    }

    /// Without any rows.
    pub(crate) fn of_label(&self, label: usize) -> Self {
        let mut own = self.with_explanations(Vec::new());
        own.classes = [self.thresholds.len() + label, label].map(|class| self.classes[class].clone()).into();
        (own.head, own.thresholds) = (Some(Head::of_label(self.thresholds[label])), Vec::new());
        if let Task::Explain(task) = &mut own.settings.request.task {
            task.target = Some(self.classes[label].clone());
        }
        own
    }
}
