//! The keys and values after the `#` of a link.

use super::controls::SAMPLE;
use super::owners::Keeper;
use super::shelf::{FILE_LISTS, Role, name_of};
use crate::job::pack::View;

/// The key that lists a model's side files.
pub(super) const WEIGHTS: &str = "weights";

/// The class names that need no file.
pub(crate) const IMAGENET: &str = "imagenet";

/// With the value `off`, it says that a view is whole, and takes nothing from its lesson's.
pub(crate) const INHERIT: &str = "inherit";

/// Each of a set says the same thing in another way.
const RIVALS: [&[&str]; 4] =
    [&["dataset", "data"], &SAMPLE, &["baseline", "baseline-point", "baseline-file"], &["order", "via-point"]];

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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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

    /// The name of its data.
    pub fn data(&self) -> Option<&str> {
        self.get("data").or(self.get("dataset")).map(name_of)
    }

    pub fn is_whole(&self) -> bool {
        self.get(INHERIT) == Some("off")
    }

    /// Without the settings of its own data, if that is other data.
    pub fn for_data(self, name: Option<&str>) -> Self {
        let is_other = self.data().zip(name).is_some_and(|(own, name)| own != name);
        self.only(|key, _| !(is_other && Keeper::Data.keeps(key)))
    }

    /// These keys on top of others. What is named in one way replaces what was named in another.
    pub fn over(&self, base: Self) -> Self {
        let is_named = |key: &&str| self.get(key).is_some_and(|value| !value.is_empty());
        let is_replaced = |key: &str| match self.is_whole() {
            true => !Keeper::Host.keeps(key),
            false => RIVALS.iter().any(|rivals| rivals.contains(&key) && rivals.iter().any(is_named)),
        };
        Self([base.for_data(self.data()).only(|key, _| !is_replaced(key)).0, self.0.clone()].concat())
    }

    /// With each file's path changed.
    pub fn with_paths(mut self, moved: impl Fn(&str) -> String) -> Self {
        for (_, paths) in self.0.iter_mut().filter(|(key, _)| names_file(key)) {
            *paths = paths.split('|').map(&moved).collect::<Vec<_>>().join("|");
        }
        self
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
