//! Counts the changes of predicted class along a path.

use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except};

#[derive(Clone, Copy)]
pub(in crate::attribution) struct Crossings {
    pair: ClassPair,
    /// A lead below this is no class at all, so a baseline on the boundary does not count as a crossing.
    neutral: f64,
    /// The first class seen, and the last.
    first: Option<usize>,
    current: Option<usize>,
    pub count: usize,
    /// A class outside the pair that is predicted somewhere on the path.
    pub third: Option<usize>,
}

impl Crossings {
    pub fn new(pair: ClassPair, neutral: f64) -> Self {
        Self { pair, neutral, first: None, current: None, count: 0, third: None }
    }

    /// Takes in the path's next leg.
    pub fn go_on(&mut self, leg: &Self) {
        let changes_at_corner = self.current.zip(leg.first).is_some_and(|(before, after)| before != after);
        self.count += leg.count + usize::from(changes_at_corner);
        (self.first, self.current) = (self.first.or(leg.first), leg.current.or(self.current));
        self.third = leg.third.or(self.third);
    }

    /// The class that is predicted at a point, unless it leads by no more than `neutral`.
    #[inline]
    pub fn class_at<T: Copy + PartialOrd + Into<f64>>(logits: &[T], neutral: f64) -> Option<usize> {
        let top = argmax(logits);
        (logits[top].into() - logits[argmax_except(logits, top)].into() > neutral).then_some(top)
    }

    /// Takes in the logits at the path's next point.
    pub fn see<T: Copy + PartialOrd + Into<f64>>(&mut self, logits: &[T]) {
        Self::class_at(logits, self.neutral).into_iter().for_each(|class| self.see_class(class));
    }

    /// The same for several points in a row. Most of them change nothing.
    #[inline]
    pub fn see_all(&mut self, logits: &[f32], classes: usize) {
        for logits in logits.chunks_exact(classes) {
            let top = if let [first, second] = logits { usize::from(second > first) } else { argmax(logits) };
            if self.current != Some(top) {
                self.see(logits);
            }
        }
    }

    pub fn see_class(&mut self, top: usize) {
        if self.current == Some(top) {
            return;
        }
        self.first = self.first.or(Some(top));
        self.count += usize::from(self.current.replace(top).is_some());
        if !self.pair.contains(top) {
            self.third = Some(top);
        }
    }
}
