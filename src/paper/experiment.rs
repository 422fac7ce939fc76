//! One data set's share of the paper, from training to figures.

use candle_core::Device;
use serde::{Deserialize, Serialize};

use super::exactness::Exactness;
use super::figures::{self, Drawing};
use super::lab::Lab;
use super::table::{self, TableRow};
use super::{Host, Protocol};
use crate::data::Builtin;
use crate::error::Result;
use crate::job::{Comparison, EmbeddingChecks, View};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Experiment {
    /// Two features: Figures 1, 2, 4, 6a and 8
    Custom,
    /// Two spiral arms: Figure 6b
    Spiral,
    /// Three features: Figures 7a and 9
    Three,
    /// Images, which take nearly all the time: Figures 5 and 7b
    Brain,
}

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
    pub(super) const ALL: [Self; 4] = [Self::Custom, Self::Spiral, Self::Three, Self::Brain];

    pub(super) fn set(self) -> Builtin {
        match self {
            Self::Custom => Builtin::Custom,
            Self::Spiral => Builtin::Spiral,
            Self::Three => Builtin::Three,
            Self::Brain => Builtin::Brain,
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.set().name()
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Custom => "Custom",
            Self::Spiral => "Spiral",
            Self::Three => "Three",
            Self::Brain => "Brain",
        }
    }

    /// The accuracy and the F1 in the paper's Table 1.
    pub(super) fn published(self) -> [f64; 2] {
        match self {
            Self::Custom => [0.979, 0.980],
            Self::Spiral => [0.995, 0.995],
            Self::Three => [0.979, 0.976],
            Self::Brain => [0.979, 0.970],
        }
    }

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
