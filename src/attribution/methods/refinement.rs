//! Quadrature that keeps every node that it has paid for, and puts new ones where the gradient changes.
//!
//! A path is cut into panels, each with Simpson's rule. A panel is refined by halving its intervals, and how much that
//! changed its attributions is the estimate of its error. A panel keeps two sums and no gradients, so memory does not
//! grow with the nodes. The rules are even in `u`, where the place on the path is `3u² − 2u³`. That gives the path's two
//! ends no weight, so a gradient that is undefined there, as at a baseline of zeros, is never asked for.

use super::crossings::Crossings;
use super::path::{ABSOLUTE_TOLERANCE, Budget, Integral, Integrator, Path};
use super::sums::{Term, sum};
use crate::boundary::Decision;
use crate::error::Result;
use crate::numeric::norm;

/// Halving a panel's intervals leaves this share of its squared error where the gradient jumps, and less elsewhere.
const LEFT_BY_HALVING: f64 = 0.25;

#[derive(Clone)]
struct Panel {
    intervals: usize,
    /// For each feature, its cumulated gradient by the trapezoid rule and by Simpson's.
    sums: Vec<[f32; 2]>,
    /// The squared length of the last change in its attributions, and their sum.
    change: f64,
    total: f64,
}

impl Panel {
    /// Takes in the midpoint rule on its intervals.
    fn halve(&mut self, path: &Path, midpoints: &[f64]) {
        (self.intervals, self.change, self.total) = (2 * self.intervals, 0.0, 0.0);
        for ((sums, midpoints), delta) in self.sums.iter_mut().zip(midpoints).zip(path.delta()) {
            let [trapezoid, before] = sums.map(f64::from);
            let simpson = (trapezoid + 2.0 * midpoints) / 3.0;
            *sums = [((trapezoid + midpoints) / 2.0) as f32, simpson as f32];
            self.change += (delta * (simpson - before)).powi(2);
            self.total += delta * simpson;
        }
    }
}

/// One path's integral so far.
struct Refining<'a> {
    path: &'a Path<'a>,
    panels: Vec<Panel>,
    /// At the panels' edges.
    scores: Vec<f64>,
    /// Each node's place, and the class that is predicted there.
    classes: Vec<(f64, Option<usize>)>,
    roughness: Option<f64>,
}

impl Refining<'_> {
    fn cumulated_gradients(&self) -> Vec<f64> {
        let mut all = vec![0.0; self.path.sample.len()];
        for panel in &self.panels {
            all.iter_mut().zip(&panel.sums).for_each(|(all, &[_, simpson])| *all += f64::from(simpson));
        }
        all
    }

    /// How far a panel's attributions are from the change in score across it.
    fn gap(&self, panel: usize) -> f64 {
        self.panels[panel].total - (self.scores[panel + 1] - self.scores[panel])
    }

    fn finish(mut self, neutral: f64) -> Integral {
        let mut crossings = Crossings::new(self.path.pair, neutral);
        self.classes.sort_by(|a, b| a.0.total_cmp(&b.0));
        crossings.see(self.path.logits[0]);
        self.classes.iter().filter_map(|&(_, class)| class).for_each(|class| crossings.see_class(class));
        crossings.see(self.path.logits[1]);
        let (nodes, roughness) = (self.classes.len(), self.roughness);
        Integral { cumulated_gradients: self.cumulated_gradients(), crossings, nodes, is_exact: false, roughness }
    }
}

/// The nodes to ask for next, on the path of this index.
#[derive(Clone, Copy)]
enum Wanted {
    /// The edge before a panel.
    Edge(usize, usize),
    /// The middles of a panel's intervals.
    Middles(usize, usize),
}

/// Each run of `together` paths will be averaged, and is refined until that average has converged.
pub(super) fn refined(
    integrator: &Integrator,
    decision: &Decision,
    paths: &[Path],
    together: usize,
) -> Result<Vec<Integral>> {
    let budget = integrator.budget;
    let start = |path| {
        let [first, last] = integrator.scores(decision, path);
        let panel = Panel { intervals: 1, sums: vec![[0.0; 2]; decision.features()], change: 0.0, total: 0.0 };
        let scores = std::iter::once(first).chain(vec![last; budget.panels]).collect();
        Refining { path, panels: vec![panel; budget.panels], scores, classes: Vec::new(), roughness: None }
    };
    let mut all: Vec<Refining> = paths.iter().map(start).collect();
    let at_first = |path: usize| {
        let edges = (1..budget.panels).map(move |panel| Wanted::Edge(path, panel));
        edges.chain((0..budget.panels).map(move |panel| Wanted::Middles(path, panel)))
    };
    let mut wanted: Vec<Wanted> = (0..all.len()).flat_map(at_first).collect();
    let mut open = crate::progress::pieces(0..all.len(), together);
    while !wanted.is_empty() {
        ask(integrator, decision, &mut all, &std::mem::take(&mut wanted))?;
        open.retain(|group| {
            let panels = worth_halving(&mut all[group.clone()], budget);
            wanted.extend(panels.iter().map(|&(path, panel)| Wanted::Middles(group.start + path, panel)));
            !panels.is_empty()
        });
    }
    Ok(all.into_iter().map(|one| one.finish(integrator.neutral)).collect())
}

fn ask(integrator: &Integrator, decision: &Decision, all: &mut [Refining], wanted: &[Wanted]) -> Result<()> {
    let (budget, mut nodes) = (integrator.budget, Vec::new());
    let lay_out = |&wanted: &Wanted| {
        let (first, Wanted::Edge(path, panel) | Wanted::Middles(path, panel)) = (nodes.len(), wanted);
        let intervals = all[path].panels[panel].intervals;
        let node = |within: f64| budget.node((panel as f64 + within) / budget.panels as f64, intervals);
        match wanted {
            Wanted::Edge(..) => nodes.push(node(0.0)),
            Wanted::Middles(..) => nodes.extend((0..intervals).map(|k| node((k as f64 + 0.5) / intervals as f64))),
        }
        (all[path].path, first..nodes.len())
    };
    let terms: Vec<_> = wanted.iter().map(lay_out).collect();
    let terms = terms.into_iter().map(|(path, range)| Term { path, nodes: &nodes[range] });
    sum(decision, integrator.score, terms, |part| {
        let (Wanted::Edge(path, panel) | Wanted::Middles(path, panel)) = wanted[part.term];
        let one = &mut all[path];
        let classes = part.logits.chunks_exact(decision.classes()).map(|z| Crossings::class_at(z, integrator.neutral));
        one.classes.extend(part.nodes.iter().map(|&(place, _)| place).zip(classes));
        match (wanted[part.term], part.sum) {
            (_, None) => {}
            (Wanted::Middles(..), Some(sum)) => one.panels[panel].halve(one.path, sum),
            (Wanted::Edge(..), Some(sum)) => {
                one.scores[panel] = integrator.score.at(decision, one.path.pair, part.logits);
                for beside in &mut one.panels[panel - 1..=panel] {
                    beside.sums.iter_mut().zip(sum).for_each(|(sums, edge)| *sums = [sums[0] + (edge / 2.0) as f32; 2]);
                }
            }
        }
    })
}

/// The paths and panels of a group that get more nodes next. There are none once it has converged or used its budget.
///
/// Errors of single features cancel in the sum, so a small gap alone is no proof: the panels must have settled too.
fn worth_halving(group: &mut [Refining], budget: Budget) -> Vec<(usize, usize)> {
    let (count, mut attributions) = (group.len() as f64, vec![0.0; group[0].path.sample.len()]);
    for one in &*group {
        let own = one.path.delta().zip(one.cumulated_gradients());
        attributions.iter_mut().zip(own).for_each(|(sum, (delta, gradient))| *sum += delta * gradient);
    }
    let panels = || (0..group.len()).flat_map(|path| (0..budget.panels).map(move |panel| (path, panel)));
    let change = panels().map(|(path, panel)| group[path].panels[panel].change).sum::<f64>().sqrt();
    let gap = panels().map(|(path, panel)| group[path].gap(panel)).sum::<f64>().abs();
    let ends = [0, budget.panels].map(|edge| group.iter().map(|one| one.scores[edge]).sum::<f64>() / count);
    let (length, allowed_gap) = (norm(&attributions), count * Integrator::allowed_gap(ends));
    let allowed_change = (budget.agreement * length).max(count * ABSOLUTE_TOLERANCE);
    let has_converged = change <= allowed_change && gap <= allowed_gap;

    // In units of what is allowed to all panels together.
    let squared_error = |(path, panel): (usize, usize)| {
        let own_gap = if gap > allowed_gap { group[path].gap(panel) / allowed_gap } else { 0.0 };
        group[path].panels[panel].change / allowed_change.powi(2) + own_gap.powi(2)
    };
    let cost = |(path, panel): (usize, usize)| group[path].panels[panel].intervals;
    let mut chosen = Vec::new();
    if !has_converged && (gap + change).is_finite() {
        let mut ranked: Vec<_> = panels().map(|at| (squared_error(at) / cost(at) as f64, at)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let spent: usize = group.iter().map(|one| one.classes.len()).sum();
        let (mut error, mut added) = (panels().map(squared_error).sum::<f64>(), 0);
        // A panel that is worth less waits, since the worst would come before it even a second time.
        for &(_, at) in ranked.iter().take_while(|(worth, _)| *worth >= ranked[0].0 * LEFT_BY_HALVING / 2.0) {
            // Each call of the model adds an eighth at least, which keeps the calls few.
            if error <= 1.0 && 8 * added >= spent {
                break;
            }
            if spent + added + cost(at) <= group.len() * budget.nodes {
                (error, added) = (error - (1.0 - LEFT_BY_HALVING) * squared_error(at), added + cost(at));
                chosen.push(at);
            }
        }
    }
    // The last change is the error of the rule before it, of which halving has left a part.
    let share = |error: f64, whole: f64| error / whole.max(error).max(f64::MIN_POSITIVE);
    let of_sum = share(gap, attributions.iter().map(|value| value.abs()).sum());
    let roughness = (!has_converged).then(|| share(LEFT_BY_HALVING.sqrt() * change, length).max(of_sum));
    group.iter_mut().for_each(|one| one.roughness = roughness);
    chosen.sort_unstable();
    chosen
}
