//! Writes a job's output: as JSON, CSV, NumPy arrays, an HTML report, an SVG, or text for a terminal.

pub(crate) mod axioms;
#[cfg(target_arch = "wasm32")]
pub(crate) mod command;
pub(crate) mod comparison;
mod csv;
mod document;
mod findings;
pub(crate) mod json;
mod methods;
mod npz;
pub(crate) mod page;
mod rows;
pub(crate) mod scans;
pub(crate) mod text;
mod texts;
mod trust;

use std::io::{Cursor, Seek, Write};

pub use document::files;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use document::{CONTENTS, may_hold};
pub use json::read_results;
pub(crate) use rows::RowWriter;
use serde::{Deserialize, Serialize};
pub use text::to_text;
#[cfg(target_arch = "wasm32")]
pub(crate) use text::{about_counterfactuals, embedding_checks, measures, probabilities, row_title};

use crate::error::{Error, Result, bail};
use crate::plot::{Layers, MapFigure, to_svg};
use crate::results::Output;
use crate::settings::Task;
use crate::summary::Summary;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// Everything.
    Json,
    /// A tidy table.
    Csv,
    /// NumPy arrays.
    Npz,
    /// One self-contained report.
    Html,
    /// The report without any single row's values.
    AggregateHtml,
    /// A map.
    Svg,
    /// A trained model.
    Safetensors,
    /// One scan's attributions, on its own grid.
    Nifti,
}

impl Format {
    /// The ending of a file in this format.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Npz => "npz",
            Self::Html | Self::AggregateHtml => "html",
            Self::Svg => "svg",
            Self::Safetensors => "safetensors",
            Self::Nifti => "nii.gz",
        }
    }

    /// The formats that a task's output can take.
    pub fn for_task(task: &Task) -> &'static [Self] {
        match task {
            Task::Columns | Task::Values(_) => &[],
            Task::Data => &[Self::Csv, Self::Npz],
            Task::Train => &[Self::Safetensors],
            Task::Boundary(_) => &[Self::Json, Self::Csv, Self::Npz],
            Task::Explain(_) => &[Self::Json, Self::Csv, Self::Npz, Self::Html, Self::Nifti],
            Task::Map(_) => &[Self::Svg, Self::Json],
            #[cfg(not(target_arch = "wasm32"))]
            Task::Report(_) => &[Self::Html, Self::Json, Self::Csv],
            Task::Compare(_) => &[Self::Html, Self::Json, Self::Csv],
            Task::Axioms(_) => &[Self::Html, Self::Json],
        }
    }
}

/// Writes an output in one of the formats of its task.
pub fn write(output: &Output, format: Format, mut to: impl Write + Seek) -> Result<()> {
    let written = match (output, format) {
        (Output::Data(data), Format::Csv) => csv::data(data, &mut to),
        (Output::Data(data), Format::Npz) => npz::data(data, &mut to),
        (Output::Model(trained), Format::Safetensors) => to.write_all(&trained.file),
        (Output::Boundary(results), Format::Json) => json::boundary(results, &mut to),
        (Output::Boundary(results), Format::Csv) => csv::boundary(results, &mut to),
        (Output::Boundary(results), Format::Npz) => npz::boundary(results, &mut to),
        (Output::Explanations(results), Format::Json | Format::Csv | Format::Npz) => {
            RowWriter::new(format, results, 0, |_| Ok(Cursor::new(Vec::new())))
                .and_then(|rows| rows.finish(results, &mut to))
        }
        (Output::Explanations(results), Format::Html | Format::AggregateHtml) => {
            to.write_all(document::html(&Summary::report(results, format == Format::AggregateHtml))?.as_bytes())
        }
        #[cfg(not(target_arch = "wasm32"))]
        (Output::Report(report), Format::Html) => to.write_all(document::html(report)?.as_bytes()),
        #[cfg(not(target_arch = "wasm32"))]
        (Output::Report(report), Format::Json) => json::report(report, &mut to),
        #[cfg(not(target_arch = "wasm32"))]
        (Output::Report(report), Format::Csv) => {
            document::importance_csv(report).and_then(|table| to.write_all(&table))
        }
        (Output::Explanations(results), Format::Nifti) => scans::only_map(results, &mut to).map(Ok)?,
        (Output::Comparison(compared), Format::Json) => json::write(compared, &mut to),
        (Output::Comparison(compared), Format::Csv) => csv::comparison(compared, &mut to),
        (Output::Comparison(compared), Format::Html) => {
            to.write_all(comparison::report(&compared.for_others())?.as_bytes())
        }
        (Output::Axioms(table), Format::Json) => json::write(table, &mut to),
        (Output::Axioms(table), Format::Html) => to.write_all(axioms::report(table).as_bytes()),
        (Output::Map(map), Format::Json) => json::map(map, &mut to),
        (Output::Map(map), Format::Svg) => to.write_all(
            to_svg(
                &MapFigure(map, Layers { background: true, path: true }),
                640.0,
                map.slice.as_deref().unwrap_or("The model's classes over the data"),
            )?
            .as_bytes(),
        ),
        _ => bail!(Settings, "this output cannot be written as .{}", format.extension()),
    };
    written.and_then(|()| to.flush()).map_err(|error| Error::File(error.to_string()))
}
