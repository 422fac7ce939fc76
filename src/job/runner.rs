//! Runs a request step by step.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use candle_core::Device;

#[cfg(not(target_arch = "wasm32"))]
use super::sources::Handover;
use super::sources::{Files, Readers, Run, Sources, inputs, load, load_model, outputs, quantity, regions};
use super::tasks;
use super::workspace::Cache;
use crate::Limits;
use crate::error::{Result, bail};
use crate::message::{Message, Note};
use crate::progress::Progress;
#[cfg(not(target_arch = "wasm32"))]
use crate::results::Tally;
use crate::results::{Output, Results};
use crate::settings::Request;

type Work<'a> = Pin<Box<dyn Future<Output = Result<Output>> + 'a>>;

/// Where jobs run. It keeps the last model and search, so that a request for another row costs only that row.
#[derive(Clone)]
pub struct Workspace {
    sources: Rc<Sources>,
    cache: Rc<Cache>,
    run_task: for<'a> fn(&'a Run, &'a Cache, &'a Request) -> Work<'a>,
}

impl Workspace {
    /// A workspace with nothing kept yet.
    pub fn new(files: impl Files + 'static, device: Device, limits: Limits) -> Self {
        let readers = Some(Readers {
            data: load::read,
            model: load_model::read,
            output: outputs::settle,
            inputs: inputs::fitted,
            sides: quantity::sides,
            predictions: load::predictions,
            regions: regions::read,
        });
        Self {
            sources: Rc::new(Sources { files: Box::new(files), device, limits, readers }),
            cache: Rc::default(),
            run_task: |run, cache, request| Box::pin(tasks::run(run, cache, request)),
        }
    }

    /// One that only maps and explains the small synthetic sets, and so links no reader of files.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn starter(files: impl Files + 'static, device: Device, limits: Limits) -> Self {
        Self {
            sources: Rc::new(Sources { files: Box::new(files), device, limits, readers: None }),
            cache: Rc::default(),
            run_task: |run, cache, request| Box::pin(tasks::run_starter(run, cache, request)),
        }
    }

    /// Whether a [`Self::starter`] can run a request.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn starter_suits(request: &Request) -> bool {
        use crate::settings::{ModelSource, Task};
        load::drawn_set(request).is_some()
            && request.model == ModelSource { training: request.model.training.clone(), ..ModelSource::default() }
            && matches!(request.task, Task::Explain(_) | Task::Map(_))
    }

    /// One that starts with what this has kept, for a job that runs beside this one's.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn fork(&self) -> Self {
        Self { cache: Rc::new(Cache::clone(&self.cache)), ..self.clone() }
    }

    /// The files for a page that shows these views.
    pub(crate) fn pack(&self, views: &[super::pack::View]) -> Result<super::pack::Packed> {
        super::pack::pack(&Run::new(self.sources.clone()), views)
    }

    /// Drops what was kept. Call it when a file changes.
    pub fn forget(&self) {
        self.cache.forget();
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn handover(&self) -> Option<Handover> {
        self.cache.handover()
    }

    /// Has the samples read again, and keeps the model and the search.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn forget_samples(&self) {
        self.cache.forget_samples();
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

/// A request at work. Dropping it stops it.
pub struct Job {
    run: Rc<Run>,
    work: Option<Work<'static>>,
    /// A step that waits until the notes before it have been handed out.
    pending: Option<Result<Step>>,
    notes_given: usize,
}

impl Job {
    /// Nothing happens before the first [`Self::step`].
    pub fn new(workspace: &Workspace, request: Request) -> Self {
        let run = Rc::new(Run { offered: request.offered(), ..Run::new(workspace.sources.clone()) });
        let (for_work, Workspace { cache, run_task, .. }) = (run.clone(), workspace.clone());
        Self {
            run,
            work: Some(Box::pin(async move { run_task(&for_work, &cache, &request).await })),
            pending: None,
            notes_given: 0,
        }
    }

    /// Hands explanations out as they are made, so that memory does not grow with their number.
    pub fn in_batches(self) -> Self {
        self.run.gives_batches.set(true);
        self
    }

    /// Leaves explanations without readings as arrays, for a front end that may never ask for a row.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn in_arrays(self) -> Self {
        self.run.gives_arrays.set(true);
        self
    }

    /// Begins with what another process has worked out. With `only_sets_up`, it explains no row.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn taking_over(self, handover: Option<Rc<Handover>>, only_sets_up: bool) -> Self {
        handover.into_iter().for_each(|own| drop(self.run.handover.set(own)));
        self.run.only_sets_up.set(only_sets_up);
        self
    }

    /// Has `tell` called with what is known ahead of the output.
    pub(crate) fn telling(self, tell: impl Fn(crate::results::EarlyResult) + Sync + 'static) -> Self {
        self.run.tell.get_or_init(|| Box::new(tell));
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
                    let fitted = |mut message: Message| {
                        message.offer_only(&self.run.offered);
                        message
                    };
                    Some(result.map(Step::Done).map_err(|error| error.changed(fitted)))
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
