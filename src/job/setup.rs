//! The data and the model of a request, fitted to each other and checked.

use std::cell::OnceCell;
use std::rc::Rc;

use candle_core::DeviceLocation;
use sha2::{Digest, Sha256};

use super::accuracy::{self, Scored};
use super::load::{self, Kind};
use super::run::Run;
use super::{Note, Request, Settings, Task, early, fitting, resolve};
use crate::boundary::Decision;
use crate::data::Dataset;
use crate::error::ensure;
use crate::model::{Model, Origin};
use crate::numeric::argmax;
use crate::train::{Confusion, Fitted, MOST_CLASSES, Snapshot, TrainSettings, Training, fit, regression_in};
use crate::words::{self, counted, names};
use crate::{Error, Matrix, Result};

pub(super) struct Setup {
    /// The request without its task.
    pub key: Request,
    pub data: Dataset,
    pub model: Model,
    pub classes: Vec<String>,
    /// Each row's label as an index into `classes`.
    pub labels: Option<Vec<usize>>,
    /// The probability above which the second of two classes is predicted.
    pub threshold: Option<f64>,
    pub training: Option<Training>,
    pub snapshots: Vec<Snapshot>,
    confusion: Option<Confusion>,
    logits: OnceCell<Matrix>,
    data_hash: String,
    model_hash: String,
    notes: Vec<Note>,
}

impl Setup {
    /// The kept setup if it is this request's, and otherwise a new one.
    pub async fn get(run: &Run, request: &Request) -> Result<Rc<Self>> {
        let key = Request { task: Task::Data, ..request.clone() };
        if let Some(kept) = run.workspace.setup.borrow().as_ref().filter(|kept| kept.key == key) {
            run.repeat(&kept.notes);
            return Ok(kept.clone());
        }
        run.workspace.setup.take();
        run.workspace.prepared.borrow_mut().clear();
        let earlier_notes = run.notes.borrow().len();
        let mut setup = Self::new(run, request, key).await?;
        setup.notes = run.notes_since(earlier_notes);
        Ok(run.workspace.setup.borrow_mut().insert(Rc::new(setup)).clone())
    }

    async fn new(run: &Run, request: &Request, key: Request) -> Result<Self> {
        let (data, model, model_hash, training, snapshots) = match &request.model.file {
            Some(file) => {
                let (data, model, hash) = given(run, request, file)?;
                (data, model, hash, None, Vec::new())
            }
            None => {
                let source = &request.model;
                ensure!(
                    source.mean.is_empty()
                        && source.std.is_empty()
                        && source.expect.is_none()
                        && source.output.is_none(),
                    Settings,
                    "--mean, --std and --expect need --model, and so does --output. To name the result's file, use --out"
                );
                let data = load::data(run, request, None)?;
                data.labels.iter().try_for_each(|labels| early::check(run, request, &data, &labels.classes))?;
                let trained =
                    fit(&data, &source.training, request.seed, &run.workspace.device, &run.workspace.limits, &run.pace)
                        .await;
                let Fitted { model, training, snapshots, tamed } = trained.map_err(|error| {
                    if matches!(error, Error::Data(_)) { error.within(&request.data.name) } else { error }
                })?;
                report_training(run, &data, &training, &tamed);
                let hash = words::hex(&Sha256::digest(model.to_bytes()?));
                (data, model, hash, Some(training), snapshots)
            }
        };
        let classes = fitting::classes(&model, data.labels.as_ref());
        let (data_hash, logits) = (data.hash(), OnceCell::new());
        let mut setup = Self {
            key,
            threshold: resolve::threshold(request, &classes)?,
            data,
            model,
            classes,
            labels: None,
            training,
            snapshots,
            confusion: None,
            logits,
            data_hash,
            model_hash,
            notes: Vec::new(),
        };
        setup.labels = setup.place_labels(run, &setup.data).map_err(|error| error.within(&setup.key.data.name))?;
        request.rule(&setup.classes).into_iter().for_each(|rule| run.note(Note::plain(rule)));
        match (&setup.training, &setup.labels) {
            (Some(training), _) => accuracy::report_trained(run, &setup, training).await?,
            (None, Some(_)) if setup.classes.len() > MOST_CLASSES => {
                run.note(Note::warning(format!(
                    "The predictions are not checked against the labels, since the model has over {} classes.",
                    words::count(MOST_CLASSES)
                )));
            }
            (None, Some(labels)) => {
                let logits = setup.logits(run, &setup.decision()?).await?;
                let confusion = setup.confusion_of(labels, logits);
                accuracy::report(run, &setup, &confusion, Scored::Data);
                setup.confusion = Some(confusion);
            }
            (None, None) => {}
        }
        setup.report_twin_features(run);
        Ok(setup)
    }

    pub fn confusion_of(&self, labels: &[usize], logits: &Matrix) -> Confusion {
        Confusion::new(self.classes.len(), labels.iter().copied().zip(logits.rows().map(argmax)))
    }

    /// Scores labelled samples, and gives each one's label as an index into `classes`. Labels on new samples are a
    /// convenience, so ones that do not fit stop nothing.
    pub async fn check_samples(&self, run: &Run, samples: &Dataset, name: &str) -> Result<Option<Vec<usize>>> {
        let labels = self.place_labels(run, samples).unwrap_or_else(|error| {
            run.note(Note::warning(format!("The labels of {name} are not used: {error}.")));
            None
        });
        if let Some(labels) = labels.as_ref().filter(|_| self.classes.len() <= MOST_CLASSES) {
            let logits = self.decision()?.logits_paced(&samples.rows, &run.pace).await?;
            accuracy::report(run, self, &self.confusion_of(labels, &logits), Scored::Samples(name));
        }
        Ok(labels)
    }

    /// A few rows can be equal by chance.
    fn report_twin_features(&self, run: &Run) {
        let sets = if self.data.rows.len() < 20 { Vec::new() } else { self.data.twin_features() };
        if let Some(first) = sets.first() {
            let more =
                if sets.len() > 1 { format!(", and {} more", counted(sets.len() - 1, "set")) } else { String::new() };
            run.note(Note::warning(format!(
                "Some features are equal in every row: {}{more}. How the attribution is split between them is an accident of training.",
                names(first)
            )));
        }
    }

    pub fn place_labels(&self, run: &Run, rows: &Dataset) -> Result<Option<Vec<usize>>> {
        let are_the_datas = self.data.labels.as_ref().is_some_and(|labels| labels.classes == self.classes);
        fitting::place_labels(rows, &self.classes, self.model.classes.is_some() || are_the_datas, |note| run.note(note))
    }

    pub fn decision(&self) -> Result<Decision<'_>> {
        Decision::new(&self.model.network, self.threshold)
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
        Settings {
            version: env!("CARGO_PKG_VERSION").into(),
            device: match run.workspace.device.location() {
                DeviceLocation::Cpu => "cpu".into(),
                DeviceLocation::Cuda { gpu_id } => format!("cuda:{gpu_id}"),
                DeviceLocation::Metal { gpu_id } => format!("metal:{gpu_id}"),
            },
            request: Request { task, ..self.key.clone() },
            data_sha256: self.data_hash.clone(),
            model_sha256: self.model_hash.clone(),
            samples_sha256: None,
            baseline_sha256: None,
            via_sha256: None,
            ids_sha256: None,
            rows_in_all: None,
            training: self.training.clone(),
            confusion: self.confusion.clone(),
        }
    }
}

fn report_training(run: &Run, data: &Dataset, training: &Training, tamed: &[usize]) {
    let (rows, epochs) = (counted(training.rows, "row"), counted(training.epochs, "epoch"));
    run.note(Note::plain(format!("Trained on {rows} for {epochs}.")));
    if !tamed.is_empty() {
        run.note(Note::plain(format!(
            "For training only, values far outside the rest of their column were pulled in and left out of the scaling: {}.",
            names(tamed.iter().map(|&feature| &data.schema.features[feature]))
        )));
    }
    if let Some(finding) = data.labels.as_ref().and_then(|labels| regression_in(labels, 11)) {
        run.note(Note::warning(format!(
            "The {finding}. Each was learnt as a class of its own, in no order. If they are measurements, replace them by a few classes, such as above and below a cut-off."
        )));
    }
}

/// A table is read by the model's feature names. An array's shape can settle sizes that the model leaves open.
fn given(run: &Run, request: &Request, file: &str) -> Result<(Dataset, Model, String)> {
    ensure!(
        request.model.training == TrainSettings::default(),
        Settings,
        "the training options have no effect with --model"
    );
    let (name, read_model) = (&request.data.name, run.workspace.extras()?.read_model);
    let is_table = match Kind::of(&run.workspace, name)? {
        Kind::Builtin(builtin) => !builtin.is_images(),
        kind => matches!(kind, Kind::Table),
    };
    let (data, (model, hash)) = if is_table {
        let loaded = read_model(&run.workspace, file, &request.model, None)?;
        (load::data(run, request, Some(&loaded.0))?, loaded)
    } else {
        let data = load::data(run, request, None)?;
        let loaded = read_model(&run.workspace, file, &request.model, Some(&data.schema.shape))?;
        (data, loaded)
    };
    let mut data = fitting::reshaped(data, &model.shape, "the model takes").map_err(|error| error.within(name))?;
    ensure!(
        request.model.output.is_none() || matches!(model.origin, Origin::Imported(_)),
        Settings,
        "--output chooses among an ONNX model's outputs, and {file} has only one. To name the result's file, use --out"
    );
    fitting::check_not_regression(&model, &data).map_err(|error| error.within(name))?;
    fitting::check_output(&model, &data, |note| run.note(note)).map_err(|error| error.within(file))?;
    match (&model.schema, data.is_named) {
        (Some(schema), false) if data.schema.groups.is_empty() => (data.schema, data.is_named) = (schema.clone(), true),
        (None, true) => {
            run.note(Note::plain("The model does not name its features, so the columns are fed in the table's order."))
        }
        _ => {}
    }
    Ok((data, model, hash))
}
