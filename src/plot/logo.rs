//! A sequence logo: each position's letter, as tall as its attribution. A long sequence shows its strongest stretch.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::colors::{self, MUTED, PAPER, RULE};
use super::labels::{LEADING, clipped};
use super::overlays::Overlay;
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::data::{Letters, Schema};
use crate::numeric::argmax;
use crate::words::significant;

const TOP: f64 = 2.0 * LEADING + 8.0;
const LEFT: f64 = 54.0;
const OVERVIEW: f64 = 34.0;
const LETTERS: f64 = 110.0;
const NARROWEST: f64 = 8.5;

pub(crate) struct Logo {
    titles: [String; 2],
    alphabet: Vec<String>,
    /// For each position: its letter, if most rows of a mean share one, its attribution, and what it argues for the other class.
    positions: Vec<(Option<usize>, f64, f64)>,
}

/// The convex or simple parts of a letter in a unit square, whose second axis points up.
fn glyph(letter: &str) -> Vec<Vec<(f64, f64)>> {
    let bar = |left, bottom, right, top| vec![(left, bottom), (right, bottom), (right, top), (left, top)];
    let arc = |from: f64, to: f64| {
        let at = |step: i32, [across, up]: [f64; 2]| {
            let angle = (from + (to - from) * f64::from(step) / 14.0).to_radians();
            (0.5 + across * libm::cos(angle), 0.5 + up * libm::sin(angle))
        };
        (0..=14).map(|step| at(step, [0.5, 0.5])).chain((0..=14).rev().map(|step| at(step, [0.26, 0.34]))).collect()
    };
    match letter {
        "A" => vec![
            vec![(0.0, 0.0), (0.38, 1.0), (0.62, 1.0), (1.0, 0.0), (0.76, 0.0), (0.5, 0.75), (0.24, 0.0)],
            bar(0.25, 0.22, 0.75, 0.37),
        ],
        "C" => vec![arc(35.0, 325.0)],
        "G" => vec![arc(35.0, 355.0), bar(0.5, 0.34, 1.0, 0.49)],
        "T" => vec![bar(0.0, 0.84, 1.0, 1.0), bar(0.38, 0.0, 0.62, 0.9)],
        "U" => vec![arc(180.0, 360.0), bar(0.0, 0.49, 0.24, 1.0), bar(0.76, 0.49, 1.0, 1.0)],
        _ => vec![bar(0.0, 0.0, 1.0, 1.0)],
    }
}

impl Logo {
    /// `None` unless the rows are sequences. `opposing` may be empty.
    pub fn new(schema: &Schema, overlay: &Overlay, opposing: &[f32]) -> Option<Self> {
        let letters: Letters = schema.letters()?;
        let position = |position: usize| {
            let own = Vec::from_iter(letters.features(position).map(|feature| overlay.sample[feature]));
            let sum = |values: &[f32]| {
                letters
                    .features(position)
                    .filter_map(|feature| values.get(feature))
                    .filter(|value| !value.is_nan())
                    .fold(0.0, |sum, &value| sum + f64::from(value))
            };
            (Some(argmax(&own)).filter(|&letter| own[letter] > 0.5), sum(overlay.attributions), sum(opposing))
        };
        let (titles, alphabet) = (overlay.titles.clone(), schema.groups[0].categories.clone());
        Some(Self { titles, alphabet, positions: (0..letters.length).map(position).collect() })
    }

    fn shown(&self, width: f64) -> std::ops::Range<usize> {
        let count = (((width - LEFT) / NARROWEST) as usize).clamp(1, self.positions.len());
        let sizes = Vec::from_iter(self.positions.iter().map(|own| (own.1 * own.1) as f32));
        let strongest = argmax(&Vec::from_iter(sizes.windows(count.min(8)).map(|some| some.iter().sum::<f32>())));
        let first = (strongest + 4).saturating_sub(count / 2).min(sizes.len() - count);
        first..first + count
    }

    fn color(&self, letter: usize) -> RGBColor {
        match (self.alphabet.len(), self.alphabet[letter].as_str()) {
            (..=5, "A") => RGBColor(0, 140, 70),
            (..=5, "C") => RGBColor(30, 90, 200),
            (..=5, "G") => RGBColor(225, 150, 0),
            (..=5, "T" | "U") => RGBColor(205, 40, 45),
            _ => colors::series(letter),
        }
    }

    /// All positions as bars, with a frame around those that are shown.
    fn draw_overview<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, limit: f64) {
        let (shown, step) = (self.shown(sheet.width), (sheet.width - LEFT - 2.0) / self.positions.len() as f64);
        let (x, bottom, run) =
            (|position: usize| LEFT + step * position as f64, TOP + OVERVIEW - 10.0, step.recip().ceil() as usize);
        sheet.fill(Rect::spanning((x(shown.start), TOP - 2.0), (x(shown.end), bottom)), RULE);
        for (first, some) in (0..).step_by(run).zip(self.positions.chunks(run)) {
            let height = some.iter().map(|own| own.1.abs()).fold(0.0, f64::max) / limit * (OVERVIEW - 10.0);
            sheet.fill(Rect::spanning((x(first), bottom - height - 0.5), (x(first + some.len()), bottom)), MUTED);
        }
        sheet.text("all", (LEFT - 6.0, bottom - 8.0), Text::NOTE.right());
    }
}

impl Figure for Logo {
    fn height(&self, width: f64) -> f64 {
        TOP + if self.shown(width).len() < self.positions.len() { OVERVIEW } else { 0.0 } + LETTERS + 54.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        for (title, (style, line)) in self.titles.iter().zip([(Text::LABEL, 0.5), (Text::NOTE, 1.5)]) {
            sheet.text(&clipped(title, sheet.width - 4.0, style), (2.0, line * LEADING + 1.0), style);
        }
        let (shown, bottom) = (self.shown(sheet.width), self.height(sheet.width) - 54.0);
        let values = || self.positions.iter().flat_map(|own| [own.1, own.2]);
        let (low, high) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
        let (span, step) = ((high - low).max(f64::MIN_POSITIVE), (sheet.width - LEFT - 2.0) / shown.len() as f64);
        let y = |value: f64| bottom - LETTERS * (value - low) / span;
        if shown.len() < self.positions.len() {
            self.draw_overview(sheet, high.max(-low).max(f64::MIN_POSITIVE));
        }
        sheet.line([(LEFT, y(0.0)), (sheet.width - 2.0, y(0.0))], RULE, 1.0);
        for value in [low, 0.0, high].into_iter().filter(|&value| value == 0.0 || (y(value) - y(0.0)).abs() > 12.0) {
            sheet.text(&significant(value, 2), (LEFT - 6.0, y(value)), Text::NOTE.right());
        }
        for (position, &(letter, attribution, opposing)) in shown.clone().zip(&self.positions[shown.clone()]) {
            let left = LEFT + step * (position - shown.start) as f64;
            let name = letter.map_or("·", |letter| &self.alphabet[letter]);
            sheet.text(name, (left + step / 2.0, bottom + 12.0), Text::NOTE.centered());
            if position % 10 == 0 && left + step < sheet.width - 12.0 {
                sheet.text(&position.to_string(), (left + step / 2.0, bottom + 28.0), Text::NOTE.centered());
            }
            for (value, paleness) in
                [(attribution, 0.0), (opposing, 0.55)].into_iter().filter(|own| (y(own.0) - y(0.0)).abs() > 0.3)
            {
                let color = colors::blend(letter.map_or(MUTED, |letter| self.color(letter)), PAPER, paleness);
                let (foot, head) = (y(value.min(0.0)), y(value.max(0.0)));
                for part in glyph(if self.alphabet.len() <= 5 { name } else { "" }) {
                    sheet.polygon(
                        part.into_iter()
                            .map(|(across, up)| (left + 0.5 + across * (step - 1.0), foot + up * (head - foot))),
                        color,
                    );
                }
            }
        }
        sheet.text("position", (f64::midpoint(LEFT, sheet.width), bottom + 44.0), Text::NOTE.centered());
    }
}
