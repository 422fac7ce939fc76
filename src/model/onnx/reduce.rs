//! Reductions over axes: global pooling, means, and layer normalisation.

use super::builder::{Builder, Constant, Meaning, Value, Variable};
use super::operator::Operator;
use super::shapes::{Placement, position};
use crate::Result;
use crate::message::{bail, ensure};
use crate::model::layer::{Layer, LayerNorm, MaxPool, Mean, Window};

pub(super) fn reduce(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let (shape, rank) = (x.shape(), x.shape().len());
    let keeps_axes = operator.integer("keepdims", 1) != 0;
    let empty_means_none = operator.integer("noop_with_empty_axes", 0) != 0;
    let mut axes = match operator.axes(1, rank)?.filter(|axes| !axes.is_empty()) {
        _ if operator.kind.starts_with("Global") => (2..rank).collect(),
        Some(axes) => axes,
        None if empty_means_none => return Ok(x.clone()),
        None => (0..rank).collect(),
    };
    axes.sort_unstable();
    let reduced = (0..rank)
        .filter_map(|axis| if axes.contains(&axis) { keeps_axes.then_some(1) } else { Some(shape[axis]) })
        .collect();
    let length: usize = axes.iter().map(|&axis| shape[axis]).product();
    let variable = match x {
        Value::Constant(x) if operator.kind == "ReduceProd" && axes.len() == rank => {
            return Ok(Constant {
                is_integer: x.is_integer,
                ..Constant::floats(reduced, vec![x.values.iter().product()])
            }
            .into());
        }
        Value::Variable(x) if operator.kind != "ReduceProd" => x,
        _ => bail!(Model, "it is not supported on this input"),
    };
    axes.iter().try_for_each(|&axis| builder.keep_rows_apart(x, axis))?;

    let total = variable
        .meaning
        .source()
        .filter(|_| operator.kind == "ReduceSum" && length == variable.size())
        .map(Meaning::Total);
    if let (Some(meaning), None) = (total, variable.id) {
        return Ok(Variable { id: None, shape: reduced, meaning }.into());
    }

    // With the reduced axes last, each output is one run of its input.
    let order: Vec<usize> = (0..rank).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let runs = builder.place_variable(variable, Placement::whole(shape).permuted(&order))?;
    let layer = match operator.kind {
        "ReduceMax" | "GlobalMaxPool" => Layer::MaxPool(MaxPool::new(Window {
            input: [1, length],
            output: [1, 1],
            kernel: [1, length],
            stride: [1, 1],
            dilation: [1, 1],
            padding: [0, 0],
        })),
        _ => Layer::Mean(Mean { length }),
    };
    let meaning = if variable.meaning == Meaning::Plain { Meaning::Plain } else { Meaning::Altered };
    let mut y = builder.push(layer, &[&runs], reduced)?;
    if operator.kind == "ReduceSum" {
        y = builder.affine(&y, [&Constant::scalar(0.0), &Constant::scalar(length as f64), &Constant::scalar(0.0)])?;
    }
    Ok(Variable { meaning: total.unwrap_or(meaning), ..y }.into())
}

pub(super) fn layer_norm(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let axis = position(operator.integer("axis", -1), x.shape.len())?;
    builder.keep_rows_apart(operator.input(0)?, axis)?;
    operator.skip(&["stash_type"]);
    let norm = LayerNorm { length: x.shape[axis..].iter().product(), epsilon: operator.float("epsilon", 1e-5) };
    ensure!(norm.epsilon >= 0.0, Model, "its epsilon is negative");
    let normalized = builder.push(Layer::LayerNorm(norm), &[x], x.shape.clone())?;
    let zero = &Constant::scalar(0.0);
    Ok(builder
        .affine(&normalized, [zero, operator.constant(1)?, operator.optional_constant(2)?.unwrap_or(zero)])?
        .into())
}
