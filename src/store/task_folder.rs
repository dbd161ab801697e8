use std::path::PathBuf;
use std::time::Duration;

use super::{LaneLock, Lock};
use crate::host::files;
use crate::host::survivors::Mark;
use crate::model::{Artifact, Call, Context, Ending, ExampleRun, Result, Task};

/// One task's files. Only the journal is essential; the rest is disposable.
#[derive(Debug, Clone)]
pub struct TaskFolder {
    pub path: PathBuf,
}

/// Required to run a task or change its state.
pub struct TaskLock {
    _lock: Lock,
}

impl TaskFolder {
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.path.join("logs").join(name)
    }

    fn void_note(&self, call: &Call) -> PathBuf {
        self.log(&format!("{}.void", call.log))
    }

    /// Prevents reuse of the call's answer, after its edits were undone or lost.
    pub fn void_open_call(&self, task: &Task) -> Result<()> {
        task.builder.open_call.iter().try_for_each(|call| files::write(&self.void_note(call), ""))
    }

    pub fn is_void(&self, call: &Call) -> bool {
        self.void_note(call).exists()
    }

    /// What git has told the steps of the running tick.
    pub fn git_answers(&self) -> PathBuf {
        self.tick().join("git-answers")
    }

    /// What `DISPATCH_TASK` names.
    pub fn task_file(&self) -> PathBuf {
        self.path.join("task.json")
    }

    /// What the running tick resolved for its steps.
    pub fn tick(&self) -> PathBuf {
        self.path.join("tick")
    }

    /// The forge's stamp when the task was last settled.
    pub fn settled(&self) -> PathBuf {
        self.path.join("settled")
    }

    /// The base's files as setup and the checks left them.
    pub fn base_copy(&self) -> PathBuf {
        self.path.join("base")
    }

    /// What setup and the checks change on the base.
    pub fn side_effects(&self) -> PathBuf {
        self.base_copy().join("side-effects.json")
    }

    /// The premise's test. No sandbox shows it.
    pub fn hidden_test(&self) -> PathBuf {
        self.path.join("hidden-test.json")
    }

    /// Holds the new name of a base branch that was renamed after the claim.
    pub fn renamed_base(&self) -> PathBuf {
        self.path.join("renamed-base")
    }

    /// Exists while a `cancel`, `done` or `release` has not reached the forge.
    pub fn pending_ending(&self) -> PathBuf {
        self.path.join("pending-ending")
    }

    /// None also if the note cannot be read.
    pub fn read_pending_ending(&self) -> Option<Ending> {
        files::read_json(&self.pending_ending()).ok().flatten()
    }

    pub fn images(&self) -> PathBuf {
        self.work().join("images")
    }

    /// What `DISPATCH_ARTIFACTS` names while an example runs.
    pub fn example_outbox(&self) -> PathBuf {
        self.path.join("outbox")
    }

    /// Holds a folder for each run of an example that wrote files.
    pub fn artifacts(&self) -> PathBuf {
        self.path.join("artifacts")
    }

    pub fn artifact(&self, run: &ExampleRun, file: &Artifact) -> PathBuf {
        self.artifacts().join(&run.log).join(&file.name)
    }

    pub fn work(&self) -> PathBuf {
        self.path.join("work")
    }

    pub fn clean_checkout(&self) -> PathBuf {
        self.path.join("clean")
    }

    pub fn mark(&self) -> Mark {
        Mark::of_folder(&self.path)
    }

    /// If something else has taken the folder's place, moves that into a new folder, so that the task can be ended.
    pub fn repair(&self) -> Result<()> {
        if self.path.is_dir() || self.path.symlink_metadata().is_err() {
            return Ok(());
        }

        let aside = self.path.with_extension("damaged");
        std::fs::rename(&self.path, &aside).with_context(|| files::cannot("move", &self.path))?;
        files::private_folder(&self.path)?;
        std::fs::rename(&aside, self.path.join("damaged")).with_context(|| files::cannot("move", &aside))
    }

    /// None while another tick runs the task. The lane's lock keeps the folder from being archived meanwhile.
    pub fn lock(&self, _lane: &LaneLock) -> Result<Option<TaskLock>> {
        if self.is_running() {
            return Ok(None);
        }
        // Now only `is_running` can hold the lock, and only briefly.
        Ok(Lock::take_within(&self.path.join("lock"), Duration::from_secs(1))?.map(|lock| TaskLock { _lock: lock }))
    }

    pub fn is_running(&self) -> bool {
        self.is_locked() || self.runs_elsewhere()
    }

    /// Whether a tick on this machine holds the task's lock.
    pub fn is_locked(&self) -> bool {
        Lock::is_held(&self.path.join("lock"))
    }

    /// Steps share one worktree, so those that a script starts together take turns.
    pub fn lock_for_step(&self) -> Result<Lock> {
        Lock::take(&self.path.join("step-lock"))
    }
}
