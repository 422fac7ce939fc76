//! A row of several inputs, such as a scan and a table, or a scan's channels. They stand one after another in it.

use std::ops::Range;

use super::scans::Space;
use super::{Column, Dataset, Group, Input, Rows, Schema, TextLayout};
use crate::error::{Result, ensure};
use crate::limits::product;
use crate::words::{counted, find_name, quoted, shortened};

/// "scan 62%, table 38%".
pub(crate) fn shares_in_words<'a>(shares: impl IntoIterator<Item = (&'a str, f64)>) -> String {
    Vec::from_iter(shares.into_iter().map(|(name, share)| format!("{} {:.0}%", shortened(name, 40), 100.0 * share)))
        .join(", ")
}

impl Schema {
    /// Whether its inputs follow each other without a gap, as they may not in a file that was edited.
    pub(crate) fn has_sound_inputs(&self) -> bool {
        let next = |end: u64, input: &Input| {
            let has_grid = input.space.as_ref().is_none_or(|space| space.is_sound() && space.fits(&input.shape));
            let size = product(&input.shape);
            (has_grid && input.first as u64 == end && size > 0).then_some(end.saturating_add(size))
        };
        self.inputs.is_empty() || self.inputs.iter().try_fold(0, next) == Some(product(&self.shape))
    }

    /// The part of a row that lies on a grid. `space` is the whole row's, if it has one.
    pub(crate) fn scan(&self, space: Option<&Space>) -> Option<Input> {
        let whole =
            space.map(|space| Input { shape: self.shape.clone(), space: Some(space.clone()), ..Input::default() });
        whole.or_else(|| self.inputs.iter().find(|input| input.space.is_some()).cloned())
    }

    /// Whether a feature belongs to a table, which may be one input among others.
    pub(crate) fn is_in_table(&self, feature: usize) -> bool {
        match self.inputs.iter().rfind(|input| input.first <= feature) {
            Some(input) => input.kind().has_columns,
            None => self.kind().has_columns,
        }
    }

    pub(crate) fn has_table(&self) -> bool {
        self.kind().has_columns || self.inputs.iter().any(|input| input.kind().has_columns)
    }

    pub(crate) fn table_columns(&self) -> Vec<Column<'_>> {
        let all = if self.has_table() { self.columns() } else { Vec::new() };
        all.into_iter().filter(|column| self.is_in_table(column.features()[0])).collect()
    }

    pub(crate) fn passed_features(&self) -> impl Iterator<Item = usize> {
        let of_text = self.most_tokens.into_iter().flat_map(|most| TextLayout(most).number()..self.size());
        self.inputs.iter().flat_map(|input| input.passed.iter().map(|own| input.first + own)).chain(of_text)
    }

    /// Each explained input's share of a row's attribution, if there are several. Within one, opposite signs cancel.
    pub(crate) fn shares(&self, attributions: &[f32]) -> Vec<(&str, f64)> {
        let sizes = self.inputs.iter().map(|input| (input.name.as_str(), f64::from(input.sum(attributions).abs())));
        let sizes = Vec::from_iter(sizes.filter(|(_, size)| !size.is_nan()));
        let whole: f64 = sizes.iter().map(|(_, size)| size).sum();
        let are_several = sizes.len() > 1 && whole > 0.0;
        sizes.into_iter().filter(|_| are_several).map(|(name, size)| (name, size / whole)).collect()
    }

    /// Among other inputs, a picture's pixels share one scale. Their own would let the darkest corner count the most.
    pub(crate) fn pool_scales(&self, deviations: &mut [f64]) {
        for input in self.inputs.iter().filter(|input| !input.kind().has_columns && self.shape.len() == 1) {
            let own = &mut deviations[input.features()];
            own.fill((own.iter().map(|deviation| deviation * deviation).sum::<f64>() / own.len() as f64).sqrt());
        }
    }

    /// `None` unless it has inputs of several kinds.
    pub(crate) fn outline(&self) -> Option<Outline> {
        if self.shape.len() > 1 || self.kind().has_columns || self.inputs.is_empty() {
            return None;
        }
        let (mut sources, mut names, mut has_values) = (Vec::new(), Vec::new(), Vec::new());
        for input in self.inputs.iter().filter(|input| input.is_explained()) {
            if input.kind().has_columns {
                sources.extend(input.features().map(|feature| feature..feature + 1));
                names.extend_from_slice(&self.features[input.features()]);
            } else {
                sources.push(input.features());
                names.push(input.name.clone());
            }
            has_values.resize(names.len(), input.kind().has_columns);
        }
        let place = |feature: &usize| sources.iter().position(|own| own.start == *feature);
        let moved = |group: &Group| {
            Some(Group { features: group.features.iter().map(place).collect::<Option<_>>()?, ..group.clone() })
        };
        let groups = self.groups.iter().filter_map(moved).collect();
        Some(Outline { schema: Schema { groups, ..Schema::table(names) }, sources, has_values })
    }
}

/// Several inputs as one table: the tables' own columns, and one column without a value for each other input.
pub(crate) struct Outline {
    pub schema: Schema,
    /// For each of its features, those of the whole row that it stands for.
    pub sources: Vec<Range<usize>>,
    pub has_values: Vec<bool>,
}

impl Outline {
    pub fn has_value(&self, column: &Column) -> bool {
        self.has_values[column.features()[0]]
    }

    /// Those of some features of the whole row.
    pub fn places_of(&self, features: &[usize]) -> Vec<usize> {
        features.iter().filter_map(|feature| self.sources.iter().position(|own| own.contains(feature))).collect()
    }

    pub fn values(&self, row: &[f32]) -> Vec<f32> {
        let value =
            |(own, &has_value): (&Range<usize>, _)| Some(if has_value { *row.get(own.start)? } else { f32::NAN });
        self.sources.iter().zip(&self.has_values).take_while(|_| !row.is_empty()).filter_map(value).collect()
    }

    pub fn sums(&self, attributions: &[f32]) -> Vec<f32> {
        let sum = |own: &Range<usize>| {
            Input { first: own.start, shape: vec![own.len()], ..Input::default() }.sum(attributions)
        };
        self.sources.iter().take_while(|_| !attributions.is_empty()).map(sum).collect()
    }
}

impl Dataset {
    /// The rows that all parts have, side by side. The labels and the ids are those of the first part that has any.
    /// A last part without a name gives nothing else.
    pub(crate) fn of_inputs(parts: Vec<(Input, Self)>) -> Result<Self> {
        let in_all = |number: &&usize| parts.iter().all(|(_, part)| part.row_numbers.binary_search(number).is_ok());
        let numbers = Vec::from_iter(parts[0].1.row_numbers.iter().filter(in_all).copied());
        ensure!(!numbers.is_empty(), Data, "no row has all of its inputs");
        let (mut schema, mut kept, mut labels, mut joint) = (Schema::table(Vec::new()), Vec::new(), None, None);
        for (input, mut part) in parts {
            ensure!(
                find_name(&Vec::from_iter(schema.inputs.iter().map(|own| &own.name)), &input.name).is_none(),
                Data,
                "two inputs are named {}",
                quoted(&input.name)
            );
            part.rows.hold()?;
            if part.rows.len() > numbers.len() {
                part.keep(&Vec::from_iter(
                    numbers.iter().map(|number| part.row_numbers.partition_point(|own| own < number)),
                ));
            }
            if labels.is_none() {
                (labels, joint) = (part.labels.clone(), part.joint.clone());
            }
            if !input.name.is_empty() {
                schema.add_input(input, &part);
                kept.push(part);
            }
        }
        let mut whole =
            Self::unchecked(schema, Rows::side_by_side(kept.iter().map(|part| part.rows.clone()).collect()));
        for (input, part) in whole.schema.inputs.iter().zip(kept) {
            whole.filled.extend(part.filled.iter().map(|&(row, feature)| (row, input.first + feature)));
            whole.ids = whole.ids.or(part.ids.clone());
            whole.is_named |= part.is_named;
            whole.files.extend(part.files.iter().cloned());
            whole.tables.push(input.kind().has_columns.then_some(part));
        }
        whole.filled.sort_unstable();
        Ok(Self { row_numbers: numbers, labels, joint, ..whole })
    }

    /// Cohorts on one grid, as the channels of one. They stay in their files.
    pub(crate) fn of_channels(names: &[String], cohorts: Vec<Self>) -> Result<Self> {
        let (mut all, mut channels) = (cohorts[0].clone(), Vec::new());
        let Some(space) = all.space.clone() else { return Ok(all) };
        for (name, cohort) in names.iter().zip(&cohorts) {
            cohort
                .space
                .iter()
                .try_for_each(|own| own.check_same(&space, &quoted(&names[0])))
                .map_err(|error| error.within(name))?;
            match cohort.schema.shape[0] {
                1 => channels.push(name.clone()),
                count => channels.extend((0..count).map(|channel| format!("{name} {channel}"))),
            }
        }
        all.schema = Schema::of_voxels(&space, channels);
        all.files = cohorts.iter().flat_map(|cohort| cohort.files.clone()).collect();
        all.warnings = cohorts.iter().flat_map(|cohort| cohort.warnings.clone()).collect();
        all.notes.push(crate::message::message!(
            "Each has {}: {}.",
            counted(all.schema.shape[0], "channel"),
            crate::words::names(names)
        ));
        all.rows = Rows::side_by_side(cohorts.into_iter().map(|cohort| cohort.rows).collect());
        Ok(all)
    }
}

impl Schema {
    /// Features without names of their own are named after their input, as are those whose names another input has.
    fn add_input(&mut self, input: Input, part: &Dataset) {
        let (first, own) = (self.features.len(), &part.schema);
        let is_taken = part.is_named && own.features.iter().any(|name| self.features.contains(name));
        let named = |name: &str| if is_taken { format!("{}.{name}", input.name) } else { name.to_owned() };
        self.features.extend((0..own.size()).map(|feature| match (part.is_named, own.size(), own.shape.len()) {
            (true, ..) => named(&own.features[feature]),
            (_, 1, _) => input.name.clone(),
            (_, _, 1) => format!("{}[{feature}]", input.name),
            _ => format!("{}{}", input.name, &own.name(feature)[1..]),
        }));
        self.groups.extend(own.groups.iter().map(|group| Group {
            name: if part.is_named { named(&group.name) } else { format!("{} {}", input.name, group.name) },
            features: group.features.iter().map(|feature| first + feature).collect(),
            categories: group.categories.clone(),
        }));
        self.shape = vec![self.features.len()];
        self.inputs.push(Input { first, shape: own.shape.clone(), space: part.space.clone(), ..input });
    }
}
