//! Warns of values that are read correctly, but would spoil the explanations: wild cells, and spreads too fine for float32.

use super::codes::Codes;
use super::fences::frequent_code;
use super::{Dataset, Fences};
use crate::error::{Result, ensure};
use crate::message::{Code, Message, message};
use crate::settings::{KEEP_CODES, METRIC};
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
    /// `rounding` has one entry for each of a table's features. `place` words a row's place in its file.
    pub(super) fn warn_of_values(&mut self, rounding: &[Rounding], place: impl Fn(usize) -> String) {
        if self.schema.kind().has_columns {
            self.warnings.extend(self.wild_cells(place).map(|text| (Code::WildCells, text)));
            self.warnings.extend(self.erased_spreads(rounding).map(|text| (Code::ErasedSpread, text.into())));
        }
    }

    /// Such a code would be in every mean and every scale, and only the user knows what it stands for.
    pub(crate) fn refuse_frequent_codes(&self) -> Result<()> {
        let code_in = |feature: usize| {
            Some((&self.schema.features[feature], frequent_code(&Vec::from_iter(self.rows.column(feature)))?))
        };
        let found =
            Vec::from_iter((0..self.rows.columns()).take_while(|_| self.schema.kind().has_columns).filter_map(code_in));
        let some = || found.iter().take(MOST_QUOTED_CELLS);
        let places = some().map(|(name, (code, count))| {
            format!("the column {} has {code} in {}", quoted(name), counted(*count, "row"))
        });
        ensure!(
            found.is_empty(),
            Data,
            [Vec::from_iter(places).join(", and "), ", far from the other values"],
            [Codes::advice(some().map(|(name, (code, _))| (Some(name.as_str()), code.to_string())))],
            ["If the model was trained with it as a number, add ", KEEP_CODES]
        );
        Ok(())
    }

    fn wild_cells(&self, place: impl Fn(usize) -> String) -> Option<Message> {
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
        let written = |value: f32| format!("{value:?}").trim_end_matches(".0").to_owned();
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

    fn erased_spreads(&self, rounding: &[Rounding]) -> Option<String> {
        let erased: Vec<_> = self.schema.features.iter().zip(rounding).filter(|(_, own)| own.erases_spread()).collect();
        let (name, first) = erased.first()?;
        Some(format!(
            "Values are held as float32, which is too coarse for {}: it moves those of {} by up to {}, and their standard deviation is {}. Standardise such a column in the file, and train the model on the result.",
            names(erased.iter().map(|(name, _)| name)),
            quoted(name),
            number(first.largest_error),
            number(first.deviation())
        ))
    }
}
