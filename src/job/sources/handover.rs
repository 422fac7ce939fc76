//! The costly parts of a set-up, for another process to begin with.

use serde::{Deserialize, Serialize};

use crate::Matrix;
use crate::boundary::BoundarySamples;
use crate::train::Training;

#[derive(Serialize, Deserialize)]
pub(crate) struct Handover {
    /// The hashes of what it was made from.
    pub data: String,
    pub model: String,
    /// The file of a model that footpoint has trained, with how that went and the features whose wild cells it pulled in.
    pub trained: Option<(Vec<u8>, Training, Vec<usize>)>,
    /// Those of all rows, as their bits, since JSON has no infinity.
    logits: Vec<u32>,
    columns: usize,
    pub found: Option<BoundarySamples>,
}

impl Handover {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn new([data, model]: [String; 2], logits: Option<&Matrix>) -> Self {
        let bits = logits.iter().flat_map(|own| own.values()).map(|value| value.to_bits()).collect();
        Self { data, model, trained: None, logits: bits, columns: logits.map_or(0, Matrix::columns), found: None }
    }

    pub fn logits(&self) -> Option<Matrix> {
        let values = Vec::from_iter(self.logits.iter().copied().map(f32::from_bits));
        (!values.is_empty()).then(|| Matrix::new(self.columns, values).ok())?
    }
}
