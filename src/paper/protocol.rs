//! How the reproduction is run, and where it keeps its files.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::progress::Progress;

pub(super) const FORMAT: u32 = 1;

pub(crate) const REPORT: &str = "report.html";

pub(crate) const RESULTS: &str = "results.json";

pub(crate) const SETTING: &str = "progress/setting.json";

/// The folder that the results go to, and the user who waits for them.
pub(crate) trait Host {
    /// `None` if there is no such file.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// The file appears whole or not at all.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<()>;
    fn show(&mut self, progress: Progress);
    fn tell(&self, line: &str);
}

impl dyn Host + '_ {
    pub(super) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let damaged = |error| Error::File(format!("{name} is damaged ({error}); delete it to do that part again"));
        self.read(name)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
    }

    pub(super) fn store(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_vec_pretty(value).map_err(|error| Error::File(error.to_string()))?)
    }
}

/// What all parts of one reproduction must share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Protocol {
    pub(super) format: u32,
    pub(super) seed: u64,
    pub(super) quick: bool,
}

impl Protocol {
    pub fn new(seed: u64, quick: bool) -> Self {
        Self { format: FORMAT, seed, quick }
    }

    /// A size, by the mode.
    pub(super) fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }
}
