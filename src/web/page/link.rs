//! The page's end of the line to the worker.

use wasm_bindgen::JsValue;
use web_sys::{Event, MessageEvent, Url, Worker, WorkerOptions};

use super::dom::{self, Done};
use crate::job::Request;
use crate::report::Format;
use crate::web::listen;
use crate::web::messages::{BUILD, FromWorker, JobEvent, ToWorker, UserFile, decode, encode};

/// What the worker did.
pub(super) enum Signal {
    Message(FromWorker),
    Died,
}

#[derive(Default)]
pub(super) struct Link {
    worker: Option<Worker>,
    /// Whether anything so far has needed more than the starter can do.
    needs_full_worker: bool,
    /// Messages that wait for the worker to be ready. `None` once it is.
    waiting: Option<Vec<ToWorker>>,
    /// The newest job. What older ones still say is dropped.
    job: u32,
    /// Kept for a new worker, should this one die.
    files: Vec<UserFile>,
}

impl Link {
    /// Starts a worker if there is none.
    fn connect(&mut self) -> Done {
        if self.worker.is_some() {
            return Ok(());
        }
        // Relative to the document, so that the site works from any sub-path.
        let address = Url::new_with_base(
            &format!("worker_loader.js?build={BUILD}"),
            &dom::document().base_uri()?.unwrap_or_default(),
        )?;
        let options = WorkerOptions::new();
        options.set_name(if self.needs_full_worker { "worker" } else { "starter" });
        let worker = Worker::new_with_options(&address.href(), &options)?;
        listen(&worker, "message", |event: MessageEvent| {
            super::on_signal(decode(&event).map_or(Signal::Died, Signal::Message))
        });
        listen(&worker, "error", |_: Event| super::on_signal(Signal::Died));
        (self.worker, self.waiting) = (Some(worker), Some(vec![ToWorker::AddFiles(self.files.clone())]));
        Ok(())
    }

    fn send(&mut self, message: ToWorker) -> Done {
        self.connect()?;
        match (&mut self.waiting, &self.worker) {
            (Some(waiting), _) => waiting.push(message),
            (None, Some(worker)) => worker.post_message(&encode(&message)?)?,
            (None, None) => {}
        }
        Ok(())
    }

    fn leave_starter(&mut self) {
        if !std::mem::replace(&mut self.needs_full_worker, true) {
            self.worker.take().iter().for_each(Worker::terminate);
        }
    }

    pub fn run(&mut self, request: Request, export: Option<Format>) -> Done {
        if export.is_some() || !request.suits_starter() {
            self.leave_starter();
        }
        self.forget_job();
        self.send(ToWorker::Run { job: self.job, request: Box::new(request), export })
    }

    pub fn forget_job(&mut self) {
        self.job += 1;
    }

    pub fn add_files(&mut self, files: Vec<UserFile>) -> Done {
        let roots: std::collections::HashSet<&str> = files.iter().map(UserFile::root).collect();
        self.files.retain(|file| !roots.contains(file.root()));
        self.files.extend_from_slice(&files);
        self.leave_starter();
        self.send(ToWorker::AddFiles(files))
    }

    /// The names of the files and folders that have been opened.
    pub fn roots(&self) -> Vec<&str> {
        let mut roots: Vec<&str> = self.files.iter().map(UserFile::root).collect();
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// The event for the page, if this signal holds one.
    pub fn receive(&mut self, signal: Signal) -> Result<Option<JobEvent>, JsValue> {
        let failure = match signal {
            Signal::Message(FromWorker::Job { job, event }) => return Ok((job == self.job).then_some(event)),
            Signal::Message(FromWorker::Ready { build }) if build == BUILD => {
                self.waiting.take().into_iter().flatten().try_for_each(|message| self.send(message))?;
                return Ok(None);
            }
            Signal::Message(FromWorker::Ready { .. }) => {
                "The site has been updated since this page was loaded. Reload it."
            }
            Signal::Died => {
                "The computation stopped: it could not be loaded, or ran out of memory. Change any control to start it again; your files and settings are kept."
            }
        };
        self.worker.take().iter().for_each(Worker::terminate);
        Ok(Some(JobEvent::Failed(failure.into())))
    }
}
