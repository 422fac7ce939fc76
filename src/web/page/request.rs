//! The requests that the controls describe.

use serde::de::{DeserializeOwned, IntoDeserializer};

use super::controls::{self, DRAGGED, list, number, numbers, pair, text};
use super::{dom, painting, shelf, toward};
use crate::attribution::Method;
use crate::boundary::SearchSettings;
use crate::data::{Builtin, Metric, ReadOptions};
use crate::job::{Columns, ExplainTask, MapTask, Request, Task};
use crate::notation;
use crate::train::{Activation, TrainSettings};

/// In the list of label columns, where the empty value stands for a guess.
pub(super) const NO_LABEL: &str = "(none)";
/// The pretrained network needs no more images than these for its range and its pools.
const PRETRAINED_IMAGES: usize = 400;
const PATH_POINTS: usize = 121;

pub(super) struct Wanted {
    /// With no task of its own.
    request: Request,
    pub explain: ExplainTask,
    /// Only a few features' gradients are worth a chart.
    may_be_narrow: bool,
    /// Images are shown without a plane, so that needs no background.
    has_large_images: bool,
}

impl Wanted {
    /// `columns` are those of the user's own data. The error says which control is wrong.
    pub fn new(columns: Option<&Columns>, has_own_images: bool) -> Result<Self, String> {
        let is_wide = controls::builtin().is_some() && !controls::draws_points();
        let has_large_images = has_own_images || controls::builtin() == Some(Builtin::Brain);
        let may_be_narrow = columns.map_or(!is_wide, |columns| !columns.names.is_empty());
        Ok(Self { request: data_and_model(columns)?, explain: explaining()?, may_be_narrow, has_large_images })
    }

    pub fn with(&self, task: Task) -> Request {
        Request { task, ..self.request.clone() }
    }

    pub fn map_task(&self) -> MapTask {
        let is_straight = self.explain.method == "ig" && !self.explain.baseline.starts_with("expected");
        let path_points = (self.may_be_narrow && is_straight).then_some(PATH_POINTS);
        let (view, play) = (choice("view").unwrap_or_default(), dom::value("play"));
        let is_plane = view == crate::job::View::Plane;
        MapTask {
            view,
            explain: ExplainTask { path_points, ..self.explain.clone() },
            picks_row: true,
            grid: (is_plane && self.has_large_images).then_some(1),
            regions: is_plane && dom::is_on("regions"),
            extent: controls::is_painted().then_some(painting::EXTENT),
            walk: (play == "walk").then(|| number("walk").ok().flatten().unwrap_or(0)),
            training: play == "training",
            ..MapTask::default()
        }
    }
}

impl ExplainTask {
    /// Without what a click or a drag on the map changes.
    pub(super) fn unplaced(&self) -> Self {
        Self { rows: None, point: None, baseline_point: None, via_point: None, ..self.clone() }
    }

    /// The reference goes with the contrast alone.
    pub(super) fn with_baseline(self, baseline: String) -> Self {
        let takes_baseline = Method::named(&self.method).is_ok_and(|method| method.takes_baseline());
        let toward = text("toward").filter(|_| takes_baseline && baseline == toward::CONTRAST);
        Self { toward, is_baseline_unnamed: baseline == Self::default().baseline, baseline, ..self }
    }
}

/// For the names of the columns of the user's own data.
pub(super) fn of_columns() -> Option<Request> {
    let mut request = Request::new(&controls::own_data()?, Task::Columns);
    request.data.options.no_header = dom::is_on("no-header");
    Some(request)
}

fn explaining() -> Result<ExplainTask, String> {
    let point = |id: &str| pair(id).map(Vec::from);
    let (method, defaults) = (dom::value("method"), ExplainTask::default());
    let via_point = point("via-point").filter(|_| method == "path");
    let baseline = match (controls::amount(), dom::value("baseline")) {
        (Some([name, _, default]), _) => format!("{name}:{}", text("amount").unwrap_or(default.into())),
        // Its search gives the map the samples that a dragged baseline can keep to.
        (None, name) if name == DRAGGED => defaults.baseline.clone(),
        (None, name) => name,
    };
    let task = ExplainTask {
        rows: number("row")?.filter(|_| pair("point").is_none()).map(|row| vec![row..=row]),
        point: point("point"),
        baseline_point: point("baseline-point"),
        order: if method == "path" && via_point.is_none() { list("order") } else { Vec::new() },
        via_point,
        method,
        metric: choice("metric").or(controls::is_painted().then_some(Metric::Euclidean)),
        score: choice("score").unwrap_or_default(),
        target: text("target"),
        against: text("against"),
        fixed: list("fix"),
        steps: number("steps")?,
        search: SearchSettings {
            count: number("count")?,
            gamma: number("gamma")?.unwrap_or(defaults.search.gamma),
            tolerance: number("tolerance")?.unwrap_or(defaults.search.tolerance),
            ..SearchSettings::default()
        },
        ..defaults
    };
    Ok(task.with_baseline(baseline))
}

fn data_and_model(columns: Option<&Columns>) -> Result<Request, String> {
    let name = if controls::is_painted() { painting::FILE.into() } else { dom::value("dataset") };
    let mut request = Request::new(&name, Task::Data);
    request.seed = number::<u32>("seed")?.unwrap_or(0).into();
    if let Some((class, threshold)) = text("threshold").map(|text| notation::threshold(&text)).transpose()? {
        (request.threshold_class, request.threshold) = (class, Some(threshold));
    }
    request.data.draw.noise = number("noise")?.filter(|&noise| noise != 1.0 && controls::draws_points());
    if let Some(columns) = columns {
        request.data.options = read_options(columns)?;
    }
    let model = &mut request.model;
    if let Some(file) = text("model") {
        (model.file, model.mean, model.std) = (Some(file), numbers("mean")?, numbers("std")?);
        model.output = text("output");
        let groups = dom::value("group");
        let groups = groups.split(';').map(str::trim).filter(|group| !group.is_empty());
        model.groups = groups.map(notation::group).collect::<Result<_, _>>()?;
    } else if controls::uses_pretrained() {
        // It has learnt the informative pixels of this seed.
        (request.seed, request.data.draw.size) = (0, Some(PRETRAINED_IMAGES));
        model.file = Some(shelf::name_of(shelf::PRETRAINED).into());
    } else {
        model.training = training()?;
    }
    Ok(request)
}

fn read_options(columns: &Columns) -> Result<ReadOptions, String> {
    Ok(ReadOptions {
        label: text("label").or(columns.likely_label.clone()).filter(|label| label != NO_LABEL),
        id: text("id"),
        ignore: list("ignore"),
        categories: list("category"),
        missing: choice("missing").unwrap_or_default(),
        decimal: choice("decimal"),
        resize: text("resize").map(|size| notation::size(&size)).transpose()?,
        pixel_max: number("pixel-max")?,
        no_header: dom::is_on("no-header"),
        missing_codes: list("missing-codes"),
        exif_orientation: dom::is_on("exif-orientation"),
    })
}

fn training() -> Result<TrainSettings, String> {
    let defaults = TrainSettings::default();
    if !controls::shapes_network() {
        // So few plain ReLUs can all die early in the training.
        let compact = TrainSettings {
            channels: Some(vec![4, 8]),
            hidden: Some(vec![16]),
            activation: Activation::LeakyRelu,
            ..defaults.clone()
        };
        return Ok(if dom::value("cnn") == "compact" { compact } else { defaults });
    }
    let (layers, width) = (number::<usize>("layers")?, number("width")?);
    Ok(TrainSettings {
        hidden: layers.or(width).map(|_| vec![width.unwrap_or(10); layers.unwrap_or(4)]),
        activation: choice("activation").unwrap_or_default(),
        // A painter expects every dot to count.
        holdout: if controls::is_painted() { 0.0 } else { defaults.holdout },
        ..defaults
    })
}

/// A list's value as the variant of the same name.
fn choice<T: DeserializeOwned>(id: &str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(text(id)?)).ok()
}
