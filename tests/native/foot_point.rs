//! The optimal baseline against closed forms, and against the exact boundary.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, explain};
use footpoint::data::{Builtin, Dataset, Metric};
use footpoint::model::Classifier;

use crate::support::*;

fn euclidean(settings: &mut ExplainSettings) {
    settings.metric = Some(Metric::Euclidean);
}

fn plane() -> impl Classifier {
    Formula(3, |x: &[f64]| vec![0.0, x[0] + 2.0 * x[1] - 2.0 * x[2] - 1.0])
}

#[test]
fn on_a_hyperplane_it_is_the_orthogonal_projection() {
    let explanation = explain_one(&plane(), &lattice(3, 5, 4.0), &[2.0, 3.0, -1.0], euclidean);
    let numbers = numbers(&explanation);
    assert_close(&numbers.baseline, &[1.0, 1.0, 1.0], 1e-4);
    assert_close(&[numbers.distance, numbers.baseline_score, numbers.negative_share], &[3.0, 0.5, 0.0], 1e-4);
    assert!(numbers.angle.unwrap() < 0.05 && numbers.crossings == 0 && (numbers.target, numbers.against) == (1, 0));
    // Each share is the squared weight's.
    assert_close(&numbers.attributions, &[1.0, 4.0, 4.0].map(|square| square / 9.0 * (numbers.score - 0.5)), 1e-4);
}

#[test]
fn on_a_sphere_it_lies_on_the_radius_from_inside_and_outside() {
    let (sphere, data) =
        (Formula(3, |x: &[f64]| vec![0.0, x.iter().map(|x| x * x).sum::<f64>() - 9.0]), lattice(3, 7, 5.0));
    for sample in [[2.0, -4.0, 4.0], [0.5, -1.0, 1.0]] {
        assert_close(&numbers(&explain_one(&sphere, &data, &sample, euclidean)).baseline, &[1.0, -2.0, 2.0], 5e-3);
    }
    let centre = explain_one(&sphere, &data, &[0.0; 3], euclidean);
    assert_close(&[numbers(&centre).distance], &[3.0], 1e-3);
    assert!(warns(&centre, "The gradient is zero"));
}

#[test]
fn at_a_corner_it_is_the_corner() {
    let octant = Formula(4, |x: &[f64]| vec![0.0, 3.0 * (x[0] - 1.0).min(2.0 * x[1] - 1.0).min(x[2])]);
    assert_close(
        &numbers(&explain_one(&octant, &lattice(4, 5, 4.0), &[-1.0, -3.0, -0.5, 2.0], euclidean)).baseline,
        &[1.0, 0.5, 0.0, 2.0],
        2e-3,
    );
}

#[test]
fn a_corner_that_the_ray_only_grazes_is_not_passed_over() {
    // A thin wedge with its tip at (3, 0) opens up and to the right. The ray along x1 touches it there, and meets a wall at 3.6.
    let wedge = |x: &[f64]| (x[1] - 0.5 * (x[0] - 3.0)).min(2.0 * (x[0] - 3.0) - x[1]);
    let model = Formula(2, |x: &[f64]| vec![0.0, wedge(x).max(x[0] - 3.6)]);
    assert_close(
        &numbers(&explain_one(&model, &lattice(2, 17, 4.0), &[0.0, 0.0], euclidean)).baseline,
        &[3.0, 0.0],
        5e-3,
    );
}

#[test]
fn it_stops_at_the_datas_range() {
    // Without the range it would be (−2.5, 4.5).
    let line = Formula(2, |x: &[f64]| vec![0.0, x[0] + x[1] - 2.0]);
    assert_close(
        &numbers(&explain_one(&line, &lattice(2, 9, 4.0), &[-4.0, 3.0], euclidean)).baseline,
        &[-2.0, 4.0],
        1e-4,
    );
}

#[test]
fn a_sample_outside_the_range_or_on_the_boundary_is_flagged() {
    let (line, data) = (Formula(2, |x: &[f64]| vec![0.0, x[0] - 1.0]), lattice(2, 9, 4.0));
    let outside = explain_one(&line, &data, &[3.0, 7.0], euclidean);
    assert_close(&numbers(&outside).baseline, &[1.0, 4.0], 1e-4);
    assert!(warns(&outside, "The sample lies outside the data's range: in \"x2\""));
    let undecided = explain_one(&line, &data, &[1.0, 2.0], euclidean);
    assert_eq!(
        (&numbers(&undecided).baseline[..], &numbers(&undecided).attributions[..]),
        (&[1.0, 2.0][..], &[0.0; 2][..])
    );
    assert!(warns(&undecided, "The sample lies on the boundary"));
}

#[test]
fn a_constant_feature_stays_put() {
    let rows = lattice(2, 9, 4.0).rows().rows().flat_map(|row| [row[0], row[1], 0.1]).collect();
    let explanation = explain_one(&plane(), &dataset(3, rows), &[2.2, 2.0, 0.1], |_| {});
    assert_close(&numbers(&explanation).baseline, &[1.2, 0.0, 0.1], 1e-4);
    assert_eq!(numbers(&explanation).delta[2], 0.0);
}

#[test]
fn the_standardized_metric_ignores_units() {
    let (data, settings) = (Builtin::Three.load(0).unwrap(), footpoint::train::TrainSettings::default());
    let (classes, labels) = data.labels().unwrap();
    // Powers of two, near 1e-30 and 1e30, change no digit.
    let [plain, small, large] = [0, -100, 100].map(|exponent| {
        let rows = data.rows().rows().flat_map(|row| [row[0], row[1] * 2_f32.powi(exponent), row[2]]).collect();
        let data =
            dataset(3, rows).with_labels(&labels.iter().map(|&label| &classes[label]).collect::<Vec<_>>()).unwrap();
        let (model, _) = footpoint::train::train(&data, &settings, 0, &footpoint::candle_core::Device::Cpu).unwrap();
        numbers(&explain_one(model.network(), &data, data.rows().row(3), |_| {})).attributions.clone()
    });
    assert_close(&small, &wide(&plain), 1e-5);
    assert_close(&large, &wide(&plain), 1e-5);
}

/// 40 rows whose two features rise together.
fn correlated() -> Dataset {
    dataset(
        2,
        (0..40)
            .flat_map(|row| [row as f32 - 20.0, 2.0 * (row as f32 - 20.0) + (row * 17 % 40) as f32 - 20.0])
            .collect(),
    )
}

#[test]
fn mahalanobis_moves_correlated_features_together() {
    let explanation = explain_one(&Formula(2, |x: &[f64]| vec![0.0, x[0]]), &correlated(), &[6.0, 10.0], |settings| {
        settings.metric = Some(Metric::Mahalanobis)
    });
    // The regression of x2 on x1, under sklearn.covariance.ledoit_wolf of the standardised rows.
    assert_close(&numbers(&explanation).baseline, &[0.0, 10.0 - 6.0 * 1.8547], 1e-3);
    assert!(numbers(&explanation).angle.unwrap() < 0.1);
}

#[test]
fn mahalanobis_keeps_to_the_range_and_to_fixed_features() {
    let line = Formula(2, |x: &[f64]| vec![0.0, x[0]]);
    let baseline = |sample: [f32; 2], fixed: Vec<usize>| {
        numbers(&explain_one(&line, &correlated(), &sample, |settings| {
            (settings.metric, settings.fixed) = (Some(Metric::Mahalanobis), fixed)
        }))
        .baseline
        .clone()
    };
    assert_close(&baseline([15.0, -50.0], vec![]), &[0.0, -60.0], 1e-3);
    assert_close(&baseline([6.0, 10.0], vec![1]), &[0.0, 10.0], 1e-3);
}

#[test]
fn a_threshold_moves_the_boundary_and_the_prediction() {
    let (line, data) = (Formula(2, |x: &[f64]| vec![0.0, x[0]]), lattice(2, 9, 4.0));
    for (sample, target, score) in [([-0.5, 1.0], 1, 0.2), ([-3.0, 1.0], 0, 0.8)] {
        let explanation = explain_one(&line, &data, &sample, |settings| settings.threshold = Some(0.2));
        let numbers = numbers(&explanation);
        assert_close(&numbers.baseline, &[0.25_f64.ln(), 1.0], 1e-4);
        assert_close(
            &[numbers.baseline_score, explanation.probabilities[1]],
            &[score, 1.0 / (1.0 + f64::from(-sample[0]).exp())],
            1e-5,
        );
        assert_close(&numbers.attributions, &[numbers.score - score, 0.0], 1e-4);
        assert_eq!((numbers.target, explanation.predicted), (target, Some(target)));
    }
}

#[test]
fn a_fixed_feature_is_not_assessed_and_can_put_the_boundary_out_of_reach() {
    let fixing = |fixed: &[usize]| {
        explain_one(&plane(), &lattice(3, 5, 4.0), &[2.0, 3.0, -1.0], |settings| settings.fixed = fixed.to_vec())
    };
    let explanation = fixing(&[1]);
    assert_close(&numbers(&explanation).baseline, &[0.2, 3.0, 2.6], 1e-4);
    assert!(numbers(&explanation).attributions[1].is_nan() && numbers(&explanation).completeness_gap < 1e-4);
    assert_eq!(serde_json::to_value(&explanation).unwrap()["attributions"][1], serde_json::Value::Null);
    for fixed in [&[1, 2][..], &[0, 1, 2]] {
        let stuck = serde_json::to_value(fixing(fixed)).unwrap();
        assert!(stuck["status"] == "no_boundary" && stuck["reason"].is_string() && stuck.get("attributions").is_none());
    }
}

#[test]
fn with_many_classes_it_finds_the_nearest_class_and_not_the_runner_up() {
    let model = Formula(2, |x: &[f64]| vec![0.0, 0.1 * (x[0] - 3.0), 10.0 * (x[1] - 1.0)]);
    let against = |class| explain_one(&model, &lattice(2, 9, 4.0), &[0.0, 0.0], |settings| settings.against = class);
    assert_eq!(numbers(&against(None)).against, 2);
    assert_close(&numbers(&against(None)).baseline, &[0.0, 1.0], 1e-4);
    assert_close(&numbers(&against(Some(1))).baseline, &[3.0, 0.0], 1e-3);
    assert_eq!(against(Some(0)).outcome.status(), "skipped");
}

#[test]
fn a_named_class_ties_for_the_top() {
    // Class 2 covers the tie of the others below x2 = 1, so the nearest place where they tie on top is (2, 1).
    let covered = Formula(2, |x: &[f64]| vec![0.0, 5.0 * (x[0] - 2.0), 2.0 * (x[0] - 2.0) + 5.0 * (1.0 - x[1])]);
    let explanation = explain_one(&covered, &lattice(2, 9, 4.0), &[-3.0, 0.0], |settings| settings.against = Some(1));
    assert_close(&numbers(&explanation).baseline, &[2.0, 1.0], 0.01);

    let island = Formula(2, |x: &[f64]| vec![0.0, x[0] - 3.0, 2.0 * (1.0 - x[0] * x[0] - x[1] * x[1])]);
    let explanation = explain_one(&island, &lattice(2, 9, 4.0), &[-3.0, 0.0], |settings| settings.against = Some(1));
    assert_close(&numbers(&explanation).baseline, &[3.0, 0.0], 1e-3);
    assert!(warns(&explanation, "A third class lies between") && numbers(&explanation).crossings == 2);

    let bands = Formula(2, |x: &[f64]| vec![-4.0 * (x[0] + 1.0), 0.0, 4.0 * (x[0] - 1.0)]);
    assert_eq!(
        explain_one(&bands, &lattice(2, 9, 4.0), &[-3.0, 0.0], |settings| settings.against = Some(2)).outcome.status(),
        "no_boundary"
    );
}

#[test]
fn a_named_tie_is_found_from_its_far_side_too() {
    // Class 0 wins on two bands. Class 2 covers the first tie with class 1, and the second is met from class 1's side.
    let model = Formula(2, |x: &[f64]| vec![0.0, 1.0 - (x[0] - 1.0).powi(2), 3.0 - 12.0 * x[0] * x[0]]);
    let explanation = explain_one(&model, &lattice(2, 17, 4.0), &[-3.0, 1.0], |settings| settings.against = Some(1));
    assert_close(&numbers(&explanation).baseline, &[2.0, 1.0], 0.03);
    assert_close(&[numbers(&explanation).baseline_score], &[0.5], 1e-4);
}

#[test]
fn a_target_that_does_not_border_the_predicted_class_is_met_at_its_own_boundary() {
    let bands = Formula(2, |x: &[f64]| vec![-4.0 * (x[0] + 1.0), 0.0, 4.0 * (x[0] - 1.0)]);
    let explanation = explain_one(&bands, &lattice(2, 9, 4.0), &[-3.0, 0.5], |settings| settings.target = Some(2));
    assert_close(&numbers(&explanation).baseline, &[1.0, 0.5], 1e-3);
    assert!(numbers(&explanation).against == 1 && warns(&explanation, "A third class lies between"));
}

#[test]
fn a_target_that_is_not_predicted_turns_the_signs() {
    let explanation =
        explain_one(&plane(), &lattice(3, 5, 4.0), &[2.0, 3.0, -1.0], |settings| settings.target = Some(0));
    assert_close(&numbers(&explanation).baseline, &[1.0, 1.0, 1.0], 1e-4);
    assert!(numbers(&explanation).attributions.iter().all(|&value| value < 0.0) && numbers(&explanation).against == 1);
    assert!(!warns(&explanation, "The gradient turns"));
}

#[test]
fn a_baseline_far_from_real_rows_comes_with_the_nearest_sample() {
    // The rows lie along the diagonal, and the projection leaves it.
    let data = dataset(2, (-100..=100).flat_map(|step| [step as f32 / 25.0; 2]).collect());
    let explanation = explain_one(&Formula(2, |x: &[f64]| vec![0.0, x[0]]), &data, &[3.0, 3.0], euclidean);
    let numbers = numbers(&explanation);
    assert_close(&[numbers.remoteness.unwrap()], &[37.5], 0.1);
    assert!(numbers.far_from_data && warns(&explanation, "The baseline is far from real rows"));
    assert_close(&numbers.nearest.as_ref().unwrap().baseline, &[0.0, 0.0], 0.01);
}

#[test]
fn the_general_method_is_within_a_hundredth_of_the_exact_distance() {
    for set in [Builtin::Custom, Builtin::Spiral] {
        let (data, model) = trained(set);
        let samples = Matrix::new(2, data.rows().values()[..2_000].to_vec()).unwrap();
        let explained = |baseline: Baseline, exact_boundary: bool| {
            let settings = with(|settings: &mut ExplainSettings| {
                (settings.baseline, settings.exact_boundary, settings.metric) =
                    (baseline, exact_boundary, Some(Metric::Euclidean))
            });
            explain(model.network(), &data, &samples, &settings)
                .unwrap()
                .iter()
                .map(|one| numbers(one).clone())
                .collect::<Vec<_>>()
        };
        let (exact, general, nearest) = (
            explained(Baseline::Optimal, true),
            explained(Baseline::Optimal, false),
            explained(Baseline::Nearest, false),
        );
        let close =
            exact.iter().zip(&general).filter(|(exact, general)| general.distance <= 1.01 * exact.distance).count();
        assert!(close >= 990, "{set:?}: {close} of 1,000");
        for ((exact, general), nearest) in exact.iter().zip(&general).zip(&nearest) {
            assert!(exact.distance <= general.distance + 2e-4, "{set:?}: the exact point is beaten");
            // A walk may stop just short of the boundary.
            assert!(general.distance <= nearest.distance + 0.02, "{set:?}: the nearest sample is nearer");
            assert!([exact, general].iter().all(|one| one.crossings == 0 && (one.baseline_score - 0.5).abs() <= 1e-4));
        }
    }
}

#[test]
fn a_boundary_that_is_almost_as_near_in_another_direction_is_a_warning() {
    // The class ends at x = 1 and at y = 1. The third feature keeps the exact method out.
    let corner = Formula(3, |x: &[f64]| vec![0.0, 5.0 * (1.0 - x[0].max(x[1]))]);
    let at = |sample: [f32; 3]| explain_one(&corner, &lattice(3, 9, 2.0), &sample, |_| {});
    let tied = at([0.0, -0.005, 0.0]);
    assert_close(&numbers(&tied).baseline, &[1.0, -0.005, 0.0], 1e-3);
    assert!(warns(&tied, "Another boundary point is almost as near: it is 0.5% farther"), "{:?}", tied.warnings);
    assert!(!warns(&at([0.0, -0.2, 0.0]), "Another boundary point"));
}
