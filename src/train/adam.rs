//! Adam with decoupled weight decay (Loshchilov and Hutter, 2019), in one pass over each tensor.

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::model::with_values;

const FIRST_DECAY: f32 = 0.9;
const SECOND_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// The fewest weights that are worth a thread.
const CHUNK: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Adam {
    /// For each tensor, the running mean of its gradient and of that gradient's square.
    moments: Vec<(Vec<f32>, Vec<f32>)>,
    updates: u32,
}

impl Adam {
    /// Biases, which have one axis, do not decay.
    pub fn update<'a>(
        &mut self,
        weights: impl Iterator<Item = &'a mut Tensor>,
        gradients: &[Tensor],
        rate: f64,
        weight_decay: f64,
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
            let kept = if weight.rank() > 1 { (1.0 - rate * weight_decay) as f32 } else { 1.0 };
            let update = |values: &mut [f32], gradient: &[f32], first: &mut [f32], second: &mut [f32]| {
                for (((value, gradient), first), second) in values.iter_mut().zip(gradient).zip(first).zip(second) {
                    *first = flushed(FIRST_DECAY * *first + (1.0 - FIRST_DECAY) * gradient);
                    *second = flushed(SECOND_DECAY * *second + (1.0 - SECOND_DECAY) * gradient * gradient);
                    *value = *value * kept - step * *first / ((*second * unbias_second).sqrt() + EPSILON);
                }
            };
            let mut updated = weight.flatten_all()?.to_vec1::<f32>()?;
            with_values(&gradient.to_device(&Device::Cpu)?, |gradient| {
                if gradient.len() <= CHUNK {
                    return update(&mut updated, gradient, first, second);
                }
                let chunks = (
                    updated.par_chunks_mut(CHUNK),
                    gradient.par_chunks(CHUNK),
                    first.par_chunks_mut(CHUNK),
                    second.par_chunks_mut(CHUNK),
                );
                chunks
                    .into_par_iter()
                    .for_each(|(values, gradient, first, second)| update(values, gradient, first, second));
            })?;
            *weight = Tensor::from_vec(updated, weight.shape(), weight.device())?;
        }
        Ok(())
    }
}

/// A dead unit's moments decay into subnormal numbers, on which some processors are a hundred times slower.
#[inline]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
