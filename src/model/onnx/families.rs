//! Names the kinds of model that cannot be imported.
//!
//! This runs before every other check, whose advice to export the model in another way would be of no use for these.

use std::collections::HashSet;

use rten_onnx::onnx::{GraphProto, NodeProto};

use super::place_of;
use crate::{Error, Result};

pub(super) const SUPPORTED: &str = "footpoint imports dense and convolutional networks and logistic regression";
const ATTENTION: &str = "the model uses attention, as transformers do, and attention is not supported";

pub(super) fn check(graph: &GraphProto, needed: &[(usize, &NodeProto)]) -> Result<()> {
    let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs = graph.input.iter().filter(|input| !weights.contains(&input.name));
    // The values that depend on the input, and those among them that are a softmax.
    let mut varying: HashSet<&str> = inputs.filter_map(|input| input.name.as_deref()).collect();
    let mut softmaxes = HashSet::new();
    for &(index, node) in needed {
        let kind = node.op_type.as_deref().unwrap_or("");
        let among = |values: &HashSet<&str>| node.input.iter().filter(|name| values.contains(name.as_str())).count();
        let (varying_inputs, softmax_inputs) = (among(&varying), among(&softmaxes));
        let weighs_by_softmax =
            matches!(kind, "MatMul" | "Einsum" | "Mul") && (softmax_inputs, varying_inputs) == (1, 2);
        if let Some(why) = if weighs_by_softmax { Some(ATTENTION) } else { refusal(kind) } {
            return Err(Error::Model(format!("{why}. {SUPPORTED}")).within(place_of(index, node)));
        }
        let outputs = node.output.iter().map(String::as_str).filter(|name| !name.is_empty());
        if varying_inputs > 0 && !matches!(kind, "Shape" | "Size") {
            varying.extend(outputs.clone());
            if kind == "Softmax" || softmax_inputs > 0 && keeps_values(kind) {
                softmaxes.extend(outputs);
            }
        }
    }
    Ok(())
}

/// Whether an operator at most moves or masks its numbers.
fn keeps_values(kind: &str) -> bool {
    matches!(
        kind,
        "Identity" | "Dropout" | "Cast" | "Where" | "Reshape" | "Transpose" | "Squeeze" | "Unsqueeze" | "Expand"
    )
}

fn refusal(kind: &str) -> Option<&'static str> {
    Some(match kind {
        _ if kind.contains("Attention") => ATTENTION,
        "LSTM" | "GRU" | "RNN" => "the model has a recurrent layer, and those are not supported",
        "Loop" | "Scan" => "the model runs a loop, as recurrent layers do, and loops are not supported",
        _ if kind.starts_with("TreeEnsemble") => {
            "the model is made of trees, which have no gradient and are not supported"
        }
        "LinearRegressor" | "SVMRegressor" => "this is a regression model, and regression is not supported",
        "SVMClassifier" => "this is a support vector machine, and those are not supported",
        _ if kind.ends_with("QuantizeLinear") || kind.starts_with("QLinear") || kind.ends_with("Integer") => {
            "the model is quantized, so it has no useful gradient; give the floating-point model that it was made from"
        }
        _ => return None,
    })
}
