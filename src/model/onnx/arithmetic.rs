//! Element-by-element operators, on constants, on variables, or on one of each.

use rten_onnx::onnx::DataType;

use super::builder::Builder;
use super::compose::{combine, magnitude, unary};
use super::graph::is_float;
use super::logic;
use super::operator::Operator;
use super::value::{Constant, Value};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Curve, Layer, Nonlinearity};
use crate::words::quoted;

/// An operator that is one function of each value.
pub(super) fn function(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let function: Layer = match operator.kind {
        "Relu" => Nonlinearity::Relu.into(),
        "LeakyRelu" => Nonlinearity::LeakyRelu(operator.float("alpha", 0.01)).into(),
        "Clip" => {
            let low = operator.scalar(1, "min")?.unwrap_or(f64::NEG_INFINITY);
            let high = operator.scalar(2, "max")?.unwrap_or(f64::INFINITY);
            Nonlinearity::Clip(low.min(high), high).into()
        }
        "Tanh" => Nonlinearity::Tanh.into(),
        "Sigmoid" => Nonlinearity::Sigmoid.into(),
        "Elu" => Curve::Elu(operator.float("alpha", 1.0)).into(),
        "Gelu" => match operator.text("approximate", "none") {
            "none" => Curve::Gelu.into(),
            "tanh" => Curve::GeluTanh.into(),
            other => bail!(Model, "approximate={} is not supported", quoted(other)),
        },
        "Softplus" => Curve::Softplus.into(),
        "Erf" => Curve::Erf.into(),
        "Exp" => Curve::Exp.into(),
        "Log" => Curve::Log.into(),
        "Sin" => Curve::Sine.into(),
        "Cos" => Curve::Cosine.into(),
        "Sqrt" => Curve::Power(0.5).into(),
        _ => Curve::Power(-1.0).into(),
    };
    unary(builder, function, operator.input(0)?)
}

pub(super) fn round(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.constant(0)?;
    builder.reserve(&x.shape)?;
    let rounded = match operator.kind {
        "Floor" => f64::floor,
        "Ceil" => f64::ceil,
        _ => f64::round_ties_even,
    };
    let values = x.values.iter().map(|&value| rounded(as_exported(value))).collect();
    Ok(Constant { is_integer: x.is_integer, ..Constant::floats(x.shape.clone(), values) }.into())
}

/// Constants are worked out in float64, but a size such as 10 × 0.7 must round as it does in the model's float32.
fn as_exported(value: f64) -> f64 {
    if value.fract() == 0.0 { value } else { f64::from(value as f32) }
}

pub(super) fn cast(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    operator.skip(&["saturate", "round_mode"]);
    let to = DataType(operator.integer("to", 0) as i32);
    let to_integer = match operator.kind {
        "CastLike" => matches!(operator.input(1)?, Value::Constant(Constant { is_integer: true, .. })),
        _ => !is_float(to),
    };
    match operator.input(0)? {
        x @ Value::Variable(_) if to == DataType::BOOL => logic::differs(builder, x, &0.0.into()),
        Value::Variable(_) if to_integer => bail!(Model, "it casts a value to whole numbers, which have no gradient"),
        Value::Variable(x) => Ok(x.clone().into()),
        Value::Constant(x) if !to_integer => Ok(Constant { is_integer: false, ..x.clone() }.into()),
        Value::Constant(x) => {
            let whole = x
                .values
                .iter()
                .map(|&value| if to == DataType::BOOL { i64::from(value != 0.0) } else { as_exported(value) as i64 });
            Ok(Constant::integers(x.shape.clone(), whole).into())
        }
    }
}

pub(super) fn binary(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(operator.integer("fmod", 0) == 0, Model, "fmod=1 is not supported");
    let kind = if matches!(operator.kind, "Sum" | "Mean") { "Add" } else { operator.kind };
    let all = operator.inputs().skip(1).try_fold(operator.input(0)?.clone(), |a, b| combine(builder, kind, &a, b))?;
    match operator.kind {
        "Mean" => combine(builder, "Div", &all, &(operator.inputs().count() as f64).into()),
        _ => Ok(all),
    }
}

/// Activations that are a few simpler steps.
pub(super) fn composite(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let mut scaled = |x: &Value, factor: f64| combine(builder, "Mul", x, &factor.into());
    match operator.kind {
        "Neg" => scaled(x, -1.0),
        "Abs" if matches!(x, Value::Variable(x) if x.meaning.source().is_some()) => Ok(x.clone()),
        "Abs" => magnitude(builder, x),
        // It is no operator of ONNX's, but tf2onnx writes Keras's GELU with it.
        "Erfc" => unary(builder, Curve::Erf, x).and_then(|erf| combine(builder, "Sub", &1.0.into(), &erf)),
        "Softsign" => {
            let size = magnitude(builder, x)?;
            let divisor = combine(builder, "Add", &size, &1.0.into())?;
            combine(builder, "Div", x, &divisor)
        }
        "Celu" => {
            let alpha = operator.float("alpha", 1.0);
            ensure!(alpha > 0.0, Model, "its alpha must be above 0");
            let inner = scaled(x, alpha.recip())?;
            let elu = unary(builder, Curve::Elu(1.0), &inner)?;
            combine(builder, "Mul", &elu, &alpha.into())
        }
        "Mish" => {
            let softplus = unary(builder, Curve::Softplus, x)?;
            let gate = unary(builder, Nonlinearity::Tanh, &softplus)?;
            combine(builder, "Mul", x, &gate)
        }
        "Swish" => {
            let inner = scaled(x, operator.float("alpha", 1.0))?;
            let gate = unary(builder, Nonlinearity::Sigmoid, &inner)?;
            combine(builder, "Mul", x, &gate)
        }
        "Selu" => {
            let elu = unary(builder, Curve::Elu(operator.float("alpha", 1.673_263_2)), x)?;
            combine(builder, "Mul", &elu, &operator.float("gamma", 1.050_701).into())
        }
        "PRelu" => {
            let above = unary(builder, Nonlinearity::Relu, x)?;
            let below = combine(builder, "Sub", x, &above)?;
            let leaked = combine(builder, "Mul", &below, &operator.constant(1)?.clone().into())?;
            combine(builder, "Add", &above, &leaked)
        }
        kind => {
            let (slope, offset) = if kind == "HardSwish" {
                (1.0 / 6.0, 0.5)
            } else {
                (operator.float("alpha", 0.2), operator.float("beta", 0.5))
            };
            let line = builder.scaled(operator.variable(0)?, slope, offset)?;
            let gate = unary(builder, Nonlinearity::Clip(0.0, 1.0), &line.into())?;
            if kind == "HardSwish" { combine(builder, "Mul", x, &gate) } else { Ok(gate) }
        }
    }
}
