//! The contrast baseline, against closed forms and its definition.

use footpoint::Matrix;
use footpoint::attribution::{Attribution, Baseline, ExplainSettings, Explanation, Score, Toward, explain};
use footpoint::data::{Builtin, Dataset, ReadOptions};
use footpoint::job::Output;
use footpoint::model::Classifier;
use footpoint::report::{Format, read_results, to_text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::shell::Shell;
use crate::support::*;

fn toward(reference: &[f32]) -> Baseline {
    Baseline::Contrast(Toward::Given(Matrix::new(reference.len(), reference.to_vec()).unwrap()))
}

fn contrast(model: &dyn Classifier, data: &Dataset, change: impl FnOnce(&mut ExplainSettings)) -> Vec<Explanation> {
    let mut settings = with(|settings: &mut ExplainSettings| settings.baseline = Baseline::Contrast(Toward::Mean));
    change(&mut settings);
    explain(model, data, data.rows(), &settings).unwrap()
}

fn largest(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap()
}

#[track_caller]
fn assert_on_boundary_in_its_box(explanation: &Explanation, tie: f64) -> &Attribution {
    let found = numbers(explanation);
    let reference = found.reference.as_ref().unwrap();
    assert!((found.baseline_score - tie).abs() <= 1e-4 && found.crossings == 0, "{explanation:?}");
    for ((own, baseline), other) in explanation.sample.iter().zip(&found.baseline).zip(&reference.point) {
        assert!((own.min(*other)..=own.max(*other)).contains(baseline), "{explanation:?}");
    }
    found
}

#[test]
fn a_linear_margin_gives_the_closed_form() {
    let values = || prop::collection::vec(-2.0_f32..2.0, 6);
    let mut runner =
        TestRunner::new_with_rng(Config::with_cases(200), TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let check = |(weights, sample, reference, part): (Vec<f32>, Vec<f32>, Vec<f32>, f64)| {
        let gains: Vec<f64> = (0..6).map(|i| f64::from(weights[i] * (sample[i] - reference[i])).max(0.0)).collect();
        let margin = part * gains.iter().sum::<f64>();
        prop_assume!(margin > 0.05 && (part - 1.0).abs() > 0.02);
        let logit = |x: &[f64]| (0..6).map(|i| f64::from(weights[i]) * (x[i] - f64::from(sample[i]))).sum::<f64>();
        let model = Formula(6, |x: &[f64]| vec![0.0, margin + logit(x)]);
        let data = dataset(6, [sample.clone(), reference.clone()].concat());
        let explanation = explain_one(&model, &data, &sample, |settings| {
            (settings.baseline, settings.score) = (toward(&reference), Score::Logit)
        });
        if part > 1.0 {
            assert_eq!(explanation.outcome.status(), "no_boundary");
            return Ok(());
        }
        let shares = |factor: f64| gains.iter().map(move |gain| (factor * gain).min(1.0));
        let (mut low, mut high) = (0.0, 1e9);
        for _ in 0..100 {
            let middle = f64::midpoint(low, high);
            let gained: f64 = shares(middle).zip(&gains).map(|(share, gain)| share * gain).sum();
            *(if gained > margin { &mut high } else { &mut low }) = middle;
        }
        let found = numbers(&explanation);
        assert_close(&found.reference.as_ref().unwrap().shares, &shares(low).collect::<Vec<_>>(), 2e-3);
        let attributions: Vec<f64> = shares(low).zip(&gains).map(|(share, gain)| share * gain).collect();
        assert_close(&found.attributions, &attributions, 2e-4);
        Ok(())
    };
    runner.run(&(values(), values(), values(), 0.0..1.3), check).unwrap();
}

#[test]
fn a_curved_margin_gives_the_least_shares_of_a_fine_grid() {
    let margin = |x: &[f64]| x[0] * x[0] + 0.5 * x[0] * x[1] + (2.0 * x[1]).exp() - 3.0;
    let (sample, reference) = ([2.0, 1.0], [0.2, -1.0]);
    let at = |shares: [f64; 2]| [0, 1].map(|i| f64::from(sample[i]) + shares[i] * f64::from(reference[i] - sample[i]));
    let grid = (0..1_000_000).map(|cell| [f64::from(cell % 1000) / 999.0, f64::from(cell / 1000) / 999.0]);
    let length = |shares: &[f64; 2]| shares[0].hypot(shares[1]);
    let least = grid.filter(|&shares| margin(&at(shares)) <= 0.0).min_by(|a, b| length(a).total_cmp(&length(b)));
    let model = Formula(2, |x: &[f64]| vec![0.0, margin(x)]);
    let explanation =
        explain_one(&model, &lattice(2, 5, 2.0), &sample, |settings| settings.baseline = toward(&reference));
    let shares = wide(&assert_on_boundary_in_its_box(&explanation, 0.5).reference.as_ref().unwrap().shares);
    assert!(length(&[shares[0], shares[1]]) <= 1.001 * length(&least.unwrap()));
    assert_close(&shares, &least.unwrap(), 0.02);
}

#[test]
fn a_mean_inside_the_rows_own_class_gives_way_to_nearer_rows() {
    // The other class is a ring, whose mean is its centre.
    let (ring, data) = (Formula(2, |x: &[f64]| vec![0.0, x[0].hypot(x[1]) - 2.0]), lattice(2, 12, 3.0));
    let explanation =
        explain_one(&ring, &data, &[0.9, 0.2], |settings| settings.baseline = Baseline::Contrast(Toward::Mean));
    let reference = assert_on_boundary_in_its_box(&explanation, 0.5).reference.as_ref().unwrap();
    let outside = data.rows().rows().filter(|row| row[0].hypot(row[1]) > 2.0).count();
    let rows = reference.nearest.unwrap();
    assert!((1..8).any(|halvings| outside >> halvings == rows), "{rows} of {outside}");
    assert_eq!(reference.name, format!("the mean of the {rows} nearest class 1 rows"));
    for explanation in contrast(&ring, &data, |_| ()) {
        assert_on_boundary_in_its_box(&explanation, 0.5);
    }
}

#[test]
fn a_path_stops_at_a_thin_band_of_the_other_class() {
    let banded = Formula(1, |x: &[f64]| vec![0.0, x[0] - 9.0 * (-((x[0] - 3.0) / 0.15).powi(2)).exp()]);
    let explanation = explain_one(&banded, &lattice(1, 9, 5.0), &[5.0], |settings| settings.baseline = toward(&[-4.0]));
    assert!((3.0..3.3).contains(&assert_on_boundary_in_its_box(&explanation, 0.5).baseline[0]));
}

#[test]
fn every_cancer_row_ends_on_the_threshold_whatever_its_neighbours() {
    let (data, model) = trained(Builtin::Cancer);
    let held = |settings: &mut ExplainSettings| (settings.threshold, settings.fixed) = (Some(0.2), vec![1, 21]);
    let all = contrast(model.network(), &data, held);
    let mut negative = 0.0;
    for explanation in &all {
        let found =
            assert_on_boundary_in_its_box(explanation, if explanation.predicted == Some(1) { 0.2 } else { 0.8 });
        assert!(found.delta[1] == 0.0 && found.attributions[21].is_nan());
        negative += found.negative_share / all.len() as f64;
    }
    assert!(negative < 0.01, "{negative}");
    let alone = explain_one(model.network(), &data, data.rows().row(77), |settings| {
        held(settings);
        settings.baseline = Baseline::Contrast(Toward::Mean);
    });
    assert_eq!(format!("{:?}", alone.outcome), format!("{:?}", all[77].outcome));
}

#[test]
fn a_wild_cell_in_another_row_stays_out_of_the_reference() {
    let (data, model) = trained(Builtin::Cancer);
    let clean = contrast(model.network(), &data, |_| ());
    // A mean texture of 999 makes the model call this benign row malignant.
    let (row, mut values) = (19, data.rows().values().to_vec());
    values[30 * row + 1] = 999.0;
    let wild = contrast(model.network(), &dataset(30, values), |_| ());
    assert_eq!((clean[row].predicted, wild[row].predicted), (Some(0), Some(1)));
    for (clean, wild) in clean.iter().zip(&wild).filter(|(clean, _)| clean.row != row) {
        let [clean, wild] = [clean, wild].map(numbers);
        // All that is lost is one of the 360 values in one mean.
        let [before, after] = [clean, wild].map(|found| &found.reference.as_ref().unwrap().point);
        assert!((before[1] - after[1]).abs() < 0.02 && before[2..] == after[2..]);
        assert_eq!(largest(&clean.attributions), largest(&wild.attributions));
    }
}

#[test]
fn many_classes_follow_the_target_and_the_class_named() {
    // Four classes around the origin of the first two features. The third feature tells against the odd ones.
    let model = Formula(3, |x: &[f64]| vec![x[0], x[1] - 2.0 * x[2], -x[0], -x[1] - 2.0 * x[2]]);
    let data = lattice(3, 8, 2.0);
    let explained = |sample: [f32; 3], target, against| {
        explain_one(&model, &data, &sample, |settings| {
            (settings.baseline, settings.target, settings.against) = (Baseline::Contrast(Toward::Mean), target, against)
        })
    };
    let sample = [1.5, 0.6, -0.1];
    for (target, against, wanted) in [(None, None, (0, 1)), (None, Some(3), (0, 3)), (Some(1), None, (1, 0))] {
        let explanation = explained(sample, target, against);
        let found = assert_on_boundary_in_its_box(&explanation, 0.5);
        assert_eq!((found.target, found.against), wanted);
        assert_eq!(found.reference.as_ref().unwrap().class, Some(wanted.0.max(wanted.1)));
        let sign = if target.is_some() { -1.0 } else { 1.0 };
        assert!(found.attributions.iter().all(|value| sign * value >= 0.0), "{found:?}");
    }
    // The direct way to class 2 runs through class 1, so the path has to go around that.
    let around = explained([1.5, 0.3, 0.1], None, Some(2));
    assert_eq!(assert_on_boundary_in_its_box(&around, 0.5).against, 2);
}

#[test]
fn a_category_moves_as_one_and_still_sums_to_one() {
    let data = Dataset::from_csv(b"dose,site\n0,a\n1,b\n2,c\n3,a\n4,b\n5,c\n", &ReadOptions::default()).unwrap();
    // Both are dose − 3.5, plus 2 at the site c.
    let twins = [[1.0, 0.0, 0.0, 2.0, -3.5], [1.0, 5.0, 5.0, 7.0, -8.5]].map(|weights| {
        let model = Formula(4, move |x: &[f64]| vec![0.0, (0..4).map(|i| weights[i] * x[i]).sum::<f64>() + weights[4]]);
        contrast(&model, &data, |settings| settings.score = Score::Logit).remove(5)
    });
    for found in twins.iter().map(numbers) {
        // The reference has a dose of 4/3 and is never at c, so the gains are 11/3 and 2, toward a margin of 3.5.
        let factor = 3.5 / ((11.0_f64 / 3.0).powi(2) + 4.0);
        assert_close(&found.reference.as_ref().unwrap().shares, &[factor * 11.0 / 3.0, factor * 2.0], 1e-4);
        assert_close(&found.column_attributions, &[factor * 121.0 / 9.0, factor * 4.0], 1e-3);
        assert_close(&[found.baseline[1..].iter().sum::<f32>()], &[1.0], 1e-6);
    }
}

#[test]
fn a_row_that_is_held_out_of_reach_gets_a_reason() {
    let model = Formula(2, |x: &[f64]| vec![0.0, x[0] + 0.5 * x[1]]);
    let explained = |first: f32| {
        explain_one(&model, &lattice(2, 20, 2.0), &[first, 1.0], |settings| {
            (settings.baseline, settings.fixed) = (Baseline::Contrast(Toward::Mean), vec![0])
        })
    };
    // Only the few rows at the very bottom are far enough, and they are not the nearest.
    assert_close(&assert_on_boundary_in_its_box(&explained(0.95), 0.5).baseline, &[0.95, -1.9], 1e-3);
    let outcome = format!("{:?}", explained(1.5).outcome);
    assert!(outcome.starts_with("NoBoundary") && outcome.contains("fixed features held"), "{outcome}");
}

#[test]
fn results_name_the_reference_and_word_it_in_the_users_units() {
    let table = patients();
    let explained = |toward: Option<&str>| {
        let files = [("t.csv", table.as_bytes()), ("r.csv", b"age,dose,smoker\n40,1.5,no\n")];
        run_explain(&files, "t.csv", |request, task| {
            request.data.options.id = Some("patient".into());
            (task.baseline, task.toward, task.rows) = ("contrast".into(), toward.map(Into::into), Some(vec![2..=2]));
        })
    };
    let results = explained(None).unwrap();
    let dose = numbers(&results.explanations[0]).reference.as_ref().unwrap().point[1];
    let well: Vec<f32> = table
        .lines()
        .filter(|line| line.ends_with("well"))
        .map(|line| line.split(',').nth(2).unwrap().parse().unwrap())
        .collect();
    assert!((dose - well.iter().sum::<f32>() / well.len() as f32).abs() < 0.1);
    let output = Output::Explanations(Box::new(results));
    let text = to_text(&output);
    assert!(text.starts_with("The baseline contrast answers: Which of this row's own values"), "{text}");
    assert!(text.contains(&format!("dose 7.4, against {dose:.2} in a typical \"well\" row: 100% of the")), "{text}");
    assert!(written(&output, Format::Csv).lines().next().unwrap().ends_with("note,reference_name,reference,share"));
    assert!(written(&output, Format::Html).contains("The reference was a typical \"well\" row for 1 row."));
    assert!(
        read_results(written(&output, Format::Json).as_bytes()).unwrap().explanations[0]
            .attribution()
            .unwrap()
            .reference
            .is_some()
    );

    for (toward, name, dose) in
        [("0", "row 0", 0.0), ("zero", "a row of zeros", 0.0), ("r.csv", "the given reference", 1.5)]
    {
        let results = explained(Some(toward)).unwrap();
        let reference = numbers(&results.explanations[0]).reference.clone().unwrap();
        assert_eq!((reference.name.as_str(), reference.point[1]), (name, dose));
    }
    let nearest = explained(Some("nearest:5")).unwrap();
    assert!(numbers(&nearest.explanations[0]).reference.as_ref().unwrap().name.contains("the 5 nearest \"well\" rows"));
    assert!(!has_note(&nearest, "walks"));
    assert_fails(explained(Some("blur")), &["--toward blur is for images"]);
    assert_fails(explained(Some("neerest")), &["--toward takes mean, nearest"]);
    assert_fails(explained(Some("500")), &["--toward: there is no row 500"]);
}

#[test]
fn a_lone_image_is_sent_to_the_contrast_and_set_against_its_blur() {
    let shell = Shell::new();
    shell.ok("train --data shapes --size 600 --epochs 8 --out m.safetensors");
    let image = Builtin::Shapes.load(0).unwrap().rows().row(1).to_vec();
    shell.write("one.npy", npy_of("(1, 1, 8, 8)", &image));
    shell.fails("explain --data one.npy --model m.safetensors", "Use --baseline contrast");
    shell.ok("explain --data one.npy --model m.safetensors --baseline contrast --out r.json");
    let results = read_results(&shell.read("r.json")).unwrap();
    let found = assert_on_boundary_in_its_box(&results.explanations[0], 0.5);
    assert_eq!(found.reference.as_ref().unwrap().name, "the sample blurred by 5 pixels");
    assert!(image[largest(&found.attributions)] > 0.2, "the largest attribution is off the shape");
    let length = found.delta.iter().map(|&delta| f64::from(delta).powi(2)).sum::<f64>().sqrt();
    assert!(length > 0.1 && (found.distance - length).abs() < 1e-5, "{} {length}", found.distance);
}

#[test]
fn shards_merge_to_the_whole_run() {
    let shell = Shell::new();
    shell.ok("--device cpu train --data cohort --size 300 --out m.safetensors");
    let run = "--device cpu explain --data cohort --size 300 --model m.safetensors --baseline contrast";
    (0..3).for_each(|index| drop(shell.ok(&format!("{run} --shard {index}/3 --out {index}.json"))));
    for ending in ["json", "csv", "npz"] {
        shell.ok(&format!("merge 0.json 1.json 2.json --out merged.{ending}"));
        shell.ok(&format!("{run} --out whole.{ending}"));
    }
    assert!(
        ["json", "csv"]
            .iter()
            .all(|ending| shell.read(&format!("merged.{ending}")) == shell.read(&format!("whole.{ending}")))
    );
    shell.ok(&format!("{run} --toward nearest --shard 2/3 --out 2.json"));
    shell.fails("merge 0.json 1.json 2.json --out mixed.json", "toward is not given in one");
}

#[test]
fn only_a_users_table_without_a_named_baseline_is_pointed_to_the_contrast() {
    let shell = Shell::new();
    shell.write("t.csv", patients());
    let pointers =
        |flags: &str| shell.ok(&format!("explain --rows 0-2 {flags}")).stderr.matches("--baseline contrast").count();
    assert_eq!(pointers("--data t.csv --id patient"), 1);
    assert_eq!(pointers("--data t.csv --id patient --baseline optimal"), 0);
    assert_eq!(pointers("--data custom"), 0);
    shell.fails("explain --data custom --toward mean", "--toward is the reference of --baseline contrast");
}
