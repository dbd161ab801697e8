//! Installs the merge guard in the user's own repository, without moving or changing any of their hooks.
//!
//! If both hook names are free in git's hooks folder, the guard goes there and needs no setting. Otherwise an included
//! file points `core.hooksPath` at our folder, whose hooks then call the user's. That is only the fallback, because
//! pre-commit refuses to install while `core.hooksPath` is set.

use std::fs;
use std::path::{Path, PathBuf};

use super::{ENTRY, HOOKS, MERGE_GUARD, config, settings};
use crate::git::Git;
use crate::host::files;
use crate::model::Result;

const RELAY: &str = include_str!("../../../hooks/relay");
const SHEBANG: &str = "#!/bin/sh\n";
const BEGIN: &str = "# dispatch merge guard: begin\n";
const END: &str = "# dispatch merge guard: end\n";
/// In the git folder.
pub const FOLDER: &str = "dispatch/guard";
const RELAYED: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg \
    commit-msg post-commit pre-rebase post-checkout post-merge pre-receive update post-receive post-update pre-auto-gc \
    post-rewrite sendemail-validate p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit";
/// Relayed only if the user has them: git acts differently when the first two exist, and runs the third very often.
const RELAYED_IF_PRESENT: [&str; 3] = ["push-to-checkout", "proc-receive", "post-index-change"];

pub enum Standing {
    Absent,
    /// Installed, but git would not run it as this version writes it.
    Displaced,
    Guarding(Vec<String>),
}

pub struct Guest {
    git: Git,
    checkout: PathBuf,
    git_folder: PathBuf,
    folder: PathBuf,
}

impl Guest {
    pub fn of(checkout: &Path, git_folder: &Path) -> Result<Self> {
        let git = Git::in_folder(checkout)?;
        let folder = git_folder.join(FOLDER);
        Ok(Self { git, checkout: checkout.into(), git_folder: git_folder.into(), folder })
    }

    pub fn install(&self, branches: &[&str]) -> Result<()> {
        self.uninstall()?;
        files::write(&self.folder.join("merge-guard"), MERGE_GUARD)?;
        files::write(&self.folder.join("config"), config(&self.folder, branches))?;
        let theirs = self.active_hooks()?;
        let is_free = |hook: &&str| theirs.join(hook).symlink_metadata().is_err();
        // A link may lead to tracked files.
        if theirs == self.usual_hooks() && !theirs.is_symlink() && HOOKS.iter().all(is_free) {
            if !theirs.exists() {
                files::write(&self.made_hooks_folder(), "")?;
            }
            return HOOKS.iter().try_for_each(|hook| files::write_executable(&theirs.join(hook), ENTRY));
        }
        let ours = self.folder.join("hooks");
        for hook in RELAYED.split_whitespace().chain(RELAYED_IF_PRESENT.into_iter().filter(|hook| !is_free(hook))) {
            files::write_executable(&ours.join(hook), RELAY)?;
        }
        for hook in HOOKS {
            files::write_executable(&ours.join(hook), [ENTRY, RELAY.trim_start_matches(SHEBANG)].concat())?;
        }
        // At the end of the file, these still win if a hook manager sets `core.hooksPath` again. They name this git
        // folder, so a moved or copied repository falls back to its own hooks.
        for (key, value) in settings(&self.folder, &self.git_folder) {
            self.git.run(&["config", "--local", &key, &value])?;
        }
        Ok(())
    }

    /// Returns whether there was anything to remove.
    pub fn uninstall(&self) -> Result<bool> {
        let includes = self.includes()?;
        let entries = self.entries()?;
        let found = self.folder.exists() || !includes.is_empty() || !entries.is_empty();
        for key in includes {
            self.git.run(&["config", "--local", "--unset-all", &key, &format!("/{FOLDER}/config$")])?;
        }
        for (path, rest) in entries {
            if rest == SHEBANG {
                files::remove(&path)?;
            } else {
                files::write(&path, rest)?;
            }
        }
        if self.made_hooks_folder().exists() {
            // The folder stays if it now has other hooks.
            let _ = fs::remove_dir(self.usual_hooks());
        }
        files::remove(&self.folder)?;
        // So does this one, if it holds other dispatch files.
        let _ = fs::remove_dir(self.git_folder.join("dispatch"));
        Ok(found)
    }

    pub fn standing(&self) -> Result<Standing> {
        if !self.folder.exists() && self.entries()?.is_empty() {
            return Ok(Standing::Absent);
        }
        let hooks = self.active_hooks()?;
        let runs = |path: PathBuf| {
            which::which(&path).is_ok() && fs::read(path).is_ok_and(|text| text.starts_with(ENTRY.as_bytes()))
        };
        // pre-commit renames an existing hook and keeps running it.
        let active = HOOKS.iter().all(|hook| runs(hooks.join(hook)) || runs(hooks.join(format!("{hook}.legacy"))));
        let intact = files::read_text(&self.folder.join("merge-guard"))?.as_deref() == Some(MERGE_GUARD);
        let config = self.folder.join("config");
        let branches = self.git.ask(&["config", "--file", &config.to_string_lossy(), "--get-all", "dispatch.guarded"]);
        Ok(match branches {
            Ok(Some(branches)) if active && intact => Standing::Guarding(branches.lines().map(Into::into).collect()),
            _ => Standing::Displaced,
        })
    }

    /// The folder where git looks for this checkout's hooks.
    pub fn active_hooks(&self) -> Result<PathBuf> {
        let listed = self.git.run(&["config", "-z", "--path", "--get-all", "core.hooksPath"])?;
        // The last value is dispatch's own, which turns hooks off.
        let path = listed.split_terminator('\0').rev().nth(1);
        Ok(path.map_or(self.usual_hooks(), |path| self.checkout.join(path)))
    }

    fn usual_hooks(&self) -> PathBuf {
        self.git_folder.join("hooks")
    }

    fn made_hooks_folder(&self) -> PathBuf {
        self.folder.join("made-hooks-folder")
    }

    /// The config keys that include our file, including those from before the repository was moved.
    fn includes(&self) -> Result<Vec<String>> {
        let ours = format!("/{FOLDER}/config$");
        let listed = self.git.ask(&["config", "--local", "-z", "--name-only", "--get-regexp", "^includeif", &ours])?;
        Ok(listed.unwrap_or_default().split_terminator('\0').map(Into::into).collect())
    }

    /// Our hooks in git's hooks folder, under any name, each with the text that remains once our lines are removed.
    fn entries(&self) -> Result<Vec<(PathBuf, String)>> {
        let entry = |path: PathBuf| {
            let text = fs::read_to_string(&path).ok()?;
            let (before, rest) = text.split_once(BEGIN)?;
            Some((path, [before, rest.split_once(END)?.1].concat()))
        };
        let paths = files::list(&self.usual_hooks())?;
        Ok(paths.into_iter().filter(|path| path.is_file() && !path.is_symlink()).filter_map(entry).collect())
    }
}
