//! The paper's four data sets.

use crate::data::Builtin;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Experiment {
    /// Two features: Figures 1, 2, 4, 6a and 8
    Custom,
    /// Two spiral arms: Figure 6b
    Spiral,
    /// Three features: Figures 7a and 9
    Three,
    /// Images, which take nearly all the time: Figures 5 and 7b
    Brain,
}

impl Experiment {
    pub(super) const ALL: [Self; 4] = [Self::Custom, Self::Spiral, Self::Three, Self::Brain];

    pub(super) fn set(self) -> Builtin {
        match self {
            Self::Custom => Builtin::Custom,
            Self::Spiral => Builtin::Spiral,
            Self::Three => Builtin::Three,
            Self::Brain => Builtin::Brain,
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.set().name()
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Custom => "Custom",
            Self::Spiral => "Spiral",
            Self::Three => "Three",
            Self::Brain => "Brain",
        }
    }

    /// The accuracy and the F1 in the paper's Table 1.
    pub(super) fn published(self) -> [f64; 2] {
        match self {
            Self::Custom => [0.979, 0.980],
            Self::Spiral => [0.995, 0.995],
            Self::Three => [0.979, 0.976],
            Self::Brain => [0.979, 0.970],
        }
    }
}
