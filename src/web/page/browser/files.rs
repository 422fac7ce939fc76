//! Collects the files that the user drops or opens.

use js_sys::{Array, Promise};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

use crate::Limits;
use crate::web::messages::UserFile;

pub(crate) fn from_list(list: Option<FileList>) -> Vec<UserFile> {
    let files = list.into_iter().flat_map(|list| (0..list.length()).filter_map(move |index| list.get(index)));
    let with_path = |file: web_sys::File| {
        let in_folder =
            js_sys::Reflect::get(&file, &"webkitRelativePath".into()).ok().and_then(|path| path.as_string());
        UserFile { path: in_folder.filter(|path| !path.is_empty()).unwrap_or(file.name()), file }
    };
    files.map(with_path).collect()
}

/// A drop's contents can be listed only while its event is handled, so that happens before the future is returned.
pub(crate) fn from_drop(transfer: &DataTransfer) -> impl Future<Output = Result<Vec<UserFile>, JsValue>> + use<> {
    let items = transfer.items();
    let entries = (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
    let mut open: Vec<FileSystemEntry> = entries.filter(FileSystemEntry::is_directory).collect();
    let mut files = from_list(transfer.files());
    files.retain(|file| open.iter().all(|folder| folder.name() != file.path));
    async move {
        // One file past the limit is enough for the worker to refuse the folder.
        while let Some(entry) = open.pop().filter(|_| files.len() as u64 <= Limits::PAGE.rows) {
            if entry.is_file() {
                let file = Promise::new(&mut |resolve, reject| {
                    entry.unchecked_ref::<FileSystemFileEntry>().file_with_callback_and_callback(&resolve, &reject)
                });
                files.push(UserFile {
                    path: entry.full_path().trim_start_matches('/').to_owned(),
                    file: JsFuture::from(file).await?.unchecked_into(),
                });
                continue;
            }
            let reader = entry.unchecked_ref::<FileSystemDirectoryEntry>().create_reader();
            loop {
                let batch = Promise::new(&mut |resolve, reject| {
                    drop(reader.read_entries_with_callback_and_callback(&resolve, &reject))
                });
                let batch: Array = JsFuture::from(batch).await?.unchecked_into();
                if batch.length() == 0 {
                    break;
                }
                open.extend(batch.iter().map(JsCast::unchecked_into));
            }
        }
        Ok(files)
    }
}
