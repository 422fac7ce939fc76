//! Cells as numbers, with a decimal point or a decimal comma.

use crate::data::Decimal;
use crate::error::{Result, bail};
use crate::settings::DECIMAL;
use crate::words::quoted;

/// Marks of a missing value in any column.
pub(super) fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"].iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Among numbers, these mean "missing" too. Elsewhere they can be categories.
pub(super) fn is_missing_number(cell: &str) -> bool {
    is_missing(cell) || [".", "-", "none"].iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

pub(super) fn parse(cell: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other_mark) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    let plain = |text: &str| text.parse::<f64>().ok().filter(|value| !value.is_nan());
    if let Some(value) = (!cell.contains(other_mark)).then(|| plain(cell)).flatten() {
        return Some(value);
    }
    if let Some(truth) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)) {
        return Some(truth as f64);
    }
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let digits = whole.trim_start_matches(['+', '-']);
    let groups: Vec<&str> = digits.split([other_mark, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_group = |group: &str, lengths: std::ops::RangeInclusive<usize>| {
        lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_grouped = is_group(groups[0], 1..=3)
        && !digits.starts_with('0')
        && groups[1..].iter().all(|group| is_group(group, 3..=3));
    let sign = &whole[..whole.len() - digits.len()];
    let point = if cell.contains(mark) { "." } else { "" };
    (groups.len() == 1 || is_grouped).then(|| plain(&format!("{sign}{}{point}{fraction}", groups.concat()))).flatten()
}

/// A cell's value under whichever decimal mark fits.
pub(super) fn any_number(cell: &str) -> Option<f64> {
    parse(cell, Decimal::Point).or_else(|| parse(cell, Decimal::Comma))
}

pub(super) fn is_number(cell: &str) -> bool {
    any_number(cell).is_some()
}

/// The decimal mark that the cells, each with its place, agree on.
pub(super) fn decimal_mark<'a, P: Copy>(
    cells: impl Iterator<Item = (P, &'a str)>,
    delimiter: u8,
    place: impl Fn(P) -> String,
) -> Result<Decimal> {
    let (mut point, mut comma, mut open_comma, mut open_point) = (None, None, None, None);
    for (at, cell) in cells {
        let has_comma = cell.contains(',');
        if !has_comma && (point.is_some() || !cell.contains('.')) {
            continue;
        }
        let evidence = match (parse(cell, Decimal::Point), parse(cell, Decimal::Comma)) {
            (Some(_), None) => &mut point,
            (None, Some(_)) => &mut comma,
            (Some(_), Some(_)) if has_comma => &mut open_comma,
            (Some(_), Some(_)) => &mut open_point,
            (None, None) => continue,
        };
        evidence.get_or_insert((at, cell));
    }
    // Only a semicolon suggests a locale in which "1.234" could be a thousand.
    match (point, comma, open_comma.or(open_point.filter(|_| delimiter == b';'))) {
        (Some(point), Some(comma), _) => bail!(
            Data,
            "decimal marks are mixed: {} has {}, but {} has {}",
            place(point.0),
            quoted(point.1),
            place(comma.0),
            quoted(comma.1)
        ),
        (None, Some(_), _) => Ok(Decimal::Comma),
        (None, None, Some((at, cell))) => bail!(
            Data,
            [format!("{}: {} can be read with a decimal point or a decimal comma", place(at), quoted(cell))],
            ["Say which with ", DECIMAL.is("point"), " or ", DECIMAL.is("comma")]
        ),
        _ => Ok(Decimal::Point),
    }
}
