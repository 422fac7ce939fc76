//! CSV and TSV files, as Excel, R and pandas save them.

mod columns;
mod encode;
mod excerpt;
mod frame;
mod grid;
mod header;
mod intake;
mod layout;
#[cfg(not(target_arch = "wasm32"))]
mod levels;
mod listing;
mod numbers;

pub(crate) use encode::Expected;
pub use frame::{Cells, Frame};
pub(crate) use grid::Grid;
pub use intake::Intake;
pub(crate) use intake::{Imputer, IntakeColumn};
pub(crate) use layout::TextTable;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use levels::has_words;
pub(crate) use listing::Listing;
