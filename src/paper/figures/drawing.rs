//! A finished figure with its caption, and the colours that all share.

use plotters::style::RGBColor;
use serde::{Deserialize, Serialize};

use crate::plot::{Layers, MapFigure, Panel};
use crate::results::Map;

/// The baselines' names and colours, which differ from the classes' and from each other in lightness too.
pub(super) const PROJECTION: (&str, RGBColor) = ("projection (our addition)", RGBColor(190, 30, 70));

pub(super) const NEAREST: (&str, RGBColor) = ("nearest sample (the paper's)", RGBColor(60, 190, 150));

pub(super) const FAULTY: RGBColor = RGBColor(80, 50, 150);

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::paper) struct Drawing {
    /// As in the paper, such as `6a`.
    pub number: String,
    pub caption: String,
    pub svg: String,
}

impl Drawing {
    pub(super) fn new(number: &str, panel: Panel, caption: String) -> Self {
        Self { number: number.into(), svg: panel.into_svg(&format!("Figure {number}")), caption }
    }
}

pub(super) fn drawn(map: &Map) -> MapFigure<'_> {
    MapFigure(map, Layers { background: true, path: true })
}

pub(super) fn capitalised(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}
