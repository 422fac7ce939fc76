//! What the page and the worker say to each other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use crate::job::{Note, Output, Progress, Request};
use crate::message::Mention;
use crate::report::Format;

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
    /// Drops the running job and starts this one. With `export`, the answer is a file.
    Run { job: u32, request: Box<Request>, export: Option<Format> },
    /// Drops the running job.
    Stop,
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
}

#[derive(Serialize, Deserialize)]
pub(super) enum JobEvent {
    Progress(Progress),
    Note(Note),
    Done(Output),
    Exported(Format, #[serde(with = "serde_bytes")] Vec<u8>),
    Failed(String, Vec<Mention>),
}

pub(super) fn encode(message: &impl Serialize) -> Result<JsValue, JsValue> {
    Ok(message.serialize(&serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true))?)
}

pub(super) fn decode<T: DeserializeOwned>(event: &web_sys::MessageEvent) -> Result<T, JsValue> {
    Ok(serde_wasm_bindgen::from_value(event.data())?)
}
