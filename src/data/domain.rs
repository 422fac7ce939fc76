//! Where the data lies, and how distance is measured there.

use nalgebra::{DMatrix, DVector};

use super::covariance::shrunk_correlation;
use super::{Dataset, Fences, Moments};
use crate::error::{Result, ensure, fault};
use crate::limits;
use crate::numeric::{mean_and_deviation, quantile};
use crate::settings::{METRIC, Metric};

const MOST_MAHALANOBIS_FEATURES: u64 = 1_000;
/// A normal distribution's interquartile range, in standard deviations.
const NORMAL_QUARTILE_RANGE: f64 = 1.349;

impl Metric {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Euclidean => "euclidean",
            Self::Standardized => "standardized",
            Self::Mahalanobis => "mahalanobis",
            Self::Robust => "robust",
        }
    }
}

/// The box of the data's per-feature ranges, with a metric.
#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub(crate) low: Vec<f32>,
    pub(crate) high: Vec<f32>,
    pub(crate) mean: Vec<f64>,
    /// The population standard deviation.
    pub(crate) deviation: Vec<f64>,
    /// The features that are not constant.
    pub(crate) varying: Vec<usize>,
    pub(crate) metric: Metric,
    scales: Vec<f64>,
    /// For Mahalanobis, over the varying features: `L` with `L Lᵀ` the correlation, and its inverse.
    factors: Option<(DMatrix<f64>, DMatrix<f64>)>,
}

impl Domain {
    /// Measures the data.
    pub fn new(data: &Dataset, metric: Metric) -> Result<Self> {
        let (features, Moments { low, high, mean, deviation }) = (data.rows.columns(), data.rows.moments());
        let varying = (0..features).filter(|&feature| low[feature] < high[feature]).collect();
        let mut scales = match metric {
            Metric::Euclidean => vec![1.0; features],
            Metric::Standardized | Metric::Mahalanobis => deviation.clone(),
            Metric::Robust => data.rows.hold().map(|()| robust_scales(data, &deviation))?,
        };
        data.schema.pool_scales(&mut scales);
        let mut domain = Self { low, high, mean, deviation, varying, metric, scales, factors: None };
        if metric == Metric::Mahalanobis && !domain.varying.is_empty() {
            ensure!(
                data.schema.kind().has_columns,
                Settings,
                ["the mahalanobis metric is for tables"],
                ["Use ", METRIC.is("euclidean"), " or ", METRIC.is("standardized")]
            );
            limits::check(
                domain.varying.len() as u64,
                MOST_MAHALANOBIS_FEATURES,
                "features for the mahalanobis metric",
            )?;
            let correlation = shrunk_correlation(data.rows.rows().map(|row| domain.scaled(row)), domain.varying.len());
            let identity = DMatrix::identity(correlation.nrows(), correlation.nrows());
            let factors = correlation
                .cholesky()
                .map(|factor| factor.unpack())
                .and_then(|lower| Some((lower.solve_lower_triangular(&identity)?, lower)));
            let (inverse, lower) = factors.ok_or_else(|| {
                fault!(Data, ["the features' covariance is singular"], ["Use ", METRIC.is("standardized")])
            })?;
            domain.factors = Some((lower, inverse));
        }
        Ok(domain)
    }

    /// The length of one unit of the metric along a feature, before correlation.
    #[inline]
    pub(crate) fn scale(&self, feature: usize) -> f64 {
        self.scales[feature]
    }

    /// The varying features, centred and over their scales.
    pub(crate) fn scaled(&self, row: &[f32]) -> Vec<f64> {
        self.varying
            .iter()
            .map(|&feature| (f64::from(row[feature]) - self.mean[feature]) / self.scale(feature))
            .collect()
    }

    fn decorrelated(&self, scaled: Vec<f64>) -> Vec<f64> {
        match &self.factors {
            Some((_, inverse)) => (inverse * DVector::from_vec(scaled)).data.into(),
            None => scaled,
        }
    }

    /// A row's coordinates in a space where this metric is the Euclidean one.
    pub(crate) fn embed(&self, row: &[f32]) -> Vec<f64> {
        self.decorrelated(self.scaled(row))
    }

    /// A step in the features' units, in the space of [`Self::embed`].
    pub(crate) fn embed_step(&self, step: impl Fn(usize) -> f64) -> Vec<f64> {
        self.decorrelated(self.varying.iter().map(|&feature| step(feature) / self.scale(feature)).collect())
    }

    /// A gradient, in the space of [`Self::embed`].
    pub(crate) fn embed_gradient(&self, gradient: &[f32]) -> Vec<f64> {
        let scaled: Vec<f64> =
            self.varying.iter().map(|&feature| f64::from(gradient[feature]) * self.scale(feature)).collect();
        match &self.factors {
            Some((lower, _)) => lower.tr_mul(&DVector::from_vec(scaled)).data.into(),
            None => scaled,
        }
    }

    /// The inverse of the correlation between the varying features, if the metric uses it.
    pub(crate) fn precision(&self) -> Option<DMatrix<f64>> {
        self.factors.as_ref().map(|(_, inverse)| inverse.tr_mul(inverse))
    }

    /// The features in which a row lies outside the data's range.
    pub(crate) fn outside<'a>(&'a self, row: &'a [f32]) -> impl Iterator<Item = usize> + 'a {
        (0..row.len()).filter(|&feature| !(self.low[feature]..=self.high[feature]).contains(&row[feature]))
    }

    pub(crate) fn mean_row(&self) -> Vec<f32> {
        self.mean.iter().map(|&mean| mean as f32).collect()
    }
}

/// On normal data these are the standard deviations. Where the quartiles coincide, as they do in a rare category, the
/// deviation without the wild cells stands in.
fn robust_scales(data: &Dataset, deviations: &[f64]) -> Vec<f64> {
    let fences = Fences::new(data);
    let scale = |(feature, &deviation): (usize, &f64)| {
        let mut sorted: Vec<f32> = data.rows.column(feature).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let range = quantile(&sorted, 0.75) - quantile(&sorted, 0.25);
        if range > 0.0 {
            return range / NORMAL_QUARTILE_RANGE;
        }
        let tame: Vec<f64> =
            sorted.into_iter().filter(|&value| !fences.is_wild(feature, value)).map(f64::from).collect();
        let tame_deviation = mean_and_deviation(&tame).and_then(|(_, deviation)| deviation);
        tame_deviation.filter(|&tame| tame > 0.0 && deviation > 0.0).unwrap_or(deviation)
    };
    deviations.iter().enumerate().map(scale).collect()
}
