//! A random sample of the rows, for what sums cannot give: directions, dependence and medians.

use std::collections::BTreeMap;

use super::drift::Pull;
use crate::attribution::Attribution;
use crate::data::Column;
use crate::numeric::{mean_and_deviation, quantile};
use crate::results::{Bin, Dependence, DependencePoint, Diagnostic, Direction, LEAST_ROWS, Value};
use crate::settings::Method;
use crate::words;

const MOST_POINTS: usize = 600;
const MOST_BINS: usize = 15;
/// A number with no more values than this is shown as a category is.
const FEW_VALUES: usize = 5;
/// A column has a direction if at least this share of its absolute attribution agrees with it.
const CLEAR_SHARE: f64 = 0.8;

pub(super) const NEGATIVE_SHARE: &str = "Negative share";

type Measure = (&'static str, fn(&Attribution) -> Option<f64>, fn(f64) -> String);

const MEASURES: [Measure; 7] = [
    ("Baseline's score", |numbers| Some(numbers.baseline_score), |score| format!("{score:.4}")),
    ("Completeness gap", |numbers| Some(numbers.completeness_gap), |gap| words::significant(gap, 2)),
    ("Distance to the baseline", |numbers| Some(numbers.distance), words::number),
    ("Crossings on the path", |numbers| Some(numbers.crossings as f64), |count| words::significant(count, 2)),
    ("Angle of Delta to the gradient", |numbers| numbers.angle, |angle| format!("{angle:.1}°")),
    (NEGATIVE_SHARE, |numbers| Some(numbers.negative_share), words::percent),
    (
        "Baseline to the nearest real row, where 1 is the usual gap between rows",
        |numbers| numbers.remoteness,
        |gaps| words::significant(gaps, 2),
    ),
];

pub(super) type Measures = [Option<f64>; MEASURES.len()];

pub(super) fn measures(numbers: &Attribution) -> Measures {
    MEASURES.map(|(_, of, _)| of(numbers))
}

pub(super) struct SampledRow {
    /// Its value in each split.
    pub levels: Vec<Option<usize>>,
    pub predicted: usize,
    /// The target, and the class that it is against.
    pub pair: [usize; 2],
    /// Only a table's rows keep these two.
    pub sample: Vec<f32>,
    pub delta: Vec<f32>,
    pub filled: Vec<usize>,
    /// By column.
    pub attributions: Vec<f32>,
    pub pull: Option<Pull>,
    pub measures: Measures,
}

impl SampledRow {
    /// `None` if the explanation is between two other classes.
    fn toward(&self, class: usize, column: usize) -> Option<f32> {
        let side = self.pair.iter().position(|&own| own == class)?;
        Some([1.0, -1.0][side] * self.attributions[column] + 0.0)
    }

    fn value(&self, column: Column) -> Option<Value> {
        match column {
            Column::Number { feature, .. } => Some(Value::Number(self.sample[feature])),
            Column::Category(group) => group.category_of(&self.sample).map(|name| Value::Category(name.into())),
        }
    }
}

/// The rows with the lowest hashes, so that the order in which they come does not matter.
pub(super) struct Sample {
    capacity: usize,
    /// By the row's hash. A row that several models explain is kept once, from the model with the lowest lot.
    rows: BTreeMap<u64, (u64, SampledRow)>,
}

impl Sample {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, rows: BTreeMap::new() }
    }

    pub fn offer(&mut self, hash: u64, lot: u64, row: impl FnOnce() -> SampledRow) {
        let is_taken = match self.rows.get(&hash) {
            Some((rival, _)) => lot < *rival,
            None => self.rows.len() < self.capacity || self.rows.last_key_value().is_some_and(|last| hash < *last.0),
        };
        if is_taken {
            self.rows.insert(hash, (lot, row()));
            if self.rows.len() > self.capacity {
                self.rows.pop_last();
            }
        }
    }

    /// In a random order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &SampledRow> {
        self.rows.values().map(|(_, row)| row)
    }

    pub fn diagnostics(&self, largest: &Measures) -> Vec<Diagnostic> {
        let diagnostic = |(index, (measure, _, written)): (usize, Measure)| {
            let mut values: Vec<f64> = self.rows().filter_map(|row| row.measures[index]).collect();
            values.sort_by(f64::total_cmp);
            let median = (!values.is_empty()).then(|| quantile(&values, 0.5))?;
            Some(Diagnostic { measure, median, largest: largest[index], written })
        };
        MEASURES.into_iter().enumerate().filter_map(diagnostic).collect()
    }
}

/// One column of a table, seen toward one class.
pub(super) struct Toward<'a> {
    pub sample: &'a Sample,
    pub class: (usize, &'a str),
    pub column: (usize, Column<'a>),
}

impl Toward<'_> {
    fn points(&self) -> Vec<DependencePoint> {
        let point = |row: &SampledRow| {
            let (value, attribution) = (row.value(self.column.1)?, row.toward(self.class.0, self.column.0)?);
            let is_filled = self.column.1.features().iter().any(|feature| row.filled.contains(feature));
            Some(DependencePoint { value, attribution, is_filled, predicted: row.predicted })
        };
        self.sample.rows().filter_map(point).collect()
    }

    /// An attribution over its Delta is a slope of the model, whatever the baseline, and whatever else the column
    /// correlates with. `None` if too few rows tell.
    pub fn direction(&self, method: &Method) -> Option<Direction> {
        let toward = self.class.1.to_owned();
        let Column::Number { feature, .. } = self.column.1 else {
            let (bins, _) = bins(&self.points());
            let mut large = bins.iter().filter(|bin| bin.rows >= LEAST_ROWS);
            let (first, last) = (large.next()?, large.next_back()?);
            return (first.mean > last.mean).then(|| Direction {
                toward,
                values: first.value.written(),
                higher_share: None,
            });
        };
        let slope = |row: &SampledRow| {
            let delta = if *method == Method::Gradient { 1.0 } else { row.delta[feature] };
            let attribution = row.toward(self.class.0, self.column.0).filter(|&value| value != 0.0 && delta != 0.0)?;
            Some(f64::from(attribution * delta.signum()))
        };
        let slopes: Vec<f64> = self.sample.rows().filter_map(slope).collect();
        let rising: f64 = slopes.iter().map(|slope| slope.max(0.0)).sum();
        let share = rising / slopes.iter().map(|slope| slope.abs()).sum::<f64>();
        let values = match share {
            CLEAR_SHARE.. => "higher",
            _ if 1.0 - share >= CLEAR_SHARE => "lower",
            _ => "mixed",
        };
        (slopes.len() >= LEAST_ROWS).then(|| Direction { toward, values: values.into(), higher_share: Some(share) })
    }

    pub fn dependence(&self, is_aggregate: bool) -> Dependence {
        let mut points = self.points();
        let (mut bins, is_discrete) = bins(&points);
        bins.retain(|bin| !is_aggregate || bin.rows >= LEAST_ROWS);
        points.truncate(if is_aggregate { 0 } else { MOST_POINTS });
        Dependence { column: self.column.1.name().into(), toward: self.class.1.into(), bins, points, is_discrete }
    }
}

/// Numbers in rising runs of about one size, which part no equal values. Categories by their falling means.
/// Also says whether each bin has one value.
fn bins(points: &[DependencePoint]) -> (Vec<Bin>, bool) {
    let mut sorted: Vec<&DependencePoint> = points.iter().collect();
    sorted.sort_by(|a, b| match (&a.value, &b.value) {
        (Value::Category(a), Value::Category(b)) => a.cmp(b),
        (a, b) => a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)),
    });
    let ties: Vec<_> = sorted.chunk_by(|a, b| a.value == b.value).collect();
    let is_number = points.first().is_some_and(|point| point.value.number().is_some());
    let is_discrete = !is_number || (ties.len() <= FEW_VALUES && 2 * ties.len() <= points.len());
    let least = match ties.len() {
        _ if is_discrete => 1,
        ..=MOST_BINS => LEAST_ROWS,
        _ => (points.len() / MOST_BINS).max(2 * LEAST_ROWS),
    };
    let (mut runs, mut left) = (Vec::<Vec<&DependencePoint>>::new(), points.len());
    for tie in ties {
        match runs.last_mut() {
            Some(run) if run.len() < least || left < least.min(LEAST_ROWS).max(least / 2) => run.extend(tie),
            _ => runs.push(tie.to_vec()),
        }
        left -= tie.len();
    }
    let bin = |run: &Vec<&DependencePoint>| {
        let (mean, deviation) = mean_and_deviation(&Vec::from_iter(run.iter().map(|point| point.attribution.into())))?;
        let numbers: Vec<f64> = run.iter().filter_map(|point| point.value.number()).collect();
        let value = mean_and_deviation(&numbers).map_or(run[0].value.clone(), |(mean, _)| Value::Number(mean as f32));
        Some(Bin { value, rows: run.len(), mean, deviation: deviation.unwrap_or(0.0) })
    };
    let mut bins: Vec<Bin> = runs.iter().filter_map(bin).collect();
    if !is_number {
        bins.sort_by(|a, b| b.mean.total_cmp(&a.mean));
    }
    (bins, is_discrete)
}
