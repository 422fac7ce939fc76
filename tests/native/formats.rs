//! The files of every released format still open. They are never remade: a new format gets a folder of its own.

use footpoint::report::read_results;
use serde_json::Value;

use crate::shell::Shell;
use crate::support::{assert_close, assert_fails, fixture, numbers, wide};

const INPUTS: &str = "--device cpu explain --data patients.csv --id patient --model model.safetensors";
/// So slow that it could be interrupted.
const INTERRUPTED: &str = "--rows 0-11 --baseline mean --steps 1000000 --out interrupted.json";
const CHECKPOINT: &str = "interrupted.json.partial/checkpoint.json";

fn with_format_1() -> Shell {
    let shell = Shell::new();
    std::fs::create_dir(shell.path("interrupted.json.partial")).unwrap();
    let files = ["patients.csv", "model.safetensors", "result.json", "shard-0.json", "shard-1.json"];
    for name in files.into_iter().chain([CHECKPOINT, "interrupted.json.partial/rows-0"]) {
        shell.write(name, fixture(&format!("format-1/{name}")));
    }
    shell
}

/// Whether every field of `stored` is in `found`, which may have more.
fn holds(found: &Value, stored: &Value) -> bool {
    match (found, stored) {
        (Value::Object(found), Value::Object(stored)) => {
            stored.iter().all(|(key, stored)| found.get(key).is_some_and(|found| holds(found, stored)))
        }
        (Value::Array(found), Value::Array(stored)) => {
            found.len() == stored.len() && found.iter().zip(stored).all(|(found, stored)| holds(found, stored))
        }
        _ => found == stored,
    }
}

fn edit(shell: &Shell, name: &str, from: &str, to: &str) {
    let bytes = shell.read(name);
    let place = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    shell.write(name, [&bytes[..place], to.as_bytes(), &bytes[place + from.len()..]].concat());
}

#[test]
fn a_result_opens_whole_and_its_model_gives_the_same_numbers() {
    let shell = with_format_1();
    let stored = read_results(&shell.read("result.json")).unwrap();
    assert!(holds(
        &serde_json::from_str(&serde_json::to_string(&stored).unwrap()).unwrap(),
        &shell.json("result.json")
    ));
    shell.ok(&format!("{INPUTS} --baseline optimal --rows 0-3 --fix age --path-points 3 --out again.json"));
    let again = read_results(&shell.read("again.json")).unwrap();
    assert_eq!((&again.features, &again.classes, again.explanations.len()), (&stored.features, &stored.classes, 4));
    assert_eq!(again.settings.data_sha256, stored.settings.data_sha256);
    for (again, stored) in again.explanations.iter().zip(&stored.explanations) {
        assert_close(&again.probabilities, &stored.probabilities, 1e-5);
        // The stored foot points lie off the category's simplex, so the numbers are compared from those points.
        let point: Vec<String> = numbers(stored).baseline.iter().map(f32::to_string).collect();
        shell.ok(&format!(
            "{INPUTS} --rows {} --fix age --baseline-point {} --out one.json",
            stored.row,
            point.join(",")
        ));
        let one = read_results(&shell.read("one.json")).unwrap();
        assert_close(&numbers(&one.explanations[0]).attributions[1..], &wide(&numbers(stored).attributions[1..]), 1e-5);
        assert_close(&[numbers(again).baseline[2..].iter().sum::<f32>()], &[1.0], 1e-6);
    }
}

#[test]
fn shards_merge() {
    let shell = with_format_1();
    shell.fails("merge interrupted.json --out merged.json", "its run has not finished");
    shell.ok("merge shard-0.json shard-1.json --out merged.json");
    assert!(holds(&shell.json("merged.json"), &shell.json("result.json")));
}

#[test]
fn a_checkpoint_resumes_under_a_later_version_and_the_result_says_so() {
    let shell = with_format_1();
    edit(&shell, CHECKPOINT, "\"version\":\"0.1.0\"", "\"version\":\"0.0.9\"");
    let kept = shell.read("interrupted.json.partial/rows-0");
    assert!(shell.ok(&format!("{INPUTS} {INTERRUPTED}")).stderr.contains("Resuming after"));
    let written = shell.read("interrupted.json");
    let results = read_results(&written).unwrap();
    assert!(written.windows(kept.len()).any(|window| window == kept));
    assert!(results.explanations.iter().map(|explanation| explanation.row).eq(0..12));
    assert!(results.notes.iter().any(|note| note.is_warning && note.text.contains("took over from 0.0.9")));
}

#[test]
fn a_checkpoint_from_the_earlier_default_says_how_to_resume() {
    let shell = with_format_1();
    edit(&shell, CHECKPOINT, "\"baseline\":\"mean\"", "\"baseline\":\"optimal\"");
    shell.fails(&format!("{INPUTS} {}", INTERRUPTED.replace("--baseline mean", "")), "command with --baseline optimal");
    assert!(shell.path(CHECKPOINT).exists());
}

#[test]
fn contrasts_by_the_earlier_rule_open_whole_and_are_never_mixed_with_new_ones() {
    let shell = with_format_1();
    std::fs::create_dir(shell.path("interrupted.csv.partial")).unwrap();
    let spool = "interrupted.csv.partial/rows-0";
    let files = ["shard-0.json", "shard-1.json", "interrupted.csv.partial/checkpoint.json", spool];
    files.into_iter().for_each(|name| shell.write(name, fixture(&format!("unequal-shares/{name}"))));
    shell.ok("merge shard-0.json shard-1.json --out merged.json");
    assert!(holds(&shell.json("merged.json")["explanations"][0], &shell.json("shard-0.json")["explanations"][0]));
    shell.ok("report merged.json --out report.html");
    let html = String::from_utf8(shell.read("report.html")).unwrap();
    let words = ["not how important a column is", "about as their squares", "least Euclidean length"];
    assert!(words.iter().all(|words| html.contains(words)) && !html.contains("Which columns matter"));

    shell.ok(&format!("{INPUTS} --rows 0-11 --shard 1/2 --out new.json"));
    for command in ["merge", "report"] {
        shell
            .fails(&format!("{command} shard-0.json new.json --out mixed.json"), "contrasts from an earlier footpoint");
    }

    let (kept, rows) = (shell.read(spool), shell.json(files[2])["tally"]["rows"].as_u64().unwrap() as usize);
    for _ in 0..2 {
        shell.fails(&format!("{INPUTS} --steps 1000000 --out interrupted.csv"), "saved as earlier-interrupted.csv");
    }
    let saved = String::from_utf8(shell.read("earlier-interrupted.csv")).unwrap();
    let (header, lines) = saved.split_once('\n').unwrap();
    assert!(header.ends_with(",share") && lines.lines().count() == 3 * rows && kept.starts_with(lines.as_bytes()));
    assert!(shell.read(spool) == lines.as_bytes() && !shell.path("interrupted.csv").exists());
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let shell = with_format_1();
    edit(&shell, "shard-0.json", "\"method\":\"ig\"", "\"method\":\"later\"");
    assert_fails(read_results(&shell.read("shard-0.json")), &["no method \"later\"", "upgrade footpoint"]);
    ["result.json", CHECKPOINT].into_iter().for_each(|name| edit(&shell, name, "\"format\":1", "\"format\":2"));
    assert_fails(read_results(&shell.read("result.json")), &["format 2", "upgrade footpoint"]);
    shell.fails(&format!("{INPUTS} {INTERRUPTED}"), "upgrade footpoint");
    assert!(shell.path(CHECKPOINT).exists());
    edit(&shell, "model.safetensors", "\\\"format\\\":1", "\\\"format\\\":2");
    shell.fails(INPUTS, "upgrade footpoint");
}
