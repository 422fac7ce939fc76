//! One sample's way through its references.

use super::rival::{FEW_CLASSES, Rival, likeliest, rejected};
use crate::attribution::choice::{Choice, Chosen, Context, Subject};
use crate::attribution::doubt::Refusal;
use crate::attribution::peers::{Nearby, Peers};
use crate::attribution::{Doubt, Reference};
use crate::boundary::{Aim, ContrastPoint, Others};
use crate::data::Planes;
use crate::error::Result;
use crate::matrix::batch_rows;
use crate::message::{Code, Message, message};
use crate::model::ClassPair;
use crate::numeric::argmax;
use crate::settings::{BASELINE, TOWARD, Toward};
use crate::words::{self, count, number, quoted};

/// With features held, this many of the nearest rows are tried for one that is still in its class.
const MOST_HELD_ROWS: usize = 512;
/// How far below the two classes, in logits, the others are kept. Where one still gets in the way, the next is tried.
const CLEARANCES: [f64; 3] = [0.25, 2.0, 6.0];

const IN_OWN_CLASS: &str = "The reference is in the row's own class";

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

pub(super) struct Attempt<'a> {
    subject: &'a Subject<'a>,
    toward: &'a Toward,
    /// The class that leads at the sample, against the one to reach.
    pair: ClassPair,
    rival: Rival,
    goal: Goal<'a>,
    /// An index into `CLEARANCES`.
    clearance: usize,
    /// Rows of the class to reach, once they are needed.
    nearby: Option<Nearby>,
    /// Whether the model puts the present reference in the class that it is to be set against.
    is_in_own_class: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(context: &Context, toward: &'a Toward, subject: &'a Subject<'a>) -> std::result::Result<Self, Refusal> {
        Self::against(Rival::of(&subject.query, subject.logits, &context.data.schema), context, toward, subject)
    }

    fn against(
        rival: Rival,
        context: &Context,
        toward: &'a Toward,
        subject: &'a Subject<'a>,
    ) -> std::result::Result<Self, Refusal> {
        let (Subject { query, logits, .. }, kind) = (subject, context.data.schema.kind());
        let may_blur = *toward == Toward::MeanOrBlur && kind.blur.is_some();
        let has_rows = |class: &usize| context.rows_of(*class) >= if may_blur { kind.fewest_for_mean } else { 1 };
        let mut pair = query.side(logits).pair(logits);
        match rival {
            Rival::Rejected => {
                // Among many classes, the few that happen to have rows say nothing about this sample.
                let with_rows = rejected(logits, query.target).filter(has_rows);
                let with_rows = likeliest(logits, with_rows).filter(|_| logits.len() <= FEW_CLASSES || !may_blur);
                let against = with_rows.or(likeliest(logits, rejected(logits, query.target)));
                pair = ClassPair { target: query.target, against: against.unwrap_or(pair.against) };
            }
            Rival::Nearest if toward.needs_classes() => {
                let with_rows = (0..logits.len()).filter(|&class| class != pair.target).filter(has_rows);
                pair.against = likeliest(logits, with_rows).unwrap_or(pair.against);
            }
            Rival::Nearest | Rival::Named => {}
        }
        let goal = match *toward {
            Toward::Blur(deviation) => Goal::Blur(deviation),
            Toward::Zero => Goal::Zero,
            Toward::Row(row) => Goal::Row(row),
            Toward::Given(ref rows) => Goal::Given(rows.row(if rows.len() == 1 { 0 } else { subject.position })),
            Toward::MeanOrBlur | Toward::Mean if has_rows(&pair.against) => Goal::ClassMean,
            Toward::Nearest(rows) if has_rows(&pair.against) => Goal::Nearest(rows.min(context.rows_of(pair.against))),
            _ if may_blur => Goal::Blur(Toward::BLUR),
            _ if rival == Rival::Rejected => {
                return Self::against(Rival::across_boundary(query, logits), context, toward, subject);
            }
            _ => {
                let class = words::class(&context.classes[pair.against]);
                let details =
                    message!(["the model calls none {class}, so there is no reference."], ["Name one with ", TOWARD]);
                return Err(Refusal::no_boundary("No row of the data is in the class to reach", details));
            }
        };
        Ok(Self { subject, toward, pair, rival, goal, clearance: 0, nearby: None, is_in_own_class: false })
    }

    fn is_of_class(&self) -> bool {
        matches!(self.goal, Goal::ClassMean | Goal::Nearest(_))
    }

    /// Takes in the logits of the present reference.
    pub fn see_reference(&mut self, logits: &[f32]) {
        self.is_in_own_class = argmax(logits) == self.pair.target;
        if self.rival == Rival::Rejected && !self.is_of_class() {
            let against = likeliest(logits, rejected(self.subject.logits, self.pair.target));
            self.pair.against = against.unwrap_or(self.pair.against);
        }
    }

    pub fn aim<'b>(&'b self, reference: &'b [f32]) -> Aim<'b> {
        let others = match self.rival {
            Rival::Rejected => Others::Ignored,
            Rival::Nearest if !self.is_of_class() => Others::Compete,
            Rival::Nearest | Rival::Named => Others::StayBelow(CLEARANCES[self.clearance]),
        };
        Aim { sample: self.subject.query.sample, logits: self.subject.logits, reference, pair: self.pair, others }
    }

    /// Takes the point that was found on the way to this reference, with what opposes. `None` if the attempt goes on.
    pub fn settle(
        &mut self,
        context: &Context,
        found: Option<(ContrastPoint, Vec<f32>)>,
        reference: Reference,
    ) -> Option<Choice> {
        let Subject { query, logits, .. } = self.subject;
        match found {
            Some((ContrastPoint { point, shares, tie }, opposing))
                if self.rival != Rival::Named || tie.contains(self.pair.against) =>
            {
                let is_chosen = matches!(self.goal, Goal::Zero | Goal::Row(_) | Goal::Given(_));
                let doubt = (is_chosen && self.is_in_own_class && context.data.texts.is_none())
                    .then(|| self.about_own_class(context, &reference));
                return Some(Ok(Chosen {
                    doubt: doubt
                        .map(|details| Doubt::new(Code::ReferenceInOwnClass, IN_OWN_CLASS, move |_| details.clone())),
                    reference: Some(Reference {
                        shares,
                        stands_for_rejected: self.rival == Rival::Rejected,
                        ..reference
                    }),
                    opposing,
                    ..Chosen::new(point, ClassPair { target: query.target, against: tie.other(query.target) })
                }));
            }
            Some(_) if self.clearance + 1 < CLEARANCES.len() => self.clearance += 1,
            _ if self.fall_back(context) => {}
            _ if self.rival == Rival::Rejected => {
                match Self::against(Rival::across_boundary(query, logits), context, self.toward, self.subject) {
                    Ok(attempt) => *self = attempt,
                    Err(refusal) => return Some(Err(refusal)),
                }
            }
            _ => return Some(Err(self.out_of_reach(context, &reference))),
        }
        None
    }

    /// Goes on to the mean of the nearer half of the rows, or to a blur twice as wide. Returns whether there is one.
    fn fall_back(&mut self, context: &Context) -> bool {
        let planes = Planes::new(&context.data.schema.shape);
        // A few scans or drawings may well be of one kind, where photos are unrelated.
        let may_be_related = *self.toward == Toward::MeanOrBlur && self.rival != Rival::Rejected && !planes.is_photo();
        self.goal = match (self.goal, context.peers) {
            (Goal::ClassMean, Some(peers)) => Goal::Nearest((peers.panel(self.pair.against).len() / 2).max(1)),
            (Goal::Nearest(rows @ 2..), _) => Goal::Nearest(rows / 2),
            (Goal::Blur(deviation), _)
                if 4.0 * deviation < planes.height.max(planes.width) as f64
                    && context.data.schema.letters().is_none() =>
            {
                Goal::Blur(2.0 * deviation)
            }
            (Goal::Blur(_), _) if may_be_related && context.rows_of(self.pair.against) > 1 => Goal::ClassMean,
            _ => return false,
        };
        true
    }

    /// The present reference, without shares. It keeps the sample's own value where that is held, or where its own is wild.
    pub fn reference(&mut self, context: &Context) -> Result<Reference> {
        let (data, sample) = (context.data, self.subject.query.sample);
        let mut reference = match (self.goal, context.peers) {
            (Goal::ClassMean | Goal::Nearest(_), Some(peers)) => self.of_class(context, peers)?,
            (Goal::Blur(deviation), _) if data.schema.letters().is_some() => Reference::new(
                "a sequence with all letters equally likely".into(),
                data.schema.blurred(sample, deviation),
            ),
            (Goal::Zero, _) if data.texts.is_some() => {
                Reference::new("the text with every word blanked".into(), vec![0.0; sample.len()])
            }
            (Goal::Blur(deviation), _) => Reference::new(
                format!("the sample blurred by {} {}s", number(deviation), data.schema.kind().feature),
                data.schema.blurred(sample, deviation),
            ),
            (Goal::Row(row), _) => {
                Reference::new(format!("row {}", data.row_numbers[row]), data.rows.fetch(&[row])?.values().to_vec())
            }
            (Goal::Given(point), _) => Reference::new("the given reference".into(), point.to_vec()),
            (Goal::Zero, _) | (_, None) => Reference::new("a row of zeros".into(), vec![0.0; sample.len()]),
        };
        if matches!(self.goal, Goal::ClassMean) && *self.toward == Toward::MeanOrBlur && data.schema.shape.len() == 1 {
            let rows = context.rows_of(self.pair.against);
            for input in
                data.schema.inputs.iter().filter(|input| input.is_explained() && rows < input.kind().fewest_for_mean)
            {
                let Some(blur) = input.kind().blur else { continue };
                reference.point.splice(input.features(), blur(&sample[input.features()], &input.shape, Toward::BLUR));
                reference.name += &format!(", but with the sample's own {} blurred", quoted(&input.name));
            }
        }
        (reference.point.iter_mut().zip(sample).filter(|(value, _)| value.is_nan()))
            .for_each(|(value, own)| *value = *own);
        data.schema
            .letters()
            .into_iter()
            .filter(|_| self.is_of_class())
            .for_each(|letters| letters.keep_gaps(&mut reference.point, sample));
        context.hold(&mut reference.point, sample);
        Ok(reference)
    }

    /// By default, a mean that is like no real row gives way to that of nearer rows.
    fn of_class(&mut self, context: &Context, peers: &Peers) -> Result<Reference> {
        let (data, class, takes_any) = (context.data, self.pair.against, *self.toward != Toward::MeanOrBlur);
        let predicted = match &context.classes[class] {
            name if name.parse::<f64>().is_ok() => format!("predicted as {}", words::class(name)),
            name => format!("predicted as {}", quoted(name)),
        };
        let of_class = |name, nearest, point| Reference { class: Some(class), nearest, ..Reference::new(name, point) };
        loop {
            if let Goal::Nearest(wanted) = self.goal {
                let (rows, are_nearest) = self.nearest(context, peers, wanted)?;
                let mean = peers.mean(data, &rows)?;
                if takes_any || wanted == 1 || peers.is_like_a_row(data, class, &mean)? {
                    let name = match (&rows[..], are_nearest) {
                        (&[row], true) => format!("the nearest row {predicted} (row {})", data.row_numbers[row]),
                        (&[row], false) => format!("a nearby row {predicted} (row {})", data.row_numbers[row]),
                        (_, true) => format!("the mean of the {} nearest rows {predicted}", count(wanted)),
                        (_, false) => format!("the mean of {} nearby rows {predicted}", count(wanted)),
                    };
                    return Ok(of_class(name, Some(wanted), mean));
                }
            } else if takes_any || peers.has_typical_mean(data, class)? {
                return Ok(of_class(
                    format!("a typical row {predicted}"),
                    None,
                    peers.class_mean(data, class)?.to_vec(),
                ));
            }
            self.fall_back(context);
        }
    }

    /// Also says whether no other row is nearer. A lone row is the nearest that stays in its class with the sample's held
    /// values, so that it holds a boundary.
    fn nearest(&mut self, context: &Context, peers: &Peers, count: usize) -> Result<(Vec<usize>, bool)> {
        let (data, sample, class) = (context.data, self.subject.query.sample, self.pair.against);
        let holds_some = !context.settings.fixed.is_empty();
        let Nearby { rows, are_nearest } = match (&mut self.nearby, self.toward) {
            (Some(nearby), _) => nearby,
            (unknown, Toward::Nearest(_)) => {
                let most = if holds_some { count.max(MOST_HELD_ROWS) } else { count };
                unknown.insert(peers.nearest(data, class, sample, most)?)
            }
            (unknown, _) => unknown.insert(peers.panel_by_distance(data, class, sample)?),
        };
        if count == 1 && holds_some {
            for rows in rows[..rows.len().min(MOST_HELD_ROWS)].chunks(batch_rows(sample.len())) {
                let mut held = data.rows.fetch(rows)?;
                held.rows_mut().for_each(|point| context.hold(point, sample));
                let logits = context.decision.logits(&held)?;
                if let Some(place) = logits.rows().position(|logits| argmax(logits) == class) {
                    return Ok((vec![rows[place]], *are_nearest));
                }
            }
        }
        Ok((rows[..count].to_vec(), *are_nearest))
    }

    fn about_own_class(&self, context: &Context, reference: &Reference) -> Message {
        message!(
            [format!(
                "{}the model calls {} {} too.",
                if context.settings.fixed.is_empty() { "" } else { "with the fixed features held, " },
                reference.name,
                words::class(&context.classes[self.pair.target])
            )],
            ["Name one of another class with ", TOWARD]
        )
    }

    fn out_of_reach(&self, context: &Context, reference: &Reference) -> Refusal {
        if context.data.texts.is_some() {
            let details = message!(
                ["the model keeps to its class however the blanks lean."],
                [BASELINE.is("mean"), " needs no boundary"]
            );
            return Refusal::no_boundary("No boundary was found between the text and its blank", details);
        }
        if self.is_in_own_class && !self.is_of_class() {
            return Refusal::no_boundary(IN_OWN_CLASS, self.about_own_class(context, reference));
        }
        let start = if context.settings.fixed.is_empty() { "No" } else { "With the fixed features held, no" };
        let boundary = match self.rival == Rival::Named && context.classes.len() > 2 {
            true => "boundary between the classes asked for",
            false => "boundary",
        };
        let (place, details) = match self.is_of_class() {
            true => ("on the way to the rows of the other class", Message::default()),
            false => (
                "between the sample and its reference",
                message!(["the class does not change there."], ["Name another with ", TOWARD]),
            ),
        };
        Refusal::no_boundary(&format!("{start} {boundary} was found {place}"), details)
    }
}
