//! Runs dispatch's own git commands: on an explicit git folder, with no hooks, no prompts, and a timeout.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host::environment::Environment;
use crate::host::process::{self, Output};
use crate::host::survivors::Mark;
use crate::model::{Blame, Exit, Result, Sha, bail};

const SETTINGS: &[&str] = &[
    // `--no-verify` is not enough: a relative `core.hooksPath` would run hooks from the agent's worktree.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // The journal names commits, so they must reach the disk before it does.
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=batch",
];

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    environment: Environment,
    limit: Duration,
    /// Where the steps of one tick keep git's answers for each other.
    pub(super) answers: Option<PathBuf>,
}

impl Git {
    /// Git as a user would run it in `folder`. Used to find the repository.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let environment = Environment::trusted()
            .with("LC_MESSAGES", "C")
            .with("LANGUAGE", "C")
            .with("GIT_TERMINAL_PROMPT", "0")
            .with("GIT_OPTIONAL_LOCKS", "0")
            .with("GIT_NO_REPLACE_OBJECTS", "1")
            .with("GIT_LITERAL_PATHSPECS", "1");
        let program = process::find("git", &environment, folder)?;
        Ok(Self { program, folder: folder.into(), environment, limit: Duration::from_secs(30 * 60), answers: None })
    }

    /// The folder must be one that the audit watches, and that the next tick empties.
    pub fn keeping_answers_in(self, folder: PathBuf) -> Self {
        Self { answers: Some(folder), ..self }
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment = self.environment.with(name, value);
        self
    }

    pub fn on_worktree(&self, worktree: &Path, index: &Path, mark: &Mark) -> Self {
        // The repository's own settings describe the disk of the user's checkout, and would hide real changes here.
        let settings = [
            ("core.fileMode".into(), "true".into()),
            ("core.symlinks".into(), "true".into()),
            ("core.ignoreCase".into(), cfg!(target_os = "macos").to_string()),
        ];
        let environment = mark.for_child().put_on(self.environment.clone()).with_git_settings(&settings);
        Self { folder: worktree.into(), environment, ..self.clone() }
            .with("GIT_WORK_TREE", worktree)
            .with("GIT_INDEX_FILE", index)
    }

    pub fn configured(&self, settings: &[(String, String)]) -> Self {
        Self { environment: self.environment.clone().with_git_settings(settings), ..self.clone() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn within(&self, limit: Duration) -> Self {
        Self { limit, ..self.clone() }
    }

    /// Returns the output whatever the exit code.
    pub fn attempt(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        let words = settings.chain(arguments.iter().copied()).map(OsString::from);
        let arguments = std::iter::once(self.program.clone().into()).chain(words).collect();
        let output = process::feed(arguments, input, &self.environment, &self.folder, self.limit)?;
        if output.stderr.contains("No space left on device") || output.stderr.contains("Disk quota exceeded") {
            return Err(Blame::Unproven.fault("the disk is full", "free some disk space"));
        }
        Ok(output)
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let output = self.attempt(arguments, input)?;
        if output.exit != Exit::SUCCESS {
            bail!("`git {}` {}: {}", arguments[0], output.exit, output.stderr);
        }
        Ok(output)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        // Avoids a copy, since a diff can be large.
        let text = String::from_utf8(self.feed(arguments, b"")?.stdout);
        Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    /// For the commands that say "no" by exiting 1.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(arguments, b"")?;
        match output.exit {
            Exit::SUCCESS => Ok(Some(output.text())),
            Exit::Code(1) => Ok(None),
            exit => bail!("`git {}` {exit}: {}", arguments[0], output.stderr),
        }
    }

    pub fn resolve(&self, name: &str) -> Result<Option<Sha>> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", name])?.map(|text| text.parse()).transpose()
    }
}
