//! Fitting a default model, and measuring a classifier against labels.

mod adam;
mod descent;
mod fit;
#[cfg(not(target_arch = "wasm32"))]
mod folds;
mod metrics;
mod recipe;
mod regression;
mod split;
mod taming;

pub(crate) use descent::Snapshot;
pub(crate) use fit::{Fitted, fit};
pub use fit::{Training, train};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use folds::{Fold, Folds};
pub use metrics::Confusion;
pub(crate) use metrics::{FEWEST_ROWS, MOST_CLASSES, Missed, class_sizes, rare_classes};
pub(crate) use regression::{like_regression, numbers_in, regression_in};

pub use crate::settings::{Activation, TrainSettings};
