//! Means as bars, with their confidence intervals.

use plotters::prelude::{Color, DrawingBackend};

use super::axis::{AXIS_HEIGHT, LINE_HEIGHT, Lines, Scale};
use super::colors::{self, INK, NEUTRAL};
use super::sheet::{Figure, Rect, Sheet};

#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub name: String,
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

pub(crate) struct Intervals<'a> {
    pub intervals: &'a [Interval],
    pub quantity: String,
    /// The class that a positive value favours.
    pub class: usize,
}

impl Figure for Intervals<'_> {
    fn height(&self, _: f64) -> f64 {
        self.intervals.len() as f64 * LINE_HEIGHT + AXIS_HEIGHT
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let lines = Lines::draw(
            sheet,
            &self.intervals.iter().map(|interval| interval.name.as_str()).collect::<Vec<_>>(),
            0.0,
            LINE_HEIGHT,
        );
        let ends = self.intervals.iter().flat_map(|interval| [interval.low, interval.high]);
        let scale = Scale::covering(ends.chain([0.0]), (lines.left, lines.right - 12.0));
        lines.draw_axis(sheet, &scale, &self.quantity);
        for (index, interval) in self.intervals.iter().enumerate() {
            let (middle, ends) = (lines.middle(index), [interval.low, interval.high].map(|end| scale.place(end)));
            let color = if interval.mean < 0.0 { NEUTRAL } else { colors::class(self.class) };
            sheet.fill(
                Rect::spanning((scale.place(0.0), middle - 7.0), (scale.place(interval.mean), middle + 7.0)),
                color.mix(0.8),
            );
            sheet.line(ends.map(|x| (x, middle)), INK, 1.2);
            ends.into_iter().for_each(|x| sheet.line([(x, middle - 3.5), (x, middle + 3.5)], INK, 1.2));
        }
    }
}
