//! Cuts the files of a page that is handed out down to what it needs to explain.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sources::load::{self, Source};
use super::sources::{Run, load_model};
use super::tasks::columns;
use crate::data::scans::{Scan, is_scan, write_map};
use crate::data::{Grid, ReadOptions, TextTable, is_image, only_arrays, only_letters, only_pixels};
use crate::error::Result;
use crate::model::{Model, only_graph};
use crate::settings::{IDS, IGNORE, Request, Task};
use crate::words::{counted, file_name, find_name, folded, names, rejoined};

/// The keys of a link, with their values.
pub type View = BTreeMap<String, String>;

/// In a link, the label column of a table that has none.
pub(crate) const NO_LABEL: &str = "(none)";
/// The keys that name rows.
const ROWS: [&str; 3] = ["data", "samples", "baseline-file"];

/// What goes into a page.
#[derive(Default, Serialize, Deserialize)]
pub struct Packed {
    /// Its files.
    pub files: Vec<PackedFile>,
    /// The keys of its link that get other values. An empty one is left out.
    pub changed_keys: View,
    /// A sentence on each file or folder.
    pub contents: Vec<String>,
}

/// A file in a page.
#[derive(Serialize, Deserialize)]
pub struct PackedFile {
    /// With its folder, if it is one of a folder's.
    pub path: String,
    /// Its content.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

struct Packer<'a> {
    run: &'a Run,
    views: &'a [View],
    packed: Packed,
}

fn value<'a>(view: &'a View, key: &str) -> Option<&'a str> {
    view.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// A single view is a link, which can be rewritten. Several come from a lesson, whose names must stay.
pub(super) fn pack(run: &Run, views: &[View]) -> Result<Packed> {
    let (mut packer, mut done) = (Packer { run, views, packed: Packed::default() }, BTreeSet::new());
    for (view, key) in views.iter().flat_map(|view| view.keys().map(move |key| (view, key.as_str()))) {
        let Some(name) = value(view, key) else { continue };
        match key {
            "model" | "expect" | "classes" | "data" | "samples" | "baseline-file" if !done.insert(name) => {
                let earlier = view.iter().find(|(_, other)| *other == name).map(|(key, _)| key);
                let renamed = earlier.and_then(|earlier| packer.packed.changed_keys.get(earlier)).cloned();
                packer.packed.changed_keys.extend(renamed.map(|renamed| (key.into(), renamed)));
            }
            "model" => packer.model(view, name)?,
            "expect" => packer.predictions(name).map_err(|error| error.within(name))?,
            "classes" if name != "imagenet" => {
                let bytes = packer.read(name).map_err(|error| error.within(name))?;
                let path = packer.rename(key, name, ".txt");
                packer.put(path, bytes, "the names of the classes");
            }
            _ if ROWS.contains(&key) => packer.rows(view, key, name).map_err(|error| error.within(name))?,
            _ => {}
        }
    }
    Ok(packer.packed)
}

impl Packer<'_> {
    fn is_link(&self) -> bool {
        self.views.len() == 1
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.run.sources.files.read(name, &self.run.sources.limits)
    }

    /// A file's name can be a patient's, so in a link it becomes that of its key.
    fn rename(&mut self, key: &str, name: &str, ending: &str) -> String {
        if !self.is_link() || is_image(file_name(name)) && self.wants_ids() {
            return name.into();
        }
        self.packed.changed_keys.insert(key.into(), format!("{key}{ending}"));
        format!("{key}{ending}")
    }

    fn wants_ids(&self) -> bool {
        self.views.iter().any(|view| value(view, "id").or(value(view, IDS.name)).is_some())
    }

    fn put(&mut self, path: String, bytes: Vec<u8>, what: &str) {
        self.packed.contents.push(format!("{path} has {what}."));
        self.packed.files.push(PackedFile { path, bytes });
    }

    fn predictions(&mut self, name: &str) -> Result<()> {
        let (ending, bytes) = match Source::of(&self.run.sources, name)? {
            Source::Array => {
                let unlabelled = ReadOptions { ignore: vec!["label".into()], ..ReadOptions::default() };
                let bytes = only_arrays(&self.read(name)?, &unlabelled)?.0;
                (array_ending(&bytes), bytes)
            }
            _ => (".csv", Grid::parse(&self.read(name)?, true, &self.run.sources.limits)?.without_index()?),
        };
        let path = self.rename("expect", name, ending);
        self.put(path, bytes, "the expected predictions");
        Ok(())
    }

    /// The settings that decide what is read, as the page takes them from a link.
    fn request(&self, view: &View) -> Result<Request> {
        let data = value(view, "data").or(value(view, "dataset")).unwrap_or("custom");
        let (mut request, text) = (Request::new(data, Task::Columns), |key| value(view, key).map(str::to_owned));
        let is_on = |key| value(view, key) == Some("on");
        (request.model.file, request.model.output) = (text("model"), text("output"));
        request.data.options = ReadOptions {
            id: text("id"),
            ignore: value(view, IGNORE.name)
                .iter()
                .flat_map(|all| all.split(','))
                .map(|one| one.trim().into())
                .collect(),
            no_header: is_on("no-header"),
            exif_orientation: value(view, "exif-orientation") != Some("off"),
            keep_codes: is_on("keep-codes"),
            ..ReadOptions::default()
        };
        let label = match text("label") {
            None => columns::run(self.run, &request)?.likely_label,
            named => named,
        };
        request.data.options.label = label.filter(|label| label != NO_LABEL);
        Ok(request)
    }

    fn model(&mut self, view: &View, name: &str) -> Result<()> {
        let (sources, bytes) = (&self.run.sources, self.read(name).map_err(|error| error.within(name))?);
        let (bytes, sides, is_onnx) = match Model::is_own_format(&bytes) {
            true => (bytes, BTreeSet::new(), false),
            false => only_graph(&bytes, &sources.limits).map(|(graph, sides)| (graph, sides, true))?,
        };
        let path = self.rename("model", name, if is_onnx { ".onnx" } else { ".safetensors" });
        self.put(path, bytes, "the model's layers and weights");
        for side in &sides {
            if self.packed.files.iter().all(|file| file.path != *side) {
                self.put(side.clone(), sources.files.read_beside(name, side, &sources.limits)?, "more of its weights");
            }
        }
        if self.is_link() && (!sides.is_empty() || view.contains_key("weights")) {
            self.packed.changed_keys.insert("weights".into(), Vec::from_iter(sides).join("|"));
        }
        Ok(())
    }

    fn rows(&mut self, view: &View, key: &str, name: &str) -> Result<()> {
        let options = self.request(view)?.data.options;
        match Source::of(&self.run.sources, name)? {
            Source::Builtin(_) => {}
            Source::Table => self.table(key, name)?,
            Source::Array => {
                let (bytes, what) = only_arrays(&self.read(name)?, &options)?;
                let path = self.rename(key, name, array_ending(&bytes));
                self.put(path, bytes, what);
            }
            Source::Fasta => {
                let bytes = only_letters(&self.read(name)?, &options, self.wants_ids(), &self.run.sources.limits)?;
                let path = self.rename(key, name, ".fasta");
                self.put(path, bytes, "the sequences and their labels");
            }
            Source::Image | Source::Scan => {
                let (bytes, ending) = self.picture(name, &options)?;
                let path = self.rename(key, name, ending);
                self.put(path, bytes, "one image's values");
            }
            Source::Folder(paths) => self.folder(key, name, paths, &options)?,
        }
        Ok(())
    }

    /// An image or a scan without the remarks in its header, and the ending for that.
    fn picture(&self, name: &str, options: &ReadOptions) -> Result<(Vec<u8>, &'static str)> {
        if !is_scan(file_name(name)) {
            let bytes = only_pixels(&self.read(name)?, options)?;
            let ending = if bytes.starts_with(b"\xff") { ".jpg" } else { ".png" };
            return Ok((bytes, ending));
        }
        let (scan, mut bytes) = (Scan::read(&self.read(name)?, &self.run.sources.limits)?, Vec::new());
        write_map(&scan.space, &scan.values, "", &mut bytes).map_err(|error| crate::Error::File(error.to_string()))?;
        Ok((bytes, ".nii.gz"))
    }

    fn folder(&mut self, key: &str, name: &str, mut paths: Vec<String>, options: &ReadOptions) -> Result<()> {
        let (are_scans, keeps_names) = (load::holds_scans(&paths), self.wants_ids());
        paths.retain(|path| if are_scans { is_scan(path) } else { is_image(path) });
        paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        let are_subjects = are_scans && paths.iter().any(|path| path.starts_with("sub-") && path.contains('/'));
        let has_classes = !are_subjects && find_name(&options.ignore, "label").is_none();
        let (root, digits) = (self.rename(key, name, ""), paths.len().to_string().len());
        for (row, path) in paths.iter().enumerate() {
            let (bytes, ending) =
                self.picture(&format!("{name}/{path}"), options).map_err(|error| error.within(path))?;
            let path = match path.split_once('/') {
                _ if keeps_names => format!("{root}/{path}"),
                Some((class, _)) if has_classes => format!("{root}/{class}/{row:0digits$}{ending}"),
                _ => format!("{root}/{row:0digits$}{ending}"),
            };
            self.packed.files.push(PackedFile { path, bytes });
        }
        let rows = counted(paths.len(), if are_scans { "scan" } else { "image" });
        let named = if keeps_names { "with their names" } else { "numbered in place of their names" };
        self.packed.contents.push(format!("{root} has the values of {rows}, {named}."));
        Ok(())
    }

    fn parse(&self, name: &str, options: &ReadOptions, is_beside_data: bool) -> Result<TextTable> {
        let parse = if is_beside_data { TextTable::parse_beside_data } else { TextTable::parse };
        parse(&load::table_bytes(&self.run.sources, name)?, options, &self.run.sources.limits)
    }

    /// The columns of a table that one view reads.
    fn needed(&self, view: &View, key: &str, table: &TextTable) -> Result<BTreeSet<usize>> {
        let (sources, request) = (&self.run.sources, self.request(view)?);
        let read = |file| load_model::read_noting(sources, file, &request.model, None, &mut Vec::new()).ok();
        // A model that needs the data's size names no columns.
        let model = request.model.file.as_deref().and_then(read).map(|(model, _)| model.into());
        let expected = load::expected(&request, model.as_ref());
        let (options, wants_ids) = (&request.data.options, self.wants_ids());
        if key == "data" {
            return table.columns_read(options, expected, wants_ids);
        }
        let of_data = match Source::of(sources, &request.data.name)? {
            Source::Table => {
                let data = self.parse(&request.data.name, options, false)?;
                data.names_of(&data.columns_read(options, expected, false)?)
            }
            _ => None,
        };
        table.columns_read_beside(options, of_data.as_deref(), wants_ids)
    }

    fn table(&mut self, key: &str, name: &str) -> Result<()> {
        let uses = self.views.iter().flat_map(|view| ROWS.map(|key| (view, key)));
        let uses = Vec::from_iter(uses.filter(|(view, key)| value(view, key) == Some(name)));
        let options = self.request(uses[0].0)?.data.options;
        let (table, mut needed) = (self.parse(name, &options, key != "data")?, BTreeSet::new());
        for (view, key) in &uses {
            needed.extend(self.needed(view, key, &table)?);
        }
        // A column that a setting names must still be there, and so must one that the page would take for the label.
        let settings = self.views.iter().flatten().filter(|(key, _)| !self.is_link() || *key != IGNORE.name);
        let texts: Vec<String> =
            settings.map(|(_, value)| value).chain(&options.label).map(|text| folded(text)).collect();
        let is_named = |column: &str| texts.iter().any(|text| text.contains(&folded(column)));
        let (bytes, kept) = table.with_only(&needed, is_named)?;
        if self.is_link() && key == "data" {
            let ignored = rejoined(&options.ignore, &table.columns()).into_iter();
            let still_there = Vec::from_iter(ignored.filter(|name| find_name(&kept, name).is_some()));
            self.packed.changed_keys.insert(IGNORE.name.into(), still_there.join(","));
            let label = options.label.clone().or(find_name(&kept, "label").map(|_| "label".into()));
            self.packed.changed_keys.insert("label".into(), label.unwrap_or(NO_LABEL.into()));
        }
        let columns = table
            .names_of(&needed)
            .map_or(counted(needed.len(), "column"), |own| format!("the columns {}", names(own)));
        let path = self.rename(key, name, ".csv");
        self.put(path, bytes, &format!("{} of {columns}", counted(table.len(), "row")));
        Ok(())
    }
}

fn array_ending(bytes: &[u8]) -> &'static str {
    if bytes.starts_with(b"PK") { ".npz" } else { ".npy" }
}
