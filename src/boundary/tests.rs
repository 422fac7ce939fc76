//! The projection against its optimality conditions, and the descent against closed forms.

use nalgebra::{DMatrix, DVector};
use rand::Rng;

use super::descent::Descent;
use super::projection::{Cut, project};
use super::simplex::Simplex;
use super::space::{Frame, Space};
use crate::Matrix;
use crate::data::{Dataset, Domain, Metric};
use crate::model::ClassPair;
use crate::numeric::{dot, norm};
use crate::random::{Purpose, Stream, stream};

/// A table whose `groups` are ranges of its features.
fn table(rows: &[Vec<f32>], groups: &[std::ops::Range<usize>]) -> Dataset {
    let mut data = Dataset::new(Matrix::from_rows(rows[0].len(), rows), &[rows[0].len()]).unwrap();
    for (index, group) in groups.iter().enumerate() {
        let members = data.schema.features[group.clone()].to_vec();
        data.schema.add_group(&format!("group{index}"), &members).unwrap();
    }
    data
}

fn measured(data: &Dataset, metric: Metric, held: &[usize]) -> (Domain, Space) {
    let domain = Domain::new(data, metric).unwrap();
    let space = Space::new(&domain, held, Simplex::all_in(data, &domain)).unwrap();
    (domain, space)
}

/// The cube from −4 to 4, in which steps are plain coordinates if the sample is the origin.
fn cube(features: usize) -> (Domain, Space) {
    measured(&table(&[vec![-4.0; features], vec![4.0; features]], &[]), Metric::Euclidean, &[])
}

/// The half-space `normal · step ≥ least`.
fn at_least(normal: &[f64], least: f64) -> Cut {
    Cut { normal: normal.iter().map(|along| -along / norm(normal)).collect(), offset: least / norm(normal), slope: 1.0 }
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    let is_close = found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{found:?} is not within {tolerance} of {wanted:?}");
}

#[test]
fn a_projection_meets_a_plane_a_corner_and_the_range() {
    let (domain, space) = cube(3);
    let frame = Frame::new(&space, &domain, &[0.0; 3]);
    let projected = |cuts: &[Cut]| project(&frame, &[0.0; 3], cuts);
    let (plane, idle) = (at_least(&[1.0, 2.0, 2.0], 9.0), at_least(&[1.0, 0.0, 0.0], -1.0));
    let (point, multipliers) = projected(&[idle, plane.clone()]);
    assert_close(&point, &[1.0, 2.0, 2.0], 1e-8);
    assert_close(&multipliers, &[0.0, 3.0], 1e-8);
    assert_close(&projected(&[plane.clone(), plane.clone()]).0, &[1.0, 2.0, 2.0], 1e-8);
    assert_close(&projected(&[plane, at_least(&[1.0, 0.0, 0.0], 3.0)]).0, &[3.0, 1.5, 1.5], 1e-8);
    assert_close(&projected(&[at_least(&[1.0, 2.0, 2.0], 19.0)]).0, &[3.0, 4.0, 4.0], 1e-7);
    // A plane out of reach is approached as far as the range allows.
    assert_close(&projected(&[at_least(&[1.0, 2.0, 0.0], 99.0)]).0, &[4.0, 4.0, 0.0], 1e-8);
}

/// Three correlated numbers, a one-hot group of five uneven categories, and three dummies with a reference level.
fn mixed_rows(stream: &mut Stream) -> Vec<Vec<f32>> {
    let mut row = || {
        let shared: f32 = stream.random();
        let mut row: Vec<f32> = (1..=3).map(|scale| scale as f32 * (shared + stream.random::<f32>())).collect();
        let (first, second) = ((5.0 * shared * shared) as usize, stream.random_range(0..4));
        row.extend((0..5).map(|level| f32::from(level == first)).chain((0..3).map(|level| f32::from(level == second))));
        row
    };
    (0..200).map(|_| row()).collect()
}

#[test]
fn a_projection_meets_the_conditions_of_karush_kuhn_and_tucker() {
    let mut stream = stream(0, Purpose::Probes, 0);
    let rows = mixed_rows(&mut stream);
    let data = table(&rows, &[3..8, 8..11]);
    for metric in [Metric::Euclidean, Metric::Standardized, Metric::Mahalanobis] {
        let (domain, space) = measured(&data, metric, &[]);
        let precision = domain.precision().unwrap_or(DMatrix::identity(11, 11));
        for case in 0..1_000 {
            let frame = Frame::new(&space, &domain, &rows[case % 200]);
            let mut blend = || -> Vec<f64> {
                let [a, b] = [(); 2].map(|()| frame.step_to(&rows[stream.random_range(0..200)]));
                a.iter().zip(b).map(|(a, b)| 0.7 * a + 0.3 * b).collect()
            };
            let (allowed, start) = (blend(), if case % 2 == 0 { vec![0.0; 11] } else { blend() });
            // Each cut leaves room for one blend of rows, so that there is a solution.
            let mut cut = || {
                let normal: Vec<f64> = (0..11).map(|_| stream.random_range(-1.0..1.0)).collect();
                at_least(&normal, dot(&normal, &allowed) - 0.1)
            };
            let cuts: Vec<Cut> = (0..=case % 5).map(|_| cut()).collect();
            let (step, multipliers) = project(&frame, &start, &cuts);

            let mut force = &precision * (DVector::from_vec(step.clone()) - DVector::from_vec(start));
            for (cut, &multiplier) in cuts.iter().zip(&multipliers) {
                let shortfall = cut.shortfall(&step);
                assert!(shortfall < 1e-5 && multiplier >= 0.0, "{metric:?} {case}: {shortfall}");
                assert!((multiplier * shortfall).abs() < 1e-4, "{metric:?} {case}: an idle cut pulls");
                force += multiplier * DVector::from_column_slice(&cut.normal);
            }
            let value = |feature: usize| f64::from(rows[case % 200][feature]) + step[feature] * domain.scale(feature);
            assert!((3..11).all(|feature| value(feature) > -1e-9), "{metric:?} {case}");
            assert!(
                ((3..8).map(value).sum::<f64>() - 1.0).abs() < 1e-9 && (8..11).map(value).sum::<f64>() < 1.0 + 1e-9
            );
            // No column can lower the Lagrangian by moving to its value in any row, and rows span all that is allowed.
            for row in &rows {
                let other = frame.step_to(row);
                for column in [0..1, 1..2, 2..3, 3..8, 8..11] {
                    let change: f64 = column.map(|place| force[place] * (other[place] - step[place])).sum();
                    assert!(change > -1e-4, "{metric:?} {case}: {change}");
                }
            }
        }
    }
}

#[test]
fn only_a_sum_that_the_rows_obey_is_kept() {
    let found = |rows: &[&[f32]]| {
        let data =
            table(&rows.iter().map(|row| row.to_vec()).collect::<Vec<_>>(), std::slice::from_ref(&(0..rows[0].len())));
        let (domain, space) = measured(&data, Metric::Euclidean, &[]);
        // Where a point with every feature at its highest ends up.
        let frame = Frame::new(&space, &domain, rows[0]);
        let point: Vec<f64> = frame.point(frame.high.clone()).into_iter().map(f64::from).collect();
        (space.sums.first().map(|sum| sum.simplex.has_reference), point)
    };
    for (rows, has_reference, point) in [
        (&[&[1.0, 0.0][..], &[0.0, 1.0]][..], Some(false), &[0.5, 0.5][..]),
        (&[&[1.0, 0.0], &[0.0, 1.0], &[0.0, 0.0]], Some(true), &[0.5, 0.5]),
        // Standardised, without and with a reference level.
        (&[&[3.0, -1.0], &[-1.0, 1.0]], Some(false), &[2.2, -0.6]),
        (&[&[3.0, -1.0], &[-1.0, 1.0], &[-1.0, -1.0]], Some(true), &[2.2, -0.6]),
        // Shares that never reach 0 or 1.
        (&[&[0.5, 0.25, 0.25], &[0.25, 0.75, 0.0], &[0.25, 0.25, 0.5]], Some(false), &[0.25, 0.5, 0.25]),
        // A category that no row has.
        (&[&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0]], Some(false), &[0.5, 0.5, 0.0]),
        // Multi-hot, a single dummy, and a column with one category.
        (&[&[1.0, 0.0], &[0.0, 1.0], &[1.0, 1.0]], None, &[1.0, 1.0]),
        (&[&[0.0], &[1.0]], None, &[1.0]),
        (&[&[1.0, 0.0], &[1.0, 0.0]], None, &[1.0, 0.0]),
    ] {
        assert_eq!(found(rows).0, has_reference, "{rows:?}");
        assert_close(&found(rows).1, point, 1e-6);
    }
}

#[test]
fn a_gradient_is_confined_to_the_face_that_the_path_runs_on() {
    let data = table(&mixed_rows(&mut stream(0, Purpose::Probes, 0)), &[3..8, 8..11]);
    let domain = Domain::new(&data, Metric::Euclidean).unwrap();
    let mut gradient = [1.0, 2.0, 3.0, 7.0, 5.0, 9.0, 9.0, 9.0, 4.0, 6.0, 8.0];
    let delta = [0.0, 1.0, 1.0, 0.5, -0.5, 0.0, 0.0, 0.0, 0.25, 0.0, 0.0];
    Simplex::all_in(&data, &domain).iter().for_each(|simplex| simplex.confine_gradient(&domain, &delta, &mut gradient));
    assert_eq!(gradient, [1.0, 2.0, 3.0, 1.0, -1.0, 0.0, 0.0, 0.0, 4.0, 0.0, 0.0]);
}

/// Runs a descent on a margin with its gradient, and returns its best step, if any, with the gradients that it took.
fn descend(frame: &Frame, start: &[f64], margin: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> (Option<Vec<f64>>, usize) {
    let (mut descent, mut gradients) = (Descent::new(ClassPair { target: 0, against: 1 }, start.to_vec()), 0);
    while let Some(trial) = &descent.trial {
        let ((margin, gradient), before) = (margin(trial), descent.distance());
        descent.advance(frame, margin, &gradient);
        gradients += 1;
        assert!(descent.distance() <= before && gradients < 150, "the descent climbs, or does not end");
    }
    (descent.results().next().map(<[f64]>::to_vec), gradients)
}

/// The margin that is positive until all of these cuts are met.
fn all_of(cuts: &[Cut]) -> impl Fn(&[f64]) -> (f64, Vec<f64>) {
    |step| {
        let worst = cuts.iter().max_by(|a, b| a.shortfall(step).total_cmp(&b.shortfall(step))).unwrap();
        (worst.shortfall(step), worst.normal.clone())
    }
}

#[test]
fn a_descent_finds_a_plane_at_once_and_a_corner_from_afar() {
    let (domain, space) = cube(3);
    let frame = Frame::new(&space, &domain, &[0.0; 3]);
    let (step, gradients) = descend(&frame, &[0.0; 3], all_of(&[at_least(&[1.0, 2.0, 2.0], 9.0)]));
    assert_close(&step.unwrap(), &[1.0, 2.0, 2.0], 1e-6);
    assert_eq!(gradients, 2);
    let corner = [at_least(&[1.0, 0.2, 0.0], 1.4), at_least(&[0.0, 1.0, 0.0], 2.0), at_least(&[0.0, 0.0, -1.0], 0.5)];
    for start in [[0.0; 3], [4.0, 4.0, -4.0], [1.0, 3.5, -0.5]] {
        assert_close(&descend(&frame, &start, all_of(&corner)).0.unwrap(), &[1.0, 2.0, -0.5], 1e-3);
    }
}

#[test]
fn a_descent_follows_a_boundary_that_bends_either_way() {
    let (domain, space) = cube(2);
    let frame = Frame::new(&space, &domain, &[0.0; 2]);
    let circle = |centre: [f64; 2], radius: f64, sign: f64| {
        move |step: &[f64]| {
            let out = [step[0] - centre[0], step[1] - centre[1]];
            (sign * (norm(&out) - radius), out.map(|along| sign * along / norm(&out)).to_vec())
        }
    };
    // The sample lies outside the first circle, and inside the second.
    assert_close(&descend(&frame, &[1.8, 1.4], circle([1.8, 2.4], 1.0, 1.0)).0.unwrap(), &[1.2, 1.6], 0.01);
    assert_close(&descend(&frame, &[-0.6, 2.2], circle([-0.6, -0.8], 3.0, -1.0)).0.unwrap(), &[1.2, 1.6], 0.03);
}

#[test]
fn a_descent_ends_with_nothing_where_the_margin_is_flat_or_out_of_reach() {
    let (domain, space) = cube(2);
    let frame = Frame::new(&space, &domain, &[0.0; 2]);
    assert_eq!(descend(&frame, &[0.0; 2], |_| (1.0, vec![0.0; 2])), (None, 1));
    assert_eq!(descend(&frame, &[0.0; 2], |_| (f64::NAN, vec![1.0; 2])), (None, 1));
    assert_eq!(descend(&frame, &[0.0; 2], all_of(&[at_least(&[1.0, 1.0], 9.0)])).0, None);
}
