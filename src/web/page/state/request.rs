//! The requests that the controls describe.

use super::controls::{self, DRAGGED, FROM_FILE, number, read_into, text};
use super::{drawing, painting, shelf};
use crate::data::Planes;
pub(crate) use crate::job::pack::NO_LABEL;
use crate::results::Columns;
use crate::settings::{
    Activation, Baseline, ExplainTask, MapTask, Method, Metric, Named, Request, SEED, THRESHOLD, Task, Threshold,
    TrainSettings, View,
};
use crate::web::page::browser::dom;

/// The pretrained network needs no more images than these for its range and its pools.
const PRETRAINED_IMAGES: usize = 400;
const PATH_POINTS: usize = 121;
/// The stops of the slider `morph`.
const MORPH_POINTS: usize = 21;
/// IG's nodes for a digit, which must follow the pen, and for a photo or a scan. Refining the integral would take too long.
const DIGIT_NODES: usize = 64;
const PHOTO_NODES: usize = 32;

pub(crate) struct Wanted {
    /// With no task of its own.
    request: Request,
    pub explain: ExplainTask,
    /// The points of the path that a chart or the slider shows.
    path_points: Option<usize>,
}

impl Wanted {
    /// `columns` are those of the user's own data or model. The error says which control is wrong.
    pub fn new(columns: Option<&Columns>) -> Result<Self, String> {
        let of_own_data = columns.filter(|_| controls::own_data().is_some());
        let is_wide = controls::builtin().is_some() && !controls::draws_points();
        // Only a few features' gradients are worth a chart.
        let may_be_narrow = of_own_data.map_or(!is_wide, |columns| !columns.names.is_empty());
        let model = of_own_data.filter(|columns| !columns.kind.has_columns).and_then(|columns| columns.model.as_ref());
        let is_photo = of_own_data.is_some_and(|columns| columns.kind.is_large)
            || model.is_some_and(|model| Planes::new(&model.shape).is_photo());
        let (nodes, path_points) = match controls::is_digits() {
            true => (Some(DIGIT_NODES), Some(MORPH_POINTS)),
            false => (is_photo.then_some(PHOTO_NODES), may_be_narrow.then_some(PATH_POINTS)),
        };
        let mut explain = explaining()?;
        explain.steps =
            explain.steps.or(nodes.filter(|_| explain.method.is(|method| *method == Method::IntegratedGradients)));
        Ok(Self { request: setup(columns)?, explain, path_points })
    }

    /// If not, the worker picks a row.
    pub fn names_sample(&self) -> bool {
        self.explain.rows.is_some() || self.explain.point.is_some() || !self.explain.ids.is_empty()
    }

    pub fn with(&self, task: Task) -> Request {
        Request { task, ..self.request.clone() }
    }

    pub fn map_task(&self) -> MapTask {
        let is_straight = self.explain.method.is(|method| *method == Method::IntegratedGradients)
            && !self.explain.baseline.is(|baseline| matches!(baseline, Baseline::Expected(_)));
        let path_points = self.path_points.filter(|_| is_straight);
        let (mut chosen, play) = (MapTask::default(), dom::value("play"));
        // A list and a checkbox hold nothing invalid.
        drop(read_into(|visitor| chosen.visit(visitor)));
        let is_plane = chosen.view == View::Plane;
        MapTask {
            explain: ExplainTask { path_points, ..self.explain.clone() },
            picks_row: true,
            regions: is_plane && chosen.regions,
            extent: controls::is_painted().then_some(painting::EXTENT),
            walk: (play == "walk").then(|| number("walk").ok().flatten().unwrap_or(0)),
            training: play == "training",
            ..chosen
        }
    }
}

impl ExplainTask {
    /// For this point in place of a row.
    pub(crate) fn at(self, point: Vec<f32>) -> Self {
        Self { rows: None, ids: Vec::new(), point: Some(point), ..self }
    }

    /// The reference goes with the contrast alone.
    pub(crate) fn with_baseline(self, baseline: String) -> Self {
        let takes_baseline = self.method.is(Method::takes_baseline);
        let toward = text("toward").filter(|_| takes_baseline && baseline == controls::CONTRAST);
        Self { toward: toward.map(Named::from), baseline: baseline.into(), ..self }
    }
}

/// For a first look at the user's own data or model.
pub(crate) fn of_columns() -> Option<Request> {
    let mut request = Request::new(&data_name(), Task::Columns);
    request.data.options.no_header = dom::is_on("no-header");
    (request.model.file, request.model.output) = (text("model"), text("output"));
    (controls::own_data().is_some() || request.model.file.is_some()).then_some(request)
}

pub(crate) fn data_name() -> String {
    if controls::is_painted() { painting::FILE.into() } else { dom::value("dataset") }
}

fn explaining() -> Result<ExplainTask, String> {
    let mut task = ExplainTask::default();
    read_into(|visitor| {
        task.visit(visitor);
        task.search.visit(visitor);
    })?;
    let baseline = match (controls::amount(), task.baseline.to_string()) {
        (Some([name, _, default]), _) => format!("{name}:{}", text("amount").unwrap_or(default.into())),
        // Its search gives the map the samples that a dragged baseline can keep to.
        (None, name) if name == DRAGGED => controls::OPTIMAL.into(),
        (None, name) if name == FROM_FILE => dom::value("baseline-file"),
        (None, name) => name,
    };
    task.point = drawing::image().or(task.point);
    if task.point.is_some() {
        task.ids.clear();
    }
    task.rows = number("row")?.filter(|_| task.point.is_none() && task.ids.is_empty()).map(|row| vec![row..=row]);
    task.metric = task.metric.or(controls::is_painted().then_some(Metric::Euclidean));
    task.via_point.take_if(|_| !task.method.is(Method::is_path));
    if !task.method.is(Method::is_path) || task.via_point.is_some() {
        task.order.clear();
    }
    Ok(task.with_baseline(baseline))
}

/// The data and the model, with no task.
pub(crate) fn setup(columns: Option<&Columns>) -> Result<Request, String> {
    let mut request = Request::new(&data_name(), Task::Data);
    read_into(|visitor| {
        visitor(&SEED, &mut request.seed);
        visitor(&THRESHOLD, &mut Threshold(&mut request.threshold_class, &mut request.threshold));
        request.data.draw.visit(visitor);
    })?;
    request.data.draw.noise.take_if(|&mut noise| noise == 1.0 || !controls::draws_points());
    if let Some(columns) = columns.filter(|_| controls::own_data().is_some()) {
        let options = &mut request.data.options;
        read_into(|visitor| options.visit(visitor))?;
        options.label = options.label.take().or(columns.likely_label.clone()).filter(|label| label != NO_LABEL);
    }
    let model = &mut request.model;
    if text("model").is_some() {
        read_into(|visitor| model.visit(visitor))?;
    } else if let Some(path) = controls::pretrained() {
        // The brain's network has learnt the informative pixels of this seed.
        (request.seed, request.data.draw.size) = (0, (!controls::is_digits()).then_some(PRETRAINED_IMAGES));
        model.file = Some(shelf::name_of(path).into());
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
