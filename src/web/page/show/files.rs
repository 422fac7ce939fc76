//! The opened files, each with a list that says what it is taken for.

use crate::data::is_image;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::controls;
use crate::web::page::state::shelf::{Role, Shelf, ShelvedFile};
use crate::words::shortened;

/// The use of an image as the sample of the built-in network for digits.
pub(crate) const DIGIT: &str = "digit";

/// Each as the list that then names the file, and in words.
fn uses(file: &ShelvedFile) -> Vec<(&'static str, &'static str)> {
    let mut uses = match file.role {
        Role::Model => vec![("model", "the model")],
        Role::Lesson => vec![("lesson", "the lesson")],
        Role::SideFile | Role::Internal => vec![("weights", "the model's weights")],
        Role::Data | Role::ClassNames => vec![
            ("dataset", "the data"),
            ("samples", "the samples to explain"),
            ("baseline-file", "the baseline"),
            ("expect", "the expected predictions"),
        ],
    };
    uses.extend(is_image(file.name()).then_some((DIGIT, "a digit to read")));
    uses.extend(file.name().to_ascii_lowercase().ends_with(".txt").then_some(("classes", "the class names")));
    uses.push(("", "not in use"));
    uses
}

pub(crate) fn show(shelf: &Shelf) -> Done {
    let content = Vec::from_iter(shelf.opened().map(|file| format!("{} {}", file.name(), uses(file)[0].0)));
    if dom::renew("file-uses", &content.join("/"))? {
        for file in shelf.opened() {
            let label = dom::append(&dom::element("file-uses"), "label", &shortened(file.name(), 40))?;
            let list = dom::append(&label, "select", "")?;
            list.set_attribute("data-file", file.name())?;
            // The model itself says which weights are its own.
            list.toggle_attribute_with_force("disabled", file.role == Role::SideFile)?;
            uses(file).into_iter().try_for_each(|(id, words)| dom::add_option(&list, id, words).map(drop))?;
        }
    }
    for (file, list) in shelf.opened().zip(dom::all("#file-uses select")) {
        let is_digit = controls::is_digits() && is_image(file.name());
        let is_taken = |id: &&str| match *id {
            "" => true,
            "weights" => shelf.side_files().any(|own| own.path == file.path),
            "samples" if is_digit => false,
            DIGIT => is_digit && dom::value("samples") == file.name(),
            id => dom::value(id) == file.name(),
        };
        dom::set_value_of(&list, uses(file).into_iter().map(|(id, _)| id).find(is_taken).unwrap_or_default());
    }
    dom::show("files", !content.is_empty() || dom::is_shown("label-control"))
}
