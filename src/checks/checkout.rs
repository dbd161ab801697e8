//! The one place that starts setup or a check. It needs no task and writes no journal.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::base_copy::{self, Setup};
use super::git_trace::GitTrace;
use super::{audit, shell};
use crate::context::{Job, Project, Renewal};
use crate::git::guard;
use crate::git::worktree::Worktree;
use crate::host::log::Log;
use crate::host::process::{Child, Poll};
use crate::host::{secrets, survivors};
use crate::model::{Check, Commit, Digest, Exit, Result, Sha, TaskId, TestFile};
use crate::render::refusal;
use crate::sandbox::{Confined, Mount};
use crate::store::{Lock, TaskFolder};

/// A tree on disk in which commands run sandboxed, under the merge guard, and audited.
pub struct Checkout<'a> {
    pub project: &'a Project,
    /// Holds the guard, the logs and the audit's record.
    folder: TaskFolder,
    pub worktree: Worktree,
    /// `HEAD` as commands see it, and the tree that is checked out.
    pub commit: Commit,
    /// The commit that its work starts from.
    pub base: Sha,
    /// Whose code this is, such as `#3`. With an owner, a failed audit stops the lane; without, it is only an error.
    pub owner: Option<String>,
    /// The task whose lease is renewed while a command runs, where no stage's runner does that.
    pub leased: Option<TaskId>,
    /// It holds the base's code, and what setup made for that serves the task's tests too.
    pub is_set_up: bool,
    /// Extra hosts that commands may reach, written as in `workspace.network`.
    pub hosts: Vec<String>,
    remove_on_drop: bool,
    _lock: Option<Lock>,
}

/// Makes a throwaway checkout of a commit. Only one exists at a time.
pub type Open<'a, 'p> = &'a dyn Fn(Commit) -> Result<Checkout<'p>>;

#[derive(Default)]
pub struct CheckSpec<'a> {
    /// The check named [`Check::SETUP`] may also write to the checkout's private git folder.
    pub name: &'a str,
    pub command: &'a str,
    /// Extra variables, written as in `workspace.env`: `NAME=value`, or `NAME` to pass one through.
    pub env: Vec<String>,
    /// Extra paths that the sandbox mounts writable. They must exist.
    pub writable: Vec<PathBuf>,
    /// The log's file name. By default it is made from `name`.
    pub log: Option<String>,
    /// A time limit below `limits.check_time`.
    pub limit: Option<Duration>,
    /// It is in the checkout only while the command runs.
    pub extra_file: Option<&'a TestFile>,
}

pub struct CheckOutput {
    pub exit: Exit,
    pub millis: u64,
    pub log: PathBuf,
    /// Standard output and error, with secrets masked.
    pub output: String,
    /// If it failed, the hosts that the sandbox refused. The output ends by naming them.
    pub refused: Vec<String>,
    /// It asked git for the staged files and for no others. There are none, so a pass shows nothing.
    pub read_only_staged: bool,
}

impl<'a> CheckSpec<'a> {
    pub fn new(name: &'a str, command: &'a str) -> Self {
        Self { name, command, ..Self::default() }
    }

    pub fn log_name(&self) -> String {
        let name = self.name;
        let is_plain = name.len() < 40 && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
        self.log.clone().unwrap_or(if is_plain { name.into() } else { Digest::of([name]).to_string() } + ".log")
    }
}

impl CheckOutput {
    pub fn passed(&self) -> bool {
        self.exit == Exit::SUCCESS
    }

    pub fn log_name(&self) -> Option<String> {
        self.log.file_name().map(|name| name.to_string_lossy().into())
    }

    /// Completes a sentence that starts with the command.
    pub fn failure(&self) -> String {
        format!("{} ({})", self.exit, refusal::headline(&self.output))
    }
}

impl<'a> Checkout<'a> {
    /// One of the task's worktrees, which already holds `commit`. It is left in place.
    pub fn existing(job: &Job<'a>, worktree: Worktree, commit: Commit) -> Self {
        let project = job.project;
        let folder = job.folder.clone();
        let owner = Some(audit::owner(job));
        Self {
            project,
            folder,
            worktree,
            commit,
            base: job.task().history.base.clone(),
            owner,
            leased: None,
            is_set_up: false,
            hosts: Vec::new(),
            remove_on_drop: false,
            _lock: None,
        }
    }

    /// A fresh checkout beside the task's worktree, removed on drop. A task has room for one at a time.
    pub fn clean(job: &Job<'a>, commit: Commit) -> Result<Self> {
        let task = job.task();
        let project = job.project;
        let mut checkout = Self::existing(job, job.clean_checkout(), commit);
        checkout.remove_on_drop = true;
        checkout.worktree.create(&checkout.commit, &task.claim.base, &task.history.base, &project.setting.checkout)?;
        Ok(checkout)
    }

    /// Like `clean`, but with what setup and the checks made on the base. It stays, so that the next one copies little.
    pub fn prepared(job: &Job<'a>, commit: Commit) -> Result<Self> {
        let setup = base_copy::check_out(job, &commit)?;
        let has_code_of_base = commit.sha == job.task().history.base;
        let mut checkout = Self::existing(job, job.clean_checkout(), commit);
        checkout.is_set_up = setup != Setup::Needed && has_code_of_base && base_copy::has_same_setup(job)?;
        Ok(checkout)
    }

    /// A fresh checkout with no task, removed on drop. Its logs stay in `folder`. Inside, the base branch is at `base`.
    pub fn temporary(project: &'a Project, folder: TaskFolder, commit: Commit, base: &Sha) -> Result<Self> {
        let setting = &project.setting;
        let mark = folder.mark();
        let lock = Lock::take(&folder.path.join("lock"))?;
        let worktree = project.worktree(&folder, folder.work());
        if worktree.exists() {
            survivors::end(&mark)?;
        }
        guard::write(&folder.tick().join("guard"), &project.guarded_branches())?;
        worktree.create(&commit, &setting.base, base, &setting.checkout)?;
        Ok(Self {
            project,
            folder,
            worktree,
            commit,
            base: base.clone(),
            owner: None,
            leased: None,
            is_set_up: false,
            hosts: Vec::new(),
            remove_on_drop: true,
            _lock: Some(lock),
        })
    }

    /// Where `init` and `doctor` try the commands.
    pub fn of_base(project: &'a Project, base: &Sha) -> Result<Self> {
        let folder = TaskFolder { path: project.setting.state.join("base-trial") };
        Self::temporary(project, folder, project.git.commit_at(base)?, base)
    }

    /// Makes the tracked files match `tree`; `HEAD` stays. Caches and installs are kept. Setup has to make the rest
    /// again.
    pub fn switch_to(&mut self, tree: &Sha) -> Result<()> {
        self.worktree.ignore(&self.worktree.untracked()?, &self.commit.tree)?;
        self.worktree.leave_tree(&self.commit.tree, tree)?;
        self.commit.tree = tree.clone();
        self.is_set_up = false;
        self.worktree.restore(&self.commit)
    }

    /// A failed audit of a checkout with an owner is the only `Halt::Step` that this returns.
    pub fn run(&self, check: &CheckSpec) -> Result<CheckOutput> {
        if check.name != Check::SETUP {
            return self.run_once(check);
        }

        self.worktree.remove_untracked_links()?;
        let was_loaded = self.worktree.take_loaded()?;
        let output = self.run_once(check)?;
        if output.passed() || !was_loaded {
            return Ok(output);
        }
        // Setup is promised a fresh checkout, and may have failed only because it met its own earlier work.
        self.worktree.remove_outputs(&self.worktree.outputs()?)?;
        self.worktree.restore(&self.commit)?;
        self.run_once(check)
    }

    fn run_once(&self, check: &CheckSpec) -> Result<CheckOutput> {
        let Self { project, folder, worktree, .. } = self;
        let mut confinement = project.guarded_confinement(folder, worktree, "check", check.name == Check::SETUP)?;
        confinement.environment = confinement.environment.configured(&check.env);
        confinement.mounts.extend(check.writable.iter().map(Mount::writable));
        confinement.hosts.extend(self.hosts.iter().cloned());
        let is_traced = ![Check::SETUP, Check::TEST].contains(&check.name);
        let trace = is_traced.then(|| GitTrace::start(worktree, &mut confinement)).transpose()?;
        let shell = shell::arguments(check.command);
        let Confined { arguments, environment } = confinement.confine(confinement.find("bash")?, shell)?;
        let _laid_over = check.extra_file.map(|file| worktree.lay_over(file)).transpose()?;
        audit::begin(project, folder)?;
        let path = folder.log(&check.log_name());
        let log = Log::create(path.clone())?;
        let start = Instant::now();
        let child = Child {
            arguments,
            folder: &worktree.path,
            environment: &environment,
            stdin: None,
            stdout: &log.file,
            stderr: &log.file,
            limit: project.config.limits.check_time.0.min(check.limit.unwrap_or(Duration::MAX)),
            mark: Some(folder.mark().for_child()),
        };
        let mut renewal = Renewal::new(project);
        let exit = child.watch(|| {
            self.leased.inspect(|task| renewal.keep_up(folder, *task));
            log.bound();
            Poll::Continue
        })?;
        let refused = if exit == Exit::SUCCESS { Vec::new() } else { confinement.refused_hosts()? };
        if let Some(note) = refusal::for_log(&refused) {
            (&log.file).write_all(note.as_bytes())?;
        }
        // Mask before anything shortens it: half a secret is no longer recognised.
        let millis = start.elapsed().as_millis() as u64;
        let output = secrets::mask(&log.finish()?);
        worktree.present(&self.commit.sha)?;
        audit::finish(project, folder, self.owner.as_deref(), &format!("check `{}`", check.name), |_| true)?;
        if exit != Exit::SUCCESS {
            confinement.probe()?;
        }
        let read_only_staged = trace.is_some_and(|trace| trace.shows_only_staged_files());
        Ok(CheckOutput { exit, millis, log: path, output, refused, read_only_staged })
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        if self.remove_on_drop {
            // The next checkout in this folder removes whatever is left.
            let _ = self.worktree.remove();
        }
    }
}
