//! Imports an ONNX classifier into a [`Network`](super::Network).
//!
//! The graph is evaluated symbolically for a batch of one row. What does not depend on the input (weights, shape
//! arithmetic) is folded to constants, and the rest becomes layers. A tensor's whole ONNX shape, batch axis included,
//! is then the shape of one row's value, so a reshape or transpose that moves that axis needs no special case.

mod arithmetic;
mod builder;
mod decode;
mod families;
mod head;
mod linear;
mod movement;
mod operator;
mod output;
mod reduce;
mod shapes;
mod tensor;
mod windows;

use std::collections::{HashMap, HashSet};

use builder::{Builder, Meaning, Value};
use candle_core::Device;
use operator::Operator;
pub(crate) use output::ChosenOutput;
use rten_onnx::onnx::{DataType, GraphProto, ModelProto, NodeProto, ValueInfoProto};

use super::{Classifier, Model, Origin};
use crate::data::Schema;
use crate::message::{Result, bail, ensure, fault};
use crate::words::{self, names, quoted};
use crate::{Limits, limits};

const OLDEST_OPSET: i64 = 13;

/// What an import needs besides the file.
pub(crate) struct OnnxContext<'a> {
    pub device: &'a Device,
    pub limits: &'a Limits,
    /// The data's row shape, which settles the sizes that the model leaves open.
    pub row_shape: Option<&'a [usize]>,
    /// The output to explain, if the user names one.
    pub output: Option<&'a str>,
    pub side_file: &'a mut dyn FnMut(&str) -> crate::Result<Vec<u8>>,
}

pub(super) fn import(bytes: &[u8], context: OnnxContext) -> Result<Model> {
    let (proto, texts) = decode::decode(bytes, context.limits)?;
    let Some(graph) = &proto.graph else { bail!(Model, "this is no ONNX model and no model that footpoint trained") };
    let output = output::choose(graph, context.output)?;
    let needed = needed_nodes(graph, output);
    families::check(graph, &needed)?;
    check_opset(&proto, &needed)?;
    let (input, batch, shape) = input(graph, context.row_shape)?;
    context.limits.check_data(1, limits::product(&shape))?;

    let mut builder = Builder::new(context, batch);
    let mut values = HashMap::from([(input, Value::input(&shape))]);
    let read: HashSet<&str> = needed.iter().flat_map(|(_, node)| node.input.iter().map(String::as_str)).collect();
    for (name, tensor) in graph
        .initializer
        .iter()
        .filter_map(|tensor| Some((tensor.name.as_deref()?, tensor)))
        .filter(|(name, _)| read.contains(name))
    {
        values.insert(
            name,
            builder.read_tensor(tensor).map_err(|error| error.within(format!("weight {}", quoted(name))))?.into(),
        );
    }
    for (index, node) in needed {
        let outputs = Operator::new(node, &values).and_then(|operator| operator.evaluate(&mut builder));
        let outputs = outputs.map_err(|error| error.within(place_of(index, node)))?;
        values.extend(
            node.output.iter().map(String::as_str).zip(outputs).filter_map(|(name, value)| Some((name, value?))),
        );
    }
    let value = values.get(output).ok_or_else(|| fault!(Model, "no node computes the output {}", quoted(output)))?;
    let network = builder.finish(shape.iter().product(), head::logits(value)?);

    let schema = listed_names(&proto, "feature_names")?.map(|features| Schema {
        features,
        shape: shape.clone(),
        groups: Vec::new(),
    });
    if let Some(schema) = &schema {
        schema.validate().map_err(|error| error.within("the model's feature_names"))?;
    }
    let classes = listed_names(&proto, "class_names")?.or_else(|| head::class_labels(graph, texts));
    if let Some(classes) = &classes {
        ensure!(
            classes.len() == network.classes(),
            Model,
            "the model has {} classes, but names {}: {}",
            network.classes(),
            classes.len(),
            names(classes)
        );
    }
    let others = output::of_scores(graph).into_iter().filter(|&other| other != output).map(str::to_owned).collect();
    let is_probability = matches!(value, Value::Variable(value) if value.meaning != Meaning::Plain);
    let origin = Origin::Imported(ChosenOutput { name: output.to_owned(), others, is_probability });
    Ok(Model { network, shape, schema, classes, origin })
}

fn place_of(index: usize, node: &NodeProto) -> String {
    let name = node.name.as_deref().filter(|name| !name.is_empty()).map_or(index.to_string(), quoted);
    format!("node {name} ({})", words::shortened(node.op_type.as_deref().unwrap_or("?"), 40))
}

/// The nodes that an output depends on, with their indices. ONNX lists nodes in an order that can be evaluated.
fn needed_nodes<'a>(graph: &'a GraphProto, output: &'a str) -> Vec<(usize, &'a NodeProto)> {
    let mut wanted = HashSet::from([output]);
    let is_needed = |(_, node): &(usize, &'a NodeProto)| {
        let needed = node.output.iter().any(|name| !name.is_empty() && wanted.contains(name.as_str()));
        if needed {
            wanted.extend(node.input.iter().map(String::as_str));
        }
        needed
    };
    let mut needed: Vec<_> = graph.node.iter().enumerate().rev().filter(is_needed).collect();
    needed.reverse();
    needed
}

/// skl2onnx declares the oldest opset that has its operators, and those that it uses have not changed since.
fn check_opset(proto: &ModelProto, needed: &[(usize, &NodeProto)]) -> Result<()> {
    let is_standard = |domain: &Option<String>| matches!(domain.as_deref(), None | Some("" | "ai.onnx"));
    let version =
        proto.opset_import.iter().filter(|opset| is_standard(&opset.domain)).filter_map(|opset| opset.version).max();
    let is_from_scikit = proto.producer_name.as_deref() == Some("skl2onnx");
    match version {
        _ if !needed.iter().any(|(_, node)| is_standard(&node.domain)) => Ok(()),
        None => bail!(Model, "the ONNX file is cut short or damaged: it names no opset"),
        Some(version) if version < OLDEST_OPSET && !is_from_scikit => {
            bail!(
                Model,
                "the model uses ONNX opset {version}, and footpoint reads {OLDEST_OPSET} and later; export it with opset_version=17 or more"
            )
        }
        Some(_) => Ok(()),
    }
}

/// The input's name, the batch size fixed at export (1 if it is open), and the shape of a row.
fn input<'a>(graph: &'a GraphProto, row_shape: Option<&[usize]>) -> Result<(&'a str, usize, Vec<usize>)> {
    let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs: Vec<&ValueInfoProto> = graph.input.iter().filter(|input| !weights.contains(&input.name)).collect();
    let name_of = |input: &'a ValueInfoProto| input.name.as_deref().unwrap_or("");
    let [input] = inputs[..] else {
        bail!(
            Model,
            "the model has {} inputs ({}), and footpoint feeds one; export it with a single float array as input. For scikit-learn, encode the categories beforehand, and fit and export the pipeline on a NumPy array",
            inputs.len(),
            names(inputs.iter().map(|input| name_of(input)))
        );
    };
    let tensor = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
    ensure!(
        tensor.and_then(|tensor| tensor.elem_type).is_some_and(is_float),
        Model,
        "the input {} is not floating point, so it has no gradient",
        quoted(name_of(input))
    );
    let axes = tensor.and_then(|tensor| tensor.shape.as_ref()).map_or(&[][..], |shape| &shape.dim);
    let sizes: Vec<Option<usize>> = axes
        .iter()
        .map(|axis| axis.dim_value.and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0))
        .collect();
    ensure!(
        sizes.len() >= 2,
        Model,
        "the input {} needs a batch axis and at least one more; export with an example of shape (1, features)",
        quoted(name_of(input))
    );
    ensure!(
        sizes.len() <= 4,
        Model,
        "the input has {} axes besides the batch; 3-D volumes are not supported",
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

fn is_float(kind: DataType) -> bool {
    [DataType::FLOAT, DataType::DOUBLE, DataType::FLOAT16, DataType::BFLOAT16].contains(&kind)
}

/// A JSON list in the model's metadata.
fn listed_names(proto: &ModelProto, key: &str) -> Result<Option<Vec<String>>> {
    let Some(entry) = proto.metadata_props.iter().find(|entry| entry.key.as_deref() == Some(key)) else {
        return Ok(None);
    };
    let list: Vec<serde_json::Value> = serde_json::from_str(entry.value.as_deref().unwrap_or("")).map_err(|error| {
        fault!(Model, "the model's {key} is not a JSON list ({error}); write it with json.dumps(list(names))")
    })?;
    Ok(Some(list.iter().map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned)).collect()))
}
