//! Reductions over axes.

use super::arithmetic::{combine, magnitude};
use super::builder::Builder;
use super::operator::Operator;
use super::shapes::Placement;
use super::value::{Constant, Meaning, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Curve, Layer, MaxPool, Mean, Nonlinearity, Window};

/// The most values that are multiplied with each other.
const MOST_FACTORS: usize = 16;

pub(super) fn reduce(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let (shape, rank) = (x.shape(), x.shape().len());
    let keeps_axes = operator.integer("keepdims", 1) != 0;
    let empty_means_none = operator.integer("noop_with_empty_axes", 0) != 0;
    let axes = match operator.axes(1, rank)?.filter(|axes| !axes.is_empty()) {
        _ if operator.kind.starts_with("Global") => (2..rank).collect(),
        Some(axes) => axes,
        None if empty_means_none => Vec::new(),
        None => (0..rank).collect(),
    };
    let kind = match operator.kind {
        "GlobalAveragePool" => "Mean",
        "GlobalMaxPool" => "Max",
        kind => kind.trim_start_matches("Reduce"),
    };
    let y: Value = match x {
        Value::Constant(x) if axes.len() == rank => {
            Constant { is_integer: x.is_integer, ..Constant::scalar(x.values.iter().product()) }.into()
        }
        Value::Constant(_) => bail!(Model, "a constant's product is supported only over all its axes"),
        Value::Variable(x) => reduced(builder, kind, x, &axes)?.into(),
    };
    let size = |axis: usize| if axes.contains(&axis) { keeps_axes.then_some(1) } else { Some(shape[axis]) };
    Ok(y.reshaped((0..rank).filter_map(size).collect()))
}

/// `kind` is the operator's name after `Reduce`. The reduced axes are kept, with size 1.
pub(super) fn reduced(builder: &mut Builder, kind: &str, x: &Variable, axes: &[usize]) -> Result<Variable> {
    axes.iter().try_for_each(|&axis| builder.keep_rows_apart(&x.clone().into(), axis))?;
    let rank = x.shape.len();
    let shape: Vec<usize> = (0..rank).map(|axis| if axes.contains(&axis) { 1 } else { x.shape[axis] }).collect();
    let length: usize = axes.iter().map(|&axis| x.shape[axis]).product();
    // With the reduced axes last, each output is one run of its input.
    let runs = |builder: &mut Builder| {
        let mut order: Vec<usize> = (0..rank).collect();
        order.sort_by_key(|axis| axes.contains(axis));
        builder.place_variable(x, Placement::whole(&x.shape).permuted(&order))
    };
    let y = match kind {
        "Mean" | "Max" => {
            let layer = if kind == "Mean" {
                Layer::Mean(Mean { length })
            } else {
                Layer::MaxPool(MaxPool::new(Window::whole(length)))
            };
            let runs = runs(builder)?;
            Variable { meaning: x.meaning.changed(), ..builder.push(layer, &[&runs], shape.clone())? }
        }
        "Sum" => {
            let mean = reduced(builder, "Mean", x, axes)?;
            let sum = builder.scaled(&mean, length as f64, 0.0)?;
            let total = x.meaning.source().filter(|_| length == x.size()).map(Meaning::Total);
            Variable { meaning: total.unwrap_or(sum.meaning), ..sum }
        }
        "Min" => {
            let negated = builder.scaled(x, -1.0, 0.0)?;
            let largest = reduced(builder, "Max", &negated, axes)?;
            builder.scaled(&largest, -1.0, 0.0)?
        }
        "L1" => {
            let sizes = magnitude(builder, &x.clone().into())?.into_variable()?;
            reduced(builder, "Sum", &sizes, axes)?
        }
        "SumSquare" => {
            let squares = builder.activate(Curve::Power(2.0), x)?;
            reduced(builder, "Sum", &squares, axes)?
        }
        "L2" => {
            // At zero the root's slope is infinite, and the clip makes the gradient 0 there, as it is in PyTorch.
            let sum = reduced(builder, "SumSquare", x, axes)?;
            let positive = builder.activate(Nonlinearity::Clip(f32::MIN_POSITIVE.into(), f64::INFINITY), &sum)?;
            builder.activate(Curve::Power(0.5), &positive)?
        }
        "LogSumExp" => {
            let (_, top, rest) = log_sum_exp(builder, x, axes)?;
            pair(builder, "Add", &top, &rest)?
        }
        _ => {
            ensure!(length <= MOST_FACTORS, Model, "a product of over {MOST_FACTORS} values is not supported");
            let (runs, places) = (runs(builder)?, Placement::whole(&[x.size() / length, length]));
            let mut product = builder.place_variable(&runs, places.clone().along(1, [0]))?;
            for index in 1..length {
                let factor = builder.place_variable(&runs, places.clone().along(1, [index]))?;
                product = pair(builder, "Mul", &product, &factor)?;
            }
            product
        }
    };
    Ok(y.reshaped(shape))
}

/// In parts that cannot overflow: `x − top`, the largest value `top`, and `log Σ exp(x − top)`.
pub(super) fn log_sum_exp(
    builder: &mut Builder,
    x: &Variable,
    axes: &[usize],
) -> Result<(Variable, Variable, Variable)> {
    let x = Variable::plain(x.id, x.shape.clone());
    let top = reduced(builder, "Max", &x, axes)?;
    let below = pair(builder, "Sub", &x, &top)?;
    let powers = builder.activate(Curve::Exp, &below)?;
    let sum = reduced(builder, "Sum", &powers, axes)?;
    Ok((below, top, builder.activate(Curve::Log, &sum)?))
}

/// Arithmetic on two variables.
pub(super) fn pair(builder: &mut Builder, kind: &str, a: &Variable, b: &Variable) -> Result<Variable> {
    combine(builder, kind, &a.clone().into(), &b.clone().into())?.into_variable()
}
