//! Long work in small steps.
//!
//! A long computation is an `async fn` that awaits [`Pace::report`] between pieces. That is its only way to wait, so
//! whoever polls it regains control there: to draw a progress bar, to read messages, or to drop the work.

use std::cell::Cell;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use serde::{Deserialize, Serialize};

/// A part of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stage {
    /// Fitting a model, counted in batches.
    Training,
    /// Classifying the data, counted in rows.
    Predicting,
    /// Informed Baseline Search, counted in walks.
    Searching,
    /// Finding baselines and integrating, counted in rows.
    Explaining,
    /// Measuring the distances for a map, counted in pairs of points.
    Measuring,
    /// Laying points out on a map, counted in epochs.
    Embedding,
    /// Comparing baselines or methods, counted in rows explained.
    Comparing,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Training => "Training",
            Self::Predicting => "Predicting",
            Self::Searching => "Searching the boundary",
            Self::Explaining => "Explaining",
            Self::Measuring => "Measuring distances",
            Self::Embedding => "Laying out the map",
            Self::Comparing => "Comparing",
        })
    }
}

/// How far a stage has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The stage at work.
    pub stage: Stage,
    /// The units of work done.
    pub done: usize,
    /// The units of work in all.
    pub total: usize,
}

/// Tells from a stage's progress so far how long it will take.
#[derive(Default)]
pub(crate) struct Forecast {
    /// The stage's first report, with its time.
    start: Option<(Progress, f64)>,
    last_done: usize,
}

impl Forecast {
    /// The units a second and the seconds left, once the stage has run for a second. `now` is in seconds.
    pub fn see(&mut self, progress: Progress, now: f64) -> Option<(f64, f64)> {
        let goes_on = std::mem::replace(&mut self.last_done, progress.done) <= progress.done;
        self.start.take_if(|(first, _)| !goes_on || (first.stage, first.total) != (progress.stage, progress.total));
        let (first, then) = *self.start.get_or_insert((progress, now));
        let rate = (progress.done - first.done) as f64 / (now - then);
        (now - then >= 1.0 && rate > 0.0).then(|| (rate, progress.total.saturating_sub(progress.done) as f64 / rate))
    }
}

#[derive(Default)]
pub(crate) struct Pace {
    latest: Cell<Option<Progress>>,
}

impl Pace {
    /// Hands control back to whoever polls, once.
    pub async fn report(&self, stage: Stage, done: usize, total: usize) {
        let mut progress = Some(Progress { stage, done, total });
        std::future::poll_fn(|_| match progress.take() {
            Some(progress) => {
                self.latest.set(Some(progress));
                Poll::Pending
            }
            None => Poll::Ready(()),
        })
        .await;
    }

    pub fn take(&self) -> Option<Progress> {
        self.latest.take()
    }
}

/// Runs such a computation to its end.
pub(crate) fn finish<T>(work: impl AsyncFnOnce(&Pace) -> T) -> T {
    finish_showing(work, |_| ())
}

/// The same, with each report handed to `show`.
pub(crate) fn finish_showing<T>(work: impl AsyncFnOnce(&Pace) -> T, mut show: impl FnMut(Progress)) -> T {
    let ControlFlow::Continue(result) = poll_until::<T, Infallible>(work, |progress| {
        show(progress);
        ControlFlow::Continue(())
    });
    result
}

/// The same, unless `watch` breaks.
pub(crate) fn finish_watched<T>(
    work: impl AsyncFnOnce(&Pace) -> T,
    watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> crate::Result<T> {
    poll_until(work, watch).continue_value().ok_or(crate::Error::Cancelled)
}

fn poll_until<T, B>(
    work: impl AsyncFnOnce(&Pace) -> T,
    mut watch: impl FnMut(Progress) -> ControlFlow<B>,
) -> ControlFlow<B, T> {
    let pace = Pace::default();
    let mut work = pin!(work(&pace));
    loop {
        if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return ControlFlow::Continue(result);
        }
        pace.take().into_iter().try_for_each(&mut watch)?;
    }
}

/// Cuts `0..total` into runs of `length`.
pub(crate) fn pieces(range: std::ops::Range<usize>, length: usize) -> Vec<std::ops::Range<usize>> {
    range.clone().step_by(length).map(|first| first..range.end.min(first + length)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_counts_only_the_work_that_it_has_seen() {
        let (mut forecast, at) = (Forecast::default(), |stage, done| Progress { stage, done, total: 1_000 });
        assert_eq!(forecast.see(at(Stage::Training, 0), 0.0), None);
        // A resumed run starts far along.
        assert_eq!(forecast.see(at(Stage::Explaining, 600), 10.0), None);
        assert_eq!(forecast.see(at(Stage::Explaining, 700), 15.0), Some((20.0, 15.0)));
    }
}
