//! How a job reaches files, which the command line keeps on a disk and the page in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::in_memory::InMemoryInput;
use crate::Limits;
use crate::data::scans::Reread;
use crate::error::{Error, Result};
use crate::words::quoted;

/// A source of files, by the names in a request.
pub trait Files {
    /// A file's bytes. One that is past the limit is refused unread.
    fn read(&self, name: &str, limits: &Limits) -> Result<Vec<u8>>;

    /// The bytes of the file `side` in the same folder as `model`.
    fn read_beside(&self, model: &str, side: &str, limits: &Limits) -> Result<Vec<u8>>;

    /// If `name` is a folder: the sorted paths of all files beneath it, relative to it and joined by `/`.
    fn list(&self, name: &str, limits: &Limits) -> Result<Option<Vec<String>>>;

    /// What the name stands for, if that is in memory and no file.
    #[doc(hidden)]
    fn in_memory(&self, _name: &str) -> Option<Rc<InMemoryInput>> {
        None
    }

    /// How the files of scans can be read again, so that they need not stay in memory.
    #[doc(hidden)]
    fn reread(&self) -> Option<Reread> {
        None
    }

    /// Keeps the files of a stored result's request from being replaced.
    #[doc(hidden)]
    fn spare(&self, _request: &crate::settings::Request) -> Result<()> {
        Ok(())
    }

    /// Fails if the maps whose names begin like this could not be written after the work.
    #[doc(hidden)]
    fn check_maps(&self, _stems: &[String]) -> Result<()> {
        Ok(())
    }
}

/// Files in memory. Clones share them.
#[derive(Clone, Default)]
pub struct MemoryFiles(Rc<RefCell<BTreeMap<String, MemoryFile>>>);

struct MemoryFile {
    size: u64,
    read: Box<dyn Fn() -> Result<Vec<u8>>>,
}

impl MemoryFiles {
    /// Adds or replaces a file. A `/` in its name puts it in a folder.
    pub fn insert(&self, name: &str, bytes: Vec<u8>) {
        self.insert_unread(name, bytes.len() as u64, move || Ok(bytes.clone()));
    }

    /// Adds a file whose bytes are fetched only when a job wants them.
    pub(crate) fn insert_unread(&self, name: &str, size: u64, read: impl Fn() -> Result<Vec<u8>> + 'static) {
        self.0.borrow_mut().insert(name.to_owned(), MemoryFile { size, read: Box::new(read) });
    }

    /// Removes a file, or a folder with all that is in it.
    pub fn remove(&self, name: &str) {
        self.0
            .borrow_mut()
            .retain(|path, _| path.strip_prefix(name).is_none_or(|rest| !rest.is_empty() && !rest.starts_with('/')));
    }
}

impl Files for MemoryFiles {
    fn read(&self, name: &str, limits: &Limits) -> Result<Vec<u8>> {
        let files = self.0.borrow();
        let entry = files.get(name).ok_or_else(|| Error::File("no such file has been added".into()))?;
        limits.check_file(entry.size)?;
        (entry.read)()
    }

    fn read_beside(&self, model: &str, side: &str, limits: &Limits) -> Result<Vec<u8>> {
        let folder = &model[..model.rfind('/').map_or(0, |slash| slash + 1)];
        self.read(&format!("{folder}{side}"), limits).map_err(|error| match error {
            Error::File(_) => {
                Error::File(format!("the model keeps its weights in {}; add that file too", quoted(side)))
            }
            other => other,
        })
    }

    fn list(&self, name: &str, _: &Limits) -> Result<Option<Vec<String>>> {
        let paths: Vec<String> = self
            .0
            .borrow()
            .keys()
            .filter_map(|path| Some(path.strip_prefix(name)?.strip_prefix('/')?.to_owned()))
            .collect();
        Ok((!paths.is_empty()).then_some(paths))
    }
}
