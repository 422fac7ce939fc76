//! What the page plays back on a plane: one walk, and the training.

use crate::Matrix;
use crate::boundary::{Decision, ExactBoundary, Plane, Pools, Search};
use crate::error::Result;
use crate::job::sources::Run;
use crate::job::workspace::{Background, Setup};
use crate::numeric::argmax;
use crate::progress::Stage;
use crate::results::{MapStep, MapWalk, TrainingFrame};

const FRAME_GRID: usize = 56;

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
        let mut field = Background::default();
        let cells = (0..FRAME_GRID * FRAME_GRID).map(|cell| Background::centre(plane.extent, FRAME_GRID, cell));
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
