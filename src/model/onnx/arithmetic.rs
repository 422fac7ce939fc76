//! Element-by-element operators, on constants, on variables, or on one of each.

use candle_core::{Device, Tensor};
use rten_onnx::onnx::DataType;

use super::builder::{Builder, Constant, Meaning, Value, Variable};
use super::operator::Operator;
use super::shapes::{self, Placement};
use crate::Result;
use crate::message::{bail, ensure};
use crate::model::layer::{Layer, Nonlinearity};

pub(super) fn unary(builder: &mut Builder, activation: Nonlinearity, x: &Value) -> Result<Value> {
    Ok(match x {
        // The logarithm of a softmax has the same logits. Its own values are not computed.
        Value::Variable(x @ Variable { meaning: Meaning::Probabilities(_), .. }) if activation == Nonlinearity::Log => {
            Variable { id: None, ..x.clone() }.into()
        }
        Value::Variable(x) => builder.activate(activation, x)?.into(),
        Value::Constant(x) => {
            builder.reserve(&x.shape)?;
            let values = activation.forward(&Tensor::new(x.values.as_slice(), &Device::Cpu)?)?.to_vec1()?;
            Constant { is_integer: x.is_integer, ..Constant::floats(x.shape.clone(), values) }.into()
        }
    })
}

pub(super) fn cast(operator: &Operator) -> Result<Value> {
    operator.skip(&["saturate", "round_mode"]);
    let to = DataType(operator.integer("to", 0) as i32);
    let to_integer = match operator.kind {
        "CastLike" => matches!(operator.input(1)?, Value::Constant(Constant { is_integer: true, .. })),
        _ => !super::is_float(to),
    };
    match operator.input(0)? {
        Value::Variable(_) if to_integer => bail!(Model, "it casts a value to whole numbers, which have no gradient"),
        Value::Variable(x) => Ok(x.clone().into()),
        Value::Constant(x) if !to_integer => Ok(Constant { is_integer: false, ..x.clone() }.into()),
        Value::Constant(x) => {
            let whole =
                x.values.iter().map(|&value| if to == DataType::BOOL { i64::from(value != 0.0) } else { value as i64 });
            Ok(Constant::integers(x.shape.clone(), whole).into())
        }
    }
}

pub(super) fn binary(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(operator.integer("fmod", 0) == 0, Model, "fmod=1 is not supported");
    let kind = if operator.kind == "Sum" { "Add" } else { operator.kind };
    operator.inputs().skip(1).try_fold(operator.input(0)?.clone(), |a, b| combine(builder, kind, &a, b))
}

pub(super) fn combine(builder: &mut Builder, kind: &str, a: &Value, b: &Value) -> Result<Value> {
    let (zero, one, minus_one) = (&Constant::scalar(0.0), &Constant::scalar(1.0), &Constant::scalar(-1.0));
    let variable = match (kind, a, b) {
        (_, Value::Constant(a), Value::Constant(b)) => return fold(builder, kind, a, b).map(Value::from),
        ("Add" | "Mul" | "Max" | "Min", Value::Constant(_), _) => return combine(builder, kind, b, a),
        ("Less", ..) => return combine(builder, "Greater", b, a),
        ("Greater", ..) => {
            let difference = combine(builder, "Sub", a, b)?;
            return unary(builder, Nonlinearity::Step, &difference);
        }
        ("Add", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [zero, one, c])?,
        ("Sub", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [c, one, zero])?,
        ("Sub", Value::Constant(c), Value::Variable(x)) => builder.affine(x, [c, minus_one, zero])?,
        ("Mul", Value::Variable(x), Value::Constant(c)) => builder.affine(x, [zero, c, zero])?,
        ("Sub", ..) => {
            let negated = combine(builder, "Mul", b, &minus_one.clone().into())?;
            return combine(builder, "Add", a, &negated);
        }
        ("Div", Value::Variable(x), Value::Variable(total))
            if x.meaning.source().map(Meaning::Total) == Some(total.meaning) =>
        {
            return super::head::normalized(builder, x);
        }
        ("Div", ..) => {
            let reciprocal = unary(builder, Nonlinearity::Power(-1.0), b)?;
            return combine(builder, "Mul", a, &reciprocal);
        }
        ("Pow" | "Max" | "Min", Value::Variable(x), Value::Constant(c))
            if c.values.len() == 1 && c.values[0].is_finite() =>
        {
            let activation = match kind {
                "Pow" => Nonlinearity::Power(c.values[0]),
                "Max" => Nonlinearity::Clip(c.values[0], f64::INFINITY),
                _ => Nonlinearity::Clip(f64::NEG_INFINITY, c.values[0]),
            };
            builder.activate(activation, x)?
        }
        ("Add" | "Mul", Value::Variable(a), Value::Variable(b)) => {
            let shape = shapes::broadcast(&a.shape, &b.shape)?;
            let inputs = [&builder.broadcast(a, &shape)?, &builder.broadcast(b, &shape)?];
            // An average of several heads' probabilities has no logits to recover.
            let meaning = if a.meaning != Meaning::Plain && b.meaning != Meaning::Plain {
                Meaning::Altered
            } else {
                Meaning::Plain
            };
            Variable {
                meaning,
                ..builder.push(if kind == "Add" { Layer::Add } else { Layer::Multiply }, &inputs, shape)?
            }
        }
        _ => bail!(Model, "it is not supported on values that depend on the model's input in this way"),
    };
    Ok(variable.into())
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
        "Greater" => f64::from(a > b),
        _ => f64::from(a < b),
    };
    let [a, b] = [a, b].map(|constant| Placement::broadcast(&constant.shape, &shape).pick(&constant.values));
    Ok(Constant { is_integer, ..Constant::floats(shape, a.into_iter().zip(b).map(apply).collect()) })
}

pub(super) fn select(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let values = [operator.input(0)?, operator.input(1)?, operator.input(2)?];
    let shape = values.iter().try_fold(Vec::new(), |shape, value| shapes::broadcast(&shape, value.shape()))?;
    let Some(like) = (0..3).find_map(|index| operator.variable(index).ok()) else {
        builder.reserve(&shape)?;
        let constants = [operator.constant(0)?, operator.constant(1)?, operator.constant(2)?];
        let [condition, then, otherwise] =
            constants.map(|constant| Placement::broadcast(&constant.shape, &shape).pick(&constant.values));
        let chosen =
            (0..condition.len()).map(|index| if condition[index] == 0.0 { otherwise[index] } else { then[index] });
        return Ok(Constant { is_integer: constants[1].is_integer, ..Constant::floats(shape, chosen.collect()) }.into());
    };
    let mut inputs = Vec::new();
    for value in values {
        let variable = builder.variable(value, like)?;
        inputs.push(builder.place_variable(&variable, Placement::broadcast(&variable.shape, &shape))?);
    }
    Ok(builder.push(Layer::Select, &[&inputs[0], &inputs[1], &inputs[2]], shape)?.into())
}

/// Activations that are a few simpler steps.
pub(super) fn composite(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.input(0)?;
    let mut scaled = |x: &Value, factor: f64| combine(builder, "Mul", x, &Constant::scalar(factor).into());
    match operator.kind {
        "Abs" if matches!(x, Value::Variable(x) if x.meaning.source().is_some()) => Ok(x.clone()),
        "Abs" => {
            let negated = scaled(x, -1.0)?;
            let halves = [unary(builder, Nonlinearity::Relu, x)?, unary(builder, Nonlinearity::Relu, &negated)?];
            combine(builder, "Add", &halves[0], &halves[1])
        }
        "Mish" => {
            let softplus = unary(builder, Nonlinearity::Softplus, x)?;
            let gate = unary(builder, Nonlinearity::Tanh, &softplus)?;
            combine(builder, "Mul", x, &gate)
        }
        "Swish" => {
            let inner = scaled(x, operator.float("alpha", 1.0))?;
            let gate = unary(builder, Nonlinearity::Sigmoid, &inner)?;
            combine(builder, "Mul", x, &gate)
        }
        "Selu" => {
            let elu = unary(builder, Nonlinearity::Elu(operator.float("alpha", 1.673_263_2)), x)?;
            combine(builder, "Mul", &elu, &Constant::scalar(operator.float("gamma", 1.050_701)).into())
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
            let line = builder.affine(
                operator.variable(0)?,
                [&Constant::scalar(0.0), &Constant::scalar(slope), &Constant::scalar(offset)],
            )?;
            let gate = unary(builder, Nonlinearity::Clip(0.0, 1.0), &line.into())?;
            if kind == "HardSwish" { combine(builder, "Mul", x, &gate) } else { Ok(gate) }
        }
    }
}
