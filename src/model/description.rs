//! What footpoint makes of a model, in words.

use super::{Classifier, Model, Origin, Piecewise};
use crate::data::{Column, IntakeColumn};
use crate::error::Result;
use crate::model::Declared;
use crate::words::{self, counted, names, quoted};

const MOST_COLUMNS: usize = 100;

/// Labelled lines.
pub(crate) fn describe(model: &Model) -> Result<Vec<(&'static str, String)>> {
    let (network, mut lines) = (&model.network, Vec::new());
    let (classes, mut is_regression) = (network.classes(), false);
    match &model.origin {
        Origin::Trained(_) => {
            let weights: usize = network.clone().weights_mut().map(|weight| weight.elem_count()).sum();
            lines.extend([("Format", "trained by footpoint".into()), ("Size", counted(weights, "weight"))]);
        }
        Origin::Imported(output) => {
            is_regression = output.declared == Declared::Quantity;
            let reading = match (output.declared, network.outputs()) {
                (Declared::Quantity, _) => "a regression's prediction",
                (Declared::Labels, _) => "one yes or no for each label",
                (Declared::Probabilities, _) => "probabilities, whose logits are recovered",
                (_, 1) => "the second class's logit or, with --regression, a measurement",
                _ => "logits",
            };
            lines.push(("Explained", format!("{}, as {reading}", quoted(&output.name))));
        }
    }
    let columns: Vec<String> = match (&model.intake, &model.schema) {
        (Some(intake), _) => intake.columns.iter().map(taken).collect(),
        (None, Some(schema)) if schema.kind().has_columns => schema.columns().iter().map(named).collect(),
        _ => Vec::new(),
    };
    let rows = match (model.shape.len(), &model.schema) {
        _ if !model.inputs.is_empty() => words::listed(&Vec::from_iter(
            model.inputs.iter().map(|input| format!("{} of {}", quoted(&input.name), words::shape(&input.shape))),
        )),
        (1, Some(_)) => format!("{}, found by name", counted(columns.len(), "column")),
        (1, None) => format!(
            "{}, in the table's order",
            counted(if columns.is_empty() { model.shape[0] } else { columns.len() }, "column")
        ),
        _ => words::shape(&model.shape),
    };
    lines.push(("Row", rows));
    lines.extend(columns.iter().take(MOST_COLUMNS).map(|column| ("Column", column.clone())));
    lines.extend(
        (columns.len() > MOST_COLUMNS)
            .then(|| ("", format!("and {} more", words::count(columns.len() - MOST_COLUMNS)))),
    );
    if !is_regression {
        let listed = model.classes.as_ref().map_or(", without names".into(), |classes| format!(": {}", names(classes)));
        lines.push(("Classes", format!("{}{listed}", words::count(classes))));
    }
    lines.push(("Work", format!("about {} multiply-adds for a row", words::count(network.cost()))));
    let integral = match Piecewise::new(network)? {
        Some(_) => "exact, over the network's linear pieces",
        None => "by quadrature, refined to 0.5%",
    };
    lines.push(("IG", integral.into()));
    let checks = [("DeepLIFT", network.check_deep_lift()), ("LRP", network.check_lrp())];
    lines.extend(
        checks.map(|(method, check)| (method, check.map_or_else(|error| format!("no: {error}"), |()| "yes".into()))),
    );
    Ok(lines)
}

fn named(column: &Column) -> String {
    match column {
        Column::Number { name, .. } => format!("{}: a number", quoted(name)),
        Column::Category(group) => format!("{}: one of {}", quoted(&group.name), names(&group.categories)),
    }
}

fn taken(IntakeColumn { name, categories, takes_others, imputer, .. }: &IntakeColumn) -> String {
    let kind = if categories.is_empty() { "a number".into() } else { format!("one of {}", names(categories)) };
    let filling = imputer.as_ref().map(|imputer| format!("; if missing, {}", words::shortened(&imputer.filling, 60)));
    format!(
        "{}: {kind}{}{}",
        quoted(name),
        if *takes_others { ", or any other" } else { "" },
        filling.unwrap_or_default()
    )
}
