//! One trained model on its data, with the ways in which the experiments question it.

use candle_core::Device;

use super::Experiment;
use super::protocol::{Host, Protocol};
use crate::attribution::{Attribution, ExplainSettings, Score, explain};
use crate::boundary::{BoundarySamples, Decision, Search, SearchSettings};
use crate::data::{Dataset, Metric};
use crate::error::{Error, Result, bail};
use crate::job::{Job, MemoryFiles, Step, Workspace};
use crate::model::Model;
use crate::results::{Comparison, Map, Output};
use crate::settings::{Baseline, CompareTask, ExplainTask, MapTask, Measure, Request, Task, View};
use crate::{Limits, Matrix};

pub(super) struct Lab<'a> {
    pub experiment: Experiment,
    pub setting: &'a Protocol,
    pub data: Dataset,
    pub model: Model,
    /// The rows that no fold was trained on.
    pub holdout: Vec<usize>,
    host: &'a mut dyn Host,
    workspace: Workspace,
    model_file: &'a str,
}

impl<'a> Lab<'a> {
    pub fn new(
        experiment: Experiment,
        setting: &'a Protocol,
        host: &'a mut dyn Host,
        model_file: &'a str,
        holdout: Vec<usize>,
        device: &Device,
    ) -> Result<Self> {
        let missing = |name: &str| Error::File(format!("{name} is missing"));
        let (bytes, files) = (host.read(model_file)?.ok_or_else(|| missing(model_file))?, MemoryFiles::default());
        let model =
            Model::from_bytes(&bytes, device, |name| Err(missing(name))).map_err(|error| error.within(model_file))?;
        files.insert(model_file, bytes);
        let (data, workspace) =
            (experiment.set().load(setting.seed)?, Workspace::new(files, device.clone(), Limits::NATIVE));
        Ok(Self { experiment, setting, data, model, holdout, host, workspace, model_file })
    }

    /// A size for this experiment: for Brain in the full and the quick mode, and for the others.
    fn size<T>(&self, [full, quick]: [T; 2], others: T) -> T {
        if self.experiment == Experiment::Brain { self.setting.size(full, quick) } else { others }
    }

    pub fn search_settings(&self) -> SearchSettings {
        SearchSettings { count: Some(self.size([500, 24], 2_000)), ..SearchSettings::default() }
    }

    /// The same request that the command line would make.
    fn run(&mut self, task: Task) -> Result<Output> {
        let mut request = Request { seed: self.setting.seed, ..Request::new(self.experiment.name(), task) };
        request.model.file = Some(self.model_file.into());
        let mut job = Job::new(&self.workspace, request);
        loop {
            match job.step()? {
                Step::Progress(progress) => self.host.show(progress),
                Step::Done(output) => return Ok(output),
                Step::Note(_) | Step::Rows(_) => {}
            }
        }
    }

    pub fn map(&mut self, view: View) -> Result<Map> {
        let (points, grid) = match view {
            View::Plane => (None, None),
            View::Umap => (Some(600), None),
            View::DeepView => (Some(self.size([180, 42], 600)), Some(self.size([80, 32], 120))),
        };
        let explain =
            ExplainTask { baseline: "optimal".into(), search: self.search_settings(), ..ExplainTask::default() };
        let Output::Map(map) = self.run(Task::Map(MapTask { view, points, grid, explain, ..MapTask::default() }))?
        else {
            bail!(Settings, "a map was expected")
        };
        Ok(*map)
    }

    /// The logit's attributions from each baseline, on rows of the holdout.
    pub fn compare(&mut self) -> Result<Comparison> {
        let rows = self.holdout.iter().take(self.size([24, 3], 300)).map(|&row| row..=row).collect();
        let steps = self.size([None, Some(32)], None);
        let task = CompareTask {
            baselines: ["optimal", "nearest", "random-boundary", "zero", "mean", "uniform"].map(Into::into).to_vec(),
            explain: ExplainTask {
                rows: Some(rows),
                score: Score::Logit,
                steps,
                search: self.search_settings(),
                ..ExplainTask::default()
            },
            skip: vec![
                Measure::Completeness,
                Measure::Deletion,
                Measure::Insertion,
                Measure::Instability,
                Measure::Agreement,
                Measure::Randomized,
            ],
            ..CompareTask::default()
        };
        let Output::Comparison(comparison) = self.run(Task::Compare(task))? else {
            bail!(Settings, "a comparison was expected")
        };
        Ok(*comparison)
    }

    pub fn search(&self, settings: &SearchSettings) -> Result<BoundarySamples> {
        Search::new(&Decision::new(self.model.network(), None)?, &self.data, settings, self.setting.seed).run()
    }

    /// IG of the probability, with the gradient at some points of the path. Rows without an explanation are left out.
    pub fn explain(
        &self,
        samples: &Matrix,
        baseline: Baseline,
        path_points: usize,
    ) -> Result<Vec<(Vec<f32>, Attribution)>> {
        let settings = ExplainSettings {
            baseline,
            metric: Some(Metric::Euclidean),
            path_points: Some(path_points),
            search: self.search_settings(),
            seed: self.setting.seed,
            ..ExplainSettings::default()
        };
        let explanations = explain(self.model.network(), &self.data, samples, &settings)?;
        Ok(explanations.iter().filter_map(|one| Some((one.sample.clone(), one.attribution()?.clone()))).collect())
    }

    pub fn explain_one(&self, sample: &[f32], baseline: Baseline, path_points: usize) -> Result<Attribution> {
        let explained = self.explain(&Matrix::from_rows(sample.len(), [sample]), baseline, path_points)?.pop();
        Ok(explained.ok_or_else(|| Error::NoBoundary("the figure's sample has no explanation".into()))?.1)
    }
}
