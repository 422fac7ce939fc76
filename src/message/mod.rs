//! Notes, warnings and errors as values, so that nothing has to be learnt from their English.
//!
//! A [`Message`] is a cause and a list of remedies, and knows which settings each of them names. It is put into words
//! last, by a front end that has its own term for each setting, and that leaves out the remedies which it cannot offer.

mod advice;
mod code;
mod note;
mod phrase;

pub use advice::Message;
pub(crate) use advice::message;
pub use code::Code;
pub use note::Note;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use phrase::Terms;
pub(crate) use phrase::phrase;
pub use phrase::{Mention, Phrase};
