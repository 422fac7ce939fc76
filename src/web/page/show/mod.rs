//! Draws the state: figures, tables and messages.

pub(super) mod classes;
pub(super) mod comparing;
pub(super) mod explained;
pub(super) mod explanation;
pub(super) mod figures;
pub(super) mod reasons;
pub(super) mod replay;
pub(super) mod scene;
pub(super) mod status;
pub(super) mod tables;
pub(super) mod terms;
