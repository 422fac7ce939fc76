//! Dense layers and fixed scalings.

use super::arithmetic::combine;
use super::builder::{Builder, Constant, Value, Variable};
use super::operator::Operator;
use crate::message::{bail, ensure};
use crate::model::layer::{Dense, Layer};
use crate::{Result, words};

/// `x · factor · weight + bias` over the last axis. A transposed weight is `[outputs, inputs]`.
pub(super) fn dense(
    builder: &mut Builder,
    x: &Variable,
    weight: &Constant,
    is_transposed: bool,
    factor: f64,
    bias: Option<&[f64]>,
) -> Result<Variable> {
    let (inputs, outputs) = match weight.shape[..] {
        [outputs, inputs] if is_transposed => (inputs, outputs),
        [inputs, outputs] => (inputs, outputs),
        _ => bail!(Model, "a weight of shape {} is not supported", words::shape(&weight.shape)),
    };
    ensure!(
        x.shape.last() == Some(&inputs) && outputs > 0,
        Model,
        "its weight takes {inputs} values, and gets {}; does the data have the size that the model was made for?",
        words::shape(&x.shape)
    );
    let (input_stride, output_stride) = if is_transposed { (1, inputs) } else { (outputs, 1) };
    let values = (0..inputs).flat_map(|input| {
        (0..outputs).map(move |output| factor * weight.values[input * input_stride + output * output_stride])
    });
    let layer = Dense {
        weight: builder.weights(values, &[inputs, outputs])?,
        bias: builder
            .weights((0..outputs).map(|output| bias.map_or(0.0, |bias| bias[output % bias.len()])), &[outputs])?,
    };
    builder.push(Layer::Dense(layer), &[x], [&x.shape[..x.shape.len() - 1], &[outputs]].concat())
}

pub(super) fn gemm(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(operator.integer("transA", 0) == 0, Model, "transA=1 is not supported");
    let (x, weight, is_transposed) = (operator.variable(0)?, operator.constant(1)?, operator.integer("transB", 0) != 0);
    let (alpha, beta) = (operator.float("alpha", 1.0), operator.float("beta", 1.0));
    let outputs = weight.shape.get(usize::from(!is_transposed));
    match operator.input(2).ok() {
        None => Ok(dense(builder, x, weight, is_transposed, alpha, None)?.into()),
        Some(Value::Constant(bias)) if bias.shape.last() == outputs && Some(&bias.values.len()) == outputs => {
            let bias: Vec<f64> = bias.values.iter().map(|bias| beta * bias).collect();
            Ok(dense(builder, x, weight, is_transposed, alpha, Some(&bias))?.into())
        }
        Some(addend) => {
            let product = dense(builder, x, weight, is_transposed, alpha, None)?.into();
            let addend = combine(builder, "Mul", addend, &Constant::scalar(beta).into())?;
            combine(builder, "Add", &product, &addend)
        }
    }
}

pub(super) fn matmul(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, weight) = (operator.variable(0)?, operator.constant(1)?);
    if let [inputs] = weight.shape[..] {
        let y = dense(builder, x, &Constant { shape: vec![inputs, 1], ..weight.clone() }, false, 1.0, None)?;
        return Ok(Value::from(y).reshaped(x.shape[..x.shape.len() - 1].to_vec()));
    }
    Ok(dense(builder, x, weight, false, 1.0, None)?.into())
}

pub(super) fn batch_norm(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(
        operator.integer("training_mode", 0) == 0 && operator.output_count() == 1,
        Model,
        "it is in training mode; call model.eval() before exporting"
    );
    operator.skip(&["momentum"]);
    let (x, epsilon) = (operator.variable(0)?, operator.float("epsilon", 1e-5));
    let channels = x.shape.get(1).copied().unwrap_or(1);
    let per_channel = |index: usize| {
        let constant = operator.constant(index)?;
        ensure!(
            constant.values.len() == channels,
            Model,
            "input {index} has {} values for {channels} channels",
            constant.values.len()
        );
        Result::Ok(Constant {
            shape: [vec![channels], vec![1; x.shape.len().saturating_sub(2)]].concat(),
            ..constant.clone()
        })
    };
    let (gain, bias, mean, variance) = (per_channel(1)?, per_channel(2)?, per_channel(3)?, per_channel(4)?);
    let scale =
        gain.values.iter().zip(variance.values.iter()).map(|(gain, variance)| gain / (variance + epsilon).sqrt());
    Ok(builder.affine(x, [&mean, &Constant::floats(gain.shape.clone(), scale.collect()), &bias])?.into())
}

pub(super) fn scaler(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (offset, scale) = (
        operator.floats("offset").unwrap_or(Constant::scalar(0.0)),
        operator.floats("scale").unwrap_or(Constant::scalar(1.0)),
    );
    Ok(builder.affine(operator.variable(0)?, [&offset, &scale, &Constant::scalar(0.0)])?.into())
}
