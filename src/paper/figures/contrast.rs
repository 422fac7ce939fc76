//! Figures 1, 4, 8 and 9: one sample, explained from a good baseline and from a faulty one.

use plotters::style::RGBColor;

use super::drawing::{Drawing, FAULTY, NEAREST, PROJECTION, capitalised, drawn};
use crate::Matrix;
use crate::attribution::Attribution;
use crate::error::{Error, Result};
use crate::paper::exactness::Inner;
use crate::paper::lab::Lab;
use crate::plot::{Bars, Chart, Cloud, Figure, Panel, Series, Trail, Trails, Viewpoint, colors};
use crate::results::Map;
use crate::settings::Baseline;
use crate::words::{counted, percent};

const PATH_POINTS: usize = 400;
const CANDIDATES: usize = 400;
const CHOICE: &str =
    "The sample is the confidently classified holdout row whose features share the attribution most evenly.";

/// An explanation from one baseline, with that baseline's name and colour.
struct Case {
    name: &'static str,
    color: RGBColor,
    numbers: Attribution,
}

pub(super) struct Contrast {
    sample: Vec<f32>,
    projection: Case,
    nearest: Case,
    faulty: Case,
    boundary_samples: Matrix,
}

impl Contrast {
    pub fn new(lab: &Lab) -> Result<Self> {
        let explained = lab.explain(&lab.data.rows().select(&lab.holdout), Baseline::Optimal, 2)?;
        let evenness = |numbers: &Attribution| {
            f64::from(numbers.attributions.iter().copied().fold(f32::INFINITY, f32::min))
                + f64::from(numbers.score > 0.99)
        };
        let (sample, _) =
            explained.into_iter().max_by(|a, b| evenness(&a.1).total_cmp(&evenness(&b.1))).ok_or_else(no_baseline)?;
        let case = |(name, color), baseline| {
            Ok::<_, Error>(Case { name, color, numbers: lab.explain_one(&sample, baseline, PATH_POINTS)? })
        };
        let mut boundary_samples = lab.search(&lab.search_settings())?.baselines;
        boundary_samples.truncate(CANDIDATES);
        // A crossing well inside the path shows as a second peak of the gradient.
        let faulty =
            worst(lab, &sample, &boundary_samples, |numbers| numbers.path.iter().any(|point| point.score < 0.05))?;
        Ok(Self {
            projection: case(PROJECTION, Baseline::Optimal)?,
            nearest: case(NEAREST, Baseline::Nearest)?,
            faulty: case(("faulty boundary sample", FAULTY), faulty)?,
            sample,
            boundary_samples,
        })
    }

    fn map_panel(&self, title: &str, plane: &Map, cases: &[&Case], width: f64) -> Result<Panel> {
        Panel::new(title, &Trails { map: drawn(plane), sample: &self.sample, trails: &trails(cases) }, width)
    }

    pub fn gradients_along_paths(&self, plane: &Map) -> Result<Drawing> {
        let cases = [&self.projection, &self.faulty];
        let gradients = cases.iter().flat_map(|case| &case.numbers.path).flat_map(|point| &point.gradient);
        let (low, high) = crate::numeric::extent(gradients.map(|&gradient| gradient.into()));
        let chart = |case: &Case| {
            let path = &case.numbers.path;
            let series = |feature: usize| Series {
                name: format!("by x{}", feature + 1),
                color: [case.color, colors::NEUTRAL][feature],
                width: 2.0,
                points: path.iter().map(|point| [point.position, point.gradient[feature].into()]).collect(),
            };
            let crossings = path[1..].windows(2).filter(|ends| (ends[0].score > 0.5) != (ends[1].score > 0.5));
            let chart = Chart {
                titles: ["share of the way from the baseline to the sample", "gradient"].map(str::to_owned),
                series: (0..2).map(series).collect(),
                events: crossings.map(|ends| (ends[1].position, "boundary".to_owned())).collect(),
                reach: vec![low, high],
                aspect: 0.36,
            };
            Panel::new(&format!("From the {}", case.name), &chart, 470.0)
        };
        let charts = Panel::column([chart(cases[0])?, chart(cases[1])?]);
        let caption = format!(
            "The probability's gradient along two paths to one sample of Custom. The path from the projection crosses the boundary {}, and the other {}. A crossing adds a peak that belongs to another part of the boundary. {CHOICE}",
            counted(self.projection.numbers.crossings, "time"),
            counted(self.faulty.numbers.crossings, "time"),
        );
        Ok(Drawing::new("1", Panel::row([self.map_panel("Two paths", plane, &cases, 470.0)?, charts]), caption))
    }

    pub fn inner_and_outer(&self, lab: &Lab, plane: &Map) -> Result<Drawing> {
        let inner = Inner::new(lab.data.rows());
        let on_boundary: Vec<_> =
            inner.pieces(plane.segments.as_deref().unwrap_or_default()).step_by(10).map(|(at, _)| at).collect();
        let is_in_sight = |at: &[f64; 2]| {
            at.iter()
                .zip(plane.extent)
                .all(|(value, (low, high))| (value - f64::midpoint(low, high)).abs() < 0.47 * (high - low))
        };
        let is_outer = |at: &&[f64; 2]| inner.is_far_from(at) && is_in_sight(at);
        let has_outer = on_boundary.iter().any(|at| is_outer(&at));
        let candidates =
            on_boundary.iter().filter(|at| !has_outer || is_outer(at)).map(|at| at.map(|value| value as f32));
        let outer = worst(lab, &self.sample, &Matrix::from_rows(2, candidates), |numbers| numbers.crossings == 0)?;
        let outer = Case { name: "outer baseline", color: FAULTY, numbers: lab.explain_one(&self.sample, outer, 2)? };
        let inner = Case { name: "inner baseline", color: NEAREST.1, numbers: self.nearest.numbers.clone() };
        let bars = |case: &Case| {
            let numbers = &case.numbers;
            let quantities = [
                (["IG", &*toward(numbers)], &numbers.attributions[..]),
                (["= Delta", "sample − baseline"], &numbers.delta),
                (["× gradients", "cumulated on path"], &numbers.cumulated_gradients),
            ];
            Panel::new(&heading(case), &Bars::of_quantities(quantities, case.color, 96.0), 520.0)
        };
        let panel = Panel::row([
            self.map_panel("Custom", plane, &[&inner, &outer], 410.0)?,
            Panel::column([bars(&inner)?, bars(&outer)?]),
        ]);
        let among = if has_outer { "that are far from all rows" } else { "(none in sight is far from all rows)" };
        let caption = format!(
            "An inner against an outer baseline, both on the boundary. The inner one is the nearest sample of the search. The outer one is, of the boundary's points {among}, that with the largest negative share. A path without a crossing is preferred."
        );
        Ok(Drawing::new("4", panel, caption))
    }

    pub fn on_plane(&self, plane: &Map) -> Result<Drawing> {
        let cases = [&self.projection, &self.nearest, &self.faulty];
        self.beside("8", "Custom", &Trails { map: drawn(plane), sample: &self.sample, trails: &trails(&cases) })
    }

    pub fn in_space(&self, lab: &Lab) -> Result<Drawing> {
        let (trails, (classes, labels)) =
            (trails(&[&self.projection, &self.nearest, &self.faulty]), lab.data.labels().unwrap_or_default());
        let boundary_samples = &self.boundary_samples;
        self.beside(
            "9",
            "Three",
            &Cloud {
                schema: lab.data.schema(),
                classes,
                viewpoint: Viewpoint::default(),
                rows: lab.data.rows(),
                labels,
                boundary_samples,
                sample: &self.sample,
                trails: &trails,
            },
        )
    }

    /// A picture of the three baselines, with each one's numbers beside it.
    fn beside(&self, number: &str, title: &str, picture: &impl Figure) -> Result<Drawing> {
        let bars = |case: &Case| {
            let numbers = &case.numbers;
            let quantities = [
                (["IG", &*toward(numbers)], &numbers.attributions[..]),
                (["Gradients", "cumulated on path"], &numbers.cumulated_gradients),
                (["Gradient", "at the baseline"], &numbers.path[0].gradient),
            ];
            Panel::new(&heading(case), &Bars::of_quantities(quantities, case.color, 84.0), 500.0)
        };
        let numbers = Panel::column([bars(&self.projection)?, bars(&self.nearest)?, bars(&self.faulty)?]);
        let caption = format!(
            "{title}: the optimal against a faulty baseline. {CHOICE} The faulty baseline is a bad case, not a typical one: of {} boundary samples, that with the largest negative share, preferring those whose path crosses the boundary.",
            self.boundary_samples.len()
        );
        Ok(Drawing::new(number, Panel::row([Panel::new(title, picture, 450.0)?, numbers]), caption))
    }
}

/// The candidate with the largest negative share, among the preferred ones if there are any.
fn worst(
    lab: &Lab,
    sample: &[f32],
    candidates: &Matrix,
    is_preferred: impl Fn(&Attribution) -> bool,
) -> Result<Baseline> {
    let samples = Matrix::from_rows(sample.len(), vec![sample; candidates.len()]);
    let harm = |numbers: &Attribution| numbers.negative_share + f64::from(is_preferred(numbers));
    let explained = lab.explain(&samples, Baseline::Given(candidates.clone()), 32)?;
    let (_, worst) = explained.into_iter().max_by(|a, b| harm(&a.1).total_cmp(&harm(&b.1))).ok_or_else(no_baseline)?;
    Ok(Baseline::Given(Matrix::new(sample.len(), worst.baseline)?))
}

fn no_baseline() -> Error {
    Error::NoBoundary("no row has a baseline on the boundary".into())
}

fn trails(cases: &[&Case]) -> Vec<Trail> {
    cases
        .iter()
        .map(|case| Trail { name: case.name.into(), color: case.color, baseline: case.numbers.baseline.clone() })
        .collect()
}

fn toward(numbers: &Attribution) -> String {
    format!("toward class {}", numbers.target)
}

fn heading(case: &Case) -> String {
    format!("{}: {} negative", capitalised(case.name), percent(case.numbers.negative_share))
}
