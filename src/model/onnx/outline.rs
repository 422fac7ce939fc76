//! What an ONNX file says of itself, whether or not it can be imported.

use rten_onnx::onnx::ValueInfoProto;

use super::graph::is_float;
use super::{decode, inputs};
use crate::error::Result;
use crate::words::{self, quoted};
use crate::{Limits, limits};

/// Labelled lines. There are none for a file that has no graph.
pub(crate) fn outline(bytes: &[u8], limits: &Limits) -> Result<Vec<(&'static str, String)>> {
    let (proto, _) = decode::decode(bytes, limits)?;
    let Some(graph) = &proto.graph else { return Ok(Vec::new()) };
    let opset = super::opset(&proto).map(|opset| format!(", opset {opset}")).unwrap_or_default();
    let producer = proto.producer_name.as_ref().filter(|name| !name.is_empty()).map(|name| {
        words::shortened(&format!(", from {name} {}", proto.producer_version.as_deref().unwrap_or("")), 60)
    });
    let mut lines = vec![("Format", format!("ONNX{opset}{}", producer.unwrap_or_default().trim_end()))];
    lines.extend(inputs::of(graph).map(|input| ("Input", described(input))));
    lines.extend(graph.output.iter().map(|output| ("Output", described(output))));

    let attributes = graph.node.iter().flat_map(|node| &node.attribute);
    let tensors = graph.initializer.iter().chain(attributes.clone().filter_map(|attribute| attribute.t.as_ref()));
    let sizes = tensors.filter(|tensor| tensor.data_type.is_some_and(is_float)).map(|tensor| {
        limits::product(&Vec::from_iter(tensor.dims.iter().map(|&size| usize::try_from(size).unwrap_or(0))))
    });
    let weights = sizes.chain(attributes.map(|attribute| attribute.floats.len() as u64)).fold(0, u64::saturating_add);
    lines.push((
        "Size",
        format!("{} stored numbers in {}", words::count(weights), words::counted(graph.node.len(), "node")),
    ));
    Ok(lines)
}

/// `"x": float, any × 3 × 8 × 8`
fn described(value: &ValueInfoProto) -> String {
    let element = inputs::element_of(value).map(|element| element.name().unwrap_or("unknown").to_lowercase());
    let sizes =
        inputs::sizes_of(value).into_iter().take(16).map(|size| size.map_or("any".into(), |size| size.to_string()));
    let parts = [element.unwrap_or("one value for each class".into()), sizes.collect::<Vec<_>>().join(" × ")];
    format!("{}: {}", quoted(inputs::name_of(value)), parts.join(", ").trim_end_matches(", "))
}
