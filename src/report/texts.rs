//! Texts with their words coloured, and the tables of many texts' words.

use super::page::Html;
use crate::attribution::{Attribution, Explanation};
use crate::plot::word_color;
use crate::results::{RankedWord, Report};
use crate::table::Table;
use crate::words::{self, count, number, shortened};

/// A word with less than this share of the largest attribution is left plain in a terminal.
const LEAST_SHADE: f32 = 0.1;

/// A word, or what lies between two.
struct Shaded<'a> {
    piece: &'a str,
    /// Its attribution or, if that is larger, what it argues for the other class.
    value: f32,
    is_opposing: bool,
    /// From −1 to 1.
    shade: f32,
}

/// What is absent counts toward the scale, so the words of a text that owes its class to that stay pale.
fn shaded<'a>(one: &'a Explanation, numbers: &'a Attribution) -> Vec<Shaded<'a>> {
    let Some(text) = &one.text else { return Vec::new() };
    let outline = text.outline(&one.sample);
    let all = [&numbers.attributions, &numbers.opposing].into_iter().flat_map(|values| outline.sums(values));
    let limit = all.map(f32::abs).fold(f32::MIN_POSITIVE, f32::max);
    let piece = |((piece, own), (_, opposing)): ((&'a str, f32), (_, f32))| {
        let is_opposing = opposing.abs() > own.abs();
        let value = Some(if is_opposing { opposing } else { own }).filter(|value| !value.is_nan()).unwrap_or(0.0);
        Shaded { piece, value, is_opposing, shade: value / limit }
    };
    text.sums(&numbers.attributions).zip(text.sums(&numbers.opposing)).map(piece).collect()
}

/// Without colours, a word's attribution follows it in brackets.
pub(super) fn in_terminal(one: &Explanation, has_colours: bool) -> Option<String> {
    let piece = |Shaded { piece, value, is_opposing, shade }: Shaded| {
        let piece = piece.replace(char::is_control, " ");
        let (red, green, blue) = word_color(shade);
        match has_colours {
            _ if shade.abs() < LEAST_SHADE => piece,
            true => {
                format!("\x1b[{}38;5;16;48;2;{red};{green};{blue}m{piece}\x1b[0m", if is_opposing { "4;" } else { "" })
            }
            false => format!(
                "{piece}[{}{}]",
                if is_opposing { "opposing " } else { "" },
                words::significant(value.into(), 2)
            ),
        }
    };
    let pieces = shaded(one, one.attribution().filter(|_| one.text.is_some())?);
    Some(format!("\n  {}\n", String::from_iter(pieces.into_iter().map(piece))))
}

impl Html {
    pub(super) fn coloured_text(&mut self, one: &Explanation, numbers: &Attribution) {
        let span = |Shaded { piece, value, is_opposing, shade }| {
            let ((red, green, blue), class) = (word_color(shade), if is_opposing { "opposing" } else { "word" });
            let tag = format!(
                "span class=\"{class}\" style=\"background: rgb({red} {green} {blue})\" title=\"{}\"",
                number(value)
            );
            (if value == 0.0 { "span".into() } else { tag }, piece)
        };
        self.inline("p class=\"text\" dir=\"auto\"", shaded(one, numbers).into_iter().map(span));
    }
}

/// For each class: a heading, and its leading words.
pub(super) fn rankings(report: &Report, most: usize) -> Vec<(String, Table)> {
    let line = |own: &RankedWord| {
        [shortened(&own.word, 40), count(own.count), count(own.texts), number(own.total), number(own.mean)]
    };
    let of_class = |own: &[RankedWord]| {
        let header = ["Word", "Count", "Texts", "Total", "Mean"];
        (
            format!("For {}", report.run.head().aim(true, &own[0].toward)),
            Table::new(header, own.iter().take(most).map(line)),
        )
    };
    report.words.chunk_by(|a, b| a.toward == b.toward).map(of_class).collect()
}
