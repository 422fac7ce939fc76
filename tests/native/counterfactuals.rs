//! Counterfactuals: rows that could exist, checked against the model.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, Toward, explain};
use footpoint::data::Builtin;
use footpoint::job::Output;
use footpoint::model::Classifier;
use footpoint::report::to_text;

use crate::support::*;

#[test]
fn nine_rows_in_ten_get_a_few_real_values_that_change_the_class() {
    for set in [Builtin::Cancer, Builtin::Cohort] {
        let (data, model) = trained(set);
        let settings = with(|settings: &mut ExplainSettings| {
            (settings.baseline, settings.counterfactuals, settings.fixed) =
                (Baseline::Contrast(Toward::Mean), true, vec![0])
        });
        let (rows, mut changes) = (data.rows(), Vec::new());
        for explanation in explain(model.network(), &data, rows, &settings).unwrap() {
            let Some(other) = explanation.attribution().and_then(|found| found.counterfactual.as_ref()) else {
                continue;
            };
            let logits = model.network().logits(&Matrix::new(rows.columns(), other.point.clone()).unwrap()).unwrap();
            assert_ne!(explanation.predicted, Some(usize::from(logits.row(0)[1] > logits.row(0)[0])));
            let changed: Vec<usize> =
                (0..rows.columns()).filter(|&i| other.point[i] != explanation.sample[i]).collect();
            assert!(changed.iter().all(|&i| i != 0 && rows.rows().any(|row| row[i] == other.point[i])), "{other:?}");
            for group in &data.schema().groups {
                assert_eq!(group.features.iter().map(|&feature| other.point[feature]).sum::<f32>(), 1.0);
            }
            changes.push(changed.len());
        }
        changes.sort_unstable();
        assert!(10 * changes.len() >= 9 * rows.len(), "{set:?}: {} of {}", changes.len(), rows.len());
        assert!(changes[changes.len() / 2] <= 4, "{set:?}: {changes:?}");
    }
}

#[test]
fn a_whole_number_changes_by_the_least_whole_step() {
    // The class changes at a stage of 2.56.
    let model = Formula(2, |x: &[f64]| vec![0.0, x[0] - 2.56 + 0.001 * x[1]]);
    let data = dataset(2, (0..200_u8).flat_map(|row| [f32::from(row % 5), f32::from(row % 7) / 7.0]).collect());
    for (stage, wanted) in [(4.0, 2.0), (0.0, 3.0)] {
        let explanation = explain_one(&model, &data, &[stage, 0.5], |settings| settings.counterfactuals = true);
        assert_eq!(numbers(&explanation).counterfactual.as_ref().unwrap().point, [wanted, 0.5]);
    }
}

#[test]
fn a_summary_says_once_that_counterfactuals_are_about_the_model() {
    let results =
        run_explain(&[], "cancer", |_, task| (task.baseline, task.rows) = ("contrast".into(), Some(vec![5..=9])));
    let text = to_text(&Output::Explanations(Box::new(results.unwrap())));
    let firsts = text.lines().filter(|line| line.starts_with("  With") && line.contains("would predict benign"));
    assert_eq!(firsts.count(), 5, "{text}");
    assert_eq!(text.matches("a statement about the model").count(), 1);
}
