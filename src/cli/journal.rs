//! The folder `OUT.partial`, where the rows of a long run wait, so that the same command can go on after an interruption.
//!
//! Rows are only ever appended. A checkpoint says how many bytes of each spool had reached the disk, and the rest is cut off.
//! It also holds a checksum of those bytes.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk::{TEMPORARY, failure, write_atomically, write_atomically_via};
use crate::error::{Error, Result, bail};
use crate::report::{Format, RowWriter, json};
use crate::results::{FORMAT, Results, Tally};
use crate::words::{counted, hex};

const ENDING: &str = "partial";
const CHECKPOINT: &str = "checkpoint.json";
const LOCK: &str = "lock";
const SPOOL: &str = "rows-";
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    format: u32,
    /// Without their rows.
    pub results: Results,
    pub tally: Tally,
    lengths: Vec<u64>,
    /// Of the spools and their number of rows. The first release kept none.
    #[serde(default)]
    sha256: Option<String>,
}

impl Checkpoint {
    /// What to tell the user on going on from it.
    pub fn greeting(&self) -> String {
        let unchecked = " An older version saved them without a checksum, so they are not checked for damage.";
        format!(
            "Resuming after {}.{}",
            counted(self.tally.rows(), "row"),
            if self.sha256.is_none() { unchecked } else { "" }
        )
    }
}

fn folder_for(out: &Path) -> PathBuf {
    out.with_added_extension(ENDING)
}

/// Whether a path is an unfinished run's folder, or the output that such a run has yet to write.
pub(super) fn is_unfinished(path: &Path) -> bool {
    let is_folder = |path: &Path| path.is_dir() && path.extension().is_some_and(|ending| ending == ENDING);
    is_folder(path) || !path.exists() && is_folder(&folder_for(path))
}

/// What repeating the command would do if the run that writes `out` ended now.
pub(super) fn how_to_resume(out: &Path) -> String {
    let folder = folder_for(out);
    match folder.join(CHECKPOINT).exists() {
        true => format!("The rows so far are kept in {}. Repeat the same command to resume.", folder.display()),
        false => "There is no checkpoint to resume from yet, so the same command starts afresh.".into(),
    }
}

/// The hash of each spool as far as it has been read, and that length.
#[derive(Default)]
struct Checksum(Vec<(Sha256, u64)>);

impl Checksum {
    /// Takes in what has been appended since the last call, and leaves each spool at its end.
    fn update(&mut self, spools: &[&File], rows: usize) -> std::io::Result<String> {
        self.0.resize_with(spools.len(), Default::default);
        let mut whole = Sha256::new_with_prefix((rows as u64).to_le_bytes());
        for (&spool, (hasher, length)) in spools.iter().zip(&mut self.0) {
            let mut reader = BufReader::with_capacity(1 << 16, spool);
            reader.seek(SeekFrom::Start(*length))?;
            while let bytes @ [_, ..] = reader.fill_buf()? {
                hasher.update(bytes);
                let count = bytes.len();
                *length += count as u64;
                reader.consume(count);
            }
            whole.update(hasher.clone().finalize());
        }
        Ok(hex(&whole.finalize()))
    }

    fn lengths(&self) -> Vec<u64> {
        self.0.iter().map(|(_, length)| *length).collect()
    }
}

pub(super) struct Journal<'a> {
    out: &'a Path,
    format: Format,
    folder: PathBuf,
    /// A short run has neither, and never makes the folder.
    lock: Option<File>,
    rows: Option<RowWriter<File>>,
    checksum: Checksum,
    saved_at: Instant,
}

impl<'a> Journal<'a> {
    /// Also gives the checkpoint of an interrupted run, if there is one.
    pub fn open(out: &'a Path, format: Format) -> Result<(Self, Option<Checkpoint>)> {
        let (folder, checksum) = (folder_for(out), Checksum::default());
        let mut journal = Self { out, format, folder, lock: None, rows: None, checksum, saved_at: Instant::now() };
        if !journal.folder.exists() {
            return Ok((journal, None));
        }
        journal.take_lock()?;
        let checkpoint: Checkpoint = match std::fs::read(journal.folder.join(CHECKPOINT)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok((journal, None)),
            bytes => bytes
                .map_err(failure)
                .and_then(|bytes| json::read(&bytes, "checkpoint"))
                .map_err(|error| journal.damaged(error))?,
        };
        let open = |number: usize| {
            let mut spool = File::options().read(true).write(true).open(journal.spool(number))?;
            let found = spool.metadata()?.len();
            let length = checkpoint
                .lengths
                .get(number)
                .filter(|&&length| length <= found)
                .ok_or(std::io::Error::other("rows are missing"))?;
            spool.set_len(*length).and_then(|()| spool.seek(SeekFrom::End(0))).map(|_| spool)
        };
        let rows = RowWriter::new(format, &checkpoint.results, checkpoint.tally.rows(), open);
        let checked = rows.and_then(|mut rows| {
            let found = journal.checksum.update(&rows.flushed()?, checkpoint.tally.rows())?;
            let is_intact = checkpoint.sha256.as_ref().is_none_or(|saved| *saved == found);
            if is_intact {
                Ok(rows)
            } else {
                Err(std::io::Error::other("its rows are damaged: they do not match their checksum"))
            }
        });
        journal.rows = Some(checked.map_err(|error| journal.damaged(failure(error)))?);
        Ok((journal, Some(checkpoint)))
    }

    fn spool(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{SPOOL}{number}"))
    }

    fn damaged(&self, error: Error) -> Error {
        Error::File(format!("{} cannot be resumed: {error}. Delete that folder to start afresh", self.folder.display()))
    }

    /// Some clusters' file systems have no locks, which is no reason to stop.
    fn take_lock(&mut self) -> Result<()> {
        let lock = std::fs::create_dir_all(&self.folder).and_then(|()| File::create(self.folder.join(LOCK)));
        let lock = lock.map_err(|error| failure(error).within(self.folder.display()))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!(File, "another run is writing {}", self.out.display());
        }
        self.lock = Some(lock);
        Ok(())
    }

    /// `tally` is of all rows up to the last of this batch.
    pub fn push(&mut self, batch: &Results, tally: Tally) -> Result<()> {
        if self.lock.is_none() {
            self.take_lock()?;
        }
        self.append(batch, tally).map_err(|error| self.interrupted(error))
    }

    fn append(&mut self, batch: &Results, tally: Tally) -> Result<()> {
        let create =
            |number| File::options().read(true).write(true).create(true).truncate(true).open(self.spool(number));
        let fresh =
            self.rows.is_none().then(|| RowWriter::new(self.format, batch, 0, create)).transpose().map_err(failure)?;
        self.rows = self.rows.take().or(fresh);
        let Some(rows) = &mut self.rows else { return Ok(()) };
        rows.push(batch).map_err(failure)?;
        if self.saved_at.elapsed() < INTERVAL {
            return Ok(());
        }
        let spools = rows.flushed().map_err(failure)?;
        spools.iter().try_for_each(|spool| spool.sync_data()).map_err(failure)?;
        let sha256 = Some(self.checksum.update(&spools, tally.rows()).map_err(failure)?);
        let (results, lengths) = (batch.with_explanations(Vec::new()), self.checksum.lengths());
        let checkpoint = Checkpoint { format: FORMAT, results, tally, lengths, sha256 };
        write_atomically(&self.folder.join(CHECKPOINT), |mut file| {
            json::write(&checkpoint, &mut file).and_then(|()| std::io::Write::flush(&mut file)).map_err(failure)
        })?;
        self.saved_at = Instant::now();
        Ok(())
    }

    fn has_checkpoint(&self) -> bool {
        self.folder.join(CHECKPOINT).exists()
    }

    fn interrupted(&self, error: Error) -> Error {
        let advice = if self.has_checkpoint() { ". The same command goes on from the last checkpoint" } else { "" };
        Error::File(format!("{}: {error}{advice}", self.folder.display()))
    }

    pub fn holds_rows(&self) -> bool {
        self.rows.is_some()
    }

    /// Writes the output, with the explanations that `results` still holds as its last.
    pub fn finish(mut self, results: &Results) -> Result<()> {
        let Some(rows) = self.rows.take() else { return Ok(()) };
        let written = write_atomically_via(&self.folder, self.out, |file| rows.finish(results, file).map_err(failure));
        written
            .and_then(|()| self.remove(|name| name == CHECKPOINT).map_err(failure))
            .map_err(|error| self.interrupted(error))
    }

    /// Contrasts by the earlier rule cannot be continued. This saves them as a result of their own, and says how to go on.
    pub fn set_aside(mut self, earlier: &Checkpoint) -> Result<std::convert::Infallible> {
        let name = self.out.file_name().unwrap_or_default().to_string_lossy();
        let (path, rows) = (self.out.with_file_name(format!("earlier-{name}")), counted(earlier.tally.rows(), "row"));
        let saved = match self.rows.take().filter(|_| !path.exists()) {
            Some(spools) => write_atomically(&path, |file| spools.finish(&earlier.results, file).map_err(failure))
                .map(|()| format!("They are now saved as {}", path.display()))?,
            None => format!("They are saved as {} unless, as now, a file of that name is there", path.display()),
        };
        bail!(
            Data,
            "{} holds {rows} from an earlier footpoint, whose contrasts have other sizes and cannot be mixed with this one's. {saved}. To explain all rows anew, choose another --out, or move that folder away",
            self.folder.display()
        )
    }

    fn remove(&self, is_ours: impl Fn(&str) -> bool) -> std::io::Result<()> {
        for entry in std::fs::read_dir(&self.folder)? {
            let entry = entry?;
            if is_ours(&entry.file_name().to_string_lossy()) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Without a checkpoint the folder is of no use. Whatever else a user has put there stays.
impl Drop for Journal<'_> {
    fn drop(&mut self) {
        if self.lock.is_some() && !self.has_checkpoint() {
            let is_spool = |name: &str| name.strip_prefix(SPOOL).is_some_and(|number| number.parse::<usize>().is_ok());
            let removed = self.remove(|name| name == LOCK || is_spool(name) || name.starts_with(TEMPORARY));
            (self.rows, self.lock) = (None, None);
            drop(removed.and_then(|()| std::fs::remove_dir(&self.folder)));
        }
    }
}
