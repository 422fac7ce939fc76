//! The pipeline as a whole.

use footpoint::data::{Builtin, Metric, Missing};
use footpoint::job::{ExplainTask, Job, MapTask, Output, Request, Step, Task};
use footpoint::{Limits, Stage};

use crate::support::*;

#[test]
fn cancer_is_learnt_and_every_row_is_explained_from_the_nearest_sample() {
    let results = run_explain(&[], "cancer", |_, task| task.baseline = "nearest".into()).unwrap();
    assert!(results.settings.training.as_ref().unwrap().holdout.as_ref().unwrap().accuracy() >= 0.95);
    assert_eq!((results.explanations.len(), results.classes.join(" ")), (569, "benign malignant".into()));
    for numbers in results.explanations.iter().map(numbers) {
        assert!((numbers.baseline_score - 0.5).abs() <= 0.001);
        assert_close(&[numbers.attributions.iter().sum::<f32>()], &[numbers.score - numbers.baseline_score], 1e-5);
    }
}

#[test]
fn raw_units_do_not_hide_a_baseline_that_is_far_from_real_rows() {
    let results =
        run_explain(&[], "cancer", |_, task| (task.metric, task.rows) = (Some(Metric::Euclidean), Some(vec![0..=0])))
            .unwrap();
    let numbers = numbers(&results.explanations[0]);
    let in_deviations =
        numbers.delta.iter().zip(&results.deviations).map(|(delta, deviation)| (delta / deviation).abs());
    assert!(in_deviations.fold(0.0, f32::max) > 8.0 && numbers.far_from_data, "{:?}", numbers.remoteness);
}

#[test]
fn the_generators_follow_their_recipes() {
    for (set, rows, features) in [(Builtin::Custom, 2_000, 2), (Builtin::Three, 2_000, 3), (Builtin::Spiral, 20_000, 2)]
    {
        let data = set.load(4).unwrap();
        assert_eq!(
            (data.rows().len(), data.rows().columns(), data.labels().unwrap().1.iter().sum::<usize>()),
            (rows, features, rows / 2)
        );
        assert!(data.rows() == set.load(4).unwrap().rows() && data.rows() != set.load(5).unwrap().rows());
    }
    // With θ = 3π√u and r = 2θ + 1.5π, the mean of r² is 32.25π², and the noise adds 2.
    let square =
        Builtin::Spiral.load(4).unwrap().rows().values().iter().map(|&value| f64::from(value).powi(2)).sum::<f64>()
            / 20_000.0;
    assert_close(&[square], &[32.25 * std::f64::consts::PI.powi(2) + 2.0], 4.0);
}

#[test]
fn a_saved_model_gives_the_same_explanations_and_a_newer_format_asks_for_an_upgrade() {
    let Output::Model(trained) = run(&[], Request::new("three", Task::Train)).unwrap() else { panic!("not a model") };
    let [fresh, loaded] = [None, Some("m.safetensors".to_owned())].map(|file| {
        run_explain(&[("m.safetensors", &trained.file)], "three", |request, task| {
            (request.model.file, task.rows) = (file, Some(vec![0..=9]))
        })
        .unwrap()
    });
    assert_eq!(fresh.explanations, loaded.explanations);
    assert_eq!(
        (fresh.settings.model_sha256, fresh.settings.data_sha256),
        (loaded.settings.model_sha256, loaded.settings.data_sha256)
    );
    let mut newer = trained.file;
    let version = newer.windows(10).position(|bytes| bytes == br#"format\":1"#).unwrap() + 9;
    newer[version] = b'2';
    assert_fails(load_model(&newer), &["format 2", "upgrade"]);
}

#[test]
fn a_rows_result_does_not_depend_on_the_other_rows() {
    let [all, one] =
        [0..=60, 41..=41].map(|rows| run_explain(&[], "cancer", |_, task| task.rows = Some(vec![rows])).unwrap());
    assert_eq!(all.explanations[41], one.explanations[0]);
}

#[test]
fn a_results_settings_repeat_it() {
    let results = run_explain(&[], "three", |request, task| {
        (request.seed, request.threshold, task.rows) = (5, Some(0.3), Some(vec![2..=4]))
    })
    .unwrap();
    let stored = serde_json::to_value(&results).unwrap();
    let Output::Explanations(again) =
        run(&[], serde_json::from_value(stored["settings"]["request"].clone()).unwrap()).unwrap()
    else {
        panic!("not explanations")
    };
    assert_eq!(serde_json::to_value(&again).unwrap(), stored);
}

#[test]
fn a_job_advances_in_steps_and_a_second_row_reuses_the_model_and_the_search() {
    let workspace = workspace(&[], Limits::NATIVE);
    let job_for = |row| {
        Job::new(
            &workspace,
            Request::new(
                "custom",
                Task::Explain(with(|task: &mut ExplainTask| {
                    (task.baseline, task.rows) = ("optimal".into(), Some(vec![row..=row]))
                })),
            ),
        )
    };
    let stages = |mut job: Job| {
        let mut stages = Vec::new();
        loop {
            match job.step().unwrap() {
                Step::Progress(progress) => stages.push(progress.stage),
                Step::Done(_) => return stages,
                _ => {}
            }
        }
    };
    // A job that is dropped half-way leaves nothing behind.
    job_for(0).step().unwrap();
    let mut first = stages(job_for(0));
    assert!(first.len() > 10);
    first.dedup();
    assert_eq!(first, [Stage::Training, Stage::Predicting, Stage::Searching, Stage::Explaining]);
    assert_eq!(stages(job_for(1)), [Stage::Explaining]);
}

#[test]
fn one_class_or_no_labels_cannot_be_trained_on() {
    let train = |text: &str| run(&[("t.csv", text.as_bytes())], Request::new("t.csv", Task::Train));
    assert_fails(train("a,label\n1,x\n2,x\n"), &["t.csv", "every row has the label \"x\""]);
    assert_fails(train("a,b\n1,2\n2,3\n"), &["--label"]);
}

#[test]
fn samples_and_baselines_are_matched_by_column_name() {
    let (table, samples, baseline) =
        (patients(), "SMOKER;remark;Dose;age\nyes;new;7,5;44\n", "dose,smoker,age\n1,no,50\n");
    let explain = |samples: &str| {
        run_explain(
            &[("t.csv", table.as_bytes()), ("s.csv", samples.as_bytes()), ("b.csv", baseline.as_bytes())],
            "t.csv",
            |request, task| {
                request.data.options.id = Some("patient".into());
                (task.samples, task.baseline) = (Some("s.csv".into()), "b.csv".into());
            },
        )
    };
    let results = explain(samples).unwrap();
    let numbers = numbers(&results.explanations[0]);
    assert_eq!(
        (&results.explanations[0].sample[..], &numbers.baseline[..]),
        (&[44.0, 7.5, 0.0, 1.0][..], &[50.0, 1.0, 1.0, 0.0][..])
    );
    assert_eq!(results.columns, ["age", "dose", "smoker"]);
    assert_eq!(numbers.column_attributions[2], numbers.attributions[2] + numbers.attributions[3]);
    assert_fails(explain("age,smoker\n44,yes\n"), &["s.csv", "lacks \"dose\""]);
    assert_fails(explain("age,dose,smoker\n44,1,often\n"), &["\"often\" is none of the categories \"no\", \"yes\""]);
}

#[test]
fn rows_keep_their_numbers_and_ids_when_others_are_dropped_or_filled() {
    let table = patients().replace("P-001,37,", "P-001,NA,");
    let explain = |missing, rows| {
        run_explain(&[("t.csv", table.as_bytes())], "t.csv", |request, task| {
            (request.data.options.id, request.data.options.missing, task.rows) =
                (Some("patient".into()), missing, Some(vec![rows]));
        })
    };
    let dropped = explain(Missing::Drop, 0..=2).unwrap();
    assert_eq!(
        dropped.explanations.iter().map(|one| (one.row, one.id.as_deref().unwrap())).collect::<Vec<_>>(),
        [(0, "P-000"), (2, "P-002")]
    );
    assert_fails(explain(Missing::Drop, 1..=1), &["row 1 was left out"]);
    assert_fails(explain(Missing::Drop, 0..=120), &["no row 120", "0 to 119"]);
    assert!(warns(
        &explain(Missing::Fill, 1..=1).unwrap().explanations[0],
        "Missing values were filled in: the attribution of \"age\""
    ));
}

#[test]
fn a_slice_passes_through_the_sample_and_its_baseline_which_lies_on_the_exact_boundary() {
    let task = with(|task: &mut MapTask| (task.explain.rows, task.regions) = (Some(vec![7..=7]), true));
    let Output::Map(map) = run(&[], Request::new("cancer", Task::Map(task))).unwrap() else { panic!("not a map") };
    let (path, results) = (map.path.unwrap(), map.results.as_ref().unwrap());
    let (explanation, input) = (&results.explanations[0], |[u, v]: [f32; 2], feature: usize| {
        map.origin[feature] + f64::from(u) * map.directions[0][feature] + f64::from(v) * map.directions[1][feature]
    });
    for (at, row) in [(path.sample, &explanation.sample), (path.baseline.unwrap(), &numbers(explanation).baseline)] {
        (0..30).for_each(|feature| assert_close(&[input(at, feature) / f64::from(row[feature])], &[1.0], 1e-5));
    }
    let passes_origin =
        |[a, b]: &[[f64; 2]; 2]| a[1] * b[1] <= 0.0 && (a[0] + (b[0] - a[0]) * a[1] / (a[1] - b[1])).abs() < 1e-4;
    assert!(map.segments.iter().flatten().any(passes_origin));
    // The linear regions tile the square.
    let area = |polygon: &Vec<[f64; 2]>| {
        polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs()
            / 2.0
    };
    assert_close(&[map.regions.iter().map(area).sum::<f64>()], &[(map.extent[0].1 - map.extent[0].0).powi(2)], 1e-6);
}
