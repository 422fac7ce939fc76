//! What to do, in names that a user would type.

use serde::{Deserialize, Serialize};

use super::Bearing::{Extras, Input, Numbers};
use super::*;
use crate::message::Mention;

pub(crate) const SEED: Setting = Setting {
    heading: "General",
    help: "Fixes all random choices: the synthetic data, the training and the search.",
    ..Owner::Data.flag("seed", "N", Numbers)
};
pub(crate) const DATA: Setting = Setting {
    help: "cancer, cohort, digits, custom, spiral, three, brain, shapes, shapes-fixed, heartbeats or motif; or a .csv, .tsv, .npy, .npz or .fasta file; or a folder of images or NIfTI scans.",
    ..Owner::View.flag("data", "NAME|FILE", Input)
};
pub(crate) const THRESHOLD: Setting = Setting {
    heading: MODEL.heading,
    help: "With two classes, predicts CLASS above this probability, as in died=0.15. A bare P is for the second class. By default it is 0.5. For a regression, it is the value of the output at which the boundary lies.",
    ..Owner::Model.flag("threshold", "[CLASS=]P|VALUE", Numbers).signed()
};
/// The file for a result. It is no part of a request, but some messages name it.
pub(crate) const OUT: Setting = Owner::View.flag("out", "FILE", Extras);

/// One job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Fixes all random choices: the synthetic data, the training and the search.
    pub seed: u64,
    /// The data, which gives the search pools, the range and the mean.
    pub data: DataSource,
    /// The model, or how to train one.
    pub model: ModelSource,
    /// For two classes, the probability above which `threshold_class` is predicted. For a regression, a value of its output.
    pub threshold: Option<f64>,
    /// The class that the threshold is for. Without it, the second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold_class: Option<String>,
    /// What to compute.
    pub task: Task,
}

impl Request {
    /// A request with default settings.
    pub fn new(data: &str, task: Task) -> Self {
        Self {
            seed: 0,
            data: DataSource { name: data.to_owned(), options: ReadOptions::default(), draw: Draw::default() },
            model: ModelSource::default(),
            threshold: None,
            threshold_class: None,
            task,
        }
    }
}

/// Where the data comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataSource {
    /// A built-in set, a file, or a folder of images.
    pub name: String,
    /// How to read it.
    pub options: ReadOptions,
    /// For a synthetic set, how to draw it.
    #[serde(default)]
    pub draw: Draw,
}

/// What to compute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// What the page needs to know of the files before it can ask for more.
    #[doc(hidden)]
    Columns,
    /// The data as it is read.
    Data,
    /// A trained model.
    Train,
    /// Samples of the decision boundary.
    Boundary(BoundaryTask),
    /// Explanations of rows.
    Explain(ExplainTask),
    /// The values of the feature of this index, class by class.
    #[doc(hidden)]
    Values(usize),
    /// The model on a plane.
    Map(MapTask),
    /// Baselines or methods side by side.
    Compare(CompareTask),
    /// Methods against the axioms. It needs no data.
    Axioms(AxiomsTask),
    /// The figures and tables for a paper.
    #[cfg(not(target_arch = "wasm32"))]
    Report(ReportTask),
}

impl Request {
    /// The names of the settings that a remedy can offer for it.
    pub(crate) fn offered(&self) -> Vec<&'static str> {
        // The page's first look at the files comes before any choice of task.
        let task = if self.task == Task::Columns { Task::Explain(ExplainTask::default()) } else { self.task.clone() };
        Self::new("", task).items().iter().map(|(setting, ..)| setting.name).chain([SEED.name, OUT.name]).collect()
    }

    /// The items of each setting, as it would be typed.
    fn items(&self) -> Vec<(&'static Setting, Arity, Vec<String>)> {
        let mut all = Vec::new();
        self.clone().visit(&mut |setting, field| all.push((setting, field.arity(), field.items())));
        all
    }

    /// A request to explain or to report, with the same seed and only the settings of these bearings.
    pub(crate) fn keeping(&self, bearings: &[Bearing]) -> Self {
        let task = match self.task {
            #[cfg(not(target_arch = "wasm32"))]
            Task::Report(_) => Task::Report(ReportTask::default()),
            _ => Task::Explain(ExplainTask::default()),
        };
        let (mut kept, all) = (Self { seed: self.seed, ..Self::new("", task) }, self.items());
        kept.visit(&mut |setting, field| {
            let own = all.iter().find(|(own, _, items)| own.name == setting.name && !items.is_empty());
            if let Some((.., items)) = own.filter(|_| bearings.contains(&setting.bearing)) {
                // A setting takes what it gives.
                drop(field.set(&Vec::from_iter(items.iter().map(String::as_str))));
            }
        });
        kept
    }

    /// The settings of a request to explain that differ from their defaults.
    pub(crate) fn changes(&self) -> Vec<Mention> {
        let defaults = Self::new("", Task::Explain(ExplainTask::default())).items();
        let changed = self.items().into_iter().zip(defaults).filter(|(own, default)| own.2 != default.2);
        let mentions = |((&setting, arity, items), _): ((&Setting, _, Vec<String>), _)| {
            let values = match arity {
                Arity::Switch => vec![items.into_iter().find(|state| state == "off")],
                Arity::One | Arity::List => vec![Some(items.join(","))],
                Arity::Repeated => items.into_iter().map(Some).collect(),
            };
            values.into_iter().map(move |value| Mention { value, ..setting.into() })
        };
        changed.flat_map(mentions).collect()
    }

    /// Goes through the settings that its task takes, apart from the seed, which all take.
    pub(crate) fn visit(&mut self, visitor: &mut Visitor) {
        let (has_data, has_model) = match self.task {
            Task::Axioms(_) => (false, false),
            #[cfg(not(target_arch = "wasm32"))]
            Task::Report(_) => (true, true),
            Task::Columns | Task::Data | Task::Train => (true, false),
            Task::Boundary(_) | Task::Explain(_) | Task::Values(_) | Task::Map(_) | Task::Compare(_) => (true, true),
        };
        if has_data {
            visitor(&DATA, &mut self.data.name);
        }
        self.task.visit(visitor);
        if has_model {
            match self.task {
                // It takes several models under the same name.
                #[cfg(not(target_arch = "wasm32"))]
                Task::Report(_) => self.model.visit(&mut |setting, value| {
                    if setting.name != MODELS.name {
                        visitor(setting, value);
                    }
                }),
                _ => self.model.visit(visitor),
            }
            visitor(&THRESHOLD, &mut Threshold(&mut self.threshold_class, &mut self.threshold));
        }
        if has_model || self.task == Task::Train {
            self.model.training.visit(visitor);
        }
        if has_data {
            self.data.options.visit(visitor);
            self.data.draw.visit(visitor);
        }
    }
}

impl Task {
    /// The class, the label or the output that it names.
    pub(crate) fn target(&self) -> Option<&str> {
        match self {
            Self::Explain(explain)
            | Self::Map(MapTask { explain, .. })
            | Self::Compare(CompareTask { explain, .. }) => explain.target.as_deref(),
            #[cfg(not(target_arch = "wasm32"))]
            Self::Report(task) => task.explain.target.as_deref(),
            _ => None,
        }
    }

    /// Whether it can work on scans without having all of them in memory.
    pub(crate) fn reads_rows_in_turn(&self) -> bool {
        matches!(self, Self::Explain(_))
    }

    pub(crate) fn visit(&mut self, visitor: &mut Visitor) {
        let (explain, left_out): (_, &[Setting]) = match self {
            Self::Columns | Self::Data | Self::Train | Self::Values(_) => return,
            Self::Axioms(task) => return task.visit(visitor),
            Self::Boundary(task) => {
                task.visit(visitor);
                return task.search.visit(visitor);
            }
            Self::Explain(task) => (task, &[RECORD]),
            Self::Map(task) => {
                task.visit(visitor);
                (&mut task.explain, &[RECORD, SAMPLES, ROWS, IDS, SHARD, POINT, ATLAS, ATLAS_NAMES])
            }
            #[cfg(not(target_arch = "wasm32"))]
            Self::Report(task) => {
                task.visit(visitor);
                (&mut task.explain, &[RECORD, SHARD, POINT, PATH_POINTS])
            }
            Self::Compare(task) => {
                task.visit(visitor);
                (
                    &mut task.explain,
                    &[
                        RECORD,
                        SHARD,
                        POINT,
                        BASELINE,
                        BASELINE_POINT,
                        METHOD,
                        VIA_POINT,
                        PATH_POINTS,
                        ATLAS,
                        ATLAS_NAMES,
                    ],
                )
            }
        };
        let mut others = |setting: &'static Setting, value: &mut dyn Field| {
            if left_out.iter().all(|other| other.name != setting.name) {
                visitor(setting, value);
            }
        };
        explain.visit(&mut others);
        explain.search.visit(&mut others);
    }
}
