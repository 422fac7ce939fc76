//! What the Python package asks of this crate. It knows nothing of the interpreter: `python/src` has that part.

mod keywords;
mod results;
mod session;

pub use keywords::{Keyword, Keywords, keywords};
pub use results::{header, load, read, save, select, to_bytes, to_text};
pub use session::Session;
