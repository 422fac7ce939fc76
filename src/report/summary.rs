//! What many explanations say together.

use std::collections::BTreeMap;

use rand::Rng;

use crate::attribution::{Attribution, Explanation};
use crate::data::{Column, Schema};
use crate::job::{Results, Task};
use crate::numeric::{mid_rank, quantile};
use crate::plot::{Interval, Swarm, SwarmPoint};
use crate::random::{Purpose, stream, subset};
use crate::words;

const MOST_FEATURES: usize = 12;
const MOST_SWARM_ROWS: usize = 600;
const MOST_REFERENCES: usize = 4;
const RESAMPLES: usize = 1_000;

/// Explanations that concern one class, with their signs turned toward it.
pub(super) struct ClassRows<'a> {
    results: &'a Results,
    pub class: usize,
    pub rows: Vec<(&'a Explanation, &'a Attribution)>,
}

impl<'a> ClassRows<'a> {
    /// One cohort for each class that is some row's target, largest first.
    pub fn by_target(results: &'a Results) -> Vec<Self> {
        let mut rows_of = BTreeMap::<usize, Vec<_>>::new();
        explained(results).for_each(|row| rows_of.entry(row.1.target).or_default().push(row));
        let mut cohorts: Vec<Self> = rows_of.into_iter().map(|(class, rows)| Self { results, class, rows }).collect();
        cohorts.sort_by_key(|cohort| std::cmp::Reverse(cohort.rows.len()));
        cohorts
    }

    /// With two classes, all rows toward the second. With more, each target's own rows.
    pub fn with_fixed_class(results: &'a Results) -> Vec<Self> {
        if results.classes.len() == 2 {
            vec![Self { results, class: 1, rows: explained(results).collect() }]
        } else {
            Self::by_target(results)
        }
    }

    fn toward_class(&self, value: impl Fn(&Attribution) -> f64) -> Vec<f64> {
        self.rows
            .iter()
            .map(|(_, numbers)| if numbers.target == self.class { value(numbers) } else { -value(numbers) })
            .collect()
    }

    /// The assessed columns with the largest mean magnitude of attribution.
    fn leading<'s>(&self, schema: &'s Schema) -> Vec<Column<'s>> {
        let weight = |column: &Column| {
            self.rows.iter().map(|(_, numbers)| f64::from(column.sum(&numbers.attributions).abs())).sum::<f64>()
        };
        let mut columns: Vec<(f64, Column)> = schema
            .columns()
            .into_iter()
            .map(|column| (weight(&column), column))
            .filter(|(weight, _)| !weight.is_nan())
            .collect();
        columns.sort_by(|a, b| b.0.total_cmp(&a.0));
        columns.into_iter().take(MOST_FEATURES).map(|(_, column)| column).collect()
    }

    pub fn mean_attributions(&self, schema: &Schema) -> Vec<Interval> {
        let interval = |column: Column| {
            self.bootstrap(column.name(), &self.toward_class(|numbers| column.sum(&numbers.attributions).into()))
        };
        self.leading(schema).into_iter().map(interval).collect()
    }

    /// Each leading feature's mean gradient toward the class, per standard deviation, with the share of rows that have its sign.
    /// A method without cumulated gradients has none.
    pub fn directions(&self, schema: &Schema) -> Vec<(Interval, f64)> {
        let direction = |feature: usize| {
            let deviation = f64::from(self.results.deviations[feature]);
            let gradients = self.toward_class(|numbers| f64::from(numbers.cumulated_gradients[feature]) * deviation);
            let interval = self.bootstrap(&schema.features[feature], &gradients);
            let agreeing = gradients.iter().filter(|&&gradient| gradient * interval.mean > 0.0).count();
            (interval, agreeing as f64 / gradients.len() as f64)
        };
        self.leading(schema)
            .iter()
            .flat_map(|column| column.features().to_vec())
            .take(if self.rows.iter().any(|(_, numbers)| numbers.cumulated_gradients.is_empty()) {
                0
            } else {
                2 * MOST_FEATURES
            })
            .map(direction)
            .collect()
    }

    pub fn swarms(&self, schema: &Schema) -> Vec<Swarm> {
        let shown = subset(self.results.settings.request.seed, self.rows.len(), MOST_SWARM_ROWS);
        let swarm = |column: Column| {
            let attributions = self.toward_class(|numbers| column.sum(&numbers.attributions).into());
            let value = |row: usize| self.rows[row].0.sample[column.features()[0]];
            let mut sorted: Vec<f32> = shown.iter().map(|&row| value(row)).collect();
            sorted.sort_by(f32::total_cmp);
            let point = |&row: &usize| SwarmPoint {
                attribution: attributions[row],
                rank: matches!(column, Column::Number { .. }).then(|| mid_rank(&sorted, &value(row))),
                is_misclassified: self.rows[row].0.is_misclassified(),
            };
            Swarm { name: column.name().to_owned(), points: shown.iter().map(point).collect() }
        };
        self.leading(schema).into_iter().map(swarm).collect()
    }

    pub fn mean_map(&self) -> Vec<f32> {
        let mean = |feature: usize| {
            self.rows.iter().map(|(_, numbers)| f64::from(numbers.attributions[feature])).sum::<f64>()
                / self.rows.len() as f64
        };
        (0..self.results.features.len()).map(|feature| mean(feature) as f32).collect()
    }

    /// The mean with its 95% percentile interval over resampled rows. Very many rows get fewer resamples.
    fn bootstrap(&self, name: &str, values: &[f64]) -> Interval {
        let mut stream = stream(self.results.settings.request.seed, Purpose::Bootstrap, 0);
        let count = values.len() as u32;
        let mut resampled_mean =
            |_| (0..count).map(|_| values[stream.random_range(0..count) as usize]).sum::<f64>() / f64::from(count);
        let mut means: Vec<f64> =
            (0..(20_000_000 / values.len()).clamp(100, RESAMPLES)).map(&mut resampled_mean).collect();
        means.sort_by(f64::total_cmp);
        Interval {
            name: name.to_owned(),
            mean: values.iter().sum::<f64>() / f64::from(count),
            low: quantile(&means, 0.025),
            high: quantile(&means, 0.975),
        }
    }
}

pub(super) fn explained(results: &Results) -> impl Iterator<Item = (&Explanation, &Attribution)> {
    results.explanations.iter().filter_map(|explanation| Some((explanation, explanation.attribution()?)))
}

pub(super) fn classes_left_out(classes: usize, shown: usize) -> Option<String> {
    (classes > shown).then(|| format!("Of {classes} classes, these are the {shown} with the most rows. A CSV has all."))
}

/// Summaries leave fixed features out, so they say which those are.
pub(super) fn not_assessed(results: &Results) -> Option<String> {
    let Task::Explain(task) = &results.settings.request.task else { return None };
    (!task.fixed.is_empty()).then(|| format!("Held fixed, and so not assessed: {}.", words::names(&task.fixed)))
}

/// Which references the contrast baselines went toward, and for how many rows. It names no single row.
pub(super) fn references(results: &Results) -> Option<String> {
    let mut rows_of = BTreeMap::<&str, usize>::new();
    for reference in explained(results).filter_map(|(_, numbers)| numbers.reference.as_ref()) {
        *rows_of
            .entry(if reference.nearest.is_some() { "the nearest rows of the other class" } else { &reference.name })
            .or_default() += 1;
    }
    let mut counted: Vec<(&str, usize)> = rows_of.into_iter().collect();
    counted.sort_by_key(|&(_, rows)| std::cmp::Reverse(rows));
    let rest = counted.split_off(counted.len().min(MOST_REFERENCES)).iter().map(|(_, rows)| rows).sum();
    counted.extend((rest > 0).then_some(("another", rest)));
    let parts: Vec<String> =
        counted.iter().map(|&(name, rows)| format!("{name} for {}", words::counted(rows, "row"))).collect();
    let is_typical =
        |(_, numbers): (_, &Attribution)| numbers.reference.iter().any(|to| to.class.is_some() && to.nearest.is_none());
    let typical = if explained(results).any(is_typical) {
        " A typical row is the mean of the rows that the model puts in that class."
    } else {
        ""
    };
    (!parts.is_empty()).then(|| format!("The reference was {}.{typical}", words::listed(&parts)))
}

/// The median and the largest value of each diagnostic, in words.
pub(super) fn diagnostics(results: &Results) -> Vec<(&'static str, String, String)> {
    type Measure = (&'static str, fn(&Attribution) -> Option<f64>, fn(f64) -> String);
    let two_digits = |value| words::significant(value, 2);
    let measures: [Measure; 7] = [
        ("Baseline's score", |numbers| Some(numbers.baseline_score), |score| format!("{score:.4}")),
        ("Completeness gap", |numbers| Some(numbers.completeness_gap), two_digits),
        ("Distance to the baseline", |numbers| Some(numbers.distance), words::number),
        ("Crossings on the path", |numbers| Some(numbers.crossings as f64), two_digits),
        ("Angle of Delta to the gradient", |numbers| numbers.angle, |angle| format!("{angle:.1}°")),
        ("Negative share", |numbers| Some(numbers.negative_share), words::percent),
        ("Baseline to real rows, in spacings", |numbers| numbers.remoteness, two_digits),
    ];
    let summarize = |(name, of, written): Measure| {
        let mut values: Vec<f64> = explained(results).filter_map(|(_, numbers)| of(numbers)).collect();
        values.sort_by(f64::total_cmp);
        let largest = *values.last()?;
        Some((name, written(quantile(&values, 0.5)), written(largest)))
    };
    measures.into_iter().filter_map(summarize).collect()
}
