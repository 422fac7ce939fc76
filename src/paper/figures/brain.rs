//! Figure 5: one brain image, explained from three baselines on the boundary.

use super::drawing::{Drawing, FAULTY, NEAREST, PROJECTION, capitalised};
use crate::data::Brain;
use crate::error::Result;
use crate::paper::lab::Lab;
use crate::plot::{HeatMaps, Histograms, Panel, Pointer};
use crate::settings::Baseline;
use crate::words::percent;

const WIDTH: f64 = 960.0;
/// Labelled pixels are at least this far apart.
const APART: usize = 12;

pub(super) fn attributions(lab: &Lab) -> Result<Drawing> {
    let (brain, rows, labels) =
        (Brain::new(lab.setting.seed), lab.data.rows(), lab.data.labels().unwrap_or_default().1);
    let row = lab.holdout.iter().copied().find(|&row| labels[row] == 1).unwrap_or(0);
    let (sample, of_class) = (rows.row(row), |pixel: usize| {
        [0, 1].map(|class| {
            rows.column(pixel)
                .zip(labels)
                .filter(|(_, label)| **label == class)
                .map(|(value, _)| value.into())
                .collect::<Vec<f64>>()
        })
    });
    let difference: Vec<f32> = (0..rows.columns())
        .map(|pixel| of_class(pixel).map(|values| values.iter().sum::<f64>() / values.len() as f64))
        .map(|[first, second]| (second - first) as f32)
        .collect();
    let lettered = lettered(brain.differing(), &difference);
    let mut truth = vec![0.0; rows.columns()];
    brain.mask.iter().for_each(|&pixel| truth[pixel] = 1.0);
    brain.informative.iter().for_each(|&pixel| truth[pixel] = 0.0);
    let picture = |title, values, pictures_like| {
        HeatMaps::of_panels(&Brain::SHAPE, pictures_like, &[(title, values)], &[], &lettered)
    };
    let third = (WIDTH - 28.0) / 3.0;
    let mut lines = vec![Panel::row([
        Panel::new("", &picture("The 53 informative pixels", &truth, &truth), third)?,
        Panel::new(
            "",
            &HeatMaps::of_panels(
                &Brain::SHAPE,
                sample,
                &[],
                &[("Class 1's mean less class 0's", &difference)],
                &lettered,
            ),
            third,
        )?,
        Panel::new("", &picture("The sample", sample, sample), third)?,
    ])];

    let mut cases = Vec::new();
    for ((name, color), baseline) in [
        (PROJECTION, Baseline::Optimal),
        (NEAREST, Baseline::Nearest),
        (("random boundary sample", FAULTY), Baseline::RandomBoundary),
    ] {
        let numbers = lab.explain_one(sample, baseline, 2)?;
        let maps = [
            ("IG", &numbers.attributions[..]),
            ("= Delta", &numbers.delta),
            ("× cumulated gradients", &numbers.cumulated_gradients),
        ];
        let maps = HeatMaps::of_panels(&Brain::SHAPE, sample, &[("Baseline", &numbers.baseline)], &maps, &lettered);
        lines.push(Panel::new(
            &format!("{}: {} negative", capitalised(name), percent(numbers.negative_share)),
            &maps,
            WIDTH,
        )?);
        cases.push((name, color, numbers));
    }

    let histograms = |(pixel, letter): &(usize, String)| {
        let pointers = cases.iter().map(|(name, color, numbers)| Pointer {
            name: name.split(' ').next().unwrap_or(name).into(),
            color: *color,
            value: numbers.baseline[*pixel].into(),
            gradient: numbers.cumulated_gradients[*pixel].into(),
        });
        let figure = Histograms {
            title: "value".into(),
            classes: [0, 1].map(|class| (class, class.to_string())),
            of_class: of_class(*pixel),
            sample: sample[*pixel].into(),
            pointers: pointers.collect(),
        };
        Panel::new(&format!("Pixel {letter}"), &figure, third)
    };
    lines.push(Panel::row(lettered.iter().map(histograms).collect::<Result<Vec<_>>>()?));
    let caption = format!(
        "Brain: the first holdout image of class 1, explained toward class {}. Red is positive. A, B and C are informative pixels in which the classes differ most. Beneath are their values in each class, where each baseline lies, and which way its cumulated gradient points.",
        cases[0].2.target
    );
    Ok(Drawing::new("5", Panel::column(lines), caption))
}

/// Three of the pixels, those of the largest difference that lie apart.
fn lettered(mut pixels: Vec<usize>, difference: &[f32]) -> Vec<(usize, String)> {
    let (width, mut chosen) = (Brain::SHAPE[2], Vec::<usize>::new());
    pixels.sort_by(|&a, &b| difference[b].abs().total_cmp(&difference[a].abs()));
    for pixel in pixels {
        if chosen
            .iter()
            .all(|other| (pixel / width).abs_diff(other / width) + (pixel % width).abs_diff(other % width) >= APART)
        {
            chosen.push(pixel);
        }
    }
    chosen.into_iter().zip(["A", "B", "C"].map(str::to_owned)).collect()
}
