//! Adam, in one pass over each tensor.

use std::sync::{Mutex, PoisonError};

use candle_core::{Device, Tensor};

use crate::Result;
use crate::model::{filled_in_chunks, vectorized, with_values};

const FIRST_DECAY: f32 = 0.9;
const SECOND_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// The weights that one thread updates at a time.
const CHUNK: usize = 1 << 13;

/// The rates of the two kinds of weight decay.
#[derive(Clone, Copy)]
pub(super) struct Decay {
    /// Shrinks the weights, but not the biases (Loshchilov and Hutter, 2019).
    pub decoupled: f64,
    /// Adds to every gradient, as in PyTorch's `Adam`.
    pub coupled: f32,
}

#[derive(Default)]
pub(super) struct Adam {
    /// For each tensor, the running mean of its gradient and of that gradient's square.
    moments: Vec<(Vec<f32>, Vec<f32>)>,
    updates: u32,
}

impl Adam {
    pub fn update<'a>(
        &mut self,
        weights: impl Iterator<Item = &'a mut Tensor>,
        gradients: &[Tensor],
        rate: f64,
        decay: Decay,
    ) -> Result<()> {
        if self.updates == 0 {
            self.moments = gradients
                .iter()
                .map(|gradient| (vec![0.0; gradient.elem_count()], vec![0.0; gradient.elem_count()]))
                .collect();
        }
        self.updates += 1;
        let unbias = |decay: f32| (1.0 - libm::pow(decay.into(), self.updates.into())).recip() as f32;
        let (step, unbias_second) = (rate as f32 * unbias(FIRST_DECAY), unbias(SECOND_DECAY));
        for ((weight, gradient), (first, second)) in weights.zip(gradients).zip(&mut self.moments) {
            let kept = if weight.rank() > 1 { (1.0 - rate * decay.decoupled) as f32 } else { 1.0 };
            let mut update = |old: &[f32], gradient: &[f32]| {
                let chunks: Vec<_> = first.chunks_mut(CHUNK).zip(second.chunks_mut(CHUNK)).map(Mutex::new).collect();
                filled_in_chunks(old.len(), CHUNK, 8 * old.len(), |chunk, new| {
                    let (first, second) = &mut *chunks[chunk].lock().unwrap_or_else(PoisonError::into_inner);
                    let (moments, known) = (
                        first.iter_mut().zip(&mut **second),
                        old[chunk * CHUNK..].iter().zip(&gradient[chunk * CHUNK..]),
                    );
                    vectorized(
                        #[inline(always)]
                        move || {
                            for ((new, (first, second)), (old, gradient)) in new.iter_mut().zip(moments).zip(known) {
                                let gradient = gradient + decay.coupled * old;
                                *first = flushed(FIRST_DECAY * *first + (1.0 - FIRST_DECAY) * gradient);
                                *second = flushed(SECOND_DECAY * *second + (1.0 - SECOND_DECAY) * gradient * gradient);
                                *new = old * kept - step * *first / ((*second * unbias_second).sqrt() + EPSILON);
                            }
                        },
                    );
                })
            };
            let (old, gradient) = (weight.to_device(&Device::Cpu)?, gradient.to_device(&Device::Cpu)?);
            let updated = with_values(&old, |old| with_values(&gradient, |gradient| update(old, gradient)))??;
            *weight = Tensor::from_vec(updated, weight.shape(), weight.device())?;
        }
        Ok(())
    }
}

/// A dead unit's moments decay into subnormal numbers, on which some processors are a hundred times slower.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
