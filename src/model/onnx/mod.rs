//! Imports an ONNX model into a [`Network`](super::Network).
//!
//! The graph is evaluated symbolically for a batch of one row. What does not depend on the input (weights, shape
//! arithmetic) is folded to constants, and the rest becomes layers. A tensor's whole ONNX shape, batch axis included,
//! is then the shape of one row's value, so a reshape or transpose that moves that axis needs no special case.

mod arithmetic;
mod attention;
mod builder;
mod catalogue;
mod cells;
mod columns;
mod compose;
mod decode;
mod families;
mod graph;
mod head;
mod inputs;
mod linear;
mod logic;
mod logits;
mod movement;
mod normalize;
mod operator;
#[cfg(not(target_arch = "wasm32"))]
mod outline;
mod output;
mod reduce;
mod resize;
mod shapes;
mod tensor;
mod value;
mod windows;

use std::collections::HashSet;
use std::sync::Arc;

use builder::Builder;
pub(crate) use builder::OnnxContext;
use catalogue::add_outputs;
pub(crate) use decode::only_graph;
use graph::{Values, needed_nodes, place_of};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use outline::outline;
use rten_onnx::onnx::{ModelProto, NodeProto};
use shapes::Placement;
use value::{Meaning, Value};

use super::named::{ChosenOutput, Declared};
use super::{Classifier, Model, Origin};
use crate::data::{Input, Schema};
use crate::error::{Result, bail, ensure, fault};
use crate::words::{names, quoted};

/// Before this one, broadcasting followed other rules.
const OLDEST_OPSET: i64 = 7;

pub(super) fn import(bytes: &[u8], context: OnnxContext) -> Result<Model> {
    let (proto, texts) = decode::decode(bytes, context.limits)?;
    let Some(graph) = &proto.graph else { bail!(Model, "this is no ONNX model and no model that footpoint trained") };
    let output = output::choose(graph, context.output)?;
    let needed = needed_nodes(graph, output);
    families::check(graph, &needed)?;
    inputs::check_no_lost_constants(graph)?;
    let opset = checked_opset(&proto, &needed)?;
    let names_of_features = listed_names(&proto, "feature_names")?;
    let is_table = context.inputs.is_empty() && columns::are_taken(graph, &needed);
    let (mut arrays, batch) = if is_table { (Vec::new(), 1) } else { inputs::arrays(graph, &context)? };
    // This is skl2onnx's name for what a regressor puts out.
    let is_regressor = proto.producer_name.as_deref() == Some("skl2onnx") && output == "variable";
    let is_regression = context.is_regression || is_regressor;

    let mut builder = Builder::new(context, batch, opset);
    let mut values = Values::new();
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
    let (shape, schema, intake, rest) = match &arrays[..] {
        [Input { name, shape, .. }] => {
            values.insert(name, Value::input(shape));
            let schema = names_of_features.map(|features| Schema { shape: shape.clone(), ..Schema::table(features) });
            (shape.clone(), schema, None, needed)
        }
        [.., last] => {
            let shape = vec![last.features().end];
            for input in &arrays {
                let own = builder
                    .place(&Value::input(&shape), Placement::whole(&[1, shape[0]]).along(1, input.features()))?;
                values.insert(&input.name, own.reshaped([&[1], &input.shape[..]].concat()));
            }
            (shape, names_of_features.or(inputs::column_names(&arrays)).map(Schema::table), None, needed)
        }
        [] => {
            let (intake, rest) = columns::read(graph, needed, output, names_of_features, &mut values, &mut builder)?;
            let schema = intake.schema();
            (schema.shape.clone(), intake.is_named.then_some(schema), Some(Arc::new(intake)), rest)
        }
    };
    for (index, node) in rest {
        add_outputs(node, &mut values, &mut builder).map_err(|error| error.within(place_of(index, node)))?;
    }
    let Some(Value::Variable(value)) = values.get(output) else {
        bail!(Model, "the model's output {} does not depend on its input, or no node computes it", quoted(output))
    };
    let explained = logits::of(&mut builder, value, is_regression)?;
    let network = builder.finish(shape.iter().product(), explained)?;

    if let Some(schema) = &schema {
        schema.validate().map_err(|error| error.within("the model's feature_names"))?;
    }
    let classes =
        listed_names(&proto, "class_names")?.or_else(|| head::class_labels(graph, texts)).filter(|_| !is_regression);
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
    let are_labels = matches!(value.meaning, Meaning::Sigmoid(_)) && value.size() > 1;
    let declared = Declared::of(value.meaning != Meaning::Plain, are_labels, is_regression);
    let origin = Origin::Imported(ChosenOutput { name: output.to_owned(), others, declared });
    if arrays.len() == 1 {
        arrays.clear();
    }
    Ok(Model { network, shape, inputs: arrays, schema, intake, classes, origin })
}

fn is_standard(domain: &Option<String>) -> bool {
    matches!(domain.as_deref(), None | Some("" | "ai.onnx"))
}

fn opset(proto: &ModelProto) -> Option<i64> {
    proto.opset_import.iter().filter(|opset| is_standard(&opset.domain)).filter_map(|opset| opset.version).max()
}

/// skl2onnx declares the oldest opset that has its operators, and those that it uses have not changed since.
fn checked_opset(proto: &ModelProto, needed: &[(usize, &NodeProto)]) -> Result<i64> {
    match opset(proto) {
        _ if !needed.iter().any(|(_, node)| is_standard(&node.domain)) => Ok(OLDEST_OPSET),
        None => bail!(Model, "the ONNX file is cut short or damaged: it names no opset"),
        Some(version) if version < OLDEST_OPSET && proto.producer_name.as_deref() != Some("skl2onnx") => {
            bail!(
                Model,
                "the model uses ONNX opset {version}, and footpoint reads {OLDEST_OPSET} and later; export it with opset_version=17 or more"
            )
        }
        Some(version) => Ok(version),
    }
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
