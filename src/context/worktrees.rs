//! Where a project's checkouts go.

use std::path::PathBuf;

use super::Project;
use crate::git::worktree::Worktree;
use crate::model::{Digest, Result};
use crate::sandbox::configured_path;
use crate::store::TaskFolder;

impl Project {
    /// Tools would find the owner's dependencies and settings above a checkout there.
    pub(super) fn validate_folder(&self) -> Result<()> {
        let checkout = &self.setting.checkout;
        match &self.config.workspace.folder {
            Some(folder) if configured_path(folder, checkout).starts_with(checkout) => {
                let remedy = "give a folder outside it, such as \"~/dispatch-work\"";
                Err(self.config_files.refuse("workspace.folder", "is inside your checkout", remedy))
            }
            _ => Ok(()),
        }
    }

    /// `at` is the folder below `owner` that holds dispatch's notes on it, and by default its files too.
    pub fn worktree(&self, owner: &TaskFolder, at: PathBuf) -> Worktree {
        let setting = &self.setting;
        let workspace = &self.config.workspace;
        let path = match &workspace.folder {
            // The name is unique on this machine, so dispatch never empties a folder that is not its own.
            Some(folder) => configured_path(folder, &setting.checkout)
                .join(format!("dispatch-{}", Digest::of([at.as_os_str().as_encoded_bytes()]))),
            None => at.join("worktree"),
        };
        Worktree::at(at, path, &self.git, &setting.git_folder, &owner.mark(), &workspace.copy)
            .ignoring(&workspace.ignore)
    }
}
