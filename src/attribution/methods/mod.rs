//! The attribution methods, each from a given baseline.

mod attributed;
mod coalitions;
mod crossings;
mod integral;
mod path;
mod refinement;
mod sums;

pub(super) use attributed::Attributed;
use coalitions::Coalitions;
pub(super) use path::{Budget, Integrator, Path};

use super::Score;
use crate::Matrix;
use crate::boundary::Decision;
use crate::data::Schema;
use crate::error::{Result, bail, ensure};
use crate::model::{ClassPair, Network};
use crate::settings::{METHOD, Method, Route};

pub(super) struct Attributor {
    method: Method,
    integrator: Integrator,
    coalitions: Option<Coalitions>,
}

impl Attributor {
    /// Refuses a model that the method has no rule for, or would take too long on.
    pub fn new(
        decision: &Decision,
        schema: &Schema,
        method: Method,
        integrator: Integrator,
        seed: u64,
    ) -> Result<Self> {
        let features = decision.features();
        ensure!(
            integrator.score != Score::ClassLogit || decision.has_class_gradients(),
            Model,
            "the classifier gives only the gradients of margins, and not that of one class's logit"
        );
        match &method {
            Method::Gradient if let Some(group) = schema.groups.first() => bail!(
                Settings,
                [format!(
                    "the method gradient has no meaning for the category column {}, which cannot move slightly",
                    crate::words::quoted(&group.name)
                )],
                ["Use another method, as with ", METHOD.is("ig")]
            ),
            Method::DeepLift => layers(decision)?.check_deep_lift()?,
            Method::Lrp(epsilon) => {
                ensure!((1e-12..=1e6).contains(epsilon), Settings, "lrp needs an ε from 1e-12 to 1e6");
                layers(decision)?.check_lrp()?;
            }
            Method::Path(Route::Through(points)) => {
                let own = points.columns();
                ensure!(
                    own == features,
                    Data,
                    "the path's points have {own} features, and the samples have {features}"
                );
            }
            Method::IntegratedGradients
            | Method::Gradient
            | Method::GradientTimesInput
            | Method::Perturbation
            | Method::Path(Route::Order(_))
            | Method::Shapley(_) => {}
        }
        Ok(Self { coalitions: Coalitions::new(decision, schema, &method, seed)?, method, integrator })
    }

    /// Roughly, the model's passes for one path.
    pub fn passes(&self) -> Option<usize> {
        self.coalitions.as_ref().map(Coalitions::passes)
    }

    pub fn attribute(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Attributed>> {
        let score = self.integrator.score;
        let margins = |path: &Path| path.logits.map(|logits| decision.margin(path.pair, logits));
        let rows =
            |paths: &[Path], end: fn(&Path) -> Vec<f32>| Matrix::from_rows(decision.features(), paths.iter().map(end));
        let samples = |paths: &[Path]| rows(paths, |path| path.sample.to_vec());
        let pairs = |paths: &[Path]| paths.iter().map(|path| score.aim(path.pair)).collect::<Vec<ClassPair>>();
        let scaled =
            |values: &[f32], factor: f64| values.iter().map(|&value| factor * f64::from(value)).collect::<Vec<_>>();
        let times_delta =
            |path: &Path, slopes: Vec<f64>| path.delta().zip(slopes).map(|(delta, slope)| delta * slope).collect();
        match (&self.method, &self.coalitions) {
            (_, Some(coalitions)) => {
                paths.iter().map(|path| coalitions.attribute(decision, &self.integrator, path)).collect()
            }
            (Method::Path(Route::Through(points)), _) => {
                paths.iter().map(|path| self.through(decision, path, points)).collect()
            }
            (Method::Gradient | Method::GradientTimesInput, _) => self.in_one_pass(
                decision,
                paths,
                |paths| Ok(decision.logits_and_gradients(&samples(paths), &pairs(paths))?.1),
                |path, gradient| {
                    let gradient = scaled(gradient, score.slope(margins(path)[1]));
                    if self.method == Method::Gradient { gradient } else { times_delta(path, gradient) }
                },
            ),
            (Method::DeepLift, _) => self.in_one_pass(
                decision,
                paths,
                |paths| {
                    layers(decision)?.deep_lift(
                        &samples(paths),
                        &rows(paths, |path| path.baseline.to_vec()),
                        &pairs(paths),
                    )
                },
                |path, multipliers| {
                    times_delta(path, scaled(multipliers, score.mean_slope(margins(path)[0], margins(path)[1])))
                },
            ),
            // The relevance is the score's rise from a margin of zero.
            (&Method::Lrp(epsilon), _) => self.in_one_pass(
                decision,
                paths,
                |paths| layers(decision)?.relevance(&samples(paths), &pairs(paths), epsilon),
                |path, relevance| scaled(relevance, score.mean_slope(0.0, margins(path)[1])),
            ),
            (Method::Perturbation | Method::Path(Route::Order(_)) | Method::Shapley(_), None) => {
                bail!(Settings, "the method is not the one that was prepared")
            }
            (Method::IntegratedGradients, None) => self.integrated(decision, paths, 1),
        }
    }

    fn integrated(&self, decision: &Decision, paths: &[Path], together: usize) -> Result<Vec<Attributed>> {
        let integrals = paths.iter().zip(self.integrator.integrate(decision, paths, together)?);
        Ok(integrals.map(|(path, integral)| self.integrator.finished(decision, path, integral)).collect())
    }

    /// The mean of the attributions from each of several baselines.
    pub fn attribute_from_all(&self, decision: &Decision, path: &Path, baselines: &Matrix) -> Result<Attributed> {
        let logits = decision.logits(baselines)?;
        let from = |(baseline, logits)| Path { baseline, logits: [logits, path.logits[1]], ..*path };
        let paths: Vec<Path> = baselines.rows().zip(logits.rows()).map(from).collect();
        let (mut mean, count) = (Attributed::nothing(&self.integrator, decision, path), paths.len() as f64);
        let (mut baseline_score, mut most_crossings) = (0.0, mean.crossings);
        for some in paths.chunks(crate::matrix::batch_rows(decision.features()) / 8) {
            let parts = match self.method {
                Method::IntegratedGradients => self.integrated(decision, some, some.len())?,
                _ => self.attribute(decision, some)?,
            };
            for one in parts {
                baseline_score += one.scores[0] / count;
                most_crossings = std::cmp::max_by_key(most_crossings, one.crossings, |crossings| crossings.count);
                mean.add(&one, 1.0 / count);
            }
        }
        Ok(Attributed { scores: [baseline_score, mean.scores[1]], crossings: most_crossings, ..mean })
    }

    /// IG on each leg of a polyline.
    fn through(&self, decision: &Decision, path: &Path, points: &Matrix) -> Result<Attributed> {
        let logits = decision.logits(points)?;
        let corners = [(path.baseline, path.logits[0])].into_iter().chain(points.rows().zip(logits.rows()));
        let corners: Vec<_> = corners.chain([(path.sample, path.logits[1])]).collect();
        let legs: Vec<Path> = corners
            .windows(2)
            .map(|ends| Path { baseline: ends[0].0, sample: ends[1].0, logits: [ends[0].1, ends[1].1], ..*path })
            .collect();
        let mut total = Attributed::nothing(&self.integrator, decision, path);
        for (leg, integral) in legs.iter().zip(self.integrator.integrate(decision, &legs, 1)?) {
            total.crossings.go_on(&integral.crossings);
            total.add(&self.integrator.finished(decision, leg, integral), 1.0);
        }
        Ok(total)
    }

    /// For a method of one backward pass: `pass` gives a row for each path, and `finish` turns that into attributions.
    fn in_one_pass(
        &self,
        decision: &Decision,
        paths: &[Path],
        pass: impl Fn(&[Path]) -> Result<Matrix>,
        finish: impl Fn(&Path, &[f32]) -> Vec<f64>,
    ) -> Result<Vec<Attributed>> {
        let mut all = Vec::with_capacity(paths.len());
        for some in paths.chunks((200_000_000 / decision.effort()).max(1)) {
            for (path, row) in some.iter().zip(pass(some)?.rows()) {
                let mut one = Attributed::nothing(&self.integrator, decision, path);
                one.see_straight_line(decision, path)?;
                all.push(Attributed { attributions: finish(path, row), nodes: 1, ..one });
            }
        }
        Ok(all)
    }
}

fn layers<'a>(decision: &Decision<'a>) -> Result<&'a Network> {
    let Some(network) = decision.classifier.network() else {
        bail!(Model, "deeplift and lrp need the model's layers; export it to ONNX, or use ig")
    };
    Ok(network)
}

/// A method's attributions to the margin of the second class, from zero, with no data at hand.
pub(crate) fn from_zero(method: &Method, network: &Network, sample: &[f32]) -> Result<Vec<f64>> {
    let (decision, baseline) = (Decision::new(network, None)?, &vec![0.0; sample.len()]);
    let logits = decision.logits(&Matrix::from_rows(sample.len(), [baseline, sample]))?;
    let pair = ClassPair { target: 1, against: 0 };
    let path = Path { baseline, sample, pair, logits: [logits.row(0), logits.row(1)], key: 0 };
    let (schema, integrator) = (Schema::unnamed(&[sample.len()]), Integrator::new(Score::Logit, None, 0.0));
    let attributed =
        Attributor::new(&decision, &schema, method.clone(), integrator, 0)?.attribute(&decision, &[path])?;
    Ok(attributed.into_iter().flat_map(|one| one.attributions).collect())
}
