//! The conditions that the table of tools is written in.

use super::{Files, Installed};

pub enum Sign {
    Always,
    File(&'static str),
    /// Some path ends with one of these.
    Ending(&'static [&'static str]),
    /// A line of this file matches this pattern.
    Line(&'static str, &'static str),
    Installed(&'static str),
    /// For what takes parsing a manifest.
    Fact(fn(&Files) -> bool),
    Not(&'static Sign),
    All(&'static [Sign]),
    Any(&'static [Sign]),
}

impl Sign {
    pub fn holds(&self, files: &Files, installed: Installed) -> bool {
        match self {
            Sign::Always => true,
            Sign::File(path) => files.has(path),
            Sign::Ending(endings) => files.paths().any(|path| endings.iter().any(|ending| path.ends_with(ending))),
            Sign::Line(path, pattern) => files.has_line(path, pattern),
            Sign::Installed(program) => installed(program),
            Sign::Fact(holds) => holds(files),
            Sign::Not(sign) => !sign.holds(files, installed),
            Sign::All(signs) => signs.iter().all(|sign| sign.holds(files, installed)),
            Sign::Any(signs) => signs.iter().any(|sign| sign.holds(files, installed)),
        }
    }
}
