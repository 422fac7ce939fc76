//! A report as a folder of figures and tables.

use std::io::Write;
use std::path::Path;

use super::{check_output, failure, write_atomically};
use crate::Result;
use crate::job::{Report, Request};
use crate::message::ensure;
use crate::report::{CONTENTS, CONTENTS_TITLE, files};

/// Whether `--out` names a folder, which need not exist yet.
pub(crate) fn is_meant(path: &Path) -> bool {
    path.is_dir() || path.extension().is_none() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Fails now if the folder could not be written after the work.
pub(crate) fn check(folder: &Path, request: &Request) -> Result<()> {
    if folder.is_dir() {
        check_output(&folder.join(CONTENTS), request)?;
        return earlier_files(folder).map(drop);
    }
    ensure!(!folder.exists(), File, "{} is a file, and no folder", folder.display());
    check_output(folder, request)?;
    Ok(())
}

/// The figures and tables that an earlier report in this folder lists as its own.
fn earlier_files(folder: &Path) -> Result<Vec<String>> {
    let path = folder.join(CONTENTS);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let contents = std::fs::read_to_string(&path).unwrap_or_default();
    ensure!(contents.starts_with(CONTENTS_TITLE), File, "{} is not a report's, and would be replaced", path.display());
    let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let names = contents.lines().filter_map(|line| Some(line.split_once(": ")?.0)).filter(is_plain);
    Ok(names
        .filter(|name| [".svg", ".csv", ".nii.gz"].iter().any(|ending| name.ends_with(ending)))
        .map(str::to_owned)
        .collect())
}

/// What is left of an earlier report goes, since it could pass for this one's, or hold rows that this one leaves out.
pub(crate) fn write(folder: &Path, report: &Report, request: &Request) -> Result<()> {
    let (files, earlier) = (files(report)?, earlier_files(folder)?);
    std::fs::create_dir_all(folder).map_err(|error| failure(error).within(folder.display()))?;
    for name in files.iter().map(|(name, _)| name).chain(&earlier) {
        check_output(&folder.join(name), request)?;
    }
    for path in earlier.iter().map(|name| folder.join(name)).filter(|path| path.exists()) {
        std::fs::remove_file(&path).map_err(|error| failure(error).within(path.display()))?;
    }
    files.iter().try_for_each(|(name, bytes)| {
        write_atomically(&folder.join(name), |mut file| {
            file.write_all(bytes).and_then(|()| file.flush()).map_err(failure)
        })
    })
}
