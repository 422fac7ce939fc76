//! The browser's own parts: elements, canvases and dropped files.

pub(super) mod canvas;
pub(super) mod dom;
pub(super) mod files;
pub(super) mod layout;
