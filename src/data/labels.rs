//! Class labels, and the rule by which two spellings are one class or category.

use std::collections::HashMap;

use crate::words::{composed, folded, unguarded};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Labels {
    pub classes: Vec<String>,
    /// For each row, an index into `classes`.
    pub of_row: Vec<usize>,
}

/// What the labels are, if each row has several.
#[derive(Clone, Debug)]
pub(crate) struct Joint {
    /// A table's columns. An array's values have none.
    pub names: Vec<String>,
    pub count: usize,
    pub are_flags: bool,
    /// Whether they have so few values that they are hardly measurements, as with −1 for "uncertain".
    pub are_codes: bool,
}

impl Labels {
    /// Sorts the classes, by value if all are numbers. `1` and `1.0` are one class, and so are `Benign` and `benign`,
    /// under the most frequent spelling; the spellings that gave way are returned too.
    pub fn from_texts<'a>(texts: impl Iterator<Item = &'a str>) -> (Self, Vec<(String, String)>) {
        let (mut spellings, mut index_of) = (Vec::<(&str, usize)>::new(), HashMap::new());
        let spelling_of_row: Vec<usize> = texts
            .map(|text| {
                let index = *index_of.entry(text).or_insert_with(|| {
                    spellings.push((text, 0));
                    spellings.len() - 1
                });
                spellings[index].1 += 1;
                index
            })
            .collect();
        let mut by_frequency = spellings.clone();
        by_frequency.sort_by_key(|&(text, count)| (std::cmp::Reverse(count), text));
        let mut name_of_key = HashMap::new();
        for (text, _) in by_frequency {
            name_of_key.entry(key(text)).or_insert_with(|| number(text).map_or(text.to_owned(), |_| key(text)));
        }
        let mut classes: Vec<String> = name_of_key.values().cloned().collect();
        classes.sort();
        if classes.iter().all(|class| number(class).is_some()) {
            classes.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        let class_of_key: HashMap<String, usize> =
            classes.iter().enumerate().map(|(index, class)| (key(class), index)).collect();
        let class_of_spelling: Vec<usize> = spellings.iter().map(|(text, _)| class_of_key[&key(text)]).collect();
        let merged = spellings
            .iter()
            .zip(&class_of_spelling)
            .filter(|((text, _), class)| number(text).is_none() && composed(text) != composed(&classes[**class]));
        let merged = merged.map(|((text, _), &class)| ((*text).to_owned(), classes[class].clone())).collect();
        (
            Self { of_row: spelling_of_row.iter().map(|&spelling| class_of_spelling[spelling]).collect(), classes },
            merged,
        )
    }
}

/// Where a label stands among some classes, by the same rule of spelling.
pub(crate) fn find_class(classes: &[String], label: &str) -> Option<usize> {
    classes.iter().position(|class| class == label).or_else(|| {
        let wanted = key(label);
        classes.iter().position(|class| key(class) == wanted)
    })
}

/// Codes such as `007` or `1.10` are names: only a whole number's trailing zeros are dropped.
fn key(text: &str) -> String {
    match text.split_once(['.', ',']) {
        Some((whole, fraction)) if number(text).is_some() && fraction.bytes().all(|digit| digit == b'0') => {
            whole.to_owned()
        }
        _ if has_telling_case(&composed(text)) => composed(unguarded(text)).into_owned(),
        _ => match folded(text).as_str() {
            "false" => "0".into(),
            "true" => "1".into(),
            folded => folded.into(),
        },
    }
}

/// In a genotype (`Aa`, `B/b`, `AaBb`) and in a symbol such as `mM`, the letter case is the meaning.
fn has_telling_case(text: &str) -> bool {
    let letters: Vec<char> = text.chars().filter(|&letter| letter != '/').collect();
    let is_genotype =
        letters.chunks(2).all(|pair| matches!(pair, [a, b] if a.is_ascii_alphabetic() && a.eq_ignore_ascii_case(b)));
    is_genotype || letters.windows(2).any(|pair| pair[0].is_lowercase() && pair[1].is_uppercase())
}

fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite())
}
