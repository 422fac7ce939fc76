//! The sets with known answers, and how the baselines do on them.

use footpoint::job::{CompareTask, Comparison, Measure, Output, Request, Task};

use crate::contrast::largest;
use crate::support::*;

fn compared(data: &str, baselines: &[&str]) -> Comparison {
    let task = with(|task: &mut CompareTask| {
        task.baselines = baselines.iter().map(|&name| name.into()).collect();
        task.skip = vec![Measure::Instability, Measure::Agreement, Measure::Randomized];
        task.explain.steps = ["shapes", "heartbeats"].contains(&data).then_some(32);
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
fn on_the_cohort_the_contrasts_sizes_are_true() {
    let terms = read_data(&[], "cohort", |_| ()).unwrap().truth.unwrap();
    let results =
        run_explain(&[], "cohort", |_, task| (task.baseline, task.readings) = ("contrast".into(), false)).unwrap();
    let column =
        |feature: usize| results.columns.iter().position(|name| results.features[feature].starts_with(name)).unwrap();
    let (dying, surviving): (Vec<_>, Vec<_>) = results.explanations.iter().partition(|one| one.predicted == Some(0));
    let usual = |feature| surviving.iter().map(|one| terms.row(one.row)[feature]).sum::<f32>() / surviving.len() as f32;
    let usual = Vec::from_iter((0..terms.columns()).map(usual));
    let shares = |values: &[f32]| {
        let total: f32 = values.iter().map(|value| value.max(0.0)).sum();
        Vec::from_iter(values.iter().map(|value| value.max(0.0) / total))
    };
    let (mut wrong, mut excess) = (0.0, 0.0);
    for one in &dying {
        let mut truth = vec![0.0; results.columns.len()];
        (0..terms.columns()).for_each(|at| truth[column(at)] += terms.row(one.row)[at] - usual[at]);
        let [own, truth] = [&numbers(one).column_attributions, &truth].map(|values| shares(values));
        wrong += own.iter().zip(&truth).map(|(a, b)| (a - b).abs()).sum::<f32>() / 2.0 / dying.len() as f32;
        excess += (own[largest(&own)] - truth[largest(&truth)]) / dying.len() as f32;
    }
    assert!(wrong <= 0.15 && excess.abs() <= 0.03, "{wrong} {excess}");
}

#[test]
fn on_unaligned_heartbeats_the_contrast_finds_the_segment_that_differs() {
    let data = read_data(&[], "heartbeats", |_| ()).unwrap();
    let truth = data.truth.unwrap();
    let height = |class: usize, is_true: f32| {
        let strips = data.rows.rows().zip(truth.rows()).skip(class).step_by(2);
        let values =
            Vec::from_iter(strips.flat_map(|(row, mask)| row.iter().zip(mask)).filter(|(_, mask)| **mask == is_true));
        values.iter().map(|(value, _)| **value).sum::<f32>() / values.len() as f32
    };
    assert_close(&[height(1, 1.0) - height(0, 1.0), height(1, 0.0) - height(0, 0.0)], &[0.114, 0.0], 0.003);
    let [contrast, mean] = means(&compared("heartbeats", &["contrast", "mean"]), Measure::Localization);
    assert!(contrast >= 0.65 && mean < 0.3, "{contrast} {mean}");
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
