//! How footpoint tells its own files in a folder from the user's.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::io::failure;
use crate::error::{Result, ensure};
use crate::words::hex;

/// The name and the hash of each file that was written. As text, it has the lines of `sha256sum`.
#[derive(Default)]
pub(crate) struct Checksums(BTreeSet<(String, String)>);

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

impl Checksums {
    pub fn parse(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once("  "));
        Self(pairs.map(|(hash, name)| (name.into(), hash.into())).collect())
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) {
        self.0.insert((name.into(), sha256(bytes)));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Fails if the folder has a file of this name that is not as it was written.
    pub fn check(&self, folder: &Path, name: &str) -> Result<()> {
        let path = folder.join(name);
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        let is_listed = self.names().any(|own| own == name);
        let hash = || std::fs::read(&path).map(|bytes| sha256(&bytes));
        let is_own = is_listed
            && path.is_file()
            && self.0.contains(&(name.into(), hash().map_err(|error| failure(error).within(path.display()))?));
        ensure_own(is_own, &path)
    }
}

pub(super) fn ensure_own(is_own: bool, path: &Path) -> Result<()> {
    ensure!(
        is_own,
        File,
        "{} could be replaced, and footpoint cannot tell that it wrote that file as it is now. Move it away, or choose another folder",
        path.display()
    );
    Ok(())
}

impl std::fmt::Display for Checksums {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|(name, hash)| writeln!(formatter, "{hash}  {name}"))
    }
}
