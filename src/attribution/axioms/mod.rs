//! The axioms of attribution (Sundararajan, Taly and Yan, 2017) as checks that any method can be put through.
//!
//! A check tries small networks, some written out and some random. It can show that a method breaks an axiom, but never prove
//! that it keeps one.

mod networks;

use networks::Sketch;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::Matrix;
use crate::error::{Result, ensure};
use crate::model::{Classifier, Network, Nonlinearity};
use crate::random::{Purpose, Stream, stream};
use crate::words::number;

const RANDOM_CASES: usize = 24;
const FEATURES: usize = 4;
/// The networks' outputs are of size 1, so this is a hundred times float32's rounding.
const TOLERANCE: f64 = 1e-4;

/// A property that one may ask of an attribution method.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Axiom {
    /// The attributions add up to the change in output.
    Completeness,
    /// If one feature alone changes the output, it gets an attribution.
    Sensitivity,
    /// A feature that the network ignores gets none.
    Insensitivity,
    /// Two networks of the same function get the same attributions.
    ImplementationInvariance,
    /// A weighted sum of networks gets that sum of their attributions.
    Linearity,
    /// Two interchangeable features of the same value get the same attribution.
    Symmetry,
}

impl Axiom {
    pub(crate) const ALL: [Self; 6] = [
        Self::Completeness,
        Self::Sensitivity,
        Self::Insensitivity,
        Self::ImplementationInvariance,
        Self::Linearity,
        Self::Symmetry,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Completeness => "completeness",
            Self::Sensitivity => "sensitivity",
            Self::Insensitivity => "insensitivity",
            Self::ImplementationInvariance => "implementation invariance",
            Self::Linearity => "linearity",
            Self::Symmetry => "symmetry",
        }
    }
}

/// What one check found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What was checked.
    pub axiom: Axiom,
    /// Whether no case broke it by more than 0.0001.
    pub holds: bool,
    /// By how much the example breaks it, in units of the output.
    pub violation: f64,
    /// A case that breaks it, written out if one of those does. If none does, the one that comes closest.
    pub example: String,
}

/// Checks all six axioms. `method` attributes the one output of a network, at a sample and from a baseline of zero.
pub fn check_axioms(method: impl Fn(&Network, &[f32]) -> Result<Vec<f64>>, seed: u64) -> Result<Vec<Verdict>> {
    let verdict = |axiom: Axiom| {
        let mut trial =
            Trial { method: &method, stream: stream(seed, Purpose::Axioms, axiom as u64), found: Vec::new() };
        trial.written_cases(axiom)?;
        trial.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        (0..RANDOM_CASES).try_for_each(|case| trial.random_case(axiom, case))?;
        let breaks = |violation: f64| violation.is_nan() || violation > TOLERANCE;
        let first_broken = trial.found.iter().find(|(violation, _)| breaks(*violation));
        let closest = || trial.found.iter().rev().max_by(|a, b| a.0.total_cmp(&b.0));
        let (violation, example) = first_broken.or_else(closest).cloned().unwrap_or_default();
        Ok(Verdict { axiom, holds: !breaks(violation), violation, example })
    };
    Axiom::ALL.into_iter().map(verdict).collect()
}

type Attribute<'a> = dyn Fn(&Network, &[f32]) -> Result<Vec<f64>> + 'a;

struct Trial<'a> {
    method: &'a Attribute<'a>,
    stream: Stream,
    /// Each case's violation, with the case in words.
    found: Vec<(f64, String)>,
}

impl Trial<'_> {
    fn written_cases(&mut self, axiom: Axiom) -> Result<()> {
        let capped = Sketch::capped_sum();
        match axiom {
            Axiom::Completeness => self.completeness(&capped, &[2.0, 2.0]).and(self.completeness(&capped, &[1.2, 0.6])),
            Axiom::Sensitivity => self.sensitivity(&capped, &[2.0, 0.0], 0),
            Axiom::Symmetry => self.symmetry(&capped, &[0.8, 0.8]),
            Axiom::ImplementationInvariance => {
                let ([nested, flat], [tanh, sigmoid]) = (Sketch::hinges(), Sketch::s_curves());
                self.invariance(&nested, &flat, &[3.0, 1.0]).and(self.invariance(&tanh, &sigmoid, &[0.5, 0.25]))
            }
            Axiom::Insensitivity | Axiom::Linearity => Ok(()),
        }
    }

    /// Random weights and samples, so no path runs along a kink, where a gradient is only a convention.
    fn random_case(&mut self, axiom: Axiom, case: usize) -> Result<()> {
        let activation = [Nonlinearity::Relu, Nonlinearity::Tanh][case % 2];
        let [network, other] = [(); 2].map(|()| Sketch::random(FEATURES, activation, &mut self.stream));
        let mut sample: Vec<f32> = (0..FEATURES).map(|_| self.stream.random_range(-200..=200) as f32 / 100.0).collect();
        let feature = case / 2 % FEATURES;
        match axiom {
            Axiom::Completeness => self.completeness(&network, &sample),
            Axiom::Sensitivity => {
                (0..FEATURES).filter(|&other| other != feature).for_each(|other| sample[other] = 0.0);
                self.sensitivity(&network, &sample, feature)
            }
            Axiom::Insensitivity => {
                let blind = network.blind_to(feature);
                let attribution = self.attributions(&blind, &sample)?[feature];
                self.note(attribution, &blind, &sample, format!("x{} gets {}", feature + 1, number(attribution)))
            }
            Axiom::ImplementationInvariance => self.invariance(&network, &network.rewritten(), &sample),
            Axiom::Linearity => {
                let (whole, parts) = (network.plus(2.0, &other, -0.5), [&network, &other]);
                let [own, others] = parts.map(|part| self.attributions(part, &sample));
                let summed: Vec<f64> = own?.iter().zip(others?).map(|(own, other)| 2.0 * own - 0.5 * other).collect();
                let found = self.attributions(&whole, &sample)?;
                let words =
                    format!("it gets {}, and that sum of its parts' attributions is {}", tuple(&found), tuple(&summed));
                self.note(largest_gap(&found, &summed), &whole, &sample, words)
            }
            Axiom::Symmetry => {
                sample[1] = sample[0];
                self.symmetry(&network.symmetrised(), &sample)
            }
        }
    }

    fn completeness(&mut self, network: &Sketch, sample: &[f32]) -> Result<()> {
        let (attributions, change) = (self.attributions(network, sample)?, change(network, sample)?);
        let sum: f64 = attributions.iter().sum();
        let words = format!(
            "the output changes by {}, and the attributions {} sum to {}",
            number(change),
            tuple(&attributions),
            number(sum)
        );
        self.note(sum - change, network, sample, words)
    }

    /// The violation is the change in output that gets no attribution at all.
    fn sensitivity(&mut self, network: &Sketch, sample: &[f32], feature: usize) -> Result<()> {
        let (attribution, change) = (self.attributions(network, sample)?[feature], change(network, sample)?);
        let words = format!(
            "x{} alone changes the output by {}, and gets {}",
            feature + 1,
            number(change),
            number(attribution)
        );
        self.note(if attribution.abs() > 1e-6 * change.abs() { 0.0 } else { change }, network, sample, words)
    }

    fn invariance(&mut self, network: &Sketch, twin: &Sketch, sample: &[f32]) -> Result<()> {
        let (own, twins) = (self.attributions(network, sample)?, self.attributions(twin, sample)?);
        let words = format!("it gets {}, and {}, the same function, gets {}", tuple(&own), twin.name, tuple(&twins));
        self.note(largest_gap(&own, &twins), network, sample, words)
    }

    fn symmetry(&mut self, network: &Sketch, sample: &[f32]) -> Result<()> {
        let found = self.attributions(network, sample)?;
        self.note(
            found[0] - found[1],
            network,
            sample,
            format!("x1 gets {} and x2 gets {}", number(found[0]), number(found[1])),
        )
    }

    fn attributions(&self, network: &Sketch, sample: &[f32]) -> Result<Vec<f64>> {
        let attributions = (self.method)(&network.built()?, sample)?;
        let (found, wanted) = (attributions.len(), sample.len());
        ensure!(found == wanted, Data, "the method gave {found} attributions for {wanted} features");
        Ok(attributions)
    }

    fn note(&mut self, violation: f64, network: &Sketch, sample: &[f32], finding: String) -> Result<()> {
        self.found.push((violation.abs(), format!("For {} at {}, {finding}.", network.name, tuple(sample))));
        Ok(())
    }
}

/// From zero to the sample.
fn change(network: &Sketch, sample: &[f32]) -> Result<f64> {
    let logits = network.built()?.logits(&Matrix::from_rows(sample.len(), [&vec![0.0; sample.len()], sample]))?;
    Ok(f64::from(logits.row(1)[1]) - f64::from(logits.row(0)[1]))
}

/// NaN is the largest.
fn largest_gap(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

fn tuple<T: Copy + Into<f64>>(values: &[T]) -> String {
    format!("({})", values.iter().map(|&value| number(value)).collect::<Vec<_>>().join(", "))
}
