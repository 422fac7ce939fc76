//! A grid of voxels, and where it lies in the world.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};
use crate::words::{self, significant};

/// Two grids are one if no voxel of them lies farther apart than this share of a voxel.
const TOLERANCE: f64 = 0.01;

/// The world's axes run toward the subject's right, front and top. Voxels are numbered with the last axis fastest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Space {
    pub shape: [usize; 3],
    /// From a voxel's indices, followed by 1, to its centre in the world.
    pub affine: [[f64; 4]; 3],
    /// The rest is what a NIfTI header has beside the affine, for a map to repeat. These are the qform's and the sform's.
    pub(super) codes: [i16; 2],
    pub(super) pixdim: [f32; 4],
    /// With the offset after it.
    pub(super) quaternion: [f32; 6],
    pub(super) units: u8,
}

/// The grid's axis that runs most nearly along one of the world's.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub index: usize,
    pub is_reversed: bool,
}

impl Space {
    pub fn voxels(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether a row of this shape is some channels on this grid.
    pub fn fits(&self, shape: &[usize]) -> bool {
        shape.split_first().is_some_and(|(channels, grid)| (1..0x8000).contains(channels) && grid == self.shape)
    }

    /// Whether a NIfTI header can hold it, as it may not if a result was edited.
    pub fn is_sound(&self) -> bool {
        self.shape.iter().all(|size| (1..0x8000).contains(size))
            && crate::limits::product(&self.shape) <= crate::Limits::NATIVE.voxels
            && (0..3).all(|axis| self.spacing(axis).is_normal())
    }

    /// Without this, the file does not say which side is the left.
    pub fn is_oriented(&self) -> bool {
        self.codes != [0, 0]
    }

    pub fn voxel(&self, [i, j, k]: [usize; 3]) -> usize {
        (i * self.shape[1] + j) * self.shape[2] + k
    }

    /// A later channel's voxels are numbered on from the first's.
    pub fn indices(&self, voxel: usize) -> [usize; 3] {
        let [first, middle, last] = self.shape;
        [voxel / last / middle % first, voxel / last % middle, voxel % last]
    }

    pub fn world(&self, indices: [usize; 3]) -> [f64; 3] {
        self.affine.map(|line| line[3] + (0..3).map(|axis| line[axis] * indices[axis] as f64).sum::<f64>())
    }

    /// The length of a voxel along one of the grid's axes.
    pub fn spacing(&self, axis: usize) -> f64 {
        self.affine.iter().map(|line| line[axis] * line[axis]).sum::<f64>().sqrt()
    }

    /// For the world's axes in turn.
    pub fn axes(&self) -> [Axis; 3] {
        let alignment = |order: &[usize; 3]| -> f64 {
            (0..3).map(|world| self.affine[world][order[world]].abs() / self.spacing(order[world])).sum()
        };
        let orders = [[2, 1, 0], [2, 0, 1], [1, 2, 0], [1, 0, 2], [0, 2, 1], [0, 1, 2]];
        let order = orders.into_iter().max_by(|a, b| alignment(a).total_cmp(&alignment(b))).unwrap_or([0, 1, 2]);
        [0, 1, 2].map(|world| Axis { index: order[world], is_reversed: self.affine[world][order[world]] < 0.0 })
    }

    /// Where each of the grid's axes points, as in "LAS".
    pub fn orientation(&self) -> String {
        let mut letters = ['?'; 3];
        for (axis, ends) in self.axes().into_iter().zip([['R', 'L'], ['A', 'P'], ['S', 'I']]) {
            letters[axis.index] = ends[usize::from(axis.is_reversed)];
        }
        String::from_iter(letters)
    }

    /// A header that names no unit means millimetres, as every viewer takes it.
    pub fn unit(&self) -> &'static str {
        match self.units & 7 {
            1 => "m",
            3 => "µm",
            _ => "mm",
        }
    }

    /// "(-24, 6, 10) mm", or "voxel [3, 5, 8]" if the file does not say where that is.
    pub fn place(&self, voxel: usize) -> String {
        let indices @ [i, j, k] = self.indices(voxel);
        match self.is_oriented() {
            true => format!("({}) {}", self.world(indices).map(|value| significant(value, 4)).join(", "), self.unit()),
            false => format!("voxel [{i}, {j}, {k}]"),
        }
    }

    /// "91 × 109 × 91 voxels of 2 × 2 × 2 mm".
    pub fn description(&self) -> String {
        let sizes = [0, 1, 2].map(|axis| significant(self.spacing(axis), 3)).join(" × ");
        format!("{} voxels of {sizes} {}", words::shape(&self.shape), self.unit())
    }

    /// Fails unless this is the grid of `other`, which `owner` has.
    pub(crate) fn check_same(&self, other: &Self, owner: &str) -> Result<()> {
        const ADVICE: &str = "Bring them onto one grid, as nilearn.image.resample_to_img does";
        ensure!(
            self.shape == other.shape,
            Data,
            "it has {}, but {owner} has {}. {ADVICE}",
            self.description(),
            other.description()
        );
        let [own, others] = [self, other].map(Self::orientation);
        ensure!(
            own == others,
            Data,
            "its affine is oriented {own}, but that of {owner} is {others}, so their voxels would be mirrored or turned. {ADVICE}"
        );
        let gap = |corner: usize| {
            let indices = [0, 1, 2].map(|axis| (corner >> axis & 1) * self.shape[axis]);
            crate::numeric::squared_distance(&self.world(indices), &other.world(indices)).sqrt()
        };
        let widest = (0..8).map(gap).fold(0.0, f64::max);
        ensure!(
            widest <= TOLERANCE * (0..3).map(|axis| self.spacing(axis)).fold(f64::INFINITY, f64::min),
            Data,
            "its affine differs from that of {owner}, so that their voxels lie up to {} {} apart. {ADVICE}",
            significant(widest, 2),
            self.unit()
        );
        Ok(())
    }
}

/// The voxel with the largest magnitude. `None` if all are zero or not assessed.
pub(crate) fn peak(values: &[f32]) -> Option<usize> {
    let mut best = (0.0, None);
    for (voxel, value) in values.iter().enumerate() {
        if value.abs() > best.0 {
            best = (value.abs(), Some(voxel));
        }
    }
    best.1
}
