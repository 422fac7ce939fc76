//! Shows progress: as a bar on a terminal, and otherwise as a line now and then, for a cluster's log.

use std::sync::Mutex;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::tell;
use crate::progress::{Forecast, Progress};
use crate::results::EarlyResult;
use crate::words::{count, duration, significant};

/// The seconds before a log's first line. They double up to the second number.
const LOG_INTERVALS: (f64, f64) = (5.0, 300.0);
/// The seconds of work that a first forecast rests on, and the seconds left for which it is worth a line.
const FIRST_FORECAST: (f64, f64) = (3.0, 20.0);

pub(super) struct Meter {
    bar: ProgressBar,
    forecast: Forecast,
    started: Instant,
    next_line: f64,
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix:<22} {wide_bar} {percent:>3}% {msg:<30}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, forecast: Forecast::default(), started: Instant::now(), next_line: LOG_INTERVALS.0 }
    }

    pub fn show(&mut self, progress @ Progress { stage, done, total }: Progress) {
        let now = self.started.elapsed().as_secs_f64();
        let outlook = self
            .forecast
            .see(progress, now)
            .map(|(rate, left)| format!("{} a second, {} left", significant(rate, 2), duration(left)));
        if !self.bar.is_hidden() {
            self.bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
            self.bar.set_prefix(stage.to_string());
            self.bar.set_message(outlook.unwrap_or_default());
        } else if let Some(outlook) = outlook.filter(|_| now >= self.next_line) {
            tell(&format!("{stage}: {} of {}, {outlook}.", count(done), count(total)));
            self.next_line = now + now.min(LOG_INTERVALS.1);
        }
    }

    /// Says once how long a slow model will take, from its first passes. Its first row may be minutes away.
    pub fn forecaster(&self) -> impl Fn(EarlyResult) + Sync + use<> {
        let (bar, state) = (self.bar.clone(), Mutex::new((None, false)));
        move |aside| {
            let (EarlyResult::Passes(Progress { done, total, .. }), Ok(mut state)) = (aside, state.lock()) else {
                return;
            };
            let (seconds, has_told) = (state.0.get_or_insert_with(Instant::now).elapsed().as_secs_f64(), &mut state.1);
            if seconds < FIRST_FORECAST.0 || done == 0 || std::mem::replace(has_told, true) {
                return;
            }
            let left = seconds * (total - done) as f64 / done as f64;
            if left > FIRST_FORECAST.1 {
                bar.suspend(|| tell(&format!("At this pace, explaining takes {} or more.", duration(left))));
            }
        }
    }

    /// A line above the bar.
    pub fn tell(&self, line: &str) {
        self.bar.suspend(|| tell(line));
    }
}
