//! Small ONNX models, written node by node.

use rten_onnx::onnx::{
    AttributeProto, DataType, Dimension, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TensorProto,
    TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

/// Its input is `x`.
#[derive(Clone)]
pub struct Graph(GraphProto);

fn floats_named(name: &str, sizes: &[i64]) -> ValueInfoProto {
    let axis = |&size: &i64| Dimension { dim_value: (size > 0).then_some(size), dim_param: None };
    let shape = Some(TensorShapeProto { dim: sizes.iter().map(axis).collect() });
    let tensor_type = Some(TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape });
    ValueInfoProto { name: Some(name.into()), r#type: Some(TypeProto { tensor_type, sequence: None }) }
}

impl Graph {
    /// The shape includes the batch, and a size of 0 is left open.
    pub fn new(shape: &[i64]) -> Self {
        Self(GraphProto { input: vec![floats_named("x", shape)], ..Default::default() })
    }

    /// `weights · x + bias`, named `z`.
    pub fn linear(weights: &[f32], bias: f32) -> Self {
        let count = weights.len() as i64;
        Self::new(&[0, count]).floats("w", &[count, 1], weights).floats("b", &[1], &[bias]).nodes("z = Gemm x w b")
    }

    pub fn floats(self, name: &str, dims: &[i64], values: &[f32]) -> Self {
        self.tensor(
            name,
            dims,
            TensorProto { data_type: Some(DataType::FLOAT), float_data: values.into(), ..Default::default() },
        )
    }

    pub fn integers(self, name: &str, dims: &[i64], values: &[i64]) -> Self {
        self.tensor(
            name,
            dims,
            TensorProto { data_type: Some(DataType::INT64), int64_data: values.into(), ..Default::default() },
        )
    }

    fn tensor(mut self, name: &str, dims: &[i64], tensor: TensorProto) -> Self {
        self.0.initializer.push(TensorProto { name: Some(name.into()), dims: dims.into(), ..tensor });
        self
    }

    /// Nodes such as `y = Gemm x w transB:1; t = Transpose y perm:1,0`. An attribute holds whole numbers.
    pub fn nodes(mut self, text: &str) -> Self {
        for node in text.split(';') {
            let words: Vec<&str> = node.split_whitespace().collect();
            let attribute = |word: &&str| {
                let (name, values) = word.split_once(':')?;
                let ints: Vec<i64> = values.split(',').map(|value| value.parse().unwrap()).collect();
                Some(AttributeProto { name: Some(name.into()), i: Some(ints[0]), ints, ..Default::default() })
            };
            self.0.node.push(NodeProto {
                output: vec![words[0].into()],
                op_type: Some(words[2].into()),
                input: words[3..].iter().filter(|word| !word.contains(':')).map(|&word| word.into()).collect(),
                attribute: words[3..].iter().filter_map(attribute).collect(),
                ..Default::default()
            });
        }
        self
    }

    pub fn putting_out(mut self, outputs: &str) -> Vec<u8> {
        self.0.output = outputs.split(' ').map(|name| floats_named(name, &[])).collect();
        let opset_import = vec![OperatorSetIdProto { domain: None, version: Some(17) }];
        ModelProto { graph: Some(self.0), opset_import, ..Default::default() }.write_buf().unwrap()
    }
}

/// The same model with its `dims`, `ints` and `floats` packed, as a writer of proto3 saves them.
pub fn packed(model: &[u8]) -> Vec<u8> {
    repacked(model, "model")
}

fn repacked(mut bytes: &[u8], message: &str) -> Vec<u8> {
    fn take_varint(bytes: &mut &[u8]) -> Vec<u8> {
        bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80).unwrap()).unwrap().to_vec()
    }
    let number = |varint: &[u8]| varint.iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
    let delimited = |field: usize, value: &[u8]| {
        // A length may be written in more bytes than it needs.
        let length =
            [0, 7, 14, 21].map(|shift| (value.len() >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 });
        [&[(field << 3 | 2) as u8], &length[..], value].concat()
    };
    let (mut rewritten, mut lists) = (Vec::new(), std::collections::BTreeMap::<usize, Vec<u8>>::new());
    while !bytes.is_empty() {
        let tag = take_varint(&mut bytes);
        let (field, wire_type) = (number(&tag) >> 3, number(&tag) & 7);
        let varint = if wire_type == 5 { Vec::new() } else { take_varint(&mut bytes) };
        let rest = bytes.split_off(..[0, 0, number(&varint), 0, 0, 4][wire_type]).unwrap();
        match (message, field) {
            ("tensor", 1) | ("attribute", 7 | 8) => lists.entry(field).or_default().extend([&varint, rest].concat()),
            ("model", 7) => rewritten.extend(delimited(field, &repacked(rest, "graph"))),
            ("graph", 1) => rewritten.extend(delimited(field, &repacked(rest, "node"))),
            ("node", 5) => rewritten.extend(delimited(field, &repacked(rest, "attribute"))),
            ("graph" | "attribute", 5) => rewritten.extend(delimited(field, &repacked(rest, "tensor"))),
            _ => rewritten.extend([&tag, &varint, rest].concat()),
        }
    }
    rewritten.extend(lists.iter().flat_map(|(&field, values)| delimited(field, values)));
    rewritten
}
