//! A model that runs in Python, as a `Classifier`.

use std::sync::Arc;

use footpoint::Matrix;
use footpoint::data::Dataset;
use footpoint::job::ExternalModel;
use footpoint::model::{ClassPair, Classifier, Flaw, Hints, Probe};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::in_python;

/// The model is tried on this many rows of the data, or on as many as have this many numbers.
const TRIED_ROWS: usize = 64;
const TRIED_VALUES: usize = 500_000;

/// `_lent.Trial`: what Python has found out about its model.
#[derive(FromPyObject)]
struct Trial {
    note: String,
    onnx: Option<pyo3::pybacked::PyBackedBytes>,
    outputs: usize,
    is_probability: bool,
    are_labels: bool,
    sha256: String,
    cost: Option<usize>,
    batch: usize,
    classes: Option<Vec<String>>,
    /// The features that are held, and the rounding error. Without them, the gradient is not checked.
    probe: Option<(Vec<usize>, f64)>,
}

/// `model` is a `_lent.Lent`.
struct PythonClassifier {
    model: Py<PyAny>,
    features: usize,
    classes: usize,
    hints: Hints,
}

fn to_bytes<'py, T: Copy>(py: Python<'py>, values: &[T], bytes: fn(T) -> [u8; 4]) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, 4 * values.len(), |buffer| {
        buffer.as_chunks_mut().0.iter_mut().zip(values).for_each(|(place, &value)| *place = bytes(value));
        Ok(())
    })
}

pub fn lend(model: &Py<PyAny>, data: &Dataset) -> footpoint::Result<(ExternalModel, String)> {
    let schema = data.schema();
    let some = data.some_rows((TRIED_VALUES / schema.shape.iter().product::<usize>()).clamp(3, TRIED_ROWS))?;
    let names = if schema.is_table() { &schema.features[..] } else { &[] };
    let (trial, model) = in_python(|py| {
        let arguments = (to_bytes(py, some.values(), f32::to_ne_bytes)?, &schema.shape, names, data.layout());
        Ok((model.bind(py).call_method1("try_on", arguments)?.extract::<Trial>()?, model.clone_ref(py)))
    })?;
    let Trial { note, onnx, outputs, is_probability, are_labels, sha256, cost, batch, classes, probe } = trial;
    if let Some(onnx) = onnx {
        return Ok((ExternalModel::Onnx(onnx.to_vec()), note));
    }
    let mut hints = Hints::default();
    (hints.cost, hints.batch, hints.is_single_threaded) = (cost, Some(batch), true);
    hints.has_class_gradients = true;
    let classifier = Arc::new(PythonClassifier { model, features: some.columns(), classes: outputs.max(2), hints });
    if let Some((fixed, rounding)) = probe
        && let Some(flaw) = (Probe { rows: &some, names, fixed: &fixed, rounding }).flaw(&*classifier)?
    {
        let advice = match &flaw {
            Flaw::Cut(list) if list.is_empty() => "Rounding, comparing and using a value as an index do that",
            Flaw::Cut(_) => {
                "Rounding, comparing and using a value as an index do that. Hold such columns with fix=[...], or feed categories one-hot"
            }
            Flaw::Wrong(_) => {
                "Look for detach(), .data, no_grad(), a detour through NumPy, half precision or a backward pass of your own"
            }
        };
        return Err(footpoint::Error::Model(format!(
            "{flaw}. {advice}. If it is right after all, add check_gradient=False"
        )));
    }
    Ok((ExternalModel::Classifier { classifier, outputs, is_probability, are_labels, classes, sha256 }, note))
}

impl Classifier for PythonClassifier {
    fn features(&self) -> usize {
        self.features
    }

    fn classes(&self) -> usize {
        self.classes
    }

    fn logits(&self, rows: &Matrix) -> footpoint::Result<Matrix> {
        let logits = in_python(|py| {
            let answer =
                self.model.bind(py).call_method1("logits", (to_bytes(py, rows.values(), f32::to_ne_bytes)?,))?;
            PyBuffer::get(&answer)?.to_vec(py)
        })?;
        Matrix::new(self.classes, logits)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> footpoint::Result<(Matrix, Matrix)> {
        let pairs: Vec<u32> = pairs.iter().flat_map(|pair| [pair.target as u32, pair.against as u32]).collect();
        let (logits, gradients) = in_python(|py| {
            let arguments = (to_bytes(py, rows.values(), f32::to_ne_bytes)?, to_bytes(py, &pairs, u32::to_ne_bytes)?);
            let (logits, gradients): (PyBuffer<f32>, PyBuffer<f32>) =
                self.model.bind(py).call_method1("logits_and_gradients", arguments)?.extract()?;
            Ok((logits.to_vec(py)?, gradients.to_vec(py)?))
        })?;
        Ok((Matrix::new(self.classes, logits)?, Matrix::new(self.features, gradients)?))
    }

    fn hints(&self) -> Hints {
        self.hints
    }
}
