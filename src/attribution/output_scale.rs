//! A regression's output, which the search and the methods see as a logit.

use super::methods::Attributed;
use super::{ExplainSettings, Score};
use crate::error::{Result, ensure};
use crate::settings::{AGAINST, BASELINE, TARGET, THRESHOLD};

/// The output is `centre + unit · logit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct OutputScale {
    pub centre: f64,
    pub unit: f64,
    /// Whether the user chose the centre. If not, the boundary there means nothing.
    pub is_threshold: bool,
}

impl OutputScale {
    /// A classifier's scores stay as they are.
    pub(super) const NONE: Self = Self { centre: 0.0, unit: 1.0, is_threshold: true };

    pub fn output(self, logit: f64) -> f64 {
        self.centre + self.unit * logit
    }

    pub(super) fn restore(self, attributed: &mut Attributed) {
        let Attributed { attributions, cumulated_gradients, sampling_error, scores, .. } = attributed;
        attributions
            .iter_mut()
            .chain(cumulated_gradients)
            .chain([sampling_error])
            .for_each(|value| *value *= self.unit);
        *scores = scores.map(|score| self.output(score));
    }
}

impl ExplainSettings {
    /// Explains a regression's output itself, so that positive attributions always raise it.
    pub(crate) fn read_as_output(&mut self, scale: OutputScale) -> Result<()> {
        ensure!(
            self.target.or(self.against).is_none(),
            Settings,
            ["a regression takes no ", TARGET, " and no ", AGAINST]
        );
        ensure!(
            scale.is_threshold || !self.baseline.is_on_boundary(),
            Settings,
            ["this looks like regression, which has a boundary only at a value that you name"],
            [THRESHOLD.is(scale.centre as f32), " asks why a prediction is above or below that"],
            [BASELINE.is("mean"), " needs no boundary"]
        );
        (self.score, self.target, self.output_scale) = (Score::Output, Some(1), Some(scale));
        Ok(())
    }
}
