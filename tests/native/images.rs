//! Image files, against the pixels that Pillow reads. scripts/make_image_fixtures.py makes the fixtures.

use footpoint::data::ReadOptions;
use footpoint::job::DataRows;
use serde::Deserialize;

use crate::shell::Shell;
use crate::support::*;

fn saved(name: &str) -> Vec<u8> {
    fixture(&format!("images/{name}"))
}

fn read(name: &str, bytes: &[u8], change: impl FnOnce(&mut ReadOptions)) -> footpoint::Result<DataRows> {
    read_data(&[(name, bytes)], name, change)
}

fn with_files(files: &[NamedFile]) -> Shell {
    let shell = Shell::new();
    for (path, bytes) in files {
        std::fs::create_dir_all(shell.path(path).parent().unwrap()).unwrap();
        shell.write(path, bytes);
    }
    shell
}

#[test]
fn pixels_are_pillows_after_decoding_turning_and_resizing() {
    #[derive(Deserialize)]
    struct Case {
        file: String,
        size: [u32; 2],
        upright: bool,
        levels: Vec<f64>,
    }
    for Case { file, size, upright, levels } in serde_json::from_slice::<Vec<Case>>(&saved("pixels.json")).unwrap() {
        let data = read(&file, &saved(&file), |options| {
            (options.resize, options.pixel_max, options.exif_orientation) = (Some(size), Some(255.0), upright);
            // The saved levels are those of Pillow's convert("RGB").
            options.ignore_transparency = true;
        });
        let ours = wide(data.unwrap().rows.values());
        let worst = ours.iter().zip(&levels).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f64::max);
        assert!(ours.len() == levels.len() && worst == 0.0, "{file} at {size:?} is off by {worst}");
    }
}

#[test]
fn a_truncated_file_is_never_read_as_another_image() {
    let names = ["clear.png", "colour.jpg", "progressive.jpg", "colour.bmp", "colour.tif", "colour.webp", "lossy.webp"];
    for name in names {
        let bytes = saved(name);
        let whole = read(name, &bytes, |_| {}).unwrap().rows;
        for length in 0..bytes.len() {
            assert!(read(name, &bytes[..length], |_| {}).ok().is_none_or(|cut| cut.rows == whole), "{name}: {length}");
        }
        assert_fails(read(name, &bytes[..bytes.len() - 60], |_| {}), &[name, "truncated"]);
    }
    // A thumbnail's end is not the image's, and a camera's data after the image is no damage.
    let jpeg = saved("colour.jpg");
    let with_thumbnail = [&jpeg[..2], b"\xff\xe5\0\x06\xff\xd8\xff\xd9", &jpeg[2..], b"trailer"].concat();
    read("a.jpg", &with_thumbnail, |_| {}).unwrap();
    assert_fails(read("a.jpg", &with_thumbnail[..jpeg.len() - 40], |_| {}), &["truncated"]);
}

#[test]
fn a_folder_tells_what_it_skips_and_what_it_does_not_apply() {
    let images =
        ["colour.bmp", "pages.tif", "colour.webp", "turned.jpg"].map(|name| (format!("d/cat/{name}"), saved(name)));
    let mut files: Vec<NamedFile> = images.iter().map(|(path, bytes)| (path.as_str(), &bytes[..])).collect();
    files.extend([("d/cat/a.gif", &b"GIF89a"[..]), ("d/.DS_Store", b"")]);
    let shell = with_files(&files);
    let told = shell.ok("data d --exif-orientation=off").stderr;
    for note in [
        "Read 4 images",
        "Skipped 1 file, hidden or not PNG, JPEG, BMP, TIFF or WebP: \"cat/a.gif\".",
        "orientation of 1 image is not applied: \"cat/turned.jpg\"",
        "several pages is read from 1 TIFF file: \"cat/pages.tif\"",
    ] {
        assert!(told.contains(note), "{told}");
    }
    shell.fails("data d --exif-orientation", "--resize 13x17 makes them equal");
    assert!(shell.ok("data d --resize 13x17").stderr.contains("Turned 1 image upright"));
}

#[test]
fn class_folders_are_ordered_merged_and_doubted() {
    let png = saved("grey.png");
    let files =
        ["d/cat-2/a.png", "d/cat/a.png", "d/b\u{e9}nin/a.png", "d/be\u{301}nin/a.png"].map(|path| (path, &png[..]));
    let data = read_data(&files, "d", |_| {}).unwrap();
    assert_eq!((data.classes.len(), data.labels), (3, vec![0, 0, 1, 2]));
    assert!(read_data(&files, "d", |options| options.ignore = vec!["label".into()]).unwrap().labels.is_empty());

    let shell = with_files(&[("d/train/cat/a.png", &png), ("d/test/cat/a.png", &png)]);
    shell.fails("data d", "the folders \"test\", \"train\" are splits of the data");
    shell.ok("data d --ignore label");
    assert!(!shell.ok("data d/train").stderr.contains("warning"));
}

#[test]
fn expect_blames_the_resizing_only_for_small_differences_in_resized_images() {
    let shell = Shell::new();
    for (folder, side) in [("large", 6), ("small", 4)] {
        for index in 0..10_u32 {
            let image = image::GrayImage::from_fn(side, side, |x, y| image::Luma([(index * 20 + x * 9 + y) as u8]));
            std::fs::create_dir_all(shell.path(&format!("{folder}/{}", index / 5))).unwrap();
            shell.write(&format!("{folder}/{}/{index}.png", index / 5), picture(image, image::ImageFormat::Png));
        }
    }
    shell.ok("train --data small --epochs 1 --out m.safetensors");
    let cause = |folder: &str, shift: f64| {
        let line = format!("explain --data {folder} --resize 4x4 --model m.safetensors --baseline zero --target 1");
        shell.ok(&format!("{line} --out {folder}{shift}.json"));
        let results = footpoint::report::read_results(&shell.read(&format!("{folder}{shift}.json"))).unwrap();
        let scores = results.explanations.iter().map(|row| numbers(row).score);
        shell.write("e.csv", scores.map(|p| format!("{}\n", p + shift.copysign(0.5 - p))).collect::<String>());
        shell.run(&format!("{line} --expect e.csv")).stderr
    };
    assert!(cause("large", 0.0).contains("predictions agree"));
    let slight = cause("large", 0.005);
    assert!(slight.contains("cause is the resizing") && !slight.contains("fed otherwise"), "{slight}");
    assert!(cause("large", 0.4).contains("fed otherwise"));
    let unresized = cause("small", 0.005);
    assert!(unresized.contains("fed otherwise") && !unresized.contains("--resize"), "{unresized}");
}
