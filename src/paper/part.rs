//! One data set's share of the paper, from training to figures.

use candle_core::Device;
use serde::{Deserialize, Serialize};

use super::exactness::Exactness;
use super::experiment::Experiment;
use super::figures::Drawing;
use super::lab::Lab;
use super::protocol::{Host, Protocol};
use super::table::TableRow;
use super::{figures, table};
use crate::error::Result;
use crate::results::{Comparison, EmbeddingChecks};
use crate::settings::View;

/// All that one experiment found.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub version: String,
    pub table: TableRow,
    /// The file of the model that is explained.
    pub model: String,
    pub exact_boundary: Option<Exactness>,
    pub deepview: Option<EmbeddingChecks>,
    pub baselines: Comparison,
    pub figures: Vec<Drawing>,
}

impl Experiment {
    pub(super) fn run(self, host: &mut dyn Host, setting: &Protocol, device: &Device) -> Result<Part> {
        let (table, holdout) = table::cross_validate(self, host, setting, device)?;
        let model = table::model_file(self, table.best_fold());
        host.tell(&format!("{}: searching the boundary, explaining and drawing.", self.title()));
        let mut lab = Lab::new(self, setting, host, &model, holdout, device)?;
        let (deepview, baselines) = (lab.map(View::DeepView)?, lab.compare()?);
        let (exact_boundary, figures) = match self {
            Self::Custom | Self::Spiral => {
                let plane = lab.map(View::Plane)?;
                let exactness = Exactness::new(&lab, &plane)?;
                (exactness, figures::of_plane(&lab, &plane, &deepview)?)
            }
            Self::Three | Self::Brain => {
                let umap = lab.map(View::Umap)?;
                (None, figures::of_space(&lab, &umap, &deepview)?)
            }
        };
        let version = env!("CARGO_PKG_VERSION").into();
        Ok(Part { version, table, model, exact_boundary, deepview: deepview.embedding, baselines, figures })
    }
}
