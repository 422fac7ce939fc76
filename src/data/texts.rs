//! Makes a data set of texts.

use std::sync::Arc;

use super::inputs::Outline;
use super::{ABSENT, Dataset, Schema, Text, TextLayout, Texts};
use crate::error::Result;
use crate::{Limits, Matrix};

impl Dataset {
    /// Gives these rows, of which only the labels count, their texts.
    pub(crate) fn with_texts(self, texts: &Arc<Texts>, limits: &Limits) -> Result<Self> {
        let layout = TextLayout(texts.rows.first().map_or(0, |text| text.room));
        let tokens = (0..layout.0).map(|token| format!("token {token}"));
        let leans = (0..texts.typical.len() / 2).map(|output| format!("(lean {output})"));
        let names = tokens.chain([ABSENT, "(text)", "(is absent)"].map(String::from)).chain(leans);
        let schema = Schema { most_tokens: Some(layout.0), ..Schema::table(names.collect()) };
        limits.check_data(self.rows.len() as u64, schema.size() as u64)?;
        let row = |&number: &usize| {
            let mut row = vec![0.0; schema.size()];
            texts.rows[number].words().for_each(|(_, tokens)| row[tokens.clone()].fill(1.0));
            row[layout.number()] = number as f32;
            row
        };
        let rows = Matrix::from_rows(schema.size(), self.row_numbers.iter().map(row)).into();
        let ids = texts.ids.as_ref().map(|ids| self.row_numbers.iter().map(|&number| ids[number].clone()).collect());
        Ok(Self { schema, rows, ids, texts: Some(texts.clone()), ..self })
    }

    pub(crate) fn text_of(&self, sample: &[f32]) -> Option<&Text> {
        self.texts.as_ref()?.rows.get(sample[TextLayout(self.schema.most_tokens?).number()] as usize)
    }
}

impl Text {
    /// As a table with a column for each word, and one for what is absent if the `sample` has that.
    pub fn outline(&self, sample: &[f32]) -> Outline {
        let layout = TextLayout(self.room);
        let absent = (sample[layout.absent()] > 0.0).then(|| (ABSENT.to_owned(), layout.absent()..layout.absent() + 1));
        let (names, sources): (Vec<_>, Vec<_>) = self.words().cloned().chain(absent).unzip();
        Outline { schema: Schema::table(names), has_values: vec![false; sources.len()], sources }
    }
}
