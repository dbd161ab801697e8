//! What untrusted code gets to see and to write, in a task.

use std::path::Path;

use anyhow::Result;

use super::{Job, Project};
use crate::host::environment::Environment;
use crate::host::sandbox::{Confinement, Mount, configured_path};
use crate::host::survivors::Mark;
use crate::host::worktree::Worktree;
use crate::host::{files, guard};

impl Project {
    /// `role` is an agent's role, or `check`.
    pub fn confinement(&self, worktree: &Worktree, role: &str) -> Result<Confinement> {
        let (setting, workspace) = (&self.setting, &self.config.workspace);
        // The objects alone: the rest of the user's git folder can hold a token, and holds the local forge.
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

    /// With an empty worktree, to try the sandbox and to look for programs.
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
        let mut confinement = self.project.confinement(worktree, role)?;
        let folder = self.folder.tick().join("guard");
        // In the environment, these outrank whatever `setup` writes to git's files.
        for git_folder in [&worktree.private_git(), &self.project.setting.git_folder] {
            confinement.environment = confinement.environment.with_git_settings(&guard::settings(&folder, git_folder));
        }
        confinement.mounts.push(Mount::readable(folder));
        Ok(confinement)
    }
}
