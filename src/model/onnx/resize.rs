//! Changes of an image's size. Interpolation goes along one axis at a time, as a weighted sum of a few moved copies.

use super::builder::Builder;
use super::compose::pair;
use super::operator::Operator;
use super::shapes::Placement;
use super::value::{Constant, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::words::{self, quoted};

/// The most inputs along an axis that one output reads.
const MOST_TAPS: f64 = 256.0;

/// One axis. Its arithmetic is in float32, as ONNX Runtime's is, since that decides which neighbour is the nearest.
#[derive(Clone, Copy)]
struct Stretch {
    from: usize,
    to: usize,
    scale: f32,
}

struct Interpolation<'a> {
    mode: &'a str,
    coordinates: &'a str,
    rounding: &'a str,
    cubic: f64,
    excludes_outside: bool,
    antialiases: bool,
}

impl Interpolation<'_> {
    /// Where an output lies among the inputs.
    fn place(&self, Stretch { from, to, scale }: Stretch, output: usize) -> Result<f32> {
        let output = output as f32;
        Ok(match self.coordinates {
            "pytorch_half_pixel" | "align_corners" if to == 1 => 0.0,
            "half_pixel" | "pytorch_half_pixel" => (output + 0.5) / scale - 0.5,
            "align_corners" => output * (from - 1) as f32 / (to - 1) as f32,
            "asymmetric" => output / scale,
            "tf_half_pixel_for_nn" => (output + 0.5) / scale,
            other => bail!(Model, "coordinate_transformation_mode={} is not supported", quoted(other)),
        })
    }

    /// The inputs that an output reads, with their weights.
    fn taps(&self, stretch: Stretch, output: usize) -> Result<Vec<(usize, f64)>> {
        let (place, last) = (f64::from(self.place(stretch, output)?), (stretch.from - 1) as f64);
        let reach = match self.mode {
            "nearest" => {
                let nearest = match self.rounding {
                    "round_prefer_floor" => (place - 0.5).ceil(),
                    "round_prefer_ceil" => (place + 0.5).floor(),
                    "floor" => place.floor(),
                    "ceil" => place.ceil(),
                    other => bail!(Model, "nearest_mode={} is not supported", quoted(other)),
                };
                return Ok(vec![(nearest.clamp(0.0, last) as usize, 1.0)]);
            }
            "linear" | "bilinear" => 1.0,
            "cubic" => 2.0,
            other => bail!(Model, "mode={} is not supported", quoted(other)),
        };
        let width = if self.antialiases { f64::from(stretch.scale).recip().max(1.0) } else { 1.0 };
        ensure!(2.0 * reach * width <= MOST_TAPS, Model, "it shrinks its input too much");
        let weight = |distance: f64| match distance {
            _ if reach == 1.0 => 1.0 - distance,
            ..1.0 => ((self.cubic + 2.0) * distance - (self.cubic + 3.0)) * distance * distance + 1.0,
            _ => self.cubic * (((distance - 5.0) * distance + 8.0) * distance - 4.0),
        };
        let near =
            ((place - reach * width).floor() as i64 + 1..(place + reach * width).ceil() as i64).map(|at| at as f64);
        let taps: Vec<(usize, f64)> = near
            .filter(|at| !self.excludes_outside || (0.0..=last).contains(at))
            .map(|at| (at.clamp(0.0, last) as usize, weight((at - place).abs() / width)))
            .collect();
        let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
        ensure!(total > 0.0, Model, "an output lies outside its input");
        Ok(taps.into_iter().map(|(input, weight)| (input, weight / total)).collect())
    }

    fn along(&self, builder: &mut Builder, x: &Variable, axis: usize, stretch: Stretch) -> Result<Variable> {
        let mut all = Vec::with_capacity(builder.reserve(&[stretch.to])?);
        for output in 0..stretch.to {
            all.push(self.taps(stretch, output)?);
            builder.reserve(&[all[output].len(), 8])?;
        }
        let (zero, shape) = (&Constant::scalar(0.0), [vec![stretch.to], vec![1; x.shape.len() - axis - 1]].concat());
        let weighted = |builder: &mut Builder, tap: usize| {
            let taps = all.iter().map(|taps| taps.get(tap).copied().unwrap_or((taps[0].0, 0.0)));
            let (inputs, weights): (Vec<usize>, Vec<f64>) = taps.unzip();
            let moved = builder.place_variable(x, Placement::whole(&x.shape).along(axis, inputs))?;
            builder.affine(&moved, [zero, &Constant::floats(shape.clone(), weights), zero])
        };
        let mut sum = weighted(builder, 0)?;
        for tap in 1..all.iter().map(Vec::len).max().unwrap_or(0) {
            let term = weighted(builder, tap)?;
            sum = pair(builder, "Add", &sum, &term)?;
        }
        Ok(sum)
    }
}

pub(super) fn resize(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let mut x = operator.variable(0)?.clone();
    let is_old = operator.kind == "Upsample" || builder.opset < 11;
    operator.skip(&["extrapolation_value"]);
    let policy = operator.text("keep_aspect_ratio_policy", "stretch");
    ensure!(policy == "stretch", Model, "keep_aspect_ratio_policy={} is not supported", quoted(policy));
    let given =
        |index: usize| Result::Ok(operator.optional_constant(index)?.filter(|own| !own.values.is_empty()).cloned());
    let (scales, sizes) = (given(if is_old { 1 } else { 2 })?.or_else(|| operator.floats("scales")), given(3)?);
    let axes = operator.axes(usize::MAX, x.shape.len())?.unwrap_or_else(|| (0..x.shape.len()).collect());
    let Some(wanted) = sizes.as_ref().or(scales.as_ref()).filter(|wanted| wanted.values.len() == axes.len()) else {
        bail!(Model, "it needs one scale or size for each axis of {}", words::shape(&x.shape))
    };
    for (&axis, &wanted) in axes.iter().zip(wanted.values.iter()) {
        let from = x.shape[axis];
        let stretch = match sizes {
            Some(_) => {
                let to = wanted as usize / if axis == 0 { builder.batch } else { 1 };
                Stretch { from, to, scale: to as f32 / from as f32 }
            }
            None => Stretch { from, to: (wanted as f32 * from as f32) as usize, scale: wanted as f32 },
        };
        ensure!(stretch.to > 0, Model, "its output is empty");
        if stretch.scale == 1.0 {
            continue;
        }
        builder.keep_rows_apart(operator.input(0)?, axis)?;
        let old_rounding = if stretch.scale < 1.0 { "ceil" } else { "floor" };
        let interpolation = Interpolation {
            mode: operator.text("mode", "nearest"),
            coordinates: operator
                .text("coordinate_transformation_mode", if is_old { "asymmetric" } else { "half_pixel" }),
            rounding: operator.text("nearest_mode", if is_old { old_rounding } else { "round_prefer_floor" }),
            cubic: operator.float("cubic_coeff_a", -0.75),
            excludes_outside: operator.integer("exclude_outside", 0) != 0,
            antialiases: operator.integer("antialias", 0) != 0,
        };
        x = interpolation.along(builder, &x, axis, stretch)?;
    }
    // These are unread if no axis changes.
    operator.skip(&[
        "mode",
        "coordinate_transformation_mode",
        "nearest_mode",
        "cubic_coeff_a",
        "exclude_outside",
        "antialias",
    ]);
    Ok(x.into())
}

/// DepthToSpace and SpaceToDepth, which trade channels for squares of pixels.
pub(super) fn shuffle_pixels(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, side) = (operator.input(0)?, operator.integer("blocksize", 0).clamp(0, 1 << 12) as usize);
    let (square, spreads) = (side * side, operator.kind == "DepthToSpace");
    let (split, order, shape) = match (x.shape(), operator.text("mode", "DCR")) {
        (&[rows, channels, height, width], mode) if spreads && side > 0 && channels.is_multiple_of(square) => {
            let shape = vec![rows, channels / square, height * side, width * side];
            match mode {
                "DCR" => ([rows, side, side, channels / square, height, width], [0, 3, 4, 1, 5, 2], shape),
                "CRD" => ([rows, channels / square, side, side, height, width], [0, 1, 4, 2, 5, 3], shape),
                other => bail!(Model, "mode={} is not supported", quoted(other)),
            }
        }
        (&[rows, channels, height, width], "DCR")
            if !spreads && side > 0 && height.is_multiple_of(side) && width.is_multiple_of(side) =>
        {
            let (height, width) = (height / side, width / side);
            (
                [rows, channels, height, side, width, side],
                [0, 3, 5, 1, 2, 4],
                vec![rows, channels * square, height, width],
            )
        }
        _ => bail!(Model, "blocks of {side} do not fit {}", words::shape(x.shape())),
    };
    Ok(builder.place(x, Placement::whole(&split).permuted(&order))?.reshaped(shape))
}
