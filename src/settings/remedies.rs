//! The settings that messages recommend, each with its value.

use super::{BASELINE, DECIMAL, METRIC, MISSING, SCORE, Setting};

/// "Set this setting to that". A front end shows it as a flag or as a control.
pub(crate) struct Remedy(&'static Setting, &'static str);

pub(crate) const CONTRAST_BASELINE: Remedy = Remedy(&BASELINE, "contrast");
pub(crate) const OPTIMAL_BASELINE: Remedy = Remedy(&BASELINE, "optimal");
pub(crate) const MEAN_BASELINE: Remedy = Remedy(&BASELINE, "mean");
pub(crate) const LOGIT_SCORE: Remedy = Remedy(&SCORE, "logit");
pub(crate) const ROBUST_METRIC: Remedy = Remedy(&METRIC, "robust");
pub(crate) const DROP_MISSING: Remedy = Remedy(&MISSING, "drop");
pub(crate) const FILL_MISSING: Remedy = Remedy(&MISSING, "fill");
pub(crate) const POINT_DECIMAL: Remedy = Remedy(&DECIMAL, "point");
pub(crate) const COMMA_DECIMAL: Remedy = Remedy(&DECIMAL, "comma");

impl std::fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.is(self.1).fmt(formatter)
    }
}
