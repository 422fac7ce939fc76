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

mod accuracy;
mod advice;
mod axioms;
mod compare;
mod early;
mod embedded;
mod expect;
mod explain;
mod extras;
mod field;
mod files;
mod fitting;
mod load;
mod load_model;
mod map;
mod map_output;
#[cfg(not(target_arch = "wasm32"))]
mod merge;
mod output;
mod parts;
mod replay;
mod request;
mod resolve;
mod run;
mod search;
mod setup;
mod slice;
mod tally;
mod truth;
mod values;

pub use axioms::{AxiomRow, AxiomTable};
pub use compare::{Comparison, Curves, Entry, Estimate, Measure};
pub use embedded::{EmbeddingChecks, PaleBand};
pub use files::{Files, MemoryFiles};
#[cfg(target_arch = "wasm32")]
pub(crate) use map_output::Space;
pub use map_output::{Map, MapPath};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use merge::Merger;
pub use output::{BoundaryResults, DataRows, Note, Output, Results, Settings, Trained};
pub(crate) use output::{Columns, FORMAT};
pub use parts::Shard;
pub(crate) use replay::{MapWalk, TrainingFrame};
pub use request::{
    AxiomsTask, BoundaryTask, CompareTask, DataSource, ExplainTask, MapTask, ModelSource, Request, Task, View,
};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use resolve::GIVEN_POINT;
pub use run::{Job, Step, Workspace};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use tally::Tally;
pub(crate) use values::FeatureValues;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use slice::square_around;

pub use crate::progress::{Progress, Stage};
