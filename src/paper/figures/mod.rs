//! Figures 1 to 9, drawn from this run's models.

mod brain;
mod contrast;
mod views;
mod walk;

use contrast::Contrast;
use plotters::style::RGBColor;
use serde::{Deserialize, Serialize};
pub(super) use views::data_sets;

use super::Experiment;
use super::lab::Lab;
use crate::error::Result;
use crate::job::Map;
use crate::plot::{Layers, MapFigure, Panel};

/// The baselines' names and colours, which differ from the classes' and from each other in lightness too.
const PROJECTION: (&str, RGBColor) = ("projection (our addition)", RGBColor(190, 30, 70));
const NEAREST: (&str, RGBColor) = ("nearest sample (the paper's)", RGBColor(60, 190, 150));
const FAULTY: RGBColor = RGBColor(80, 50, 150);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Drawing {
    /// As in the paper, such as `6a`.
    pub number: String,
    pub caption: String,
    pub svg: String,
}

impl Drawing {
    fn new(number: &str, panel: Panel, caption: String) -> Self {
        Self { number: number.into(), svg: panel.into_svg(&format!("Figure {number}")), caption }
    }
}

fn drawn(map: &Map) -> MapFigure<'_> {
    MapFigure(map, Layers { background: true, path: true })
}

fn capitalised(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}

/// Those of a set with two features.
pub(super) fn of_plane(lab: &Lab, plane: &Map, deepview: &Map) -> Result<Vec<Drawing>> {
    let mut drawings = vec![views::boundaries(lab, plane, deepview)?];
    if lab.experiment == Experiment::Custom {
        let (contrast, bare) = (Contrast::new(lab)?, Map { boundary_samples: Vec::new(), ..plane.clone() });
        drawings.extend([
            contrast.gradients_along_paths(&bare)?,
            walk::steps(lab, &bare)?,
            contrast.inner_and_outer(lab, &bare)?,
            contrast.on_plane(plane)?,
        ]);
    }
    Ok(drawings)
}

/// Those of a set with more.
pub(super) fn of_space(lab: &Lab, umap: &Map, deepview: &Map) -> Result<Vec<Drawing>> {
    let own = if lab.experiment == Experiment::Brain {
        brain::attributions(lab)?
    } else {
        Contrast::new(lab)?.in_space(lab)?
    };
    Ok(vec![views::embeddings(lab, umap, deepview)?, own])
}
