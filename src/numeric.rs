//! Small numerical helpers. Transcendental functions come from `libm`, so every platform gives the same bits.

#[inline]
pub(crate) fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-z))
}

/// `exp(−|z|)` to float32's precision, without a branch, for loops over millions of margins.
#[inline(always)]
pub(crate) fn tail(z: f64) -> f64 {
    // Adding 1.5 · 2⁵² rounds to a whole number, which is then the sum's low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    let power = (-z.abs()).max(-700.0) * std::f64::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let r = (power - (rounded - ROUNDER)) * std::f64::consts::LN_2;
    let square = r * r;
    let low = (1.0 + r) + square * (1.0 / 2.0 + r * (1.0 / 6.0));
    let high = (1.0 / 24.0 + r * (1.0 / 120.0)) + square * (1.0 / 720.0 + r * (1.0 / 5040.0));
    (low + square * square * high) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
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

/// The share of the sorted values that lie below `value`, with those that equal it counted by half.
pub(crate) fn mid_rank<T: PartialOrd>(sorted: &[T], value: &T) -> f64 {
    let below = sorted.partition_point(|other| other < value);
    (below + sorted.partition_point(|other| other <= value)) as f64 / (2 * sorted.len()) as f64
}

/// The mean of one value or more, and the sample standard deviation of two or more.
pub(crate) fn mean_and_deviation(values: &[f64]) -> Option<(f64, Option<f64>)> {
    let count = values.len() as f64;
    let mean = (count > 0.0).then(|| values.iter().sum::<f64>() / count)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((mean, (count > 1.0).then(|| (squares / (count - 1.0)).sqrt())))
}

/// The smallest and the largest value.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

/// The ranges of a square around the points, where `units` are equally long.
pub(crate) fn square_around(points: impl Iterator<Item = [f64; 2]> + Clone, units: [f64; 2]) -> [(f64, f64); 2] {
    // The margin around the points, as a share of their extent.
    const PADDING: f64 = 0.06;
    let ranges = [0, 1].map(|axis| extent(points.clone().map(|point| point[axis])));
    let widest = (0..2).map(|axis| (ranges[axis].1 - ranges[axis].0) / units[axis]).fold(0.0, f64::max);
    [0, 1].map(|axis| {
        let middle = f64::midpoint(ranges[axis].0, ranges[axis].1);
        let half = units[axis] * if widest > 0.0 { widest * (0.5 + PADDING) } else { 1.0 };
        (middle - half, middle + half)
    })
}

/// The point of a segment in the plane that is nearest to `point`.
#[cfg(any(test, target_arch = "wasm32"))]
pub(crate) fn nearest_on_segment(point: [f64; 2], [from, to]: [[f64; 2]; 2]) -> [f64; 2] {
    let [way, to_point] = [to, point].map(|end| [end[0] - from[0], end[1] - from[1]]);
    let share = (dot(&to_point, &way) / dot(&way, &way).max(1e-30)).clamp(0.0, 1.0);
    [0, 1].map(|axis| from[axis] + share * way[axis])
}

#[inline]
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        (0..4).for_each(|lane| sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]));
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()
}
#[cfg(test)]
mod tests {
    #[test]
    fn the_tail_is_the_exponential() {
        for z in (-7_000..7_000).map(|step| f64::from(step) * 0.0997) {
            assert!((super::tail(z) / (-z.abs()).exp() - 1.0).abs() < 1e-8, "{z}");
        }
    }
}
