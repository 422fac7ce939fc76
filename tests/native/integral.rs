//! Integrated Gradients against known values.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, Score, explain};
use footpoint::candle_core::{Device, Tensor};
use footpoint::data::{Builtin, Dataset};
use footpoint::model::{ClassPair, Classifier, ModuleClassifier};

use crate::support::*;

fn logit_from_zero(settings: &mut ExplainSettings) {
    (settings.baseline, settings.score, settings.target) = (Baseline::Zero, Score::Logit, Some(1));
}

#[test]
fn the_straight_line_shares_a_saturated_sum_in_proportion() {
    let explanation = explain_one(
        &Formula(2, |x: &[f64]| vec![0.0, (x[0] + x[1]).min(1.0)]),
        &lattice(2, 3, 2.0),
        &[1.2, 0.6],
        logit_from_zero,
    );
    assert_close(&numbers(&explanation).attributions, &[2.0 / 3.0, 1.0 / 3.0], 0.005);
}

#[test]
fn delta_and_cumulated_gradients_are_kept_apart() {
    let cubic = Formula(2, |x: &[f64]| vec![0.0, x[0].powi(3) * x[1]]);
    let explanation = explain_one(&cubic, &lattice(2, 3, 3.0), &[2.0, -3.0], |settings| {
        logit_from_zero(settings);
        // Two nodes integrate a cubic exactly.
        (settings.steps, settings.path_points) = (Some(2), Some(3));
    });
    let numbers = numbers(&explanation);
    assert_eq!(numbers.delta, [2.0, -3.0]);
    assert_close(&numbers.cumulated_gradients, &[-9.0, 2.0], 1e-4);
    assert_close(&numbers.attributions, &[-18.0, -6.0], 1e-4);
    assert_close(
        &[numbers.score, numbers.baseline_score, numbers.completeness_gap, numbers.negative_share],
        &[-24.0, 0.0, 0.0, 1.0],
        1e-4,
    );
    assert_close(&numbers.path.iter().map(|point| point.score).collect::<Vec<_>>(), &[0.0, -1.5, -24.0], 1e-5);
    assert_close(&numbers.path[1].gradient, &[-4.5, 1.0], 1e-5);
}

#[test]
fn refinement_goes_on_while_errors_cancel_in_the_sum() {
    // On the diagonal the score is 0, so the gap is always 0, while each feature's gradient oscillates.
    let waves = Formula(2, |x: &[f64]| vec![0.0, (100.0 * x[0]).sin() - (100.0 * x[1]).sin()]);
    let explanation = explain_one(&waves, &lattice(2, 3, 1.0), &[1.0, 1.0], logit_from_zero);
    assert_close(&numbers(&explanation).attributions, &[100_f64.sin(), -100_f64.sin()], 1e-3);
}

#[test]
fn refinement_spends_its_nodes_where_the_gradient_changes() {
    // The probability rises within a hundredth of the path. Even spacing would need a thousand nodes.
    let steep = Formula(2, |x: &[f64]| vec![0.0, 300.0 * (x[0] - 0.37) + 100.0 * (x[1] - 0.37)]);
    let explanation = explain_one(&steep, &lattice(2, 3, 1.0), &[1.0, 1.0], |settings| {
        (settings.baseline, settings.target) = (Baseline::Zero, Some(1));
    });
    assert_close(&numbers(&explanation).attributions, &[0.75, 0.25], 1e-3);
    assert!(numbers(&explanation).nodes < 200, "{}", numbers(&explanation).nodes);
    assert_eq!(numbers(&explanation).crossings, 1);
}

/// A network whose layers are not known, so that its integral is refined.
struct Opaque<'a>(&'a dyn Classifier);

impl Classifier for Opaque<'_> {
    fn features(&self) -> usize {
        self.0.features()
    }

    fn classes(&self) -> usize {
        self.0.classes()
    }

    fn logits(&self, rows: &Matrix) -> footpoint::Result<Matrix> {
        self.0.logits(rows)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> footpoint::Result<(Matrix, Matrix)> {
        self.0.logits_and_gradients(rows, pairs)
    }
}

#[test]
fn refined_integrals_are_within_their_tolerance_of_exact_ones_in_any_batch() {
    let (data, model) = trained(Builtin::Cancer);
    let samples = Matrix::new(30, data.rows().values()[..100 * 30].to_vec()).unwrap();
    for baseline in [Baseline::Mean, Baseline::Expected(8)] {
        let settings = with(|settings: &mut ExplainSettings| settings.baseline = baseline.clone());
        let [exact, refined] = [model.network() as &dyn Classifier, &Opaque(model.network())]
            .map(|classifier| explain(classifier, &data, &samples, &settings).unwrap());
        for (exact, refined) in exact.iter().map(numbers).zip(refined.iter().map(numbers)) {
            let pairs = || exact.attributions.iter().zip(&refined.attributions);
            let (error, size) = pairs().fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b).powi(2), sums.1 + a * a));
            assert!(exact.exact && !refined.exact && error.sqrt() <= 0.005 * size.sqrt() + 1e-5, "{error} of {size}");
        }
        let last = Matrix::new(30, samples.row(99).to_vec()).unwrap();
        let alone = explain(&Opaque(model.network()), &data, &last, &settings).unwrap();
        assert_eq!(numbers(&alone[0]), numbers(&refined[99]));
    }
}

#[test]
fn an_integral_that_cannot_converge_says_so() {
    let with_jump = |size: f64| {
        let jump = Formula(1, move |x: &[f64]| vec![0.0, x[0] + size * f64::from(x[0] > 0.4)]);
        explain_one(&jump, &lattice(1, 3, 1.0), &[1.0], logit_from_zero)
    };
    let small = with_jump(0.08);
    assert!(warns(&small, "The integral did not converge") && warns(&small, "The attributions do not add up"));
    assert!((2048..=4096).contains(&numbers(&small).nodes));
    let large = with_jump(1.0).outcome;
    assert!(
        matches!(large, footpoint::attribution::Outcome::Failed { reason, .. } if reason.starts_with("The score jumps"))
    );
}

#[test]
fn crossings_are_counted() {
    let stripes = Formula(1, |x: &[f64]| vec![0.0, x[0].cos()]);
    let explanation = explain_one(&stripes, &lattice(1, 3, 9.0), &[9.0], logit_from_zero);
    assert!(
        numbers(&explanation).crossings == 3 && warns(&explanation, "The path crosses the decision boundary: 3 times")
    );
}

fn assert_exact_matches_quadrature(classifier: &dyn Classifier, data: &Dataset, baseline: Baseline) {
    let samples =
        Matrix::new(classifier.features(), data.rows().values()[..6 * classifier.features()].to_vec()).unwrap();
    for score in [Score::Probability, Score::Logit] {
        let [exact, fine] = [None, Some(100_000)].map(|steps| {
            explain(
                classifier,
                data,
                &samples,
                &with(|settings: &mut ExplainSettings| {
                    (settings.baseline, settings.score, settings.steps) = (baseline.clone(), score, steps)
                }),
            )
            .unwrap()
        });
        for (exact, fine) in exact.iter().map(numbers).zip(fine.iter().map(numbers)) {
            let size = 1.0 + f64::from(fine.attributions.iter().map(|value| value.abs()).sum::<f32>());
            assert!(
                exact.exact && !fine.exact && exact.completeness_gap < 1e-5 * size && exact.crossings == fine.crossings
            );
            assert_close(&exact.attributions, &wide(&fine.attributions), 2e-4 * size);
        }
    }
}

#[test]
fn exact_integrals_match_very_fine_quadrature() {
    let (data, model) = trained(Builtin::Spiral);
    assert_exact_matches_quadrature(model.network(), &data, Baseline::Mean);
    for name in ["leaky_relu.legacy", "clip.default", "residual_concat.legacy", "prelu.default"] {
        let model = load_model(&fixture(&format!("onnx/{name}.onnx"))).unwrap();
        assert_exact_matches_quadrature(
            model.network(),
            &lattice(4, 3, 9.0),
            Baseline::Given(Matrix::new(4, vec![3.0, 1.0, 8.0, 2.5]).unwrap()),
        );
    }
}

#[test]
fn a_candle_module_is_explained_and_its_faulty_gradients_are_caught() {
    let data = Dataset::new(Matrix::new(4, vec![0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0]).unwrap(), &[1, 2, 2]).unwrap();
    let explained = |module: fn(&Tensor) -> footpoint::candle_core::Result<Tensor>| {
        let classifier = ModuleClassifier::new(module, &[1, 2, 2], &Device::Cpu).unwrap();
        explain(&classifier, &data, &Matrix::new(4, vec![1.0, 2.0, 3.0, 4.0]).unwrap(), &with(logit_from_zero))
    };
    let squares = explained(|x| x.sqr()?.flatten_from(1)?.sum(1)).unwrap().remove(0);
    assert_close(&numbers(&squares).attributions, &[1.0, 4.0, 9.0, 16.0], 1e-4);
    assert!(!warns(&squares, "The attributions do not add up"));
    let faulty: [fn(&Tensor) -> footpoint::candle_core::Result<Tensor>; 3] = [
        |x| x.max_pool2d(2),
        |x| {
            x.flatten_from(1)?.sum(1)?
                + (candle_nn::ops::softmax_last_dim(&x.flatten_from(1)?)?.narrow(1, 3, 1)?.sum(1)? * 9.0)?
        },
        |x| {
            let (x, ones) = (x.flatten_from(1)?, Tensor::ones(4, x.dtype(), x.device())?);
            x.sum(1)? + candle_nn::ops::layer_norm(&x, &ones, &ones, 1e-5)?.narrow(1, 3, 1)?.sum(1)?
        },
    ];
    for module in faulty {
        match explained(module) {
            Ok(rows) => assert_eq!(rows[0].outcome.status(), "failed"),
            refused => assert_fails(refused, &["the gradient is cut or wrong", "max_pool2d"]),
        }
    }
}

#[test]
fn a_row_where_the_model_is_not_finite_gets_no_numbers() {
    let root = Formula(1, |x: &[f64]| vec![0.0, (x[0] + 1.0).sqrt()]);
    assert_eq!(explain_one(&root, &lattice(1, 3, 1.0), &[-2.0], logit_from_zero).outcome.status(), "failed");
}
