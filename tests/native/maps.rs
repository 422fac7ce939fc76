//! UMAP and DeepView.

use footpoint::job::{Map, MapTask, Output, Request, Task, View};

use crate::support::*;

pub fn map(data: &str, change: impl FnOnce(&mut MapTask)) -> footpoint::Result<Map> {
    let Output::Map(map) = run(&[], Request::new(data, Task::Map(with(change))))? else { panic!("not a map") };
    Ok(*map)
}

fn laid_out(data: &str, view: View) -> Map {
    map(data, |task| (task.view, task.points, task.distances) = (view, Some(180), true)).unwrap()
}

#[test]
fn umap_keeps_neighbours_together_and_repeats_itself() {
    let (map, rows) = (laid_out("three", View::Umap), read_data(&[], "three", |_| ()).unwrap().rows);
    let checks = map.embedding.as_ref().unwrap();
    assert!(checks.trustworthiness.unwrap() > 0.95 && checks.pale_band.is_none());
    assert_eq!(map.points, laid_out("three", View::Umap).points);

    let apart = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt();
    let from_first = |other: usize| checks.distances[other] / apart(rows.row(map.rows[0]), rows.row(map.rows[other]));
    (2..150).for_each(|other| assert_close(&[from_first(other) / from_first(1)], &[1.0], 1e-5));
    // A row's nearest neighbour on the map is in its own cluster.
    let nearest = |own: usize| {
        (0..150).filter(|&other| other != own).min_by(|&a, &b| {
            apart(&map.points[own], &map.points[a]).total_cmp(&apart(&map.points[own], &map.points[b]))
        })
    };
    assert!((0..150).filter(|&own| map.point_classes[nearest(own).unwrap()] == map.point_classes[own]).count() > 135);
}

#[test]
fn deepview_stretches_what_the_prediction_separates_and_puts_the_boundary_in_its_pale_band() {
    let [deep, plain] = [View::DeepView, View::Umap].map(|view| laid_out("custom", view));
    let [with_model, without] = [&deep, &plain].map(|map| &map.embedding.as_ref().unwrap().distances);
    let added = |is_same_class: bool| {
        let pairs = (0..150).flat_map(|a| (0..a).map(move |b| (a, b)));
        let pairs = pairs.filter(|&(a, b)| (deep.point_classes[a] == deep.point_classes[b]) == is_same_class);
        let mut added: Vec<f64> = pairs.map(|(a, b)| with_model[a * 180 + b] - without[a * 180 + b]).collect();
        added.sort_by(f64::total_cmp);
        added[added.len() / 4]
    };
    assert!(added(true) < 0.03 && added(false) > 0.08, "{} {}", added(true), added(false));

    let pale = deep.embedding.as_ref().unwrap().pale_band.unwrap();
    assert!(pale.left_out > 0.6 && pale.rows < 0.15, "{pale:?}");
    assert_fails(map("custom", |task| task.points = Some(100)), &["--view deepview"]);
}
