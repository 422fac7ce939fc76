//! NumPy files and image folders. tests/python has the files that NumPy itself writes.

use image::{GrayImage, ImageFormat, Luma, Rgb, RgbImage};

use crate::support::*;

#[test]
fn bad_arrays_get_the_cause() {
    let x = npy_of("(2, 2)", &[1.0, 2.0, 3.0, 4.0]);
    let cases: [(Vec<u8>, &[&str]); 7] = [
        (npy_of("(2, 2)", &[1.0, 2.0, f32::NAN, 4.0]), &["row 1, column \"x1\"", "missing"]),
        (npy_of("(3, 2)", &[1.0; 4]), &["end early"]),
        (npy_of("(4000000000, 4000000000)", &[]), &["past the limit"]),
        (npy("|O", false, "(2,)", b""), &["pickled"]),
        (npy("<c8", false, "(1,)", &[0; 8]), &["not real numbers"]),
        (npz(&[("features", &x), ("targets", &x)]), &["no array \"x\"", "\"features\", \"targets\""]),
        (npz(&[("x", &x), ("y", &npy_of("(3,)", &[0.0; 3]))]), &["2 rows but 3 labels"]),
    ];
    for (bytes, fragments) in cases {
        assert_fails(read_data(&[("d.npz", &bytes)], "d.npz", |_| {}), fragments);
    }
}

#[test]
fn a_folder_for_each_class_gives_channels_first_rows() {
    let colour = picture(RgbImage::from_fn(2, 1, |x, _| Rgb([255, 51 * x as u8, 0])), ImageFormat::Png);
    let grey = picture(GrayImage::from_pixel(2, 1, Luma([102])), ImageFormat::Png);
    let files = [
        ("scans/well/a.PNG", &colour[..]),
        ("scans/ill/b.png", &grey),
        ("scans/ill/.hidden.png", b""),
        ("scans/notes.txt", b""),
    ];
    let data = read_data(&files, "scans", |_| {}).unwrap();
    assert_eq!(
        (&data.schema.shape[..], &data.classes[..], &data.labels[..]),
        (&[3, 1, 2][..], &["ill".to_owned(), "well".to_owned()][..], &[0, 1][..])
    );
    assert_eq!(data.rows.values(), [[0.4; 6], [1.0, 1.0, 0.0, 0.2, 0.0, 0.0]].concat());
    assert_eq!(
        read_data(&files[1..], "scans", |options| options.pixel_max = Some(255.0)).unwrap().rows.values(),
        [102.0; 2]
    );
}

#[test]
fn images_of_different_sizes_need_resizing() {
    let [small, large] = [4, 8].map(|side| picture(GrayImage::from_pixel(side, side, Luma([255])), ImageFormat::Jpeg));
    let files = [("scans/a/1.jpg", &small[..]), ("scans/b/2.jpeg", &large)];
    assert_fails(read_data(&files, "scans", |_| {}), &["\"b/2.jpeg\" is 8 × 8", "4 × 4", "--resize"]);
    assert_eq!(read_data(&files, "scans", |options| options.resize = Some([2, 3])).unwrap().schema.shape, [1, 2, 3]);
}

#[test]
fn a_cnn_learns_images_and_explains_them_by_the_right_pixels() {
    // The classes differ in one 2 × 2 patch, under noise everywhere.
    let pixel = |index: usize| {
        let (row, y, x) = (index / 64, index / 8 % 8, index % 8);
        (index * 7919 % 1009) as f32 / 1009.0
            + if row % 2 == 1 && (2..4).contains(&y) && (4..6).contains(&x) { 1.5 } else { 0.0 }
    };
    let (x, y): (Vec<f32>, Vec<f32>) =
        ((0..160 * 64).map(pixel).collect(), (0..160).map(|row| (row % 2) as f32).collect());
    let file = npz(&[("x", &npy_of("(160, 1, 8, 8)", &x)), ("y", &npy_of("(160,)", &y))]);
    let results = run_explain(&[("d.npz", &file)], "d.npz", |request, task| {
        request.model.training.epochs = Some(12);
        (task.rows, task.search.count) = (Some(vec![1..=1]), Some(32));
    })
    .unwrap();
    assert_eq!(results.settings.training.as_ref().unwrap().holdout.as_ref().unwrap().accuracy(), 1.0);
    let numbers = numbers(&results.explanations[0]);
    // A 3 × 3 kernel blurs the patch by a pixel, which makes a quarter of the image.
    let is_near_patch = |pixel: &usize| (1..5).contains(&(pixel / 8)) && (3..7).contains(&(pixel % 8));
    let near: f32 = (0..64).filter(is_near_patch).map(|pixel| numbers.attributions[pixel]).sum();
    let share = near / numbers.attributions.iter().sum::<f32>();
    assert!(share > 0.6, "{share}");
    assert!((numbers.baseline_score - 0.5).abs() < 1e-4 && !numbers.exact);
}
