//! What the controls may hold, and how they are made to agree.

use super::controls::{
    CONTRAST, DRAGGED, FROM_FILE, amount, chooses_cnn, draws_points, hold, is_painted, list, pair, pretrained, reset,
    shapes_network, show_slider_values, text,
};
use super::{drawing, painting, toward};
use crate::settings::{Field, Meaning, Method, Threshold};
use crate::web::page::browser::dom;
use crate::web::page::browser::dom::Done;

/// Sets a control to a value from outside, or to its default if it cannot hold that. True if it can.
pub(crate) fn try_set(id: &str, value: &str) -> bool {
    // A table's columns are not known before it is read.
    if matches!(id, "label" | "id") && !value.is_empty() && value != super::request::NO_LABEL {
        drop(dom::set_options(id, [value]));
    }
    dom::set_value(id, value);
    let is_valid = match id {
        "point" | "baseline-point" | "via-point" | "turn" => value.is_empty() || pair(id).is_some(),
        "paint" => painting::dots().is_some(),
        "drawing" => drawing::strokes().is_some(),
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

/// Makes the controls agree with each other, and hides or disables those that are left without a meaning.
pub(crate) fn settle() -> Done {
    for (source, baseline, option) in
        [("baseline-file", FROM_FILE, "file-option"), ("baseline-point", DRAGGED, "dragged-option")]
    {
        match (text(source).is_some(), dom::value("baseline") == baseline) {
            (true, _) => dom::set_value("baseline", baseline),
            (false, true) => reset(&["baseline"]),
            (false, false) => {}
        }
        dom::show(option, text(source).is_some())?;
    }
    let has_baseline = Method::read(&dom::value("method")).is_ok_and(|method| method.takes_baseline());
    dom::set_flag("baseline", "disabled", !has_baseline)?;
    if let Some([_, name, default]) = amount() {
        dom::set_text("amount-name", name);
        dom::element("amount").set_attribute("placeholder", default)?;
    }
    toward::show(has_baseline && ["baseline", "versus"].into_iter().any(|id| dom::value(id) == CONTRAST))?;
    for (id, applies) in [
        ("amount-control", has_baseline && amount().is_some()),
        ("order-control", dom::value("method") == "path"),
        ("model-options", text("model").is_some()),
        ("network-options", shapes_network()),
        ("noise-control", draws_points()),
        ("cnn-control", chooses_cnn()),
        ("pretrained-note", pretrained().is_some()),
        ("seed-control", pretrained().is_none()),
        ("expect-control", text("model").is_some()),
        ("paint-tools", is_painted()),
    ] {
        dom::show(id, applies)?;
    }
    show_slider_values();
    Ok(())
}

/// Offers only the options that suit a table, or only those that suit images. Gives the lists whose choice does not.
pub(crate) fn offer_for(has_columns: bool) -> Vec<&'static str> {
    for option in dom::all("[data-for]") {
        let is_unfit = (option.get_attribute("data-for").as_deref() == Some("tables")) != has_columns;
        // Safari shows a hidden option.
        ["hidden", "disabled"].into_iter().for_each(|flag| drop(option.toggle_attribute_with_force(flag, is_unfit)));
    }
    let has_unfit = |id: &&str| !dom::all(&format!("#{id} [data-for][disabled]:checked")).is_empty();
    ["baseline", toward::PARTS[0], "metric"].into_iter().filter(has_unfit).collect()
}
