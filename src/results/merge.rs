//! Joins the shards of a run into what the whole run would have given.

use super::explanations::Results;
use super::tally::Tally;
use crate::error::{Result, bail, ensure};
use crate::settings::{SHARD, Shard, Task};
use crate::words;

pub(crate) struct Merger {
    /// The first shard, without its rows.
    first: Results,
    tally: Tally,
}

impl Merger {
    /// Takes each part without its rows, and gives their order. It refuses missing, repeated and mismatched parts.
    pub fn new(parts: &[(Results, String)]) -> Result<(Self, Vec<usize>)> {
        let (mut shards, Some(first)) = (Vec::new(), parts.first()) else { bail!(Settings, "there are no parts") };
        for (place, (part, name)) in parts.iter().enumerate() {
            let Some(shard) = part.shard() else { bail!(Data, ["{name} is no shard: it was made without ", SHARD]) };
            shard.of(0).map_err(|error| error.within(name))?;
            if let Some(difference) = first.0.difference(part) {
                bail!(Data, "{} and {name} are not parts of one run: {difference}", first.1);
            }
            shards.push((shard.index, shard.count, place));
        }
        shards.sort_unstable();
        if let Some(&[(index, count, a), (_, _, b)]) = shards.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(Data, "the shard {index}/{count} is repeated: {} and {}", parts[a].1, parts[b].1);
        }
        let count = shards[0].1;
        let missing = (0..count).filter(|index| shards.binary_search_by_key(index, |shard| shard.0).is_err());
        let missing: Vec<String> = missing.take(10).map(|index| format!("{index}/{count}")).collect();
        let more = if count - shards.len() > missing.len() { ", and more" } else { "" };
        ensure!(
            missing.is_empty(),
            Data,
            "{} missing: {}{more}",
            if missing.len() == 1 { "a shard is" } else { "shards are" },
            missing.join(", ")
        );
        let merger = Self { first: parts[shards[0].2].0.clone(), tally: Tally::default() };
        Ok((merger, shards.into_iter().map(|(.., place)| place).collect()))
    }

    /// Takes in the next part, now with its rows.
    pub fn add(&mut self, part: &Results) -> Result<()> {
        let shard = part.shard().unwrap_or(Shard { index: 0, count: 1 });
        let (wanted, found) = (shard.of(part.settings.rows_in_all.unwrap_or(0))?, part.explanations.len());
        ensure!(
            wanted == (self.tally.rows()..self.tally.rows() + found),
            Data,
            "it holds {}, and its shard has {}",
            words::counted(found, "row"),
            wanted.len()
        );
        part.explanations.iter().for_each(|explanation| self.tally.add(explanation));
        Ok(())
    }

    /// The whole run's results, without their rows.
    pub fn finish(self) -> Results {
        let mut whole = self.first;
        whole.settings.rows_in_all = None;
        if let Task::Explain(task) = &mut whole.settings.request.task {
            task.shard = None;
        }
        let conclusions = self.tally.conclusions(&whole);
        whole.notes.extend(conclusions);
        whole
    }
}
