//! Decodes the protocol buffer safely.
//!
//! rten-onnx allocates whatever length a field declares, and recurses into nested graphs without a limit. One pass over
//! the framing checks both before it runs. It also cannot read some lists in their packed form, which protobuf allows for
//! any list of numbers, so a file that has such lists is first written out again without packing them.

use std::collections::BTreeSet;

use rten_onnx::onnx::ModelProto;

use crate::error::{Error, Result, bail};
use crate::{Limits, limits, words};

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

    /// For a list that the decoder reads only unpacked, the wire type of its numbers.
    fn unpacked_type(self, tag: u64) -> Option<u64> {
        match (self, tag >> 3, tag & 7) {
            // `dims` and `ints`, then `floats`.
            (Self::Tensor, 1, 2) | (Self::Attribute, 8, 2) => Some(0),
            (Self::Attribute, 7, 2) => Some(5),
            _ => None,
        }
    }
}

struct Census<'a> {
    limits: &'a Limits,
    nodes: u64,
    messages: u64,
    texts: Vec<String>,
    needs_unpacking: bool,
}

/// The model, and the entries of its tensors of text, which rten-onnx skips and skl2onnx keeps class labels in.
pub(super) fn decode(bytes: &[u8], limits: &Limits) -> Result<(ModelProto, Vec<String>)> {
    let mut census = Census { limits, nodes: 0, messages: 0, texts: Vec::new(), needs_unpacking: false };
    census.check(bytes, Message::Model, 0)?;
    let rewritten = census.needs_unpacking.then(|| unpacked(bytes, Message::Model)).transpose()?;
    let model = ModelProto::parse_buf(rewritten.as_deref().unwrap_or(bytes))
        .map_err(|error| damaged(&words::shortened(&error.to_string(), 160)))?;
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
            let field = value(&mut bytes, tag & 7)?;
            self.needs_unpacking |= message.unpacked_type(tag).is_some();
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

/// The same message, with one field for each number of the lists that the decoder cannot read packed.
fn unpacked(mut bytes: &[u8], message: Message) -> Result<Vec<u8>> {
    let mut rewritten = Vec::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let tag = varint(&mut bytes)?;
        let mut field = value(&mut bytes, tag & 7)?;
        match (message.unpacked_type(tag), message.child(tag >> 3)) {
            (Some(wire_type), _) => {
                while !field.is_empty() {
                    push_field(&mut rewritten, tag & !7 | wire_type, value(&mut field, wire_type)?);
                }
            }
            (_, Some(child)) if tag & 7 == 2 => push_field(&mut rewritten, tag, &unpacked(field, child)?),
            _ => push_field(&mut rewritten, tag, field),
        }
    }
    Ok(rewritten)
}

/// The model without its documentation and metadata, in which exporters leave paths and lines of source code. Also the
/// names of the files that it keeps weights in.
pub(crate) fn only_graph(bytes: &[u8], limits: &Limits) -> Result<(Vec<u8>, BTreeSet<String>)> {
    Census { limits, nodes: 0, messages: 0, texts: Vec::new(), needs_unpacking: false }.check(
        bytes,
        Message::Model,
        0,
    )?;
    let mut side_files = BTreeSet::new();
    Ok((needed_fields(bytes, Message::Model, &mut side_files)?, side_files))
}

fn needed_fields(mut bytes: &[u8], message: Message, side_files: &mut BTreeSet<String>) -> Result<Vec<u8>> {
    let mut kept = Vec::new();
    while !bytes.is_empty() {
        let tag = varint(&mut bytes)?;
        let field = value(&mut bytes, tag & 7)?;
        let is_needed = match (message, tag >> 3) {
            (Message::Model, 14) => ["feature_names", "class_names"].contains(&&*text_in(field, 1)),
            (Message::Tensor, 13) if text_in(field, 1) == "location" => {
                side_files.insert(text_in(field, 2));
                true
            }
            (Message::Model, number) => matches!(number, 1 | 2 | 7 | 8),
            (Message::Graph, number) => matches!(number, 1 | 5 | 11..=13),
            (Message::Node, number) => matches!(number, 1..=5 | 7),
            (Message::Attribute, number) => matches!(number, 1..=9 | 20),
            (Message::Tensor, number) => matches!(number, 1..=11 | 13 | 14),
            (Message::ValueInfo, number) => matches!(number, 1 | 2),
            _ => true,
        };
        match message.child(tag >> 3) {
            _ if !is_needed => {}
            Some(child) if tag & 7 == 2 => push_field(&mut kept, tag, &needed_fields(field, child, side_files)?),
            _ => push_field(&mut kept, tag, field),
        }
    }
    Ok(kept)
}

/// The key (1) or the value (2) of an entry.
fn text_in(mut entry: &[u8], number: u64) -> String {
    let mut fields =
        std::iter::from_fn(|| varint(&mut entry).and_then(|tag| Ok((tag, value(&mut entry, tag & 7)?))).ok());
    fields.find(|(tag, _)| tag >> 3 == number).map(|(_, text)| String::from_utf8_lossy(text).into()).unwrap_or_default()
}

/// Takes one value off the front, and gives its bytes without any length before them.
fn value<'a>(bytes: &mut &'a [u8], wire_type: u64) -> Result<&'a [u8]> {
    let length = match wire_type {
        0 => {
            let mut rest = *bytes;
            varint(&mut rest)?;
            (bytes.len() - rest.len()) as u64
        }
        1 => 8,
        2 => varint(bytes)?,
        5 => 4,
        _ => return Err(damaged("a field has an unknown type")),
    };
    let value = usize::try_from(length).ok().and_then(|length| bytes.split_off(..length));
    value.ok_or_else(|| damaged("a field is longer than what holds it"))
}

fn push_field(to: &mut Vec<u8>, tag: u64, value: &[u8]) {
    for mut number in std::iter::once(tag).chain((tag & 7 == 2).then_some(value.len() as u64)) {
        while number >= 0x80 {
            to.push(number as u8 | 0x80);
            number >>= 7;
        }
        to.push(number as u8);
    }
    to.extend_from_slice(value);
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
