//! Where the pixels of an image or a signal lie in a flat row, and blurring them.

/// Where a pixel's channels lie in a flat row. A signal is an image of height 1.
#[derive(Clone, Copy)]
pub(crate) struct Planes {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    is_channels_last: bool,
}

impl Planes {
    pub fn new(shape: &[usize]) -> Self {
        let size: usize = shape.iter().product();
        match *shape {
            [height, width, channels @ ..=4] if height > 4 => Self { channels, height, width, is_channels_last: true },
            [.., height, width] => Self { channels: size / (height * width), height, width, is_channels_last: false },
            _ => Self { channels: 1, height: 1, width: size, is_channels_last: false },
        }
    }

    /// In colour, and too large for single pixels to be told apart.
    #[cfg(target_arch = "wasm32")]
    pub fn is_photo(self) -> bool {
        self.channels == 3 && self.height.min(self.width) >= 96
    }

    pub fn pixels(self) -> std::ops::Range<usize> {
        0..self.height * self.width
    }

    pub fn feature(self, channel: usize, pixel: usize) -> usize {
        if self.is_channels_last { pixel * self.channels + channel } else { channel * self.pixels().end + pixel }
    }
}

/// A Gaussian blur of each channel, as SciPy's: cut at four deviations, and mirrored at the edges.
pub(crate) fn blurred(row: &[f32], shape: &[usize], deviation: f64) -> Vec<f32> {
    let (planes, reach) = (Planes::new(shape), (4.0 * deviation + 0.5) as isize);
    let bell = |offset: isize| libm::exp(-0.5 * (offset as f64 / deviation).powi(2));
    let total: f64 = (-reach..=reach).map(bell).sum();
    let weights: Vec<f64> = (-reach..=reach).map(|offset| bell(offset) / total).collect();
    // Blurs down the columns, and hands the plane back transposed.
    let pass = |plane: Vec<f64>, lines: usize| {
        let (width, mut turned) = (plane.len() / lines, vec![0.0; plane.len()]);
        let mut sums = vec![0.0; width];
        for line in 0..lines {
            sums.fill(0.0);
            for (offset, weight) in (-reach..).zip(&weights) {
                let wrapped = (line as isize + offset).rem_euclid(2 * lines as isize) as usize;
                let source = &plane[wrapped.min(2 * lines - 1 - wrapped) * width..];
                sums.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
            }
            turned[line..].iter_mut().step_by(lines).zip(&sums).for_each(|(value, sum)| *value = *sum);
        }
        turned
    };
    let mut result = row.to_vec();
    for channel in 0..planes.channels {
        let plane = planes.pixels().map(|pixel| row[planes.feature(channel, pixel)].into()).collect();
        for (pixel, value) in pass(pass(plane, planes.height), planes.width).into_iter().enumerate() {
            result[planes.feature(channel, pixel)] = value as f32;
        }
    }
    result
}
