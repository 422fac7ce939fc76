//! CSV and TSV files, as Excel, R and pandas save them.

mod encode;
mod layout;
mod numbers;

pub(crate) use encode::Expected;
pub(crate) use layout::{Grid, Table};
