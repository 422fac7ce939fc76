//! Comparisons, and choices by them. True is 1 and false is 0, and neither has a gradient.

use super::builder::Builder;
use super::compose::{choose, combine, greater, reduced, unary};
use super::operator::Operator;
use super::shapes::Placement;
use super::value::{Constant, VAST, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Curve, Nature};

pub(super) fn evaluate(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    Ok(match as_numbers(operator, builder)? {
        // Attention tells a mask of true and false from one that it adds by its type.
        Value::Constant(truth) if operator.kind != "Sign" => Constant { is_integer: true, ..truth }.into(),
        other => other,
    })
}

fn as_numbers(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (a, b) = (operator.input(0)?, operator.input(1));
    let opposite = match operator.kind {
        "Greater" => return greater(builder, a, b?),
        "Less" => return greater(builder, b?, a),
        "And" => return combine(builder, "Mul", a, b?),
        "Xor" => return differs(builder, a, b?),
        "Or" => return combine(builder, "Add", a, b?).and_then(|sum| greater(builder, &sum, &0.0.into())),
        "Sign" => {
            let sides = [greater(builder, a, &0.0.into())?, greater(builder, &0.0.into(), a)?];
            return combine(builder, "Sub", &sides[0], &sides[1]);
        }
        "IsNaN" | "IsInf" => return not_finite(operator, builder),
        "Not" => return combine(builder, "Sub", &1.0.into(), a),
        "GreaterOrEqual" => greater(builder, b?, a)?,
        "LessOrEqual" => greater(builder, a, b?)?,
        _ => differs(builder, a, b?)?,
    };
    // NaN is neither greater than anything, nor less, nor equal.
    operator.inputs().try_fold(combine(builder, "Sub", &1.0.into(), &opposite)?, |holds, x| {
        let is_nan = is_nan(builder, x)?;
        if matches!(&is_nan, Value::Constant(own) if own.uniform() == Some(0.0)) {
            return Ok(holds);
        }
        let is_number = combine(builder, "Sub", &1.0.into(), &is_nan)?;
        combine(builder, "Mul", &holds, &is_number)
    })
}

pub(super) fn differs(builder: &mut Builder, a: &Value, b: &Value) -> Result<Value> {
    if let (Value::Constant(_), Value::Constant(_)) = (a, b) {
        return combine(builder, "Equal", a, b).and_then(|same| combine(builder, "Sub", &1.0.into(), &same));
    }
    let sides = [greater(builder, a, b)?, greater(builder, b, a)?];
    combine(builder, "Add", &sides[0], &sides[1])
}

fn tested(builder: &mut Builder, x: &Constant, test: impl Fn(f64) -> bool) -> Result<Value> {
    builder.reserve(&x.shape)?;
    Ok(Constant::floats(x.shape.clone(), x.values.iter().map(|&value| test(value).into()).collect()).into())
}

fn is_nan(builder: &mut Builder, x: &Value) -> Result<Value> {
    let own = match x {
        Value::Constant(x) => return tested(builder, x, f64::is_nan),
        Value::Variable(own) if own.id == 0 || !builder.may_leave_reals => return Ok(0.0.into()),
        Value::Variable(own) => own,
    };
    // The softmax of nothing but minus infinity is NaN, where that of the numbers which stand for it is an average.
    if let Some(node) = builder.node(own.id)
        && let Some(Nature::Softmax(length)) = node.layer.nature()
    {
        let runs = Variable::plain(node.inputs[0], vec![1, node.size / length, length]);
        let top = reduced(builder, "Max", &runs, &[2])?;
        let is_hidden = beyond(builder, &top.into(), -1.0)?;
        let all = builder.place(&is_hidden, Placement::broadcast(is_hidden.shape(), &runs.shape))?;
        return Ok(all.reshaped(own.shape.clone()));
    }
    // Any number is above 0 or below 1.
    let sides = [greater(builder, x, &0.0.into())?, greater(builder, &1.0.into(), x)?];
    let count = combine(builder, "Add", &sides[0], &sides[1])?;
    greater(builder, &0.5.into(), &count)
}

/// Whether a variable is the infinity of this sign, or what stands for that.
fn beyond(builder: &mut Builder, x: &Value, sign: f64) -> Result<Value> {
    let largest = if builder.has_vast_weight { VAST / 2.0 } else { f32::MAX.into() };
    let excess = builder.scaled(&x.clone().into_variable()?, sign, -largest)?;
    unary(builder, Curve::Step, &excess.into())
}

fn not_finite(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, counts) =
        (operator.input(0)?, ["detect_negative", "detect_positive"].map(|name| operator.integer(name, 1) != 0));
    let found = match x {
        _ if operator.kind == "IsNaN" => is_nan(builder, x)?,
        Value::Constant(x) => tested(builder, x, |value| value.is_infinite() && counts[usize::from(value > 0.0)])?,
        Value::Variable(own) if own.id == 0 || !builder.may_leave_reals => 0.0.into(),
        Value::Variable(_) => {
            [-1.0, 1.0].into_iter().zip(counts).filter(|own| own.1).try_fold(0.0.into(), |found, (sign, _)| {
                beyond(builder, x, sign).and_then(|own| combine(builder, "Add", &found, &own))
            })?
        }
    };
    builder.place(&found, Placement::broadcast(found.shape(), x.shape()))
}

pub(super) fn select(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    choose(builder, [operator.input(0)?, operator.input(1)?, operator.input(2)?])
}

/// True on and below the diagonal that lies `offset` to the right of the main one.
pub(super) fn lower_triangle(builder: &mut Builder, shape: &[usize], offset: i64) -> Result<Value> {
    let &[.., height, width] = shape else { bail!(Model, "its input needs two axes") };
    let size = builder.reserve(&[height, width])?;
    let is_below = |place: usize| (place % width) as i64 - (place / width) as i64 <= offset;
    Ok(Constant::integers(vec![height, width], (0..size).map(|place| is_below(place).into())).into())
}

pub(super) fn triangle(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, offset) = (operator.input(0)?, operator.scalar(1, "k")?.unwrap_or(0.0) as i64);
    ensure!(x.shape().len() >= 2, Model, "its input needs two axes");
    builder.keep_rows_apart(x, x.shape().len() - 2)?;
    let is_upper = operator.integer("upper", 1) != 0;
    let (lower, zero) = (lower_triangle(builder, x.shape(), offset.saturating_sub(is_upper.into()))?, 0.0.into());
    choose(builder, if is_upper { [&lower, &zero, x] } else { [&lower, x, &zero] })
}
