//! The baselines: all that differs from one to the next is in this file. No `match` on one has a catch-all arm, so the
//! compiler lists what a new baseline has to say.

use rand::Rng;
use rand_distr::StandardNormal;

use super::typed::Typed;
use crate::Matrix;
use crate::data::{Dataset, Domain, Schema};
use crate::error::{Result, bail, ensure};
use crate::message::Mention;
use crate::random::Stream;
use crate::settings::{BASELINE, DEFAULT_BASELINE, TOWARD};
use crate::words::{counted, quoted};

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
        Self::named(DEFAULT_BASELINE).ok().flatten().expect("the default is a baseline's name")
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
    pub(super) fn given(&self) -> Option<(&Matrix, &'static str)> {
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
            ensure!(!data.schema.is_table(), Settings, [what, " is for images and signals, and this is a table"]);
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
