//! Whom each control belongs to. A data set's and a model's settings come and go with them.

use std::collections::BTreeMap;

use super::{controls, dom};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    /// The data set. It starts from the default.
    Data,
    /// The data set too, but one that is shown for the first time starts from the value at hand.
    DataFromLast,
    /// The model: a file, or the network that is trained on one data set.
    Model,
    /// The view, which stays as it is for other data and another model.
    View,
    /// The place where the page is shown. It lasts through a lesson too.
    Host,
}

/// Every control that is a key of a link, in the link's order. The list `model` belongs to the data set.
const OWNERS: [(Owner, &[&str]); 10] = [
    (Owner::View, &["dataset"]),
    (Owner::DataFromLast, &["seed", "noise", "cnn", "layers", "width", "activation", "metric"]),
    (Owner::Data, &["paint", "no-header", "label", "id", "ignore", "category", "missing", "missing-codes"]),
    (Owner::Data, &["decimal", "resize", "pixel-max", "exif-orientation"]),
    (Owner::Model, &["mean", "std", "group", "output", "threshold"]),
    (Owner::Data, &["row", "point", "baseline-point", "via-point", "order", "target", "against", "fix"]),
    (Owner::View, &["baseline", "amount", "snap", "method", "score", "steps", "gamma", "tolerance", "count"]),
    (Owner::Data, &["toward", "versus", "pixel", "play", "frame", "compare"]),
    (Owner::View, &["brush", "view", "turn", "boundary", "regions", "walk", "chart", "truth"]),
    (Owner::Host, &["hide", "theme"]),
];

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    OWNERS.into_iter().flat_map(|(_, ids)| ids).copied()
}

impl Owner {
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        OWNERS.into_iter().filter(move |(owner, _)| *owner == self).flat_map(|(_, ids)| ids).copied()
    }

    fn values(self) -> Values {
        self.keys().map(|id| (id, dom::value(id))).collect()
    }

    fn reset(self) {
        self.keys().for_each(|id| controls::reset(&[id]));
    }
}

type Values = Vec<(&'static str, String)>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Model {
    File(String),
    TrainedOn(String),
}

/// The settings of the data sets and the models that have been shown.
#[derive(Default)]
pub(super) struct Store {
    /// Whose settings the controls hold. The lists cannot tell, since they change first.
    data: String,
    /// Empty for a network that is trained here.
    model: String,
    /// Each with its model.
    of_data: BTreeMap<String, (String, Values)>,
    of_models: BTreeMap<Model, Values>,
    /// While a model that was opened alone has given no result, and may be for data still to come: the one before it.
    displaced: Option<String>,
}

impl Store {
    fn chosen_model(&self) -> Model {
        if self.model.is_empty() { Model::TrainedOn(self.data.clone()) } else { Model::File(self.model.clone()) }
    }

    /// Before the controls are given to others.
    pub fn put_away(&mut self) {
        let values = [Owner::Data.values(), Owner::DataFromLast.values()].concat();
        self.of_data.insert(self.data.clone(), (self.model.clone(), values));
        self.of_models.insert(self.chosen_model(), Owner::Model.values());
    }

    /// After a link has set every control.
    pub fn follow_lists(&mut self) {
        (self.data, self.model, self.displaced) = (dom::value("dataset"), dom::value("model"), None);
    }

    /// Gives the controls to the data set that its list shows, and to `model` or else to that set's own.
    ///
    /// The user's own data, when first shown, takes `spare`: a second table is mostly meant for the same model.
    pub fn choose(&mut self, model: Option<String>, spare: Option<String>) {
        self.put_away();
        let data = dom::value("dataset");
        let kept = self.of_data.get(&data);
        if data != self.data {
            Owner::Data.reset();
            kept.into_iter().for_each(|(_, values)| restore(values));
        }
        let model = model.or(kept.map(|(model, _)| model.clone())).or(spare.filter(|_| controls::own_data().is_some()));
        dom::set_value("model", &model.unwrap_or_default());
        self.follow_lists();
        Owner::Model.reset();
        self.of_models.get(&self.chosen_model()).into_iter().for_each(restore);
    }

    /// As [`Self::choose`], for files that have just been opened.
    pub fn open(&mut self, has_data: bool, model: Option<String>, spare: Option<String>) {
        let (left, before, displaced) = (self.data.clone(), self.model.clone(), self.displaced.take());
        match (has_data, model, displaced) {
            (true, None, Some(displaced)) if left != dom::value("dataset") => {
                self.choose(Some(before), None);
                self.of_data.entry(left).and_modify(|(model, _)| *model = displaced);
            }
            (_, model, displaced) => {
                let is_alone = !has_data && model.is_some();
                self.choose(model, spare);
                self.displaced = displaced.or(is_alone.then_some(before)).filter(|_| !has_data);
            }
        }
    }

    /// The model has given a result, so it is this data set's.
    pub fn confirm_model(&mut self) {
        self.displaced = None;
    }

    /// Drops the settings of a model whose file is replaced, and gives those that were not the default.
    pub fn forget_model(&mut self, name: &str) -> Values {
        self.put_away();
        if self.model == name {
            Owner::Model.reset();
        }
        let values = self.of_models.remove(&Model::File(name.into())).unwrap_or_default();
        values.into_iter().filter(|(id, value)| *value != dom::default_value(id)).collect()
    }
}

fn restore(values: &Values) {
    for (id, value) in values {
        controls::try_set(id, value);
    }
}
