//! What to explain, and against what.

use super::baseline::Source;
use crate::boundary::{Decision, SearchSettings};
use crate::data::{Dataset, Metric, Schema};
use crate::error::{Result, ensure};
use crate::head::Head;
use crate::model::ClassPair;
use crate::numeric::sigmoid;
use crate::settings::{AGAINST, BASELINE, Baseline, Method, PATH_POINTS, Route, STEPS, Score, TARGET, THRESHOLD};
use crate::words;

impl Score {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Probability => "probability",
            Self::Logit | Self::ClassLogit => "logit",
            Self::Output => "prediction",
        }
    }

    /// "probability of malignant", or "logit of cat versus dog".
    pub(crate) fn quantity(self, classes: &[String], target: usize, against: usize) -> String {
        if self == Self::Output {
            return self.name().into();
        }
        let is_plain = self == Self::ClassLogit || self == Self::Probability && classes.len() == 2;
        let versus = if is_plain { String::new() } else { format!(" versus {}", words::class(&classes[against])) };
        format!("{} of {}{versus}", self.name(), words::class(&classes[target]))
    }

    /// A value of this score. A probability is never rounded to a certainty.
    pub(crate) fn written(self, value: f64) -> String {
        match (self, value) {
            (Self::Output, _) => crate::data::beside(value as f32, value as f32, 4),
            (Self::Logit | Self::ClassLogit, _) => format!("{:.2}", (value * 100.0).round() / 100.0 + 0.0),
            (_, 0.9995..) => "over 0.999".into(),
            (_, ..0.0001) => "under 0.0001".into(),
            (_, ..0.01) => words::significant(value, 2),
            _ => format!("{value:.3}"),
        }
    }

    pub(crate) fn of(self, margin: f64) -> f64 {
        match self {
            Self::Probability => sigmoid(margin),
            Self::Logit | Self::ClassLogit | Self::Output => margin,
        }
    }

    /// The pair whose gradient it needs.
    pub(crate) fn aim(self, pair: ClassPair) -> ClassPair {
        if self == Self::ClassLogit { ClassPair { against: pair.target, ..pair } } else { pair }
    }

    /// Its value, from a decision's logits.
    pub(crate) fn at(self, decision: &Decision, pair: ClassPair, logits: &[f32]) -> f64 {
        match self {
            Self::ClassLogit => decision.own_logit(pair.target, logits),
            _ => self.of(decision.margin(pair, logits)),
        }
    }

    /// The derivative by the margin, in a form that keeps its digits where the sigmoid is flat.
    #[inline(always)]
    pub(crate) fn slope(self, margin: f64) -> f64 {
        match self {
            Self::Probability => {
                let tail = crate::numeric::tail(margin);
                tail / ((1.0 + tail) * (1.0 + tail))
            }
            Self::Logit | Self::ClassLogit | Self::Output => 1.0,
        }
    }

    /// The probability that goes with a score of this kind, if one does.
    pub(crate) fn probability(self, score: f64) -> Option<f64> {
        match self {
            Self::Probability => Some(score),
            Self::Logit => Some(sigmoid(score)),
            Self::ClassLogit | Self::Output => None,
        }
    }

    /// The mean of [`Self::slope`] between two margins.
    pub(crate) fn mean_slope(self, a: f64, b: f64) -> f64 {
        let (low, high) = (a.min(b), a.max(b));
        match self {
            Self::Probability if low < high => sigmoid(high) * sigmoid(-low) * -libm::expm1(low - high) / (high - low),
            _ => self.slope(low),
        }
    }
}

/// How a counterfactual may change a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AllowedChange {
    Up,
    Down,
    Within(f32, f32),
}

impl AllowedChange {
    /// Either end of a range may be left out.
    pub fn read(text: &str) -> Option<Self> {
        let end = |text: &str, open: f32| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
        match text.trim().to_lowercase().as_str() {
            "up" | "higher" => Some(Self::Up),
            "down" | "lower" => Some(Self::Down),
            range => {
                let (low, high) = range.split_once("..")?;
                let (low, high) = (end(low, f32::NEG_INFINITY)?, end(high, f32::INFINITY)?);
                (low <= high).then_some(Self::Within(low, high))
            }
        }
    }

    pub(super) fn admits(self, from: f32, to: f32) -> bool {
        match self {
            Self::Up => to >= from,
            Self::Down => to <= from,
            Self::Within(low, high) => (low..=high).contains(&to),
        }
    }
}

/// How to explain. Classes and features are indices.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ExplainSettings {
    /// By default [`Baseline::Contrast`]. A method that takes none ignores it.
    pub baseline: Baseline,
    /// By default [`Method::IntegratedGradients`].
    pub method: Method,
    /// By default standardized for a table, and Euclidean for an image.
    pub metric: Option<Metric>,
    /// By default the probability.
    pub score: Score,
    /// The class that positive attributions point to. By default the predicted one.
    pub target: Option<usize>,
    /// By default the class across the boundary at the baseline or, for another baseline, the runner-up.
    pub against: Option<usize>,
    /// Forces Gauss-Legendre quadrature with this many nodes.
    pub steps: Option<usize>,
    /// For two classes, the probability above which the second is predicted.
    pub threshold: Option<f64>,
    /// Features that keep each sample's own value, and are not assessed.
    pub fixed: Vec<usize>,
    /// Whether a piecewise-linear network on a plane gets its foot points from the exact boundary. By default it does.
    #[doc(hidden)]
    pub exact_boundary: bool,
    /// Also gives the score and gradient at this many even points of the path, from the baseline to the sample.
    pub path_points: Option<usize>,
    /// For a table and a baseline on the boundary: whether to look for each row's counterfactual. By default not.
    pub counterfactuals: bool,
    /// Features that a counterfactual leaves alone.
    pub immutable: Vec<usize>,
    pub(crate) allowed: Vec<(usize, AllowedChange)>,
    /// The search for the boundary.
    pub search: SearchSettings,
    /// The key of all randomness.
    pub seed: u64,
    /// Whether a contrast comes with the attributions from the data's mean, which summaries need.
    pub(crate) for_summaries: bool,
    /// Whether a row's values key its randomness in place of its number, which depends on how the rows were split.
    pub(crate) keys_by_values: bool,
    /// The outcome of the search, if another process has made it.
    pub(crate) found: Option<std::sync::Arc<crate::boundary::BoundarySamples>>,
    pub(crate) head: Head,
}

impl Default for ExplainSettings {
    fn default() -> Self {
        Self {
            baseline: Baseline::default(),
            method: Method::default(),
            metric: None,
            score: Score::default(),
            target: None,
            against: None,
            steps: None,
            threshold: None,
            fixed: Vec::new(),
            exact_boundary: true,
            path_points: None,
            counterfactuals: false,
            immutable: Vec::new(),
            allowed: Vec::new(),
            search: SearchSettings::default(),
            seed: 0,
            for_summaries: false,
            keys_by_values: false,
            found: None,
            head: Head::default(),
        }
    }
}

impl ExplainSettings {
    /// A quantity is explained itself, so that positive attributions always raise it.
    pub(crate) fn follow(&mut self, head: Head) -> Result<()> {
        self.head = head;
        let Some(scale) = head.scale() else { return Ok(()) };
        ensure!(
            self.target.or(self.against).is_none(),
            Settings,
            ["a regression takes no ", TARGET, " and no ", AGAINST]
        );
        ensure!(
            head.has_boundary() || !self.baseline.is_on_boundary(),
            Settings,
            ["this looks like regression, which has a boundary only at a value that you name"],
            [THRESHOLD.is(scale.centre as f32), " asks why a prediction is above or below that"],
            [BASELINE.is("mean"), " needs no boundary"]
        );
        (self.score, self.target) = (Score::Output, head.fixed_target());
        Ok(())
    }

    pub(crate) fn validate(&self, data: &Dataset, classes: usize) -> Result<()> {
        let features = data.rows.columns();
        self.search.validate()?;
        ensure!(
            self.score != Score::Output || self.head.scale().is_some(),
            Settings,
            "only a regression has the score output"
        );
        ensure!(
            self.steps.is_none_or(|steps| (1..=1_000_000).contains(&steps)),
            Settings,
            [STEPS, " must be from 1 to 1,000,000"]
        );
        ensure!(
            self.path_points.is_none_or(|points| (2..=1_000).contains(&points)),
            Settings,
            [PATH_POINTS, " must be from 2 to 1,000 points"]
        );
        ensure!(
            self.target.iter().chain(&self.against).all(|&class| class < classes),
            Settings,
            "the model has only {classes} classes"
        );
        ensure!(
            self.target.is_none() || self.target != self.against,
            Settings,
            [TARGET, " and ", AGAINST, " name the same class"]
        );
        ensure!(
            self.fixed.iter().all(|&feature| feature < features),
            Settings,
            "a fixed feature is not among the {features} features"
        );
        ensure!(
            self.fixed.is_empty() || !matches!(self.baseline, Baseline::Nearest | Baseline::RandomBoundary),
            Settings,
            ["a sample of the search cannot hold features fixed, since it is shared by all rows"],
            ["Use ", BASELINE.is("optimal"), " or ", BASELINE.is("contrast")]
        );
        ensure!(
            self.fixed.is_empty()
                || (self.method.takes_baseline() && !matches!(self.method, Method::Path(Route::Through(_)))),
            Settings,
            [data.schema.kind().fixing, " needs a method that takes a baseline, and a path through no other points"]
        );
        self.baseline.validate(data)
    }

    /// Whether the integral makes do with a few dozen nodes.
    pub(crate) fn is_brief(&self, decision: &Decision) -> bool {
        matches!(self.baseline, Baseline::Contrast(_)) && decision.is_large()
    }

    pub(crate) fn draws_for_each_row(&self) -> bool {
        matches!(self.baseline, Baseline::Gaussian(_) | Baseline::Uniform | Baseline::RandomBoundary)
            || matches!(self.method, Method::Shapley(_))
    }

    pub(crate) fn adds_mean(&self) -> bool {
        self.for_summaries && matches!(self.baseline, Baseline::Contrast(_))
    }

    pub(super) fn seeks_counterfactuals(&self, schema: &Schema) -> bool {
        self.counterfactuals && schema.kind().has_columns && self.baseline.is_on_boundary()
    }

    /// Whether the explanations draw on what is typical of each class.
    pub(super) fn needs_peers(&self, schema: &Schema) -> bool {
        self.seeks_counterfactuals(schema)
            || matches!(&self.baseline, Baseline::Contrast(toward) if toward.needs_classes())
    }

    /// Whether the model must first classify all of the data.
    pub(crate) fn needs_predictions(&self, schema: &Schema) -> bool {
        matches!(self.baseline.source(), Source::Search(_)) || self.needs_peers(schema)
    }

    /// Whether the attributions go from one baseline to the sample, so that Delta's sign tells a direction.
    pub(crate) fn has_one_baseline(&self) -> bool {
        self.method.takes_baseline() && !matches!(self.baseline.source(), Source::Average(_))
    }
}
