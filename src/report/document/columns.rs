//! Which columns matter, and how their attributions follow their values.

use super::Document;
use crate::error::Result;
use crate::plot::{Beeswarm, Interval, IntervalLine, Intervals, Scatter, fits_a_page};
use crate::report::findings::{self, LONGEST_NAME, direction, rank_interval};
use crate::results::{Dependence, Importance, LEAST_ROWS};
use crate::words::{count, counted, quoted};

const MOST_BARS: usize = 20;
const MOST_TABLE_LINES: usize = 1_000;
/// A longer category may be cut beside its bar, so the caption has it too.
const SHORT_CATEGORY: usize = 8;

fn about_filled(columns: &[Dependence]) -> &'static str {
    let has_filled = columns.iter().flat_map(|column| &column.points).any(|point| point.is_filled);
    if has_filled { " Values that were filled in are green." } else { "" }
}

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
        let heading = if report.run.sums_up_contrasts() { "are the rows' own reasons" } else { "matter" };
        self.page.element("h2", &format!("Which {}s {heading}", report.run.part()));
        findings::shares(report)
            .iter()
            .chain(&findings::not_assessed(report))
            .for_each(|text| self.page.element("p", text));
        let has_directions = all.iter().any(|one| one.direction.is_some());
        let line = |one: &Importance| IntervalLine {
            name: one.column.clone(),
            intervals: vec![Some(one.interval())],
            remarks: vec![rank_interval(one), direction(one, LONGEST_NAME)],
        };
        let heading =
            if report.run.head().has_probabilities() { ["toward", &toward] } else { ["raises the", "output"] };
        let headings = [["", "rank"]].into_iter().chain(has_directions.then_some(heading));
        let mut bars = Intervals {
            lines: all.iter().take(MOST_BARS).map(line).collect(),
            series: Vec::new(),
            headings: headings.map(|lines| lines.map(str::to_owned)).collect(),
            quantity: self.magnitude(),
        };
        while !fits_a_page(&bars) {
            bars.lines.pop();
        }
        let shown = bars.lines.len();
        let mut caption = "Mean absolute attribution and its rank, with 95% bootstrap intervals".to_owned();
        if all.len() > shown {
            caption += &format!(", for the leading {shown} of {}", counted(all.len(), report.run.part()));
        }
        if has_directions {
            caption += &format!(". The last column names the kind of value that {}", report.run.head().push(&toward));
        }
        for line in bars.lines.iter().filter(|line| line.remarks[1].chars().count() > SHORT_CATEGORY) {
            caption += &format!(". For {} that is {}", quoted(&line.name), quoted(&line.remarks[1]));
        }
        let signed = self.signed();
        self.figures(|own| {
            own.figure("importance", &bars, &format!("{caption}."))?;
            let Some(first) = report.dependence.first().filter(|first| !first.points.is_empty()) else { return Ok(()) };
            let rows = first.points.len();
            let which = match report.run.classes.len() {
                3.. => format!(" that are explained toward or against {toward}"),
                _ if rows < report.computation.explained.min(report.trust.rows) => " drawn at random".into(),
                _ => String::new(),
            };
            let has_categories = report.dependence.iter().any(|one| one.bins[0].value.number().is_none());
            let caption = format!(
                "One dot for each of {}{which}, coloured by the rank of its value.{}{}",
                counted(rows, "row"),
                if has_categories { " Categories are grey." } else { "" },
                about_filled(&report.dependence)
            );
            own.figure("beeswarm", &Beeswarm::of_columns(&report.dependence, signed), &caption)
        })?;
        self.page.table(&findings::importance(report, all, MOST_BARS, LONGEST_NAME));
        if all.len() > MOST_BARS {
            let title = match counted(all.len(), report.run.part()) {
                each if all.len() <= MOST_TABLE_LINES => format!("All {each}"),
                each => format!("The leading {} of {each}", count(MOST_TABLE_LINES)),
            };
            self.folded_table(&title, &findings::importance(report, all, MOST_TABLE_LINES, LONGEST_NAME));
        }
        Ok(())
    }

    pub(super) fn words(&mut self) {
        let rankings = crate::report::texts::rankings(self.report, MOST_BARS);
        if !rankings.is_empty() {
            self.page.element("h2", "Which words are the reasons");
            let rare = if self.report.is_aggregate {
                format!(" Words in fewer than {LEAST_ROWS} different texts are left out.")
            } else {
                String::new()
            };
            self.page.element("p", &format!("Words are ranked by their attributions, summed over the texts that are explained toward a class. So a frequent weak word can lead, and the mean shows how much one use of it counts.{rare}"));
        }
        for (heading, table) in rankings {
            self.page.element("h3", &heading);
            self.page.table(&table);
        }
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
        let zeros = match report.run.sums_up_contrasts() {
            true => " A value that argues against its row's class gets 0 from a contrast.",
            false => "",
        };
        self.page.element(
            "p",
            &format!(
                "A positive attribution {}, and a negative one does the opposite.{rows}{zeros} Each figure has its own scale.",
                report.run.head().push(&class)
            ),
        );
        let dots = match report.is_aggregate {
            true => String::new(),
            false if let [first, second] = &report.run.classes[..] => {
                format!(
                    " Dots are rows: blue if predicted as {}, and orange if as {}.",
                    findings::class(first),
                    findings::class(second)
                )
            }
            false => " Dots are rows, in the colours of their predicted classes.".into(),
        };
        self.figures(|own| {
            for (rank, column) in (1..).zip(&report.dependence) {
                let (stem, quantity) = (format!("dependence {rank:02} {}", column.column), own.signed());
                let dots = format!("{dots}{}", about_filled(std::slice::from_ref(column)));
                if column.is_discrete {
                    let rest = match column.bins.len() > Beeswarm::MOST_STRIPS {
                        true => format!(" These are the {} most frequent categories.", Beeswarm::MOST_STRIPS),
                        false => String::new(),
                    };
                    let caption = format!("Black marks are means, with one standard deviation either way.{dots}{rest}");
                    own.figure(&stem, &Beeswarm::of_categories(column, quantity), &caption)?;
                } else {
                    let band = if report.is_aggregate { " The band is one standard deviation either way." } else { "" };
                    let caption = format!("The curve joins the means of rows with similar values.{dots}{band}");
                    own.figure(&stem, &Scatter { column, quantity }, &caption)?;
                }
            }
            Ok(())
        })
    }
}
