//! The `map` task: the model's classes on a plane, with the data, the boundary and one explanation.

use serde::{Deserialize, Serialize};

use super::explain::Prepared;
use super::output::FORMAT;
use super::run::Run;
use super::setup::Setup;
use super::slice::Slice;
use super::{ExplainTask, MapTask, Request, Results};
use crate::boundary::{Decision, ExactBoundary, Plane};
use crate::data::Domain;
use crate::error::{bail, ensure};
use crate::numeric::{argmax, argmax_except, sigmoid};
use crate::progress::{Stage, pieces};
use crate::random::subset;
use crate::words::quoted;
use crate::{Matrix, Result};

const MOST_ROWS: usize = 2_000;
const MOST_BOUNDARY_SAMPLES: usize = 400;
/// Cells along each side of the grid, for a model that is cheap enough.
const FINEST_GRID: usize = 160;

/// A model on a plane.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Map {
    /// The version of this format.
    pub format: u32,
    /// The names of the horizontal and the vertical axis.
    pub axes: [String; 2],
    /// What the plane is, if it is a slice of wider data.
    pub slice: Option<String>,
    /// The range of each axis.
    pub extent: [(f64, f64); 2],
    /// The input at `(u, v)` is `origin + u · directions[0] + v · directions[1]`.
    pub origin: Vec<f64>,
    /// See `origin`.
    pub directions: [Vec<f64>; 2],
    /// The classes' names.
    pub classes: Vec<String>,
    /// The cells along each side of the grid, whose lines run from the top down.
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
    pub last_row: usize,
    /// Some samples of Informed Baseline Search.
    pub boundary_samples: Vec<[f32; 2]>,
    /// The exact boundary, for a piecewise-linear dense network.
    pub segments: Option<Vec<[[f64; 2]; 2]>>,
    /// On request, that network's linear regions.
    pub regions: Vec<Vec<[f64; 2]>>,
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
}

pub(super) async fn run(run: &Run, request: &Request, task: &MapTask) -> Result<Map> {
    ensure!(task.grid.is_none_or(|size| (1..=2_000).contains(&size)), Settings, "--grid must be from 1 to 2,000");
    let setup = Setup::get(run, request).await?;
    let (decision, data) = (setup.decision()?, &setup.data);
    let prepared = Prepared::get(run, request, &setup, &decision, &task.explain).await?;
    let (logits, domain) = (setup.logits(run, &decision).await?, &prepared.explainer.domain);
    let picked = || {
        task.picks_row
            .then(|| data.row_numbers[telling_row(logits, setup.labels.as_deref())])
            .map(|row| vec![row..=row])
    };
    let explain = ExplainTask { rows: task.explain.rows.clone().or_else(picked), ..task.explain.clone() };
    let results = match (explain.rows.as_deref(), &explain.point) {
        (None, None) => None,
        (Some([rows]), None) if rows.start() == rows.end() => {
            Some(prepared.explain(run, &setup, &decision, &explain).await?.0)
        }
        (_, Some(_)) => Some(prepared.explain(run, &setup, &decision, &explain).await?.0),
        _ => bail!(Settings, "a map shows one explained row"),
    };
    let explanation = results.as_ref().map(|results| &results.explanations[0]);
    let (sample, baseline) = (
        explanation.map(|one| &one.sample[..]),
        explanation.and_then(|one| one.attribution()).map(|numbers| &numbers.baseline[..]),
    );

    let shown = subset(request.seed, data.rows.len(), MOST_ROWS.min(2_000_000 / decision.features()).max(16));
    let rows = data.rows.select(&shown);
    let mut slice = choose_slice(&setup, domain, task, &rows, sample, baseline)?;
    let points: Vec<[f32; 2]> = rows.rows().map(|row| slice.project(row)).collect();
    let path = sample.map(|sample| MapPath {
        sample: slice.project(sample),
        baseline: baseline.map(|baseline| slice.project(baseline)),
    });
    // On the data's own plane the frame is its whole range, so that it stays put from one row to the next.
    let corners = [&domain.low, &domain.high]
        .into_iter()
        .filter(|_| slice.description.is_none())
        .map(|corner| slice.project(corner));
    slice.frame(
        &points
            .iter()
            .copied()
            .chain(corners)
            .chain(path.iter().flat_map(|path| path.baseline.into_iter().chain([path.sample])))
            .collect::<Vec<_>>(),
    );

    let grid_size = task.grid.unwrap_or((500_000_000 / decision.cost()).isqrt().clamp(1, FINEST_GRID));
    let (grid_classes, grid_confidence) = grid(run, &decision, &slice.plane, grid_size).await?;
    let (segments, regions) =
        ExactBoundary::new(&decision, &slice.plane).map(|exact| (exact.segments, exact.regions)).unzip();
    let found = prepared.explainer.boundary_samples().into_iter().flat_map(|found| found.baselines.rows());
    Ok(Map {
        format: FORMAT,
        classes: setup.classes.clone(),
        grid_size,
        grid_classes,
        grid_confidence,
        rows: shown.iter().map(|&row| data.row_numbers[row]).collect(),
        points,
        point_classes: shown
            .iter()
            .map(|&row| setup.labels.as_ref().map_or_else(|| argmax(logits.row(row)), |labels| labels[row]))
            .collect(),
        last_row: data.row_numbers[data.rows.len() - 1],
        boundary_samples: found.take(MOST_BOUNDARY_SAMPLES).map(|point| slice.project(point)).collect(),
        segments: segments.map(|segments| segments.iter().map(|segment| segment.ends).collect()),
        regions: regions.filter(|_| task.regions).unwrap_or_default(),
        path,
        results,
        axes: slice.axes,
        slice: slice.description,
        extent: slice.plane.extent,
        origin: slice.plane.origin,
        directions: slice.plane.axes,
    })
}

fn choose_slice(
    setup: &Setup,
    domain: &Domain,
    task: &MapTask,
    rows: &Matrix,
    sample: Option<&[f32]>,
    baseline: Option<&[f32]>,
) -> Result<Slice> {
    let (data, mean) = (&setup.data, domain.mean_row());
    let feature = |name: &String| match data.schema.features_named(name)?[..] {
        [feature] => Ok(feature),
        _ => bail!(Settings, "{} is a category column; a map needs two number columns", quoted(name)),
    };
    let features = match &task.features {
        Some([across, up]) => [feature(across)?, feature(up)?],
        None if data.rows.columns() == 2 => [0, 1],
        None => return Ok(Slice::of_spread(rows, domain, baseline.or(sample).unwrap_or(&mean), sample)),
    };
    ensure!(features[0] != features[1], Settings, "a map needs two different features");
    Ok(Slice::of_features(
        data,
        domain,
        features,
        sample.unwrap_or(&mean),
        if sample.is_some() { "the sample's values" } else { "their means" },
    ))
}

/// A row that is classified right, and neither on the boundary nor at the far end of its class.
fn telling_row(logits: &Matrix, labels: Option<&[usize]>) -> usize {
    let lead = |row: usize| {
        let (logits, top) = (logits.row(row), argmax(logits.row(row)));
        logits[top] - logits[argmax_except(logits, top)]
    };
    let mut rows: Vec<usize> =
        (0..logits.len()).filter(|&row| labels.is_none_or(|labels| labels[row] == argmax(logits.row(row)))).collect();
    rows.sort_by(|&a, &b| lead(a).total_cmp(&lead(b)));
    rows.get(rows.len() * 2 / 5).copied().unwrap_or(0)
}

async fn grid(run: &Run, decision: &Decision<'_>, plane: &Plane, size: usize) -> Result<(Vec<u16>, Vec<u8>)> {
    let [(left, right), (bottom, top)] = plane.extent;
    let centre = |cell: usize| {
        let [across, down] = [cell % size, cell / size].map(|index| (index as f64 + 0.5) / size as f64);
        plane.point([left + across * (right - left), top - down * (top - bottom)]).map(|value| value as f32)
    };
    let (mut classes, mut confidence) = (Vec::new(), Vec::new());
    for cells in pieces(0..size * size, (100_000_000 / decision.cost()).max(4)) {
        run.pace.report(Stage::Predicting, cells.start, size * size).await;
        for logits in decision.logits_of(cells.map(centre))?.rows() {
            let class = argmax(logits);
            classes.push(class as u16);
            confidence
                .push((510.0 * (sigmoid((logits[class] - logits[argmax_except(logits, class)]).into()) - 0.5)) as u8);
        }
    }
    Ok((classes, confidence))
}
