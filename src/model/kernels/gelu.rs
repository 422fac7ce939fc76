//! GELU, `x · Φ(x)`. With a library's `erf` it would take a transformer as long as all its matrix products.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::elementwise::{CHUNK, decay};
use super::{filled_in_chunks, vectorized};

/// The normal distribution's `Φ(x)` and its density, to 1e-7, by formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
fn normal(x: f32) -> (f32, f32) {
    let (bell, t) = (decay(-0.5 * x * x), 1.0 / (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs()));
    let series = t * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
    let tail = 0.5 * series * bell;
    (if x < 0.0 { tail } else { 1.0 - tail }, 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * bell)
}

pub fn forward(x: &[f32]) -> Vec<f32> {
    filled_in_chunks(x.len(), CHUNK, x.len().saturating_mul(8), |index, y| {
        vectorized(
            #[inline(always)]
            || {
                for (y, &x) in y.iter_mut().zip(&x[index * CHUNK..]) {
                    *y = x * normal(x).0;
                }
            },
        );
    })
}

pub fn backward(x: &[f32], dy: &[f32]) -> Vec<f32> {
    filled_in_chunks(x.len(), CHUNK, x.len().saturating_mul(8), |index, dx| {
        vectorized(
            #[inline(always)]
            || {
                for ((dx, &x), &dy) in dx.iter_mut().zip(&x[index * CHUNK..]).zip(&dy[index * CHUNK..]) {
                    let (below, density) = normal(x);
                    *dx = dy * (below + x * density);
                }
            },
        );
    })
}
