//! Layers that combine values which all depend on the input.

use candle_core::Tensor;

use super::{Engine, Nature, Rule, by_kernel_of_two, flat_like};
use crate::error::Result;
use crate::model::kernels::matrices;

/// Value by value.
#[derive(Debug)]
pub(crate) struct Multiply;

impl Rule for Multiply {
    fn nature(&self) -> Nature<'_> {
        Nature::Other("a product of two values")
    }

    fn forward(&self, _: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        Ok((inputs[0] * inputs[1])?)
    }

    fn backward(&self, _: Engine, inputs: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        Ok(vec![(dy * inputs[1])?, (dy * inputs[0])?])
    }
}

/// The second input where the first is not zero, else the third.
#[derive(Debug)]
pub(crate) struct Select;

impl Rule for Select {
    fn nature(&self) -> Nature<'_> {
        Nature::Other("a choice between two values")
    }

    fn forward(&self, _: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        Ok(inputs[0].ne(0.0)?.where_cond(inputs[1], inputs[2])?)
    }

    fn backward(&self, _: Engine, inputs: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let (chosen, zeros) = (inputs[0].ne(0.0)?, dy.zeros_like()?);
        Ok(vec![zeros.clone(), chosen.where_cond(dy, &zeros)?, chosen.where_cond(&zeros, dy)?])
    }
}

/// Each `[height, depth]` matrix of the first input, times the `[depth, width]` matrix of the second that goes with it.
#[derive(Debug)]
pub(crate) struct MatrixProduct {
    pub height: usize,
    pub depth: usize,
    pub width: usize,
}

impl Rule for MatrixProduct {
    fn nature(&self) -> Nature<'_> {
        Nature::Other("a product of two matrices, as in attention")
    }

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        let (&Self { height, depth, width }, a, b) = (self, inputs[0], inputs[1]);
        if engine.has_kernels() {
            return by_kernel_of_two(a, b, |a, b| matrices::product(a, false, b, [height, depth, width]));
        }
        flat_like(a, &a.reshape(((), height, depth))?.matmul(&b.reshape(((), depth, width))?)?)
    }

    /// `dy · bᵀ` and `aᵀ · dy`
    fn backward(&self, engine: Engine, inputs: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let (&Self { height, depth, width }, a, b) = (self, inputs[0], inputs[1]);
        if engine.has_kernels() {
            let turned = |b: &[f32]| matrices::transposed(b, [depth, width]);
            return Ok(vec![
                by_kernel_of_two(dy, b, |dy, b| matrices::product(dy, false, &turned(b), [height, width, depth]))?,
                by_kernel_of_two(a, dy, |a, dy| matrices::product(a, true, dy, [depth, height, width]))?,
            ]);
        }
        let above = dy.reshape(((), height, width))?;
        Ok(vec![
            flat_like(a, &above.matmul(&b.reshape(((), depth, width))?.t()?)?)?,
            flat_like(b, &a.reshape(((), height, depth))?.t()?.matmul(&above)?)?,
        ])
    }

    fn cost_per_value(&self) -> usize {
        self.depth
    }
}
