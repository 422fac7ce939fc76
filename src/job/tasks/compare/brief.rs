//! Sizes a comparison so that a browser finishes it within a minute.

use super::candidates::Candidate;
use crate::boundary::Decision;
use crate::job::sources::Run;
use crate::job::tasks::watched::gradients;
use crate::job::workspace::Setup;
use crate::message::{Code, Note};
use crate::settings::{Baseline, CompareTask, Measure, Method};
use crate::words::listed;

/// The work that a slow laptop's browser does in about half a minute, in the units of `unit` below.
const BUDGET: u64 = 20_000_000_000;
const LEAST_ROWS: u64 = 4;
/// The measures that explain every row again are kept only if there is time for them on this many rows.
const ROWS_FOR_REPEATS: u64 = 30;
const REPEATS: [Measure; 3] = [Measure::Instability, Measure::Agreement, Measure::Randomized];
const NODES: usize = 32;
const AVERAGED_ROWS: usize = 8;
/// For the deletion and insertion curves of one row.
const CURVE_GRADIENTS: usize = 24;

/// Leaves out what there is no time for, and says so. Gives the number of rows that there is time for.
pub(super) fn shorten(
    run: &Run,
    setup: &Setup,
    decision: &Decision,
    task: &mut CompareTask,
    candidates: &mut Vec<Candidate>,
) -> usize {
    // One gradient's multiply-adds, with the bookkeeping for each feature.
    let (features, unit) = (decision.features(), (decision.cost() + 100 * decision.features()) as u64);
    let work = |Candidate { settings, .. }: &Candidate| {
        let nodes = match settings.method {
            Method::IntegratedGradients => settings.steps.unwrap_or(2 * NODES),
            Method::Gradient | Method::GradientTimesInput | Method::DeepLift | Method::Lrp(_) => NODES / 2,
            Method::Perturbation | Method::Path(_) => features / 2,
            Method::Shapley(_) => features.saturating_mul(100),
        };
        unit.saturating_mul((gradients(&settings.baseline, nodes) + CURVE_GRADIENTS) as u64)
    };
    let rows = |candidates: &[Candidate]| BUDGET / candidates.iter().map(work).fold(1, u64::saturating_add);
    // Retraining counts as 20 passes over the data.
    let retraining = 20 * decision.cost() as u64 * setup.data.rows.len() as u64;
    if setup.data.schema.kind().has_columns && rows(candidates) / 5 >= ROWS_FOR_REPEATS && retraining < BUDGET / 4 {
        return (rows(candidates) / 5) as usize;
    }
    task.skip.extend(REPEATS);
    task.explain.steps = task.explain.steps.or(decision.piecewise.is_none().then_some(NODES));
    for Candidate { settings, task: own, .. } in candidates.iter_mut() {
        settings.steps = task.explain.steps;
        if let Baseline::Expected(rows @ AVERAGED_ROWS..) = &mut settings.baseline {
            (*rows, own.baseline) = (AVERAGED_ROWS, format!("expected:{AVERAGED_ROWS}").into());
        }
    }
    let mut left_out = Vec::new();
    while rows(candidates) < LEAST_ROWS && candidates.len() > 2 {
        let dearest = (0..candidates.len()).max_by_key(|&index| work(&candidates[index])).unwrap_or(0);
        left_out.push(candidates.remove(dearest).name);
    }
    left_out.extend(["instability", "agreement", "randomized"].map(|measure| format!("the measure {measure}")));
    let text = format!(
        "To finish within a minute, this leaves out {}. The command footpoint compare does it all.",
        listed(&left_out)
    );
    run.note(Note::new(Code::LeftOut, text));
    rows(candidates).clamp(1, 1 << 20) as usize
}
