//! The kinds of figure that only the reproduction of the paper draws.

mod cloud;
mod histograms;
mod montage;
mod trails;
mod walk;

pub(crate) use cloud::Cloud;
pub(crate) use histograms::{Histograms, Pointer};
pub(crate) use montage::Panel;
pub(crate) use trails::{Trail, Trails};
pub(crate) use walk::Walk;
