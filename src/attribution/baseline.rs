//! How each baseline is found, checked and put into words. No `match` on one has a catch-all arm, so the
//! compiler lists what a new baseline has to say.

use rand::Rng;
use rand_distr::StandardNormal;

use crate::Matrix;
use crate::data::{Dataset, Domain, Schema};
use crate::error::{Result, bail, ensure};
use crate::message::Mention;
use crate::random::Stream;
use crate::settings::{BASELINE, Baseline, TOWARD, Toward};
use crate::words::{counted, quoted};

impl Toward {
    /// Whether it is made from the rows of a class.
    pub(super) fn needs_classes(&self) -> bool {
        matches!(self, Self::MeanOrBlur | Self::Mean | Self::Nearest(_))
    }
}

/// How a baseline is found.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// From the samples of Informed Baseline Search.
    Search(Pick),
    Contrast(&'a Toward),
    /// One row for all samples, or one for each.
    Given(&'a Matrix),
    /// This many rows of the data, whose attributions are averaged.
    Average(usize),
    /// One row for all samples, from a parameter.
    Shared(fn(f64, &Domain) -> Vec<f32>, f64),
    /// From each sample, and a parameter.
    Derived(fn(f64, Derivation) -> Vec<f32>, f64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pick {
    FootPoint,
    Nearest,
    Random,
}

/// What a baseline of one sample's own can be made from.
pub(super) struct Derivation<'a> {
    pub sample: &'a [f32],
    pub schema: &'a Schema,
    pub domain: &'a Domain,
    pub stream: Stream,
}

impl Derivation<'_> {
    /// `value` is given each feature's own value, range and standard deviation.
    fn each(mut self, value: impl Fn(f64, [f64; 2], f64, &mut Stream) -> f64) -> Vec<f32> {
        let Domain { low, high, deviation, .. } = self.domain;
        let of = |(feature, &own): (usize, &f32)| {
            value(own.into(), [low[feature].into(), high[feature].into()], deviation[feature], &mut self.stream) as f32
        };
        self.sample.iter().enumerate().map(of).collect()
    }
}

fn gaussian(size: f64, from: Derivation) -> Vec<f32> {
    from.each(|own, [low, high], deviation, stream| {
        (own + size * deviation * stream.sample::<f64, _>(StandardNormal)).clamp(low, high)
    })
}

fn uniform(_: f64, from: Derivation) -> Vec<f32> {
    from.each(|_, [low, high], _, stream| low + stream.random::<f64>() * (high - low))
}

fn farthest_corner(_: f64, from: Derivation) -> Vec<f32> {
    from.each(|own, [low, high], _, _| if own - low > high - own { low } else { high })
}

/// What a paper's methods section says about the settings that a baseline was found with.
pub(crate) struct Circumstances<'a> {
    pub metric: &'a str,
    /// The reference, as it was typed.
    pub toward: Option<&'a str>,
    /// False for a stored contrast whose shares had the least Euclidean length.
    pub has_equal_shares: bool,
    pub walks: usize,
    pub tolerance: f64,
    /// Cites the paper on Informed Baseline Search.
    pub cite: &'a mut dyn FnMut() -> String,
}

impl Baseline {
    pub(super) fn source(&self) -> Source<'_> {
        let constant = |value, domain: &Domain| vec![value as f32; domain.low.len()];
        match *self {
            Self::Optimal => Source::Search(Pick::FootPoint),
            Self::Nearest => Source::Search(Pick::Nearest),
            Self::RandomBoundary => Source::Search(Pick::Random),
            Self::Contrast(ref toward) => Source::Contrast(toward),
            Self::Given(ref rows) => Source::Given(rows),
            Self::Expected(rows) => Source::Average(rows),
            Self::Zero => Source::Shared(constant, 0.0),
            Self::Constant(value) => Source::Shared(constant, value.into()),
            Self::Mean => Source::Shared(|_, domain| domain.mean_row(), 0.0),
            Self::Gaussian(size) => Source::Derived(gaussian, size),
            Self::Uniform => Source::Derived(uniform, 0.0),
            Self::Blur(size) => Source::Derived(|size, from| from.schema.blurred(from.sample, size), size),
            Self::MaxDistance => Source::Derived(farthest_corner, 0.0),
        }
    }

    pub(crate) fn is_on_boundary(&self) -> bool {
        matches!(self.source(), Source::Search(_) | Source::Contrast(_))
    }

    /// The rows that the user gave, with what they are.
    pub(crate) fn given(&self) -> Option<(&Matrix, &'static str)> {
        if let Source::Contrast(Toward::Given(rows)) = self.source() {
            return Some((rows, "reference"));
        }
        if let Source::Given(rows) = self.source() { Some((rows, "baseline")) } else { None }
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

    /// What it is, to follow "The baseline was".
    pub(crate) fn description(
        &self,
        Circumstances { metric, toward, has_equal_shares, walks, tolerance, cite }: Circumstances,
    ) -> String {
        let walks = counted(walks, "walk");
        let mut search = || format!("Informed Baseline Search {} ({walks}, tolerance {tolerance})", cite());
        match *self {
            Self::Optimal => format!(
                "the nearest point found on the decision boundary within the range of the data, by {metric}, using {} followed by a projection",
                search()
            ),
            Self::Contrast(_) => {
                let asked = toward.map(|toward| format!(" (asked for as {})", quoted(toward))).unwrap_or_default();
                let rule = match has_equal_shares {
                    true => format!(
                        "all columns that favoured the row's class were moved one share of the way to a reference{asked}, until the decision boundary was met"
                    ),
                    false => format!(
                        "each column of the row was moved its own share of the way to a reference{asked}, and the point found on the decision boundary with the least Euclidean length of those shares was taken"
                    ),
                };
                format!("a contrast point: {rule}, following the conditions of {}", cite())
            }
            Self::Nearest => {
                format!("the nearest, by {metric}, of the decision boundary samples drawn by {}", search())
            }
            Self::RandomBoundary => {
                format!("a random one of the decision boundary samples drawn by {}", search())
            }
            Self::Zero => "zero in every feature".into(),
            Self::Constant(value) => format!("{value} in every feature"),
            Self::Mean => "the mean of the data".into(),
            Self::Gaussian(size) => format!(
                "the sample plus Gaussian noise of {size} times each feature's standard deviation, clipped to the range of the data"
            ),
            Self::Uniform => "uniform noise over the range of the data".into(),
            Self::Blur(size) => {
                format!("the sample under a Gaussian blur with a standard deviation of {size} pixels")
            }
            Self::MaxDistance => "the corner of the data's range that is farthest from the sample".into(),
            Self::Expected(rows) => format!(
                "each of up to {} drawn from the data in turn, and the attributions were averaged",
                counted(rows, "row")
            ),
            Self::Given(_) => "given by the user".into(),
        }
    }

    pub(super) fn validate(&self, data: &Dataset) -> Result<()> {
        let check_deviation = |size: f64, what: Mention| {
            ensure!(size > 0.0 && size <= 1e3, Settings, [what, " needs a deviation above 0 and at most 1,000"]);
            Result::Ok(())
        };
        let check_blur = |size: f64, what: Mention| {
            ensure!(
                data.schema.kind().blur.is_some(),
                Settings,
                [what, " is for images and signals, and this is a table"]
            );
            check_deviation(size, what)
        };
        match *self {
            Self::Constant(value) => {
                let what = BASELINE.is("constant");
                ensure!(value.is_finite(), Settings, [what, " needs a finite value, as in constant:0.5"]);
            }
            Self::Gaussian(size) => check_deviation(size, BASELINE.is("gaussian"))?,
            Self::Blur(size) => check_blur(size, BASELINE.is("blur"))?,
            Self::Expected(rows) => {
                let what = BASELINE.is("expected");
                ensure!((1..=10_000).contains(&rows), Settings, [what, " needs from 1 to 10,000 rows"]);
            }
            Self::Contrast(Toward::Blur(size)) => check_blur(size, TOWARD.is("blur"))?,
            Self::Contrast(Toward::Nearest(rows)) => {
                ensure!(rows > 0, Settings, [TOWARD.is("nearest"), " needs at least 1 row"]);
            }
            Self::Contrast(Toward::Row(row)) => {
                ensure!(row < data.rows.len(), Settings, [TOWARD, " names a row that the data does not have"]);
            }
            Self::Contrast(Toward::MeanOrBlur | Toward::Mean | Toward::Zero | Toward::Given(_))
            | Self::Optimal
            | Self::Nearest
            | Self::RandomBoundary
            | Self::Zero
            | Self::Mean
            | Self::Uniform
            | Self::MaxDistance
            | Self::Given(_) => {}
        }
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
