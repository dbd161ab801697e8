//! The one place that prints. Whatever passes through here shows no secret, and cannot steer the terminal.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::host::secrets;
use crate::model::{Blame, Fault, Interrupted};
use crate::render::text;

pub const OUR_BUG: u8 = 70;

fn clean(line: &str) -> String {
    secrets::mask(&text::plain(line))
}

/// A line on stdout. A reader that has gone is no error.
pub fn say(line: impl AsRef<str>) -> Result<ExitCode> {
    match writeln!(std::io::stdout(), "{}", clean(line.as_ref())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// A line on stderr. If that fails there is nowhere left to say so.
pub fn tell(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", clean(line.as_ref()));
}

pub fn failure(error: &anyhow::Error) -> ExitCode {
    if let Some(fault) = error.downcast_ref::<Fault>() {
        tell(format!("error: {}\nhint: {}", fault.fact, fault.remedy));
        return fault.blame.code().into();
    }
    tell(format!("error: {error:#}"));
    error.downcast_ref::<Interrupted>().map_or(Blame::Machine.code(), |interrupted| 128 + interrupted.0).into()
}
