//! The page's end of the line to the worker.

use wasm_bindgen::JsValue;
use web_sys::{Event, MessageEvent, Worker};

use crate::job::{Request, Workspace};
use crate::report::Format;
use crate::web::listen;
use crate::web::messages::{BUILD, FromWorker, JobEvent, ToWorker, UserFile, decode, encode};
use crate::web::page::browser::dom::Done;
use crate::web::page::state::shelf::Shelf;
use crate::web::page::state::site;

/// What a worker did.
pub(super) enum Signal {
    Message(FromWorker),
    Died,
}

#[derive(Default)]
pub(super) struct Link {
    worker: Option<Worker>,
    /// Whether the worker can do more than the starter.
    is_full: bool,
    /// Messages that wait for the worker to be ready. `None` once it is.
    waiting: Option<Vec<ToWorker>>,
    /// The newest job. What older ones still say is dropped.
    job: u32,
}

impl Link {
    fn connect(&mut self, shelf: &Shelf) -> Done {
        let worker = site::new_worker(self.is_full)?;
        let (speaker, victim) = (worker.clone(), worker.clone());
        listen(&worker, "message", move |event: MessageEvent| {
            super::on_signal(&speaker, decode(&event).map_or(Signal::Died, Signal::Message))
        });
        listen(&worker, "error", move |event: Event| {
            event.prevent_default();
            super::on_signal(&victim, Signal::Died)
        });
        (self.worker, self.waiting) = (Some(worker), Some(vec![ToWorker::AddFiles(shelf.all_files())]));
        Ok(())
    }

    fn disconnect(&mut self) {
        self.worker.take().iter().for_each(Worker::terminate);
        self.waiting = None;
    }

    fn send(&mut self, message: ToWorker) -> Done {
        match (&mut self.waiting, &self.worker) {
            (Some(waiting), _) => waiting.push(message),
            (None, Some(worker)) => worker.post_message(&encode(&message)?)?,
            (None, None) => {}
        }
        Ok(())
    }

    /// Drops the running job for this one. A new worker gets the shelf's files first.
    pub fn run(&mut self, shelf: &Shelf, request: Request, export: Option<Format>) -> Done {
        if !self.is_full && (export.is_some() || !Workspace::starter_suits(&request) || site::is_packed()) {
            self.disconnect();
            self.is_full = true;
        }
        if self.worker.is_none() {
            self.connect(shelf)?;
        }
        self.job += 1;
        self.send(ToWorker::Run { job: self.job, request: Box::new(request), export })
    }

    pub fn stop(&mut self) -> Done {
        self.job += 1;
        self.send(ToWorker::Stop)
    }

    pub fn add_files(&mut self, files: Vec<UserFile>) -> Done {
        self.send(ToWorker::AddFiles(files))
    }

    /// The event for the page, if this signal holds one.
    pub fn receive(&mut self, from: &Worker, signal: Signal) -> Result<Option<JobEvent>, JsValue> {
        let failure = match signal {
            _ if self.worker.as_ref() != Some(from) => return Ok(None),
            Signal::Message(FromWorker::Job { job, event }) => return Ok((job == self.job).then_some(event)),
            Signal::Message(FromWorker::Ready { build }) if build == BUILD => {
                self.waiting.take().into_iter().flatten().try_for_each(|message| self.send(message))?;
                return Ok(None);
            }
            Signal::Message(FromWorker::Ready { .. }) => {
                "The site has been updated since this page was loaded. Reload it."
            }
            Signal::Died => {
                "The computation stopped: it could not be loaded, or ran out of memory. Your files and settings are kept."
            }
        };
        self.disconnect();
        Ok(Some(JobEvent::Failed(failure.into(), Vec::new())))
    }

    pub fn is_connected(&self) -> bool {
        self.worker.is_some()
    }
}
