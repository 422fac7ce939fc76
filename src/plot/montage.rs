//! Several figures in one SVG.

use plotters::prelude::DrawingBackend;

use super::sheet::{Figure, Sheet, Text};
use super::to_svg;
use crate::error::Result;

const GAP: f64 = 14.0;

pub(crate) struct Panel {
    svg: String,
    width: f64,
    height: f64,
}

struct Heading<'a>(&'a str);

impl Figure for Heading<'_> {
    fn height(&self, _: f64) -> f64 {
        24.0
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        sheet.text(self.0, (2.0, 11.0), Text::TITLE);
    }
}

impl Panel {
    pub fn new(title: &str, figure: &impl Figure, width: f64) -> Result<Self> {
        let (heading, height) = (Heading(title), figure.height(width).ceil());
        let top = if title.is_empty() { 0.0 } else { heading.height(width) };
        let body = moved(&to_svg(figure, width, title)?, 0.0, top);
        let svg = if title.is_empty() { body } else { to_svg(&heading, width, title)? + &body };
        Ok(Self { svg, width, height: top + height })
    }

    pub fn row(panels: impl IntoIterator<Item = Self>) -> Self {
        panels.into_iter().fold(Self { svg: String::new(), width: -GAP, height: 0.0 }, |all, next| Self {
            svg: all.svg + &moved(&next.svg, all.width + GAP, 0.0),
            width: all.width + GAP + next.width,
            height: all.height.max(next.height),
        })
    }

    pub fn column(panels: impl IntoIterator<Item = Self>) -> Self {
        panels.into_iter().fold(Self { svg: String::new(), width: 0.0, height: -GAP }, |all, next| Self {
            svg: all.svg + &moved(&next.svg, 0.0, all.height + GAP),
            width: all.width.max(next.width),
            height: all.height + GAP + next.height,
        })
    }

    /// `title` is what a screen reader says.
    pub fn into_svg(self, title: &str) -> String {
        let (width, height) = (self.width + GAP, self.height + GAP);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" role=\"img\">\n\
             <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            html_escape::encode_text(title),
            moved(&self.svg, GAP / 2.0, GAP / 2.0)
        )
    }
}

fn moved(svg: &str, x: f64, y: f64) -> String {
    format!("<g transform=\"translate({x} {y})\">\n{svg}</g>\n")
}
