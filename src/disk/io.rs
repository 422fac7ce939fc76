//! Reads files within the limits, and writes them whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;

use crate::Limits;
use crate::data::{array_shape, is_array};
use crate::error::{Error, Result, ensure};

/// How the name of a file starts until it is whole.
pub(crate) const TEMPORARY: &str = ".footpoint-";

pub(crate) fn failure(error: impl std::fmt::Display) -> Error {
    Error::File(error.to_string())
}

pub(super) fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let mut file = File::open(path).map_err(failure)?;
    let size = file.metadata().map_err(failure)?.len();
    limits.check_file(size)?;
    if path.is_file() && is_array(&path.to_string_lossy()) {
        // The reader of arrays words any other fault.
        if let Err(Error::Limit(cause)) = array_shape(&file, limits) {
            return Err(Error::Limit(cause));
        }
        file.rewind().map_err(failure)?;
    }
    // A pipe has no size to check beforehand.
    let mut bytes = crate::limits::reserved(size as usize)?;
    file.take(limits.file_bytes + 1).read_to_end(&mut bytes).map_err(failure)?;
    limits.check_file(bytes.len() as u64)?;
    Ok(bytes)
}

/// The paths of all files beneath a folder. `None` if it is no folder.
pub(super) fn list(name: &str, limits: &Limits) -> Result<Option<Vec<String>>> {
    if !Path::new(name).is_dir() {
        return Ok(None);
    }
    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(name).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(failure)?;
        if let (true, Ok(relative)) = (entry.file_type().is_file(), entry.path().strip_prefix(name)) {
            paths.push(relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"));
            limits.check_data(paths.len() as u64, 1)?;
        }
    }
    Ok(Some(paths))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn temporary_in(folder: &Path, path: &Path) -> Result<tempfile::NamedTempFile> {
    ensure!(folder.is_dir(), File, "{} cannot be written: there is no folder {}", path.display(), folder.display());
    let mut builder = tempfile::Builder::new();
    // A temporary file is private by default, and a result should follow the user's umask.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder
        .prefix(TEMPORARY)
        .tempfile_in(folder)
        .map_err(|error| Error::File(format!("{} cannot be written: {}", path.display(), error.kind())))
}

/// The file appears whole or not at all, and one that was there stays until then.
pub(crate) fn write_atomically(path: &Path, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    write_atomically_via(folder_of(path), path, write)
}

pub(crate) fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |mut file| file.write_all(bytes).and_then(|()| file.flush()).map_err(failure))
}

/// As [`write_atomically`], with the unfinished file in a folder on the same file system.
pub(crate) fn write_atomically_via(
    folder: &Path,
    path: &Path,
    write: impl FnOnce(BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let temporary = temporary_in(folder, path)?;
    let written = write(BufWriter::with_capacity(1 << 16, temporary.as_file()))
        .and_then(|()| temporary.as_file().sync_all().map_err(failure));
    written
        .and_then(|()| temporary.persist(path).map(drop).map_err(failure))
        .map_err(|error| error.within(path.display()))
}
