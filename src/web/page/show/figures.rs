//! Every figure of the page, by the id of its canvas. Each can be drawn, saved, or shown as a table.

use super::applicable::is_of_point;
use super::explained::Explained;
use super::reasons::Patient;
use super::replay::Replay;
use super::scene::{Solid, staged};
use super::{explanation, tables, terms};
use crate::attribution::{Explanation, PathPoint};
use crate::data::{Builtin, Channels, Depiction, Planes};
use crate::plot::{
    Bars, Captioned, Chart, Figure, HeatMaps, Histograms, Layers, Logo, MapFigure, Overlay, Pointer, SideBySide,
    Signal, Slices, Walk, Waterfall, colors, to_svg,
};
use crate::results::{FeatureValues, Map, Output, Results, Sketch};
use crate::settings::{Method, Task};
use crate::table::Table;
use crate::web::page::browser::canvas;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::answers::Answers;
use crate::web::page::state::{controls, drawing};
use crate::words::{self, shortened};

/// All but the map, which has a second canvas for what follows the sample.
pub(crate) const PANELS: [&str; 9] = [
    "histograms",
    "bars",
    "opposing",
    "gradients",
    "nearest-bars",
    "versus-bars",
    "replay-chart",
    "deletion",
    "insertion",
];
const WHOLE: Layers = Layers { background: true, path: true };
pub(crate) const PATH: Layers = Layers { background: false, path: true };

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// With the figure's table, if that is open.
    Draw,
    SaveSvg,
    SavePng,
}

/// An action on the figure of one canvas, which shows these results if it shows any one row's.
#[derive(Clone, Copy)]
struct Errand<'a> {
    action: Action,
    id: &'a str,
    of: Option<&'a Results>,
}

impl Errand<'_> {
    fn on(self, figure: &impl Figure, table: impl FnOnce() -> Table) -> Done {
        let id = self.id;
        if self.action == Action::Draw {
            let figure_id = if id == "map-path" { "map" } else { id };
            dom::show(&format!("{figure_id}-figure"), true)?;
            return canvas::draw(id, figure).and_then(|()| refresh_table(figure_id, table));
        }
        let (caption, name) = (self.of.map(caption).unwrap_or_default(), format!("{}-{id}", file_stem(self.of)));
        let figure = Captioned(figure, &caption);
        if self.action == Action::SavePng {
            return canvas::download_png(format!("{name}.png"), &figure, canvas::width(id));
        }
        let title = dom::element(id).get_attribute("aria-label").unwrap_or_default();
        let svg = to_svg(&figure, canvas::width(id), &title).map_err(|error| error.to_string())?;
        dom::download_bytes(&format!("{name}.svg"), svg.as_bytes())
    }

    fn on_bars(self, bars: Bars) -> Done {
        self.on(&bars, || bars.table())
    }

    fn on_chart(self, chart: Chart) -> Done {
        self.on(&chart, || chart.table())
    }
}

/// What a saved figure is of, in two lines.
fn caption(results: &Results) -> String {
    let Some(one) = results.explanations.first() else { return String::new() };
    let baseline =
        results.baseline_name().map(|name| format!(" from the baseline “{}”", terms::name_in("baseline", name)));
    format!(
        "{}\n{}{}",
        explanation::title(results, one),
        terms::name_in("method", &results.method),
        baseline.unwrap_or_default()
    )
}

/// Such as `footpoint-row-7-contrast`.
pub(crate) fn file_stem(of: Option<&Results>) -> String {
    let Some((results, one)) = of.and_then(|results| Some((results, results.explanations.first()?))) else {
        return "footpoint".into();
    };
    let sample = if is_of_point(results) { "point".into() } else { format!("row-{}", one.row) };
    let baseline = shortened(results.baseline_name().unwrap_or(&results.method), 40);
    format!("footpoint-{sample}-{}", baseline.replace(|letter: char| !letter.is_alphanumeric(), "-"))
}

fn refresh_table(id: &str, table: impl FnOnce() -> Table) -> Done {
    if dom::is_shown(&format!("{id}-numbers")) { dom::set_table(&format!("{id}-table"), &table()) } else { Ok(()) }
}

/// Whether the map is worth showing: an image or a single feature has no plane.
pub(crate) fn has_picture(map: &Map) -> bool {
    let is_flat = |results: &Results| results.kind().has_columns && results.features.len() > 1;
    map.embedding.is_some() || map.results.as_ref().is_some_and(is_flat)
}

/// Draws the map's background only if asked to.
pub(crate) fn draw_map(held: &Answers, with_background: bool) -> Done {
    if with_background {
        act_on_map(held, Action::Draw, Layers { background: true, path: false }, "map")?;
    }
    let is_solid = held.map.as_deref().and_then(Solid::of).is_some();
    dom::show("map-path", !is_solid)?;
    if is_solid { Ok(()) } else { act_on_map(held, Action::Draw, PATH, "map-path") }
}

pub(crate) fn draw_sketch(shape: &[usize], Sketch { sample, gains }: &Sketch) -> Done {
    canvas::draw("sketch", &SideBySide::of_sketch(shape, sample, gains))
}

fn act_on_map(held: &Answers, action: Action, layers: Layers, id: &str) -> Done {
    let Some(map) = staged(held.map.as_deref()) else { return Ok(()) };
    let held = held.map.as_deref();
    let errand = Errand { action, id, of: held.filter(|_| map.path.is_some()).and_then(|map| map.results.as_ref()) };
    match (held.and_then(Solid::of), held.and_then(|map| map.space.as_ref()), held.and_then(Replay::of)) {
        (Some(solid), Some(space), _) => {
            let cloud = solid.cloud();
            errand.on(&cloud, || tables::of_space(&map, space, &cloud.schema.features))
        }
        (.., Some(replay @ Replay::Walk(walk))) => {
            let figure = Walk {
                map: MapFigure(&map, layers),
                points: walk.steps[..=replay.frame()].iter().map(|step| step.at).collect(),
                pulled_by: walk.steps[replay.frame()].pulled_by,
                has_arrived: replay.is_at_end() && walk.failure.is_none(),
            };
            errand.on(&figure, || tables::of_map(&map))
        }
        _ => errand.on(&MapFigure(&map, layers), || tables::of_map(&map)),
    }
}

impl<'a> Explained<'a> {
    pub fn is_image(self) -> bool {
        !self.results.kind().has_columns
    }

    pub fn is_logo(self) -> bool {
        self.results.kind().depiction == Depiction::Logo
    }

    pub fn is_signal(self) -> bool {
        self.results.kind().depiction == Depiction::Lines
    }

    fn is_digit(self) -> bool {
        self.results.settings.request.data.name == Builtin::Digits.name()
    }

    /// Whether the pad shows the image, to be painted on.
    pub fn is_on_pad(self) -> bool {
        dom::is_on("canvas") && drawing::can_retouch(&self.results.shape)
    }

    /// Many features whose attributions add up are easier to follow as steps.
    pub fn suits_waterfall(self) -> bool {
        self.results.features.len() > 3 && self.results.method().is_complete()
    }

    /// Whether there is a plainer chart than that of Delta and the gradients.
    pub fn has_plain_chart(self) -> bool {
        let method = self.results.method();
        match self.results.kind().depiction {
            Depiction::Slices | Depiction::Logo | Depiction::Words => false,
            Depiction::Lines => true,
            Depiction::HeatMaps => {
                let is_photo = Planes::new(&self.results.shape).is_photo();
                method.takes_baseline() && (self.is_digit() || self.is_on_pad() || is_photo)
            }
            Depiction::Bars => self.suits_waterfall() || !self.numbers.cumulated_gradients.is_empty(),
        }
    }

    fn is_plain(self) -> bool {
        self.has_plain_chart() && controls::is_default("chart")
    }

    pub fn is_side_by_side(self) -> bool {
        self.is_image() && self.is_plain()
    }

    /// The point of the path that the slider `morph` names, which counts from the sample.
    pub fn morphed(self) -> Option<&'a PathPoint> {
        self.numbers.path.iter().nth_back(controls::number("morph").ok()??)
    }

    /// The pixel whose first channel the control `pixel` names.
    fn picked_pixel(self) -> Option<usize> {
        let (planes, feature) = (Planes::new(&self.results.shape), controls::number::<usize>("pixel").ok()??);
        planes.pixels().find(|&pixel| (0..planes.channels).any(|channel| planes.feature(channel, pixel) == feature))
    }

    /// For a scan: through the voxel that the control `pixel` names, or else through the peak.
    pub fn slices(self) -> Option<Slices<'a>> {
        let (space, sample, values) =
            (self.results.space.as_ref()?, &self.explanation.sample, &self.numbers.attributions);
        let mut slices = Slices::new(space, sample, values, controls::number("pixel").ok().flatten());
        let voxel = slices.centre();
        let sum: f32 = values[voxel..].iter().step_by(space.voxels()).sum();
        let summed = if self.results.inputs.is_empty() { "" } else { ", over all channels" };
        slices.title = format!("At {}: attribution {}{summed}", space.place(voxel), words::number(sum));
        Some(slices)
    }

    pub fn heat_maps(self, map: &Map) -> HeatMaps {
        let truth = map.informative.iter().filter(|_| dom::is_on("truth")).map(|&pixel| (pixel, String::new()));
        let labels: Vec<_> = truth.chain(self.picked_pixel().map(|pixel| (pixel, " ".into()))).collect();
        HeatMaps::of_explanation(self.results, &self.explanation.sample, self.numbers).labelled(&labels)
    }

    /// `before` has the numbers of the row without the user's changes.
    fn act(self, action: Action, id: &str, map: &Map, before: Option<Self>) -> Done {
        let Self { results, explanation: Explanation { sample, .. }, numbers } = self;
        let (errand, pixels) =
            (Errand { action, id, of: Some(results) }, || tables::of_pixels(results, sample, numbers));
        if let Some(slices) = self.slices() {
            dom::element(id).set_attribute("aria-description", &slices.title)?;
            return errand.on(&slices, pixels);
        }
        dom::element(id).remove_attribute("aria-description")?;
        let push = results.head().push(&words::class(&results.classes[numbers.target]));
        let overlay = |titles| Overlay { titles, sample, attributions: &numbers.attributions };
        if self.is_logo() {
            let opposing =
                format!("Faint letters: {}, no part of the sum", results.opposing_title(numbers).to_lowercase());
            let titles =
                [format!("A tall letter {push}"), if numbers.opposing.is_empty() { String::new() } else { opposing }];
            if let Some(logo) = Logo::new(&results.schema(), &overlay(titles), &numbers.opposing) {
                return errand.on(&logo, pixels);
            }
        }
        if let Some(channels) = Channels::of(&results.shape).filter(|_| self.is_signal() && self.is_plain()) {
            return errand.on(&Signal(channels, overlay([format!("Red {push}"), String::new()])), pixels);
        }
        match (self.is_image(), self.is_plain()) {
            (true, true) => {
                let classes = [numbers.target, numbers.against].map(|class| words::class(&results.classes[class]));
                let morph = self.morphed().map_or(0.0, |point| 1.0 - point.position as f32);
                errand.on(&SideBySide::new(&results.shape, sample, numbers, classes, morph, self.is_digit()), pixels)
            }
            (true, false) => errand.on(&self.heat_maps(map), pixels),
            (false, true) if self.suits_waterfall() => {
                let waterfall = Waterfall::new(results, self.explanation, numbers);
                let waterfall =
                    before.into_iter().fold(waterfall, |own, before| own.with_ghost(results, before.numbers));
                errand.on(&waterfall, || waterfall.table())
            }
            (false, is_plain) => {
                let is_ig = results.method() == Method::IntegratedGradients;
                let title = if is_ig { "Attribution".into() } else { terms::name_in("method", &results.method) };
                errand.on_bars(Bars::new(results, numbers).titled(title, !is_plain))
            }
        }
    }

    fn histograms(self, versus: Option<Self>, FeatureValues { feature, of_class }: &FeatureValues) -> Histograms {
        let Self { results, explanation, numbers } = self;
        let classes = [numbers.target.min(numbers.against), numbers.target.max(numbers.against)];
        let pointer = |(own, (id, color)): (Option<Self>, (&str, _))| {
            let numbers = own.filter(|own| own.results.method().takes_baseline())?.numbers;
            Some(Pointer {
                name: format!("{} baseline", dom::value(id)),
                color,
                value: numbers.baseline[*feature].into(),
                gradient: numbers.cumulated_gradients.get(*feature).copied().unwrap_or(0.0).into(),
            })
        };
        let looks = [("baseline", colors::BOUNDARY_SAMPLE), ("versus", colors::series(2))];
        Histograms {
            title: format!("value of {}", shortened(&results.features[*feature], 40)),
            classes: classes.map(|class| (class, results.classes[class].clone())),
            of_class: classes.map(|class| of_class[class].iter().map(|&value| value.into()).collect()),
            sample: explanation.sample[*feature].into(),
            pointers: [Some(self), versus].into_iter().zip(looks).filter_map(pointer).collect(),
        }
    }
}

/// A figure that has nothing to show is hidden.
pub(crate) fn act(held: &Answers, action: Action, id: &str) -> Done {
    if id == "map" {
        return act_on_map(held, action, WHOLE, id);
    }
    let done = held.map.as_deref().and_then(|map| {
        let own = held.shown().and_then(Explained::of).filter(|_| Replay::of(map).is_none());
        let before = held.original().filter(|_| held.changed.is_some()).and_then(Explained::of);
        let (versus, errand) = (held.versus().and_then(Explained::of), Errand { action, id, of: None });
        let of_row = Errand { of: own.map(|own| own.results), ..errand };
        Some(match id {
            "bars" => match Patient::of(held).filter(|_| dom::is_on("truth")) {
                Some(patient) => of_row.on_bars(Bars::beside_truth(
                    own?.results,
                    own?.numbers,
                    &patient.baseline(),
                    &patient.effects(),
                )),
                None => own?.act(action, id, map, before),
            },
            "nearest-bars" => {
                let (numbers, mut results) =
                    (own?.numbers.nearest.as_deref()?, own?.results.with_explanations(Vec::new()));
                // Its caption must name the baseline that it is from.
                results.explanations.push(own?.explanation.clone());
                if let Task::Explain(task) = &mut results.settings.request.task {
                    task.baseline = "nearest".into();
                }
                Explained { results: &results, numbers, explanation: own?.explanation }.act(action, id, map, None)
            }
            // Any other figure has room for what opposes.
            "opposing" => {
                let Explained { results, explanation, numbers } = own.filter(|own| !own.numbers.opposing.is_empty())?;
                let mut slices = Slices::new(results.space.as_ref()?, &explanation.sample, &numbers.opposing, None);
                slices.title = format!("{}: no part of the sum", results.opposing_title(numbers));
                of_row.on(&slices, || tables::of_pixels(results, &explanation.sample, numbers))
            }
            "versus-bars" => versus?.act(action, id, map, None),
            "gradients" => {
                of_row.on_chart(Chart::along_path(own?.results, own.filter(|own| !own.is_image())?.numbers)?)
            }
            "histograms" => {
                let histograms = own?.histograms(versus, held.values()?);
                of_row.on(&histograms, || histograms.table())
            }
            "replay-chart" => errand.on_chart(Replay::of(map)?.chart(map)),
            _ => {
                let Output::Comparison(compared) = held.answer()? else { return None };
                let [deletion, insertion] = Chart::of_comparison(compared)?;
                errand.on_chart(if id == "deletion" { deletion } else { insertion })
            }
        })
    });
    done.unwrap_or_else(|| dom::show(&format!("{id}-figure"), false))
}
