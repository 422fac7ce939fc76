//! Tells a model's format by its first bytes.

use candle_core::Device;

use super::named::Model;
use super::onnx::{self, OnnxContext};
use super::{ChosenOutput, Declared, Origin, file};
use crate::Limits;
use crate::error::{Result, bail, ensure, fault};

const HOW_TO_EXPORT: &str = "Export the model to ONNX from Python.

For PyTorch:
    model = YourModel()
    model.load_state_dict(torch.load(\"weights.pt\"))
    torch.onnx.export(model.eval(), (torch.zeros(1, *row_shape),), \"model.onnx\")

For scikit-learn:
    from skl2onnx import to_onnx
    onnx_model = to_onnx(joblib.load(\"model.pkl\"), x[:1].astype(\"float32\"))
    open(\"model.onnx\", \"wb\").write(onnx_model.SerializeToString())";

impl Model {
    //
    /// Reads a `.safetensors` file that footpoint wrote, or an `.onnx` file.
    ///
    /// `side_file` gives the bytes of a file of weights that an ONNX model names, such as `model.onnx.data`.
    pub fn from_bytes(
        bytes: &[u8],
        device: &Device,
        mut side_file: impl FnMut(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let (limits, side_file) = (&Limits::NATIVE, &mut side_file);
        let model = Self::read(
            bytes,
            OnnxContext { device, limits, row_shape: None, inputs: &[], output: None, is_regression: false, side_file },
        )?;
        let has_several = |output: &ChosenOutput| output.declared == Declared::Labels;
        ensure!(
            !matches!(&model.origin, Origin::Imported(output) if has_several(output)),
            Model,
            "the model ends in a Sigmoid over several outputs, so it is multi-label and its classes do not compete. Explain it with a Job"
        );
        Ok(model)
    }

    /// Whether a file is in the safetensors format.
    pub(crate) fn is_own_format(bytes: &[u8]) -> bool {
        matches!(bytes, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
    }

    pub(crate) fn read(bytes: &[u8], context: OnnxContext) -> Result<Self> {
        let has_at = |place: usize, mark: &[u8]| bytes.get(place..).is_some_and(|rest| rest.starts_with(mark));
        match bytes {
            [] => bail!(Model, "the file is empty"),
            _ if Self::is_own_format(bytes) => file::read(bytes, context.device, context.limits)?.ok_or_else(|| {
                fault!(
                    Model,
                    "this is a bare state dict: weights without the architecture that uses them. {HOW_TO_EXPORT}"
                )
            }),
            // HDF5, TensorFlow Lite, and a zip that starts with Keras's first file.
            _ if bytes.starts_with(b"\x89HDF") || has_at(4, b"TFL3") || has_at(30, b"metadata.json") => {
                bail!(
                    Model,
                    "this is a Keras or TensorFlow Lite model. Convert it to ONNX: model.export(\"model.onnx\", format=\"onnx\") in Keras 3, or with tf2onnx"
                )
            }
            // A zip from torch.save, a pickle, and joblib's zlib and gzip.
            [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, ..] | [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] | [0x1f, 0x8b, ..] => {
                bail!(Model, "this is a pickle or a PyTorch checkpoint, which only Python can open. {HOW_TO_EXPORT}")
            }
            _ => onnx::import(bytes, context),
        }
    }

    /// The `.safetensors` file of a model that footpoint trained.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        file::write(self)
    }
}
