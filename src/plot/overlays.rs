//! Attributions over faded images, in a grid with one colour bar.

use plotters::prelude::DrawingBackend;

use super::colors::{self, RULE};
use super::heat::{HeatPanel, shades};
use super::labels::{LEADING, clipped};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::data::Planes;
use crate::words::significant;

const GAP: f64 = 10.0;
const ABOVE: f64 = 2.0 * LEADING + 3.0;
const KEY_HEIGHT: f64 = 26.0;

/// One image or signal, with two lines about it.
pub(crate) struct Overlay<'a> {
    pub titles: [String; 2],
    pub sample: &'a [f32],
    pub attributions: &'a [f32],
}

pub(crate) struct Overlays {
    layout: Planes,
    panels: Vec<([String; 2], HeatPanel)>,
    /// Where the scale ends, if all panels share it.
    limit: Option<f64>,
}

/// A bar from blue to red, with a word or a number at each end.
pub(super) fn draw_key<B: DrawingBackend>(
    sheet: &mut Sheet<B>,
    y: f64,
    limit: Option<f64>,
    color: fn(f64) -> plotters::style::RGBColor,
) {
    let bar = Rect { left: sheet.width / 2.0 - 60.0, top: y - 4.0, width: 120.0, height: 8.0 };
    sheet.raster(bar, 33, (-16..=16).map(|step| color(f64::from(step) / 16.0)), true);
    let [low, high] =
        limit.map_or(["away", "toward"].map(str::to_owned), |end| [-end, end].map(|end| significant(end, 2)));
    sheet.text(&format!("attribution: {low}"), (bar.left - 6.0, y), Text::NOTE.right());
    sheet.text(&high, (bar.right() + 6.0, y), Text::NOTE);
}

impl Overlays {
    pub fn new(shape: &[usize], overlays: Vec<Overlay>, shares_scale: bool) -> Self {
        let layout = Planes::new(shape);
        let sums: Vec<_> = overlays.iter().map(|overlay| layout.sums(overlay.attributions)).collect();
        // A map without any attribution has no scale to offer.
        let limits = sums.iter().filter(|(sums, _)| sums.iter().any(|&sum| sum != 0.0)).map(|(_, limit)| *limit);
        let limit = limits.reduce(f64::max).filter(|_| shares_scale);
        let panel = |(overlay, (sums, own)): (Overlay, (Vec<f64>, f64))| {
            let picture = layout.picture("", overlay.sample, shades([overlay.sample]));
            (overlay.titles, layout.shaded("", (sums, limit.unwrap_or(own)), Some(&picture)))
        };
        Self { layout, panels: overlays.into_iter().zip(sums).map(panel).collect(), limit }
    }

    fn place(&self, width: f64, index: usize) -> Rect {
        let aspect = (self.layout.height as f64 / self.layout.width as f64).clamp(0.1, 3.0);
        let abreast = match self.panels.len() {
            _ if aspect < 0.4 => 1,
            ..=4 => 2,
            _ => 3,
        };
        let width = (width - 2.0 + GAP) / abreast as f64 - GAP;
        let (column, line, height) = ((index % abreast) as f64, (index / abreast) as f64, width * aspect);
        Rect { left: 1.0 + column * (width + GAP), top: ABOVE + line * (ABOVE + height + GAP), width, height }
    }
}

impl Figure for Overlays {
    fn height(&self, width: f64) -> f64 {
        self.place(width, self.panels.len().saturating_sub(1)).bottom() + KEY_HEIGHT
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        for (index, (titles, panel)) in self.panels.iter().enumerate() {
            let place = self.place(sheet.width, index);
            for (title, (style, lines_up)) in titles.iter().zip([(Text::LABEL, 1.5), (Text::NOTE, 0.5)]) {
                sheet.text(
                    &clipped(title, place.width, style),
                    (place.left, place.top - 2.0 - lines_up * LEADING),
                    style,
                );
            }
            sheet.raster(place, self.layout.width, panel.pixels.iter().copied(), false);
            sheet.outline(place, RULE);
        }
        draw_key(sheet, self.height(sheet.width) - 10.0, self.limit, colors::signed);
    }
}
