//! Softmax, and the other ways in which a classifier makes probabilities of its logits.

use std::collections::HashMap;

use rten_onnx::onnx::{DataType, GraphProto};

use super::builder::Builder;
use super::inputs::name_of;
use super::operator::Operator;
use super::shapes::{Placement, position};
use super::value::{Meaning, Value, Variable};
use super::{linear, movement, reduce};
use crate::error::{Result, bail, ensure};
use crate::model::layer::{Curve, Nonlinearity, Softmax};
use crate::model::network::ValueId;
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

pub(super) fn softmax_along(builder: &mut Builder, x: &Variable, axis: usize, is_log: bool) -> Result<Variable> {
    if is_log {
        let (below, _, rest) = reduce::log_sum_exp(builder, x, &[axis])?;
        return reduce::pair(builder, "Sub", &below, &rest);
    }
    let mut order: Vec<usize> = (0..x.shape.len()).collect();
    order.swap(axis, x.shape.len() - 1);
    let runs = builder.place_variable(x, Placement::whole(&x.shape).permuted(&order))?;
    let y = builder.push(Softmax { length: x.shape[axis] }, &[&runs], runs.shape.clone())?;
    Ok(Variable {
        meaning: Meaning::Altered,
        ..builder.place_variable(&y, Placement::whole(&y.shape).permuted(&order))?
    })
}

/// The probabilities of some logits, or their logarithms, in the shape of `like`. If that is one value, it is the
/// second class's.
pub(super) fn shares(builder: &mut Builder, logits: ValueId, like: &Variable, is_log: bool) -> Result<Variable> {
    let mut all = Variable::plain(logits, vec![1, builder.node(logits).map_or(like.size(), |node| node.size)]);
    if all.size() == 1 {
        all = movement::bordered(builder, &all.into(), 1, [1, 0], 0.0)?.into_variable()?;
    }
    let mut y = softmax_along(builder, &all, 1, is_log)?;
    if like.size() == 1 {
        y = builder.place_variable(&y, Placement::whole(&[2]).along(0, [1]))?;
    }
    ensure!(y.size() == like.size(), Model, "its input must come from a layer");
    let meaning = if is_log { Meaning::LogProbabilities(logits) } else { Meaning::Probabilities(logits) };
    Ok(Variable { meaning, ..y.reshaped(like.shape.clone()) })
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

/// scikit-learn writes two classes as the scores `(−z, z)`, whose sigmoids are the softmax of `(0, z)`.
fn unmirrored(builder: &mut Builder, scores: &Variable) -> Result<Variable> {
    let second = builder.place_variable(scores, Placement::whole(&[2]).along(0, [1]))?;
    shares(builder, second.id, scores, false)
}

/// Scales probabilities to sum to 1. After one sigmoid for each class, the logits are `log σ(z) = −softplus(−z)`.
pub(super) fn normalized(builder: &mut Builder, x: &Variable) -> Result<Variable> {
    let scores = match x.meaning {
        Meaning::Probabilities(_) if x.size() > 1 => return Ok(x.clone()),
        Meaning::Sigmoid(scores) if x.size() > 1 => Variable::plain(scores, x.shape.clone()),
        _ => bail!(Model, "it divides one probability by itself"),
    };
    if builder.is_mirrored(scores.id)? {
        return unmirrored(builder, &scores);
    }
    let negated = builder.scaled(&scores, -1.0, 0.0)?;
    let softplus = builder.activate(Curve::Softplus, &negated)?;
    let logits = builder.scaled(&softplus, -1.0, 0.0)?;
    shares(builder, logits.id, x, false)
}

/// The labels that skl2onnx stores. An ensemble's members have labels of their own, so those nearest an output count.
pub(super) fn class_labels(graph: &GraphProto, texts: Vec<String>) -> Option<Vec<String>> {
    let zipped = graph.node.iter().rfind(|node| node.op_type.as_deref() == Some("ZipMap"));
    let outputs = graph.output.iter().take(2);
    let behind = outputs.flat_map(|output| super::needed_nodes(graph, name_of(output)).into_iter().rev());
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
