//! The foot point: the nearest point of the boundary within the data's range and on each category's simplex.
//!
//! On a plane a piecewise-linear network gives it exactly. Otherwise descents start from the sample and from the
//! boundary in the direction of nearby boundary samples. Each result is pulled back to the first root on the ray from
//! the sample, so that the path crosses no boundary, and the nearest of all roots wins.

use super::descent::Descent;
use super::ray::{Ray, Root, Side, even_stops, first_roots};
use super::simplex::Simplex;
use super::space::{Frame, Space};
use super::{Decision, ExactBoundary, Landmarks, Plane, neutral_margin};
use crate::Matrix;
use crate::data::{Dataset, Domain};
use crate::error::Result;
use crate::matrix::between;
use crate::model::ClassPair;
use crate::numeric::{argmax, dot, norm};

/// A foot point's probability is this close to ½.
pub(crate) const FOOT_POINT_TOLERANCE: f64 = 1e-4;
/// The gradients of one descent. A model of up to 2 billion multiply-adds gets the most, and a slower one fewer.
const GRADIENTS: (u64, u64) = (30, 150);
const DESCENT_BUDGET: u64 = 300_000_000_000;
/// After so many gradients, a descent that is this much farther than the best is given up.
const PRUNING: [(usize, f64); 3] = [(15, 1.6), (35, 1.15), (70, 1.03)];
/// Points at which a ray is tested: while choosing among rays, and for the chosen one if its pieces are not known.
const COARSE_STOPS: usize = 8;
const FINE_STOPS: usize = 48;
/// A point just short of the boundary is pushed on along its ray by these factors, until it is across.
const EXTENSIONS: [f64; 6] = [1.0, 1.000_01, 1.001, 1.01, 1.05, 1.3];
/// After the first few, a point that is itself on the boundary stays: its ray only grazes a corner, and the next root lies far behind.
const SLIGHT_EXTENSIONS: usize = 3;
const NEWTON_STEPS: usize = 6;
/// With a class named, the others must stay this far below the two that tie.
const THIRD_CLASS_MARGIN: f64 = 0.01;
/// Rounding can decide between two points whose distances differ by less than this share.
const NEAR_TIE: f64 = 0.02;
const NOTABLE_DIFFERENCE: f64 = 0.2;

/// A sample, and the classes that its boundary has to separate.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub sample: &'a [f32],
    pub target: usize,
    pub against: Option<usize>,
}

impl Query<'_> {
    /// The boundary to look for from a point with these logits.
    pub fn side(&self, logits: &[f32]) -> Side {
        match self.against {
            Some(against) if logits.len() > 2 => {
                let (target, against) =
                    if logits[against] > logits[self.target] { (against, self.target) } else { (self.target, against) };
                Side::Between(ClassPair { target, against })
            }
            _ if logits.len() == 2 || argmax(logits) == self.target => Side::Leaving(argmax(logits)),
            _ => Side::Entering(self.target),
        }
    }
}

pub(crate) struct FootPoint {
    pub point: Vec<f32>,
    /// The two classes that tie there.
    pub tie: ClassPair,
    pub rival: Option<Rival>,
}

/// Another boundary point that is almost as near as the foot point, and would give other attributions.
#[derive(Clone, Copy)]
pub(crate) struct Rival {
    /// By what share of the foot point's distance it is farther.
    pub farther: f64,
    /// How much the attributions would differ, as a share of their size.
    pub difference: f64,
}

pub(super) struct Pursuit<'a> {
    pub sample: &'a [f32],
    pub frame: Frame<'a>,
    /// Rays start here: at the sample, or at the nearest allowed point if it lies outside the range or off a simplex.
    pub anchor: Vec<f32>,
    /// At the anchor.
    pub logits: Vec<f32>,
    pub side: Side,
    /// The nearest boundary sample, once the general method has looked for it.
    nearest_sample: Option<Vec<f32>>,
    best: Option<Root>,
    /// The other roots that were nearly as near as the best when they were found.
    runners_up: Vec<Vec<f32>>,
}

impl Pursuit<'_> {
    /// Keeps a root if it is the nearest so far and its two classes are on top.
    fn offer(&mut self, root: &Root) {
        let pair = self.side.pair(&root.logits);
        let lead =
            f64::from(root.logits[argmax(&root.logits)] - root.logits[pair.target].max(root.logits[pair.against]));
        let distance = self.frame.distance(&root.point);
        let least = self.best.as_ref().map_or(f64::INFINITY, |best| self.frame.distance(&best.point));
        if lead <= THIRD_CLASS_MARGIN / 10.0 && distance < least {
            self.runners_up.extend(self.best.replace(root.clone()).map(|beaten| beaten.point));
        } else if lead <= THIRD_CLASS_MARGIN / 10.0 && distance <= least * (1.0 + NEAR_TIE) {
            self.runners_up.push(root.point.clone());
        }
    }

    /// Of the points that nearly tie with the best, the one that differs most from it, if that is notable.
    fn rival(&self, best: &Root) -> Option<Rival> {
        let direction = |point: &[f32]| {
            let step = self.frame.step_to(point);
            let length = norm(&step);
            step.into_iter().map(|step| step / length).collect::<Vec<f64>>()
        };
        // At a foot point the step is parallel to the gradient, so a feature's attribution goes with its step squared.
        let shares = |direction: &[f64]| direction.iter().map(|along| along * along).collect::<Vec<f64>>();
        let (own, least) = (direction(&best.point), self.frame.distance(&best.point));
        let rival = |point: &Vec<f32>| {
            let (other, farther) = (direction(point), self.frame.distance(point) / least - 1.0);
            let change: Vec<f64> = shares(&other).iter().zip(shares(&own)).map(|(other, own)| other - own).collect();
            let difference = norm(&change) / norm(&shares(&own));
            // On one flat face, a point is farther by about 1 − cosine. Such a point is only an unfinished descent.
            let is_elsewhere = 1.0 - dot(&own, &other) > 2.0 * farther;
            (is_elsewhere && farther <= NEAR_TIE && difference > NOTABLE_DIFFERENCE)
                .then_some(Rival { farther, difference })
        };
        self.runners_up.iter().filter_map(rival).max_by(|a, b| a.difference.total_cmp(&b.difference))
    }

    fn needs_named_tie(&self) -> bool {
        matches!(self.side, Side::Between(_))
    }

    /// Of the conditions that a descent has to meet, the one furthest from holding, as a margin and an offset.
    fn most_broken(&self, pair: ClassPair, logits: &[f32]) -> (ClassPair, f64) {
        match self.side {
            Side::Leaving(_) => (pair, 0.0),
            Side::Entering(_) => (self.side.pair(logits), 0.0),
            Side::Between(_) => {
                let thirds = (0..logits.len()).filter(|&class| !pair.contains(class));
                let conditions =
                    thirds.map(|third| (ClassPair { target: third, against: pair.target }, THIRD_CLASS_MARGIN));
                conditions.fold((pair, 0.0), |worst, other| {
                    if other.0.margin(logits) + other.1 > worst.0.margin(logits) + worst.1 { other } else { worst }
                })
            }
        }
    }
}

/// A segment of the exact boundary, in the features' units and in the metric's.
struct Edge {
    ends: [[f64; 2]; 2],
    embedded: [Vec<f64>; 2],
    tie: ClassPair,
}

/// Finds foot points in one domain.
pub(crate) struct Projector {
    pub(super) domain: Domain,
    pub(super) space: Space,
    pub landmarks: Landmarks,
    pub(super) seed: u64,
    /// The whole boundary within the range, where it is known exactly.
    edges: Option<Vec<Edge>>,
}

impl Projector {
    /// The `held` features keep each sample's own values. Without `use_exact`, the general method serves on a plane too.
    pub fn new(
        decision: &Decision,
        data: &Dataset,
        domain: Domain,
        held: &[usize],
        landmarks: Landmarks,
        use_exact: bool,
        seed: u64,
    ) -> Result<Self> {
        let space = Space::new(&domain, held, Simplex::all_in(data, &domain))?;
        let edges = (use_exact && decision.features() == 2 && space.free.len() == 2).then(|| {
            let extent = [0, 1].map(|feature| (domain.low[feature].into(), domain.high[feature].into()));
            let exact = ExactBoundary::new(decision, &Plane::of_features(&[0.0; 2], [0, 1], extent))?;
            let embed = |end: [f64; 2]| domain.embed_step(|feature| end[feature] - domain.mean[feature]);
            let edges = exact.segments.iter().filter_map(|segment| {
                let ends = space.sums.iter().try_fold(segment.ends, |ends, sum| sum.simplex.clip(ends))?;
                Some(Edge { ends, embedded: ends.map(embed), tie: segment.tie })
            });
            Some(edges.collect())
        });
        Ok(Self { edges: edges.flatten(), domain, space, landmarks, seed })
    }

    fn is_exact(&self) -> bool {
        self.edges.is_some()
    }

    /// Whether the margin with this gradient is flat in every direction in which a step may go.
    pub fn is_flat(&self, gradient: &[f32]) -> bool {
        self.space.dimensions() > 0 && self.space.gradient(gradient).iter().all(|&component| component == 0.0)
    }

    /// Leaves of a gradient only what acts along the categories' simplexes, on a path with the step `delta`.
    pub fn confine_gradient(&self, delta: &[f64], gradient: &mut [f32]) {
        self.space.sums.iter().for_each(|sum| sum.simplex.confine_gradient(&self.domain, delta, gradient));
    }

    /// Each query's foot point, or `None` if no boundary is in reach.
    pub fn foot_points(&self, decision: &Decision, queries: &[Query]) -> Result<Vec<Option<FootPoint>>> {
        let frames: Vec<Frame> =
            queries.iter().map(|query| Frame::new(&self.space, &self.domain, query.sample)).collect();
        let logits = decision.logits_of(frames.iter().map(Frame::anchor))?;
        let mut tasks: Vec<Pursuit> = (queries.iter().zip(frames).zip(logits.rows()))
            .map(|((query, frame), logits)| Pursuit {
                sample: query.sample,
                anchor: frame.anchor(),
                frame,
                logits: logits.to_vec(),
                side: query.side(logits),
                nearest_sample: None,
                best: None,
                runners_up: Vec::new(),
            })
            .collect();
        for task in
            tasks.iter_mut().filter(|task| task.side.margin(&task.logits) <= neutral_margin(FOOT_POINT_TOLERANCE))
        {
            task.offer(&Root { point: task.anchor.clone(), logits: task.logits.clone() });
        }
        if self.space.dimensions() > 0 {
            let exact =
                unsolved(&tasks).filter_map(|(index, task)| Some((index, self.nearest_on_edges(task)?))).collect();
            self.offer_roots_toward(decision, &mut tasks, exact, &EXTENSIONS[..SLIGHT_EXTENSIONS])?;
            self.solve_in_general(decision, &mut tasks)?;
            if !self.is_exact() {
                self.look_closely(decision, &mut tasks, |task| task.nearest_sample.as_deref())?;
                self.look_closely(decision, &mut tasks, |task| Some(&task.best.as_ref()?.point))?;
            }
        }
        let finish = |mut task: Pursuit| {
            let best = task.best.take()?;
            Some(FootPoint { tie: task.side.pair(&best.logits), rival: task.rival(&best), point: best.point })
        };
        Ok(tasks.into_iter().map(finish).collect())
    }

    fn nearest_on_edges(&self, task: &Pursuit) -> Option<Vec<f32>> {
        let sample = self.domain.embed(task.sample);
        let nearest_on = |edge: &Edge| {
            let [a, b] = &edge.embedded;
            let (along, to_sample) = ([b[0] - a[0], b[1] - a[1]], [sample[0] - a[0], sample[1] - a[1]]);
            let t = (dot(&along, &to_sample) / dot(&along, &along).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            let gap = [0, 1].map(|axis| to_sample[axis] - t * along[axis]);
            (
                dot(&gap, &gap),
                [0, 1].map(|axis| (edge.ends[0][axis] + t * (edge.ends[1][axis] - edge.ends[0][axis])) as f32),
            )
        };
        let edges = self.edges.as_ref()?.iter().filter(|edge| task.side.admits(edge.tie));
        edges
            .map(nearest_on)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, point)| task.frame.point(task.frame.step_to(&point)))
    }

    fn solve_in_general(&self, decision: &Decision, tasks: &mut [Pursuit]) -> Result<()> {
        let (mut aims, mut descents) = (Vec::new(), Vec::new());
        for (index, task) in unsolved(tasks) {
            aims.extend(self.aims(decision, task)?.into_iter().map(|aim| (index, aim)));
            descents.extend(self.own_descents(decision, task)?.into_iter().map(|descent| (index, descent)));
        }
        aims.chunk_by(|a, b| a.0 == b.0).for_each(|own| tasks[own[0].0].nearest_sample = Some(own[0].1.clone()));
        let roots = self.offer_roots_toward(decision, tasks, aims.clone(), &EXTENSIONS)?;
        for ((index, aim), root) in aims.into_iter().zip(roots) {
            let task = &tasks[index];
            let (start, logits) = root
                .as_ref()
                .filter(|_| !task.needs_named_tie())
                .map_or((&aim, &task.logits), |root| (&root.point, &root.logits));
            let pair = task.side.pair(logits);
            descents.push((index, Descent::new(pair, task.frame.step_to(start))));
            // Behind a third class, the tie may be met from its other side.
            if task.needs_named_tie() {
                descents.push((
                    index,
                    Descent::new(ClassPair { target: pair.against, against: pair.target }, task.frame.step_to(start)),
                ));
            }
        }
        self.descend(decision, tasks, &mut descents)?;
        let ends = descents.iter().flat_map(|(index, descent)| {
            descent.results().map(|step| (*index, tasks[*index].frame.point(step.iter().copied())))
        });
        self.offer_roots_toward(decision, tasks, ends.collect(), &EXTENSIONS).map(drop)
    }

    /// Advances all descents together, with one batch of gradients for each step.
    fn descend(&self, decision: &Decision, tasks: &[Pursuit], descents: &mut Vec<(usize, Descent)>) -> Result<()> {
        for step in 0..(DESCENT_BUDGET / decision.cost() as u64).clamp(GRADIENTS.0, GRADIENTS.1) as usize {
            if let Some(&(_, factor)) = PRUNING.iter().find(|&&(after, _)| after == step) {
                prune(descents, tasks, factor);
            }
            let mut active: Vec<_> = descents.iter_mut().filter(|(_, descent)| descent.trial.is_some()).collect();
            if active.is_empty() {
                break;
            }
            let trials = active
                .iter()
                .map(|(index, descent)| tasks[*index].frame.point(descent.trial.iter().flatten().copied()));
            let points = Matrix::from_rows(decision.features(), trials);
            let mut constraints: Vec<(ClassPair, f64)> =
                active.iter().map(|(_, descent)| (descent.pair, 0.0)).collect();
            if active.iter().any(|(index, _)| !matches!(tasks[*index].side, Side::Leaving(_))) {
                let logits = decision.logits(&points)?;
                for ((constraint, (index, _)), logits) in constraints.iter_mut().zip(&active).zip(logits.rows()) {
                    *constraint = tasks[*index].most_broken(constraint.0, logits);
                }
            }
            let pairs: Vec<ClassPair> = constraints.iter().map(|&(pair, _)| pair).collect();
            let (logits, gradients) = decision.logits_and_gradients(&points, &pairs)?;
            for (((index, descent), (pair, offset)), (logits, gradient)) in
                active.iter_mut().map(|entry| &mut **entry).zip(constraints).zip(logits.rows().zip(gradients.rows()))
            {
                descent.advance(&tasks[*index].frame, pair.margin(logits) + offset, &self.space.gradient(gradient));
            }
        }
        // What is clearly farther than the best cannot win, and finishing it would cost a ray.
        prune(descents, tasks, 1.1);
        Ok(())
    }

    /// Offers each task the first root on the ray toward each of its aims, and returns those roots.
    fn offer_roots_toward(
        &self,
        decision: &Decision,
        tasks: &mut [Pursuit],
        aims: Vec<(usize, Vec<f32>)>,
        extensions: &[f64],
    ) -> Result<Vec<Option<Root>>> {
        let mut rays: Vec<Ray> = aims
            .iter()
            .map(|(index, aim)| Ray {
                from: tasks[*index].anchor.clone(),
                to: aim.clone(),
                side: tasks[*index].side,
                stops: even_stops(COARSE_STOPS),
            })
            .collect();
        let mut short: Vec<usize> = (0..rays.len()).collect();
        let (neutral, mut is_on_boundary) = (neutral_margin(FOOT_POINT_TOLERANCE), vec![false; rays.len()]);
        for (tried, &factor) in extensions.iter().enumerate() {
            short.retain(|&ray| tried < SLIGHT_EXTENSIONS || !is_on_boundary[ray]);
            let extended = |&ray: &usize| {
                let task = &tasks[aims[ray].0];
                task.frame.point(task.frame.step_to(&between(&task.anchor, &aims[ray].1, factor).collect::<Vec<_>>()))
            };
            let ends: Vec<Vec<f32>> = short.iter().map(extended).collect();
            let logits = decision.logits_of(ends.iter().map(|end| end.iter().copied()))?;
            let mut evaluated = ends.into_iter().zip(logits.rows());
            short.retain(|&ray| match evaluated.next() {
                Some((end, logits)) if rays[ray].side.margin(logits) <= 0.0 => {
                    rays[ray].to = end;
                    false
                }
                Some((_, logits)) if tried == 0 => {
                    is_on_boundary[ray] = rays[ray].side.margin(logits) <= neutral;
                    true
                }
                _ => true,
            });
        }
        let roots = first_roots(decision, &rays, neutral)?;
        aims.iter().zip(&roots).for_each(|((index, _), root)| root.iter().for_each(|root| tasks[*index].offer(root)));
        self.offer_ties_near(decision, tasks, aims)?;
        Ok(roots)
    }

    /// A named pair may first tie beneath a third class, where a ray would stop. So Newton's method also settles each aim on the tie.
    fn offer_ties_near(
        &self,
        decision: &Decision,
        tasks: &mut [Pursuit],
        mut aims: Vec<(usize, Vec<f32>)>,
    ) -> Result<()> {
        aims.retain(|(index, _)| tasks[*index].needs_named_tie());
        for _ in 0..NEWTON_STEPS {
            if aims.is_empty() {
                break;
            }
            let pairs: Vec<ClassPair> =
                aims.iter().map(|(index, _)| tasks[*index].side.pair(&tasks[*index].logits)).collect();
            let (logits, gradients) = decision.logits_and_gradients(
                &Matrix::from_rows(decision.features(), aims.iter().map(|(_, aim)| aim)),
                &pairs,
            )?;
            let mut evaluated = logits.rows().zip(gradients.rows());
            aims.retain_mut(|(index, aim)| {
                let (Some((logits, gradient)), task) = (evaluated.next(), &mut tasks[*index]) else { return false };
                let margin = task.side.margin(logits);
                if margin.abs() <= neutral_margin(FOOT_POINT_TOLERANCE) / 4.0 {
                    task.offer(&Root { point: aim.clone(), logits: logits.to_vec() });
                    return false;
                }
                let step = task.frame.step_to(aim);
                let toward_tie = self.space.gradient(gradient).iter().map(|along| -margin.signum() * along).collect();
                let direction = task.frame.along_simplexes(&step, toward_tie);
                let length = margin.abs() / dot(&direction, &direction);
                *aim = task.frame.point(step.iter().zip(&direction).map(|(step, along)| step + length * along));
                length.is_finite()
            });
        }
        Ok(())
    }

    /// Tests the ray to one point of each task finely, for a thin region of another class that coarse stops would miss.
    fn look_closely(
        &self,
        decision: &Decision,
        tasks: &mut [Pursuit],
        end_of: impl for<'t> Fn(&'t Pursuit) -> Option<&'t [f32]>,
    ) -> Result<()> {
        let (mut owners, mut rays) = (Vec::new(), Vec::new());
        for (index, task) in tasks.iter().enumerate() {
            let Some(end) = end_of(task).filter(|end| *end != task.anchor) else { continue };
            let mut stops = decision
                .pieces(&task.anchor, end)
                .map_or_else(|| even_stops(FINE_STOPS), |ends| ends.iter().map(|end| end.at[0]).collect());
            stops.pop();
            owners.push(index);
            rays.push(Ray { from: task.anchor.clone(), to: end.to_vec(), side: task.side, stops });
        }
        for (index, root) in owners.into_iter().zip(first_roots(decision, &rays, 0.0)?) {
            root.iter().for_each(|root| tasks[index].offer(root));
        }
        Ok(())
    }
}

fn unsolved<'a, 'b>(tasks: &'a [Pursuit<'b>]) -> impl Iterator<Item = (usize, &'a Pursuit<'b>)> {
    tasks.iter().enumerate().filter(|(_, task)| task.best.is_none() && task.logits.iter().all(|z| z.is_finite()))
}

/// Drops the descents that are farther than `factor` times their task's best. Toward a named tie the nearest may end
/// off the tie, so there all go on.
fn prune(descents: &mut Vec<(usize, Descent)>, tasks: &[Pursuit], factor: f64) {
    let mut best = vec![f64::INFINITY; tasks.len()];
    descents.iter().for_each(|(task, descent)| best[*task] = best[*task].min(descent.distance()));
    descents.retain(|(task, descent)| tasks[*task].needs_named_tie() || descent.distance() <= factor * best[*task]);
}
