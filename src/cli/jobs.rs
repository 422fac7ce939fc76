//! The commands that are one job: their flags are their task's settings, and where the output goes.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::flags::{flags, read_all};
use crate::disk::{folder, format_of, maps, refuse_shadowed};
use crate::error::{Result, ensure};
use crate::report::Format;
use crate::settings::{
    AGGREGATE, BASELINE, BASELINE_POINT, DATA, IDS, MODEL, MODELS, OUT, POINT, RESULTS, ROWS, SAMPLES, SHARD, *,
};

const ROW: &str = "row";

struct JobCommand {
    name: &'static str,
    task: fn() -> Task,
    about: &'static str,
    /// The help of `--out`.
    out: &'static str,
    examples: &'static [&'static str],
}

const COMMANDS: [JobCommand; 8] = [
    JobCommand {
        name: "data",
        task: || Task::Data,
        about: "Write a data set to a file, or show how a file is read",
        out: "A .csv or .npz file. Without it, a summary is printed.",
        examples: &["spiral --seed 3 --out spiral.csv", "cancer --out cancer.npz"],
    },
    JobCommand {
        name: "train",
        task: || Task::Train,
        about: "Train an MLP on a table, or a CNN on images",
        out: "A .safetensors file.",
        examples: &[
            "--data cancer --out model.safetensors",
            "--data table.csv --label diagnosis --hidden 64,32 --out model.safetensors",
        ],
    },
    JobCommand {
        name: "boundary",
        task: || Task::Boundary(BoundaryTask::default()),
        about: "Sample the decision boundary by Informed Baseline Search",
        out: "A .json, .csv or .npz file. Without it, a summary is printed.",
        examples: &[
            "--data spiral --count 10000 --out boundary.csv",
            "--data custom --count 3 --record --out walks.json",
        ],
    },
    JobCommand {
        name: "explain",
        task: || Task::Explain(ExplainTask::default()),
        about: "Explain predictions, with Integrated Gradients or another method",
        out: "A .json, .csv, .npz or .html file or, for scans, a .nii.gz file or a folder such as maps/. An interrupted run resumes from FILE.partial. Without it, a summary is printed.",
        examples: &[
            "--data cancer --rows 0,7",
            "--data cohort --toward nearest:20 --rows 7",
            "--data cancer --baseline nearest --method shapley --out result.json",
            "--data table.csv --label diagnosis --model model.onnx --fix age --out report.html",
            "--data scans --model model.onnx --mask brain.nii.gz --out maps/",
        ],
    },
    JobCommand {
        name: "report",
        task: || Task::Report(ReportTask::default()),
        about: "Make the figures and tables for a paper, from a model or from saved results",
        out: "An .html or .json file, a .csv file for the importance alone, or a folder for each figure as SVG and each table as CSV. Without it, a summary is printed.",
        examples: &[
            "--data cohort --by sex --out report.html",
            "--data table.csv --label diagnosis --id patient --model model.onnx --ids P0042 --out figures",
            "--data table.csv --model fold-1.onnx fold-2.onnx fold-3.onnx --fold fold --out report.html",
            "result.json --aggregate --out report.html",
        ],
    },
    JobCommand {
        name: "map",
        task: || Task::Map(MapTask::default()),
        about: "Draw the model's classes and boundary: on a plane, or by DeepView or UMAP",
        out: "An .svg or .json file. Without it, a summary is printed.",
        examples: &[
            "--data spiral --regions --out spiral.svg",
            "--data cancer --row 7 --out through-row-7.svg",
            "--data cancer --features 'worst radius,worst texture' --out slice.svg",
            "--data cancer --view deepview --out deepview.svg",
        ],
    },
    JobCommand {
        name: "compare",
        task: || Task::Compare(CompareTask::default()),
        about: "Set baselines or methods side by side on your model",
        out: "An .html, .json or .csv file. Without it, the table is printed.",
        examples: &[
            "--data cancer",
            "--data cancer --methods all --out methods.html",
            "--data table.csv --model fold-1.onnx --other-models fold-2.onnx,fold-3.onnx --baselines contrast,mean",
        ],
    },
    JobCommand {
        name: "axioms",
        task: || Task::Axioms(AxiomsTask::default()),
        about: "Check attribution methods against the six axioms",
        out: "An .html or .json file. Without it, the table is printed.",
        examples: &["", "--methods ig,lrp:1e-6 --out axioms.json"],
    },
];

pub(super) fn commands() -> impl Iterator<Item = Command> {
    COMMANDS.iter().enumerate().map(|(place, JobCommand { name, task, about, out, examples })| {
        let mut request = Request::new("", task());
        let out = Arg::new(OUT.name)
            .long(OUT.name)
            .value_name(OUT.placeholder)
            .value_parser(value_parser!(PathBuf))
            .help(out);
        let examples: String = examples.iter().map(|example| format!("\n  footpoint {name} {example}")).collect();
        let command = Command::new(name).about(about).after_help(format!("Examples:{examples}")).display_order(place);
        with_particulars(command.args(flags(&mut request)).arg(out), &request.task)
    })
}

/// What only the command line has: its own few flags, and the ones that exclude each other.
fn with_particulars(command: Command, task: &Task) -> Command {
    let one_baseline = |arg: Arg| arg.conflicts_with(BASELINE.name);
    match task {
        Task::Data => command.mut_arg(DATA.name, |arg| arg.long(None)),
        Task::Train => command.mut_arg(OUT.name, |arg| arg.required(true)),
        Task::Explain(_) => command
            .arg(
                Arg::new(AGGREGATE.name)
                    .long(AGGREGATE.name)
                    .action(ArgAction::SetTrue)
                    .help("Leaves every single row out of the .html report."),
            )
            .mut_arg(ROWS.name, |arg| arg.conflicts_with_all([SAMPLES.name, POINT.name]))
            .mut_arg(POINT.name, |arg| arg.conflicts_with_all([SAMPLES.name, IDS.name, SHARD.name]))
            .mut_arg(SHARD.name, |arg| arg.requires(MODEL.name))
            .mut_arg(BASELINE_POINT.name, one_baseline),
        Task::Report(_) => command
            .mut_arg(RESULTS.name, |arg| arg.long(None).value_name("RESULT").value_delimiter(None).num_args(1..))
            .mut_arg(DATA.name, |arg| arg.required(false).required_unless_present(RESULTS.name))
            .mut_arg(MODELS.name, |arg| arg.num_args(1..))
            .mut_arg(IDS.name, |arg| {
                arg.help("The rows to show one by one, by their ids. The rest of the report covers all rows.")
            })
            .mut_arg(ROWS.name, |arg| arg.conflicts_with(SAMPLES.name))
            .mut_arg(BASELINE_POINT.name, one_baseline),
        Task::Map(_) => command
            .arg(
                Arg::new(ROW)
                    .long(ROW)
                    .value_name("N")
                    .value_parser(value_parser!(usize))
                    .help("Draws this row with its baseline. A plane passes through both."),
            )
            .mut_arg(BASELINE_POINT.name, one_baseline),
        Task::Columns | Task::Values(_) | Task::Boundary(_) | Task::Compare(_) | Task::Axioms(_) => command,
    }
}

/// A request, and where its output goes.
pub(super) struct Order {
    pub request: Request,
    pub out: Option<(PathBuf, Format)>,
    /// The folder for scans' maps, in which `out` is their table.
    pub maps: Option<PathBuf>,
    /// A report's, in place of a file.
    pub folder: Option<PathBuf>,
}

/// `None` if the command of this name is no job.
pub(super) fn order(name: &str, matches: &ArgMatches, seed: u64) -> Result<Option<Order>> {
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else { return Ok(None) };
    let mut request = Request { seed, ..Request::new("", (command.task)()) };
    read_all(matches, &mut request)?;
    refuse_shadowed(&request.data.name)?;

    let (mut path, mut maps) = (matches.get_one::<PathBuf>(OUT.name), None);
    let table;
    if let (Task::Explain(task), Some(folder)) = (&request.task, path.filter(|path| maps::is_meant(path))) {
        table = maps::table_in(folder, task.shard);
        (path, maps) = (Some(&table), Some(folder.clone()));
    }
    let folder = path.take_if(|path| matches!(request.task, Task::Report(_)) && folder::is_meant(path)).cloned();
    let mut format = path.map(|path| format_of(path, &request.task)).transpose()?;
    let is_json = format == Some(Format::Json);
    match &mut request.task {
        Task::Boundary(task) => {
            ensure!(!task.search.record || is_json, Settings, "--record needs --out FILE.json");
        }
        Task::Explain(task) => {
            task.settle_baseline(matches.contains_id(BASELINE.name))?;
            task.readings = !matches!(format, Some(Format::Csv | Format::Npz | Format::Nifti));
            task.for_summaries = matches!(format, Some(Format::Csv | Format::Nifti)).then_some(false);
            task.most_maps = maps.as_ref().map(|_| usize::MAX).or((format == Some(Format::Nifti)).then_some(1));
            let has_room = task.path_points.is_none() || is_json || format == Some(Format::Npz);
            ensure!(has_room, Settings, "--path-points needs --out FILE.json or FILE.npz");
            ensure!(
                task.shard.is_none() || is_json || maps.is_some(),
                Settings,
                "--shard needs --out FILE.json or, for scans, a folder; merge writes the other formats"
            );
            if matches.get_flag(AGGREGATE.name) {
                ensure!(format == Some(Format::Html), Settings, "--aggregate needs --out FILE.html");
                format = Some(Format::AggregateHtml);
            }
        }
        Task::Report(task) => task.explain.settle_baseline(matches.contains_id(BASELINE.name))?,
        Task::Map(task) => {
            task.explain.settle_baseline(matches.contains_id(BASELINE.name))?;
            task.explain.rows = matches.get_one(ROW).map(|&row| vec![row..=row]);
            task.grid = task.grid.or((task.view == View::Plane).then_some(160));
            let needs_json = task.distances || task.explain.path_points.is_some();
            ensure!(!needs_json || is_json, Settings, "--distances and --path-points need --out FILE.json");
        }
        Task::Columns | Task::Data | Task::Train | Task::Values(_) | Task::Compare(_) | Task::Axioms(_) => {}
    }
    Ok(Some(Order { request, out: path.cloned().zip(format), maps, folder }))
}
