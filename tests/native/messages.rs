//! Messages carry a code and the settings that they name, and flags follow from the settings' declarations.

use footpoint::attribution::Score;
use footpoint::message::{Code, Note};
use footpoint::report::read_results;
use serde_json::json;

use crate::shell::Shell;
use crate::support::*;

#[test]
fn a_result_holds_a_code_beside_each_text_and_the_remedy_as_a_value() {
    let shell = Shell::new();
    let row = |row: usize| format!("{},{},{}\n", row as f32 / 10.0, if row == 9 { 9999 } else { row % 7 }, row >= 30);
    shell.write("t.csv", format!("a,b,label\n{}", (0..60).map(row).collect::<String>()));
    shell.ok("explain --data t.csv --baseline zero --point 900,3 --out x.json");
    let stored = shell.json("x.json");
    let wild = stored["notes"].as_array().unwrap().iter().find(|note| note["code"] == "wild_cells").unwrap();
    assert!(wild["text"].as_str().unwrap().contains("--missing-codes b=9999"), "{wild}");
    let code = json!({"setting": "missing-codes", "value": "b=9999"});
    assert!(
        wild["message"]["remedies"][0].as_array().unwrap().contains(&code) && wild["mentions"][0] == code,
        "{wild}"
    );
    assert_eq!([&stored["kind"], &stored["head"]["type"]], ["table", "classes"]);
    let row = &stored["explanations"][0];
    assert_eq!(row["warning_codes"][0], "outside_range");
    assert_eq!(row["warning_codes"].as_array().unwrap().len(), row["warnings"].as_array().unwrap().len());
    let results = read_results(&shell.read("x.json")).unwrap();
    assert!(results.notes.iter().all(|note| note.code != Code::Unknown) && results.score == Score::Probability);
}

#[test]
fn notes_of_the_first_and_of_a_later_release_open() {
    let read = |note| serde_json::from_value::<Note>(note).unwrap();
    let text = "These classes have fewer than 4 rows, too few to learn or to measure: \"Ada\".";
    assert!(read(json!({"is_warning": true, "text": text})).code.tells_of_single_rows());
    for other in [json!({"is_warning": false, "text": "a"}), json!({"is_warning": false, "text": "a", "code": "new"})] {
        assert_eq!((read(other.clone()).code, read(other).is_warning), (Code::Unknown, false));
    }
}

#[test]
fn a_note_that_was_stored_as_text_gets_its_settings_back() {
    let text = "Add --missing-codes 'b c=9' with --missing drop.";
    let mentions = json!([{"setting": "missing-codes", "value": "'b c=9'"}, {"setting": "missing", "value": "drop"}]);
    let note: Note = serde_json::from_value(json!({"is_warning": true, "text": text, "mentions": mentions})).unwrap();
    let values = Vec::from_iter(note.message.mentions().map(|mention| mention.value.as_deref().unwrap()));
    assert_eq!((values, &*note.message.to_string()), (vec!["b c=9", "drop"], text));
}

/// The fixture lists each command's released flags. A release adds to it, and nothing ever leaves it.
#[test]
fn every_released_flag_is_still_there_with_its_default() {
    let (shell, released) = (Shell::new(), String::from_utf8(fixture("flags.txt")).unwrap());
    for line in released.lines() {
        let (command, flags) = line.split_once(": ").unwrap();
        let help = shell.ok(&format!("{command} --help")).stdout;
        let help = help.replace("[=", " [=").split_whitespace().collect::<Vec<_>>().join(" ") + " ";
        for flag in flags.split(' ') {
            let (flag, default) = flag.split_once('=').unwrap_or((flag, ""));
            let (_, after) = help.split_once(&format!(" {flag} ")).unwrap_or_else(|| panic!("{command} {flag}"));
            let own = after.split(" --").next().unwrap();
            assert!(default.is_empty() || own.contains(&format!("By default it is {default}.")), "{flag} {own}");
        }
    }
}
