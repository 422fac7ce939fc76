//! The operators that attention is written with, besides MatMul and Softmax.

use super::builder::Builder;
use super::compose::{choose, combine, reduced, softmax_along};
use super::operator::Operator;
use super::shapes::Placement;
use super::value::{Constant, Value};
use super::{linear, logic};
use crate::error::{Result, bail, ensure};
use crate::words::{self, quoted};

/// Opset 23's scaled dot-product attention.
pub(super) fn attention(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    operator.skip(&["qk_matmul_output_mode", "softmax_precision"]);
    let is_plain = operator.float("softcap", 0.0) == 0.0 && (4..7).all(|index| operator.input(index).is_err());
    ensure!(is_plain, Model, "a soft cap, and a cache of keys and values, are not supported");
    // As `[batch, heads, tokens, depth]`.
    let mut by_heads = |index: usize, heads: &str| {
        let (x, heads) = (operator.input(index)?, usize::try_from(operator.integer(heads, 0)).unwrap_or(0));
        match *x.shape() {
            [_, _, _, _] => Ok(x.clone()),
            [rows, tokens, all] if heads > 0 && all.is_multiple_of(heads) => {
                builder.place(x, Placement::whole(&[rows, tokens, heads, all / heads]).permuted(&[0, 2, 1, 3]))
            }
            _ => bail!(Model, "input {index} of {} does not make {heads} heads", words::shape(x.shape())),
        }
    };
    let (query, key, value) = (by_heads(0, "q_num_heads")?, by_heads(1, "kv_num_heads")?, by_heads(2, "kv_num_heads")?);
    let query =
        combine(builder, "Mul", &query, &operator.float("scale", (query.shape()[3] as f32).sqrt().recip()).into())?;
    let key = builder.place(&key, Placement::whole(key.shape()).permuted(&[0, 1, 3, 2]))?;
    let mut scores = linear::product(builder, &query, &key)?;

    let mut masks: Vec<Value> = operator.optional_constant(3)?.into_iter().cloned().map(Value::from).collect();
    if operator.integer("is_causal", 0) != 0 {
        masks.push(logic::lower_triangle(builder, scores.shape(), 0)?);
    }
    let mut all = Value::from(0.0);
    for mut mask in masks {
        if matches!(&mask, Value::Constant(mask) if mask.is_integer) {
            mask = choose(builder, [&mask, &0.0.into(), &f64::NEG_INFINITY.into()])?;
        }
        (scores, all) = (combine(builder, "Add", &scores, &mask)?, combine(builder, "Add", &all, &mask)?);
    }
    let scores = scores.into_variable()?;
    let mut weights = softmax_along(builder, &scores, scores.shape.len() - 1, false)?.into();
    if let Value::Constant(all) = all
        && let Some((&keys, outer)) = all.shape.split_last()
    {
        // A token that may attend to none gets zeros.
        let sees_any = all.values.chunks(keys.max(1)).map(|line| f64::from(line.iter().any(|own| own.is_finite())));
        let factors = Constant::floats([outer, &[1]].concat(), sees_any.collect());
        if factors.values.contains(&0.0) {
            weights = combine(builder, "Mul", &weights, &factors.into())?;
        }
    }
    let y = linear::product(builder, &weights, &value)?;
    match (operator.input(0)?.shape(), y.shape()) {
        ([_, _, _], &[rows, heads, tokens, depth]) => {
            let y = builder.place(&y, Placement::whole(y.shape()).permuted(&[0, 2, 1, 3]))?;
            Ok(y.reshaped(vec![rows, tokens, heads * depth]))
        }
        _ => Ok(y),
    }
}

/// An operand of an Einsum, with one letter for each axis.
struct Term {
    value: Value,
    letters: Vec<u8>,
}

/// An ellipsis becomes letters of its own, which count down to 0 so that they align at its end.
fn letters(text: &str, rank: usize) -> Vec<u8> {
    let Some((before, after)) = text.split_once("...") else { return text.bytes().collect() };
    let hidden = rank.saturating_sub(before.len() + after.len()) as u8;
    before.bytes().chain((0..hidden).rev()).chain(after.bytes()).collect()
}

impl Term {
    fn has(&self, letter: &u8) -> bool {
        self.letters.contains(letter)
    }

    fn axes(&self, letters: &[u8]) -> Vec<usize> {
        letters.iter().filter_map(|letter| self.letters.iter().position(|own| own == letter)).collect()
    }

    fn sizes(&self, letters: &[u8]) -> Vec<usize> {
        self.axes(letters).into_iter().map(|axis| self.value.shape()[axis]).collect()
    }

    /// With one axis for each of these sets of letters. All other letters are summed over.
    fn arranged(&self, builder: &mut Builder, sets: &[&[u8]]) -> Result<Value> {
        let kept = self.axes(&sets.concat());
        let others: Vec<usize> = (0..self.letters.len()).filter(|axis| !kept.contains(axis)).collect();
        let value = match others.is_empty() {
            true => self.value.clone(),
            false => reduced(builder, "Sum", &self.value.clone().into_variable()?, &others)?.into(),
        };
        let moved = builder.place(&value, Placement::whole(value.shape()).permuted(&[kept, others].concat()))?;
        Ok(moved.reshaped(sets.iter().map(|set| self.sizes(set).iter().product()).collect()))
    }
}

/// Of one or two operands.
pub(super) fn einsum(operator: &Operator, builder: &mut Builder) -> Result<Value> {
    let equation = operator.text("equation", "").replace(' ', "");
    let unsupported = || format!("the equation {} is not supported", quoted(&equation));
    let Some((inputs, output)) = equation.split_once("->").filter(|_| equation.len() < 100) else {
        bail!(Model, "{}", unsupported())
    };
    let term =
        |(text, value): (&str, &Value)| Term { value: value.clone(), letters: letters(text, value.shape().len()) };
    let mut terms: Vec<Term> = inputs.split(',').zip(operator.inputs()).map(term).collect();
    let hidden = terms.iter().map(|term| term.letters.iter().filter(|&&letter| letter < b' ').count()).max();
    let output = letters(output, output.len().saturating_sub(3) + hidden.unwrap_or(0));
    let are_distinct = |letters: &[u8]| (1..letters.len()).all(|index| !letters[..index].contains(&letters[index]));
    ensure!(
        terms.len() == operator.inputs().count()
            && terms.iter().all(|term| term.letters.len() == term.value.shape().len() && are_distinct(&term.letters))
            && are_distinct(&output)
            && output.iter().all(|letter| terms.iter().any(|term| term.has(letter))),
        Model,
        "{}",
        unsupported()
    );
    for term in terms.iter().filter(|term| term.letters.first() != output.first()) {
        builder.keep_rows_apart(&term.value, 0)?;
    }
    terms.sort_by_key(|term| matches!(term.value, Value::Constant(_)));
    let whole = match &terms[..] {
        [only] => Term { value: only.value.clone(), letters: only.letters.clone() },
        [a, b] => {
            let among = |term: &Term, wanted: [bool; 3]| -> Vec<u8> {
                let is_wanted = |letter: &&u8| [a.has(letter), b.has(letter), output.contains(letter)] == wanted;
                term.letters.iter().filter(is_wanted).copied().collect()
            };
            let (stack, inner) = (among(a, [true, true, true]), among(a, [true, true, false]));
            let (left, right) = (among(a, [true, false, true]), among(b, [false, true, true]));
            let shared = [&stack[..], &inner].concat();
            ensure!(a.sizes(&shared) == b.sizes(&shared), Model, "its inputs' shapes do not fit {}", quoted(&equation));
            let is_weight = stack.is_empty() && matches!(b.value, Value::Constant(_));
            let first = a.arranged(builder, &[&stack, &left, &inner])?;
            let second = b.arranged(builder, &[&stack[..], &inner, &right][usize::from(is_weight)..])?;
            let shape = [a.sizes(&stack), a.sizes(&left), b.sizes(&right)].concat();
            Term {
                value: linear::product(builder, &first, &second)?.reshaped(shape),
                letters: [stack, left, right].concat(),
            }
        }
        _ => bail!(Model, "{}", unsupported()),
    };
    whole.arranged(builder, &output.chunks(1).collect::<Vec<_>>())
}
