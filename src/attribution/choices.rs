//! The baselines and the methods, with the names that a user types for them.

use std::str::FromStr;

use crate::error::ensure;
use crate::words::quoted;
use crate::{Error, Matrix, Result};

/// Where the path to the sample starts. What is random is keyed by the seed and the row.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Baseline {
    /// The nearest point of the decision boundary within the data's range.
    #[default]
    Optimal,
    /// The nearest sample of Informed Baseline Search, as in the paper.
    Nearest,
    /// A random sample of Informed Baseline Search.
    RandomBoundary,
    /// Zero in every feature.
    Zero,
    /// This value in every feature.
    Constant(f32),
    /// The mean of the data.
    Mean,
    /// The sample plus Gaussian noise of this many of each feature's standard deviations, within the data's range.
    Gaussian(f64),
    /// Uniform noise over the data's range.
    Uniform,
    /// The image or signal under a Gaussian blur, with a deviation of this many pixels.
    Blur(f64),
    /// The corner of the data's range that is farthest from the sample.
    MaxDistance,
    /// The mean attribution from this many rows of the data, which is "expected gradients" for IG.
    Expected(usize),
    /// One row for all samples, or one for each.
    Given(Matrix),
}

impl Baseline {
    /// Every name that needs no value.
    pub(crate) const NAMES: [&str; 10] = [
        "optimal",
        "nearest",
        "random-boundary",
        "zero",
        "mean",
        "gaussian",
        "uniform",
        "blur",
        "max-distance",
        "expected",
    ];

    /// The baseline that a text such as `blur:2` names, or `None` if it may be a file.
    pub(crate) fn named(text: &str) -> Result<Option<Self>> {
        let typed = Typed::new(text);
        Ok(Some(match (typed.name.as_str(), typed.value) {
            ("optimal", None) => Self::Optimal,
            ("nearest", None) => Self::Nearest,
            ("random-boundary", None) => Self::RandomBoundary,
            ("zero", None) => Self::Zero,
            ("constant", _) => Self::Constant(typed.value()?.unwrap_or(f32::NAN)),
            ("mean", None) => Self::Mean,
            ("gaussian", _) => Self::Gaussian(typed.value()?.unwrap_or(1.0)),
            ("uniform", None) => Self::Uniform,
            ("blur", _) => Self::Blur(typed.value()?.unwrap_or(5.0)),
            ("max-distance", None) => Self::MaxDistance,
            ("expected", _) => Self::Expected(typed.value()?.unwrap_or(32)),
            _ => return Ok(None),
        }))
    }

    pub(crate) fn is_on_boundary(&self) -> bool {
        matches!(self, Self::Optimal | Self::Nearest | Self::RandomBoundary)
    }

    pub(super) fn validate(&self, features: usize) -> Result<()> {
        let (is_valid, need) = match *self {
            Self::Constant(value) => (value.is_finite(), "constant needs a finite value, as in constant:0.5"),
            Self::Gaussian(size) => (size > 0.0 && size <= 1e3, "gaussian needs a deviation above 0 and at most 1,000"),
            Self::Blur(size) => (size > 0.0 && size <= 1e3, "blur needs a deviation above 0 and at most 1,000"),
            Self::Expected(rows) => ((1..=10_000).contains(&rows), "expected needs from 1 to 10,000 rows"),
            _ => (true, ""),
        };
        ensure!(is_valid, Settings, "--baseline {need}");
        if let Self::Given(rows) = self {
            let own = rows.columns();
            ensure!(own == features, Data, "the baseline has {own} features, and the samples have {features}");
        }
        Ok(())
    }
}

/// How a change in score is divided among the features.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Delta times the mean gradient on the straight line from the baseline.
    #[default]
    IntegratedGradients,
    /// The gradient at the sample. It takes no baseline.
    Gradient,
    /// That gradient times the sample. It takes no baseline.
    GradientTimesInput,
    /// What the score loses when one column alone takes the baseline's value.
    Perturbation,
    /// The gradient integrated along a polyline from the baseline.
    Path(Route),
    /// The mean of the axis paths over all orders of the columns, or over this many random ones.
    Shapley(Option<usize>),
    /// DeepLIFT with the Rescale rule.
    DeepLift,
    /// Layer-wise relevance propagation with this ε, for dense networks. It takes no baseline.
    Lrp(f64),
}

/// A polyline from the baseline to the sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Route {
    /// One column at a time: those of these features first, and then the others as they stand.
    Order(Vec<usize>),
    /// Straight from each of these points to the next.
    Through(Matrix),
}

impl Method {
    pub(crate) const NAMES: [&str; 8] =
        ["ig", "gradient", "gradient-input", "perturbation", "path", "shapley", "deeplift", "lrp"];

    /// The method that a text such as `shapley:100` names.
    pub(crate) fn named(text: &str) -> Result<Self> {
        let typed = Typed::new(text);
        Ok(match (typed.name.as_str(), typed.value) {
            ("ig", None) => Self::IntegratedGradients,
            ("gradient", None) => Self::Gradient,
            ("gradient-input", None) => Self::GradientTimesInput,
            ("perturbation", None) => Self::Perturbation,
            ("path", None) => Self::Path(Route::Order(Vec::new())),
            ("shapley", _) => Self::Shapley(typed.value()?),
            ("deeplift", None) => Self::DeepLift,
            ("lrp", _) => Self::Lrp(typed.value()?.unwrap_or(0.01)),
            _ => {
                let names = Self::NAMES.join(", ");
                return Err(Error::Settings(format!("there is no method {}; the methods are {names}", quoted(text))));
            }
        })
    }

    /// A heading for its numbers.
    pub(crate) fn title(&self) -> &'static str {
        match self {
            Self::IntegratedGradients => "IG",
            Self::Gradient => "Gradient",
            Self::GradientTimesInput => "Gradient × input",
            Self::Perturbation => "Perturbation",
            Self::Path(_) => "Path attribution",
            Self::Shapley(_) => "Shapley value",
            Self::DeepLift => "DeepLIFT",
            Self::Lrp(_) => "LRP",
        }
    }

    /// A method that takes none is measured against zero.
    pub fn takes_baseline(&self) -> bool {
        !matches!(self, Self::Gradient | Self::GradientTimesInput | Self::Lrp(_))
    }

    /// Whether its attributions are meant to add up to the change in score.
    pub(crate) fn is_complete(&self) -> bool {
        self.takes_baseline() && *self != Self::Perturbation
    }
}

/// `name` or `name:value`.
struct Typed<'a> {
    name: String,
    value: Option<&'a str>,
}

impl<'a> Typed<'a> {
    fn new(text: &'a str) -> Self {
        let (name, value) = text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value.trim())));
        Self { name: name.trim().to_ascii_lowercase().replace('_', "-"), value }
    }

    fn value<T: FromStr>(&self) -> Result<Option<T>> {
        let invalid = |text| Error::Settings(format!("{} is no valid value for {}", quoted(text), self.name));
        self.value.map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }
}
