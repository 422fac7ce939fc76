//! Values that are read correctly, but would spoil the explanations: codes, wild cells, and spreads too fine for float32.

use super::codes::Codes;
use super::fences::{codes_beside, low_block, repeated_codes};
use super::{Dataset, Fences, ReadOptions};
use crate::error::{Error, Result, fault};
use crate::message::{Code, Message, message, phrase};
use crate::settings::{IGNORE, KEEP_CODES, METRIC};
use crate::words::{counted, names, number, quoted};

const MOST_QUOTED_CELLS: usize = 8;
/// Rounding may move a value by this share of its column's standard deviation.
const MOST_ROUNDING: f64 = 0.01;

/// What a column loses on its way to float32.
#[derive(Clone, Default)]
pub(super) struct Rounding {
    /// The sums are of the differences from this value, so that a large offset does not cancel in them.
    first: Option<f64>,
    count: f64,
    sum: f64,
    squares: f64,
    largest_error: f64,
}

impl Rounding {
    #[inline]
    pub fn round(&mut self, value: f64) -> f32 {
        let rounded = value as f32;
        if rounded.is_finite() {
            let offset = value - *self.first.get_or_insert(value);
            (self.count, self.sum, self.squares) =
                (self.count + 1.0, self.sum + offset, self.squares + offset * offset);
            self.largest_error = self.largest_error.max((value - f64::from(rounded)).abs());
        }
        rounded
    }

    fn deviation(&self) -> f64 {
        (self.squares / self.count - (self.sum / self.count).powi(2)).sqrt()
    }

    /// A column that varies only by float64's own rounding is constant, and has nothing to lose.
    fn erases_spread(&self) -> bool {
        let noise = 8.0 * f64::EPSILON * self.first.unwrap_or(0.0).abs();
        self.deviation() > noise && self.largest_error > MOST_ROUNDING * self.deviation()
    }
}

impl Dataset {
    /// Every reader of numbers ends with this, which stops for all `problems` at once: the reader's, and those found here.
    /// `like` is the data that these rows are explained against. `rounding` has one entry for each of a table's
    /// features, and `place` words a row's place in its file.
    pub(super) fn checked(
        mut self,
        options: &ReadOptions,
        like: Option<&Dataset>,
        rounding: &[Rounding],
        mut problems: Vec<Error>,
        place: &dyn Fn(usize) -> String,
    ) -> Result<Self> {
        let reference = like.filter(|data| data.rows.is_held()).map(|data| &*data.rows);
        let reference = reference.filter(|rows| rows.columns() == self.rows.columns());
        let sets_scales = like.is_none() && self.schema.kind().has_columns;
        problems.extend(self.missing_problems(options.missing, reference.is_some(), place));
        if !options.keep_codes && self.schema.kind().has_columns && (sets_scales || reference.is_some()) {
            problems.extend(self.codes(reference));
        }
        if sets_scales {
            problems.extend(self.erased_spreads(rounding));
        }
        Error::of_all(problems)?;
        let blocks = (sets_scales && !options.keep_codes).then(|| self.low_blocks()).flatten();
        self.resolve_missing(options.missing, reference)?;
        self.warnings.extend(blocks.map(|text| (Code::BlockOfZeros, text)));
        self.warnings.extend(sets_scales.then(|| self.wild_cells(place)).flatten().map(|text| (Code::WildCells, text)));
        Ok(self)
    }

    /// The first few findings in any column, each with that column's name.
    fn found<I: IntoIterator>(&self, find: impl Fn(usize, &[f32]) -> I) -> Vec<(&str, I::Item)> {
        let of_feature = |feature: usize| {
            let findings = find(feature, &Vec::from_iter(self.rows.column(feature))).into_iter();
            findings.map(move |finding| (self.schema.features[feature].as_str(), finding))
        };
        (0..self.rows.columns()).flat_map(of_feature).take(MOST_QUOTED_CELLS).collect()
    }

    /// Such a code would be in every mean and every scale, and only the user knows what it stands for.
    fn codes(&self, data: Option<&crate::Matrix>) -> Option<Error> {
        let find = |feature, values: &[f32]| {
            data.map_or_else(|| repeated_codes(values), |data| codes_beside(values, data.column(feature)))
        };
        let found = Some(self.found(find)).filter(|found| !found.is_empty())?;
        let places = found.iter().map(|(name, (code, count))| {
            format!("the column {} has {} in {}", quoted(name), written(*code), counted(*count, "row"))
        });
        Some(fault!(
            Data,
            [Vec::from_iter(places).join(", and "), ", far from the other values"],
            [Codes::advice(found.iter().map(|(name, (code, _))| (Some(*name), written(*code))))],
            ["If it is real, or the model was trained with it as a number, add ", KEEP_CODES]
        ))
    }

    /// Zeros are often true, so they stop nothing.
    fn low_blocks(&self) -> Option<Message> {
        let found = Some(self.found(|_, values| low_block(values))).filter(|found| !found.is_empty())?;
        let places = found.iter().map(|(name, (block, count, next))| {
            format!(
                "{} is {} in {}, and otherwise at least {}",
                quoted(name),
                written(block + 0.0),
                counted(*count, "row"),
                written(*next)
            )
        });
        Some(message!(
            [format!(
                "Some values may not have been measured, but are explained as if they were: {}.",
                Vec::from_iter(places).join("; ")
            )],
            [Codes::advice(found.iter().map(|(name, (block, ..))| (Some(*name), written(block + 0.0))))],
            ["If it is real, add ", KEEP_CODES]
        ))
    }

    fn wild_cells(&self, place: &dyn Fn(usize) -> String) -> Option<Message> {
        let fences = Fences::new(self);
        // The first cell of each wild value in each column.
        let (mut firsts, mut count) = (Vec::<(usize, usize, f32)>::new(), 0);
        for (row, values) in self.rows.rows().enumerate() {
            for (feature, &value) in
                values.iter().enumerate().filter(|&(feature, &value)| fences.is_wild(feature, value))
            {
                count += 1;
                if firsts.len() < MOST_QUOTED_CELLS && !firsts.iter().any(|seen| (seen.1, seen.2) == (feature, value)) {
                    firsts.push((row, feature, value));
                }
            }
        }
        if count == 0 {
            return None;
        }

        let cell = |&(row, feature, value): &(usize, usize, f32)| {
            let (low, high) = fences.range(feature);
            format!(
                "{}, column {} has {}, where the others run from {} to {}",
                place(self.row_numbers[row]),
                quoted(&self.schema.features[feature]),
                written(value),
                number(low),
                number(high)
            )
        };
        let more = (count > firsts.len()).then(|| format!("and {}", counted(count - firsts.len(), "more cell")));
        let code =
            |&(_, feature, value): &(usize, usize, f32)| (Some(self.schema.features[feature].as_str()), written(value));
        let cells = firsts.iter().map(cell).chain(more).collect::<Vec<_>>().join("; ");
        let as_codes = Codes::advice(firsts.iter().map(code));
        Some(message!(
            [
                "Some values lie far from all others in their column: {cells}. Such a value stretches its column's scale, which changes every row's explanation."
            ],
            [as_codes],
            ["If it is real, explain with ", METRIC.is("robust")]
        ))
    }

    fn erased_spreads(&self, rounding: &[Rounding]) -> Option<Error> {
        let erased: Vec<_> = self.schema.features.iter().zip(rounding).filter(|(_, own)| own.erases_spread()).collect();
        let ((name, first), all) = (erased.first()?, Vec::from_iter(erased.iter().map(|(name, _)| name.as_str())));
        let ignoring = self.is_named.then(|| phrase!["To train without it, add ", IGNORE.is(all.join(","))]);
        Some(fault!(
            Data,
            [format!(
                "values are held as float32, which is too coarse for {}: it moves those of {} by up to {}, and their standard deviation is {}",
                names(all),
                quoted(name),
                number(first.largest_error),
                number(first.deviation())
            )],
            ["Subtract such a column's mean from it, and give the model the result"],
            ignoring
        ))
    }
}

fn written(value: f32) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
