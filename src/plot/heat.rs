//! Images and signed heat maps, side by side.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::axis::NEGLIGIBLE;
use super::colors::{self, INK, PAPER, RULE};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::Attribution;
use crate::data::Planes;
use crate::numeric::{extent, quantile};
use crate::results::Results;
use crate::words::significant;

const GAP: f64 = 12.0;
const ABOVE: f64 = 22.0;
const BELOW: f64 = 38.0;
const LEAST_PANEL_WIDTH: f64 = 125.0;
/// A signed scale ends at this quantile of the magnitudes, so that a few extreme pixels do not wash out the rest.
const SCALE_QUANTILE: f64 = 0.995;

pub(super) struct HeatPanel {
    title: String,
    pub pixels: Vec<RGBColor>,
    /// The value at the end of a signed scale.
    limit: Option<f64>,
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
    is_over_sample: bool,
    /// Pixels to ring. One without a letter gets a small green ring.
    labels: Vec<(usize, String)>,
}

pub(crate) struct HeatMaps {
    layout: Planes,
    panels: Vec<HeatPanel>,
    /// A panel is no wider than if there were this many.
    least_abreast: usize,
}

impl Planes {
    fn channels_of(self, values: &[f32], pixel: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.channels).map(move |channel| values[self.feature(channel, pixel)].into())
    }

    pub(super) fn picture(self, title: &str, values: &[f32], (low, high): (f64, f64)) -> HeatPanel {
        let level = |value: f64| (255.0 * (value - low) / (high - low).max(f64::MIN_POSITIVE)) as u8;
        let pixel = |pixel: usize| match self.channels_of(values, pixel).collect::<Vec<_>>()[..] {
            [red, green, blue] => RGBColor(level(red), level(green), level(blue)),
            ref channels => {
                let grey = level(channels.iter().sum::<f64>() / channels.len() as f64);
                RGBColor(grey, grey, grey)
            }
        };
        HeatPanel {
            title: title.into(),
            pixels: self.pixels().map(pixel).collect(),
            limit: None,
            is_over_sample: false,
            labels: Vec::new(),
        }
    }

    /// Each pixel's sum over its channels, and the sum at which a signed scale ends.
    pub(super) fn sums(self, values: &[f32]) -> (Vec<f64>, f64) {
        let sums: Vec<f64> =
            self.pixels().map(|pixel| self.channels_of(values, pixel).filter(|value| !value.is_nan()).sum()).collect();
        let mut magnitudes: Vec<f64> = sums.iter().map(|sum| sum.abs()).collect();
        magnitudes.sort_unstable_by(f64::total_cmp);
        let limit =
            [SCALE_QUANTILE, 1.0].map(|share| quantile(&magnitudes, share)).into_iter().find(|&limit| limit > 0.0);
        (sums, limit.map_or(1.0, |limit| limit.max(NEGLIGIBLE)))
    }

    /// The sum over the channels, on white or over a faded picture.
    fn signed(self, title: &str, values: &[f32], beneath: Option<&HeatPanel>) -> HeatPanel {
        self.shaded(title, self.sums(values), beneath)
    }

    /// The same from the sums, and the one at which the scale ends.
    pub(super) fn shaded(self, title: &str, (sums, limit): (Vec<f64>, f64), beneath: Option<&HeatPanel>) -> HeatPanel {
        let pixel = |(pixel, sum): (usize, &f64)| {
            let ground = beneath.map_or(PAPER, |picture| {
                let RGBColor(red, green, blue) = picture.pixels[pixel];
                let grey = ((u32::from(red) + u32::from(green) + u32::from(blue)) / 3) as u8;
                colors::blend(PAPER, RGBColor(grey, grey, grey), 0.25)
            });
            colors::blend(ground, colors::signed(sum.signum()), (sum.abs() / limit).min(1.0))
        };
        HeatPanel {
            title: title.into(),
            pixels: sums.iter().enumerate().map(pixel).collect(),
            limit: Some(limit),
            is_over_sample: beneath.is_some(),
            labels: Vec::new(),
        }
    }
}

/// The values that are drawn black and white. A flat background of the lowest value is left out, so that what lies on it keeps its contrast.
pub(super) fn shades<const N: usize>(pictures: [&[f32]; N]) -> (f64, f64) {
    let values = || pictures.into_iter().flatten().map(|&value| f64::from(value));
    let (low, high) = extent(values());
    let next = extent(values().filter(|&value| value > low)).0;
    let has_background = 5 * values().filter(|&value| value == low).count() > values().count() && next < high;
    (if has_background { low.max(next - 0.1 * (high - next)) } else { low }, high)
}

impl HeatMaps {
    pub fn of_explanation(results: &Results, sample: &[f32], attribution: &Attribution) -> Self {
        let (layout, range) = (Planes::new(&results.shape), shades([sample, &attribution.baseline]));
        let (method, opposing) = (results.method(), &attribution.opposing);
        let picture = layout.picture("Sample", sample, range);
        let (has_baseline, gradients) = (method.takes_baseline(), &attribution.cumulated_gradients);
        let others = [
            has_baseline.then(|| layout.picture("Baseline", &attribution.baseline, range)),
            has_baseline.then(|| layout.signed("Delta", &attribution.delta, None)),
            (!gradients.is_empty()).then(|| layout.signed("Cumul. gradients", gradients, None)),
            Some(layout.signed(method.title(), &attribution.attributions, Some(&picture))),
            (!opposing.is_empty()).then(|| layout.signed("Against (not in sum)", opposing, Some(&picture))),
        ];
        Self { layout, panels: [picture].into_iter().chain(others.into_iter().flatten()).collect(), least_abreast: 3 }
    }

    /// Pictures on one scale of shades, and then signed maps. The labelled pixels are ringed in each.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn of_panels(
        shape: &[usize],
        shaded_like: &[f32],
        pictures: &[(&str, &[f32])],
        maps: &[(&str, &[f32])],
        labels: &[(usize, String)],
    ) -> Self {
        let (layout, range) = (Planes::new(shape), shades([shaded_like]));
        let pictures = pictures.iter().map(|(title, values)| layout.picture(title, values, range));
        let panels = pictures.chain(maps.iter().map(|(title, values)| layout.signed(title, values, None)));
        Self {
            layout,
            panels: panels.map(|panel| HeatPanel { labels: labels.to_vec(), ..panel }).collect(),
            least_abreast: 1,
        }
    }

    /// The same with these pixels ringed: those with a letter in every panel, and the others in those that show the sample.
    #[cfg(target_arch = "wasm32")]
    pub fn labelled(mut self, labels: &[(usize, String)]) -> Self {
        for (index, panel) in self.panels.iter_mut().enumerate() {
            let shows_sample = index == 0 || panel.is_over_sample;
            panel.labels = labels.iter().filter(|(_, letter)| shows_sample || !letter.is_empty()).cloned().collect();
        }
        self
    }

    /// The pixel that is drawn at a place, in any panel.
    #[cfg(target_arch = "wasm32")]
    pub fn pixel_at(&self, width: f64, at @ (x, y): super::sheet::Point) -> Option<usize> {
        let place = (0..self.panels.len()).map(|index| self.place(width, index)).find(|place| place.contains(at))?;
        let line = ((y - place.top) / place.height * self.layout.height as f64) as usize;
        Some(line * self.layout.width + ((x - place.left) / place.width * self.layout.width as f64) as usize)
    }

    fn place(&self, width: f64, index: usize) -> Rect {
        let (abreast, width, height) = self.grid(width);
        let (column, line) = ((index % abreast) as f64, (index / abreast) as f64);
        Rect { left: 1.0 + column * (width + GAP), top: line * (ABOVE + height + BELOW) + ABOVE, width, height }
    }

    /// The panels in a line, and each one's width and height.
    fn grid(&self, width: f64) -> (usize, f64, f64) {
        let aspect = self.layout.height as f64 / self.layout.width as f64;
        let abreast = if aspect < 0.2 {
            1
        } else {
            // The lines are evened out, so that no panel stands alone in the last.
            let (most, count) =
                (((width + GAP) / (LEAST_PANEL_WIDTH + GAP)) as usize, self.panels.len().max(self.least_abreast));
            count.div_ceil(count.div_ceil(most.max(1)))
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
        for (index, panel) in self.panels.iter().enumerate() {
            let place @ Rect { width, height, .. } = self.place(sheet.width, index);
            sheet.text(&Text::TITLE.fitted(&panel.title, width + GAP), (place.left, place.top - 11.0), Text::TITLE);
            let paint = if panel.limit.is_some() { Sheet::raster } else { Sheet::bitmap };
            paint(sheet, place, self.layout.width, panel.pixels.iter().copied(), false);
            sheet.outline(place, RULE);
            for (pixel, letter) in &panel.labels {
                let (column, line) =
                    ((pixel % self.layout.width) as f64 + 0.5, (pixel / self.layout.width) as f64 + 0.5);
                let (x, y) = (
                    place.left + width * column / self.layout.width as f64,
                    place.top + height * line / self.layout.height as f64,
                );
                if letter.is_empty() {
                    sheet.ring((x, y), (width / 50.0).clamp(2.5, 5.0), colors::BOUNDARY_SAMPLE);
                    continue;
                }
                sheet.ring((x, y), 8.0, PAPER);
                sheet.ring((x, y), 7.0, INK);
                sheet.text(letter, (x + 9.0, y - 7.0), Text::TITLE);
            }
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
