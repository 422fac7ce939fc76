//! However one table is written down, it is one data set.

use footpoint::data::Missing;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

const SITES: [&str; 3] = ["Cr\u{e9}teil", "+north", "say \"east\", or; so"];
const LABELS: [&str; 2] = ["-ve", "b\u{e9}nin"];

#[derive(Clone, Debug)]
struct Spelling {
    delimiter: &'static str,
    line_end: &'static str,
    title: &'static str,
    /// A missing value, and whether it has to be named as a code.
    gap: (&'static str, bool),
    switches: [bool; 9],
}

/// Quarters of a dose, or none; a site; a count; a label.
type Row = (Option<i32>, usize, u8, usize);

fn written(rows: &[Row], spelling: &Spelling) -> Vec<u8> {
    let Spelling { delimiter, line_end, title, gap, switches } = *spelling;
    let [no_header, quotes_all, decimal_comma, decomposes, guards, pads, blank_lines, is_utf16, ends_line] = switches;
    let cell = |text: &str| match quotes_all || text.contains([',', ';', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false if pads => format!(" {text} "),
        false => text.to_owned(),
    };
    // The first rows keep the plain spelling, and later ones mix it with the other.
    let word = |text: &str, row: usize| {
        let text = if decomposes && row % 7 == 6 && row < 8 { text.replace('\u{e9}', "e\u{301}") } else { text.into() };
        if guards && row.is_multiple_of(2) && text.starts_with(['+', '-']) { format!("'{text}") } else { text }
    };
    let mut lines = vec![["dose", "site", "count", "label"].map(cell).join(delimiter); usize::from(!no_header)];
    for (row, &(dose, site, count, label)) in rows.iter().enumerate() {
        let dose = dose.map_or(gap.0.to_owned(), |quarters| format!("{:.2}", f64::from(quarters) / 4.0));
        let dose = if decimal_comma { dose.replace('.', ",") } else { dose };
        let cells = [dose, word(SITES[site], row), count.to_string(), word(LABELS[label], row)];
        lines.push(cells.map(|text| cell(&text)).join(delimiter));
    }
    let text = format!(
        "{title}{}{}",
        lines.join(&line_end.repeat(1 + usize::from(blank_lines))),
        if ends_line { line_end } else { "" }
    );
    match is_utf16 {
        true => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        false => text.into_bytes(),
    }
}

#[test]
fn two_spellings_of_one_table_give_one_data_set() {
    let row = (prop::option::weighted(0.9, -400..400), 0..3_usize, 0..50_u8, 0..2_usize);
    let spelling = (
        select(vec![",", ";", "\t", "|"]),
        select(vec!["\n", "\r\n", "\r"]),
        select(vec!["", "Second visit\n\n"]),
        select(vec![("", false), ("NA", false), ("?", false), ("-999", true), ("unknown", true)]),
        any::<[bool; 9]>(),
    )
        .prop_map(|(delimiter, line_end, title, gap, switches)| Spelling {
            delimiter,
            line_end,
            title,
            gap,
            switches,
        });
    let cases = std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap());
    let mut runner =
        TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() });
    let outcome = runner.run(&(prop::collection::vec(row, 1..20), spelling), |(mut rows, spelling)| {
        // Every site and label occurs several times, so that its plain spelling is the most frequent.
        rows.extend((0..12).map(|index| (Some(index as i32), index % 3, 7, index % 2)));
        let no_header = spelling.switches[0];
        let read = |no_header: bool| {
            read_data(&[("t.csv", &written(&rows, &spelling))], "t.csv", |options| {
                (options.no_header, options.missing) = (no_header, Missing::Drop);
                options.label = Some(if no_header { "x4" } else { "label" }.into());
                options.missing_codes.extend(spelling.gap.1.then(|| spelling.gap.0.to_owned()));
            })
        };
        let data = read(no_header).map_err(|error| TestCaseError::fail(error.to_string()))?;

        let kept = || rows.iter().filter_map(|&(dose, site, count, label)| Some((dose?, site, count, label)));
        let values = kept().flat_map(|(dose, site, count, _)| {
            [dose as f32 / 4.0, (site == 1).into(), (site == 0).into(), (site == 2).into(), count.into()]
        });
        prop_assert_eq!(data.rows.values(), values.collect::<Vec<f32>>());
        prop_assert_eq!(data.classes, LABELS);
        prop_assert_eq!(data.labels, kept().map(|row| row.3).collect::<Vec<_>>());
        if no_header {
            assert_fails(read(false), &["no header", "--no-header"]);
        }
        Ok(())
    });
    outcome.unwrap();
}
