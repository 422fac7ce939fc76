//! Reads a stored tensor: from typed lists, from raw bytes, or from a side file.

use npyz::half::{bf16, f16};
use rten_onnx::onnx::{DataLocation, DataType, TensorProto};

use super::builder::Builder;
use super::graph::is_float;
use super::value::Constant;
use crate::error::{Error, Result, bail, ensure};
use crate::words::{self, quoted};

impl Builder<'_> {
    pub fn read_tensor(&mut self, tensor: &TensorProto) -> Result<Constant> {
        let shape: Vec<usize> = tensor.dims.iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect();
        let size = self.reserve(&shape)?;
        let kind = tensor.data_type.unwrap_or(DataType::FLOAT);
        let values = match &tensor.raw_data {
            _ if tensor.data_location == Some(DataLocation::EXTERNAL) => {
                from_bytes(self.external_bytes(tensor)?, kind, size)?
            }
            Some(raw) => from_bytes(&raw.borrow(), kind, size)?,
            None => match kind {
                DataType::FLOAT => tensor.float_data.iter().map(|&value| value.into()).collect(),
                DataType::DOUBLE => tensor.double_data.clone(),
                DataType::INT64 => tensor.int64_data.iter().map(|&value| value as f64).collect(),
                DataType::FLOAT16 => tensor.int32_data.iter().map(|&bits| f16::from_bits(bits as u16).into()).collect(),
                DataType::BFLOAT16 => {
                    tensor.int32_data.iter().map(|&bits| bf16::from_bits(bits as u16).into()).collect()
                }
                DataType::INT32 | DataType::BOOL => tensor.int32_data.iter().map(|&value| value.into()).collect(),
                _ => bail!(Model, "tensors of type {kind} are not supported"),
            },
        };
        ensure!(
            values.len() == size,
            Model,
            "it has {} values for the shape {}; the file is cut short or damaged",
            values.len(),
            words::shape(&shape)
        );
        Ok(Constant { is_integer: !is_float(kind), ..Constant::floats(shape, values) })
    }

    /// From the tensor's offset on, to its stated length or the end of the file.
    fn external_bytes(&mut self, tensor: &TensorProto) -> Result<&[u8]> {
        let entry = |key: &str| {
            tensor
                .external_data
                .iter()
                .find(|entry| entry.key.as_deref() == Some(key))
                .and_then(|entry| entry.value.as_deref())
        };
        let location = entry("location").unwrap_or("");
        let name = location.strip_prefix("./").unwrap_or(location);
        ensure!(
            !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', ':', '\0']),
            Model,
            "its values lie in {}, and footpoint reads weights only from the model's own folder",
            quoted(location)
        );
        if !self.side_files.contains_key(name) {
            let bytes = (self.context.side_file)(name)?;
            self.side_files.insert(name.to_owned(), bytes);
        }
        let number = |key: &str| entry(key).map(|text| text.parse::<usize>().unwrap_or(usize::MAX));
        let rest = self.side_files[name].get(number("offset").unwrap_or(0)..);
        rest.and_then(|rest| rest.get(..number("length").unwrap_or(rest.len()))).ok_or_else(|| {
            Error::Model(format!("{} is too short: it is cut off, or belongs to another model", quoted(name)))
        })
    }
}

fn from_bytes(bytes: &[u8], kind: DataType, size: usize) -> Result<Vec<f64>> {
    fn each<const WIDTH: usize>(bytes: &[u8], size: usize, value: impl Fn([u8; WIDTH]) -> f64) -> Vec<f64> {
        bytes.as_chunks::<WIDTH>().0.iter().take(size).map(|&bytes| value(bytes)).collect()
    }
    Ok(match kind {
        DataType::FLOAT => each(bytes, size, |bytes| f32::from_le_bytes(bytes).into()),
        DataType::DOUBLE => each(bytes, size, f64::from_le_bytes),
        DataType::FLOAT16 => each(bytes, size, |bytes| f16::from_le_bytes(bytes).into()),
        DataType::BFLOAT16 => each(bytes, size, |bytes| bf16::from_le_bytes(bytes).into()),
        DataType::INT64 => each(bytes, size, |bytes| i64::from_le_bytes(bytes) as f64),
        DataType::INT32 => each(bytes, size, |bytes| i32::from_le_bytes(bytes).into()),
        DataType::BOOL => each(bytes, size, |[byte]| byte.into()),
        _ => bail!(Model, "tensors of type {kind} are not supported"),
    })
}
