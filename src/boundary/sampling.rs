//! Runs a search's walks, on the CPU or on a GPU.

use super::on_gpu::GpuSearch;
use super::positions::OnHost;
use super::search::{BoundarySamples, Search};
use super::{Pools, walk};
use crate::error::{Result, ensure};
use crate::matrix::batch_rows;
use crate::progress::{Pace, Stage, pieces};
use crate::settings::{AGAINST, COUNT, SearchSettings};
use crate::{Limits, progress};

impl Search<'_> {
    /// Makes all the walks.
    pub fn run(&self) -> Result<BoundarySamples> {
        progress::finish(async |pace| {
            let pools = Pools::new(
                self.decision,
                &self.decision.logits_paced(&self.data.rows, pace).await?,
                &[],
                &self.data.schema,
            )?;
            self.run_paced(&pools, &Limits::NATIVE, pace).await
        })
    }

    pub(crate) async fn run_paced(&self, pools: &Pools, limits: &Limits, pace: &Pace) -> Result<BoundarySamples> {
        self.settings.validate()?;
        let features = self.decision.features();
        let count = self.settings.count_for(features);
        limits.check_data(count as u64, features as u64).map_err(|error| error.blaming(COUNT))?;
        ensure!(
            !self.settings.record || count.saturating_mul(features) <= 1_000_000,
            Settings,
            ["recording keeps every step, and these walks are too many for that"],
            ["Lower ", COUNT]
        );
        ensure!(
            self.against.is_none_or(|class| pools.predicted.contains(&class)),
            NoBoundary,
            ["the model predicts the class of ", AGAINST, " for no row, so its boundary is not within the data"]
        );
        let batch = batch_rows(features)
            .min(1024)
            .min(50_000_000 / self.decision.cost())
            .max(4)
            .max(self.decision.least_batch());
        let mut all = BoundarySamples::empty(features);
        all.reserve(count);
        if let Some(network) = self.decision.network_on_gpu() {
            let on_gpu = GpuSearch::new(self, pools, network, count)?;
            for round in pieces(0..count, on_gpu.walks_at_once()?) {
                pace.report(Stage::Searching, round.start, count).await;
                all.extend(on_gpu.walk(round)?);
            }
            return Ok(all);
        }
        let mut earlier = Vec::new();
        for round in pieces(0..count, batch * self.decision.threads() * if batch == 1024 { 16 } else { 1 }) {
            pace.report(Stage::Searching, round.start, count).await;
            let walk_all = || self.decision.each_batch(pieces(round, batch), |walks| self.walk_on_host(pools, walks));
            // The last round is copied into the result while this one walks, but `join` leaves the caller's thread.
            earlier = if self.decision.threads() == 1 {
                all.extend(earlier);
                walk_all()?
            } else {
                rayon::join(walk_all, || all.extend(earlier)).0?
            };
        }
        all.extend(earlier);
        Ok(all)
    }

    /// The walk of one number alone, with every step.
    pub(crate) fn recorded_walk(&self, pools: &Pools, number: usize) -> Result<BoundarySamples> {
        self.settings.validate()?;
        let settings = SearchSettings { record: true, ..self.settings.clone() };
        ensure!(number < 1_000_000, Settings, "a walk's number must be under 1,000,000");
        Search { settings: &settings, ..*self }.walk_on_host(pools, number..number + 1)
    }

    fn walk_on_host(&self, pools: &Pools, numbers: std::ops::Range<usize>) -> Result<BoundarySamples> {
        walk::make(self, pools, numbers, |starts| Ok(OnHost::new(&self.data.rows, starts)))
    }
}
