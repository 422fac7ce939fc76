//! The public `Explainer`, on classifiers that are not ours.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::thread::ThreadId;

use footpoint::attribution::{Baseline, ExplainSettings, Explainer, Toward, explain};
use footpoint::model::{ClassPair, Classifier, Hints};
use footpoint::{Error, Matrix, Result, Stage};

use crate::support::*;

/// A wavy boundary in three features, which notes each call's thread and number of rows.
#[derive(Default)]
struct Watched {
    hints: Hints,
    calls: Mutex<Vec<(ThreadId, usize)>>,
    fails_after: Option<usize>,
}

fn wavy() -> impl Classifier {
    Formula(3, |x: &[f64]| vec![0.0, 3.0 * (x[0] + 0.5 * (2.0 * x[1]).sin() + 0.3 * x[2] * x[2] - 0.2)])
}

impl Watched {
    fn with(change: impl FnOnce(&mut Hints)) -> Self {
        Self { hints: with(change), ..Self::default() }
    }

    fn note(&self, rows: &Matrix) -> Result<()> {
        let mut calls = self.calls.lock().unwrap();
        calls.push((std::thread::current().id(), rows.len()));
        match self.fails_after.is_some_and(|most| calls.len() > most) {
            true => Err(Error::from_classifier(std::io::Error::from(std::io::ErrorKind::Interrupted))),
            false => Ok(()),
        }
    }

    fn take_calls(&self) -> Vec<(ThreadId, usize)> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

impl Classifier for Watched {
    fn features(&self) -> usize {
        3
    }

    fn classes(&self) -> usize {
        2
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        self.note(rows).and_then(|()| wavy().logits(rows))
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        self.note(rows).and_then(|()| wavy().logits_and_gradients(rows, pairs))
    }

    fn hints(&self) -> Hints {
        self.hints
    }
}

fn from(baseline: Baseline) -> ExplainSettings {
    with(|settings: &mut ExplainSettings| (settings.baseline, settings.search.count) = (baseline, Some(100)))
}

fn rows(range: std::ops::Range<usize>) -> Matrix {
    Matrix::new(3, lattice(3, 5, 1.0).rows().values()[3 * range.start..3 * range.end].to_vec()).unwrap()
}

#[test]
fn batches_and_hints_change_no_result() {
    let data = lattice(3, 5, 1.0);
    let each_its_own = Baseline::Given(rows(80..110));
    for baseline in [Baseline::Optimal, Baseline::Contrast(Toward::Mean), Baseline::Gaussian(1.0), each_its_own] {
        let whole = explain(&wavy(), &data, &rows(0..30), &from(baseline.clone())).unwrap();
        let hinted = Watched::with(|hints| {
            (hints.cost, hints.batch, hints.is_single_threaded) = (Some(100_000_000), Some(4), true)
        });
        let explainer = Explainer::new(&hinted, &data, &from(baseline)).unwrap();
        let parts = [0..7, 7..8, 8..30].map(|part| explainer.explain(&rows(part.clone()), part.start).unwrap());
        assert!(parts.concat() == whole);
    }
    let classifier = wavy();
    let explainer = Explainer::new(&classifier, &data, &from(Baseline::Given(rows(0..5)))).unwrap();
    assert_fails(explainer.explain(&rows(0..2), 4), &["has 5 rows, and none for row 5"]);
}

#[test]
fn only_a_baseline_from_the_search_runs_it_and_only_once() {
    let (data, classifier) = (lattice(3, 5, 1.0), Watched::with(|hints| hints.is_gradient_trusted = true));
    let stages = |baseline| {
        let mut seen = Vec::new();
        let watch = |progress: footpoint::Progress| {
            seen.push(progress.stage);
            ControlFlow::Continue(())
        };
        let explainer = Explainer::new_watched(&classifier, &data, &from(baseline), watch).unwrap();
        let calls = classifier.take_calls().len();
        let only_explaining = |progress: footpoint::Progress| {
            assert_eq!(progress.stage, Stage::Explaining);
            ControlFlow::Continue(())
        };
        explainer.explain_watched(&rows(0..3), 0, only_explaining).unwrap();
        classifier.take_calls();
        (seen.contains(&Stage::Searching), calls > 0)
    };
    assert_eq!(stages(Baseline::Mean), (false, false));
    assert_eq!(stages(Baseline::Contrast(Toward::Zero)), (false, false));
    assert_eq!(stages(Baseline::Contrast(Toward::Mean)), (false, true));
    assert_eq!(stages(Baseline::Optimal), (true, true));
}

#[test]
fn a_classifier_can_keep_to_one_thread_and_ask_for_large_batches() {
    let data = lattice(3, 5, 1.0);
    let calls = |batch, is_single_threaded| {
        let classifier = Watched::with(|hints| {
            (hints.cost, hints.batch, hints.is_single_threaded) = (Some(100_000_000), batch, is_single_threaded)
        });
        explain(&classifier, &data, &rows(0..32), &from(Baseline::Optimal)).unwrap();
        classifier.take_calls()
    };
    let is_here = |call: &(ThreadId, usize)| call.0 == std::thread::current().id();
    assert!(!calls(None, false).iter().all(is_here));
    let (small, large) = (calls(None, true), calls(Some(32), true));
    assert!(small.iter().chain(&large).all(is_here));
    assert!(5 * large.len() < small.len(), "{} calls against {}", large.len(), small.len());
}

#[test]
fn a_very_slow_classifier_is_asked_less_for_its_foot_points() {
    // A bumpy boundary keeps the descents from settling.
    let bumpy =
        Formula(12, |x: &[f64]| vec![0.0, x.iter().map(|x| x + 0.1 * (15.0 * x).sin().abs()).sum::<f64>() - 0.8]);
    struct Slow<C>(C, usize, Mutex<usize>);
    impl<C: Classifier> Classifier for Slow<C> {
        fn features(&self) -> usize {
            12
        }

        fn classes(&self) -> usize {
            2
        }

        fn logits(&self, rows: &Matrix) -> Result<Matrix> {
            self.0.logits(rows)
        }

        fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
            *self.2.lock().unwrap() += 1;
            self.0.logits_and_gradients(rows, pairs)
        }

        fn hints(&self) -> Hints {
            with(|hints: &mut Hints| hints.cost = Some(self.1))
        }
    }
    let data = dataset(12, (0..12 * 60).map(|index| (index as f32 * 12.9898).sin()).collect());
    let mut classifier = Slow(bumpy, 0, Mutex::new(0));
    let [quick, slow] = [2_000_000_000, 20_000_000_000].map(|cost| {
        (classifier.1, classifier.2) = (cost, Mutex::new(0));
        let found = explain_one(&classifier, &data, &[0.5; 12], |settings| settings.search.count = Some(50));
        assert_close(&[numbers(&found).baseline_score], &[0.5], 1e-4);
        *classifier.2.lock().unwrap()
    });
    assert!(slow < quick, "{slow} against {quick}");
}

#[test]
fn its_own_error_ends_the_run_and_comes_back_whole() {
    let (data, classifier) = (lattice(3, 5, 1.0), Watched { fails_after: Some(1), ..Watched::default() });
    let Err(Error::Classifier(own)) = explain(&classifier, &data, &rows(0..20), &from(Baseline::Mean)) else {
        panic!()
    };
    assert_eq!(own.get().downcast_ref::<std::io::Error>().unwrap().kind(), std::io::ErrorKind::Interrupted);
    assert_eq!(classifier.take_calls().len(), 2, "no row is tried again alone");
}

#[test]
fn a_cancelled_run_stops_and_leaves_the_explainer_usable() {
    let data = lattice(3, 5, 1.0);
    let classifier = Watched::with(|hints| (hints.cost, hints.is_single_threaded) = (Some(100_000_000), true));
    let at_the_search = |progress: footpoint::Progress| match progress.stage {
        Stage::Searching => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let cancelled = Explainer::new_watched(&classifier, &data, &from(Baseline::Optimal), at_the_search);
    assert!(matches!(cancelled, Err(Error::Cancelled)));

    let explainer = Explainer::new(&classifier, &data, &from(Baseline::Mean)).unwrap();
    classifier.take_calls();
    let after_two = |progress: footpoint::Progress| match progress.done {
        2.. => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(matches!(explainer.explain_watched(&rows(0..100), 0, after_two), Err(Error::Cancelled)));
    let until_cancelled = classifier.take_calls().len();
    assert_eq!(explainer.explain(&rows(0..2), 0).unwrap().len(), 2);
    assert_eq!(classifier.take_calls().len(), until_cancelled);
}

#[test]
fn errors_can_still_cross_threads_and_unwinding() {
    fn is_portable<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe + 'static>(error: T) -> T {
        error
    }
    assert_eq!(is_portable(Error::from_classifier("no GPU")).to_string(), "the classifier failed: no GPU");
}
