//! A report as a folder of figures and tables.

use std::path::Path;

use super::Inputs;
use super::checksums::{Checksums, ensure_own, sha256};
use super::io::{TEMPORARY, failure, write_bytes};
use crate::error::{Result, ensure};
use crate::report::{CONTENTS, may_hold};

/// In the list of contents, the checksums follow this.
const HEADING: &str = "\nChecksums (SHA-256), so that footpoint replaces only its own files\n\n";

/// Whether `--out` names a folder, which need not exist yet.
pub(crate) fn is_meant(path: &Path) -> bool {
    path.is_dir() || path.extension().is_none() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Fails now if the folder could not be written after the work. Gives the files of an earlier report there.
pub(crate) fn check(folder: &Path, inputs: &Inputs) -> Result<Vec<String>> {
    if !folder.is_dir() {
        ensure!(!folder.exists(), File, "{} is a file, and no folder", folder.display());
        inputs.check_output(folder)?;
        return Ok(Vec::new());
    }
    let (contents, mut own) = (folder.join(CONTENTS), Vec::new());
    inputs.check_output(&contents)?;
    let earlier = match contents.symlink_metadata() {
        Ok(_) => {
            let found = std::fs::read_to_string(&contents).ok().and_then(|text| unsealed(&text));
            ensure_own(found.is_some(), &contents).map(|()| found.unwrap_or_default())?
        }
        Err(_) => Checksums::default(),
    };
    let entries = std::fs::read_dir(folder).map_err(|error| failure(error).within(folder.display()))?;
    for name in entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
        if name != CONTENTS && may_hold(&name) {
            inputs.spare(&folder.join(&name))?;
            earlier.check(folder, &name)?;
            own.push(name);
        }
    }
    Ok(own)
}

/// The last line vouches for all above it, so that no line can be added.
fn seal(text: &str) -> String {
    format!("{text}{}  (the lines above)\n", sha256(text.as_bytes()))
}

fn unsealed(text: &str) -> Option<Checksums> {
    let above = &text[..=text.trim_end().rfind('\n')?];
    (seal(above) == text).then_some(Checksums::parse(above.rsplit_once(HEADING)?.1))
}

/// An earlier report stays whole until all new files are on the disk. What is left of it then goes, since it could
/// pass for this one's, or hold rows that this one leaves out.
pub(crate) fn write(folder: &Path, mut files: Vec<(String, Vec<u8>)>, inputs: &Inputs) -> Result<()> {
    let mut checksums = Checksums::default();
    let (_, captions) = files.remove(0);
    files.iter().for_each(|(name, bytes)| checksums.add(name, bytes));
    let contents = seal(&format!("{}{HEADING}{checksums}", String::from_utf8_lossy(&captions)));
    files.push((CONTENTS.into(), contents.into()));

    let (earlier, is_new) = (check(folder, inputs)?, !folder.exists());
    let unwritten = |error| failure(error).within(folder.display());
    let replace = || {
        std::fs::create_dir_all(folder).map_err(unwritten)?;
        let waiting = tempfile::Builder::new().prefix(TEMPORARY).tempdir_in(folder).map_err(unwritten)?;
        files.iter().try_for_each(|(name, bytes)| write_bytes(&waiting.path().join(name), bytes))?;
        let mut leftovers = earlier.iter().filter(|name| files.iter().all(|(new, _)| new != *name));
        leftovers.try_for_each(|name| std::fs::remove_file(folder.join(name))).map_err(unwritten)?;
        let put = |(name, _): &(String, _)| std::fs::rename(waiting.path().join(name), folder.join(name));
        files.iter().try_for_each(put).map_err(unwritten)
    };
    replace().inspect_err(|_| drop(is_new.then(|| std::fs::remove_dir(folder))))
}
