//! Files on the disk, for the command line and Python.

mod checksums;
pub(crate) mod folder;
mod inputs;
mod io;
pub(crate) mod maps;

use std::path::{Path, PathBuf};

pub(crate) use checksums::Checksums;
pub use inputs::Inputs;
pub(crate) use inputs::refuse_shadowed;
pub(crate) use io::{TEMPORARY, failure, folder_of, write_atomically, write_atomically_via, write_bytes};
use io::{list, read};

use crate::Limits;
use crate::data::scans::Reread;
use crate::error::{Result, bail, ensure};
use crate::job::Files;
use crate::report::Format;
use crate::settings::{OUT, Request, Task};
use crate::words::quoted;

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
        list(name, limits)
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
