//! The sets with known answers, and how the baselines do on them.

use footpoint::job::{CompareTask, Comparison, Measure, Output, Request, Task};

use crate::support::*;

fn compared(data: &str, baselines: &[&str]) -> Comparison {
    let task = with(|task: &mut CompareTask| {
        task.baselines = baselines.iter().map(|&name| name.into()).collect();
        task.skip = vec![Measure::Instability, Measure::Agreement, Measure::Randomized];
        task.explain.steps = data.starts_with("shapes").then_some(32);
    });
    let Output::Comparison(comparison) = run(&[], Request::new(data, Task::Compare(task))).unwrap() else { panic!() };
    *comparison
}

fn means<const N: usize>(comparison: &Comparison, measure: Measure) -> [f64; N] {
    std::array::from_fn(|entry| comparison.entries[entry].measures[&measure].mean)
}

#[test]
fn the_cohorts_outcome_follows_its_true_terms() {
    let data = read_data(&[], "cohort", |_| ()).unwrap();
    let (truth, feature) = (data.truth.unwrap(), |name: &str| data.schema.features.iter().position(|own| own == name));
    assert_eq!((data.rows.len(), data.schema.groups.len(), &data.classes[0][..]), (1_500, 3, "died"));
    let (creatinine, noise) = (feature("creatinine").unwrap(), feature("noise_1").unwrap());
    let mean = data.rows.rows().map(|row| row[creatinine]).sum::<f32>() / 1_500.0;
    for (row, terms) in data.rows.rows().zip(truth.rows()) {
        assert!((terms[creatinine] - 1.8 * (row[creatinine] - mean)).abs() < 1e-3 && terms[noise] == 0.0);
    }
    let risks: Vec<(f32, bool)> =
        truth.rows().zip(&data.labels).map(|(terms, &label)| (terms.iter().sum(), label == 0)).collect();
    let odds = |low: f32| {
        let near = || risks.iter().filter(|(risk, _)| (low..low + 1.0).contains(risk));
        near().filter(|(_, died)| *died).count() as f32 / near().filter(|(_, died)| !died).count() as f32
    };
    assert!(((odds(2.0) / odds(0.0)).ln() - 2.0).abs() < 0.6);
}

#[test]
fn each_shape_lies_on_its_true_pixels() {
    for (name, count, signal) in [("shapes", 4.0, 0.325), ("shapes-fixed", 8.0, 0.09 / 2.0)] {
        let data = read_data(&[], name, |_| ()).unwrap();
        let truth = data.truth.unwrap();
        assert!(truth.rows().all(|mask| mask.iter().sum::<f32>() == count));
        let mean_where = |wanted: f32| {
            let values = || data.rows.values().iter().zip(truth.values()).filter(|(_, mask)| **mask == wanted);
            values().map(|(value, _)| value).sum::<f32>() / values().count() as f32
        };
        assert_close(&[mean_where(1.0), mean_where(0.0)], &[signal, 0.0], 0.002);
    }
}

#[test]
fn on_the_cohort_the_contrast_finds_the_reasons_that_the_foot_point_misses() {
    let comparison = compared("cohort", &["contrast", "mean", "optimal"]);
    let [contrast, mean, optimal] = means(&comparison, Measure::TopReason);
    assert!(contrast >= mean - 0.1 && contrast > optimal + 0.2, "{contrast} {mean} {optimal}");
    assert!(means::<1>(&comparison, Measure::Protective)[0] <= 0.02);
    assert!(means::<1>(&comparison, Measure::NegativeShare)[0] <= 0.01);
}

#[test]
fn on_cancer_the_contrast_deletes_nearly_as_well_as_the_mean() {
    let [contrast, mean] = means(&compared("cancer", &["contrast", "mean"]), Measure::Deletion);
    assert!(contrast <= mean + 0.1, "{contrast} {mean}");
}

#[test]
fn the_contrast_finds_a_moving_shape() {
    let comparison = compared("shapes", &["contrast"]);
    assert!(means::<1>(&comparison, Measure::Precision)[0] >= 0.5);
    assert!(means::<1>(&comparison, Measure::NegativeShare)[0] <= 0.01);
    assert_eq!(comparison.chance[&Measure::Precision], 4.0 / 64.0);
}

#[test]
fn the_contrast_keeps_one_sign_through_a_pooled_network() {
    let shell = crate::shell::Shell::new();
    shell.write("m.safetensors", fixture("../../www/models/brain-compact.safetensors"));
    shell.ok(
        "explain --data brain --size 200 --model m.safetensors --baseline contrast --steps 32 --rows 0-5 --out x.json",
    );
    let results = footpoint::report::read_results(&shell.read("x.json")).unwrap();
    let shares: Vec<f64> = results.explanations.iter().map(|one| numbers(one).negative_share).collect();
    assert!(shares.iter().sum::<f64>() / 6.0 < 0.01, "{shares:?}");
}
