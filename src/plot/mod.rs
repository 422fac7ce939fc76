//! Figures from results. Each is written once, on a [`Sheet`], which any plotters backend can draw.

mod axis;
mod bars;
mod beeswarm;
mod chart;
pub(crate) mod colors;
mod frame;
mod heat;
mod intervals;
mod map;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod paper;
mod sheet;
mod svg;
mod waterfall;

pub(crate) use bars::Bars;
pub(crate) use beeswarm::{Beeswarm, Swarm, SwarmPoint};
pub(crate) use chart::Chart;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use chart::Series;
pub(crate) use heat::HeatMaps;
pub(crate) use intervals::{Interval, Intervals};
pub(crate) use map::{Layers, MapFigure};
pub(crate) use sheet::Figure;
#[cfg(target_arch = "wasm32")]
pub(crate) use sheet::{Raster, Sheet};
pub(crate) use svg::to_svg;
pub(crate) use waterfall::Waterfall;
