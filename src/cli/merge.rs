//! The `merge` command. It holds one part in memory at a time.

use std::path::{Path, PathBuf};

use clap::Args;

use super::journal::is_unfinished;
use super::terminal::{announce, tell};
use crate::disk::{Inputs, failure, folder_of, format_of, write_atomically};
use crate::error::{Result, ensure};
use crate::report::{Format, RowWriter, read_results};
use crate::results::{Merger, Results};
use crate::settings::{ExplainTask, Task};

#[derive(Args)]
pub(super) struct Merging {
    /// The .json files of all shards, in any order
    #[arg(required = true, value_name = "PART")]
    parts: Vec<PathBuf>,
    /// A .json, .csv, .npz or .html file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Leave every single row out of the .html report
    #[arg(long)]
    aggregate: bool,
}

fn read(part: &Path) -> Result<Results> {
    ensure!(
        !is_unfinished(part),
        File,
        "{}: its run has not finished; repeat its command to resume it",
        part.display()
    );
    std::fs::read(part)
        .map_err(failure)
        .and_then(|bytes| read_results(&bytes))
        .map_err(|error| error.within(part.display()))
}

impl Merging {
    pub fn run(self) -> Result<()> {
        let format = format_of(&self.out, &Task::Explain(ExplainTask::default()))?;
        ensure!(format != Format::Nifti, Settings, "shards write their maps themselves, with --out maps/");
        ensure!(!self.aggregate || format == Format::Html, Settings, "--aggregate needs --out FILE.html");
        let format = if self.aggregate { Format::AggregateHtml } else { format };
        let inputs = Inputs::default();
        self.parts.iter().for_each(|part| inputs.add(part));
        inputs.check_output(&self.out)?;

        let header = |part: &PathBuf| Ok((read(part)?.with_explanations(Vec::new()), part.display().to_string()));
        let headers = self.parts.iter().map(header).collect::<Result<Vec<_>>>()?;
        inputs.and_named_by(&headers[0].0.settings.request).spare(&self.out)?;
        let (mut merger, order) = Merger::new(&headers)?;
        let last_line = announce(&self.out);
        let unwritten = |error| failure(error).within(self.out.display());
        let mut rows = RowWriter::new(format, &headers[0].0, 0, |_| tempfile::tempfile_in(folder_of(&self.out)))
            .map_err(unwritten)?;
        for path in order.into_iter().map(|place| &self.parts[place]) {
            let part = read(path)?;
            merger.add(&part).map_err(|error| error.within(path.display()))?;
            rows.push(&part).map_err(unwritten)?;
        }
        let whole = merger.finish();
        whole.notes.iter().filter(|note| note.is_warning).for_each(|note| tell(&note.to_string()));
        write_atomically(&self.out, |file| rows.finish(&whole, file).map_err(failure))?;
        tell(&last_line);
        Ok(())
    }
}
