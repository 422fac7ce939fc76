//! The large picture: which figure the map is drawn as, and with which parts.

use super::replay::Replay;
use crate::data::Schema;
use crate::plot::{Cloud, Trail, Viewpoint, colors};
use crate::results::{Map, SolidRows};
use crate::web::page::browser::dom;
use crate::web::page::state::{controls, painting};

/// The parts of a map that the controls want drawn.
pub(crate) fn staged(map: Option<&Map>) -> Option<Map> {
    let mut staged = match map {
        Some(map) => Map {
            axes: map.axes.clone(),
            slice: map.slice.clone(),
            extent: map.extent,
            classes: map.classes.clone(),
            grid_size: map.grid_size,
            grid_classes: map.grid_classes.clone(),
            grid_confidence: map.grid_confidence.clone(),
            rows: map.rows.clone(),
            ids: map.ids.clone(),
            points: map.points.clone(),
            point_classes: map.point_classes.clone(),
            boundary_samples: map.boundary_samples.clone(),
            segments: map.segments.clone(),
            regions: map.regions.clone(),
            embedding: map.embedding.clone(),
            path: map.path,
            ..Map::default()
        },
        None if controls::is_painted() => {
            Map { axes: ["x1", "x2"].map(str::to_owned), extent: painting::EXTENT, ..Map::default() }
        }
        None => return None,
    };
    if let Some(replay) = map.and_then(Replay::of) {
        (staged.path, staged.boundary_samples) = (None, Vec::new());
        if let Replay::Training(frames) = replay {
            let frame = frames[replay.frame()].clone();
            (staged.grid_size, staged.segments) = (frame.grid_classes.len().isqrt(), frame.segments);
            (staged.grid_classes, staged.grid_confidence) = (frame.grid_classes, frame.grid_confidence);
            if !replay.is_at_end() {
                staged.regions.clear();
            }
        }
    }
    if controls::is_painted() && staged.embedding.is_none() {
        let dots = painting::dots().unwrap_or_default();
        (staged.points, staged.point_classes) = dots.iter().map(|dot| (dot.at(), dot.class())).unzip();
        staged.rows = (0..dots.len()).collect();
        staged.classes = painting::CLASSES.map(str::to_owned).to_vec();
    }
    staged.segments.take_if(|_| !dom::is_on("boundary"));
    Some(staged)
}

pub(crate) fn viewpoint() -> Viewpoint {
    controls::pair("turn").map_or_else(Viewpoint::default, |[turn, tilt]| Viewpoint {
        turn: turn.into(),
        tilt: tilt.clamp(0.0, 80.0).into(),
    })
}

/// What a [`Cloud`] borrows.
pub(crate) struct Solid<'a> {
    map: &'a Map,
    space: &'a SolidRows,
    schema: Schema,
    sample: &'a [f32],
    trails: Vec<Trail>,
}

impl<'a> Solid<'a> {
    /// `None` unless the data has three features, and no other view is chosen.
    pub fn of(map: &'a Map) -> Option<Self> {
        let (space, results) = (map.space.as_ref().filter(|_| controls::is_default("view"))?, map.results.as_ref()?);
        let explanation = results.explanations.first()?;
        let numbers = explanation.attribution().filter(|_| results.method().takes_baseline());
        let trail =
            numbers.map(|own| Trail { name: "baseline".into(), color: colors::INK, baseline: own.baseline.clone() });
        Some(Self {
            map,
            space,
            schema: results.schema(),
            sample: &explanation.sample,
            trails: trail.into_iter().collect(),
        })
    }

    pub fn cloud(&self) -> Cloud<'_> {
        Cloud {
            schema: &self.schema,
            classes: &self.map.classes,
            rows: &self.space.rows,
            labels: &self.map.point_classes,
            boundary_samples: &self.space.boundary_samples,
            sample: self.sample,
            trails: &self.trails,
            viewpoint: viewpoint(),
        }
    }
}
