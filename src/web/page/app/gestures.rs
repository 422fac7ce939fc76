//! What pointers and arrow keys do on the pictures: drag, paint, turn and pick.

use web_sys::{KeyboardEvent, MouseEvent, PointerEvent};

use super::page::{Gesture, Handle, Page, Place};
use crate::data::Planes;
use crate::numeric::nearest_on_segment;
use crate::plot::MapFigure;
use crate::results::Map;
use crate::web::page::browser::canvas;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::explained::Explained;
use crate::web::page::show::figures::PATH;
use crate::web::page::show::scene::{self, Solid, staged};
use crate::web::page::state::{controls, painting, rules};
use crate::words::find_name;

/// A pointer that moves less than this, in pixels, has clicked.
const CLICK_REACH: f64 = 5.0;
/// The pixels of one press of an arrow key, and of one with Shift.
const KEY_STEPS: (f64, f64) = (6.0, 30.0);
const DEGREES_A_PIXEL: f64 = 0.5;

impl Handle {
    /// Each handle, with the id of its element.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Sample, "sample-handle"),
        (Self::Baseline, "baseline-handle"),
        (Self::Corner, "corner-handle"),
        (Self::Brush, "brush-handle"),
    ];

    fn control(self) -> &'static str {
        match self {
            Self::Sample => "point",
            Self::Baseline => "baseline-point",
            Self::Corner => "via-point",
            Self::Brush => "brush-at",
        }
    }

    /// Where it was last put, or else where the result has it.
    fn point(self, map: &Map) -> Option<[f32; 2]> {
        let shown = match self {
            Self::Sample => map.path?.sample,
            Self::Baseline => map.path?.baseline?,
            Self::Corner => map.path?.corner?,
            Self::Brush => controls::is_painted().then_some([0.0; 2])?,
        };
        let put = controls::pair(self.control()).unwrap_or(shown);
        // A fixed feature keeps the sample's value, wherever the handle was put.
        let fixed: Vec<usize> = controls::list("fix").iter().filter_map(|name| find_name(&map.axes, name)).collect();
        let follows_sample = |axis| matches!(self, Self::Baseline | Self::Corner) && fixed.contains(&axis);
        map.is_own_plane().then(|| [0, 1].map(|axis| if follows_sample(axis) { shown[axis] } else { put[axis] }))
    }
}

pub(super) fn place_on(id: &str, event: &MouseEvent) -> Place {
    let frame = dom::element(id).get_bounding_client_rect();
    (f64::from(event.client_x()) - frame.left(), f64::from(event.client_y()) - frame.top())
}

pub(super) fn arrow(event: &KeyboardEvent) -> Option<Place> {
    let step = if event.shift_key() { KEY_STEPS.1 } else { KEY_STEPS.0 };
    let way = match event.key().as_str() {
        _ if event.alt_key() || event.meta_key() => return None,
        "ArrowLeft" => (-step, 0.0),
        "ArrowRight" => (step, 0.0),
        "ArrowUp" => (0.0, -step),
        "ArrowDown" => (0.0, step),
        _ => return None,
    };
    event.prevent_default();
    Some(way)
}

/// The nearest point of the exact boundary or, without one, the nearest boundary sample.
fn on_boundary(map: &Map, point: [f32; 2]) -> Option<[f32; 2]> {
    let spans = map.extent.map(|(low, high)| high - low);
    let as_drawn = |at: [f64; 2]| [0, 1].map(|axis| at[axis] / spans[axis]);
    let point = as_drawn(point.map(f64::from));
    let candidates: Vec<[f64; 2]> = match &map.segments {
        Some(segments) => segments.iter().map(|ends| nearest_on_segment(point, ends.map(as_drawn))).collect(),
        None => map.boundary_samples.iter().map(|sample| as_drawn(sample.map(f64::from))).collect(),
    };
    let distance = |other: &[f64; 2]| (other[0] - point[0]).hypot(other[1] - point[1]);
    let nearest = candidates.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    Some([0, 1].map(|axis| (nearest[axis] * spans[axis]) as f32))
}

/// Rounds a point to about a tenth of a pixel, which keeps a link short.
fn rounded(map: &Map, point: [f32; 2]) -> [f32; 2] {
    [0, 1].map(|axis| {
        let digits = 10_f64.powf(3.0 - (map.extent[axis].1 - map.extent[axis].0).log10().floor());
        ((f64::from(point[axis]) * digits).round() / digits) as f32
    })
}

impl Page {
    pub(super) fn is_dragging(&self) -> bool {
        matches!(self.gesture, Some(Gesture::Drag(..) | Gesture::Draw | Gesture::Slide))
    }

    pub(super) fn is_painting(&self) -> bool {
        matches!(self.gesture, Some(Gesture::Paint))
    }

    pub(super) fn can_snap(&self) -> bool {
        self.held.map.as_deref().filter(|_| self.replay().is_none()).is_some_and(|map| {
            Handle::Baseline.point(map).is_some() && (map.segments.is_some() || !map.boundary_samples.is_empty())
        })
    }

    fn staged(&self) -> Option<Map> {
        staged(self.held.map.as_deref())
    }

    fn solid(&self) -> Option<Solid<'_>> {
        Solid::of(self.held.map.as_ref()?)
    }

    fn place_of(&self, handle: Handle) -> Option<Place> {
        let map = self.staged()?;
        Some(MapFigure(&map, PATH).place(canvas::width("map"), handle.point(&map)?))
    }

    pub(super) fn place_handles(&self) -> Done {
        let (map, width) = (self.staged().unwrap_or_default(), canvas::width("map"));
        for (handle, id) in Handle::ALL {
            let place = handle.point(&map).map(|point| MapFigure(&map, PATH).place(width, point));
            dom::show(id, place.is_some())?;
            let (x, y) = place.unwrap_or_default();
            dom::element(id).set_attribute("style", &format!("left: {x}px; top: {y}px"))?;
        }
        let mode = if self.solid().is_some() {
            "turn"
        } else if controls::is_painted() {
            "paint"
        } else {
            "pick"
        };
        dom::element("map").set_attribute("data-mode", mode)?;
        dom::element("map").set_attribute("tabindex", if mode == "turn" { "0" } else { "-1" })
    }

    fn put(&mut self, handle: Handle, place: Place) -> Done {
        let Some(map) = self.staged() else { return Ok(()) };
        let point = rounded(&map, MapFigure(&map, PATH).point_at(canvas::width("map"), place));
        let snaps = handle == Handle::Baseline && dom::is_on("snap");
        let snapped = self.held.map.as_deref().filter(|_| snaps).and_then(|map| on_boundary(map, point));
        controls::set_pair(handle.control(), snapped.unwrap_or(point));
        match handle {
            Handle::Sample | Handle::Brush => {}
            // The row that the page picked must stay, or it would pick anew.
            _ if controls::SAMPLE.into_iter().all(controls::is_default) => self.step_row(0),
            _ => {}
        }
        if handle == Handle::Baseline {
            controls::reset(&["baseline-file"]);
        }
        rules::settle();
        self.place_handles().and_then(|()| self.advance())
    }

    /// Names the row before the one on show, that row itself, or the one after it. Rows that were dropped are passed over.
    pub(super) fn step_row(&self, way: isize) {
        let Some(map) = &self.held.map else { return };
        let from = controls::number("row").ok().flatten().or(map.explanation().map(|one| one.row)).unwrap_or(0);
        let (next, is_there) =
            (from.saturating_add_signed(way).min(map.last_row), |row: &usize| map.left_out.binary_search(row).is_err());
        let before = (0..=next).rfind(is_there).filter(|_| way < 0);
        let row = before.or((next..=map.last_row).find(is_there)).unwrap_or(map.last_row);
        controls::name_sample("row", &row.to_string());
    }

    /// Where handles overlap, the one whose mark is nearest to the pointer is taken, and not the one on top.
    pub(super) fn grab(&mut self, pressed: Handle, id: &str, event: &PointerEvent) -> Done {
        let (x, y) = place_on("map", event);
        let handles = [pressed, Handle::Sample, Handle::Baseline, Handle::Corner].into_iter();
        let offsets =
            handles.filter_map(|handle| self.place_of(handle).map(|middle| (handle, (middle.0 - x, middle.1 - y))));
        let nearest = offsets.min_by(|(_, a), (_, b)| a.0.hypot(a.1).total_cmp(&b.0.hypot(b.1)));
        self.gesture = nearest.map(|(handle, offset)| Gesture::Drag(handle, offset));
        dom::element(id).set_pointer_capture(event.pointer_id())
    }

    pub(super) fn press_map(&mut self, event: PointerEvent) -> Done {
        if event.button() != 0 {
            return Ok(());
        }
        let paints = controls::is_painted() && self.staged().is_some_and(|map| map.is_own_plane());
        let press = Gesture::Press { last: place_on("map", &event), has_moved: false };
        self.gesture = Some(if paints { Gesture::Paint } else { press });
        dom::element("map").set_pointer_capture(event.pointer_id()).and_then(|()| self.move_pointer(event))
    }

    pub(super) fn move_pointer(&mut self, event: PointerEvent) -> Done {
        let Some(gesture) = self.gesture else { return Ok(()) };
        let place @ (x, y) = place_on("map", &event);
        match gesture {
            Gesture::Drag(handle, offset) => self.put(handle, (x + offset.0, y + offset.1)),
            Gesture::Paint => self.paint(place),
            Gesture::Draw => self.draw_to(&event, false),
            Gesture::Press { last, has_moved } if has_moved || (x - last.0).hypot(y - last.1) > CLICK_REACH => {
                self.gesture = Some(Gesture::Press { last: place, has_moved: true });
                self.turn((x - last.0, y - last.1))
            }
            Gesture::Press { .. } | Gesture::Slide => Ok(()),
        }
    }

    /// A touch that turns into a scroll is cancelled, and picks nothing.
    pub(super) fn release(&mut self, event: PointerEvent) -> Done {
        let Some(gesture) = self.gesture.take() else { return Ok(()) };
        if let (Gesture::Press { last, has_moved: false }, "pointerup") = (gesture, event.type_().as_str()) {
            self.pick_row(last);
        }
        self.changed()
    }

    fn pick_row(&self, place: Place) {
        let (Some(map), width) = (self.staged().filter(|_| self.replay().is_none()), canvas::width("map")) else {
            return;
        };
        let row = match self.solid() {
            Some(solid) => solid.cloud().row_at(width, place).map(|index| map.rows[index]),
            None => MapFigure(&map, PATH).row_at(width, place),
        };
        if let Some(row) = row {
            // The points are the data's rows.
            controls::reset(&["samples"]);
            controls::name_sample("row", &row.to_string());
        }
    }

    fn paint(&mut self, place: Place) -> Done {
        let Some(map) = self.staged() else { return Ok(()) };
        painting::touch(MapFigure(&map, PATH).point_at(canvas::width("map"), place));
        // The rows get other numbers, so the sample stays as a point.
        map.path.into_iter().for_each(|path| controls::set_pair("point", path.sample));
        crate::web::page::show::figures::draw_map(&self.held, true)
    }

    pub(super) fn paint_at_brush(&mut self) -> Done {
        self.place_of(Handle::Brush).map_or(Ok(()), |place| self.paint(place)).and_then(|()| self.changed())
    }

    fn turn(&mut self, (across, down): Place) -> Done {
        if self.solid().is_none() {
            return Ok(());
        }
        let from = scene::viewpoint();
        let turn = (from.turn + DEGREES_A_PIXEL * across).rem_euclid(360.0);
        let tilt = (from.tilt + DEGREES_A_PIXEL * down).clamp(0.0, 80.0);
        controls::set_pair("turn", [turn, tilt].map(|angle| (2.0 * angle).round() as f32 / 2.0));
        crate::web::page::show::figures::draw_map(&self.held, true)
    }

    /// With no handle, the keys turn the map.
    pub(super) fn press_key(&mut self, handle: Option<Handle>, event: &KeyboardEvent) -> Done {
        let Some(way) = (handle.is_some() || self.solid().is_some()).then(|| arrow(event)).flatten() else {
            return Ok(());
        };
        match handle.zip(handle.and_then(|handle| self.place_of(handle))) {
            Some((handle, (x, y))) => self.put(handle, (x + way.0, y + way.1))?,
            None => self.turn(way)?,
        }
        self.record(!event.repeat())
    }

    /// Picks the pixel under a click on any of an image's panels, or the voxel in a scan's slices.
    pub(super) fn pick_pixel(&mut self, id: &str, click: &MouseEvent) -> Done {
        let Some(map) = self.held.map.as_deref() else { return Ok(()) };
        let results = if id == "versus-bars" { self.held.versus() } else { self.held.shown() };
        let Some(image) =
            results.and_then(Explained::of).filter(|own| own.is_image() && !own.is_side_by_side() && !own.is_logo())
        else {
            return Ok(());
        };
        let (width, at) = (canvas::width(id), place_on(id, click));
        let feature = match image.slices() {
            Some(slices) => slices.voxel_at(width, at),
            None => image
                .heat_maps(map)
                .pixel_at(width, at)
                .map(|pixel| Planes::new(&image.results.shape).feature(0, pixel)),
        };
        let Some(feature) = feature else { return Ok(()) };
        dom::set_value("pixel", &feature.to_string());
        self.changed()
    }
}
