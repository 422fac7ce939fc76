//! Whether the ranking survives another baseline, on some of the rows.

use std::collections::BTreeSet;

use super::relay::Relay;
use super::rows::ranges;
use crate::error::Result;
use crate::job::workspace::Setup;
use crate::random::subset;
use crate::results::{LEAST_ROWS, OtherBaseline, Results};
use crate::settings::{Baseline, ExplainTask, Request};
use crate::summary::Ranking;

const MOST_ROWS: usize = 300;
const MOST_IMAGES: usize = 40;

pub(super) struct Check {
    baseline: &'static str,
    wanted: BTreeSet<usize>,
    /// The rows that the present model has explained, and those that any has.
    waiting: Vec<usize>,
    done: BTreeSet<usize>,
    /// From the report's baseline, and from the other.
    rankings: [Ranking; 2],
}

impl Check {
    /// `None` if the method takes no baseline, or if the rows cannot be compared.
    pub fn new(setup: &Setup, task: &ExplainTask, seed: u64, numbers: &[usize]) -> Result<Option<Self>> {
        if !setup.data.schema.kind().has_places {
            return Ok(None);
        }
        let places =
            subset(seed, numbers.len(), if setup.data.schema.kind().has_columns { MOST_ROWS } else { MOST_IMAGES });

        let baseline = match task.baseline.get()? {
            // Its summaries are from the mean.
            Baseline::Contrast(_) => "contrast",
            _ if setup.head.has_boundary() => "contrast",
            Baseline::Mean => "expected:8",
            _ => "mean",
        };
        Ok((task.checked_method()?.takes_baseline() && places.len() >= LEAST_ROWS).then(|| Self {
            baseline,
            wanted: places.into_iter().map(|place| numbers[place]).collect(),
            waiting: Vec::new(),
            done: BTreeSet::new(),
            rankings: [(); 2].map(|()| Ranking::new(&setup.data.schema)),
        }))
    }

    pub fn take_own(&mut self, batch: &Results) {
        for one in batch.explanations.iter().filter(|one| self.wanted.contains(&one.row)) {
            let Some((numbers, own)) = batch.for_summary(one).zip(one.attribution()) else { continue };
            self.rankings[0].add(numbers);
            if batch.has_from_mean {
                self.rankings[1].add(own);
                self.done.insert(one.row);
            } else {
                self.waiting.push(one.row);
            }
        }
    }

    pub async fn explain(&mut self, relay: Relay<'_>, request: &Request, task: &ExplainTask) -> Result<()> {
        let rows = ranges(self.waiting.drain(..));
        if rows.is_empty() {
            return Ok(());
        }
        let (toward, baseline_point, readings) = Default::default();
        let task = ExplainTask {
            baseline: self.baseline.into(),
            rows: Some(rows),
            for_summaries: Some(false),
            toward,
            baseline_point,
            readings,
            ..task.clone()
        };
        let take = |batch: &Results| {
            for one in &batch.explanations {
                let Some(numbers) = one.attribution() else { continue };
                self.rankings[1].add(numbers);
                self.done.insert(one.row);
            }
            Ok(())
        };
        relay.explain(request, task, take).await
    }

    pub fn finish(self) -> Option<OtherBaseline> {
        let agreement = self.rankings[0].agreement(&self.rankings[1]).filter(|_| self.done.len() >= LEAST_ROWS)?;
        Some(OtherBaseline { baseline: self.baseline, rows: self.done.len(), agreement })
    }
}
