//! Every setting, declared once: its field, type, default, help, name and owner.
//!
//! The command line's flags, the page's controls and links, and the command that repeats a run all go through
//! [`Request::visit`], by name. Messages name a setting by its constant.

mod choices;
mod data;
mod declare;
mod model;
mod notation;
#[cfg(not(target_arch = "wasm32"))]
mod report;
mod request;
mod tasks;

pub use choices::*;
pub use data::*;
pub(crate) use declare::{Owner, Setting, Visitor};
pub use model::*;
pub(crate) use notation::*;
#[cfg(not(target_arch = "wasm32"))]
pub use report::*;
pub use request::*;
pub use tasks::*;
