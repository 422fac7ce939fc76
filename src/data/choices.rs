//! The values that a table's column can hold, as a slider or a list offers them.

use serde::{Deserialize, Serialize};

use super::Column;
use super::schema::shown;
use crate::Matrix;
use crate::numeric::extent;

/// A slider has between this many stops and ten times as many, unless the column's own steps are coarser.
const FEWEST_STOPS: f64 = 100.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Choices {
    /// Every multiple of ten to the power of `exponent` between the two ends.
    Range { low: f32, high: f32, exponent: i32 },
    /// In words.
    List(Vec<String>),
}

impl Choices {
    pub fn of(column: Column, rows: &Matrix) -> Self {
        let feature = match column {
            Column::Number { feature, .. } => feature,
            Column::Category(group) => {
                let mut taken = rows.rows().filter_map(|row| group.category_of(row));
                let left_out = taken.find(|name| group.categories.iter().all(|own| own != name));
                return Self::List(group.categories.iter().cloned().chain(left_out.map(String::from)).collect());
            }
        };
        let (low, high) = extent(rows.column(feature).map(f64::from));
        if rows.column(feature).all(|value| [low, high].contains(&value.into())) {
            let ends = [low, high].into_iter().take(if low < high { 2 } else { 1 });
            return Self::List(ends.map(|end| shown(end as f32)).collect());
        }
        let is_step = |&exponent: &i32| {
            let step = 10_f64.powi(exponent);
            rows.column(feature).all(|value| ((f64::from(value) / step).round() * step) as f32 == value)
        };
        let finest = ((high - low) / FEWEST_STOPS).log10().floor() as i32;
        let exponent = (finest..=0).rev().find(is_step).unwrap_or(finest);
        Self::Range { low: low as f32, high: high as f32, exponent }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slider_keeps_the_columns_own_steps() {
        let of = |values: &[f32]| {
            Choices::of(Column::Number { name: "", feature: 0 }, &Matrix::new(1, values.to_vec()).unwrap())
        };
        assert_eq!(of(&[1.0, 0.0, 1.0]), Choices::List(vec!["0".into(), "1".into()]));
        assert_eq!(of(&[0.0, 2.0, 5.0]), Choices::Range { low: 0.0, high: 5.0, exponent: 0 });
        assert_eq!(of(&[0.6, 1.1, 2.9]), Choices::Range { low: 0.6, high: 2.9, exponent: -1 });
        assert_eq!(of(&[0.61234, 1.1, 2.9]), Choices::Range { low: 0.61234, high: 2.9, exponent: -2 });
    }
}
