//! Small numerical helpers. Transcendental functions come from `libm`, so every platform gives the same bits.

#[inline]
pub(crate) fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-z))
}

pub(crate) fn logit(probability: f64) -> f64 {
    libm::log(probability / (1.0 - probability))
}

pub(crate) fn softmax(logits: &[f32]) -> Vec<f64> {
    let top = f64::from(logits[argmax(logits)]);
    let mut weights: Vec<f64> = logits.iter().map(|&z| libm::exp(f64::from(z) - top)).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// The first index of the largest value.
#[inline]
pub(crate) fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The first index of the largest value other than the one at `excluded`.
#[inline]
pub(crate) fn argmax_except<T: PartialOrd>(values: &[T], excluded: usize) -> usize {
    let first = usize::from(excluded == 0);
    (first + 1..values.len())
        .fold(first, |best, index| if index != excluded && values[index] > values[best] { index } else { best })
}

/// Four running sums, which the compiler can keep in one vector register.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

pub(crate) fn norm(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

/// The value below which `share` of the sorted values lie, interpolated as NumPy does.
pub(crate) fn quantile<T: Copy + Into<f64>>(sorted: &[T], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above): (f64, f64) =
        (sorted[position.floor() as usize].into(), sorted[position.ceil() as usize].into());
    below + position.fract() * (above - below)
}

/// The smallest and the largest value.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}
