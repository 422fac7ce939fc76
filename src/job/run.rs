//! Runs a request step by step.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use candle_core::Device;

use super::explain::Prepared;
use super::extras::Extras;
use super::setup::Setup;
use super::tally::Tally;
use super::truth::Truth;
use super::{
    DataRows, Files, Note, Output, Request, Results, Task, Trained, axioms, compare, explain, load, map, search, values,
};
use crate::error::bail;
use crate::progress::{Pace, Progress};
use crate::{Error, Limits, Result};

/// Where jobs run. It keeps the last model and search, so that a request for another row costs only that row.
#[derive(Clone)]
pub struct Workspace(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub files: Box<dyn Files>,
    pub device: Device,
    pub limits: Limits,
    extras: Option<Extras>,
    pub setup: RefCell<Option<Rc<Setup>>>,
    /// The newest first.
    pub prepared: RefCell<Vec<Rc<Prepared>>>,
}

impl Shared {
    pub fn extras(&self) -> Result<&Extras> {
        self.extras.as_ref().ok_or_else(|| Error::Settings("this request needs the full worker".into()))
    }
}

impl Workspace {
    /// A workspace with nothing kept yet.
    pub fn new(files: impl Files + 'static, device: Device, limits: Limits) -> Self {
        Self::with(Box::new(files), device, limits, Some(Extras::ALL))
    }

    /// One that only maps and explains the small synthetic sets, and so links no reader of files.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn starter(files: impl Files + 'static, device: Device, limits: Limits) -> Self {
        Self::with(Box::new(files), device, limits, None)
    }

    fn with(files: Box<dyn Files>, device: Device, limits: Limits, extras: Option<Extras>) -> Self {
        Self(Rc::new(Shared { files, device, limits, extras, setup: RefCell::default(), prepared: RefCell::default() }))
    }

    /// Drops what was kept. Call it when a file changes.
    pub fn forget(&self) {
        self.0.setup.take();
        self.0.prepared.take();
    }
}

/// What one step of a job gave.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// It is still at work.
    Progress(Progress),
    /// It has something to tell.
    Note(Note),
    /// It has explained some more rows, which its output will not hold. Only a job [`Job::in_batches`] gives these.
    Rows(Box<Results>),
    /// It has finished.
    Done(Output),
}

/// What a job's parts share while it runs.
pub(super) struct Run {
    pub workspace: Rc<Shared>,
    pub pace: Pace,
    pub notes: RefCell<Vec<Note>>,
    pub gives_batches: Cell<bool>,
    /// Rows to hand out at the next pause.
    pub batch: Cell<Option<Box<Results>>>,
    /// Of the rows explained so far, those of an interrupted run included.
    pub tally: RefCell<Tally>,
    /// That run's results without their rows, which this one must agree with.
    pub earlier: Cell<Option<Box<Results>>>,
}

impl Run {
    pub fn note(&self, note: Note) {
        self.notes.borrow_mut().push(note);
    }

    /// Reports what is kept again, as the run that made it did.
    pub fn repeat(&self, notes: &[Note]) {
        self.notes.borrow_mut().extend_from_slice(notes);
    }

    pub fn notes_since(&self, count: usize) -> Vec<Note> {
        self.notes.borrow()[count..].to_vec()
    }
}

/// A request at work. Dropping it stops it.
pub struct Job {
    run: Rc<Run>,
    work: Option<Pin<Box<dyn Future<Output = Result<Output>>>>>,
    /// A step that waits until the notes before it have been handed out.
    pending: Option<Result<Step>>,
    notes_given: usize,
}

impl Job {
    /// Nothing happens before the first [`Self::step`].
    pub fn new(workspace: &Workspace, request: Request) -> Self {
        let run = Rc::new(Run {
            workspace: workspace.0.clone(),
            pace: Pace::default(),
            notes: RefCell::default(),
            gives_batches: Cell::default(),
            batch: Cell::default(),
            tally: RefCell::default(),
            earlier: Cell::default(),
        });
        let for_work = run.clone();
        Self {
            run,
            work: Some(Box::pin(async move { execute(&for_work, &request).await })),
            pending: None,
            notes_given: 0,
        }
    }

    /// Hands explanations out as they are made, so that memory does not grow with their number.
    pub fn in_batches(self) -> Self {
        self.run.gives_batches.set(true);
        self
    }

    /// Goes on after the rows of an interrupted run, given its results without them and their tally.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn resuming(self, earlier: Results, tally: Tally) -> Self {
        self.run.earlier.set(Some(Box::new(earlier)));
        self.run.tally.replace(tally);
        self
    }

    /// Of all rows that have been handed out.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn tally(&self) -> Tally {
        self.run.tally.borrow().clone()
    }

    /// Does a small piece of the work.
    pub fn step(&mut self) -> Result<Step> {
        loop {
            if let Some(note) = self.run.notes.borrow().get(self.notes_given) {
                self.notes_given += 1;
                return Ok(Step::Note(note.clone()));
            }
            if let Some(batch) = self.run.batch.take() {
                return Ok(Step::Rows(batch));
            }
            if let Some(step) = self.pending.take() {
                return step;
            }
            let Some(work) = &mut self.work else { bail!(Settings, "the job has already finished") };
            self.pending = match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Pending => self.run.pace.take().map(|progress| Ok(Step::Progress(progress))),
                Poll::Ready(result) => {
                    self.work = None;
                    Some(result.map(Step::Done))
                }
            };
        }
    }

    /// Does all the work.
    pub fn finish(mut self) -> Result<Output> {
        self.run.gives_batches.set(false);
        loop {
            if let Step::Done(output) = self.step()? {
                return Ok(output);
            }
        }
    }
}

async fn execute(run: &Run, request: &Request) -> Result<Output> {
    Ok(match &request.task {
        Task::Explain(task) => Output::Explanations(Box::new(explain::run(run, request, task).await?)),
        Task::Map(task) => Output::Map(Box::new(map::run(run, request, task).await?)),
        _ => (run.workspace.extras()?.execute)(run, request).await?,
    })
}

pub(super) async fn execute_extra(run: &Run, request: &Request) -> Result<Output> {
    Ok(match &request.task {
        Task::Columns => Output::Columns(load::columns(&run.workspace, &request.data)?),
        Task::Data => {
            let data = load::data(run, request, None)?;
            let classes = data.labels().unwrap_or_default().0;
            let truth = Truth::built_in(request, &data, classes, true).of_each_row(&data);
            let (classes, labels) = data.labels.map(|labels| (labels.classes, labels.of_row)).unwrap_or_default();
            Output::Data(DataRows { schema: data.schema, rows: data.rows, classes, labels, truth })
        }
        Task::Train => {
            let setup = Setup::get(run, request).await?;
            let Some(training) = setup.training.clone() else {
                bail!(Settings, "there is nothing to train, since a model is given")
            };
            Output::Model(Trained { file: setup.model.to_bytes()?, training })
        }
        Task::Boundary(task) => Output::Boundary(Box::new(search::run(run, request, task).await?)),
        Task::Compare(task) => Output::Comparison(Box::new(compare::run(run, request, task).await?)),
        &Task::Values(feature) => Output::Values(values::run(run, request, feature).await?),
        Task::Axioms(task) => Output::Axioms(axioms::table(&task.methods, request.seed)?),
        Task::Explain(_) | Task::Map(_) => execute(run, request).await?,
    })
}
