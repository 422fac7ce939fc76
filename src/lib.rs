//! Explains a neural classifier's prediction with Integrated Gradients (IG), from a baseline on the decision boundary.
//! The default is the `contrast` point, on the way to the other class, which shows the sample's own reasons. The nearest
//! such point, `optimal`, shows what the model is sensitive to.
//!
//! ```
//! use footpoint::attribution::{ExplainSettings, explain};
//! use footpoint::candle_core::Device;
//! use footpoint::data::Builtin;
//! use footpoint::train::{TrainSettings, train};
//!
//! let data = Builtin::Cancer.load(0)?;
//! let (model, _) = train(&data, &TrainSettings::default(), 0, &Device::Cpu)?;
//! let sample = footpoint::Matrix::new(30, data.rows().row(7).to_vec())?;
//!
//! let explanations = explain(model.network(), &data, &sample, &ExplainSettings::default())?;
//! let attribution = explanations[0].attribution().expect("the row has a boundary in reach");
//! assert!((attribution.baseline_score - 0.5).abs() < 1e-4);
//! # Ok::<(), footpoint::Error>(())
//! ```
//!
//! [`attribution::Explainer`] keeps the set-up between batches, and takes any [`model::Classifier`]. [`job`] is the whole
//! pipeline as the command line and the page run it.
//!
//! What is documented here keeps working in later releases. Settings and results may gain fields, and enums may gain
//! variants, so start settings from their `Default` and end a `match` with `_`. That some enums implement clap's
//! `ValueEnum` serves the command line, and is no promise.

#![warn(missing_docs)]

#[cfg(not(target_arch = "wasm32"))]
mod disk;
mod error;
mod head;
mod limits;
mod matrix;
mod numeric;
mod progress;
mod random;
mod results;
mod settings;
mod summary;
mod table;
mod words;

pub mod attribution;
pub mod boundary;
pub mod data;
pub mod job;
pub mod message;
pub mod model;
#[cfg(not(target_arch = "wasm32"))]
mod paper;
mod plot;
pub mod report;
pub mod train;
mod view;

#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
pub mod cli;
#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
pub mod python;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod web;

pub use candle_core;
pub use error::{ClassifierError, Error, Result};
pub use limits::Limits;
pub use matrix::Matrix;
pub use progress::{Progress, Stage};
