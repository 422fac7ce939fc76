//! Whom each control belongs to. A data set's and a model's settings come and go with them.

use std::collections::BTreeMap;

use super::controls;
use super::rules::try_set;
use crate::message::Mention;
use crate::settings::{self, DATA, ExplainTask, MODEL, Request, THRESHOLD, Task};
use crate::web::page::browser::dom;

/// How long a control keeps its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeper {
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

/// The keys of a link that are no setting of a request, and the few settings that the page keeps otherwise than they
/// are declared. The list `model` belongs to the data set.
const OWN_KEYS: [(Keeper, &[&str]); 5] = [
    (Keeper::View, &["dataset"]),
    (Keeper::DataFromLast, &["seed", "noise", "cnn", "layers", "width", "activation", "metric"]),
    (
        Keeper::Data,
        &[
            "paint",
            "row",
            "versus",
            "pixel",
            "play",
            "frame",
            "compare",
            "drawing",
            "morph",
            "baseline-file",
            "view",
            "what-if",
            "canvas",
            "retouch",
            "guess",
        ],
    ),
    (Keeper::View, &["amount", "snap", "brush", "turn", "boundary", "regions", "walk", "chart", "truth", "quiz"]),
    (Keeper::Host, &["hide", "theme"]),
];

thread_local! {
    /// Those, and each setting for which `index.html` has a control.
    static KEYS: Vec<(Keeper, &'static str)> = {
        let mut keys: Vec<_> = OWN_KEYS.into_iter().flat_map(|(keeper, ids)| ids.iter().map(move |&id| (keeper, id))).collect();
        Request::new("", Task::Explain(ExplainTask::default())).visit(&mut |setting, _| {
            let is_file = [DATA.name, MODEL.name].contains(&setting.name);
            if !is_file && dom::control(setting.name).is_some() && keys.iter().all(|&(_, id)| id != setting.name) {
                keys.push((setting.owner.into(), setting.name));
            }
        });
        keys
    };
}

impl From<settings::Owner> for Keeper {
    fn from(owner: settings::Owner) -> Self {
        match owner {
            settings::Owner::Data => Self::Data,
            settings::Owner::Model => Self::Model,
            settings::Owner::View => Self::View,
        }
    }
}

pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    KEYS.with(Vec::clone).into_iter().map(|(_, id)| id)
}

/// The control of a link that an error blames, if resetting it may help. How the files are read is never reset.
pub(crate) fn to_blame(mentions: &[Mention]) -> Option<&'static str> {
    let mut of_task = vec![THRESHOLD.name];
    Task::Explain(ExplainTask::default()).visit(&mut |setting, _| of_task.push(setting.name));
    let suspects = mentions.iter().filter_map(|mention| of_task.iter().find(|&&name| name == mention.setting));
    let mut ids = suspects.flat_map(|&name| match name {
        "rows" => vec!["row"],
        "baseline" => vec!["amount", name],
        _ => vec![name],
    });
    ids.find(|id| dom::control(id).is_some() && !controls::is_default(id))
}

impl Keeper {
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        KEYS.with(Vec::clone).into_iter().filter(move |(keeper, _)| *keeper == self).map(|(_, id)| id)
    }

    pub fn keeps(self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    fn values(self) -> Values {
        self.keys().map(|id| (id, dom::value(id))).collect()
    }

    fn reset(self) {
        self.keys().for_each(|id| controls::reset(&[id]));
    }
}

type Values = Vec<(&'static str, String)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ModelKey {
    File(String),
    /// With the label column.
    TrainedOn(String, String),
}

/// The settings of the data sets and the models that have been shown.
#[derive(Clone, Default)]
pub(crate) struct Store {
    /// Whose settings the controls hold. The lists cannot tell, since they change first.
    data: String,
    label: String,
    /// Empty for a network that is trained here.
    model: String,
    /// For each data set: its model, and its settings.
    of_data: BTreeMap<String, (String, Values)>,
    of_models: BTreeMap<ModelKey, Values>,
    /// While a model that was opened alone has given no result, and may be for data still to come: the one before it.
    displaced: Option<String>,
}

impl Store {
    fn chosen_model(&self) -> ModelKey {
        match self.model.as_str() {
            "" => ModelKey::TrainedOn(self.data.clone(), self.label.clone()),
            file => ModelKey::File(file.into()),
        }
    }

    /// Stores the controls' values, before other data or another model takes the controls over.
    pub fn put_away(&mut self) {
        let values = [Keeper::Data.values(), Keeper::DataFromLast.values()].concat();
        self.of_data.insert(self.data.clone(), (self.model.clone(), values));
        self.of_models.insert(self.chosen_model(), Keeper::Model.values());
    }

    /// After a link has set every control.
    pub fn follow_lists(&mut self) {
        [self.data, self.label, self.model] = ["dataset", "label", "model"].map(dom::value);
        self.displaced = None;
    }

    /// Gives the controls to the data set that its list shows, and to `model` or else to that set's own.
    ///
    /// The user's own data, when first shown, takes `spare`: a second table is mostly meant for the same model.
    pub fn choose(&mut self, model: Option<String>, spare: Option<String>) {
        self.put_away();
        let data = dom::value("dataset");
        let kept = self.of_data.get(&data);
        if data != self.data {
            Keeper::Data.reset();
            kept.into_iter().for_each(|(_, values)| restore(values));
        }
        let model = model.or(kept.map(|(model, _)| model.clone())).or(spare.filter(|_| controls::own_data().is_some()));
        dom::set_value("model", &model.unwrap_or_default());
        self.follow_lists();
        Keeper::Model.reset();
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

    /// Whether the model was opened alone, and may be for data still to come.
    pub fn is_model_unproven(&self) -> bool {
        self.displaced.is_some()
    }

    /// The model has given a result, so it is this data set's.
    pub fn confirm_model(&mut self) {
        self.displaced = None;
    }

    /// Drops the settings of a model whose file is replaced, and gives those that were not the default.
    pub fn forget_model(&mut self, name: &str) -> Values {
        self.put_away();
        if self.model == name {
            Keeper::Model.reset();
        }
        let values = self.of_models.remove(&ModelKey::File(name.into())).unwrap_or_default();
        values.into_iter().filter(|(id, value)| *value != dom::default_value(id)).collect()
    }
}

fn restore(values: &Values) {
    for (id, value) in values {
        try_set(id, value);
    }
}
