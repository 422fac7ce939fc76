//! Joins the results of one explainer for different rows.

use std::collections::HashSet;

use super::explanations::Results;
use super::provenance::Settings;
use super::tally::Tally;
use crate::attribution::{Explanation, Outcome};
use crate::error::{Result, bail, ensure};
use crate::message::Code;
use crate::settings::Task;

impl Results {
    /// What the rows' numbers count in.
    fn source(&self) -> &str {
        self.settings.samples_sha256.as_ref().unwrap_or(&self.settings.data_sha256)
    }

    /// With nothing that tells which rows it has.
    fn of_any_rows(&self, like: &Self) -> Self {
        let mut own = self.with_explanations(Vec::new());
        own.settings = Settings { samples_sha256: None, ids_sha256: None, rows_in_all: None, ..own.settings };
        own.ids_collide = false;
        if let Task::Explain(task) = &mut own.settings.request.task {
            (task.samples, task.rows, task.ids, task.shard, task.readings) = (None, None, Vec::new(), None, false);
        }
        // Texts are their own data, and the longest sets the size of a row.
        if own.most_tokens.is_some() {
            own.settings.data_sha256.clone_from(&like.settings.data_sha256);
            (own.features, own.shape, own.deviations, own.most_tokens) = Default::default();
        }
        own
    }

    /// Rows from one source keep their numbers. Those from several are numbered anew.
    pub(crate) fn concat(parts: &[&Self]) -> Result<Self> {
        let Some(&widest) = parts.iter().rev().max_by_key(|own| own.most_tokens) else {
            bail!(Data, "there are no results")
        };
        for (place, part) in parts.iter().enumerate() {
            if let Some(difference) = parts[0].of_any_rows(widest).difference(&part.of_any_rows(widest)) {
                bail!(
                    Data,
                    "the results 0 and {place} are not of one model with the same data and settings: {difference}"
                );
            }
        }
        let has_one_source = parts.iter().all(|own| own.source() == widest.source());
        let (mut whole, mut tally, mut seen) = (widest.with_explanations(Vec::new()), Tally::default(), HashSet::new());
        for mut one in parts.iter().flat_map(|part| part.explanations.iter().cloned()) {
            if !has_one_source {
                one.row = whole.explanations.len();
            }
            ensure!(seen.insert(one.row), Data, "row {} is in two of the results", one.row);
            widest.most_tokens.into_iter().for_each(|room| one.make_room(room));
            tally.add(&one);
            whole.explanations.push(one);
        }
        whole.has_filled = parts.iter().any(|own| own.has_filled);
        let ids = Vec::from_iter(whole.explanations.iter().filter_map(|one| one.id.clone()));
        whole.ids_collide |= whole.space.is_some() && crate::data::scans::stems_collide(&ids);
        if let Task::Explain(task) = &mut whole.settings.request.task {
            let runs =
                whole.explanations.chunk_by(|a, b| a.row + 1 == b.row).map(|run| run[0].row..=run[run.len() - 1].row);
            (task.rows, task.ids, task.shard) = (has_one_source.then(|| runs.collect()), Vec::new(), None);
        }
        if !has_one_source {
            use sha2::Digest;
            let all = sha2::Sha256::digest(String::from_iter(parts.iter().map(|own| own.source())));
            (whole.settings.samples_sha256, whole.settings.ids_sha256) = (Some(crate::words::hex(&all)), None);
        }
        // A plain note of one part counts only its own rows.
        let is_in_all = |text: &String| parts.iter().all(|own| own.notes.iter().any(|note| note.text == *text));
        let mut told = HashSet::new();
        let notes = parts.iter().flat_map(|own| &own.notes).filter(|note| note.code != Code::RowsInDoubt);
        whole.notes = notes
            .filter(|note| told.insert(&note.text) && (note.is_warning || is_in_all(&note.text)))
            .cloned()
            .collect();
        let conclusions = tally.conclusions(&whole);
        whole.notes.extend(conclusions);
        whole.settings.rows_in_all = None;
        Ok(whole)
    }
}

impl Explanation {
    /// Pads a text's row for this many tokens.
    fn make_room(&mut self, room: usize) {
        let Some(text) = &mut self.text else { return };
        let own = std::mem::replace(&mut text.room, room);
        let mut lines = vec![&mut self.sample];
        if let Outcome::Ok(numbers) = &mut self.outcome {
            lines.extend([&mut numbers.baseline, &mut numbers.delta, &mut numbers.cumulated_gradients]);
            lines.extend([&mut numbers.attributions, &mut numbers.opposing]);
            lines.extend(numbers.reference.iter_mut().flat_map(|own| [&mut own.point, &mut own.shares]));
            lines.extend(numbers.path.iter_mut().map(|point| &mut point.gradient));
        }
        lines
            .into_iter()
            .filter(|line| line.len() > own)
            .for_each(|line| drop(line.splice(own..own, vec![0.0; room - own])));
    }
}
