//! Runs the page's job in slices, and reads its messages between them. Files are made while there is no job.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::Cursor;
use std::rc::Rc;

use candle_core::Device;
use js_sys::{Date, Uint8Array};
use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};
use web_sys::{DedicatedWorkerGlobalScope, FileReaderSync, MessageChannel, MessageEvent, MessagePort};

use super::listen;
use super::messages::{BUILD, Export, FromWorker, JobEvent, ToWorker, UserFile, decode, encode};
use crate::Limits;
use crate::error::{Error, Result};
use crate::job::pack::{Packed, View};
use crate::job::{Job, MemoryFiles, Step, Workspace};
use crate::report::{self, Format};
use crate::results::{EarlyResult, Output};

/// How long a job works before the worker looks for a newer one.
const SLICE_MILLISECONDS: f64 = 25.0;

type ToFile = fn(&Output, Format) -> Result<Vec<u8>>;

type Pack = fn(&Workspace, &[View]) -> Result<Packed>;

struct RunningJob {
    id: u32,
    job: Job,
    export: Option<Box<Export>>,
}

thread_local! {
    /// The number of the job whose slice is running.
    static AT_WORK: Cell<u32> = const { Cell::new(0) };
}

struct Worker {
    /// A message to oneself queues the next slice behind the page's messages, without a timer's least delay.
    wake: MessagePort,
    files: MemoryFiles,
    workspace: Workspace,
    to_file: ToFile,
    pack: Option<Pack>,
    /// The page's job, if there is one, and then the files to make. A slice is queued while `is_awake`.
    queue: RefCell<VecDeque<RunningJob>>,
    is_awake: Cell<bool>,
}

/// Starts the worker that can do everything.
pub fn start_worker() {
    start(Workspace::new, Some(Workspace::pack), |output, format| {
        let mut file = Cursor::new(Vec::new());
        report::write(output, format, &mut file).map(|()| file.into_inner())
    });
}

/// Starts a worker for the small synthetic sets, which reads and writes no files and is a far smaller download.
pub fn start_starter() {
    start(Workspace::starter, None, |_, _| Err(Error::Settings("saving needs the full worker".into())));
}

fn start(new_workspace: fn(MemoryFiles, Device, Limits) -> Workspace, pack: Option<Pack>, to_file: ToFile) {
    console_error_panic_hook::set_once();
    let (files, channel) = (MemoryFiles::default(), MessageChannel::new().unwrap_throw());
    let workspace = new_workspace(files.clone(), Device::Cpu, Limits::PAGE);
    let worker = Rc::new(Worker {
        wake: channel.port1(),
        files,
        workspace,
        to_file,
        pack,
        queue: RefCell::default(),
        is_awake: Cell::default(),
    });
    // An exception here reaches the page as the worker's error event.
    let receiver = worker.clone();
    listen(&scope(), "message", move |event: MessageEvent| {
        decode(&event).and_then(|message| receiver.receive(message)).unwrap_throw()
    });
    let sleeper = worker.clone();
    listen(&channel.port2(), "message", move |_: MessageEvent| sleeper.work().unwrap_throw());
    channel.port2().start();
    send(&FromWorker::Ready { build: BUILD.into() }).unwrap_throw();
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn send(message: &FromWorker) -> std::result::Result<(), JsValue> {
    scope().post_message(&encode(message)?)
}

fn tell(aside: EarlyResult) {
    send(&FromWorker::Job { job: AT_WORK.get(), event: JobEvent::EarlyResult(aside) }).unwrap_throw();
}

impl Worker {
    fn receive(&self, message: ToWorker) -> std::result::Result<(), JsValue> {
        let mut queue = self.queue.borrow_mut();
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
            }
            ToWorker::Pack(views) => {
                let packed = self.pack.map(|pack| pack(&self.workspace, &views).map_err(|fault| fault.to_string()));
                return packed.map_or(Ok(()), |packed| send(&FromWorker::Packed(packed)));
            }
            ToWorker::Stop(job) => queue.retain(|other| other.id != job),
            ToWorker::Run { job, request } => {
                queue.retain(|other| other.export.is_some());
                queue.push_front(RunningJob {
                    id: job,
                    job: Job::new(&self.workspace, *request).telling(tell),
                    export: None,
                });
            }
            ToWorker::Save { job, export } => {
                // Its own workspace keeps it from driving out the model and the search that the page is using.
                let work = Job::new(&self.workspace.fork(), export.request.clone());
                queue.push_back(RunningJob { id: job, job: work, export: Some(export) });
            }
        }
        if self.is_awake.replace(true) { Ok(()) } else { self.wake.post_message(&JsValue::NULL) }
    }

    fn work(&self) -> std::result::Result<(), JsValue> {
        let mut queue = self.queue.borrow_mut();
        let Some(running) = queue.front_mut() else {
            self.is_awake.set(false);
            return Ok(());
        };
        AT_WORK.set(running.id);
        let deadline = Date::now() + SLICE_MILLISECONDS;
        let last = loop {
            match running.job.step() {
                Ok(Step::Progress(progress)) if Date::now() >= deadline => break JobEvent::Progress(progress),
                Ok(Step::Progress(_) | Step::Rows(_)) => {}
                Ok(Step::Note(note)) => send(&FromWorker::Job { job: running.id, event: JobEvent::Note(note) })?,
                Ok(Step::Done(output)) => match &running.export {
                    Some(export) => break self.export(output, export),
                    None => break JobEvent::Done(output),
                },
                Err(fault) => break JobEvent::Failed(fault.message()),
            }
        };
        let job = running.id;
        if !matches!(last, JobEvent::Progress(_)) {
            queue.pop_front();
        }
        send(&FromWorker::Job { job, event: last }).and_then(|()| self.wake.post_message(&JsValue::NULL))
    }

    fn export(&self, mut output: Output, export: &Export) -> JobEvent {
        if let Output::Explanations(results) = &mut output
            && let Some(place) = results.explanations.iter().position(|one| Some(one.row) == export.first_row)
        {
            results.explanations[..=place].rotate_right(1);
        }
        (self.to_file)(&output, export.format)
            .map_or_else(|error| JobEvent::Failed(error.message()), JobEvent::Exported)
    }
}

fn read(file: &web_sys::File) -> Result<Vec<u8>> {
    let buffer = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(file));
    buffer
        .map(|buffer| Uint8Array::new(&buffer).to_vec())
        .map_err(|_| Error::File("the file has changed or moved since it was opened; open it again".into()))
}
