//! The baselines and the contrast's references, with the names that a user types for them.

use super::named::{Meaning, Typed};
use crate::error::Result;
use crate::matrix::Matrix;

/// For the command line, the library, Python and the page.
pub(crate) const DEFAULT_BASELINE: &str = "contrast";

/// Where the path to the sample starts. What is random is keyed by the seed and the row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Baseline {
    /// The nearest point of the decision boundary within the data's range. It shows what the model is sensitive to.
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
    /// The point of the decision boundary at which the columns that help have all gone one share of the way to a
    /// reference. It shows the sample's own reasons, and is the default.
    Contrast(Toward),
}

impl Default for Baseline {
    fn default() -> Self {
        Self::read(DEFAULT_BASELINE).expect("the default is a baseline's name")
    }
}

impl Baseline {
    /// Every name that needs no value.
    pub(crate) const NAMES: [&str; 11] = [
        "contrast",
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
}

/// Any other text names a file, whose rows are read later.
impl Meaning for Baseline {
    fn read(text: &str) -> Result<Self> {
        let typed = Typed::new(text);
        Ok(match (typed.name.as_str(), typed.value) {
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
            _ => Self::Given(Matrix::empty(1)),
        })
    }

    fn is_given(&self) -> bool {
        matches!(self, Self::Given(_))
    }
}

/// The reference of [`Baseline::Contrast`]. Where no boundary lies on the way to a mean, the mean of the nearer half of
/// its rows is tried, and so on. A blur is likewise tried twice as wide.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Toward {
    /// [`Self::Mean`] if that is like a real row, and otherwise the mean of nearer rows. An image whose other class has
    /// few rows in the data, or none, gets [`Self::Blur`] by 5 pixels.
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
    pub(crate) const BLUR: f64 = 5.0;
}

/// A row still has the number that its file gives it, and a file's rows are read later.
impl Meaning for Toward {
    fn read(text: &str) -> Result<Self> {
        let typed = Typed::new(text);
        Ok(match (typed.name.as_str(), typed.value) {
            ("mean", None) => Self::Mean,
            ("nearest", _) => Self::Nearest(typed.value()?.unwrap_or(1)),
            ("blur", _) => Self::Blur(typed.value()?.unwrap_or(Self::BLUR)),
            ("zero", None) => Self::Zero,
            _ => text.trim().parse().map_or(Self::Given(Matrix::empty(1)), Self::Row),
        })
    }

    fn is_given(&self) -> bool {
        matches!(self, Self::Given(_))
    }
}
