//! The paper's simulated brain images, with the pixels that are known to matter.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::{Dataset, Draw};
use crate::Matrix;
use crate::numeric::dot;
use crate::random::{Purpose, stream};

const HEIGHT: usize = 91;
const WIDTH: usize = 109;
const MASK_PIXELS: usize = 5_290;
const INFORMATIVE_PIXELS: usize = 53;
/// A class's centre is this far from zero in each informative pixel.
const SEPARATION: f64 = 2.5;
const SHIFT: f64 = 5.0;
const BLUR: f64 = 2.0;
/// An attribution this close to an informative pixel counts as found, since the blur spreads the signal.
const NEAR: usize = 3;

/// One draw of the set: where the informative pixels lie, and each class's Gaussian cluster in them.
pub(crate) struct Brain {
    seed: u64,
    pub mask: Vec<usize>,
    pub informative: Vec<usize>,
    clusters: [Cluster; 2],
}

struct Cluster {
    centre: Vec<f64>,
    /// One row of uniform(−1, 1) weights on the noise for each informative pixel.
    mixing: Vec<f64>,
}

impl Brain {
    const IMAGES: usize = 2_500;
    pub const SHAPE: [usize; 3] = [1, HEIGHT, WIDTH];

    pub fn new(seed: u64) -> Self {
        let (mask, mut stream) = (mask(), stream(seed, Purpose::Data, 0));
        let mut informative = mask.clone();
        informative.shuffle(&mut stream);
        informative.truncate(INFORMATIVE_PIXELS);
        let clusters = [(); 2].map(|()| Cluster {
            centre: informative.iter().filter_map(|_| [-SEPARATION, SEPARATION].choose(&mut stream).copied()).collect(),
            mixing: (0..INFORMATIVE_PIXELS.pow(2)).map(|_| stream.random_range(-1.0..1.0)).collect(),
        });
        Self { seed, mask, informative, clusters }
    }

    /// The first images. The classes alternate.
    pub fn load(&self, draw: Draw) -> Dataset {
        let images = draw.size.unwrap_or(Self::IMAGES);
        let mut rows = Matrix::with_capacity(images, HEIGHT * WIDTH);
        for some in crate::progress::pieces(0..images, 64) {
            let drawn: Vec<Vec<f32>> = some.into_par_iter().map(|image| self.image(image, draw.noise())).collect();
            drawn.into_iter().for_each(|image| rows.push(image));
        }
        Dataset::synthetic(rows, &Self::SHAPE, (0..images).map(|image| image % 2).collect())
    }

    fn image(&self, number: usize, spread: f64) -> Vec<f32> {
        let (Cluster { centre, mixing }, mut image) = (&self.clusters[number % 2], vec![0.0; HEIGHT * WIDTH]);
        let mut noise = stream(self.seed, Purpose::Data, 1 + number as u64)
            .sample_iter::<f64, _>(StandardNormal)
            .map(|noise| spread * noise);
        self.mask.iter().zip(&mut noise).for_each(|(&pixel, noise)| image[pixel] = (SHIFT + noise) as f32);
        let shared: Vec<f64> = noise.take(INFORMATIVE_PIXELS).collect();
        for ((&pixel, centre), weights) in self.informative.iter().zip(centre).zip(mixing.chunks(INFORMATIVE_PIXELS)) {
            image[pixel] = (SHIFT + centre + dot(weights, &shared)) as f32;
        }
        let blurred = super::blurred(&image, &Self::SHAPE, BLUR);
        self.mask.iter().for_each(|&pixel| image[pixel] = blurred[pixel]);
        image
    }

    /// The informative pixels in which the classes' centres differ. In the others only the covariance does.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn differing(&self) -> Vec<usize> {
        let centres = self.clusters[0].centre.iter().zip(&self.clusters[1].centre);
        self.informative.iter().zip(centres).filter(|(_, (a, b))| a != b).map(|(&pixel, _)| pixel).collect()
    }

    /// The pixels of the mask that lie within 3 pixels of an informative one.
    pub fn near_informative(&self) -> Vec<usize> {
        let is_near = |a: usize, b: usize| {
            (a / WIDTH).abs_diff(b / WIDTH).pow(2) + (a % WIDTH).abs_diff(b % WIDTH).pow(2) <= NEAR * NEAR
        };
        self.mask.iter().copied().filter(|&pixel| self.informative.iter().any(|&other| is_near(pixel, other))).collect()
    }
}

/// A brain seen from above, with the forehead on the right: an egg with a notch at each end, between the hemispheres.
/// The outline is scaled until it holds exactly the paper's number of pixels.
fn mask() -> Vec<usize> {
    let depth = |pixel: usize| {
        let along = ((pixel % WIDTH) as f64 - (WIDTH - 1) as f64 / 2.0) / 46.0;
        let across = ((pixel / WIDTH) as f64 - (HEIGHT - 1) as f64 / 2.0) / (37.0 * (1.0 - 0.12 * along));
        let notch = libm::exp(-(across / 0.08).powi(2)) * if along < 0.0 { 0.13 } else { 0.09 };
        libm::pow(libm::pow(along.abs(), 2.2) + libm::pow(across.abs(), 2.2), 1.0 / 2.2) * (1.0 + notch)
    };
    let mut pixels: Vec<(f64, usize)> = (0..HEIGHT * WIDTH).map(|pixel| (depth(pixel), pixel)).collect();
    pixels.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut mask: Vec<usize> = pixels[..MASK_PIXELS].iter().map(|&(_, pixel)| pixel).collect();
    mask.sort_unstable();
    mask
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;

    #[test]
    fn the_images_follow_the_recipe() {
        let brain = Brain::new(3);
        let (data, mask) = (brain.load(Draw { size: Some(200), noise: None }), &brain.mask);
        assert_eq!((mask.len(), brain.informative.len(), data.rows.columns()), (5_290, 53, 91 * 109));
        assert!(brain.informative.iter().all(|pixel| mask.contains(pixel)));
        assert!(
            data.rows
                .rows()
                .all(|image| (0..image.len()).filter(|&pixel| image[pixel] != 0.0).eq(mask.iter().copied()))
        );

        // The classes' centres are 5 apart, and a blur of 2 leaves 1 / 8π of that in the pixel itself.
        let difference =
            |pixel| data.rows.column(pixel).zip([-0.01, 0.01].iter().cycle()).map(|(a, b)| a * b).sum::<f32>();
        let mean_size =
            |pixels: Vec<usize>| pixels.iter().map(|&pixel| difference(pixel).abs()).sum::<f32>() / pixels.len() as f32;
        let near = brain.near_informative();
        let far = mask.iter().copied().filter(|pixel| !near.contains(pixel)).collect();
        assert!((mean_size(brain.differing()) - 5.0 / (8.0 * std::f32::consts::PI)).abs() < 0.04);
        assert!(mean_size(far) < 0.03);
    }
}
