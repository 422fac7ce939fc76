//! The contrast baseline: chooses each sample's reference, and falls back on others until one holds a boundary.

use super::chooser::{Choice, Chosen, Context, Subject};
use super::explanation::Refusal;
use super::peers::Peers;
use super::{Reference, Toward};
use crate::boundary::{Aim, ContrastPoint, Contraster};
use crate::data::Planes;
use crate::matrix::batch_rows;
use crate::message::Result;
use crate::model::ClassPair;
use crate::numeric::argmax;
use crate::settings::TOWARD;
use crate::words::{self, count, number, quoted};

/// With features held, this many of the nearest rows are tried for one that is still in its class.
const MOST_HELD_ROWS: usize = 512;
/// How far below the two classes, in logits, the others are kept. Where one still gets in the way, the next is tried.
const CLEARANCES: [f64; 3] = [0.25, 2.0, 6.0];

/// Where a reference comes from.
#[derive(Clone, Copy)]
enum Goal<'a> {
    ClassMean,
    /// The mean of this many of the class's nearest rows.
    Nearest(usize),
    Blur(f64),
    Zero,
    Row(usize),
    Given(&'a [f32]),
}

/// One sample's way through its references.
struct Attempt<'a> {
    subject: &'a Subject<'a>,
    /// The class that leads at the sample, against the one to reach.
    pair: ClassPair,
    /// Whether the user's classes settle which one to reach.
    is_rival_named: bool,
    goal: Goal<'a>,
    /// An index into `CLEARANCES`.
    clearance: usize,
    /// The rows of the class to reach, the nearest first, once they are needed.
    by_distance: Vec<usize>,
}

pub(super) fn choose(
    context: &Context,
    contraster: &Contraster,
    toward: &Toward,
    subjects: &[Subject],
) -> Result<Vec<Choice>> {
    let (mut choices, mut open) = (Vec::with_capacity(subjects.len()), Vec::new());
    for (index, subject) in subjects.iter().enumerate() {
        let attempt = Attempt::new(context, toward, subject);
        choices.push(attempt.as_ref().err().cloned().map(Err));
        open.extend(attempt.map(|attempt| (index, attempt)));
    }
    while !open.is_empty() {
        let references = open.iter_mut().map(|(_, attempt)| attempt.reference(context)).collect::<Result<Vec<_>>>()?;
        let aims: Vec<Aim> = open.iter().zip(&references).map(|((_, attempt), to)| attempt.aim(&to.point)).collect();
        let mut found = contraster.points(context.decision, &aims)?.into_iter().zip(references);
        open.retain_mut(|(index, attempt)| match found.next() {
            Some((Some(ContrastPoint { point, shares, tie }), reference)) if attempt.accepts(tie) => {
                let target = attempt.subject.query.target;
                let pair = ClassPair { target, against: tie.other(target) };
                let reference = Some(Reference { shares, ..reference });
                choices[*index] = Some(Ok(Chosen { reference, ..Chosen::new(point, pair) }));
                false
            }
            Some((Some(_), _)) if attempt.clearance + 1 < CLEARANCES.len() => {
                attempt.clearance += 1;
                true
            }
            _ => {
                let goes_on = attempt.fall_back(context);
                choices[*index] = (!goes_on).then(|| Err(attempt.out_of_reach(context)));
                goes_on
            }
        });
    }
    Ok(choices.into_iter().flatten().collect())
}

impl<'a> Attempt<'a> {
    fn new(context: &Context, toward: &'a Toward, subject: &'a Subject<'a>) -> std::result::Result<Self, Refusal> {
        let (Subject { query, logits, .. }, peers) = (subject, context.peers);
        let rows_of = |class: usize| peers.map_or(0, |peers| peers.rows(class).len());
        let mut pair = query.side(logits).pair(logits);
        let is_rival_named = query.against.is_some() || query.target != argmax(logits);
        if toward.needs_classes() && !is_rival_named {
            let rivals = (0..logits.len()).filter(|&class| class != pair.target && rows_of(class) > 0);
            pair.against = rivals.max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap_or(pair.against);
        }
        let goal = match *toward {
            Toward::Blur(deviation) => Goal::Blur(deviation),
            Toward::Zero => Goal::Zero,
            Toward::Row(row) => Goal::Row(row),
            Toward::Given(ref rows) => Goal::Given(rows.row(if rows.len() == 1 { 0 } else { subject.position })),
            Toward::MeanOrBlur if rows_of(pair.against) == 0 && !context.data.schema.is_table() => {
                Goal::Blur(Toward::BLUR)
            }
            _ if rows_of(pair.against) == 0 => {
                let reason = format!(
                    "No row of the data is in the class to reach: the model calls none {}, so there is no reference; name one with {TOWARD}.",
                    words::class(&context.classes[pair.against])
                );
                return Err(Refusal::no_boundary(&reason));
            }
            Toward::MeanOrBlur | Toward::Mean => Goal::ClassMean,
            Toward::Nearest(rows) => Goal::Nearest(rows.min(rows_of(pair.against))),
        };
        Ok(Self { subject, pair, is_rival_named, goal, clearance: 0, by_distance: Vec::new() })
    }

    fn aim<'b>(&'b self, reference: &'b [f32]) -> Aim<'b> {
        let is_of_class = matches!(self.goal, Goal::ClassMean | Goal::Nearest(_));
        Aim {
            sample: self.subject.query.sample,
            logits: self.subject.logits,
            reference,
            pair: self.pair,
            clearance: (self.is_rival_named || is_of_class).then_some(CLEARANCES[self.clearance]),
        }
    }

    fn accepts(&self, tie: ClassPair) -> bool {
        !self.is_rival_named || tie.contains(self.pair.against)
    }

    /// Goes on to the mean of the nearer half of the rows, or to a blur twice as wide. Returns whether there is one.
    fn fall_back(&mut self, context: &Context) -> bool {
        let planes = Planes::new(&context.data.schema.shape);
        self.goal = match (self.goal, context.peers) {
            (Goal::ClassMean, Some(peers)) => Goal::Nearest((peers.rows(self.pair.against).len() / 2).max(1)),
            (Goal::Nearest(rows @ 2..), _) => Goal::Nearest(rows / 2),
            (Goal::Blur(deviation), _) if 4.0 * deviation < planes.height.max(planes.width) as f64 => {
                Goal::Blur(2.0 * deviation)
            }
            _ => return false,
        };
        true
    }

    /// The present reference, without shares. It keeps the sample's own value where that is held, or where its own is wild.
    fn reference(&mut self, context: &Context) -> Result<Reference> {
        let (Context { data, classes, .. }, sample, class) = (context, self.subject.query.sample, self.pair.against);
        let kind = match &classes[class] {
            name if name.parse::<f64>().is_ok() => words::class(name),
            name => quoted(name),
        };
        let of_class =
            |name, nearest, point| Reference { name, class: Some(class), nearest, point, shares: Vec::new() };
        let other = |name, point| Reference { class: None, ..of_class(name, None, point) };
        let mut reference = match (self.goal, context.peers) {
            (Goal::ClassMean, Some(peers)) => {
                of_class(format!("a typical {kind} row"), None, peers.class_mean(data, class)?.to_vec())
            }
            (Goal::Nearest(count_of_rows), Some(peers)) => {
                let rows = self.nearest(context, peers, count_of_rows)?;
                let name = match rows[..] {
                    [row] => format!("the nearest {kind} row (row {})", data.row_numbers[row]),
                    _ => format!("the mean of the {} nearest {kind} rows", count(rows.len())),
                };
                of_class(name, Some(rows.len()), peers.mean(data, &rows)?)
            }
            (Goal::Blur(deviation), _) => other(
                format!(
                    "the sample blurred by {} {}",
                    number(deviation),
                    if data.schema.is_scan() { "voxels" } else { "pixels" }
                ),
                data.schema.blurred(sample, deviation),
            ),
            (Goal::Row(row), _) => {
                other(format!("row {}", data.row_numbers[row]), data.rows.fetch(&[row])?.values().to_vec())
            }
            (Goal::Given(point), _) => other("the given reference".into(), point.to_vec()),
            (Goal::Zero, _) | (_, None) => other("a row of zeros".into(), vec![0.0; sample.len()]),
        };
        reference
            .point
            .iter_mut()
            .zip(sample)
            .filter(|(value, _)| value.is_nan())
            .for_each(|(value, own)| *value = *own);
        context.hold(&mut reference.point, sample);
        Ok(reference)
    }

    /// A lone row is the nearest that stays in its class with the sample's held values, so that it holds a boundary.
    fn nearest(&mut self, context: &Context, peers: &Peers, count: usize) -> Result<Vec<usize>> {
        let sample = self.subject.query.sample;
        if self.by_distance.is_empty() {
            self.by_distance = peers.by_distance(context.data, self.pair.against, sample)?;
        }
        if count > 1 || context.settings.fixed.is_empty() {
            return Ok(self.by_distance[..count].to_vec());
        }
        for rows in self.by_distance[..self.by_distance.len().min(MOST_HELD_ROWS)].chunks(batch_rows(sample.len())) {
            let mut held = context.data.rows.fetch(rows)?;
            held.rows_mut().for_each(|point| context.hold(point, sample));
            let logits = context.decision.logits(&held)?;
            if let Some(place) = logits.rows().position(|logits| argmax(logits) == self.pair.against) {
                return Ok(vec![rows[place]]);
            }
        }
        Ok(vec![self.by_distance[0]])
    }

    fn out_of_reach(&self, context: &Context) -> Refusal {
        let start = if context.settings.fixed.is_empty() { "No" } else { "With the fixed features held, no" };
        let boundary = match self.is_rival_named && context.classes.len() > 2 {
            true => "boundary between the classes asked for",
            false => "boundary",
        };
        let end = match self.goal {
            Goal::ClassMean | Goal::Nearest(_) => "on the way to the rows of the other class.".into(),
            Goal::Blur(_) | Goal::Zero | Goal::Row(_) | Goal::Given(_) => {
                format!("between the sample and its reference: {TOWARD} names another.")
            }
        };
        Refusal::no_boundary(&format!("{start} {boundary} was found {end}"))
    }
}
