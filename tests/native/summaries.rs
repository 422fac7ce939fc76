//! `footpoint report`: its statistics against closed forms and fresh draws, and its files.

use serde_json::Value;

use crate::shell::Shell;
use crate::support::{assert_close, npy, npy_of, npz, patients};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn named<'a>(all: &'a Value, key: &str, name: &str) -> &'a Value {
    list(all).iter().find(|one| one[key] == name).unwrap_or_else(|| panic!("no {name} in {all}"))
}

fn report(shell: &Shell, flags: &str) -> Value {
    shell.ok(&format!("report {flags} --out report.json"));
    shell.json("report.json")
}

fn text(shell: &Shell, name: &str) -> String {
    String::from_utf8(shell.read(name)).unwrap()
}

/// With its standard error.
fn mean(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let values: Vec<f64> = values.collect();
    let (count, sum) = (values.len() as f64, values.iter().sum::<f64>());
    let squares: f64 = values.iter().map(|value| (value - sum / count).powi(2)).sum();
    [sum / count, (squares / (count - 1.0) / count).sqrt()]
}

#[track_caller]
fn assert_normal_interval(found: &Value, key: &str, [mean, error]: [f64; 2]) {
    assert_close(&[number(&found[key])], &[mean], 1e-6);
    let ends = [number(&found["low"]), number(&found["high"])];
    assert_close(&ends, &[mean - 1.96 * error, mean + 1.96 * error], 0.4 * error);
}

/// The patients with a ward and a fold, neither of which tells the diagnosis, and a model of their other columns.
fn wards() -> Shell {
    let (shell, table) = (Shell::new(), patients());
    let line = |(index, line): (usize, &str)| match index {
        0 => format!("{line},ward,fold\n"),
        1..=3 => format!("{line},leprosy,{}\n", index % 2),
        _ => format!("{line},{},{}\n", ["east", "west", "north"][index / 7 % 3], index % 2),
    };
    shell.write("t.csv", String::from_iter(table.lines().enumerate().map(line)));
    shell.ok("train --data t.csv --id patient --ignore ward,fold --out m0.safetensors");
    shell
}

const WARDS: &str = "--data t.csv --id patient --model m0.safetensors";

#[test]
fn importance_and_differences_are_the_rows_means_with_their_standard_errors() {
    let shell = Shell::new();
    shell.ok("explain --data cohort --baseline zero --out rows.json");
    let (rows, found) = (shell.json("rows.json"), report(&shell, "--data cohort --baseline zero --by sex,age"));
    let male = list(&rows["features"]).iter().position(|name| name == "sex=male").unwrap();
    let magnitudes = |column: usize, is_in: &dyn Fn(&Value) -> bool| {
        let rows = list(&rows["explanations"]).iter().filter(|row| is_in(row));
        mean(rows.map(|row| number(&row["column_attributions"][column]).abs()))
    };
    let difference = |[a, b]: [[f64; 2]; 2]| [a[0] - b[0], a[1].hypot(b[1])];
    for (column, name) in list(&rows["columns"]).iter().map(|name| name.as_str().unwrap()).enumerate() {
        assert_normal_interval(
            named(&found["importance"], "column", name),
            "mean_absolute",
            magnitudes(column, &|_| true),
        );
        let of_sex = [0.0, 1.0].map(|value| magnitudes(column, &|row| row["sample"][male] == value));
        let women = named(&found["subgroups"][0]["groups"], "name", "female");
        assert_normal_interval(named(&women["differences"], "column", name), "difference", difference(of_sex));
        let of_marks = [false, true].map(|is| magnitudes(column, &|row| (row["label"] == row["predicted"]) == is));
        let wrong = named(&found["right_and_wrong"]["groups"], "name", "wrong");
        assert_close(
            &[number(&named(&wrong["differences"], "column", name)["difference"])],
            &[difference(of_marks)[0]],
            1e-6,
        );
    }
    assert!(list(&found["importance"]).is_sorted_by_key(|one| -number(&one["mean_absolute"])));
    let thirds = list(&found["subgroups"][1]["groups"]).iter().map(|group| number(&group["rows"]));
    assert_close(&Vec::from_iter(thirds), &[500.0; 3], 50.0);
    let right = list(&rows["explanations"]).iter().filter(|row| row["label"] == row["predicted"]).count();
    assert_eq!(found["trust"]["accuracy"], right as f64 / 1_500.0);
    // Saved results give the same numbers as a run.
    assert_eq!(report(&shell, "rows.json --by sex,age")["subgroups"], found["subgroups"]);
}

#[test]
fn summaries_start_from_the_mean_and_single_rows_from_their_contrast() {
    let shell = wards();
    let of_mean = report(&shell, &format!("{WARDS} --baseline mean --by ward"));
    shell.ok(&format!("explain {WARDS} --out rows.json"));
    for flags in [WARDS, "rows.json --data t.csv"] {
        let found = report(&shell, &format!("{flags} --by ward"));
        for part in ["importance", "dependence", "subgroups", "by_class"] {
            assert_eq!(found[part], of_mean[part], "{part}");
        }
        assert!(found["summaries_from"] == "mean" && found["explanations"][0]["reference"]["class"].is_u64());
        assert!(found["methods"].as_str().unwrap().contains("subgroups, the baseline was the mean of the data"));
    }
    shell.ok(&format!("report {WARDS} --out out"));
    for line in text(&shell, "out/contents.txt")
        .lines()
        .filter(|line| line.contains(".svg: ") && !line.starts_with("calibration") && !line.contains("-risk.svg"))
    {
        let basis = if line.starts_with("row-") { "the row's own contrast." } else { "the data's mean." };
        assert!(line.ends_with(basis), "{line}");
    }
    assert!(
        shell.ok(&format!("explain {WARDS}")).stdout.starts_with("Summaries of many rows start from the data's mean")
    );

    // A row without a contrast still counts, and a wild cell does not move the mean.
    let held = report(&shell, &format!("{WARDS} --fix dose"));
    assert!(!list(&held["trust"]["unexplained"]).is_empty());
    assert_eq!(held["importance"], report(&shell, &format!("{WARDS} --fix dose --baseline mean"))["importance"]);
    shell.write("t.csv", text(&shell, "t.csv").replace("P-001,37,3.7", "P-001,37,9999"));
    shell.ok(&format!("explain {WARDS} --rows 0 --out one.json"));
    assert_close(&[number(&shell.json("one.json")["explanations"][0]["from_mean"]["baseline"][1])], &[5.0], 0.1);
}

/// The columns of the cohort that have no term in its logit.
const WITHOUT_EFFECT: [&str; 5] = ["noise_1", "noise_2", "noise_3", "site", "urea"];

fn ranking(report: &Value) -> Vec<&str> {
    list(&report["importance"]).iter().map(|one| one["column"].as_str().unwrap()).collect()
}

#[test]
fn on_the_cohort_noise_ranks_last_and_the_intervals_cover_other_draws() {
    let shell = Shell::new();
    shell.ok("train --data cohort --out m.safetensors");
    let draws = Vec::from_iter(
        (0..=10).map(|seed| report(&shell, &format!("--data cohort --model m.safetensors --seed {seed}"))),
    );
    let columns = ranking(&draws[0]);
    // The effects of sex and blood pressure are weak, so they need not stand out from the columns without any.
    assert!(["noise_1", "noise_2", "noise_3"].iter().all(|name| columns[10..].contains(name)), "{columns:?}");
    assert!(columns[..8].iter().all(|name| !WITHOUT_EFFECT.contains(name)), "{columns:?}");
    let (mut covered, mut ratios) = (0, Vec::new());
    for column in &columns {
        let all = Vec::from_iter(draws.iter().map(|draw| named(&draw["importance"], "column", column)));
        let [centre, error] = mean(all.iter().map(|one| number(&one["mean_absolute"])));
        covered += all.iter().filter(|one| (number(&one["low"])..=number(&one["high"])).contains(&centre)).count();
        let [width, _] = mean(all.iter().map(|one| number(&one["high"]) - number(&one["low"])));
        ratios.push(width / (2.0 * 1.96 * error * 11_f64.sqrt()));
    }
    assert!(covered as f64 >= 0.9 * 11.0 * 15.0, "{covered} of 165");
    assert_close(&mean(ratios.into_iter())[..1], &[1.0], 0.25);
    for (column, values) in
        [("age", "higher"), ("ejection_fraction", "lower"), ("sodium", "lower"), ("smoking", "current")]
    {
        let direction = &named(&draws[0]["importance"], "column", column)["direction"];
        assert!(direction["toward"] == "died" && direction["values"] == values, "{column}: {direction}");
    }
    // Both classes' rows make one rising curve.
    let curve = Vec::from_iter(
        list(&named(&draws[0]["dependence"], "column", "age")["bins"]).iter().map(|bin| number(&bin["mean"])),
    );
    assert!(curve[0] < -0.02 && curve[curve.len() - 1] > 0.02 && curve.iter().step_by(4).is_sorted(), "{curve:?}");
    assert_eq!(draws[0]["trust"]["other_baseline"]["baseline"], "contrast");
}

#[test]
fn each_row_is_explained_by_the_model_of_its_fold() {
    let shell = wards();
    shell.ok("train --data t.csv --id patient --ignore ward,fold --seed 1 --epochs 3 --out m1.safetensors");
    let doses = [0, 1].map(|fold| {
        shell.ok(&format!(
            "explain --data t.csv --id patient --model m{fold}.safetensors --baseline contrast --out {fold}.json"
        ));
        let rows = shell.json(&format!("{fold}.json"));
        Vec::from_iter(list(&rows["explanations"]).iter().map(|row| number(&row["from_mean"]["attributions"][1]).abs()))
    });
    let dose = |found: &Value| number(&named(&found["importance"], "column", "dose")["mean_absolute"]);
    let folds = report(&shell, &format!("{WARDS} m1.safetensors --fold fold --ids P-008,P-001"));
    assert_close(&[dose(&folds)], &mean((0..120).map(|row| doses[(row + 1) % 2][row]))[..1], 1e-6);
    assert!(folds["trust"]["explanations"] == 120 && folds["models"][1]["fold"] == "1");
    assert_eq!(folds["explanations"][0], shell.json("1.json")["explanations"][8]);
    assert_eq!(folds["explanations"][1], shell.json("0.json")["explanations"][1]);

    // Without folds every model explains every row, and the interval spans the models' difference.
    let seeds = report(&shell, &format!("{WARDS} --model m1.safetensors"));
    let own = doses.each_ref().map(|values| mean(values.iter().copied())[0]);
    let interval = named(&seeds["importance"], "column", "dose");
    assert_close(&[dose(&seeds)], &[f64::midpoint(own[0], own[1])], 1e-6);
    assert!(
        own.iter().all(|own| (number(&interval["low"])..=number(&interval["high"])).contains(own)),
        "{own:?} {interval}"
    );
    assert!(seeds["trust"]["rows"] == 120 && seeds["trust"]["explanations"] == 240);
    let ranks = |model: usize| {
        let means = list(&seeds["models"][model]["mean_absolute"]);
        Vec::from_iter(means.iter().map(|own| means.iter().filter(|other| number(other) > number(own)).count() as f64))
    };
    let squares: f64 = ranks(0).iter().zip(ranks(1)).map(|(a, b)| (a - b).powi(2)).sum();
    assert_close(&[number(&seeds["agreement"][0]["rank_correlation"])], &[1.0 - 6.0 * squares / 24.0], 1e-9);
    assert_eq!(report(&shell, "0.json 1.json")["importance"], seeds["importance"]);

    shell.write("m10.safetensors", shell.read("m0.safetensors"));
    shell.write("m2.safetensors", shell.read("m1.safetensors"));
    let globbed = "report --data t.csv --id patient --model m10.safetensors m2.safetensors --fold fold";
    shell.fails(globbed, "--model m2.safetensors,m10.safetensors");
    let reversed = shell.ok("report --data t.csv --id patient --model m1.safetensors,m0.safetensors --fold fold");
    assert!(reversed.stderr.contains("warning: The numbers in the models' names"), "{}", reversed.stderr);
    shell.fails(&format!("report {WARDS} --fold fold"), "one file of --model for each fold");
    shell.fails(&format!("report {WARDS} m1.safetensors --fold ward"), "has 4 folds");
    shell.fails(&format!("report {WARDS} m0.safetensors"), "the same model");
    shell.fails("report 0.json 0.json", "row 0 has come before");
    shell.ok("explain --data t.csv --id patient --model m1.safetensors --baseline mean --out mean.json");
    shell.fails("report 0.json mean.json", "cannot be pooled: baseline is");
}

#[test]
fn ids_choose_the_single_rows_and_leave_the_summary_whole() {
    let shell = wards();
    shell.ok(&format!("report {WARDS} --ids P-042,p-007 --out r.html"));
    let html = text(&shell, "r.html");
    assert!(html.contains("120 rows explained") && !html.contains("P-000"));
    assert!(html.find("Row 42 (P-042)").unwrap() < html.find("Row 7 (P-007)").unwrap());
    shell.ok(&format!("explain {WARDS} --ids P-042,p-007 --out two.json"));
    assert_eq!(
        Vec::from_iter(list(&shell.json("two.json")["explanations"]).iter().map(|one| number(&one["row"]))),
        [42.0, 7.0]
    );
    assert!(shell.ok("report two.json --ids P-007").stdout.contains("Row 7 (P-007)"));
    for command in [format!("report {WARDS}"), format!("explain {WARDS}"), "report two.json".into()] {
        shell.fails(&format!("{command} --ids P-999"), "the id \"P-999\"");
    }
    shell.fails(&format!("report {WARDS} --ids P-042 --aggregate"), "--ids shows single rows");
    shell.fails(&format!("report {WARDS} --ids P-042 --rows 0-9"), "is not among --rows");
    shell.fails("report two.json --baseline mean", "saved results have their own settings");
}

#[test]
fn a_column_that_is_no_feature_divides_fresh_and_saved_rows() {
    let shell = wards();
    let fresh = report(&shell, &format!("{WARDS} --by ward"));
    assert_eq!(named(&fresh["subgroups"][0]["groups"], "name", "leprosy")["rows"], 3);
    shell.ok(&format!("explain {WARDS} --baseline contrast --out rows.json"));
    assert_eq!(report(&shell, "rows.json --data t.csv --by ward")["subgroups"], fresh["subgroups"]);
    shell.fails("report rows.json --by ward", "name the file that was explained with --data");
    shell.write("edited.csv", text(&shell, "t.csv").replace("P-001,37", "P-001,38"));
    shell.fails("report rows.json --data edited.csv --by ward", "row 1 of edited.csv is not the one");
    shell.fails(&format!("report {WARDS} --by floor"), "no column \"floor\"");
}

#[test]
fn an_aggregate_folder_holds_no_row_and_no_small_group_even_after_a_full_one() {
    let shell = wards();
    let everything = || {
        let paths = std::fs::read_dir(shell.path("out")).unwrap().map(|entry| entry.unwrap().path());
        String::from_iter(paths.map(|path| format!("{}\n{}", path.display(), std::fs::read_to_string(&path).unwrap())))
    };
    shell.ok(&format!("report {WARDS} --by ward --out out"));
    shell.write("out/mine.csv", "a user's own");
    let secrets = ["leprosy", "P-000", "beeswarm.svg", "dependence-dots.csv"];
    assert!(secrets.iter().all(|secret| everything().contains(secret)));
    assert!(text(&shell, "out/importance.svg").contains("width=\"85mm\""));
    let first = &shell.json("out/report.json")["importance"][0];
    let line = format!("\ndose,{},{},{},1,", first["mean_absolute"], first["low"], first["high"]);
    assert!(text(&shell, "out/importance.csv").contains(&line), "{line}");

    shell.ok(&format!("report {WARDS} --by ward --aggregate --out out"));
    assert!(secrets.iter().all(|secret| !everything().contains(secret)) && everything().contains("a user's own"));
    let found = shell.json("out/report.json");
    // The small ward is pooled with another, since the whole less the other wards would give it back.
    let sizes = Vec::from_iter(list(&found["subgroups"][0]["groups"]).iter().map(|group| number(&group["rows"])));
    assert!(
        sizes.len() == 3 && sizes.iter().sum::<f64>() == 120.0 && sizes.iter().all(|&rows| rows >= 5.0),
        "{sizes:?}"
    );
    assert!(
        list(&found["dependence"]).iter().flat_map(|one| list(&one["bins"])).all(|bin| number(&bin["rows"]) >= 5.0)
    );
    assert_eq!(list(&report(&shell, &format!("{WARDS} --rows 0-3 --aggregate"))["importance"]).len(), 0);
}

#[test]
fn the_methods_state_what_changed_the_numbers() {
    let shell = wards();
    shell.write("t.csv", text(&shell, "t.csv").replace("P-001,37", "P-001,999"));
    let flags = "--missing fill --missing-codes age=999 --threshold ill=0.3 --toward nearest:9 --fix smoker";
    let found = report(&shell, &format!("{WARDS} {flags}"));
    let methods = found["methods"].as_str().unwrap();
    for part in ["imputed", "in 1 row,", "\"age=999\"", "ill is above 0.3", "nearest:9", "not assessed: \"smoker\""] {
        assert!(methods.contains(part), "{part} is not in: {methods}");
    }
    assert_eq!(named(&found["trust"]["warnings"], "kind", "Missing values were filled in")["count"], 1);
}

#[test]
fn signals_are_lines_and_images_get_means_and_cases() {
    let shell = Shell::new();
    // The second of three channels has a spike in the odd rows.
    let value =
        |at: usize| (at * 7919 % 101) as f32 / 500.0 + f32::from(at / 96 % 2 == 1 && (44..48).contains(&(at % 96)));
    let [labels, sites] =
        [2, 3].map(|every| npy("|u1", false, "(80,)", &Vec::from_iter((0..80).map(|row| row % every))));
    let signals = npy_of("(80, 3, 32)", &Vec::from_iter((0..80 * 96).map(value)));
    shell.write("ecg.npz", npz(&[("x", &signals), ("y", &labels), ("site", &sites)]));
    shell.ok("report --data ecg.npz --by site --out ecg");
    let found = shell.json("ecg/report.json");
    assert!(text(&shell, "ecg/report.html").contains("leading channels stay in the lead"));
    assert!(found["importance"][0]["column"] == "channel 1" && list(&found["subgroups"][0]["groups"]).len() == 3);
    assert!(
        ["mean-by-predicted-class", "most-confident", "row-0"].iter().all(|name| text(
            &shell,
            &format!("ecg/{name}.svg")
        )
        .contains("time step"))
    );

    shell.ok("explain --data shapes-fixed --size 200 --baseline mean --out rows.json");
    shell.ok("report rows.json --out shapes");
    let (rows, found) = (shell.json("rows.json"), shell.json("shapes/report.json"));
    let first = Vec::from_iter(list(&rows["explanations"]).iter().filter(|row| row["predicted"] == 0));
    let means =
        Vec::from_iter((0..64).map(|pixel| mean(first.iter().map(|row| number(&row["attributions"][pixel])))[0]));
    assert_close(
        &Vec::from_iter(list(&found["by_class"]["groups"][0]["mean_attributions"]).iter().map(number)),
        &means,
        1e-6,
    );
    let doubt = |row: &&Value| (number(&row["probabilities"][0]) - 0.5).abs();
    let least_sure = list(&rows["explanations"]).iter().min_by(|a, b| doubt(a).total_cmp(&doubt(b))).unwrap();
    assert!(text(&shell, "shapes/least-confident.svg").contains(&format!("row {}", least_sure["row"])));
}

#[test]
fn a_report_does_not_grow_with_its_rows() {
    let shell = Shell::new();
    shell.ok("train --data cohort --hidden 4 --epochs 5 --out m.safetensors");
    let sizes = [6_000, 30_000].map(|rows| {
        shell.ok(&format!(
            "report --data cohort --size {rows} --model m.safetensors --baseline mean --by sex --out r.html"
        ));
        shell.read("r.html").len() as f64
    });
    assert!(sizes[1] < 2.5e6 && sizes[1] < 1.1 * sizes[0], "{sizes:?}");
}

/// The lines of text in a figure.
fn labels(shell: &Shell, name: &str) -> Vec<String> {
    let svg = text(shell, name);
    svg.split("<text ").skip(1).map(|part| part.split(['>', '<']).nth(1).unwrap().trim().into()).collect()
}

#[test]
fn long_names_stay_whole_in_figures_that_fit_a_page() {
    let shell = Shell::new();
    let names =
        Vec::from_iter((10..40).map(|at| format!("Left ventricular end-diastolic volume index at follow-up {at}")));
    let classes = ["Not readmitted within thirty days of discharge", "Readmitted within thirty days of the discharge"];
    let cell = |row: usize, column: usize| (row * row * 31 + row * column * 17 + column * column) % 101;
    let line = |row| {
        let cells = String::from_iter((0..30).map(|column| format!("{},", cell(row, column))));
        format!("{cells}{}\n", classes[usize::from(cell(row, 0) > 70)])
    };
    shell.write("t.csv", format!("{},label\n{}", names.join(","), String::from_iter((0..100).map(line))));
    shell.ok("report --data t.csv --hidden 4 --baseline mean --out out");
    let found = shell.json("out/report.json");
    let (first, joined) = (ranking(&found)[0], |name: &str| labels(&shell, name).join(" ").replace("- ", "-"));
    for figure in ["importance", "beeswarm", "importance-by-predicted-class"] {
        let svg = text(&shell, &format!("out/{figure}.svg"));
        let height = svg.split("height=\"").nth(1).unwrap().split("mm").next().unwrap();
        assert!(height.parse::<f64>().unwrap() < 226.0, "{figure} is {height} mm high");
        assert!(joined(&format!("out/{figure}.svg")).contains(first), "{figure}");
    }
    assert!(classes.iter().all(|class| joined("out/importance-by-predicted-class.svg").contains(class)));
    assert!(names.iter().filter(|name| joined("out/row-0.svg").contains(&format!("{name} = "))).count() == 10);
}
