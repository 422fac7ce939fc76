//! Reductions over axes.

use super::builder::Builder;
use super::compose::reduced;
use super::operator::Operator;
use super::value::{Constant, Value};
use crate::error::{Result, bail};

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
