//! What the page and the worker say to each other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use crate::job::pack::{Packed, View};
use crate::message::{Message, Note};
use crate::progress::Progress;
use crate::report::Format;
use crate::results::{EarlyResult, Output};
use crate::settings::Request;

/// Identifies the sources that both were built from, since a browser may have cached only one of them.
pub(super) const BUILD: &str = match option_env!("FOOTPOINT_BUILD") {
    Some(build) => build,
    None => env!("CARGO_PKG_VERSION"),
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct UserFile {
    /// With its folders, if a folder was opened.
    pub path: String,
    /// A handle: the worker reads the bytes.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub file: web_sys::File,
}

impl UserFile {
    /// The name of the file or folder that was opened.
    pub fn root(&self) -> &str {
        self.path.split('/').next().unwrap_or(&self.path)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum ToWorker {
    /// Replaces any files or folders of the same names.
    AddFiles(Vec<UserFile>),
    /// Drops the running job and starts this one.
    Run { job: u32, request: Box<Request> },
    /// Makes a file whenever no job is running, after the files asked for earlier.
    Save { job: u32, export: Box<Export> },
    /// Asks for what a saved page needs of the files that were added.
    Pack(Vec<View>),
    /// Drops the job or the file of this number.
    Stop(u32),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Export {
    pub request: Request,
    pub format: Format,
    /// The row that a report is to begin with.
    pub first_row: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum FromWorker {
    /// Messages sent before this one would be lost.
    Ready {
        build: String,
    },
    Job {
        job: u32,
        event: JobEvent,
    },
    Packed(Result<Packed, String>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum JobEvent {
    Progress(Progress),
    Note(Note),
    EarlyResult(EarlyResult),
    Done(Output),
    Exported(#[serde(with = "serde_bytes")] Vec<u8>),
    Failed(Message),
}

pub(super) fn encode(message: &impl Serialize) -> Result<JsValue, JsValue> {
    Ok(message.serialize(&serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true))?)
}

pub(super) fn decode<T: DeserializeOwned>(event: &web_sys::MessageEvent) -> Result<T, JsValue> {
    Ok(serde_wasm_bindgen::from_value(event.data())?)
}
