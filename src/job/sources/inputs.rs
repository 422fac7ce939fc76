//! Reads the rows of a model that has several inputs, each as it would be read alone.

use super::fitting::reshaped;
use super::in_memory::HeldInput;
use super::run::Run;
use crate::data::{Dataset, Expected, Input, ReadOptions, TextTable};
use crate::error::{Result, ensure, fault};
use crate::message::{Code, Note};
use crate::model::AnyModel;
use crate::settings::{FILES, Request};
use crate::words::{self, counted, names, quoted};

/// Reads one input by its name, with these options.
pub(super) type Read<'a> = &'a dyn Fn(&str, &ReadOptions, Expected) -> Result<Dataset>;

/// What the table beside some files is called.
const TABLE: &str = "table";

/// `like` is the data that these rows are explained against.
pub(super) fn in_memory(
    run: &Run,
    held: &[HeldInput],
    options: &ReadOptions,
    like: Option<&Dataset>,
    read: Read,
) -> Result<Dataset> {
    let known = like.map(|data| &data.schema.inputs);
    ensure!(
        known.is_none_or(|known| known.len() == held.iter().filter(|own| !own.input.name.is_empty()).count()),
        Data,
        "it has other inputs than the data"
    );
    let part = |(place, HeldInput { input, held, has_roles, intake }): (usize, &HeldInput)| {
        let mut options = options.clone();
        if !has_roles {
            (options.label, options.id, options.ignore) = Default::default();
        }
        options.keep_codes |= !input.passed.is_empty();
        let expected = match (like.and_then(|data| data.tables.get(place)?.as_ref()), intake) {
            (Some(table), _) => Expected::RowsLike(table),
            (_, Some(intake)) => Expected::Intake(intake),
            _ => Expected::Numbers,
        };
        let mut rows = read(held, &options, expected)?;
        match known.and_then(|known| known.get(place)) {
            Some(known) => rows = reshaped(rows, &known.shape, "the data has").map_err(|error| error.within(held))?,
            None if input.passed.is_empty() => drop(grouped(run, &mut rows)?),
            None => {}
        }
        Ok((input.clone(), rows))
    };
    let data = Dataset::of_inputs(held.iter().enumerate().map(part).collect::<Result<_>>()?)?;
    let passed = data.schema.inputs.iter().flat_map(|input| match input.is_explained() {
        true => input.passed.iter().map(|own| &data.schema.features[input.first + own]).collect(),
        false => vec![&input.name],
    });
    if let (None, passed @ [_, ..]) = (like, &Vec::from_iter(passed)[..]) {
        let text =
            format!("These whole numbers reach the model with their rows, and are not explained: {}.", names(passed));
        run.note(Note::new(Code::Feeding, text));
    }
    Ok(data)
}

/// The `pictures` that the table `name` lists, and beside them its other columns.
pub(crate) fn with_columns(
    run: &Run,
    name: &str,
    request: &Request,
    (input, pictures): (&str, Dataset),
    expected: Expected,
) -> Result<Dataset> {
    let (mut options, limits) = (request.data.options.clone(), &run.sources.limits);
    let files = options.files.take().unwrap_or_default();
    let read = || {
        let bytes = run.sources.files.read(name, limits)?;
        let parse = if expected.data().is_some() { TextTable::parse_beside_data } else { TextTable::parse };
        let listing = parse(&bytes, &options, limits)?.listing(&files, &options, true)?;
        let mut options = options.clone();
        options.ignore.extend(listing.columns);
        let mut table = parse(&bytes, &options, limits)?.encode(&options, expected, limits)?;
        run.tell_of(name, &mut table);
        if expected.data().is_none() {
            grouped(run, &mut table)?;
        }
        let named = |name: &str| Input { name: name.into(), ..Input::default() };
        let ids_collide = pictures.ids_collide;
        Ok(Dataset { ids_collide, ..Dataset::of_inputs(vec![(named(input), pictures), (named(TABLE), table)])? })
    };
    read().map_err(|error: crate::Error| error.within(name))
}

pub(crate) fn lack_of_files(model: &AnyModel) -> crate::Error {
    let each = model.inputs.iter().map(|input| format!("{} of {}", quoted(&input.name), words::shape(&input.shape)));
    fault!(
        Data,
        [format!("the model takes {}: {}", counted(model.inputs.len(), "input"), words::listed(&Vec::from_iter(each)))],
        ["For one image or scan and some columns, give a table that lists the files, with ", FILES],
        ["footpoint's Python package takes any inputs, as a tuple or a dictionary"]
    )
}

/// Gives a model of several inputs its rows, where `data` is what has been read of them.
pub(crate) fn fitted(run: &Run, request: &Request, model: &AnyModel, data: Dataset) -> Result<Dataset> {
    if data.schema.shape.len() == 1 && !data.schema.inputs.is_empty() {
        return Ok(data);
    }
    let (name, picture) = (&request.data.name, &model.inputs[0]);
    if request.data.options.files.is_none() || model.inputs[1..].iter().any(|input| input.shape.len() > 1) {
        return Err(lack_of_files(model));
    }
    let pictures = reshaped(data, &picture.shape, "the model takes").map_err(|error| error.within(name))?;
    let expected = model.schema.as_ref().map_or(Expected::Numbers, Expected::Features);
    let data = with_columns(run, name, request, (&picture.name, pictures), expected)?;
    let table = data.tables.iter().flatten().next().cloned();
    let wanted = [model.shape[0] - picture.features().len()];
    table
        .map(|table| reshaped(table, &wanted, "beside the files, the model takes"))
        .transpose()
        .map_err(|error| error.within(name))?;
    Ok(data)
}

/// Makes one column of each set of one-hot features, and gives each one's name and members.
pub(crate) fn grouped(run: &Run, data: &mut Dataset) -> Result<Vec<(String, Vec<String>)>> {
    let found = data.group_one_hot()?;
    let sets = found.iter().take(5).map(|(name, members)| format!("{} from {}", quoted(name), names(members)));
    let more = (found.len() > 5).then(|| format!("and {}", counted(found.len() - 5, "more set")));
    if !found.is_empty() {
        let sets = Vec::from_iter(sets.chain(more)).join("; ");
        run.note(Note::new(Code::Feeding, format!("Each set of one-hot features is explained as one column: {sets}.")));
    }
    Ok(found)
}
