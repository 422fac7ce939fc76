//! The parts of the pipeline that the page's first picture does not need.
//!
//! They are reached only through these pointers, so a program that never names [`Extras::ALL`] does not link them.

use std::pin::Pin;

use super::run::{Run, Shared, execute_extra};
use super::{CompareTask, ModelSource, Output, Request, compare, expect, load, load_model};
use crate::Result;
use crate::data::{Dataset, Expected};
use crate::model::Model;

pub(super) type Work<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;
type Loaded = Result<(Model, String)>;

pub(super) struct Extras {
    pub read_data: fn(&Run, &str, &Request, Expected) -> Result<Dataset>,
    pub read_model: fn(&Shared, &str, &ModelSource, Option<&[usize]>) -> Loaded,
    pub read_predictions: for<'a> fn(&Run, &str, &[&'a Dataset]) -> Result<expect::Saved<'a>>,
    pub check_comparison: fn(&Run, &Request, &Dataset, &[String], &CompareTask) -> Result<()>,
    pub execute: for<'a> fn(&'a Run, &'a Request) -> Work<'a, Output>,
}

impl Extras {
    pub const ALL: Self = Self {
        read_data: load::read,
        read_model: load_model::read,
        read_predictions: expect::read,
        check_comparison: compare::check,
        execute: |run, request| Box::pin(execute_extra(run, request)),
    };
}

impl Request {
    /// Whether a [`Workspace::starter`](super::Workspace::starter) can run it.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn suits_starter(&self) -> bool {
        load::drawn_set(self).is_some()
            && self.model == ModelSource { training: self.model.training.clone(), ..ModelSource::default() }
            && matches!(self.task, super::Task::Explain(_) | super::Task::Map(_))
    }
}
