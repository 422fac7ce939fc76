//! Informed Baseline Search.

use footpoint::boundary::{BoundarySamples, Decision, FailureReason, Search, SearchSettings};
use footpoint::data::{Builtin, Dataset};
use footpoint::job::{MapTask, Output, Request, Task};
use footpoint::model::Classifier;

use crate::support::*;

fn search(
    classifier: &dyn Classifier,
    data: &Dataset,
    change: impl FnOnce(&mut SearchSettings),
) -> footpoint::Result<BoundarySamples> {
    Search::new(&Decision::new(classifier, None)?, data, &with(change), 0).run()
}

#[test]
fn walks_converge_on_the_synthetic_sets() {
    for set in [Builtin::Custom, Builtin::Spiral, Builtin::Three] {
        let (data, model) = trained(set);
        let found = search(model.network(), &data, |settings| settings.count = Some(10_000)).unwrap();
        assert!(found.samples.len() >= 9_990 && found.samples.len() + found.failures.len() == 10_000, "{set:?}");
        let logits = model.network().logits(&found.baselines).unwrap();
        assert!(
            logits.rows().all(|logits| (1.0 / (1.0 + (logits[0] - logits[1]).exp()) - 0.5).abs() <= 0.001),
            "{set:?}"
        );
    }
}

#[test]
fn samples_lie_on_the_exact_boundary() {
    for name in ["custom", "spiral"] {
        let Output::Map(map) = run(&[], Request::new(name, Task::Map(MapTask::default()))).unwrap() else {
            panic!("not a map")
        };
        let distance = |point: &[f32; 2], [a, b]: &[[f64; 2]; 2]| {
            let (along, to) = ([b[0] - a[0], b[1] - a[1]], [f64::from(point[0]) - a[0], f64::from(point[1]) - a[1]]);
            let t = ((along[0] * to[0] + along[1] * to[1]) / along[0].hypot(along[1]).powi(2)).clamp(0.0, 1.0);
            (to[0] - t * along[0]).hypot(to[1] - t * along[1])
        };
        let gaps = map.boundary_samples.iter().map(|point| {
            map.segments.iter().flatten().map(|segment| distance(point, segment)).fold(f64::INFINITY, f64::min)
        });
        let worst = gaps.fold(0.0, f64::max) / (map.extent[0].1 - map.extent[0].0);
        assert!(map.boundary_samples.len() >= 400 && worst < 1e-3, "{name}: {worst} of the map's width");
    }
}

#[test]
fn a_walk_depends_on_its_seed_and_number_alone() {
    let (data, model) = trained(Builtin::Custom);
    let decision = Decision::new(model.network(), None).unwrap();
    let points = |count, seed| {
        Search::new(&decision, &data, &with(|settings: &mut SearchSettings| settings.count = Some(count)), seed)
            .run()
            .unwrap()
            .baselines
    };
    assert_eq!(points(7, 1).values(), &points(3_000, 1).values()[..14]);
    assert_ne!(points(7, 1), points(7, 2));
}

#[test]
fn a_step_goes_toward_the_losing_class_by_the_papers_magnitude() {
    let (line, data) = (Formula(2, |x: &[f64]| vec![0.0, x[0] - 0.3]), dataset(2, vec![-2.0, -4.0, 3.0, 6.0]));
    let found = search(&line, &data, |settings| {
        (settings.count, settings.record, settings.step_scale, settings.gamma) = (Some(4), true, 1.5, 0.99)
    })
    .unwrap();
    for walk in &found.walks {
        assert!(walk[1].pulled_by.is_some());
        for (step, pair) in walk.windows(2).enumerate() {
            let Some(row) = pair[1].pulled_by else { continue };
            let from = f64::from(pair[0].point[0]);
            assert_eq!(row, usize::from(from < 0.3));
            let magnitude = (1.0 / (1.0 + (0.3 - from).exp()) - 0.5).abs() * 1.5 * 0.99_f64.powi(step as i32);
            assert_close(&pair[1].point[..1], &[from + magnitude * (f64::from(data.rows().row(row)[0]) - from)], 1e-5);
        }
    }
    // With one row in each pool, a walk stays on the line between them.
    assert_eq!(found.samples.len(), 4);
    found.baselines.rows().for_each(|point| assert_close(point, &[0.3, 0.6], 0.01));
}

#[test]
fn each_failure_has_its_reason() {
    let (data, line) = (dataset(1, vec![-4.0, 4.0]), Formula(1, |x: &[f64]| vec![0.0, x[0]]));
    let only = |found: BoundarySamples| {
        assert!(found.samples.is_empty() && found.failures.len() == 2_000);
        found.failures[0].reason
    };
    assert_eq!(only(search(&line, &data, |settings| settings.max_steps = 1).unwrap()), FailureReason::StepCap);
    assert_eq!(only(search(&line, &data, |settings| settings.gamma = 0.1).unwrap()), FailureReason::Stalled);
    assert_eq!(
        only(search(&Formula(1, |x: &[f64]| vec![0.0, (x[0] - 0.1).signum()]), &data, |_| {}).unwrap()),
        FailureReason::Jump
    );
    assert_eq!(
        only(search(&Formula(1, |x: &[f64]| vec![0.0, x[0] * (x[0].abs() - 3.9).sqrt()]), &data, |_| {}).unwrap()),
        FailureReason::NotFinite
    );
    let (decision, settings) = (Decision::new(&line, None).unwrap(), SearchSettings::default());
    assert_eq!(
        only(
            Search::new(&decision, &data, &settings, 0)
                .scaling(&|step| if step < 1 { 0.1 } else { 0.0 })
                .run()
                .unwrap()
        ),
        FailureReason::Stalled
    );
}

#[test]
fn a_model_that_predicts_one_class_has_no_boundary() {
    assert_fails(
        search(&Formula(2, |x: &[f64]| vec![0.0, x[0] + 9.0]), &lattice(2, 3, 1.0), |_| {}),
        &["predicts the class \"1\" for every row"],
    );
}

#[test]
fn with_many_classes_two_tie_for_the_top() {
    let bands = Formula(2, |x: &[f64]| vec![-4.0 * (x[0] + 1.0), 0.0, 4.0 * (x[0] - 1.0)]);
    let (data, decision, settings) =
        (lattice(2, 9, 3.0), Decision::new(&bands, None).unwrap(), SearchSettings::default());
    let found = Search::new(&decision, &data, &settings, 0).run().unwrap();
    for (point, sample) in found.baselines.rows().zip(&found.samples) {
        assert_eq!(sample.pair.target, sample.pair.against + 1);
        assert_close(&point[..1], &[if sample.pair.target == 2 { 1.0 } else { -1.0 }], 1e-3);
    }
    assert!([1, 2].iter().all(|&class| found.samples.iter().any(|sample| sample.pair.target == class)));
    assert!(
        Search::new(&decision, &data, &settings, 0)
            .against(Some(2))
            .run()
            .unwrap()
            .samples
            .iter()
            .all(|sample| sample.pair.target == 2)
    );
}
