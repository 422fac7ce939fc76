//! A folder of NIfTI maps, with a table of its scans. That table is the run's output, and so has its checkpoint.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{failure, write_atomically};
use crate::Result;
use crate::job::{Request, Results, Shard, Task};
use crate::message::{bail, ensure};
use crate::report::scans::maps;
use crate::settings::OUT;

/// Whether `--out` names a folder. One that does not exist yet needs a slash, so that a forgotten ending is no folder.
pub(crate) fn is_meant(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Each shard has its own, so that all can write to one folder at the same time.
pub(crate) fn table_in(folder: &Path, shard: Option<Shard>) -> PathBuf {
    folder.join(shard.map_or("scans.csv".into(), |Shard { index, count }| format!("scans-{index}-of-{count}.csv")))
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
        let (samples, is_shared) = match &request.task {
            Task::Explain(task) => (task.samples.as_ref(), task.shard.is_some()),
            _ => (None, false),
        };
        let (folder, real) = (Self { path, is_new: is_new && !is_shared }, path.canonicalize().map_err(failure)?);
        for input in [&request.data.name].into_iter().chain(samples) {
            ensure!(
                !Path::new(input).canonicalize().is_ok_and(|input| real.starts_with(input)),
                Settings,
                "{} lies in {input}, where the next run would take the maps for scans",
                OUT.is(path.display())
            );
        }
        Ok(folder)
    }

    /// An earlier map of a scan that now has none is removed, since it could pass for this run's.
    pub fn write(&self, results: &Results) -> Result<()> {
        let Some(space) = &results.space else {
            bail!(Settings, "a folder holds NIfTI maps, and these rows are no scans")
        };
        for one in &results.explanations {
            for (name, bytes) in maps(results, space, one).map_err(failure)? {
                let path = self.path.join(name);
                match bytes {
                    Some(bytes) => write_atomically(&path, |mut file| {
                        file.write_all(&bytes).and_then(|()| file.flush()).map_err(failure)
                    })?,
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
