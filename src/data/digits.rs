//! Handwritten digits from MNIST, and a drawing made to look like one of them.

use super::{Dataset, ReadOptions, read_array};
use crate::Limits;
use crate::error::Result;

pub(crate) struct Digits;

impl Digits {
    pub const SHAPE: [usize; 3] = [1, 28, 28];
    /// The page fetches this file only when the set is opened. A native build holds it.
    pub const FILE: &str = "digits.npz";
    pub const BUILT_IN: Option<&[u8]> = cfg_select! {
        target_arch = "wasm32" => { None }
        _ => { Some(include_bytes!("digits.npz")) }
    };

    /// With pixels from 0, which is black, to 1.
    pub fn read(file: &[u8]) -> Result<Dataset> {
        let mut data = read_array(file, &ReadOptions::default(), None, &Limits::NATIVE)?;
        data.rows.rows_mut().flatten().for_each(|pixel| *pixel /= 255.0);
        Ok(data)
    }

    /// The image of some strokes, each a run of points across and down in any unit. As in MNIST, the ink fills a box of
    /// 20 pixels in one direction, and is moved by whole pixels to put its centre of mass in the middle.
    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn of_strokes(strokes: &[Vec<[f64; 2]>]) -> Vec<f32> {
        const BOX: f64 = 20.0;
        /// In pixels. It gives about as much ink as MNIST's digits have.
        const PEN: f64 = 2.4;
        let side = Self::SHAPE[1];
        let ranges = [0, 1].map(|axis| crate::numeric::extent(strokes.iter().flatten().map(|point| point[axis])));
        let span = ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
        let scale = if span > 0.0 { (BOX - PEN) / span } else { 0.0 };
        let placed = |point: &[f64; 2]| {
            [0, 1].map(|axis| side as f64 / 2.0 + scale * (point[axis] - f64::midpoint(ranges[axis].0, ranges[axis].1)))
        };
        // A stroke of one point is a segment of no length.
        let ends = strokes.iter().flat_map(|stroke| stroke.iter().zip(stroke.iter().skip(1).chain(stroke.last())));
        let segments: Vec<[[f64; 2]; 2]> = ends.map(|(from, to)| [placed(from), placed(to)]).collect();
        let ink = |pixel: usize, shift: [f64; 2]| {
            let at = [(pixel % side) as f64 + 0.5 - shift[0], (pixel / side) as f64 + 0.5 - shift[1]];
            let distance = |segment: &[[f64; 2]; 2]| {
                let foot = crate::numeric::nearest_on_segment(at, *segment);
                libm::hypot(at[0] - foot[0], at[1] - foot[1])
            };
            (PEN / 2.0 + 0.5 - segments.iter().map(distance).fold(f64::INFINITY, f64::min)).clamp(0.0, 1.0)
        };
        let unmoved: Vec<f64> = (0..side * side).map(|pixel| ink(pixel, [0.0; 2])).collect();
        let shift =
            [(|pixel, side| pixel % side) as fn(usize, usize) -> usize, |pixel, side| pixel / side].map(|place| {
                let moment: f64 = unmoved.iter().enumerate().map(|(pixel, ink)| place(pixel, side) as f64 * ink).sum();
                (side as f64 / 2.0 - moment / unmoved.iter().sum::<f64>().max(f64::MIN_POSITIVE)).round()
            });
        // Two decimals keep the command that repeats the run short.
        (0..side * side).map(|pixel| (100.0 * ink(pixel, shift)).round() as f32 / 100.0).collect()
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;

    /// The longer side of the ink's box, the centre of mass, and the amount of ink.
    fn measured(image: &[f32]) -> (usize, [f32; 2], f32) {
        let places = |axis: usize| (0..784).map(move |pixel| [pixel % 28, pixel / 28][axis]).zip(image);
        let inked = |axis| places(axis).filter(|(_, ink)| **ink > 0.0).map(|(place, _)| place);
        let side = |axis| inked(axis).max().unwrap() + 1 - inked(axis).min().unwrap();
        let ink: f32 = image.iter().sum();
        (side(0).max(side(1)), [0, 1].map(|axis| places(axis).map(|(at, ink)| at as f32 * ink).sum::<f32>() / ink), ink)
    }

    #[test]
    fn a_drawing_is_sized_and_centred_as_the_real_digits_are_wherever_it_was_drawn() {
        let is_like_mnist = |image: &[f32]| {
            let (side, centre, _) = measured(image);
            side == 20 && centre.iter().all(|place| (place - 14.0).abs() <= 0.51)
        };
        let data = Digits::read(Digits::BUILT_IN.unwrap()).unwrap();
        assert!(data.rows.rows().filter(|image| is_like_mnist(image)).count() > 4_900);
        let seven = |size: f64, at: f64| {
            let points = [[0.0, 0.0], [0.7, 0.0], [0.2, 1.0]];
            Digits::of_strokes(&[points.map(|point| point.map(|value| at + size * value)).to_vec()])
        };
        assert!(is_like_mnist(&seven(8.0, 0.0)) && seven(8.0, 0.0) == seven(32.0, 16.0));
        let real_ink = data.rows.rows().skip(7).step_by(10).map(|image| measured(image).2).sum::<f32>() / 500.0;
        assert!((measured(&seven(8.0, 0.0)).2 / real_ink - 1.0).abs() < 0.2);
        assert!(Digits::of_strokes(&[]).iter().all(|&pixel| pixel == 0.0));
        assert!(measured(&Digits::of_strokes(&[vec![[3.0, 3.0]]])).0 <= 4);
    }
}
