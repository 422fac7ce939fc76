//! Convolution and pooling, in one or two dimensions.

use super::builder::{Builder, Value};
use super::operator::Operator;
use crate::Result;
use crate::limits::product;
use crate::message::{bail, ensure};
use crate::model::kernels::conv::ConvPlan;
use crate::model::layer::{AveragePool, Conv, Layer, MaxPool, Window};
use crate::words::{self, quoted};

/// Far above any real kernel, stride or padding, and low enough that sums and products of them cannot overflow.
const MOST_EXTENT: i64 = 1 << 15;

struct Geometry {
    window: Window,
    padding_after: [usize; 2],
}

impl Geometry {
    fn new(operator: &Operator, shape: &[usize], kernel: &[i64], rounds_up: bool) -> Result<Self> {
        let axes = shape.len().saturating_sub(2);
        ensure!(
            matches!(axes, 1 | 2),
            Model,
            "only 1-D and 2-D windows are supported, and its input is {}",
            words::shape(shape)
        );
        // A signal is a plane of height 1.
        let pair = |name: &str, values: &[i64], least: i64| -> Result<[usize; 2]> {
            ensure!(
                values.len() == axes && values.iter().all(|value| (least..=MOST_EXTENT).contains(value)),
                Model,
                "{name}={values:?} is not supported"
            );
            Ok([if axes == 2 { values[0] } else { least } as usize, values[axes - 1] as usize])
        };
        let ones = vec![1; axes];
        let kernel = pair("kernel_shape", kernel, 1)?;
        let stride = pair("strides", operator.integers("strides").unwrap_or(&ones), 1)?;
        let dilation = pair("dilations", operator.integers("dilations").unwrap_or(&ones), 1)?;
        let input = [if axes == 2 { shape[2] } else { 1 }, shape[axes + 1]];
        let span = [0, 1].map(|axis| (kernel[axis] - 1) * dilation[axis] + 1);
        let pads = operator.integers("pads").map_or(vec![0; 2 * axes], <[i64]>::to_vec);
        let same = [0, 1].map(|axis| {
            ((input[axis].div_ceil(stride[axis]) - 1) * stride[axis] + span[axis]).saturating_sub(input[axis])
        });
        let (smaller_half, larger_half) = (same.map(|total| total / 2), same.map(|total| total.div_ceil(2)));
        let auto_pad = operator.text("auto_pad", "NOTSET");
        let (padding, padding_after) = match auto_pad {
            "NOTSET" => (pair("pads", &pads[..pads.len() / 2], 0)?, pair("pads", &pads[pads.len() / 2..], 0)?),
            "VALID" => ([0, 0], [0, 0]),
            "SAME_UPPER" => (smaller_half, larger_half),
            "SAME_LOWER" => (larger_half, smaller_half),
            other => bail!(Model, "auto_pad={} is not supported", quoted(other)),
        };
        let output = [0, 1].map(|axis| {
            let slack = if rounds_up && auto_pad == "NOTSET" { stride[axis] - 1 } else { 0 };
            let count = (padding[axis] + input[axis] + padding_after[axis] + slack)
                .checked_sub(span[axis])
                .map_or(0, |room| room / stride[axis] + 1);
            // Rounding up adds no window that starts after the input's end.
            let starts_outside = slack > 0 && count > 0 && (count - 1) * stride[axis] >= padding[axis] + input[axis];
            count - usize::from(starts_outside)
        });
        ensure!(!output.contains(&0), Model, "its window is larger than its input of {}", words::shape(shape));
        Ok(Self { window: Window { input, output, kernel, stride, dilation, padding }, padding_after })
    }

    fn output_shape(&self, input: &[usize], channels: usize) -> Vec<usize> {
        [&[input[0], channels], &self.window.output[4 - input.len()..]].concat()
    }
}

pub(super) fn conv(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, weight) = (operator.variable(0)?, operator.constant(1)?);
    operator.skip(&["kernel_shape"]);
    let kernel: Vec<i64> = weight.shape.iter().skip(2).map(|&size| size as i64).collect();
    let geometry = Geometry::new(operator, &x.shape, &kernel, false)?;
    let (window, groups) = (geometry.window, usize::try_from(operator.integer("group", 1)).unwrap_or(0));
    let (outputs, inputs) = (weight.shape[0], weight.shape[1]);
    ensure!(
        inputs.checked_mul(groups) == Some(x.shape[1]) && outputs > 0 && outputs.is_multiple_of(groups),
        Model,
        "its weight of {} in {groups} groups does not fit {} channels",
        words::shape(&weight.shape),
        x.shape[1]
    );
    let bias = operator.optional_constant(2)?.map_or(vec![0.0; outputs], |bias| bias.values.to_vec());
    ensure!(bias.len() == outputs, Model, "it has {} biases for {outputs} channels", bias.len());
    builder.reserve_activations(ConvPlan::padded_size(&window).saturating_mul((inputs + outputs / groups) as u64))?;
    let weight =
        builder.weights(weight.values.iter().copied(), &[outputs, inputs, window.kernel[0], window.kernel[1]])?;
    let layer = Conv::new(window, groups, weight, builder.weights(bias.into_iter(), &[outputs])?);
    Ok(builder.push(Layer::Conv(layer), &[x], geometry.output_shape(&x.shape, outputs))?.into())
}

pub(super) fn pool(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let geometry = Geometry::new(
        operator,
        &x.shape,
        operator.integers("kernel_shape").unwrap_or(&[]),
        operator.integer("ceil_mode", 0) != 0,
    )?;
    let (window, shape) = (geometry.window, geometry.output_shape(&x.shape, x.shape[1]));
    builder.reserve_activations(product(&shape).saturating_mul(window.taps() as u64))?;
    let layer = if operator.kind == "MaxPool" {
        // It orders only the indices, which are not computed.
        operator.skip(&["storage_order"]);
        Layer::MaxPool(MaxPool::new(window))
    } else {
        let counted_padding = (operator.integer("count_include_pad", 0) != 0).then_some(geometry.padding_after);
        Layer::AveragePool(AveragePool::new(window, counted_padding, builder.context.device)?)
    };
    Ok(builder.push(layer, &[x], shape)?.into())
}
