//! What is kept between requests: the data, the model and the search.

mod accuracy;
mod advice;
mod assemble;
mod background;
mod cache;
mod embedded;
pub(super) mod expect;
mod prepared;
mod setup;

pub(super) use background::Background;
pub(super) use cache::Cache;
pub(super) use prepared::{Prepared, report_walks};
pub(super) use setup::{Outputs, Setup};
