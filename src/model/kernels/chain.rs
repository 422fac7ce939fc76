//! A small dense ReLU network, fused across its layers.
//!
//! A block of rows is turned on its side, so that one vector holds one unit for several rows, and goes forward and back
//! through all layers without leaving the cache.

use super::aligned;
use super::product::{Combine, End, Start, Terms, vectorized};
use crate::error::Result;
use crate::matrix::with_width;
use crate::model::layer::{Layer, Node, Nonlinearity};

/// Rows in a block: whole tiles for every instruction set.
const BLOCK: usize = 64;
/// Past this many weights the layers' own kernels are as fast.
const MOST_WEIGHTS: usize = 1 << 17;
/// Past these a GPU's thread runs out of registers, and compiling takes longer than it saves.
const MOST_WRITTEN: (usize, usize) = (64, 4096);

#[derive(Debug)]
enum ChainStep {
    Dense {
        weight: Vec<f32>,
        bias: Vec<f32>,
        relu: bool,
        forward: Terms,
        backward: Terms,
    },
    /// `(x − center) · scale + shift` for each unit.
    Affine {
        parameters: Vec<[f32; 3]>,
        relu: bool,
    },
}

#[derive(Debug)]
pub struct Chain {
    steps: Vec<ChainStep>,
    /// The first unit of the input and of each step's output, and the end of the last.
    starts: Vec<usize>,
}

impl Chain {
    /// The fused form of these nodes, if they are a small chain of dense layers, scalings and ReLUs.
    pub fn new(features: usize, nodes: &[Node]) -> Result<Option<Self>> {
        let (mut steps, mut starts) = (Vec::new(), vec![0, features]);
        let (mut width, mut weights) = (features, 0);
        for (index, node) in nodes.iter().enumerate() {
            weights += width
                .saturating_mul(if matches!(node.layer, Layer::Dense(_)) { node.size } else { 1 })
                .min(MOST_WEIGHTS + 1);
            if node.inputs != [index] || weights > MOST_WEIGHTS {
                return Ok(None);
            }
            let step = match (&node.layer, steps.last_mut()) {
                (
                    Layer::Activation(Nonlinearity::Relu),
                    Some(ChainStep::Dense { relu, .. } | ChainStep::Affine { relu, .. }),
                ) => {
                    *relu = true;
                    continue;
                }
                (Layer::Dropout(_), _) => continue,
                (Layer::Affine(affine), _) => ChainStep::Affine { parameters: affine.per_value(width)?, relu: false },
                (Layer::Dense(dense), _) if dense.inputs() == width => ChainStep::Dense {
                    weight: dense.weight.flatten_all()?.to_vec1()?,
                    bias: dense.bias.to_vec1()?,
                    relu: false,
                    forward: (0..width).map(|input| (input * node.size, input * BLOCK)).collect(),
                    backward: (0..node.size).map(|output| (output, output * BLOCK)).collect(),
                },
                _ => return Ok(None),
            };
            steps.push(step);
            width = node.size;
            starts.push(starts[starts.len() - 1] + width);
        }
        Ok(Some(Self { steps, starts }))
    }

    /// The outputs for the rows `x` and, with a `seed` (one row of weights on the outputs for each), the gradients.
    pub fn run(&self, x: &[f32], seed: Option<&[f32]>) -> (Vec<f32>, Vec<f32>) {
        let (features, last) = (self.starts[1], self.starts[self.steps.len()]);
        let units = self.starts[self.steps.len() + 1];
        let (outputs, rows) = (units - last, x.len() / features);
        let mut room = Vec::new();
        let scratch = aligned(&mut room, units * BLOCK * (1 + usize::from(seed.is_some())));
        let (values, gradients) = scratch.split_at_mut(units * BLOCK);
        let mut y = vec![0.0; rows * outputs];
        let mut dx = vec![0.0; if seed.is_some() { x.len() } else { 0 }];
        for first in (0..rows).step_by(BLOCK) {
            let count = BLOCK.min(rows - first);
            let lanes = count.next_multiple_of(16);
            to_lanes(&x[first * features..][..count * features], features, values);
            self.forward(values, lanes);
            from_lanes(&values[last * BLOCK..], outputs, &mut y[first * outputs..][..count * outputs]);
            if let Some(seed) = seed {
                to_lanes(&seed[first * outputs..][..count * outputs], outputs, &mut gradients[last * BLOCK..]);
                self.backward(values, gradients, lanes);
                from_lanes(gradients, features, &mut dx[first * features..][..count * features]);
            }
        }
        (y, dx)
    }

    /// The forward pass as a C++ function with the weights written in, if they are few and finite.
    pub fn as_source(&self) -> Option<String> {
        let (mut lines, mut weights): (Vec<String>, _) =
            ((0..self.starts[1]).map(|unit| format!("float v{unit} = x[{unit}];")).collect(), 0);
        let literal = |value: f32| value.is_finite().then(|| format!("({value:e}f)"));
        for (step, starts) in self.steps.iter().zip(self.starts.windows(3)) {
            let (inputs, units) = (starts[0]..starts[1], starts[2] - starts[1]);
            weights += units * if matches!(step, ChainStep::Dense { .. }) { inputs.len() } else { 1 };
            if inputs.len().max(units) > MOST_WRITTEN.0 || weights > MOST_WRITTEN.1 {
                return None;
            }
            for (index, unit) in (starts[1]..starts[2]).enumerate() {
                let (sum, relu) = match step {
                    ChainStep::Dense { weight, bias, relu, .. } => {
                        let terms = inputs.clone().zip(weight[index..].iter().step_by(units));
                        let terms = terms.map(|(input, &weight)| Some(format!(" + {} * v{input}", literal(weight)?)));
                        (literal(bias[index])? + &terms.collect::<Option<String>>()?, relu)
                    }
                    ChainStep::Affine { parameters, relu } => {
                        let [center, scale, shift] = parameters[index].map(literal);
                        (format!("(v{} - {}) * {} + {}", inputs.start + index, center?, scale?, shift?), relu)
                    }
                };
                lines.push(format!("float v{unit} = {sum};"));
                lines.extend(relu.then(|| format!("if (v{unit} < 0.f) v{unit} = 0.f;")));
            }
        }
        let outputs = self.starts[self.steps.len()]..self.starts[self.steps.len() + 1];
        lines.extend(outputs.enumerate().map(|(index, unit)| format!("out[{index}] = v{unit};")));
        Some(format!("__device__ inline void forward(const float* x, float* out) {{\n{}\n}}\n", lines.join("\n")))
    }

    fn forward(&self, values: &mut [f32], lanes: usize) {
        for (step, starts) in self.steps.iter().zip(self.starts.windows(3)) {
            let (x, y) = values[starts[0] * BLOCK..starts[2] * BLOCK].split_at_mut((starts[1] - starts[0]) * BLOCK);
            match step {
                ChainStep::Dense { weight, bias, relu, forward, .. } => Combine {
                    terms: forward,
                    factors: weight,
                    factor_stride: 1,
                    runs: x,
                    start: Start::Bias(bias),
                    end: if *relu { End::Relu } else { End::Plain },
                    rows: bias.len(),
                    width: lanes,
                    pitch: BLOCK,
                    out: y,
                }
                .run(),
                ChainStep::Affine { parameters, relu } => vectorized(|| {
                    let floor = if *relu { 0.0 } else { f32::NEG_INFINITY };
                    for ((y, x), [center, scale, shift]) in
                        y.chunks_exact_mut(BLOCK).zip(x.chunks_exact(BLOCK)).zip(parameters)
                    {
                        for (y, x) in y[..lanes].iter_mut().zip(x) {
                            let value = (x - center) * scale + shift;
                            *y = if value < floor { floor } else { value };
                        }
                    }
                }),
            }
        }
    }

    /// Each step also undoes the ReLU of the step before it, as it stores its result.
    fn backward(&self, values: &[f32], gradients: &mut [f32], lanes: usize) {
        let gates = |step: usize| match self.steps.get(step) {
            Some(ChainStep::Dense { relu: true, .. } | ChainStep::Affine { relu: true, .. }) => {
                Some(&values[self.starts[step + 1] * BLOCK..])
            }
            _ => None,
        };
        let close = |gradients: &mut [f32], gates: &[f32]| {
            gradients.iter_mut().zip(gates).for_each(|(dy, &y)| *dy = if y > 0.0 { *dy } else { 0.0 })
        };
        if let Some(gates) = gates(self.steps.len().wrapping_sub(1)) {
            close(&mut gradients[self.starts[self.steps.len()] * BLOCK..], gates);
        }
        for (index, (step, starts)) in self.steps.iter().zip(self.starts.windows(3)).enumerate().rev() {
            let (dx, dy) =
                gradients[starts[0] * BLOCK..starts[2] * BLOCK].split_at_mut((starts[1] - starts[0]) * BLOCK);
            let gates = gates(index.wrapping_sub(1));
            match step {
                ChainStep::Dense { weight, bias, backward, .. } => Combine {
                    terms: backward,
                    factors: weight,
                    factor_stride: bias.len(),
                    runs: dy,
                    start: Start::Zero,
                    end: gates.map_or(End::Plain, End::Gate),
                    rows: starts[1] - starts[0],
                    width: lanes,
                    pitch: BLOCK,
                    out: dx,
                }
                .run(),
                ChainStep::Affine { parameters, .. } => {
                    for ((dx, dy), [_, scale, _]) in
                        dx.chunks_exact_mut(BLOCK).zip(dy.chunks_exact(BLOCK)).zip(parameters)
                    {
                        dx[..lanes].iter_mut().zip(dy).for_each(|(dx, dy)| *dx = dy * scale);
                    }
                    gates.into_iter().for_each(|gates| close(dx, gates));
                }
            }
        }
    }
}

#[inline(always)]
fn to_lanes(rows: &[f32], width: usize, lanes: &mut [f32]) {
    if width == 1 {
        return lanes[..rows.len()].copy_from_slice(rows);
    }
    with_width(
        width,
        #[inline(always)]
        |width| {
            for (unit, lanes) in lanes.chunks_exact_mut(BLOCK).take(width).enumerate() {
                lanes.iter_mut().zip(rows.chunks_exact(width)).for_each(|(lane, row)| *lane = row[unit]);
            }
        },
    );
}

#[inline(always)]
fn from_lanes(lanes: &[f32], width: usize, rows: &mut [f32]) {
    if width == 1 {
        return rows.copy_from_slice(&lanes[..rows.len()]);
    }
    with_width(
        width,
        #[inline(always)]
        |width| {
            for (unit, lanes) in lanes.chunks_exact(BLOCK).take(width).enumerate() {
                rows.chunks_exact_mut(width).zip(lanes).for_each(|(row, lane)| row[unit] = *lane);
            }
        },
    );
}
