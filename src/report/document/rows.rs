//! Some rows, one by one.

use super::Document;
use super::pictures::case;
use crate::attribution::{Attribution, Explanation, Outcome};
use crate::data::Planes;
use crate::error::Result;
use crate::plot::{Bars, HeatMaps, Overlay, Risk, Waterfall};
use crate::report::scans;
use crate::report::text::{about_counterfactuals, measures, probabilities, row_title};
use crate::results::LEAST_ROWS;
use crate::table::Table;
use crate::words::{self, count};

impl Document<'_> {
    pub(super) fn single_rows(&mut self) -> Result<()> {
        let (report, run) = (self.report, &self.report.run);
        if run.explanations.is_empty() {
            return Ok(());
        }
        (report.trust.rows > 1).then(|| self.page.element("h2", "Row by row"));
        if report.trust.rows >= LEAST_ROWS && run.has_references() {
            run.question().iter().for_each(|question| self.page.element("p", question));
        }
        if run.explanations.len() < report.trust.rows {
            let shown = count(run.explanations.len());
            self.page.element(
                "p",
                &format!("This shows {shown} of the rows. The .csv, .json and .npz results of explain hold all."),
            );
        }
        about_counterfactuals(run).iter().for_each(|text| self.page.element("p", text));
        for (index, (explanation, &model)) in run.explanations.iter().zip(&report.models_of_rows).enumerate() {
            self.within(if index < 2 { "details class=\"row\" open" } else { "details class=\"row\"" }, |own| {
                let verdict = if explanation.is_misclassified() {
                    format!(" ({})", run.head().words().wrong)
                } else {
                    String::new()
                };
                own.page.element("summary", &format!("{}{verdict}", row_title(run, explanation)));
                if report.models.len() > 1 {
                    own.page.element("p", &format!("Explained with {}.", report.models[model].name));
                }
                own.single_row(explanation)
            })?;
        }
        Ok(())
    }

    fn single_row(&mut self, explanation: &Explanation) -> Result<()> {
        self.page.list("ul class=\"warnings\"", &explanation.warnings);
        probabilities(&self.report.run, explanation).iter().for_each(|text| self.page.element("p", text));
        let numbers = match explanation.outcome.split() {
            Ok(numbers) => numbers,
            Err(reason) => {
                self.page.element("p", &format!("No explanation. {reason}"));
                return Ok(());
            }
        };
        self.attribution(explanation, numbers)?;
        numbers.nearest.iter().try_for_each(|nearest| {
            self.page.element("h3", "From the nearest boundary sample instead");
            self.attribution(explanation, nearest)
        })
    }

    fn risk(&mut self, stem: &str, explanation: &Explanation) -> Result<()> {
        let (run, event) = (&self.report.run, self.report.toward);
        let &[_, _] = &explanation.probabilities[..] else { return Ok(()) };
        let second = run.head().second_threshold().unwrap_or(0.5);
        let risk = Risk {
            class: (event, self.toward()),
            own: explanation.probabilities[event],
            threshold: [1.0 - second, second][event],
            cohort: run.cohort.get(event).copied(),
        };
        let basis = self.basis.take();
        self.figure(
            &format!("{stem} risk"),
            &risk,
            "The model's probability for this row, beside the threshold at which its answer changes.",
        )?;
        self.basis = basis;
        Ok(())
    }

    fn attribution(&mut self, explanation: &Explanation, numbers: &Attribution) -> Result<()> {
        let run = &self.report.run;
        let stem = format!("row {} {}", explanation.row, explanation.id.as_deref().unwrap_or_default());
        if let Some(reading) = &numbers.reading {
            self.page.element("p", &reading.summary);
            let has_headings = !reading.opposing.is_empty() || reading.changes().next().is_some();
            let lists = [
                ("The reasons", Vec::from_iter(&reading.features)),
                ("What speaks against it", Vec::from_iter(&reading.opposing)),
                ("What would change it", reading.changes().collect()),
            ];
            for (heading, sentences) in lists.into_iter().filter(|(_, sentences)| !sentences.is_empty()) {
                has_headings.then(|| self.page.element("h3", heading));
                self.page.list("ul", sentences);
            }
        }
        if explanation.text.is_some() {
            self.page.coloured_text(explanation, numbers);
            let opposing = if numbers.opposing.is_empty() {
                ""
            } else {
                " A dotted line marks a word that argues for the other class, and is no part of the sum."
            };
            let push = run.head().push(&words::class(&run.classes[numbers.target]));
            self.page.element("p class=\"key\"", &format!("Red {push}, and blue does the opposite.{opposing}"));
        }
        let outcome = Outcome::Ok(numbers.clone().into());
        if let Some(table) = run.outlined(&[Explanation { outcome, ..explanation.clone() }])
            && let [one @ Explanation { outcome: Outcome::Ok(sums), .. }] = &table.explanations[..]
        {
            self.figures(|own| match run.method().is_complete() {
                true => own.figure(
                    &stem,
                    &Waterfall::new(&table, one, sums).with_whole_labels(),
                    "From the baseline's score to the sample's.",
                ),
                false => own.figure(&format!("{stem} bars"), &Bars::new(&table, sums), "The attributions."),
            })?;
        }
        if run.kind().has_columns {
            let has_factors = !numbers.cumulated_gradients.is_empty();
            if run.method().is_complete() {
                let waterfall = Waterfall::new(run, explanation, numbers).with_whole_labels();
                self.figures(|own| {
                    own.figure(&stem, &waterfall, "From the baseline's score to the sample's.")?;
                    own.risk(&stem, explanation)
                })?;
            }
            // The reference and the way to it say more about a contrast than Delta and the gradient do.
            if has_factors && numbers.reference.is_none() {
                let caption = self.with_basis("Each attribution is Delta times the cumulated gradient.");
                self.page.figure(&Bars::new(run, numbers), &caption)?;
            } else if !has_factors {
                self.figures(|own| own.figure(&format!("{stem} bars"), &Bars::new(run, numbers), "The attributions."))?;
            }
        } else if let Some(kind) = self.whole_figure().or(run.inputs.first().map(|_| "input")) {
            let overlay = case(run, explanation).map(|case| Overlay { attributions: &numbers.attributions, ..case });
            let caption = format!("The {kind} and its attributions.");
            let opposing = case(run, explanation).filter(|_| !numbers.opposing.is_empty()).map(|case| Overlay {
                titles: [run.opposing_title(numbers), "no part of the sum".into()],
                attributions: &numbers.opposing,
                ..case
            });
            self.figures(|own| {
                own.overlays(&stem, Vec::from_iter(overlay), false, &caption)?;
                let caption = "What argues for the other class, with its own scale.";
                own.overlays(&format!("{stem} opposing"), Vec::from_iter(opposing), false, caption)
            })?;
            let regions = if run.space.is_some() { scans::leading_regions(run, numbers) } else { Vec::new() };
            if !regions.is_empty() {
                self.page.table(&Table::new(["Region", "Attribution", "Share"], regions));
            }
        } else if explanation.text.is_none() {
            let push = self.report.run.head().push(&words::class(&run.classes[numbers.target]));
            let summed = if Planes::new(&run.shape).channels > 1 { " Channels are summed." } else { "" };
            let opposing = match numbers.opposing.is_empty() {
                true => "",
                false => " The last map shows what argues for the other class, and is no part of the sum.",
            };
            let title = run.method().title();
            let caption =
                self.with_basis(&format!("Under “{title}”, red {push} and blue does the opposite.{opposing}{summed}"));
            let maps = HeatMaps::of_explanation(run, &explanation.sample, numbers);
            self.page.figure(&maps, &caption)?;
            self.keep(&stem, "svg", &caption, crate::plot::to_column_svg(&maps, &caption)?.into());
        }
        self.page.list(
            "ul class=\"measures\"",
            measures(run, numbers).iter().map(|(name, value)| format!("{name}: {value}")),
        );
        Ok(())
    }
}
