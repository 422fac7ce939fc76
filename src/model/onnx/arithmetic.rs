//! Element-by-element operators, on constants, on variables, or on one of each.

use candle_core::{Device, Tensor};
use rten_onnx::onnx::DataType;

use super::builder::Builder;
use super::operator::Operator;
use super::shapes::{self, Placement};
use super::value::{Constant, Meaning, Value, Variable};
use super::{head, logic};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Clamp, Curve, Layer, Multiply, Nature, Nonlinearity};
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

pub(super) fn unary(builder: &mut Builder, function: impl Into<Layer>, x: &Value) -> Result<Value> {
    let function = function.into();
    let curve = if let Some(Nature::Curve(curve)) = function.nature() { Some(curve) } else { None };
    Ok(match x {
        Value::Variable(x) => match (curve, x.meaning) {
            (Some(Curve::Log), Meaning::Probabilities(logits)) => head::shares(builder, logits, x, true)?,
            (Some(Curve::Exp), Meaning::LogProbabilities(logits)) => head::shares(builder, logits, x, false)?,
            _ => builder.activate(function, x)?,
        }
        .into(),
        Value::Constant(x) => {
            builder.reserve(&x.shape)?;
            let values = Tensor::new(x.values.as_slice(), &Device::Cpu)?;
            let values = match (function, curve) {
                (Layer::Activation(activation), _) => activation.forward(&values)?,
                (_, Some(curve)) => curve.plain(&values)?,
                _ => bail!(Model, "it is not supported on a constant"),
            };
            Constant { is_integer: x.is_integer, ..Constant::floats(x.shape.clone(), values.to_vec1()?) }.into()
        }
    })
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
        _ => !super::is_float(to),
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

pub(super) fn combine(builder: &mut Builder, kind: &str, a: &Value, b: &Value) -> Result<Value> {
    let (zero, one, minus_one) = (&Constant::scalar(0.0), &Constant::scalar(1.0), &Constant::scalar(-1.0));
    let variable = match (kind, a, b) {
        (_, Value::Constant(a), Value::Constant(b)) => return fold(builder, kind, a, b).map(Value::from),
        ("Add" | "Mul" | "Max" | "Min", Value::Constant(_), _) => return combine(builder, kind, b, a),
        // Attention is masked by adding minus infinity.
        ("Add", Value::Variable(x), Value::Constant(c)) if !c.values.contains(&f64::INFINITY) => {
            builder.affine(x, [zero, one, &c.bounded()])?
        }
        ("Add", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [zero, one, c])?,
        ("Sub", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [c, one, zero])?,
        ("Sub", Value::Constant(c), Value::Variable(x)) => builder.affine(x, [c, minus_one, zero])?,
        ("Mul", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [zero, c, zero])?,
        ("Sub", ..) => {
            let negated = combine(builder, "Mul", b, &(-1.0).into())?;
            return combine(builder, "Add", a, &negated);
        }
        ("Div", Value::Variable(x), Value::Variable(total))
            if x.meaning.source().map(Meaning::Total) == Some(total.meaning) =>
        {
            head::normalized(builder, x)?
        }
        ("Div", ..) => {
            let reciprocal = unary(builder, Curve::Power(-1.0), b)?;
            return combine(builder, "Mul", a, &reciprocal);
        }
        ("Pow", Value::Variable(x), Value::Constant(c))
            if let Some(exponent) = c.uniform().filter(|c| c.is_finite()) =>
        {
            let x = builder.broadcast(x, &shapes::broadcast(&x.shape, &c.shape)?)?;
            builder.activate(Curve::Power(exponent), &x)?
        }
        ("Max" | "Min", Value::Variable(x), Value::Constant(c)) => clamp(builder, x, c, kind == "Max")?,
        ("Max" | "Min", ..) => {
            let second_wins =
                if kind == "Max" { logic::greater(builder, b, a) } else { logic::greater(builder, a, b) }?;
            return logic::choose(builder, [&second_wins, b, a]);
        }
        ("Mul", Value::Variable(a), Value::Variable(b))
            if let Some((x, factor)) = spelt_gelu(builder, a, b).or_else(|| spelt_gelu(builder, b, a)) =>
        {
            let gelu = builder.activate(Curve::Gelu, &x)?;
            builder.scaled(&gelu, factor, 0.0)?
        }
        ("Add" | "Mul", Value::Variable(a), Value::Variable(b)) => {
            let shape = shapes::broadcast(&a.shape, &b.shape)?;
            let inputs = [&builder.broadcast(a, &shape)?, &builder.broadcast(b, &shape)?];
            let meaning = if a.meaning.changed() == Meaning::Plain { Meaning::Plain } else { b.meaning.changed() };
            let layer = if kind == "Add" { Layer::Add } else { Multiply.into() };
            Variable { meaning, ..builder.push(layer, &inputs, shape)? }
        }
        _ => bail!(Model, "it is not supported on values that depend on the model's input in this way"),
    };
    Ok(variable.into())
}

/// Holds `x` above or below a bound, which may differ from value to value.
fn clamp(builder: &mut Builder, x: &Variable, bound: &Constant, is_lower: bool) -> Result<Variable> {
    ensure!(!bound.values.iter().any(|value| value.is_nan()), Model, "its bound is NaN");
    let x = builder.broadcast(x, &shapes::broadcast(&x.shape, &bound.shape)?)?;
    let range = |bound: f64| if is_lower { [bound, f64::INFINITY] } else { [f64::NEG_INFINITY, bound] };
    if let Some([low, high]) = bound.uniform().map(range) {
        return builder.activate(Nonlinearity::Clip(low, high), &x);
    }
    builder.reserve(&x.shape)?;
    let bounds = Placement::broadcast(&bound.shape, &x.shape).pick(&bound.values);
    let bounds = bounds.into_iter().map(|bound| range(bound).map(|end| end as f32)).collect();
    builder.activate(Clamp::new(bounds, builder.context.device)?, &x)
}

/// Before opset 20, GELU is written as `x · (erf(x / √2) + 1)` and a half. Gives that `x`, and the product's factor on its GELU.
fn spelt_gelu(builder: &Builder, a: &Variable, b: &Variable) -> Option<(Variable, f64)> {
    let ((x, outer, x_shift), (erf, half, erf_shift)) = (builder.unscaled(a.id), builder.unscaled(b.id));
    let erf = builder.node(erf).filter(|node| node.layer.nature() == Some(Nature::Curve(Curve::Erf)))?;
    let (same, inner, inner_shift) = builder.unscaled(erf.inputs[0]);
    let fits = (same, x_shift, erf_shift, inner_shift) == (x, 0.0, half, 0.0) && a.shape == b.shape;
    (fits && (inner - std::f32::consts::FRAC_1_SQRT_2).abs() < 2e-7)
        .then(|| (Variable::plain(x, a.shape.clone()), 2.0 * f64::from(outer * half)))
}

fn fold(builder: &mut Builder, kind: &str, a: &Constant, b: &Constant) -> Result<Constant> {
    let shape = shapes::broadcast(&a.shape, &b.shape)?;
    builder.reserve(&shape)?;
    // A result has the type of its first operand. The second may be an exponent, or a factor of our own such as −1.
    let is_integer = a.is_integer;
    let apply = |(a, b): (f64, f64)| match kind {
        "Add" => a + b,
        "Sub" => a - b,
        "Mul" => a * b,
        "Div" if is_integer => (a / b).trunc(),
        "Div" => a / b,
        "Pow" if is_integer => libm::pow(a, b).trunc(),
        "Pow" => libm::pow(a, b),
        "Mod" => a - b * (a / b).floor(),
        "Max" => a.max(b),
        "Min" => a.min(b),
        "Equal" => f64::from(a == b),
        _ => f64::from(a > b),
    };
    let [a, b] = [a, b].map(|constant| Placement::broadcast(&constant.shape, &shape).pick(&constant.values));
    Ok(Constant { is_integer, ..Constant::floats(shape, a.into_iter().zip(b).map(apply).collect()) })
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

pub(super) fn magnitude(builder: &mut Builder, x: &Value) -> Result<Value> {
    let negated = combine(builder, "Mul", x, &(-1.0).into())?;
    let halves = [unary(builder, Nonlinearity::Relu, x)?, unary(builder, Nonlinearity::Relu, &negated)?];
    combine(builder, "Add", &halves[0], &halves[1])
}
