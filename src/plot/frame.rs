//! A plot's frame with two labelled axes, and the legend beneath it.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::axis::Scale;
use super::colors::{INK, MUTED, PAPER, RULE};
use super::sheet::{Point, Rect, Sheet, Text};

const LEFT: f64 = 54.0;
/// The room for the horizontal axis.
const BELOW: f64 = 46.0;
const LEGEND_LINE: f64 = 21.0;

pub(super) struct PlotFrame {
    pub rect: Rect,
    pub across: Scale,
    pub up: Scale,
}

impl PlotFrame {
    /// In a figure this wide. `aspect` is the frame's height over its width.
    pub fn new(width: f64, aspect: f64, extent: [(f64, f64); 2]) -> Self {
        let rect = Rect { left: LEFT, top: 4.0, width: width - LEFT - 6.0, height: aspect * (width - LEFT - 6.0) };
        Self {
            rect,
            across: Scale { values: extent[0], places: (rect.left, rect.right()) },
            up: Scale { values: extent[1], places: (rect.bottom(), rect.top) },
        }
    }

    pub fn place<T: Into<f64>>(&self, [u, v]: [T; 2]) -> Point {
        (self.across.place(u.into()), self.up.place(v.into()))
    }

    pub fn legend(&self, entries: Vec<(Mark, String)>) -> Legend {
        Legend::new(entries, self.rect.right() + 6.0, self.rect.bottom() + BELOW)
    }

    pub fn up_ticks(&self) -> Vec<(f64, String)> {
        self.up.ticks(if self.rect.height < self.rect.width { 32.0 } else { 56.0 })
    }

    pub fn draw_ticks<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let frame = self.rect;
        let widest = |ticks: Vec<(f64, String)>| ticks.iter().map(|tick| Text::NOTE.width(&tick.1)).fold(0.0, f64::max);
        sheet.outline(frame, RULE);
        let fits = |(x, label): &(f64, String)| x + Text::NOTE.width(label) / 2.0 < frame.right() + 6.0;
        for (x, label) in self.across.ticks(56_f64.max(1.5 * widest(self.across.ticks(56.0)))).into_iter().filter(fits)
        {
            sheet.line([(x, frame.bottom()), (x, frame.bottom() + 4.0)], MUTED, 1.0);
            sheet.text(&label, (x, frame.bottom() + 14.0), Text::NOTE.centered());
        }
        // Labels that are too long for the margin stand upright, and then need more room between them.
        let longest = widest(self.up_ticks());
        let is_long = longest > frame.left - 24.0;
        for (y, label) in if is_long { self.up.ticks(56_f64.max(1.5 * longest)) } else { self.up_ticks() } {
            sheet.line([(frame.left - 4.0, y), (frame.left, y)], MUTED, 1.0);
            match is_long {
                true => sheet.text(&label, (frame.left - 14.0, y), Text::NOTE.centered().upright()),
                false => sheet.text(&label, (frame.left - 7.0, y.max(6.0)), Text::NOTE.right()),
            }
        }
    }

    pub fn draw_axes<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, titles: [&str; 2]) {
        let frame = self.rect;
        self.draw_ticks(sheet);
        let middle = (frame.left + frame.width / 2.0, frame.top + frame.height / 2.0);
        sheet.text(
            &Text::LABEL.fitted(titles[0], frame.width),
            (middle.0, frame.bottom() + 33.0),
            Text::LABEL.centered(),
        );
        sheet.text(
            &Text::LABEL.fitted(titles[1], frame.height + 8.0),
            (10.0, middle.1),
            Text::LABEL.centered().upright(),
        );
    }
}

#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// With its radius.
    Dot(RGBColor, f64),
    /// With its width.
    Line(RGBColor, f64),
    Sample,
    Corner,
    Reference,
    /// With the colours of its edge and its inside.
    Baseline(RGBColor, RGBColor),
}

impl Mark {
    pub fn draw<B: DrawingBackend>(self, sheet: &mut Sheet<B>, at @ (x, y): Point) {
        let diamond = |radius: f64| [(x, y - radius), (x + radius, y), (x, y + radius), (x - radius, y)];
        match self {
            Self::Dot(color, radius) => sheet.dot(at, radius, color),
            Self::Line(color, width) => sheet.line([(x - 6.0, y), (x + 7.0, y)], color, width),
            Self::Sample => {
                sheet.dot(at, 7.0, PAPER);
                sheet.dot(at, 5.2, INK);
            }
            Self::Corner => {
                sheet.dot(at, 5.5, INK);
                sheet.dot(at, 3.2, PAPER);
            }
            Self::Reference => {
                let square = |half: f64| Rect::spanning((x - half, y - half), (x + half, y + half));
                sheet.fill(square(5.5), INK);
                sheet.fill(square(3.3), PAPER);
            }
            Self::Baseline(edge, inside) => {
                sheet.polygon(diamond(7.5), edge);
                sheet.polygon(diamond(4.5), inside);
            }
        }
    }
}

/// Entries that flow over as many lines as it takes.
pub(super) struct Legend {
    entries: Vec<(Mark, String, Point)>,
    pub bottom: f64,
}

impl Legend {
    pub fn new(entries: Vec<(Mark, String)>, width: f64, top: f64) -> Self {
        let start = if width < 480.0 { 8.0 } else { LEFT };
        let mut at = (start, top + LEGEND_LINE / 2.0);
        let place = |(mark, name): (Mark, String)| {
            let length = 18.0 + Text::NOTE.width(&name);
            if at.0 + length > width && at.0 > start {
                at = (start, at.1 + LEGEND_LINE);
            }
            let place = at;
            at.0 += length + 13.0;
            (mark, name, place)
        };
        let entries: Vec<_> = entries.into_iter().map(place).collect();
        Self { bottom: entries.last().map_or(top, |(_, _, (_, y))| y + LEGEND_LINE / 2.0), entries }
    }

    pub fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        for &(mark, ref name, (x, y)) in &self.entries {
            mark.draw(sheet, (x + 6.0, y));
            sheet.text(name, (x + 18.0, y), Text::NOTE);
        }
    }
}
