//! Decodes the protocol buffer safely.
//!
//! rten-onnx allocates whatever length a field declares, and recurses into nested graphs without a limit. One pass over
//! the framing checks both before it runs.

use rten_onnx::onnx::ModelProto;

use crate::error::bail;
use crate::{Error, Limits, Result, limits, words};

/// Model, graph, node, attribute, and a few levels of graphs or types within those.
const MOST_DEPTH: usize = 32;
/// Messages in all, for each node allowed: an empty one takes two bytes in the file and hundreds in memory.
const MESSAGES_PER_NODE: u64 = 100;

/// The tag of `TensorProto.string_data`.
const TEXT_ENTRY: u64 = 6 << 3 | 2;

/// The messages of onnx.proto that the decoder descends into.
#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    SequenceType,
    Shape,
    /// Holds no further message.
    Leaf,
}

impl Message {
    fn child(self, field: u64) -> Option<Self> {
        Some(match (self, field) {
            (Self::Model, 7) | (Self::Attribute, 6) => Self::Graph,
            (Self::Graph, 1) => Self::Node,
            (Self::Graph, 5) | (Self::Attribute, 5) => Self::Tensor,
            (Self::Graph, 11..=13) => Self::ValueInfo,
            (Self::Node, 5) => Self::Attribute,
            (Self::ValueInfo, 2) | (Self::SequenceType, 1) => Self::Type,
            (Self::Type, 1) => Self::TensorType,
            (Self::Type, 4) => Self::SequenceType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Model, 8 | 14) | (Self::Tensor, 13) | (Self::Shape, 1) => Self::Leaf,
            _ => return None,
        })
    }
}

struct Census<'a> {
    limits: &'a Limits,
    nodes: u64,
    messages: u64,
    texts: Vec<String>,
}

/// The model, and the entries of its tensors of text, which rten-onnx skips and skl2onnx keeps class labels in.
pub(super) fn decode(bytes: &[u8], limits: &Limits) -> Result<(ModelProto, Vec<String>)> {
    let mut census = Census { limits, nodes: 0, messages: 0, texts: Vec::new() };
    census.check(bytes, Message::Model, 0)?;
    let model = ModelProto::parse_buf(bytes).map_err(|error| damaged(&words::shortened(&error.to_string(), 160)))?;
    Ok((model, census.texts))
}

fn damaged(why: &str) -> Error {
    Error::Model(format!("this is no ONNX model, or it is cut short or damaged ({why})"))
}

impl Census<'_> {
    fn check(&mut self, mut bytes: &[u8], message: Message, depth: usize) -> Result<()> {
        if depth > MOST_DEPTH {
            bail!(Model, "the ONNX file nests more than {MOST_DEPTH} levels deep");
        }
        self.nodes += u64::from(message == Message::Node);
        self.messages += 1;
        limits::check(self.nodes, self.limits.nodes, "or more nodes")?;
        limits::check(self.messages, self.limits.nodes * MESSAGES_PER_NODE, "or more entries in the graph")?;
        while !bytes.is_empty() {
            let tag = varint(&mut bytes)?;
            let length = match tag & 7 {
                0 => varint(&mut bytes).map(|_| 0)?,
                1 => 8,
                2 => varint(&mut bytes)?,
                5 => 4,
                _ => return Err(damaged("a field has an unknown type")),
            };
            let field = usize::try_from(length).ok().and_then(|length| bytes.split_off(..length));
            let field = field.ok_or_else(|| damaged("a field is longer than what holds it"))?;
            match message.child(tag >> 3) {
                Some(child) if tag & 7 == 2 => self.check(field, child, depth + 1)?,
                _ if tag == TEXT_ENTRY && message == Message::Tensor => {
                    self.check(&[], Message::Leaf, depth)?;
                    self.texts.push(String::from_utf8_lossy(field).into_owned());
                }
                _ if tag & 7 == 2 && message == Message::Tensor => check_packed(tag >> 3, field)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// A packed list that ends within a number would leave the decoder out of step with the framing checked here.
fn check_packed(field: u64, bytes: &[u8]) -> Result<()> {
    let is_whole = match field {
        4 => bytes.len().is_multiple_of(4),
        10 => bytes.len().is_multiple_of(8),
        5 | 7 => bytes.last().is_none_or(|byte| byte & 0x80 == 0),
        _ => true,
    };
    if is_whole { Ok(()) } else { Err(damaged("a list ends within a number")) }
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or_else(|| damaged("it ends within a number"))?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    Err(damaged("a number is too long"))
}
