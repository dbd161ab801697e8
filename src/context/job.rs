mod commits;
mod ownership;

use super::Project;
use crate::git::worktree::Worktree;
use crate::host::{log, secrets};
use crate::model::{Change, Commit, Event, Result, Role, Sha, Task};
use crate::render::excerpt;
use crate::store::{Journal, TaskFolder};

/// One task, with its project, folder, journal and worktree.
pub struct Job<'a> {
    pub project: &'a Project,
    pub folder: TaskFolder,
    pub journal: Journal,
    pub worktree: Worktree,
}

impl<'a> Job<'a> {
    pub fn open(project: &'a Project, folder: TaskFolder) -> Result<Option<Self>> {
        Ok(Journal::open(&folder)?.map(|journal| Self::new(project, folder, journal)))
    }

    pub fn new(project: &'a Project, folder: TaskFolder, journal: Journal) -> Self {
        project.learn_base(&journal.task().history.base);
        let worktree = worktree(project, &folder, folder.work());
        Self { project, folder, journal, worktree }
    }

    pub fn task(&self) -> &Task {
        self.journal.task()
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(event)
    }

    /// Asks git only for a commit whose tree the journal does not have.
    pub fn commit_at(&self, sha: &Sha) -> Result<Commit> {
        let known = [&self.task().claim.commit, &self.task().history.head];
        known.into_iter().find(|commit| commit.sha == *sha).cloned().map_or_else(|| self.project.git.commit_at(sha), Ok)
    }

    /// The commit that the task's work starts from.
    pub fn base(&self) -> Result<Commit> {
        self.commit_at(&self.task().history.base)
    }

    /// The task's diff.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.project.git.changes(&self.base()?.tree, &self.task().history.head.tree)
    }

    pub fn clean_checkout(&self) -> Worktree {
        worktree(self.project, &self.folder, self.folder.clean_checkout())
    }

    /// Where an agent in this role works.
    pub fn worktree_of(&self, role: Role) -> Worktree {
        if role.builds() { self.worktree.clone() } else { self.clean_checkout() }
    }

    pub fn check_out(&self, worktree: &Worktree) -> Result<()> {
        let task = self.task();
        worktree.create(&task.history.head, &task.claim.base, &task.history.base, &self.project.setting.checkout)
    }

    /// A name in the task's logs that sorts by time.
    pub fn log_name(&self, what: &str) -> String {
        let what: String =
            what.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).take(40).collect();
        format!("{:03}-{what}", self.journal.entries().len())
    }

    /// None if the log has been cleaned up.
    pub fn read_log(&self, name: Option<&String>) -> Option<String> {
        Some(self.without_paths(&secrets::mask(&log::read(&self.folder.log(name?)).ok().flatten()?)))
    }

    /// Hides this machine's paths in output that may be published.
    pub fn without_paths(&self, output: &str) -> String {
        let setting = &self.project.setting;
        let home = std::env::var_os("HOME").unwrap_or_default();
        let stand_ins = [
            (self.worktree.path.clone(), "."),
            (self.clean_checkout().path, "."),
            (setting.state.clone(), "[state]"),
            (setting.checkout.clone(), "[repository]"),
            (home.into(), "~"),
        ];
        stand_ins.iter().fold(output.into(), |output, (path, stand_in)| {
            let names = path.canonicalize().into_iter().chain([path.clone()]);
            names.fold(output, |output, name| excerpt::replace_path(&output, &name.to_string_lossy(), stand_in))
        })
    }
}

fn worktree(project: &Project, folder: &TaskFolder, at: std::path::PathBuf) -> Worktree {
    let worktree = project.worktree(folder, at);
    // The built-in stages change files only through agents and checks. A custom stage can change them at any time.
    if project.config_files.replaces_a_stage() { worktree } else { worktree.with_changes_announced() }
}
