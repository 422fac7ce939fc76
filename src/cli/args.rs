//! The commands, and the request that each makes.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};

use super::device;
use super::options::{Attributing, Comparing, Explaining, ModelOptions, Reading, Searching, Training};
use crate::boundary::SearchSettings;
use crate::error::{bail, ensure};
use crate::job::{AxiomsTask, BoundaryTask, ExplainTask, MapTask, ModelSource, Request, Shard, Task, View};
use crate::report::Format;
use crate::{Error, Result, notation};

/// Explain a neural classifier with Integrated Gradients from the nearest point of its decision boundary
#[derive(Parser)]
#[command(name = "footpoint", version, max_term_width = 120)]
#[command(after_help = "Examples:
  footpoint explain --data cancer --baseline contrast --rows 7
  footpoint explain --data table.csv --label diagnosis --model model.onnx --baseline contrast --out report.html
  footpoint map --data spiral --row 0 --out spiral.svg")]
pub(super) struct Arguments {
    /// cpu, cuda or cuda:N [default: the GPU in a CUDA build]
    #[arg(long, global = true, help_heading = "General")]
    pub device: Option<device::Choice>,
    /// The key of all randomness: synthetic data, training and the search
    #[arg(long, global = true, value_name = "N", default_value_t = 0, help_heading = "General")]
    pub seed: u64,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args)]
pub(super) struct Data {
    /// cancer, cohort, custom, spiral, three, brain, shapes or shapes-fixed; or a .csv, .tsv, .npy or .npz file; or a folder of images
    #[arg(long, value_name = "NAME|FILE")]
    data: String,
}

#[derive(Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Job(Box<JobCommand>),
    /// Reproduce the paper on Informed Baseline Search: its table, figures and claims
    #[command(after_help = "Examples:
  footpoint reproduce --quick --out quick
  footpoint reproduce --out paper
  footpoint reproduce --only custom,spiral --out paper")]
    Reproduce(super::reproduce::Reproducing),
    /// Join the shards of explain into one result
    #[command(after_help = "Examples:
  footpoint explain --data table.csv --model model.onnx --shard 0/2 --out part-0.json
  footpoint explain --data table.csv --model model.onnx --shard 1/2 --out part-1.json
  footpoint merge part-*.json --out result.npz")]
    Merge(super::merge::Merging),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Examples:
  footpoint completions bash > ~/.local/share/bash-completion/completions/footpoint
  footpoint completions fish > ~/.config/fish/completions/footpoint.fish")]
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// The commands that are one job.
#[derive(Subcommand)]
pub(super) enum JobCommand {
    /// Write a data set to a file
    #[command(
        after_help = "Examples:\n  footpoint data spiral --seed 3 --out spiral.csv\n  footpoint data cancer --out cancer.npz"
    )]
    Data {
        /// cancer, cohort, custom, spiral, three, brain, shapes or shapes-fixed; or a file, to see how it is read
        name: String,
        /// A .csv or .npz file [default: a summary]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Train an MLP on a table, or a CNN on images
    #[command(after_help = "Examples:
  footpoint train --data cancer --out model.safetensors
  footpoint train --data table.csv --label diagnosis --hidden 64,32 --out model.safetensors")]
    Train {
        #[command(flatten)]
        data: Data,
        /// A .safetensors file
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        training: Training,
    },
    /// Sample the decision boundary by Informed Baseline Search
    #[command(after_help = "Examples:
  footpoint boundary --data spiral --count 10000 --out boundary.csv
  footpoint boundary --data custom --count 3 --record --out walks.json")]
    Boundary {
        #[command(flatten)]
        data: Data,
        /// A .json, .csv or .npz file [default: a summary]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Sample only this class's boundary
        #[arg(long, value_name = "CLASS", allow_negative_numbers = true)]
        against: Option<String>,
        /// Keep every step of every walk (.json)
        #[arg(long)]
        record: bool,
        #[command(flatten)]
        search: Searching,
        #[command(flatten)]
        model: ModelOptions,
        #[command(flatten)]
        reading: Reading,
    },
    /// Explain predictions, with Integrated Gradients or another method
    #[command(after_help = "Examples:
  footpoint explain --data cancer --rows 0,7
  footpoint explain --data cohort --baseline contrast --toward nearest:20 --rows 7
  footpoint explain --data cancer --baseline nearest --method shapley --out result.json
  footpoint explain --data table.csv --label diagnosis --model model.onnx --fix age --out report.html")]
    Explain {
        #[command(flatten)]
        data: Data,
        /// The rows to explain, from 0, as in 0,7,20-29 [default: all]
        #[arg(long, value_delimiter = ',', value_parser = notation::rows, conflicts_with = "samples")]
        rows: Option<Vec<RangeInclusive<usize>>>,
        /// Explain the rows of this file in place of the data's
        #[arg(long, value_name = "FILE")]
        samples: Option<String>,
        /// Explain this one point in place of any row
        #[arg(long, value_name = "VALUE,…", value_delimiter = ',', allow_hyphen_values = true, conflicts_with_all = ["rows", "samples"])]
        point: Option<Vec<f32>>,
        /// Explain only part I, from 0, of N equal parts of the rows, for `merge` to join (needs --model and .json)
        #[arg(long, value_name = "I/N", value_parser = notation::shard, requires = "model", conflicts_with = "point")]
        shard: Option<[usize; 2]>,
        /// A .json, .csv, .npz or .html file; an interrupted run resumes from FILE.partial [default: a summary]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Leave every single row out of the .html report
        #[arg(long)]
        aggregate: bool,
        #[command(flatten)]
        explaining: Explaining,
        #[command(flatten)]
        model: ModelOptions,
        #[command(flatten)]
        reading: Reading,
    },
    /// Draw the model's classes and boundary: on a plane, or by DeepView or UMAP
    #[command(after_help = "Examples:
  footpoint map --data spiral --regions --out spiral.svg
  footpoint map --data cancer --row 7 --out through-row-7.svg
  footpoint map --data cancer --features 'worst radius,worst texture' --out slice.svg
  footpoint map --data cancer --view deepview --out deepview.svg")]
    Map {
        #[command(flatten)]
        data: Data,
        /// How to flatten the data
        #[arg(long, value_enum, ignore_case = true, default_value = "plane")]
        view: View,
        /// Draw this row with its baseline; a plane passes through both
        #[arg(long, value_name = "N")]
        row: Option<usize>,
        /// Slice wide data along these two features
        #[arg(long, value_name = "ACROSS,UP", value_delimiter = ',')]
        features: Option<Vec<String>>,
        /// Also draw the network's linear regions
        #[arg(long)]
        regions: bool,
        /// The cells along each side of the background [default: 160 on a plane; for DeepView, by the model's size]
        #[arg(long, value_name = "N")]
        grid: Option<usize>,
        /// The rows and boundary samples that UMAP lays out [default: 480, and fewer for a large model]
        #[arg(long, value_name = "N")]
        points: Option<usize>,
        /// Keep the distances that UMAP laid out (.json)
        #[arg(long)]
        distances: bool,
        /// An .svg or .json file [default: a summary]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        explaining: Explaining,
        #[command(flatten)]
        model: ModelOptions,
        #[command(flatten)]
        reading: Reading,
    },
    /// Set baselines or methods side by side on your model
    #[command(after_help = "Examples:
  footpoint compare --data cancer
  footpoint compare --data cancer --methods all --out methods.html
  footpoint compare --data table.csv --model fold-1.onnx --other-models fold-2.onnx,fold-3.onnx --baselines optimal,mean")]
    Compare {
        #[command(flatten)]
        data: Data,
        /// The rows to explain, from 0, as in 0,7,20-29 [default: 100 at random, and fewer for a large model]
        #[arg(long, value_delimiter = ',', value_parser = notation::rows)]
        rows: Option<Vec<RangeInclusive<usize>>>,
        /// Take the rows from this file in place of the data
        #[arg(long, value_name = "FILE")]
        samples: Option<String>,
        /// An .html, .json or .csv file [default: the table]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        comparing: Comparing,
        #[command(flatten)]
        attributing: Attributing,
        #[command(flatten)]
        model: ModelOptions,
        #[command(flatten)]
        reading: Reading,
    },
    /// Check attribution methods against the six axioms
    #[command(after_help = "Examples:\n  footpoint axioms\n  footpoint axioms --methods ig,lrp:1e-6 --out axioms.json")]
    Axioms {
        /// The methods, as for explain [default: all]
        #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
        methods: Vec<String>,
        /// An .html or .json file [default: the table]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

/// The format that a file's ending names.
pub(super) fn format_of(path: &Path, task: &Task) -> Result<Format> {
    let formats = Format::for_task(task);
    let endings: Vec<&str> = formats.iter().map(|format| format.extension()).collect();
    match endings.iter().position(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))) {
        Some(index) => Ok(formats[index]),
        None => bail!(Settings, "--out {} must end in .{}", path.display(), endings.join(" or .")),
    }
}

/// A request, and where its output goes.
pub(super) struct Plan {
    pub request: Request,
    pub out: Option<(PathBuf, Format)>,
}

impl Plan {
    fn new(
        seed: u64,
        name: String,
        reading: Reading,
        model: Option<ModelOptions>,
        task: Task,
        out: Option<PathBuf>,
    ) -> Result<Self> {
        let (threshold_class, threshold) = model.as_ref().and_then(|model| model.threshold.clone()).unzip();
        let request = Request {
            seed,
            data: reading.into_source(name),
            model: model.map(ModelSource::from).unwrap_or_default(),
            threshold,
            threshold_class: threshold_class.flatten(),
            task,
        };
        Self::of(request, out)
    }

    fn of(request: Request, out: Option<PathBuf>) -> Result<Self> {
        let out = out.map(|path| format_of(&path, &request.task).map(|format| (path, format))).transpose()?;
        Ok(Self { request, out })
    }

    fn format(&self) -> Option<Format> {
        self.out.as_ref().map(|&(_, format)| format)
    }
}

impl JobCommand {
    pub fn into_plan(self, seed: u64) -> Result<Plan> {
        match self {
            Self::Data { name, out, reading } => Plan::new(seed, name, reading, None, Task::Data, out),
            Self::Train { data, out, reading, training } => {
                let mut plan = Plan::new(seed, data.data, reading, None, Task::Train, Some(out))?;
                plan.request.model.training = training.into();
                Ok(plan)
            }
            Self::Boundary { data, out, against, record, search, model, reading } => {
                let task = BoundaryTask { search: SearchSettings { record, ..search.into() }, against };
                let plan = Plan::new(seed, data.data, reading, Some(model), Task::Boundary(task), out)?;
                ensure!(!record || plan.format() == Some(Format::Json), Settings, "--record needs --out FILE.json");
                Ok(plan)
            }
            Self::Explain { data, rows, samples, point, shard, out, aggregate, explaining, model, reading } => {
                let mut plan = Plan::new(
                    seed,
                    data.data,
                    reading,
                    Some(model),
                    Task::Explain(ExplainTask {
                        rows,
                        samples,
                        point,
                        shard: shard.map(|[index, count]| Shard { index, count }),
                        ..explaining.try_into()?
                    }),
                    out,
                )?;
                let format = plan.format();
                if let Task::Explain(task) = &mut plan.request.task {
                    task.readings = !matches!(format, Some(Format::Csv | Format::Npz));
                    ensure!(
                        task.path_points.is_none() || matches!(format, Some(Format::Json | Format::Npz)),
                        Settings,
                        "--path-points needs --out FILE.json or FILE.npz"
                    );
                }
                ensure!(
                    shard.is_none() || format == Some(Format::Json),
                    Settings,
                    "--shard needs --out FILE.json; merge writes the other formats"
                );
                if aggregate {
                    ensure!(format == Some(Format::Html), Settings, "--aggregate needs --out FILE.html");
                    plan.out = plan.out.map(|(path, _)| (path, Format::AggregateHtml));
                }
                Ok(plan)
            }
            Self::Compare { data, rows, samples, out, comparing, attributing, model, reading } => {
                let task = comparing.into_task(ExplainTask { rows, samples, ..attributing.into() });
                Plan::new(seed, data.data, reading, Some(model), Task::Compare(task), out)
            }
            Self::Axioms { methods, out } => {
                Plan::of(Request { seed, ..Request::new("", Task::Axioms(AxiomsTask { methods })) }, out)
            }
            Self::Map {
                data,
                view,
                row,
                features,
                regions,
                grid,
                points,
                distances,
                out,
                explaining,
                model,
                reading,
            } => {
                let features = features
                    .map(|names| names.try_into().map_err(|_| Error::Settings("--features takes two names".into())))
                    .transpose()?;
                let explain = ExplainTask { rows: row.map(|row| vec![row..=row]), ..explaining.try_into()? };
                let needs_json = distances || explain.path_points.is_some();
                let plan = Plan::new(
                    seed,
                    data.data,
                    reading,
                    Some(model),
                    Task::Map(MapTask {
                        view,
                        points,
                        distances,
                        features,
                        explain,
                        grid: grid.or((view == View::Plane).then_some(160)),
                        regions,
                        ..MapTask::default()
                    }),
                    out,
                )?;
                let is_json = plan.format() == Some(Format::Json);
                ensure!(!needs_json || is_json, Settings, "--distances and --path-points need --out FILE.json");
                Ok(plan)
            }
        }
    }
}
