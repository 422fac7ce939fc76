//! Colours that colour-blind readers can tell apart. The classes' are Okabe and Ito's.

use plotters::style::RGBColor;

pub const INK: RGBColor = RGBColor(28, 32, 40);
pub const MUTED: RGBColor = RGBColor(96, 104, 116);
pub const RULE: RGBColor = RGBColor(222, 226, 232);
pub const PAPER: RGBColor = RGBColor(255, 255, 255);
/// Toward the class in question, and away from it, where the classes' own colours would mislead.
pub const POSITIVE: RGBColor = RGBColor(190, 45, 55);
pub const NEGATIVE: RGBColor = RGBColor(40, 100, 175);
/// For what has a sign but favours no class, as Delta does.
pub const NEUTRAL: RGBColor = RGBColor(125, 134, 148);
/// For a value that was missing.
pub const FILLED: RGBColor = RGBColor(0, 150, 90);
pub const BOUNDARY_SAMPLE: RGBColor = RGBColor(0, 140, 100);

const CLASSES: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(226, 132, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(190, 70, 0),
    RGBColor(176, 164, 20),
    RGBColor(110, 70, 170),
    RGBColor(120, 120, 120),
    RGBColor(120, 75, 45),
    RGBColor(60, 160, 60),
];

pub fn class(index: usize) -> RGBColor {
    CLASSES[index % CLASSES.len()]
}

/// For curves, which are not classes. It skips the grey, which stands for chance.
pub fn series(index: usize) -> RGBColor {
    CLASSES[[0, 1, 2, 3, 4, 5, 6, 8, 9][index % 9]]
}

pub fn blend(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let mix = |from: u8, to: u8| (f64::from(from) + share * (f64::from(to) - f64::from(from))).round() as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// From −1 to 1, with white at zero.
pub fn signed(value: f64) -> RGBColor {
    blend(PAPER, if value < 0.0 { NEGATIVE } else { POSITIVE }, value.abs().min(1.0))
}

/// The same hue at the opposite lightness, over the page's dark ground.
pub fn in_the_dark(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    const GROUND: [i32; 3] = [22, 25, 31];
    let shift = 255 - i32::from(red.max(green).max(blue)) - i32::from(red.min(green).min(blue));
    let turned = |value: u8, ground: i32| (ground + (i32::from(value) + shift) * (255 - ground) / 255) as u8;
    RGBColor(turned(red, GROUND[0]), turned(green, GROUND[1]), turned(blue, GROUND[2]))
}

/// A ground on which black text stays legible, for a share from −1 to 1.
pub fn word_color(share: f32) -> (u8, u8, u8) {
    let RGBColor(red, green, blue) = signed(0.55 * f64::from(share));
    (red, green, blue)
}
