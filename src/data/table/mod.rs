//! CSV and TSV files, as Excel, R and pandas save them.

mod encode;
mod grid;
mod header;
mod layout;
mod numbers;

pub(crate) use encode::Expected;
pub(crate) use grid::Grid;
pub(crate) use layout::TextTable;
