//! What untrusted code in a task can read and write.

use std::path::{Path, PathBuf};

use super::{Job, Project};
use crate::git::guard;
use crate::git::worktree::Worktree;
use crate::host::environment::Environment;
use crate::host::files;
use crate::host::survivors::Mark;
use crate::model::Result;
use crate::sandbox::{Confinement, Mount, configured_path};

impl Project {
    /// For code that is about to run in the worktree. `role` is an agent's role, or `check`.
    pub fn confinement(&self, worktree: &Worktree, role: &str) -> Result<Confinement> {
        worktree.disturb()?;
        let (setting, workspace) = (&self.setting, &self.config.workspace);
        // Mount only the objects: the rest of the git folder holds the local forge, and may hold a token.
        let objects = setting.git_folder.join("objects");
        let borrowed = files::read_text(&objects.join("info/alternates"))?.unwrap_or_default();
        let mut mounts =
            vec![Mount::writable(&worktree.path), Mount::readable(worktree.private_git()), Mount::readable(&objects)];
        mounts.extend(borrowed.lines().filter(|line| line.starts_with('/')).map(Mount::readable));
        mounts.extend(workspace.readable.iter().map(|path| Mount::readable(configured_path(path, &setting.checkout))));
        for path in workspace.writable.iter().map(|path| configured_path(path, &setting.checkout)) {
            if !path.exists() {
                files::private_folder(&path)?;
            }
            mounts.push(Mount::writable(path));
        }
        Ok(Confinement {
            sandbox: workspace.sandbox.clone(),
            environment: Environment::untrusted().configured(&workspace.env).with("DISPATCH_ROLE", role),
            worktree: worktree.path.clone(),
            checkout: setting.checkout.clone(),
            state: setting.state.parent().unwrap_or(Path::new(&setting.state)).into(),
            cache: setting.state.join("cache"),
            scratch: worktree.note("sandbox"),
            hidden: vec![setting.git_folder.clone()],
            mounts,
        })
    }

    /// Uses an empty worktree, for testing the sandbox and finding programs.
    pub fn confinement_without_task(&self) -> Result<Confinement> {
        let folder = self.setting.state.join("trial");
        let worktree =
            Worktree::at(folder.clone(), &self.git, &self.setting.git_folder, &Mark::of_folder(&folder), &[]);
        files::private_folder(&worktree.path)?;
        self.confinement(&worktree, "check")
    }
}

impl Job<'_> {
    pub fn confinement(&self, worktree: &Worktree, role: &str) -> Result<Confinement> {
        self.guarded(worktree, role, guard::settings(&self.guard(), &worktree.private_git()))
    }

    /// Makes the throwaway git folder writable, because submodules and hook managers write to it.
    pub fn confinement_for_setup(&self, worktree: &Worktree) -> Result<Confinement> {
        let settings = guard::settings_without_hooks(&self.guard(), &worktree.private_git());
        let mut confinement = self.guarded(worktree, "check", settings)?;
        confinement.mounts.retain(|mount| mount.inside != worktree.private_git());
        confinement.mounts.push(Mount::writable(worktree.private_git()));
        Ok(confinement)
    }

    fn guard(&self) -> PathBuf {
        self.folder.tick().join("guard")
    }

    fn guarded(&self, worktree: &Worktree, role: &str, in_worktree: [(String, String); 2]) -> Result<Confinement> {
        let mut confinement = self.project.confinement(worktree, role)?;
        let in_repository = guard::settings(&self.guard(), &self.project.setting.git_folder);
        // Settings in the environment override git's configuration files.
        confinement.environment = confinement.environment.with_git_settings(&[in_worktree, in_repository].concat());
        confinement.mounts.push(Mount::readable(self.guard()));
        Ok(confinement)
    }
}
