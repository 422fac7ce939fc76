//! The rows that a walk starts from and steps toward.

use rand::Rng;

use super::Decision;
use crate::Matrix;
use crate::data::Schema;
use crate::error::{Result, bail};
use crate::message::phrase;
use crate::numeric::argmax;
use crate::random::Stream;
use crate::settings::{BASELINE, DATA, REGRESSION, RETURNS, SAMPLES, THRESHOLD};
use crate::words::{quoted, significant};

/// The rows that the model puts in each class, whatever their labels.
pub(crate) struct Pools {
    pub(super) of_class: Vec<Vec<usize>>,
    /// The classes whose pool is not empty.
    pub(super) predicted: Vec<usize>,
}

impl Pools {
    /// `logits` are those of the data's rows.
    pub fn of(logits: &Matrix) -> Self {
        let mut of_class = vec![Vec::new(); logits.columns()];
        for (row, logits) in logits.rows().enumerate().filter(|(_, logits)| logits.iter().all(|z| z.is_finite())) {
            of_class[argmax(logits)].push(row);
        }
        Self { predicted: (0..of_class.len()).filter(|&class| !of_class[class].is_empty()).collect(), of_class }
    }

    /// The same, if there is a boundary between them. `classes` names the classes in a message.
    pub fn new(decision: &Decision, logits: &Matrix, classes: &[String], schema: &Schema) -> Result<Self> {
        let pools = Self::of(logits);
        let only = match pools.predicted[..] {
            [] => bail!(Model, "the model puts out NaN or infinity for every row"),
            [only] => quoted(&classes.get(only).cloned().unwrap_or(only.to_string())),
            _ => return Ok(pools),
        };
        let check = || {
            [
                phrase!["Check the data's scaling and column order, or add rows of another class"],
                phrase![BASELINE.is("mean"), " needs no boundary"],
            ]
        };
        let remedies = match (logits.len(), schema.kind().has_columns) {
            (1, true) => {
                vec![phrase!["Give a table with rows of both classes as ", DATA, ", and this row as ", SAMPLES]]
            }
            (1, false) => {
                vec![phrase!["Use ", BASELINE.is("contrast"), ", which sets a lone image against its own blur"]]
            }
            (rows, true) if logits.columns() == 2 => {
                let rare = 1 - pools.predicted[0];
                let usual = logits.rows().map(|row| decision.probabilities(row)[rare]).sum::<f64>() / rows as f64;
                let name = classes.get(rare).cloned().unwrap_or(rare.to_string());
                let threshold = THRESHOLD.is(format!("{name}={}", significant(usual, 3)));
                let readings = [
                    phrase![
                        format!("If {} is a rare outcome, ", quoted(&name)),
                        threshold,
                        " predicts it wherever it is likelier than usual"
                    ],
                    phrase!["If the output is a measurement, add ", REGRESSION],
                    phrase!["If it is a log-probability, add ", RETURNS.is("log-probabilities")],
                ];
                readings.into_iter().chain(check()).collect()
            }
            (_, true) => check().into(),
            (_, false) => vec![
                phrase!["Check the data's scaling, or add images of another class"],
                phrase![BASELINE.is("contrast"), " sets each image against its own blur"],
            ],
        };
        let rows = if logits.len() == 1 { "the only row" } else { "every row" };
        bail!(
            NoBoundary,
            ["the model predicts the class {only} for {rows}, so there is no decision boundary within the data"],
            remedies
        )
    }

    pub fn rows(&self, class: usize) -> &[usize] {
        &self.of_class[class]
    }

    #[inline(always)]
    pub(super) fn draw(&self, class: usize, stream: &mut Stream) -> usize {
        pick(&self.of_class[class], stream)
    }

    /// A walk's own class, unless that is given, and another.
    #[inline(always)]
    pub(super) fn draw_classes(&self, home: Option<usize>, stream: &mut Stream) -> (usize, usize) {
        let home = home.unwrap_or_else(|| pick(&self.predicted, stream));
        let (others, last) = self.predicted.split_at(self.predicted.len() - 1);
        let other = pick(others, stream);
        (home, std::hint::select_unpredictable(other == home, last[0], other))
    }
}

#[inline(always)]
pub(super) fn pick(choices: &[usize], stream: &mut Stream) -> usize {
    choices[stream.random_range(0..choices.len() as u32) as usize]
}
