//! Data that the user paints. It lives in the control `paint`, three letters to a dot, so that a link can carry it.

use crate::web::page::browser::dom;

pub(crate) const FILE: &str = "painted.csv";
pub(crate) const EXTENT: [(f64, f64); 2] = [(-REACH as f64, REACH as f64); 2];
pub(crate) const CLASSES: [&str; 2] = ["blue", "orange"];
const REACH: f32 = 5.0;
const MOST_DOTS: usize = 600;
const LEAST_OF_A_CLASS: usize = 4;
/// The brush leaves no dot this near to another, and the eraser reaches twice as far.
const SPACING: f32 = 0.3;
pub(super) const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// A class in one bit, and then a byte for each coordinate.
#[derive(Clone, Copy)]
pub(crate) struct Dot(u32);

impl Dot {
    fn new(class: u32, at: [f32; 2]) -> Self {
        let [across, up] = at.map(|value| u32::from((value * 25.0 + 128.0).round().clamp(5.0, 251.0) as u8));
        Self(class << 16 | across << 8 | up)
    }

    pub fn class(self) -> usize {
        (self.0 >> 16 & 1) as usize
    }

    pub fn at(self) -> [f32; 2] {
        [self.0 >> 8, self.0].map(|bits| (f32::from(bits as u8) - 128.0) / 25.0)
    }

    fn distance(self, [across, up]: [f32; 2]) -> f32 {
        (self.at()[0] - across).hypot(self.at()[1] - up)
    }
}

/// `None` if the control holds no painting.
pub(crate) fn dots() -> Option<Vec<Dot>> {
    let text = dom::value("paint");
    let with_letter = |bits: u32, letter: &u8| Some(bits << 6 | LETTERS.iter().position(|own| own == letter)? as u32);
    let is_whole = text.len().is_multiple_of(3) && text.len() <= 3 * MOST_DOTS;
    is_whole.then(|| text.as_bytes().chunks(3).map(|dot| dot.iter().try_fold(0, with_letter).map(Dot)).collect())?
}

/// Paints or erases at a point, as the control `brush` says.
pub(crate) fn touch(at: [f32; 2]) {
    let mut dots = dots().unwrap_or_default();
    match CLASSES.iter().position(|class| *class == dom::value("brush")) {
        None => dots.retain(|dot| dot.distance(at) > 2.0 * SPACING),
        Some(class) => {
            // A spray covers an area, where a pen would draw lines with no width.
            let sprayed = at.map(|value| value + 2.0 * SPACING * (js_sys::Math::random() as f32 - 0.5));
            let is_free = dots.iter().all(|dot| dot.class() != class || dot.distance(sprayed) > SPACING);
            dots.extend((is_free && dots.len() < MOST_DOTS).then(|| Dot::new(class as u32, sprayed)));
        }
    }
    let letters =
        dots.iter().flat_map(|dot| [12, 6, 0].map(|shift| char::from(LETTERS[(dot.0 >> shift & 63) as usize])));
    dom::set_value("paint", &letters.collect::<String>());
}

/// What to tell the user, if there is too little to learn from or no room for more.
pub(crate) fn advice() -> Option<String> {
    let full = || format!("The painting is full, at {MOST_DOTS} dots. Erase some to paint more.");
    let few = || format!("Paint at least {LEAST_OF_A_CLASS} dots of each colour, and a network will learn them.");
    (!is_enough()).then(few).or((dom::value("paint").len() == 3 * MOST_DOTS).then(full))
}

pub(crate) fn is_enough() -> bool {
    let dots = dots().unwrap_or_default();
    [0, 1].into_iter().all(|class| dots.iter().filter(|dot| dot.class() == class).count() >= LEAST_OF_A_CLASS)
}

pub(crate) fn to_csv() -> String {
    let line = |dot: Dot| format!("{},{},{}\n", dot.at()[0], dot.at()[1], CLASSES[dot.class()]);
    format!("x1,x2,label\n{}", dots().into_iter().flatten().map(line).collect::<String>())
}
