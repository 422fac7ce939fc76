//! Figures 3, 6 and 7: the data, and the boundary samples beside other views of the boundary.

use super::drawing::{Drawing, drawn};
use crate::Matrix;
use crate::data::{Brain, Builtin};
use crate::error::Result;
use crate::numeric::square_around;
use crate::paper::Experiment;
use crate::paper::lab::Lab;
use crate::plot::{Cloud, HeatMaps, Panel, Viewpoint};
use crate::results::Map;

const MOST_ROWS: usize = 3_000;

pub(in crate::paper) fn data_sets(seed: u64) -> Result<Drawing> {
    let scatter = |title: &str, set: Builtin| {
        let data = set.load(seed)?;
        let (classes, labels) = data.labels().unwrap_or_default();
        let points: Vec<[f32; 2]> = data.rows().rows().take(MOST_ROWS).map(|row| [row[0], row[1]]).collect();
        let map = Map {
            axes: ["x1", "x2"].map(str::to_owned),
            extent: square_around(points.iter().map(|point| point.map(f64::from)), [1.0; 2]),
            classes: classes.to_vec(),
            point_classes: labels[..points.len()].to_vec(),
            points,
            ..Map::default()
        };
        Panel::new(title, &drawn(&map), 400.0)
    };
    let (three, brain) =
        (Builtin::Three.load(seed)?, Brain::new(seed).load(crate::data::Draw { size: Some(1), noise: None }));
    let labels = three.labels().unwrap_or_default().1;
    let cloud = Cloud {
        schema: three.schema(),
        classes: three.labels().unwrap_or_default().0,
        viewpoint: Viewpoint::default(),
        rows: three.rows(),
        labels,
        boundary_samples: &Matrix::empty(3),
        sample: &[],
        trails: &[],
    };
    let image = brain.rows().row(0);
    let image = HeatMaps::of_panels(&Brain::SHAPE, image, &[("d   Brain", image)], &[], &[]);
    let panel = Panel::column([
        Panel::row([scatter("a   Custom", Builtin::Custom)?, scatter("b   Spiral", Builtin::Spiral)?]),
        Panel::row([Panel::new("c   Three", &cloud, 400.0)?, Panel::new("", &image, 400.0)?]),
    ]);
    Ok(Drawing::new(
        "3",
        panel,
        "The four data sets. Spiral shows 3,000 of its 20,000 rows, and Brain one of its 2,500 images.".into(),
    ))
}

fn pale_share(deepview: &Map) -> String {
    let pale = deepview.embedding.as_ref().and_then(|checks| checks.pale_band);
    let words = |share: f64| {
        format!(
            " Left out of its own colouring, a boundary sample lands in the pale band in {:.0}% of cases.",
            100.0 * share
        )
    };
    pale.map(|pale| words(pale.left_out)).unwrap_or_default()
}

pub(super) fn boundaries(lab: &Lab, plane: &Map, deepview: &Map) -> Result<Drawing> {
    let plain = Map { grid_size: 0, ..plane.clone() };
    let panel = Panel::row([
        Panel::new("Informed Baseline Search", &drawn(&Map { segments: None, ..plain.clone() }), 316.0)?,
        Panel::new("The exact boundary", &drawn(&Map { boundary_samples: Vec::new(), ..plain }), 316.0)?,
        Panel::new("DeepView", &drawn(deepview), 316.0)?,
    ]);
    let caption = format!(
        "{}: {} samples of the search, the exact boundary by SplineCAM's method, and DeepView, which is pale where the model is unsure.{}",
        lab.experiment.title(),
        plane.boundary_samples.len(),
        pale_share(deepview)
    );
    Ok(Drawing::new(if lab.experiment == Experiment::Custom { "6a" } else { "6b" }, panel, caption))
}

pub(super) fn embeddings(lab: &Lab, umap: &Map, deepview: &Map) -> Result<Drawing> {
    let panel =
        Panel::row([Panel::new("UMAP", &drawn(umap), 420.0)?, Panel::new("DeepView", &drawn(deepview), 420.0)?]);
    let caption = format!(
        "{}: rows and samples of the search, laid out by UMAP with the Euclidean distance, and by DeepView.{}",
        lab.experiment.title(),
        pale_share(deepview)
    );
    Ok(Drawing::new(if lab.experiment == Experiment::Three { "7a" } else { "7b" }, panel, caption))
}
