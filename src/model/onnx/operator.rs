//! One node's inputs and attributes.

use std::cell::RefCell;
use std::collections::HashMap;

use rten_onnx::onnx::{AttributeProto, NodeProto};

use super::shapes;
use super::value::{Constant, Value, Variable};
use crate::error::{Error, Result, bail, ensure};
use crate::words::quoted;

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

    /// The same node on another first input.
    pub fn on<'b>(&'b self, first: &'b Value) -> Operator<'b> {
        let inputs = std::iter::once(Some(first)).chain(self.inputs[1..].iter().copied()).collect();
        Operator { kind: self.kind, node: self.node, inputs, unread: RefCell::new(self.unread.take()) }
    }

    pub fn domain(&self) -> &'a str {
        self.node.domain.as_deref().unwrap_or("")
    }

    pub fn check_all_read(&self) -> Result<()> {
        match self.unread.borrow().first() {
            Some(attribute) => {
                bail!(Model, "the attribute {} is not supported", quoted(attribute.name.as_deref().unwrap_or("")))
            }
            None => Ok(()),
        }
    }

    /// Its first input, for an operator that changes nothing.
    pub fn unchanged(&self, harmless_attributes: &[&str]) -> Result<Value> {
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

    /// A number, from an input in newer opsets and from an attribute in older ones.
    pub fn scalar(&self, index: usize, name: &str) -> Result<Option<f64>> {
        match self.optional_constant(index)?.map(|constant| &constant.values[..]) {
            Some(&[value]) if !value.is_nan() => Ok(Some(value)),
            Some(_) => bail!(Model, "input {index} must be one number"),
            None => Ok(self.attribute(name).map(|_| self.float(name, 0.0)).filter(|value| !value.is_nan())),
        }
    }

    /// Whole numbers, from either place.
    pub fn listed(&self, index: usize, name: &str) -> Result<Option<Vec<i64>>> {
        Ok(self
            .optional_constant(index)?
            .map(Constant::to_integers)
            .or_else(|| self.integers(name).map(<[i64]>::to_vec)))
    }

    pub fn required(&self, index: usize, name: &str) -> Result<Vec<i64>> {
        self.listed(index, name)?.ok_or_else(|| Error::Model(format!("its {name} are missing")))
    }

    pub fn axes(&self, index: usize, rank: usize) -> Result<Option<Vec<usize>>> {
        let listed = self.listed(index, "axes")?;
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
