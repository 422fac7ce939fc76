//! Writes explanations batch by batch, so that memory does not grow with their number.

use std::io::{BufWriter, Read, Result, Seek, Write};

use super::{Format, csv, npz};
use crate::job::Results;

/// Scratch space that can be written and then read back.
pub(crate) trait Spool: Read + Write + Seek + Send {}

impl<T: Read + Write + Seek + Send> Spool for T {}

pub(crate) type NewSpool<'a> = &'a (dyn Fn() -> Box<dyn Spool> + Sync);

/// Rows wait in spools, so that a run which is stopped leaves no partial file behind.
pub(crate) struct RowWriter<'a> {
    format: Format,
    new_spool: NewSpool<'a>,
    text: BufWriter<Box<dyn Spool>>,
    stacks: npz::Stacks,
    has_rows: bool,
}

impl Format {
    /// A report sums over all rows, so it needs them at once.
    pub(crate) fn takes_batches(self) -> bool {
        matches!(self, Self::Json | Self::Csv | Self::Npz)
    }
}

impl<'a> RowWriter<'a> {
    /// The format is one that [`Format::takes_batches`].
    pub fn new(format: Format, new_spool: NewSpool<'a>) -> Self {
        Self {
            format,
            new_spool,
            text: BufWriter::with_capacity(1 << 16, new_spool()),
            stacks: npz::Stacks::default(),
            has_rows: false,
        }
    }

    pub fn push(&mut self, batch: &Results) -> Result<()> {
        match self.format {
            Format::Npz => self.stacks.push(batch, self.new_spool)?,
            Format::Csv => csv::explanations(batch, !self.has_rows, &mut self.text)?,
            _ => {
                for (index, explanation) in batch.explanations.iter().enumerate() {
                    self.text.write_all(if self.has_rows || index > 0 { b",\n" } else { b"\n" })?;
                    serde_json::to_writer(&mut self.text, explanation)?;
                }
            }
        }
        self.has_rows |= !batch.explanations.is_empty();
        Ok(())
    }

    /// Writes the file, with the explanations that `results` still holds as its last.
    pub fn finish(mut self, results: &Results, mut to: impl Write + Seek) -> Result<()> {
        self.push(results)?;
        match self.format {
            Format::Npz => self.stacks.finish(results, &mut to)?,
            Format::Csv => unspool(self.text, &mut to)?,
            _ => {
                let others = serde_json::to_string(&results.with_explanations(Vec::new()))?;
                write!(to, "{},\"explanations\":[", &others[..others.len() - 1])?;
                unspool(self.text, &mut to)?;
                to.write_all(b"\n]}\n")?;
            }
        }
        to.flush()
    }
}

pub(super) fn unspool(spool: BufWriter<Box<dyn Spool>>, to: &mut impl Write) -> Result<()> {
    let mut spool = spool.into_inner().map_err(|error| error.into_error())?;
    spool.rewind()?;
    std::io::copy(&mut spool, to).map(drop)
}
