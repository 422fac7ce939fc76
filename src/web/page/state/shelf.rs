//! The files that the page knows by name: those that the user has opened, and those that a link names on this site.

use crate::data::is_image;
use crate::data::scans::is_scan;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};

pub(crate) const PRETRAINED_BRAIN: &str = "models/brain-compact.safetensors";
/// The model and the images.
pub(crate) const DIGITS_FILES: [&str; 2] = ["models/digits.safetensors", "models/digits.npz"];

/// Each list of files, with the role of those that it offers and the key that names their path in a link.
pub(crate) const FILE_LISTS: [(&str, Role, &str); 6] = [
    ("dataset", Role::Data, "data"),
    ("model", Role::Model, "model"),
    ("samples", Role::Data, "samples"),
    ("baseline-file", Role::Data, "baseline-file"),
    ("expect", Role::Data, "expect"),
    ("classes", Role::ClassNames, "classes"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Data,
    Model,
    /// Weights that an ONNX model names.
    SideFile,
    ClassNames,
    Lesson,
    /// The page's own, and offered in no list.
    Internal,
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[derive(Clone)]
pub(crate) struct ShelvedFile {
    /// For an opened file or folder, just its name.
    pub path: String,
    pub role: Role,
    pub is_opened: bool,
    /// Empty until a hosted file has been fetched.
    pub files: Vec<UserFile>,
}

impl ShelvedFile {
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Shelf {
    entries: Vec<ShelvedFile>,
    /// The names of the files that the chosen model keeps its weights in.
    pub named_by_model: Vec<String>,
}

impl Shelf {
    pub fn get(&self, name: &str) -> Option<&ShelvedFile> {
        self.entries.iter().find(|entry| entry.name() == name)
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &ShelvedFile> {
        self.entries.iter().filter(move |entry| entry.role == role)
    }

    pub fn all_files(&self) -> Vec<UserFile> {
        self.entries.iter().flat_map(|entry| entry.files.clone()).collect()
    }

    fn put(&mut self, entry: ShelvedFile) -> Done {
        self.entries.retain(|other| other.name() != entry.name());
        self.entries.push(entry);
        self.offer()
    }

    /// Fills the lists of files.
    pub fn offer(&self) -> Done {
        let mut lists = FILE_LISTS.into_iter().chain([("lesson", Role::Lesson, "")]);
        lists.try_for_each(|(id, role, _)| dom::set_options(id, self.of_role(role).map(ShelvedFile::name)))
    }

    /// A built-in lesson's model is of no use outside it.
    fn own_models(&self) -> impl Iterator<Item = &ShelvedFile> {
        self.of_role(Role::Model).filter(|entry| !entry.path.starts_with("lessons/"))
    }

    pub fn offers_models(&self) -> bool {
        self.own_models().next().is_some() || !dom::value("model").is_empty()
    }

    pub fn opened(&self) -> impl Iterator<Item = &ShelvedFile> {
        self.entries.iter().filter(|entry| entry.is_opened && entry.role != Role::Internal)
    }

    /// Forgets the files of built-in lessons, but for those that are in use or `are_wanted`.
    pub fn tidy(&mut self, are_wanted: impl Fn(&str) -> bool) -> Done {
        let is_chosen = |name: &str| FILE_LISTS.iter().any(|(list, ..)| dom::value(list) == name);
        let is_idle = |entry: &mut ShelvedFile| {
            entry.path.starts_with("lessons/") && !is_chosen(entry.name()) && !are_wanted(entry.name())
        };
        if self.entries.extract_if(.., is_idle).count() > 0 { self.offer() } else { Ok(()) }
    }

    /// The chosen model, if other data may take it over.
    pub fn spare_model(&self) -> Option<String> {
        Some(dom::value("model")).filter(|name| self.own_models().any(|entry| entry.name() == name))
    }

    /// Whether a file has the name of another one on the shelf.
    pub fn would_replace(&self, UserFile { path, file }: &UserFile) -> bool {
        let stamp = |file: &web_sys::File| (file.size(), file.last_modified());
        self.get(path).and_then(|entry| entry.files.first()).is_some_and(|old| stamp(&old.file) != stamp(file))
    }

    /// Whether the chosen data is the user's image, or a folder of them.
    pub fn has_own_images(&self) -> bool {
        self.get(&dom::value("dataset")).is_some_and(|entry| {
            let is_folder = entry.files.first().is_some_and(|first| first.path != first.root());
            is_image(entry.name()) || is_scan(entry.name()) || is_folder
        })
    }

    /// Replaces any file or folder of the same name.
    pub fn open(&mut self, name: &str, role: Role, files: Vec<UserFile>) -> Done {
        self.put(ShelvedFile { path: name.into(), role, is_opened: true, files })
    }

    /// Takes note of a path. An opened file of that name stands in for it, so that a lesson can be tried before it is hosted.
    pub fn expect(&mut self, path: &str, role: Role) -> Done {
        match self.get(name_of(path)) {
            Some(entry) if entry.is_opened || entry.path == path => Ok(()),
            _ => self.put(ShelvedFile { path: path.into(), role, is_opened: false, files: Vec::new() }),
        }
    }

    /// False if the path has been replaced while it was fetched.
    pub fn fill(&mut self, path: &str, files: &[UserFile]) -> bool {
        let entry = self.entries.iter_mut().find(|entry| entry.path == path && entry.files.is_empty());
        entry.map(|entry| entry.files = files.to_vec()).is_some()
    }

    /// The chosen model's: those that its link names, and those that were opened and that it names itself.
    pub fn side_files(&self) -> impl Iterator<Item = &ShelvedFile> {
        let is_its_own = |entry: &&ShelvedFile| !entry.is_opened || self.named_by_model.contains(&entry.path);
        self.of_role(Role::SideFile).filter(|_| !dom::value("model").is_empty()).filter(is_its_own)
    }

    /// The files that the controls choose.
    pub fn in_use(&self) -> Vec<&ShelvedFile> {
        FILE_LISTS.into_iter().filter_map(|(id, ..)| self.get(&dom::value(id))).chain(self.side_files()).collect()
    }

    /// Hosted side files belong to the link that named them.
    pub fn forget_hosted_side_files(&mut self) {
        self.entries.retain(|entry| entry.is_opened || entry.role != Role::SideFile);
    }
}
