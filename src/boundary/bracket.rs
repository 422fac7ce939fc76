//! Closes in on a root between two points of opposite sign, by regula falsi with the Illinois rule.

use std::hint::select_unpredictable;

/// Enough for bisection alone to use up float32.
pub(super) const MOST_REFINEMENTS: u32 = 80;

/// A place, and the value there.
type End = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Bracket {
    /// The end that moved last.
    newer: End,
    older: End,
    guess: f64,
    refinements: u32,
}

impl Bracket {
    #[inline(always)]
    pub fn new(first: End, second: End) -> Self {
        Self::after(0, first, second)
    }

    /// Late on, every other guess is the middle, which a saturated model cannot stall.
    #[inline(always)]
    fn after(refinements: u32, newer: End, older: End) -> Self {
        let share = if refinements >= 8 && refinements.is_multiple_of(2) { 0.5 } else { newer.1 / (newer.1 - older.1) };
        Self { newer, older, guess: newer.0 + share * (older.0 - newer.0), refinements }
    }

    /// The place to try next.
    #[inline(always)]
    pub fn guess(&self) -> f64 {
        self.guess
    }

    /// The place of the last value that was taken in.
    #[inline(always)]
    pub fn last_guess(&self) -> f64 {
        self.newer.0
    }

    /// Takes in the value at [`Self::guess`]. Returns whether going on can help.
    #[inline(always)]
    pub fn narrow(&mut self, value: f64) -> bool {
        let halved = (self.older.0, self.older.1 * if self.refinements > 0 { 0.5 } else { 1.0 });
        let is_same_side = (value > 0.0) == (self.newer.1 > 0.0);
        let older = select_unpredictable(is_same_side, halved, self.newer);
        *self = Self::after(self.refinements + 1, (self.guess, value), older);
        (self.refinements < MOST_REFINEMENTS) & ((self.newer.0 - self.older.0).abs() > 1e-10)
    }
}
