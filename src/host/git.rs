//! Runs git for the host: on a named git folder, with no hook, no prompt and a deadline.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::environment::Environment;
use super::process::{self, Child};
use super::survivors::Mark;
use crate::model::{Blame, Exit, Sha};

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
const LONGEST_OUTPUT: u64 = 64 << 20;

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    environment: Environment,
    limit: Duration,
}

pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

impl Git {
    /// Git as a person would run it in `folder`, to find the repository.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let environment = Environment::trusted()
            .with("LC_MESSAGES", "C")
            .with("LANGUAGE", "C")
            .with("GIT_TERMINAL_PROMPT", "0")
            .with("GIT_OPTIONAL_LOCKS", "0")
            .with("GIT_NO_REPLACE_OBJECTS", "1")
            .with("GIT_LITERAL_PATHSPECS", "1");
        let program = process::find("git", &environment, folder)?;
        Ok(Self { program, folder: folder.into(), environment, limit: Duration::from_secs(30 * 60) })
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment = self.environment.with(name, value);
        self
    }

    pub fn on_worktree(&self, worktree: &Path, index: &Path, mark: &Mark) -> Self {
        let environment = mark.for_child().put_on(self.environment.clone());
        Self { folder: worktree.into(), environment, ..self.clone() }
            .with("GIT_WORK_TREE", worktree)
            .with("GIT_INDEX_FILE", index)
    }

    pub fn within(&self, limit: Duration) -> Self {
        Self { limit, ..self.clone() }
    }

    /// Leaves it to the caller what a failure means.
    pub fn attempt(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let (mut stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let stdin = (!input.is_empty()).then(|| {
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind().map(|()| file)
        });
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        let words = settings.chain(arguments.iter().copied()).map(OsString::from);
        let child = Child {
            arguments: std::iter::once(self.program.clone().into()).chain(words).collect(),
            folder: &self.folder,
            environment: &self.environment,
            stdin: stdin.transpose()?,
            stdout: &stdout,
            stderr: &stderr,
            limit: self.limit,
            mark: None,
        };
        let exit = child.run()?;
        if stdout.metadata()?.len() > LONGEST_OUTPUT {
            bail!("`git {}` printed more than the limit of 64 MiB", arguments[0]);
        }
        let mut bytes = Vec::new();
        stdout.rewind()?;
        stdout.read_to_end(&mut bytes)?;
        let stderr = super::log::part(&stderr, 0, stderr.metadata()?.len().min(16 << 10))?.trim().to_owned();
        if stderr.contains("No space left on device") || stderr.contains("Disk quota exceeded") {
            return Err(Blame::Machine.fault("the disk is full", "free some space"));
        }
        Ok(Output { exit, stdout: bytes, stderr })
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let output = self.attempt(arguments, input)?;
        if output.exit != Exit::SUCCESS {
            bail!("`git {}` {}: {}", arguments[0], output.exit, output.stderr);
        }
        Ok(output)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.feed(arguments, b"")?.text())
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
