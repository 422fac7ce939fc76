//! One node's inputs and attributes, and the table of supported operators.

use std::cell::RefCell;
use std::collections::HashMap;

use rten_onnx::onnx::{AttributeProto, NodeProto};

use super::builder::{Builder, Constant, Value, Variable};
use super::{arithmetic, families, head, linear, movement, reduce, shapes, windows};
use crate::message::{bail, ensure};
use crate::model::layer::Nonlinearity;
use crate::words::quoted;
use crate::{Error, Result};

pub(super) struct Operator<'a> {
    pub kind: &'a str,
    node: &'a NodeProto,
    /// `None` where an optional input is left out.
    inputs: Vec<Option<&'a Value>>,
    /// The attributes that have not been read. Any that remain could change the result, so they are refused.
    unread: RefCell<Vec<&'a AttributeProto>>,
}

impl<'a> Operator<'a> {
    pub fn new(node: &'a NodeProto, values: &'a HashMap<&str, Value>) -> Result<Self> {
        let input = |name: &String| match values.get(name.as_str()) {
            _ if name.is_empty() => Ok(None),
            Some(value) => Ok(Some(value)),
            None => bail!(Model, "its input {} is an output that footpoint does not compute", quoted(name)),
        };
        let inputs = node.input.iter().map(input).collect::<Result<_>>()?;
        Ok(Self {
            kind: node.op_type.as_deref().unwrap_or(""),
            node,
            inputs,
            unread: RefCell::new(node.attribute.iter().collect()),
        })
    }

    /// The node's outputs, with `None` for one that is not computed.
    pub fn evaluate(&self, builder: &mut Builder) -> Result<Vec<Option<Value>>> {
        let outputs = match (self.node.domain.as_deref().unwrap_or(""), self.kind) {
            ("" | "ai.onnx", "Split") => movement::split(self, builder)?.into_iter().map(Some).collect(),
            ("" | "ai.onnx", _) => vec![Some(self.standard(builder)?)],
            ("ai.onnx.ml", "Scaler") => vec![Some(linear::scaler(self, builder)?)],
            ("ai.onnx.ml", "LinearClassifier") => vec![None, Some(head::linear_classifier(self, builder)?)],
            ("ai.onnx.ml", "Normalizer") => vec![Some(head::normalizer(self, builder)?)],
            ("ai.onnx.ml", "ZipMap") => vec![Some(self.unchanged(&["classlabels_strings", "classlabels_int64s"])?)],
            _ => return Err(unsupported()),
        };
        if let Some(attribute) = self.unread.borrow().first() {
            bail!(Model, "the attribute {} is not supported", quoted(attribute.name.as_deref().unwrap_or("")));
        }
        Ok(outputs)
    }

    fn standard(&self, builder: &mut Builder) -> Result<Value> {
        if let Some(activation) = self.activation()? {
            return arithmetic::unary(builder, activation, self.input(0)?);
        }
        match self.kind {
            "Identity" => self.unchanged(&[]),
            "Dropout" => {
                let is_training =
                    self.optional_constant(2)?.is_some_and(|mode| mode.values.iter().any(|&value| value != 0.0));
                ensure!(!is_training, Model, "it is in training mode; call model.eval() before exporting");
                self.unchanged(&["seed", "ratio"])
            }
            "Constant" => movement::constant(self, builder),
            "ConstantOfShape" => movement::constant_of_shape(self, builder),
            "Shape" | "Size" => movement::shape(self, builder),
            "Reshape" => movement::reshape(self, builder),
            "Flatten" => movement::flatten(self),
            "Squeeze" => movement::squeeze(self),
            "Unsqueeze" => movement::unsqueeze(self),
            "Transpose" => movement::transpose(self, builder),
            "Slice" => movement::slice(self, builder),
            "Gather" => movement::gather(self, builder),
            "Expand" => movement::expand(self, builder),
            "Concat" => movement::concat(self, builder),
            "Pad" => movement::pad(self, builder),
            "Cast" | "CastLike" => arithmetic::cast(self),
            "Add" | "Sum" | "Sub" | "Mul" | "Div" | "Pow" | "Mod" | "Max" | "Min" | "Equal" | "Greater" | "Less" => {
                arithmetic::binary(self, builder)
            }
            "Neg" => arithmetic::combine(builder, "Mul", self.input(0)?, &Constant::scalar(-1.0).into()),
            "Where" => arithmetic::select(self, builder),
            "Abs" | "Mish" | "HardSigmoid" | "HardSwish" | "Swish" | "Selu" | "PRelu" => {
                arithmetic::composite(self, builder)
            }
            "Gemm" => linear::gemm(self, builder),
            "MatMul" => linear::matmul(self, builder),
            "BatchNormalization" => linear::batch_norm(self, builder),
            "LayerNormalization" => reduce::layer_norm(self, builder),
            "ReduceMean" | "ReduceSum" | "ReduceMax" | "ReduceProd" | "GlobalAveragePool" | "GlobalMaxPool" => {
                reduce::reduce(self, builder)
            }
            "Conv" => windows::conv(self, builder),
            "MaxPool" | "AveragePool" => windows::pool(self, builder),
            "Softmax" | "LogSoftmax" => head::softmax(self),
            _ => Err(unsupported()),
        }
    }

    fn activation(&self) -> Result<Option<Nonlinearity>> {
        Ok(Some(match self.kind {
            "Relu" => Nonlinearity::Relu,
            "LeakyRelu" => Nonlinearity::LeakyRelu(self.float("alpha", 0.01)),
            "Elu" => Nonlinearity::Elu(self.float("alpha", 1.0)),
            "Clip" => {
                let low = self.optional_scalar(1)?.unwrap_or(f64::NEG_INFINITY);
                let high = self.optional_scalar(2)?.unwrap_or(f64::INFINITY);
                Nonlinearity::Clip(low.min(high), high)
            }
            "Gelu" => match self.text("approximate", "none") {
                "none" => Nonlinearity::Gelu,
                "tanh" => Nonlinearity::GeluTanh,
                other => bail!(Model, "approximate={} is not supported", quoted(other)),
            },
            "Tanh" => Nonlinearity::Tanh,
            "Sigmoid" => Nonlinearity::Sigmoid,
            "Softplus" => Nonlinearity::Softplus,
            "Erf" => Nonlinearity::Erf,
            "Exp" => Nonlinearity::Exp,
            "Log" => Nonlinearity::Log,
            "Sqrt" => Nonlinearity::Power(0.5),
            "Reciprocal" => Nonlinearity::Power(-1.0),
            _ => return Ok(None),
        }))
    }

    fn unchanged(&self, harmless_attributes: &[&str]) -> Result<Value> {
        self.skip(harmless_attributes);
        self.input(0).cloned()
    }

    pub fn output_count(&self) -> usize {
        self.node.output.len()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &'a Value> + Clone + '_ {
        self.inputs.iter().copied().flatten()
    }

    pub fn input(&self, index: usize) -> Result<&'a Value> {
        self.inputs.get(index).copied().flatten().ok_or_else(|| Error::Model(format!("input {index} is missing")))
    }

    pub fn variable(&self, index: usize) -> Result<&'a Variable> {
        match self.input(index)? {
            Value::Variable(variable) => Ok(variable),
            Value::Constant(_) => bail!(Model, "input {index} must depend on the model's input"),
        }
    }

    pub fn constant(&self, index: usize) -> Result<&'a Constant> {
        match self.input(index)? {
            Value::Constant(constant) => Ok(constant),
            Value::Variable(_) => {
                bail!(Model, "input {index} depends on the model's input, and only a constant is supported there")
            }
        }
    }

    pub fn optional_constant(&self, index: usize) -> Result<Option<&'a Constant>> {
        self.input(index).is_ok().then(|| self.constant(index)).transpose()
    }

    pub fn optional_scalar(&self, index: usize) -> Result<Option<f64>> {
        let scalar = |constant: &Constant| match constant.values[..] {
            [value] if !value.is_nan() => Ok(value),
            _ => bail!(Model, "input {index} must be one number"),
        };
        self.optional_constant(index)?.map(scalar).transpose()
    }

    /// Axes, from an input in newer opsets and from an attribute in older ones.
    pub fn axes(&self, index: usize, rank: usize) -> Result<Option<Vec<usize>>> {
        let listed = self
            .optional_constant(index)?
            .map(Constant::to_integers)
            .or_else(|| self.integers("axes").map(<[i64]>::to_vec));
        let Some(listed) = listed else { return Ok(None) };
        let axes: Vec<usize> = listed.into_iter().map(|axis| shapes::position(axis, rank)).collect::<Result<_>>()?;
        ensure!(
            axes.len() <= 16 && (1..axes.len()).all(|index| !axes[..index].contains(&axes[index])),
            Model,
            "an axis is listed twice"
        );
        Ok(Some(axes))
    }

    pub fn attribute(&self, name: &str) -> Option<&'a AttributeProto> {
        self.skip(&[name]);
        self.node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
    }

    /// Accepts attributes that do not change the result.
    pub fn skip(&self, names: &[&str]) {
        self.unread.borrow_mut().retain(|attribute| !names.contains(&attribute.name.as_deref().unwrap_or("")));
    }

    pub fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i.unwrap_or(0))
    }

    pub fn float(&self, name: &str, default: f32) -> f64 {
        self.attribute(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0)).into()
    }

    pub fn text(&self, name: &str, default: &'a str) -> &'a str {
        self.attribute(name).and_then(|attribute| attribute.s.as_deref()).unwrap_or(default)
    }

    pub fn integers(&self, name: &str) -> Option<&'a [i64]> {
        self.attribute(name).map(|attribute| attribute.ints.as_slice())
    }

    pub fn floats(&self, name: &str) -> Option<Constant> {
        let floats = &self.attribute(name)?.floats;
        Some(Constant::floats(vec![floats.len()], floats.iter().map(|&value| value.into()).collect()))
    }
}

fn unsupported() -> Error {
    Error::Model(format!("this operator is not supported. {}; its manual lists the operators", families::SUPPORTED))
}
