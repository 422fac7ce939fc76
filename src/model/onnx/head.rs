//! Softmax, and the other ways in which a classifier makes probabilities of its logits.

use std::collections::HashMap;

use rten_onnx::onnx::{DataType, GraphProto};

use super::builder::Builder;
use super::compose::{shares, softmax_along, unmirrored};
use super::graph::needed_nodes;
use super::inputs::name_of;
use super::linear;
use super::operator::Operator;
use super::shapes::position;
use super::value::{Meaning, Value};
use crate::error::{Result, bail};
use crate::model::layer::Nonlinearity;
use crate::words::quoted;

pub(super) fn softmax(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let (x, is_old) = (operator.variable(0)?, builder.opset < 13);
    let axis = position(operator.integer("axis", if is_old { 1 } else { -1 }), x.shape.len())?;
    builder.keep_rows_apart(operator.input(0)?, axis)?;
    // Older opsets take all axes from this one on as one.
    let shape = if is_old { [&x.shape[..axis], &[x.shape[axis..].iter().product()]].concat() } else { x.shape.clone() };
    let is_log = operator.kind == "LogSoftmax";
    let y = match x.meaning {
        _ if shape[axis] < x.size() || x.size() == 1 => softmax_along(builder, &x.reshaped(shape), axis, is_log)?,
        Meaning::LogProbabilities(logits) => shares(builder, logits, x, is_log)?,
        _ => shares(builder, x.id, x, is_log)?,
    };
    Ok(y.reshaped(x.shape.clone()).into())
}

pub(super) fn linear_classifier(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    operator.skip(&["classlabels_ints", "classlabels_strings", "multi_class"]);
    let scores = linear::scores(operator, builder)?;
    Ok(match operator.text("post_transform", "NONE") {
        "NONE" | "LOGISTIC" if scores.size() == 1 => shares(builder, scores.id, &scores.reshaped(vec![1, 2]), false)?,
        "NONE" | "LOGISTIC" if builder.is_mirrored(scores.id)? => unmirrored(builder, &scores)?,
        "SOFTMAX" if scores.size() > 1 => shares(builder, scores.id, &scores, false)?,
        "NONE" => scores,
        "LOGISTIC" => builder.activate(Nonlinearity::Sigmoid, &scores)?,
        other => bail!(Model, "post_transform={} is not supported", quoted(other)),
    }
    .into())
}

/// The labels that skl2onnx stores. An ensemble's members have labels of their own, so those nearest an output count.
pub(super) fn class_labels(graph: &GraphProto, texts: Vec<String>) -> Option<Vec<String>> {
    let zipped = graph.node.iter().rfind(|node| node.op_type.as_deref() == Some("ZipMap"));
    let outputs = graph.output.iter().take(2);
    let behind = outputs.flat_map(|output| needed_nodes(graph, name_of(output)).into_iter().rev());
    let tables: HashMap<_, _> = graph.initializer.iter().map(|tensor| (tensor.name.as_ref(), tensor)).collect();
    zipped.into_iter().chain(behind.map(|(_, node)| node)).find_map(|node| {
        let labels: Vec<String> = if node.op_type.as_deref() == Some("ArrayFeatureExtractor") {
            // The predicted label is looked up in a table of them all.
            let table = tables.get(&node.input.first())?;
            let numbers = table.int32_data.iter().map(|&label| label.into()).chain(table.int64_data.iter().copied());
            let texts = if table.data_type == Some(DataType::STRING) { &texts[..] } else { &[] };
            numbers.map(|label: i64| label.to_string()).chain(texts.iter().cloned()).collect()
        } else {
            let is_listing = |name: &str| name.starts_with("classlabels_");
            let lists = node.attribute.iter().filter(|list| list.name.as_deref().is_some_and(is_listing));
            lists.flat_map(|list| list.strings.iter().cloned().chain(list.ints.iter().map(i64::to_string))).collect()
        };
        (!labels.is_empty()).then_some(labels)
    })
}
