//! A map's UMAP or DeepView layout, which is kept while only the explained row changes.

use super::background::Background;
use super::setup::Setup;
use crate::Matrix;
use crate::attribution::ExplainerState;
use crate::boundary::Decision;
use crate::error::{Result, ensure};
use crate::job::sources::Run;
use crate::numeric::square_around;
use crate::random::subset;
use crate::results::{EmbeddingChecks, PaleBand};
use crate::settings::{MapTask, POINTS, View};
use crate::view::Embedding;

const MOST_POINTS: usize = 5_000;
const DEFAULT_POINTS: (usize, usize) = (24, 480);
/// The multiply-adds that DeepView's distances may take by default, and its background.
const DISTANCE_BUDGET: u64 = 300_000_000_000;
const GRID_BUDGET: u64 = 150_000_000_000;
const FINEST_GRID: usize = 120;
/// One point in this many is a boundary sample.
const BOUNDARY_SHARE: usize = 6;

pub(crate) struct Embedded {
    /// The indices of the rows that are the first points. Boundary samples follow them.
    pub rows: Vec<usize>,
    pub embedding: Embedding,
    pub extent: [(f64, f64); 2],
    pub field: Background,
    pub checks: EmbeddingChecks,
}

impl Embedded {
    pub(super) async fn new(
        run: &Run,
        setup: &Setup,
        explainer: &ExplainerState,
        decision: &Decision<'_>,
        task: &MapTask,
    ) -> Result<Self> {
        ensure!(
            task.points.is_none_or(|points| (BOUNDARY_SHARE..=MOST_POINTS).contains(&points)),
            Settings,
            [POINTS, " must be from {BOUNDARY_SHARE} to 5,000"]
        );
        let is_deep_view = task.view == View::DeepView;
        let cost = if is_deep_view { decision.cost() } else { decision.features() } as u64;
        let affordable = Embedding::affordable_points(DISTANCE_BUDGET / cost).clamp(DEFAULT_POINTS.0, DEFAULT_POINTS.1);
        let count = task.points.unwrap_or(affordable);
        let found = explainer.boundary_samples().into_iter().flat_map(|found| found.baselines.rows());
        let samples = Matrix::from_rows(decision.features(), found.take(count / BOUNDARY_SHARE));
        let rows = subset(explainer.settings.seed, setup.data.rows.len(), count - samples.len());
        let mut points = setup.data.rows.select(&rows);
        points.append(&samples);
        let seed = explainer.settings.seed;
        let embedding = Embedding::new(decision, &explainer.domain, points, is_deep_view, seed, &run.pace).await?;
        let extent = square_around(embedding.places.iter().copied(), [1.0; 2]);
        let (mut field, mut pale_band) = (Background::default(), None);
        if is_deep_view {
            let size = task.grid.unwrap_or(((GRID_BUDGET / cost).isqrt() as usize).clamp(12, FINEST_GRID));
            let inverse = embedding.inverse();
            let cost = decision.cost() + embedding.places.len() * (decision.features() + 8);
            field = Background::of_grid(run, decision, extent, size, cost, |at| inverse.input_at(at, |_| true)).await?;
            pale_band =
                (!samples.is_empty()).then(|| PaleBand::new(decision, &embedding, rows.len(), &field)).transpose()?;
        }
        let checks = EmbeddingChecks { trustworthiness: embedding.trustworthiness(), pale_band, distances: Vec::new() };
        Ok(Self { rows, embedding, extent, field, checks })
    }
}

impl PaleBand {
    /// The embedding's first `rows` points are rows of the data.
    fn new(decision: &Decision, embedding: &Embedding, rows: usize, background: &Background) -> Result<Self> {
        let (inverse, samples) = (embedding.inverse(), rows..embedding.places.len());
        let share = |points: std::ops::Range<usize>, is_used: &dyn Fn(usize, usize) -> bool| {
            let inputs = points.map(|own| inverse.input_at(embedding.places[own], |other| is_used(own, other)));
            let mut field = Background::default();
            field.extend(&decision.logits_of(inputs)?);
            Ok::<_, crate::Error>(field.pale_share())
        };
        Ok(Self {
            as_drawn: share(samples.clone(), &|_, _| true)?,
            left_out: share(samples.clone(), &|own, other| other != own)?,
            from_rows: share(samples, &|_, other| other < rows)?,
            rows: share(0..rows, &|_, _| true)?,
            area: background.pale_share(),
        })
    }
}
