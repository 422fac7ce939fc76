//! `.npz` archives that NumPy opens without pickles.

use std::io::{BufWriter, Read, Result, Seek, Write};

use npyz::{DType, WriteOptions, WriterBuilder};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::attribution::{Attribution, Batch, Lines, Measures};
use crate::data::Letters;
use crate::results::{BoundaryResults, DataRows, Results, Settings};
use crate::settings::Task;

const FLOAT: &str = "<f4";
const DOUBLE: &str = "<f8";
const INTEGER: &str = "<i4";
/// The longest status is "no_boundary".
const STATUS_LENGTH: usize = 11;
const BUFFER: usize = 1 << 18;

struct Archive<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Archive<W> {
    /// An `.npy` entry. `fill` writes the values as bytes, which is how a long run has kept them.
    fn array(
        &mut self,
        name: &str,
        kind: &str,
        shape: &[usize],
        fill: impl FnOnce(&mut BufWriter<&mut ZipWriter<W>>) -> Result<()>,
    ) -> Result<()> {
        let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        self.0.start_file(format!("{name}.npy"), options.large_file(crate::limits::product(shape) > 1 << 20))?;
        let kind = DType::new_scalar(kind.parse().map_err(std::io::Error::other)?);
        let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
        let mut to = BufWriter::with_capacity(BUFFER, &mut self.0);
        WriteOptions::new_header_only().dtype(kind).shape(&shape).writer(&mut to).write_header_only()?;
        fill(&mut to)?;
        to.flush()
    }

    fn floats(&mut self, name: &str, shape: &[usize], values: impl IntoIterator<Item = f32>) -> Result<()> {
        self.array(name, FLOAT, shape, |to| write_words(to, values.into_iter().map(f32::to_le_bytes)))
    }

    fn integers(&mut self, name: &str, shape: &[usize], values: impl IntoIterator<Item = i32>) -> Result<()> {
        self.array(name, INTEGER, shape, |to| write_words(to, values.into_iter().map(i32::to_le_bytes)))
    }

    fn indices(&mut self, name: &str, values: impl ExactSizeIterator<Item = usize>) -> Result<()> {
        self.integers(name, &[values.len()], values.map(|value| value as i32))
    }

    fn texts(&mut self, name: &str, shape: &[usize], values: &[impl AsRef<str>]) -> Result<()> {
        let length = values.iter().map(|text| text.as_ref().chars().count()).max().unwrap_or(0).max(1);
        self.array(name, &format!("<U{length}"), shape, |to| {
            values.iter().try_for_each(|text| write_text(to, text.as_ref(), length))
        })
    }

    fn describe(
        &mut self,
        format: u32,
        features: &[String],
        shape: &[usize],
        classes: &[String],
        settings: &Settings,
    ) -> Result<()> {
        self.integers("format", &[], [format as i32])?;
        self.texts("features", &[features.len()], features)?;
        self.indices("shape", shape.iter().copied())?;
        self.texts("classes", &[classes.len()], classes)?;
        self.texts("settings", &[], &[serde_json::to_string(settings)?])
    }

    fn finish(self) -> Result<()> {
        Ok(self.0.finish().map(drop)?)
    }
}

/// In blocks, since a call for each value would cost more than the disk.
fn write_words(to: &mut impl Write, mut words: impl Iterator<Item = [u8; 4]>) -> Result<()> {
    let mut block = vec![[0; 4]; BUFFER / 4];
    loop {
        match block.iter_mut().zip(&mut words).map(|(place, word)| *place = word).count() {
            0 => return Ok(()),
            count => to.write_all(block[..count].as_flattened())?,
        }
    }
}

fn write_text(to: &mut impl Write, text: &str, length: usize) -> Result<()> {
    text.chars()
        .chain(std::iter::repeat('\0'))
        .take(length)
        .try_for_each(|letter| to.write_all(&u32::from(letter).to_le_bytes()))
}

pub(super) fn data(data: &DataRows, to: impl Write + Seek) -> Result<()> {
    let (mut archive, rows) = (Archive(ZipWriter::new(to)), data.rows.len());
    for (name, values) in [("x", &data.rows)].into_iter().chain(data.truth.iter().map(|truth| ("truth", truth))) {
        archive.floats(name, &[&[rows], &data.schema.shape[..]].concat(), values.values().iter().copied())?;
    }
    match data
        .classes
        .iter()
        .map(|class| class.parse().ok().filter(|number: &i32| number.to_string() == *class))
        .collect::<Option<Vec<i32>>>()
    {
        _ if data.labels.is_empty() => {}
        Some(numbers) => archive.integers("y", &[rows], data.labels.iter().map(|&label| numbers[label]))?,
        None => {
            archive.texts("y", &[rows], &data.labels.iter().map(|&label| &data.classes[label]).collect::<Vec<_>>())?
        }
    }
    archive.finish()
}

pub(super) fn boundary(results: &BoundaryResults, to: impl Write + Seek) -> Result<()> {
    let (mut archive, found) = (Archive(ZipWriter::new(to)), &results.found);
    archive.describe(
        results.format,
        &results.schema.features,
        &results.schema.shape,
        &results.classes,
        &results.settings,
    )?;
    archive.floats(
        "baselines",
        &[found.baselines.len(), found.baselines.columns()],
        found.baselines.values().iter().copied(),
    )?;
    archive.floats("score", &[found.samples.len()], found.samples.iter().map(|sample| sample.score))?;
    archive.indices("walk", found.samples.iter().map(|sample| sample.walk))?;
    archive.indices("target", found.samples.iter().map(|sample| sample.pair.target))?;
    archive.indices("against", found.samples.iter().map(|sample| sample.pair.against))?;
    archive.indices("failed", found.failures.iter().map(|failure| failure.walk))?;
    archive.finish()
}

/// Where an array's line for one row of a batch comes from. What a row lacks is NaN, or −1.
#[derive(Clone, Copy)]
enum ArraySource {
    Status,
    Index(fn(&Batch, usize) -> Option<usize>),
    Whole(fn(Measures) -> usize),
    Real(fn(Measures) -> Option<f64>),
    Vector(fn(&Batch) -> &Lines),
    Samples,
    MeanBaselineScore,
    Probabilities,
    PathScores,
    PathGradients,
    Filled,
    /// As TF-MoDISco takes them.
    OneHot(Letters),
    Hypothetical(Letters),
}

impl ArraySource {
    fn kind(self) -> String {
        match self {
            Self::Status => format!("<U{STATUS_LENGTH}"),
            Self::Index(_) | Self::Whole(_) => INTEGER.into(),
            Self::Samples
            | Self::Vector(_)
            | Self::PathGradients
            | Self::Filled
            | Self::OneHot(_)
            | Self::Hypothetical(_) => FLOAT.into(),
            Self::Real(_) | Self::MeanBaselineScore | Self::Probabilities | Self::PathScores => DOUBLE.into(),
        }
    }

    fn append(self, to: &mut Vec<u8>, batch: &Batch, row: usize, length: usize) {
        fn padded<const N: usize, T: Copy>(
            to: &mut Vec<u8>,
            values: impl IntoIterator<Item = T>,
            length: usize,
            absent: T,
            bytes: impl Fn(T) -> [u8; N],
        ) {
            let (mut values, start) = (values.into_iter(), to.len());
            to.resize(start + N * length, 0);
            to[start..].as_chunks_mut().0.iter_mut().for_each(|place| *place = bytes(values.next().unwrap_or(absent)));
        }
        let (path, own) =
            (|| batch.own.extras(row).into_iter().flat_map(|extras| &extras.path), batch.own.measures[row]);
        let (whole, real) = (
            |value: Option<usize>| value.map_or(-1, |value| value as i32).to_le_bytes(),
            |value: Option<f64>| value.unwrap_or(f64::NAN).to_le_bytes(),
        );
        match self {
            Self::Status => {
                let status = batch.refusals.get(&row).map_or("ok", |refusal| refusal.outcome().status());
                padded(to, status.bytes().map(u32::from), STATUS_LENGTH, 0, u32::to_le_bytes)
            }
            Self::Index(of) => to.extend(whole(of(batch, row))),
            Self::Whole(of) => to.extend(whole(own.map(of))),
            Self::Real(of) => to.extend(real(own.and_then(of))),
            Self::MeanBaselineScore => to.extend(real(from_mean(batch, row).map(|own| own.baseline_score))),
            Self::Samples => padded(to, batch.samples.row(row).iter().copied(), length, f32::NAN, f32::to_le_bytes),
            Self::Vector(of) => padded(to, of(batch).get(row).iter().copied(), length, f32::NAN, f32::to_le_bytes),
            Self::Filled => {
                let filled = batch.filled_in(row);
                padded(
                    to,
                    (0..length).map(|feature| f32::from(filled.clone().any(|own| own == feature))),
                    length,
                    0.0,
                    f32::to_le_bytes,
                )
            }
            Self::OneHot(letters) => {
                let own = letters.by_letter().map(|feature| f32::from(batch.samples.row(row)[feature] == 1.0));
                padded(to, own, length, 0.0, f32::to_le_bytes)
            }
            Self::Hypothetical(letters) => {
                let values = batch
                    .own
                    .row(row)
                    .map(|own| hypothetical(letters, batch.samples.row(row), &own))
                    .unwrap_or_default();
                padded(
                    to,
                    letters.by_letter().filter_map(|feature| values.get(feature).copied()),
                    length,
                    0.0,
                    f32::to_le_bytes,
                )
            }
            Self::Probabilities => {
                padded(to, batch.probabilities.get(row).iter().copied(), length, f64::NAN, f64::to_le_bytes)
            }
            Self::PathScores => padded(to, path().map(|point| point.score), length, f64::NAN, f64::to_le_bytes),
            Self::PathGradients => {
                padded(to, path().flat_map(|point| point.gradient.iter().copied()), length, f32::NAN, f32::to_le_bytes)
            }
        }
    }
}

/// What each position would get with each letter, if the gradients stayed. Its own letter has its attribution.
fn hypothetical(letters: Letters, sample: &[f32], numbers: &Attribution) -> Vec<f32> {
    let (mut values, gradients) = (vec![0.0; sample.len()], &numbers.cumulated_gradients);
    for position in 0..letters.length {
        let sum: f32 = letters.features(position).map(|feature| numbers.attributions[feature]).sum();
        let Some(own) = letters.features(position).find(|&feature| sample[feature] == 1.0 && !sum.is_nan()) else {
            continue;
        };
        let share = numbers.reference.as_ref().map_or(1.0, |reference| reference.shares[position]);
        values[own] = sum;
        for other in letters.features(position).filter(|_| !gradients.is_empty()) {
            values[other] = sum + share * (gradients[other] - gradients[own]);
        }
    }
    values
}

fn from_mean(batch: &Batch, row: usize) -> Option<Measures> {
    *batch.from_mean.measures.get(row)?
}

/// Each array's name, the shape of one row's line, and its source. Checkpoints rely on their order.
fn fields(results: &Results) -> Vec<(&'static str, Vec<usize>, ArraySource)> {
    use ArraySource::*;
    let (features, columns) = (results.shape.iter().product(), results.columns.len());
    let points =
        if let Task::Explain(task) = &results.settings.request.task { task.path_points.unwrap_or(0) } else { 0 };
    let mut fields = vec![
        ("status", vec![], Status),
        ("row", vec![], Index(|batch, row| Some(batch.rows[row]))),
        ("label", vec![], Index(|batch, row| batch.labels[row])),
        ("predicted", vec![], Index(|batch, row| batch.predicted[row])),
        ("warning_count", vec![], Index(|batch, row| Some(batch.doubts[row].len()))),
        ("target", vec![], Whole(|own| own.target)),
        ("against", vec![], Whole(|own| own.against)),
        ("crossings", vec![], Whole(|own| own.crossings)),
        ("nodes", vec![], Whole(|own| own.nodes)),
        ("score", vec![], Real(|own| Some(own.score))),
        ("baseline_score", vec![], Real(|own| Some(own.baseline_score))),
        ("completeness_gap", vec![], Real(|own| Some(own.completeness_gap))),
        ("distance", vec![], Real(|own| Some(own.distance))),
        ("negative_share", vec![], Real(|own| Some(own.negative_share))),
        ("angle", vec![], Real(|own| own.angle)),
        ("remoteness", vec![], Real(|own| own.remoteness)),
        ("probabilities", vec![results.classes.len() - results.thresholds.len()], Probabilities),
        ("sample", vec![features], Samples),
        ("baseline", vec![features], Vector(|batch| &batch.own.baseline)),
        ("delta", vec![features], Vector(|batch| &batch.own.delta)),
        ("cumulated_gradients", vec![features], Vector(|batch| &batch.own.cumulated_gradients)),
        ("attributions", vec![features], Vector(|batch| &batch.own.attributions)),
        ("column_attributions", vec![columns], Vector(|batch| &batch.own.column_attributions)),
        ("path_score", vec![points], PathScores),
        ("path_gradient", vec![points, features], PathGradients),
    ];
    if results.has_references() {
        fields.extend([
            ("reference", vec![features], Vector(|batch| &batch.own.reference)),
            (
                "shares",
                vec![if results.groups.is_empty() { features } else { columns }],
                Vector(|batch| &batch.own.shares),
            ),
            ("reference_class", vec![], Index(|batch, row| batch.own.extras(row)?.reference.as_ref()?.class)),
            ("reference_nearest", vec![], Index(|batch, row| batch.own.extras(row)?.reference.as_ref()?.nearest)),
        ]);
    }
    if results.has_equal_shares {
        fields.extend([
            ("opposing", vec![features], Vector(|batch| &batch.own.opposing)),
            ("column_opposing", vec![columns], Vector(|batch| &batch.own.column_opposing)),
        ]);
    }
    if results.has_from_mean {
        fields.extend([
            ("from_mean", vec![features], Vector(|batch| &batch.from_mean.attributions)),
            ("column_from_mean", vec![columns], Vector(|batch| &batch.from_mean.column_attributions)),
            ("from_mean_target", vec![], Index(|batch, row| Some(from_mean(batch, row)?.target))),
            ("from_mean_baseline_score", vec![], MeanBaselineScore),
        ]);
    }
    if let Some(letters) = Letters::of(&results.shape, &results.groups) {
        let shape = vec![letters.count, letters.length];
        fields.extend([("one_hot", shape.clone(), OneHot(letters)), ("hypothetical", shape, Hypothetical(letters))]);
    }
    fields.extend(results.has_filled.then(|| ("filled", vec![features], Filled)));
    fields.retain(|(_, shape, _)| !shape.contains(&0));
    fields
}

pub(super) fn array_count(results: &Results) -> usize {
    fields(results).len()
}

/// An archive holds one array after another, while rows bring a little of each. So each array waits in a spool.
pub(super) fn stack(results: &Results, batch: &Batch, spools: &mut [impl Write]) -> Result<()> {
    let mut bytes = Vec::new();
    for ((_, shape, field), spool) in fields(results).into_iter().zip(spools) {
        let length = shape.iter().product();
        bytes.clear();
        (0..batch.rows.len()).for_each(|row| field.append(&mut bytes, batch, row, length));
        spool.write_all(&bytes)?;
    }
    Ok(())
}

pub(super) fn explanations(
    results: &Results,
    rows: usize,
    ids: &Vec<String>,
    spools: Vec<impl Read>,
    to: impl Write + Seek,
) -> Result<()> {
    let mut archive = Archive(ZipWriter::new(to));
    archive.describe(results.format, &results.features, &results.shape, &results.classes, &results.settings)?;
    archive.texts("kind", &[], &[results.kind().name])?;
    archive.texts("head", &[], &[serde_json::to_string(&results.head())?])?;
    if !results.thresholds.is_empty() {
        archive.array("thresholds", DOUBLE, &[results.thresholds.len()], |to| {
            results.thresholds.iter().try_for_each(|value| to.write_all(&value.to_le_bytes()))
        })?;
    }
    if !results.groups.is_empty() {
        archive.texts("groups", &[], &[serde_json::to_string(&results.groups)?])?;
    }
    let texts = results.most_tokens.iter().flat_map(|_| results.arrays().into_owned()).flat_map(|batch| batch.texts);
    if let texts @ [_, ..] =
        &texts.map(|text| serde_json::to_string(&text)).collect::<serde_json::Result<Vec<_>>>()?[..]
    {
        archive.texts("texts", &[texts.len()], texts)?;
    }
    if !results.inputs.is_empty() {
        archive.texts("inputs", &[], &[serde_json::to_string(&results.inputs)?])?;
    }
    if let Some(space) = results.scan().and_then(|scan| scan.space) {
        let affine = space.affine.as_flattened().iter().chain(&[0.0, 0.0, 0.0, 1.0]);
        archive.array("affine", DOUBLE, &[4, 4], |to| {
            affine.into_iter().try_for_each(|value| to.write_all(&value.to_le_bytes()))
        })?;
    }
    for (name, texts) in [("columns", &results.columns), ("id", ids)].into_iter().filter(|(_, texts)| !texts.is_empty())
    {
        archive.texts(name, &[texts.len()], texts)?;
    }
    for ((name, shape, field), mut spool) in fields(results).into_iter().zip(spools) {
        archive.array(name, &field.kind(), &[&[rows], &shape[..]].concat(), |to| {
            std::io::copy(&mut spool, to).map(drop)
        })?;
    }
    archive.finish()
}
