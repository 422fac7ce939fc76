//! Reproduces Morasso et al. (2025): Table 1, Figures 1 to 9, and the paper's claims as numbers.
//!
//! Each fold and each experiment is stored as soon as it is done, and a later run starts from what is stored.

mod claims;
mod exactness;
mod experiment;
mod figures;
mod lab;
mod part;
mod protocol;
mod report;
mod table;

use candle_core::Device;
pub(crate) use experiment::Experiment;
use protocol::FORMAT;
pub(crate) use protocol::{Host, Protocol, REPORT, RESULTS, SETTING};

use crate::error::{Result, ensure};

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
