//! A column's attribution against its value.

use plotters::prelude::{Color, DrawingBackend};
use plotters::style::RGBColor;

use super::axis::Scale;
use super::colors::{self, INK, MUTED, NEUTRAL};
use super::frame::PlotFrame;
use super::labels::{LEADING, draw_lines, span, wrapped};
use super::sheet::{Figure, Sheet, Text};
use crate::results::{Dependence, DependencePoint};

/// That of the row's predicted class, unless its value was filled in.
pub(super) fn dot_color(point: &DependencePoint) -> RGBColor {
    if point.is_filled { colors::FILLED } else { colors::class(point.predicted) }
}

pub(super) fn title_height(title: &str, width: f64) -> f64 {
    wrapped(title, width - 4.0, Text::TITLE).len() as f64 * LEADING + 8.0
}

pub(super) fn draw_title<B: DrawingBackend>(sheet: &mut Sheet<B>, title: &str) {
    draw_lines(sheet, &wrapped(title, sheet.width - 4.0, Text::TITLE), (2.0, 1.0), Text::TITLE);
}

/// The rows as dots under the curve of their means. Without rows, a band shows their standard deviation.
pub(crate) struct Scatter<'a> {
    pub column: &'a Dependence,

    pub quantity: String,
}

impl Scatter<'_> {
    fn dots(&self) -> impl Iterator<Item = ([f64; 2], RGBColor)> {
        let points = self.column.points.iter();
        points.filter_map(|point| Some(([point.value.number()?, point.attribution.into()], dot_color(point))))
    }

    /// The means, moved by this many standard deviations.
    fn curve(&self, deviations: f64) -> impl DoubleEndedIterator<Item = [f64; 2]> {
        self.column
            .bins
            .iter()
            .filter_map(move |bin| Some([bin.value.number()?, bin.mean + deviations * bin.deviation]))
    }

    fn band(&self) -> Vec<[f64; 2]> {
        if self.column.points.is_empty() { self.curve(1.0).chain(self.curve(-1.0).rev()).collect() } else { Vec::new() }
    }

    fn quantity_lines(&self, frame: &PlotFrame) -> Vec<String> {
        wrapped(&self.quantity, frame.rect.height + 2.0 * LEADING, Text::NOTE)
    }

    fn frame(&self, width: f64) -> PlotFrame {
        let all: Vec<[f64; 2]> = self.dots().map(|(at, _)| at).chain(self.curve(0.0)).chain(self.band()).collect();
        let across = Scale::covering(all.iter().map(|at| at[0]), (0.0, 1.0));
        let up = Scale::covering(all.iter().map(|at| at[1]).chain([0.0]), (0.0, 1.0));
        let mut frame = PlotFrame::new(width, 0.6, [across.values, up.values]);
        frame.rect.top = title_height(&self.column.column, width);
        frame.up.places = (frame.rect.bottom(), frame.rect.top);
        let ticks = frame.up_ticks().iter().map(|(_, label)| span(label, Text::NOTE)).fold(0.0, f64::max);
        frame.rect.left = self.quantity_lines(&frame).len() as f64 * LEADING + ticks + 14.0;
        frame.rect.width = width - frame.rect.left - 6.0;
        frame.across.places = (frame.rect.left, frame.rect.right());
        frame
    }
}

impl Figure for Scatter<'_> {
    fn height(&self, width: f64) -> f64 {
        self.frame(width).rect.bottom() + 44.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (frame, name) = (self.frame(sheet.width), &self.column.column);
        draw_title(sheet, name);
        sheet.line([frame.rect.left, frame.rect.right()].map(|x| (x, frame.up.place(0.0))), MUTED, 1.0);
        sheet.polygon(self.band().into_iter().map(|at| frame.place(at)), NEUTRAL.mix(0.25));
        self.dots().for_each(|(at, color)| sheet.dot(frame.place(at), 1.8, color.mix(0.55)));
        sheet.line(self.curve(0.0).map(|at| frame.place(at)), INK, 1.6);
        self.curve(0.0).for_each(|at| sheet.dot(frame.place(at), 2.2, INK));
        frame.draw_ticks(sheet);
        let rect = frame.rect;
        for (index, line) in self.quantity_lines(&frame).iter().enumerate() {
            let at = ((index as f64 + 0.5) * LEADING + 1.0, rect.top + rect.height / 2.0 + 6.0);
            sheet.text(line, at, Text::NOTE.centered().upright());
        }
        let across = if span(name, Text::NOTE) <= rect.width { name } else { "value" };
        sheet.text(across, (rect.left + rect.width / 2.0, rect.bottom() + 33.0), Text::NOTE.centered());
    }
}
