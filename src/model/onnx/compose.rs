//! The operations that operators are composed of. They call each other, since each keeps track of which values are
//! probabilities, and recognises a softmax or a sigmoid that is written out by hand.

use candle_core::{Device, Tensor};

use super::builder::Builder;
use super::shapes;
use super::shapes::Placement;
use super::value::{Constant, Meaning, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::limits::product;
use crate::model::layer::{
    Clamp, Concat, Curve, Layer, MaxPool, Mean, Multiply, Nature, Nonlinearity, Select, Softmax, ValueId, Window,
};

pub(super) fn unary(builder: &mut Builder, function: impl Into<Layer>, x: &Value) -> Result<Value> {
    let function = function.into();
    let curve = if let Some(Nature::Curve(curve)) = function.nature() { Some(curve) } else { None };
    Ok(match x {
        Value::Variable(x) => match (curve, x.meaning) {
            (Some(Curve::Log), Meaning::Probabilities(logits)) => shares(builder, logits, x, true)?,
            (Some(Curve::Exp), Meaning::LogProbabilities(logits)) => shares(builder, logits, x, false)?,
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
            normalized(builder, x)?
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
            let second_wins = if kind == "Max" { greater(builder, b, a) } else { greater(builder, a, b) }?;
            return choose(builder, [&second_wins, b, a]);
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

pub(super) fn magnitude(builder: &mut Builder, x: &Value) -> Result<Value> {
    let negated = combine(builder, "Mul", x, &(-1.0).into())?;
    let halves = [unary(builder, Nonlinearity::Relu, x)?, unary(builder, Nonlinearity::Relu, &negated)?];
    combine(builder, "Add", &halves[0], &halves[1])
}

pub(super) fn greater(builder: &mut Builder, a: &Value, b: &Value) -> Result<Value> {
    if let (Value::Constant(_), Value::Constant(_)) = (a, b) {
        return combine(builder, "Greater", a, b);
    }
    let [a, b] = [a, b]
        .map(|value| if let Value::Constant(constant) = value { constant.bounded().into() } else { value.clone() });
    let difference = combine(builder, "Sub", &a, &b)?;
    unary(builder, Curve::Step, &difference)
}

/// The second value where the first is true, else the third.
pub(super) fn choose(builder: &mut Builder, values: [&Value; 3]) -> Result<Value> {
    let shape = values.iter().try_fold(Vec::new(), |shape, value| shapes::broadcast(&shape, value.shape()))?;
    let like = match values {
        [Value::Constant(condition), Value::Constant(then), Value::Constant(otherwise)] => {
            let size = builder.reserve(&shape)?;
            let [is_met, first, second] = [condition, then, otherwise]
                .map(|constant| Placement::broadcast(&constant.shape, &shape).pick(&constant.values));
            let chosen = (0..size).map(|index| if is_met[index] == 0.0 { second[index] } else { first[index] });
            return Ok(Constant {
                is_integer: then.is_integer || otherwise.is_integer,
                ..Constant::floats(shape, chosen.collect())
            }
            .into());
        }
        [Value::Constant(condition), then, otherwise]
            if let Some(is_met) = condition.uniform()
                && let Value::Variable(chosen) = if is_met == 0.0 { otherwise } else { then } =>
        {
            return Ok(builder.broadcast(chosen, &shape)?.into());
        }
        [Value::Variable(like), _, _] | [_, Value::Variable(like), _] | [_, _, Value::Variable(like)] => like,
    };
    let mut inputs = Vec::new();
    for value in values {
        let variable = builder.variable(value, like)?;
        inputs.push(builder.place_variable(&variable, Placement::broadcast(&variable.shape, &shape))?);
    }
    Ok(builder.push(Select, &[&inputs[0], &inputs[1], &inputs[2]], shape)?.into())
}

/// Scales probabilities to sum to 1. After one sigmoid for each class, the logits are `log σ(z) = −softplus(−z)`.
pub(super) fn normalized(builder: &mut Builder, x: &Variable) -> Result<Variable> {
    let scores = match x.meaning {
        Meaning::Probabilities(_) if x.size() > 1 => return Ok(x.clone()),
        Meaning::Sigmoid(scores) if x.size() > 1 => Variable::plain(scores, x.shape.clone()),
        _ => bail!(Model, "it divides one probability by itself"),
    };
    if builder.is_mirrored(scores.id)? {
        return unmirrored(builder, &scores);
    }
    let negated = builder.scaled(&scores, -1.0, 0.0)?;
    let softplus = builder.activate(Curve::Softplus, &negated)?;
    let logits = builder.scaled(&softplus, -1.0, 0.0)?;
    shares(builder, logits.id, x, false)
}

/// The probabilities of some logits, or their logarithms, in the shape of `like`. If that is one value, it is the
/// second class's.
pub(super) fn shares(builder: &mut Builder, logits: ValueId, like: &Variable, is_log: bool) -> Result<Variable> {
    let mut all = Variable::plain(logits, vec![1, builder.node(logits).map_or(like.size(), |node| node.size)]);
    if all.size() == 1 {
        all = bordered(builder, &all.into(), 1, [1, 0], 0.0)?.into_variable()?;
    }
    let mut y = softmax_along(builder, &all, 1, is_log)?;
    if like.size() == 1 {
        y = builder.place_variable(&y, Placement::whole(&[2]).along(0, [1]))?;
    }
    ensure!(y.size() == like.size(), Model, "its input must come from a layer");
    let meaning = if is_log { Meaning::LogProbabilities(logits) } else { Meaning::Probabilities(logits) };
    Ok(Variable { meaning, ..y.reshaped(like.shape.clone()) })
}

pub(super) fn softmax_along(builder: &mut Builder, x: &Variable, axis: usize, is_log: bool) -> Result<Variable> {
    if is_log {
        let (below, _, rest) = log_sum_exp(builder, x, &[axis])?;
        return pair(builder, "Sub", &below, &rest);
    }
    let mut order: Vec<usize> = (0..x.shape.len()).collect();
    order.swap(axis, x.shape.len() - 1);
    let runs = builder.place_variable(x, Placement::whole(&x.shape).permuted(&order))?;
    let y = builder.push(Softmax { length: x.shape[axis] }, &[&runs], runs.shape.clone())?;
    Ok(Variable {
        meaning: Meaning::Altered,
        ..builder.place_variable(&y, Placement::whole(&y.shape).permuted(&order))?
    })
}

/// scikit-learn writes two classes as the scores `(−z, z)`, whose sigmoids are the softmax of `(0, z)`.
pub(super) fn unmirrored(builder: &mut Builder, scores: &Variable) -> Result<Variable> {
    let second = builder.place_variable(scores, Placement::whole(&[2]).along(0, [1]))?;
    shares(builder, second.id, scores, false)
}

/// Arithmetic on two variables.
pub(super) fn pair(builder: &mut Builder, kind: &str, a: &Variable, b: &Variable) -> Result<Variable> {
    combine(builder, kind, &a.clone().into(), &b.clone().into())?.into_variable()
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

/// With this many copies of `filling` before and after it along an axis.
pub(super) fn bordered(
    builder: &mut Builder,
    x: &Value,
    axis: usize,
    lengths: [usize; 2],
    filling: f64,
) -> Result<Value> {
    let is_integer = matches!(x, Value::Constant(Constant { is_integer: true, .. }));
    let filling = Value::from(Constant { is_integer, ..Constant::scalar(filling) });
    let [before, after] = lengths.map(|length| {
        let mut shape = x.shape().to_vec();
        shape[axis] = length;
        builder.place(&filling, Placement::broadcast(&[], &shape))
    });
    join(builder, &[&before?, x, &after?], axis)
}

pub(super) fn join(builder: &mut Builder, parts: &[&Value], axis: usize) -> Result<Value> {
    let mut shape = parts[0].shape().to_vec();
    let fits = |part: &&Value| {
        part.shape().len() == shape.len()
            && (0..shape.len()).all(|other| other == axis || part.shape()[other] == shape[other])
    };
    ensure!(parts.iter().all(fits), Model, "its inputs' shapes differ off axis {axis}");
    shape[axis] = parts.iter().fold(0, |size: usize, part| size.saturating_add(part.shape()[axis]));
    let outer: usize = shape[..axis].iter().product();
    let (mut constants, mut like) = (Vec::new(), None);
    for part in parts {
        match part {
            Value::Constant(constant) => constants.push(constant),
            Value::Variable(variable) => like = Some(variable),
        }
    }
    let Some(like) = like else {
        let mut values = Vec::with_capacity(builder.reserve(&shape)?);
        for index in 0..outer {
            constants.iter().for_each(|part| {
                values.extend(&part.values[index * part.values.len() / outer..][..part.values.len() / outer])
            });
        }
        return Ok(Constant { is_integer: constants[0].is_integer, ..Constant::floats(shape, values) }.into());
    };
    let not_empty = parts.iter().filter(|part| product(part.shape()) > 0);
    let inputs: Vec<Variable> = not_empty.map(|part| builder.variable(part, like)).collect::<Result<_>>()?;
    let meaning = match inputs.iter().map(|input| input.meaning).collect::<Vec<_>>()[..] {
        // How scikit-learn spells two classes' probabilities.
        [Meaning::Complement(logit), Meaning::Sigmoid(same)] if logit == same && like.size() == 1 => {
            return Ok(shares(builder, logit, &like.reshaped(shape), false)?.into());
        }
        [only] => only,
        ref meanings if meanings.iter().any(|meaning| meaning.changed() == Meaning::Plain) => Meaning::Plain,
        _ => Meaning::Altered,
    };
    Ok(Variable {
        meaning,
        ..builder.push(Layer::Concat(Concat { outer }), &inputs.iter().collect::<Vec<_>>(), shape)?
    }
    .into())
}

/// The most values that are multiplied with each other.
const MOST_FACTORS: usize = 16;
