//! Every figure of the page, by the id of its canvas. Each can be drawn, saved, or shown as a table.

use super::replay::Replay;
use super::scene::{Solid, staged};
use super::tables;
use crate::attribution::{Attribution, Explanation};
use crate::data::Planes;
use crate::job::{FeatureValues, Map, Output, Results};
use crate::plot::{
    Bars, Chart, Figure, HeatMaps, Histograms, Layers, MapFigure, Pointer, Walk, Waterfall, colors, to_svg,
};
use crate::table::Table;
use crate::web::page::browser::canvas;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::controls;
use crate::web::page::state::held::Held;
use crate::words::shortened;

/// All but the map, which has a second canvas for what follows the sample.
pub(crate) const PANELS: [&str; 8] =
    ["histograms", "bars", "gradients", "nearest-bars", "versus-bars", "replay-chart", "deletion", "insertion"];
const WHOLE: Layers = Layers { background: true, path: true };
pub(crate) const PATH: Layers = Layers { background: false, path: true };

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// With the figure's table, if that is open.
    Draw,
    SaveSvg,
    SavePng,
}

impl Action {
    fn on(self, id: &str, figure: &impl Figure, table: impl FnOnce() -> Table) -> Done {
        let name = |ending: &str| format!("footpoint-{id}.{ending}");
        match self {
            Self::Draw => {
                dom::show(&format!("{id}-figure"), true)?;
                canvas::draw(id, figure).and_then(|()| refresh_table(id, table))
            }
            Self::SaveSvg => {
                let title = dom::element(id).get_attribute("aria-label").unwrap_or_default();
                let svg = to_svg(figure, canvas::width(id), &title).map_err(|error| error.to_string())?;
                dom::download_bytes(&name("svg"), svg.as_bytes())
            }
            Self::SavePng => canvas::download_png(name("png"), figure, canvas::width(id)),
        }
    }
}

fn refresh_table(id: &str, table: impl FnOnce() -> Table) -> Done {
    if dom::is_shown(&format!("{id}-numbers")) { dom::set_table(&format!("{id}-table"), &table()) } else { Ok(()) }
}

/// Whether the map is worth showing: an image or a single feature has no plane.
pub(crate) fn has_picture(map: &Map) -> bool {
    let is_flat = |results: &Results| results.shape.len() == 1 && results.features.len() > 1;
    map.embedding.is_some() || map.results.as_ref().is_some_and(is_flat)
}

/// Draws the map's background only if asked to.
pub(crate) fn draw_map(held: &Held, with_background: bool) -> Done {
    if with_background {
        act_on_map(held, Action::Draw, Layers { background: true, path: false }, "map")?;
    }
    let is_solid = held.map.as_deref().and_then(Solid::of).is_some();
    dom::show("map-path", !is_solid)?;
    if is_solid { Ok(()) } else { act_on_map(held, Action::Draw, PATH, "map-path") }
}

fn act_on_map(held: &Held, action: Action, layers: Layers, id: &str) -> Done {
    let Some(map) = staged(held.map.as_deref()) else { return Ok(()) };
    fn on(action: Action, id: &str, figure: &impl Figure, table: impl FnOnce() -> Table) -> Done {
        match id {
            "map" => action.on(id, figure, table),
            _ => canvas::draw(id, figure).and_then(|()| refresh_table("map", table)),
        }
    }
    let held = held.map.as_deref();
    match (held.and_then(Solid::of), held.and_then(|map| map.space.as_ref()), held.and_then(Replay::of)) {
        (Some(solid), Some(space), _) => {
            let cloud = solid.cloud();
            on(action, id, &cloud, || tables::of_space(&map, space, &cloud.schema.features))
        }
        (.., Some(replay @ Replay::Walk(walk))) => {
            let figure = Walk {
                map: MapFigure(&map, layers),
                points: walk.steps[..=replay.frame()].iter().map(|step| step.at).collect(),
                pulled_by: walk.steps[replay.frame()].pulled_by,
                has_arrived: replay.is_at_end() && walk.failure.is_none(),
            };
            on(action, id, &figure, || tables::of_map(&map))
        }
        _ => on(action, id, &MapFigure(&map, layers), || tables::of_map(&map)),
    }
}

/// One row's numbers, with what they belong to.
#[derive(Clone, Copy)]
pub(crate) struct Explained<'a> {
    pub results: &'a Results,
    pub explanation: &'a Explanation,
    pub numbers: &'a Attribution,
}

impl<'a> Explained<'a> {
    pub fn of(results: &'a Results) -> Option<Self> {
        let explanation = results.explanations.first()?;
        Some(Self { results, explanation, numbers: explanation.attribution()? })
    }

    pub fn is_image(self) -> bool {
        self.results.shape.len() > 1
    }

    /// Many features whose attributions add up are easier to follow as steps.
    pub fn suits_waterfall(self) -> bool {
        !self.is_image() && self.results.features.len() > 3 && self.results.method().is_complete()
    }

    /// The pixel whose first channel the control `pixel` names.
    fn picked_pixel(self) -> Option<usize> {
        let (planes, feature) = (Planes::new(&self.results.shape), controls::number::<usize>("pixel").ok()??);
        planes.pixels().find(|&pixel| (0..planes.channels).any(|channel| planes.feature(channel, pixel) == feature))
    }

    pub fn heat_maps(self, map: &Map) -> HeatMaps {
        let truth = map.informative.iter().filter(|_| dom::is_on("truth")).map(|&pixel| (pixel, String::new()));
        let labels: Vec<_> = truth.chain(self.picked_pixel().map(|pixel| (pixel, " ".into()))).collect();
        HeatMaps::of_explanation(&self.results.shape, &self.explanation.sample, self.numbers, &self.results.method())
            .labelled(&labels)
    }

    fn act(self, action: Action, id: &str, map: &Map) -> Done {
        let Self { results, explanation: Explanation { sample, .. }, numbers } = self;
        let table = || tables::of_attribution(results, sample, numbers);
        if self.is_image() {
            action.on(id, &self.heat_maps(map), table)
        } else if self.suits_waterfall() && dom::value("chart") == "waterfall" {
            let waterfall = Waterfall::new(results, sample, numbers);
            action.on(id, &waterfall, || waterfall.table())
        } else {
            action.on(id, &Bars::new(results, numbers), table)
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
pub(crate) fn act(held: &Held, action: Action, id: &str) -> Done {
    if id == "map" {
        return act_on_map(held, action, WHOLE, id);
    }
    let chart = |chart: Chart| action.on(id, &chart, || chart.table());
    let done = held.map.as_deref().and_then(|map| {
        let own = map.results.as_ref().and_then(Explained::of).filter(|_| Replay::of(map).is_none());
        let versus = held.versus().and_then(Explained::of);
        Some(match id {
            "bars" => own?.act(action, id, map),
            "nearest-bars" => Explained { numbers: own?.numbers.nearest.as_deref()?, ..own? }.act(action, id, map),
            "versus-bars" => versus?.act(action, id, map),
            "gradients" => chart(Chart::along_path(own?.results, own?.numbers)?),
            "histograms" => {
                let histograms = own?.histograms(versus, held.values()?);
                action.on(id, &histograms, || histograms.table())
            }
            "replay-chart" => chart(Replay::of(map)?.chart(map)),
            _ => {
                let Output::Comparison(compared) = held.answer()? else { return None };
                let [deletion, insertion] = Chart::of_comparison(compared)?;
                chart(if id == "deletion" { deletion } else { insertion })
            }
        })
    });
    done.unwrap_or_else(|| dom::show(&format!("{id}-figure"), false))
}
