//! The worker's answers that the page holds.

use crate::message::Note;
use crate::results::{Columns, DataRows, FeatureValues, Map, Output, Prediction, Results, Sketch};
use crate::settings::Request;

/// In the order in which they are met.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Need {
    Columns,
    Map,
    /// Another explanation on the map that is held.
    Sample,
    /// The row on the map, with the user's changes.
    Changed,
    /// An image's explanation from a second baseline.
    Versus,
    /// A pixel's values in each class.
    Values,
    /// All rows of the cohort, with their true reasons.
    Truth,
    Answer,
}

/// The worker's answers, each with the request that it answers.
#[derive(Default)]
pub(crate) struct Answers {
    pub map: Option<Box<Map>>,
    /// `None` while the map is shown only until the next one comes.
    pub map_request: Option<Request>,
    /// Whether the sample or its baseline lies off the map.
    pub is_out_of_frame: bool,
    pub others: Vec<(Need, Request, Output)>,
    /// The part of a comparison that is finished.
    pub answer_so_far: Option<Output>,
    /// The data and the model that the map is of.
    pub setup: Option<Request>,
    /// An image's class and then a rough map, while its first explanation is being made.
    pub early: Option<(Prediction, Option<Sketch>)>,
    /// It stays until the next one comes, so that nothing flickers while a slider moves.
    pub changed: Option<(Request, Box<Results>)>,
    pub notes: Vec<Note>,
    /// The painting that the worker has.
    pub painting: String,
}

impl Answers {
    /// Drops the map and all that is about its rows, unless it `is_kept`.
    pub fn keep_map_if(&mut self, is_kept: impl FnOnce(&Request) -> bool) {
        if self.setup.take_if(|setup| !is_kept(setup)).is_some() {
            self.others.retain(|other| other.0 == Need::Columns);
            (self.map, self.map_request, self.changed, self.is_out_of_frame) = (None, None, None, false);
        }
    }

    /// The explanation of the row as it is.
    pub fn original(&self) -> Option<&Results> {
        self.map.as_ref()?.results.as_ref()
    }

    /// The explanation of the row with the user's changes, if there are any.
    pub fn shown(&self) -> Option<&Results> {
        self.changed.as_ref().map(|(_, results)| &**results).or(self.original())
    }

    fn output(&self, need: Need) -> Option<&Output> {
        self.others.iter().find(|other| other.0 == need).map(|other| &other.2)
    }

    pub fn columns(&self) -> Option<&Columns> {
        if let Some(Output::Columns(columns)) = self.output(Need::Columns) { Some(columns) } else { None }
    }

    pub fn truth(&self) -> Option<&DataRows> {
        if let Some(Output::Data(rows)) = self.output(Need::Truth) { Some(rows) } else { None }
    }

    pub fn versus(&self) -> Option<&Results> {
        if let Some(Output::Explanations(results)) = self.output(Need::Versus) { Some(results) } else { None }
    }

    pub fn values(&self) -> Option<&FeatureValues> {
        if let Some(Output::Values(values)) = self.output(Need::Values) { Some(values) } else { None }
    }

    pub fn answer(&self) -> Option<&Output> {
        self.output(Need::Answer).or(self.answer_so_far.as_ref())
    }

    /// Drops what is held for a need unless it answers this request. True if the request is still to be run.
    pub fn lacks(&mut self, need: Need, request: Option<&Request>) -> bool {
        self.others.retain(|other| other.0 != need || Some(&other.1) == request);
        request.is_some() && self.output(need).is_none()
    }
}
