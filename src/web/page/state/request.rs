//! The requests that the controls describe.

use super::controls::{self, DRAGGED, number, read_into, text};
use super::{painting, shelf, toward};
use crate::attribution::Method;
use crate::data::Builtin;
use crate::job::Columns;
use crate::settings::{
    Activation, ExplainTask, MapTask, Metric, Request, SEED, THRESHOLD, Task, Threshold, TrainSettings, View,
};
use crate::web::page::browser::dom;

/// In the list of label columns, where the empty value stands for a guess.
pub(crate) const NO_LABEL: &str = "(none)";
/// The pretrained network needs no more images than these for its range and its pools.
const PRETRAINED_IMAGES: usize = 400;
const PATH_POINTS: usize = 121;

pub(crate) struct Wanted {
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
        let (mut chosen, play) = (MapTask::default(), dom::value("play"));
        // A list and a checkbox hold nothing invalid.
        drop(read_into(|visitor| chosen.visit(visitor)));
        let is_plane = chosen.view == View::Plane;
        MapTask {
            explain: ExplainTask { path_points, ..self.explain.clone() },
            picks_row: true,
            grid: (is_plane && self.has_large_images).then_some(1),
            regions: is_plane && chosen.regions,
            extent: controls::is_painted().then_some(painting::EXTENT),
            walk: (play == "walk").then(|| number("walk").ok().flatten().unwrap_or(0)),
            training: play == "training",
            ..chosen
        }
    }
}

impl ExplainTask {
    /// The reference goes with the contrast alone.
    pub(crate) fn with_baseline(self, baseline: String) -> Self {
        let takes_baseline = Method::named(&self.method).is_ok_and(|method| method.takes_baseline());
        let toward = text("toward").filter(|_| takes_baseline && baseline == toward::CONTRAST);
        Self { toward, is_baseline_unnamed: baseline == Self::default().baseline, baseline, ..self }
    }
}

/// For the names of the columns of the user's own data.
pub(crate) fn of_columns() -> Option<Request> {
    let mut request = Request::new(&controls::own_data()?, Task::Columns);
    request.data.options.no_header = dom::is_on("no-header");
    Some(request)
}

fn explaining() -> Result<ExplainTask, String> {
    let mut task = ExplainTask::default();
    read_into(|visitor| {
        task.visit(visitor);
        task.search.visit(visitor);
    })?;
    let baseline = match (controls::amount(), task.baseline.clone()) {
        (Some([name, _, default]), _) => format!("{name}:{}", text("amount").unwrap_or(default.into())),
        // Its search gives the map the samples that a dragged baseline can keep to.
        (None, name) if name == DRAGGED => ExplainTask::default().baseline,
        (None, name) => name,
    };
    task.rows = number("row")?.filter(|_| task.point.is_none()).map(|row| vec![row..=row]);
    task.metric = task.metric.or(controls::is_painted().then_some(Metric::Euclidean));
    task.via_point.take_if(|_| task.method != "path");
    if task.method != "path" || task.via_point.is_some() {
        task.order.clear();
    }
    Ok(task.with_baseline(baseline))
}

fn data_and_model(columns: Option<&Columns>) -> Result<Request, String> {
    let name = if controls::is_painted() { painting::FILE.into() } else { dom::value("dataset") };
    let mut request = Request::new(&name, Task::Data);
    read_into(|visitor| {
        visitor(&SEED, &mut request.seed);
        visitor(&THRESHOLD, &mut Threshold(&mut request.threshold_class, &mut request.threshold));
        request.data.draw.visit(visitor);
    })?;
    request.data.draw.noise.take_if(|&mut noise| noise == 1.0 || !controls::draws_points());
    if let Some(columns) = columns {
        let options = &mut request.data.options;
        read_into(|visitor| options.visit(visitor))?;
        options.label = options.label.take().or(columns.likely_label.clone()).filter(|label| label != NO_LABEL);
    }
    let model = &mut request.model;
    if text("model").is_some() {
        read_into(|visitor| model.visit(visitor))?;
    } else if controls::uses_pretrained() {
        // It has learnt the informative pixels of this seed.
        (request.seed, request.data.draw.size) = (0, Some(PRETRAINED_IMAGES));
        model.file = Some(shelf::name_of(shelf::PRETRAINED).into());
    } else {
        model.training = training()?;
    }
    Ok(request)
}

fn training() -> Result<TrainSettings, String> {
    let mut defaults = TrainSettings::default();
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
    read_into(|visitor| defaults.visit(visitor))?;
    let (layers, width) = (number::<usize>("layers")?, number("width")?);
    Ok(TrainSettings {
        hidden: layers.or(width).map(|_| vec![width.unwrap_or(10); layers.unwrap_or(4)]),
        // A painter expects every dot to count.
        holdout: if controls::is_painted() { 0.0 } else { defaults.holdout },
        ..defaults
    })
}
