//! The data sets that need no file: the paper's synthetic ones, some with known answers, a real table, and
//! real handwriting.

use super::{Brain, Cohort, Dataset, Digits, Draw, Heartbeats, Motif, Points, ReadOptions, Shapes};
use crate::error::{Error, Result};

/// A built-in data set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Builtin {
    /// 2,000 rows of 2 features: two Gaussian clusters for each of two classes.
    Custom,
    /// 20,000 rows on two interlocked spiral arms.
    Spiral,
    /// As `Custom`, with 3 features.
    Three,
    /// Breast Cancer Wisconsin (Diagnostic): 569 rows of 30 features.
    Cancer,
    /// 2,500 simulated brain images of 91 × 109 pixels, 53 of which are informative.
    Brain,
    /// 1,500 simulated patients, with 15 columns of numbers and categories, whose true reasons are known.
    Cohort,
    /// 4,000 noisy images of 8 × 8 pixels, each with a T or an L anywhere in it.
    Shapes,
    /// The same, with each shape always in its own place.
    ShapesFixed,
    /// 5,000 handwritten digits of 28 × 28 pixels from MNIST. A build for the browser does not hold them.
    Digits,
    /// 1,200 strips of simulated heartbeats that are not aligned, half of them with a small wave after each beat.
    Heartbeats,
    /// 1,200 random sequences of 80 DNA letters, half of them with one motif planted anywhere.
    Motif,
}

impl Builtin {
    pub(crate) const ALL: [Self; 11] = [
        Self::Custom,
        Self::Spiral,
        Self::Three,
        Self::Cancer,
        Self::Brain,
        Self::Cohort,
        Self::Shapes,
        Self::ShapesFixed,
        Self::Digits,
        Self::Heartbeats,
        Self::Motif,
    ];

    /// The name on the command line and in a link.
    pub fn name(self) -> &'static str {
        match self {
            Self::Custom => "custom",
            Self::Spiral => "spiral",
            Self::Three => "three",
            Self::Cancer => "cancer",
            Self::Brain => "brain",
            Self::Cohort => "cohort",
            Self::Shapes => "shapes",
            Self::ShapesFixed => "shapes-fixed",
            Self::Digits => "digits",
            Self::Heartbeats => "heartbeats",
            Self::Motif => "motif",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_synthetic(self) -> bool {
        self.credit().is_none()
    }

    /// The shape of a row, if that is no table's.
    pub(crate) fn image_shape(self) -> Option<&'static [usize]> {
        match self {
            Self::Brain => Some(&Brain::SHAPE),
            Self::Shapes | Self::ShapesFixed => Some(&Shapes::SHAPE),
            Self::Digits => Some(&Digits::SHAPE),
            Self::Heartbeats => Some(&Heartbeats::SHAPE),
            Self::Motif => Some(&Motif::SHAPE),
            Self::Custom | Self::Spiral | Self::Three | Self::Cancer | Self::Cohort => None,
        }
    }

    pub(crate) fn is_images(self) -> bool {
        self.image_shape().is_some()
    }

    /// Whom to credit for a real data set.
    pub fn credit(self) -> Option<&'static str> {
        match self {
            Self::Cancer => Some(
                "Breast Cancer Wisconsin (Diagnostic), by W. Wolberg, O. Mangasarian, N. Street and W. Street; \
                 UCI Machine Learning Repository, doi:10.24432/C5DW2B; licence CC BY 4.0.",
            ),
            Self::Digits => Some(
                "5,000 images of the MNIST database, by Y. LeCun, C. Cortes and C. Burges, made from NIST's handwriting \
                 samples; licence CC BY-SA 3.0.",
            ),
            Self::Custom
            | Self::Spiral
            | Self::Three
            | Self::Brain
            | Self::Cohort
            | Self::Shapes
            | Self::ShapesFixed
            | Self::Heartbeats
            | Self::Motif => None,
        }
    }

    /// The rows. The seed draws a synthetic set, and leaves a real one alone.
    pub fn load(self, seed: u64) -> Result<Dataset> {
        self.drawn(seed, Draw::default())
    }

    pub(crate) fn drawn(self, seed: u64, draw: Draw) -> Result<Dataset> {
        match self {
            Self::Custom => Ok(Points::Clusters(2).load(seed, draw)),
            Self::Three => Ok(Points::Clusters(3).load(seed, draw)),
            Self::Spiral => Ok(Points::Spiral.load(seed, draw)),
            Self::Brain => Ok(Brain::new(seed).load(draw)),
            Self::Shapes => Ok(Shapes::Moving.load(seed, draw)),
            Self::ShapesFixed => Ok(Shapes::Fixed.load(seed, draw)),
            Self::Heartbeats => Ok(Heartbeats::load(seed, draw)),
            Self::Motif => Ok(Motif::load(seed, draw)),
            Self::Digits => match Digits::BUILT_IN {
                Some(file) => Ok(Digits::read(file)?),
                None => Err(Error::File(format!("this build does not hold {}", Digits::FILE))),
            },
            Self::Cancer => Dataset::from_csv(CANCER, &ReadOptions::default()),
            Self::Cohort => Dataset::from_csv(Cohort::new(seed, draw).csv.as_bytes(), &ReadOptions::default()),
        }
    }

    pub(crate) fn points(self) -> Option<Points> {
        match self {
            Self::Custom => Some(Points::Clusters(2)),
            Self::Three => Some(Points::Clusters(3)),
            Self::Spiral => Some(Points::Spiral),
            Self::Brain
            | Self::Cancer
            | Self::Cohort
            | Self::Shapes
            | Self::ShapesFixed
            | Self::Digits
            | Self::Heartbeats
            | Self::Motif => None,
        }
    }

    /// The set as a table, whose numbers read back exactly.
    pub(crate) fn to_csv(self, seed: u64, draw: Draw) -> Result<String> {
        if self == Self::Cohort {
            return Ok(Cohort::new(seed, draw).csv);
        }
        let data = self.drawn(seed, draw)?;
        let (classes, labels) = data.labels().unwrap_or_default();
        let line = |(row, &label): (&[f32], &usize)| {
            format!("{}{}\n", row.iter().map(|value| format!("{value},")).collect::<String>(), classes[label])
        };
        Ok(format!(
            "{},label\n{}",
            data.schema.features.join(","),
            data.rows.rows().zip(labels).map(line).collect::<String>()
        ))
    }
}

const CANCER: &[u8] = include_bytes!("cancer.csv");
