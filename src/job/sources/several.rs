//! A model whose outputs do not compete: several labels, each a yes or no, or several quantities. One is explained at a time.

use super::fitting::logits_of;
use crate::data::Dataset;
use crate::error::{Result, bail, ensure, fault};
use crate::head::absence_of;
use crate::model::{AnyClassifier, AnyModel};
use crate::numeric::{argmax, logit};
use crate::random::subset;
use crate::settings::{Request, Setting, TARGET, THRESHOLD};
use crate::words::{find_name, names, quoted};

pub(crate) struct Several {
    pub names: Vec<String>,
    /// It has all outputs.
    pub network: AnyClassifier,
    /// One for each label. Quantities have none.
    pub thresholds: Vec<f64>,
}

impl Several {
    /// With the output to begin with: the target or, without one, the label with a boundary that is most often the likeliest.
    pub(super) fn new(request: &Request, model: &AnyModel, data: &Dataset, are_labels: bool) -> Result<(Self, usize)> {
        let (count, noun) = (model.network.outputs(), if are_labels { "label" } else { "output" });
        let of_data = data.joint.as_ref().map(|joint| joint.names.clone());
        let are_telling =
            |names: &Vec<String>| names.len() == count && names.iter().any(|name| name.parse::<f64>().is_err());
        let names = model.classes.clone().filter(are_telling).or(of_data.filter(are_telling));
        let names = names.unwrap_or_else(|| (0..count).map(|place| format!("{noun} {place}")).collect());
        let mut several = Self { names, network: model.network.clone(), thresholds: Vec::new() };
        if are_labels {
            several.thresholds = several.thresholds_in(request)?;
        }
        let first = match request.task.target() {
            Some(target) => several.find(target, TARGET)?,
            None if are_labels => {
                let rows = subset(0, data.rows.len(), (2_000_000_000 / model.network.cost()).clamp(2, 256));
                let mut wins = vec![0; count];
                let logits = logits_of(model, data, &rows)?;
                logits.rows().for_each(|logits| wins[argmax(logits)] += 1);
                let has_boundary = |label: usize| {
                    let is_above = |z: f32| f64::from(z) > logit(several.thresholds[label]);
                    logits.column(label).any(is_above) && !logits.column(label).all(is_above)
                };
                (0..count).rev().max_by_key(|&label| (has_boundary(label), wins[label])).unwrap_or(0)
            }
            None => return Err(several.asks_for_target()),
        };
        Ok((several, first))
    }

    pub fn are_labels(&self) -> bool {
        !self.thresholds.is_empty()
    }

    pub fn asks_for_target(&self) -> crate::Error {
        let what = if self.are_labels() { "labels" } else { "quantities" };
        fault!(
            Output,
            [format!("the model has several {what} ({}), and this takes one at a time", names(&self.names))],
            ["Name one, as with ", TARGET.is(&self.names[0])]
        )
    }

    /// By its name, or by its place from 0.
    pub fn find(&self, name: &str, setting: Setting) -> Result<usize> {
        let found = find_name(&self.names, name).or(name.trim().parse().ok().filter(|&place| place < self.names.len()));
        found.ok_or_else(|| {
            fault!(Data, "the model has no output {}; it has {}", quoted(name), names(&self.names)).blaming(setting)
        })
    }

    /// One number holds for all labels, and `a=0.2,b=0.4` for those that it names.
    fn thresholds_in(&self, request: &Request) -> Result<Vec<f64>> {
        let mut thresholds =
            vec![request.threshold.filter(|_| request.threshold_class.is_none()).unwrap_or(0.5); self.names.len()];
        if let (Some(all_but_last), Some(last)) = (&request.threshold_class, request.threshold) {
            let (list, mut name) = (format!("{all_but_last}={last}"), String::new());
            for item in list.split(',') {
                // A name may hold a comma.
                name += item;
                match name.rsplit_once('=').map(|(name, value)| (name, value.trim().parse::<f64>())) {
                    Some((own, Ok(value))) => {
                        match find_name(&Vec::from_iter(self.names.iter().map(|name| absence_of(name))), own) {
                            Some(label) if find_name(&self.names, own).is_none() => thresholds[label] = 1.0 - value,
                            _ => thresholds[self.find(own, THRESHOLD)?] = value,
                        }
                    }
                    Some(_) => bail!(
                        Settings,
                        [THRESHOLD.place(), format!(": {} needs a probability after its name", quoted(&name))]
                    ),
                    None => {
                        name.push(',');
                        continue;
                    }
                }
                name.clear();
            }
        }
        ensure!(
            thresholds.iter().all(|&own| own > 0.0 && own < 1.0),
            Settings,
            [THRESHOLD, " must lie between 0 and 1"]
        );
        Ok(thresholds)
    }
}
