//! A run in parts: shards that are merged, and an interrupted run with its continuation.

use std::ops::Range;

use serde_json::Value;

use super::explanations::Results;
use crate::error::{Result, ensure};
use crate::settings::{Shard, Task};
use crate::words::shortened;

/// What may differ between the parts of one run: files count by their hashes, and a GPU by its kind.
const INCIDENTAL: [&str; 15] = [
    "/settings/request/data/options/keep_codes",
    "/settings/request/data/options/ignore_transparency",
    "/notes",
    "/settings/device",
    "/settings/confusion",
    "/settings/request/data/name",
    "/settings/request/model/file",
    "/settings/request/model/expect",
    "/settings/request/task/explain/samples",
    "/settings/request/task/explain/via",
    "/settings/request/task/explain/mask",
    "/settings/request/task/explain/atlas",
    "/settings/request/task/explain/atlas_names",
    "/settings/request/task/explain/shard/index",
    "/settings/training",
];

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
        if self.has_references() && other.has_references() && self.has_equal_shares != other.has_equal_shares {
            return Some(
                "one has contrasts from an earlier footpoint, whose rule gave other sizes. Explain those rows again"
                    .into(),
            );
        }
        let [own, others] = [self, other].map(|results| {
            let mut header = serde_json::to_value(results.with_explanations(Vec::new())).unwrap_or_default();
            INCIDENTAL.iter().for_each(|place| drop(header.pointer_mut(place).map(Value::take)));
            if results.settings.baseline_sha256.is_some() {
                drop(header.pointer_mut("/settings/request/task/explain/toward").map(Value::take));
            }
            header["device"] = results.settings.device.split(':').next().into();
            header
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
        _ => {
            let [a, b] = [a, b]
                .map(|value| if value.is_null() { "not given".into() } else { shortened(&value.to_string(), 40) });
            Some(format!("{name} is {a} in one and {b} in the other"))
        }
    }
}
