//! Figure 2: one walk, step by step.

use super::drawing::{Drawing, drawn};
use crate::boundary::{SearchSettings, WalkStep};
use crate::error::{Error, Result};
use crate::paper::lab::Lab;
use crate::plot::{Panel, Walk};
use crate::results::Map;

/// The steps toward a row that the figure shows, as the paper's does.
const STEPS: usize = 3;
const SHOWN_ROWS: usize = 700;

pub(super) fn steps(lab: &Lab, plane: &Map) -> Result<Drawing> {
    let found =
        lab.search(&SearchSettings { count: Some(500), record: true, step_scale: 1.0, ..SearchSettings::default() })?;
    let plane = &Map { points: plane.points.iter().copied().take(SHOWN_ROWS).collect(), ..plane.clone() };
    let place = |row: &[f32]| [row[0], row[1]];
    let pulled = |walk: &[WalkStep]| walk.iter().filter(|step| step.pulled_by.is_some()).count();
    let length = |a: &WalkStep, b: &WalkStep| (a.point[0] - b.point[0]).hypot(a.point[1] - b.point[1]);
    // The walk whose shortest step is longest is the easiest to follow.
    let shortest_step = |walk: &[WalkStep]| {
        let back = length(&walk[pulled(walk)], &walk[walk.len() - 1]);
        walk[..=pulled(walk)].windows(2).map(|ends| length(&ends[0], &ends[1])).fold(2.0 * back, f32::min)
    };
    let arrived = found.samples.iter().map(|sample| &found.walks[sample.walk][..]).filter(|walk| pulled(walk) > 0);
    let walk = arrived
        .min_by(|a, b| {
            pulled(a)
                .abs_diff(STEPS)
                .cmp(&pulled(b).abs_diff(STEPS))
                .then(shortest_step(b).total_cmp(&shortest_step(a)))
        })
        .ok_or_else(|| Error::NoBoundary("no walk reached the boundary".into()))?;
    let (count, end) = (pulled(walk), &walk[walk.len() - 1]);
    let of_start = |step: &WalkStep| if walk[0].probability > 0.5 { step.probability } else { 1.0 - step.probability };
    let panel = |title: String, steps: Vec<&WalkStep>, pulled_by: Option<usize>| {
        let title = format!("{title}: p = {:.3}", of_start(steps[steps.len() - 1]));
        let points = steps.iter().map(|step| place(&step.point)).collect();
        Panel::new(
            &title,
            &Walk {
                map: drawn(plane),
                points,
                has_arrived: pulled_by.is_none(),
                pulled_by: pulled_by.map(|row| place(lab.data.rows().row(row))),
            },
            420.0,
        )
    };
    let mut panels = (1..=count.min(STEPS))
        .map(|step| panel(format!("Step {step}"), walk[..=step].iter().collect(), walk[step].pulled_by))
        .collect::<Result<Vec<_>>>()?;
    panels.push(panel("The root finder".into(), walk[..=count].iter().chain([end]).collect(), None)?);
    let lower = panels.split_off(panels.len() / 2);
    let caption = "One walk on Custom. Each step goes toward a random row of the losing class, by |p − ½| of the way (a scaling function of 1), where p is the probability of the start's class. Once the walk has crossed the boundary, a root finder finishes between its last two points.";
    Ok(Drawing::new("2", Panel::column([Panel::row(panels), Panel::row(lower)]), caption.into()))
}
