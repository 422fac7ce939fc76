//! A run in parts: shards that are merged, and an interrupted run with its continuation.

use std::ops::Range;

use serde_json::Value;

use super::explanations::Results;
use crate::error::{Result, ensure};
use crate::settings::Bearing::{Extras, Numbers, Rows, Values};
use crate::settings::{Bearing, Shard, Task};
use crate::words::shortened;

impl Shard {
    pub(crate) fn of(self, rows: usize) -> Result<Range<usize>> {
        ensure!(
            self.index < self.count,
            Settings,
            "there is no shard {} of {}; they count from 0",
            self.index,
            self.count
        );
        let start = |index: usize| (index as u128 * rows as u128 / self.count as u128) as usize;
        Ok(start(self.index)..start(self.index + 1))
    }
}

impl Results {
    pub(crate) fn shard(&self) -> Option<Shard> {
        if let Task::Explain(task) = &self.settings.request.task { task.shard } else { None }
    }

    /// The first thing, beside their rows and their shards' numbers, that shows two results to be of different runs.
    pub(crate) fn difference(&self, other: &Self) -> Option<String> {
        self.differing_in(other, &[Numbers, Values, Rows, Extras])
    }

    /// The same for results that may be of other rows, models and seeds, but must answer one question.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn other_question(&self, other: &Self) -> Option<String> {
        use super::Settings;
        let [own, others] = [self, other].map(|results| {
            let Settings { mut request, baseline_sha256, via_sha256, mask_sha256, atlas_sha256, .. } =
                results.settings.clone();
            request.seed = 0;
            let settings =
                Settings { request, baseline_sha256, via_sha256, mask_sha256, atlas_sha256, ..self.settings.clone() };
            let own = Self { settings, deviations: Vec::new(), ..results.with_explanations(Vec::new()) };
            // The longest text sets the size of a row.
            if own.kind().has_places {
                own
            } else {
                Self { features: Vec::new(), shape: Vec::new(), most_tokens: None, ..own }
            }
        });
        own.differing_in(&others, &[Numbers, Values])
    }

    fn differing_in(&self, other: &Self, bearings: &[Bearing]) -> Option<String> {
        if self.has_references() && other.has_references() && self.has_equal_shares != other.has_equal_shares {
            return Some(
                "one has contrasts from an earlier footpoint, whose rule gave other sizes. Explain those rows again"
                    .into(),
            );
        }
        let [own, others] = [self, other].map(|results| {
            let mut header = Self {
                notes: Vec::new(),
                cohort: Vec::new(),
                has_filled: false,
                ..results.with_explanations(Vec::new())
            };
            let settings = &mut header.settings;
            (settings.request, settings.confusion, settings.training) =
                (settings.request.keeping(bearings), None, None);
            // A GPU counts by its kind, and a file by its hash.
            settings.device.truncate(settings.device.find(':').unwrap_or(settings.device.len()));
            if let Task::Explain(task) = &mut settings.request.task {
                task.shard.iter_mut().for_each(|shard| shard.index = 0);
                task.toward.take_if(|toward| toward.is_given());
                if task.baseline.is_given() {
                    task.baseline = "given".into();
                }
            }
            serde_json::to_value(header).unwrap_or_default()
        });
        // The settings name the cause, where the rest would name a consequence.
        let first = |place: &str| first_difference("", own.pointer(place)?, others.pointer(place)?);
        first("/settings/request").or_else(|| first("/settings")).or_else(|| first(""))
    }
}

fn first_difference(name: &str, a: &Value, b: &Value) -> Option<String> {
    match (a, b) {
        _ if a == b => None,
        (Value::Object(own), Value::Object(others)) => {
            own.keys().chain(others.keys()).find_map(|key| first_difference(key, &a[key], &b[key]))
        }
        (Value::Array(own), Value::Array(others)) if a.to_string().len().max(b.to_string().len()) > 40 => {
            let place = own.iter().zip(others).take_while(|(a, b)| a == b).count();
            first_difference(&format!("entry {place} of {name}"), &a[place], &b[place])
        }
        _ => {
            let [a, b] = [a, b]
                .map(|value| if value.is_null() { "not given".into() } else { shortened(&value.to_string(), 40) });
            Some(format!("{name} is {a} in one and {b} in the other"))
        }
    }
}
