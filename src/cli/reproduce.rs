//! The `reproduce` command, and its folder on the disk.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use candle_core::Device;
use clap::Args;

use super::meter::Meter;
use crate::Result;
use crate::disk::{failure, write_atomically};
use crate::job::Progress;
use crate::paper::{self, Experiment, Host};

#[derive(Args)]
pub(super) struct Reproducing {
    /// The folder for report.html, results.json, the figures and the models. What it already holds is not done again
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only these experiments [default: all]
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME,…", value_delimiter = ',')]
    only: Vec<Experiment>,
    /// A small version that takes a minute or two; its numbers are not the paper's
    #[arg(long)]
    quick: bool,
}

struct Folder {
    path: PathBuf,
    meter: Meter,
}

impl Host for Folder {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match std::fs::read(self.path.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| failure(error).within(self.path.join(name).display())),
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        let folder = path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder).map_err(|error| failure(error).within(folder.display()))?;
        write_atomically(&path, |mut file| file.write_all(bytes).and_then(|()| file.flush()).map_err(failure))
    }

    fn show(&mut self, progress: Progress) {
        self.meter.show(progress);
    }

    fn tell(&self, line: &str) {
        self.meter.tell(line);
    }
}

impl Reproducing {
    pub fn run(self, seed: u64, device: Device) -> Result<()> {
        let mut folder = Folder { path: self.out, meter: Meter::new() };
        let summary = paper::reproduce(&mut folder, paper::Protocol::new(seed, self.quick), &self.only, &device)?;
        let report = folder.path.join(paper::REPORT);
        drop(folder);
        super::print(&summary)?;
        super::tell(&format!("Wrote {}.", report.display()));
        Ok(())
    }
}
