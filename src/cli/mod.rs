//! The command line: arguments, checkpoints, progress bars and the choice of device.

mod args;
mod device;
mod flags;
mod inspect;
mod interrupt;
mod jobs;
mod journal;
mod merge;
mod meter;
mod reproduce;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use args::{Arguments, OtherCommand};
use clap::{ArgMatches, FromArgMatches};
use interrupt::on_ctrl_c;
use jobs::Order;
use journal::Journal;
use meter::Meter;
use terminal::{announce, print, tell};

use crate::disk::maps::{MapFolder, rows_without_maps, vouch_for};
use crate::disk::{Disk, Inputs, folder};
use crate::error::{Error, Result};
use crate::job::{Job, Step, Workspace};
use crate::report::Format;
use crate::results::{Output, Results, Tally};
use crate::settings::{Request, SEED, Task};
use crate::{Limits, disk, report};

const WELCOME: &str = "footpoint explains a neural classifier's prediction with Integrated Gradients,
from a point of its decision boundary.

Try it on the built-in breast cancer table. The first shows a row's own reasons,
and the second what the model is most sensitive to near that row:
  footpoint explain --data cancer --rows 7
  footpoint explain --data cancer --baseline optimal --rows 7

Then on your own:
  footpoint report --data table.csv --label diagnosis --out report.html
  footpoint explain --data table.csv --label diagnosis --model model.onnx --out result.csv

footpoint --help lists the commands.
";

/// Runs the process's command line.
pub fn main() -> ExitCode {
    run_line(std::env::args_os()).into()
}

/// Runs a command line, whose first word is the program's name. Gives the exit status.
pub fn run_line(words: impl IntoIterator<Item = OsString>) -> u8 {
    match run(&args::command().get_matches_from(words)) {
        Ok(()) => 0,
        Err(error) => {
            tell(&format!("error: {error}"));
            if matches!(error, Error::Settings(_)) { 2 } else { 1 }
        }
    }
}

fn run(matches: &ArgMatches) -> Result<()> {
    let (arguments, mut seed) = (Arguments::from_arg_matches(matches).unwrap_or_else(|error| error.exit()), 0_u64);
    flags::read(matches, &SEED, &mut seed)?;
    let open_device = || {
        let (device, description) = device::open(arguments.device)?;
        if cfg!(feature = "cuda") {
            tell(&format!("Device: {description}"));
        }
        Ok::<_, Error>(device)
    };
    if let Some((name, matches)) = matches.subcommand()
        && let Some(order) = jobs::order(name, matches, seed)?
    {
        return run_job(order, open_device()?);
    }
    match arguments.command {
        None => print(&format!("{WELCOME}\nDevice: {}\n", device::open(arguments.device)?.1)),
        Some(OtherCommand::Reproduce(reproducing)) => {
            on_ctrl_c(|| "Repeat the same command to resume after the last finished fold.".into());
            reproducing.run(seed, open_device()?)
        }
        Some(OtherCommand::Model(inspecting)) => inspecting.run(),
        Some(OtherCommand::Merge(merging)) => merging.run(),
        Some(OtherCommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut args::command(), "footpoint", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

fn run_job(Order { request, out, maps, folder }: Order, device: candle_core::Device) -> Result<()> {
    let inputs = Inputs::default().and_named_by(&request);
    let outputs = Vec::from_iter(out.iter().map(|(path, _)| path.clone()));
    let mut disk = Disk { inputs: inputs.clone(), outputs, maps: maps.clone() };
    let maps = maps.as_ref().map(|path| MapFolder::open(path, &request)).transpose()?;
    let write_maps = |results: &Results| maps.iter().try_for_each(|folder| folder.write(results));
    out.iter().try_for_each(|(path, _)| inputs.check_output(path))?;
    if let Some(path) = &folder {
        disk.outputs = folder::check(path, &inputs)?.iter().map(|name| path.join(name)).collect();
    }
    let is_explaining = matches!(request.task, Task::Explain(_));
    let path = out.as_ref().map(|(path, _)| path.clone());
    on_ctrl_c(move || match &path {
        Some(path) if is_explaining => journal::how_to_resume(path),
        None if is_explaining => "Nothing is kept. With --out FILE, an interrupted run can be resumed.".into(),
        _ => "This command keeps no checkpoint, so repeating it starts afresh.".into(),
    });
    let workspace = Workspace::new(disk, device, Limits::NATIVE);
    let mut job = Job::new(&workspace, request.clone());
    if let Some(path) = folder {
        if let Output::Report(report) = with_progress(job, |_| Ok(()))? {
            folder::write(&path, crate::report::files(&report)?, &inputs)?;
        }
        tell(&format!("Wrote the folder {}. Its {} lists the figures and tables.", path.display(), report::CONTENTS));
        return Ok(());
    }
    let Some((path, format)) = out else {
        let mut text = report::text::RunningText::default();
        let output = with_progress(if is_explaining { job.in_batches() } else { job }, |(mut batch, _)| {
            text.take(&mut batch);
            Ok(())
        })?;
        return print(&text.finish(output));
    };
    let last_line = announce(&path);
    let write = |output: &Output| disk::write_atomically(&path, |file| report::write(output, format, file));
    if is_explaining {
        job = if format == Format::Npz { job.in_arrays() } else { job };
        let (mut journal, checkpoint) = Journal::open(&path, format)?;
        let resumed = checkpoint.as_ref().filter(|_| maps.is_some()).map(|checkpoint| checkpoint.results.clone());
        if let Some(checkpoint) = checkpoint {
            if checkpoint.results.has_unequal_shares() {
                match journal.set_aside(&checkpoint)? {}
            }
            tell(&checkpoint.greeting());
            job = job.resuming(checkpoint.results, checkpoint.tally);
        }
        // A checkpoint counts only scans whose maps are there.
        let keep = |(batch, tally): CountedRows| write_maps(&batch).and_then(|()| journal.push(&batch, tally));
        let output = while_writing(job.in_batches(), keep)?;
        if let Output::Explanations(last) = &output {
            write_maps(last)?;
        }
        match output {
            Output::Explanations(last) if journal.holds_rows() => journal.finish(&last)?,
            all => write(&all)?,
        }
        maps.iter().try_for_each(|_| vouch_for(&path))?;
        if let Some(results) = resumed {
            restore_maps(&workspace, request, &rows_without_maps(&path, &results)?, write_maps)?;
        }
    } else {
        write(&with_progress(job, |_| Ok(()))?)?;
    }
    tell(&last_line);
    maps.iter().for_each(|_| tell("Each scan's maps lie beside it."));
    Ok(())
}

/// Explains the scans again whose maps were deleted while the run stood still.
fn restore_maps(
    workspace: &Workspace,
    mut request: Request,
    rows: &[usize],
    write: impl Fn(&Results) -> Result<()>,
) -> Result<()> {
    let (Task::Explain(task), [_, ..]) = (&mut request.task, rows) else { return Ok(()) };
    tell(&format!("The maps of {} are gone, and are made again.", crate::words::counted(rows.len(), "finished scan")));
    (task.rows, task.ids, task.shard) = (Some(rows.iter().map(|&row| row..=row).collect()), Vec::new(), None);
    match with_progress(Job::new(workspace, request).in_batches(), |(batch, _)| write(&batch))? {
        Output::Explanations(last) => write(&last),
        _ => Ok(()),
    }
}

/// Some rows, with the tally of all up to their last.
type CountedRows = (Box<Results>, Tally);

/// Runs a job while another thread writes its rows away.
fn while_writing(job: Job, keep: impl FnMut(CountedRows) -> Result<()> + Send) -> Result<Output> {
    std::thread::scope(|scope| {
        let (sender, batches) = std::sync::mpsc::sync_channel::<CountedRows>(1);
        let writer = scope.spawn(move || batches.iter().try_for_each(keep));
        let output = with_progress(job, move |batch| sender.send(batch).map_err(disk::failure));
        // If the writer failed, its error is the cause of the job's.
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(output)
    })
}

fn with_progress(job: Job, mut take_rows: impl FnMut(CountedRows) -> Result<()>) -> Result<Output> {
    let mut meter = Meter::new();
    let mut job = job.telling(meter.forecaster());
    loop {
        match job.step()? {
            Step::Progress(progress) => meter.show(progress),
            Step::Note(note) => meter.tell(&note.to_string()),
            Step::Rows(batch) => take_rows((batch, job.tally()))?,
            Step::Done(output) => return Ok(output),
        }
    }
}
