//! A repository as one tick sees it: the rules in force, its state and its forge, resolved once.

mod job;
mod repository;
mod rulebook;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use job::Job;
pub use repository::Repository;
pub use rulebook::Rulebook;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::forge::{Forge, Local};
use crate::host::files;
use crate::host::git::Git;
use crate::model::{Blame, Lane, Sha};
use crate::store::{Store, TaskFolder};

/// What a tick works out once and hands to its steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setting {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
    pub state: PathBuf,
    pub lane: Lane,
    pub base: String,
}

pub struct Project {
    pub setting: Setting,
    pub rulebook: Rulebook,
    pub config: Config,
    pub git: Git,
    pub store: Store,
    pub forge: Box<dyn Forge>,
}

impl Project {
    /// `folder` is `--config`.
    pub fn open(repository: &Repository, folder: Option<&Path>, lane: Lane) -> Result<Self> {
        let (default_branch, commit) = repository.default_branch()?;
        let rulebook = match folder {
            Some(folder) => Rulebook::from_folder(folder)?,
            None => Rulebook::in_force(repository, &default_branch, &commit)?,
        };
        let config = rulebook.validate()?;
        let setting = Setting {
            checkout: repository.checkout.clone(),
            git_folder: repository.git_folder.clone(),
            state: repository.state()?,
            lane,
            base: config.base.clone().unwrap_or(default_branch),
        };
        Ok(Self::assemble(setting, rulebook, config, repository.git.clone()))
    }

    fn assemble(setting: Setting, rulebook: Rulebook, config: Config, git: Git) -> Self {
        let store = Store::at(setting.state.clone(), setting.lane);
        let forge = Box::new(Local::new(git.clone(), &setting.git_folder, config.queue.clone()));
        Self { setting, rulebook, config, git, store, forge }
    }

    /// Leaves in the task's folder all that its stages and steps need, so that the rules cannot change under them.
    pub fn hand_down(&self, folder: &TaskFolder) -> Result<()> {
        let tick = folder.tick();
        files::remove(&tick)?;
        self.rulebook.write_to(&tick, self.setting.lane)?;
        files::write(&tick.join("setting.json"), serde_json::to_vec(&self.setting)?)?;
        files::private_folder(&tick.join("bin"))?;
        Ok(std::os::unix::fs::symlink(std::env::current_exe()?, tick.join("bin/dispatch"))?)
    }

    /// The project as the running tick handed it down.
    pub fn of_tick(folder: &TaskFolder) -> Result<Self> {
        let setting: Setting =
            files::read_json(&folder.tick().join("setting.json"))?.context("no tick runs this task")?;
        let rulebook = Rulebook::from_folder(&folder.tick())?;
        let config = rulebook.config()?;
        let git = Git::in_folder(&setting.git_folder)?.with("GIT_DIR", &setting.git_folder);
        Ok(Self::assemble(setting, rulebook, config, git))
    }

    /// The head of the base branch, freshly fetched.
    pub fn fetch_base(&self) -> Result<Sha> {
        let base = &self.setting.base;
        let fault = || {
            Blame::Configuration.fault(format!("the base branch `{base}` does not exist"), "create it, or set `base`")
        };
        self.forge.fetch(base)?.ok_or_else(fault)
    }
}
