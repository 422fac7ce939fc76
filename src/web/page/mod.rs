//! Turns what the user does into requests, and the worker's answers into what the user sees. It computes nothing.

mod app;
mod browser;
mod show;
mod state;

pub use app::start;
