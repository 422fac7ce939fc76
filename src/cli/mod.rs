//! The command line: arguments, files, progress bars and the choice of device.

mod args;
mod device;
mod disk;
mod meter;
mod options;
mod reproduce;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use args::{Arguments, Command, Plan};
use clap::Parser;
use meter::Meter;

use crate::job::{Job, Output, Results, Step, Workspace};
use crate::report::{RowWriter, Spool};
use crate::{Error, Limits, Result, report};

const WELCOME: &str = "footpoint explains a neural classifier's prediction with Integrated Gradients,
from the nearest point of its decision boundary.

Try it on the built-in breast cancer table:
  footpoint explain --data cancer --rows 7
  footpoint explain --data cancer --out report.html

Then on your own:
  footpoint explain --data table.csv --label diagnosis --out report.html
  footpoint explain --data table.csv --label diagnosis --model model.onnx --out result.csv

footpoint --help lists the commands.
";

/// Runs the process's command line.
pub fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::Settings(_)) { 2 } else { 1 })
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    let (device, description) = device::open(arguments.device)?;
    let Some(command) = arguments.command else { return print(&format!("{WELCOME}\nDevice: {description}\n")) };
    if cfg!(feature = "cuda") {
        tell(&format!("Device: {description}"));
    }
    let Plan { request, out } = match command {
        Command::Job(command) => command.into_plan(arguments.seed)?,
        Command::Reproduce(reproducing) => return reproducing.run(arguments.seed, device),
    };
    if let Some((path, _)) = &out {
        disk::check_output(path, &request)?;
    }
    let job = Job::new(&Workspace::new(disk::Disk, device, Limits::NATIVE), request);
    let Some((path, format)) = out else { return print(&report::to_text(&with_progress(job, |_| Ok(()))?)) };
    let new_spool = || Box::new(disk::spool_beside(&path)) as Box<dyn Spool>;
    let mut rows = RowWriter::new(format, &new_spool);
    let job = if format.takes_batches() { job.in_batches() } else { job };
    let output = while_spooling(job, &mut rows, &path)?;
    disk::write_atomically(&path, |file| match &output {
        Output::Explanations(last) if format.takes_batches() => rows.finish(last, file).map_err(disk::failure),
        _ => report::write(&output, format, file),
    })?;
    tell(&format!("Wrote {}.", path.display()));
    Ok(())
}

/// Runs a job while another thread writes its rows away.
fn while_spooling(job: Job, rows: &mut RowWriter, path: &Path) -> Result<Output> {
    std::thread::scope(|scope| {
        let (sender, batches) = std::sync::mpsc::sync_channel::<Box<Results>>(1);
        let writer = scope.spawn(move || batches.iter().try_for_each(|batch| rows.push(&batch)));
        let output = with_progress(job, move |batch| sender.send(batch).map_err(disk::failure));
        // If the writer failed, its error is the cause of the job's.
        let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        written.map_err(|error| disk::failure(error).within(path.display())).and(output)
    })
}

fn with_progress(mut job: Job, mut take_rows: impl FnMut(Box<Results>) -> Result<()>) -> Result<Output> {
    let mut meter = Meter::new();
    loop {
        match job.step()? {
            Step::Progress(progress) => meter.show(progress),
            Step::Note(note) => meter.tell(&note.to_string()),
            Step::Rows(batch) => take_rows(batch)?,
            Step::Done(output) => return Ok(output),
        }
    }
}

/// A line on standard error. If that is closed, there is no one to tell.
fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// A reader that has closed the pipe has had enough, which is no failure.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::File(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}
