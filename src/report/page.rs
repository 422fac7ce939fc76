//! A self-contained HTML page, built element by element.

use html_escape::encode_text;

use crate::error::Result;
use crate::plot::{Figure, to_svg};
use crate::table::{Table, Tone};

const FIGURE_WIDTH: f64 = 720.0;

/// Appends elements, escaping all text.
#[derive(Default)]
pub(crate) struct Html(String);

fn name(tag: &str) -> &str {
    tag.split(' ').next().unwrap_or(tag)
}

impl Html {
    pub fn element(&mut self, tag: &str, text: &str) {
        self.0 += &format!("<{tag}>{}</{}>\n", encode_text(text), name(tag));
    }

    /// Elements with nothing between them, each as its tag and its text.
    pub fn inline<'a>(&mut self, tag: &str, parts: impl Iterator<Item = (String, &'a str)>) {
        let parts = parts.map(|(tag, text)| format!("<{tag}>{}</{}>", encode_text(text), name(&tag)));
        self.0 += &format!("<{tag}>{}</{}>\n", String::from_iter(parts), name(tag));
    }

    pub fn open(&mut self, tag: &str) {
        self.0 += &format!("<{tag}>\n");
    }

    pub fn close(&mut self, tag: &str) {
        self.0 += &format!("</{}>\n", name(tag));
    }

    pub fn list(&mut self, tag: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        let items: String = items.into_iter().map(|item| format!("<li>{}</li>", encode_text(item.as_ref()))).collect();
        if !items.is_empty() {
            self.0 += &format!("<{tag}>{items}</{}>\n", name(tag));
        }
    }

    pub fn table(&mut self, table: &Table) {
        self.0 += "<div class=\"scroll\"><table>\n<tr>";
        for (column, heading) in table.header.iter().enumerate() {
            let is_prose = table.rows.iter().filter_map(|row| row.get(column)).any(|cell| cell.tone == Tone::Prose);
            self.element(if is_prose { "th class=\"prose\"" } else { "th" }, heading);
        }
        for row in &table.rows {
            self.0 += "</tr><tr>";
            row.iter().for_each(|cell| self.element(&format!("td class=\"{}\"", cell.tone.class()), &cell.text));
        }
        self.0 += "</tr></table></div>\n";
    }

    pub fn figure(&mut self, figure: &impl Figure, caption: &str) -> Result<()> {
        self.drawn(&to_svg(figure, FIGURE_WIDTH, caption)?, caption);
        Ok(())
    }

    /// `svg` is one that this crate drew.
    pub fn drawn(&mut self, svg: &str, caption: &str) {
        self.0 += &format!(
            "<figure><div class=\"scroll\">{svg}</div><figcaption>{} <button type=\"button\">Save as SVG</button></figcaption></figure>\n",
            encode_text(caption)
        );
    }

    /// `is_wide` makes room for large tables and figures.
    pub fn finish(self, title: &'static str, is_wide: bool) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>footpoint: {title}</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n{}</style>\n</head>\n<body>\n<main{}>\n{}</main>\n<script>\n{}</script>\n</body>\n</html>\n",
            include_str!("report.css"),
            if is_wide { " class=\"wide\"" } else { "" },
            self.0,
            include_str!("report.js")
        )
    }
}
