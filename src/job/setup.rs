//! The data and the model of a request, fitted to each other and checked.

use std::cell::OnceCell;
use std::rc::Rc;

use candle_core::DeviceLocation;
use sha2::{Digest, Sha256};

use super::load::{self, Kind};
use super::output::RARE_CLASSES;
use super::run::Run;
use super::{Note, Request, Settings, Task, early, fitting, resolve};
use crate::boundary::Decision;
use crate::data::{Builtin, Dataset, Metric};
use crate::error::ensure;
use crate::model::{Model, Origin};
use crate::numeric::argmax;
use crate::train::{Confusion, Fitted, MOST_CLASSES, Snapshot, TrainSettings, Training, fit};
use crate::words::{self, counted, names};
use crate::{Error, Matrix, Result};

pub(super) struct Setup {
    /// The request without its task.
    key: Request,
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
                    source.mean.is_empty() && source.std.is_empty() && source.expect.is_none(),
                    Settings,
                    "--mean, --std and --expect need --model"
                );
                let data = load::data(run, request, None)?;
                data.labels.iter().try_for_each(|labels| early::check(run, request, &data, &labels.classes))?;
                let trained =
                    fit(&data, &source.training, request.seed, &run.workspace.device, &run.workspace.limits, &run.pace)
                        .await;
                let Fitted { model, training, snapshots } = trained.map_err(|error| {
                    if matches!(error, Error::Data(_)) { error.within(&request.data.name) } else { error }
                })?;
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
            (Some(training), _) => {
                run.note(Note::plain(format!(
                    "Trained on {} for {}.",
                    counted(training.rows, "row"),
                    counted(training.epochs, "epoch")
                )));
                setup.report_rare_classes(run);
                training.holdout.iter().for_each(|holdout| {
                    setup.report(run, holdout, "Holdout accuracy", "Try more --epochs, or check the label column")
                });
            }
            (None, Some(_)) if setup.classes.len() > MOST_CLASSES => {
                run.note(Note::warning(format!(
                    "The predictions are not checked against the labels, since the model has over {} classes.",
                    words::count(MOST_CLASSES)
                )));
            }
            (None, Some(labels)) => {
                let logits = setup.logits(run, &setup.decision()?).await?;
                let confusion =
                    Confusion::new(setup.classes.len(), labels.iter().copied().zip(logits.rows().map(argmax)));
                setup.report(
                    run,
                    &confusion,
                    "Accuracy",
                    "Check the data's scaling, the order of its columns, and the order of the classes",
                );
                setup.confusion = Some(confusion);
            }
            (None, None) => {}
        }
        setup.report_twin_features(run);
        Ok(setup)
    }

    fn report(&self, run: &Run, confusion: &Confusion, what: &str, advice: &str) {
        let f1 = if self.classes.len() == 2 {
            format!("F1 of {}", words::class(&self.classes[1]))
        } else {
            "mean F1".into()
        };
        let table = confusion
            .table(&self.classes)
            .filter(|_| self.training.is_none())
            .map(|table| format!("\n{table}"))
            .unwrap_or_default();
        // Training knows no threshold.
        let threshold = self.key.threshold.map(|own| if self.training.is_some() { 0.5 } else { own });
        let at = threshold.map(|threshold| format!(", at a threshold of {threshold}")).unwrap_or_default();
        run.note(Note::plain(format!(
            "{what} {:.3}, {f1} {:.3}, on {}{at}.{table}",
            confusion.accuracy(),
            confusion.f1(),
            counted(confusion.total(), "row")
        )));
        if let Some(doubt) = confusion.doubt(self.training.is_none()) {
            run.note(Note::warning(format!(
                "The model's accuracy is {doubt}, so its explanations may mean nothing. {advice}."
            )));
        }
    }

    /// Each sample's label as an index into `classes`. Labels on new samples are a convenience, so ones that do not
    /// fit stop nothing.
    pub async fn check_samples(&self, run: &Run, samples: &Dataset, name: &str) -> Result<Option<Vec<usize>>> {
        let placed = self.place_labels(run, samples);
        Ok(placed
            .inspect_err(|error| run.note(Note::warning(format!("The labels of {name} are not used: {error}."))))
            .ok()
            .flatten())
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

    /// Such a class cannot be learnt, and is often a typing error.
    fn report_rare_classes(&self, run: &Run) {
        let mut rows = vec![0; self.classes.len()];
        self.labels.iter().flatten().for_each(|&class| rows[class] += 1);
        let rare: Vec<&String> =
            self.classes.iter().zip(rows).filter(|&(_, rows)| rows < 4).map(|(class, _)| class).collect();
        if !rare.is_empty() {
            run.note(Note::warning(format!("{RARE_CLASSES}: {}.", names(rare))));
        }
    }

    pub fn place_labels(&self, run: &Run, rows: &Dataset) -> Result<Option<Vec<usize>>> {
        let placed = rows.labels.as_ref().map(|labels| {
            fitting::place_labels(labels, &self.classes, self.model.classes.is_some(), |note| run.note(note))
        });
        Ok(placed.transpose()?.flatten())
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

    pub fn default_metric(&self) -> Metric {
        let is_synthetic = Builtin::named(&self.key.data.name).is_some_and(Builtin::is_synthetic);
        if is_synthetic { Metric::Euclidean } else { Metric::default_for(&self.data.schema) }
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

/// A table is read by the model's feature names. An array's shape can settle sizes that the model leaves open.
fn given(run: &Run, request: &Request, file: &str) -> Result<(Dataset, Model, String)> {
    ensure!(
        request.model.training == TrainSettings::default(),
        Settings,
        "the training options have no effect with --model"
    );
    let (name, read_model) = (&request.data.name, run.workspace.extras()?.read_model);
    let (data, (model, hash)) = if matches!(
        Kind::of(&run.workspace, name)?,
        Kind::Table | Kind::Builtin(Builtin::Custom | Builtin::Spiral | Builtin::Three | Builtin::Cancer)
    ) {
        let loaded = read_model(&run.workspace, file, &request.model, None)?;
        (load::data(run, request, Some(&loaded.0))?, loaded)
    } else {
        let data = load::data(run, request, None)?;
        let loaded = read_model(&run.workspace, file, &request.model, Some(&data.schema.shape))?;
        (data, loaded)
    };
    let mut data = fitting::reshaped(data, &model.shape, "the model takes").map_err(|error| error.within(name))?;
    if matches!(model.origin, Origin::Imported) {
        fitting::check_logits(&model, &data, |note| run.note(note)).map_err(|error| error.within(file))?;
    }
    match (&model.schema, data.is_named) {
        (Some(schema), false) if data.schema.groups.is_empty() => (data.schema, data.is_named) = (schema.clone(), true),
        (None, true) => {
            run.note(Note::plain("The model does not name its features, so the columns are fed in the table's order."))
        }
        _ => {}
    }
    Ok((data, model, hash))
}
