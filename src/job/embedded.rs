//! A map's UMAP or DeepView layout, which is kept while only the explained row changes.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::explain::Prepared;
use super::field::Field;
use super::run::Run;
use super::setup::Setup;
use super::slice::square_around;
use super::{MapTask, View};
use crate::boundary::Decision;
use crate::error::ensure;
use crate::random::subset;
use crate::view::Embedding;
use crate::{Matrix, Result};

const MOST_POINTS: usize = 5_000;
const DEFAULT_POINTS: (usize, usize) = (24, 480);
/// The multiply-adds that DeepView's distances may take by default, and its background.
const DISTANCE_BUDGET: u64 = 300_000_000_000;
const GRID_BUDGET: u64 = 150_000_000_000;
const FINEST_GRID: usize = 120;
/// One point in this many is a boundary sample.
const BOUNDARY_SHARE: usize = 6;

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

pub(super) struct Embedded {
    key: (View, Option<usize>, Option<usize>),
    /// The indices of the rows that are the first points. Boundary samples follow them.
    pub rows: Vec<usize>,
    pub embedding: Embedding,
    pub extent: [(f64, f64); 2],
    pub field: Field,
    pub checks: EmbeddingChecks,
}

impl Embedded {
    /// The kept one if it is this task's, and otherwise a new one.
    pub async fn get(
        run: &Run,
        setup: &Setup,
        prepared: &Prepared,
        decision: &Decision<'_>,
        task: &MapTask,
    ) -> Result<Rc<Self>> {
        let key = (task.view, task.points, task.grid);
        if let Some(kept) = prepared.embedded.borrow().as_ref().filter(|kept| kept.key == key) {
            return Ok(kept.clone());
        }
        ensure!(
            task.points.is_none_or(|points| (BOUNDARY_SHARE..=MOST_POINTS).contains(&points)),
            Settings,
            "--points must be from {BOUNDARY_SHARE} to 5,000"
        );
        let (explainer, is_deep_view) = (&prepared.explainer, task.view == View::DeepView);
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
        let (mut field, mut pale_band) = (Field::default(), None);
        if is_deep_view {
            let size = task.grid.unwrap_or(((GRID_BUDGET / cost).isqrt() as usize).clamp(12, FINEST_GRID));
            let inverse = embedding.inverse();
            let cost = decision.cost() + embedding.places.len() * (decision.features() + 8);
            field = Field::of_grid(run, decision, extent, size, cost, |at| inverse.input_at(at, |_| true)).await?;
            pale_band =
                (!samples.is_empty()).then(|| PaleBand::new(decision, &embedding, rows.len(), &field)).transpose()?;
        }
        let checks = EmbeddingChecks { trustworthiness: embedding.trustworthiness(), pale_band, distances: Vec::new() };
        let embedded = Self { key, rows, embedding, extent, field, checks };
        Ok(prepared.embedded.borrow_mut().insert(Rc::new(embedded)).clone())
    }
}

impl PaleBand {
    /// The embedding's first `rows` points are rows of the data.
    fn new(decision: &Decision, embedding: &Embedding, rows: usize, background: &Field) -> Result<Self> {
        let (inverse, samples) = (embedding.inverse(), rows..embedding.places.len());
        let share = |points: std::ops::Range<usize>, is_used: &dyn Fn(usize, usize) -> bool| {
            let inputs = points.map(|own| inverse.input_at(embedding.places[own], |other| is_used(own, other)));
            let mut field = Field::default();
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
