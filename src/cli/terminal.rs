//! Lines for the user, on standard output and standard error.

use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};

/// Says that an output will be replaced while there is still time to stop. Returns the line for when it is written.
pub(super) fn announce(out: &Path) -> String {
    if !out.exists() {
        return format!("Wrote {}.", out.display());
    }
    tell(&format!("{} exists, and will be replaced if this run finishes.", out.display()));
    format!("Wrote {}, replacing the earlier file.", out.display())
}

/// A line on standard error. If that is closed, there is no one to tell.
pub(super) fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// A reader that has closed the pipe has had enough, which is no failure.
pub(super) fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::File(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}
