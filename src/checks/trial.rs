//! Setup and the checks, tried on the base as a task would run them. Nothing is remembered.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use crate::context::Project;
use crate::git::worktree::Worktree;
use crate::host::log::Log;
use crate::host::process::{Child, Poll};
use crate::host::secrets;
use crate::host::survivors::{self, Mark};
use crate::model::{Commit, Digest, Exit, Result, Sha};
use crate::render::{excerpt, text};
use crate::sandbox::{Confined, Mount};
use crate::store::Lock;

pub const SETUP: &str = "setup";

pub struct Trial<'a> {
    project: &'a Project,
    commit: Commit,
    folder: PathBuf,
    worktree: Worktree,
    mark: Mark,
    /// What earlier commands left, so that each path is laid at one door.
    left: BTreeSet<String>,
    _lock: Lock,
}

pub struct Tried {
    pub exit: Exit,
    pub millis: u64,
    pub headline: String,
    pub log: PathBuf,
    /// New files and folders that a task would commit.
    pub created: Vec<String>,
    /// Tracked files.
    pub changed: Vec<String>,
}

impl Tried {
    pub fn is_green(&self) -> bool {
        self.exit == Exit::SUCCESS
    }

    pub fn failure(&self) -> String {
        format!("{} ({})", self.exit, self.headline)
    }
}

/// The first few of many paths.
pub fn some_of(paths: &[String]) -> String {
    let more = paths.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    text::line(&paths[..paths.len().min(3)].join(", "), 200) + &more.unwrap_or_default()
}

impl<'a> Trial<'a> {
    pub fn begin(project: &'a Project, base: &Sha) -> Result<Self> {
        let (setting, folder) = (&project.setting, project.setting.state.join("base-trial"));
        let (lock, mark) = (Lock::take(&folder.join("lock"))?, Mark::of_folder(&folder));
        let worktree =
            Worktree::at(folder.join("work"), &project.git, &setting.git_folder, &mark, &project.config.workspace.copy)
                .ignoring(&project.config.workspace.ignore);
        if worktree.exists() {
            survivors::end(&mark)?;
        }
        let commit = project.git.commit_at(base)?;
        worktree.create(&commit, &setting.base, base, &setting.checkout)?;
        Ok(Self { project, commit, folder, worktree, mark, left: BTreeSet::new(), _lock: lock })
    }

    pub fn run(&mut self, name: &str, command: &str) -> Result<Tried> {
        let mut confinement = self.project.confinement(&self.worktree, "check")?;
        if name == SETUP {
            confinement.mounts.push(Mount::writable(self.worktree.private_git()));
        }
        let Confined { arguments, environment } = confinement.confine(
            confinement.find("bash")?,
            super::SHELL.into_iter().chain([command]).map(String::from).collect(),
        )?;
        let is_plain = name.len() < 40 && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
        let file = if is_plain { name.into() } else { Digest::of([name]).to_string() };
        let path = self.folder.join(format!("{file}.log"));
        let (log, start) = (Log::create(path.clone())?, Instant::now());
        let child = Child {
            arguments,
            folder: &self.worktree.path,
            environment: &environment,
            stdin: None,
            stdout: &log.file,
            stderr: &log.file,
            limit: self.project.config.limits.check_time.0,
            mark: Some(self.mark.for_child()),
        };
        let exit = child.watch(|| {
            log.bound();
            Poll::Continue
        })?;
        let (millis, headline) =
            (start.elapsed().as_millis() as u64, excerpt::headline(&secrets::mask(&log.finish()?)));
        self.worktree.present(&self.commit.sha)?;
        let changed = self.newly_listed(&["--modified"])?;
        let created = self.newly_listed(&["--others", "--directory", "--no-empty-directory", "--exclude-standard"])?;
        Ok(Tried { exit, millis, headline, log: path, created, changed })
    }

    /// Only by name: a snapshot would put all that the command built into the user's repository.
    fn newly_listed(&mut self, options: &[&str]) -> Result<Vec<String>> {
        let workspace = &self.project.config.workspace;
        let copies = workspace.copy.iter().map(|copy| format!("/{}", copy.trim_start_matches("./")));
        let patterns: Vec<String> =
            workspace.ignore.iter().map(|pattern| pattern.trim().into()).chain(copies).collect();
        let mut arguments = [&["ls-files", "-z"], options].concat();
        arguments.extend(patterns.iter().flat_map(|pattern| ["--exclude", pattern]));
        let git = self.project.git.on_worktree(&self.worktree.path, &self.worktree.note("index"), &self.mark);
        let listed = git.run(&arguments)?;
        Ok(listed.split_terminator('\0').map(String::from).filter(|path| self.left.insert(path.clone())).collect())
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next trial.
        let _ = self.worktree.remove();
    }
}
