//! The columns that divide the rows into subgroups or into folds.

use crate::data::{Column, Dataset, Labels, ReadOptions, Schema, TextTable, read_array};
use crate::error::{Result, bail, ensure};
use crate::job::sources::load::{self, Source};
use crate::job::sources::{InMemoryInput, Run};
use crate::message::{Code, Note, message};
use crate::settings::{BY, FILES, FOLD, MODELS, Request, Setting};
use crate::words::{self, counted, file_name, find_name, names, quoted};

const MOST_SUBGROUPS: usize = 200;

/// A column's name, and its cell for each row number. A missing one is empty.
pub(super) type Cells = (String, Vec<String>);

/// A table's column, or an array of an `.npz` file.
pub(super) fn in_file(run: &Run, request: &Request, file: &str, name: &str) -> Result<Cells> {
    let (sources, options) = (&run.sources, &request.data.options);
    let parse = if file == request.data.name { TextTable::parse } else { TextTable::parse_beside_data };
    let cells = match Source::of(sources, file)? {
        Source::Builtin(set) if !set.is_images() => {
            let text = set.to_csv(request.seed, request.data.draw)?;
            TextTable::parse(text.as_bytes(), &ReadOptions::default(), &sources.limits)?.texts(name, options)
        }
        Source::Table if let Some(InMemoryInput::Frame(frame)) = sources.files.in_memory(file).as_deref() => {
            frame.texts(name, options)
        }
        Source::Table => load::table_bytes(sources, file)
            .and_then(|bytes| parse(&bytes, options, &sources.limits)?.texts(name, options)),
        Source::Array => {
            let options = ReadOptions { label: Some(name.into()), ignore: Vec::new(), ..options.clone() };
            read_array(&sources.files.read(file, &sources.limits)?, &options, None, &sources.limits).map(|data| {
                let (classes, of_row) = data.labels().unwrap_or_default();
                (name.into(), by_row_number(&data, of_row.iter().map(|&class| classes[class].clone())))
            })
        }
        Source::Builtin(_) | Source::Fasta | Source::Image | Source::Scan | Source::Folder(_) => {
            bail!(
                Data,
                [format!("{file}: images have no column {}", quoted(name))],
                ["List them in a table that has it, and name their column with ", FILES]
            )
        }
    };
    cells.map_err(|error| error.within(file))
}

fn by_row_number(data: &Dataset, cells: impl Iterator<Item = String>) -> Vec<String> {
    let mut all = vec![String::new(); data.row_numbers.last().map_or(0, |last| last + 1)];
    data.row_numbers.iter().zip(cells).for_each(|(&number, cell)| all[number] = cell);
    all
}

pub(super) fn feature_named<'a>(schema: &'a Schema, name: &str) -> Option<Column<'a>> {
    let columns = schema.table_columns();
    find_name(&Vec::from_iter(columns.iter().map(Column::name)), name).map(|found| columns[found])
}

/// As in the file, where a value that was filled in still shows as missing, or else from the features.
pub(super) fn of_rows(
    run: &Run,
    request: &Request,
    file: &str,
    rows: &Dataset,
    name: &str,
    flag: Setting,
) -> Result<Cells> {
    // Python holds an array that divides the rows beside them, as a frame of one column.
    if let Some(InMemoryInput::Frame(frame)) = run.sources.files.in_memory(&format!("{file}[{name}]")).as_deref() {
        return frame.texts(name, &ReadOptions::default());
    }
    in_file(run, request, file, name).or_else(|error| {
        let column = feature_named(&rows.schema, name).ok_or_else(|| error.blaming(flag))?;
        let cells = rows.rows.rows().map(|row| column.describe(row).unwrap_or_default());
        Ok((column.name().into(), by_row_number(rows, cells)))
    })
}

pub(super) fn subgroups(name: &str, cells: &[&str]) -> Result<Labels> {
    let levels = Labels::of_subgroups(cells);
    ensure!(
        levels.classes.len() <= MOST_SUBGROUPS,
        Data,
        [
            BY.place(),
            format!(
                ": the column {} has {}, and there can be at most {MOST_SUBGROUPS} subgroups",
                quoted(name),
                counted(levels.classes.len(), "different value")
            )
        ]
    );
    Ok(levels)
}

/// Each row's fold, which is also the index of its model.
pub(super) fn folds(run: &Run, (name, cells): &Cells, rows: &Dataset, models: &[&str]) -> Result<Labels> {
    let cell = |number: &usize| cells.get(*number).map_or("", String::as_str);
    if let Some(row) = rows.row_numbers.iter().find(|number| cell(number).is_empty()) {
        bail!(Data, [FOLD.place(), format!(": row {row} has no value in the column {}", quoted(name))]);
    }
    let folds = Labels::from_texts(rows.row_numbers.iter().map(cell)).0;
    ensure!(
        folds.classes.len() == models.len(),
        Settings,
        [
            FOLD.place(),
            format!(
                ": the column {} has {} ({}), so ",
                quoted(name),
                counted(folds.classes.len(), "fold"),
                names(&folds.classes)
            ),
            MODELS,
            format!(" needs as many files, in that order, and it has {}", models.len())
        ]
    );
    let pairs =
        folds.classes.iter().zip(models).map(|(fold, model)| format!("{} by {}", quoted(fold), file_name(model)));
    run.note(Note::new(
        Code::Folds,
        format!("The folds are explained in this order: {}.", words::listed(&Vec::from_iter(pairs))),
    ));
    // A shell sorts fold-10 before fold-2.
    let numbers =
        |path: &&str| Vec::from_iter(path.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse::<u64>));
    if !models.is_sorted_by_key(numbers) {
        let mut in_order = models.to_vec();
        in_order.sort_by_key(numbers);
        let without_digits = |path: &&str| path.replace(|letter: char| letter.is_ascii_digit(), "");
        ensure!(
            !models.is_sorted() || models.iter().any(|path| without_digits(path) != without_digits(&models[0])),
            Settings,
            [
                "the models are in the order of a shell, which puts 10 before 2, and the folds are in that of their numbers"
            ],
            ["Give them as ", MODELS.is(in_order.join(","))]
        );
        run.note(Note::new(
            Code::FoldOrder,
            message!(
                ["The numbers in the models' names are not in rising order, and the folds are."],
                [
                    "If a model explains rows that it was trained on, put the files of ",
                    MODELS,
                    " in the order of the folds"
                ]
            ),
        ));
    }
    Ok(folds)
}
