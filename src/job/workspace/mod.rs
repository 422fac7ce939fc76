//! What is kept between requests: the data, the model and the search.

mod accuracy;
mod advice;
mod assemble;
mod embedded;
pub(super) mod expect;
mod field;
mod kept;
mod prepared;
mod setup;

pub(super) use field::Field;
pub(super) use kept::Kept;
pub(super) use prepared::{Prepared, report_walks};
pub(super) use setup::Setup;
