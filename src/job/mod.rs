//! The whole pipeline as a serializable [`Request`], run in small steps. The command line and the page both use it.
//!
//! ```
//! use footpoint::job::{ExplainTask, Job, MemoryFiles, Output, Request, Step, Task, Workspace};
//!
//! let workspace = Workspace::new(MemoryFiles::default(), footpoint::candle_core::Device::Cpu, footpoint::Limits::NATIVE);
//! let mut task = ExplainTask::default();
//! task.rows = Some(vec![0..=2]);
//! let mut job = Job::new(&workspace, Request::new("cancer", Task::Explain(task)));
//! let output = loop {
//!     match job.step()? {
//!         Step::Done(output) => break output,
//!         Step::Note(note) => eprintln!("{note}"),
//!         _ => {}
//!     }
//! };
//! assert!(matches!(output, Output::Explanations(results) if results.explanations.len() == 3));
//! # Ok::<(), footpoint::Error>(())
//! ```

#[doc(hidden)]
pub mod pack;
mod runner;
mod sources;
mod tasks;
mod workspace;

pub use runner::{Job, Step, Workspace};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use sources::Handover;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use sources::outputs;
#[doc(hidden)]
pub use sources::{Composed, ExternalModel, InMemoryInput};
pub use sources::{Files, MemoryFiles};

pub use crate::results::{
    AxiomRow, AxiomTable, BoundaryResults, Comparison, Curves, DataRows, EmbeddingChecks, Entry, Estimate, Map,
    MapPath, Output, PaleBand, Report, Results, Settings, Trained,
};
#[cfg(not(target_arch = "wasm32"))]
pub use crate::settings::ReportTask;
pub use crate::settings::{
    AxiomsTask, BoundaryTask, CompareTask, DataSource, ExplainTask, MapTask, Meaning, Measure, ModelSource, Named,
    Request, Returns, Shard, Task, View,
};
