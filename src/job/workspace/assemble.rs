//! Reads or trains a request's model, reads its data, and says what it finds in them.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::accuracy::{self, Scored};
use super::setup::{Outputs, Setup};
use crate::data::{Dataset, Expected, Intake, IntakeColumn};
use crate::error::{Error, Result, ensure};
use crate::head::Head;
use crate::job::sources::inputs::{self, grouped};
use crate::job::sources::load::{self, Source};
use crate::job::sources::{InMemoryInput, Run, Settled, fitting, resolve};
use crate::message::{Code, Note};
use crate::model::{AnyModel, Origin};
use crate::settings::{
    CLASSES, EXPECT, LABEL, MEAN, MODEL, OUT, OUTPUT, REGRESSION, RETURNS, Request, STD, TrainSettings,
};
use crate::train::{Fitted, MOST_CLASSES, Training, fit, regression_in};
use crate::words::{self, counted, names};

/// Finds a task's mistakes, given the data and the classes that the model will have.
pub(crate) type Check<'a> = &'a dyn Fn(&Dataset, &[String]) -> Result<()>;

impl Setup {
    /// `check` runs before any training, so that a typing error does not wait for it.
    pub(super) async fn new(run: &Run, request: &Request, key: Request, check: Check<'_>) -> Result<Self> {
        let (mut settled, mut own_model) = (Settled::default(), None);
        let found_groups;
        let (data, model, model_hash, training, snapshots) = match &request.model.file {
            Some(file) => {
                let (mut data, mut model, hash) = given(run, request, file)?;
                found_groups = grouped(run, &mut data)?;
                settled = (run.sources.readers()?.output)(run, request, file, &mut model, &mut data)?;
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
                    [MEAN, ", ", STD, " and ", EXPECT, " need ", MODEL, ", and so does ", OUTPUT],
                    ["To name the result's file, use ", OUT]
                );
                ensure!(source.classes.is_none(), Settings, [CLASSES, " needs ", MODEL]);
                ensure!(source.returns.is_none(), Settings, [RETURNS, " needs ", MODEL]);
                ensure!(
                    !source.regression,
                    Settings,
                    [REGRESSION, " needs ", MODEL, ", since footpoint trains only classifiers"]
                );
                let mut data = load::data(run, request, load::expected(request, None))?;
                found_groups = grouped(run, &mut data)?;
                ensure!(
                    data.space.is_none(),
                    Settings,
                    ["footpoint trains no model on scans"],
                    ["Give yours with ", MODEL]
                );
                ensure!(
                    data.schema.inputs.is_empty(),
                    Settings,
                    ["footpoint trains no model of several inputs"],
                    ["Give yours with ", MODEL]
                );
                ensure!(
                    data.joint.is_none() && !source.multi_label,
                    Settings,
                    ["footpoint trains no model of several labels or quantities"],
                    ["Name one column with ", LABEL],
                    ["Give your own model with ", MODEL]
                );
                data.labels.iter().try_for_each(|labels| check_early(run, request, &data, &labels.classes, check))?;
                // The model takes these features as they stand, so that its user can still group them otherwise.
                let found = data.schema.groups.split_off(data.schema.groups.len() - found_groups.len());
                let trained = match run.handover.get().and_then(|own| own.trained.clone()) {
                    #[cfg(not(target_arch = "wasm32"))]
                    Some((file, training, tamed)) => {
                        let model = crate::model::Model::from_bytes(&file, &run.sources.device, |_| Ok(Vec::new()))?;
                        Ok(Fitted { model, training, snapshots: Vec::new(), tamed })
                    }
                    _ => {
                        fit(&data, &source.training, request.seed, &run.sources.device, &run.sources.limits, &run.pace)
                            .await
                    }
                };
                let Fitted { model, training, snapshots, tamed } = trained.map_err(|error| {
                    if matches!(error, Error::Data(_)) { error.within(&request.data.name) } else { error }
                })?;
                data.schema.groups.extend(found);
                report_training(run, &data, &training, &tamed);
                let file = model.to_bytes()?;
                let hash = words::hex(&Sha256::digest(&file));
                own_model = Some(Rc::new((file, tamed)));
                (data, model.into(), hash, Some(training), snapshots)
            }
        };
        let (Settled { scale, several }, classes) = (settled, fitting::classes(&model, data.labels.as_ref()));
        let share = |several| Rc::new(Outputs { several, logits: OnceCell::new(), explainers: RefCell::default() });
        let (data_hash, logits) = (data.hash(), OnceCell::new());
        let mut setup = Self {
            key,
            head: Head::default(),
            among: several.map(|(several, first)| (share(several), first)),
            data: data.into(),
            model,
            classes,
            labels: None,
            training,
            snapshots,
            own_model,
            found_groups,
            confusion: None,
            logits,
            data_hash,
            model_hash,
        };
        if let Some(handover) = run.handover.get() {
            ensure!(
                handover.data == setup.data_hash,
                Data,
                "the data has changed since the explainer was made; make a new one"
            );
            let kept = setup.label_set().map_or(&setup.logits, |(all, _)| &all.logits);
            handover
                .logits()
                .filter(|_| handover.model == setup.model_hash)
                .into_iter()
                .for_each(|own| drop(kept.set(own)));
        }
        setup.report_twin_features(run);
        if let Some((all, first)) = setup.among.as_ref().filter(|(all, _)| all.several.are_labels()) {
            return setup.for_label(run, all, *first);
        }
        let stated = resolve::head(&request.read_as(scale), &setup.classes)?;
        setup.head = scale.map_or(stated, |scale| Head::Quantity { threshold: request.threshold, scale });
        setup.labels = setup.place_labels(run, &setup.data).map_err(|error| error.within(&setup.key.data.name))?;
        Ok(setup)
    }

    /// Tells of its threshold and its accuracy.
    pub(super) async fn measured(mut self, run: &Run) -> Result<Self> {
        if self.head.threshold().is_some() {
            run.note(Note::new(Code::Threshold, self.head.rule(&self.classes)));
        }
        match (&self.training, &self.labels) {
            (Some(training), _) => accuracy::report_trained(run, &self, training).await?,
            _ if !self.head.has_probabilities() => {}
            (None, Some(_)) if self.classes.len() > MOST_CLASSES => {
                run.note(Note::new(
                    Code::LabelsUnused,
                    format!(
                        "The predictions are not checked against the labels, since the model has over {} classes.",
                        words::count(MOST_CLASSES)
                    ),
                ));
            }
            (None, Some(labels)) => {
                let confusion = self.confusion_of(labels, self.logits(run, &self.decision()?).await?);
                accuracy::report(run, &self, &confusion, Scored::Data);
                self.confusion = Some(confusion);
            }
            (None, None) => {}
        }
        Ok(self)
    }

    /// A few rows can be equal by chance.
    fn report_twin_features(&self, run: &Run) {
        let sets = if self.data.rows.len() < 20 { Vec::new() } else { self.data.twin_features() };
        if let Some(first) = sets.first() {
            let more =
                if sets.len() > 1 { format!(", and {} more", counted(sets.len() - 1, "set")) } else { String::new() };
            run.note(Note::new(Code::TwinFeatures, format!(
                "Some features are equal in every row: {}{more}. How the attribution is split between them is an accident of training.",
                names(first)
            )));
        }
    }
}

fn check_early(run: &Run, request: &Request, data: &Dataset, classes: &[String], check: Check) -> Result<()> {
    resolve::head(request, classes)?;
    let earlier_notes = run.notes.borrow().len();
    let checked = check(data, classes);
    // The task reads its files again, and tells of them then.
    run.notes.borrow_mut().truncate(earlier_notes);
    checked
}

fn report_training(run: &Run, data: &Dataset, training: &Training, tamed: &[usize]) {
    let (rows, epochs) = (counted(training.rows, "row"), counted(training.epochs, "epoch"));
    run.note(Note::new(Code::Training, format!("Trained on {rows} for {epochs}.")));
    if !tamed.is_empty() {
        run.note(Note::new(Code::Training, format!(
            "For training only, values far outside the rest of their column were pulled in and left out of the scaling: {}.",
            names(tamed.iter().map(|&feature| &data.schema.features[feature]))
        )));
    }
    if let Some(finding) = data.labels.as_ref().and_then(|labels| regression_in(labels, 11)) {
        run.note(Note::new(Code::MaybeRegression, format!(
            "The {finding}. Each was learnt as a class of its own, in no order. If they are measurements, replace them by a few classes, such as above and below a cut-off."
        )));
    }
}

/// A table is read by the model's feature names. An array's shape can settle sizes that the model leaves open.
fn given(run: &Run, request: &Request, file: &str) -> Result<(Dataset, AnyModel, String)> {
    ensure!(
        request.model.training == TrainSettings::default(),
        Settings,
        ["the training options have no effect with ", MODEL]
    );
    let (name, read_model) = (&request.data.name, run.sources.readers()?.model);
    let is_table = match Source::of(&run.sources, name)? {
        Source::Builtin(builtin) => !builtin.is_images(),
        kind => matches!(kind, Source::Table) && request.data.options.files.is_none(),
    };
    let held = run.sources.files.in_memory(file);
    let lent = if let Some(InMemoryInput::Model { intake, .. }) = held.as_deref() { Some(intake) } else { None };
    let (data, (model, hash)) = if is_table && lent.is_none() {
        let loaded = read_model(run, file, &request.model, None)?;
        loaded.0.inputs.first().map_or(Ok(()), |_| Err(inputs::lack_of_files(&loaded.0)))?;
        (load::data(run, request, load::expected(request, Some(&loaded.0)))?, loaded)
    } else {
        let intake = lent.and_then(Option::as_ref).filter(|_| is_table);
        let schema = intake.filter(|own| own.is_named).map(Intake::schema);
        let expected = match (intake, &schema) {
            (Some(intake), _) if !intake.is_plain() => Expected::Intake(intake),
            (_, Some(schema)) => Expected::Features(schema),
            _ => Expected::Numbers,
        };
        let data = load::data(run, request, expected)?;
        let loaded = read_model(run, file, &request.model, Some(&data))?;
        (data, loaded)
    };
    ensure!(
        is_table
            || model.intake.as_ref().is_none_or(|intake| intake.columns.iter().all(IntakeColumn::takes_any_number)),
        Data,
        "{name}: the model encodes categories or replaces codes itself, so give it a table and not an array"
    );
    let data =
        if model.inputs.is_empty() { data } else { (run.sources.readers()?.inputs)(run, request, &model, data)? };
    let mut data = fitting::reshaped(data, &model.shape, "the model takes").map_err(|error| error.within(name))?;
    ensure!(
        request.model.output.is_none() || matches!(model.origin, Origin::Imported(_)),
        Settings,
        [OUTPUT, " chooses among an ONNX model's outputs, and {file} has only one"],
        ["To name the result's file, use ", OUT]
    );
    match (&model.schema, data.is_named) {
        (Some(schema), false)
            if data.schema.groups.is_empty() && data.schema.inputs.is_empty() && data.space.is_none() =>
        {
            (data.schema, data.is_named) = (schema.clone(), true)
        }
        (None, true) => run.note(Note::new(
            Code::Feeding,
            "The model does not name its features, so the columns are fed in the table's order.",
        )),
        _ => {}
    }
    Ok((data, model, hash))
}
