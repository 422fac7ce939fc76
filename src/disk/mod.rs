//! Files on the disk, for the command line and Python.

mod checksums;
pub(crate) mod folder;
mod inputs;
pub(crate) mod maps;

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

pub(crate) use checksums::Checksums;
pub use inputs::Inputs;

use crate::Limits;
use crate::data::scans::Reread;
use crate::data::{array_shape, is_array};
use crate::error::{Error, Result, bail, ensure};
use crate::job::{Files, Request, Task};
use crate::report::Format;
use crate::settings::OUT;
use crate::words::quoted;

/// How the name of a file starts until it is whole.
pub(crate) const TEMPORARY: &str = ".footpoint-";

/// It notes each file that it reads.
#[derive(Clone, Default)]
pub(crate) struct Disk {
    pub inputs: Inputs,
    /// The files that the run is to write. It stops as soon as it would read one.
    pub outputs: Vec<PathBuf>,
    /// The folder that it is to write maps to.
    pub maps: Option<PathBuf>,
}

impl Disk {
    fn read_noted(&self, path: &Path, limits: &Limits) -> Result<Vec<u8>> {
        self.inputs.add(path);
        self.check_outputs().and_then(|()| read(path, limits))
    }

    fn check_outputs(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|out| self.inputs.spare(out))
    }
}

pub(crate) fn failure(error: impl std::fmt::Display) -> Error {
    Error::File(error.to_string())
}

fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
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

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Files for Disk {
    fn read(&self, name: &str, limits: &Limits) -> Result<Vec<u8>> {
        self.read_noted(Path::new(name), limits)
    }

    fn reread(&self) -> Option<Reread> {
        Some(|name, limits| read(Path::new(name), limits))
    }

    fn spare(&self, request: &Request) -> Result<()> {
        self.inputs.add_named_by(request);
        self.check_outputs()
    }

    fn check_maps(&self, stems: &[String]) -> Result<()> {
        self.maps.iter().try_for_each(|folder| maps::check(folder, stems, &self.inputs))
    }

    /// A link may lead only to where the model itself is, as in a download cache that links both.
    fn read_beside(&self, model: &str, side: &str, limits: &Limits) -> Result<Vec<u8>> {
        let (model, real) = (Path::new(model), |path: &Path| path.canonicalize().map_err(failure));
        let path = real(&folder_of(model).join(side)).map_err(|error| {
            error.within(format!("the model keeps its weights in {}, which must lie beside it", quoted(side)))
        })?;
        let is_beside = folder_of(&path) == real(folder_of(model))? || folder_of(&path) == folder_of(&real(model)?);
        ensure!(
            is_beside && path.is_file(),
            File,
            "{} is no file in the model's own folder, and weights are read only from there",
            quoted(side)
        );
        self.read_noted(&path, limits)
    }

    fn list(&self, name: &str, limits: &Limits) -> Result<Option<Vec<String>>> {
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
}

/// The format that a file's ending names.
pub(crate) fn format_of(path: &Path, task: &Task) -> Result<Format> {
    let formats = Format::for_task(task);
    let endings: Vec<&str> = formats.iter().map(|format| format.extension()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match endings.iter().position(|ending| name.ends_with(&format!(".{ending}"))) {
        Some(index) => Ok(formats[index]),
        None => bail!(Settings, [OUT.is(path.display()), format!(" must end in .{}", endings.join(" or ."))]),
    }
}

fn temporary_in(folder: &Path, path: &Path) -> Result<tempfile::NamedTempFile> {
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
