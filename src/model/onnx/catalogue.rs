//! The table of supported operators.

use rten_onnx::onnx::NodeProto;

use super::builder::Builder;
use super::graph::Values;
use super::operator::Operator;
use super::value::Value;
use super::{arithmetic, attention, head, linear, logic, movement, normalize, reduce, resize, windows};
use crate::error::{Result, bail, ensure};

pub(super) const MACHINE_LEARNING: &str = "ai.onnx.ml";

type Evaluate = fn(&Operator, &mut Builder) -> Result<Value>;

enum Handling {
    /// Takes constants and variables alike.
    Direct(Evaluate),
    /// Makes layers. On a constant, those are run at once.
    Layers(Evaluate),
    OnConstants(Evaluate),
    /// With `None` for an output that is not computed.
    Several(fn(&Operator, &mut Builder) -> Result<Vec<Option<Value>>>),
}

fn handling(domain: &str, kind: &str) -> Option<Handling> {
    use Handling::{Direct, Layers, OnConstants, Several};
    if domain == MACHINE_LEARNING {
        return Some(match kind {
            "Scaler" => Layers(linear::scaler),
            "LinearRegressor" => Layers(linear::regressor),
            "LinearClassifier" => {
                Several(|operator, builder| Ok(vec![None, Some(head::linear_classifier(operator, builder)?)]))
            }
            "Normalizer" => Layers(normalize::normalizer),
            "ZipMap" => Direct(|operator, _| operator.unchanged(&["classlabels_strings", "classlabels_int64s"])),
            "ArrayFeatureExtractor" => Direct(movement::extract),
            "FeatureVectorizer" => Direct(movement::vectorize),
            "Imputer" => Direct(|operator, _| {
                let is_for_nan = operator.float("replaced_value_float", 0.0).is_nan();
                ensure!(is_for_nan, Model, "it replaces a number after other steps; make it a column's first step");
                // No row with NaN gets this far.
                operator.unchanged(&["imputed_value_floats"])
            }),
            "OneHotEncoder" | "LabelEncoder" => Direct(|_, _| {
                bail!(Model, "it encodes a computed value, and only a column of the table itself can be a category")
            }),
            _ => return None,
        });
    }
    Some(match kind {
        _ if !matches!(domain, "" | "ai.onnx") => return None,
        "Identity" => Direct(|operator, _| operator.unchanged(&[])),
        "Dropout" => Direct(|operator, _| {
            let is_training = operator.optional_constant(2)?.is_some_and(|mode| mode.uniform() != Some(0.0));
            ensure!(!is_training, Model, "it is in training mode; call model.eval() before exporting");
            operator.unchanged(&["seed", "ratio"])
        }),
        "Constant" => Direct(movement::constant),
        "ConstantOfShape" => OnConstants(movement::constant_of_shape),
        "Range" => OnConstants(movement::range),
        "NonZero" => OnConstants(movement::non_zero),
        "Shape" | "Size" => Direct(|operator, builder| movement::shape(operator, builder)),
        "Reshape" => Direct(|operator, builder| movement::reshape(operator, builder)),
        "Flatten" => Direct(|operator, _| movement::flatten(operator)),
        "Squeeze" => Direct(|operator, _| movement::squeeze(operator)),
        "Unsqueeze" => Direct(|operator, _| movement::unsqueeze(operator)),
        "Transpose" => Direct(movement::transpose),
        "Slice" => Direct(movement::slice),
        "Split" => Several(|operator, builder| Ok(movement::split(operator, builder)?.into_iter().map(Some).collect())),
        "Gather" => Direct(movement::gather),
        "Expand" => Direct(movement::expand),
        "Tile" => Direct(movement::tile),
        "Concat" => Direct(movement::concat),
        "Pad" => Direct(movement::pad),
        "DepthToSpace" | "SpaceToDepth" => Direct(resize::shuffle_pixels),
        "Resize" | "Upsample" => Layers(resize::resize),
        "Cast" | "CastLike" => Direct(arithmetic::cast),
        "Add" | "Sum" | "Mean" | "Sub" | "Mul" | "Div" | "Pow" | "Max" | "Min" => Direct(arithmetic::binary),
        "Mod" => OnConstants(arithmetic::binary),
        "Floor" | "Ceil" | "Round" => OnConstants(arithmetic::round),
        "Relu" | "LeakyRelu" | "Clip" | "Tanh" | "Sigmoid" | "Elu" | "Gelu" | "Softplus" | "Erf" | "Exp" | "Log"
        | "Sin" | "Cos" | "Sqrt" | "Reciprocal" => Direct(arithmetic::function),
        "Neg" | "Abs" | "Mish" | "HardSigmoid" | "HardSwish" | "Swish" | "Selu" | "Celu" | "Softsign" | "PRelu"
        | "Erfc" => Direct(arithmetic::composite),
        "Equal" | "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual" | "And" | "Or" | "Xor" | "Not" | "Sign"
        | "IsNaN" | "IsInf" => Direct(logic::evaluate),
        "Where" => Direct(logic::select),
        "Trilu" => Direct(logic::triangle),
        "Gemm" => Layers(linear::gemm),
        "MatMul" => Layers(linear::matmul),
        "Einsum" => Layers(attention::einsum),
        "Attention" => Layers(attention::attention),
        "BatchNormalization" => Layers(normalize::batch),
        "LayerNormalization" => Layers(normalize::layer),
        "InstanceNormalization" | "GroupNormalization" => Layers(normalize::groups),
        "RMSNormalization" => Layers(normalize::root_mean_square),
        "LpNormalization" => Layers(normalize::unit_length),
        "LRN" => Layers(normalize::local_response),
        "ReduceProd" => Direct(reduce::reduce),
        "ReduceMean" | "ReduceSum" | "ReduceMax" | "ReduceMin" | "ReduceL1" | "ReduceL2" | "ReduceSumSquare"
        | "ReduceLogSumExp" | "GlobalAveragePool" | "GlobalMaxPool" => Layers(reduce::reduce),
        "Conv" => Layers(windows::conv),
        "ConvTranspose" => Layers(windows::transposed_conv),
        "MaxPool" | "AveragePool" => Layers(windows::pool),
        "Softmax" | "LogSoftmax" => Layers(head::softmax),
        _ => return None,
    })
}

/// `is_varying` says whether the node's inputs depend on the model's.
pub(super) fn is_supported(domain: &str, kind: &str, is_varying: bool) -> bool {
    handling(domain, kind).is_some_and(|handling| !(is_varying && matches!(handling, Handling::OnConstants(_))))
}

/// A node's outputs, with `None` for one that is not computed.
pub(super) fn evaluate(operator: &Operator, builder: &mut Builder) -> Result<Vec<Option<Value>>> {
    let is_constant = operator.inputs().all(|input| matches!(input, Value::Constant(_)));
    let outputs = match handling(operator.domain(), operator.kind) {
        Some(Handling::Layers(evaluate)) if is_constant => {
            vec![Some(builder.fold(operator.constant(0)?, |builder, x| {
                let operator = operator.on(&x);
                let y = evaluate(&operator, builder)?;
                operator.check_all_read().map(|()| y)
            })?)]
        }
        Some(Handling::Direct(evaluate) | Handling::Layers(evaluate) | Handling::OnConstants(evaluate)) => {
            vec![Some(evaluate(operator, builder)?)]
        }
        Some(Handling::Several(evaluate)) => evaluate(operator, builder)?,
        None => bail!(Model, "this operator is not supported"),
    };
    operator.check_all_read().map(|()| outputs)
}

/// Adds a node's outputs to the values.
pub(super) fn add_outputs<'a>(node: &'a NodeProto, values: &mut Values<'a>, builder: &mut Builder) -> Result<()> {
    let outputs = evaluate(&Operator::new(node, values)?, builder)?;
    values.extend(node.output.iter().map(String::as_str).zip(outputs).filter_map(|(name, value)| Some((name, value?))));
    Ok(())
}
