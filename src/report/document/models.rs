//! Several models side by side, as folds or as seeds.

use super::Document;
use super::groups::{MOST_LINES, MOST_SERIES};
use crate::error::Result;
use crate::numeric::extent;
use crate::plot::{Interval, IntervalLine, Intervals};
use crate::report::findings::has_folds;
use crate::table::Table;
use crate::words::{count, percent, shortened};

impl Document<'_> {
    pub(super) fn models(&mut self) -> Result<()> {
        let report = self.report;
        let models = &report.models;
        if models.len() < 2 {
            return Ok(());
        }
        self.page.element("h2", "Model by model");
        let rows = models.iter().enumerate().map(|(index, model)| {
            let pairs = report.agreement.iter().filter(|pair| pair.models.contains(&index));
            let (least, most) = extent(pairs.map(|pair| pair.agreement.rank_correlation));
            let agreement = if least <= most { format!("{least:.2} to {most:.2}") } else { String::new() };
            let rows = model.rows.map_or("withheld".into(), count);
            let numbers = [rows, model.accuracy.map(percent).unwrap_or_default(), agreement];
            [shortened(&model.name, 60)].into_iter().chain(model.fold.clone()).chain(numbers)
        });
        let header = ["Model"].into_iter().chain(has_folds(report).then_some("Fold"));
        self.page.table(&Table::new(
            header.chain(["Rows", report.run.head().words().right, "Rank correlation with the others"]),
            rows,
        ));
        if models.iter().any(|model| model.mean_absolute.is_empty()) {
            return Ok(());
        }
        let are_few = models.len() <= MOST_SERIES;
        let line = |(place, name): (usize, &String)| {
            let means = || models.iter().map(|model| model.mean_absolute[place]);
            let all = Interval { value: report.importance[place].mean_absolute, ends: Some(extent(means()).into()) };
            let each = means().map(|value| Some(Interval { value, ends: None }));
            IntervalLine {
                name: name.clone(),
                intervals: if are_few { each.collect() } else { vec![Some(all)] },
                remarks: Vec::new(),
            }
        };
        let series = models.iter().enumerate().map(|(index, model)| (model.name.clone(), index));
        let figure = Intervals {
            lines: report.importance.iter().map(|one| &one.column).enumerate().take(MOST_LINES).map(line).collect(),
            series: series.filter(|_| are_few).collect(),
            headings: Vec::new(),
            quantity: self.magnitude(),
        };
        let caption = match are_few {
            true => "Each model's own mean absolute attribution.",
            false => "Mean absolute attribution, with the range of the single models.",
        };
        self.figures(|own| own.figure("importance by model", &figure, caption))
    }
}
