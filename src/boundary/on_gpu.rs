//! The search on a GPU. The data goes there once, and only the walks' ends come back.

use std::ops::Range;

use candle_core::Tensor;

use super::bracket::MOST_REFINEMENTS;
use super::positions::{OnDevice, fetched};
use super::walk::{self, LEAST_SCALE};
use super::{BoundarySamples, Failure, FailureReason, Pools, Search, neutral_margin};
use crate::Matrix;
use crate::error::Result;
use crate::model::gpu::{Kernel, in_shrinking_chunks, rows_that_fit};
use crate::model::{ClassPair, Network};
use crate::numeric::logit;
use crate::random::{Purpose, stream_key};

/// As walk.cu numbers them, from 1.
const FAILURES: [FailureReason; 4] =
    [FailureReason::StepCap, FailureReason::Stalled, FailureReason::Jump, FailureReason::NotFinite];
/// What follows a walk's end in the kernel's output.
const FACTS: usize = 4;
/// Fewer walks do not pay for compiling the kernel.
const LEAST_WALKS_FOR_KERNEL: usize = 10_000;
const MOST_WALKS_AT_ONCE: usize = 1 << 20;

pub(super) struct GpuSearch<'a> {
    search: &'a Search<'a>,
    pools: &'a Pools,
    network: &'a Network,
    rows: Tensor,
    /// For a very small network: the kernel that makes whole walks, with the scaling function's values.
    whole_walks: Option<(Kernel, Tensor)>,
}

impl<'a> GpuSearch<'a> {
    pub fn new(search: &'a Search<'a>, pools: &'a Pools, network: &'a Network, count: usize) -> Result<Self> {
        let upload = |rows: &Matrix| Tensor::from_slice(rows.values(), (rows.len(), rows.columns()), network.device());
        let Some(forward) = network.as_source()?.filter(|_| count >= LEAST_WALKS_FOR_KERNEL && !search.settings.record)
        else {
            return Ok(Self { search, pools, network, rows: upload(&search.data.rows)?, whole_walks: None });
        };
        let listed = |numbers: &[usize]| numbers.iter().map(|number| format!("{number},")).collect::<String>();
        let starts: Vec<usize> =
            (0..=pools.of_class.len()).map(|class| pools.of_class[..class].iter().map(Vec::len).sum()).collect();
        let constants = [
            ("FEATURES", search.decision.features().to_string()),
            ("CLASSES", search.decision.classes().to_string()),
            ("OUTPUTS", network.outputs().to_string()),
            ("PREDICTED", listed(&pools.predicted)),
            ("POOL_STARTS", listed(&starts)),
            ("HOME", search.against.map_or("(-1)".into(), |class| class.to_string())),
            ("KEY", format!("{}ull", stream_key(search.seed, Purpose::Walk))),
            ("SHIFT", format!("({:e}f)", search.decision.offset(ClassPair { target: 1, against: 0 }) as f32)),
            ("NEUTRAL", format!("{:e}", neutral_margin(search.settings.tolerance))),
            ("MAX_STEPS", search.settings.max_steps.to_string()),
            ("MOST_REFINEMENTS", MOST_REFINEMENTS.to_string()),
            ("LEAST_SCALE", format!("{LEAST_SCALE:e}")),
        ];
        let scales =
            Tensor::from_iter((0..search.settings.max_steps).map(|step| search.scale(step) as f32), network.device())?;
        let whole_walks = Some((Kernel::new(constants, &(forward + include_str!("walk.cu"))), scales));
        Ok(Self {
            search,
            pools,
            network,
            rows: upload(&search.data.rows.select(&pools.of_class.concat()))?,
            whole_walks,
        })
    }

    pub fn walks_at_once(&self) -> Result<usize> {
        let fitting = rows_that_fit(self.network.device(), self.search.decision.features() + FACTS)?;
        Ok(fitting.min(MOST_WALKS_AT_ONCE).min((100_000_000_000 / self.network.cost() as u64).max(4) as usize))
    }

    pub fn walk(&self, numbers: Range<usize>) -> Result<Vec<BoundarySamples>> {
        let walk = |numbers| match &self.whole_walks {
            Some((kernel, scales)) => self.walk_whole(kernel, scales, numbers),
            None => {
                walk::make(self.search, self.pools, numbers, |starts| OnDevice::new(self.network, &self.rows, starts))
            }
        };
        in_shrinking_chunks(numbers.clone(), numbers.len(), walk)
    }

    /// The network itself is asked at every end, so a sample's score never rests on the kernel's own copy of it.
    fn walk_whole(&self, kernel: &Kernel, scales: &Tensor, numbers: Range<usize>) -> Result<BoundarySamples> {
        let (decision, features) = (self.search.decision, self.search.decision.features());
        // The limit on --count keeps this exact.
        let first = Tensor::new(&[numbers.start as f32], self.network.device())?;
        let ends = kernel.launch([&self.rows, scales, &first], numbers.len(), (numbers.len(), features + FACTS))?;
        let logits = decision
            .shifted(self.network.logits_of_tensor(&ends.narrow(1, 0, features)?.contiguous()?)?, numbers.len())?;
        let (mut found, allowed) = (BoundarySamples::empty(features), logit(0.5 + self.search.settings.tolerance));
        found.reserve(numbers.len());
        for ((walk, end), logits) in numbers.zip(fetched(&ends)?.rows()).zip(logits.rows()) {
            let [target, against, steps, ending] = std::array::from_fn(|fact| end[features + fact] as usize);
            let pair = ClassPair { target, against };
            match (ending.checked_sub(1), pair.margin(logits)) {
                (Some(failure), _) => found.failures.push(Failure { walk, reason: FAILURES[failure] }),
                (None, margin) if margin.abs() <= allowed => {
                    found.push(&end[..features], walk::arrival(self.search, walk, pair, margin, steps))
                }
                (None, _) => found.failures.push(Failure { walk, reason: FailureReason::Jump }),
            }
        }
        Ok(found)
    }
}

/// Refuses a GPU whose kernel does not make the CPU's walks on a small network.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn check_walks(device: &candle_core::Device) -> Result<()> {
    const WALKS: usize = 200;
    let [cpu, gpu] = crate::model::gpu::self_check::Probe::Dense.networks(device)?;
    let rows = Matrix::new(3, (0..300).map(|index| 6.0 * libm::sinf((index * index) as f32)).collect())?;
    let (on_cpu, on_gpu) = (super::Decision::new(&cpu, None)?, super::Decision::new(&gpu, None)?);
    let (logits, data) = (on_cpu.logits(&rows)?, crate::data::Dataset::new(rows, &[3])?);
    let pools = Pools::new(&on_cpu, &logits, &[], &data.schema)?;
    let settings = super::SearchSettings { count: Some(WALKS), ..Default::default() };
    let (wanted, search) =
        (Search::new(&on_cpu, &data, &settings, 0).run()?, Search::new(&on_gpu, &data, &settings, 0));
    let found = GpuSearch::new(&search, &pools, &gpu, LEAST_WALKS_FOR_KERNEL)?.walk(0..WALKS)?;
    let same: usize = found.iter().map(|found| same_walks(&wanted, found)).sum();
    crate::error::ensure!(
        same >= WALKS * 9 / 10,
        Model,
        "its self-check failed: only {same} of {WALKS} walks end where the CPU's do"
    );
    Ok(())
}

/// Not all need be the same, since rounding can send a walk that is close to the boundary another way.
#[cfg(not(target_arch = "wasm32"))]
fn same_walks(wanted: &BoundarySamples, found: &BoundarySamples) -> usize {
    let is_same = |(sample, point): &(&super::BoundarySample, &[f32])| {
        found.samples.binary_search_by_key(&sample.walk, |other| other.walk).is_ok_and(|index| {
            let other = found.samples[index];
            point.iter().zip(found.baselines.row(index)).all(|(a, b)| (a - b).abs() < 1e-3)
                && (other.pair, other.steps) == (sample.pair, sample.steps)
                && (other.score - sample.score).abs() < 1e-4
        })
    };
    wanted.samples.iter().zip(wanted.baselines.rows()).filter(is_same).count()
        + wanted.failures.iter().filter(|failure| found.failures.contains(failure)).count()
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::boundary::{Decision, SearchSettings};
    use crate::data::Builtin;
    use crate::model::gpu::emulation::{FLAW, test_device};
    use crate::model::{Engine, Model};
    use crate::train::{TrainSettings, train};

    #[test]
    fn gpu_self_check_refuses_wrong_walks() {
        check_walks(&test_device()).unwrap();
        FLAW.set(Some(("b << 17", "b << 16")));
        assert!(check_walks(&Device::Cpu).unwrap_err().to_string().contains("walks end where the CPU's do"));
    }

    #[test]
    fn gpu_walks_are_the_cpus_walks() {
        let two = Builtin::Custom.load(0).unwrap();
        let three = Builtin::Three.load(0).unwrap();
        let labels: Vec<&str> = three
            .rows
            .rows()
            .map(|row| ["a", "b", "c"][usize::from(row[0] > 0.0) + usize::from(row[1] + row[2] > 0.0)])
            .collect();
        let three = three.clone().with_labels(&labels).unwrap();
        for (data, threshold, against, gamma, max_steps) in
            [(&two, Some(0.3), None, 1.0, 12), (&three, None, None, 0.7, 2_000), (&three, None, Some(2), 1.0, 2_000)]
        {
            let file = train(data, &TrainSettings::default(), 0, &Device::Cpu).unwrap().0.to_bytes().unwrap();
            let on = |device: &Device| Model::from_bytes(&file, device, |_| unreachable!()).unwrap().network;
            let (cpu, gpu) = (on(&Device::Cpu), on(&test_device()).with_engine(Engine::Gpu));
            for count in [300, LEAST_WALKS_FOR_KERNEL] {
                let settings = SearchSettings { count: Some(count), gamma, max_steps, ..SearchSettings::default() };
                let [wanted, found] = [&cpu, &gpu].map(|network| {
                    Search::new(&Decision::new(network, threshold).unwrap(), data, &settings, 7)
                        .against(against)
                        .run()
                        .unwrap()
                });
                assert_eq!(found.samples.len() + found.failures.len(), count);
                let same = same_walks(&wanted, &found);
                assert!(same >= count * 99 / 100, "{same} of {count}");
                assert!(against.is_some() || (!wanted.failures.is_empty() && !wanted.samples.is_empty()));
            }
        }
    }
}
