//! Counts the changes of predicted class along a path.

use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except};

#[derive(Clone, Copy)]
pub(super) struct Crossings {
    pair: ClassPair,
    /// A lead below this is no class at all, so a baseline on the boundary does not count as a crossing.
    neutral: f64,
    current: Option<usize>,
    pub count: usize,
    /// A class outside the pair that is predicted somewhere on the path.
    pub third: Option<usize>,
}

impl Crossings {
    pub fn new(pair: ClassPair, neutral: f64) -> Self {
        Self { pair, neutral, current: None, count: 0, third: None }
    }

    /// Takes in the logits at the path's next point.
    #[inline]
    pub fn see<T: Copy + PartialOrd + Into<f64>>(&mut self, logits: &[T]) {
        let top = if let [first, second] = logits { usize::from(second > first) } else { argmax(logits) };
        if self.current == Some(top) || logits[top].into() - logits[argmax_except(logits, top)].into() <= self.neutral {
            return;
        }
        self.count += usize::from(self.current.replace(top).is_some());
        if !self.pair.contains(top) {
            self.third = Some(top);
        }
    }
}
