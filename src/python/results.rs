//! What Python does with a job's output.

use std::io::Cursor;
use std::path::Path;

use serde_json::json;

use super::keywords::{Keywords, reworded, terms};
use crate::Limits;
use crate::disk::maps::{self, MapFolder};
use crate::disk::{self, Disk, Inputs, folder};
use crate::error::{Result, bail, ensure};
use crate::job::Files;
use crate::message::Code;
use crate::report::{self, Format, json};
use crate::results::{Output, Results};
use crate::settings::{Request, Task};

/// With keywords in the places of the flags that its notes and warnings name.
pub(super) fn with_keywords(mut output: Output, given: &Keywords) -> Output {
    let (notes, explanations) = match &mut output {
        Output::Explanations(results) => (&mut results.notes, &mut results.explanations[..]),
        Output::Comparison(comparison) => (&mut comparison.notes, &mut [][..]),
        Output::Report(report) => (&mut report.run.notes, &mut report.run.explanations[..]),
        _ => return output,
    };
    let terms = terms(given);
    notes.iter_mut().for_each(|note| note.text = note.message.worded(&terms));
    explanations.iter_mut().for_each(|one| one.reword(&terms));
    output
}

/// The same with a struct and words for each row, unless it has those already. Only the `.npz` format does without.
pub fn with_rows(output: &Output) -> Option<Output> {
    let Output::Explanations(results) = output else { return None };
    let (schema, batches) = (results.schema(), results.batches.first().map(|_| results.batches.iter().cloned())?);
    let mut rows = results.with_explanations(batches.flat_map(|batch| batch.explanations(&schema)).collect());
    rows.explanations.iter_mut().for_each(|one| one.reword(&terms(&Keywords::new())));
    Some(Output::Explanations(Box::new(rows)))
}

fn request(output: &Output) -> Result<&Request> {
    match output {
        Output::Explanations(results) => Ok(&results.settings.request),
        Output::Comparison(comparison) => Ok(&comparison.settings.request),
        Output::Report(report) => Ok(&report.request),
        _ => bail!(Settings, "this output is not one of Python's"),
    }
}

/// In the format that the path's ending names, or as a folder. An `aggregate` report holds no single row. `inputs` are
/// the files that were read for it.
pub fn save(output: &Output, path: &Path, aggregate: bool, inputs: &Inputs) -> Result<()> {
    let inputs = &inputs.and_named_by(request(output)?);
    match output {
        Output::Report(report) if folder::is_meant(path) && !aggregate => {
            folder::write(path, report::files(report)?, inputs)
        }
        Output::Explanations(results) if results.scan().is_some() && maps::is_meant(path) && !aggregate => {
            let shard = if let Task::Explain(task) = &results.settings.request.task { task.shard } else { None };
            let (folder, table) = (MapFolder::open(path, &results.settings.request)?, maps::table_in(path, shard));
            let stems = results.explanations.iter().map(|one| report::scans::stem(results, one));
            inputs.spare(&table).map_err(reworded)?;
            maps::check(path, &Vec::from_iter(stems), inputs)?;
            folder.write(results)?;
            save_file(output, &table, false, inputs).and_then(|()| maps::vouch_for(&table))
        }
        _ => save_file(output, path, aggregate, inputs),
    }
}

fn save_file(output: &Output, path: &Path, aggregate: bool, inputs: &Inputs) -> Result<()> {
    let format = disk::format_of(path, &request(output)?.task).map_err(reworded)?;
    ensure!(!aggregate || format == Format::Html, Settings, "aggregate=True needs a file that ends in .html");
    inputs.check_output(path).map_err(reworded)?;
    let format = if aggregate { Format::AggregateHtml } else { format };
    disk::write_atomically(path, |file| report::write(output, format, file))
}

/// Any other file that was made from the `inputs`.
pub fn save_bytes(bytes: &[u8], path: &Path, inputs: &Inputs) -> Result<()> {
    inputs.check_output(path).map_err(reworded).and_then(|()| disk::write_bytes(path, bytes))
}

/// What a file with this ending would hold.
pub fn to_bytes(output: &Output, ending: &str) -> Result<Vec<u8>> {
    let format = disk::format_of(&Path::new("result").with_extension(ending), &request(output)?.task)?;
    let mut bytes = Cursor::new(Vec::new());
    report::write(output, format, &mut bytes).map(|()| bytes.into_inner())
}

/// The terminal's summary, without its advice on flags.
pub fn to_text(output: &Output, has_colours: bool) -> String {
    report::text::without_hints(output, has_colours).trim_end().to_owned()
}

/// Reads the JSON of `explain` or `compare`.
pub fn read(bytes: &[u8]) -> Result<Output> {
    let explanations = report::read_results(bytes).map(|results| Output::Explanations(Box::new(results)));
    let comparison = |error| json::read(bytes, "comparison").map(Output::Comparison).or(Err(error));
    explanations.or_else(comparison).map(|output| with_keywords(output, &Keywords::new()))
}

/// The same from a file.
pub fn load(path: &str) -> Result<Output> {
    Disk::default().read(path, &Limits::NATIVE).and_then(|bytes| read(&bytes)).map_err(|error| error.within(path))
}

/// The explanations at these places, without the notes that count all rows.
pub fn select(output: &Output, places: &[usize]) -> Result<Output> {
    let Output::Explanations(all) = output else { bail!(Settings, "only explanations have rows") };
    let mut some = all.with_explanations(places.iter().filter_map(|&at| all.explanations.get(at).cloned()).collect());
    some.notes.retain(|note| note.code != Code::RowsInDoubt);
    Ok(Output::Explanations(Box::new(some)))
}

/// The explanations of all parts, which have their rows spelled out.
pub fn concat(parts: &[&Output]) -> Result<Output> {
    let parts = parts.iter().map(|own| if let Output::Explanations(own) = own { Some(&**own) } else { None });
    let Some(parts) = parts.collect::<Option<Vec<_>>>() else { bail!(Settings, "only explanations can be joined") };
    Ok(with_keywords(Output::Explanations(Box::new(Results::concat(&parts)?)), &Keywords::new()))
}

/// A file's name or ending, and its content.
pub type Written = Vec<(String, Vec<u8>)>;

/// A report's request as JSON, and the files of its folder. With its single files, that is all that a pickle needs.
pub fn report_files(output: &Output) -> Result<(String, Written)> {
    let Output::Report(report) = output else { bail!(Settings, "this is no report") };
    Ok((serde_json::to_string(&report.request).map_err(disk::failure)?, report::files(report)?))
}

/// As [`save`], from what [`report_files`] gave and the single files by their endings.
pub fn save_report_files(request: &str, (files, single): (Written, Written), path: &Path) -> Result<()> {
    let request: Request = serde_json::from_str(request).map_err(disk::failure)?;
    let inputs = Inputs::default().and_named_by(&request);
    if folder::is_meant(path) {
        return folder::write(path, files, &inputs);
    }
    let ending = disk::format_of(path, &request.task).map_err(reworded)?.extension();
    single.iter().filter(|(own, _)| own == ending).try_for_each(|(_, bytes)| save_bytes(bytes, path, &inputs))
}

/// Its JSON, without the rows of `explain`.
pub fn header(output: &Output) -> Result<Vec<u8>> {
    match output {
        Output::Explanations(results) => {
            serde_json::to_vec(&results.with_explanations(Vec::new())).map_err(disk::failure)
        }
        _ => to_bytes(output, "json"),
    }
}

/// For each row, as JSON: what arrays cannot hold.
pub fn words(output: &Output) -> String {
    let explanations = if let Output::Explanations(results) = output { &results.explanations[..] } else { &[] };
    let words = explanations.iter().map(|one| {
        let (reason, headline) = (one.outcome.split().err(), one.reason().map(|own| own.headline().to_owned()));
        let reading = one.attribution().and_then(|numbers| numbers.reading.as_ref());
        json!({"warnings": one.warnings, "reason": reason, "headline": headline, "reading": reading})
    });
    serde_json::Value::from_iter(words).to_string()
}
