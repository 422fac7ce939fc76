//! Baselines that are searched for stay on each category's simplex.

use std::sync::Mutex;

use footpoint::attribution::{Attribution, Baseline, ExplainSettings, explain};
use footpoint::data::{Dataset, Metric, ReadOptions};
use footpoint::model::{ClassPair, Classifier};
use footpoint::{Matrix, Result};

use crate::support::*;

const METRICS: [Metric; 3] = [Metric::Euclidean, Metric::Standardized, Metric::Mahalanobis];

/// Row `row`'s dose from −3 to 3, and its site: half of the rows are in site 0, and a quarter in each of the others.
fn dose_and_site(row: usize) -> (f64, usize) {
    ((row / 4) as f64 / 10.0 - 3.0, [0, 1, 0, 2][row % 4])
}

/// The features are the dose, and then east, north and west.
fn sites() -> Dataset {
    let line = |(dose, site): (f64, usize)| format!("{dose},{}\n", ["east", "north", "west"][site]);
    let text = format!("dose,site\n{}", (0..244).map(dose_and_site).map(line).collect::<String>());
    Dataset::from_csv(text.as_bytes(), &ReadOptions::default()).unwrap()
}

/// `dose − 1` in the east and `dose + 1` elsewhere, whatever the `offset`.
fn twin(offset: f64) -> impl Classifier {
    Formula(4, move |x: &[f64]| vec![0.0, x[0] - x[1] + x[2] + x[3] + offset * (x[1] + x[2] + x[3] - 1.0)])
}

#[test]
fn twins_blame_the_dose_and_not_the_site() {
    for (offset, metric) in [0.0, 4.0, -30.0].into_iter().flat_map(|offset| METRICS.map(|metric| (offset, metric))) {
        let explanation =
            explain_one(&twin(offset), &sites(), &[1.5, 1.0, 0.0, 0.0], |settings| settings.metric = Some(metric));
        let found = numbers(&explanation);
        assert_close(&found.column_attributions, &[0.122_46, 0.0], 1e-4);
        assert_eq!(found.baseline[1..], [1.0, 0.0, 0.0], "{offset} {metric:?}");
    }
}

#[test]
fn on_a_linear_model_it_is_the_closed_form() {
    // From the north, a share s moves to the east, and the margin 2 falls by 2s and by the dose's step d.
    // The squared distance is d² / v + s² · (1 / v_east + 1 / v_north), with v the variances, or all 1.
    for (metric, dose_cost, site_cost) in [(Metric::Euclidean, 1.0, 2.0), (Metric::Standardized, 1.0 / 3.1, 28.0 / 3.0)]
    {
        let model = Formula(4, |x: &[f64]| vec![0.0, x[0] + 6.0 * x[1] + 8.0 * x[2] + 11.0 * x[3] - 7.0]);
        let multiplier = 2.0 / (1.0 / dose_cost + 4.0 / site_cost);
        let (step, share) = (multiplier / dose_cost, 2.0 * multiplier / site_cost);
        let explanation =
            explain_one(&model, &sites(), &[1.0, 0.0, 1.0, 0.0], |settings| settings.metric = Some(metric));
        assert_close(&numbers(&explanation).baseline, &[1.0 - step, share, 1.0 - share, 0.0], 1e-3);
    }
}

#[test]
fn holding_the_dose_or_the_site_moves_the_other() {
    for metric in METRICS {
        let baseline = |fixed: &[usize]| {
            let explanation = explain_one(&twin(4.0), &sites(), &[0.5, 0.0, 1.0, 0.0], |settings| {
                (settings.metric, settings.fixed) = (Some(metric), fixed.to_vec())
            });
            numbers(&explanation).baseline.clone()
        };
        assert_close(&baseline(&[1, 2, 3]), &[-1.0, 0.0, 1.0, 0.0], 1e-3);
        // The library can hold a single category.
        assert_close(&baseline(&[0, 3]), &[0.5, 0.75, 0.25, 0.0], 1e-3);
        assert_close(&baseline(&[0])[..2], &[0.5, 0.75], 1e-3);
    }
    // Only a site that does not exist would reach the boundary from this dose.
    let stuck = explain_one(&twin(4.0), &sites(), &[2.0, 1.0, 0.0, 0.0], |settings| settings.fixed = vec![0]);
    assert_eq!(stuck.outcome.status(), "no_boundary");
}

/// Keeps the furthest that a point given to a classifier lay off the simplex of the sites.
struct Watched<C>(C, Mutex<f32>);

impl<C> Watched<C> {
    fn watch(&self, rows: &Matrix) {
        let off = |row: &[f32]| (row[1] + row[2] + row[3] - 1.0).abs().max(-row[1].min(row[2]).min(row[3]));
        let mut worst = self.1.lock().unwrap();
        *worst = rows.rows().map(off).fold(*worst, f32::max);
    }
}

impl<C: Classifier> Classifier for Watched<C> {
    fn features(&self) -> usize {
        self.0.features()
    }

    fn classes(&self) -> usize {
        self.0.classes()
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        self.watch(rows);
        self.0.logits(rows)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        self.watch(rows);
        self.0.logits_and_gradients(rows, pairs)
    }
}

#[test]
fn no_start_or_probe_leaves_the_simplex_and_curved_twins_of_many_classes_agree() {
    let data = sites();
    let samples = Matrix::new(4, data.rows().rows().step_by(9).flatten().copied().collect()).unwrap();
    let explained = |offset: f64, settings: &ExplainSettings| {
        let logits = |x: &[f64]| {
            let off = offset * (x[1] + x[2] + x[3] - 1.0);
            vec![0.0, x[0] + 2.0 * x[2] - 1.0 + off * x[0], 3.0 * x[3] - 0.3 * x[0] * x[0] - x[0] * x[1] - 1.0 - off]
        };
        let model = Watched(Formula(4, logits), Mutex::new(0.0));
        let explanations = explain(&model, &data, &samples, settings).unwrap();
        assert!(*model.1.lock().unwrap() < 1e-5, "{settings:?}: {:?}", model.1);
        explanations
    };
    let changes: [fn(&mut ExplainSettings); 5] = [
        |_| {},
        |settings| settings.against = Some(2),
        |settings| settings.target = Some(2),
        |settings| settings.fixed = vec![0],
        |settings| settings.baseline = Baseline::Nearest,
    ];
    for (change, metric) in changes.into_iter().flat_map(|change| METRICS.map(|metric| (change, metric))) {
        let mut settings = with(|settings: &mut ExplainSettings| settings.baseline = Baseline::Optimal);
        change(&mut settings);
        settings.metric = Some(metric);
        let (plain, other) = (explained(0.0, &settings), explained(5.0, &settings));
        assert!(plain.iter().filter(|one| one.attribution().is_some()).count() >= 15, "{settings:?}");
        for (plain, other) in plain.iter().zip(&other) {
            assert_eq!(plain.outcome.status(), other.outcome.status());
            if let Some(plain) = plain.attribution() {
                let columns = |found: &Attribution| wide(&found.column_attributions)[settings.fixed.len()..].to_vec();
                assert_close(&columns(numbers(other)), &columns(plain), 3e-3);
            }
        }
    }
}

#[test]
fn a_sample_off_the_simplex_still_gets_a_baseline_on_it() {
    for metric in METRICS {
        let explanation =
            explain_one(&twin(0.0), &sites(), &[2.0, 0.0, 0.0, 0.0], |settings| settings.metric = Some(metric));
        let found = numbers(&explanation);
        assert_close(&[f64::from(found.baseline[1..].iter().sum::<f32>()), found.baseline_score], &[1.0, 0.5], 1e-4);
    }
}

/// The baselines of a model trained on a table whose columns `site_*` are declared a group.
fn grouped_baselines(
    header: &str,
    cells: impl Fn(f64, usize) -> String,
    is_ill: fn(f64, usize) -> bool,
) -> Vec<Vec<f32>> {
    let line = |(dose, site)| format!("{},{}\n", cells(dose, site), is_ill(dose, site));
    let table = format!("{header},label\n{}", (0..244).map(dose_and_site).map(line).collect::<String>());
    let results = run_explain(&[("t.csv", table.as_bytes())], "t.csv", |request, _| {
        request.model.groups = vec![("site".into(), vec!["site_*".into()])];
    });
    let neutral = |found: &Attribution| {
        assert_close(&[found.baseline_score], &[0.5], 1e-4);
        found.baseline.clone()
    };
    results.unwrap().explanations.iter().map(numbers).map(neutral).collect()
}

fn dummies(site: usize, levels: std::ops::Range<usize>, values: impl Fn(usize) -> [f32; 2]) -> String {
    levels.map(|level| values(level)[usize::from(level == site)].to_string()).collect::<Vec<_>>().join(",")
}

#[test]
fn dummies_with_a_reference_level_sum_to_one_at_most() {
    let cells = |dose, site| format!("{dose},{}", dummies(site, 1..3, |_| [0.0, 1.0]));
    let baselines =
        grouped_baselines("dose,site_north,site_west", cells, |dose, site| dose + [-2.0, 1.5, 2.0][site] > 0.0);
    let sums = || baselines.iter().map(|baseline| baseline[1] + baseline[2]);
    assert!(sums().all(|sum| (0.0..1.000_001).contains(&sum)) && sums().any(|sum| (0.1..0.9).contains(&sum)));
}

#[test]
fn standardised_one_hots_keep_their_own_sum() {
    let values = |level| if level == 0 { [-1.0, 1.0] } else { [-0.5774, 1.7321] };
    let cells = |dose, site| format!("{dose},{}", dummies(site, 0..3, values));
    let header = "dose,site_east,site_north,site_west";
    for baseline in grouped_baselines(header, cells, |dose, site| dose + [-2.0, 1.5, 2.0][site] > 0.0) {
        let share = |level: usize| (baseline[level + 1] - values(level)[0]) / (values(level)[1] - values(level)[0]);
        assert_close(&[(0..3).map(share).sum::<f32>()], &[1.0], 1e-5);
    }
}

#[test]
fn the_exact_boundary_of_two_features_is_cut_to_the_simplex() {
    let cells = |_, site: usize| dummies(site.min(1), 0..2, |_| [0.0, 1.0]);
    let on_line = grouped_baselines("site_east,site_other", cells, |_, site| site == 0);
    // A line meets the boundary in one point, from either end.
    assert_close(&on_line[0], &[on_line[1][0], 1.0 - on_line[1][0]].map(f64::from), 1e-4);
    let cells = |_, site| dummies(site, 1..3, |_| [0.0, 1.0]);
    let in_triangle = grouped_baselines("site_north,site_west", cells, |_, site| site == 1);
    assert!(in_triangle.iter().all(|baseline| baseline[0] + baseline[1] < 1.000_001), "{:?}", &in_triangle[..4]);
}
