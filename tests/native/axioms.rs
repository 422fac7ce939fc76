//! The axioms' checks, and the comparison of baselines.

use footpoint::Matrix;
use footpoint::attribution::{Axiom, Baseline, ExplainSettings, Score, check_axioms, explain};
use footpoint::job::{CompareTask, Comparison, Measure, Output, Request, Task};
use footpoint::report::Format;

use crate::support::*;

/// Each seed draws 24 random networks for each axiom.
#[test]
fn integrated_gradients_keeps_all_six_axioms_on_random_networks() {
    let settings = with(|settings: &mut ExplainSettings| {
        (settings.baseline, settings.score, settings.target) = (Baseline::Zero, Score::Logit, Some(1));
    });
    for seed in 0..20 {
        let method = |network: &footpoint::model::Network, sample: &[f32]| {
            let data = lattice(sample.len() as u32, 2, 3.0);
            Ok(wide(
                &numbers(&explain(network, &data, &Matrix::new(sample.len(), sample.to_vec())?, &settings)?[0])
                    .attributions,
            ))
        };
        let verdicts = check_axioms(method, seed).unwrap();
        assert!(verdicts.len() == 6 && verdicts.iter().all(|verdict| verdict.holds), "{seed}: {verdicts:?}");
    }
}

#[test]
fn the_table_finds_the_known_failures_and_a_method_that_ignores_the_network_breaks_the_rest() {
    let Output::Axioms(table) = run(&[], Request::new("", Task::Axioms(Default::default()))).unwrap() else {
        panic!("not a table")
    };
    let broken = |method: &str| -> Vec<Axiom> {
        let row = table.methods.iter().find(|row| row.method == method).unwrap();
        row.verdicts.iter().filter(|verdict| !verdict.holds).map(|verdict| verdict.axiom).collect()
    };
    assert!(broken("ig").is_empty() && broken("shapley").is_empty());
    assert_eq!(broken("gradient"), [Axiom::Completeness, Axiom::Sensitivity]);
    assert_eq!(broken("perturbation"), [Axiom::Completeness]);
    assert_eq!(broken("path"), [Axiom::Symmetry]);
    assert_eq!(broken("deeplift"), [Axiom::ImplementationInvariance]);
    assert!(broken("lrp").contains(&Axiom::ImplementationInvariance));
    let report = written(&Output::Axioms(table), Format::Html);
    assert!(
        report
            .contains("For min(1, x1 + x2) at (2, 2), the output changes by 1, and the attributions (0, 0) sum to 0.")
    );

    let verdicts = check_axioms(|_, sample| Ok(wide(sample)), 0).unwrap();
    assert!(
        [Axiom::Insensitivity, Axiom::Linearity]
            .iter()
            .all(|&axiom| verdicts.iter().any(|one| one.axiom == axiom && !one.holds))
    );
}

fn compare(
    files: &[NamedFile],
    data: &str,
    change: impl FnOnce(&mut Request, &mut CompareTask),
) -> footpoint::Result<Comparison> {
    let (mut request, mut task) = (Request::new(data, Task::Data), CompareTask::default());
    change(&mut request, &mut task);
    request.task = Task::Compare(task);
    let Output::Comparison(comparison) = run(files, request)? else { panic!("not a comparison") };
    Ok(*comparison)
}

#[test]
fn a_comparison_averages_what_explain_gives_and_says_where_optimal_loses() {
    let comparison = compare(&[], "cancer", |_, task| task.explain.rows = Some(vec![0..=39])).unwrap();
    let estimate =
        |name: &str, measure| comparison.entries.iter().find(|entry| entry.name == name).unwrap().measures[&measure];
    for name in ["optimal", "zero", "uniform"] {
        let results =
            run_explain(&[], "cancer", |_, task| (task.baseline, task.rows) = (name.into(), Some(vec![0..=39])))
                .unwrap();
        let mean = |of: fn(&footpoint::attribution::Attribution) -> f64| {
            results.explanations.iter().map(numbers).map(of).sum::<f64>() / 40.0
        };
        let wanted = [
            mean(|one| one.negative_share),
            mean(|one| (one.baseline_score - 0.5).abs()),
            mean(|one| f64::from(one.crossings > 0)),
        ];
        let found = [Measure::NegativeShare, Measure::Neutrality, Measure::Crossings]
            .map(|measure| estimate(name, measure).mean);
        assert_close(&found, &wanted, 1e-9);
    }
    assert!(estimate("optimal", Measure::Deletion).is_beaten && !estimate("optimal", Measure::NegativeShare).is_beaten);
    assert!(estimate("mean", Measure::Deletion).mean < comparison.chance[&Measure::Deletion]);
    assert!(estimate("optimal", Measure::Agreement).mean > 0.5 && estimate("optimal", Measure::Randomized).mean < 0.5);
    // With one fill for all, every curve has the same two ends.
    let ends = |curve: &[f64]| (curve[0], curve[curve.len() - 1]);
    assert!(
        comparison.entries.iter().all(|entry| ends(&entry.curves.deletion) == ends(&comparison.random_order.deletion))
    );

    let report = written(&Output::Comparison(Box::new(comparison)), Format::Html);
    assert!(report.contains("optimal loses on deletion") && report.contains("filled from the baseline mean"));
}

#[test]
fn localisation_is_measured_against_the_named_truth_and_unsuited_methods_are_left_out() {
    let comparison = compare(&[("t.csv", patients().as_bytes())], "t.csv", |request, task| {
        request.data.options.id = Some("patient".into());
        (task.baselines, task.truth) = (vec!["mean".into()], vec!["dose".into(), "smoker".into()]);
    })
    .unwrap();
    assert_close(&[comparison.chance[&Measure::Localization]], &[2.0 / 3.0], 1e-12);
    assert!(comparison.entries[0].measures[&Measure::Localization].mean > 0.9);

    let images: Vec<f32> = (0..4 * 42).map(|value| (value * 7 % 11) as f32 - 5.0).collect();
    let files = [("m.onnx", &fixture("methods/cnn.onnx")[..]), ("x.npy", &npy_of("(4, 1, 6, 7)", &images))];
    let methods = |names: &str| {
        compare(&files, "x.npy", |request, task| {
            (request.model.file, task.baselines, task.methods) =
                (Some("m.onnx".into()), vec!["zero".into()], vec![names.into()]);
        })
    };
    let all = methods("all").unwrap();
    assert!(all.entries.len() == 7 && all.notes.iter().any(|note| note.text.starts_with("lrp is left out")));
    assert_fails(methods("lrp"), &["no rule for convolution"]);
}

#[test]
fn a_fixed_target_does_not_count_the_other_class_against_the_foot_point() {
    let [own, fixed] = [None, Some("malignant".to_owned())].map(|target| {
        let comparison = compare(&[], "cancer", |_, task| {
            (task.baselines, task.retrain) = (vec!["optimal".into()], Some(0));
            (task.explain.rows, task.explain.target) = (Some(vec![10..=29]), target);
        });
        comparison.unwrap().entries[0].measures[&Measure::NegativeShare].mean
    });
    assert!(own < 0.01 && (own - fixed).abs() < 1e-3, "{own} and {fixed}");
}

#[test]
fn a_comparison_records_its_files_and_its_defaults() {
    let compared = |baseline: &str| {
        compare(&[("b.csv", baseline.as_bytes())], "custom", |_, task| task.baselines = vec!["b.csv".into()]).unwrap()
    };
    let [first, second] = ["x1,x2\n1,2\n", "x1,x2\n1,3\n"].map(compared);
    assert_ne!(first.files_sha256["b.csv"], second.files_sha256["b.csv"]);
    let Task::Compare(task) = first.settings.request.task else { panic!("not a comparison") };
    assert_eq!((task.retrain, task.explain.search.count), (Some(2), Some(2_000)));
}
