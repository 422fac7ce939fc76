//! Fitting a default model, and measuring a classifier against labels.

mod adam;
mod fit;
mod metrics;
mod recipe;
mod split;

pub(crate) use fit::fit;
pub use fit::{Training, train};
pub use metrics::Confusion;
pub(crate) use metrics::MOST_CLASSES;
pub use recipe::TrainSettings;
