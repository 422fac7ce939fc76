//! The values that the user says stand for a missing one.

use crate::error::{Result, ensure};
use crate::message::{Phrase, phrase};
use crate::settings::{MISSING, MISSING_CODES};
use crate::words::{composed, find_name, names, quoted};

pub(super) struct Codes(Vec<MissingCode>);

struct MissingCode {
    /// Without one, it holds in every column.
    column: Option<usize>,
    text: String,
    /// In float32, as a warning quotes it and as an array may hold it.
    number: Option<f32>,
}

impl Codes {
    /// Reads `999` and `age=999`. A file beside the data need not have the column.
    pub fn new(written: &[String], columns: &[String], is_beside_data: bool) -> Result<Self> {
        let mut codes = Vec::new();
        for code in written {
            let splits = code.match_indices('=').map(|(at, _)| (&code[..at], &code[at + 1..]));
            // A code may itself hold the sign, as `<=5` does.
            let splits: Vec<_> = splits.filter(|(name, _)| name.contains(char::is_alphanumeric)).collect();
            let placed = splits.iter().find_map(|&(name, text)| Some((find_name(columns, name.trim())?, text)));
            if let (None, Some((name, _))) = (placed, splits.first()) {
                ensure!(
                    is_beside_data,
                    Data,
                    [MISSING_CODES, format!(" names no column {}; the columns are {}", quoted(name), names(columns))]
                );
                continue;
            }
            let text = placed.map_or(code.as_str(), |(_, text)| text).trim();
            let number = text.parse::<f64>().ok().map(|number| number as f32);
            codes.push(MissingCode {
                column: placed.map(|(column, _)| column),
                text: composed(text).into_owned(),
                number,
            });
        }
        Ok(Self(codes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, column: usize) -> impl Iterator<Item = &MissingCode> {
        self.0.iter().filter(move |code| code.column.is_none_or(|own| own == column))
    }

    #[inline]
    pub fn has_number(&self, column: usize, value: f64) -> bool {
        self.of(column).any(|code| code.number == Some(value as f32))
    }

    /// Labels and categories are never parsed, so `9.0` is taken for `9` here.
    pub fn has_text(&self, column: usize, cell: &str) -> bool {
        let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros));
        self.of(column).any(|code| code.text.eq_ignore_ascii_case(&composed(cell)) || Some(code.text.as_str()) == whole)
    }

    /// The remedy that makes these values missing, each in its column if it has one.
    pub fn advice<'a>(values: impl IntoIterator<Item = (Option<&'a str>, String)>) -> Phrase {
        // A comma in a column's name would end the code.
        let code = |(column, value): (Option<&str>, String)| match column.filter(|name| !name.contains(',')) {
            Some(column) => format!("{column}={value}"),
            None => value,
        };
        let list = values.into_iter().map(code).collect::<Vec<_>>().join(",");
        phrase![
            "If it stands for a missing value, add ",
            MISSING_CODES.is(list),
            " with ",
            MISSING.is("drop"),
            " or ",
            MISSING.is("fill")
        ]
    }
}
