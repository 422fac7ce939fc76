//! What the user draws on the pad: a digit, or black paint on the sample. It lives in a control, so that a link can carry it:
//! two letters to a point, and a full stop before each stroke.

use super::controls;
use super::painting::LETTERS;
use crate::data::{Digits, Planes};
use crate::numeric::nearest_on_segment;
use crate::web::page::browser::dom;

/// The pad's width and height, in the units of a point.
pub(crate) const SIDE: f64 = 64.0;
const MOST_LETTERS: usize = 1_500;
/// The pen leaves no point this near to the last.
const SPACING: f64 = 2.0;

pub(crate) type Stroke = Vec<[f64; 2]>;

/// The brush's radius.
const BRUSH: f64 = 4.5;

fn control() -> &'static str {
    if controls::is_digits() { "drawing" } else { "retouch" }
}

pub(crate) fn strokes() -> Vec<Stroke> {
    strokes_in(control()).unwrap_or_default()
}

/// `None` if the control holds no drawing.
pub(crate) fn strokes_in(id: &str) -> Option<Vec<Stroke>> {
    let text = dom::value(id);
    let place = |letter: u8| Some(LETTERS.iter().position(|&own| own == letter)? as f64 + 0.5);
    let stroke = |letters: &str| match letters.as_bytes().as_chunks::<2>() {
        (points @ [_, ..], []) => points.iter().map(|&[across, down]| Some([place(across)?, place(down)?])).collect(),
        _ => None,
    };
    let mut parts = text.split('.');
    (parts.next() == Some("") && text.len() <= MOST_LETTERS).then(|| parts.map(stroke).collect())?
}

/// The pixels of the drawing, if there is one and the data is the digits.
pub(crate) fn image() -> Option<Vec<f32>> {
    let strokes = strokes();
    (controls::is_digits() && !strokes.is_empty()).then(|| Digits::of_strokes(&strokes))
}

/// Whether a row is a small, square, grey image, which the pad can show.
pub(crate) fn can_retouch(shape: &[usize]) -> bool {
    let Planes { channels, height, width, .. } = Planes::new(shape);
    !controls::is_digits() && channels == 1 && height == width && (5.0..=SIDE).contains(&(width as f64))
}

/// Such an image with the paint on it, if there is any.
pub(crate) fn retouched(image: &[f32]) -> Option<Vec<f32>> {
    let (strokes, side, black) = (strokes(), image.len().isqrt(), image.iter().copied().fold(0.0, f32::min));
    let ends = strokes.iter().flat_map(|stroke| stroke.iter().zip(stroke.iter().skip(1).chain(stroke.last())));
    let painted = |(pixel, &value): (usize, &f32)| {
        let at = [pixel % side, pixel / side].map(|index| (index as f64 + 0.5) * SIDE / side as f64);
        let mut feet = ends.clone().map(|(from, to)| nearest_on_segment(at, [*from, *to]));
        if feet.any(|foot| (at[0] - foot[0]).hypot(at[1] - foot[1]) <= BRUSH) { black } else { value }
    };
    (!strokes.is_empty()).then(|| image.iter().enumerate().map(painted).collect())
}

pub(crate) fn is_full() -> bool {
    dom::value(control()).len() + 3 > MOST_LETTERS
}

/// Begins a stroke at a point of the pad, or leads the last one there.
pub(crate) fn add(at: [f64; 2], is_new_stroke: bool) {
    let last = strokes().pop().and_then(|mut stroke| stroke.pop()).filter(|_| !is_new_stroke);
    let at = at.map(|value| value.clamp(0.0, SIDE - 1.0).floor() + 0.5);
    if is_full() || last.is_some_and(|last| (at[0] - last[0]).hypot(at[1] - last[1]) < SPACING) {
        return;
    }
    let [across, down] = at.map(|value| char::from(LETTERS[value as usize]));
    let stop = if last.is_none() { "." } else { "" };
    set(&format!("{}{stop}{across}{down}", dom::value(control())));
}

/// Takes back the last stroke, or all of them.
pub(crate) fn erase(all: bool) {
    set(dom::value(control()).rsplit_once('.').filter(|_| !all).map_or("", |(before, _)| before));
}

/// A digit's first stroke, and the loss of its last, make it another sample.
fn set(letters: &str) {
    match controls::is_digits() && letters.is_empty() != dom::value("drawing").is_empty() {
        true => controls::name_sample("drawing", letters),
        false => dom::set_value(control(), letters),
    }
}
