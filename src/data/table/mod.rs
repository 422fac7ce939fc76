//! CSV and TSV files, as Excel, R and pandas save them.

mod encode;
mod frame;
mod grid;
mod header;
mod intake;
mod layout;
mod listing;
mod numbers;

pub(crate) use encode::Expected;
pub use frame::{Cells, Frame};
pub(crate) use grid::Grid;
pub(crate) use intake::{Imputer, Intake, IntakeColumn};
pub(crate) use layout::TextTable;
pub(crate) use listing::Listing;
