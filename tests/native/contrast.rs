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

pub fn largest(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap()
}

#[track_caller]
pub fn assert_on_boundary_in_its_box(explanation: &Explanation, tie: f64) -> &Attribution {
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
        let found = numbers(&explanation);
        // The shares of the smallest gains taper, and the others make up for that.
        let full_from = 0.05 * gains.iter().sum::<f64>() / 6.0;
        let tapered: f64 = gains.iter().filter(|&&gain| gain < full_from).sum();
        assert_close(&found.attributions, &Vec::from_iter(gains.iter().map(|gain| part * gain)), 2e-4 + tapered);
        let opposing = (0..6).map(|i| part * f64::from(weights[i] * (sample[i] - reference[i])).min(0.0));
        assert_close(&found.opposing, &Vec::from_iter(opposing), 2e-3);
        if tapered == 0.0 {
            let shares = Vec::from_iter(gains.iter().map(|&gain| if gain > 0.0 { part } else { 0.0 }));
            assert_close(&found.reference.as_ref().unwrap().shares, &shares, 2e-3);
        }
        Ok(())
    };
    runner.run(&(values(), values(), values(), 0.0..1.3), check).unwrap();
}

#[test]
fn many_small_reasons_keep_their_size_beside_a_large_one() {
    let model = Formula(101, |x: &[f64]| vec![0.0, x[0] + 0.02 * x[1..].iter().sum::<f64>()]);
    let data = dataset(101, [[1.0; 101], [-1.0; 101]].concat());
    let found = contrast(&model, &data, |settings| settings.score = Score::Logit).remove(0);
    assert_close(&numbers(&found).attributions, &[&[1.0][..], &[0.02; 100]].concat(), 1e-3);
}

#[test]
fn a_curved_margin_is_met_with_one_share_and_what_opposes_is_its_integral() {
    // The last column's first step toward the reference helps, though its whole way hinders.
    let terms = |x: [f64; 4]| [x[0] * x[0], (2.0 * x[1]).exp(), x[2].powi(3), x[3] * x[3]];
    let margin = |x: [f64; 4]| terms(x).iter().sum::<f64>() - 6.0;
    let (sample, reference) = ([2.0, 1.0, 0.5, 0.5], [0.2, -1.0, 1.0, -1.0]);
    let at = |share: f64| [2.0 - 1.8 * share, 1.0 - 2.0 * share, 0.5, 0.5];
    let share = (0..100_000).map(|step| f64::from(step) / 1e5).find(|&share| margin(at(share)) <= 0.0).unwrap();
    let model = Formula(4, |x: &[f64]| vec![0.0, margin(x.try_into().unwrap())]);
    let explanation =
        explain_one(&model, &lattice(4, 3, 2.0), &sample, |settings| settings.baseline = toward(&reference));
    let found = assert_on_boundary_in_its_box(&explanation, 0.5);
    assert_close(&found.reference.as_ref().unwrap().shares, &[share, share, 0.0, 0.0], 1e-4);
    let [own, other] = [sample, reference].map(|x| terms(x.map(f64::from)));
    let scale = (found.score - 0.5) / (own[0] - other[0] + own[1] - other[1]);
    assert_close(&found.opposing, &[0.0, 0.0, -0.875 * scale, -0.75 * scale], 1e-4);
}

#[test]
fn a_reference_in_the_rows_own_class_is_named_as_the_problem() {
    let model = Formula(2, |x: &[f64]| vec![0.0, x[0] + x[1]]);
    let explained = |reference: [f32; 2]| {
        explain_one(&model, &lattice(2, 5, 2.0), &[1.0, 1.0], |settings| settings.baseline = toward(&reference))
    };
    let outcome = format!("{:?}", explained([0.5, 0.2]).outcome);
    assert!(outcome.contains("in the row's own class: the model calls the given reference class 1 too"), "{outcome}");
    assert!(warns(&explained([-1.5, 2.0]), "The reference is in the row's own class"));
    assert!(explained([-1.5, 1.0]).warnings.is_empty());
}

#[test]
fn the_default_reference_is_the_mean_only_where_that_is_like_a_row() {
    // The first class has two clusters, whose mean is in that class too.
    let model = Formula(2, |x: &[f64]| vec![0.0, x[1]]);
    let blob = |[across, up]: [f32; 2]| {
        (0..1_500).flat_map(move |at| [across + (at as f32 * 12.9898).sin(), up + (at as f32 * 78.233).sin()])
    };
    let data = dataset(2, [[-4.0, -2.0], [4.0, -2.0], [3.0, 2.0]].into_iter().flat_map(blob).collect());
    let reference = |sample: [f32; 2], baseline: Baseline| {
        numbers(&explain_one(&model, &data, &sample, |settings| settings.baseline = baseline))
            .reference
            .clone()
            .unwrap()
    };
    let point = reference([3.0, 2.0], Baseline::default()).point;
    assert!(
        point[0] > 0.0 && data.rows().rows().any(|row| (row[0] - point[0]).hypot(row[1] - point[1]) < 0.3),
        "{point:?}"
    );
    assert_close(&reference([3.0, 2.0], Baseline::Contrast(Toward::Mean)).point, &[0.0, -2.0], 0.05);
    assert_eq!(reference([4.0, -2.0], Baseline::default()).name, "a typical row predicted as class 1");
}

#[test]
fn grades_and_repeated_visits_leave_the_mean_as_the_reference() {
    let wave = |at: usize| (at as f32 * 12.9898).sin() * 43_758.545 % 1.0;
    let graded = dataset(2, (0..600).flat_map(|row| [wave(row), [0.0, 1.0, 4.0][row % 3]]).collect());
    let visits = dataset(8, (0..4_000).map(|at| wave(at / 40 * 8 + at % 8) + 0.01 * wave(at)).collect());
    for data in [graded, visits] {
        let model = Formula(data.rows().columns(), |x: &[f64]| vec![0.0, x[0]]);
        let found = contrast(&model, &data, |settings| settings.baseline = Baseline::default());
        assert!(found.iter().all(|one| numbers(one).reference.as_ref().unwrap().nearest.is_none()));
    }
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
    assert_eq!(reference.name, format!("the mean of the {rows} nearest rows predicted as class 1"));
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
        assert!(found.opposing.iter().all(|value| sign * value <= 0.0), "{found:?}");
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
        let share = 3.5 / (11.0 / 3.0 + 2.0);
        assert_close(&found.reference.as_ref().unwrap().shares, &[share; 2], 1e-4);
        assert_close(&found.column_attributions, &[share * 11.0 / 3.0, share * 2.0], 1e-3);
        assert!(found.negative_share == 0.0 && found.column_opposing == [0.0; 2]);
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
    assert!(
        text.contains(&format!("dose 7.4, against {dose:.2} in a typical row predicted as \"well\": 100% of the")),
        "{text}"
    );
    assert!(
        written(&output, Format::Csv).lines().next().unwrap().ends_with("note,reference_name,reference,share,opposing")
    );
    assert!(
        written(&output, Format::Html).contains("The reference was a typical row predicted as \"well\" for 1 row.")
    );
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
    assert!(
        numbers(&nearest.explanations[0])
            .reference
            .as_ref()
            .unwrap()
            .name
            .contains("the 5 nearest rows predicted as \"well\"")
    );
    assert!(!has_note(&nearest, "walks"));
    assert_fails(explained(Some("blur")), &["--toward blur is for images"]);
    assert_fails(explained(Some("neerest")), &["--toward takes mean, nearest"]);
    assert_fails(explained(Some("500")), &["--toward: there is no row 500"]);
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
fn the_contrast_is_the_default_of_the_library_and_of_every_command() {
    assert_eq!(ExplainSettings::default().baseline, Baseline::Contrast(Toward::MeanOrBlur));
    let shell = Shell::new();
    for (line, place) in [
        ("explain --rows 0", "/settings/request/task/explain/baseline"),
        ("map --row 0", "/results/settings/request/task/explain/baseline"),
        ("compare --methods ig --rows 0-3 --retrain 0", "/entries/0/baseline"),
        ("report", "/request/task/report/explain/baseline"),
    ] {
        shell.ok(&format!("{line} --data custom --size 200 --out x.json"));
        assert_eq!(shell.json("x.json").pointer(place).unwrap(), "contrast", "{line}");
    }
    shell.fails(
        "explain --data custom --baseline optimal --toward mean",
        "--toward is the reference of --baseline contrast",
    );
}

#[test]
fn what_opposes_is_in_the_words_the_table_and_the_figure() {
    let shell = Shell::new();
    let line = "explain --data cohort --rows 4";
    ["json", "csv", "html"].into_iter().for_each(|ending| drop(shell.ok(&format!("{line} --out x.{ending}"))));
    let results = read_results(&shell.read("x.json")).unwrap();
    let found = numbers(&results.explanations[0]);
    // This patient has never smoked, which truly lowers the risk.
    let smoking = results.columns.iter().position(|name| name == "smoking").unwrap();
    let never = results.features.iter().position(|name| name == "smoking=never").unwrap();
    let size = found.column_opposing[smoking];
    assert!(size < -0.005 && found.opposing[never] == size && found.column_attributions[smoking] == 0.0);
    assert!(found.opposing.iter().all(|&value| value <= 0.0));
    let [csv, html] = ["x.csv", "x.html"].map(|name| String::from_utf8(shell.read(name)).unwrap());
    assert!(csv.lines().any(|line| line.contains(",smoking,") && line.ends_with(&format!(",{size:?}"))), "{csv}");
    assert!(html.contains("For survived: no part of the sum") && html.contains("it argues for survived instead"));
    let text = shell.ok(line).stdout;
    assert!(text.split_once("For survived, and no part of that sum:").unwrap().1.contains("smoking"), "{text}");
}
