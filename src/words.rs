//! Numbers and names as people read them.

use std::borrow::Cow;

/// A whole number with thousands separators.
pub(crate) fn count(value: impl std::fmt::Display) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// "1 row" or "2 rows".
pub(crate) fn counted(value: usize, noun: &str) -> String {
    let ending = match (value, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", count(value))
}

/// A value to `digits` significant digits, without trailing zeros.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let rounded: f64 = scientific.parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

pub(crate) fn number(value: impl Into<f64>) -> String {
    significant(value.into(), 3)
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// "40 s", "9 min" or "2.5 h".
pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{} s", seconds.ceil()),
        90.0..5_400.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3_600.0),
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// "3 × 8 × 8".
pub(crate) fn shape(sizes: &[usize]) -> String {
    let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
    if sizes.is_empty() { "1".to_owned() } else { sizes.join(" × ") }
}

/// A user's text on one line, cut to `most` characters, with nothing that a terminal would obey.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let printable = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    if text.chars().count() <= most { printable.collect() } else { printable.take(most - 1).chain(['…']).collect() }
}

/// A path without its folders.
pub(crate) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The file's name, if its path starts outside the present folder and so tells of the user's machine.
pub(crate) fn without_root(path: &str) -> &str {
    let has_drive = matches!(path.get(1..3), Some(":\\" | ":/"));
    if has_drive || path.starts_with(['/', '\\', '~']) || path.starts_with("..") { file_name(path) } else { path }
}

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, 60))
}

/// A class in a sentence: "malignant", but "class 1".
pub(crate) fn class(name: &str) -> String {
    format!("{}{}", if name.parse::<f64>().is_ok() { "class " } else { "" }, shortened(name, 40))
}

/// Quoted names. A long list keeps both ends, since label and id columns usually stand there.
pub(crate) fn names<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| quoted(name.as_ref())).collect();
    if names.len() > 10 {
        let hidden = names.len() - 8;
        names.splice(5..5 + hidden, [format!("… {} more …", count(hidden))]);
    }
    names.join(", ")
}

/// "a, b and c".
pub(crate) fn listed(items: &[String]) -> String {
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Where a name stands: exactly as written or else, if only one fits, in another letter case or spacing.
pub(crate) fn find_name<T: AsRef<str>>(names: &[T], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name.as_ref() == wanted).or_else(|| {
        let wanted = folded(wanted);
        let mut matches = (0..names.len()).filter(|&index| folded(names[index].as_ref()) == wanted);
        matches.next().filter(|_| matches.next().is_none())
    })
}

/// A list that was split at its commas, with the parts joined again where together they are one of the `known` names.
/// A name may stand in the quotes that messages put around it.
pub(crate) fn rejoined<T: AsRef<str>>(parts: &[String], known: &[T]) -> Vec<String> {
    let bare = |name: &str| name.trim_matches(['"', '“', '”', ' ']).split(',').map(folded).collect::<Vec<_>>();
    let (mut names, mut rest) = (Vec::new(), parts);
    while let [first, ..] = rest {
        let starting_here = |name: &&str| {
            let length = name.split(',').count();
            (length > 1 || first.contains(['"', '“']))
                && rest.get(..length).is_some_and(|some| bare(&some.join(",")) == bare(name))
        };
        let name = known.iter().map(AsRef::as_ref).filter(starting_here).max_by_key(|name| name.len());
        rest = &rest[name.map_or(1, |name| name.split(',').count())..];
        names.push(name.unwrap_or(first).to_owned());
    }
    names
}

/// A name without its letter case, with plain, single spaces, and with one spelling of each accent.
pub(crate) fn folded(name: &str) -> String {
    composed(unguarded(name)).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Unicode's composed form, in which `é` is one character however it was typed.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    // The browser has the tables already, which keeps them out of the page's download.
    #[cfg(target_arch = "wasm32")]
    let composed = String::from(js_sys::JsString::from(text).normalize("NFC"));
    #[cfg(not(target_arch = "wasm32"))]
    let composed: String = unicode_normalization::UnicodeNormalization::nfc(text).collect();
    composed.into()
}

/// A cell without the apostrophe that keeps a spreadsheet from running it as a formula, as in `'+ve`.
#[inline]
pub(crate) fn unguarded(text: &str) -> &str {
    let is_formula = |rest: &&str| rest.starts_with(['=', '+', '-', '@']) && !rest.ends_with('\'');
    text.strip_prefix('\'').filter(is_formula).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        for (value, written) in
            [(17.349, "17.3"), (1246.0, "1250"), (0.000_123_45, "0.000123"), (-0.0, "0"), (1.234e30, "1.23e30")]
        {
            assert_eq!(number(value), written);
        }
        assert_eq!(count(1_234_567), "1,234,567");
    }

    #[test]
    fn a_name_with_a_comma_survives_a_list() {
        let known = ["Sex", "Sex, at birth", "age"];
        let rejoin = |typed: &str| rejoined(&Vec::from_iter(typed.split(',').map(str::to_owned)), &known);
        assert_eq!(rejoin("age,sex,at birth,Sex"), ["age", "Sex, at birth", "Sex"]);
        assert_eq!(rejoin("\"Sex, at birth\",“age”,weight"), ["Sex, at birth", "age", "weight"]);
        assert_eq!(rejoined(&["Sex, at birth".to_owned()], &known), ["Sex, at birth"]);
    }

    #[test]
    fn a_name_matches_in_another_case_only_if_that_is_unambiguous() {
        assert_eq!(find_name(&["Age", "Label"], "label "), Some(1));
        assert_eq!(find_name(&["AGE", "Age"], "Age"), Some(1));
        assert_eq!(find_name(&["AGE", "Age"], "age"), None);
    }
}
