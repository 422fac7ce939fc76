//! The kinds of notes and warnings.

use serde::{Deserialize, Serialize};

#[derive(PartialEq)]
enum Weight {
    Information,
    Warning,
}

/// What a message can give away.
#[derive(PartialEq)]
enum Scope {
    Run,
    SingleRows,
}

macro_rules! codes {
    ($($weight:ident of $scope:ident { $($(#[$attribute:meta])* $code:ident,)* })*) => {
        /// The kind of a note or a warning. Files hold it in snake case, such as `wild_cells`, and it never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Code {
            $($($(#[$attribute])* $code,)*)*
        }

        impl Code {
            fn nature(self) -> (Weight, Scope) {
                match self {
                    $($(Self::$code)|* => (Weight::$weight, Scope::$scope),)*
                }
            }
        }
    };
}

codes! {
    Information of SingleRows {
        /// A decision in reading a file, which may quote its cells.
        ReadAs,
    }
    Warning of SingleRows {
        /// Some values lie far from all others in their column.
        WildCells,
        /// Only in stored results: a quoted cell spans lines that look like whole rows.
        JoinedRows,
        /// A scan's header does not say which side is the left, or says it in two ways that disagree.
        UnknownSides,
        /// Only in stored results: some files in a folder of scans seem to be masks.
        MasksAmongScans,
        /// Some cells hold categories that the model was not trained on.
        UnknownCategories,
        /// Some classes have too few rows to learn.
        TinyClasses,
        /// The row lies outside the data's range.
        OutsideRange,
        /// Missing values of the row were filled in.
        FilledValues,
        /// A text has its class mostly for the words that it lacks.
Absence,
/// The model is flat at the row.
        ZeroGradient,
        /// The probability is so near 0 or 1 that little is left to attribute.
        Saturated,
        /// The row equals its baseline.
        NothingToAttribute,
        /// The boundary is too steep for the baseline to lie on it in float32.
        NotNeutral,
        /// The path runs through a third class.
        ThirdClass,
        /// The path crosses the boundary.
        Crossing,
        /// The quadrature reached its cap of nodes.
        NotConverged,
        /// Sampled Shapley values have a large standard error.
        RoughSampling,
        /// The attributions do not add up to the change in score.
        Incomplete,
        /// Much of the attribution from a boundary points the other way.
        GradientTurns,
        /// The baseline is far from real rows.
        FarFromData,
        /// Another boundary point is almost as near as the foot point, and gives other attributions.
        NearTie,
        /// The model puts the reference that the user chose in the row's own class.
        ReferenceInOwnClass,
        /// The explanation that is shown beside one from a far foot point has warnings of its own.
        NearestInDoubt,
    }
    Information of Run {
        /// Whom to credit for the data.
        Credit,
        /// How a model was trained.
        Training,
        /// How the rows are fed to the model, and which output is explained.
        Feeding,
        /// How the labels are matched to the model's classes.
        Labels,
        /// The rule that a threshold sets.
        Threshold,
        /// The model's accuracy.
        Accuracy,
        /// The predictions agree with those that the model's own framework saved.
        PredictionsAgree,
        /// What the chosen baseline means, or which other one to consider.
        BaselineAdvice,
        /// How many walks reached the boundary.
        Walks,
        /// All rows get nearly the same shares.
        OneProfile,
        /// The other models that a comparison measures agreement with.
        OtherModels,
        /// Which model explains which fold.
        Folds,
    }
    Warning of Run {
        /// Many rows have 0, or a negative value, far below their column's other values.
        BlockOfZeros,
        /// Only in stored results: float32 is too coarse for a column.
        ErasedSpread,
        /// Only in stored results: the folders of images look like splits of the data, and not like classes.
        FoldersAreSplits,
        /// The table of names leaves out some regions of the atlas.
        UnnamedRegions,
        /// Some features are equal in every row.
        TwinFeatures,
        /// Only in stored results: some features one-hot encode a category, but are not grouped.
        UngroupedCategories,
        /// Only in stored results: the output that is read as a logit may be a probability.
        MaybeProbability,
        /// The model or its labels look like a regression's.
        MaybeRegression,
        /// The predictions are not checked against the labels.
        LabelsUnused,
        /// The model's accuracy is too low to trust it.
        LowAccuracy,
        /// The model misses a rare class.
        Imbalance,
        /// Some walks did not reach the boundary.
        FailedWalks,
        /// How many rows have one warning, or one reason for no explanation.
        RowsInDoubt,
        /// A resumed run holds rows from different versions of footpoint.
        MixedVersions,
        /// A comparison leaves out a baseline or method that does not suit the model, or a report lacks a part.
        LeftOut,
        /// The models may not be in the order of their folds.
        FoldOrder,
    }
    Warning of SingleRows {
        /// A stored note that has no code, or one from a later release.
        #[serde(other)]
        Unknown,
    }
}

impl Code {
    pub(super) fn is_warning(self) -> bool {
        self.nature().0 == Weight::Warning
    }

    /// Whether such a message can tell of a single row.
    pub fn tells_of_single_rows(self) -> bool {
        self.nature().1 == Scope::SingleRows
    }
}
