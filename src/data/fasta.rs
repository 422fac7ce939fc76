//! Sequences in a FASTA file, as one-hot rows of `[letters, length]`.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;

use super::sequences::DNA;
use super::{Dataset, Letters, ReadOptions, Schema};
use crate::error::{Result, bail, ensure, fault};
use crate::message::message;
use crate::settings::ALPHABET;
use crate::words::{count, counted, find_name, quoted};
use crate::{Limits, Matrix};

/// IUPAC's codes for a nucleotide that is not known exactly.
const UNKNOWN_BASES: &str = "NRYSWKMBDHV";
const GAPS: &str = "X-.*";

pub(crate) fn is_fasta(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".fa", ".fasta", ".fna", ".faa", ".fas"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
}

struct Record {
    line: usize,
    header: String,
    letters: String,
}

impl Record {
    fn id(&self) -> &str {
        self.header.split_whitespace().next().unwrap_or_default()
    }

    /// What follows `key=` in its header.
    fn field(&self, key: &str) -> Option<&str> {
        let fields = self.header.split([' ', '\t', '|', ';', '[', ']']).filter_map(|field| field.split_once('='));
        fields.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }
}

fn records(file: &[u8], limits: &Limits) -> Result<Vec<Record>> {
    let mut unpacked = Vec::new();
    if file.starts_with(b"\x1f\x8b") {
        let read = MultiGzDecoder::new(file).take(limits.values / 4 + 1).read_to_end(&mut unpacked);
        read.map_err(|error| fault!(Data, "the compressed file is damaged or cut short ({error})"))?;
        crate::limits::check(unpacked.len() as u64, limits.values / 4, "or more letters")?;
    }
    let (text, mut records) =
        (encoding_rs::UTF_8.decode(if unpacked.is_empty() { file } else { &unpacked }).0, Vec::<Record>::new());
    for (line, text) in
        (1..).zip(text.lines().map(str::trim)).filter(|(_, text)| !text.is_empty() && !text.starts_with(';'))
    {
        match (text.strip_prefix('>'), records.last_mut()) {
            (Some(header), _) => records.push(Record { line, header: header.trim().into(), letters: String::new() }),
            (None, Some(record)) => record.letters.extend(text.to_uppercase().split_whitespace()),
            (None, None) => bail!(Data, "line {line} comes before any header, which in FASTA starts with >"),
        }
    }
    ensure!(!records.is_empty(), Data, "there are no sequences");
    Ok(records)
}

/// A header's first word is its id, and a field such as `label=1` its label. Shorter sequences are padded at their ends.
pub(crate) fn read_fasta(file: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Dataset> {
    let records = records(file, limits)?;
    let alphabet = Vec::from_iter(options.alphabet.as_deref().unwrap_or(DNA).to_uppercase().chars());
    ensure!(alphabet.len() >= 4, Settings, [ALPHABET, " needs at least 4 letters"]);
    let length = records.iter().map(|record| record.letters.chars().count()).max().unwrap_or(0).max(2);
    let letters = Letters { count: alphabet.len(), length, are_last: false };
    limits.check_data(records.len() as u64, (letters.count * length) as u64)?;
    let (mut rows, mut unknown) =
        (Matrix::new(letters.count * length, vec![0.0; records.len() * letters.count * length])?, 0);
    let place = |letter: char| alphabet.iter().position(|&own| own == letter);
    let twin = |letter: char| [('T', 'U'), ('U', 'T')].into_iter().find(|pair| pair.0 == letter && letters.count == 4);
    for (record, row) in records.iter().zip(rows.rows_mut()) {
        ensure!(!record.letters.is_empty(), Data, "line {}: {} has no letters", record.line, quoted(record.id()));
        for (position, letter) in record.letters.chars().enumerate() {
            match place(letter).or_else(|| place(twin(letter)?.1)) {
                Some(own) => row[own * length + position] = 1.0,
                None if GAPS.contains(letter) || letters.count == 4 && UNKNOWN_BASES.contains(letter) => unknown += 1,
                None => bail!(
                    Data,
                    [format!(
                        "line {}: {} has {letter:?} at position {position}, which is none of {}",
                        record.line,
                        quoted(record.id()),
                        String::from_iter(&alphabet)
                    )],
                    [
                        "For proteins, name the model's letters in its order, as with ",
                        ALPHABET.is("ACDEFGHIKLMNPQRSTVWY")
                    ]
                ),
            }
        }
    }
    let mut data = Dataset::unchecked(Schema::unnamed(&[letters.count, length]), rows);
    data.schema.name_letters(letters, &Vec::from_iter(alphabet.iter().map(char::to_string)));
    (data.ids, data.is_fasta) = (Some(records.iter().map(|record| record.id().to_owned()).collect()), true);
    let key = options.label.as_deref().unwrap_or("label");
    let has_labels = options.label.is_some() || records.iter().any(|record| record.field(key).is_some());
    if has_labels && find_name(&options.ignore, key).is_none() {
        let label = |record| {
            Record::field(record, key).ok_or_else(|| fault!(Data, "line {}: the header has no {key}=", record.line))
        };
        data.set_labels(records.iter().map(label).collect::<Result<Vec<_>>>()?.into_iter());
    }
    data.notes.push(message!(
        "Read {} of up to {} letters, in the order {}. Zeros stand for {}, and pad the end of a shorter one.",
        counted(records.len(), "sequence"),
        count(length),
        String::from_iter(&alphabet),
        counted(unknown, "unknown letter")
    ));
    Ok(data)
}

/// The same file with nothing in its headers but the labels, and the ids if they are wanted.
pub(crate) fn only_letters(file: &[u8], options: &ReadOptions, keeps_ids: bool, limits: &Limits) -> Result<Vec<u8>> {
    let key = options.label.as_deref().unwrap_or("label");
    let written = |(number, record): (usize, &Record)| {
        let id = if keeps_ids { record.id().into() } else { number.to_string() };
        format!(
            ">{id}{}\n{}\n",
            record.field(key).map(|label| format!(" {key}={label}")).unwrap_or_default(),
            record.letters
        )
    };
    Ok(String::from_iter(records(file, limits)?.iter().enumerate().map(written)).into())
}
