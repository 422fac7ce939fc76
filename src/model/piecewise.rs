//! The linear pieces of a piecewise-linear dense network along a line or on a plane, in float64.
//!
//! Both go layer by layer and cut wherever a unit passes a kink: ExactLine (Sotoudeh and Thakur, 2019) and SplineCAM
//! (Humayun et al., 2023). Within a piece every value so far is affine, so a new corner is a plain interpolation.

use super::layer::{Layer, Nature};
use super::{Classifier, Network, vectorized};
use crate::error::Result;

/// Past this many weights in all, listing the pieces costs more than quadrature that is as good.
const MOST_WEIGHTS: usize = 20_000_000;

enum Operation {
    Dense {
        weight: Vec<f32>,
        bias: Vec<f32>,
    },
    Affine(Vec<[f32; 3]>),
    Bend {
        kinks: Vec<f64>,
        /// The slope below zero, and the range.
        shape: [f64; 3],
    },
    /// The two bounds of each value.
    Clamp(Vec<[f32; 2]>),
    /// Each output is the mean (or the sum) of the values at these places.
    Collect {
        places: Vec<usize>,
        per_output: usize,
        scale: f64,
    },
}

struct PieceStep {
    operation: Operation,
    /// Where its first input lies among a corner's values.
    input: std::ops::Range<usize>,
    /// Each place and level at which it bends.
    kinks: Vec<(usize, f64)>,
}

/// A corner of a piece: its two coordinates, then the input and the output of every step so far.
#[derive(Clone)]
struct Corner(Vec<f64>);

impl Corner {
    /// The point between two corners where the value at `place` equals `level`.
    fn between(a: &Self, b: &Self, place: usize, level: f64) -> Self {
        let t = (level - a.0[place]) / (b.0[place] - a.0[place]);
        let mut values = Vec::with_capacity(a.0.capacity());
        values.extend(a.0.iter().zip(&b.0).map(|(a, b)| a + t * (b - a)));
        values[place] = level;
        Self(values)
    }

    #[inline(always)]
    fn opposite_sides(a: &Self, b: &Self, place: usize, level: f64) -> bool {
        let (a, b) = (a.0[place], b.0[place]);
        (a < level) & (b > level) | (a > level) & (b < level)
    }
}

/// A place on a line or a plane, with the logits there.
#[derive(Clone, Debug)]
pub(crate) struct Vertex {
    pub at: [f64; 2],
    pub logits: Vec<f64>,
}

pub(crate) struct Piecewise {
    steps: Vec<PieceStep>,
    output: std::ops::Range<usize>,
}

impl Piecewise {
    /// `None` unless the network is made of dense layers, scalings, sums and piecewise-linear activations.
    pub fn new(network: &Network) -> Result<Option<Self>> {
        if network.cost() > MOST_WEIGHTS {
            return Ok(None);
        }
        let mut end = 2 + network.features();
        let (mut places, mut steps) = (Vec::with_capacity(network.nodes().len() + 1), Vec::new());
        places.push(2..end);
        for node in network.nodes() {
            let input = places[node.inputs[0]].clone();
            let all_inputs = || node.inputs.iter().map(|&id| places[id].clone());
            let moved = |places| Operation::Collect { places, per_output: 1, scale: 1.0 };
            let operation = match &node.layer {
                Layer::Dense(dense) => {
                    Operation::Dense { weight: dense.weight.flatten_all()?.to_vec1()?, bias: dense.bias.to_vec1()? }
                }
                Layer::Affine(affine) => Operation::Affine(affine.per_value(node.size)?),
                Layer::Activation(activation) => match activation.piecewise() {
                    Some((kinks, shape)) => Operation::Bend { kinks, shape },
                    None => return Ok(None),
                },
                Layer::Add => {
                    let places = (0..node.size).flat_map(|index| all_inputs().map(move |input| input.start + index));
                    Operation::Collect { places: places.collect(), per_output: 2, scale: 1.0 }
                }
                Layer::Mean(mean) => Operation::Collect {
                    places: input.clone().collect(),
                    per_output: mean.length,
                    scale: 1.0 / mean.length as f64,
                },
                Layer::Imported(rule) if let Nature::Clamp(bounds) = rule.nature() => Operation::Clamp(bounds.to_vec()),
                Layer::Gather(gather) => {
                    moved((0..node.size).map(|output| input.start + gather.source(output)).collect())
                }
                Layer::Concat(concat) => {
                    let part = |input: std::ops::Range<usize>, index: usize| {
                        let length = input.len() / concat.outer;
                        input.skip(index * length).take(length)
                    };
                    moved(
                        (0..concat.outer)
                            .flat_map(|index| all_inputs().flat_map(move |input| part(input, index)))
                            .collect(),
                    )
                }
                Layer::Dropout(_) => moved(input.clone().collect()),
                _ => return Ok(None),
            };
            steps.push(PieceStep::new(operation, input));
            places.push(end..end + node.size);
            end += node.size;
        }
        Ok(places.pop().map(|output| Self { steps, output }))
    }

    /// Whether the network has no kink at all.
    pub fn is_linear(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step.operation, Operation::Bend { .. } | Operation::Clamp(_)))
    }

    /// The ends of the pieces from `from` to `to`, in order. The first coordinate is the share of the way.
    pub fn line(&self, from: &[f32], to: &[f32]) -> Vec<Vertex> {
        let corner = |t: f64, point: &[f32]| self.corner([t, 0.0], point.iter().map(|&value| value.into()));
        let mut corners = vec![corner(0.0, from), corner(1.0, to)];
        for step in &self.steps {
            if !step.kinks.is_empty() {
                let mut before = std::mem::take(&mut corners).into_iter().peekable();
                while let Some(start) = before.next() {
                    let first = corners.len();
                    if let Some(end) = before.peek() {
                        let crossed =
                            step.kinks.iter().filter(|kink| Corner::opposite_sides(&start, end, kink.0, kink.1));
                        corners.extend(crossed.map(|&(place, level)| Corner::between(&start, end, place, level)));
                        corners[first..].sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
                    }
                    corners.insert(first, start);
                }
            }
            step.apply(&mut corners);
        }
        corners.iter().map(|corner| self.vertex(corner)).collect()
    }

    /// The linear regions within a convex polygon, whose corners come with the inputs there. `None` past `most` regions.
    pub fn regions(&self, polygon: &[([f64; 2], Vec<f64>)], most: usize) -> Option<Vec<Vec<Vertex>>> {
        let corners: Vec<Corner> = polygon.iter().map(|(at, input)| self.corner(*at, input.iter().copied())).collect();
        let (mut open, mut regions) = (vec![(corners, 0)], Vec::new());
        while let Some((mut corners, first_step)) = open.pop() {
            for (index, step) in self.steps.iter().enumerate().skip(first_step) {
                for &(place, level) in &step.kinks {
                    open.extend(cut_off(&mut corners, place, level).map(|above| (above, index)));
                }
                step.apply(&mut corners);
            }
            regions.push(corners.iter().map(|corner| self.vertex(corner)).collect());
            if regions.len() > most {
                return None;
            }
        }
        Some(regions)
    }

    fn corner(&self, at: [f64; 2], input: impl Iterator<Item = f64>) -> Corner {
        let mut values = Vec::with_capacity(self.output.end);
        values.extend(at.into_iter().chain(input));
        Corner(values)
    }

    fn vertex(&self, corner: &Corner) -> Vertex {
        let logits = match corner.0[self.output.clone()] {
            [z] => vec![0.0, z],
            ref logits => logits.to_vec(),
        };
        Vertex { at: [corner.0[0], corner.0[1]], logits }
    }
}

impl PieceStep {
    fn new(operation: Operation, input: std::ops::Range<usize>) -> Self {
        let levels = if let Operation::Bend { kinks, .. } = &operation { kinks.as_slice() } else { &[] };
        let bounds = if let Operation::Clamp(bounds) = &operation { bounds.as_flattened() } else { &[] };
        let own = bounds.iter().enumerate().map(|(index, &bound)| (input.start + index / 2, bound.into()));
        let kinks =
            levels.iter().flat_map(|&level| input.clone().map(move |place| (place, level))).chain(own).collect();
        Self { operation, input, kinks }
    }

    /// Appends this step's output to each corner's values.
    fn apply(&self, corners: &mut [Corner]) {
        let mut live = Vec::new();
        vectorized(
            #[inline(always)]
            || {
                for Corner(values) in corners {
                    self.append(values, &mut live);
                }
            },
        );
    }

    /// `live` is room to work in.
    #[inline(always)]
    fn append(&self, values: &mut Vec<f64>, live: &mut Vec<(usize, f64)>) {
        let start = values.len();
        match &self.operation {
            Operation::Dense { weight, bias } => {
                let inputs = weight.len() / bias.len();
                live.resize(inputs, (0, 0.0));
                for first in self.input.clone().step_by(inputs) {
                    // After a ReLU, half of the inputs are zero. A branch could not foresee which.
                    let mut count = 0;
                    for (input, &x) in values[first..][..inputs].iter().enumerate() {
                        live[count] = (input * bias.len(), x);
                        count += usize::from(x != 0.0);
                    }
                    let start = values.len();
                    values.extend(bias.iter().map(|&bias| f64::from(bias)));
                    // A few lines of weights at a time, so that a large layer is still read in order.
                    for inputs in live[..count].chunks(32) {
                        let mut done = add_products::<16>(&mut values[start..], weight, inputs);
                        done += add_products::<2>(&mut values[start + done..], &weight[done..], inputs);
                        add_products::<1>(&mut values[start + done..], &weight[done..], inputs);
                    }
                }
            }
            Operation::Affine(parameters) => {
                values.extend_from_within(self.input.clone());
                for (value, parameters) in values[start..].iter_mut().zip(parameters) {
                    let [center, scale, shift] = parameters.map(f64::from);
                    *value = (*value - center) * scale + shift;
                }
            }
            &Operation::Bend { shape: [slope, low, high], .. } => {
                values.extend_from_within(self.input.clone());
                for value in &mut values[start..] {
                    *value = if *value > 0.0 { *value } else { *value * slope }.max(low).min(high);
                }
            }
            Operation::Clamp(bounds) => {
                for (place, &[low, high]) in self.input.clone().zip(bounds) {
                    values.push(values[place].max(low.into()).min(high.into()));
                }
            }
            Operation::Collect { places, per_output, scale } => {
                for places in places.chunks_exact(*per_output) {
                    values.push(scale * places.iter().map(|&place| values[place]).sum::<f64>());
                }
            }
        }
    }
}

/// Adds each input's value times the weights at its place to as many sums as make whole runs of `N`, and counts those.
#[inline(always)]
fn add_products<const N: usize>(sums: &mut [f64], weight: &[f32], inputs: &[(usize, f64)]) -> usize {
    let runs = sums.as_chunks_mut::<N>().0;
    for (index, run) in runs.iter_mut().enumerate() {
        let mut sums = *run;
        for &(place, x) in inputs {
            let weight = &weight[place + N * index..][..N];
            for lane in 0..N {
                sums[lane] += x * f64::from(weight[lane]);
            }
        }
        *run = sums;
    }
    N * runs.len()
}

/// If the value at `place` passes `level` within the polygon, keeps the part below and returns the part above.
fn cut_off(corners: &mut Vec<Corner>, place: usize, level: f64) -> Option<Vec<Corner>> {
    if !corners.iter().any(|corner| corner.0[place] < level) || !corners.iter().any(|corner| corner.0[place] > level) {
        return None;
    }
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for (index, corner) in corners.iter().enumerate() {
        let next = &corners[(index + 1) % corners.len()];
        let crossing =
            Corner::opposite_sides(corner, next, place, level).then(|| Corner::between(corner, next, place, level));
        for corner in std::iter::once(corner).chain(&crossing) {
            if corner.0[place] <= level {
                below.push(corner.clone());
            }
            if corner.0[place] >= level {
                above.push(corner.clone());
            }
        }
    }
    *corners = below;
    Some(above)
}
