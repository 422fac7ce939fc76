//! Runs jobs while the interpreter's lock is free.

use std::sync::{Mutex, OnceLock, TryLockError};
use std::time::{Duration, Instant};

use footpoint::data::{Cells, Frame};
use footpoint::job::InMemoryInput;
use footpoint::python::{self, Keywords};
use footpoint::{Limits, Progress};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::errors::{Error, in_python, raised};
use crate::lent::lend;
use crate::output::Output;

/// Each look at the interpreter waits for its lock, which another thread may hold.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// The files, the keys of the link that change, and the contents in words.
type Packed = (Vec<(String, Vec<u8>)>, python::View, Vec<String>);

struct Movable(python::Session);

// SAFETY: only its `Rc`s and its lenders keep a session from being `Send`. Every clone of those `Rc`s is inside the
// session, or inside a job that ends before `run` returns, and a lender holds nothing but a `Py`.
unsafe impl Send for Movable {}

#[pyclass(frozen, module = "footpoint._core")]
pub struct Session(Mutex<Movable>);

#[derive(FromPyObject)]
enum Column {
    Numbers(PyBuffer<f64>),
    Texts(Vec<String>),
}

/// A forked process has none of its parent's threads, and would wait for them forever. So it gets a pool of its own.
/// Dask and joblib give each worker its share of the cores in `OMP_NUM_THREADS`.
pub fn use_own_threads() {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    let pool = || {
        let count =
            ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"].iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0))
    };
    let first = FIRST_PROCESS.get_or_init(|| {
        drop(pool().build_global());
        std::process::id()
    });
    if *first != std::process::id() {
        // This fails if the thread is in such a pool already.
        pool().use_current_thread().build().into_iter().for_each(std::mem::forget);
    }
}

impl Session {
    fn with<T>(&self, work: impl FnOnce(&python::Session) -> T) -> PyResult<T> {
        match self.0.try_lock() {
            Ok(session) => Ok(work(&session.0)),
            Err(TryLockError::WouldBlock) => Err(Error::new_err("the explainer is at work; give each thread its own")),
            Err(TryLockError::Poisoned(_)) => Err(Error::new_err("the explainer has crashed; make a new one")),
        }
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(has_limits_of_page: bool) -> Self {
        Self(Mutex::new(Movable(python::Session::new(if has_limits_of_page { Limits::PAGE } else { Limits::NATIVE }))))
    }

    fn hold_array(&self, name: String, npy: &[u8]) -> PyResult<()> {
        self.with(|session| session.hold(name, InMemoryInput::Array(npy.to_vec())))
    }

    fn hold_file(&self, name: String, content: &[u8]) -> PyResult<()> {
        self.with(|session| session.hold(name, InMemoryInput::File(content.to_vec())))
    }

    fn hold_frame(
        &self,
        py: Python,
        name: String,
        columns: Vec<(String, Column)>,
        index: Option<Vec<String>>,
    ) -> PyResult<()> {
        let cells = |(name, column)| match column {
            Column::Numbers(numbers) => Ok((name, Cells::Numbers(PyBuffer::to_vec(&numbers, py)?))),
            Column::Texts(texts) => Ok((name, Cells::Texts(texts))),
        };
        let columns = columns.into_iter().map(cells).collect::<PyResult<_>>()?;
        self.with(|session| session.hold(name, InMemoryInput::Frame(Frame { columns, index })))
    }

    /// `how` is JSON.
    fn hold_composed(&self, name: String, how: &str) -> PyResult<()> {
        let how = serde_json::from_str(how).map_err(|error| Error::new_err(error.to_string()))?;
        self.with(|session| session.hold(name, InMemoryInput::Composed(how)))
    }

    /// `intake` is JSON, as `_core.intake` gives it.
    fn hold_model(&self, name: String, model: Py<PyAny>, intake: &str) -> PyResult<()> {
        let intake = serde_json::from_str(intake).map_err(|error| Error::new_err(error.to_string()))?;
        self.with(|session| {
            session.hold(name, InMemoryInput::Model { lend: Box::new(move |data| lend(&model, data)), intake })
        })
    }

    fn forget(&self) -> PyResult<()> {
        self.with(python::Session::forget)
    }

    fn hand_over(&self) -> PyResult<Vec<u8>> {
        self.with(python::Session::hand_over)?.map_err(raised)
    }

    fn take_over(&self, json: &[u8]) -> PyResult<()> {
        self.with(|session| session.take_over(json))?.map_err(raised)
    }

    /// `show` is called with the stage, the work done and all its work.
    fn run(
        &self,
        py: Python,
        command: &str,
        keywords: Keywords,
        readings: Option<bool>,
        show: Py<PyAny>,
    ) -> PyResult<Output> {
        let mut last = None::<(Progress, Instant)>;
        let mut watch = |progress @ Progress { stage, done, total, .. }: Progress| {
            if last.is_some_and(|(earlier, then)| earlier.stage == stage && then.elapsed() < BETWEEN_LOOKS) {
                return Ok(());
            }
            last = Some((progress, Instant::now()));
            in_python(|py| py.check_signals().and_then(|()| show.call1(py, (stage.to_string(), done, total))).map(drop))
        };
        let output = py.detach(|| {
            use_own_threads();
            self.with(|session| session.run(command, &keywords, readings, &mut watch))
        });
        Ok(Output::of(output?.map_err(raised)?, self.with(python::Session::inputs)?))
    }

    fn pack(&self, py: Python, view: python::View) -> PyResult<Packed> {
        let packed = py.detach(|| self.with(|session| session.pack(view)))?.map_err(raised)?;
        let files = packed.files.into_iter().map(|file| (file.path, file.bytes)).collect();
        Ok((files, packed.changed_keys, packed.contents))
    }

    fn save_bytes(&self, bytes: &[u8], path: std::path::PathBuf) -> PyResult<()> {
        python::save_bytes(bytes, &path, &self.with(python::Session::inputs)?).map_err(raised)
    }
}
