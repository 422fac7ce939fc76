//! What the Python package asks of this crate. It knows nothing of the interpreter: `python/src` has that part.

mod keywords;
mod questions;
mod results;
mod session;

pub use keywords::{Keyword, Keywords, keywords};
pub use questions::{class_color, intake_of, kind_of, reading_of};
pub use results::{
    Written, concat, header, load, read, report_files, save, save_bytes, save_report_files, select, to_bytes, to_text,
    with_rows, words,
};
pub use session::Session;

pub use crate::disk::Inputs;
pub use crate::job::pack::{Packed, View};
