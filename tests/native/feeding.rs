//! The guards against a wrongly fed model.

use footpoint::Result;
use footpoint::job::{ExplainTask, Request, Results, Returns};

use crate::onnx::{edited, entry, with_side_file};
use crate::support::*;

/// Rows for the scikit-learn fixtures, whose label is "ill" where the first feature is high and the second low.
fn table(ill: &str, healthy: &str) -> String {
    let row = |index: i32| {
        let lean = f64::from(index % 10 - 4) - 0.5;
        format!(
            "{},{},0.3,{}\n",
            5.0 + 0.5 * lean,
            -20.0 - 4.0 * lean + f64::from(index / 10),
            if lean > 0.0 { ill } else { healthy }
        )
    };
    format!("a,b,c,label\n{}", (0..40).map(row).collect::<String>())
}

fn explain(
    model: &[u8],
    data: NamedFile,
    more: &[NamedFile],
    change: impl FnOnce(&mut Request, &mut ExplainTask),
) -> Result<Results> {
    run_explain(&[&[("m.onnx", model), data], more].concat(), data.0, |request, task| {
        request.model.file = Some("m.onnx".into());
        change(request, task);
    })
}

fn logistic(table: &str) -> Result<Results> {
    explain(&fixture("onnx/scikit_logistic_two.onnx"), ("t.csv", table.as_bytes()), &[], |_, _| {})
}

#[test]
fn labels_give_a_confusion_matrix_and_inverted_ones_a_warning() {
    let right = logistic(&table("ill", "healthy")).unwrap();
    assert!(
        has_note(&right, "Accuracy 1.000")
            && has_note(&right, "label \\ predicted")
            && !has_note(&right, "The model's accuracy is")
    );
    assert!(has_note(&right, "one profile, because the model is linear"));
    assert!(has_note(&logistic(&table("healthy", "ill")).unwrap(), "accuracy is inverted"));
    assert!(has_note(&logistic(&table("1", "0")).unwrap(), "Accuracy 1.000"));
    assert!(has_note(&logistic(&table("True", "False")).unwrap(), "Accuracy 1.000"));
    assert_fails(logistic(&table("sick", "healthy")), &["\"healthy\", \"ill\"", "\"healthy\", \"sick\""]);
}

#[test]
fn probabilities_that_were_written_out_by_hand_do_not_pass_for_logits() {
    let rows = ("t.csv", &b"a,b,c,d\n9,-7,3,1\n-8,6,0,2\n"[..]);
    let explained = |name: &str, returns: Option<Returns>| {
        explain(&fixture(&format!("onnx/{name}.onnx")), rows, &[], |request, task| {
            (task.baseline, request.model.returns) = ("mean".into(), returns);
        })
    };
    assert_fails(explained("refused/own_sigmoid", None), &["--returns probabilities", "--returns logits"]);
    let [as_probability, as_logit] = [Returns::Probabilities, Returns::Logits]
        .map(|returns| explained("refused/own_sigmoid", Some(returns)).unwrap().explanations[0].probabilities[1]);
    assert_close(&[as_logit], &[1.0 / (1.0 + (-as_probability).exp())], 1e-6);
    assert!(has_note(&explained("refused/own_softmax", None).unwrap(), "as probabilities"));
    explained("final_sigmoid.default", None).unwrap();
}

#[test]
fn boolean_labels_match_a_model_that_stores_them_as_numbers() {
    let model = edited("scikit_logistic_two", |proto| proto.metadata_props = vec![entry("class_names", "[0, 1]")]);
    assert!(has_note(
        &explain(&model, ("t.csv", table("True", "False").as_bytes()), &[], |_, _| {}).unwrap(),
        "Accuracy 1.000"
    ));
}

#[test]
fn a_mismatch_says_what_each_has() {
    assert_fails(
        logistic(&table("1", "0").replace("label", "y")),
        &["the model takes 3 features", "has 4 features", "\"y\"", "--label"],
    );
    let (model, channels_last) = (fixture("onnx/conv2d.default.onnx"), npy_of("(1, 7, 6, 2)", &[0.0; 84]));
    assert_fails(
        explain(&model, ("x.npy", &channels_last), &[], |_, _| {}),
        &["rows of 2 × 7 × 6", "rows of 7 × 6 × 2", "transpose"],
    );
    assert_fails(
        explain(&with_side_file("w.data").0, ("x.npy", &channels_last), &[], |_, _| {}),
        &["\"w.data\"", "add that file"],
    );
}

#[test]
fn a_model_that_names_its_features_gets_them_in_its_own_order() {
    let model = edited("scikit_logistic_two", |proto| {
        proto.metadata_props =
            vec![entry("feature_names", r#"["b", "a", "c"]"#), entry("class_names", r#"["no", "yes"]"#)]
    });
    let from_mean =
        |table: &str| explain(&model, ("t.csv", table.as_bytes()), &[], |_, task| task.baseline = "mean".into());
    let results = from_mean("a,extra,c,b\n1,x,3,2\n").unwrap();
    assert_eq!(
        (&results.explanations[0].sample[..], results.classes.join(" ")),
        (&[2.0, 1.0, 3.0][..], "no yes".into())
    );
    assert_fails(from_mean("a,c\n1,3\n"), &["lacks \"b\""]);
}

#[test]
fn saved_predictions_are_checked() {
    let answers: serde_json::Value = serde_json::from_slice(&fixture("onnx/scikit_mlp_two.json")).unwrap();
    let [rows, probabilities] =
        ["rows", "probabilities"].map(|key| serde_json::from_value::<Vec<Vec<f32>>>(answers[key].clone()).unwrap());
    let check = |rows: &[f32], name: &str, expected: &[u8]| {
        explain(
            &fixture("onnx/scikit_mlp_two.onnx"),
            ("x.npy", &npy_of("(3, 3)", rows)),
            &[(name, expected)],
            |request, task| {
                (request.model.expect, task.baseline) = (Some(name.into()), "mean".into());
            },
        )
    };
    let lines = |line: &dyn Fn(usize, &[f32]) -> String| {
        probabilities.iter().enumerate().map(|(index, row)| line(index, row) + "\n").collect::<String>().into_bytes()
    };
    let forms = [
        ("p.npy", npy_of("(3, 2)", &probabilities.concat())),
        ("p.csv", lines(&|_, row| format!("{:e} {:e}", row[0], row[1]))),
        ("p.csv", [b",0,1\n".to_vec(), lines(&|index, row| format!("{index},{},{}", row[0], row[1]))].concat()),
        ("p.csv", lines(&|_, row| (row[1] / row[0]).ln().to_string())),
        (
            "p.csv",
            [b"predicted\n".to_vec(), lines(&|_, row| if row[1] > 0.5 { "ill" } else { "healthy" }.into())].concat(),
        ),
    ];
    for (name, expected) in &forms {
        assert!(has_note(&check(&rows.concat(), name, expected).unwrap(), "The predictions agree"));
    }
    let wrong_units: Vec<f32> = rows.concat().iter().map(|value| value * 2.0).collect();
    assert_fails(check(&wrong_units, "p.npy", &forms[0].1), &["p.npy", "differ", "scaling"]);
    assert_fails(check(&rows.concat(), "p.csv", b"0.5\n"), &["1 row", "3 rows"]);
}

#[test]
fn scaling_given_on_the_side_equals_scaling_the_data_and_keeps_the_users_units() {
    let model = fixture("onnx/conv2d.default.onnx");
    let raw: Vec<f32> = (0..168).map(|index| (index * 31 % 17) as f32).collect();
    let scaled: Vec<f32> = raw
        .iter()
        .enumerate()
        .map(|(index, value)| if index / 42 % 2 == 0 { (value - 8.0) / 4.0 } else { (value - 2.0) / 16.0 })
        .collect();
    let [plain, on_the_side] =
        [(&scaled, vec![], vec![]), (&raw, vec![8.0, 2.0], vec![4.0, 16.0])].map(|(values, mean, std)| {
            explain(&model, ("x.npy", &npy_of("(2, 2, 7, 6)", values)), &[], |request, task| {
                (request.model.mean, request.model.std, task.baseline) = (mean, std, "mean".into())
            })
            .unwrap()
        });
    assert_close(
        &numbers(&on_the_side.explanations[0]).attributions,
        &wide(&numbers(&plain.explanations[0]).attributions),
        1e-6,
    );
    assert_eq!(on_the_side.explanations[0].sample, raw[..84]);
}

#[test]
fn declared_groups_are_summed() {
    let results = explain(
        &fixture("onnx/relu.default.onnx"),
        ("t.csv", b"age,site_a,site_b,dose\n1,1,0,2\n3,0,1,-1\n"),
        &[],
        |request, task| {
            (request.model.groups, task.baseline) = (vec![("site".into(), vec!["site_*".into()])], "mean".into());
        },
    )
    .unwrap();
    let numbers = numbers(&results.explanations[0]);
    assert_eq!(
        (results.columns.join(" "), results.groups[0].categories.join(" ")),
        ("age site dose".into(), "a b".into())
    );
    assert_eq!(numbers.column_attributions[1], numbers.attributions[1] + numbers.attributions[2]);
}
