//! A graph's inputs: their types and their sizes.

use std::collections::HashSet;

use rten_onnx::onnx::{DataType, GraphProto, ValueInfoProto};

use super::builder::OnnxContext;
use super::graph::is_float;
use crate::data::Input;
use crate::error::{Result, bail, ensure, fault};
use crate::limits;
use crate::words::{self, counted, names, quoted};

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

/// For a model of arrays: each one's place in a row, and the batch size fixed at export (1 if it is open).
pub(super) fn arrays(graph: &GraphProto, context: &OnnxContext) -> Result<(Vec<Input>, usize)> {
    let (mut all, given) = (Vec::from_iter(of(graph)), context.inputs);
    let fits = |input: &Input| !input.is_keyword || all.iter().any(|own| name_of(own) == input.name);
    ensure!(
        !all.is_empty() && (given.is_empty() || given.len() == all.len() && given.iter().all(fits)),
        Data,
        "the model has {} ({}), and the data has {}",
        counted(all.len(), "input"),
        names(all.iter().map(|input| name_of(input))),
        names(given.iter().map(|input| &input.name))
    );
    match given.first() {
        Some(first) if first.is_keyword => {
            all.sort_by_key(|own| given.iter().position(|input| input.name == name_of(own)))
        }
        Some(_) => {}
        // A table that lists files has its columns after them.
        None => all.sort_by_key(|own| sizes_of(own).len() <= 2),
    }
    let (mut inputs, mut batch, mut first) = (Vec::new(), 1, 0);
    for (place, own) in all.iter().enumerate() {
        let of_data = given.get(place).map(|input| &input.shape[..]).or(context.row_shape.filter(|_| place == 0));
        let shape;
        (batch, shape) = match all.len() > 1 && sizes_of(own).len() == 1 && element_of(own).is_some_and(is_float) {
            true => (batch, Vec::new()),
            false => array(own, of_data)?,
        };
        context.limits.check_row(&shape)?;
        let input = Input { name: name_of(own).into(), first, shape, ..Input::default() };
        let without_ones = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&size| size != 1));
        if let Some(other) = given.get(place).filter(|other| without_ones(&other.shape) != without_ones(&input.shape)) {
            let [wanted, found] = [&input, other].map(|input| words::shape(&input.shape));
            bail!(Data, "the model's input {} takes rows of {wanted}, and the data's has {found}", quoted(&input.name));
        }
        first = input.features().end;
        inputs.push(input);
    }
    Ok((inputs, batch))
}

/// The names of the columns beside a picture, if each is an input of its own.
pub(super) fn column_names(inputs: &[Input]) -> Option<Vec<String>> {
    let others = inputs.get(1..).filter(|others| !others.is_empty())?;
    others.iter().map(|input| (input.features().len() == 1).then(|| input.name.clone())).collect()
}

/// The batch size, and the shape of a row.
fn array(input: &ValueInfoProto, row_shape: Option<&[usize]>) -> Result<(usize, Vec<usize>)> {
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
            Some(vec![height, width, channels])
        }
        // The same holds for the letters of a FASTA file.
        (&[None, Some(letters)], Some(&[count, length])) if count == letters && length != letters => {
            Some(vec![length, letters])
        }
        _ => None,
    };
    let row_shape = turned.as_deref().or(row_shape);
    let from_data = |from_end: usize| row_shape.and_then(|shape| shape.iter().rev().nth(from_end).copied().or(Some(1)));
    let shape: Option<Vec<usize>> =
        sizes[1..].iter().enumerate().map(|(axis, size)| size.or_else(|| from_data(sizes.len() - 2 - axis))).collect();
    let shape = shape.ok_or_else(|| {
        fault!(Model, "the model leaves the size of its input open; export it with only the batch axis dynamic")
    })?;
    let batch = sizes[0].unwrap_or(1);
    limits::check(batch as u64, 1 << 24, "rows in the exported batch")?;
    Ok((batch, shape))
}
