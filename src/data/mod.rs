//! Data sets, their range and metric, the built-in sets, and readers from bytes.

mod array;
mod brain;
mod builtin;
mod choices;
mod codes;
mod cohort;
mod covariance;
mod dataset;
mod digits;
mod domain;
mod doubts;
mod draw;
mod fasta;
mod fences;
mod foreign;
mod heartbeats;
mod images;
mod input;
mod inputs;
mod joint;
mod kind;
mod labels;
mod letters;
mod missing;
mod moments;
mod motif;
mod one_hot;
mod picture;
mod planes;
mod points;
mod resize;
mod rows;
pub(crate) mod scans;
mod schema;
mod sequences;
mod shapes;
mod table;
mod text;
mod texts;

pub(crate) use array::{array_shape, is_array, only_arrays, read_array, read_numbers};
pub(crate) use brain::Brain;
pub use builtin::Builtin;
pub(crate) use choices::Choices;
pub(crate) use cohort::Cohort;
pub use dataset::Dataset;
pub(crate) use digits::Digits;
pub(crate) use domain::Domain;
pub(crate) use fasta::{is_fasta, only_letters, read_fasta};
pub(crate) use fences::Fences;
#[cfg(target_arch = "wasm32")]
pub(crate) use foreign::is_foreign_name;
pub(crate) use foreign::refuse_foreign;
pub(crate) use heartbeats::Heartbeats;
#[cfg(target_arch = "wasm32")]
pub(crate) use images::is_litter;
pub(crate) use images::{is_image, read_images, read_listed_images};
pub(crate) use input::Input;
pub(crate) use inputs::{Outline, shares_in_words};
pub(crate) use kind::{Channels, Depiction, Kind};
pub(crate) use labels::{Labels, find_class};
pub(crate) use letters::Letters;
pub(crate) use moments::Moments;
pub(crate) use motif::Motif;
pub(crate) use picture::only_pixels;
pub(crate) use planes::{Planes, blurred};
pub(crate) use points::Points;
pub(crate) use rows::Rows;
pub(crate) use schema::{Column, as_shown, beside, shown};
pub use schema::{Group, Schema};
pub(crate) use shapes::Shapes;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use table::has_words;
#[doc(hidden)]
pub use table::{Cells, Frame, Intake};
pub(crate) use table::{Expected, Grid, Imputer, IntakeColumn, Listing, TextTable};
#[doc(hidden)]
pub use text::Texts;
pub(crate) use text::{ABSENT, Text, TextLayout};

pub use crate::settings::{Decimal, Draw, Metric, Missing, ReadOptions};
