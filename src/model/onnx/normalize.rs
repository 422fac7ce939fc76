//! The normalisations.

use super::builder::Builder;
use super::compose::{bordered, combine, magnitude, normalized, pair, reduced};
use super::operator::Operator;
use super::shapes::{Placement, position};
use super::value::{Constant, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Curve, LayerNorm, Nonlinearity};
use crate::words::quoted;

/// An input that has one value for each of `count` channels, shaped to broadcast against `x`.
fn per_channel(operator: &Operator, index: usize, x: &Variable, count: usize) -> Result<Constant> {
    let constant = operator.constant(index)?;
    let found = constant.values.len();
    ensure!(found == count, Model, "input {index} has {found} values for {count} channels");
    Ok(Constant { shape: [vec![count], vec![1; x.shape.len().saturating_sub(2)]].concat(), ..constant.clone() })
}

fn epsilon(operator: &Operator) -> Result<f64> {
    operator.skip(&["stash_type"]);
    let epsilon = operator.float("epsilon", 1e-5);
    ensure!(epsilon >= 0.0, Model, "its epsilon is negative");
    Ok(epsilon)
}

pub(super) fn batch(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    operator.skip(&["momentum"]);
    ensure!(operator.integer("spatial", 1) == 1, Model, "spatial=0 is not supported");
    let x = operator.variable(0)?;
    if operator.integer("training_mode", 0) != 0 || operator.output_count() > 1 {
        // This is how timm standardises a convolution's weights.
        let is_of_weights = builder.is_folding && x.shape.first() == Some(&1);
        ensure!(is_of_weights, Model, "it is in training mode; call model.eval() before exporting");
        return groups(operator, builder);
    }
    let (epsilon, channels) = (epsilon(operator)?, x.shape.get(1).copied().unwrap_or(1));
    let input = |index: usize| per_channel(operator, index, x, channels);
    let (gain, bias, mean, variance) = (input(1)?, input(2)?, input(3)?, input(4)?);
    let scale =
        gain.values.iter().zip(variance.values.iter()).map(|(gain, variance)| gain / (variance + epsilon).sqrt());
    Ok(builder.affine(x, [&mean, &Constant::floats(gain.shape.clone(), scale.collect()), &bias])?.into())
}

/// Group normalisation, and instance normalisation, in which each channel is a group.
pub(super) fn groups(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let &[rows, channels, ..] = &x.shape[..] else { bail!(Model, "its input has no channels") };
    let groups = usize::try_from(operator.integer("num_groups", channels as i64)).unwrap_or(0);
    ensure!(channels.is_multiple_of(groups), Model, "{channels} channels do not make {groups} groups");
    let norm = LayerNorm { length: x.size() / rows / groups, epsilon: epsilon(operator)? };
    // Before opset 21, a group's channels shared their gain and bias.
    let count = if operator.constant(1)?.values.len() == groups { groups } else { channels };
    let normalized = builder.push(norm, &[x], vec![rows, count, x.size() / rows / count])?;
    let (gain, bias) = (per_channel(operator, 1, &normalized, count)?, per_channel(operator, 2, &normalized, count)?);
    Ok(builder.affine(&normalized, [&Constant::scalar(0.0), &gain, &bias])?.reshaped(x.shape.clone()).into())
}

pub(super) fn layer(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let axis = position(operator.integer("axis", -1), x.shape.len())?;
    builder.keep_rows_apart(operator.input(0)?, axis)?;
    let norm = LayerNorm { length: x.shape[axis..].iter().product(), epsilon: epsilon(operator)? };
    let (normalized, zero) = (builder.push(norm, &[x], x.shape.clone())?, &Constant::scalar(0.0));
    let parameters = [zero, operator.constant(1)?, operator.optional_constant(2)?.unwrap_or(zero)];
    Ok(builder.affine(&normalized, parameters)?.into())
}

pub(super) fn root_mean_square(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let axes: Vec<usize> = (position(operator.integer("axis", -1), x.shape.len())?..x.shape.len()).collect();
    let squares = builder.activate(Curve::Power(2.0), x)?;
    let mean = reduced(builder, "Mean", &squares, &axes)?;
    let normalized = times_power(builder, x, &mean, [1.0, epsilon(operator)?], -0.5)?;
    combine(builder, "Mul", &normalized, operator.input(1)?)
}

/// `x · (y · factor + shift) ^ exponent`
fn times_power(
    builder: &mut Builder,
    x: &Variable,
    y: &Variable,
    [factor, shift]: [f64; 2],
    exponent: f64,
) -> Result<Value> {
    let base = builder.scaled(y, factor, shift)?;
    let power = builder.activate(Curve::Power(exponent), &base)?;
    Ok(pair(builder, "Mul", x, &power)?.into())
}

/// Each value over a power of the squares of its neighbouring channels, as in AlexNet.
pub(super) fn local_response(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, size) = (operator.variable(0)?, operator.integer("size", 0));
    let &[rows, channels, ..] = &x.shape[..] else { bail!(Model, "its input has no channels") };
    ensure!((1..=255).contains(&size), Model, "size={size} is not supported");
    let (size, rest) = (size as usize, x.size() / rows / channels);
    let squares = builder.activate(Curve::Power(2.0), &x.reshaped(vec![rows, channels, rest]))?.into();
    let padded = bordered(builder, &squares, 1, [(size - 1) / 2, size / 2], 0.0)?.into_variable()?;
    builder.reserve(&[channels, size])?;
    let neighbours = Placement::whole(&padded.shape).along(1, (0..channels).flat_map(|own| own..own + size));
    let neighbours = builder.place_variable(&padded, neighbours)?.reshaped(vec![rows, channels, size, rest]);
    let mean = reduced(builder, "Mean", &neighbours, &[2])?.reshaped(x.shape.clone());
    let line = [operator.float("alpha", 1e-4), operator.float("bias", 1.0)];
    times_power(builder, x, &mean, line, -operator.float("beta", 0.75))
}

pub(super) fn unit_length(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, p) = (operator.variable(0)?, operator.integer("p", 2));
    ensure!(matches!(p, 1 | 2), Model, "p={p} is not supported");
    let axis = position(operator.integer("axis", -1), x.shape.len())?;
    let norm = reduced(builder, if p == 1 { "L1" } else { "L2" }, x, &[axis])?;
    over(builder, x, &norm)
}

/// scikit-learn's, which scales either a row's features or its classes' probabilities.
pub(super) fn normalizer(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let last = [position(-1, x.shape.len())?];
    let norm = match operator.text("norm", "MAX") {
        "L1" if x.meaning.source().is_some() => return Ok(normalized(builder, x)?.into()),
        kind @ ("L1" | "L2") => reduced(builder, kind, x, &last)?,
        "MAX" => {
            let sizes = magnitude(builder, operator.input(0)?)?.into_variable()?;
            reduced(builder, "Max", &sizes, &last)?
        }
        other => bail!(Model, "norm={} is not supported", quoted(other)),
    };
    over(builder, x, &norm)
}

/// Zeros stay zeros.
fn over(builder: &mut Builder, x: &Variable, norm: &Variable) -> Result<Value> {
    let positive = builder.activate(Nonlinearity::Clip(1e-12, f64::INFINITY), norm)?;
    times_power(builder, x, &positive, [1.0, 0.0], -1.0)
}
