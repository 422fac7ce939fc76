//! The decision boundary: samples of it by Informed Baseline Search, a row's foot point on it, and its exact shape on a plane.

mod bracket;
mod contrast;
mod decision;
mod descent;
mod foot_point;
mod landmarks;
mod on_gpu;
mod plane;
mod pools;
mod positions;
mod projection;
mod ray;
mod sampling;
mod search;
mod shares;
mod simplex;
mod sorting;
mod space;
mod starts;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use contrast::{Aim, ContrastPoint, Contraster, Others};
pub use decision::Decision;
pub(crate) use decision::{check_threshold, neutral_margin};
pub(crate) use foot_point::{FOOT_POINT_TOLERANCE, FootPoint, Projector, Query, Rival};
pub(crate) use landmarks::Landmarks;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use on_gpu::check_walks;
pub(crate) use plane::{ExactBoundary, Plane};
pub(crate) use pools::Pools;
pub use search::{BoundarySample, BoundarySamples, Failure, FailureReason, Search, WalkStep};

pub use crate::settings::SearchSettings;
