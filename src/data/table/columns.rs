//! What each column of a table is, where no model says so: a number, a category or an id.

use std::collections::HashSet;

use super::layout::TextTable;
use super::numbers::{any_number, is_missing, is_missing_number, is_number};
use crate::data::codes::Codes;
use crate::data::fences::is_code;
use crate::data::{Group, Labels, ReadOptions, Schema};
use crate::error::{Error, Result, bail, ensure, fault};
use crate::message::{Message, message, phrase};
use crate::settings::{CATEGORY, ID, IGNORE, KEEP_CODES, LABEL};
use crate::words::{counted, folded, names, quoted, rejoined};

/// A text column with more values than this is more likely an id or a remark than a category.
const MOST_CATEGORIES: usize = 50;
/// A column with an id's name and fewer different values is more likely a category, such as a site.
const FEWEST_IDS: usize = 20;
/// In fewer rows, a measurement too may never repeat or have no gaps, as a series of doses does.
const FEWEST_ROWS: usize = 100;
/// A column with more different numbers than this is one of numbers, however many words it has.
const MOST_CODES: usize = 3;

fn has_word(name: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    folded(name).split(|letter: char| !letter.is_alphabetic()).any(is_wanted)
}

fn may_name_id(name: &str) -> bool {
    has_word(name, |word| {
        matches!(word, "unnamed" | "no" | "nr" | "row" | "mrn" | "patient" | "subject" | "sample" | "record" | "case")
            || ["id", "idx", "index", "number", "key", "code", "serial"].iter().any(|ending| word.ends_with(ending))
    })
}

/// Unlike "lipid" or "patient age", it can name nothing else.
fn surely_names_id(name: &str) -> bool {
    let letters = String::from_iter(folded(name).chars().filter(|letter| letter.is_alphabetic()));
    let whose = ["id", "no", "nr", "nbr", "number"].iter().find_map(|ending| letters.strip_suffix(ending));
    has_word(name, |word| matches!(word, "id" | "pid" | "mrn"))
        || matches!(whose.unwrap_or(&letters), "patient" | "subject" | "participant")
}

fn whole_number(cell: &str) -> Option<i64> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().ok()
}

/// How many numbers stand in a text such as "12.5 mg" or "5.1.2024".
fn numbers_in(cell: &str) -> usize {
    let runs = cell.split(|letter: char| !letter.is_ascii_digit() && !matches!(letter, '.' | ','));
    let count =
        |run: &str| if is_number(run) { 1 } else { run.split(['.', ',']).filter(|part| !part.is_empty()).count() };
    runs.map(count).sum()
}

fn is_date_or_time(cell: &str) -> bool {
    let months = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let has_month = has_word(cell, |word| months.iter().any(|month| word.starts_with(month)));
    numbers_in(cell) > if has_month || cell.contains(':') { 1 } else { 2 }
}

impl TextTable {
    /// A column that has a problem is left out, and the problem is added to the others.
    pub(super) fn own_schema(
        &self,
        columns: &[usize],
        label: Option<usize>,
        options: &ReadOptions,
        can_encode: bool,
        notes: &mut Vec<Message>,
        problems: &mut Vec<Error>,
    ) -> Result<Schema> {
        ensure!(
            !columns.is_empty(),
            Data,
            "no column is left to be a feature; the columns are {}",
            names(self.columns())
        );
        let declared: Vec<usize> = rejoined(&options.categories, &self.header)
            .iter()
            .map(|name| self.column(name, "category "))
            .collect::<Result<_>>()?;
        let (mut features, mut groups) = (Vec::new(), Vec::new());
        for &column in columns {
            let (name, is_declared) = (&self.header[column], declared.contains(&column));
            ensure!(
                can_encode || !is_declared,
                Settings,
                [CATEGORY, format!(" is for training: this model does not say how to encode {}", quoted(name))],
                ["Leave it out, and encode the column as in training"]
            );
            if can_encode && !is_declared && self.is_id(column, options) {
                notes.push(message!(
                    [format!(
                        "The column {} looks like an id, since no value in it repeats, and is left out.",
                        quoted(name)
                    )],
                    ["If it is a measurement, add ", KEEP_CODES]
                ));
                continue;
            }
            let may_be_id = can_encode && !is_declared && !options.keep_codes;
            let checked =
                if may_be_id { self.refuse_likely_id(column, label.filter(|_| options.id.is_none())) } else { Ok(()) };
            match checked.and_then(|()| self.categories(column, is_declared, can_encode, notes)) {
                Ok(None) => features.push(name.clone()),
                Ok(Some(categories)) => {
                    notes.push(message!("The column {} is one-hot encoded: {}.", quoted(name), names(&categories)));
                    let first = features.len();
                    features.extend(categories.iter().map(|category| format!("{name}={category}")));
                    groups.push(Group { name: name.clone(), features: (first..features.len()).collect(), categories });
                }
                Err(problem) => problems.push(problem),
            }
        }
        if features.is_empty() {
            Error::of_all(std::mem::take(problems))?;
            bail!(Data, "no column is left to be a feature, since all look like ids");
        }
        Ok(Schema { groups, ..Schema::table(features) })
    }

    /// `None` for a column of numbers, which may have a few words among them.
    fn categories(
        &self,
        column: usize,
        is_declared: bool,
        can_encode: bool,
        notes: &mut Vec<Message>,
    ) -> Result<Option<Vec<String>>> {
        let (name, cells) = (&self.header[column], || self.cells(column).filter(|cell| !is_missing(cell)));
        let ignoring = || phrase!["To leave it out, add ", IGNORE.is(name)];
        let encoding = || phrase!["To one-hot encode it, add ", CATEGORY.is(name)];
        if !is_declared {
            let mut numbers = Vec::new();
            for cell in cells().filter(|cell| is_number(cell)) {
                numbers.extend((!numbers.contains(&cell)).then_some(cell));
                if numbers.len() > MOST_CODES {
                    return Ok(None);
                }
            }
            let word = cells().find(|cell| !is_number(cell) && !is_missing_number(cell));
            let is_code = |cell: &&str| any_number(cell).is_some_and(|value| value < 0.0 || is_code(value as f32));
            let are_few = 2 * cells().filter(|cell| is_number(cell)).count() < cells().count();
            match (numbers.first(), word) {
                (None, _) if cells().next().is_some() => {}
                (Some(&number), Some(word)) if can_encode && (are_few || numbers.iter().all(is_code)) => bail!(
                    Data,
                    [format!(
                        "{}: the number {} stands among words such as {}",
                        self.cell_place(self.cells(column).position(|cell| cell == number).unwrap_or(0), column),
                        quoted(number),
                        quoted(word)
                    )],
                    [Codes::advice(numbers.iter().map(|&number| (Some(name.as_str()), number.into())))],
                    ["If it is one of the categories, add ", CATEGORY.is(name)],
                    [ignoring()]
                ),
                _ => return Ok(None),
            }
        }
        let (Labels { classes, .. }, merged) = Labels::from_texts(cells());
        let first = self.cells(column).position(|cell| !is_missing(cell)).unwrap_or(0);
        let (place, cell) = (self.cell_place(first, column), quoted(self.records[first].cell(column)));
        let others = [
            phrase!["If it names the rows, add ", ID.is(name)],
            phrase!["If it holds the classes, use ", LABEL.is(name)],
            ignoring(),
        ];
        ensure!(!classes.is_empty(), Data, ["{place}: the column is empty"], [ignoring()]);
        ensure!(
            can_encode,
            Data,
            ["{place}: {cell} is not a number, and the model does not say how to encode text"],
            ["Encode the column as in training"],
            others
        );
        ensure!(
            is_declared || !classes.iter().all(|class| is_date_or_time(class)),
            Data,
            ["{place}: {cell} looks like a date or a time"],
            ["To learn from it, replace it by a number, such as the days since a start"],
            [ignoring()]
        );
        let starts_like_number = |class: &String| {
            class
                .trim_start_matches(['$', '€', '£', '<', '>', '-', '(', '\'', ' '])
                .starts_with(|letter: char| letter.is_ascii_digit())
        };
        let has_units =
            classes.iter().all(|class| numbers_in(class) == 1).then(|| phrase!["Remove units and signs such as %"]);
        ensure!(
            is_declared || !classes.iter().all(starts_like_number),
            Data,
            ["{place}: {cell} is not a plain number"],
            has_units,
            [encoding()],
            others
        );
        ensure!(
            is_declared
                || (classes.len() <= MOST_CATEGORIES
                    && (classes.len() <= 5 || 2 * classes.len() <= self.records.len())),
            Data,
            [format!(
                "{place}: {cell} is not a number, and {} are too many for a category",
                counted(classes.len(), "different value")
            )],
            [encoding()],
            others
        );
        notes.extend(merged.iter().map(|(spelling, category)| {
            message!("In {}, {} is read as {}.", quoted(name), quoted(spelling), quoted(category))
        }));
        Ok(Some(classes))
    }

    /// The least and the greatest, if the column has whole numbers that never repeat.
    fn span_of_unique(&self, column: usize) -> Option<(i64, i64)> {
        let mut seen = HashSet::new();
        let are_unique = self.cells(column).all(|cell| whole_number(cell).is_some_and(|id| seen.insert(id)));
        (are_unique && seen.len() > 10).then(|| seen.iter().copied().min().zip(seen.iter().copied().max()))?
    }

    /// Whether a model that footpoint trains gets no feature from it: it has an id's name, or only counts the rows.
    pub(super) fn is_id(&self, column: usize, options: &ReadOptions) -> bool {
        let has_no_gaps = |(low, high): (i64, i64)| {
            self.records.len() >= FEWEST_ROWS && high.abs_diff(low) < self.records.len() as u64
        };
        !options.keep_codes
            && self.span_of_unique(column).is_some_and(|span| may_name_id(&self.header[column]) || has_no_gaps(span))
    }

    /// Whether its whole numbers count subjects, whose rows have one label each. A measurement that decides the label does
    /// that too, but then neighbouring values agree as well.
    fn gathers_labels(&self, column: usize, label: usize) -> bool {
        let rows = self.cells(column).map(whole_number).zip(self.cells(label)).map(|(id, label)| Some((id?, label)));
        let Some(mut rows) = rows.collect::<Option<Vec<_>>>() else { return false };
        let runs = rows.chunk_by(|a, b| a.0 == b.0).count();
        rows.sort_by_key(|&(id, _)| id);
        let [within, between] = [true, false].map(|is_within| {
            let pairs = rows.windows(2).filter(|pair| (pair[0].0 == pair[1].0) == is_within);
            (pairs.clone().filter(|pair| pair[0].1 != pair[1].1).count(), pairs.count())
        });
        let span = rows.first().zip(rows.last()).map_or(0, |(low, high)| high.0.abs_diff(low.0));
        let is_counter = runs == between.1 + 1 || span <= 2 * between.1 as u64 || may_name_id(&self.header[column]);
        is_counter
            && within.1.min(between.1 + 1) >= FEWEST_IDS
            && between.0 >= 5
            && 5 * within.0 * between.1 <= between.0 * within.1
    }

    /// A model would learn such a column by heart. If its values repeat, they also decide which rows can be held out.
    fn refuse_likely_id(&self, column: usize, label: Option<usize>) -> Result<()> {
        let (name, rows) = (&self.header[column], self.records.len());
        let different = || HashSet::<&str>::from_iter(self.cells(column)).len();
        let sign = match self.span_of_unique(column) {
            Some((low, _)) if rows >= FEWEST_ROWS && (self.is_bare || low >= 100_000) => "no value in it repeats",
            None if surely_names_id(name) && different() >= FEWEST_IDS => "of its name",
            None if label.is_some_and(|label| self.gathers_labels(column, label)) => {
                "the rows that share a value in it share their label too"
            }
            _ => return Ok(()),
        };
        let as_it_is = match self.cells(column).any(is_number) {
            true => phrase!["If it is a measurement, add ", KEEP_CODES],
            false => phrase!["To one-hot encode it, add ", CATEGORY.is(name)],
        };
        Err(fault!(
            Data,
            [format!("the column {} looks like an id, because {sign}", quoted(name))],
            ["If it says whose row it is, add ", ID.is(name)],
            ["To leave it out, add ", IGNORE.is(name)],
            [as_it_is]
        ))
    }
}
