//! A digit that the user draws. It lives in the control `drawing`, so that a link can carry it: two letters to a point, and
//! a full stop before each stroke.

use super::controls;
use super::painting::LETTERS;
use crate::data::{Builtin, Digits};
use crate::web::page::browser::dom;

/// The pad's width and height, in the units of a point.
pub(crate) const SIDE: f64 = 64.0;
const MOST_LETTERS: usize = 1_500;
/// The pen leaves no point this near to the last.
const SPACING: f64 = 2.0;

pub(crate) type Stroke = Vec<[f64; 2]>;

/// `None` if the control holds no drawing.
pub(crate) fn strokes() -> Option<Vec<Stroke>> {
    let text = dom::value("drawing");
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
    let strokes = strokes().filter(|strokes| !strokes.is_empty() && controls::builtin() == Some(Builtin::Digits))?;
    Some(Digits::of_strokes(&strokes))
}

pub(crate) fn is_full() -> bool {
    dom::value("drawing").len() + 3 > MOST_LETTERS
}

/// Begins a stroke at a point of the pad, or leads the last one there.
pub(crate) fn add(at: [f64; 2], is_new_stroke: bool) {
    let last = strokes().and_then(|mut strokes| strokes.pop()?.pop()).filter(|_| !is_new_stroke);
    let at = at.map(|value| value.clamp(0.0, SIDE - 1.0).floor() + 0.5);
    if is_full() || last.is_some_and(|last| (at[0] - last[0]).hypot(at[1] - last[1]) < SPACING) {
        return;
    }
    let [across, down] = at.map(|value| char::from(LETTERS[value as usize]));
    let stop = if last.is_none() { "." } else { "" };
    controls::name_sample("drawing", &format!("{}{stop}{across}{down}", dom::value("drawing")));
}

pub(crate) fn undo() {
    dom::set_value("drawing", dom::value("drawing").rsplit_once('.').map_or("", |(before, _)| before));
}
