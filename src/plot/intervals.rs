//! Estimates with their confidence intervals: bars for one series, and marks of different shapes for several.

use plotters::prelude::DrawingBackend;

use super::axis::Scale;
use super::colors::{self, INK, NEUTRAL, PAPER, blend};
use super::labels::{Bands, LEADING, clipped, draw_lines, span, wrapped};
use super::sheet::{Figure, Point, Rect, Sheet, Text};

/// The room for one series' mark in a line.
const STEP: f64 = 8.0;
/// A remark is cut where it and the names would take more than this share of the width.
const NAMES_AND_REMARK_SHARE: f64 = 0.56;
const MOST_REMARK_WIDTH: f64 = 110.0;

#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub value: f64,
    pub ends: Option<[f64; 2]>,
}

pub(crate) struct IntervalLine {
    pub name: String,
    /// One for each series.
    pub intervals: Vec<Option<Interval>>,
    /// One for each heading.
    pub remarks: Vec<String>,
}

pub(crate) struct Intervals {
    pub lines: Vec<IntervalLine>,
    /// Each one's name, and the number that picks its colour and shape. Without any, the one series is drawn as bars.
    pub series: Vec<(String, usize)>,
    /// Of the columns of text on the right, each on two lines.
    pub headings: Vec<[String; 2]>,
    pub quantity: String,
}

/// Shapes tell the series apart in grey too.
fn draw_mark<B: DrawingBackend>(sheet: &mut Sheet<B>, style: usize, at @ (x, y): Point) {
    let color = colors::series(style);
    match style % 5 {
        0 => sheet.dot(at, 3.4, color),
        1 => sheet.fill(Rect::spanning((x - 3.1, y - 3.1), (x + 3.1, y + 3.1)), color),
        2 => sheet.polygon([(x, y - 4.2), (x + 4.2, y + 3.2), (x - 4.2, y + 3.2)], color),
        3 => sheet.polygon([(x, y - 4.4), (x + 4.4, y), (x, y + 4.4), (x - 4.4, y)], color),
        _ => sheet.polygon([(x, y + 4.2), (x + 4.2, y - 3.2), (x - 4.2, y - 3.2)], color),
    }
}

impl Intervals {
    /// The lines of each series' name, and the place of the first.
    fn legend(&self, width: f64) -> Vec<(Vec<String>, Point)> {
        let (mut at, mut next_line) = ((2.0, LEADING / 2.0), 0.0);
        let place = |(name, _): &(String, usize)| {
            let lines = wrapped(name, width - 20.0, Text::NOTE);
            let length = 14.0 + span(name, Text::NOTE);
            if at.0 > 2.0 && at.0 + length > width {
                at = (2.0, next_line);
            }
            let own = at;
            (at.0, next_line) = (at.0 + length + 8.0, at.1 + lines.len() as f64 * LEADING);
            (lines, own)
        };
        self.series.iter().map(place).collect()
    }

    fn bands(&self, width: f64) -> Bands {
        let top = match self.legend(width).last() {
            Some((lines, (_, y))) => y + lines.len() as f64 * LEADING,
            None if self.headings.is_empty() => 2.0,
            None => 2.0 * LEADING + 2.0,
        };
        let height = (self.series.len() as f64 * STEP + 9.0).max(19.0);
        Bands::new(self.lines.iter().map(|line| line.name.as_str()), width, top, height)
    }

    /// Draws them from the right, and gives where they begin.
    fn draw_remarks<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, bands: &Bands) -> f64 {
        let (mut left, most) = (sheet.width, MOST_REMARK_WIDTH.min(NAMES_AND_REMARK_SHARE * sheet.width - bands.left));
        for (column, heading) in self.headings.iter().enumerate().rev() {
            let heading = heading.iter().zip([0.5 * LEADING, 1.5 * LEADING]);
            let cells = self.lines.iter().enumerate().map(|(band, line)| (&line.remarks[column], bands.middle(band)));
            let texts: Vec<_> = heading.chain(cells).map(|(text, y)| (clipped(text, most, Text::NOTE), y)).collect();
            left -= texts.iter().map(|(text, _)| span(text, Text::NOTE)).fold(0.0, f64::max) + 6.0;
            for (text, y) in texts.iter().filter(|(text, _)| !text.is_empty()) {
                sheet.text(text, (left + 4.0, *y), Text::NOTE);
            }
        }
        left
    }
}

impl Figure for Intervals {
    fn height(&self, width: f64) -> f64 {
        self.bands(width).end(&self.quantity, width)
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let bands = self.bands(sheet.width);
        let right = self.draw_remarks(sheet, &bands) - 8.0;
        let intervals = self.lines.iter().flat_map(|line| line.intervals.iter().flatten());
        let values = intervals.flat_map(|interval| interval.ends.into_iter().flatten().chain([interval.value]));
        let scale = Scale::covering(values.chain([0.0]), (bands.left, right));
        bands.draw(sheet, &scale, &self.quantity);
        for ((lines, (x, y)), &(_, style)) in self.legend(sheet.width).into_iter().zip(&self.series) {
            draw_mark(sheet, style, (x + 5.0, y));
            draw_lines(sheet, &lines, (x + 14.0, y - LEADING / 2.0), Text::NOTE);
        }
        for (band, line) in self.lines.iter().enumerate() {
            for (series, interval) in line.intervals.iter().enumerate() {
                let Some(Interval { value, ends }) = *interval else { continue };
                let y = bands.middle(band) + STEP * (series as f64 - (line.intervals.len() - 1) as f64 / 2.0);
                let whisker = ends.into_iter().flatten().map(|end| (scale.place(end), y));
                if let Some(&(_, style)) = self.series.get(series) {
                    sheet.line(whisker, colors::series(style), 1.5);
                    draw_mark(sheet, style, (scale.place(value), y));
                } else {
                    let bar = Rect::spanning((scale.place(0.0), y - 6.0), (scale.place(value), y + 6.0));
                    sheet.fill(bar, blend(PAPER, NEUTRAL, 0.6));
                    sheet.line(whisker.clone(), INK, 1.2);
                    whisker.for_each(|(x, _)| sheet.line([(x, y - 3.0), (x, y + 3.0)], INK, 1.2));
                }
            }
        }
    }
}
