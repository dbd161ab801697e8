//! What is known of `workspace.setup` in a worktree.

use super::Worktree;
use crate::host::files;
use crate::model::{Result, Sha};

const SETUP: &str = "setup";
const SETUP_MADE: &str = "setup-made";
const SETUP_FOR: &str = "setup-for";
pub(super) const SETUP_EDITED_FILES: &str = "setup-edited-files";

impl Worktree {
    pub fn is_set_up(&self, command: &str) -> Result<bool> {
        // An agent may have removed what setup installed, as `git clean -x` or a failed `npm ci` does.
        let made = files::read_text(&self.note(SETUP_MADE))?.unwrap_or_default();
        let is_whole = made.split_terminator('\0').all(|path| self.path.join(path).symlink_metadata().is_ok());
        Ok(is_whole && files::read_text(&self.note(SETUP))?.as_deref() == Some(command))
    }

    /// The merge base and the tree at which setup last ran.
    pub fn set_up_for(&self) -> Result<Option<(Sha, Sha)>> {
        let note = files::read_text(&self.note(SETUP_FOR))?.unwrap_or_default();
        Ok(note.split_once(' ').and_then(|(base, tree)| base.parse().ok().zip(tree.parse().ok())))
    }

    /// If setup edited tracked files, it has to run again once those are restored.
    pub fn mark_set_up(&self, command: &str, [base, tree]: [&Sha; 2], edited_files: bool) -> Result<()> {
        files::write(&self.note(SETUP_FOR), format!("{base} {tree}"))?;
        let made: String = self.outputs()?.iter().map(|path| format!("{path}\0")).collect();
        files::write(&self.note(SETUP_MADE), made)?;
        if edited_files {
            files::write(&self.note(SETUP_EDITED_FILES), "")?;
        }
        files::write(&self.note(SETUP), command)
    }

    pub fn forget_setup(&self) -> Result<()> {
        files::remove(&self.note(SETUP))
    }

    /// Before setup runs again: a second `ln -s` would fail, or write into the folder that the first one linked.
    pub fn remove_untracked_links(&self) -> Result<()> {
        let paths = self.list(&["--others", "--directory"])?.into_iter().map(|path| self.path.join(path));
        paths.filter(|path| path.is_symlink()).try_for_each(|path| files::remove(&path))
    }
}
