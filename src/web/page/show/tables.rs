//! The numbers behind the figures that have no table of their own.

use crate::attribution::Attribution;
use crate::results::{Map, Results, SolidRows};
use crate::table::Table;
use crate::words::{self, count, significant};

/// A longer table would freeze the page. The saved results have every line.
const MOST_LINES: usize = 200;

fn written(value: f32) -> String {
    if value.is_nan() { "not assessed".into() } else { significant(value.into(), 4) }
}

fn capped(header: Vec<String>, lines: impl Iterator<Item = Vec<String>>, all: usize) -> Table {
    let rest = (all > MOST_LINES).then(|| vec![format!("and {} more", count(all - MOST_LINES))]);
    Table::new(header, lines.take(MOST_LINES).chain(rest))
}

fn points<'a>(
    map: &Map,
    axes: &[String],
    ends: Vec<(&str, &'a [f32])>,
    rows: impl Iterator<Item = &'a [f32]>,
) -> Table {
    let line = |name: String, at: &[f32], class: String| {
        [name].into_iter().chain(at.iter().copied().map(written)).chain([class]).collect()
    };
    let all = ends.len() + map.rows.len();
    let name = |index: usize| {
        let id = map.ids.get(index).map(|id| format!(" ({})", words::shortened(id, 60)));
        format!("row {}{}", map.rows[index], id.unwrap_or_default())
    };
    let rows = rows.zip(&map.point_classes).enumerate();
    let rows = rows.map(|(index, (at, &class))| line(name(index), at, words::class(&map.classes[class])));
    let ends = ends.into_iter().map(|(name, at)| line(name.into(), at, String::new()));
    capped([&["point".into()], axes, &["class".into()]].concat(), ends.chain(rows), all)
}

pub(crate) fn of_map(map: &Map) -> Table {
    let ends = map.path.iter().flat_map(|path| {
        let [baseline, corner, reference] = [&path.baseline, &path.corner, &path.reference].map(Option::as_ref);
        [("sample", Some(&path.sample)), ("baseline", baseline), ("corner", corner), ("reference", reference)]
    });
    let ends = ends.filter_map(|(name, at)| Some((name, &at?[..]))).collect();
    points(map, &map.axes, ends, map.points.iter().map(|at| &at[..]))
}

pub(crate) fn of_space(map: &Map, space: &SolidRows, features: &[String]) -> Table {
    points(map, features, Vec::new(), space.rows.rows())
}

/// If there are too many pixels to list, those with the largest attributions come first.
pub(crate) fn of_pixels(results: &Results, sample: &[f32], numbers: &Attribution) -> Table {
    let method = results.method();
    let of_baseline = |values| if method.takes_baseline() { values } else { &[][..] };
    let columns = [
        ("sample", sample),
        ("reference", numbers.reference.as_ref().map_or(&[][..], |reference| &reference.point)),
        ("baseline", of_baseline(&numbers.baseline[..])),
        ("Delta", of_baseline(&numbers.delta[..])),
        ("cumulated gradients", &numbers.cumulated_gradients),
        (method.title(), &numbers.attributions),
        ("opposing (not in sum)", &numbers.opposing),
    ];
    let columns: Vec<_> = columns.into_iter().filter(|(_, values)| !values.is_empty()).collect();
    let mut features: Vec<usize> = (0..sample.len()).collect();
    if features.len() > MOST_LINES {
        features.sort_by(|&a, &b| numbers.attributions[b].abs().total_cmp(&numbers.attributions[a].abs()));
    }
    let line = |feature: usize| {
        let values = columns.iter().map(|(_, values)| written(values[feature]));
        let named = || words::shortened(&results.features[feature], 60);
        let channel = results.inputs.iter().rfind(|own| own.first <= feature).map(|own| format!(", {}", own.name));
        [results.space.as_ref().map_or_else(named, |space| space.place(feature) + &channel.unwrap_or_default())]
            .into_iter()
            .chain(values)
            .collect()
    };
    let header = ["feature"].into_iter().chain(columns.iter().map(|(name, _)| *name)).map(str::to_owned);
    capped(header.collect(), features.into_iter().map(line), sample.len())
}
