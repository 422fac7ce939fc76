//! A network together with the names of what goes in and comes out.

use std::sync::Arc;

use candle_core::Device;

use super::layer::{Affine, Layer};
use super::onnx::{self, ChosenOutput, OnnxContext};
use super::{Architecture, Classifier, Network, file};
use crate::data::{Intake, IntakeColumn, Planes, Schema};
use crate::error::{Result, bail, ensure, fault};
use crate::settings::{MEAN, STD};
use crate::{Limits, words};

const HOW_TO_EXPORT: &str = "Export the model to ONNX from Python.

For PyTorch:
    model = YourModel()
    model.load_state_dict(torch.load(\"weights.pt\"))
    torch.onnx.export(model.eval(), (torch.zeros(1, *row_shape),), \"model.onnx\")

For scikit-learn:
    from skl2onnx import to_onnx
    onnx_model = to_onnx(joblib.load(\"model.pkl\"), x[:1].astype(\"float32\"))
    open(\"model.onnx\", \"wb\").write(onnx_model.SerializeToString())";

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// Trained by footpoint, which can save it.
    Trained(Architecture),
    Imported(ChosenOutput),
}

/// A trained or imported model.
#[derive(Clone, Debug)]
pub struct Model<N = Network> {
    pub(crate) network: N,
    /// The shape of one row.
    pub(crate) shape: Vec<usize>,
    /// The features, if the model names them.
    pub(crate) schema: Option<Schema>,
    /// How a table's raw columns become its features, if it imputes or encodes them itself.
    pub(crate) intake: Option<Arc<Intake>>,
    pub(crate) classes: Option<Vec<String>>,
    pub(crate) origin: Origin,
}

impl Model {
    /// Reads a `.safetensors` file that footpoint wrote, or an `.onnx` file.
    ///
    /// `side_file` gives the bytes of a file of weights that an ONNX model names, such as `model.onnx.data`.
    pub fn from_bytes(
        bytes: &[u8],
        device: &Device,
        mut side_file: impl FnMut(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let (limits, side_file) = (&Limits::NATIVE, &mut side_file);
        Self::read(
            bytes,
            OnnxContext { device, limits, row_shape: None, output: None, is_regression: false, side_file },
        )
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

    /// The network, which is a [`Classifier`].
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The shape of the row that it takes, such as `[features]` or `[channels, height, width]`.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The features that it takes, in their order, if it names them.
    pub fn features(&self) -> Option<&[String]> {
        self.schema.as_ref().map(|schema| schema.features.as_slice())
    }

    /// The classes' names, if the model has them.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_deref()
    }

    /// The model behind `(x − mean) / deviation`, with one value in all, for each channel, or for each feature.
    pub(crate) fn behind_scaling(self, mean: &[f32], deviation: &[f32]) -> Result<Self> {
        ensure!(
            matches!(self.origin, Origin::Imported(_)),
            Settings,
            ["a model that footpoint trained scales its input itself"],
            ["Leave out ", MEAN, " and ", STD]
        );
        ensure!(
            self.intake.as_ref().is_none_or(|intake| intake.columns.iter().all(IntakeColumn::takes_any_number)),
            Settings,
            ["this model takes a table's columns as they are"],
            ["Leave out ", MEAN, " and ", STD]
        );
        let (features, planes) = (self.network.features(), Planes::new(&self.shape));
        // With the channels last, a pixel's channels are neighbours.
        let is_interleaved = self.shape.len() == 3
            && planes.feature(1, 0) == 1
            && ![mean.len(), deviation.len()].contains(&self.shape[0]);
        let channels = if is_interleaved { planes.channels } else { self.shape[0] };
        let each = if self.shape.len() == 1 { "feature" } else { "channel" };
        for (flag, values) in [(MEAN, mean), (STD, deviation)] {
            ensure!(
                [0, 1, channels, features].contains(&values.len()),
                Settings,
                [
                    flag,
                    format!(
                        " has {} values, but the model's input is {}: give one, or {channels}, which is one for each {each}",
                        values.len(),
                        words::shape(&self.shape)
                    )
                ]
            );
        }
        ensure!(
            mean.iter().all(|mean| mean.is_finite())
                && deviation.iter().all(|deviation| deviation.is_normal() && *deviation > 0.0),
            Settings,
            [MEAN, " must be finite, and ", STD, " above 0"]
        );
        let period = mean.len().max(deviation.len());
        let at = |values: &[f32], index: usize| {
            values
                .get(if is_interleaved { index % values.len().max(1) } else { index * values.len() / period })
                .copied()
        };
        let parameters: Vec<_> = (0..period)
            .map(|index| [at(mean, index).unwrap_or(0.0), at(deviation, index).unwrap_or(1.0).recip(), 0.0])
            .collect();
        let scaling =
            Affine::new(&parameters, if is_interleaved { 1 } else { features / period }, self.network.device())?;
        Ok(Self { network: self.network.behind(Layer::Affine(scaling)), ..self })
    }
}
