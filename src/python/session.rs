//! Runs jobs on what Python holds in memory, and on files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use candle_core::Device;

use super::keywords::{self, Keywords, reworded};
use super::results::with_keywords;
use crate::Limits;
use crate::data::scans::Reread;
use crate::disk::{Disk, Inputs};
use crate::error::{Result, bail};
use crate::job::pack::{Packed, View};
use crate::job::{Files, Handover, InMemoryInput, Job, Step, Workspace};
use crate::progress::Progress;
use crate::results::Output;
use crate::settings::Request;

/// A name that is not held is a path.
#[derive(Clone, Default)]
struct MemoryOrDisk(Rc<RefCell<HashMap<String, Rc<InMemoryInput>>>>, Disk);

impl Files for MemoryOrDisk {
    fn read(&self, name: &str, limits: &Limits) -> Result<Vec<u8>> {
        match self.in_memory(name).as_deref() {
            Some(InMemoryInput::Array(bytes) | InMemoryInput::File(bytes)) => {
                limits.check_file(bytes.len() as u64).map(|()| bytes.clone())
            }
            Some(_) => bail!(Data, "it needs an array or a file"),
            None => self.1.read(name, limits),
        }
    }

    fn read_beside(&self, model: &str, side: &str, limits: &Limits) -> Result<Vec<u8>> {
        self.1.read_beside(model, side, limits)
    }

    fn list(&self, name: &str, limits: &Limits) -> Result<Option<Vec<String>>> {
        if self.in_memory(name).is_some() { Ok(None) } else { self.1.list(name, limits) }
    }

    fn reread(&self) -> Option<Reread> {
        self.1.reread()
    }

    fn spare(&self, request: &Request) -> Result<()> {
        self.1.spare(request)
    }

    fn in_memory(&self, name: &str) -> Option<Rc<InMemoryInput>> {
        self.0.borrow().get(name).cloned()
    }
}

/// Keeps the model, the data and the search from one job to the next.
pub struct Session {
    files: MemoryOrDisk,
    workspace: Workspace,
    handover: RefCell<Option<Rc<Handover>>>,
}

impl Session {
    /// It holds nothing yet.
    pub fn new(limits: Limits) -> Self {
        let files = MemoryOrDisk::default();
        Self { workspace: Workspace::new(files.clone(), Device::Cpu, limits), files, handover: RefCell::default() }
    }

    /// From now on the name stands for this.
    pub fn hold(&self, name: String, held: InMemoryInput) {
        self.files.0.borrow_mut().insert(name, Rc::new(held));
    }

    /// The files that it has read, and will read.
    pub fn inputs(&self) -> Inputs {
        self.files.1.inputs.clone()
    }

    /// The files for a page that opens on this view.
    pub fn pack(&self, view: View) -> Result<Packed> {
        self.workspace.pack(&[view]).map_err(reworded)
    }

    /// Has the next job start afresh, because the model has changed.
    pub fn forget(&self) {
        self.workspace.forget();
    }

    /// The costly parts of the last job's set-up, as JSON.
    pub fn hand_over(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(&self.workspace.handover()).map_err(crate::disk::failure)
    }

    /// Has its jobs begin with what [`Self::hand_over`] gave for the same keywords.
    pub fn take_over(&self, json: &[u8]) -> Result<()> {
        let handover: Option<Handover> = serde_json::from_slice(json).map_err(crate::disk::failure)?;
        self.handover.replace(handover.map(Rc::new));
        Ok(())
    }

    /// Reads the samples anew each time. An error of `watch` stops the job. Without `readings`, true or false, it only sets up.
    pub fn run(
        &self,
        command: &str,
        keywords: &Keywords,
        readings: Option<bool>,
        watch: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Output> {
        self.workspace.forget_samples();
        let mut job = Job::new(
            &self.workspace,
            keywords::request(command, keywords, readings.unwrap_or(false)).map_err(reworded)?,
        )
        .in_arrays()
        .taking_over(self.handover.borrow().clone(), readings.is_none());
        loop {
            match job.step().map_err(|error| error.worded(&keywords::terms(keywords)))? {
                Step::Progress(progress) => watch(progress)?,
                Step::Done(output) => return Ok(with_keywords(output, keywords)),
                // The output holds both.
                Step::Note(_) | Step::Rows(_) => {}
            }
        }
    }
}
