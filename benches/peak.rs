//! Prints the processor's peak in float32 GFLOP/s: independent multiply-adds in registers, on every thread.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd};

const ROUNDS: usize = 100_000_000;
const SUMS: usize = 12;

struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    /// The operations done.
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (factor, term) = (simd.splat_f32s(black_box(0.5)), simd.splat_f32s(black_box(1.0)));
        let mut sums = black_box([term; SUMS]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, factor, term);
            }
        }
        black_box(sums.map(|sum| simd.reduce_sum_f32s(sum)));
        2.0 * ROUNDS as f64 * (SUMS * S::F32_LANES) as f64
    }
}

fn main() {
    let rate = |_| {
        let start = Instant::now();
        rayon::broadcast(|_| Arch::new().dispatch(MultiplyAdds)).iter().sum::<f64>() / start.elapsed().as_secs_f64()
    };
    println!("{:.1} GFLOP/s", (0..5).map(rate).fold(0.0, f64::max) / 1e9);
}
