//! Tables as people save them.

use footpoint::data::{Decimal, Missing, ReadOptions};
use footpoint::job::{DataRows, Job, Request, Task};
use footpoint::{Limits, Result};

use crate::support::*;

fn read(text: &str, change: impl FnOnce(&mut ReadOptions)) -> Result<DataRows> {
    read_data(&[("t.csv", text.as_bytes())], "t.csv", change)
}

#[test]
fn ordinary_forms_give_the_clean_files_result() {
    let forms = [
        ("clean", "age,dose,label\n61,1.5,ill\n47,-0.25,well\n1200,3,ill\n"),
        ("Windows lines and a byte-order mark", "\u{feff}age,dose,label\r\n61,1.5,ill\r\n47,-0.25,well\r\n1200,3,ill"),
        ("old Mac lines", "age,dose,label\r61,1.5,ill\r47,-0.25,well\r1200,3,ill\r"),
        ("tabs", "age\tdose\tlabel\n61\t1.5\till\n47\t-0.25\twell\n1200\t3\till\n"),
        ("semicolons and decimal commas", "age;dose;label\n61;1,5;ill\n47;-0,25;well\n1.200;3;ill\n"),
        ("quoted decimal commas", "age,dose,label\n61,\"1,5\",ill\n47,\"-0,25\",well\n1 200,3,ill\n"),
        ("thousands", "age,dose,label\n61,1.5,ill\n47,−0.25,well\n\"1,200\",3E+00,ill\n"),
        ("pandas index", ",age,dose,label\n0,61,1.5,ill\n1,47,-0.25,well\n2,1200,3,ill\n"),
        (
            "pandas index, saved twice",
            ",Unnamed: 0,age,dose,label\n0,0,61,1.5,ill\n1,1,47,-0.25,well\n2,2,1200,3,ill\n",
        ),
        (
            "R write.csv2",
            "\"\";\"age\";\"dose\";\"label\"\n\"1\";61;1,5;\"ill\"\n\"2\";47;-0,25;\"well\"\n\"3\";1200;3;\"ill\"\n",
        ),
        (
            "R write.table",
            "\"age\" \"dose\" \"label\"\n\"1\" 61 1.5 \"ill\"\n\"2\" 47 -0.25 \"well\"\n\"3\" 1200 3 \"ill\"\n",
        ),
        ("a title", "Trial 7, second visit\n\nage,dose,label\n61,1.5,ill\n47,-0.25,well\n1200,3,ill\n"),
        ("a title from Excel", "sep=;\nTrial 7;;\n;;\nage;dose;label\n61;1,5;ill\n;;\n47;-0,25;well\n1200;3;ill\n;;\n"),
        ("empty rows and columns", ",,,,\n,age,dose,label,\n\n,61,1.5,ill,\n,47,-0.25,well,\n,1200,3,ill,\n\n"),
        ("a separator after each row", "age,dose,label\n61,1.5,ill,\n47,-0.25,well,\n1200,3,ill,\n"),
        ("columns that are lined up", " age   dose label\n  61    1.5   ill\n  47  -0.25  well\n1200      3   ill\n"),
        ("columns without a name", "age,,,dose,label\n61,a,b,1.5,ill\n47,a,b,-0.25,well\n1200,a,c,3,ill\n"),
        ("spaces and letter case", "age , dose , LABEL\n61 , 1.5 , ill\n47 , -0.25 , well\n1200 , 3 , ill \n"),
    ];
    for (form, text) in forms {
        let data = read(text, |_| {}).unwrap_or_else(|error| panic!("{form}: {error}"));
        assert_eq!(data.schema.features, ["age", "dose"], "{form}");
        assert_eq!(data.rows.values(), [61.0, 1.5, 47.0, -0.25, 1200.0, 3.0], "{form}");
        assert_eq!((data.classes, data.labels), (vec!["ill".into(), "well".into()], vec![0, 1, 0]), "{form}");
    }
}

#[test]
fn excels_unicode_text_is_read_and_a_legacy_encoding_is_named() {
    let utf16: Vec<u8> = "\u{feff}größe\tb\n1\t2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_data(&[("t.txt", &utf16)], "t.txt", |_| {}).unwrap().schema.features, ["größe", "b"]);
    assert_fails(read_data(&[("t.csv", b"a,b\n1,gr\xf6\xdfe\n")], "t.csv", |_| {}), &["line 2", "UTF-8"]);
}

#[test]
fn bad_tables_get_the_cause_and_the_place() {
    let cases: [(&str, &[&str]); 12] = [
        ("", &["t.csv", "empty"]),
        ("a,b\n", &["no rows"]),
        ("1.5,2,0\n3,4,1\n", &["line 1", "header"]),
        ("a,a\n1,2\n", &["two columns are named \"a\""]),
        ("a,b\n1,2\n\n3,oops\n", &["row 1 (line 4), column \"b\"", "\"oops\" is not a number"]),
        ("a,b\r\n1,2\r\n3,NaN\r\n", &["row 1 (line 3), column \"b\"", "missing", "--missing"]),
        ("a,b\n1,inf\n", &["column \"b\"", "infinite"]),
        ("a,b,label\n1,2,x\n3,4,\n5,6,y\n", &["row 1 (line 3)", "label is missing"]),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", &["line 3 has 2 cells", "has 3"]),
        ("a;b\n1,234;2\n", &["\"1,234\"", "--decimal"]),
        ("a;b\n1,5;2.5\n", &["decimal marks are mixed"]),
        ("a,b\n12%,1\n15%,2\n", &["\"12%\" is not a plain number"]),
    ];
    for (text, fragments) in cases {
        assert_fails(read(text, |_| {}), fragments);
    }
    assert_fails(
        read("a,b\n1,2\n", |options| options.label = Some("class".into())),
        &["no label column \"class\"", "\"a\", \"b\""],
    );
    assert_fails(read(&patients(), |_| {}), &["column \"patient\"", "--id"]);
}

#[test]
fn an_open_decimal_mark_is_settled_by_the_option() {
    for (decimal, value) in [(Decimal::Comma, 1.234), (Decimal::Point, 1234.0)] {
        assert_eq!(
            read("a;b\n1,234;2\n", |options| options.decimal = Some(decimal)).unwrap().rows.values(),
            [value, 2.0]
        );
    }
}

#[test]
fn labels_sort_by_value_and_differ_by_more_than_spelling() {
    let classes = |labels: &str| {
        read(&format!("a,label\n{}", labels.split(' ').map(|label| format!("1,{label}\n")).collect::<String>()), |_| {})
            .unwrap()
            .classes
    };
    assert_eq!(classes("10 2 2.0 -1"), ["-1", "2", "10"]);
    assert_eq!(classes("aa Aa AA Aa mM mm"), ["AA", "Aa", "aa", "mM", "mm"]);
    assert_eq!(classes("well Ill ill ill WELL well"), ["ill", "well"]);
}

#[test]
fn text_columns_are_one_hot_encoded() {
    let data = read("site,n,code\nb,1,7\na,2,9\nb,3,7\n", |options| options.categories = vec!["code".into()]).unwrap();
    assert_eq!(data.schema.features, ["site=a", "site=b", "n", "code=7", "code=9"]);
    assert_eq!(data.rows.row(1), [1.0, 0.0, 2.0, 0.0, 1.0]);
}

#[test]
fn missing_values_are_dropped_or_filled_on_request() {
    let text = "n,site,label\n1,a,x\nNA,b,y\n10,,x\n2,b,y\n4,b,\n";
    assert_eq!(
        read(text, |options| options.missing = Missing::Drop).unwrap().rows.values(),
        [1.0, 1.0, 0.0, 2.0, 0.0, 1.0]
    );
    let filled = read(text, |options| options.missing = Missing::Fill).unwrap();
    assert_eq!(
        (filled.rows.len(), filled.rows.row(1), filled.rows.row(2)),
        (4, &[2.0, 0.0, 1.0][..], &[10.0, 0.0, 1.0][..])
    );
    assert_eq!(filled.classes, ["x", "y"]);
}

#[test]
fn a_table_past_a_limit_is_refused() {
    let limited = |change: fn(&mut Limits)| {
        let mut limits = Limits::PAGE;
        change(&mut limits);
        Job::new(&workspace(&[("t.csv", b"a,b,c\n1,2,3\n4,5,6\n7,8,9\n")], limits), Request::new("t.csv", Task::Data))
            .finish()
    };
    assert_fails(limited(|limits| limits.rows = 2), &["rows", "limit of 2"]);
    assert_fails(limited(|limits| limits.features = 2), &["features", "limit of 2"]);
    assert_fails(limited(|limits| limits.file_bytes = 10), &["bytes", "limit of 10"]);
}
