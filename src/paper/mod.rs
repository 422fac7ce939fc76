//! Reproduces Morasso et al. (2025): Table 1, Figures 1 to 9, and the paper's claims as numbers.
//!
//! Each fold and each experiment is stored as soon as it is done, and a later run starts from what is stored.

mod claims;
mod exactness;
mod experiment;
mod figures;
mod lab;
mod report;
mod table;

use candle_core::Device;
pub(crate) use experiment::Experiment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure};
use crate::job::Progress;

const FORMAT: u32 = 1;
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
    fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let damaged = |error| Error::File(format!("{name} is damaged ({error}); delete it to do that part again"));
        self.read(name)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
    }

    fn store(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_vec_pretty(value).map_err(|error| Error::File(error.to_string()))?)
    }
}

/// What all parts of one reproduction must share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Protocol {
    format: u32,
    seed: u64,
    quick: bool,
}

impl Protocol {
    pub fn new(seed: u64, quick: bool) -> Self {
        Self { format: FORMAT, seed, quick }
    }

    /// A size, by the mode.
    fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }
}

/// Runs those experiments of `only`, or of all, that are not stored yet, and writes the report. Returns a summary.
pub(crate) fn reproduce(
    host: &mut dyn Host,
    setting: Protocol,
    only: &[Experiment],
    device: &Device,
) -> Result<String> {
    if let Some(stored) = host.load::<Protocol>(SETTING)? {
        ensure!(stored.format <= FORMAT, File, "the folder has format {}; upgrade footpoint", stored.format);
        let mode = if stored.quick { "with" } else { "without" };
        ensure!(
            stored == setting,
            Settings,
            "the folder holds a run with --seed {} and {mode} --quick; repeat that, or give another --out",
            stored.seed
        );
    }
    host.store(SETTING, &setting)?;
    let mut parts = Vec::new();
    for experiment in Experiment::ALL {
        let file = format!("progress/{}.json", experiment.name());
        let part = match host.load(&file)? {
            Some(part) => {
                host.tell(&format!("{}: done already.", experiment.title()));
                part
            }
            None if only.is_empty() || only.contains(&experiment) => {
                let part = experiment.run(host, &setting, device)?;
                host.store(&file, &part)?;
                part
            }
            None => continue,
        };
        parts.push((experiment, part));
    }
    report::write(host, &setting, &parts)
}
