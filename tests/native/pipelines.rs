//! Models that take a table's raw columns, against the answers that scripts/make_pipeline_fixtures.py saved.

use serde_json::Value;

use crate::shell::Shell;
use crate::support::*;

const EXPLAIN: &str = "--device cpu explain --data t.csv --model m.onnx";

fn patients() -> String {
    String::from_utf8(fixture("pipelines/patients.csv")).unwrap()
}

/// `m.onnx`, its table `t.csv`, and its framework's answers.
pub fn with_pipeline(name: &str) -> (Shell, Value) {
    let shell = Shell::new();
    shell.write("m.onnx", fixture(&format!("pipelines/{name}.onnx")));
    shell.write("t.csv", patients());
    (shell, serde_json::from_slice(&fixture(&format!("pipelines/{name}.json"))).unwrap())
}

pub fn floats(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

fn explained(shell: &Shell, flags: &str) -> (String, Value) {
    (shell.ok(&format!("{EXPLAIN} {flags} --out x.json")).stderr, shell.json("x.json"))
}

/// Only some columns of the table, in this order.
fn columns(chosen: &[usize]) -> String {
    let cut =
        |line: &str| chosen.iter().map(|&at| line.split(',').nth(at).unwrap()).collect::<Vec<_>>().join(",") + "\n";
    patients().lines().map(cut).collect()
}

#[test]
fn a_raw_table_gets_the_pipelines_own_probabilities_and_slopes() {
    for name in ["selected", "everything", "ordinal", "voting", "embedding", "unnamed"] {
        let (shell, answers) = with_pipeline(name);
        if name == "unnamed" {
            shell.fails(EXPLAIN, "takes 2 columns in the order of its training");
            shell.write("t.csv", columns(&[0, 1]));
        }
        let classes = match name {
            "ordinal" | "embedding" => "--target 1 --against 0",
            _ => "--target survived",
        };
        let result = explained(&shell, &format!("--baseline mean --score logit {classes} --path-points 2")).1;
        let age = result["features"].as_array().unwrap().iter().position(|feature| feature == "age").unwrap();
        for (row, one) in result["explanations"].as_array().unwrap().iter().enumerate() {
            assert_close(&floats(&one["probabilities"]), &floats(&answers["predictions"][row]), 1e-5);
            assert_close(&[floats(&one["path"][1]["gradient"])[age]], &floats(&answers["slopes"][row]), 1e-5);
        }
    }
}

#[test]
fn explanations_are_in_the_tables_columns_with_imputed_values_marked() {
    let (shell, _) = with_pipeline("everything");
    let (log, result) = explained(&shell, "--label outcome --baseline contrast");
    let wanted = ["age", "body mass (kg/m2)", "ward", "smoker", "stage", "1st visit", "dose", "site"];
    assert_eq!(result["columns"], Value::from(wanted));
    assert!(log.contains("The model does not take \"grade\", \"days\""), "{log}");
    assert!(log.contains("categories in 2 cells") && log.contains("\"east\" in row 58 (line 60)"), "{log}");
    for (line, one) in patients().lines().skip(1).zip(result["explanations"].as_array().unwrap()) {
        let (cells, warnings): (Vec<&str>, _) = (line.split(',').collect(), one["warnings"].to_string());
        assert_close(&floats(&one["sample"])[..1], &[cells[0].parse().unwrap()], 1e-5);
        for (column, is_missing) in [(1, cells[1].is_empty()), (3, cells[3].is_empty()), (6, cells[6] == "999.0")] {
            assert_eq!(warnings.contains(wanted[column]), is_missing, "{line}: {warnings}");
        }
        let change = one["score"].as_f64().unwrap() - 0.5;
        assert_close(&[floats(&one["column_attributions"]).iter().sum::<f64>()], &[change], 5e-3);
    }
}

#[test]
fn samples_dropped_rows_and_other_spellings_are_read_as_the_data_is() {
    let (shell, answers) = with_pipeline("everything");
    let agrees = |flags: &str| {
        let rows = explained(&shell, &format!("--baseline mean {flags}")).1["explanations"].as_array().unwrap().clone();
        for one in &rows {
            let row = one["row"].as_u64().unwrap() as usize;
            assert_close(&floats(&one["probabilities"]), &floats(&answers["predictions"][row]), 1e-5);
            assert_eq!(one["warnings"].to_string().contains("body mass"), row.is_multiple_of(9), "row {row}");
        }
        rows.len()
    };
    shell.write("s.csv", columns(&[7, 6, 5, 4, 3, 2, 1, 0]).replace(",,", ",NA,").replace("True", "TRUE"));
    assert_eq!(agrees("--samples s.csv"), 60);
    shell.write("t.csv", patients().replace(',', ";").replace('.', ","));
    assert_eq!(agrees(""), 60);
    shell.write("t.csv", patients().replace(",icu,", ",,"));
    shell.fails(EXPLAIN, "column \"ward\": the value is missing");
    assert_eq!(agrees("--missing drop"), 60 - patients().matches(",icu,").count());
}

#[test]
fn what_the_pipeline_would_refuse_is_refused_with_its_place() {
    let (shell, _) = with_pipeline("selected");
    shell.write("t.csv", patients().replace(",icu,", ",theatre,"));
    shell.fails(EXPLAIN, "column \"ward\": \"theatre\" is none of the categories");
    shell.write("t.csv", columns(&[0, 1]));
    shell.fails(EXPLAIN, "the table lacks \"ward\"");
    shell.write("x.npy", npy_of("(1, 5)", &[0.0; 5]));
    shell.fails("explain --data x.npy --model m.onnx", "give it a table");
    shell.fails(&format!("{EXPLAIN} --mean 1"), "Leave out --mean");
    assert_fails(load_model(&fixture("onnx/refused/forest.onnx")), &["made of trees", "TreeSHAP"]);
}

#[test]
fn the_command_model_describes_a_file_even_if_it_is_refused() {
    let (shell, _) = with_pipeline("everything");
    let says = |text: String, fragments: &[&str]| assert!(fragments.iter().all(|part| text.contains(part)), "{text}");
    says(
        shell.ok("model m.onnx").stdout,
        &[
            "from skl2onnx",
            "\"ward\": string, any × 1",
            "8 columns",
            "if missing, never",
            "2: \"died\", \"survived\"",
            "quadrature",
        ],
    );
    shell.write("m.onnx", fixture("onnx/relu.default.onnx"));
    says(shell.ok("model m.onnx").stdout, &["45 stored numbers", "3, without names", "exact"]);
    shell.ok("--device cpu train --data custom --hidden 3 --epochs 1 --out m.safetensors");
    says(shell.ok("model m.safetensors").stdout, &["trained by footpoint", "13 weights", "exact"]);
    shell.write("m.onnx", fixture("onnx/refused/several.onnx"));
    let refusal = shell.run("model m.onnx");
    assert_eq!(refusal.code, 1);
    says(
        refusal.stdout + &refusal.stderr,
        &["float, 4 × 4", "Tan, CumSum and Floor are not supported", "Python package"],
    );
}
