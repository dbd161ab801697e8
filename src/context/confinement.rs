//! What untrusted code may read and write.

use std::path::PathBuf;

use super::{Job, Project};
use crate::git::guard;
use crate::git::worktree::Worktree;
use crate::host::environment::Environment;
use crate::host::files;
use crate::host::survivors::Mark;
use crate::model::{Result, Role};
use crate::rules::diff::file_kind::configures_mise;
use crate::sandbox::{Confinement, Mount, configured_path};
use crate::store::TaskFolder;

impl Project {
    /// For code that is about to run in the worktree. `role` is an agent's role, or `check`.
    fn confinement(&self, worktree: &Worktree, role: &str) -> Result<Confinement> {
        worktree.disturb()?;
        let setting = &self.setting;
        let workspace = &self.config.workspace;
        // Only the objects: the rest of the user's git folder holds the local forge, and may hold a token.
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
        // mise refuses a new folder's configuration. That holds nothing which the code in the folder could not do.
        let environment = Environment::untrusted().with("MISE_TRUSTED_CONFIG_PATHS", &worktree.path);
        Ok(Confinement {
            sandbox: workspace.sandbox.clone(),
            environment: environment.configured(&workspace.env).with("DISPATCH_ROLE", role),
            worktree: worktree.path.clone(),
            checkout: setting.checkout.clone(),
            state: setting.state.parent().unwrap_or(&setting.state).into(),
            cache: setting.state.join("cache"),
            scratch: worktree.note("sandbox"),
            hidden: vec![setting.git_folder.clone()],
            mounts,
            hosts: workspace.network.clone().unwrap_or_default(),
        })
    }

    /// The package cache behind every verdict. Nothing that an agent runs or leaves in its worktree can write to it.
    pub fn cache_of_checks(&self) -> PathBuf {
        self.setting.state.join("check-cache")
    }

    /// Uses an empty worktree, for testing the sandbox and finding programs.
    pub fn confinement_without_task(&self) -> Result<Confinement> {
        let folder = self.setting.state.join("trial");
        let path = folder.join("worktree");
        let mark = Mark::of_folder(&folder);
        let worktree = Worktree::at(folder, path, &self.git, &self.setting.git_folder, &mark, &[]);
        files::private_folder(&worktree.path)?;
        self.confinement(&worktree, "check")
    }

    /// Adds the merge guard that was written to `folder`.
    pub fn guarded_confinement(
        &self,
        folder: &TaskFolder,
        worktree: &Worktree,
        role: &str,
        is_setup: bool,
    ) -> Result<Confinement> {
        let guard = folder.tick().join("guard");
        let private_git = worktree.private_git();
        let mut confinement = self.confinement(worktree, role)?;
        let in_worktree = if is_setup { guard::settings_without_hooks } else { guard::settings };
        let settings = [in_worktree(&guard, &private_git), guard::settings(&guard, &self.setting.git_folder)];
        // Settings in the environment override whatever is written to git's files.
        confinement.environment = confinement.environment.with_git_settings(&settings.concat());
        confinement.mounts.push(Mount::readable(guard));
        let is_builders = folder.journal().exists() && worktree.path == self.worktree(folder, folder.work()).path;
        if role == "check" && !is_builders {
            confinement.cache = self.cache_of_checks();
        }
        if is_setup {
            // Submodules and hook managers write to the git folder, which is a throwaway one.
            confinement.allow_writing(private_git);
        }
        Ok(confinement)
    }
}

impl Job<'_> {
    pub fn agent_confinement(&self, role: Role) -> Result<Confinement> {
        let worktree = self.worktree_of(role);
        let mut confinement = self.project.guarded_confinement(&self.folder, &worktree, &role.to_string(), false)?;
        confinement.mounts.push(Mount::readable(self.project.setting.git_folder.join("lfs/objects")));
        if role.builds() {
            // For `git restore`, `stash` and `mv`. The folder is recreated after the call.
            confinement.allow_writing(self.worktree.private_git());
        } else if self.edits_mise_configuration()? {
            // Through a shim, it would choose the reviewer's program and variables.
            confinement.environment = confinement.environment.with("MISE_IGNORED_CONFIG_PATHS", &worktree.path);
        }
        Ok(confinement)
    }

    fn edits_mise_configuration(&self) -> Result<bool> {
        let history = &self.task().history;
        if history.head.sha == history.base {
            return Ok(false);
        }
        Ok(self.changes()?.iter().any(|change| configures_mise(&change.path)))
    }
}
