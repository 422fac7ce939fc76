//! Runs one job at a time, in slices, and reads its messages between them.

use std::cell::RefCell;
use std::io::Cursor;
use std::rc::Rc;

use candle_core::Device;
use js_sys::{Date, Uint8Array};
use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};
use web_sys::{DedicatedWorkerGlobalScope, FileReaderSync, MessageChannel, MessageEvent, MessagePort};

use super::listen;
use super::messages::{BUILD, FromWorker, JobEvent, ToWorker, UserFile, decode, encode};
use crate::job::{Job, MemoryFiles, Output, Step, Workspace};
use crate::report::{self, Format};
use crate::{Error, Limits, Result};

/// How long a job works before the worker looks for a newer one.
const SLICE_MILLISECONDS: f64 = 25.0;

type ToFile = fn(&Output, Format) -> Result<Vec<u8>>;

struct RunningJob {
    id: u32,
    job: Job,
    export: Option<Format>,
}

struct Worker {
    scope: DedicatedWorkerGlobalScope,
    /// A message to oneself queues the next slice behind the page's messages, without a timer's least delay.
    wake: MessagePort,
    files: MemoryFiles,
    workspace: Workspace,
    to_file: ToFile,
    running: RefCell<Option<RunningJob>>,
}

/// Starts the worker that can do everything.
pub fn start_worker() {
    start(Workspace::new, |output, format| {
        let mut file = Cursor::new(Vec::new());
        report::write(output, format, &mut file).map(|()| file.into_inner())
    });
}

/// Starts a worker for the small synthetic sets, which reads and writes no files and is a far smaller download.
pub fn start_starter() {
    start(Workspace::starter, |_, _| Err(Error::Settings("saving needs the full worker".into())));
}

fn start(new_workspace: fn(MemoryFiles, Device, Limits) -> Workspace, to_file: ToFile) {
    console_error_panic_hook::set_once();
    let (files, channel) = (MemoryFiles::default(), MessageChannel::new().unwrap_throw());
    let workspace = new_workspace(files.clone(), Device::Cpu, Limits::PAGE);
    let worker = Rc::new(Worker {
        scope: js_sys::global().unchecked_into(),
        wake: channel.port1(),
        files,
        workspace,
        to_file,
        running: RefCell::default(),
    });
    // An exception here reaches the page as the worker's error event.
    let receiver = worker.clone();
    listen(&worker.scope, "message", move |event: MessageEvent| {
        decode(&event).and_then(|message| receiver.receive(message)).unwrap_throw()
    });
    let sleeper = worker.clone();
    listen(&channel.port2(), "message", move |_: MessageEvent| sleeper.work().unwrap_throw());
    channel.port2().start();
    worker.send(&FromWorker::Ready { build: BUILD.into() }).unwrap_throw();
}

impl Worker {
    fn send(&self, message: &FromWorker) -> std::result::Result<(), JsValue> {
        self.scope.post_message(&encode(message)?)
    }

    fn receive(&self, message: ToWorker) -> std::result::Result<(), JsValue> {
        match message {
            ToWorker::AddFiles(files) => {
                files
                    .iter()
                    .map(UserFile::root)
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .for_each(|root| self.files.remove(root));
                for UserFile { path, file } in files {
                    self.files.insert_unread(&path, file.size() as u64, move || read(&file));
                }
                self.workspace.forget();
                Ok(())
            }
            ToWorker::Stop => {
                self.running.take();
                Ok(())
            }
            ToWorker::Run { job, request, export } => {
                match self.running.replace(Some(RunningJob {
                    id: job,
                    job: Job::new(&self.workspace, *request),
                    export,
                })) {
                    // The dropped job's next slice is already queued, and will serve this one.
                    Some(_) => Ok(()),
                    None => self.wake.post_message(&JsValue::NULL),
                }
            }
        }
    }

    fn work(&self) -> std::result::Result<(), JsValue> {
        let Some(mut running) = self.running.take() else { return Ok(()) };
        let deadline = Date::now() + SLICE_MILLISECONDS;
        loop {
            let event = match running.job.advance() {
                Ok(Step::Progress(_)) if Date::now() < deadline => continue,
                Ok(Step::Progress(progress)) => JobEvent::Progress(progress),
                Ok(Step::Rows(_)) => continue,
                Ok(Step::Note(note)) => JobEvent::Note(note),
                Ok(Step::Done(output)) => match running.export {
                    None => JobEvent::Done(output),
                    Some(format) => (self.to_file)(&output, format).map_or_else(
                        |error| JobEvent::Failed(error.to_string(), Vec::new()),
                        |file| JobEvent::Exported(format, file),
                    ),
                },
                Err(fault) => JobEvent::Failed(fault.error.to_string(), fault.mentions),
            };
            let (is_note, pauses) = (matches!(event, JobEvent::Note(_)), matches!(event, JobEvent::Progress(_)));
            self.send(&FromWorker::Job { job: running.id, event })?;
            if pauses {
                self.running.replace(Some(running));
                return self.wake.post_message(&JsValue::NULL);
            }
            if !is_note {
                return Ok(());
            }
        }
    }
}

fn read(file: &web_sys::File) -> Result<Vec<u8>> {
    let buffer = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(file));
    buffer
        .map(|buffer| Uint8Array::new(&buffer).to_vec())
        .map_err(|_| Error::File("the file has changed or moved since it was opened; open it again".into()))
}
