//! Images, signals and scans: the mean of each group, and the cases that stand out.

use super::Document;
use super::groups::{largest, only_largest};
use crate::attribution::{Explanation, Score};
use crate::data::scans::{Space, write_map};
use crate::data::{Channels, Depiction};
use crate::error::Result;
use crate::plot::{Logo, Overlay, Overlays, Signal, Slices};
use crate::report::{findings, scans};
use crate::results::{Results, Split};
use crate::settings::Task;
use crate::words::{self, counted, shortened};

const MOST_MAPS: usize = 12;
/// A signal or a scan takes a whole figure, so fewer are shown.
const MOST_WHOLE_FIGURES: usize = 6;
const WHOLE_CASES: usize = 2;

pub(super) fn case<'a>(run: &Results, one: &'a Explanation) -> Option<Overlay<'a>> {
    let (predicted, name) = (one.predicted?, |class: usize| shortened(&run.classes[class], 30));
    let probability =
        one.probabilities.get(predicted).map(|&value| format!(" ({})", Score::Probability.written(value)));
    let label = one.label.filter(|&label| label != predicted).map(|label| format!(", labelled {}", name(label)));
    let row = one.id.as_deref().map_or(format!("row {}", one.row), |id| words::file_name(id).into());
    Some(Overlay {
        titles: [
            format!("{}{}", words::class(&name(predicted)), probability.unwrap_or_default()),
            row + &label.unwrap_or_default(),
        ],
        sample: &one.sample,
        attributions: &one.attribution()?.attributions,
    })
}

impl Document<'_> {
    pub(super) fn pictures(&mut self) -> Result<()> {
        let report = self.report;
        if report.run.pictures().is_empty() {
            return Ok(());
        }
        self.page.element("h2", "Where the model looks");
        findings::left_out(&report.by_class).iter().for_each(|text| self.page.element("p", text));
        self.mean_pictures(&report.by_class)
    }

    pub(super) fn cases(&mut self) -> Result<()> {
        let report = self.report;
        if report.cases.is_empty() {
            return Ok(());
        }
        self.page.element("h2", "Cases that stand out");
        self.figures(|own| {
            report.cases.iter().try_for_each(|cases| {
                let overlays = cases.rows.iter().filter_map(|one| case(&report.run, one));
                let most = if own.whole_figure().is_some() { WHOLE_CASES } else { usize::MAX };
                let caption = format!("{} predictions, with their probabilities. Each has its own scale.", cases.title);
                own.overlays(cases.title, overlays.take(most).collect(), false, &caption)
            })
        })
    }

    /// What a row is called, if each takes a whole figure.
    pub(super) fn whole_figure(&self) -> Option<&'static str> {
        let mut kinds = [self.report.run.kind()]
            .into_iter()
            .chain(self.report.run.pictures().into_iter().map(|picture| picture.kind()));
        kinds
            .find(|kind| matches!(kind.depiction, Depiction::Lines | Depiction::Slices | Depiction::Logo))
            .map(|kind| kind.row)
    }

    pub(super) fn mean_pictures(&mut self, split: &Split) -> Result<()> {
        let mut groups = largest(&split.groups, self.whole_figure().map_or(MOST_MAPS, |_| MOST_WHOLE_FIGURES));
        groups.retain(|group| !group.mean_attributions.is_empty());
        let is_by_class = std::ptr::eq(split, &self.report.by_class);
        let kind = self.report.run.kind().row;
        let overlays = groups.iter().map(|group| Overlay {
            titles: [
                if is_by_class { words::class(&group.name) } else { group.name.clone() },
                format!("mean of {}", counted(group.rows, kind)),
            ],
            sample: &group.mean_sample,
            attributions: &group.mean_attributions,
        });
        let caption = format!(
            "Mean attribution by {}, on the mean {}.{}",
            shortened(&split.by, 100),
            kind,
            only_largest(groups.len(), split)
        );
        match groups.is_empty() {
            true => Ok(()),
            false => {
                self.figures(|own| own.overlays(&format!("mean by {}", split.by), overlays.collect(), true, &caption))
            }
        }
    }

    /// For each input or channel: one figure of all images, or one for each signal or scan. Only means share a scale.
    pub(super) fn overlays(
        &mut self,
        stem: &str,
        overlays: Vec<Overlay>,
        shares_scale: bool,
        caption: &str,
    ) -> Result<()> {
        let run = &self.report.run;
        let target = if let Task::Explain(task) = &run.settings.request.task { task.target.as_deref() } else { None };
        let push = self.report.run.head().push(&target.map_or("the predicted class".into(), words::class));
        if run.kind().depiction == Depiction::Logo {
            let (schema, caption) = (
                run.schema(),
                format!("{caption} A letter above the line {push}, and one below it does the opposite."),
            );
            return overlays
                .iter()
                .filter_map(|one| Logo::new(&schema, one, &[]))
                .try_for_each(|logo| self.figure(stem, &logo, &caption));
        }
        let caption = format!("{caption} Red {push}, and blue does the opposite.");
        for picture in run.pictures() {
            let (stem, mut caption) = (format!("{stem} {}", picture.name), caption.clone());
            let own = overlays.iter().map(|one| Overlay {
                titles: one.titles.clone(),
                sample: &one.sample[picture.features()],
                attributions: &one.attributions[picture.features()],
            });
            if !picture.name.is_empty() {
                caption = format!("{}. {caption}", words::quoted(&picture.name));
            }
            match (picture.kind().depiction, &picture.space, Channels::of(&picture.shape)) {
                (Depiction::Slices, Some(space), _) => {
                    self.slices(space, &stem, &Vec::from_iter(own), shares_scale, [&caption, &push])?
                }
                (Depiction::Lines, _, Some(layout)) => {
                    let caption = format!("{caption} Each line is scaled to its own range.");
                    own.into_iter().try_for_each(|one| self.figure(&stem, &Signal(layout, one), &caption))?;
                }
                _ if overlays.is_empty() => {}
                _ => self.figure(&stem, &Overlays::new(&picture.shape, own.collect(), shares_scale), &caption)?,
            }
        }
        Ok(())
    }

    /// A mean is also kept as a map, under its group's name.
    fn slices(
        &mut self,
        space: &Space,
        stem: &str,
        overlays: &[Overlay],
        are_means: bool,
        [caption, push]: [&str; 2],
    ) -> Result<()> {
        let figures = Vec::from_iter(overlays.iter().map(|one| Slices::new(space, one.sample, one.attributions, None)));
        let shared_limit = figures.iter().map(|figure| figure.limit).reduce(f64::max).filter(|_| are_means);
        for (one, mut figure) in overlays.iter().zip(figures) {
            (figure.title, figure.limit) = (one.titles.join(": "), shared_limit.unwrap_or(figure.limit));
            let peak = scans::about_peak(space, one.attributions).unwrap_or_default();
            let group = one.titles[0].strip_prefix("class ").unwrap_or(&one.titles[0]);
            let stem = if are_means { format!("{} {group}", stem.trim_end()) } else { stem.into() };
            self.figure(&stem, &figure, &format!("{caption} {peak}"))?;
            if are_means && self.keeps_maps {
                let mut map = Vec::new();
                write_map(space, one.attributions, &format!("mean attribution: positive {push}"), &mut map)
                    .map_err(|error| crate::Error::File(error.to_string()))?;
                self.keep(&stem, "nii.gz", &format!("{}, as a map. A positive value {push}.", figure.title), map);
            }
        }
        Ok(())
    }
}
