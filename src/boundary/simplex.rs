//! The sum that a category's one-hot features keep in every row.
//!
//! Off that sum no data has tested the model, and two models that agree on all rows can say anything there. With the
//! features' ranges, the sum confines a group to its simplex: the blends of its categories.

use crate::data::{Dataset, Domain, Group};
use crate::numeric::{dot, extent, norm};

/// Sums that differ by less than this share of one category are equal, but for rounding.
pub(super) const SLACK: f64 = 1e-5;

/// The rule that the weighted sum of a group's features is `total`.
#[derive(Clone, Debug)]
pub(crate) struct Simplex {
    pub(super) features: Vec<usize>,
    /// They make a whole category count as 1, however its feature was scaled.
    pub(super) weights: Vec<f64>,
    pub(super) total: f64,
    /// Whether a reference level has no feature, so that the sum may also be less.
    pub(super) has_reference: bool,
}

impl Simplex {
    /// The simplex of each group whose rows lie on one. Those of a multi-hot group, for instance, do not.
    pub fn all_in(data: &Dataset, domain: &Domain) -> Vec<Self> {
        data.schema.groups.iter().filter_map(|group| Self::of(group, data, domain)).collect()
    }

    fn of(group: &Group, data: &Dataset, domain: &Domain) -> Option<Self> {
        let range = |&feature: &usize| f64::from(domain.high[feature]) - f64::from(domain.low[feature]);
        let widest = group.features.iter().map(range).reduce(f64::max).filter(|&widest| widest > 0.0)?;
        let weighted = |weights| Self { features: group.features.clone(), weights, total: 0.0, has_reference: false };
        // The first suits features that sum to a constant as they are, and the second those that were each rescaled.
        let alike = weighted(vec![1.0 / widest; group.features.len()]);
        let by_range = weighted(
            group.features.iter().map(range).map(|range| if range > 0.0 { 1.0 / range } else { 1.0 }).collect(),
        );
        let sums = |simplex: &Self| extent(data.rows.rows().map(|row| simplex.sum(|feature| row[feature].into())));
        for simplex in [&alike, &by_range] {
            let (least, most) = sums(simplex);
            if most - least <= SLACK {
                return Some(Self { total: least.midpoint(most), ..simplex.clone() });
            }
        }
        let total = by_range.sum(|feature| domain.low[feature].into()) + 1.0;
        (group.features.len() > 1 && sums(&by_range).1 <= total + SLACK).then_some(Self {
            total,
            has_reference: true,
            ..by_range
        })
    }

    fn sum(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.features.iter().zip(&self.weights).map(|(&feature, weight)| weight * value(feature)).sum()
    }

    /// How far a point's sum is above the total.
    pub(super) fn excess(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.sum(value) - self.total
    }

    /// The part of a segment on a plane of two features that keeps the sum.
    pub(super) fn clip(&self, [a, b]: [[f64; 2]; 2]) -> Option<[[f64; 2]; 2]> {
        let [at_a, at_b] = [a, b].map(|end| self.excess(|feature| end[feature]));
        let crossing =
            (at_a * at_b < 0.0).then(|| [0, 1].map(|axis| a[axis] + at_a / (at_a - at_b) * (b[axis] - a[axis])));
        let kept = |end, excess: f64| (excess == 0.0 || (excess < 0.0 && self.has_reference)).then_some(end);
        let (first, second) = (kept(a, at_a).or(crossing), kept(b, at_b).or(crossing));
        Some([first.or(second)?, second.or(first)?])
    }

    /// Leaves of a gradient what acts along the face of the simplex on which a path runs, with `delta` its step.
    ///
    /// Categories that the path does not touch get 0. If it keeps the sum, the part that would change the sum goes.
    pub fn confine_gradient(&self, domain: &Domain, delta: &[f64], gradient: &mut [f32]) {
        let members = || self.features.iter().zip(&self.weights);
        let (moved, still): (Vec<_>, Vec<_>) = members().partition(|(feature, _)| delta[**feature] != 0.0);
        still.iter().for_each(|(feature, _)| gradient[**feature] = 0.0);
        if self.sum(|feature| delta[feature]).abs() > SLACK {
            return;
        }
        let normal: Vec<f64> = moved.iter().map(|&(&feature, weight)| weight * domain.scale(feature)).collect();
        let mut scaled: Vec<f64> =
            moved.iter().map(|&(&feature, _)| f64::from(gradient[feature]) * domain.scale(feature)).collect();
        remove_part_along(&normal, &mut scaled);
        for (&(&feature, _), value) in moved.iter().zip(scaled) {
            gradient[feature] = (value / domain.scale(feature)) as f32;
        }
    }
}

/// Makes a gradient orthogonal to `normal`. If only float32's rounding is left, that goes too.
pub(super) fn remove_part_along(normal: &[f64], gradient: &mut [f64]) {
    let (part, before) = (dot(normal, gradient) / dot(normal, normal), norm(gradient));
    gradient.iter_mut().zip(normal).for_each(|(value, along)| *value -= part * along);
    if norm(gradient) <= f64::from(f32::EPSILON) * before {
        gradient.fill(0.0);
    }
}

/// One coordinate of a point that is to be put on a simplex.
pub(super) struct Member {
    pub value: f64,
    /// Its positive coefficient in the sum.
    pub weight: f64,
    pub low: f64,
    pub high: f64,
}

/// The `t` for which the values `value − t · weight`, clipped to their bounds, have the weighted sum `total`.
///
/// Those are the nearest values that have that sum. If none have, they come as close as the bounds allow.
pub(super) fn shift_to_sum(members: &[Member], total: f64) -> f64 {
    let excess = |t: f64| {
        members.iter().map(|m| m.weight * (m.value - t * m.weight).max(m.low).min(m.high)).sum::<f64>() - total
    };
    if excess(0.0).abs() <= 1e-12 {
        return 0.0;
    }
    // The sum falls as `t` grows, and is linear between the kinks at which a value meets a bound.
    let mut kinks: Vec<f64> =
        members.iter().flat_map(|m| [m.low, m.high].map(|bound| (m.value - bound) / m.weight)).collect();
    kinks.sort_by(f64::total_cmp);
    match kinks.partition_point(|&t| excess(t) > 0.0) {
        0 => kinks[0],
        next if next == kinks.len() => kinks[next - 1],
        next => {
            let (before, after) = (kinks[next - 1], kinks[next]);
            before + (after - before) * excess(before) / (excess(before) - excess(after))
        }
    }
}
