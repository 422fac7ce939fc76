//! One walk or the training, at the frame that the control `frame` names.

use super::terms;
use crate::attribution::Score;
use crate::head::Head;
use crate::numeric::{logit, sigmoid};
use crate::plot::{Chart, Series, colors};
use crate::results::{Map, MapWalk, TrainingFrame};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::controls;
use crate::words::{self, counted, percent};

#[derive(Clone, Copy)]
pub(crate) enum Replay<'a> {
    Walk(&'a MapWalk),
    Training(&'a [TrainingFrame]),
}

impl<'a> Replay<'a> {
    pub fn of(map: &'a Map) -> Option<Self> {
        let training = (!map.training.is_empty()).then_some(Self::Training(&map.training));
        map.walk.as_ref().map(Self::Walk).or(training).filter(|replay| map.is_own_plane() && replay.len() > 0)
    }

    pub fn len(self) -> usize {
        match self {
            Self::Walk(walk) => walk.steps.len(),
            Self::Training(frames) => frames.len(),
        }
    }

    pub fn frame(self) -> usize {
        controls::number("frame").ok().flatten().unwrap_or(0).min(self.len() - 1)
    }

    pub fn is_at_end(self) -> bool {
        self.frame() + 1 == self.len()
    }

    /// A heading, and what happens in this frame.
    fn words(self, map: &Map) -> (String, String) {
        let frame = self.frame();
        let walk = match self {
            Self::Walk(walk) => walk,
            Self::Training(frames) => {
                let TrainingFrame { updates, accuracy, .. } = frames[frame];
                let text = format!("The network classifies {} of these rows correctly.", percent(accuracy));
                return (format!("After {}", counted(updates, "update")), text);
            }
        };
        let step = walk.steps[frame];
        let class = words::class(&map.classes[step.class]);
        let probability = Score::Probability.written(own_probability(map, step.class, step.probability));
        let goal =
            threshold(map, step.class).map_or("½".into(), |own| format!("its threshold, {},", words::number(own)));
        let verdict = format!("Here the network says {class}, with probability {probability}.");
        let text = match (frame, self.is_at_end(), walk.failure, step.pulled_by) {
            (_, true, Some(reason), _) => {
                terms::worded(&reason.message().between(format!("{verdict} The walk has failed: it "), "."))
            }
            (_, true, None, _) => {
                format!("{verdict} That is {goal} within the tolerance, so this is a boundary sample.")
            }
            (0, ..) => format!("The walk starts at a row of the data. {verdict}"),
            (.., Some(_)) => {
                format!(
                    "A random row of the losing class has pulled it. The surer the network was, the longer the step. {verdict}"
                )
            }
            _ => format!("The boundary lies between two earlier points, and the walk closes in on it. {verdict}"),
        };
        (format!("Step {frame} of {}", self.len() - 1), text)
    }

    /// Up to the frame on show.
    pub fn chart(self, map: &Map) -> Chart {
        let (titles, name, points, level): (_, _, Vec<[f64; 2]>, _) = match self {
            Self::Walk(walk) => {
                let first = walk.steps[0].class;
                let of_first = |class, shifted: f32| {
                    own_probability(map, first, if class == first { shifted } else { 1.0 - shifted })
                };
                let steps = (0..).zip(&walk.steps);
                let points = steps.map(|(index, step)| [index.into(), of_first(step.class, step.probability)]);
                (
                    ["step", "probability"],
                    words::class(&map.classes[first]),
                    points.collect(),
                    threshold(map, first).unwrap_or(0.5),
                )
            }
            Self::Training(frames) => {
                let points = frames.iter().map(|frame| [frame.updates as f64, frame.accuracy]);
                (["updates", "accuracy"], "on the rows shown".into(), points.collect(), 0.5)
            }
        };
        let half = [points[0][0], points[points.len() - 1][0].max(1.0)].map(|across| [across, level]).to_vec();
        let half_name = if matches!(self, Self::Walk(_)) { "undecided" } else { "one half" };
        Chart {
            titles: titles.map(str::to_owned),
            series: vec![
                Series { name, color: colors::INK, width: 2.0, points: points[..=self.frame()].to_vec() },
                Series { name: half_name.into(), color: colors::BOUNDARY_SAMPLE, width: 1.0, points: half },
            ],
            events: Vec::new(),
            reach: vec![level, 1.0],
            aspect: 0.5,
        }
    }

    pub fn show(self, map: &Map) -> Done {
        let (title, text) = self.words(map);
        dom::set_text("replay-title", &title);
        dom::set_text("replay-text", &text);
        dom::element("scrubber").set_attribute("max", &(self.len() - 1).to_string())?;
        dom::set_value("scrubber", &self.frame().to_string());
        dom::show("another-walk", matches!(self, Self::Walk(_)))
    }
}

/// The probability above which this one of two classes is predicted, if that has been moved.
fn threshold(map: &Map, class: usize) -> Option<f64> {
    let second = Head::of(&map.settings.as_ref()?.request, &map.classes).ok()?.second_threshold()?;
    Some(if class == 1 { second } else { 1.0 - second })
}

/// A walk sees probabilities that are shifted, so that the boundary lies at ½ under any threshold.
fn own_probability(map: &Map, class: usize, shifted: f32) -> f64 {
    threshold(map, class).map_or(shifted.into(), |threshold| sigmoid(logit(shifted.into()) + logit(threshold)))
}
