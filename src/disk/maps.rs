//! A folder of NIfTI maps, with a table of its scans. That table is the run's output, and so has its checkpoint.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Inputs;
use super::checksums::{Checksums, ensure_own};
use super::io::{failure, write_bytes};
use crate::data::scans::is_written_map;
use crate::error::{Result, bail, ensure};
use crate::report::scans::{MAP_KINDS, map_name, maps};
use crate::results::Results;
use crate::settings::{OUT, Request, Shard, Task};

/// The ending of the file that vouches for a table.
const CHECKSUM: &str = "sha256";

/// Whether `--out` names a folder. One that does not exist yet needs a slash, so that a forgotten ending is no folder.
pub(crate) fn is_meant(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Each shard has its own, so that all can write to one folder at the same time.
pub(crate) fn table_in(folder: &Path, shard: Option<Shard>) -> PathBuf {
    folder.join(shard.map_or("scans.csv".into(), |Shard { index, count }| format!("scans-{index}-of-{count}.csv")))
}

/// Fails if a map whose name begins like this would replace an input, or any file but an unchanged map of footpoint's.
pub(crate) fn check(folder: &Path, stems: &[String], inputs: &Inputs) -> Result<()> {
    let paths = stems.par_iter().flat_map_iter(|stem| MAP_KINDS.map(|kind| folder.join(map_name(stem, kind))));
    paths.filter(|path| path.symlink_metadata().is_ok()).try_for_each(|path| {
        inputs.spare(&path)?;
        ensure_own(File::open(&path).is_ok_and(|file| is_written_map(BufReader::new(file))), &path)
    })
}

fn name_of(table: &Path) -> String {
    table.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Lets a later run tell that a finished table is unchanged.
pub(crate) fn vouch_for(table: &Path) -> Result<()> {
    let mut written = Checksums::default();
    written.add(&name_of(table), &std::fs::read(table).map_err(|error| failure(error).within(table.display()))?);
    write_bytes(&table.with_added_extension(CHECKSUM), written.to_string().as_bytes())
}

/// The rows in a finished table that lack one of their maps.
pub(crate) fn rows_without_maps(table: &Path, results: &Results) -> Result<Vec<usize>> {
    #[derive(serde::Deserialize)]
    struct Line {
        row: usize,
        /// Empty for a scan without an explanation.
        map: String,
    }
    let is_due = [true, results.method().takes_baseline(), results.has_equal_shares];
    let kinds = || MAP_KINDS.into_iter().zip(is_due).filter_map(|(kind, is_due)| is_due.then_some(kind));
    let mut rows = Vec::new();
    for line in csv::Reader::from_path(table).map_err(failure)?.deserialize() {
        let Line { row, map } = line.map_err(failure)?;
        let is_missing = |kind| !table.with_file_name(map_name(&map, kind)).exists();
        if !map.is_empty() && rows.last() != Some(&row) && kinds().any(is_missing) {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// A folder for maps. If this made it and it stays empty, it is removed again.
pub(crate) struct MapFolder<'a> {
    path: &'a Path,
    is_new: bool,
}

impl<'a> MapFolder<'a> {
    pub fn open(path: &'a Path, request: &Request) -> Result<Self> {
        let is_new = !path.is_dir();
        if let Err(error) = std::fs::create_dir(path)
            && !path.is_dir()
        {
            bail!(File, "the folder {} cannot be made: {}", path.display(), error.kind());
        }
        let (samples, shard) = match &request.task {
            Task::Explain(task) => (task.samples.as_ref(), task.shard),
            _ => (None, None),
        };
        let (folder, real) = (Self { path, is_new: is_new && shard.is_none() }, path.canonicalize().map_err(failure)?);
        for input in [&request.data.name].into_iter().chain(samples) {
            ensure!(
                !Path::new(input).canonicalize().is_ok_and(|input| real.starts_with(input)),
                Settings,
                [OUT.is(path.display()), " lies in {input}, where the next run would take the maps for scans"]
            );
        }
        let table = table_in(path, shard);
        let written = std::fs::read_to_string(table.with_added_extension(CHECKSUM)).unwrap_or_default();
        Checksums::parse(&written).check(path, &name_of(&table))?;
        Ok(folder)
    }

    /// An earlier map of a scan that now has none is removed, since it could pass for this run's.
    pub fn write(&self, results: &Results) -> Result<()> {
        let Some(scan) = &results.scan() else {
            bail!(Settings, "a folder holds NIfTI maps, and these rows are no scans")
        };
        for one in &results.explanations {
            for (name, bytes) in maps(results, scan, one).map_err(failure)? {
                let path = self.path.join(name);
                match bytes {
                    Some(bytes) => write_bytes(&path, &bytes)?,
                    None if path.exists() => {
                        std::fs::remove_file(&path).map_err(|error| failure(error).within(path.display()))?;
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }
}

impl Drop for MapFolder<'_> {
    fn drop(&mut self) {
        if self.is_new {
            drop(std::fs::remove_dir(self.path));
        }
    }
}
