//! The one place that prints. It masks secrets and removes terminal control sequences.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use console::Term;

use crate::host::secrets;
use crate::model::{Blame, Halt, Result};
use crate::render::terminal::screen::{Line, Screen, Tone};
use crate::render::text;

pub const OUR_BUG: u8 = 70;

/// Whether stdout is still being read. A closed pipe is not an error.
#[derive(PartialEq)]
pub enum Pipe {
    Open,
    Closed,
}

fn clean(line: &str) -> String {
    secrets::mask(&text::plain(line))
}

fn print(text: &str) -> Result<Pipe> {
    match writeln!(std::io::stdout(), "{text}") {
        Ok(()) => Ok(Pipe::Open),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Pipe::Closed),
        Err(error) => Err(error.into()),
    }
}

/// A line on stdout.
pub fn say(line: impl AsRef<str>) -> Result<ExitCode> {
    say_checked(line.as_ref()).map(|_| ExitCode::SUCCESS)
}

/// Like `say`, but reports a closed pipe, so that a command which follows output can stop.
pub fn say_checked(line: &str) -> Result<Pipe> {
    print(&clean(line))
}

/// Lines on stdout, coloured and wrapped where that is a terminal.
pub fn draw(lines: &[Line]) -> Result<Pipe> {
    let width = Term::stdout().size_checked().map(|(_, columns)| columns.into());
    let screen = Screen { width, colour: console::colors_enabled() && may_colour() };
    let drawn: Vec<String> = lines.iter().map(|line| line.draw(screen, clean)).collect();
    if drawn.is_empty() { Ok(Pipe::Open) } else { print(&drawn.join("\n")) }
}

/// `NO_COLOR` overrides even `CLICOLOR_FORCE`, as it does for the help text.
fn may_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A line on stderr. If that fails there is nowhere left to say so.
pub fn tell(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", clean(line.as_ref()));
}

fn tell_after(tone: Tone, label: &str, text: &str) {
    let screen = Screen { width: None, colour: console::colors_enabled_stderr() && may_colour() };
    let _ = writeln!(std::io::stderr(), "{} {}", tone.line(label).draw(screen, clean), clean(text));
}

pub fn failure(error: &Halt) -> ExitCode {
    if let Halt::Fault(fault) = error {
        tell_after(Tone::Bad, "error:", &fault.fact);
        tell_after(Tone::Strong, "hint:", &fault.remedy);
        return fault.blame.code().into();
    }
    tell_after(Tone::Bad, "error:", &format!("{error}"));
    match error {
        Halt::Interrupted(signal) => (128 + signal).into(),
        _ => Blame::Machine.code().into(),
    }
}

/// For read-only commands, where Ctrl-C is the normal way to exit and needs no message.
pub fn quiet_if_interrupted(result: Result<ExitCode>) -> Result<ExitCode> {
    match result {
        Err(Halt::Interrupted(signal)) => Ok((128 + signal).into()),
        result => result,
    }
}
