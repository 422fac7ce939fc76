//! A graph's inputs: their types and their sizes.

use std::collections::HashSet;

use rten_onnx::onnx::{DataType, GraphProto, ValueInfoProto};

use super::graph::is_float;
use crate::error::{Result, bail, ensure, fault};
use crate::limits;
use crate::words::{names, quoted};

/// Older files list their weights as inputs too.
pub(super) fn of(graph: &GraphProto) -> impl Iterator<Item = &ValueInfoProto> {
    let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    graph.input.iter().filter(move |input| !weights.contains(&input.name))
}

pub(super) fn name_of(value: &ValueInfoProto) -> &str {
    value.name.as_deref().unwrap_or("")
}

pub(super) fn element_of(value: &ValueInfoProto) -> Option<DataType> {
    value.r#type.as_ref()?.tensor_type.as_ref()?.elem_type
}

/// `None` for an axis whose size is left open.
pub(super) fn sizes_of(value: &ValueInfoProto) -> Vec<Option<usize>> {
    let shape = value.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.shape.as_ref());
    let axes = shape.map_or(&[][..], |shape| &shape.dim);
    axes.iter()
        .map(|axis| axis.dim_value.and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0))
        .collect()
}

/// Keras 3 exports the mean and variance of a Normalization layer as inputs, and leaves their values out of the file.
pub(super) fn check_no_lost_constants(graph: &GraphProto) -> Result<()> {
    let is_constant = |name: &&str| name.ends_with("/Sub/y:0") || name.ends_with("/Sqrt/x:0");
    let lost: Vec<&str> = of(graph).map(name_of).filter(is_constant).collect();
    ensure!(
        lost.is_empty(),
        Model,
        "Keras left the mean and variance of a Normalization layer out of this file, and made inputs of them ({}). Save the model with model.export(\"saved\"), and convert that: python -m tf2onnx.convert --saved-model saved --output model.onnx",
        names(&lost)
    );
    Ok(())
}

/// For a model of one array: its name, the batch size fixed at export (1 if it is open), and the shape of a row.
pub(super) fn array<'a>(graph: &'a GraphProto, row_shape: Option<&[usize]>) -> Result<(&'a str, usize, Vec<usize>)> {
    let inputs: Vec<&ValueInfoProto> = of(graph).collect();
    let [input] = inputs[..] else {
        bail!(
            Model,
            "the model has {} inputs ({}), and footpoint feeds either one array or the columns of one table; export it with a single float array as input",
            inputs.len(),
            names(inputs.iter().map(|input| name_of(input)))
        );
    };
    ensure!(
        element_of(input).is_some_and(is_float),
        Model,
        "the input {} is not floating point, so it has no gradient",
        quoted(name_of(input))
    );
    let sizes = sizes_of(input);
    ensure!(
        sizes.len() >= 2,
        Model,
        "the input {} needs a batch axis and at least one more; export with an example of shape (1, features)",
        quoted(name_of(input))
    );
    ensure!(
        sizes.len() <= 5,
        Model,
        "the input has {} axes besides the batch, and a volume with its channels has 4",
        sizes.len() - 1
    );
    // Image files are read with their channels first, and are turned afterwards to suit a model that takes them last.
    let turned = match (&sizes[1..], row_shape) {
        (&[None, None, Some(channels @ ..=4)], Some(&[..=4, height, width])) if width != channels => {
            Some([height, width, channels])
        }
        _ => None,
    };
    let row_shape = turned.as_ref().map(|shape| &shape[..]).or(row_shape);
    let from_data = |from_end: usize| row_shape.and_then(|shape| shape.iter().rev().nth(from_end).copied().or(Some(1)));
    let shape: Option<Vec<usize>> =
        sizes[1..].iter().enumerate().map(|(axis, size)| size.or_else(|| from_data(sizes.len() - 2 - axis))).collect();
    let shape = shape.ok_or_else(|| {
        fault!(Model, "the model leaves the size of its input open; export it with only the batch axis dynamic")
    })?;
    let batch = sizes[0].unwrap_or(1);
    limits::check(batch as u64, 1 << 24, "rows in the exported batch")?;
    Ok((name_of(input), batch, shape))
}
