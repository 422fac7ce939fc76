//! Figures 1 to 9, drawn from this run's models.

mod brain;
mod contrast;
mod drawing;
mod views;
mod walk;

use contrast::Contrast;
pub(super) use drawing::Drawing;
pub(super) use views::data_sets;

use super::Experiment;
use super::lab::Lab;
use crate::error::Result;
use crate::results::Map;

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
