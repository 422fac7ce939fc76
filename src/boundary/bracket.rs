//! Closes in on a root between two points of opposite sign, by regula falsi with the Illinois rule.

/// Enough for bisection alone to use up float32.
pub(super) const MOST_REFINEMENTS: u32 = 80;

#[derive(Clone, Copy)]
pub(super) struct Bracket {
    /// Each end's place and value.
    ends: [(f64, f64); 2],
    last_moved: Option<usize>,
    refinements: u32,
}

impl Bracket {
    pub fn new(first: (f64, f64), second: (f64, f64)) -> Self {
        Self { ends: [first, second], last_moved: None, refinements: 0 }
    }

    /// The place to try next. Late on, every other one is the middle, which a saturated model cannot stall.
    #[inline(always)]
    pub fn guess(&self) -> f64 {
        let [(a, at_a), (b, at_b)] = self.ends;
        let share =
            if self.refinements >= 8 && self.refinements.is_multiple_of(2) { 0.5 } else { at_a / (at_a - at_b) };
        a + share * (b - a)
    }

    /// Takes in the value at [`Self::guess`]. Returns whether going on can help.
    #[inline(always)]
    pub fn narrow(&mut self, value: f64) -> bool {
        let moved = usize::from((value > 0.0) != (self.ends[0].1 > 0.0));
        self.ends[moved] = (self.guess(), value);
        self.ends[1 - moved].1 *= [1.0, 0.5][usize::from(self.last_moved.replace(moved) == Some(moved))];
        self.refinements += 1;
        self.refinements < MOST_REFINEMENTS && (self.ends[0].0 - self.ends[1].0).abs() > 1e-10
    }
}
