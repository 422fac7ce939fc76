//! Simulated heartbeats that are not aligned, so that the mean of many is a flat line.
//!
//! Every strip has a beat in each 100 steps, from a random start. In class 1, a small wave follows each beat.

use rand::Rng;
use rand_distr::StandardNormal;

use super::{Dataset, Draw};
use crate::Matrix;
use crate::random::{Purpose, Stream, stream};

const STRIPS: usize = 1_200;
const STEPS: usize = 300;
const PERIOD: usize = 100;
/// Each as its place after the beat, its width and its height.
const BEAT: [f64; 3] = [0.0, 2.0, 1.0];
const WAVE: [f64; 3] = [15.0, 7.0, 0.2];
const NOISE: f64 = 0.03;
/// The segment that tells the classes apart reaches this far from the wave's place.
const REACH: f64 = 10.0;

pub(crate) struct Heartbeats;

impl Heartbeats {
    pub const SHAPE: [usize; 2] = [1, STEPS];

    /// The classes alternate.
    pub fn load(seed: u64, draw: Draw) -> Dataset {
        let strips = draw.size.unwrap_or(STRIPS);
        let strip = |number: usize| {
            let mut stream = stream(seed, Purpose::Data, number as u64);
            let value = |(since, noise): (f64, f64)| {
                let bump = |[place, width, height]: [f64; 3]| height * libm::exp(-((since - place) / width).powi(2));
                (bump(BEAT) + (number % 2) as f64 * bump(WAVE) + NOISE * draw.noise() * noise) as f32
            };
            since_beat(&mut stream).zip(stream.sample_iter(StandardNormal)).map(value).collect::<Vec<_>>()
        };
        let rows = Matrix::from_rows(STEPS, (0..strips).map(strip));
        Dataset::synthetic(rows, &Self::SHAPE, (0..strips).map(|number| number % 2).collect())
    }

    /// The steps at which a strip has the wave, or lacks it.
    pub fn true_steps(seed: u64, number: usize) -> Vec<usize> {
        let steps = since_beat(&mut stream(seed, Purpose::Data, number as u64)).enumerate();
        steps.filter(|(_, since)| (since - WAVE[0]).abs() <= REACH).map(|(step, _)| step).collect()
    }
}

/// For each step, how long after the nearest beat it lies.
fn since_beat(stream: &mut Stream) -> impl Iterator<Item = f64> + use<> {
    let start = stream.random_range(0..PERIOD as u32) as usize;
    (0..STEPS).map(move |step| ((step + start) % PERIOD) as f64 - (PERIOD / 2) as f64)
}
