//! Every setting, declared once: its field, type, default, help, name, owner and bearing on the results.
//!
//! The command line's flags, the page's controls and links, and the command that repeats a run all go through
//! [`Request::visit`], by name. Messages name a setting by its constant.

mod baseline;
mod choices;
mod data;
mod declare;
mod method;
mod model;
mod named;
mod notation;
#[cfg(not(target_arch = "wasm32"))]
mod report;
mod request;
mod tasks;

pub use baseline::*;
pub use choices::*;
pub use data::*;
pub(crate) use declare::{Bearing, Owner, Setting, Visitor};
pub use method::*;
pub use model::*;
pub use named::{Meaning, Named};
pub(crate) use notation::*;
#[cfg(not(target_arch = "wasm32"))]
pub use report::*;
pub use request::*;
pub use tasks::*;
