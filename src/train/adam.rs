//! Adam: on the CPU in one pass over each tensor, and on a GPU in candle's operations.

use std::sync::{Mutex, PoisonError};

use candle_core::Tensor;

use crate::error::Result;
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

/// The running means of a tensor's gradient and of that gradient's square.
enum Moments {
    Host(Vec<f32>, Vec<f32>),
    Device(Tensor, Tensor),
}

/// The factors of one update of one tensor.
#[derive(Clone, Copy)]
struct Factors {
    kept: f32,
    coupled: f32,
    step: f32,
    unbias_second: f32,
}

#[derive(Default)]
pub(super) struct Adam {
    moments: Vec<Moments>,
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
        if self.moments.is_empty() {
            self.moments =
                gradients.iter().map(|like| Moments::new(like, !like.device().is_cpu())).collect::<Result<_>>()?;
        }
        self.updates += 1;
        let unbias = |decay: f32| (1.0 - libm::pow(decay.into(), self.updates.into())).recip() as f32;
        let (step, unbias_second) = (rate as f32 * unbias(FIRST_DECAY), unbias(SECOND_DECAY));
        for ((weight, gradient), moments) in weights.zip(gradients).zip(&mut self.moments) {
            let kept = if weight.rank() > 1 { (1.0 - rate * decay.decoupled) as f32 } else { 1.0 };
            let factors = Factors { kept, coupled: decay.coupled, step, unbias_second };
            *weight = match moments {
                Moments::Host(first, second) => {
                    let update =
                        |old: &[f32]| with_values(gradient, |gradient| factors.on_host(old, gradient, first, second));
                    Tensor::from_vec(with_values(weight, update)??, weight.shape(), weight.device())?
                }
                Moments::Device(first, second) => factors.on_device(weight, gradient, first, second)?,
            };
        }
        Ok(())
    }
}

impl Moments {
    fn new(like: &Tensor, is_on_device: bool) -> Result<Self> {
        Ok(match is_on_device {
            true => Self::Device(like.zeros_like()?, like.zeros_like()?),
            false => Self::Host(vec![0.0; like.elem_count()], vec![0.0; like.elem_count()]),
        })
    }
}

impl Factors {
    fn on_host(self, old: &[f32], gradient: &[f32], first: &mut [f32], second: &mut [f32]) -> Vec<f32> {
        let Self { kept, coupled, step, unbias_second } = self;
        let chunks: Vec<_> = first.chunks_mut(CHUNK).zip(second.chunks_mut(CHUNK)).map(Mutex::new).collect();
        filled_in_chunks(old.len(), CHUNK, 8 * old.len(), |chunk, new| {
            let (first, second) = &mut *chunks[chunk].lock().unwrap_or_else(PoisonError::into_inner);
            let (moments, known) =
                (first.iter_mut().zip(&mut **second), old[chunk * CHUNK..].iter().zip(&gradient[chunk * CHUNK..]));
            vectorized(
                #[inline(always)]
                move || {
                    for ((new, (first, second)), (old, gradient)) in new.iter_mut().zip(moments).zip(known) {
                        let gradient = gradient + coupled * old;
                        *first = flushed(FIRST_DECAY * *first + (1.0 - FIRST_DECAY) * gradient);
                        *second = flushed(SECOND_DECAY * *second + (1.0 - SECOND_DECAY) * gradient * gradient);
                        *new = old * kept - step * *first / ((*second * unbias_second).sqrt() + EPSILON);
                    }
                },
            );
        })
    }

    fn on_device(self, old: &Tensor, gradient: &Tensor, first: &mut Tensor, second: &mut Tensor) -> Result<Tensor> {
        let blend = |a: &Tensor, own: f32, b: &Tensor, others: f32| (a * f64::from(own))? + (b * f64::from(others))?;
        let gradient = blend(gradient, 1.0, old, self.coupled)?;
        *first = blend(first, FIRST_DECAY, &gradient, 1.0 - FIRST_DECAY)?;
        *second = blend(second, SECOND_DECAY, &gradient.sqr()?, 1.0 - SECOND_DECAY)?;
        let spread = ((&*second * f64::from(self.unbias_second))?.sqrt()? + f64::from(EPSILON))?;
        Ok(blend(old, self.kept, &(&*first / spread)?, -self.step)?)
    }
}

/// A dead unit's moments decay into subnormal numbers, on which some processors are a hundred times slower.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::model::gpu::emulation::test_device;

    #[test]
    fn gpu_adam_agrees_with_the_cpu() {
        let [wanted, found] =
            [(candle_core::Device::Cpu, false), (test_device(), true)].map(|(device, is_on_device)| {
                let mut weight = Tensor::new(&[[0.5_f32, -2.0], [0.0, 3.0]], &device).unwrap();
                let mut adam = Adam { moments: vec![Moments::new(&weight, is_on_device).unwrap()], updates: 0 };
                for _ in 0..20 {
                    let gradient = weight.cos().unwrap();
                    adam.update([&mut weight].into_iter(), &[gradient], 0.1, Decay { decoupled: 0.2, coupled: 0.05 })
                        .unwrap();
                }
                weight.flatten_all().unwrap().to_vec1::<f32>().unwrap()
            });
        assert!(
            wanted[0] < 0.0 && wanted.iter().zip(&found).all(|(a, b)| (a - b).abs() < 1e-5),
            "{found:?} against {wanted:?}"
        );
    }
}
