//! The progress bar, which draws itself only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::job::Progress;

pub(super) struct Meter {
    bar: ProgressBar,
    last: Option<Progress>,
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg:<22} {wide_bar} {percent:>3}%  {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { bar: ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear), last: None }
    }

    pub fn show(&mut self, progress: Progress) {
        if self.last.replace(progress).is_none_or(|last| last.stage != progress.stage || last.done > progress.done) {
            self.bar.reset();
            self.bar.set_message(progress.stage.to_string());
        }
        self.bar.set_length(progress.total as u64);
        self.bar.set_position(progress.done as u64);
    }

    /// A line above the bar.
    pub fn tell(&self, line: &str) {
        self.bar.suspend(|| super::tell(line));
    }
}
