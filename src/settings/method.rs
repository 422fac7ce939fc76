//! The methods, with the names that a user types for them.

use super::named::{Meaning, Typed};
use crate::Matrix;
use crate::error::{Result, fault};
use crate::words::quoted;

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

    pub(crate) fn is_path(&self) -> bool {
        matches!(self, Self::Path(_))
    }

    /// Whether its attributions are meant to add up to the change in score.
    pub(crate) fn is_complete(&self) -> bool {
        self.takes_baseline() && *self != Self::Perturbation
    }
}

impl Meaning for Method {
    fn read(text: &str) -> Result<Self> {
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
                return Err(fault!(Settings, "there is no method {}; the methods are {names}", quoted(text)));
            }
        })
    }
}
