use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Agent, Builder, Output, Running, Tick};

/// One user's machine: `repo/` is their checkout, beside `home/`, `state/`, `tmp/` and `bin/`, which is all of `PATH`.
/// In every text that it writes, `$WORLD` stands for its folder. A failing test leaves the folder behind.
pub struct World {
    pub agent: Agent,
    root: PathBuf,
    environment: Vec<(String, String)>,
    folder: TempDir,
}

impl World {
    pub fn builder() -> Builder {
        Builder::usual()
    }

    /// A green bash project on the local forge, with no issues and an agent that does as it should.
    pub fn usual() -> Self {
        Self::builder().build()
    }

    pub(super) fn empty(extra: &[(String, String)]) -> Self {
        let folder = TempDir::with_prefix("world-").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let sealed = [
            ("PATH", "$WORLD/bin"),
            ("HOME", "$WORLD/home"),
            ("TMPDIR", "$WORLD/tmp"),
            ("DISPATCH_STATE", "$WORLD/state"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("TZ", "UTC"),
        ];
        let variables = sealed.into_iter().chain(extra.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let environment = variables.map(|(name, value)| (name.to_owned(), expand(&root, value))).collect();
        Self { agent: Agent::install(&root), root, environment, folder }
    }

    // Files, by their path from the world's folder.

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// A text that starts with `#!` becomes executable.
    pub fn write(&self, path: &str, text: &str) {
        write_file(&self.root, &self.path(path), text);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    // Programs. Each runs in the checkout, with the sealed environment.

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(self.path("repo")).stdin(Stdio::null());
        command
    }

    /// For a test that changes the command's folder, stdin or variables before it calls `start`.
    pub fn dispatch_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_dispatch"));
        command.args(args);
        command
    }

    pub fn start(&self, command: Command) -> Running {
        Running::start(command, &self.path("output"))
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        self.start(self.dispatch_command(args))
    }

    #[track_caller]
    pub fn dispatch(&self, args: &[&str]) -> Output {
        self.spawn(args).finish()
    }

    /// Starts a tick, and returns when an agent, check or stage has called `hold NAME`.
    #[track_caller]
    pub fn once_until(&self, name: &str) -> Running {
        let mut running = self.spawn(&["once", "--json"]);
        running.wait_for(&self.path(&format!("holds/{name}.reached")));
        running
    }

    /// Lets `hold NAME` return, now and from now on.
    pub fn release(&self, name: &str) {
        self.write(&format!("holds/{name}.released"), "");
    }

    /// Must succeed; gives its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut command = self.command(self.path("bin/git"));
        command.args(args);
        self.start(command).finish().ok().stdout.trim().to_owned()
    }

    /// Commits all that changed in the checkout.
    #[track_caller]
    pub fn commit(&self, subject: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", subject]);
    }

    // What a person does with `dispatch`.

    /// Files an approved issue, and gives its number.
    #[track_caller]
    pub fn add(&self, title: &str) -> u64 {
        self.add_with(title, &["--body", "The function should print `works`."])
    }

    #[track_caller]
    pub fn add_with(&self, title: &str, options: &[&str]) -> u64 {
        let output = self.dispatch(&[&["add"], options, &["--", title]].concat()).ok();
        output.stdout.trim().parse().unwrap_or_else(|_| panic!("expected only a number from {output}"))
    }

    #[track_caller]
    pub fn once(&self) -> Tick {
        self.dispatch(&["once", "--json"]).tick()
    }

    #[track_caller]
    pub fn status(&self) -> Tick {
        self.dispatch(&["status", "--json"]).tick()
    }

    /// The question or the PR's text.
    #[track_caller]
    pub fn show(&self, issue: u64) -> String {
        self.dispatch(&["show", &issue.to_string()]).ok().stdout
    }

    #[track_caller]
    pub fn journal(&self, issue: u64) -> Vec<Value> {
        let output = self.dispatch(&["log", &issue.to_string(), "--json"]).ok();
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("expected JSON Lines from {output}"));
        output.stdout.lines().map(parse).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Ends every `hold` that still waits.
        let _ = fs::remove_dir_all(self.path("holds"));
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the world is kept in {}; its agent was called as {:?}", self.root.display(), self.agent.roles());
        }
    }
}

fn expand(root: &Path, text: &str) -> String {
    text.replace("$WORLD", root.to_str().unwrap())
}

pub(super) fn write_file(root: &Path, path: &Path, text: &str) {
    let text = expand(root, text);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    if !text.starts_with("#!") {
        return fs::write(path, text).unwrap();
    }
    // Another test's fork would inherit a file that we hold open, and running it would fail with "text file busy".
    let mut writer = Command::new("sh");
    writer.args(["-c", r#"rm -f "$0" && cat >"$0" && chmod +x "$0""#]).arg(path).stdin(Stdio::piped());
    let mut writer = writer.spawn().unwrap();
    writer.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert!(writer.wait().unwrap().success(), "cannot write {}", path.display());
}
