//! Runs one part of a report as a job of its own, whose rows the report takes in as they come.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::data::Schema;
use crate::error::Result;
use crate::job::sources::Run;
use crate::job::tasks::explain;
use crate::job::workspace::Cache;
use crate::message::{Code, Note};
use crate::results::Results;
use crate::settings::{ExplainTask, Request, Task};

#[derive(Clone, Copy)]
pub(super) struct Relay<'a> {
    pub run: &'a Run,
    pub cache: &'a Cache,
    /// Whether notes of a kind are passed on.
    pub tells: fn(Code) -> bool,
    /// The features that all rows are given in, once the first model has set them.
    pub schema: Option<&'a Schema>,
}

/// Each model or file would say the same of the data, or give the same advice with other figures.
pub(super) fn note_once(run: &Run, note: &Note) {
    let is_said =
        |other: &Note| *other == run.fitted(note.clone()) || other.code == note.code && note.code == Code::Imbalance;
    if !run.notes.borrow().iter().any(is_said) {
        run.note(note.clone());
    }
}

impl Relay<'_> {
    pub fn silent(self) -> Self {
        Self { tells: |_| false, ..self }
    }

    pub async fn drive<T>(
        self,
        work: impl AsyncFnOnce(&Run) -> Result<T>,
        mut take: impl FnMut(&Results) -> Result<()>,
    ) -> Result<T> {
        let (part, mut told) = (Run::new(self.run.sources.clone()), 0);
        part.gives_batches.set(true);
        let mut work = pin!(work(&part));
        loop {
            let polled = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let notes = part.notes_since(told.min(part.notes.borrow().len()));
            told += notes.len();
            notes.iter().filter(|note| (self.tells)(note.code)).for_each(|note| note_once(self.run, note));
            part.batch.take().map_or(Ok(()), |batch| take(&batch))?;
            match (polled, part.pace.take()) {
                (Poll::Ready(result), _) => return result,
                (Poll::Pending, Some(now)) => self.run.pace.report(now.stage, now.done, now.total).await,
                (Poll::Pending, None) => {}
            }
        }
    }

    pub async fn explain(
        self,
        request: &Request,
        task: ExplainTask,
        mut take: impl FnMut(&Results) -> Result<()>,
    ) -> Result<()> {
        let request = Request { task: Task::Explain(task.clone()), ..request.clone() };
        let mut take = |batch: &Results| match self.schema {
            Some(schema) => take(&batch.laid_out_as(schema)),
            None => take(batch),
        };
        let last = self.drive(async |part| explain::run(part, self.cache, &request, &task).await, &mut take).await?;
        take(&last)
    }
}
