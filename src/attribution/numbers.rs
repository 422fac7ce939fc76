//! The attributions of some rows from one kind of baseline, as arrays.

use super::explanation::{Attribution, Counterfactual, PathPoint, Reference};

/// An array with a line for each row. It stays empty until one is set, and the others then hold NaN.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines<T = f32> {
    width: usize,
    values: Vec<T>,
}

impl<T: Copy + From<f32>> Lines<T> {
    pub fn get(&self, row: usize) -> &[T] {
        &self.values[row * self.width..][..self.width]
    }

    /// Sets one of this many `rows`, and gives it.
    pub fn set(&mut self, row: usize, rows: usize, values: impl ExactSizeIterator<Item = T>) -> &mut [T] {
        if self.width == 0 {
            *self = Self { width: values.len(), values: vec![f32::NAN.into(); rows * values.len()] };
        }
        let line = &mut self.values[row * self.width..][..self.width];
        line.iter_mut().zip(values).for_each(|(place, value)| *place = value);
        line
    }
}

/// What few runs ask for, and what is not a number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    /// Its point and its shares are in the arrays.
    pub reference: Option<Reference>,
    pub path: Vec<PathPoint>,
    pub counterfactuals: Vec<Counterfactual>,
}

/// Declares [`Measures`] and [`Numbers`] from the fields that they share with an [`Attribution`], and converts both ways.
macro_rules! numbers {
    (measures { $($measure:ident: $Type:ty),* } arrays { $($array:ident),* }) => {
        /// An attribution's single numbers.
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct Measures {
            $(pub $measure: $Type,)*
        }

        #[derive(Clone, Debug, Default)]
        pub(crate) struct Numbers {
            /// `None` for a row that has no numbers.
            pub measures: Vec<Option<Measures>>,
            $(pub $array: Lines,)*
            pub reference: Lines,
            pub shares: Lines,
            extras: Vec<Option<Box<Extras>>>,
        }

        impl Numbers {
            pub fn row(&self, row: usize) -> Option<Box<Attribution>> {
                let Measures { $($measure),* } = (*self.measures.get(row)?)?;
                let Extras { reference, path, counterfactuals: mut alternatives } = self.extras(row).cloned().unwrap_or_default();
                let counterfactual = alternatives.first().is_some_and(|own| !own.falls_short).then(|| alternatives.remove(0));
                let [point, shares] = [&self.reference, &self.shares].map(|lines| lines.get(row).to_vec());
                let reference = reference.map(|own| Reference { point, shares, ..own });
                let (reading, nearest) = (None, None);
                $(let $array = self.$array.get(row).to_vec();)*
                Some(Box::new(Attribution { $($measure,)* $($array,)* reference, path, counterfactual, alternatives, reading, nearest }))
            }

            pub fn set_row(&mut self, row: usize, from: &Attribution) {
                self.measures[row] = Some(Measures { $($measure: from.$measure),* });
                $(self.$array.set(row, self.measures.len(), from.$array.iter().copied());)*
                self.set_extras(row, from.reference.clone(), from.path.clone());
            }
        }
    };
}

numbers! {
    measures {
        target: usize, against: usize, score: f64, baseline_score: f64, completeness_gap: f64, distance: f64,
        crossings: usize, angle: Option<f64>, negative_share: f64, remoteness: Option<f64>, far_from_data: bool,
        exact: bool, nodes: usize
    }
    arrays { baseline, delta, cumulated_gradients, attributions, column_attributions, opposing, column_opposing }
}

impl Numbers {
    pub fn new(rows: usize) -> Self {
        Self { measures: vec![None; rows], ..Self::default() }
    }

    pub fn extras(&self, row: usize) -> Option<&Extras> {
        self.extras.get(row)?.as_deref()
    }

    pub(super) fn extras_mut(&mut self, row: usize) -> &mut Extras {
        self.extras.resize(self.measures.len(), None);
        self.extras[row].get_or_insert_default()
    }

    pub(super) fn set_extras(&mut self, row: usize, reference: Option<Reference>, path: Vec<PathPoint>) {
        if let Some(mut own) = reference {
            self.reference.set(row, self.measures.len(), std::mem::take(&mut own.point).into_iter());
            self.shares.set(row, self.measures.len(), std::mem::take(&mut own.shares).into_iter());
            self.extras_mut(row).reference = Some(own);
        }
        if !path.is_empty() {
            self.extras_mut(row).path = path;
        }
    }

    /// Fills in the sums by column or by region.
    pub fn sum_by(&mut self, sums: impl Fn(&[f32]) -> Vec<f32>) {
        let rows = self.measures.len();
        for row in (0..rows).filter(|&row| self.measures[row].is_some()) {
            for (from, to) in
                [(&self.attributions, &mut self.column_attributions), (&self.opposing, &mut self.column_opposing)]
            {
                if from.width > 0 {
                    to.set(row, rows, sums(from.get(row)).into_iter());
                }
            }
        }
    }

    /// Drops all but the attributions, where an image's other arrays are each as large.
    pub(super) fn drop_factors(&mut self) {
        (self.baseline, self.delta, self.cumulated_gradients) = Default::default();
    }
}
