//! A table of words, for a terminal, a report or the page.

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
    /// Running text, set to the left.
    Prose,
}

impl Tone {
    /// Its class in a style sheet.
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Prose => "prose",
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    pub tone: Tone,
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, tone: Tone::Plain }
    }
}

pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new<C: Into<Cell>>(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = C>>,
    ) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect(),
        }
    }

    /// For a terminal. With `stars`, a good cell gets one.
    pub fn lines(&self, stars: bool) -> Vec<String> {
        let written = |(column, cell): (usize, &Cell)| match (stars && column > 0, cell.tone) {
            (false, _) => cell.text.clone(),
            (true, Tone::Good) => format!("{}*", cell.text),
            (true, _) => format!("{} ", cell.text),
        };
        let rows = self.rows.iter().map(|row| row.iter().enumerate().map(written).collect());
        aligned(&[self.header.clone()].into_iter().chain(rows).collect::<Vec<_>>())
    }
}

/// Columns padded to one width: the first to the left, the others to the right.
pub(crate) fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let cell = |(column, cell): (usize, &String)| {
        if column == 0 { format!("  {cell:<0$}", width(0)) } else { format!("  {cell:>0$}", width(column)) }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()).collect()
}
