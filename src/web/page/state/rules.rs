//! What the controls may hold, and how they are made to agree.

use super::controls::{DRAGGED, FROM_FILE, hold, list, pair, reset, text};
use super::{drawing, painting, toward};
use crate::settings::{Field, Threshold};
use crate::web::page::browser::dom;

/// Sets a control to a value from outside, or to its default if it cannot hold that. True if it can.
pub(crate) fn try_set(id: &str, value: &str) -> bool {
    // A table's columns are not known before it is read.
    if matches!(id, "label" | "id" | "guess") && !value.is_empty() && value != super::request::NO_LABEL {
        drop(dom::set_options(id, [value]));
    }
    dom::set_value(id, value);
    let is_valid = match id {
        "point" | "baseline-point" | "via-point" | "turn" => value.is_empty() || pair(id).is_some(),
        "paint" => painting::dots().is_some(),
        "drawing" | "retouch" => drawing::strokes_in(id).is_some(),
        "toward" => toward::split(),
        "threshold" => value.is_empty() || Threshold(&mut None, &mut None).set(&[value]).is_ok(),
        "frame" => value.parse::<usize>().is_ok(),
        "compare" => value.is_empty() || super::question::Question::asked().is_some(),
        "hide" => list(id).iter().all(|name| super::embed::parts().contains(name)),
        _ => return hold(id, value),
    };
    if !is_valid {
        reset(&[id]);
    }
    is_valid
}

/// Makes the controls that show one thing agree with each other.
pub(crate) fn settle() {
    toward::split();
    for (source, baseline) in [("baseline-file", FROM_FILE), ("baseline-point", DRAGGED)] {
        match (text(source).is_some(), dom::value("baseline") == baseline) {
            (true, _) => dom::set_value("baseline", baseline),
            (false, true) => reset(&["baseline"]),
            (false, false) => {}
        }
    }
}

/// The lists whose choice does not suit the data.
pub(crate) fn unfit() -> Vec<&'static str> {
    let has_unfit = |id: &&str| !dom::all(&format!("#{id} [data-for][disabled]:checked")).is_empty();
    ["baseline", toward::PARTS[0], "metric"].into_iter().filter(has_unfit).collect()
}
