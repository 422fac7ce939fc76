//! Convolution and pooling, along one, two or three axes.

use super::builder::Builder;
use super::operator::Operator;
use super::value::{Constant, Value};
use crate::error::{Result, bail, ensure};
use crate::limits::product;
use crate::model::kernels::conv::ConvPlan;
use crate::model::layer::{AXES, AveragePool, Conv, Extent, Layer, MaxPool, Transposed, Window};
use crate::words::{self, quoted};

/// Far above any real kernel, stride or padding, and low enough that sums and products of them cannot overflow.
const MOST_EXTENT: i64 = 1 << 15;

struct Geometry {
    window: Window,
    padding_after: Extent,
}

impl Geometry {
    fn new(operator: &Operator, shape: &[usize], kernel: &[i64], rounds_up: bool) -> Result<Self> {
        let axes = shape.len().saturating_sub(2);
        ensure!(
            matches!(axes, 1..=3),
            Model,
            "only windows with one to three axes are supported, and its input is {}",
            words::shape(shape)
        );
        // Missing axes come first, and have size 1.
        let widened =
            |own: &dyn Fn(usize) -> usize, missing| AXES.map(|axis| (axis + axes).checked_sub(3).map_or(missing, own));
        let extent = |name: &str, values: &[i64], least: i64| -> Result<Extent> {
            ensure!(
                values.len() == axes && values.iter().all(|value| (least..=MOST_EXTENT).contains(value)),
                Model,
                "{name}={values:?} is not supported"
            );
            Ok(widened(&|axis| values[axis] as usize, least as usize))
        };
        let ones = vec![1; axes];
        let kernel = extent("kernel_shape", kernel, 1)?;
        let stride = extent("strides", operator.integers("strides").unwrap_or(&ones), 1)?;
        let dilation = extent("dilations", operator.integers("dilations").unwrap_or(&ones), 1)?;
        let input = widened(&|axis| shape[2 + axis], 1);
        let span = AXES.map(|axis| (kernel[axis] - 1) * dilation[axis] + 1);
        let pads = operator.integers("pads").map_or(vec![0; 2 * axes], <[i64]>::to_vec);
        let same = AXES.map(|axis| {
            ((input[axis].div_ceil(stride[axis]) - 1) * stride[axis] + span[axis]).saturating_sub(input[axis])
        });
        let (smaller_half, larger_half) = (same.map(|total| total / 2), same.map(|total| total.div_ceil(2)));
        let auto_pad = operator.text("auto_pad", "NOTSET");
        let (padding, padding_after) = match auto_pad {
            "NOTSET" => (extent("pads", &pads[..pads.len() / 2], 0)?, extent("pads", &pads[pads.len() / 2..], 0)?),
            "VALID" => ([0; 3], [0; 3]),
            "SAME_UPPER" => (smaller_half, larger_half),
            "SAME_LOWER" => (larger_half, smaller_half),
            other => bail!(Model, "auto_pad={} is not supported", quoted(other)),
        };
        let output = AXES.map(|axis| {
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
        [&[input[0], channels], &self.window.output[5 - input.len()..]].concat()
    }
}

pub(super) fn conv(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let x = operator.variable(0)?;
    let (layer, shape) = convolution(operator, builder, &x.shape, operator.optional_constant(2)?)?;
    Ok(builder.push(Layer::Conv(layer.with_flat_patches_at_zero()?), &[x], shape)?.into())
}

/// The convolution of an input of this shape, and the shape of its output.
fn convolution(
    operator: &Operator,
    builder: &mut Builder,
    shape: &[usize],
    bias: Option<&Constant>,
) -> Result<(Conv, Vec<usize>)> {
    let weight = operator.constant(1)?;
    operator.skip(&["kernel_shape"]);
    let kernel: Vec<i64> = weight.shape.iter().skip(2).map(|&size| size as i64).collect();
    let geometry = Geometry::new(operator, shape, &kernel, false)?;
    let (window, groups) = (geometry.window, usize::try_from(operator.integer("group", 1)).unwrap_or(0));
    let (outputs, inputs) = (weight.shape[0], weight.shape[1]);
    ensure!(
        inputs.checked_mul(groups) == Some(shape[1]) && inputs.min(outputs) > 0 && outputs.is_multiple_of(groups),
        Model,
        "its weight of {} in {groups} groups does not fit {} channels",
        words::shape(&weight.shape),
        shape[1]
    );
    let bias = bias.map_or(vec![0.0; outputs], |bias| bias.values.to_vec());
    ensure!(bias.len() == outputs, Model, "it has {} biases for {outputs} channels", bias.len());
    builder.reserve_scratch(ConvPlan::padded_size(&window).saturating_mul((inputs + outputs / groups) as u64))?;
    let weight = builder.weights(weight.values.iter().copied(), &[&[outputs, inputs], &window.kernel[..]].concat())?;
    let layer = Conv::new(window, groups, weight, builder.weights(bias.into_iter(), &[outputs])?);
    Ok((layer, geometry.output_shape(shape, outputs)))
}

pub(super) fn transposed_conv(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, weight) = (operator.variable(0)?, operator.constant(1)?);
    let misfit = || format!("its weight of {} does not fit {}", words::shape(&weight.shape), words::shape(&x.shape));
    ensure!(x.shape.len() > 2 && x.shape.len() == weight.shape.len(), Model, "{}", misfit());
    let (axes, is_same) = (x.shape.len() - 2, operator.text("auto_pad", "").starts_with("SAME"));
    let entry = |name: &str, index: usize, default: i64| {
        operator
            .integers(name)
            .and_then(|values| values.get(index))
            .map_or(default, |value| *value.clamp(&0, &MOST_EXTENT))
    };
    let size = |axis: usize| {
        let (own, stride, extra) =
            (x.shape[2 + axis] as i64, entry("strides", axis, 1), entry("output_padding", axis, 0));
        let span = (weight.shape[2 + axis] as i64 - 1) * entry("dilations", axis, 1) + 1;
        let cropped = (own - 1) * stride + span + extra - entry("pads", axis, 0) - entry("pads", axes + axis, 0);
        (if is_same { own * stride } else { cropped }).max(1) as usize
    };
    let channels = weight.shape[1].saturating_mul(operator.integer("group", 1).clamp(0, MOST_EXTENT) as usize);
    let shape: Vec<usize> = [x.shape[0], channels].into_iter().chain((0..axes).map(size)).collect();
    builder.reserve_scratch(product(&shape))?;
    let (layer, convolved) = convolution(operator, builder, &shape, None)?;
    ensure!(convolved == x.shape, Model, "{}", misfit());
    let (y, zero) = (builder.push(Transposed(layer), &[x], shape)?, Constant::scalar(0.0));
    let bias = match operator.optional_constant(2)? {
        Some(bias) if bias.values.len() == channels => {
            Constant { shape: [vec![channels], vec![1; axes]].concat(), ..bias.clone() }
        }
        Some(bias) => bail!(Model, "it has {} biases for {channels} channels", bias.values.len()),
        None => zero.clone(),
    };
    Ok(builder.affine(&y, [&zero, &Constant::scalar(1.0), &bias])?.into())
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
    builder.reserve_scratch(product(&shape).saturating_mul(product(&window.kernel)))?;
    let layer = if operator.kind == "MaxPool" {
        // It orders only the indices, which are not computed.
        operator.skip(&["storage_order"]);
        Layer::MaxPool(MaxPool::new(window))
    } else {
        let counted_padding = (operator.integer("count_include_pad", 0) != 0).then_some(geometry.padding_after);
        AveragePool::new(window, counted_padding, builder.context.device)?.into()
    };
    Ok(builder.push(layer, &[x], shape)?.into())
}
