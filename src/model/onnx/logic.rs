//! Comparisons, and choices by them. True is 1 and false is 0, and neither has a gradient.

use super::builder::Builder;
use super::compose::{choose, combine, greater};
use super::operator::Operator;
use super::shapes::Placement;
use super::value::{Constant, Value};
use crate::error::{Result, bail, ensure};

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
        "GreaterOrEqual" => greater(builder, b?, a)?,
        "LessOrEqual" => greater(builder, a, b?)?,
        "Equal" => differs(builder, a, b?)?,
        _ => a.clone(),
    };
    combine(builder, "Sub", &1.0.into(), &opposite)
}

pub(super) fn differs(builder: &mut Builder, a: &Value, b: &Value) -> Result<Value> {
    if let (Value::Constant(_), Value::Constant(_)) = (a, b) {
        return combine(builder, "Equal", a, b).and_then(|same| combine(builder, "Sub", &1.0.into(), &same));
    }
    let sides = [greater(builder, a, b)?, greater(builder, b, a)?];
    combine(builder, "Add", &sides[0], &sides[1])
}

/// Rows are finite, and one that makes NaN or infinity on its way fails.
fn not_finite(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let counts = ["detect_negative", "detect_positive"].map(|name| operator.integer(name, 1) != 0);
    let is_sought = |value: f64| match operator.kind {
        "IsNaN" => value.is_nan(),
        _ => value.is_infinite() && counts[usize::from(value > 0.0)],
    };
    match operator.input(0)? {
        Value::Constant(x) => {
            builder.reserve(&x.shape)?;
            Ok(Constant::integers(x.shape.clone(), x.values.iter().map(|&value| is_sought(value).into())).into())
        }
        Value::Variable(x) => builder.place(&0.0.into(), Placement::broadcast(&[], &x.shape)),
    }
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
