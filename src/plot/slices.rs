//! Three orthogonal slices of a scan, with its attributions over its anatomy.
//!
//! Whichever way a file stores its voxels, the subject's left is on the left, the top is up, and in the view from the
//! side the face looks to the right.

use std::borrow::Cow;

use plotters::prelude::DrawingBackend;
use plotters::style::{Color, RGBColor};

use super::colors;
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::data::scans::{Axis, Space, peak};
use crate::words::significant;

const GAP: f64 = 4.0;
const TITLE_HEIGHT: f64 = 18.0;
const BELOW: f64 = 46.0;
/// No slice is taller than this, however wide the figure is.
const MOST_HEIGHT: f64 = 300.0;
/// Brighter than the other figures' red and blue, since they lie on grey and black.
const TOWARD: RGBColor = RGBColor(255, 64, 32);
const AWAY: RGBColor = RGBColor(32, 144, 255);
const KEY_GROUND: u8 = 110;
/// For each view, the world's axes that run across it, up it and through it.
const VIEWS: [[usize; 3]; 3] = [[0, 2, 1], [1, 2, 0], [0, 1, 2]];

pub(crate) struct Slices<'a> {
    space: &'a Space,
    axes: [Axis; 3],
    anatomy: &'a [f32],
    attributions: Cow<'a, [f32]>,
    /// The indices of the voxel that the slices share.
    through: [usize; 3],
    /// The magnitude at which the colours end.
    pub limit: f64,
    pub title: String,
}

fn tinted(grey: u8, share: f64) -> RGBColor {
    colors::blend(RGBColor(grey, grey, grey), if share < 0.0 { AWAY } else { TOWARD }, share.abs().min(1.0))
}

/// The voxels that matter may be ten or a million, so no quantile suits all maps. This is the typical magnitude when
/// each voxel counts by its square.
fn typical_magnitude(attributions: &[f32]) -> f64 {
    let squares = attributions.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value).powi(2));
    let (second, fourth) =
        squares.fold((0.0, 0.0), |(second, fourth), square| (second + square, fourth + square * square));
    if fourth > 0.0 { (fourth / second).sqrt() } else { 0.0 }
}

impl<'a> Slices<'a> {
    /// Without a `voxel`, they go through the peak. Several channels' attributions are summed, on the first one's anatomy.
    pub fn new(space: &'a Space, sample: &'a [f32], of_channels: &'a [f32], voxel: Option<usize>) -> Self {
        let (anatomy, mut attributions) = (&sample[..space.voxels()], Cow::from(&of_channels[..space.voxels()]));
        for channel in of_channels.chunks(space.voxels()).skip(1) {
            attributions.to_mut().iter_mut().zip(channel).for_each(|(sum, value)| *sum += value);
        }
        let voxel = voxel.filter(|&voxel| voxel < anatomy.len()).or_else(|| peak(&attributions));
        let through = voxel.map_or(space.shape.map(|size| size / 2), |voxel| space.indices(voxel));
        let limit = typical_magnitude(&attributions);
        Self { space, axes: space.axes(), anatomy, attributions, through, limit, title: String::new() }
    }

    /// The voxels along one of the world's axes.
    fn count(&self, world: usize) -> usize {
        self.space.shape[self.axes[world].index]
    }

    /// Turns a place along one of the world's axes into the grid's index, and back.
    fn turned(&self, world: usize, place: usize) -> usize {
        if self.axes[world].is_reversed { self.count(world) - 1 - place } else { place }
    }

    /// The voxel in a view's column from the left, and in its line from the top.
    fn voxel(&self, [across, up, _]: [usize; 3], column: usize, line: usize) -> usize {
        let mut indices = self.through;
        indices[self.axes[across].index] = self.turned(across, column);
        indices[self.axes[up].index] = self.turned(up, self.count(up) - 1 - line);
        self.space.voxel(indices)
    }

    /// Each view's black ground, and its slice on that. All have one scale.
    fn places(&self, width: f64) -> [(Rect, Rect); 3] {
        let extents = [0, 1, 2].map(|world| self.count(world) as f64 * self.space.spacing(self.axes[world].index));
        // A slab that is very thin would leave no room for its letters.
        let room = extents.map(|extent| extent.max(0.6 * extents[0].max(extents[1]).max(extents[2])));
        let (wide, tall) = (2.0 * room[0] + room[1], room[1].max(room[2]));
        let scale = ((width - 2.0 * GAP) / wide).min(MOST_HEIGHT / tall);
        let (mut left, top) =
            ((width - 2.0 * GAP - scale * wide) / 2.0, if self.title.is_empty() { 0.0 } else { TITLE_HEIGHT });
        VIEWS.map(|[across, up, _]| {
            let ground = Rect { left, top, width: scale * room[across], height: scale * tall };
            let (width, height) = (scale * extents[across], scale * extents[up]);
            left = ground.right() + GAP;
            let (left, top) = (ground.left + (ground.width - width) / 2.0, top + (ground.height - height) / 2.0);
            (ground, Rect { left, top, width, height })
        })
    }

    /// The voxel that is drawn at a place.
    #[cfg(target_arch = "wasm32")]
    pub fn voxel_at(&self, width: f64, at @ (x, y): super::sheet::Point) -> Option<usize> {
        let (view, (_, place)) =
            VIEWS.into_iter().zip(self.places(width)).find(|(_, (_, place))| place.contains(at))?;
        let cell = |share: f64, world: usize| ((share * self.count(world) as f64) as usize).min(self.count(world) - 1);
        Some(self.voxel(
            view,
            cell((x - place.left) / place.width, view[0]),
            cell((y - place.top) / place.height, view[1]),
        ))
    }

    /// The voxel that the slices share.
    #[cfg(target_arch = "wasm32")]
    pub fn centre(&self) -> usize {
        self.space.voxel(self.through)
    }

    /// The values that are drawn black and white. A few bright voxels, as in vessels, do not darken the rest.
    fn shades(&self) -> (f32, f32) {
        let mut some: Vec<f64> =
            self.anatomy.iter().step_by((self.anatomy.len() / 20_000) | 1).map(|&value| value.into()).collect();
        some.sort_unstable_by(f64::total_cmp);
        let [low, high, highest] = [0.002, 0.998, 1.0].map(|share| crate::numeric::quantile(&some, share) as f32);
        (low, if high > low { high } else { highest })
    }

    /// The lines stop short of the voxel, so that they do not hide it.
    fn draw_cross<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, [across, up, _]: [usize; 3], place: Rect) {
        let share = |world: usize| {
            (self.turned(world, self.through[self.axes[world].index]) as f64 + 0.5) / self.count(world) as f64
        };
        let (x, y) = (place.left + share(across) * place.width, place.bottom() - share(up) * place.height);
        let reach = (0.08 * place.width).max(8.0);
        for arm in [
            [(place.left, y), ((x - reach).max(place.left), y)],
            [((x + reach).min(place.right()), y), (place.right(), y)],
            [(x, place.top), (x, (y - reach).max(place.top))],
            [(x, (y + reach).min(place.bottom())), (x, place.bottom())],
        ] {
            sheet.line(arm, RGBColor(128, 160, 128).mix(0.8), 1.0);
        }
    }
}

impl Figure for Slices<'_> {
    fn height(&self, width: f64) -> f64 {
        self.places(width)[0].0.bottom() + BELOW
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let ((black, white), places, world) = (self.shades(), self.places(sheet.width), self.space.world(self.through));
        if !self.title.is_empty() {
            sheet.text(&Text::LABEL.fitted(&self.title, sheet.width), (places[0].0.left, 8.0), Text::LABEL);
        }
        for (view @ [across, up, through], (ground, place)) in VIEWS.into_iter().zip(places) {
            let columns = self.count(across);
            let color = |cell: usize| {
                let voxel = self.voxel(view, cell % columns, cell / columns);
                let grey = (215.0 * (self.anatomy[voxel] - black) / (white - black)).min(215.0) as u8;
                let share = f64::from(self.attributions[voxel]) / self.limit;
                tinted(grey, if share.is_nan() { 0.0 } else { share })
            };
            sheet.bitmap(ground, 1, [RGBColor(0, 0, 0)].into_iter(), false);
            sheet.bitmap(place, columns, (0..columns * self.count(up)).map(color), false);
            self.draw_cross(sheet, view, place);
            let (middle, y, index) =
                (ground.left + ground.width / 2.0, ground.bottom() + 10.0, self.axes[through].index);
            if !self.space.is_oriented() {
                sheet.text(
                    &format!("{} = {}", ["i", "j", "k"][index], self.through[index]),
                    (middle, y),
                    Text::NOTE.centered(),
                );
                continue;
            }
            let [first, last] = [["L", "R"], ["P", "A"]][across];
            sheet.text(first, (ground.left + 3.0, y), Text::TITLE);
            sheet.text(last, (ground.right() - 3.0, y), Text::TITLE.right());
            let position = format!("{} = {}", ["x", "y", "z"][through], significant(world[through], 3));
            sheet.text(&position, (middle, y), Text::NOTE.centered());
        }
        let y = places[0].0.bottom() + BELOW - 12.0;
        if self.limit == 0.0 {
            return sheet.text("All attributions are 0.", (sheet.width / 2.0, y), Text::NOTE.centered());
        }
        let bar = Rect { left: sheet.width / 2.0 - 45.0, top: y - 4.0, width: 110.0, height: 8.0 };
        sheet.bitmap(bar, 33, (-16..=16).map(|step| tinted(KEY_GROUND, f64::from(step) / 16.0)), true);
        sheet.text(&format!("attribution: {}", significant(-self.limit, 2)), (bar.left - 6.0, y), Text::NOTE.right());
        sheet.text(&significant(self.limit, 2), (bar.right() + 6.0, y), Text::NOTE);
    }
}
