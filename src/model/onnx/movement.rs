//! Operators that make shapes or move numbers, which work alike on constants and variables.

use super::builder::Builder;
use super::compose::{bordered, join};
use super::graph::IN_PYTHON;
use super::operator::Operator;
use super::shapes::{self, Placement, position};
use super::value::{Constant, Value};
use crate::error::{Error, Result, bail, ensure};
use crate::limits::product;
use crate::words::{self, quoted};

pub(super) fn constant(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let constant = if let Some(tensor) = operator.attribute("value").and_then(|value| value.t.as_ref()) {
        builder.read_tensor(tensor)?
    } else if let Some(integers) = operator.integers("value_ints") {
        Constant::integers(vec![integers.len()], integers.iter().copied())
    } else if operator.attribute("value_int").is_some() {
        Constant::integers(Vec::new(), [operator.integer("value_int", 0)])
    } else if operator.attribute("value_float").is_some() {
        Constant::scalar(operator.float("value_float", 0.0))
    } else {
        operator.floats("value_floats").ok_or_else(|| Error::Model("only constants of numbers are supported".into()))?
    };
    Ok(constant.into())
}

fn sizes(listed: Vec<i64>) -> Result<Vec<usize>> {
    listed
        .into_iter()
        .map(|size| usize::try_from(size).map_err(|_| Error::Model(format!("{size} is not a size"))))
        .collect()
}

pub(super) fn constant_of_shape(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let filling = operator
        .attribute("value")
        .and_then(|value| value.t.as_ref())
        .map_or(Ok(Constant::scalar(0.0)), |tensor| builder.read_tensor(tensor))?;
    ensure!(filling.values.len() == 1, Model, "its value must be one number");
    builder.place(&filling.into(), Placement::broadcast(&[], &sizes(operator.required(0, "sizes")?)?))
}

pub(super) fn range(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let [start, end, step] = [0, 1, 2].map(|index| Result::Ok(operator.scalar(index, "")?.unwrap_or(f64::NAN)));
    let (start, end, step) = (start?, end?, step?);
    let count = f64::from(((end - start) / step) as f32).ceil();
    ensure!(count.is_finite(), Model, "it has no end");
    let count = builder.reserve(&[count as usize])?;
    let values = (0..count).map(|index| start + index as f64 * step).collect();
    Ok(Constant { is_integer: operator.constant(0)?.is_integer, ..Constant::floats(vec![count], values) }.into())
}

/// Opset 9 has no Range, so PyTorch counts the ones in a list.
pub(super) fn non_zero(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.constant(0)?;
    ensure!(x.shape.len() == 1, Model, "it is supported only on a list");
    builder.reserve(&x.shape)?;
    let places: Vec<i64> =
        (0..).zip(x.values.iter()).filter(|(_, value)| **value != 0.0).map(|(place, _)| place).collect();
    Ok(Constant::integers(vec![1, places.len()], places).into())
}

/// The shape as the exporter saw it, so that it agrees with the constants that the exporter wrote.
pub(super) fn shape(operator: &Operator, builder: &Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let mut shape: Vec<i64> = x.shape().iter().map(|&size| size as i64).collect();
    if let (Value::Variable(_), Some(rows)) = (x, shape.first_mut()) {
        *rows *= builder.batch as i64;
    }
    if operator.kind == "Size" {
        return Ok(Constant::integers(Vec::new(), [shape.iter().product()]).into());
    }
    let kept: Vec<i64> = sliced(shape.len(), operator.integer("start", 0), operator.integer("end", i64::MAX), 1)
        .map(|axis| shape[axis])
        .collect();
    Ok(Constant::integers(vec![kept.len()], kept).into())
}

/// Takes the exported batch size out of a target shape's first axis.
fn for_one_row(builder: &Builder, x: &Value, mut shape: Vec<i64>) -> Result<Vec<i64>> {
    if let (Value::Variable(_), Some(rows @ 1..)) = (x, shape.first_mut()) {
        ensure!(
            *rows % builder.batch as i64 == 0,
            Model,
            "it mixes the rows of a batch; export the model with a batch of 1"
        );
        *rows /= builder.batch as i64;
    }
    Ok(shape)
}

pub(super) fn reshape(operator: &Operator, builder: &Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let wanted = for_one_row(builder, x, operator.constant(1)?.to_integers())?;
    let copies_zero = operator.integer("allowzero", 0) == 0;
    let size = |(axis, &size): (usize, &i64)| match size {
        0 if copies_zero => x.shape().get(axis).copied().unwrap_or(0),
        -1 => 1,
        size => usize::try_from(size).unwrap_or(0),
    };
    let mut shape: Vec<usize> = wanted.iter().enumerate().map(size).collect();
    if let Some(open) = wanted.iter().position(|&size| size == -1) {
        shape[open] = (product(x.shape()) / product(&shape).max(1)) as usize;
    }
    let is_sane = shape.len() <= 16 && (product(&shape) > 0 || shape.iter().all(|&size| size <= 1));
    ensure!(
        is_sane && product(&shape) == product(x.shape()),
        Model,
        "it cannot reshape {} to {wanted:?}; does the data have the size that the model was made for?",
        words::shape(x.shape())
    );
    Ok(x.reshaped(shape))
}

pub(super) fn flatten(operator: &Operator) -> Result<Value> {
    let (x, axis) = (operator.input(0)?, operator.integer("axis", 1));
    let axis = if axis == x.shape().len() as i64 { x.shape().len() } else { position(axis, x.shape().len())? };
    Ok(x.reshaped(vec![x.shape()[..axis].iter().product(), x.shape()[axis..].iter().product()]))
}

pub(super) fn squeeze(operator: &Operator) -> Result<Value> {
    let x = operator.input(0)?;
    let shape = x.shape();
    let axes =
        operator.axes(1, shape.len())?.unwrap_or_else(|| (0..shape.len()).filter(|&axis| shape[axis] == 1).collect());
    ensure!(
        axes.iter().all(|&axis| shape[axis] == 1),
        Model,
        "it squeezes an axis of {} that is not 1",
        words::shape(shape)
    );
    Ok(x.reshaped((0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect()))
}

pub(super) fn unsqueeze(operator: &Operator) -> Result<Value> {
    let x = operator.input(0)?;
    let rank = x.shape().len() + operator.required(1, "axes")?.len();
    let (axes, mut sizes) = (operator.axes(1, rank)?.unwrap_or_default(), x.shape().iter().copied());
    Ok(x.reshaped((0..rank).map(|axis| if axes.contains(&axis) { 1 } else { sizes.next().unwrap_or(1) }).collect()))
}

pub(super) fn transpose(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let rank = x.shape().len();
    let order: Vec<usize> = match operator.integers("perm") {
        Some(order) => order.iter().map(|&axis| position(axis, rank)).collect::<Result<_>>()?,
        None => (0..rank).rev().collect(),
    };
    ensure!(
        order.len() == rank && (0..rank).all(|axis| order.contains(&axis)),
        Model,
        "{order:?} is no order of {rank} axes"
    );
    if order.first().is_some_and(|&axis| axis != 0) {
        builder.keep_rows_apart(x, 0)?;
    }
    builder.place(x, Placement::whole(x.shape()).permuted(&order))
}

/// The indices of `start:end:step`, clamped as the specification says.
fn sliced(size: usize, start: i64, end: i64, step: i64) -> impl Iterator<Item = usize> {
    let size = size as i64;
    let clamped =
        |index: i64, low: i64, high: i64| if index < 0 { index.saturating_add(size) } else { index }.max(low).min(high);
    let (start, end) = if step > 0 {
        (clamped(start, 0, size), clamped(end, 0, size))
    } else {
        (clamped(start, 0, size - 1), clamped(end, -1, size - 1))
    };
    std::iter::successors(Some(start), move |index| index.checked_add(step))
        .take_while(move |&index| if step > 0 { index < end } else { index > end })
        .map(|index| index as usize)
}

pub(super) fn slice(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let (starts, ends) = (operator.required(1, "starts")?, operator.required(2, "ends")?);
    let axes = operator.axes(3, x.shape().len())?.unwrap_or_else(|| (0..starts.len().min(x.shape().len())).collect());
    let steps = operator.optional_constant(4)?.map_or(vec![1; starts.len()], Constant::to_integers);
    ensure!(
        [ends.len(), axes.len(), steps.len()] == [starts.len(); 3] && !steps.contains(&0),
        Model,
        "its starts, ends, axes and steps do not match"
    );
    let mut placement = Placement::whole(x.shape());
    for (index, &axis) in axes.iter().enumerate() {
        builder.keep_rows_apart(x, axis)?;
        placement = placement.along(axis, sliced(x.shape()[axis], starts[index], ends[index], steps[index]));
    }
    builder.place(x, placement)
}

pub(super) fn split(operator: &Operator, builder: &mut Builder) -> Result<Vec<Value>> {
    let x = operator.input(0)?;
    let axis = position(operator.integer("axis", 0), x.shape().len())?;
    builder.keep_rows_apart(x, axis)?;
    operator.skip(&["num_outputs"]);
    let (size, parts) = (x.shape()[axis], operator.output_count());
    let lengths = operator.listed(1, "split")?.map_or(Ok(vec![size.div_ceil(parts); parts]), sizes)?;
    let mut indices = 0..size;
    lengths
        .into_iter()
        .take(parts)
        .map(|length| builder.place(x, Placement::whole(x.shape()).along(axis, indices.by_ref().take(length))))
        .collect()
}

pub(super) fn gather(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(
        operator.constant(1).is_ok() || operator.constant(0).is_err(),
        Model,
        "it looks up an embedding by a computed value, and only a column of the table itself can be a category; {}",
        IN_PYTHON
    );
    gather_along(operator, builder, operator.integer("axis", 0))
}

/// scikit-learn's choice of columns.
pub(super) fn extract(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (y, shape) = (gather_along(operator, builder, -1)?, operator.input(0)?.shape());
    let outer = if shape.len() == 1 { &[1] } else { &shape[..shape.len() - 1] };
    Ok(y.reshaped([outer, &[operator.constant(1)?.values.len()]].concat()))
}

fn gather_along(operator: &Operator, builder: &mut Builder, axis: i64) -> Result<Value> {
    let (x, indices) = (operator.input(0)?, operator.constant(1)?);
    let axis = position(axis, x.shape().len())?;
    builder.keep_rows_apart(x, axis)?;
    let kept: Vec<usize> =
        indices.to_integers().into_iter().map(|index| position(index, x.shape()[axis])).collect::<Result<_>>()?;
    let gathered = builder.place(x, Placement::whole(x.shape()).along(axis, kept))?;
    Ok(gathered.reshaped([&x.shape()[..axis], &indices.shape, &x.shape()[axis + 1..]].concat()))
}

pub(super) fn expand(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, mut wanted) = (operator.input(0)?, sizes(operator.required(1, "sizes")?)?);
    if matches!(x, Value::Variable(_)) && wanted.len() == x.shape().len() && wanted.first() == Some(&builder.batch) {
        wanted[0] = 1;
    }
    builder.place(x, Placement::broadcast(x.shape(), &shapes::broadcast(x.shape(), &wanted)?))
}

pub(super) fn tile(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, repeats) = (operator.input(0)?, sizes(operator.required(1, "repeats")?)?);
    ensure!(repeats.len() == x.shape().len(), Model, "it needs one count for each axis of {}", words::shape(x.shape()));
    if repeats.first().is_some_and(|&count| count != 1) {
        builder.keep_rows_apart(x, 0)?;
    }
    // Each axis gets a new one in front of it, along which it is repeated.
    let own: Vec<usize> = x.shape().iter().flat_map(|&size| [1, size]).collect();
    let tiled: Vec<usize> = repeats.iter().zip(x.shape()).flat_map(|(&count, &size)| [count, size]).collect();
    let y = builder.place(x, Placement::broadcast(&own, &tiled))?;
    Ok(y.reshaped(tiled.chunks(2).map(|pair| pair[0].saturating_mul(pair[1])).collect()))
}

/// scikit-learn's way to set columns side by side.
pub(super) fn vectorize(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let widths: Vec<i64> = operator.inputs().map(|input| product(input.shape()) as i64).collect();
    ensure!(operator.integers("inputdimensions") == Some(&widths), Model, "its inputdimensions do not fit its inputs");
    operator.input(0)?;
    let parts: Vec<Value> =
        operator.inputs().zip(widths).map(|(x, width)| x.reshaped(vec![1, width as usize])).collect();
    join(builder, &parts.iter().collect::<Vec<_>>(), 1)
}

pub(super) fn concat(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let axis = position(operator.integer("axis", 0), operator.input(0)?.shape().len())?;
    builder.keep_rows_apart(operator.input(0)?, axis)?;
    join(builder, &operator.inputs().collect::<Vec<_>>(), axis)
}

pub(super) fn pad(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let mut x = operator.input(0)?.clone();
    let (pads, mode) = (operator.required(1, "pads")?, operator.text("mode", "constant"));
    let axes = operator.axes(3, x.shape().len())?.unwrap_or_else(|| (0..x.shape().len()).collect());
    ensure!(
        pads.len() == 2 * axes.len() && pads.iter().all(|pad| (0..1 << 20).contains(pad)),
        Model,
        "the pads {pads:?} are not supported"
    );
    let filling = operator.scalar(2, "value")?.unwrap_or(0.0);
    for (index, &axis) in axes.iter().enumerate() {
        let (before, after, size) = (pads[index], pads[axes.len() + index], x.shape()[axis] as i64);
        if before + after == 0 {
            continue;
        }
        builder.keep_rows_apart(&x, axis)?;
        ensure!(size > 0, Model, "its input is empty");
        let source: fn(i64, i64) -> i64 = match mode {
            "edge" => |index, size| index.clamp(0, size - 1),
            "wrap" => |index, size| index.rem_euclid(size),
            "reflect" => |index, size| size - 1 - (index.rem_euclid((2 * size - 2).max(1)) - (size - 1)).abs(),
            "constant" => {
                x = bordered(builder, &x, axis, [before as usize, after as usize], filling)?;
                continue;
            }
            other => bail!(Model, "mode={} is not supported", quoted(other)),
        };
        x = builder.place(
            &x,
            Placement::whole(x.shape()).along(axis, (-before..size + after).map(|index| source(index, size) as usize)),
        )?;
    }
    Ok(x)
}
