//! Labels that give each of a model's outputs a value of its own: a yes or no, or a measurement.
//!
//! A row's values are kept as one text, so that they are dropped, hashed and stored as any label is. The places that
//! say yes are written as `0|2`, and measurements as `1.5;20`.

use std::collections::BTreeSet;

use super::labels::Joint;
use super::{Dataset, Labels};
use crate::error::{Result, ensure, fault};
use crate::words::{counted, find_name, folded, names, quoted};

const NONE: &str = "(none)";

impl Dataset {
    /// `values` has `count` of them for each row. If every row has exactly one yes, they are plain classes.
    pub(super) fn set_joint_labels(&mut self, values: &[f64], count: usize, names: Vec<String>) {
        let are_flags = values.iter().all(|&value| value == 0.0 || value == 1.0 || value.is_nan());
        let are_codes =
            BTreeSet::from_iter(values.iter().filter(|value| !value.is_nan()).map(|value| value.to_bits())).len() <= 3;
        let text = |row: &[f64]| match are_flags {
            _ if row.iter().any(|value| value.is_nan()) => String::new(),
            true if !row.contains(&1.0) => NONE.into(),
            true => Vec::from_iter((0..count).filter(|&at| row[at] == 1.0).map(|at| at.to_string())).join("|"),
            false => Vec::from_iter(row.iter().map(f64::to_string)).join(";"),
        };
        let texts = Vec::from_iter(values.chunks_exact(count).map(text));
        let are_classes = are_flags && texts.iter().all(|text| text != NONE && !text.contains('|'));
        self.set_labels(texts.iter().map(String::as_str));
        self.joint = (!are_classes).then_some(Joint { names, count, are_flags, are_codes });
    }

    /// The labels for one of a model's outputs, which have these names. A yes or no has the classes 0 and 1.
    pub(crate) fn labels_for(&self, output: usize, outputs: &[String], are_flags: bool) -> Result<Option<Labels>> {
        let Some(labels) = &self.labels else { return Ok(None) };
        let count = self.joint.as_ref().map_or(if are_flags { outputs.len() } else { 1 }, |joint| joint.count);
        ensure!(
            count == outputs.len(),
            Data,
            "each row has {}, and the model has {} outputs",
            counted(count, "label"),
            outputs.len()
        );
        let place = self.joint.as_ref().and_then(|joint| find_name(&joint.names, &outputs[output])).unwrap_or(output);
        let is_named = |part: &str| {
            let by_index = part.trim().parse().ok().filter(|&index: &usize| index < count).map(|index| index == place);
            let by_name = || find_name(outputs, part).map(|found| found == output);
            let is_none = || [NONE, "none", "no finding"].contains(&&*folded(part)).then_some(false);
            let found = if self.joint.is_some() { by_index } else { by_name().or(by_index) };
            found
                .or_else(is_none)
                .ok_or_else(|| fault!(Data, "the label {} is none of the model's: {}", quoted(part), names(outputs)))
        };
        let value = |text: &String| match are_flags {
            true => {
                Ok(if text.split('|').map(is_named).collect::<Result<Vec<_>>>()?.contains(&true) { "1" } else { "0" }
                    .into())
            }
            false if self.joint.as_ref().is_some_and(|joint| joint.are_flags) => {
                Ok(u8::from(text.split('|').any(|part| part.parse() == Ok(place))).to_string())
            }
            false => Result::Ok(text.split(';').nth(place).unwrap_or_default().to_owned()),
        };
        let values: Vec<String> = labels.classes.iter().map(value).collect::<Result<_>>()?;
        Ok(Some(Labels::from_texts(labels.of_row.iter().map(|&class| values[class].as_str())).0))
    }
}
