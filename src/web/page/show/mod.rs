//! Draws the state: figures, tables and messages.

pub(super) mod applicable;
pub(super) mod classes;
pub(super) mod comparing;
pub(super) mod explained;
pub(super) mod explanation;
pub(super) mod figures;
pub(super) mod files;
pub(super) mod headline;
pub(super) mod lesson;
pub(super) mod reasons;
pub(super) mod replay;
pub(super) mod scene;
pub(super) mod status;
pub(super) mod tables;
pub(super) mod terms;
pub(super) mod what_if;
