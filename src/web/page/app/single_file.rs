//! "Save as one HTML file": the page, with what this view and the lesson's steps need of their files.

use std::collections::BTreeMap;

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, MessageEvent};

use super::page::Page;
use super::share::with_hidden_parts;
use crate::job::pack::{Packed, View};
use crate::web::messages::{FromWorker, ToWorker, UserFile, decode, encode};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::fragment::Fragment;
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::shelf::name_of;
use crate::web::page::state::{address, site};

/// Has a worker of its own cut the files down, since the page's may be busy or have other files of the same names.
async fn pack(files: Vec<UserFile>, views: Vec<View>) -> Result<Packed, JsValue> {
    if files.is_empty() {
        return Ok(Packed::default());
    }
    let worker = site::new_worker(true)?;
    let reply = async || {
        let event = JsFuture::from(Promise::new(&mut |resolve, reject| {
            worker.set_onmessage(Some(&resolve));
            worker.set_onerror(Some(&reject));
        }));
        let event = event.await.map_err(|_| "The files could not be packed: the worker stopped.")?;
        decode::<FromWorker>(&event.unchecked_into::<MessageEvent>())
    };
    let exchange = async {
        reply().await?;
        worker.post_message(&encode(&ToWorker::AddFiles(files))?)?;
        worker.post_message(&encode(&ToWorker::Pack(views))?)?;
        match reply().await? {
            FromWorker::Packed(Ok(packed)) => Ok(packed),
            FromWorker::Packed(Err(cause)) => Err(format!("The files could not be packed: {cause}.").into()),
            _ => Err(JsValue::from("The worker gave no files.")),
        }
    };
    let packed = exchange.await;
    worker.terminate();
    packed
}

/// `wanted` has each path that the views name, with its files if those are at hand. Gives what went in.
async fn save(
    wanted: BTreeMap<String, Vec<UserFile>>,
    views: Vec<Fragment>,
    mut link: Fragment,
    lesson: Option<String>,
) -> Result<Vec<String>, JsValue> {
    let (mut given, mut files, mut contents) = (Vec::new(), Vec::<(String, Blob)>::new(), Vec::new());
    for (path, at_hand) in &wanted {
        let own = if at_hand.is_empty() { site::fetch(path).await? } else { at_hand.clone() };
        if Some(path) == lesson.as_ref() {
            files.extend(own.into_iter().map(|own| (path.clone(), own.file.into())));
            contents.push(format!("{} has the lesson.", name_of(path)));
        } else {
            given.extend(own);
        }
    }
    let packed = pack(given, views.iter().map(Fragment::to_view).collect()).await?;
    for file in packed.files {
        // A lesson names its files by their paths on the site.
        let root = file.path.split('/').next().unwrap_or_default();
        let named = wanted.keys().find(|path| views.len() > 1 && name_of(path) == root);
        let folder = named.map_or("", |path| &path[..path.len() - root.len()]);
        files.push((format!("{folder}{}", file.path), dom::blob(&[Uint8Array::from(&file.bytes[..]).into()])?));
    }
    for (key, value) in &packed.changed_keys {
        link = link.with(key, value).only(|own, value| own != key || !value.is_empty());
    }
    dom::download("footpoint.html", &site::single_file(files, &link.to_string()).await?)?;
    contents.extend(packed.contents);
    Ok(contents)
}

impl Page {
    pub(super) fn save_single_file(&mut self) -> Done {
        let link = with_hidden_parts(match self.lesson.as_ref().filter(|lesson| lesson.step().is_none()) {
            Some(ended) => self.with_host_keys(ended.place_of(0)),
            None => address::current(&self.shelf, self.lesson.as_ref()),
        });
        let shown = link.over(self.lesson.as_ref().map(Lesson::view).unwrap_or_default());
        let views: Vec<Fragment> = self.lesson.iter().flat_map(Lesson::all_views).chain([shown]).collect();
        let lesson = self.lesson.as_ref().filter(|own| !own.is_built_in()).map(|own| own.name.clone());
        let paths = views.iter().flat_map(Fragment::paths).map(|(path, ..)| path).chain(lesson.as_deref());
        let at_hand = |path: &str| {
            let entry = self.shelf.get(name_of(path)).filter(|entry| entry.is_opened || entry.path == path);
            (path.to_owned(), entry.map(|entry| entry.files.clone()).unwrap_or_default())
        };
        let wanted = paths.filter(|path| site::is_own(path)).map(at_hand).collect();
        dom::set_text("copied", "Packing…");
        wasm_bindgen_futures::spawn_local(async move {
            let saved = save(wanted, views, link, lesson).await;
            let opening = match saved.as_deref() {
                Ok([]) => "Saved. It holds no file of yours.",
                Ok(_) => "Saved. Whoever gets the file can read these:",
                Err(_) => "",
            };
            dom::set_text("copied", opening);
            drop(dom::set_children("share-contents", "li", saved.iter().flatten().cloned()));
            let failure = |fault: JsValue| fault.as_string().unwrap_or_else(|| format!("{fault:?}"));
            drop(dom::set_children("share-failure", "p", saved.err().map(failure)));
        });
        Ok(())
    }
}
