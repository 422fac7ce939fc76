//! Reads the JSON files that footpoint has written.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::explanations::Results;
use super::provenance::FORMAT;
use crate::error::{ensure, fault};

impl Results {
    pub(crate) fn from_json(bytes: &[u8]) -> crate::Result<Self> {
        let results: Self = read_stored(bytes, "result of explain")?;
        results.validate()?;
        Ok(results)
    }
}

/// Any of our JSON files. Its format is looked at first, since a newer one may have another shape.
pub(crate) fn read_stored<T: DeserializeOwned>(bytes: &[u8], what: &str) -> crate::Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |error: serde_json::Error| {
        fault!(Data, "this is no whole JSON {what} ({})", crate::words::shortened(&error.to_string(), 200))
    };
    let Version { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    ensure!(
        format <= FORMAT,
        Data,
        "it has format {format}, and this footpoint reads up to {FORMAT}; upgrade footpoint"
    );
    serde_json::from_slice(bytes).map_err(damaged)
}
