//! The two matrix products that dense and convolutional layers reduce to, written once over portable SIMD.
//!
//! Operands are addressed through tables of offsets. A convolution therefore reads shifted views of one padded image,
//! with no unfolded copy, and a transposed weight needs no transposing.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

/// Terms whose runs stay in the first-level cache while all rows use them: 32 channels of a 3 × 3 kernel.
const TERM_BLOCK: usize = 288;

static ARCH: LazyLock<Arch> = LazyLock::new(Arch::new);

/// The terms of a sum of products: where each finds its factor and its run of values.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    offsets: Vec<(u32, u32)>,
    last_factor: usize,
    last_run: usize,
}

impl FromIterator<(usize, usize)> for Terms {
    fn from_iter<I: IntoIterator<Item = (usize, usize)>>(offsets: I) -> Self {
        let offsets: Vec<_> = offsets.into_iter().map(|(factor, run)| (factor as u32, run as u32)).collect();
        let last = |of: fn(&(u32, u32)) -> u32| offsets.iter().map(of).max().unwrap_or(0) as usize;
        Self { last_factor: last(|term| term.0), last_run: last(|term| term.1), offsets }
    }
}

impl Terms {
    pub(super) fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }
}

/// What a sum starts from.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    Zero,
    /// One value for each output row.
    Bias(&'a [f32]),
    /// What the output already holds.
    Output,
}

/// What becomes of a sum.
#[derive(Clone, Copy)]
pub(super) enum End<'a> {
    Plain,
    Relu,
    /// A ReLU's backward pass: zero wherever these values, laid out as the output is, are not positive.
    Gate(&'a [f32]),
}

/// `out[m · pitch + p] = start + Σ factors[m · factor_stride + f] · runs[r + p]` over the terms `(f, r)`,
/// for `m < rows` and `p < width`.
pub(super) struct Combine<'a> {
    pub terms: &'a Terms,
    pub factors: &'a [f32],
    pub factor_stride: usize,
    pub runs: &'a [f32],
    pub start: Start<'a>,
    pub end: End<'a>,
    pub rows: usize,
    pub width: usize,
    pub pitch: usize,
    pub out: &'a mut [f32],
}

impl Combine<'_> {
    pub(super) fn run(self) {
        // `tile` relies on these bounds.
        let end = (self.rows - 1) * self.pitch + self.width;
        assert!(end <= self.out.len() && !matches!(self.end, End::Gate(gates) if gates.len() < end));
        assert!((self.rows - 1) * self.factor_stride + self.terms.last_factor < self.factors.len());
        assert!(self.terms.last_run + self.width <= self.runs.len());
        ARCH.dispatch(self);
    }

    /// Fills `VECTORS` vectors of every row, from `column` on.
    #[inline(always)]
    fn strip<S: Simd, const VECTORS: usize, const PARTIAL: bool>(
        &mut self,
        simd: S,
        terms: &[(u32, u32)],
        column: usize,
    ) {
        // Six rows of two vectors fill 16 registers. wasm has no fused multiply-add, so its products need some too.
        let tallest = if cfg!(target_arch = "wasm32") { 4 } else { 6 };
        let mut row = 0;
        while row < self.rows {
            // Two middling tiles at the end are faster than a tall and a flat one.
            let left = self.rows - row;
            let height = if left > 2 * tallest {
                tallest
            } else if left > tallest {
                left.div_ceil(2)
            } else {
                left
            };
            match height {
                1 => self.tile::<S, 1, VECTORS, PARTIAL>(simd, terms, row, column),
                2 => self.tile::<S, 2, VECTORS, PARTIAL>(simd, terms, row, column),
                3 => self.tile::<S, 3, VECTORS, PARTIAL>(simd, terms, row, column),
                5 if tallest == 6 => self.tile::<S, 5, VECTORS, PARTIAL>(simd, terms, row, column),
                6 if tallest == 6 => self.tile::<S, 6, VECTORS, PARTIAL>(simd, terms, row, column),
                _ => self.tile::<S, 4, VECTORS, PARTIAL>(simd, terms, row, column),
            }
            row += height;
        }
    }

    /// Keeps `ROWS × VECTORS` sums in registers while it goes through the terms.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant ranges are what the compiler unrolls into registers")]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize, const PARTIAL: bool>(
        &mut self,
        simd: S,
        terms: &[(u32, u32)],
        row: usize,
        column: usize,
    ) {
        let length = if PARTIAL { self.width - column } else { S::F32_LANES };
        let pitch = self.pitch;
        let place = |m: usize, v: usize| (row + m) * pitch + column + v * S::F32_LANES;
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; VECTORS]; ROWS];
        // Deciding outside the loops keeps each of them straight.
        match self.start {
            Start::Zero => {}
            Start::Bias(bias) => {
                let bias = &bias[row..][..ROWS];
                for m in 0..ROWS {
                    sums[m] = [simd.splat_f32s(bias[m]); VECTORS];
                }
            }
            Start::Output => {
                for m in 0..ROWS {
                    for v in 0..VECTORS {
                        sums[m][v] = load::<S, PARTIAL>(simd, &self.out[place(m, v)..][..length]);
                    }
                }
            }
        }
        // SAFETY: `row + m < rows`, and `run` checked that the last row's factors exist.
        let factors: [&[f32]; ROWS] =
            std::array::from_fn(|m| unsafe { self.factors.get_unchecked((row + m) * self.factor_stride..) });
        for &(factor, run) in terms {
            let mut values = [zero; VECTORS];
            for v in 0..VECTORS {
                let first = run as usize + column + v * S::F32_LANES;
                // SAFETY: the tile ends within `width`, and `run` checked that the last run does too.
                values[v] = load::<S, PARTIAL>(simd, unsafe { self.runs.get_unchecked(first..first + length) });
            }
            for m in 0..ROWS {
                // SAFETY: `run` checked the last factor of the last row.
                let factor = simd.splat_f32s(unsafe { *factors[m].get_unchecked(factor as usize) });
                for v in 0..VECTORS {
                    sums[m][v] = simd.mul_add_e_f32s(factor, values[v], sums[m][v]);
                }
            }
        }
        match self.end {
            End::Plain => {}
            End::Relu => {
                for sum in sums.as_flattened_mut() {
                    *sum = simd.max_f32s(zero, *sum);
                }
            }
            End::Gate(gates) => {
                for m in 0..ROWS {
                    for v in 0..VECTORS {
                        // SAFETY: `run` checked that the gates reach the end of the last row.
                        let gate =
                            load::<S, PARTIAL>(simd, unsafe { gates.get_unchecked(place(m, v)..place(m, v) + length) });
                        sums[m][v] = simd.select_f32s(simd.greater_than_f32s(gate, zero), sums[m][v], zero);
                    }
                }
            }
        }
        for m in 0..ROWS {
            for v in 0..VECTORS {
                // SAFETY: `run` checked that the output reaches the end of the last row.
                let out = unsafe { self.out.get_unchecked_mut(place(m, v)..place(m, v) + length) };
                if PARTIAL {
                    simd.partial_store_f32s(out, sums[m][v]);
                } else {
                    S::as_mut_simd_f32s(out).0[0] = sums[m][v];
                }
            }
        }
    }
}

impl WithSimd for Combine<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // Each block of terms goes on from the sums of the one before, so the order of additions stays the same.
        let (all, end) = (&self.terms.offsets, self.end);
        let blocks = all.len().div_ceil(TERM_BLOCK);
        for (index, terms) in all.chunks(TERM_BLOCK).enumerate() {
            self.end = if index + 1 == blocks { end } else { End::Plain };
            self.sweep(simd, terms);
            self.start = Start::Output;
        }
    }
}

impl Combine<'_> {
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, terms: &[(u32, u32)]) {
        let lanes = S::F32_LANES;
        let mut column = 0;
        // A lone row needs more vectors in flight to hide the latency of a multiply-add.
        while self.rows == 1 && column + 8 * lanes <= self.width {
            self.tile::<S, 1, 8, false>(simd, terms, 0, column);
            column += 8 * lanes;
        }
        while S::REGISTER_COUNT >= 32 && cfg!(not(target_arch = "wasm32")) && column + 4 * lanes <= self.width {
            self.strip::<S, 4, false>(simd, terms, column);
            column += 4 * lanes;
        }
        while column + 2 * lanes <= self.width {
            self.strip::<S, 2, false>(simd, terms, column);
            column += 2 * lanes;
        }
        if column + lanes <= self.width {
            self.strip::<S, 1, false>(simd, terms, column);
            column += lanes;
        }
        if column < self.width {
            self.strip::<S, 1, true>(simd, terms, column);
        }
    }
}

/// `out[m · out_stride + f] += Σ left[m · left_stride + p] · runs[r + p]` over `p < width`,
/// for `m < rows` and each term `(f, r)`.
pub(super) struct Correlate<'a> {
    pub terms: &'a Terms,
    pub left: &'a [f32],
    pub left_stride: usize,
    pub runs: &'a [f32],
    pub rows: usize,
    pub width: usize,
    pub out_stride: usize,
    pub out: &'a mut [f32],
}

impl Correlate<'_> {
    pub(super) fn run(self) {
        ARCH.dispatch(self);
    }

    #[inline(always)]
    fn strip<S: Simd, const TERMS: usize>(&mut self, simd: S, terms: &[(u32, u32); TERMS]) {
        let whole = self.rows / 4 * 4;
        for row in (0..whole).step_by(4) {
            self.tile::<S, 4, TERMS>(simd, row, terms);
        }
        for row in whole..self.rows {
            self.tile::<S, 1, TERMS>(simd, row, terms);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const TERMS: usize>(
        &mut self,
        simd: S,
        row: usize,
        terms: &[(u32, u32); TERMS],
    ) {
        let width = self.width;
        let left: [_; ROWS] =
            std::array::from_fn(|m| S::as_simd_f32s(&self.left[(row + m) * self.left_stride..][..width]));
        let runs: [_; TERMS] = std::array::from_fn(|k| S::as_simd_f32s(&self.runs[terms[k].1 as usize..][..width]));
        let mut sums = [[simd.splat_f32s(0.0); TERMS]; ROWS];
        for v in 0..width / S::F32_LANES {
            for m in 0..ROWS {
                for k in 0..TERMS {
                    // SAFETY: every operand was cut to `width` numbers above.
                    let (a, b) = unsafe { (*left[m].0.get_unchecked(v), *runs[k].0.get_unchecked(v)) };
                    sums[m][k] = simd.mul_add_e_f32s(a, b, sums[m][k]);
                }
            }
        }
        for m in 0..ROWS {
            for k in 0..TERMS {
                let mut sum = sums[m][k];
                if !width.is_multiple_of(S::F32_LANES) {
                    sum =
                        simd.mul_add_e_f32s(simd.partial_load_f32s(left[m].1), simd.partial_load_f32s(runs[k].1), sum);
                }
                self.out[(row + m) * self.out_stride + terms[k].0 as usize] += simd.reduce_sum_f32s(sum);
            }
        }
    }
}

impl WithSimd for Correlate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (pairs, rest) = self.terms.offsets.as_chunks::<2>();
        for terms in pairs {
            self.strip(simd, terms);
        }
        for &term in rest {
            self.strip(simd, &[term]);
        }
    }
}

#[inline(always)]
fn load<S: Simd, const PARTIAL: bool>(simd: S, values: &[f32]) -> S::f32s {
    if PARTIAL { simd.partial_load_f32s(values) } else { S::as_simd_f32s(values).0[0] }
}

/// Runs plain loops compiled for the best instruction set, for the compiler to vectorise.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    ARCH.dispatch(work)
}
