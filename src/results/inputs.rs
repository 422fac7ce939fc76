//! The results for rows of several inputs, in the forms that figures and tables take.

use super::explanations::Results;
use crate::attribution::{Attribution, Explanation, Outcome, Reference};
use crate::data::{Input, Outline, Schema};

impl Results {
    /// The inputs that are drawn as pictures. A row that has only one is that one, without a name.
    pub(crate) fn pictures(&self) -> Vec<Input> {
        let whole = Input { shape: self.shape.clone(), space: self.space.as_deref().cloned(), ..Input::default() };
        let all = if self.inputs.is_empty() { vec![whole] } else { self.inputs.clone() };
        all.into_iter().filter(|input| !input.kind().has_columns && input.is_explained()).collect()
    }

    /// The part of a row that a NIfTI map holds.
    pub(crate) fn scan(&self) -> Option<Input> {
        Schema { shape: self.shape.clone(), inputs: self.inputs.clone(), ..Schema::table(Vec::new()) }
            .scan(self.space.as_deref())
    }

    /// The word for what a report ranks.
    pub(crate) fn part(&self) -> &'static str {
        let ranks_channels = self.space.is_some() && self.columns.is_empty() && !self.inputs.is_empty();
        if ranks_channels { "channel" } else { self.kind().part }
    }

    /// These rows as a table's, for showing them. `None` unless their inputs are of several kinds, or they are one text.
    pub(crate) fn outlined(&self, rows: &[Explanation]) -> Option<Self> {
        let (schema, outline) = match rows {
            [Explanation { text: Some(text), sample, .. }] => (Schema::table(Vec::new()), text.outline(sample)),
            _ if self.inputs.is_empty() => return None,
            _ => (self.schema(), self.schema().outline()?),
        };
        let firsts = Vec::from_iter(schema.columns().iter().map(|column| column.features()[0]));
        let column_of =
            |own: usize| firsts.binary_search(&outline.sources[own].start).ok().filter(|_| outline.has_values[own]);
        let columns = Vec::from_iter(outline.schema.columns().iter().map(|column| column_of(column.features()[0])));
        let row = |one: &Explanation| {
            let outcome = match one.attribution() {
                Some(numbers) => Outcome::Ok(outlined(numbers, &outline, &columns)),
                None => one.outcome.clone(),
            };
            Explanation {
                sample: outline.values(&one.sample),
                outcome,
                from_mean: None,
                text: None,
                filled: outline.places_of(&one.filled),
                ..one.clone()
            }
        };
        Some(Self {
            features: outline.schema.features.clone(),
            shape: outline.schema.shape.clone(),
            groups: outline.schema.groups.clone(),
            kind: Some(outline.schema.kind()),
            deviations: outline.values(&self.deviations),
            inputs: Vec::new(),
            most_tokens: None,
            ..self.with_explanations(rows.iter().map(row).collect())
        })
    }
}

/// `columns` has the place of each of the outline's columns among the row's, unless it stands for a whole input.
fn outlined(numbers: &Attribution, outline: &Outline, columns: &[Option<usize>]) -> Box<Attribution> {
    let reference = |own: &Reference| Reference {
        name: own.name.clone(),
        point: outline.values(&own.point),
        shares: columns.iter().map(|column| column.map_or(f32::NAN, |column| own.shares[column])).collect(),
        ..*own
    };
    Box::new(Attribution {
        baseline: outline.values(&numbers.baseline),
        delta: outline.values(&numbers.delta),
        cumulated_gradients: outline.values(&numbers.cumulated_gradients),
        attributions: outline.sums(&numbers.attributions),
        opposing: outline.sums(&numbers.opposing),
        column_attributions: Vec::new(),
        column_opposing: Vec::new(),
        path: Vec::new(),
        reference: numbers.reference.as_ref().map(reference),
        counterfactual: None,
        alternatives: Vec::new(),
        reading: numbers.reading.clone(),
        nearest: numbers.nearest.as_ref().map(|nearest| outlined(nearest, outline, columns)),
        ..*numbers
    })
}
