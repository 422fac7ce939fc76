//! The `map` task: the model's classes on a plane, with the data, the boundary and one explanation.

mod replay;
mod slice;

use slice::Slice;

use super::explain;
use crate::Matrix;
use crate::boundary::{Decision, ExactBoundary, Pools, Search};
use crate::data::{Brain, Builtin, Choices, Dataset, Domain, Shapes};
use crate::error::{Result, bail, ensure};
use crate::job::sources::{Run, resolve};
use crate::job::workspace::{Background, Cache, Prepared, Setup};
use crate::numeric::{argmax, argmax_except};
use crate::random::subset;
use crate::results::{EmbeddingChecks, FORMAT, Map, MapPath, Results, SolidRows};
use crate::settings::{
    Baseline, DISTANCES, ExplainTask, FEATURES, GRID, MapTask, POINTS, REGIONS, Request, Task, VIEW, View,
};
use crate::words::quoted;

const MOST_ROWS: usize = 2_000;
const MOST_BOUNDARY_SAMPLES: usize = 400;
/// Cells along each side of the grid, for a model that is cheap enough.
const FINEST_GRID: usize = 160;

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, task: &MapTask) -> Result<Map> {
    ensure!(task.grid.is_none_or(|size| (1..=2_000).contains(&size)), Settings, [GRID, " must be from 1 to 2,000"]);
    let is_plane = task.view == View::Plane;
    ensure!(
        !is_plane || (task.points.is_none() && !task.distances),
        Settings,
        [POINTS, " and ", DISTANCES, " need ", VIEW, " deepview or umap"]
    );
    ensure!(
        is_plane || (task.features.is_none() && !task.regions),
        Settings,
        [FEATURES, " and ", REGIONS, " need ", VIEW, " plane"]
    );
    let is_a_range = |&(low, high): &(f64, f64)| low < high && (high - low).is_finite();
    ensure!(task.extent.iter().flatten().all(is_a_range), Settings, "the map's extent needs two rising ranges");
    let check = |data: &Dataset, classes: &[String]| {
        named_features(data, task).and_then(|_| explain::check(run, request, data, classes, &task.explain))
    };
    let setup = cache.setup(run, request, &check).await?;
    let (decision, data) = (setup.decision()?, &setup.data);
    // With no row to explain, all that a baseline adds to a map is the boundary samples of its search.
    let has_row = task.picks_row || task.explain != task.explain.unplaced();
    let searching = ExplainTask { baseline: "optimal".into(), ..task.explain.clone() };
    let is_default = task.explain.named_baseline()? == Baseline::default();
    let preparing = if is_default && !has_row { &searching } else { &task.explain };
    let prepared = cache.prepared(run, request, &setup, &decision, preparing).await?;
    let logits = setup.logits(run, &decision).await?;
    let source = prepared.samples.as_ref().unwrap_or(data);
    let picked = match &task.explain {
        ExplainTask { ids, .. } if !ids.is_empty() => Some(resolve::rows(source, &task.explain)?[0]),
        ExplainTask { samples: Some(_), .. } => task.picks_row.then_some(0),
        _ => task.picks_row.then(|| telling_row(logits, setup.labels.as_deref())),
    };
    let rows = task.explain.rows.clone().or(picked.map(|row| vec![source.row_numbers[row]..=source.row_numbers[row]]));
    let explain = ExplainTask { rows, ids: Vec::new(), ..task.explain.clone() };
    let results = match (explain.rows.as_deref(), &explain.point) {
        (None, None) => None,
        (Some([rows]), None) if rows.start() == rows.end() => {
            Some(prepared.explain(run, &setup, &decision, &explain).await?)
        }
        (_, Some(_)) => Some(prepared.explain(run, &setup, &decision, &explain).await?),
        _ => bail!(Settings, "a map shows one explained row"),
    };
    let explanation = results.as_ref().map(|results| &results.explanations[0]);
    let (sample, baseline) = (
        explanation.map(|one| &one.sample[..]),
        explanation
            .and_then(|one| one.attribution())
            .filter(|_| prepared.explainer.settings.method.takes_baseline())
            .map(|numbers| &numbers.baseline[..]),
    );

    let scene = Scene {
        setup: &setup,
        prepared: &prepared,
        decision: &decision,
        task,
        results: results.as_ref(),
        sample,
        baseline,
    };
    let (shown, map) = match is_plane {
        // The page shows an image's own pixels, and has no use for a plane.
        true if task.picks_row && !data.schema.kind().has_columns => Default::default(),
        true => scene.sliced(run).await?,
        false => scene.embedded(run).await?,
    };
    let last_row = source.row_numbers[source.rows.len() - 1];
    let class = |row: usize| setup.labels.as_ref().map_or_else(|| argmax(logits.row(row)), |labels| labels[row]);
    let mut resolved = MapTask { explain, ..task.clone() };
    resolved.explain.metric = Some(prepared.explainer.domain.metric);
    resolved.explain.search.count = Some(task.explain.search.count_for(decision.features()));
    Ok(Map {
        format: FORMAT,
        settings: Some(setup.settings(run, Task::Map(resolved))),
        view: task.view,
        classes: setup.classes.clone(),
        grid_size: map.grid_classes.len().isqrt(),
        rows: shown.iter().map(|&row| data.row_numbers[row]).collect(),
        point_classes: shown.iter().map(|&row| class(row)).collect(),
        last_row,
        left_out: (0..last_row).filter(|row| source.row_numbers.binary_search(row).is_err()).collect(),
        ids: data
            .ids
            .iter()
            .filter(|_| task.picks_row)
            .flat_map(|ids| shown.iter().map(|&row| ids[row].clone()))
            .collect(),
        rows_of_id: match (explanation.and_then(|one| one.id.as_ref()), &source.ids) {
            (Some(id), Some(ids)) if task.picks_row => {
                source.row_numbers.iter().zip(ids).filter(|(_, own)| *own == id).map(|(&row, _)| row).collect()
            }
            _ => Vec::new(),
        },
        choices: match task.picks_row && data.schema.kind().has_columns {
            true => data.schema.columns().into_iter().map(|column| Choices::of(column, &data.rows)).collect(),
            false => Vec::new(),
        },
        informative: match (Builtin::named(&request.data.name), explanation) {
            (Some(Builtin::Brain), _) => Brain::new(request.seed).informative,
            (Some(Builtin::ShapesFixed), _) => Shapes::Fixed.true_pixels(request.seed, 0),
            (Some(Builtin::Shapes), Some(one)) if task.explain.samples.is_none() && task.explain.point.is_none() => {
                Shapes::Moving.true_pixels(request.seed, one.row)
            }
            _ => Vec::new(),
        },
        results,
        ..map
    })
}

/// What a map shows. Each view gives the indices of its rows, and the parts of a [`Map`] that depend on the view.
struct Scene<'a> {
    setup: &'a Setup,
    prepared: &'a Prepared,
    decision: &'a Decision<'a>,
    task: &'a MapTask,
    results: Option<&'a Results>,
    sample: Option<&'a [f32]>,
    baseline: Option<&'a [f32]>,
}

impl Scene<'_> {
    async fn sliced(&self, run: &Run) -> Result<(Vec<usize>, Map)> {
        let Self { setup, decision, task, sample, baseline, .. } = *self;
        let (explainer, data) = (&self.prepared.explainer, &setup.data);
        let most = MOST_ROWS.min(2_000_000 / decision.features()).max(16);
        let (shown, domain) = (subset(explainer.settings.seed, data.rows.len(), most), &explainer.domain);
        let rows = data.rows.select(&shown);
        let mut slice = choose_slice(setup, domain, task, &rows, sample, baseline)?;
        let points: Vec<[f32; 2]> = rows.rows().map(|row| slice.project(row)).collect();
        let path = self.results.and_then(|results| MapPath::new(results, |row| slice.project(row)));
        // On the data's own plane the frame is its whole range, so that it stays put from one row to the next.
        let corners = [&domain.low[..], &domain.high].into_iter().filter(|_| slice.description.is_none());
        let mut framed: Vec<[f32; 2]> = corners.map(|row| slice.project(row)).chain(points.clone()).collect();
        let stops = || path.iter().flat_map(MapPath::stops);
        framed = task.extent.map_or(framed, |[across, up]| {
            vec![[across.0, up.0], [across.1, up.1]].into_iter().map(|at| at.map(|value| value as f32)).collect()
        });
        slice.frame(&framed.into_iter().chain(stops()).collect::<Vec<_>>());
        slice.plane.extent = task
            .extent
            .filter(|&extent| stops().all(|at| MapPath::is_within(extent, at)))
            .unwrap_or(slice.plane.extent);

        let (plane, cost) = (&slice.plane, decision.cost());
        let size = task.grid.unwrap_or((500_000_000 / cost).isqrt().clamp(1, FINEST_GRID));
        let input_at = |at| plane.point(at).map(|value| value as f32);
        let field = Background::of_grid(run, decision, plane.extent, size, cost, input_at).await?;
        let (segments, regions) =
            ExactBoundary::new(decision, plane).map(|exact| (exact.segments, exact.regions)).unzip();
        let found = explainer.boundary_samples().into_iter().flat_map(|found| found.baselines.rows());
        let found = Matrix::from_rows(decision.features(), found.take(MOST_BOUNDARY_SAMPLES));
        let (settings, is_own_plane) = (&explainer.settings, decision.features() == 2);
        let mut walk = None;
        if let Some(number) = task.walk.filter(|_| is_own_plane) {
            let pools = Pools::new(decision, setup.logits(run, decision).await?, &setup.classes, &data.schema)?;
            let search = Search::new(decision, data, &settings.search, settings.seed);
            walk = Some(replay::walk(search, &pools, number, |row| slice.project(row))?);
        }
        let map = Map {
            walk,
            training: if task.training {
                replay::training(run, setup, settings.threshold, plane, &shown).await?
            } else {
                Vec::new()
            },
            grid_classes: field.classes,
            grid_confidence: field.confidence,
            points,
            boundary_samples: found.rows().map(|point| slice.project(point)).collect(),
            space: (data.schema.shape == [3]).then_some(SolidRows { rows, boundary_samples: found }),
            segments: segments.map(|segments| segments.iter().map(|segment| segment.ends).collect()),
            regions: regions.filter(|_| task.regions).unwrap_or_default(),
            path,
            axes: slice.axes,
            slice: slice.description,
            extent: slice.plane.extent,
            origin: slice.plane.origin,
            directions: slice.plane.axes,
            ..Map::default()
        };
        Ok((shown, map))
    }

    async fn embedded(&self, run: &Run) -> Result<(Vec<usize>, Map)> {
        let Self { setup, prepared, decision, task, .. } = *self;
        let embedded = prepared.embedded(run, setup, decision, task).await?;
        let (embedding, narrowed) = (&embedded.embedding, |place: &[f64; 2]| place.map(|value| value as f32));
        let place = |row: &[f32]| embedding.place(decision, &prepared.explainer.domain, row).map(|at| narrowed(&at));
        let [sample, baseline] = [self.sample, self.baseline].map(|row| row.map(place).transpose());
        let (baseline, (rows, samples)) = (baseline?, embedding.places.split_at(embedded.rows.len()));
        let distances = if task.distances { embedding.distances().to_vec() } else { Vec::new() };
        let description = match task.view {
            View::DeepView => {
                "DeepView: rows lie close if they are alike and the prediction holds between them. The colour is the prediction for a blend of the points nearby."
            }
            _ => "UMAP: rows lie close if they are alike. Gaps between clusters mean little.",
        };
        let map = Map {
            axes: ["UMAP 1", "UMAP 2"].map(str::to_owned),
            slice: Some(description.into()),
            extent: embedded.extent,
            grid_classes: embedded.field.classes.clone(),
            grid_confidence: embedded.field.confidence.clone(),
            points: rows.iter().map(narrowed).collect(),
            boundary_samples: samples.iter().map(narrowed).collect(),
            path: sample?.map(|sample| MapPath { sample, baseline, reference: None, corner: None, is_whole: true }),
            embedding: Some(EmbeddingChecks { distances, ..embedded.checks.clone() }),
            ..Map::default()
        };
        Ok((embedded.rows.clone(), map))
    }
}

fn named_features(data: &Dataset, task: &MapTask) -> Result<Option<[usize; 2]>> {
    let Some([across, up]) = &task.features else { return Ok(None) };
    let feature = |name: &String| match data.schema.features_named(name)?[..] {
        [feature] => Result::Ok(feature),
        _ => bail!(Settings, "{} is a category column; a map needs two number columns", quoted(name)),
    };
    let features = [feature(across)?, feature(up)?];
    ensure!(features[0] != features[1], Settings, "a map needs two different features");
    Ok(Some(features))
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
    let Some(features) = named_features(data, task)?.or((data.rows.columns() == 2).then_some([0, 1])) else {
        return Ok(Slice::of_spread(rows, domain, baseline.or(sample).unwrap_or(&mean), sample));
    };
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
