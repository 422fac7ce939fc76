//! Writes explanations batch by batch, so that memory does not grow with their number.

use std::io::{BufRead, BufReader, BufWriter, Read, Result, Seek, Write};

use serde::de::DeserializeOwned;

use super::{Format, csv, document, npz};
use crate::results::Results;
use crate::summary::Summary;

/// Rows wait in spools, in the form that their file needs, until all are there.
pub(crate) struct RowWriter<S: Write> {
    format: Format,
    /// The first holds text: lines of CSV or JSON or, for NumPy, the ids. Each further one is one of NumPy's arrays.
    spools: Vec<BufWriter<S>>,
    rows: usize,
}

impl<S: Read + Write + Seek> RowWriter<S> {
    /// `open` gives the spool of each number, at its end. They hold `rows` rows of a run like `results` already.
    pub fn new(format: Format, results: &Results, rows: usize, open: impl FnMut(usize) -> Result<S>) -> Result<Self> {
        let count = 1 + if format == Format::Npz { npz::array_count(results) } else { 0 };
        let spools = (0..count).map(open).map(|spool| Ok(BufWriter::with_capacity(1 << 16, spool?)));
        Ok(Self { format, spools: spools.collect::<Result<_>>()?, rows })
    }

    pub fn push(&mut self, batch: &Results) -> Result<()> {
        let (text, explanations) = (&mut self.spools[0], batch.explanations.iter());
        match self.format {
            Format::Npz => {
                for arrays in batch.arrays().iter() {
                    push_items(&mut self.spools[0], self.rows, arrays.ids.iter())?;
                    npz::stack(batch, arrays, &mut self.spools[1..])?;
                    self.rows += arrays.rows.len();
                }
                return Ok(());
            }
            Format::Csv => csv::explanations(batch, text)?,
            _ => push_items(text, self.rows, explanations)?,
        }
        self.rows += batch.explanations.len();
        Ok(())
    }

    /// The spools, with all that was pushed in them.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn flushed(&mut self) -> Result<Vec<&S>> {
        self.spools.iter_mut().try_for_each(Write::flush)?;
        Ok(self.spools.iter().map(BufWriter::get_ref).collect())
    }

    /// Writes the file, with the explanations that `results` still holds as its last.
    pub fn finish(mut self, results: &Results, mut to: impl Write + Seek) -> Result<()> {
        self.push(results)?;
        let rewound = |spool: BufWriter<S>| {
            let mut spool = spool.into_inner().map_err(|error| error.into_error())?;
            spool.rewind().map(|()| spool)
        };
        let mut arrays: Vec<S> = self.spools.into_iter().map(rewound).collect::<Result<_>>()?;
        let mut text = arrays.remove(0);
        match self.format {
            Format::Npz => npz::explanations(results, self.rows, &items(text)?, arrays, &mut to)?,
            Format::Csv => {
                csv::explanations_header(results, &mut to)?;
                std::io::copy(&mut text, &mut to)?;
            }
            Format::Json => {
                let others = serde_json::to_string(&results.with_explanations(Vec::new()))?;
                write!(to, "{},\"explanations\":[", &others[..others.len() - 1])?;
                std::io::copy(&mut text, &mut to)?;
                to.write_all(b"\n]}\n")?;
            }
            _ => {
                let mut summary = Summary::of_run(results, self.format == Format::AggregateHtml);
                for line in BufReader::new(text).lines().skip(1) {
                    summary.add(&serde_json::from_str(line?.trim_end_matches(','))?, &[]);
                }
                let page = document::html(&summary.finish(results.notes.clone(), None));
                to.write_all(page.map_err(std::io::Error::other)?.as_bytes())?;
            }
        }
        to.flush()
    }
}

/// Continues the inside of a JSON list that has `earlier` items, with one on each line.
fn push_items(to: &mut impl Write, earlier: usize, items: impl Iterator<Item = impl serde::Serialize>) -> Result<()> {
    for (index, item) in (earlier..).zip(items) {
        to.write_all(if index > 0 { b",\n" } else { b"\n" })?;
        serde_json::to_writer(&mut *to, &item)?;
    }
    Ok(())
}

fn items<T: DeserializeOwned>(inside: impl Read) -> Result<Vec<T>> {
    Ok(serde_json::from_reader(BufReader::new(b"[".chain(inside).chain(&b"]"[..])))?)
}
