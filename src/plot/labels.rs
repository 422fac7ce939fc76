//! Names of any length in a narrow figure: beside their marks if all are short, and otherwise above them.

use plotters::prelude::DrawingBackend;

use super::axis::Scale;
use super::colors::{MUTED, RULE};
use super::sheet::{Sheet, Text};
use crate::words::shortened;

/// From one line of text to the next.
pub(super) const LEADING: f64 = 15.0;
const SIDE_SHARE: f64 = 0.38;
const MOST_LINES: usize = 2;

/// Closer than [`Text::width`], which is too small for capitals and for East Asian letters.
pub(super) fn span(text: &str, style: Text) -> f64 {
    let share = |letter: char| match letter {
        'i' | 'j' | 'l' | 't' | 'f' | 'I' | ' ' | '.' | ',' | '(' | ')' => 0.65,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 1.7,
        'A'..='Z' => 1.3,
        '\u{1100}'.. => 1.8,
        _ => 1.1,
    };
    text.chars().map(share).sum::<f64>() * style.width("n")
}

/// One line, cut at its end if it must be.
pub(super) fn clipped(text: &str, width: f64, style: Text) -> String {
    (2..=100).rev().map(|most| shortened(text, most)).find(|cut| span(cut, style) <= width).unwrap_or_default()
}

/// A text on up to two lines. A longer one loses its middle, since long names often differ only at their ends.
pub(super) fn wrapped(text: &str, width: f64, style: Text) -> Vec<String> {
    let text = shortened(text, usize::MAX);
    let fits = |part: &str| span(part, style) <= width;
    if fits(&text) {
        return vec![text];
    }
    let places: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let last_fit = places[places.partition_point(|&at| fits(&text[..at])).saturating_sub(1)];
    let after_word = text[..last_fit].rfind([' ', '_', '-', '/']).map(|at| at + 1).filter(|&at| fits(&text[at..]));
    let (first, rest) = text.split_at(after_word.unwrap_or(last_fit));
    let tail = |at: usize| format!("…{}", &text[at..]);
    let start = || places.get(places.partition_point(|&at| !fits(&tail(at)))).copied().unwrap_or(text.len());
    let lines: [String; MOST_LINES] = [first.trim_end().into(), if fits(rest) { rest.into() } else { tail(start()) }];
    lines.into()
}

/// Draws lines downward from `top`.
pub(super) fn draw_lines<B: DrawingBackend>(sheet: &mut Sheet<B>, lines: &[String], (x, top): (f64, f64), style: Text) {
    for (index, line) in lines.iter().enumerate() {
        sheet.text(line, (x, top + (index as f64 + 0.5) * LEADING), style);
    }
}

/// Named bands of marks over one horizontal axis.
pub(super) struct Bands {
    /// Each name's lines, and the top of its marks.
    names: Vec<(Vec<String>, f64)>,
    pub are_beside: bool,
    height: f64,
    top: f64,
    /// Where the marks can begin.
    pub left: f64,
}

impl Bands {
    /// The marks of each band are `height` high.
    pub fn new<'a>(names: impl Iterator<Item = &'a str> + Clone, width: f64, top: f64, height: f64) -> Self {
        let widest = names.clone().map(|name| span(name, Text::LABEL)).fold(0.0, f64::max);
        let (are_beside, mut bottom) = (widest <= SIDE_SHARE * width, top);
        let place = |name: &str| {
            let lines = wrapped(name, width - 4.0, Text::LABEL);
            bottom += height + if are_beside { 0.0 } else { 3.0 + lines.len() as f64 * LEADING };
            (lines, bottom - height)
        };
        Self {
            names: names.map(place).collect(),
            are_beside,
            height,
            top,
            left: if are_beside { widest + 10.0 } else { 14.0 },
        }
    }

    pub fn middle(&self, band: usize) -> f64 {
        self.names[band].1 + self.height / 2.0
    }

    pub fn bottom(&self) -> f64 {
        self.names.last().map_or(self.top, |(_, top)| top + self.height)
    }

    /// The bottom of the axis, under its title.
    pub fn end(&self, title: &str, width: f64) -> f64 {
        self.bottom() + 26.0 + wrapped(title, width - 4.0, Text::NOTE).len() as f64 * LEADING
    }

    /// The names, the grid and the axis.
    pub fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, scale: &Scale, title: &str) {
        let widest = scale.ticks(44.0).iter().map(|(_, label)| span(label, Text::NOTE)).fold(0.0, f64::max);
        for (x, label) in scale.ticks(44_f64.max(1.6 * widest)) {
            let color = if label == "0" { MUTED } else { RULE };
            match self.are_beside {
                true => sheet.line([(x, self.top), (x, self.bottom())], color, 1.0),
                // A grid that ran on would cross the names.
                false => {
                    self.names.iter().for_each(|(_, top)| sheet.line([(x, *top), (x, top + self.height)], color, 1.0))
                }
            }
            let half = span(&label, Text::NOTE) / 2.0;
            if (half..=sheet.width - half).contains(&x) {
                sheet.text(&label, (x, self.bottom() + 12.0), Text::NOTE.centered());
            }
        }
        for (band, (lines, top)) in self.names.iter().enumerate() {
            match self.are_beside {
                true => sheet.text(&lines[0], (self.left - 8.0, self.middle(band)), Text::LABEL.right()),
                false => draw_lines(sheet, lines, (2.0, top - lines.len() as f64 * LEADING), Text::LABEL),
            }
        }
        let lines = wrapped(title, sheet.width - 4.0, Text::NOTE);
        let half = lines.iter().map(|line| span(line, Text::NOTE) / 2.0).fold(0.0, f64::max);
        let middle = f64::midpoint(scale.places.0, scale.places.1).min(sheet.width - half).max(half);
        draw_lines(sheet, &lines, (middle, self.bottom() + 23.0), Text::NOTE.centered());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_its_ends_within_the_width() {
        for name in ["LEFT_VENTRICULAR_EJECTION_FRACTION_AT_THE_FIRST_VISIT_IN_PCT".into(), "心".repeat(200) + "2"] {
            let lines = wrapped(&name, 376.0, Text::LABEL);
            assert!(lines.iter().all(|line| span(line, Text::LABEL) <= 376.0), "{lines:?}");
            assert!(name.starts_with(&lines[0]) && name.ends_with(lines[1].trim_start_matches('…')), "{lines:?}");
            assert!(name.len() > 60 || lines.concat() == name);
        }
    }
}
