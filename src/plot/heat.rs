//! Images and signed heat maps, side by side.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::colors::{self, PAPER, RULE};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::Attribution;
use crate::data::Planes;
use crate::numeric::{extent, quantile};
use crate::words::significant;

const GAP: f64 = 12.0;
const ABOVE: f64 = 22.0;
const BELOW: f64 = 38.0;
const LEAST_PANEL_WIDTH: f64 = 125.0;
/// A signed scale ends at this quantile of the magnitudes, so that a few extreme pixels do not wash out the rest.
const SCALE_QUANTILE: f64 = 0.995;

struct Panel {
    title: String,
    pixels: Vec<RGBColor>,
    /// The value at the end of a signed scale.
    limit: Option<f64>,
}

pub(crate) struct HeatMaps {
    layout: Planes,
    panels: Vec<Panel>,
}

impl Planes {
    fn channels_of(self, values: &[f32], pixel: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.channels).map(move |channel| values[self.feature(channel, pixel)].into())
    }

    fn picture(self, title: &str, values: &[f32], (low, high): (f64, f64)) -> Panel {
        let level = |value: f64| (255.0 * (value - low) / (high - low).max(f64::MIN_POSITIVE)) as u8;
        let pixel = |pixel: usize| match self.channels_of(values, pixel).collect::<Vec<_>>()[..] {
            [red, green, blue] => RGBColor(level(red), level(green), level(blue)),
            ref channels => {
                let grey = level(channels.iter().sum::<f64>() / channels.len() as f64);
                RGBColor(grey, grey, grey)
            }
        };
        Panel { title: title.into(), pixels: self.pixels().map(pixel).collect(), limit: None }
    }

    /// The sum over the channels, on white or over a faded picture.
    fn signed(self, title: &str, values: &[f32], beneath: Option<&Panel>) -> Panel {
        let sums: Vec<f64> =
            self.pixels().map(|pixel| self.channels_of(values, pixel).filter(|value| !value.is_nan()).sum()).collect();
        let mut magnitudes: Vec<f64> = sums.iter().map(|sum| sum.abs()).collect();
        magnitudes.sort_by(f64::total_cmp);
        let limit = [SCALE_QUANTILE, 1.0]
            .map(|share| quantile(&magnitudes, share))
            .into_iter()
            .find(|&limit| limit > 0.0)
            .unwrap_or(1.0);
        let pixel = |(pixel, sum): (usize, &f64)| {
            let ground = beneath.map_or(PAPER, |picture| {
                let RGBColor(red, green, blue) = picture.pixels[pixel];
                let grey = ((u32::from(red) + u32::from(green) + u32::from(blue)) / 3) as u8;
                colors::blend(PAPER, RGBColor(grey, grey, grey), 0.25)
            });
            colors::blend(ground, colors::signed(sum.signum()), (sum.abs() / limit).min(1.0))
        };
        Panel { title: title.into(), pixels: sums.iter().enumerate().map(pixel).collect(), limit: Some(limit) }
    }
}

impl HeatMaps {
    pub fn of_explanation(shape: &[usize], sample: &[f32], attribution: &Attribution) -> Self {
        let layout = Planes::new(shape);
        let range = extent(sample.iter().chain(&attribution.baseline).map(|&value| value.into()));
        let picture = layout.picture("Sample", sample, range);
        let others = [
            layout.picture("Baseline", &attribution.baseline, range),
            layout.signed("Delta", &attribution.delta, None),
            layout.signed("Cumul. gradients", &attribution.cumulated_gradients, None),
            layout.signed("IG", &attribution.attributions, Some(&picture)),
        ];
        Self { layout, panels: [picture].into_iter().chain(others).collect() }
    }

    /// One signed map for each title.
    pub fn of_means(shape: &[usize], means: &[(String, Vec<f32>)]) -> Self {
        let layout = Planes::new(shape);
        Self { layout, panels: means.iter().map(|(title, values)| layout.signed(title, values, None)).collect() }
    }

    /// The panels in a line, and each one's width and height.
    fn grid(&self, width: f64) -> (usize, f64, f64) {
        let aspect = self.layout.height as f64 / self.layout.width as f64;
        let abreast = if aspect < 0.2 {
            1
        } else {
            (((width + GAP) / (LEAST_PANEL_WIDTH + GAP)) as usize).clamp(1, self.panels.len().max(3))
        };
        let panel = (width - 2.0 + GAP) / abreast as f64 - GAP;
        (abreast, panel, panel * aspect.clamp(0.06, 3.0))
    }
}

impl Figure for HeatMaps {
    fn height(&self, width: f64) -> f64 {
        let (abreast, _, height) = self.grid(width);
        self.panels.len().div_ceil(abreast) as f64 * (ABOVE + height + BELOW)
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (abreast, width, height) = self.grid(sheet.width);
        for (index, panel) in self.panels.iter().enumerate() {
            let place = Rect {
                left: 1.0 + (index % abreast) as f64 * (width + GAP),
                top: (index / abreast) as f64 * (ABOVE + height + BELOW) + ABOVE,
                width,
                height,
            };
            sheet.text(&Text::TITLE.fitted(&panel.title, width + GAP), (place.left, place.top - 11.0), Text::TITLE);
            sheet.raster(place, self.layout.width, panel.pixels.iter().copied(), false);
            sheet.outline(place, RULE);
            let Some(limit) = panel.limit else { continue };
            let bar = Rect { top: place.bottom() + 6.0, height: 7.0, ..place };
            sheet.raster(bar, 33, (-16..=16).map(|step| colors::signed(f64::from(step) / 16.0)), true);
            let y = bar.bottom() + 10.0;
            sheet.text(&significant(-limit, 2), (bar.left, y), Text::NOTE);
            sheet.text("0", (bar.left + width / 2.0, y), Text::NOTE.centered());
            sheet.text(&significant(limit, 2), (bar.right(), y), Text::NOTE.right());
        }
    }
}
