use std::path::{Path, PathBuf};

use super::{SETTING, TickSettings};
use crate::forge::location::Address;
use crate::git::Git;
use crate::host::files;
use crate::model::{Blame, Context, Digest, Exit, Result};
use crate::store::{Enrolment, Lock, Store, TaskFolder};

/// The user's git repository.
pub struct Repository {
    pub checkout: PathBuf,
    /// Shared by all of the user's linked worktrees.
    pub git_folder: PathBuf,
    pub git: Git,
    /// The `--config` of the tick, when the repository was found from one of its worktrees.
    pub(super) config_of_tick: Option<PathBuf>,
}

impl Repository {
    pub fn find(folder: &Path) -> Result<Self> {
        // A stage script runs in a task's worktree, whose git folder is a throwaway. Use the real repository.
        if let Some(setting) = tick_around(folder) {
            return Self::at(setting.checkout, setting.git_folder, setting.config_folder);
        }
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
        Self::at(checkout.into(), git_folder.into(), None)
    }

    fn at(checkout: PathBuf, git_folder: PathBuf, config_of_tick: Option<PathBuf>) -> Result<Self> {
        let git = Git::in_folder(&git_folder)?.with("GIT_DIR", &git_folder);
        Ok(Self { checkout, git_folder, git, config_of_tick })
    }

    /// None when there is no such remote.
    pub fn address(&self, remote: &str) -> Result<Option<Address>> {
        let keys = r"^(remote\..*\.url|url\..*\.insteadof)$";
        let listed = self.git.ask(&["config", "-z", "--get-regexp", keys])?.unwrap_or_default();
        let settings = || listed.split('\0').filter_map(|setting| setting.split_once('\n'));
        let Some((_, written)) = settings().find(|(key, _)| *key == format!("remote.{remote}.url")) else {
            return Ok(None);
        };
        let rules = settings().filter_map(|(key, start)| {
            Some((key.strip_prefix("url.")?.strip_suffix(".insteadof")?, written.strip_prefix(start)?))
        });
        let effective =
            rules.min_by_key(|(_, rest)| rest.len()).map_or(written.into(), |(start, rest)| format!("{start}{rest}"));
        // A relative path starts at the checkout, but dispatch runs git elsewhere.
        let effective =
            if effective.starts_with('.') { self.checkout.join(effective).display().to_string() } else { effective };
        Ok(Some(Address { written: written.into(), effective }))
    }

    fn id_file(&self) -> PathBuf {
        self.git_folder.join("dispatch/id")
    }

    /// Gives the repository an id, so that a new one at the same path does not inherit this one's tasks.
    pub fn enrol(&self) -> Result<()> {
        if !self.id_file().exists() {
            let _lock = Lock::take(&self.git_folder.join("dispatch/lock"))?;
            if !self.id_file().exists() {
                files::replace(&self.id_file(), format!("{:016x}\n", fastrand::u64(..)))?;
            }
        }
        let state = self.state()?;
        if !Enrolment::file(&state).exists() {
            // Only `--all` reads it, and a tick on a full disk must still get as far as its alert.
            let _ = Enrolment { checkout: self.checkout.clone(), config_folder: None }.keep(&state);
        }
        Ok(())
    }

    /// The state folder. Its name depends on the path too, so that a copy of the repository gets its own.
    pub fn state(&self) -> Result<PathBuf> {
        let id = files::read_text(&self.id_file())?.unwrap_or_default();
        let key = Digest::of([self.git_folder.as_os_str().as_encoded_bytes(), id.trim().as_bytes()]);
        let name = files::repository_name(&self.git_folder);
        Ok(Store::root()?.join(format!("{name}-{}", &key.as_str()[..10])))
    }
}

/// The last tick's setting, if `folder` is inside a task. Uses the outermost, because an agent can write inner ones.
fn tick_around(folder: &Path) -> Option<TickSettings> {
    let root = Store::root().ok()?.canonicalize().ok()?;
    let tasks = folder.ancestors().filter(|path| path.starts_with(&root)).map(|path| TaskFolder { path: path.into() });
    tasks.filter_map(|task| files::read_json(&task.tick().join(SETTING)).ok()?).last()
}
