//! Names all that a graph has which cannot be imported, and the kind of model that this shows.
//!
//! This runs before every other check, whose advice to export the model in another way would be of no use for these.

use std::collections::HashSet;

use rten_onnx::onnx::{GraphProto, NodeProto};

use super::catalogue;
use super::graph::{IN_PYTHON, place_of};
use crate::error::{Result, bail};
use crate::words;

const MOST_LISTED: usize = 50;

pub(super) fn check(graph: &GraphProto, needed: &[(usize, &NodeProto)]) -> Result<()> {
    let mut varying: HashSet<&str> = super::inputs::of(graph).filter_map(|input| input.name.as_deref()).collect();
    // The first node of each unsupported kind.
    let mut unsupported: Vec<(&str, String)> = Vec::new();
    for &(index, node) in needed {
        let kind = node.op_type.as_deref().unwrap_or("");
        let is_varying = node.input.iter().any(|name| varying.contains(name.as_str()));
        let is_new = unsupported.len() < MOST_LISTED && unsupported.iter().all(|(seen, _)| *seen != kind);
        if is_new && !catalogue::is_supported(node.domain.as_deref().unwrap_or(""), kind, is_varying) {
            unsupported.push((kind, place_of(index, node)));
        }
        if is_varying && !matches!(kind, "Shape" | "Size") {
            varying.extend(node.output.iter().map(String::as_str).filter(|name| !name.is_empty()));
        }
    }
    let places: Vec<String> = unsupported.iter().map(|(_, place)| place.clone()).collect();
    let (verb, first) = if places.len() == 1 { ("is", "at") } else { ("are", "first at") };
    let kinds: Vec<String> = unsupported.iter().map(|(kind, _)| words::shortened(kind, 40)).collect();
    let branches = kinds.iter().any(|kind| kind == "If").then(|| {
        format!("PyTorch's older exporter writes an If for some uses of squeeze, so try dynamo=True. Or {IN_PYTHON}")
    });
    match unsupported.iter().find_map(|(kind, _)| family(kind)).or(branches) {
        _ if unsupported.is_empty() => Ok(()),
        family => bail!(
            Model,
            "{} {verb} not supported, {first} {}. {}",
            words::listed(&kinds),
            words::listed(&places),
            family.unwrap_or_else(|| format!("The manual lists the operators that are, and {IN_PYTHON}"))
        ),
    }
}

fn family(kind: &str) -> Option<String> {
    Some(match kind {
        "LSTM" | "GRU" | "RNN" => format!("The model has a recurrent layer; {IN_PYTHON}"),
        "Loop" | "Scan" => format!("The model runs a loop, as recurrent layers do; {IN_PYTHON}"),
        _ if kind.starts_with("TreeEnsemble") => "The model is made of trees, whose output is flat between their splits, so they have no gradient to integrate. TreeSHAP (shap.TreeExplainer in Python) explains them exactly".into(),
        "SVMClassifier" | "SVMRegressor" => "The model is a support vector machine".into(),
        _ if kind.ends_with("QuantizeLinear") || kind.starts_with("QLinear") || kind.ends_with("Integer") => {
            "The model is quantized, so it has no useful gradient; give the floating-point model that it was made from".into()
        }
        _ => return None,
    })
}
