use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::files;
use crate::host::git::Git;
use crate::model::{Blame, Digest, Exit, Sha};
use crate::store::{Lock, Store};

/// The user's git repository.
pub struct Repository {
    pub checkout: PathBuf,
    /// Shared by all of the user's linked worktrees.
    pub git_folder: PathBuf,
    pub git: Git,
}

impl Repository {
    pub fn find(folder: &Path) -> Result<Self> {
        let git = Git::in_folder(folder)?;
        let output =
            git.attempt(&["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"], b"")?;
        if output.exit != Exit::SUCCESS {
            let cause = output.stderr.lines().next().unwrap_or_default().trim_start_matches("fatal: ");
            return Err(Blame::Configuration.fault(
                format!("{} is not in the checkout of a git repository ({cause})", folder.display()),
                "go to your repository or name it with `-C DIR`; to try dispatch without one, run `dispatch demo`",
            ));
        }
        let text = output.text();
        let (checkout, git_folder) = text.trim_end_matches('\n').split_once('\n').context("git named no folder")?;
        let git = Git::in_folder(Path::new(git_folder))?.with("GIT_DIR", git_folder);
        Ok(Self { checkout: checkout.into(), git_folder: git_folder.into(), git })
    }

    /// Its name and its head. What the user has checked out counts only when nothing else tells.
    pub fn default_branch(&self) -> Result<(String, Sha)> {
        let format = "--format=%(refname) %(objectname) %(symref) %(HEAD)";
        let listed = self.git.run(&["for-each-ref", format, "refs/heads/*", "refs/remotes/origin/HEAD"])?;
        let references: Vec<Vec<&str>> = listed.lines().map(|line| line.splitn(4, ' ').collect()).collect();
        let branches = || references.iter().filter_map(|fields| Some((fields[0].strip_prefix("refs/heads/")?, fields)));
        let of_remote = references.iter().find_map(|fields| fields.get(2)?.strip_prefix("refs/remotes/origin/"));
        let usual = of_remote.into_iter().chain(["main", "master", "trunk", "develop"]);
        let found = usual
            .filter_map(|name| branches().find(|(branch, _)| *branch == name))
            .chain(branches().filter(|(_, fields)| fields.last() == Some(&"*")))
            .chain(branches())
            .next();
        let (name, fields) = found.ok_or_else(|| {
            Blame::Configuration
                .fault("this repository has no commits on a branch yet", "make one: git add -A && git commit")
        })?;
        Ok((name.into(), fields[1].parse()?))
    }

    fn id_file(&self) -> PathBuf {
        self.git_folder.join("dispatch/id")
    }

    /// Gives the repository an id, so that one made anew at the same path does not inherit this one's tasks.
    pub fn enrol(&self) -> Result<()> {
        if !self.id_file().exists() {
            let _lock = Lock::take(&self.git_folder.join("dispatch/lock"))?;
            if !self.id_file().exists() {
                files::replace(&self.id_file(), format!("{:016x}\n", fastrand::u64(..)))?;
            }
        }
        Ok(())
    }

    /// The folder of its state. The path counts too, so that a copy of the repository has its own.
    pub fn state(&self) -> Result<PathBuf> {
        let id = files::read_text(&self.id_file())?.unwrap_or_default();
        let key = Digest::of([self.git_folder.as_os_str().as_encoded_bytes(), id.trim().as_bytes()]);
        let home = if self.git_folder.ends_with(".git") { self.git_folder.parent() } else { Some(&*self.git_folder) };
        let name = home.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name: String =
            name.chars().filter(|letter| letter.is_ascii_alphanumeric() || "-_".contains(*letter)).take(24).collect();
        Ok(Store::root()?.join(format!("{name}-{}", &key.as_str()[..10])))
    }
}
