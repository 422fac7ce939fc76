//! Figures from results. Each is written once, on a [`Sheet`], which any plotters backend can draw.

mod axis;
mod bars;
mod beeswarm;
mod chart;
mod cloud;
pub(crate) mod colors;
mod dependence;
mod frame;
mod heat;
mod histograms;
mod intervals;
mod labels;
mod logo;
mod map;
#[cfg(not(target_arch = "wasm32"))]
mod montage;
mod overlays;
mod risk;
mod sheet;
#[cfg(target_arch = "wasm32")]
mod side_by_side;
mod signal;
mod slices;
mod svg;
mod trails;
mod walk;
mod waterfall;

pub(crate) use bars::Bars;
pub(crate) use beeswarm::Beeswarm;
pub(crate) use chart::{Chart, Series};
pub(crate) use cloud::{Cloud, Viewpoint};
pub(crate) use colors::word_color;
pub(crate) use dependence::Scatter;
pub(crate) use heat::HeatMaps;
pub(crate) use histograms::{Histograms, Pointer};
pub(crate) use intervals::{Interval, IntervalLine, Intervals};
pub(crate) use logo::Logo;
pub(crate) use map::{Layers, MapFigure};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use montage::Panel;
pub(crate) use overlays::{Overlay, Overlays};
pub(crate) use risk::{Calibration, Risk};
pub(crate) use sheet::Figure;
#[cfg(target_arch = "wasm32")]
pub(crate) use sheet::{Captioned, Look, Raster, Sheet};
#[cfg(target_arch = "wasm32")]
pub(crate) use side_by_side::SideBySide;
pub(crate) use signal::Signal;
pub(crate) use slices::Slices;
pub(crate) use svg::{fits_a_page, to_column_svg, to_svg};
pub(crate) use trails::Trail;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use trails::Trails;
pub(crate) use walk::Walk;
pub(crate) use waterfall::Waterfall;
