//! What the numbers in a row are.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Input;
use super::scans::Space;
use crate::error::{Result, ensure, fault};
use crate::limits::product;
use crate::settings::MASK;
use crate::words::{self, find_name, quoted};

/// The names and the shape of a row's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// One name for each number of a flat row. The voxels of a NIfTI scan have none.
    pub features: Vec<String>,
    /// `[features]` for a table, `[channels, height, width]` for an image.
    pub shape: Vec<usize>,
    /// The sets of features that one-hot encode a category column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// The model's inputs, or a scan's channels, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) inputs: Vec<Input>,
    /// If the rows are texts: the tokens that a row has room for.
    #[serde(skip)]
    pub(crate) most_tokens: Option<usize>,
}

/// The one-hot features of a category column. Their attributions are summed under its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The column's name.
    pub name: String,
    /// The index of each category's feature.
    pub features: Vec<usize>,
    /// The categories, in the same order.
    pub categories: Vec<String>,
}

/// What a user sees as one column: a feature, or a group of them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Column<'a> {
    Number { name: &'a str, feature: usize },
    Category(&'a Group),
}

impl<'a> Column<'a> {
    pub fn name(&self) -> &'a str {
        match self {
            Self::Number { name, .. } => name,
            Self::Category(group) => &group.name,
        }
    }

    pub fn features(&self) -> &[usize] {
        match self {
            Self::Number { feature, .. } => std::slice::from_ref(feature),
            Self::Category(group) => &group.features,
        }
    }

    pub fn sum(&self, values: &[f32]) -> f32 {
        self.features().iter().map(|&feature| values[feature]).sum()
    }

    /// A row's value in this column, in words. A blend of categories has none, and neither has a whole input.
    pub fn describe(&self, row: &[f32]) -> Option<String> {
        match self {
            Self::Number { feature, .. } => (!row[*feature].is_nan()).then(|| shown(row[*feature])),
            Self::Category(group) => group.category_of(row).map(str::to_owned),
        }
    }

    /// A computed point's value beside a sample's. A blend of categories is told by its share of the sample's own.
    pub fn describe_beside(&self, point: &[f32], sample: &[f32]) -> String {
        match *self {
            Self::Number { feature, .. } if (point[feature] - sample[feature]).abs() > 0.0 => {
                beside(point[feature], sample[feature], 4)
            }
            Self::Category(group) if group.category_of(point).is_none() => match group.category_of(sample) {
                Some(own) => format!(
                    "{:.0}% {own}",
                    100.0 * group.shares(point).find(|(name, _)| *name == own).map_or(0.0, |own| own.1)
                ),
                None => "a blend".into(),
            },
            _ => self.describe(point).unwrap_or_default(),
        }
    }
}

/// A value as a person would have written it. One that was computed, and has all of float32's digits, is rounded.
pub(crate) fn shown(value: f32) -> String {
    let text = (value + 0.0).to_string();
    let digits = text.replace(['-', '.'], "").trim_matches('0').len();
    let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    match value.abs() {
        1e-7..1e15 if digits <= 7 || decimals <= 2 => text,
        size => words::significant(value.into(), if size < 1e4 { 4 } else { 6 }),
    }
}

/// A computed value with at least this many digits, all of its whole part, and enough to tell it from a row's own.
pub(crate) fn beside(value: f32, own: f32, digits: usize) -> String {
    let size = f64::from(value.abs());
    let to_tell_apart = (size.max(own.abs().into()) / f64::from((value - own).abs())).log10().ceil() + 1.0;
    let needed = if value == own { 0.0 } else { to_tell_apart }.max(size.log10().floor() + 1.0);
    words::significant(value.into(), (needed as usize).clamp(digits, 8))
}

/// The value that a reader of [`shown`] gets.
pub(crate) fn as_shown(value: f32) -> f32 {
    shown(value).parse().unwrap_or(value)
}

impl Group {
    /// The name of the category that dummy coding leaves out.
    const LEFT_OUT: &str = "(reference)";

    /// Each category's share of a blend, with the one that dummy coding leaves out last.
    pub(crate) fn shares<'a>(&'a self, blend: &'a [f32]) -> impl Iterator<Item = (&'a str, f32)> {
        let shares = self.features.iter().map(|&feature| blend[feature]);
        let rest = (1.0 - shares.clone().sum::<f32>()).max(0.0);
        self.categories.iter().map(String::as_str).zip(shares).chain([(Self::LEFT_OUT, rest)])
    }

    /// The row's category, unless it is a blend. With all features off it is the one that dummy coding leaves out.
    pub(crate) fn category_of(&self, row: &[f32]) -> Option<&str> {
        let mut not_off = self.features.iter().zip(&self.categories).filter(|(feature, _)| row[**feature] != 0.0);
        let Some((&feature, category)) = not_off.next() else { return Some(Self::LEFT_OUT) };
        (row[feature] == 1.0 && not_off.next().is_none()).then_some(category)
    }
}

fn name_by_place(shape: &[usize], mut index: usize) -> String {
    if shape.len() == 1 {
        return format!("x{}", index + 1);
    }
    let mut place = vec![String::new(); shape.len()];
    for (place, size) in place.iter_mut().zip(shape).rev() {
        (*place, index) = ((index % size).to_string(), index / size);
    }
    format!("x[{}]", place.join(","))
}

impl Schema {
    pub(crate) fn table(features: Vec<String>) -> Self {
        Self { shape: vec![features.len()], features, groups: Vec::new(), inputs: Vec::new(), most_tokens: None }
    }

    /// Names the features by their places: `x1`, `x2`, … in a table, and `x[0,3,5]` in an image.
    pub(crate) fn unnamed(shape: &[usize]) -> Self {
        let features = (0..shape.iter().product()).map(|feature| name_by_place(shape, feature)).collect();
        Self { shape: shape.to_vec(), ..Self::table(features) }
    }

    /// A scan has too many voxels to keep a name for each.
    pub(crate) fn of_voxels(space: &Space, channels: Vec<String>) -> Self {
        let ([one, all], voxels) =
            ([1, channels.len()].map(|count| [&[count], &space.shape[..]].concat()), space.voxels());
        let channel = |(place, name)| Input {
            name,
            first: place * voxels,
            shape: one.clone(),

            space: Some(space.clone()),
            ..Input::default()
        };
        let inputs = channels.into_iter().enumerate().filter(|_| all[0] > 1).map(channel).collect();
        Self { inputs, shape: all, ..Self::table(Vec::new()) }
    }

    /// The same with a name for each feature, for a file that needs them.
    pub(crate) fn named(self) -> Self {
        if self.features.is_empty() { Self::unnamed(&self.shape) } else { self }
    }

    /// The numbers in a row.
    pub(crate) fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn name(&self, feature: usize) -> Cow<'_, str> {
        self.features.get(feature).map_or_else(|| name_by_place(&self.shape, feature).into(), Cow::from)
    }

    /// The name of the feature's group, or else its own.
    pub(super) fn name_of_column(&self, feature: usize) -> &str {
        let group = self.groups.iter().find(|group| group.features.contains(&feature));
        group.map_or(&self.features[feature], |group| &group.name)
    }

    /// Whether a row is a plain list of features, and no image or signal.
    pub fn is_table(&self) -> bool {
        self.kind().has_columns
    }

    /// The columns, with each group where its first feature stands. A voxel's has an empty name.
    pub(crate) fn columns(&self) -> Vec<Column<'_>> {
        let number = |feature| Column::Number { name: self.features.get(feature).map_or("", String::as_str), feature };
        let mut columns: Vec<_> = (0..self.size()).map(|feature| Some(number(feature))).collect();
        for group in &self.groups {
            group.features.iter().for_each(|&feature| columns[feature] = None);
            columns[group.features[0]] = Some(Column::Category(group));
        }
        columns.into_iter().flatten().collect()
    }

    /// The features that a name stands for: one, or all of a group or an input.
    pub(crate) fn features_named(&self, name: &str) -> Result<Vec<usize>> {
        if let Some(input) = self.inputs.iter().find(|input| input.name == name) {
            return Ok(input.features().collect());
        }
        ensure!(
            !self.features.is_empty(),
            Settings,
            ["a scan's voxels have no names"],
            ["To hold some of them still, use ", MASK]
        );
        let columns = self.columns();
        let names: Vec<&str> = columns.iter().map(Column::name).collect();
        let features = find_name(&names, name).map(|column| columns[column].features().to_vec());
        features.or_else(|| find_name(&self.features, name).map(|feature| vec![feature])).ok_or_else(|| {
            fault!(Data, "there is no feature {}; the features are {}", quoted(name), words::names(names))
        })
    }

    /// The features of each column in a list that was split at its commas.
    pub(crate) fn features_listed(&self, parts: &[String]) -> Result<Vec<usize>> {
        let known: Vec<&String> = self.groups.iter().map(|group| &group.name).chain(&self.features).collect();
        let of_each = words::rejoined(parts, &known).into_iter().map(|name| self.features_named(&name));
        Ok(of_each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Declares that some features one-hot encode the column `name`. A member that ends in `*` matches by its start.
    pub(crate) fn add_group(&mut self, name: &str, members: &[String]) -> Result<()> {
        let mut features = Vec::new();
        for member in members {
            let Some(start) = member.strip_suffix('*') else {
                features.extend(self.features_named(member)?);
                continue;
            };
            let before = features.len();
            features.extend((0..self.features.len()).filter(|&feature| self.features[feature].starts_with(start)));
            ensure!(
                features.len() > before,
                Data,
                "no feature starts with {}; the features are {}",
                quoted(start),
                words::names(&self.features)
            );
        }
        self.group(name, features)
    }

    pub(super) fn group(&mut self, name: &str, features: Vec<usize>) -> Result<()> {
        let category = |&feature: &usize| {
            let full = &self.features[feature];
            full.strip_prefix(name).and_then(|rest| rest.strip_prefix(['_', '=', '.'])).unwrap_or(full).to_owned()
        };
        self.groups.push(Group {
            name: name.to_owned(),
            categories: features.iter().map(category).collect(),
            features,
        });
        self.validate()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let count = self.features.len();
        ensure!(
            count > 0 && !self.shape.is_empty() && product(&self.shape) == count as u64,
            Data,
            "{count} feature names do not fit the shape {}",
            words::shape(&self.shape)
        );
        let mut is_grouped = vec![false; count];
        for group in &self.groups {
            let name = quoted(&group.name);
            ensure!(
                !group.features.is_empty() && group.features.len() == group.categories.len(),
                Data,
                "the group {name} needs one feature for each category"
            );
            for &feature in &group.features {
                ensure!(feature < count, Data, "the group {name} names feature {feature} of {count}");
                ensure!(!is_grouped[feature], Data, "the feature {} is grouped twice", quoted(&self.features[feature]));
                is_grouped[feature] = true;
            }
        }
        Ok(())
    }
}
