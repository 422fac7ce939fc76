//! The end of a classifier: the logits whose softmax is its probabilities.

use rten_onnx::onnx::GraphProto;

use super::builder::{Builder, Constant, Meaning, Value, Variable};
use super::linear::dense;
use super::operator::Operator;
use super::shapes::{Placement, position};
use crate::Result;
use crate::message::{bail, ensure};
use crate::model::layer::Nonlinearity;
use crate::model::network::ValueId;
use crate::words::{self, quoted};

pub(super) fn logits(output: &Value) -> Result<ValueId> {
    let Value::Variable(output) = output else { bail!(Model, "the model's output does not depend on its input") };
    ensure!(
        output.shape.iter().filter(|&&size| size > 1).count() <= 1,
        Model,
        "the model puts out {} for one row, and a classifier puts out one score or one for each class",
        words::shape(&output.shape)
    );
    match output.meaning {
        Meaning::Plain => output.id(),
        Meaning::Probabilities(logits) => Ok(logits),
        Meaning::Sigmoid(logit) if output.size() == 1 => Ok(logit),
        Meaning::Sigmoid(_) => bail!(
            Model,
            "the model ends in a Sigmoid over {} outputs, so it is multi-label and its classes do not compete. Export one output at a time, such as model(x)[:, 0]",
            output.size()
        ),
        Meaning::Complement(_) | Meaning::Total(_) | Meaning::Altered => {
            bail!(
                Model,
                "the model changes its probabilities after the Sigmoid, so its logits cannot be recovered; export it without those steps"
            )
        }
    }
}

pub(super) fn softmax(operator: &Operator) -> Result<Value> {
    let x = operator.variable(0)?;
    let axis = position(operator.integer("axis", -1), x.shape.len())?;
    ensure!(
        x.shape[axis] == x.size() && x.size() > 1,
        Model,
        "a softmax is supported only over the classes, as a model's last step; this one is over axis {axis} of {}",
        words::shape(&x.shape)
    );
    Ok(probabilities(x.id()?, x.shape.clone()))
}

fn probabilities(logits: ValueId, shape: Vec<usize>) -> Value {
    Variable { id: None, shape, meaning: Meaning::Probabilities(logits) }.into()
}

pub(super) fn linear_classifier(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    operator.skip(&["classlabels_ints", "classlabels_strings", "multi_class"]);
    let x = operator.variable(0)?;
    let features = x.shape.last().copied().unwrap_or(1);
    let weights = operator.floats("coefficients").map_or(Vec::new(), |weights| weights.values.to_vec());
    let classes = weights.len() / features;
    let biases = operator.floats("intercepts").map_or(vec![0.0; classes], |biases| biases.values.to_vec());
    ensure!(
        classes > 0 && weights.len() == classes * features && biases.len() == classes,
        Model,
        "its coefficients do not fit {features} features"
    );
    let scores = dense(builder, x, &Constant::floats(vec![classes, features], weights), true, 1.0, Some(&biases))?;
    match operator.text("post_transform", "NONE") {
        "NONE" | "LOGISTIC" if classes == 1 => Ok(probabilities(scores.id()?, vec![1, 2])),
        "NONE" | "LOGISTIC" if builder.is_mirrored(scores.id()?)? => unmirrored(builder, &scores),
        "SOFTMAX" if classes > 1 => Ok(probabilities(scores.id()?, scores.shape)),
        "NONE" => Ok(scores.into()),
        "LOGISTIC" => Ok(builder.activate(Nonlinearity::Sigmoid, &scores)?.into()),
        other => bail!(Model, "post_transform={} is not supported", quoted(other)),
    }
}

/// scikit-learn writes two classes as the scores `(−z, z)`, whose sigmoids are the softmax of `(0, z)`.
fn unmirrored(builder: &mut Builder, scores: &Variable) -> Result<Value> {
    let second = builder.place_variable(scores, Placement::whole(&[2]).along(0, [1]))?;
    Ok(probabilities(second.id()?, scores.shape.clone()))
}

pub(super) fn normalizer(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    ensure!(operator.text("norm", "MAX") == "L1", Model, "it is supported only as the L1 norm of class probabilities");
    normalized(builder, operator.variable(0)?)
}

/// Scales probabilities to sum to 1. After one sigmoid for each class, the logits are `log σ(z) = −softplus(−z)`.
pub(super) fn normalized(builder: &mut Builder, x: &Variable) -> Result<Value> {
    let scores = match x.meaning {
        Meaning::Probabilities(_) => return Ok(x.clone().into()),
        Meaning::Sigmoid(scores) if x.size() > 1 => {
            Variable { id: Some(scores), shape: x.shape.clone(), meaning: Meaning::Plain }
        }
        _ => bail!(Model, "it is supported only as the L1 norm of class probabilities"),
    };
    if builder.is_mirrored(scores.id()?)? {
        return unmirrored(builder, &scores);
    }
    let negation = [&Constant::scalar(0.0), &Constant::scalar(-1.0), &Constant::scalar(0.0)];
    let negated = builder.affine(&scores, negation)?;
    let softplus = builder.activate(Nonlinearity::Softplus, &negated)?;
    Ok(probabilities(builder.affine(&softplus, negation)?.id()?, x.shape.clone()))
}

/// The labels that skl2onnx stores: in an attribute, or else in the table from which it looks up the predicted one.
pub(super) fn class_labels(graph: &GraphProto, texts: Vec<String>) -> Option<Vec<String>> {
    let attributes = graph.node.iter().flat_map(|node| &node.attribute);
    let listed =
        attributes.filter(|attribute| attribute.name.as_deref().is_some_and(|name| name.starts_with("classlabels_")));
    let mut lists = listed
        .map(|labels| labels.strings.iter().cloned().chain(labels.ints.iter().map(i64::to_string)).collect::<Vec<_>>());
    lists.find(|labels| !labels.is_empty()).or_else(|| {
        let lookup = graph.node.iter().rfind(|node| node.op_type.as_deref() == Some("ArrayFeatureExtractor"))?;
        let table = graph.initializer.iter().find(|tensor| tensor.name.as_ref() == lookup.input.first())?;
        let numbers = table.int32_data.iter().map(i32::to_string).chain(table.int64_data.iter().map(i64::to_string));
        Some(numbers.chain(texts).collect::<Vec<_>>()).filter(|labels| !labels.is_empty())
    })
}
