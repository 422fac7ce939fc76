//! What a map holds.

use serde::{Deserialize, Serialize};

use super::{EmbeddingChecks, MapWalk, Results, Settings, Task, TrainingFrame, View};
use crate::Matrix;
use crate::attribution::Method;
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
    /// The number of the data's last row.
    pub(crate) last_row: usize,
    /// Some samples of Informed Baseline Search.
    pub boundary_samples: Vec<[f32; 2]>,
    /// The exact boundary, for a piecewise-linear dense network.
    pub segments: Option<Vec<[[f64; 2]; 2]>>,
    /// On request, that network's linear regions.
    pub regions: Vec<Vec<[f64; 2]>>,
    /// For UMAP and DeepView, how far the layout can be trusted.
    pub embedding: Option<EmbeddingChecks>,
    /// With three features, the rows themselves.
    pub(crate) space: Option<Space>,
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
pub(crate) struct Space {
    /// The rows that the map shows.
    pub rows: Matrix,
    /// Its boundary samples.
    pub boundary_samples: Matrix,
}

impl MapPath {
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
