//! Where the letters of a one-hot sequence lie in a flat row.

use super::schema::{Group, Schema};

#[derive(Clone, Copy)]
pub(crate) struct Letters {
    pub count: usize,
    pub length: usize,
    pub are_last: bool,
}

impl Letters {
    /// `None` unless the groups are the positions of a sequence.
    pub fn of(shape: &[usize], groups: &[Group]) -> Option<Self> {
        let first = &groups.first().filter(|_| shape.len() > 1)?.features;
        let letters = Self { count: first.len(), length: groups.len(), are_last: first.get(1) == Some(&1) };
        let is_whole = letters.count * letters.length == shape.iter().product::<usize>();
        (is_whole && letters.count >= 4 && letters.features(0).eq(first.iter().copied())).then_some(letters)
    }

    pub fn features(self, position: usize) -> impl Iterator<Item = usize> + Clone {
        let (first, stride) = if self.are_last { (position * self.count, 1) } else { (position, self.length) };
        (0..self.count).map(move |letter| first + letter * stride)
    }

    /// All features, as they would follow each other with the letters on the first axis.
    pub fn by_letter(self) -> impl Iterator<Item = usize> {
        (0..self.count)
            .flat_map(move |letter| (0..self.length).filter_map(move |position| self.features(position).nth(letter)))
    }

    /// Gives a mean of rows the sample's own gaps, such as N or padding, and no others: what those left out is spread evenly.
    pub fn keep_gaps(self, mean: &mut [f32], sample: &[f32]) {
        for features in (0..self.length).map(|position| self.features(position)) {
            let is_gap = features.clone().all(|feature| sample[feature] != 1.0);
            let rest = (1.0 - features.clone().map(|feature| mean[feature]).sum::<f32>()) / self.count as f32;
            features.for_each(|feature| {
                mean[feature] = if is_gap {
                    sample[feature]
                } else if rest > 1e-6 {
                    mean[feature] + rest
                } else {
                    mean[feature]
                }
            });
        }
    }
}

impl Schema {
    pub(crate) fn letters(&self) -> Option<Letters> {
        Letters::of(&self.shape, &self.groups)
    }
}
