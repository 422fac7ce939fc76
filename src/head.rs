//! What the model's outputs mean. No `match` here has a catch-all arm, so the compiler lists what a new head has to say.

use serde::{Deserialize, Serialize};

use crate::data::find_class;
use crate::error::{Result, fault};
use crate::settings::{Request, Setting, THRESHOLD};
use crate::words::{self, find_name, names, quoted};

/// The search and the methods see any head as the logits of competing classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Head {
    /// The likeliest is predicted or, with a threshold, `class` wherever its probability is above that.
    Classes { threshold: Option<f64>, class: usize },
    /// A regression's one output. Its two classes are the sides of the threshold, or of its mean.
    Quantity {
        threshold: Option<f64>,
        #[serde(skip)]
        scale: OutputScale,
    },
    /// Each output is a yes or no. The classes are the labels and then their absences, and each row is about one pair.
    Labels,
}

/// The class that a label is set against.
pub(crate) fn absence_of(label: &str) -> String {
    format!("no {label}")
}

/// A quantity is `centre + unit · logit`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct OutputScale {
    pub centre: f64,
    pub unit: f64,
}

impl OutputScale {
    pub fn output(self, logit: f64) -> f64 {
        self.centre + self.unit * logit
    }
}

/// The words that differ from one head to the next.
pub(crate) struct HeadWords {
    /// The heading of an accuracy.
    pub right: &'static str,
    /// What a row is whose prediction is not its label.
    pub wrong: &'static str,
}

impl Default for Head {
    fn default() -> Self {
        Self::Classes { threshold: None, class: 1 }
    }
}

/// The class that a setting names.
pub(crate) fn class_named(classes: &[String], name: Option<&str>, flag: Setting) -> Result<Option<usize>> {
    let unknown = |name: &str| {
        fault!(Data, "there is no class {}; the classes are {}", quoted(name), names(classes)).blaming(flag)
    };
    // Sentences call a class that has only a number "class 0".
    let as_shown = |name: &str| find_name(&Vec::from_iter(classes.iter().map(|class| words::class(class))), name);
    let find = |name: &str| find_class(classes, name).or_else(|| as_shown(name.trim_matches(['"', '“', '”'])));
    name.map(|name| find(name).ok_or_else(|| unknown(name))).transpose()
}

impl Head {
    /// The one that a request states. It knows no scale.
    pub fn of(request: &Request, classes: &[String]) -> Result<Self> {
        let (threshold, class) = (request.threshold, request.threshold_class.as_deref());
        Ok(match request.model.regression {
            true => Self::Quantity { threshold, scale: OutputScale::default() },
            false => Self::Classes { threshold, class: class_named(classes, class, THRESHOLD)?.unwrap_or(1) },
        })
    }

    /// The threshold as the user gave it.
    pub fn threshold(self) -> Option<f64> {
        match self {
            Self::Classes { threshold, .. } | Self::Quantity { threshold, .. } => threshold,
            Self::Labels => None,
        }
    }

    /// That of one label alone.
    pub fn of_label(threshold: f64) -> Self {
        Self::Classes { threshold: (threshold != 0.5).then_some(threshold), class: 1 }
    }

    /// The class that lies above that.
    pub fn threshold_class(self) -> usize {
        match self {
            Self::Classes { class, .. } => class,
            Self::Quantity { .. } | Self::Labels => 1,
        }
    }

    /// The probability above which the second of two classes is predicted, if that is not a half.
    pub fn second_threshold(self) -> Option<f64> {
        match self {
            Self::Classes { threshold, class } => threshold.map(|own| if class == 0 { 1.0 - own } else { own }),
            Self::Quantity { .. } | Self::Labels => None,
        }
    }

    /// What turns logits back into the output, if they only stand in for it.
    pub fn scale(self) -> Option<OutputScale> {
        match self {
            Self::Classes { .. } | Self::Labels => None,
            Self::Quantity { scale, .. } => Some(scale),
        }
    }

    /// Whether its logits give probabilities that mean something.
    pub fn has_probabilities(self) -> bool {
        self.scale().is_none()
    }

    /// Whether its boundary means something.
    pub fn has_boundary(self) -> bool {
        match self {
            Self::Classes { .. } | Self::Labels => true,
            Self::Quantity { threshold, .. } => threshold.is_some(),
        }
    }

    /// The class that positive attributions always point to, if the rows have no say in that.
    pub fn fixed_target(self) -> Option<usize> {
        match self {
            Self::Classes { .. } | Self::Labels => None,
            Self::Quantity { .. } => Some(1),
        }
    }

    /// Whether the attributions should be positive, so that a negative one or a crossing of the boundary is worth telling.
    pub fn has_one_right_sign(self) -> bool {
        self.fixed_target().is_none() && self != Self::Labels
    }

    pub fn words(self) -> HeadWords {
        match self {
            Self::Classes { .. } | Self::Labels => HeadWords { right: "Right", wrong: "misclassified" },
            Self::Quantity { .. } => HeadWords { right: "On the label's side", wrong: "predicted on the other side" },
        }
    }

    /// What an attribution of this sign argues for, where `class` is the one that it points to.
    pub fn aim(self, is_positive: bool, class: &str) -> String {
        match self {
            Self::Classes { .. } | Self::Labels => words::class(class),
            Self::Quantity { .. } => format!("a {} prediction", if is_positive { "higher" } else { "lower" }),
        }
    }

    /// What a positive attribution does, for the class or classes that `class` names.
    pub fn push(self, class: &str) -> String {
        match self {
            Self::Classes { .. } | Self::Labels => format!("pushes toward {class}"),
            Self::Quantity { .. } => "raises the prediction".into(),
        }
    }

    /// What attributions are of, to follow that word.
    pub fn direction(self, class: &str) -> String {
        match self {
            Self::Classes { .. } | Self::Labels => format!("toward {class}"),
            Self::Quantity { .. } => "to the prediction".into(),
        }
    }

    /// How rows get their classes.
    pub fn rule(self, classes: &[String]) -> String {
        match self {
            Self::Classes { threshold: Some(threshold), class } => {
                let [named, other] = [class, usize::from(class == 0)].map(|class| words::class(&classes[class]));
                format!(
                    "A row is called {named} if its probability of {named} is above {threshold}, and {other} otherwise."
                )
            }
            Self::Classes { .. } if classes.len() == 2 => {
                "The threshold between the two classes was a probability of 0.5.".into()
            }
            Self::Classes { .. } => "Each row was called by its most probable class.".into(),
            Self::Quantity { threshold: Some(threshold), .. } => {
                format!("The boundary lies where the prediction is {threshold}.")
            }
            Self::Labels => "Each label was called by its own threshold.".into(),
            Self::Quantity { .. } => "Rows were divided into classes at the mean prediction.".into(),
        }
    }
}
