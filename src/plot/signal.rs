//! A signal as one line for each channel, coloured by the attribution.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::axis::{NEGLIGIBLE, Scale};
use super::colors::{self, MUTED, NEGATIVE, POSITIVE};
use super::labels::{LEADING, clipped, span};
use super::overlays::{Overlay, draw_key};
use super::sheet::{Figure, Sheet, Text};
use crate::data::Channels;
use crate::numeric::{argmax, extent};

const TOP: f64 = 2.0 * LEADING + 6.0;
/// A figure has at most about this many pieces of one colour, which bounds the size of its file.
const MOST_STRETCHES: usize = 1_200;
/// The shades on each side of zero. Neighbouring stretches of one shade are one line.
const SHADES: f64 = 8.0;

pub(crate) struct Signal<'a>(pub Channels, pub Overlay<'a>);

fn color(share: f64) -> RGBColor {
    colors::blend(RGBColor(176, 180, 188), if share < 0.0 { NEGATIVE } else { POSITIVE }, share.abs().min(1.0))
}

impl Signal<'_> {
    fn lane_height(&self) -> f64 {
        (130.0 / (self.0.count as f64).sqrt()).max(22.0)
    }

    /// A channel's stretches, each with its mean attribution and the steps that outline it.
    fn stretches(&self, channel: usize) -> Vec<(f64, Vec<(usize, f32)>)> {
        let Self(layout, Overlay { sample, attributions, .. }) = self;
        let features: Vec<usize> = layout.features(channel).collect();
        let length = layout.length.div_ceil((MOST_STRETCHES / layout.count).min(360));
        let stretch = |(index, features): (usize, &[usize])| {
            let values: Vec<f32> = features.iter().map(|&feature| sample[feature]).collect();
            // Its extremes keep a spike that thinning would lose.
            let mut steps = vec![argmax(&values), argmax(&Vec::from_iter(values.iter().map(|value| -value)))];
            steps.sort_unstable();
            steps.dedup();
            let known =
                features.iter().map(|&feature| f64::from(attributions[feature])).filter(|value| !value.is_nan());
            let outline = steps.into_iter().map(|step| (index * length + step, values[step]));
            (known.sum::<f64>() / features.len() as f64, outline.collect())
        };
        features.chunks(length).enumerate().map(stretch).collect()
    }
}

impl Figure for Signal<'_> {
    fn height(&self, _: f64) -> f64 {
        TOP + self.0.count as f64 * self.lane_height() + 62.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (Self(layout, Overlay { titles, .. }), lane) = (self, self.lane_height());
        for (title, (style, line)) in titles.iter().zip([(Text::LABEL, 0.5), (Text::NOTE, 1.5)]) {
            sheet.text(&clipped(title, sheet.width - 4.0, style), (2.0, line * LEADING), style);
        }
        let left = if layout.count > 1 { 42.0 } else { 8.0 };
        let time = Scale { values: (0.0, (layout.length - 1) as f64), places: (left, sheet.width - 8.0) };
        let channels: Vec<_> = (0..layout.count).map(|channel| self.stretches(channel)).collect();
        let limit = channels.iter().flatten().map(|(mean, _)| mean.abs()).fold(NEGLIGIBLE, f64::max);
        let shade = |mean: f64| (mean / limit * SHADES).round() / SHADES;
        for (channel, stretches) in channels.iter().enumerate() {
            let top = TOP + channel as f64 * lane;
            let (low, high) = extent(stretches.iter().flat_map(|(_, steps)| steps).map(|step| step.1.into()));
            let up = Scale::covering([low, high], (top + lane - 2.0, top + 2.0));
            let place = |&(step, value): &(usize, f32)| (time.place(step as f64), up.place(value.into()));
            if layout.count > 1 {
                sheet.text(&channel.to_string(), (left - 6.0, top + lane / 2.0), Text::NOTE.right());
            }
            let runs = stretches.chunk_by(|a, b| shade(a.0) == shade(b.0));
            let runs: Vec<(f64, Vec<_>)> = runs
                .map(|run| (shade(run[0].0), run.iter().flat_map(|(_, steps)| steps).map(place).collect()))
                .collect();
            // Two runs meet halfway, so that a single step's colour lies around it.
            let joint = |a: &[(f64, f64)], b: &[(f64, f64)]| {
                let (from, to) = (a[a.len() - 1], b[0]);
                (f64::midpoint(from.0, to.0), f64::midpoint(from.1, to.1))
            };
            for (index, (shade, points)) in runs.iter().enumerate() {
                let before = index.checked_sub(1).map(|earlier| joint(&runs[earlier].1, points));
                let after = runs.get(index + 1).map(|(_, next)| joint(points, next));
                let line = before.into_iter().chain(points.iter().copied()).chain(after);
                sheet.line(line, color(*shade), 1.0 + 1.4 * shade.abs());
            }
        }
        let bottom = TOP + layout.count as f64 * lane + 2.0;
        if layout.count > 1 {
            sheet.text("channel", (8.0, f64::midpoint(TOP, bottom)), Text::NOTE.centered().upright());
        }
        sheet.line([(left, bottom), (time.places.1, bottom)], MUTED, 1.0);
        let width = sheet.width;
        for (x, label) in time.ticks(56.0).into_iter().filter(|(x, label)| x + span(label, Text::NOTE) / 2.0 < width) {
            sheet.line([(x, bottom), (x, bottom + 4.0)], MUTED, 1.0);
            sheet.text(&label, (x, bottom + 13.0), Text::NOTE.centered());
        }
        sheet.text("time step", (f64::midpoint(left, time.places.1), bottom + 29.0), Text::NOTE.centered());
        draw_key(sheet, bottom + 50.0, Some(limit), color);
    }
}
