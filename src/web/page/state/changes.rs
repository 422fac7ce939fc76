//! "What if?": other values for some of the row's columns. The control `what-if` holds them by name, as a link does its keys.

use super::drawing;
use super::fragment::Fragment;
use crate::data::{Column, Schema};
use crate::results::Results;
use crate::web::page::browser::dom;
use crate::words::quoted;

pub(crate) const CONTROL: &str = "what-if";

pub(crate) fn all() -> Fragment {
    Fragment::parse(&dom::value(CONTROL))
}

/// `None` gives a column its own value back.
pub(crate) fn set(column: &str, value: Option<&str>) {
    let others = all().only(|name, _| name != column);
    dom::set_value(CONTROL, &value.into_iter().fold(others, |all, value| all.with(column, value)).to_string());
}

/// The changes that make `point` of `sample`.
pub(crate) fn between(schema: &Schema, sample: &[f32], point: &[f32]) -> Fragment {
    let changed = schema.columns().into_iter().filter(|column| column.describe(point) != column.describe(sample));
    Fragment(changed.filter_map(|column| Some((column.name().into(), column.describe(point)?))).collect())
}

/// The explained row with the changes or the paint, if there are any. The error names a change that does not fit it.
pub(crate) fn point(results: &Results) -> Result<Option<Vec<f32>>, String> {
    let Some(sample) = results.explanations.first().map(|one| &one.sample) else { return Ok(None) };
    if drawing::can_retouch(&results.shape) && dom::is_on("canvas") {
        return Ok(drawing::retouched(sample));
    }
    if all().is_empty() {
        return Ok(None);
    }
    let (schema, mut point) = (results.schema(), sample.clone());
    let columns = schema.table_columns();
    for (name, value) in &all().0 {
        let column = columns.iter().find(|column| column.name() == name);
        match column {
            Some(&Column::Number { feature, .. }) => point[feature] = value.parse().unwrap_or(f32::NAN),
            Some(Column::Category(group)) => {
                let features = group.features.iter().zip(&group.categories);
                features.for_each(|(&feature, category)| point[feature] = f32::from(category == value));
            }
            None => {}
        }
        let fits = |column: &Column| match column {
            Column::Number { feature, .. } => point[*feature].is_finite(),
            Column::Category(_) => column.describe(&point).as_ref() == Some(value),
        };
        if !column.is_some_and(fits) {
            return Err(format!(
                "The row cannot have {} for {}, so it is shown as it is.",
                quoted(value),
                quoted(name)
            ));
        }
    }
    Ok(Some(point))
}
