//! The network that grows out of the symbolic evaluation.

use std::collections::HashMap;
use std::rc::Rc;

use candle_core::{Device, Tensor};

use super::shapes::{self, Placement};
use super::value::{Constant, Meaning, VAST, Value, Variable};
use crate::Limits;
use crate::data::Input;
use crate::error::{Result, ensure};
use crate::limits::{self, product};
use crate::model::Network;
use crate::model::layer::{Affine, Curve, Dense, Gather, Layer, Nature, Node, Nonlinearity, ValueId};

/// One operator can become several layers, but not this many on average.
const LAYERS_PER_NODE: u64 = 20;
/// The multiply-adds that may go into working out constants, for each weight allowed.
const FOLDING_PER_WEIGHT: u64 = 20;

pub(super) struct Builder<'a> {
    pub context: OnnxContext<'a>,
    /// The batch size fixed at export, which shape constants still mention.
    pub batch: usize,
    pub opset: i64,
    /// Whether the value at work is a weight, which [`Self::fold`] treats as an input.
    pub is_folding: bool,
    pub side_files: HashMap<String, Vec<u8>>,
    /// Whether a layer so far can make NaN or infinity of a finite row.
    pub may_leave_reals: bool,
    /// Whether a weight so far stands for infinity.
    pub has_vast_weight: bool,
    nodes: Vec<Node>,
    constants: u64,
    scratch: u64,
    folding_cost: u64,
}

impl<'a> Builder<'a> {
    pub fn new(context: OnnxContext<'a>, batch: usize, opset: i64) -> Self {
        let (is_folding, side_files, nodes, constants, scratch, folding_cost) = Default::default();
        Self {
            context,
            batch,
            opset,
            may_leave_reals: false,
            has_vast_weight: false,
            is_folding,
            side_files,
            nodes,
            constants,
            scratch,
            folding_cost,
        }
    }

    /// The network of all nodes so far that `output` depends on.
    pub fn finish(&mut self, features: usize, output: ValueId) -> Result<Network> {
        let network = Network::new(features, std::mem::take(&mut self.nodes), output, self.context.device);
        let held = network.nodes().iter().fold(self.scratch, |sum, node| sum.saturating_add(node.size as u64));
        self.check_activations(held)?;
        Ok(network)
    }

    /// Works out what some layers make of a constant, by running them as a network of their own.
    pub fn fold(&mut self, x: &Constant, layers: impl FnOnce(&mut Self, Value) -> Result<Value>) -> Result<Value> {
        ensure!(!x.values.is_empty(), Model, "its input is empty");
        let outer = (std::mem::take(&mut self.nodes), std::mem::take(&mut self.scratch), self.batch);
        (self.batch, self.is_folding) = (1, true);
        let Variable { id, shape, .. } = layers(self, Variable::plain(0, x.shape.clone()).into())?.into_variable()?;
        let network = self.finish(x.values.len(), id)?;
        ((self.nodes, self.scratch, self.batch), self.is_folding) = (outer, false);

        self.reserve(&shape)?;
        self.folding_cost = self.folding_cost.saturating_add(network.cost() as u64);
        limits::check(self.folding_cost, self.context.limits.weights * FOLDING_PER_WEIGHT, "steps on constants")?;
        let tape = network.forward(self.weights(x.values.iter().copied(), &[1, x.values.len()])?, None)?;
        let values = tape.output().flatten_all()?.to_vec1::<f32>()?.into_iter().map(f64::from);
        Ok(match x.is_integer {
            true => Constant::integers(shape, values.map(|value| (value + 1e-3 * value.signum()) as i64)),
            false => Constant::floats(shape, values.collect()),
        }
        .into())
    }

    /// The node that puts out a value, unless that is the input.
    pub fn node(&self, id: ValueId) -> Option<&Node> {
        self.nodes.get(id.checked_sub(1)?)
    }

    /// Counts a constant or a table of this shape against the limit, before it is made. Returns its size.
    pub fn reserve(&mut self, shape: &[usize]) -> Result<usize> {
        // An empty axis must not hide a huge one from the check.
        let sizes: Vec<usize> = shape.iter().map(|&size| size.max(1)).collect();
        self.constants = self.constants.saturating_add(product(&sizes));
        limits::check(self.constants, self.context.limits.weights, "weights and table entries")?;
        ensure!(shape.len() <= 16, Model, "a tensor has {} axes", shape.len());
        Ok(shape.iter().product())
    }

    /// Holds the numbers that a layer needs for a row while it runs against the limit. The next layer reuses their room.
    pub fn reserve_scratch(&mut self, count: u64) -> Result<()> {
        self.scratch = self.scratch.max(count);
        self.check_activations(self.scratch)
    }

    fn check_activations(&self, count: u64) -> Result<()> {
        limits::check(count, self.context.limits.activations, "activations for one row")
    }

    pub fn push(&mut self, layer: impl Into<Layer>, inputs: &[&Variable], shape: Vec<usize>) -> Result<Variable> {
        ensure!(product(&shape) > 0, Model, "its output is empty");
        self.check_activations(product(&shape))?;
        limits::check(self.nodes.len() as u64, self.context.limits.nodes * LAYERS_PER_NODE, "or more layers")?;
        let inputs = inputs.iter().map(|input| input.id).collect();
        self.nodes.push(Node { layer: layer.into(), inputs, size: shape.iter().product() });
        Ok(Variable::plain(self.nodes.len(), shape))
    }

    pub fn weights(&self, values: impl Iterator<Item = f64>, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_vec(finite(values)?, shape, self.context.device)?)
    }

    /// A function of each value alone.
    pub fn activate(&mut self, function: impl Into<Layer>, x: &Variable) -> Result<Variable> {
        let layer = function.into();
        self.may_leave_reals |=
            matches!(layer.nature(), Some(Nature::Curve(Curve::Exp | Curve::Log | Curve::Power(_))));
        let is_sigmoid = matches!(layer, Layer::Activation(Nonlinearity::Sigmoid));
        let meaning = if is_sigmoid { Meaning::Sigmoid(x.id) } else { x.meaning.changed() };
        Ok(Variable { meaning, ..self.push(layer, &[x], x.shape.clone())? })
    }

    /// `x · factor + shift`
    pub fn scaled(&mut self, x: &Variable, factor: f64, shift: f64) -> Result<Variable> {
        self.affine(x, [0.0, factor, shift].map(Constant::scalar).each_ref())
    }

    /// A value as `source · factor + shift`, through the last few layers that do no more than that.
    pub fn unscaled(&self, id: ValueId) -> (ValueId, f32, f32) {
        (0..3).fold((id, 1.0, 0.0), |(id, factor, shift), _| match self.node(id) {
            Some(Node { layer: Layer::Affine(affine), inputs, .. })
                if let Some([center, scale, own]) = affine.uniform() =>
            {
                (inputs[0], factor * scale, shift + factor * (own - center * scale))
            }
            _ => (id, factor, shift),
        })
    }

    /// `(x − center) · scale + shift`, where the constants broadcast against `x`.
    pub fn affine(&mut self, x: &Variable, parameters: [&Constant; 3]) -> Result<Variable> {
        let joint =
            parameters.iter().try_fold(Vec::new(), |joint, constant| shapes::broadcast(&joint, &constant.shape))?;
        let x = self.broadcast(x, &shapes::broadcast(&x.shape, &joint)?)?;
        // The parameters vary over one stretch of axes, repeat along those before it, and hold along those after it.
        let offset = x.shape.len() - joint.len();
        let first = joint.iter().position(|&size| size > 1).unwrap_or(joint.len());
        let end = joint.iter().rposition(|&size| size > 1).map_or(first, |last| last + 1);
        let stretch: Vec<usize> = (0..joint.len())
            .map(|axis| if (first..end).contains(&axis) { x.shape[offset + axis] } else { 1 })
            .collect();
        let period = self.reserve(&stretch)?;
        let [center, scale, shift] =
            parameters.map(|constant| Placement::broadcast(&constant.shape, &stretch).pick(&constant.values));
        let values = finite((0..period).flat_map(|index| [center[index], scale[index], shift[index]]))?;
        self.has_vast_weight |= values.iter().any(|value| value.abs() == VAST as f32);
        self.may_leave_reals |= self.has_vast_weight;
        let run = if period == 1 { x.size() } else { x.shape[offset + end..].iter().product() };
        let parameters = values.as_chunks().0;
        let meaning = match x.meaning {
            _ if parameters.iter().all(|own| *own == [0.0, 1.0, 0.0]) => return Ok(x),
            Meaning::Sigmoid(logit) if values == [1.0, -1.0, 0.0] => Meaning::Complement(logit),
            meaning => meaning.changed(),
        };
        let only_shifts = parameters.iter().all(|own| own[..2] == [0.0, 1.0]) && (run == 1 || period == 1);
        let y = match self.node(x.id) {
            // Exporters write a dense layer over tokens as MatMul and Add.
            Some(Node { layer: Layer::Dense(dense), inputs, .. }) if only_shifts && dense.outputs() == period => {
                let shifts = self.weights(parameters.iter().map(|own| own[2].into()), &[period])?;
                let dense = Dense { weight: dense.weight.clone(), bias: (&dense.bias + shifts)? };
                self.push(Layer::Dense(dense), &[&Variable::plain(inputs[0], Vec::new())], x.shape.clone())?
            }
            Some(Node { layer: Layer::Affine(before), inputs, .. }) if matches!((before.uniform(), parameters), (Some([0.0, a, 0.0]), &[[0.0, b, 0.0]]) if a * b == 1.0) => {
                Variable::plain(inputs[0], x.shape.clone())
            }
            _ => {
                self.push(Layer::Affine(Affine::new(parameters, run, self.context.device)?), &[&x], x.shape.clone())?
            }
        };
        Ok(Variable { meaning, ..y })
    }

    pub fn broadcast(&mut self, x: &Variable, shape: &[usize]) -> Result<Variable> {
        ensure!(
            self.batch == 1 || shape.first() == x.shape.first() && shape.len() == x.shape.len(),
            Model,
            "it depends on a row's place in the batch; export the model with a batch of 1"
        );
        self.place_variable(x, Placement::broadcast(&x.shape, shape))
    }

    /// Moves a value's numbers to new places.
    pub fn place(&mut self, value: &Value, placement: Placement) -> Result<Value> {
        match value {
            Value::Variable(variable) => Ok(self.place_variable(variable, placement)?.into()),
            Value::Constant(constant) => {
                self.reserve(&placement.shape())?;
                Ok(Constant {
                    shape: placement.shape(),
                    values: Rc::new(placement.pick(&constant.values)),
                    is_integer: constant.is_integer,
                }
                .into())
            }
        }
    }

    pub fn place_variable(&mut self, x: &Variable, placement: Placement) -> Result<Variable> {
        let shape = placement.shape();
        self.check_activations(product(&shape))?;
        if product(&shape) == x.size() as u64 && placement.sources().eq(0..x.size()) {
            return Ok(x.reshaped(shape));
        }
        ensure!(self.reserve(&shape)? > 0, Model, "its output is empty");
        // Two moves in a row are one.
        let (from, sources): (_, Vec<u32>) = match self.node(x.id) {
            Some(Node { layer: Layer::Gather(before), inputs, .. }) => {
                (inputs[0], placement.sources().map(|source| before.source(source) as u32).collect())
            }
            _ => (x.id, placement.sources().map(|source| source as u32).collect()),
        };
        let meaning = match x.meaning {
            // One column of a multi-label model's probabilities is the sigmoid of that column of its logits.
            Meaning::Sigmoid(logits) if sources.len() == 1 => {
                Meaning::Sigmoid(self.place_variable(&Variable::plain(logits, x.shape.clone()), placement)?.id)
            }
            // Of two classes, the second's probability says all.
            Meaning::Probabilities(_) | Meaning::LogProbabilities(_)
                if x.size() == 2 && placement.sources().eq([1]) =>
            {
                x.meaning
            }
            Meaning::LogProbabilities(_) if sources.len() == 1 => Meaning::Altered,
            meaning => meaning.changed(),
        };
        let gather = Layer::Gather(Gather::new(&sources));
        Ok(Variable { meaning, ..self.push(gather, &[&Variable::plain(from, Vec::new())], shape)? })
    }

    /// A constant as a value that has one copy for each row of `like`.
    pub fn variable(&mut self, value: &Value, like: &Variable) -> Result<Variable> {
        match value {
            Value::Variable(variable) => Ok(variable.clone()),
            Value::Constant(constant) => {
                let flat = Variable::plain(like.id, vec![like.size()]);
                let one = self.place_variable(&flat, Placement::whole(&flat.shape).along(0, [0]))?;
                let copies = self.place_variable(&one, Placement::broadcast(&[], &constant.shape))?;
                self.affine(&copies, [&Constant::scalar(0.0), &Constant::scalar(0.0), &constant.bounded()])
            }
        }
    }

    /// Whether a value of two numbers is `(−z, z)` by the weights that make it.
    pub fn is_mirrored(&self, id: ValueId) -> Result<bool> {
        let Some(node) = self.node(id).filter(|node| node.size == 2) else {
            return Ok(false);
        };
        let are_opposite = |values: &Tensor| {
            Ok::<_, crate::Error>(values.flatten_all()?.to_vec1::<f32>()?.chunks(2).all(|pair| pair[0] == -pair[1]))
        };
        Ok(match &node.layer {
            Layer::Dense(dense) => dense.outputs() == 2 && are_opposite(&dense.weight)? && are_opposite(&dense.bias)?,
            Layer::Affine(affine) => {
                let parameters = affine.per_value(2)?;
                let [center, scale, shift] = parameters[0];
                parameters[1] == [-center, scale, -shift] && self.is_mirrored(node.inputs[0])?
            }
            _ => false,
        })
    }

    /// Refuses an operation along the batch axis, which would mix rows.
    pub fn keep_rows_apart(&self, value: &Value, axis: usize) -> Result<()> {
        let mixes = self.batch > 1 && axis == 0 && matches!(value, Value::Variable(_));
        ensure!(
            !mixes,
            Model,
            "it works along the batch axis. If a row's output does not depend on the other rows, export the model with a batch of 1"
        );
        Ok(())
    }
}

fn finite(values: impl Iterator<Item = f64>) -> Result<Vec<f32>> {
    let values: Vec<f32> = values.map(|value| value as f32).collect();
    ensure!(
        values.iter().all(|value| value.is_finite()),
        Model,
        "its weights hold NaN or infinity, or it divides by zero"
    );
    Ok(values)
}

/// What an import needs besides the file.
pub(crate) struct OnnxContext<'a> {
    pub device: &'a Device,
    pub limits: &'a Limits,
    /// The data's row shape, which settles the sizes that the model leaves open.
    pub row_shape: Option<&'a [usize]>,
    /// The data's inputs, if it has several. They settle the order and the open sizes of the model's.
    pub inputs: &'a [Input],
    /// The output to explain, if the user names one.
    pub output: Option<&'a str>,
    /// Whether the user says that the output is a measurement.
    pub is_regression: bool,
    pub side_file: &'a mut dyn FnMut(&str) -> Result<Vec<u8>>,
}
