//! Pools the results of models that know different categories, as those of folds do when a category is rare.

use std::borrow::Cow;

use super::explanations::Results;
use crate::attribution::{Attribution, Outcome};
use crate::data::{Column, Schema};

/// What a model's flag for a missing number is called, after that number's name.
const MISSING: &str = " is missing";

/// For each feature of `own`, the one of `wanted` that it counts toward, and whether it is the same thing.
fn places(own: &Schema, wanted: &Schema) -> Option<Vec<(usize, bool)>> {
    let columns = wanted.columns();
    let named = |name: &str| columns.iter().find(|column| column.name() == name);
    let mut places = vec![(0, false); own.size()];
    for column in own.columns() {
        let other = named(column.name()).or_else(|| named(column.name().strip_suffix(MISSING)?))?;
        for &feature in column.features() {
            // A category that the other model does not know is its last, which is "(other)".
            let same = other.features().iter().find(|&&place| wanted.features[place] == own.features[feature]);
            places[feature] =
                (*same.or(other.features().last())?, same.is_some() || matches!(other, Column::Category(_)));
        }
    }
    let is_known = |column: &Column| {
        column.name().ends_with(MISSING) || places.iter().any(|own| column.features().contains(&own.0))
    };
    columns.iter().all(is_known).then_some(places)
}

impl Results {
    /// With the features of another model of the same table. Each column keeps its attribution. Any other results stay as they are.
    pub(crate) fn laid_out_as(&self, wanted: &Schema) -> Cow<'_, Self> {
        let own = self.schema();
        let are_tables = [&own, wanted].iter().all(|schema| schema.kind().has_columns && schema.inputs.is_empty());
        let Some(places) = (are_tables && own != *wanted).then(|| places(&own, wanted)).flatten() else {
            return Cow::Borrowed(self);
        };
        let moved = |values: &mut Vec<f32>, are_sums: bool| {
            let mut all = vec![0.0; if values.is_empty() { 0 } else { wanted.size() }];
            values
                .iter()
                .zip(&places)
                .filter(|(_, own)| are_sums || own.1)
                .for_each(|(value, own)| all[own.0] += value);
            *values = all;
        };
        let (columns, own_columns) = (wanted.columns(), own.columns());
        let relaid = |numbers: &mut Attribution| {
            let others =
                numbers.counterfactual.iter_mut().chain(&mut numbers.alternatives).map(|other| &mut other.point);
            [&mut numbers.baseline, &mut numbers.delta, &mut numbers.cumulated_gradients]
                .into_iter()
                .chain(others)
                .for_each(|values| moved(values, false));
            for (values, sums) in [
                (&mut numbers.attributions, &mut numbers.column_attributions),
                (&mut numbers.opposing, &mut numbers.column_opposing),
            ] {
                moved(values, true);
                *sums = columns
                    .iter()
                    .filter(|_| !values.is_empty() && !wanted.groups.is_empty())
                    .map(|column| column.sum(values))
                    .collect();
            }
            if let Some(reference) = &mut numbers.reference {
                moved(&mut reference.point, false);
                let share = |column: &Column| {
                    own_columns
                        .iter()
                        .position(|own| own.name() == column.name())
                        .map_or(0.0, |own| reference.shares[own])
                };
                reference.shares = columns.iter().map(share).collect();
            }
            (numbers.path, numbers.nearest) = Default::default();
        };
        let mut results = self.clone();
        for one in &mut results.explanations {
            moved(&mut one.sample, false);
            one.filled.iter_mut().for_each(|feature| *feature = places[*feature].0);
            one.from_mean.as_deref_mut().into_iter().for_each(relaid);
            if let Outcome::Ok(numbers) = &mut one.outcome {
                relaid(numbers);
            }
        }
        moved(&mut results.deviations, false);
        results.columns =
            columns.iter().filter(|_| !wanted.groups.is_empty()).map(|column| column.name().into()).collect();
        Cow::Owned(Self {
            features: wanted.features.clone(),
            shape: wanted.shape.clone(),
            groups: wanted.groups.clone(),
            ..results
        })
    }
}
