//! Sorts what was dropped into data, models, lessons and the files that go with them.

use std::collections::BTreeSet;

use wasm_bindgen_futures::JsFuture;

use super::shelf::{DIGITS_FILES, PRETRAINED_BRAIN, Role, name_of};
use super::{controls, lesson};
use crate::data::scans::{is_scan, seems_a_mask};
use crate::data::{Builtin, is_array, is_foreign_name, is_image, is_litter};
use crate::web::messages::UserFile;

/// The folder that several images, or several class folders, are put in.
const IMAGES: &str = "your images";

#[derive(Default)]
pub(crate) struct Sorted {
    /// Each file or folder of images, by its name.
    pub entries: Vec<(String, Role, Vec<UserFile>)>,
    /// The paths of what is of no use.
    pub left_out: Vec<String>,
}

fn ending(name: &str) -> String {
    name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).unwrap_or_default()
}

/// What a name alone says. Pickles count as models, so that they get the lines that export them.
fn role_by_name(name: &str) -> Option<Role> {
    let (ending, lower) = (ending(name), name.to_ascii_lowercase());
    match ending.as_str() {
        "onnx" | "safetensors" | "pt" | "pth" | "ckpt" | "pkl" | "pickle" | "joblib" => Some(Role::Model),
        "json" => Some(Role::Lesson),
        "onnx_data" | "bin" | "weights" => Some(Role::SideFile),
        "txt" if ["class", "synset", "labels"].iter().any(|word| lower.contains(word)) => Some(Role::ClassNames),
        _ if lower.ends_with(".onnx.data") => Some(Role::SideFile),
        _ => (matches!(ending.as_str(), "csv" | "tsv") || is_array(name) || crate::data::is_fasta(name))
            .then_some(Role::Data),
    }
}

/// An ONNX model may keep its weights under any name, so a file of no known kind is taken for such unless it is text.
async fn holds_weights(UserFile { path, file }: &UserFile) -> bool {
    let Some(start) =
        file.slice_with_i32_and_i32(0, 1_024).ok().filter(|_| !is_foreign_name(path) && ending(path) != "txt")
    else {
        return false;
    };
    let text = JsFuture::from(start.text()).await.ok().and_then(|text| text.as_string()).unwrap_or_default();
    text.contains(|letter| letter < '\t')
        || 5 * text.matches(char::REPLACEMENT_CHARACTER).count() > text.chars().count()
}

/// Under its own name, such a file or folder would be taken for the page's.
fn unreserved(name: &str) -> String {
    let is_reserved = Builtin::named(name).is_some()
        || name == controls::PAINTED
        || DIGITS_FILES.into_iter().chain([PRETRAINED_BRAIN]).any(|path| name_of(path) == name);
    let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
    if is_reserved { format!("{stem} (yours){ending}") } else { name.to_owned() }
}

impl Sorted {
    /// Models, tables and arrays are taken out of any folder that they are in. What stays in a folder is a set of images or scans.
    pub async fn of(files: Vec<UserFile>) -> Self {
        let has_model = files.iter().any(|file| role_by_name(&file.path) == Some(Role::Model));
        let (mut sorted, mut in_sets) = (Self::default(), Vec::new());
        for file in files.into_iter().filter(|file| !is_litter(&file.path)) {
            let (name, is_loose) = (unreserved(name_of(&file.path)), !file.path.contains('/'));
            let role = match role_by_name(&name) {
                // The page takes no mask, and must not count one as a scan.
                _ if is_scan(&file.path) && seems_a_mask(&file.path) => {
                    sorted.left_out.push(file.path);
                    continue;
                }
                _ if is_image(&file.path) || is_scan(&file.path) => None,
                // A folder's JSON files are mostly settings of other programs.
                Some(Role::Lesson) if !is_loose && !lesson::seems_one(&file).await => None,
                None if (is_loose || has_model) && holds_weights(&file).await => Some(Role::SideFile),
                None if is_loose => Some(Role::Data),
                role => role,
            };
            match role {
                Some(_) if sorted.entries.iter().any(|entry| entry.0 == name) => sorted.left_out.push(file.path),
                Some(role) => sorted.entries.push((name.clone(), role, vec![UserFile { path: name, ..file }])),
                None => in_sets.push(file),
            }
        }
        sorted.add_images(in_sets);
        sorted
    }

    fn add_images(&mut self, mut files: Vec<UserFile>) {
        let with_images = |depth: fn(usize) -> bool| -> BTreeSet<String> {
            let images = files.iter().filter(|file| is_image(&file.path) || is_scan(&file.path));
            let images = images.filter(|file| depth(file.path.matches('/').count()));
            images.map(|file| file.root().to_owned()).collect()
        };
        let (loose, flat, deep) =
            (with_images(|depth| depth == 0), with_images(|depth| depth == 1), with_images(|depth| depth > 1));
        // Several folders of images are the classes of one set. So are several loose images, with no classes.
        let classes: BTreeSet<String> = flat.difference(&deep).cloned().collect();
        let joined = [&classes, &loose].into_iter().find(|roots| roots.len() > 1);
        let is_in_set = |file: &mut UserFile| [&loose, &flat, &deep].iter().any(|roots| roots.contains(file.root()));
        self.left_out.extend(files.extract_if(.., |file| !is_in_set(file)).map(|file| file.path));
        for file in &mut files {
            file.path = match joined.is_some_and(|roots| roots.contains(file.root())) {
                true => format!("{IMAGES}/{}", file.path),
                false => unreserved(file.root()) + &file.path[file.root().len()..],
            };
        }
        let roots: BTreeSet<String> = files.iter().map(|file| file.root().to_owned()).collect();
        for root in roots {
            let own = files.iter().filter(|file| file.root() == root).cloned().collect();
            self.entries.push((root, Role::Data, own));
        }
    }

    pub fn names(&self, role: Role) -> impl DoubleEndedIterator<Item = &str> {
        self.entries.iter().filter(move |entry| entry.1 == role).map(|entry| entry.0.as_str())
    }

    /// The data, and each list of further files with the one that its name suggests for it. Where there is no other
    /// data, `has_data` says whether the user's own is on show.
    pub fn uses(&self, has_data: bool) -> (Option<String>, Vec<(&'static str, String)>) {
        const HINTS: [(&str, &[&str]); 3] = [
            ("expect", &["expect", "expected", "pred", "preds", "predicted", "prediction", "predictions"]),
            ("baseline-file", &["baseline", "baselines"]),
            ("samples", &["samples"]),
        ];
        let is_alone = self.names(Role::Data).count() == 1;
        let hinted = |name: &str| {
            let stem = name.split('.').next().unwrap_or_default().to_lowercase();
            let mut words = stem.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
            let first = words.next()?;
            let (list, hints) = HINTS.into_iter().find(|(_, hints)| hints.contains(&first))?;
            // By itself, baseline_visit.csv is a table of its own.
            (!is_alone || words.all(|word| hints.contains(&word))).then_some(list)
        };
        let plain = self.names(Role::Data).rfind(|name| hinted(name).is_none());
        let data = plain.or_else(|| self.names(Role::Data).next_back().filter(|_| !has_data));
        let is_a_digit = |name: &&str| is_image(name) && controls::is_digits() && self.entries.len() == 1;
        if let Some(digit) = data.filter(is_a_digit) {
            return (None, vec![("samples", digit.to_owned())]);
        }
        let further = self.names(Role::Data).filter(|name| Some(*name) != data);
        let lists = further.filter_map(|name| Some((hinted(name)?, name.to_owned())));
        let classes = self.names(Role::ClassNames).next_back().map(|name| ("classes", name.to_owned()));
        (data.map(str::to_owned), lists.chain(classes).collect())
    }
}
