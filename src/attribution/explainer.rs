//! Explanations from a classifier and rows in memory.

use std::ops::ControlFlow;

use super::{ExplainSettings, ExplainerState, Explanation};
use crate::boundary::Decision;
use crate::data::Dataset;
use crate::error::{Result, bail, ensure};
use crate::model::{Classifier, Probe};
use crate::progress::{self, Progress, Stage};
use crate::{Limits, Matrix};

/// Explains each row of `samples`. The `data` gives the search pools, the range and the mean.
pub fn explain(
    classifier: &dyn Classifier,
    data: &Dataset,
    samples: &Matrix,
    settings: &ExplainSettings,
) -> Result<Vec<Explanation>> {
    let explainer = Explainer::new(classifier, data, settings)?;
    explainer.state.settings.baseline.check_count(samples.len())?;
    explainer.explain(samples, 0)
}

/// Explains any number of batches. What they share, such as the search for the boundary, is done once, and only if
/// the baseline needs it.
///
/// ```
/// use footpoint::attribution::{ExplainSettings, Explainer};
/// use footpoint::train::{TrainSettings, train};
///
/// let data = footpoint::data::Builtin::Cancer.load(0)?;
/// let (model, _) = train(&data, &TrainSettings::default(), 0, &footpoint::candle_core::Device::Cpu)?;
/// let explainer = Explainer::new(model.network(), &data, &ExplainSettings::default())?;
/// for (number, values) in data.rows().values().chunks(100 * 30).enumerate() {
///     let explanations = explainer.explain(&footpoint::Matrix::new(30, values.to_vec())?, 100 * number)?;
///     assert!(explanations.iter().all(|explanation| explanation.attribution().is_some()));
/// }
/// # Ok::<(), footpoint::Error>(())
/// ```
pub struct Explainer<'a> {
    decision: Decision<'a>,
    data: &'a Dataset,
    state: ExplainerState,
}

impl<'a> Explainer<'a> {
    /// The `data` gives the search pools, the range and the mean.
    pub fn new(classifier: &'a dyn Classifier, data: &'a Dataset, settings: &ExplainSettings) -> Result<Self> {
        Self::new_watched(classifier, data, settings, |_| ControlFlow::Continue(()))
    }

    /// The same, with `watch` told of the progress between pieces of the work, on the caller's thread. If it breaks,
    /// the result is [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn new_watched(
        classifier: &'a dyn Classifier,
        data: &'a Dataset,
        settings: &ExplainSettings,
        watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self> {
        let decision = Decision::new(classifier, settings.threshold)?;
        let classes = (0..decision.classes()).map(|class| class.to_string()).collect();
        let state = progress::finish_watched(
            async |pace| {
                ExplainerState::new(&decision, data, classes, settings.clone(), None, &Limits::NATIVE, pace).await
            },
            watch,
        )??;
        if classifier.network().is_none() && !classifier.hints().is_gradient_trusted {
            let names = if data.schema.is_table() { &data.schema.features[..] } else { &[] };
            let rounding = if cfg!(feature = "cuda") { 1e-4 } else { 2e-6 };
            let probe = Probe {
                rows: &data.some_rows(if names.is_empty() { 4 } else { 64 })?,
                names,
                fixed: &settings.fixed,
                rounding,
            };
            if let Some(flaw) = probe.flaw(classifier)? {
                bail!(
                    Model,
                    "{flaw}. candle's autograd does that for max_pool2d, softmax_last_dim and the fused layer_norm, so export such a model to ONNX. If the gradient is right after all, set Hints::is_gradient_trusted"
                );
            }
        }
        Ok(Self { decision, data, state })
    }

    /// Explains rows that are numbered from `first_row` on. A row's number keys its randomness, and picks its own
    /// baseline or reference where one is given for each. So it gets the same result in any batch.
    pub fn explain(&self, samples: &Matrix, first_row: usize) -> Result<Vec<Explanation>> {
        self.explain_watched(samples, first_row, |_| ControlFlow::Continue(()))
    }

    /// The same, with `watch` as in [`Self::new_watched`]. An explainer can still be used after it was cancelled.
    pub fn explain_watched(
        &self,
        samples: &Matrix,
        first_row: usize,
        watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Vec<Explanation>> {
        let Self { decision, data, state } = self;
        ensure!(first_row.checked_add(samples.len()).is_some(), Settings, "the first row's number is too large");
        if let Some((rows, what)) = state.settings.baseline.given() {
            let (given, end) = (rows.len(), first_row + samples.len());
            ensure!(
                given == 1 || given >= end,
                Data,
                "the {what} has {given} rows, and none for row {}",
                given.max(first_row)
            );
        }
        let work = async |pace: &progress::Pace| {
            let mut explanations = Vec::with_capacity(samples.len());
            for round in state.rounds(decision, 0..samples.len()) {
                pace.report(Stage::Explaining, round.start, samples.len()).await;
                let keys: Vec<usize> = round.clone().map(|index| first_row + index).collect();
                let batches = state.explain(decision, data, &samples.slice(round), &keys, keys[0])?;
                explanations.extend(batches.into_iter().flat_map(|batch| batch.explanations(&data.schema)));
            }
            Ok(explanations)
        };
        progress::finish_watched(work, watch)?
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::attribution::Baseline;
    use crate::data::Builtin;
    use crate::model::gpu::emulation::{TRAFFIC, test_device};
    use crate::model::{Engine, Model};
    use crate::train::{TrainSettings, train};

    #[test]
    fn gpu_integrals_are_the_cpus_and_take_few_launches_and_transfers() {
        let data = Builtin::Cancer.load(0).unwrap();
        let file = train(&data, &TrainSettings::default(), 0, &Device::Cpu).unwrap().0.to_bytes().unwrap();
        let on = |device: &Device| Model::from_bytes(&file, device, |_| unreachable!()).unwrap().network;
        let (cpu, gpu) = (on(&Device::Cpu), on(&test_device()).with_engine(Engine::Gpu));
        let (rows, features, nodes) = (data.rows.len(), data.rows.columns(), 200);
        let settings = ExplainSettings {
            baseline: Baseline::Mean,
            steps: Some(nodes),
            threshold: Some(0.3),
            ..Default::default()
        };
        let run = |network| explain(network, &data, &data.rows, &settings).unwrap();
        // Traffic is counted for each thread.
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (found, traffic) = one_thread.install(|| (run(&gpu), TRAFFIC.get()));
        for (wanted, found) in run(&cpu).iter().zip(&found) {
            let [wanted, found] = [wanted, found].map(|one| one.attribution().unwrap());
            assert_eq!(wanted.crossings, found.crossings);
            assert!(wanted.attributions.iter().zip(&found.attributions).all(|(a, b)| (a - b).abs() < 5e-4));
        }
        // Each pass takes two launches, and tens of thousands of nodes.
        assert!(traffic.launches > 0 && rows * nodes / (traffic.launches / 2) > 20_000, "{traffic:?}");
        assert!(traffic.transfers * 15 < rows, "{traffic:?}");
        // A row moves a few times. Of a node, only its place, its weight, its seed and its logits do.
        assert!(traffic.values < rows * (8 * features + 8 * nodes), "{traffic:?}");
    }
}
