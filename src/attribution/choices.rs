//! The baselines and the methods, with the names that a user types for them.

use std::str::FromStr;

use crate::data::Dataset;
use crate::error::{bail, ensure};
use crate::words::quoted;
use crate::{Error, Matrix, Result};

/// Where the path to the sample starts. What is random is keyed by the seed and the row.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Baseline {
    /// The nearest point of the decision boundary within the data's range. It shows what the model is sensitive to.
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
    /// The point of the decision boundary that needs the least shares of the way to a reference. It shows the sample's
    /// own reasons.
    Contrast(Toward),
}

/// The reference of [`Baseline::Contrast`]. Where no boundary lies on the way to a mean, the mean of the nearer half of
/// its rows is tried, and so on. A blur is likewise tried twice as wide.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Toward {
    /// [`Self::Mean`] or, for an image whose other class has no row in the data, [`Self::Blur`] by 5 pixels.
    #[default]
    MeanOrBlur,
    /// The mean of the rows that the model puts in the other class.
    Mean,
    /// The mean of this many of those rows, the nearest to the sample.
    Nearest(usize),
    /// The image or signal under a Gaussian blur, with a deviation of this many pixels.
    Blur(f64),
    /// Zero in every feature.
    Zero,
    /// The row of the data at this index.
    Row(usize),
    /// One row for all samples, or one for each.
    Given(Matrix),
}

impl Toward {
    pub(super) const BLUR: f64 = 5.0;

    /// The reference that a text such as `nearest:5` names, or `None` if it may be a row's number or a file.
    pub(crate) fn named(text: &str) -> Result<Option<Self>> {
        let typed = Typed::new(text);
        Ok(Some(match (typed.name.as_str(), typed.value) {
            ("mean", None) => Self::Mean,
            ("nearest", _) => Self::Nearest(typed.value()?.unwrap_or(1)),
            ("blur", _) => Self::Blur(typed.value()?.unwrap_or(Self::BLUR)),
            ("zero", None) => Self::Zero,
            _ => return Ok(None),
        }))
    }

    /// Whether it is made from the rows of a class.
    pub(super) fn needs_classes(&self) -> bool {
        matches!(self, Self::MeanOrBlur | Self::Mean | Self::Nearest(_))
    }
}

impl Baseline {
    /// Every name that needs no value.
    pub(crate) const NAMES: [&str; 11] = [
        "optimal",
        "contrast",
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
            ("contrast", None) => Self::Contrast(Toward::default()),
            ("nearest", None) => Self::Nearest,
            ("random-boundary", None) => Self::RandomBoundary,
            ("zero", None) => Self::Zero,
            ("constant", _) => Self::Constant(typed.value()?.unwrap_or(f32::NAN)),
            ("mean", None) => Self::Mean,
            ("gaussian", _) => Self::Gaussian(typed.value()?.unwrap_or(1.0)),
            ("uniform", None) => Self::Uniform,
            ("blur", _) => Self::Blur(typed.value()?.unwrap_or(Toward::BLUR)),
            ("max-distance", None) => Self::MaxDistance,
            ("expected", _) => Self::Expected(typed.value()?.unwrap_or(32)),
            _ => return Ok(None),
        }))
    }

    pub(crate) fn is_on_boundary(&self) -> bool {
        self.needs_search() || matches!(self, Self::Contrast(_))
    }

    /// Whether it starts from the samples of Informed Baseline Search.
    pub(super) fn needs_search(&self) -> bool {
        matches!(self, Self::Optimal | Self::Nearest | Self::RandomBoundary)
    }

    /// The rows that the user gave, with what they are.
    pub(super) fn given(&self) -> Option<(&Matrix, &'static str)> {
        match self {
            Self::Given(rows) => Some((rows, "baseline")),
            Self::Contrast(Toward::Given(rows)) => Some((rows, "reference")),
            _ => None,
        }
    }

    /// Its name, and the question that attributions from it answer.
    pub(crate) fn question(&self) -> (&'static str, &'static str) {
        match self {
            Self::Optimal => ("optimal", "What is the model most sensitive to near this row?"),
            Self::Contrast(_) => ("contrast", "Which of this row's own values put it in its class and not the other?"),
            Self::Nearest => ("nearest", "What sets this row apart from the nearest borderline blend of real rows?"),
            Self::RandomBoundary => {
                ("random-boundary", "What sets this row apart from a random borderline blend of real rows?")
            }
            Self::Mean => ("mean", "How does this row differ from the average row, for its class and against it?"),
            Self::Expected(_) => {
                ("expected", "How does this row differ from other rows, for its class and against it?")
            }
            Self::Zero => ("zero", "What does this row add to a row of zeros?"),
            Self::Constant(_) => ("constant", "What does this row add to a row with one value everywhere?"),
            Self::Blur(_) => ("blur", "What does the fine detail add?"),
            Self::Gaussian(_) => ("gaussian", "What sets this row apart from a noisy copy of itself?"),
            Self::Uniform => ("uniform", "What sets this row apart from random noise?"),
            Self::MaxDistance => {
                ("max-distance", "What sets this row apart from the farthest corner of the data's range?")
            }
            Self::Given(_) => ("that was given", "What sets this row apart from that point?"),
        }
    }

    pub(super) fn validate(&self, data: &Dataset) -> Result<()> {
        let is_deviation = |size: f64| size > 0.0 && size <= 1e3;
        let (is_valid, need) = match *self {
            Self::Constant(value) => {
                (value.is_finite(), "--baseline constant needs a finite value, as in constant:0.5")
            }
            Self::Gaussian(size) => {
                (is_deviation(size), "--baseline gaussian needs a deviation above 0 and at most 1,000")
            }
            Self::Blur(_) if data.schema.is_table() => {
                (false, "the baseline blur is for images and signals, and this is a table")
            }
            Self::Blur(size) => (is_deviation(size), "--baseline blur needs a deviation above 0 and at most 1,000"),
            Self::Expected(rows) => ((1..=10_000).contains(&rows), "--baseline expected needs from 1 to 10,000 rows"),
            Self::Contrast(Toward::Blur(_)) if data.schema.is_table() => {
                (false, "--toward blur is for images and signals, and this is a table")
            }
            Self::Contrast(Toward::Blur(size)) => {
                (is_deviation(size), "--toward blur needs a deviation above 0 and at most 1,000")
            }
            Self::Contrast(Toward::Nearest(rows)) => (rows > 0, "--toward nearest needs at least 1 row"),
            Self::Contrast(Toward::Row(row)) => {
                (row < data.rows.len(), "--toward names a row that the data does not have")
            }
            _ => (true, ""),
        };
        ensure!(is_valid, Settings, "{need}");
        if let Some((rows, what)) = self.given() {
            let (own, features) = (rows.columns(), data.rows.columns());
            ensure!(own == features, Data, "the {what} has {own} features, and the samples have {features}");
        }
        Ok(())
    }

    /// Checks that the given rows, if there are any, suit this many samples.
    pub(crate) fn check_count(&self, samples: usize) -> Result<()> {
        if let Some((rows, what)) = self.given().filter(|(rows, _)| ![1, samples].contains(&rows.len())) {
            bail!(Data, "the {what} has {} rows; it needs 1, or one for each of the {samples} samples", rows.len());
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
