//! All that the page knows. The [`controls`] hold it, [`owners`] says whom each belongs to, and [`address`] mirrors
//! them in a link.

pub(super) mod address;
pub(super) mod answers;
pub(super) mod changes;
pub(super) mod controls;
pub(super) mod draft;
pub(super) mod drawing;
pub(super) mod embed;
pub(super) mod fragment;
pub(super) mod lesson;
pub(super) mod owners;
pub(super) mod painting;
pub(super) mod question;
pub(super) mod request;
pub(super) mod rules;
pub(super) mod shelf;
pub(super) mod site;
pub(super) mod sorting;
pub(super) mod toward;
