//! Results in words, tables and reports.

use footpoint::job::{Output, Results};
use footpoint::report::{Format, to_text};

use crate::support::*;

fn explain(table: &str, fixed: &[&str]) -> Results {
    run_explain(&[("t.csv", table.as_bytes())], "t.csv", |request, task| {
        request.data.options.id = Some("patient".into());
        task.fixed = fixed.iter().map(|&name| name.into()).collect();
    })
    .unwrap()
}

fn output(results: Results) -> Output {
    Output::Explanations(Box::new(results))
}

#[test]
fn the_reading_gives_direction_percentile_and_counterfactual_in_the_users_units() {
    let results = explain(&patients(), &["age", "smoker"]);
    // A non-smoker with a dose of 7.4, which is 1.4 above the rule's threshold and above 88 of the 120 doses.
    let numbers = numbers(&results.explanations[2]);
    assert_close(&numbers.baseline[1..2], &[6.0], 0.3);
    let reading = numbers.reading.as_ref().unwrap();
    assert!(reading.summary.starts_with("Predicted ill with probability"), "{reading:?}");
    assert!(
        reading.features[0]
            .starts_with("The model is sensitive to dose, here 7.4 (74th percentile): higher pushes toward ill (100%"),
        "{reading:?}"
    );
    let dose = numbers.counterfactual.as_ref().unwrap().point[1];
    // The highest dose that is ordinary among the well is their 90th percentile, with the smokers' lower doses among them.
    assert_close(&[dose], &[5.25], 0.15);
    let sentence = format!("With dose {dose} (now 7.4), the model would predict well, with probability");
    assert!(reading.counterfactual.as_ref().unwrap().starts_with(&sentence), "{reading:?}");
}

#[test]
fn a_fractional_category_is_never_worded() {
    for table in [patients(), patients().replace(",yes,", ",1,").replace(",no,", ",0,")] {
        let results = explain(&table, &[]);
        let blended = results
            .explanations
            .iter()
            .map(numbers)
            .filter(|numbers| numbers.baseline[2..].iter().any(|value| value.fract() != 0.0));
        assert!(blended.clone().count() > 50);
        for numbers in blended {
            let reading = numbers.reading.as_ref().unwrap();
            assert!(numbers.counterfactual.as_ref().unwrap().point[2..].iter().all(|value| value.fract() == 0.0));
            assert!(
                reading
                    .features
                    .iter()
                    .all(|sentence| !sentence.starts_with("smoker") || !sentence.contains("baseline")),
                "{reading:?}"
            );
        }
    }
}

#[test]
fn a_fixed_feature_is_shown_as_not_assessed() {
    let mut results = explain(&patients(), &["age"]);
    results.explanations.truncate(1);
    let output = output(results);
    for text in [to_text(&output), written(&output, Format::Csv), written(&output, Format::Html)] {
        assert!(text.contains("not assessed"));
    }
    assert!(written(&output, Format::Csv).lines().nth(1).unwrap().contains(",age,30.0,30.0,0.0,,,"));
}

#[test]
fn the_csv_is_tidy_and_holds_the_same_numbers() {
    let results = explain(&patients(), &[]);
    let text = written(&output(results.clone()), Format::Csv);
    let lines: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(lines.len(), 120 * 3);
    assert_eq!(
        ["row", "id", "feature", "sample"].map(|field| lines[11][field].as_str()),
        ["3", "P-003", "smoker", "yes"]
    );
    assert_eq!(
        lines[11]["attributions"].parse::<f32>().unwrap(),
        numbers(&results.explanations[3]).column_attributions[2]
    );
}

#[test]
fn a_users_text_stays_text() {
    let table = patients()
        .replace("age", "<script>alert(1)</script>")
        .replace("dose", "=SUM(A1)")
        .replace("P-000", "@cmd")
        .replace("well", "<b>&\u{1b}[2J");
    let output = output(explain(&table, &[]));
    let (html, csv) = (written(&output, Format::Html), written(&output, Format::Csv));
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script>alert") && !html.contains("<b>"));
    assert!(csv.contains(",'=SUM(A1),") && csv.contains(",'@cmd,") && !csv.contains(",=SUM"));
    assert!(!to_text(&output).contains('\u{1b}'));
}

#[test]
fn the_report_is_self_contained_and_its_aggregate_form_holds_no_row() {
    let output = output(explain(&patients().replace("P-000,30,0,", "P-000,30,0.4321,"), &[]));
    let (full, aggregate) = (written(&output, Format::Html), written(&output, Format::AggregateHtml));
    for part in ["P-000", "0.4321", "One dot for each", "From the baseline's score"] {
        assert!(full.contains(part) && !aggregate.contains(part), "{part}");
    }
    for html in [&full, &aggregate] {
        assert!(
            ["bootstrap intervals", "Pushes toward", "arXiv:2503.19813", "Save as SVG"]
                .iter()
                .all(|part| html.contains(part))
        );
        assert!(!html.contains("src=") && !html.contains("href=\"http"));
    }
}

#[test]
fn a_bootstrap_interval_is_about_two_standard_errors_either_way() {
    let results =
        run_explain(&[], "custom", |_, task| (task.baseline, task.target) = ("zero".into(), Some("1".into()))).unwrap();
    let values: Vec<f64> = results.explanations.iter().map(|one| numbers(one).attributions[0].abs().into()).collect();
    let mean = values.iter().sum::<f64>() / 2_000.0;
    let error = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()).sqrt() / 2_000.0;
    let text = to_text(&output(results));
    let cells: Vec<&str> =
        text.lines().find(|line| line.trim_start().starts_with("x1")).unwrap().split_whitespace().collect();
    assert_close(
        &[1, 2, 4].map(|cell| cells[cell].parse::<f64>().unwrap()),
        &[mean, mean - 1.96 * error, mean + 1.96 * error],
        0.3 * error,
    );
}

#[test]
fn a_rows_own_values_are_read_out_as_they_were_written() {
    let row = |index: usize| format!("{},{}.25,{}\n", 1169 + 7 * index, 12_345 + index % 9, index / 20);
    let table = format!("amount,balance,label\n{}", (0..40).map(row).collect::<String>());
    for baseline in ["mean", "optimal", "contrast"] {
        let results = run_explain(&[("t.csv", table.as_bytes())], "t.csv", |_, task| {
            (task.baseline, task.rows) = (baseline.into(), Some(vec![0..=0]))
        });
        let results = results.unwrap();
        assert!(numbers(&results.explanations[0]).reading.as_ref().unwrap().features[0].contains("1169"));
        assert!(to_text(&output(results)).contains("12345.25"));
    }
}
