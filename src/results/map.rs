//! What a map holds.

use serde::{Deserialize, Serialize};

use super::explanations::Results;
use super::provenance::Settings;
use crate::Matrix;
use crate::boundary::FailureReason;
use crate::data::Choices;
use crate::settings::{Method, Task, View};
use crate::words::find_name;

/// A model and its data in two dimensions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Map {
    /// The version of this format.
    pub format: u32,
    /// How to repeat the run.
    pub settings: Option<Settings>,
    /// How the data is flattened.
    pub view: View,
    /// The names of the horizontal and the vertical axis.
    pub axes: [String; 2],
    /// What the map is, unless it is the data's own plane.
    pub slice: Option<String>,
    /// The range of each axis.
    pub extent: [(f64, f64); 2],
    /// On a plane, the input at `(u, v)` is `origin + u · directions[0] + v · directions[1]`.
    pub origin: Vec<f64>,
    /// See `origin`.
    pub directions: [Vec<f64>; 2],
    /// The classes' names.
    pub classes: Vec<String>,
    /// The cells along each side of the grid, whose lines run from the top down. Plain UMAP has none.
    pub grid_size: usize,
    /// The class predicted in each cell.
    pub grid_classes: Vec<u16>,
    /// Its probability against the runner-up, from 0 at a tie to 255 at certainty.
    #[serde(with = "serde_bytes")]
    pub grid_confidence: Vec<u8>,
    /// The numbers of the rows shown: all, or a seeded subset.
    pub rows: Vec<usize>,
    /// Where those rows lie.
    pub points: Vec<[f32; 2]>,
    /// Their labels or, without labels, their predicted classes.
    pub point_classes: Vec<usize>,
    /// The number of the last row that can be explained.
    pub(crate) last_row: usize,
    /// The numbers before that whose rows were dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<usize>,
    /// For the page, the ids of the rows shown, if they have any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ids: Vec<String>,
    /// For the page, the numbers of all rows with the explained row's id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rows_of_id: Vec<usize>,
    /// For the page, what each column of a table can hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) choices: Vec<Choices>,
    /// Some samples of Informed Baseline Search.
    pub boundary_samples: Vec<[f32; 2]>,
    /// The exact boundary, for a piecewise-linear dense network.
    pub segments: Option<Vec<[[f64; 2]; 2]>>,
    /// On request, that network's linear regions.
    pub regions: Vec<Vec<[f64; 2]>>,
    /// For UMAP and DeepView, how far the layout can be trusted.
    pub embedding: Option<EmbeddingChecks>,
    /// With three features, the rows themselves.
    pub(crate) space: Option<SolidRows>,
    /// On request, one walk.
    pub(crate) walk: Option<MapWalk>,
    /// On request, the map during training.
    pub(crate) training: Vec<TrainingFrame>,
    /// The features that are known to tell the classes apart, as they are for `brain`.
    pub(crate) informative: Vec<usize>,
    /// Where the explained row and its baseline lie.
    pub path: Option<MapPath>,
    /// That row's explanation.
    pub results: Option<Results>,
}

#[cfg(target_arch = "wasm32")]
impl Map {
    /// Whether the data has two features, which are the map's axes. An image's map has no axes.
    pub(crate) fn is_own_plane(&self) -> bool {
        self.slice.is_none() && self.axes.iter().any(|axis| !axis.is_empty())
    }

    /// The name of the data that it shows.
    pub(crate) fn data(&self) -> &str {
        self.settings.as_ref().map_or("", |settings| &settings.request.data.name)
    }

    pub(crate) fn explanation(&self) -> Option<&crate::attribution::Explanation> {
        self.results.as_ref()?.explanations.first()
    }
}

/// An explanation's ends on a map.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapPath {
    /// The sample.
    pub sample: [f32; 2],
    /// Its baseline, if it has one.
    pub baseline: Option<[f32; 2]>,
    /// The contrast baseline's reference, if the data has two features.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<[f32; 2]>,
    /// Where the path turns, if it turns once.
    pub corner: Option<[f32; 2]>,
    /// False for a path with more corners, which are not given.
    pub is_whole: bool,
}

/// Data of three features, for a view that needs no slice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SolidRows {
    /// The rows that the map shows.
    pub rows: Matrix,
    /// Its boundary samples.
    pub boundary_samples: Matrix,
}

impl MapPath {
    /// The points that a map must have room for.
    pub(crate) fn stops(&self) -> impl Iterator<Item = [f32; 2]> {
        [Some(self.sample), self.baseline, self.corner, self.reference].into_iter().flatten()
    }

    pub(crate) fn is_within(extent: [(f64, f64); 2], at: [f32; 2]) -> bool {
        extent.iter().zip(at).all(|(&(low, high), value)| (low..=high).contains(&value.into()))
    }

    /// Of the first explanation, where `place` puts a row on the map.
    pub(crate) fn new(results: &Results, mut place: impl FnMut(&[f32]) -> [f32; 2]) -> Option<Self> {
        let (explanation, method) = (results.explanations.first()?, results.method());
        let baseline =
            explanation.attribution().filter(|_| method.takes_baseline()).map(|numbers| &numbers.baseline[..]);
        let corner = match (&results.settings.request.task, &method, baseline, &explanation.sample[..]) {
            (Task::Explain(task), Method::Path(_), Some(_), _) if task.via_point.is_some() => task.via_point.clone(),
            (Task::Explain(task), Method::Path(_), Some(&[b1, b2]), &[x1, x2]) if task.via.is_none() => {
                let first = task.order.first().and_then(|name| find_name(&results.features, name));
                Some(if first == Some(1) { vec![b1, x2] } else { vec![x1, b2] })
            }
            _ => None,
        };
        let reference = explanation.attribution().and_then(|numbers| numbers.reference.as_ref());
        Some(Self {
            reference: reference.filter(|own| own.point.len() == 2).map(|own| place(&own.point)),
            sample: place(&explanation.sample),
            baseline: baseline.map(&mut place),
            is_whole: corner.is_some() || !matches!(method, Method::Path(_)),
            corner: corner.map(|corner| place(&corner)),
        })
    }
}

/// How far an embedding can be trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EmbeddingChecks {
    /// From 0 to 1, how far each point's 10 nearest neighbours on the map are its real ones.
    pub trustworthiness: Option<f64>,
    /// For DeepView: whether the boundary samples lie where the background is pale.
    pub pale_band: Option<PaleBand>,
    /// On request, the distances that were laid out: a square matrix over the rows and then the boundary samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distances: Vec<f64>,
}

/// Shares that lie in DeepView's pale band, where the top class has a probability under 0.75 against the runner-up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PaleBand {
    /// Of the boundary samples, as drawn. Each helps to colour its own place, so this flatters.
    pub as_drawn: f64,
    /// Of the boundary samples, with each one's place coloured without it.
    pub left_out: f64,
    /// Of the boundary samples, with the map coloured by the data's rows alone.
    pub from_rows: f64,
    /// Of the data's rows, for comparison.
    pub rows: f64,
    /// Of the map's area, for comparison.
    pub area: f64,
}

/// One walk of Informed Baseline Search on the data's own plane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MapWalk {
    /// From its start on.
    pub steps: Vec<MapStep>,
    /// Why it did not reach the boundary, if it did not.
    pub failure: Option<FailureReason>,
}

/// One point of a walk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct MapStep {
    /// Where it lies.
    pub at: [f32; 2],
    /// The class predicted there.
    pub class: usize,
    /// That class's probability against the runner-up.
    pub probability: f32,
    /// Where the row lies that pulled it there. The start and the root finder's points have none.
    pub pulled_by: Option<[f32; 2]>,
}

/// The map at one point of the training.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TrainingFrame {
    /// The updates made so far.
    pub updates: usize,
    /// On the rows that the map shows.
    pub accuracy: f64,
    /// As in a map, on a coarser grid.
    pub grid_classes: Vec<u16>,
    /// As in a map.
    #[serde(with = "serde_bytes")]
    pub grid_confidence: Vec<u8>,
    /// As in a map.
    pub segments: Option<Vec<[[f64; 2]; 2]>>,
}
