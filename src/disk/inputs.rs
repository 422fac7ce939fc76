//! The files that a run reads, none of which an output may replace.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::io::{folder_of, list, read, temporary_in};
use crate::Limits;
use crate::data::scans::is_scan;
use crate::data::{Builtin, ReadOptions, TextTable, is_image};
use crate::error::{Result, ensure};
use crate::settings::{DATA, OUT, Request, SAMPLES};

/// Files by their real paths, so that no link or other spelling hides one. Clones share them.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<HashSet<PathBuf>>>);

impl Inputs {
    fn paths(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, path: impl AsRef<Path>) {
        self.paths().extend(path.as_ref().canonicalize());
    }

    /// These and the files that a request names, for a check before it has run or after its result was stored.
    pub(crate) fn and_named_by(&self, request: &Request) -> Self {
        let all = Self(Arc::new(Mutex::new(self.paths().clone())));
        all.add_named_by(request);
        all
    }

    pub(super) fn add_named_by(&self, request: &Request) {
        request.clone().visit(&mut |setting, value| {
            for name in value.items().into_iter().filter(|_| setting.names_files()) {
                if [DATA.name, SAMPLES.name].contains(&setting.name) {
                    members(&name, &request.data.options).into_iter().flatten().for_each(|member| self.add(member));
                }
                self.add(name);
            }
        });
    }

    /// Fails if the file is one of them.
    pub(crate) fn spare(&self, path: &Path) -> Result<()> {
        let is_input = path.is_file() && path.canonicalize().is_ok_and(|real| self.paths().contains(&real));
        ensure!(!is_input, Settings, [OUT.is(path.display()), " would replace an input"]);
        Ok(())
    }

    /// Fails now if the output could not be written after the work, or would replace one of them.
    pub(crate) fn check_output(&self, path: &Path) -> Result<()> {
        self.spare(path)?;
        ensure!(!path.is_dir(), File, "{} is a folder", path.display());
        temporary_in(folder_of(path), path).map(drop)
    }
}

/// The images and scans in a folder, or those that a table lists. A fault in either is the run's to report.
fn members(name: &str, options: &ReadOptions) -> Option<Vec<PathBuf>> {
    let (path, limits) = (Path::new(name), &Limits::NATIVE);
    if let Some(all) = list(name, limits).ok()? {
        return Some(all.iter().filter(|own| is_scan(own) || is_image(own)).map(|own| path.join(own)).collect());
    }
    // A pipe can be read only once.
    let column = options.files.as_ref().filter(|_| path.is_file())?;
    let table = TextTable::parse_beside_data(&read(path, limits).ok()?, options, limits).ok()?;
    Some(
        table
            .listing(column, options, true)
            .ok()?
            .paths
            .iter()
            .flatten()
            .map(|own| folder_of(path).join(own))
            .collect(),
    )
}

/// A built-in set must not be taken in silence for the user's own data of that name.
pub(crate) fn refuse_shadowed(name: &str) -> Result<()> {
    let has_rows =
        || Path::new(name).is_file() || members(name, &ReadOptions::default()).is_some_and(|files| !files.is_empty());
    ensure!(
        Builtin::named(name).is_none() || !has_rows(),
        Settings,
        ["{name} names both a built-in set and your own data in this folder"],
        ["For your own, use ", DATA.is(format!("./{name}"))],
        ["For the built-in set, work in another folder"]
    );
    Ok(())
}
