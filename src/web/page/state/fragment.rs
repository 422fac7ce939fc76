//! The keys and values after the `#` of a link.

use super::shelf::{FILE_LISTS, Role, name_of};
use crate::job::pack::View;

/// The key that lists a model's side files.
pub(super) const WEIGHTS: &str = "weights";

/// The class names that need no file.
pub(crate) const IMAGENET: &str = "imagenet";

pub(super) fn names_file(key: &str) -> bool {
    key == WEIGHTS || FILE_LISTS.iter().any(|(.., own)| *own == key)
}

/// Keys with their values. A later one overrides an earlier.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Fragment(pub(super) Vec<(String, String)>);

impl Fragment {
    /// Takes a whole link too.
    pub fn parse(text: &str) -> Self {
        let fragment = text.split_once('#').map_or(text, |(_, fragment)| fragment);
        Self(form_urlencoded::parse(fragment.trim().as_bytes()).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// With the names that the worker knows the files by.
    pub fn to_view(&self) -> View {
        let named = |(key, value): &(String, String)| {
            (key.clone(), if names_file(key) { name_of(value) } else { value }.into())
        };
        self.0.iter().map(named).collect()
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.retain(|(own, _)| own != key);
        self.0.push((key.into(), value.into()));
        self
    }

    pub fn only(mut self, is_kept: impl Fn(&str, &str) -> bool) -> Self {
        self.0.retain(|(key, value)| is_kept(key, value));
        self
    }

    /// These keys on top of others. Data that is named in one way replaces what was named in the other.
    pub fn over(&self, base: Self) -> Self {
        let names_data = self.get("dataset").or(self.get("data")).is_some();
        Self([base.only(|key, _| !(names_data && matches!(key, "dataset" | "data"))).0, self.0.clone()].concat())
    }

    /// The paths of the files that it names, each with its role and the list that chooses it.
    pub fn paths(&self) -> impl Iterator<Item = (&str, Role, Option<&'static str>)> {
        let chosen = FILE_LISTS.into_iter().filter_map(|(list, role, key)| Some((self.get(key)?, role, Some(list))));
        let sides = self.get(WEIGHTS).unwrap_or_default().split('|').map(|path| (path, Role::SideFile, None));
        chosen.chain(sides).filter(|&(path, role, _)| !path.is_empty() && (role, path) != (Role::ClassNames, IMAGENET))
    }
}

impl std::fmt::Display for Fragment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        formatter.write_str(&text.replace("%2C", ",").replace("%2F", "/"))
    }
}
