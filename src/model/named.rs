//! A network together with the names of what goes in and comes out.

use std::sync::Arc;

use super::layer::{Affine, Layer};
use super::{Architecture, Classifier, Network};
use crate::data::{Input, Intake, IntakeColumn, Planes, Schema};
use crate::error::{Result, ensure};
use crate::settings::{MEAN, STD};
use crate::words;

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
    /// If it has several, in their order in that row.
    pub(crate) inputs: Vec<Input>,
    /// The features, if the model names them. Of several inputs, these are the flat ones'.
    pub(crate) schema: Option<Schema>,
    /// How a table's raw columns become its features, if it imputes or encodes them itself.
    pub(crate) intake: Option<Arc<Intake>>,
    pub(crate) classes: Option<Vec<String>>,
    pub(crate) origin: Origin,
}

impl Model {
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

    /// The value of a white pixel, if the model's first steps scale or centre its pixels.
    pub(crate) fn own_white(&self) -> Option<f32> {
        let (mut value, mut factor, mut shift) = (0, 1.0, 0.0);
        for (id, node) in (1..).zip(self.network.nodes()) {
            match &node.layer {
                _ if !node.inputs.contains(&value) => continue,
                Layer::Gather(_) => {}
                Layer::Affine(affine) => {
                    let [center, scale, own] = affine.per_value(1).ok()?[0];
                    (factor, shift) = (factor * scale, (shift - center) * scale + own);
                }
                _ => break,
            }
            value = id;
        }
        // The pixel that becomes 0 is a middle grey.
        match -shift / factor {
            0.25..0.75 => Some(1.0),
            60.0..190.0 => Some(255.0),
            _ => (factor < 0.02 && factor > 0.0).then_some(255.0),
        }
    }

    /// Of several inputs, only the first picture is scaled. Gives a value for each feature from one for each of its channels.
    fn for_picture(&self, values: &[f32], neutral: f32) -> Option<Vec<f32>> {
        let picture = self.inputs.iter().find(|input| input.shape.len() > 1)?;
        let is_interleaved = picture.shape.len() == 3 && Planes::new(&picture.shape).feature(1, 0) == 1;
        let (size, channels) = (picture.features().len(), picture.shape[if is_interleaved { 2 } else { 0 }]);
        let value = |at: usize| values[if is_interleaved { at % values.len() } else { at * values.len() / size }];
        [1, channels].contains(&values.len()).then(|| {
            let mut all = vec![neutral; self.shape[0]];
            all.splice(picture.features(), (0..size).map(value));
            all
        })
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
        let spread =
            |values: &[f32], neutral: f32| self.for_picture(values, neutral).unwrap_or_else(|| values.to_vec());
        let (mean, deviation) = (&spread(mean, 0.0)[..], &spread(deviation, 1.0)[..]);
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

/// The output of an imported model that is explained.
#[derive(Clone, Debug)]
pub(crate) struct ChosenOutput {
    pub name: String,
    /// The file's other outputs of real numbers.
    pub others: Vec<String>,
    pub declared: Declared,
}

/// What a model's own layers, its file or its user say of an output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Declared {
    Nothing,
    Logits,
    /// It ends in a Sigmoid or a Softmax, and the logits before that are used.
    Probabilities,
    /// It ends in a Sigmoid over several outputs, each of which is a yes or no. The logits before that are used.
    Labels,
    /// One or more measurements.
    Quantity,
}

impl Declared {
    pub fn of(is_probability: bool, are_labels: bool, is_regression: bool) -> Self {
        match (is_regression, is_probability) {
            (true, _) => Self::Quantity,
            _ if are_labels => Self::Labels,
            (_, true) => Self::Probabilities,
            _ => Self::Nothing,
        }
    }
}
