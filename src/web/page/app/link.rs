//! The page's end of the line to the worker.

use std::collections::BTreeMap;

use wasm_bindgen::JsValue;
use web_sys::{Event, MessageEvent, Worker};

use crate::job::Workspace;
use crate::results::EarlyResult;
use crate::settings::Request;
use crate::web::listen;
use crate::web::messages::{BUILD, Export, FromWorker, JobEvent, ToWorker, UserFile, decode, encode};
use crate::web::page::browser::dom::Done;
use crate::web::page::state::shelf::Shelf;
use crate::web::page::state::site;

/// What a worker did.
pub(super) enum Signal {
    Message(FromWorker),
    Died,
}

/// Whom an event is for.
#[derive(Clone, Copy)]
pub(super) enum Addressee {
    Job,
    /// The file of this number.
    Save(u32),
}

pub(super) struct Link {
    /// Called with what a worker does.
    on_signal: fn(&Worker, Signal),
    worker: Option<Worker>,
    /// Whether the worker can do more than the starter.
    is_full: bool,
    /// Whether it is in a long step, and would not read a message before that ends.
    is_deaf: bool,
    /// Messages that wait for the worker to be ready. `None` once it is.
    waiting: Option<Vec<ToWorker>>,
    last_number: u32,
    /// The running job's number. What older ones still say is dropped.
    job: Option<u32>,
    /// The files that are being made, which a new worker has to begin again.
    saves: BTreeMap<u32, Box<Export>>,
}

impl Link {
    pub fn new(on_signal: fn(&Worker, Signal)) -> Self {
        let (worker, is_full, is_deaf, waiting, last_number, job, saves) = Default::default();
        Self { on_signal, worker, is_full, is_deaf, waiting, last_number, job, saves }
    }

    /// Starts a worker, unless one that can do enough is listening.
    fn connect(&mut self, shelf: &Shelf, needs_full: bool) -> Done {
        if self.is_deaf || (needs_full && !self.is_full) {
            self.disconnect();
        }
        self.is_full |= needs_full;
        if self.worker.is_some() {
            return Ok(());
        }
        let worker = site::new_worker(self.is_full)?;
        let (speaker, victim, on_signal) = (worker.clone(), worker.clone(), self.on_signal);
        listen(&worker, "message", move |event: MessageEvent| {
            on_signal(&speaker, decode(&event).map_or(Signal::Died, Signal::Message))
        });
        listen(&worker, "error", move |event: Event| {
            event.prevent_default();
            on_signal(&victim, Signal::Died)
        });
        let saves = self.saves.iter().map(|(&job, export)| ToWorker::Save { job, export: export.clone() });
        self.waiting = Some([ToWorker::AddFiles(shelf.all_files())].into_iter().chain(saves).collect());
        self.worker = Some(worker);
        Ok(())
    }

    fn disconnect(&mut self) {
        self.worker.take().iter().for_each(Worker::terminate);
        (self.waiting, self.is_deaf) = (None, false);
    }

    fn send(&mut self, message: ToWorker) -> Done {
        match (&mut self.waiting, &self.worker) {
            (Some(waiting), _) => waiting.push(message),
            (None, Some(worker)) => worker.post_message(&encode(&message)?)?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Drops the running job for this one.
    pub fn run(&mut self, shelf: &Shelf, request: Request) -> Done {
        self.connect(shelf, !Workspace::starter_suits(&request) || site::is_packed())?;
        self.last_number += 1;
        self.job = Some(self.last_number);
        self.send(ToWorker::Run { job: self.last_number, request: Box::new(request) })
    }

    pub fn stop(&mut self, shelf: &Shelf) -> Done {
        if self.is_deaf {
            self.connect(shelf, true)?;
        }
        self.job.take().map_or(Ok(()), |job| self.send(ToWorker::Stop(job)))
    }

    /// Gives the file's number. The worker may be replaced for it, so no job must be running.
    pub fn save(&mut self, shelf: &Shelf, export: Export) -> Result<u32, JsValue> {
        self.connect(shelf, true)?;
        self.last_number += 1;
        self.saves.insert(self.last_number, Box::new(export.clone()));
        self.send(ToWorker::Save { job: self.last_number, export: Box::new(export) }).map(|()| self.last_number)
    }

    pub fn end_save(&mut self, number: u32) -> Done {
        self.saves.remove(&number);
        self.send(ToWorker::Stop(number))
    }

    pub fn add_files(&mut self, files: Vec<UserFile>) -> Done {
        self.send(ToWorker::AddFiles(files))
    }

    /// The events that a signal holds. A worker's death ends all its work.
    pub fn receive(&mut self, from: &Worker, signal: Signal) -> Result<Vec<(Addressee, JobEvent)>, JsValue> {
        let failure = match signal {
            _ if self.worker.as_ref() != Some(from) => return Ok(Vec::new()),
            Signal::Message(FromWorker::Job { job, event }) => {
                self.is_deaf = matches!(event, JobEvent::EarlyResult(EarlyResult::Passes(_) | EarlyResult::Sketch(_)));
                let save = self.saves.contains_key(&job).then_some(Addressee::Save(job));
                let addressee = (self.job == Some(job)).then_some(Addressee::Job).or(save);
                return Ok(Vec::from_iter(addressee.map(|addressee| (addressee, event))));
            }
            Signal::Message(FromWorker::Ready { build }) if build == BUILD => {
                self.waiting.take().into_iter().flatten().try_for_each(|message| self.send(message))?;
                return Ok(Vec::new());
            }
            Signal::Message(FromWorker::Ready { .. } | FromWorker::Packed(_)) => {
                "The site has been updated since this page was loaded. Reload it."
            }
            Signal::Died => {
                "The computation stopped: it could not be loaded, or ran out of memory. Your files and settings are kept."
            }
        };
        self.disconnect();
        let all = self.saves.keys().copied().map(Addressee::Save).chain([Addressee::Job]);
        Ok(all.map(|addressee| (addressee, JobEvent::Failed(failure.into()))).collect())
    }

    pub fn is_connected(&self) -> bool {
        self.worker.is_some()
    }
}
