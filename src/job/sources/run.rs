//! What the parts of a job share while it runs.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use candle_core::Device;

use super::files::Files;
use super::handover::Handover;
use super::several::Several;
use crate::Limits;
use crate::data::scans::Regions;
use crate::data::{Dataset, Expected, Labels};
use crate::error::{Result, fault};
use crate::head::OutputScale;
use crate::message::{Code, Note};
use crate::model::AnyModel;
use crate::progress::Pace;
use crate::results::{EarlyResult, Results, Tally};
use crate::settings::{ExplainTask, ModelSource, Request};

/// The rows that a file of predictions is for, and its cells.
pub(crate) type Saved<'a> = (&'a Dataset, Vec<Vec<String>>);
/// Gives the model in a file, and the hash of its files. The data is given if it has been read.
type ReadModel = fn(&Run, &str, &ModelSource, Option<&Dataset>) -> Result<(AnyModel, String)>;
/// Settles what that model's outputs mean.
type ReadOutput = fn(&Run, &Request, &str, &mut AnyModel, &mut Dataset) -> Result<Settled>;

#[derive(Default)]
pub(crate) struct Settled {
    /// Of a quantity.
    pub scale: Option<OutputScale>,
    /// Outputs that do not compete, with the one to begin with.
    pub several: Option<(Several, usize)>,
}

/// The readers of files. They are reached only through these pointers, so that the page's first worker, which has
/// none, does not link them.
pub(crate) struct Readers {
    pub data: fn(&Run, &str, &Request, Expected) -> Result<Dataset>,
    pub model: ReadModel,
    pub output: ReadOutput,
    pub inputs: fn(&Run, &Request, &AnyModel, Dataset) -> Result<Dataset>,
    pub sides: fn(&Labels, OutputScale) -> Result<Vec<usize>>,
    pub predictions: for<'a> fn(&Run, &str, &[&'a Dataset]) -> Result<Saved<'a>>,
    pub regions: fn(&Run, &Dataset, &ExplainTask) -> Result<Regions>,
}

pub(crate) struct Sources {
    pub files: Box<dyn Files>,
    pub device: Device,
    pub limits: Limits,
    pub readers: Option<Readers>,
}

impl Sources {
    pub fn readers(&self) -> Result<&Readers> {
        self.readers.as_ref().ok_or_else(|| fault!(Settings, "this request needs the full worker"))
    }
}

pub(crate) struct Run {
    pub sources: Rc<Sources>,
    pub pace: Pace,
    pub notes: RefCell<Vec<Note>>,
    /// The settings that a remedy may name. Empty for a part of a job, whose notes the whole passes on.
    pub offered: Vec<&'static str>,
    pub gives_batches: Cell<bool>,
    /// Whether rows that need no words stay arrays.
    pub gives_arrays: Cell<bool>,
    /// Rows to hand out at the next pause.
    pub batch: Cell<Option<Box<Results>>>,
    /// Of the rows explained so far, those of an interrupted run included.
    pub tally: RefCell<Tally>,
    /// That run's results without their rows, which this one must agree with.
    pub earlier: Cell<Option<Box<Results>>>,
    /// What another process has worked out for the same request.
    pub handover: OnceCell<Rc<Handover>>,
    /// Whether it explains no row.
    pub only_sets_up: Cell<bool>,
    /// Set by a front end that shows results as they come.
    pub tell: OnceCell<Box<dyn Fn(EarlyResult) + Sync>>,
}

impl Run {
    pub fn new(sources: Rc<Sources>) -> Self {
        let (pace, notes, gives_arrays, gives_batches, batch, tally, earlier, tell, handover, only_sets_up) =
            Default::default();
        Self {
            sources,
            pace,
            notes,
            offered: Vec::new(),
            gives_arrays,
            gives_batches,
            batch,
            tally,
            earlier,
            tell,
            handover,
            only_sets_up,
        }
    }

    /// Passes on what the reader of the file `name` has decided and found.
    pub fn tell_of(&self, name: &str, data: &mut Dataset) {
        for (code, message) in data.notes.drain(..).map(|note| (Code::ReadAs, note)).chain(data.warnings.drain(..)) {
            self.note(Note::new(code, message.between(format!("{name}: "), "")));
        }
    }

    /// Whether its results go to the user, and not into a larger job.
    pub fn is_whole_job(&self) -> bool {
        !self.offered.is_empty()
    }

    /// A note without the remedies that this job's task does not have.
    pub fn fitted(&self, mut note: Note) -> Note {
        if !self.offered.is_empty() && !note.message.remedies.is_empty() {
            note.message.offer_only(&self.offered);
            note.text = note.message.to_string();
        }
        note
    }

    pub fn note(&self, note: Note) {
        self.notes.borrow_mut().push(self.fitted(note));
    }

    /// Reports what is kept again, as the run that made it did.
    pub fn repeat(&self, notes: &[Note]) {
        self.notes.borrow_mut().extend_from_slice(notes);
    }

    pub fn notes_since(&self, count: usize) -> Vec<Note> {
        self.notes.borrow()[count..].to_vec()
    }
}
