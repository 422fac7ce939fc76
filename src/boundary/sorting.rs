//! Sorts out the walks that go on. That is a matter of chance, so it is done without a branch to mispredict.

use crate::model::vectorized;

#[derive(Default)]
pub(super) struct Sorting {
    answers: Vec<bool>,
    places: [Vec<usize>; 2],
}

impl Sorting {
    /// The places at which the answer is yes, and those at which it is no.
    #[inline(never)]
    pub fn sort(&mut self, answers: impl ExactSizeIterator<Item = bool>) -> [&[usize]; 2] {
        let count = answers.len();
        self.answers.resize(count.next_multiple_of(64), false);
        self.places.iter_mut().for_each(Vec::clear);
        vectorized(
            #[inline(always)]
            || {
                for (kept, answer) in self.answers.iter_mut().zip(answers) {
                    *kept = answer;
                }
                for (first, answers) in (0..).step_by(64).zip(self.answers.as_chunks::<64>().0) {
                    let yes = (0..64).fold(0, |bits, place| bits | u64::from(answers[place]) << place);
                    let present = u64::MAX >> (first + 64_usize).saturating_sub(count);
                    for (places, mut bits) in self.places.iter_mut().zip([yes & present, !yes & present]) {
                        let start = places.len();
                        places.resize(start + bits.count_ones() as usize, 0);
                        for place in &mut places[start..] {
                            *place = first + bits.trailing_zeros() as usize;
                            bits &= bits - 1;
                        }
                    }
                }
            },
        );
        self.places.each_ref().map(Vec::as_slice)
    }
}

/// Keeps the items at these rising places.
#[inline(never)]
pub(super) fn keep<T: Clone>(items: &mut Vec<T>, places: &[usize]) {
    let all = &mut items[..];
    places.iter().enumerate().for_each(|(kept, &place)| all[kept] = all[place].clone());
    items.truncate(places.len());
}
