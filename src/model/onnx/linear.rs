//! Matrix products and fixed scalings.

use super::builder::Builder;
use super::compose::combine;
use super::operator::Operator;
use super::shapes::{self, Placement};
use super::value::{Constant, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Dense, Layer, MatrixProduct};
use crate::words;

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
            let addend = combine(builder, "Mul", addend, &beta.into())?;
            combine(builder, "Add", &product, &addend)
        }
    }
}

pub(super) fn matmul(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    product(builder, operator.input(0)?, operator.input(1)?)
}

/// NumPy's `matmul`, of which at least one side depends on the input.
pub(super) fn product(builder: &mut Builder, a: &Value, b: &Value) -> Result<Value> {
    let like = match (a, b, a.shape(), b.shape()) {
        (.., &[.., _], &[depth]) => {
            builder.keep_rows_apart(b, 0)?;
            let y = product(builder, a, &b.reshaped(vec![depth, 1]))?;
            return Ok(y.reshaped(y.shape()[..y.shape().len() - 1].to_vec()));
        }
        (Value::Variable(x), Value::Constant(weight), _, [_, _]) => {
            return Ok(dense(builder, x, weight, false, 1.0, None)?.into());
        }
        (.., &[depth], [.., _, _]) => {
            let y = product(builder, &a.reshaped(vec![1, depth]), b)?;
            let mut shape = y.shape().to_vec();
            shape.remove(shape.len() - 2);
            return Ok(y.reshaped(shape));
        }
        (Value::Variable(like), ..) | (_, Value::Variable(like), ..) => like,
        _ => bail!(Model, "it is not supported on these constants"),
    };
    let misfit = || format!("it cannot multiply {} by {}", words::shape(a.shape()), words::shape(b.shape()));
    let ([a_stack @ .., height, depth], [b_stack @ .., same, width]) = (a.shape(), b.shape()) else {
        bail!(Model, "{}", misfit())
    };
    ensure!(depth == same, Model, "{}", misfit());
    builder.keep_rows_apart(b, b_stack.len())?;
    let stack = shapes::broadcast(a_stack, b_stack)?;
    let mut stacked = |value: &Value, matrix: [usize; 2]| {
        let (variable, shape) = (builder.variable(value, like)?, [&stack[..], &matrix].concat());
        match value {
            Value::Variable(_) => builder.broadcast(&variable, &shape),
            Value::Constant(_) => builder.place_variable(&variable, Placement::broadcast(value.shape(), &shape)),
        }
    };
    let (height, depth, width) = (*height, *depth, *width);
    let inputs = [&stacked(a, [height, depth])?, &stacked(b, [depth, width])?];
    Ok(builder.push(MatrixProduct { height, depth, width }, &inputs, [&stack[..], &[height, width]].concat())?.into())
}

/// The `coefficients` and `intercepts` of scikit-learn's linear models.
pub(super) fn scores(operator: &Operator, builder: &mut Builder) -> Result<Variable> {
    let x = operator.variable(0)?;
    let features = x.shape.last().copied().unwrap_or(1);
    let weights = operator.floats("coefficients").map_or(Vec::new(), |weights| weights.values.to_vec());
    let outputs = weights.len() / features;
    let biases = operator.floats("intercepts").map_or(vec![0.0; outputs], |biases| biases.values.to_vec());
    ensure!(
        outputs > 0 && weights.len() == outputs * features && biases.len() == outputs,
        Model,
        "its coefficients do not fit {features} features. skl2onnx writes such a file for an imputer with add_indicator=True"
    );
    dense(builder, x, &Constant::floats(vec![outputs, features], weights), true, 1.0, Some(&biases))
}

pub(super) fn regressor(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(operator.text("post_transform", "NONE") == "NONE", Model, "its post_transform is not supported");
    operator.skip(&["targets"]);
    Ok(scores(operator, builder)?.into())
}

pub(super) fn scaler(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (offset, scale) = (
        operator.floats("offset").unwrap_or(Constant::scalar(0.0)),
        operator.floats("scale").unwrap_or(Constant::scalar(1.0)),
    );
    Ok(builder.affine(operator.variable(0)?, [&offset, &scale, &Constant::scalar(0.0)])?.into())
}
