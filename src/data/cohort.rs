//! A simulated clinical table, in which each row's true reasons are known.
//!
//! The outcome is drawn from a logistic model whose logit is a sum of one term for each column. No patient is real.

use rand::Rng;
use rand_distr::StandardNormal;

use super::Draw;
use crate::Matrix;
use crate::numeric::logit;
use crate::random::{Purpose, Stream, stream};

const ROWS: usize = 1_500;
const INTERCEPT: f64 = -3.2;

/// One draw of the cohort.
pub(crate) struct Cohort {
    /// As a user would save it.
    pub csv: String,
    /// For each row and column, its term in the logit of dying, less that term's mean over the cohort.
    pub reasons: Matrix,
}

/// A cell as it is written, and its term.
type Cell = (String, f64);

impl Cohort {
    pub const COLUMNS: [&str; 15] = [
        "age",
        "sex",
        "nyha",
        "ejection_fraction",
        "creatinine",
        "urea",
        "nt_probnp",
        "sodium",
        "systolic_bp",
        "diabetes",
        "smoking",
        "site",
        "noise_1",
        "noise_2",
        "noise_3",
    ];
    /// The class that the terms point to.
    pub const OUTCOME: &str = "died";

    pub fn new(seed: u64, draw: Draw) -> Self {
        let (mut csv, mut terms) = (format!("{},label\n", Self::COLUMNS.join(",")), Matrix::empty(Self::COLUMNS.len()));
        for row in 0..draw.size.unwrap_or(ROWS) {
            let mut stream = stream(seed, Purpose::Data, row as u64);
            let cells = patient(&mut stream);
            let risk = INTERCEPT + cells.iter().map(|(_, term)| term).sum::<f64>();
            let has_died = risk + draw.noise() * logit(stream.random_range(1e-9..1.0)) > 0.0;
            terms.push(cells.iter().map(|&(_, term)| term as f32));
            csv.extend(cells.iter().flat_map(|(text, _)| [text, ","]));
            csv.extend([if has_died { Self::OUTCOME } else { "survived" }, "\n"]);
        }
        let mean = |column| (terms.column(column).map(f64::from).sum::<f64>() / terms.len() as f64) as f32;
        let means: Vec<f32> = (0..terms.columns()).map(mean).collect();
        terms.rows_mut().for_each(|row| row.iter_mut().zip(&means).for_each(|(term, mean)| *term -= mean));
        Self { csv, reasons: terms }
    }
}

/// Age and the states of the heart and the kidneys are what make the columns correlate.
fn patient(stream: &mut Stream) -> [Cell; Cohort::COLUMNS.len()] {
    let [old, heart, kidney, own @ ..] = [(); 12].map(|()| stream.sample::<f64, _>(StandardNormal).clamp(-3.0, 3.0));
    let (heart, kidney) = (0.3 * old + 0.95 * heart, 0.35 * old + 0.25 * heart + 0.9 * kidney);
    let [sex, diabetes, smoking, site] = [(); 4].map(|()| stream.random::<f64>());
    let category = |names: &[(&str, f64, f64)], draw: f64| {
        let &(name, _, term) = names.iter().find(|(_, below, _)| draw < *below).unwrap_or(&names[0]);
        (name.to_owned(), term)
    };
    [
        number(66.0 + 11.0 * old, 0, |age| 0.08 * (age - 66.0)),
        category(&[("female", 0.4, 0.0), ("male", 1.0, 0.4)], sex),
        number((2.3 + 0.5 * heart + 0.6 * own[0]).clamp(1.0, 4.0), 0, |class| 0.9 * (class - 2.0)),
        number((42.0 - 6.0 * heart + 8.0 * own[1]).clamp(10.0, 75.0), 0, |fraction| -0.09 * (fraction - 42.0)),
        number(1.1 * libm::exp(0.4 * kidney), 1, |creatinine| 1.8 * (creatinine - 1.1)),
        number(40.0 * libm::exp(0.3 * kidney + 0.25 * own[2]), 0, |_| 0.0),
        number(900.0 * libm::exp(0.45 * heart + 0.55 * own[3]), 0, |level| 1.1 * libm::log(level / 900.0)),
        number(138.0 - 0.8 * heart + 3.5 * own[4], 0, |sodium| -0.2 * (sodium - 138.0)),
        number(125.0 + 18.0 * own[5], 0, |pressure| 0.07 * (115.0 - pressure).max(0.0)),
        number(f64::from(diabetes < 0.25 + 0.05 * kidney), 0, |has| 1.4 * has),
        category(&[("never", 0.5, 0.0), ("former", 0.82, 0.4), ("current", 1.0, 1.8)], smoking),
        category(&[("north", 0.4, 0.0), ("south", 0.75, 0.0), ("west", 1.0, 0.0)], site),
        number(own[6], 2, |_| 0.0),
        number(own[7], 2, |_| 0.0),
        number(own[8], 2, |_| 0.0),
    ]
}

/// The term follows from the value as it is written.
fn number(value: f64, decimals: usize, term: impl Fn(f64) -> f64) -> Cell {
    let unit = 10_f64.powi(decimals as i32);
    let value = (value * unit).round() / unit + 0.0;
    (format!("{value:.decimals$}"), term(value))
}
