//! Scales, and the layout of a chart that has one labelled line for each feature.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::DrawingBackend;

use super::colors::{MUTED, RULE};
use super::sheet::{Sheet, Text};
use crate::numeric::extent;
use crate::words::significant;

/// No scale of attributions or gradients is finer than this, so that a rounding error is not drawn at full size.
pub(super) const NEGLIGIBLE: f64 = 1e-9;
/// The same for attributions that add up to a change in the score.
pub(super) const SMALL_CHANGE: f64 = 0.01;

/// Maps values to places along one direction.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub values: (f64, f64),
    pub places: (f64, f64),
}

impl Scale {
    /// Covers the finite values, with a little room.
    pub fn covering(values: impl IntoIterator<Item = f64>, places: (f64, f64)) -> Self {
        let (low, high) = extent(values.into_iter().filter(|value| value.is_finite()));
        let values = match high - low {
            span if span > 0.0 => (low - 0.03 * span, high + 0.03 * span),
            0.0 => (low - low.abs().max(1.0), high + high.abs().max(1.0)),
            _ => (-1.0, 1.0),
        };
        Self { values, places }
    }

    pub fn place(&self, value: f64) -> f64 {
        self.places.0 + (value - self.values.0) / (self.values.1 - self.values.0) * (self.places.1 - self.places.0)
    }

    /// Round values with their places and labels, about `spacing` apart.
    pub fn ticks(&self, spacing: f64) -> Vec<(f64, String)> {
        let (low, high) = self.values;
        // plotters' tick search needs a span of ordinary size.
        let unit = 10_f64.powf((high - low).log10().floor());
        if !unit.is_normal() || (high - low) < 1e-9 * high.abs() {
            return Vec::new();
        }
        let most = (((self.places.1 - self.places.0).abs() / spacing) as usize).max(2) + 1;
        let values = RangedCoordf64::from(low / unit..high / unit).key_points(most);
        values
            .into_iter()
            .map(|value| (value * 1e6).round() / 1e6 * unit)
            .map(|value| (self.place(value), significant(value, 9)))
            .collect()
    }
}

pub(super) const LINE_HEIGHT: f64 = 24.0;
/// The most of a figure's width that its labels take.
pub(super) const LABEL_SHARE: f64 = 0.4;
/// The room that [`Lines::draw_axis`] takes beneath the lines.
pub(super) const AXIS_HEIGHT: f64 = 44.0;

/// Labels on the left, and room for marks on the right.
pub(super) struct Lines {
    pub top: f64,
    pub line_height: f64,
    count: usize,
    pub left: f64,
    pub right: f64,
}

impl Lines {
    pub fn draw<B: DrawingBackend>(sheet: &mut Sheet<B>, labels: &[&str], top: f64, line_height: f64) -> Self {
        let widest =
            labels.iter().map(|label| Text::LABEL.width(label)).fold(0.0, f64::max).min(LABEL_SHARE * sheet.width);
        // Labels end at the right, so a wide font needs room at the left.
        let end = 1.12 * widest;
        let lines = Self { top, line_height, count: labels.len(), left: end + 12.0, right: sheet.width - 12.0 };
        for (index, label) in labels.iter().enumerate() {
            sheet.text(&Text::LABEL.fitted(label, widest), (end, lines.middle(index)), Text::LABEL.right());
        }
        lines
    }

    pub fn middle(&self, index: usize) -> f64 {
        self.top + (index as f64 + 0.5) * self.line_height
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.count as f64 * self.line_height
    }

    /// Grid lines behind the marks, with their values and a title beneath.
    pub fn draw_axis<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, scale: &Scale, title: &str) {
        for (x, label) in scale.ticks(70.0) {
            sheet.line([(x, self.top), (x, self.bottom())], if label == "0" { MUTED } else { RULE }, 1.0);
            sheet.text(&label, (x, self.bottom() + 12.0), Text::NOTE.centered());
        }
        let title = Text::NOTE.fitted(title, sheet.width);
        let middle = f64::midpoint(self.left, self.right).min(sheet.width - Text::NOTE.width(&title) / 2.0);
        sheet.text(&title, (middle, self.bottom() + 32.0), Text::NOTE.centered());
    }
}
