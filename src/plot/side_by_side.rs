//! An image, its baseline and its map side by side, with a key in plain words.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::colors::{self, RULE};
use super::heat::shades;
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::Attribution;
use crate::data::{Planes, blurred};

const GAP: f64 = 8.0;
const ABOVE: f64 = 22.0;
const KEY_LINE: f64 = 18.0;
const BLACK: RGBColor = RGBColor(0, 0, 0);
const FOR: RGBColor = RGBColor(255, 170, 20);
const MISSING: RGBColor = RGBColor(80, 190, 255);
const AGAINST: RGBColor = RGBColor(175, 60, 170);
/// A photo's single pixels are too fine to see, so its map is smoothed by this share of its width.
const SMOOTHING: f64 = 0.012;
/// In a narrower figure, four panels of a detailed image stand two abreast.
const LEAST_WIDTH_FOR_FOUR: f64 = 480.0;

pub(crate) struct SideBySide {
    layout: Planes,
    panels: Vec<(&'static str, Vec<RGBColor>)>,
    key: Vec<(RGBColor, String)>,
}

/// Each pixel's sum, and where the colours end.
fn smoothed(values: &[f32], shape: &[usize]) -> (Vec<f64>, f64) {
    let layout = Planes::new(shape);
    let values: Vec<f32> = values.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).collect();
    layout.sums(&if layout.is_photo() { blurred(&values, shape, SMOOTHING * layout.width as f64) } else { values })
}

/// A darkened picture with the sums on it. With the `delta` of its ink, what is missing has its own colour.
fn tinted(picture: Vec<RGBColor>, sums: Vec<f64>, limit: f64, delta: Option<&[f32]>) -> Vec<RGBColor> {
    let tinted = |(pixel, RGBColor(red, green, blue)): (usize, RGBColor)| {
        let grey = ((u32::from(red) + u32::from(green) + u32::from(blue)) / 3) as u8;
        let ground = colors::blend(BLACK, RGBColor(grey, grey, grey), if delta.is_some() { 0.25 } else { 0.6 });
        let color = match sums[pixel] {
            ..0.0 => AGAINST,
            _ if delta.is_some_and(|delta| delta[pixel] < 0.0) => MISSING,
            _ => FOR,
        };
        colors::blend(ground, color, (sums[pixel].abs() / limit).min(1.0).powf(0.75))
    };
    picture.into_iter().enumerate().map(tinted).collect()
}

impl SideBySide {
    /// The first panel lies `morph` of the way from the sample to the baseline. `classes` are the target's and the other's
    /// names. With `is_ink`, the image is light on black, and what is missing from it has a colour of its own.
    pub fn new(
        shape: &[usize],
        sample: &[f32],
        numbers: &Attribution,
        classes: [String; 2],
        morph: f32,
        is_ink: bool,
    ) -> Self {
        let (layout, baseline) = (Planes::new(shape), &numbers.baseline);
        let range = if is_ink { (0.0, 1.0) } else { shades([sample, baseline]) };
        let picture = |values: &[f32]| layout.picture("", values, range).pixels;
        let between: Vec<f32> = sample.iter().zip(baseline).map(|(from, to)| from + morph * (to - from)).collect();
        let map = |sums, limit| tinted(picture(sample), sums, limit, is_ink.then_some(&numbers.delta));
        let (sums, limit) = smoothed(&numbers.attributions, shape);
        let [target, other] = classes;
        let aside = if numbers.opposing.is_empty() { "" } else { " (“Against” is not in the sum)" };
        let against = (AGAINST, format!("Speaks for {other}{aside}"));
        let key = match is_ink {
            true => vec![
                (FOR, format!("Ink that is there speaks for {target}")),
                (MISSING, format!("Ink that is missing speaks for {target}")),
                against,
            ],
            false => vec![(FOR, format!("Speaks for {target}")), against],
        };
        let mut panels = vec![
            (if morph > 0.0 { "On the way" } else { "Sample" }, picture(&between)),
            ("Baseline", picture(baseline)),
            (if layout.is_photo() { "Smoothed map" } else { "Map" }, map(sums, limit)),
        ];
        if !numbers.opposing.is_empty() {
            // It shares the map's scale, unless it would go past its end.
            let (sums, own_limit) = smoothed(&numbers.opposing, shape);
            let has_any = sums.iter().any(|&sum| sum != 0.0);
            panels.push(("Against", map(sums, if has_any { own_limit.max(limit) } else { limit })));
        }
        Self { layout, panels, key }
    }

    /// An image with a rough map, while the true one is being made.
    pub fn of_sketch(shape: &[usize], sample: &[f32], gains: &[f32]) -> Self {
        let (layout, (sums, limit)) = (Planes::new(shape), smoothed(gains, shape));
        let picture = layout.picture("", sample, shades([sample])).pixels;
        let panels = vec![("Sample", picture.clone()), ("A first sketch", tinted(picture, sums, limit, None))];
        Self { layout, panels, key: vec![(FOR, "May speak for the class".into())] }
    }

    fn place(&self, width: f64, index: usize) -> Rect {
        let abreast = if self.panels.len() == 4 && width < LEAST_WIDTH_FOR_FOUR && self.layout.width > 32 {
            2
        } else {
            self.panels.len()
        };
        let width = (width - 2.0 + GAP) / abreast as f64 - GAP;
        let height = width * (self.layout.height as f64 / self.layout.width as f64).clamp(0.2, 3.0);
        let (column, line) = ((index % abreast) as f64, (index / abreast) as f64);
        Rect { left: 1.0 + column * (width + GAP), top: ABOVE + line * (ABOVE + height + GAP), width, height }
    }

    /// Where each entry of the key begins: in one line if they fit, and otherwise each in its own.
    fn key_places(&self, width: f64) -> Vec<(f64, f64)> {
        let lengths: Vec<f64> = self.key.iter().map(|(_, words)| 26.0 + Text::NOTE.width(words)).collect();
        let (is_abreast, top) =
            (lengths.iter().sum::<f64>() <= width, self.place(width, self.panels.len() - 1).bottom() + 15.0);
        let place = |index: usize| match is_abreast {
            true => (1.0 + lengths[..index].iter().sum::<f64>(), top),
            false => (1.0, top + index as f64 * KEY_LINE),
        };
        (0..lengths.len()).map(place).collect()
    }
}

impl Figure for SideBySide {
    fn height(&self, width: f64) -> f64 {
        self.key_places(width).last().map_or(0.0, |(_, middle)| middle + KEY_LINE / 2.0)
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        for (index, (title, pixels)) in self.panels.iter().enumerate() {
            let place = self.place(sheet.width, index);
            sheet.text(
                &Text::TITLE.fitted(title, place.width + 2.0 * GAP),
                (place.left, place.top - 11.0),
                Text::TITLE,
            );
            sheet.bitmap(place, self.layout.width, pixels.iter().copied(), self.layout.width > 64);
            sheet.outline(place, RULE);
        }
        for ((color, words), (left, middle)) in self.key.iter().zip(self.key_places(sheet.width)) {
            sheet.bitmap(Rect { left, top: middle - 6.0, width: 12.0, height: 12.0 }, 1, [*color].into_iter(), false);
            sheet.text(&Text::NOTE.fitted(words, sheet.width - 18.0), (left + 17.0, middle), Text::NOTE);
        }
    }
}
