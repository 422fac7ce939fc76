//! The values of the symbolic evaluation, and the network that grows out of it.

use std::collections::HashMap;
use std::rc::Rc;

use candle_core::Tensor;

use super::OnnxContext;
use super::shapes::{self, Placement};
use crate::Result;
use crate::limits::{self, product};
use crate::message::ensure;
use crate::model::Network;
use crate::model::layer::{Affine, Gather, Layer, Nonlinearity};
use crate::model::network::{Node, ValueId};

/// A tensor that does not depend on the input. Integers are held as floats, which is exact for any size or index.
#[derive(Clone)]
pub(super) struct Constant {
    pub shape: Vec<usize>,
    pub values: Rc<Vec<f64>>,
    pub is_integer: bool,
}

impl Constant {
    pub fn floats(shape: Vec<usize>, values: Vec<f64>) -> Self {
        Self { shape, values: Rc::new(values), is_integer: false }
    }

    pub fn integers(shape: Vec<usize>, values: impl IntoIterator<Item = i64>) -> Self {
        Self { shape, values: Rc::new(values.into_iter().map(|value| value as f64).collect()), is_integer: true }
    }

    pub fn scalar(value: f64) -> Self {
        Self::floats(Vec::new(), vec![value])
    }

    pub fn to_integers(&self) -> Vec<i64> {
        self.values.iter().map(|&value| value as i64).collect()
    }
}

/// What a value means if the graph ends with it, so that the logits behind probabilities can be recovered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    /// The sigmoid of another value.
    Sigmoid(ValueId),
    /// One minus the sigmoid of another value.
    Complement(ValueId),
    /// Probabilities, or their logarithms, whose logits are this other value. It may be a single logit `z` for `(0, z)`.
    Probabilities(ValueId),
    /// The sum of the sigmoids or probabilities of another value.
    Total(ValueId),
    /// Probabilities that were changed after their sigmoid.
    Altered,
}

impl Meaning {
    /// The value that these are the sigmoids or the probabilities of.
    pub fn source(self) -> Option<ValueId> {
        if let Self::Sigmoid(source) | Self::Probabilities(source) = self { Some(source) } else { None }
    }
}

/// A tensor that depends on the input.
#[derive(Clone)]
pub(super) struct Variable {
    /// `None` for a softmax, which is never computed: only its logits are wanted.
    pub id: Option<ValueId>,
    pub shape: Vec<usize>,
    pub meaning: Meaning,
}

impl Variable {
    pub fn id(&self) -> Result<ValueId> {
        self.id.ok_or_else(|| {
            crate::Error::Model("it computes with a softmax, which is supported only as a model's last step".into())
        })
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

#[derive(Clone)]
pub(super) enum Value {
    Constant(Constant),
    Variable(Variable),
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl From<Variable> for Value {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl Value {
    pub fn input(row_shape: &[usize]) -> Self {
        Variable { id: Some(0), shape: [&[1], row_shape].concat(), meaning: Meaning::Plain }.into()
    }

    pub fn shape(&self) -> &[usize] {
        let (Self::Constant(Constant { shape, .. }) | Self::Variable(Variable { shape, .. })) = self;
        shape
    }

    /// The same numbers under another shape of the same size.
    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        match self {
            Self::Constant(constant) => Constant { shape, ..constant.clone() }.into(),
            Self::Variable(variable) => Variable { shape, ..variable.clone() }.into(),
        }
    }
}

pub(super) struct Builder<'a> {
    pub context: OnnxContext<'a>,
    /// The batch size fixed at export, which shape constants still mention.
    pub batch: usize,
    pub side_files: HashMap<String, Vec<u8>>,
    nodes: Vec<Node>,
    constants: u64,
    activations: u64,
}

impl<'a> Builder<'a> {
    pub fn new(context: OnnxContext<'a>, batch: usize) -> Self {
        Self { context, batch, side_files: HashMap::new(), nodes: Vec::new(), constants: 0, activations: 0 }
    }

    pub fn finish(self, features: usize, output: ValueId) -> Network {
        Network::new(features, self.nodes, output, self.context.device)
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

    /// Counts numbers that are held for each row against the limit.
    pub fn reserve_activations(&mut self, count: u64) -> Result<()> {
        self.activations = self.activations.saturating_add(count);
        limits::check(self.activations, self.context.limits.activations, "activations for one row")
    }

    pub fn push(&mut self, layer: Layer, inputs: &[&Variable], shape: Vec<usize>) -> Result<Variable> {
        ensure!(product(&shape) > 0, Model, "its output is empty");
        self.reserve_activations(product(&shape))?;
        let inputs = inputs.iter().map(|input| input.id()).collect::<Result<_>>()?;
        self.nodes.push(Node { layer, inputs, size: shape.iter().product() });
        Ok(Variable { id: Some(self.nodes.len()), shape, meaning: Meaning::Plain })
    }

    pub fn weights(&self, values: impl Iterator<Item = f64>, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_vec(finite(values)?, shape, self.context.device)?)
    }

    pub fn activate(&mut self, activation: Nonlinearity, x: &Variable) -> Result<Variable> {
        let meaning = match (activation, x.meaning) {
            (Nonlinearity::Sigmoid, _) => Meaning::Sigmoid(x.id()?),
            (_, Meaning::Plain) => Meaning::Plain,
            _ => Meaning::Altered,
        };
        Ok(Variable { meaning, ..self.push(Layer::Activation(activation), &[x], x.shape.clone())? })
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
        let run = if period == 1 { x.size() } else { x.shape[offset + end..].iter().product() };
        let layer = Layer::Affine(Affine::new(values.as_chunks().0, run, self.context.device)?);
        let meaning = match x.meaning {
            Meaning::Plain => Meaning::Plain,
            Meaning::Sigmoid(logit) if values == [1.0, -1.0, 0.0] => Meaning::Complement(logit),
            _ => Meaning::Altered,
        };
        Ok(Variable { meaning, ..self.push(layer, &[&x], x.shape.clone())? })
    }

    pub fn broadcast(&mut self, x: &Variable, shape: &[usize]) -> Result<Variable> {
        ensure!(
            self.batch == 1 || shape.first() == x.shape.first(),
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
        limits::check(product(&shape), self.context.limits.activations, "activations for one row")?;
        // Of two classes' softmax, the second's probability says all.
        let is_second_class = x.id.is_none() && x.size() == 2 && placement.sources().eq([1]);
        if is_second_class || product(&shape) == x.size() as u64 && placement.sources().eq(0..x.size()) {
            return Ok(Variable { shape, ..x.clone() });
        }
        ensure!(self.reserve(&shape)? > 0, Model, "its output is empty");
        let gather = Gather::new(placement.sources().map(|source| source as u32).collect(), self.context.device)?;
        let meaning = match x.meaning {
            Meaning::Plain => Meaning::Plain,
            // One column of a multi-label model's probabilities is the sigmoid of that column of its logits.
            Meaning::Sigmoid(logits) if product(&shape) == 1 => {
                let logits = Variable { id: Some(logits), shape: x.shape.clone(), meaning: Meaning::Plain };
                Meaning::Sigmoid(self.place_variable(&logits, placement)?.id()?)
            }
            _ => Meaning::Altered,
        };
        Ok(Variable { meaning, ..self.push(Layer::Gather(gather), &[x], shape)? })
    }

    /// A constant as a value that has one copy for each row of `like`.
    pub fn variable(&mut self, value: &Value, like: &Variable) -> Result<Variable> {
        match value {
            Value::Variable(variable) => Ok(variable.clone()),
            Value::Constant(constant) => {
                let flat = Variable { shape: vec![like.size()], meaning: Meaning::Plain, ..like.clone() };
                let one = self.place_variable(&flat, Placement::whole(&flat.shape).along(0, [0]))?;
                let copies = self.place_variable(&one, Placement::broadcast(&[], &constant.shape))?;
                self.affine(&copies, [&Constant::scalar(0.0), &Constant::scalar(0.0), constant])
            }
        }
    }

    /// Whether a value of two numbers is `(−z, z)` by the weights that make it.
    pub fn is_mirrored(&self, id: ValueId) -> Result<bool> {
        let Some(node) = id.checked_sub(1).map(|index| &self.nodes[index]).filter(|node| node.size == 2) else {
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
