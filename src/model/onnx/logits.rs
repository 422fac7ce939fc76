//! Recovers the logits whose softmax is a model's probabilities.

use super::builder::Builder;
use super::compose::{bordered, join, pair, reduced, softmax_along};
use super::shapes::Placement;
use super::value::{Meaning, Value, Variable};
use crate::error::{Result, bail, ensure};
use crate::message::phrase;
use crate::model::layer::{Curve, Layer, Mean, Nature, Nonlinearity, ValueId};
use crate::settings::REGRESSION;
use crate::words;

/// The most layers that are looked through for the members of an ensemble.
const MOST_STEPS: usize = 2_000;

/// The value to explain: a regression's output as it is, or a classifier's logits.
pub(super) fn of(builder: &mut Builder, output: &Variable, is_regression: bool) -> Result<ValueId> {
    ensure!(
        output.shape.iter().filter(|&&size| size > 1).count() <= 1,
        Model,
        "the model puts out {} for one row, and footpoint needs one score or a list of them. For a segmentation, export the mean over a region",
        words::shape(&output.shape)
    );
    match output.meaning {
        _ if is_regression => Ok(output.id),
        Meaning::Plain => Ok(output.id),
        Meaning::Probabilities(logits) | Meaning::LogProbabilities(logits) => Ok(logits),
        Meaning::Sigmoid(logits) => Ok(logits),
        Meaning::Complement(_) | Meaning::Total(_) | Meaning::Altered => match members(builder, output) {
            Some(members) => Ok(of_ensemble(builder, &members)?),
            None => {
                let as_quantity =
                    (output.size() == 1).then(|| phrase!["If its output is a measurement, add ", REGRESSION]);
                bail!(
                    Output,
                    [
                        "the model changes its probabilities after the Sigmoid or Softmax, so its logits cannot be recovered"
                    ],
                    ["Export it without those steps"],
                    as_quantity
                )
            }
        },
    }
}

/// One of the probabilities that an output is a weighted mean of.
struct Member {
    /// A value whose runs of `classes` are logits. With one class it is `z` for `(0, z)`.
    logits: ValueId,
    size: usize,
    classes: usize,
    /// Which of that value's probabilities each output takes.
    places: Vec<usize>,
    weight: f64,
}

/// Goes back from the output through sums, means and moves, and must end at softmaxes or sigmoids.
fn members(builder: &Builder, output: &Variable) -> Option<Vec<Member>> {
    let last = builder.node(output.id)?;
    let is_log = last.layer.nature() == Some(Nature::Curve(Curve::Log));
    let mut open = vec![(if is_log { last.inputs[0] } else { output.id }, Vec::from_iter(0..output.size()), 1.0)];
    let (mut members, mut steps) = (Vec::new(), 0);
    while let Some((id, places, weight)) = open.pop() {
        let node = builder.node(id).filter(|_| steps + open.len() < MOST_STEPS && places.len() < 1 << 15)?;
        let moved = |to: &dyn Fn(usize) -> usize| places.iter().map(|&place| to(place)).collect::<Vec<_>>();
        let member =
            |classes| Member { logits: node.inputs[0], size: node.size, classes, places: places.clone(), weight };
        steps += 1;
        match &node.layer {
            Layer::Activation(Nonlinearity::Sigmoid) => members.push(member(1)),
            layer if let Some(Nature::Softmax(classes @ 2..)) = layer.nature() => members.push(member(classes)),
            Layer::Add => open.extend(node.inputs.iter().map(|&input| (input, places.clone(), weight))),
            Layer::Gather(gather) => open.push((node.inputs[0], moved(&|place| gather.source(place)), weight)),
            &Layer::Mean(Mean { length: length @ ..MOST_STEPS }) => open.extend(
                (0..length)
                    .map(|index| (node.inputs[0], moved(&|place| place * length + index), weight / length as f64)),
            ),
            Layer::Affine(affine) if node.size < 1 << 20 => {
                let parameters = affine.per_value(node.size).ok()?;
                let own @ [0.0, factor @ (0.0..), 0.0] = parameters[places[0]] else { return None };
                places.iter().all(|&place| parameters[place] == own).then_some(())?;
                open.extend((factor > 0.0).then(|| (node.inputs[0], places.clone(), weight * f64::from(factor))));
            }
            Layer::Concat(concat) => {
                let (line, mut start) = (node.size / concat.outer, 0);
                let part = node.inputs.iter().find_map(|&input| {
                    let length = builder.node(input)?.size / concat.outer;
                    start += length;
                    let own = start - length..start;
                    let is_within = places.iter().all(|place| own.contains(&(place % line)));
                    is_within.then(|| (input, moved(&|place| place / line * length + place % line - own.start), weight))
                });
                // The model's own input has no node, so the parts after it could not be placed.
                open.push(part.filter(|_| !node.inputs.contains(&0))?);
            }
            _ => return None,
        }
    }
    let is_whole = |Member { classes, places, .. }: &Member| {
        let mut sorted = places.clone();
        sorted.sort_unstable();
        let first = sorted[0] / classes * classes;
        places.len() == 1 || sorted.into_iter().eq(first..first + classes)
    };
    let total: f64 = members.iter().map(|member| member.weight).sum();
    (members.iter().all(is_whole) && (total - 1.0).abs() < 1e-5).then_some(members)
}

/// The logarithms of the mean probabilities, worked out from the members' logits so that none underflows. One
/// probability makes the second of two classes, and all that it leaves makes the first.
fn of_ensemble(builder: &mut Builder, members: &[Member]) -> Result<ValueId> {
    let (mut own, mut rest) = (Vec::new(), Vec::new());
    for Member { logits, size, classes, places, weight } in members {
        let all = Variable::plain(*logits, vec![1, size / classes, *classes]);
        let mut run = builder.place_variable(&all, Placement::whole(&all.shape).along(1, [places[0] / classes]))?;
        if *classes == 1 {
            run = bordered(builder, &run.into(), 2, [1, 0], 0.0)?.into_variable()?;
        }
        let logs = softmax_along(builder, &run, 2, true)?;
        let logs = builder.scaled(&logs, 1.0, libm::log(*weight))?;
        let taken: Vec<usize> = places.iter().map(|place| if *classes == 1 { 1 } else { place % classes }).collect();
        if let [taken] = taken[..] {
            let others = Placement::whole(&logs.shape).along(2, (0..logs.size()).filter(|&class| class != taken));
            rest.push(builder.place_variable(&logs, others)?.reshaped(vec![1, logs.size() - 1, 1]).into());
        }
        own.push(builder.place_variable(&logs, Placement::whole(&logs.shape).along(2, taken))?.into());
    }
    let mut log_of_sum = |terms: &[Value]| {
        let terms = join(builder, &terms.iter().collect::<Vec<_>>(), 1)?.into_variable()?;
        reduced(builder, "LogSumExp", &terms, &[1])
    };
    let own = log_of_sum(&own)?;
    if rest.is_empty() {
        return Ok(own.id);
    }
    let rest = log_of_sum(&rest)?;
    Ok(pair(builder, "Sub", &own, &rest)?.id)
}
