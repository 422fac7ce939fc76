//! Where the page's own files and those of its links come from: its server, or the single file that it is packed in.

use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, FileReader, RequestInit, RequestMode, Response, Url, Worker, WorkerOptions};

use super::shelf::name_of;
use crate::Limits;
use crate::web::messages::{BUILD, UserFile};
use crate::web::page::browser::dom;
use crate::words::quoted;

const SINGLE_FILE: &str = "footpoint.html";

#[wasm_bindgen]
extern "C" {
    /// Made by `www/single_file.js`.
    type Pack;
    /// The single file without what a user has saved in it.
    #[wasm_bindgen(method, getter)]
    fn template(this: &Pack) -> Blob;
    /// The link that it opens at.
    #[wasm_bindgen(method, getter)]
    fn start(this: &Pack) -> String;
    /// The file of this path or all beneath it, each named by its whole path.
    #[wasm_bindgen(method)]
    fn files(this: &Pack, path: &str) -> Promise;
    #[wasm_bindgen(method, catch, js_name = newWorker)]
    fn new_worker(this: &Pack) -> Result<Worker, JsValue>;
}

fn pack() -> Option<Pack> {
    js_sys::Reflect::get(&dom::window(), &"footpointPack".into()).ok().filter(JsValue::is_object).map(Pack::from)
}

pub(crate) fn is_packed() -> bool {
    pack().is_some()
}

pub(crate) fn start_link() -> String {
    pack().map(|pack| pack.start()).unwrap_or_default()
}

/// Relative to the document, so that the site works from any sub-path.
fn address(path: &str) -> Result<Url, JsValue> {
    Url::new_with_base(path, &dom::document().base_uri()?.unwrap_or_default())
}

pub(crate) fn new_worker(is_full: bool) -> Result<Worker, JsValue> {
    let served = || {
        let options = WorkerOptions::new();
        options.set_name(if is_full { "worker" } else { "starter" });
        Worker::new_with_options(&address(&format!("worker_loader.js?build={BUILD}"))?.href(), &options)
    };
    pack().map_or_else(served, |pack| pack.new_worker())
}

/// Whether a path is on this site. A link may name no other file, or it could make the page show a third party's text
/// or contact its server.
pub(crate) fn is_own(path: &str) -> bool {
    let is_beside = || Ok::<_, JsValue>(address(path)?.origin() == dom::window().location().origin()?);
    let has_scheme = path.starts_with("blob:");
    !name_of(path).is_empty() && !has_scheme && (is_packed() && !path.contains("//") || is_beside().unwrap_or(false))
}

pub(crate) async fn has(path: &str) -> bool {
    if let Some(pack) = pack() {
        return JsFuture::from(pack.files(path)).await.is_ok_and(|files| Array::from(&files).length() > 0);
    }
    let options = RequestInit::new();
    options.set_method("HEAD");
    options.set_mode(RequestMode::SameOrigin);
    let response = JsFuture::from(dom::window().fetch_with_str_and_init(path, &options)).await;
    response.is_ok_and(|response| Response::from(response).ok())
}

/// The file at a path, or the files of a packed folder. The error is for the user.
pub(crate) async fn fetch(path: &str) -> Result<Vec<UserFile>, String> {
    let folder = path.len() - name_of(path).len();
    if let Some(pack) = pack() {
        let packed = JsFuture::from(pack.files(path)).await.map(Array::unchecked_from_js).unwrap_or_default();
        let files = packed.iter().map(File::from).map(|file| UserFile { path: file.name().split_off(folder), file });
        if packed.length() > 0 {
            return Ok(files.collect());
        }
    }
    let blob = download(path).await?;
    let file = File::new_with_blob_sequence(&Array::of1(&blob), name_of(path)).map_err(|error| format!("{error:?}"))?;
    Ok(vec![UserFile { path: file.name(), file }])
}

async fn download(path: &str) -> Result<Blob, String> {
    let failure = |cause: &str| format!("{} could not be loaded: {cause}.", quoted(path));
    let unanswered = |_| failure(if is_packed() { "this file does not hold it" } else { "this site did not answer" });
    let options = RequestInit::new();
    options.set_mode(RequestMode::SameOrigin);
    let response = JsFuture::from(dom::window().fetch_with_str_and_init(path, &options)).await;
    let response = Response::from(response.map_err(unanswered)?);
    if !response.ok() {
        return Err(failure(&format!("the server answered {}", response.status())));
    }
    let size = response.headers().get("content-length").ok().flatten().and_then(|size| size.parse().ok());
    Limits::PAGE.check_file(size.unwrap_or(0)).map_err(|error| failure(&error.to_string()))?;
    Ok(JsFuture::from(response.blob().map_err(unanswered)?).await.map_err(unanswered)?.into())
}

/// The single file with these files in it, opening at this link. Its end tags are left out, so it can be added to.
pub(crate) async fn single_file(files: Vec<(String, Blob)>, link: &str) -> Result<Blob, JsValue> {
    let template = match pack() {
        Some(pack) => pack.template(),
        None => download(SINGLE_FILE).await?,
    };
    let tag = |attribute: &str, value: &str| {
        let value = html_escape::encode_double_quoted_attribute(value);
        JsValue::from(format!("<script type=\"text/plain\" data-saved {attribute}=\"{value}\">"))
    };
    let mut parts = vec![template.into(), tag("data-start", link), "</script>\n".into()];
    for (path, file) in files {
        let reader = FileReader::new()?;
        // A blob of no type keeps the user's text out of the data URL's header.
        reader.read_as_data_url(&dom::blob(&[file.into()])?)?;
        JsFuture::from(Promise::new(&mut |resolve, reject| {
            reader.set_onload(Some(&resolve));
            reader.set_onerror(Some(&reject));
        }))
        .await
        .map_err(|_| format!("{} has changed or moved since it was opened; open it again.", quoted(&path)))?;
        parts.extend([tag("data-path", &path), reader.result()?, "</script>\n".into()]);
    }
    dom::blob(&parts)
}
