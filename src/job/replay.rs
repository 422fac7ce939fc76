//! What the page plays back on a plane: one walk, and the training.

use serde::{Deserialize, Serialize};

use super::field::Field;
use super::run::Run;
use super::setup::Setup;
use crate::boundary::{Decision, ExactBoundary, FailureReason, Plane, Pools, Search};
use crate::numeric::argmax;
use crate::progress::Stage;
use crate::{Matrix, Result};

const FRAME_GRID: usize = 56;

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

/// The same walk that the search of these settings makes under this number.
pub(super) fn walk(
    search: Search,
    pools: &Pools,
    number: usize,
    place: impl Fn(&[f32]) -> [f32; 2],
) -> Result<MapWalk> {
    let (decision, data) = (search.decision, search.data);
    let found = search.recorded_walk(pools, number)?;
    let recorded = found.walks.concat();
    let logits = decision.logits(&Matrix::from_rows(2, recorded.iter().map(|step| &step.point)))?;
    let steps = recorded.iter().zip(logits.rows()).map(|(step, logits)| MapStep {
        at: place(&step.point),
        class: argmax(logits),
        probability: step.probability.max(1.0 - step.probability),
        pulled_by: step
            .pulled_by
            .map(|row| place(data.rows.row(data.row_numbers.partition_point(|&other| other < row)))),
    });
    Ok(MapWalk { steps: steps.collect(), failure: found.failures.first().map(|failure| failure.reason) })
}

/// `shown` are the indices of the map's rows.
pub(super) async fn training(
    run: &Run,
    setup: &Setup,
    threshold: Option<f64>,
    plane: &Plane,
    shown: &[usize],
) -> Result<Vec<TrainingFrame>> {
    let (rows, mut frames) = (setup.data.rows.select(shown), Vec::new());
    for snapshot in &setup.snapshots {
        run.pace.report(Stage::Predicting, frames.len(), setup.snapshots.len()).await;
        let decision = Decision::new(&snapshot.network, threshold)?;
        let mut field = Field::default();
        let cells = (0..FRAME_GRID * FRAME_GRID).map(|cell| Field::centre(plane.extent, FRAME_GRID, cell));
        field.extend(&decision.logits_of(cells.map(|at| plane.point(at).map(|value| value as f32)))?);
        let is_right = |&(&row, logits): &(&usize, &[f32])| {
            setup.labels.as_ref().is_some_and(|labels| labels[row] == argmax(logits))
        };
        frames.push(TrainingFrame {
            updates: snapshot.updates,
            accuracy: shown.iter().zip(decision.logits(&rows)?.rows()).filter(is_right).count() as f64
                / shown.len() as f64,
            grid_classes: field.classes,
            grid_confidence: field.confidence,
            segments: ExactBoundary::new(&decision, plane)
                .map(|exact| exact.segments.iter().map(|segment| segment.ends).collect()),
        });
    }
    Ok(frames)
}
