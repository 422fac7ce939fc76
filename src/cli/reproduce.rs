//! The `reproduce` command, and its folder on the disk.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::PathBuf;

use candle_core::Device;
use clap::Args;

use super::meter::Meter;
use super::terminal::{print, tell};
use crate::disk::{Checksums, failure, write_bytes};
use crate::error::Result;
use crate::paper::{self, Experiment, Host};
use crate::progress::Progress;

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

const CHECKSUMS: &str = "progress/checksums.txt";

struct Folder {
    path: PathBuf,
    meter: Meter,
    /// `None` in the folder of a release that kept none.
    written: RefCell<Option<Checksums>>,
}

impl Folder {
    fn open(path: PathBuf) -> Result<Self> {
        let folder = Self { path, meter: Meter::new(), written: RefCell::default() };
        let written = match folder.read(CHECKSUMS)? {
            Some(text) => Checksums::parse(&String::from_utf8_lossy(&text)),
            None if folder.read(paper::SETTING)?.is_some() => return Ok(folder),
            None => Checksums::default(),
        };
        let figures = std::fs::read_dir(folder.path.join("figures")).into_iter().flatten().flatten();
        let figures = figures.map(|entry| format!("figures/{}", entry.file_name().display()));
        let is_ours = |name: &String| {
            let number = name.strip_prefix("figures/figure-").and_then(|rest| rest.strip_suffix(".svg"));
            number.is_some_and(|number| number.parse::<u8>().is_ok())
        };
        let mut last_written = figures.filter(is_ours).chain([paper::REPORT, paper::RESULTS].map(str::to_owned));
        last_written.try_for_each(|name| written.check(&folder.path, &name))?;
        folder.written.replace(Some(written));
        Ok(folder)
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        let folder = path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder).map_err(|error| failure(error).within(folder.display()))?;
        write_bytes(&path, bytes)
    }
}

impl Host for Folder {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match std::fs::read(self.path.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| failure(error).within(self.path.join(name).display())),
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        if let Some(written) = self.written.borrow_mut().as_mut() {
            written.check(&self.path, name)?;
            // The list comes first, so that an interruption leaves no file of ours outside it.
            written.add(name, bytes);
            self.put(CHECKSUMS, written.to_string().as_bytes())?;
        }
        self.put(name, bytes)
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
        let mut folder = Folder::open(self.out)?;
        let summary = paper::reproduce(&mut folder, paper::Protocol::new(seed, self.quick), &self.only, &device)?;
        let report = folder.path.join(paper::REPORT);
        drop(folder);
        print(&summary)?;
        tell(&format!("Wrote {}.", report.display()));
        Ok(())
    }
}
