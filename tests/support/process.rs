use std::ops::Index;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use serde_json::Value;
use tempfile::NamedTempFile;

/// Only turns a hang into a failure; no test depends on how long anything takes.
const PATIENCE: Duration = Duration::from_secs(240);

#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    loop {
        let look = Instant::now();
        if happened() {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        // A costly look, such as at a real forge, must not starve the work that it waits for.
        std::thread::sleep((4 * look.elapsed()).clamp(Duration::from_millis(5), Duration::from_millis(500)));
    }
}

/// A started program. It writes to files, so a child that it leaves behind cannot hold the test up.
pub struct Running {
    line: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub(super) fn start(mut command: Command, folder: &Path) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new_in(folder).unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start `{line}`: {error}"));
        Self { line, child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until the file exists, and fails at once if the program ends without it.
    #[track_caller]
    pub fn wait_for(&mut self, file: &Path) {
        wait_until(&format!("{} exists", file.display()), || file.exists() || self.has_ended());
        assert!(file.exists(), "ended before {} existed: {}", file.display(), self.output());
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        wait_until(&format!("`{}` ends", self.line), || self.has_ended());
        self.output()
    }

    /// SIGKILL to this process alone: its children live on, as they do after a crash.
    pub fn kill(mut self) -> Output {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn output(&mut self) -> Output {
        let read = |file: &NamedTempFile| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        Output { line: self.line.clone(), code, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Output {
    line: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code} from {self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Reads the one object that `once --json` and `status --json` print.
    #[track_caller]
    pub fn tick(self) -> Tick {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => Tick { json, output: self },
            Err(error) => panic!("stdout is not one JSON value ({error}): {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let code = self.code.map_or("by a signal".to_owned(), |code| format!("with {code}"));
        write!(f, "`{}`, which ended {code}\n--- stdout\n{}\n--- stderr\n{}", self.line, self.stdout, self.stderr)
    }
}

/// Indexing gives a field of its only task: `tick["round"]`.
pub struct Tick {
    pub json: Value,
    pub output: Output,
}

impl Tick {
    #[track_caller]
    pub fn is(self, outcome: &str) -> Self {
        assert!(self.outcome() == outcome, "expected the outcome {outcome:?} from {}", self.output);
        self
    }

    /// Checks the cause of the outcome, since a tick can pause or block for many reasons.
    #[track_caller]
    pub fn because(self, phrase: &str) -> Self {
        super::Text::has(self.reason(), phrase);
        self
    }

    pub fn outcome(&self) -> &str {
        self.json["outcome"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn reason(&self) -> &str {
        self.json["reason"].as_str().unwrap_or_else(|| panic!("no reason from {}", self.output))
    }

    #[track_caller]
    pub fn tasks(&self) -> &[Value] {
        self.json["tasks"].as_array().unwrap_or_else(|| panic!("no list of tasks from {}", self.output))
    }

    #[track_caller]
    pub fn task(&self, issue: u64) -> &Value {
        let task = self.tasks().iter().find(|task| task["issue"] == issue);
        task.unwrap_or_else(|| panic!("no task for issue {issue} from {}", self.output))
    }

    /// A text field of its only task.
    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        self[field].as_str().unwrap_or_else(|| panic!("no {field} from {}", self.output))
    }
}

impl Index<&str> for Tick {
    type Output = Value;

    #[track_caller]
    fn index(&self, field: &str) -> &Value {
        let [task] = self.tasks() else { panic!("expected exactly one task from {}", self.output) };
        task.get(field).unwrap_or_else(|| panic!("no field {field:?} from {}", self.output))
    }
}
