//! The model file: safetensors, with one JSON document in its header.

use std::collections::HashMap;

use candle_core::safetensors::Load;
use candle_core::{DType, Device};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::{Architecture, Classifier, Model, Origin};
use crate::data::Schema;
use crate::error::{Error, Result, bail, ensure};
use crate::{Limits, words};

const FORMAT: u32 = 1;
/// One key only: safetensors writes several in a random order, and the same model should be the same bytes.
const KEY: &str = "footpoint";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    #[serde(flatten)]
    schema: Schema,
    /// Whether the features' names came with the data, so that tables are matched by them.
    named: bool,
    classes: Vec<String>,
    architecture: Architecture,
}

#[derive(Deserialize)]
struct ModelVersion {
    format: u32,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Model(format!("the model file is damaged ({})", words::shortened(&error.to_string(), 200)))
}

pub(super) fn write(model: &Model) -> Result<Vec<u8>> {
    let (Origin::Trained(architecture), Some(classes)) = (&model.origin, &model.classes) else {
        bail!(Model, "only a model that footpoint trained can be saved; keep the ONNX file");
    };
    let header = Header {
        format: FORMAT,
        schema: model.schema.clone().unwrap_or_else(|| Schema::unnamed(&model.shape)),
        named: model.schema.is_some(),
        classes: classes.clone(),
        architecture: architecture.clone(),
    };
    let mut network = model.network.clone();
    let (mut weights, mut named) = (network.weights_mut(), Vec::new());
    architecture.build(&model.shape, &Device::Cpu, &Limits::NATIVE, |slot| {
        let tensor = weights.next().ok_or_else(|| damaged("a weight is missing"))?.to_device(&Device::Cpu)?;
        named.push((slot.name, tensor.clone()));
        Ok(tensor)
    })?;
    let metadata = HashMap::from([(KEY.to_owned(), serde_json::to_string(&header).map_err(damaged)?)]);
    safetensors::serialize(named, Some(metadata)).map_err(damaged)
}

/// `None` for a safetensors file that footpoint did not write.
pub(super) fn read(bytes: &[u8], device: &Device, limits: &Limits) -> Result<Option<Model>> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let Some(header) = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY)) else { return Ok(None) };
    let ModelVersion { format } = serde_json::from_str(header).map_err(damaged)?;
    ensure!(
        format <= FORMAT,
        Model,
        "the model file has format {format}, and this footpoint reads up to {FORMAT}; upgrade footpoint"
    );
    let Header { schema, named, classes, architecture, .. } = serde_json::from_str(header).map_err(damaged)?;
    schema.validate().map_err(damaged)?;
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let network = architecture.build(&schema.shape, device, limits, |slot| {
        let view = tensors.tensor(&slot.name).map_err(damaged)?;
        if view.shape() != slot.shape || view.dtype() != safetensors::Dtype::F32 {
            return Err(damaged(format!("{} is not float32 of shape {}", slot.name, words::shape(&slot.shape))));
        }
        let tensor = view.load(&Device::Cpu)?.to_dtype(DType::F32)?;
        ensure!(
            tensor.flatten_all()?.to_vec1::<f32>()?.iter().all(|value| value.is_finite()),
            Model,
            "{} holds NaN or infinity",
            slot.name
        );
        Ok(tensor.to_device(device)?)
    })?;
    if classes.len() != network.classes() {
        return Err(damaged(format!("it names {} classes and has {}", classes.len(), network.classes())));
    }
    Ok(Some(Model {
        network,
        shape: schema.shape.clone(),
        schema: named.then_some(schema),
        intake: None,
        inputs: Vec::new(),
        classes: Some(classes),
        origin: Origin::Trained(architecture),
    }))
}
