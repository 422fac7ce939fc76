//! What several parts of the import ask of a graph's nodes.

use std::collections::{HashMap, HashSet};

use rten_onnx::onnx::{DataType, GraphProto, NodeProto};

use super::value::Value;
use crate::words;
use crate::words::quoted;

/// What each name in the graph stands for.
pub(super) type Values<'a> = HashMap<&'a str, Value>;

pub(super) fn place_of(index: usize, node: &NodeProto) -> String {
    let name = node.name.as_deref().filter(|name| !name.is_empty()).map_or(index.to_string(), quoted);
    format!("node {name} ({})", words::shortened(node.op_type.as_deref().unwrap_or("?"), 40))
}

/// The nodes that an output depends on, with their indices. ONNX lists nodes in an order that can be evaluated.
pub(super) fn needed_nodes<'a>(graph: &'a GraphProto, output: &'a str) -> Vec<(usize, &'a NodeProto)> {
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

pub(super) fn is_float(kind: DataType) -> bool {
    [DataType::FLOAT, DataType::DOUBLE, DataType::FLOAT16, DataType::BFLOAT16].contains(&kind)
}

pub(super) const IN_PYTHON: &str = "footpoint's Python package explains a PyTorch model as it is, whatever its layers";
