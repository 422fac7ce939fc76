//! Handwritten digits from MNIST, and a drawing made to look like one of them.

use super::{Dataset, Planes, ReadOptions, Schema, read_array};
use crate::error::Result;
use crate::numeric::extent;
use crate::{Limits, Matrix};

const SIDE: usize = 28;
/// In MNIST, the ink fills this many pixels in one direction.
const BOX: f64 = 20.0;

pub(crate) struct Digits;

impl Digits {
    pub const SHAPE: [usize; 3] = [1, SIDE, SIDE];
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

    /// The image of some strokes, each a run of points across and down in any unit.
    #[cfg(any(test, target_arch = "wasm32"))]
    pub fn of_strokes(strokes: &[Vec<[f64; 2]>]) -> Vec<f32> {
        /// In pixels. It gives about as much ink as MNIST's digits have.
        const PEN: f64 = 2.4;
        let ranges = [0, 1].map(|axis| extent(strokes.iter().flatten().map(|point| point[axis])));
        let span = ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
        let scale = if span > 0.0 { (BOX - PEN) / span } else { 0.0 };
        let placed = |point: &[f64; 2]| {
            [0, 1].map(|axis| SIDE as f64 / 2.0 + scale * (point[axis] - f64::midpoint(ranges[axis].0, ranges[axis].1)))
        };
        // A stroke of one point is a segment of no length.
        let ends = strokes.iter().flat_map(|stroke| stroke.iter().zip(stroke.iter().skip(1).chain(stroke.last())));
        let segments: Vec<[[f64; 2]; 2]> = ends.map(|(from, to)| [placed(from), placed(to)]).collect();
        centred(|at| {
            let distance = |segment: &[[f64; 2]; 2]| {
                let foot = crate::numeric::nearest_on_segment(at, *segment);
                libm::hypot(at[0] - foot[0], at[1] - foot[1])
            };
            (PEN / 2.0 + 0.5 - segments.iter().map(distance).fold(f64::INFINITY, f64::min)).clamp(0.0, 1.0)
        })
    }

    /// An image file as one row. One of 28 × 28 that is light on black is taken as it is.
    pub fn read_picture(name: &str, bytes: &[u8], limits: &Limits) -> Result<Dataset> {
        const MOST_SIDE: u32 = 250;
        let size = super::picture::upright_size(bytes).map_err(|error| error.within(name))?;
        let longer = size[0].max(size[1]).max(MOST_SIDE);
        let small = size.map(|side| (u64::from(side) * u64::from(MOST_SIDE)).div_ceil(longer.into()) as u32);
        let options = ReadOptions { resize: Some(small), ..ReadOptions::default() };
        let mut data = super::read_images(&[name.to_owned()], |_| Ok(bytes.to_vec()), &options, limits)?;
        if data.schema.shape != Self::SHAPE || data.rows.row(0)[0] != 0.0 {
            data.rows = Matrix::new(SIDE * SIDE, Self::of_picture(data.rows.row(0), &data.schema.shape))?.into();
            data.schema = Schema::unnamed(&Self::SHAPE);
            data.notes = vec!["The digit was cut out, scaled and centred as MNIST's are.".into()];
        }
        Ok(data)
    }

    /// The image of a digit that is written on any even ground, in a picture of any size.
    fn of_picture(row: &[f32], shape: &[usize]) -> Vec<f32> {
        let planes @ Planes { width, height, .. } = Planes::new(shape);
        let grey = |pixel| (0..planes.channels).map(|channel| row[planes.feature(channel, pixel)]).sum::<f32>();
        let mut sorted = Vec::from_iter(planes.pixels().map(grey));
        sorted.sort_by(f32::total_cmp);
        let (ground, [darkest, lightest]) = (sorted[sorted.len() / 2], [sorted[0], sorted[sorted.len() - 1]]);
        let full = if ground - darkest > lightest - ground { darkest } else { lightest } - ground;
        let ink = Vec::from_iter(planes.pixels().map(|pixel| f64::from((grey(pixel) - ground) / full)));
        let inked = || planes.pixels().filter(|&pixel| ink[pixel] > 0.5).map(|pixel| [pixel % width, pixel / width]);
        let ranges = [0, 1].map(|axis| extent(inked().map(|place| place[axis] as f64)));
        let scale = ranges.iter().map(|(low, high)| high + 1.0 - low).fold(1.0, f64::max) / BOX;
        let share = |at: [f64; 2]| {
            let [columns, lines] = [(0, width), (1, height)].map(|(axis, size)| {
                let middle =
                    f64::midpoint(ranges[axis].0, ranges[axis].1 + 1.0) + scale * (at[axis] - SIDE as f64 / 2.0);
                (middle - scale / 2.0).floor() as usize..((middle + scale / 2.0).ceil() as usize).min(size)
            });
            let pixels = lines.clone().flat_map(|line| columns.clone().map(move |column| line * width + column));
            // What is fainter is the paper's own shading.
            pixels.map(|pixel| ink[pixel]).filter(|&ink| ink > 0.2).sum::<f64>()
                / (lines.len() * columns.len()).max(1) as f64
        };
        // A fine pen covers only part of each pixel, and is made bolder.
        let most = centred(share).into_iter().fold(0.01, f32::max);
        centred(|at| (share(at) * f64::from(2.0 / most - 1.0)).min(1.0))
    }
}

/// The pixels of a digit whose `ink` is given around the image's middle. It is moved by whole pixels to put its centre of mass there, as in MNIST.
fn centred(ink: impl Fn([f64; 2]) -> f64) -> Vec<f32> {
    let place = |pixel: usize| [pixel % SIDE, pixel / SIDE].map(|index| index as f64);
    let moved = |shift: [f64; 2]| {
        Vec::from_iter((0..SIDE * SIDE).map(|pixel| ink([0, 1].map(|axis| place(pixel)[axis] + 0.5 - shift[axis]))))
    };
    let unmoved = moved([0.0; 2]);
    let shift = [0, 1].map(|axis| {
        let moment: f64 = unmoved.iter().enumerate().map(|(pixel, ink)| place(pixel)[axis] * ink).sum();
        (SIDE as f64 / 2.0 - moment / unmoved.iter().sum::<f64>().max(f64::MIN_POSITIVE)).round()
    });
    // Two decimals keep the command that repeats the run short.
    moved(shift).into_iter().map(|ink| (100.0 * ink).round() as f32 / 100.0).collect()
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
        let drawn = seven(8.0, 0.0);
        let on_paper = |pixel: usize| match [pixel % 200, pixel / 200] {
            [across @ 60..172, down @ 10..122] => 0.8 - 0.6 * drawn[(down - 10) / 4 * 28 + (across - 60) / 4],
            _ => 0.8,
        };
        let read = Digits::of_picture(&Vec::from_iter((0..200 * 130).map(on_paper)), &[1, 130, 200]);
        let apart: f32 = read.iter().zip(seven(8.0, 0.0)).map(|(read, drawn)| (read - drawn).abs()).sum();
        assert!(is_like_mnist(&read) && apart < 0.5 * real_ink, "{apart}");
        assert!(Digits::of_strokes(&[]).iter().all(|&pixel| pixel == 0.0));
        assert!(measured(&Digits::of_strokes(&[vec![[3.0, 3.0]]])).0 <= 4);
    }
}
