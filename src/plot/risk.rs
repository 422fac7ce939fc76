//! Figures of the model's probabilities: how well they are calibrated, and where one row's lies.

use plotters::prelude::DrawingBackend;

use super::axis::Scale;
use super::colors::{self, INK, MUTED, PAPER, RULE};
use super::frame::PlotFrame;
use super::labels::{clipped, span};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::results::CalibrationBin;
use crate::words::significant;

pub(crate) struct Calibration<'a> {
    pub bins: &'a [CalibrationBin],
    pub class: (usize, &'a str),
}

impl Calibration<'_> {
    fn frame(&self, width: f64) -> PlotFrame {
        let end = (1.05 * self.bins.iter().map(|bin| bin.high.max(bin.predicted)).fold(0.0, f64::max)).min(1.0);
        PlotFrame::new(width, 0.55, [(0.0, end); 2])
    }
}

impl Figure for Calibration<'_> {
    fn height(&self, width: f64) -> f64 {
        self.frame(width).rect.bottom() + 44.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (frame, color) = (self.frame(sheet.width), colors::class(self.class.0));
        sheet.dashes([0.0, frame.across.values.1].map(|end| frame.place([end, end])), MUTED, 1.0);
        sheet.line(self.bins.iter().map(|bin| frame.place([bin.predicted, bin.observed])), color, 1.2);
        for bin in self.bins {
            sheet.line([bin.low, bin.high].map(|end| frame.place([bin.predicted, end])), color, 1.0);
            sheet.dot(frame.place([bin.predicted, bin.observed]), 2.8, color);
        }
        let across = clipped(&format!("probability of {}", self.class.1), frame.rect.width, Text::NOTE);
        frame.draw_axes(sheet, [&across, "observed share"]);
    }
}

/// One row's probability of a class, on a line that changes its colour at the threshold.
pub(crate) struct Risk {
    pub class: (usize, String),
    pub own: f64,
    pub threshold: f64,
    /// The mean over the data.
    pub cohort: Option<f64>,
}

impl Figure for Risk {
    fn height(&self, _: f64) -> f64 {
        104.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let end = (1.3 * self.own.max(self.threshold).max(self.cohort.unwrap_or(0.0))).min(1.0);
        let (width, y) = (sheet.width, 52.0);
        let scale = Scale { values: (0.0, end), places: (6.0, width - 6.0) };
        sheet.text(
            &clipped(&format!("Probability of {}", self.class.1), width - 4.0, Text::TITLE),
            (2.0, 9.0),
            Text::TITLE,
        );
        for (ends, class) in [([0.0, self.threshold], 1 - self.class.0), ([self.threshold, end], self.class.0)] {
            let band = Rect::spanning((scale.place(ends[0]), y - 5.0), (scale.place(ends[1]), y + 5.0));
            sheet.fill(band, colors::blend(PAPER, colors::class(class), 0.35));
        }
        let mut mark = |name: &str, value: f64, line: f64, style: Text| {
            let (text, x) = (format!("{name} {}", significant(value, 3)), scale.place(value));
            let half = span(&text, style) / 2.0 + 2.0;
            sheet.line(
                [(x, y), (x, line + if line < y { 8.0 } else { -8.0 })],
                if line < y { INK } else { MUTED },
                1.0,
            );
            sheet.fill(
                Rect::spanning(
                    (x.clamp(half, width - half) - half, line - 7.0),
                    (x.clamp(half, width - half) + half, line + 7.0),
                ),
                PAPER,
            );
            sheet.text(&text, (x.clamp(half, width - half), line), style.centered());
        };
        self.cohort.into_iter().for_each(|cohort| mark("the data's mean", cohort, y + 40.0, Text::NOTE));
        mark("threshold", self.threshold, y + 22.0, Text::NOTE);
        mark("this row", self.own, y - 22.0, Text::TITLE);
        sheet.dot((scale.place(self.own), y), 6.5, RULE);
        sheet.dot((scale.place(self.own), y), 5.0, INK);
    }
}
