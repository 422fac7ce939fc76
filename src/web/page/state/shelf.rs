//! The files that the page knows by name: those that the user has opened, and those that a link names on this site.

use crate::data::is_image;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::files::Role;

pub(crate) const PRETRAINED: &str = "models/brain-compact.safetensors";

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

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

#[derive(Default)]
pub(crate) struct Shelf(Vec<ShelvedFile>);

impl Shelf {
    pub fn get(&self, name: &str) -> Option<&ShelvedFile> {
        self.0.iter().find(|entry| entry.name() == name)
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &ShelvedFile> {
        self.0.iter().filter(move |entry| entry.role == role && entry.path != PRETRAINED)
    }

    pub fn all_files(&self) -> Vec<UserFile> {
        self.0.iter().flat_map(|entry| entry.files.clone()).collect()
    }

    fn put(&mut self, entry: ShelvedFile) -> Done {
        self.0.retain(|other| other.name() != entry.name());
        self.0.push(entry);
        for (id, role) in [("dataset", Role::Data), ("model", Role::Model), ("lesson", Role::Lesson)] {
            dom::set_options(id, self.of_role(role).map(ShelvedFile::name))?;
        }
        Ok(())
    }

    /// A built-in lesson's model is of no use outside it.
    fn own_models(&self) -> impl Iterator<Item = &ShelvedFile> {
        self.of_role(Role::Model).filter(|entry| !entry.path.starts_with("lessons/"))
    }

    pub fn offers_models(&self) -> bool {
        self.own_models().next().is_some() || !dom::value("model").is_empty()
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
            is_image(entry.name()) || entry.files.first().is_some_and(|first| first.path != first.root())
        })
    }

    /// Replaces any files or folders of the same names.
    pub fn open(&mut self, files: &[UserFile], role_of: impl Fn(&str) -> Role) -> Done {
        let roots: std::collections::BTreeSet<&str> = files.iter().map(UserFile::root).collect();
        roots.into_iter().try_for_each(|root| {
            let files = files.iter().filter(|file| file.root() == root).cloned().collect();
            self.put(ShelvedFile { path: root.into(), role: role_of(root), is_opened: true, files })
        })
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
        let entry = self.0.iter_mut().find(|entry| entry.path == path && entry.files.is_empty());
        entry.map(|entry| entry.files = files.to_vec()).is_some()
    }

    /// The data and the model that the controls choose, with any side files of that model.
    pub fn in_use(&self) -> Vec<&ShelvedFile> {
        let [data, model] = ["dataset", "model"].map(|id| self.get(&dom::value(id)));
        let sides = self.of_role(Role::SideFile).filter(|_| model.is_some());
        data.into_iter().chain(model).chain(sides).collect()
    }

    /// Hosted side files belong to the link that named them.
    pub fn forget_hosted_side_files(&mut self) {
        self.0.retain(|entry| entry.is_opened || entry.role != Role::SideFile);
    }
}
