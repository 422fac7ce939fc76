//! Odd data, as users really have it.

use footpoint::attribution::{Attribution, Baseline};
use footpoint::job::{Output, Results};
use footpoint::report::{Format, to_text};

use crate::shell::Shell;
use crate::support::*;

/// 400 rows of two even features `a` and `b` from −1 to 1, written as `line` says.
fn table(header: &str, line: impl Fn(f64, f64) -> String) -> String {
    let value = |row: usize, step: f64| 2.0 * (row as f64 * step).fract() - 1.0;
    (1..=400)
        .fold(format!("{header}\n"), |text, row| text + &line(value(row, 0.754_877_7), value(row, 0.569_840_3)) + "\n")
}

fn explained(table: &str) -> footpoint::Result<Results> {
    run_explain(&[("t.csv", table.as_bytes())], "t.csv", |_, task| task.rows = Some(vec![0..=0]))
}

#[test]
fn one_row_or_no_variation_has_no_boundary_and_says_why() {
    assert_fails(explained("a,b,label\n1,2,x\n"), &["at least two classes"]);
    assert_fails(explained(&table("a,label", |a, _| format!("1,{}", a > 0.0))), &["no decision boundary"]);
    let files = [("m.onnx", &fixture("methods/relu.onnx")[..]), ("t.csv", b"a,b,c,d,e\n1,2,3,4,5\n")];
    let from = |baseline: &str| {
        run_explain(&files, "t.csv", |request, task| {
            (request.model.file, task.baseline) = (Some("m.onnx".into()), baseline.into())
        })
    };
    assert_fails(from("optimal"), &["the only row", "this row as --samples"]);
    assert!(numbers(&from("zero").unwrap().explanations[0]).completeness_gap < 1e-5);
}

#[test]
fn one_feature_gets_all_and_a_constant_one_nothing() {
    for (header, constant) in [("a,label", ""), ("a,c,label", "7,")] {
        let results = explained(&table(header, |a, _| format!("{a},{constant}{}", a > 0.2))).unwrap();
        let found = numbers(&results.explanations[0]);
        assert_close(&found.baseline[..1], &[0.2], 0.02);
        assert_close(&found.attributions, &[found.score - 0.5, 0.0][..results.features.len()], 1e-4);
    }
}

#[test]
fn duplicate_columns_are_named() {
    let results = explained(&table("a,b,again,label", |a, b| format!("{a},{b},{a},{}", a + b > 0.0))).unwrap();
    assert!(has_note(&results, "equal in every row: \"a\", \"again\"."));
    assert!(!has_note(&explained(&patients().replace("P-", "")).unwrap(), "equal in every row"));
}

#[test]
fn a_class_of_one_percent_still_has_its_boundary() {
    let results =
        explained(&table("a,b,label", |a, b| format!("{},{b},{}", a + f64::from(a > 0.98), a > 0.98))).unwrap();
    let found = numbers(&results.explanations[0]);
    assert!((0.9..2.0).contains(&found.baseline[0]) && found.crossings == 0, "{found:?}");
}

#[test]
fn huge_and_tiny_units_change_no_attribution() {
    // Powers of two near 1e30 and 1e-30 scale a float exactly.
    let [plain, scaled] = [1.0, 2_f64.powi(100)].map(|unit| {
        let line = |a: f64, b: f64| {
            format!("{:e},{:e},{}", f64::from(a as f32) * unit, f64::from(b as f32) / unit, a + b > 0.0)
        };
        numbers(&explained(&table("a,b,label", line)).unwrap().explanations[0]).clone()
    });
    assert_close(&scaled.attributions, &wide(&plain.attributions), 1e-3);
    assert_close(&[scaled.distance, scaled.baseline_score], &[plain.distance, 0.5], 1e-3);
}

#[test]
fn an_untrained_model_is_called_out() {
    let rows = table("a,b,label", |a, b| format!("{a},{b},{}", (a > 0.0) == (b > 0.0)));
    let results = run_explain(&[("t.csv", rows.as_bytes())], "t.csv", |request, task| {
        (request.model.training.learning_rate, task.baseline) = (Some(1e-12), "mean".into());
    });
    assert!(has_note(&results.unwrap(), "at or near chance"));
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_named_before_any_work() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let (shell, line) = (Shell::new(), "explain --data cancer --out x.json");
    let mut command = shell.command(line);
    // Nothing is read-only to root, and another user may not reach the binary where it is.
    if shell.0.path().metadata().unwrap().uid() == 0 {
        let copy = shell.path("footpoint");
        assert!(std::process::Command::new("cp").arg(command.get_program()).arg(&copy).status().unwrap().success());
        command = std::process::Command::new(copy);
        command.args(line.split(' ')).current_dir(shell.0.path()).uid(65_534);
    }
    let allow = |mode| std::fs::set_permissions(shell.0.path(), std::fs::Permissions::from_mode(mode)).unwrap();
    allow(0o555);
    let output = command.output().unwrap();
    allow(0o755);
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("x.json cannot be written: permission denied") && !message.contains("Trained"),
        "{message}"
    );
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn rows_that_are_named_twice_count_once() {
    let results = run_explain(&[], "custom", |_, task| task.rows = Some(vec![2..=4, 0..=3, 4..=4])).unwrap();
    assert!(results.explanations.iter().map(|one| one.row).eq([2, 3, 4, 0, 1]));
}

#[test]
fn the_plain_gradient_refuses_a_category_column() {
    let results = run_explain(&[("t.csv", patients().as_bytes())], "t.csv", |request, task| {
        (request.data.options.id, task.method) = (Some("patient".into()), "gradient".into())
    });
    assert_fails(results, &["no meaning for the category column \"smoker\""]);
}

#[test]
fn a_loose_search_hides_no_crossing_from_another_baseline() {
    // The probability rises from 0.27 at zero to 0.95.
    let explanation =
        explain_one(&Formula(1, |x: &[f64]| vec![0.0, x[0] - 1.0]), &lattice(1, 9, 4.0), &[4.0], |settings| {
            (settings.baseline, settings.search.tolerance) = (Baseline::Zero, 0.3)
        });
    assert_eq!(numbers(&explanation).crossings, 1);
}

#[test]
fn an_aggregate_report_names_no_rare_class() {
    let table = table("a,b,label", |a, b| format!("{a},{b},c{}", (3.5 * (a + 1.0)) as usize)) + "0,0,porphyria\n";
    let results = run_explain(&[("t.csv", table.as_bytes())], "t.csv", |_, task| task.baseline = "mean".into());
    let output = Output::Explanations(Box::new(results.unwrap()));
    assert_eq!(to_text(&output).lines().filter(|line| line.starts_with("  c")).count(), 7);
    assert!(written(&output, Format::Html).contains("porphyria"));
    assert!(!written(&output, Format::AggregateHtml).contains("porphyria"));
}

#[test]
fn a_loose_boundary_sample_is_not_called_undecided() {
    let results = run_explain(&[], "custom", |_, task| {
        (task.baseline, task.search.tolerance, task.rows) = ("nearest".into(), 0.3, Some(vec![0..=99]))
    });
    let results = results.unwrap();
    let is_loose = |found: &&Attribution| (found.baseline_score - 0.5).abs() > 0.05 && !found.far_from_data;
    let loose: Vec<_> = results.explanations.iter().map(numbers).filter(is_loose).collect();
    assert!(!loose.is_empty() && loose.iter().all(|found| !format!("{:?}", found.reading).contains("undecided")));
}

#[test]
fn holding_every_column_is_not_blamed_on_a_flat_model() {
    let slope = Formula(2, |x: &[f64]| vec![0.0, x[0] + x[1]]);
    let held = explain_one(&slope, &lattice(2, 5, 1.0), &[0.5, 0.5], |settings| settings.fixed = vec![0, 1]);
    assert_eq!((held.outcome.status(), held.warnings.len()), ("no_boundary", 0));
}

#[test]
fn dates_in_an_array_are_called_so() {
    assert_fails(read_data(&[("d.npy", &npy("<M8[D]", false, "(1, 1)", &[0; 8]))], "d.npy", |_| {}), &["dates"]);
}
