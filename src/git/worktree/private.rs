//! The throwaway git folder that code inside a worktree sees.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Worktree;
use crate::host::files;
use crate::model::{Result, Sha};
use crate::rules::audit::AGENT_ADDRESS;

/// Submodules and large files are costly to fetch again, so these outlast the rest of the folder.
pub(super) const FETCHED: [&str; 2] = ["modules", "lfs"];

impl Worktree {
    pub fn private_git(&self) -> PathBuf {
        self.folder.join("git")
    }

    /// Recreates the private git folder, with `head` checked out.
    pub fn present(&self, head: &Sha) -> Result<()> {
        files::write(&self.head_note(head), "")?;
        self.take_stash_back()?;
        let private = self.private_git();
        let kept = |path: &PathBuf| FETCHED.iter().any(|name| path.ends_with(name));
        files::list(&private)?.iter().filter(|path| !kept(path)).try_for_each(|path| files::remove(path))?;
        let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nbare = false\n[extensions]\nobjectformat = {format}\n\
             [user]\nname = dispatch\nemail = {AGENT_ADDRESS}\n[commit]\ngpgsign = false\n"
        );
        let references = [files::read_text(&self.note("branches"))?, files::read_text(&self.note("tags"))?];
        files::write(&private.join("objects/info/alternates"), self.repository.join("objects").as_os_str().as_bytes())?;
        files::private_folder(&private.join("refs"))?;
        files::write(&private.join("config"), config)?;
        files::write(&private.join("HEAD"), format!("{head}\n"))?;
        files::write(&private.join("packed-refs"), references.into_iter().flatten().collect::<String>())?;
        for name in ["shallow", "info/exclude"].into_iter().filter(|name| self.repository.join(name).exists()) {
            files::copy(&self.repository.join(name), &private.join(name))?;
        }
        let ignored = self.ignore_patterns()?;
        if !ignored.is_empty() {
            let own = files::read_text(&private.join("info/exclude"))?.unwrap_or_default();
            files::write(&private.join("info/exclude"), format!("{own}\n{}\n", ignored.join("\n")))?;
        }
        // Git needs the index's modification time to detect a file that changed within the same second.
        files::copy(&self.note("index"), &private.join("index"))?;
        fs::File::open(private.join("index"))?.set_modified(self.note("index").metadata()?.modified()?)?;
        files::remove(&self.path.join(".git"))?;
        files::write(&self.path.join(".git"), [b"gitdir: ", private.as_os_str().as_bytes(), b"\n"].concat())
    }
}
