//! The words of many texts, ranked by their attributions.

use std::collections::BTreeMap;

use crate::attribution::Explanation;
use crate::results::{LEAST_ROWS, RankedWord};

/// For each class.
const MOST_WORDS: usize = 1_000;

#[derive(Default)]
pub(super) struct Words(BTreeMap<(usize, String), Sums>);

#[derive(Default)]
struct Sums {
    count: usize,
    texts: usize,
    total: f64,
    /// The hashes of the first few different texts or ids that have it.
    sources: Vec<u64>,
}

impl Words {
    /// Copies of a text, and texts with one id, have one `source`.
    pub fn add(&mut self, one: &Explanation, source: u64) {
        let Some((text, numbers)) = one.text.as_ref().zip(one.attribution()) else { return };
        let (outline, mut own) = (text.outline(&one.sample), BTreeMap::<String, (usize, f64)>::new());
        for (word, sum) in
            outline.schema.features.iter().zip(outline.sums(&numbers.attributions)).filter(|(_, sum)| !sum.is_nan())
        {
            let (count, total) = own.entry(word.to_lowercase()).or_default();
            (*count, *total) = (*count + 1, *total + f64::from(sum));
        }
        for (word, (count, total)) in own {
            let sums = self.0.entry((numbers.target, word)).or_default();
            (sums.count, sums.texts, sums.total) = (sums.count + count, sums.texts + 1, sums.total + total);
            if sums.sources.len() < LEAST_ROWS && !sums.sources.contains(&source) {
                sums.sources.push(source);
            }
        }
    }

    /// A rare word may be a name, so an aggregate report has none.
    pub fn finish(self, classes: &[String], is_aggregate: bool) -> Vec<RankedWord> {
        let mut all =
            Vec::from_iter(self.0.into_iter().filter(|(_, sums)| !is_aggregate || sums.sources.len() >= LEAST_ROWS));
        all.sort_by(|(a, own), (b, other)| a.0.cmp(&b.0).then(other.total.abs().total_cmp(&own.total.abs())));
        let ranked = |((class, word), Sums { count, texts, total, .. }): &((usize, String), Sums)| RankedWord {
            toward: classes[*class].clone(),
            word: word.clone(),
            count: *count,
            texts: *texts,
            total: *total,
            mean: total / *count as f64,
        };
        all.chunk_by(|a, b| a.0.0 == b.0.0).flat_map(|own| own.iter().take(MOST_WORDS)).map(ranked).collect()
    }
}
