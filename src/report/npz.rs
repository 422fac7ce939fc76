//! `.npz` archives that NumPy opens without pickles.

use std::io::{BufWriter, Error, Result, Seek, Write};

use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::attribution::{Attribution, Explanation};
use crate::job::{BoundaryResults, DataRows, Results, Settings};

struct Archive<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Archive<W> {
    fn array<T: npyz::Serialize + ?Sized>(
        &mut self,
        name: &str,
        kind: DType,
        shape: &[usize],
        values: impl Iterator<Item = impl std::borrow::Borrow<T>>,
    ) -> Result<()> {
        let is_large = crate::limits::product(shape).saturating_mul(kind.num_bytes().unwrap_or(8) as u64) > 1 << 31;
        self.0.start_file(
            format!("{name}.npy"),
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(is_large),
        )?;
        let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
        let mut writer = WriteOptions::<T>::new()
            .dtype(kind)
            .shape(&shape)
            .writer(BufWriter::with_capacity(1 << 16, &mut self.0))
            .begin_nd()?;
        for value in values {
            writer.push(value.borrow())?;
        }
        writer.finish()
    }

    fn numbers<T: AutoSerialize>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: impl Iterator<Item = T>,
    ) -> Result<()> {
        self.array::<T>(name, T::default_dtype(), shape, values)
    }

    fn integers(&mut self, name: &str, values: impl ExactSizeIterator<Item = usize>) -> Result<()> {
        self.numbers(name, &[values.len()], values.map(|value| value as i64))
    }

    fn texts<'a>(&mut self, name: &str, shape: &[usize], values: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        let longest = values.clone().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        self.array::<str>(name, DType::Plain(format!("<U{longest}").parse().map_err(Error::other)?), shape, values)
    }

    fn names(&mut self, name: &str, values: &[String]) -> Result<()> {
        self.texts(name, &[values.len()], values.iter().map(String::as_str))
    }

    fn describe(
        &mut self,
        format: u32,
        features: &[String],
        shape: &[usize],
        classes: &[String],
        settings: &Settings,
    ) -> Result<()> {
        self.numbers("format", &[], [i64::from(format)].into_iter())?;
        self.names("features", features)?;
        self.integers("shape", shape.iter().copied())?;
        self.names("classes", classes)?;
        self.texts("settings", &[], [serde_json::to_string(settings)?.as_str()].into_iter())
    }

    fn finish(self) -> Result<()> {
        Ok(self.0.finish().map(drop)?)
    }
}

pub(super) fn data(data: &DataRows, to: impl Write + Seek) -> Result<()> {
    let mut archive = Archive(ZipWriter::new(to));
    archive.numbers("x", &[&[data.rows.len()], &data.schema.shape[..]].concat(), data.rows.values().iter().copied())?;
    match data
        .classes
        .iter()
        .map(|class| class.parse().ok().filter(|number: &i64| number.to_string() == *class))
        .collect::<Option<Vec<i64>>>()
    {
        _ if data.labels.is_empty() => {}
        Some(numbers) => archive.numbers("y", &[data.labels.len()], data.labels.iter().map(|&label| numbers[label]))?,
        None => {
            archive.texts("y", &[data.labels.len()], data.labels.iter().map(|&label| data.classes[label].as_str()))?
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
    archive.numbers(
        "baselines",
        &[found.baselines.len(), found.baselines.columns()],
        found.baselines.values().iter().copied(),
    )?;
    archive.integers("walk", found.samples.iter().map(|sample| sample.walk))?;
    archive.integers("target", found.samples.iter().map(|sample| sample.pair.target))?;
    archive.integers("against", found.samples.iter().map(|sample| sample.pair.against))?;
    archive.numbers("score", &[found.samples.len()], found.samples.iter().map(|sample| sample.score))?;
    archive.integers("steps", found.samples.iter().map(|sample| sample.steps))?;
    archive.integers("failed", found.failures.iter().map(|failure| failure.walk))?;
    archive.finish()
}

/// A row without an explanation has NaN in each real field and −1 in each whole one.
pub(super) fn explanations(results: &Results, to: impl Write + Seek) -> Result<()> {
    type Field<T> = (&'static str, fn(&Attribution) -> T);
    type Vector = (&'static str, usize, fn(&Attribution) -> &[f32]);
    let (mut archive, all) = (Archive(ZipWriter::new(to)), &results.explanations);
    let (rows, features, numbers) = (all.len(), results.features.len(), || all.iter().map(Explanation::attribution));
    let whole = |value: Option<usize>| value.map_or(-1, |value| value as i64);
    archive.describe(results.format, &results.features, &results.shape, &results.classes, &results.settings)?;
    archive.integers("row", all.iter().map(|one| one.row))?;
    archive.texts("status", &[rows], all.iter().map(|one| one.outcome.status()))?;
    if all.iter().any(|one| one.id.is_some()) {
        archive.texts("id", &[rows], all.iter().map(|one| one.id.as_deref().unwrap_or("")))?;
    }
    archive.numbers("label", &[rows], all.iter().map(|one| whole(one.label)))?;
    archive.numbers("predicted", &[rows], all.iter().map(|one| whole(one.predicted)))?;
    archive.integers("warning_count", all.iter().map(|one| one.warnings.len()))?;
    archive.numbers(
        "probabilities",
        &[rows, results.classes.len()],
        all.iter().flat_map(|one| padded(&one.probabilities, f64::NAN, results.classes.len())),
    )?;
    archive.numbers("sample", &[rows, features], all.iter().flat_map(|one| one.sample.iter().copied()))?;

    let vectors: [Vector; 5] = [
        ("baseline", features, |one| &one.baseline),
        ("delta", features, |one| &one.delta),
        ("cumulated_gradients", features, |one| &one.cumulated_gradients),
        ("attributions", features, |one| &one.attributions),
        ("column_attributions", results.columns.len(), |one| &one.column_attributions),
    ];
    for (name, width, of) in vectors.into_iter().filter(|&(_, width, _)| width > 0) {
        archive.numbers(
            name,
            &[rows, width],
            numbers().flat_map(|one| padded(one.map_or(&[], of), f32::NAN, width)),
        )?;
    }
    if !results.columns.is_empty() {
        archive.names("columns", &results.columns)?;
    }
    let wholes: [Field<usize>; 4] = [
        ("target", |one| one.target),
        ("against", |one| one.against),
        ("crossings", |one| one.crossings),
        ("nodes", |one| one.nodes),
    ];
    for (name, of) in wholes {
        archive.numbers(name, &[rows], numbers().map(|one| whole(one.map(of))))?;
    }
    let reals: [Field<Option<f64>>; 7] = [
        ("score", |one| Some(one.score)),
        ("baseline_score", |one| Some(one.baseline_score)),
        ("completeness_gap", |one| Some(one.completeness_gap)),
        ("distance", |one| Some(one.distance)),
        ("negative_share", |one| Some(one.negative_share)),
        ("angle", |one| one.angle),
        ("remoteness", |one| one.remoteness),
    ];
    for (name, of) in reals {
        archive.numbers(name, &[rows], numbers().map(|one| one.and_then(of).unwrap_or(f64::NAN)))?;
    }
    if let Some(points) = numbers().flatten().map(|one| one.path.len()).max().filter(|&points| points > 0) {
        let path = || numbers().flat_map(|one| (0..points).map(move |point| one.map(|one| &one.path[point])));
        archive.numbers(
            "path_score",
            &[rows, points],
            path().map(|point| point.map_or(f64::NAN, |point| point.score)),
        )?;
        archive.numbers(
            "path_gradient",
            &[rows, points, features],
            path().flat_map(|point| padded(point.map_or(&[], |point| &point.gradient), f32::NAN, features)),
        )?;
    }
    archive.finish()
}

fn padded<T: Copy>(values: &[T], filling: T, length: usize) -> impl Iterator<Item = T> {
    values.iter().copied().chain(std::iter::repeat_n(filling, length - values.len()))
}
