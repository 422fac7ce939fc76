//! The rows divided: by their predicted class, by the user's columns, and into right and wrong.

use super::Document;
use crate::error::Result;
use crate::plot::{Interval, IntervalLine, Intervals};
use crate::report::findings::{self, LONGEST_NAME, in_decimals_of, prose};
use crate::results::{Split, Subgroup};
use crate::table::{Cell, Table};
use crate::words::{count, quoted, shortened};

/// As many as there are shapes of marks.
pub(super) const MOST_SERIES: usize = 5;
pub(super) const MOST_LINES: usize = 10;

/// The `most` with the most rows, in their own order.
pub(super) fn largest(groups: &[Subgroup], most: usize) -> Vec<&Subgroup> {
    let mut places: Vec<usize> = (0..groups.len()).collect();
    places.sort_by_key(|&place| std::cmp::Reverse(groups[place].rows));
    places.truncate(most);
    places.sort_unstable();
    places.into_iter().map(|place| &groups[place]).collect()
}

pub(super) fn only_largest(shown: usize, split: &Split) -> String {
    if shown < split.groups.len() { format!(" These are the {shown} largest groups.") } else { String::new() }
}

impl Document<'_> {
    pub(super) fn groups(&mut self) -> Result<()> {
        let report = self.report;
        if !report.importance.is_empty() && report.by_class.groups.len() > 1 {
            self.page.element("h2", "By predicted class");
            self.split(&report.by_class, true)?;
            for group in largest(&report.by_class.groups, 10) {
                let title = format!("The columns among the rows predicted as {}", findings::class(&group.name));
                self.folded_table(&title, &findings::importance(report, &group.importance, 20, LONGEST_NAME));
            }
        }
        for split in &report.subgroups {
            self.page.element("h2", &format!("By {}", shortened(&split.by, 100)));
            self.split(split, true)?;
            self.mean_pictures(split)?;
        }
        if !report.importance.is_empty() && report.right_and_wrong.groups.len() > 1 {
            self.page.element("h2", "Right and wrong predictions");
            let meaning = match &report.run.classes[..] {
                [low, high] if !report.run.head().has_probabilities() => {
                    format!(
                        "A prediction counts as right if it and the label are both {low} or both {high}, however far apart they are. "
                    )
                }
                _ => String::new(),
            };
            let sum = |group: &Subgroup| {
                let sum = group.importance.iter().map(|one| one.mean_absolute).sum::<f64>();
                format!("{} in the {} ones", crate::words::number(sum), group.name)
            };
            let sums = crate::words::listed(&Vec::from_iter(report.right_and_wrong.groups.iter().map(sum)));
            self.page.element(
                "p",
                &format!("{meaning}Summed over the {}s, the mean absolute attribution is {sums}.", report.run.part()),
            );
            self.split(&report.right_and_wrong, false)?;
        }
        Ok(())
    }

    fn split(&mut self, split: &Split, shows_accuracy: bool) -> Result<()> {
        findings::left_out(split).iter().for_each(|text| self.page.element("p", text));
        if split.groups.is_empty() {
            return Ok(());
        }
        self.page.table(&findings::sizes(self.report, split, shows_accuracy));
        if self.report.importance.is_empty() {
            return Ok(());
        }
        let shown = largest(&split.groups, MOST_SERIES);
        let are_classes = std::ptr::eq(split, &self.report.by_class) && self.report.run.classes.len() <= MOST_SERIES;
        let series: Vec<_> = (shown.iter().enumerate())
            .map(|(index, &group)| {
                // The classes keep the colours that their dots have.
                let style = if are_classes { group.level } else { index };
                // A bare number would not say what it is a value of.
                let by = if group.name.parse::<f64>().is_ok() { format!("{} ", split.by) } else { String::new() };
                (group, (format!("{by}{} (n = {})", group.name, count(group.rows)), style))
            })
            .collect();
        let chart =
            |series: &[(&Subgroup, _)], quantity: String, of: fn(&Subgroup, &str) -> Option<Interval>| Intervals {
                lines: (self.report.importance.iter().take(MOST_LINES))
                    .map(|one| IntervalLine {
                        name: one.column.clone(),
                        intervals: series.iter().map(|(group, _)| of(group, &one.column)).collect(),
                        remarks: Vec::new(),
                    })
                    .collect(),
                series: series.iter().map(|(_, key)| Clone::clone(key)).collect(),
                headings: Vec::new(),
                quantity,
            };
        let means = chart(&series, self.magnitude(), |group, column| {
            group.importance.iter().find(|one| one.column == column).map(|one| one.interval())
        });
        let others: Vec<_> = series.iter().filter(|(group, _)| !group.differences.is_empty()).cloned().collect();
        let reference = quoted(split.reference.as_deref().unwrap_or_default());
        let differences = chart(&others, format!("difference from {reference}"), |group, column| {
            let found = group.differences.iter().find(|one| one.column == column)?;
            Some(Interval { value: found.difference, ends: Some([found.low, found.high]) })
        });
        let (by, only) = (shortened(&split.by, 100), only_largest(shown.len(), split));
        self.figures(|own| {
            let caption = format!("Mean absolute attribution by {by}, with 95% bootstrap intervals.{only}");
            own.figure(&format!("importance by {by}"), &means, &caption)?;
            if others.is_empty() {
                return Ok(());
            }
            let caption = format!(
                "Mean absolute attribution, less that of {reference}, with 95% bootstrap intervals. They are not corrected for the number of comparisons."
            );
            own.figure(&format!("differences by {by}"), &differences, &caption)
        })?;
        if !others.is_empty() {
            let written = in_decimals_of(self.report.importance[0].mean_absolute);
            let rows = split.groups.iter().flat_map(|group| {
                group.differences.iter().take(2 * MOST_LINES).map(|one| {
                    let interval = format!("{} to {}", written(one.low), written(one.high));
                    let numbers = [written(one.difference), interval].map(Cell::from);
                    [shortened(&group.name, 60).into(), prose(shortened(&one.column, 100))].into_iter().chain(numbers)
                })
            });
            let table =
                Table::new([by.as_str(), &findings::part_heading(self.report), "Difference", "95% interval"], rows);
            self.folded_table(&format!("The differences from {reference}"), &table);
        }
        Ok(())
    }
}
