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

/// A Gaussian blur as SciPy's: cut at four deviations, and mirrored at the edges.
struct Blur {
    reach: isize,
    weights: Vec<f64>,
}

impl Blur {
    fn new(deviation: f64) -> Self {
        let reach = (4.0 * deviation + 0.5) as isize;
        let bell = |offset: isize| libm::exp(-0.5 * (offset as f64 / deviation).powi(2));
        let total: f64 = (-reach..=reach).map(bell).sum();
        Self { reach, weights: (-reach..=reach).map(|offset| bell(offset) / total).collect() }
    }

    /// Blurs along the first axis, which has this many `lines`, and makes it the last.
    fn pass(&self, values: Vec<f64>, lines: usize) -> Vec<f64> {
        let (width, mut turned) = (values.len() / lines, vec![0.0; values.len()]);
        let mut sums = vec![0.0; width];
        for line in 0..lines {
            sums.fill(0.0);
            for (offset, weight) in (-self.reach..).zip(&self.weights) {
                let wrapped = (line as isize + offset).rem_euclid(2 * lines as isize) as usize;
                let source = &values[wrapped.min(2 * lines - 1 - wrapped) * width..];
                sums.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
            }
            turned[line..].iter_mut().step_by(lines).zip(&sums).for_each(|(value, sum)| *value = *sum);
        }
        turned
    }
}

/// Blurs each of a scan's channels along its three axes.
pub(super) fn blurred_in_depth(row: &[f32], shape: &[usize], deviation: f64) -> Vec<f32> {
    let blur = Blur::new(deviation);
    let channel = |own: &[f32]| {
        shape[1..]
            .iter()
            .fold(own.iter().map(|&value| f64::from(value)).collect(), |values, &lines| blur.pass(values, lines))
    };
    row.chunks(row.len() / shape[0]).flat_map(channel).map(|value| value as f32).collect()
}

/// Blurs each channel.
pub(crate) fn blurred(row: &[f32], shape: &[usize], deviation: f64) -> Vec<f32> {
    let (planes, blur) = (Planes::new(shape), Blur::new(deviation));
    let mut result = row.to_vec();
    for channel in 0..planes.channels {
        let plane = planes.pixels().map(|pixel| row[planes.feature(channel, pixel)].into()).collect();
        for (pixel, value) in blur.pass(blur.pass(plane, planes.height), planes.width).into_iter().enumerate() {
            result[planes.feature(channel, pixel)] = value as f32;
        }
    }
    result
}
