//! The data and the model of a request, fitted to each other and checked.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use candle_core::DeviceLocation;

use crate::Matrix;
use crate::attribution::{ExplainSettings, ExplainerState};
use crate::boundary::Decision;
use crate::data::{Dataset, Grid, Labels};
use crate::error::{Result, ensure};
use crate::head::{Head, OutputScale, absence_of};
use crate::job::sources::{Run, Several, fitting};
use crate::model::AnyModel;
use crate::numeric::argmax;
use crate::results::Settings;
use crate::settings::{AGAINST, ExplainTask, Request, Score, Task};
use crate::train::{Confusion, Snapshot, Training};

#[derive(Clone)]
pub(crate) struct Setup {
    /// The request without its task.
    pub key: Request,
    pub data: Rc<Dataset>,
    pub model: AnyModel,
    pub classes: Vec<String>,
    /// Each row's label as an index into `classes`.
    pub labels: Option<Vec<usize>>,
    /// A quantity's threshold is part of the model.
    pub head: Head,
    /// If the model's outputs do not compete: all of them, and the one that the model and the classes here are of.
    pub among: Option<(Rc<Outputs>, usize)>,
    pub training: Option<Training>,
    pub snapshots: Vec<Snapshot>,
    /// The file of a model that was trained here, and the features whose wild cells were pulled in for that.
    #[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "only Python hands a set-up over"))]
    pub(super) own_model: Option<Rc<(Vec<u8>, Vec<usize>)>>,
    /// The one-hot columns that the request does not name.
    pub(super) found_groups: Vec<(String, Vec<String>)>,
    pub(super) confusion: Option<Confusion>,
    pub(super) logits: OnceCell<Matrix>,
    pub(super) data_hash: String,
    pub(super) model_hash: String,
}

/// What the setups of a model's several outputs share.
pub(crate) struct Outputs {
    pub several: Several,
    /// The data's, for all outputs.
    pub(super) logits: OnceCell<Matrix>,
    /// The latest for each label.
    pub explainers: RefCell<HashMap<usize, Rc<ExplainerState>>>,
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
    /// The model's labels, if it has several, and the place of this setup's.
    pub fn label_set(&self) -> Option<(&Outputs, usize)> {
        self.among.as_ref().filter(|(all, _)| all.several.are_labels()).map(|(all, own)| (&**all, *own))
    }

    /// The same for another of the model's labels, as a classifier of two classes.
    pub fn for_label(&self, run: &Run, all: &Rc<Outputs>, label: usize) -> Result<Self> {
        let Several { names, network, thresholds } = &all.several;
        let mut setup = Self {
            classes: vec![absence_of(&names[label]), names[label].clone()],
            head: Head::of_label(thresholds[label]),
            among: Some((all.clone(), label)),
            confusion: None,
            logits: OnceCell::new(),
            ..self.clone()
        };
        setup.model.network = network.only(label);
        setup.labels = setup.place_labels(run, &self.data).map_err(|error| error.within(&self.key.data.name))?;
        Ok(setup)
    }

    /// A request and its task as they would be for a model that had only this setup's output.
    pub fn narrowed(&self, request: &Request, task: &ExplainTask) -> Result<(Request, ExplainTask)> {
        let (mut request, mut task) = (request.read_as(self.head.scale()), task.clone());
        if self.among.is_some() {
            task.target = self.label_set().map(|_| self.classes[1].clone());
        }
        if self.label_set().is_some() {
            ensure!(
                task.against.is_none(),
                Settings,
                ["each label is set against its own absence"],
                ["Leave out ", AGAINST]
            );
            (request.threshold, request.threshold_class) = (self.head.threshold(), None);
        }
        Ok((request, task))
    }

    pub fn confusion_of(&self, labels: &[usize], logits: &Matrix) -> Confusion {
        Confusion::new(self.classes.len(), labels.iter().copied().zip(logits.rows().map(argmax)))
    }

    pub fn place_labels(&self, run: &Run, rows: &Dataset) -> Result<Option<Vec<usize>>> {
        let own = match &self.among {
            Some((all, own)) if rows.joint.is_some() || all.several.are_labels() => {
                Some(rows.labels_for(*own, &all.several.names, all.several.are_labels())?)
            }
            _ => None,
        };
        if self.label_set().is_some() {
            let is_present =
                |labels: Labels| labels.of_row.iter().map(|&class| usize::from(labels.classes[class] == "1")).collect();
            return Ok(own.flatten().map(is_present));
        }
        if let Some((scale, labels)) = self.head.scale().zip(own.as_ref().unwrap_or(&rows.labels).as_ref()) {
            return (run.sources.readers()?.sides)(labels, scale).map(Some);
        }
        let are_the_datas = self.data.labels.as_ref().is_some_and(|labels| labels.classes == self.classes);
        fitting::place_labels(rows, &self.classes, self.model.classes.is_some() || are_the_datas, |note| run.note(note))
    }

    /// For a regression: each row's label, if those are numbers.
    pub fn measurements(&self, rows: &Dataset) -> Option<Vec<f64>> {
        let own = self.among.as_ref().filter(|_| rows.joint.is_some());
        let own = own.and_then(|(all, own)| rows.labels_for(*own, &all.several.names, false).ok()?);
        let labels = own.as_ref().or(rows.labels.as_ref()).filter(|_| !self.head.has_probabilities())?;
        let values: Vec<f64> = labels.classes.iter().map(|label| Grid::plain_number(label)).collect::<Option<_>>()?;
        Some(labels.of_row.iter().map(|&label| values[label]).collect())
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
        let logits = match self.label_set() {
            Some((all, label)) => {
                if all.logits.get().is_none() {
                    let whole =
                        Decision::new(&all.several.network, None)?.logits_paced(&self.data.rows, &run.pace).await?;
                    drop(all.logits.set(whole));
                }
                let own = all.logits.get().into_iter().flat_map(|whole| whole.column(label)).map(|logit| [0.0, logit]);
                decision.shifted(Matrix::from_rows(2, own), self.data.rows.len())?
            }
            None => decision.logits_paced(&self.data.rows, &run.pace).await?,
        };
        Ok(self.logits.get_or_init(|| logits))
    }

    pub fn settings(&self, run: &Run, task: Task) -> Settings {
        let mut request = Request { task, ..self.key.read_as(self.head.scale()) };
        request.model.groups.extend_from_slice(&self.found_groups);
        request.model.multi_label = self.label_set().is_some();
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
