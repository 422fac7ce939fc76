//! Bilinear resizing with antialiasing, rounded as Pillow rounds it, since that is what torchvision's users train on.

/// The weights are fixed-point numbers with this many bits after the point.
const BITS: u32 = 22;

/// One axis is resized and rounded to whole levels before the other, so the order shows in the result.
pub(super) fn resized(plane: Vec<u16>, [height, width]: [usize; 2], to: [usize; 2], white: u16) -> Vec<u16> {
    // Since release 13, Pillow starts with the height if that shrinks over twice as much as the width does.
    match height.saturating_sub(to[0]) > 2 * width.saturating_sub(to[1]) {
        true => with_width(with_height(plane, width, to[0], white), width, to[1], white),
        false => with_height(with_width(plane, width, to[1], white), to[1], to[0], white),
    }
}

fn with_width(plane: Vec<u16>, width: usize, to: usize, white: u16) -> Vec<u16> {
    if width == to {
        return plane;
    }
    let taps = taps(width, to);
    let row = |row: &[u16]| -> Vec<u16> {
        taps.iter().map(|(first, weights)| blend(weights, row[*first..].iter(), white)).collect()
    };
    plane.chunks_exact(width).flat_map(row).collect()
}

fn with_height(plane: Vec<u16>, width: usize, to: usize, white: u16) -> Vec<u16> {
    if plane.len() / width == to {
        return plane;
    }
    let row = |(first, weights): (usize, Vec<i32>)| -> Vec<u16> {
        (0..width).map(|x| blend(&weights, plane[first * width + x..].iter().step_by(width), white)).collect()
    };
    taps(plane.len() / width, to).into_iter().flat_map(row).collect()
}

/// For each new pixel, the first old one that it draws on, and the weights from there on.
fn taps(from: usize, to: usize) -> Vec<(usize, Vec<i32>)> {
    let step = from as f64 / to as f64;
    // In shrinking, the triangle widens so that every old pixel counts.
    let reach = step.max(1.0);
    let of_pixel = |pixel: usize| {
        let centre = (pixel as f64 + 0.5) * step;
        let (first, end) = ((centre - reach + 0.5) as usize, ((centre + reach + 0.5) as usize).min(from));
        let heights = (first..end).map(|old| (1.0 - ((old as f64 - centre + 0.5) * reach.recip()).abs()).max(0.0));
        let total: f64 = heights.clone().sum();
        (first, heights.map(|height| (0.5 + height / total * f64::from(1 << BITS)) as i32).collect())
    };
    (0..to).map(of_pixel).collect()
}

fn blend<'a>(weights: &[i32], levels: impl Iterator<Item = &'a u16>, white: u16) -> u16 {
    let sum: i64 = weights.iter().zip(levels).map(|(&weight, &level)| i64::from(weight) * i64::from(level)).sum();
    ((sum + (1 << (BITS - 1))) >> BITS).min(white.into()) as u16
}
