use std::io::{Cursor, Write};
use std::path::PathBuf;

use footpoint::attribution::{Attribution, Baseline, ExplainSettings, Explanation, explain};
use footpoint::candle_core::Device;
use footpoint::data::{Builtin, Dataset};
use footpoint::job::{DataRows, ExplainTask, Job, MemoryFiles, Output, Request, Results, Task, Workspace};
use footpoint::model::{ClassPair, Classifier, Model};
use footpoint::report::{self, Format};
use footpoint::train::{TrainSettings, train};
use footpoint::{Limits, Matrix, Result};

/// A classifier given by a formula for its logits, differentiated numerically in float64.
pub struct Formula<F>(pub usize, pub F);

impl<F: Fn(&[f64]) -> Vec<f64> + Sync> Classifier for Formula<F> {
    fn features(&self) -> usize {
        self.0
    }

    fn classes(&self) -> usize {
        self.1(&vec![0.0; self.0]).len()
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        Matrix::new(self.classes(), rows.rows().flat_map(|row| self.1(&wide(row))).map(|z| z as f32).collect())
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let margin = |row: &[f32], pair: &ClassPair, feature: usize, step: f64| {
            let mut x = wide(row);
            x[feature] += step;
            let logits = self.1(&x);
            logits[pair.target] - logits[pair.against]
        };
        let gradient = |(row, pair)| {
            (0..self.0).map(move |feature| {
                ((margin(row, pair, feature, 1e-8) - margin(row, pair, feature, -1e-8)) / 2e-8) as f32
            })
        };
        Ok((self.logits(rows)?, Matrix::new(self.0, rows.rows().zip(pairs).flat_map(gradient).collect())?))
    }
}

pub fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// A regular grid of `side` values from −`reach` to `reach` in each feature.
pub fn lattice(features: u32, side: usize, reach: f32) -> Dataset {
    let value =
        |row: usize, feature: u32| reach * (2.0 * (row / side.pow(feature) % side) as f32 / (side - 1) as f32 - 1.0);
    let values = (0..side.pow(features)).flat_map(|row| (0..features).map(move |feature| value(row, feature)));
    dataset(features as usize, values.collect())
}

pub fn dataset(features: usize, values: Vec<f32>) -> Dataset {
    Dataset::new(Matrix::new(features, values).unwrap(), &[features]).unwrap()
}

pub fn with<T: Default>(change: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    change(&mut value);
    value
}

/// From the foot point, unless `change` names another baseline.
pub fn explain_one(
    classifier: &dyn Classifier,
    data: &Dataset,
    sample: &[f32],
    change: impl FnOnce(&mut ExplainSettings),
) -> Explanation {
    let mut settings = with(|settings: &mut ExplainSettings| settings.baseline = Baseline::Optimal);
    change(&mut settings);
    explain(classifier, data, &Matrix::new(sample.len(), sample.to_vec()).unwrap(), &settings).unwrap().remove(0)
}

#[track_caller]
pub fn numbers(explanation: &Explanation) -> &Attribution {
    explanation.attribution().unwrap_or_else(|| panic!("no explanation: {:?}", explanation.outcome))
}

pub fn warns(explanation: &Explanation, headline: &str) -> bool {
    explanation.warnings.iter().any(|warning| warning.starts_with(headline))
}

#[track_caller]
pub fn assert_close<A: Copy + Into<f64> + std::fmt::Debug>(found: &[A], wanted: &[f64], tolerance: f64) {
    let is_close = found.len() == wanted.len()
        && found.iter().zip(wanted).all(|(&found, wanted)| (found.into() - wanted).abs() <= tolerance);
    assert!(is_close, "{found:?} is not within {tolerance} of {wanted:?}");
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, fragments: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {fragments:?}") };
    assert!(fragments.iter().all(|fragment| error.to_string().contains(fragment)), "{fragments:?} is not in: {error}");
}

pub fn trained(set: Builtin) -> (Dataset, Model) {
    let data = set.load(0).unwrap();
    let (model, _) = train(&data, &TrainSettings::default(), 0, &Device::Cpu).unwrap();
    (data, model)
}

pub fn fixture_path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

pub fn load_model(bytes: &[u8]) -> Result<Model> {
    Model::from_bytes(bytes, &Device::Cpu, |name| Err(footpoint::Error::File(format!("no {name}"))))
}

pub type NamedFile<'a> = (&'a str, &'a [u8]);

pub fn workspace(files: &[NamedFile], limits: Limits) -> Workspace {
    let store = MemoryFiles::default();
    files.iter().for_each(|(name, bytes)| store.insert(name, bytes.to_vec()));
    Workspace::new(store, Device::Cpu, limits)
}

pub fn run(files: &[NamedFile], request: Request) -> Result<Output> {
    Job::new(&workspace(files, Limits::NATIVE), request).finish()
}

pub fn read_data(
    files: &[NamedFile],
    name: &str,
    change: impl FnOnce(&mut footpoint::data::ReadOptions),
) -> Result<DataRows> {
    let mut request = Request::new(name, Task::Data);
    change(&mut request.data.options);
    let Output::Data(data) = run(files, request)? else { panic!("not data") };
    Ok(data)
}

/// From the foot point, unless `change` names another baseline.
pub fn run_explain(
    files: &[NamedFile],
    data: &str,
    change: impl FnOnce(&mut Request, &mut ExplainTask),
) -> Result<Results> {
    let (mut request, mut task) = (Request::new(data, Task::Data), ExplainTask::default());
    task.baseline = "optimal".into();
    change(&mut request, &mut task);
    request.task = Task::Explain(task);
    let Output::Explanations(results) = run(files, request)? else { panic!("not explanations") };
    Ok(*results)
}

pub fn has_note(results: &Results, fragment: &str) -> bool {
    results.notes.iter().any(|note| note.text.contains(fragment))
}

pub fn written(output: &Output, format: Format) -> String {
    let mut file = Cursor::new(Vec::new());
    report::write(output, format, &mut file).unwrap();
    String::from_utf8(file.into_inner()).unwrap()
}

/// A table of 120 patients whose diagnosis follows from their dose and whether they smoke.
pub fn patients() -> String {
    let row = |index: usize| {
        let (age, dose, smokes) = (30 + index * 7 % 45, (index * 37 % 101) as f64 / 10.0, index.is_multiple_of(3));
        let is_ill = dose + if smokes { 3.0 } else { 0.0 } > 6.0;
        format!(
            "P-{index:03},{age},{dose},{},{}\n",
            if smokes { "yes" } else { "no" },
            if is_ill { "ill" } else { "well" }
        )
    };
    format!("patient,age,dose,smoker,label\n{}", (0..120).map(row).collect::<String>())
}

pub fn npy(descr: &str, is_fortran: bool, shape: &str, values: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{descr}', 'fortran_order': {}, 'shape': {shape}, }}\n",
        if is_fortran { "True" } else { "False" }
    );
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values].concat()
}

pub fn npy_of(shape: &str, values: &[f32]) -> Vec<u8> {
    npy("<f4", false, shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

pub fn npz(arrays: &[NamedFile]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn picture(image: impl Into<image::DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}
