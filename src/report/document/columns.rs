//! Which columns matter, and how their attributions follow their values.

use super::Document;
use crate::Result;
use crate::job::Importance;
use crate::plot::{Beeswarm, Interval, IntervalLine, Intervals, Scatter};
use crate::report::findings::{self, direction, rank_interval};
use crate::words::{count, counted};

const MOST_BARS: usize = 20;
const MOST_TABLE_LINES: usize = 1_000;

impl Importance {
    pub(super) fn interval(&self) -> Interval {
        Interval { value: self.mean_absolute, ends: self.low.zip(self.high).map(Into::into) }
    }
}

impl Document<'_> {
    pub(super) fn importance(&mut self) -> Result<()> {
        let (report, toward) = (self.report, self.toward());
        let all = &report.importance;
        if all.is_empty() {
            return Ok(());
        }
        self.page.element("h2", &format!("Which {}s matter", report.part()));
        findings::not_assessed(report).iter().for_each(|text| self.page.element("p", text));
        let has_directions = all.iter().any(|one| one.direction.is_some());
        let line = |one: &Importance| IntervalLine {
            name: one.column.clone(),
            intervals: vec![Some(one.interval())],
            remarks: vec![rank_interval(one), direction(one)],
        };
        let headings = [[String::new(), "rank".into()]].into_iter();
        let bars = Intervals {
            lines: all.iter().take(MOST_BARS).map(line).collect(),
            series: Vec::new(),
            headings: headings.chain(has_directions.then(|| ["toward".into(), toward.clone()])).collect(),
            quantity: self.magnitude(),
        };
        let mut caption = "Mean absolute attribution and its rank, with 95% bootstrap intervals".to_owned();
        if all.len() > MOST_BARS {
            caption += &format!(", for the leading {MOST_BARS} of {}", counted(all.len(), report.part()));
        }
        if has_directions {
            caption += &format!(". The last column says which values push toward {toward}");
        }
        self.figures(|own| {
            own.figure("importance", &bars, &format!("{caption}."))?;
            let Some(first) = report.dependence.first().filter(|first| !first.points.is_empty()) else { return Ok(()) };
            let rows = first.points.len();
            own.figure(
                "beeswarm",
                &Beeswarm::of_columns(&report.dependence, format!("attribution toward {toward}")),
                &format!(
                    "One dot for each of {}{}, coloured by the rank of its value. Categories are grey.",
                    counted(rows, "row"),
                    if rows < report.trust.rows { " drawn at random" } else { "" }
                ),
            )
        })?;
        self.page.table(&findings::importance(all, MOST_BARS, 100));
        if all.len() > MOST_BARS {
            let title = format!(
                "The leading {} of {}",
                count(all.len().min(MOST_TABLE_LINES)),
                counted(all.len(), report.part())
            );
            self.folded_table(&title, &findings::importance(all, MOST_TABLE_LINES, 100));
        }
        Ok(())
    }

    pub(super) fn dependence(&mut self) -> Result<()> {
        let (report, class) = (self.report, self.toward());
        if report.dependence.is_empty() {
            return Ok(());
        }
        self.page.element("h2", "How each value counts");
        let rows = match report.run.classes.len() {
            2 => String::new(),
            _ => format!(" Only rows that are explained toward or against {class} are shown."),
        };
        self.page.element(
            "p",
            &format!(
                "A positive attribution {}, and a negative one does the opposite.{rows} Each figure has its own scale.",
                report.push(&class)
            ),
        );
        let dots = match report.is_aggregate {
            true => String::new(),
            false => format!(" Dots are rows, orange if predicted as {class}, and otherwise blue."),
        };
        self.figures(|own| {
            for (rank, column) in (1..).zip(&report.dependence) {
                let (stem, quantity) =
                    (format!("dependence {rank:02} {}", column.column), format!("attribution toward {class}"));
                if column.is_discrete {
                    let rest = match column.bins.len() > Beeswarm::MOST_STRIPS {
                        true => format!(" These are the {} most frequent categories.", Beeswarm::MOST_STRIPS),
                        false => String::new(),
                    };
                    let caption = format!("Black marks are means, with one standard deviation either way.{dots}{rest}");
                    own.figure(&stem, &Beeswarm::of_categories(column, report.toward, quantity), &caption)?;
                } else {
                    let band = if report.is_aggregate { " The band is one standard deviation either way." } else { "" };
                    let caption = format!("The curve joins the means of rows with similar values.{dots}{band}");
                    own.figure(&stem, &Scatter { column, toward: report.toward, quantity }, &caption)?;
                }
            }
            Ok(())
        })
    }
}
