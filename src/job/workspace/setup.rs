//! The data and the model of a request, fitted to each other and checked.

use std::cell::OnceCell;

use candle_core::DeviceLocation;

use crate::Matrix;
use crate::attribution::ExplainSettings;
use crate::boundary::Decision;
use crate::data::Dataset;
use crate::error::Result;
use crate::head::{Head, OutputScale};
use crate::job::sources::{Run, fitting};
use crate::model::AnyModel;
use crate::numeric::argmax;
use crate::results::Settings;
use crate::settings::{Request, Score, Task};
use crate::train::{Confusion, Snapshot, Training};

pub(crate) struct Setup {
    /// The request without its task.
    pub key: Request,
    pub data: Dataset,
    pub model: AnyModel,
    pub classes: Vec<String>,
    /// Each row's label as an index into `classes`.
    pub labels: Option<Vec<usize>>,
    /// A quantity's threshold is part of the model.
    pub head: Head,
    pub training: Option<Training>,
    pub snapshots: Vec<Snapshot>,
    /// The one-hot columns that the request does not name.
    pub(super) found_groups: Vec<(String, Vec<String>)>,
    pub(super) confusion: Option<Confusion>,
    pub(super) logits: OnceCell<Matrix>,
    pub(super) data_hash: String,
    pub(super) model_hash: String,
}

impl Request {
    /// The same, saying that the model is a regression if it was found to be one.
    pub(super) fn read_as(&self, scale: Option<OutputScale>) -> Self {
        let mut request = self.clone();
        request.model.regression = scale.is_some();
        request
    }
}

impl Setup {
    pub fn confusion_of(&self, labels: &[usize], logits: &Matrix) -> Confusion {
        Confusion::new(self.classes.len(), labels.iter().copied().zip(logits.rows().map(argmax)))
    }

    pub fn place_labels(&self, run: &Run, rows: &Dataset) -> Result<Option<Vec<usize>>> {
        if let Some((scale, labels)) = self.head.scale().zip(rows.labels.as_ref()) {
            return (run.sources.readers()?.sides)(labels, scale).map(Some);
        }
        let are_the_datas = self.data.labels.as_ref().is_some_and(|labels| labels.classes == self.classes);
        fitting::place_labels(rows, &self.classes, self.model.classes.is_some() || are_the_datas, |note| run.note(note))
    }

    /// A regression has only one score, and a single output is its own margin.
    pub fn settle_score(&self, settings: &mut ExplainSettings) -> Result<()> {
        if settings.score == Score::ClassLogit && self.model.network.outputs() == 1 {
            settings.score = Score::Logit;
        }
        settings.follow(self.head)
    }

    pub fn decision(&self) -> Result<Decision<'_>> {
        Decision::new(self.model.network.get(), self.head.second_threshold())
    }

    /// The decision's logits for the data, computed when they are first needed.
    pub async fn logits(&self, run: &Run, decision: &Decision<'_>) -> Result<&Matrix> {
        if let Some(logits) = self.logits.get() {
            return Ok(logits);
        }
        let logits = decision.logits_paced(&self.data.rows, &run.pace).await?;
        Ok(self.logits.get_or_init(|| logits))
    }

    pub fn settings(&self, run: &Run, task: Task) -> Settings {
        let mut request = Request { task, ..self.key.read_as(self.head.scale()) };
        request.model.groups.extend_from_slice(&self.found_groups);
        Settings {
            version: env!("CARGO_PKG_VERSION").into(),
            device: match run.sources.device.location() {
                DeviceLocation::Cpu => "cpu".into(),
                DeviceLocation::Cuda { gpu_id } => format!("cuda:{gpu_id}"),
                DeviceLocation::Metal { gpu_id } => format!("metal:{gpu_id}"),
            },
            request,
            data_sha256: self.data_hash.clone(),
            model_sha256: self.model_hash.clone(),
            samples_sha256: None,
            baseline_sha256: None,
            via_sha256: None,
            mask_sha256: None,
            atlas_sha256: None,
            ids_sha256: None,
            rows_in_all: None,
            training: self.training.clone(),
            confusion: self.confusion.clone(),
        }
    }
}
