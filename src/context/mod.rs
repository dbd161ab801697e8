//! A repository as one tick sees it: its configuration, state, forge and tracker, each resolved once.

mod branches;
mod config_files;
mod confinement;
mod extras;
mod inputs;
mod job;
mod landing;
mod lane;
mod lease;
mod repository;
pub mod rewrites;
mod sandbox;
mod unpublished;
mod worktrees;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use branches::{Branch, Branches};
pub use config_files::{ConfigFiles, default_stage};
pub use job::Job;
pub use lane::{Dependencies, Eligibility, Eligible, Lane, NewTask};
pub use lease::Renewal;
pub use repository::Repository;
use serde::{Deserialize, Serialize};

use crate::config::{CiMode, Config, ForgeKind};
use crate::coordination::Coordinator;
use crate::forge::{self, Forge, Location, Remote, Token, location};
use crate::git::{Git, guard};
use crate::host::{files, secrets};
use crate::model::{Blame, Comment, Context, Digest, LaneKind, Overview, Result, Runner, Sha};
use crate::store::{Enrolment, LeaseGuard, Store, TaskFolder};
use crate::tracker::Tracker;

const SETTING: &str = "setting.json";
const LAST_GOOD: &str = "last-good-config.toml";

/// What a tick resolves once and passes to its steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TickSettings {
    pub checkout: PathBuf,
    pub git_folder: PathBuf,
    pub config_folder: Option<PathBuf>,
    pub state: PathBuf,
    pub lane: LaneKind,
    pub base: String,
    /// The branch that the configuration was read from.
    pub default_branch: Branch,
    /// None for the local forge.
    pub location: Option<Location>,
    pub runner: Runner,
}

pub struct Project {
    pub lane: &'static dyn Lane,
    pub setting: TickSettings,
    pub config_files: ConfigFiles,
    pub config: Config,
    pub git: Git,
    pub store: Store,
    pub forge: Rc<dyn Forge>,
    pub tracker: Rc<dyn Tracker>,
    pub coordinator: Coordinator,
    inputs: OnceCell<Digest>,
}

impl Project {
    /// `folder` is `--config`.
    pub fn open(repository: &Repository, folder: Option<&Path>, lane: &'static dyn Lane) -> Result<Self> {
        let folder = repository.config_of_tick.as_deref().or(folder);
        let git = &repository.git;
        let branches = Branches::read(&repository.git)?;
        let local = branches.local_default()?;
        let own = folder.map_or_else(|| ConfigFiles::from_commit(git, &local.0, &local.1), ConfigFiles::from_folder)?;
        // The forge decides which branch has the configuration, which names the forge. Start from the local copy.
        let hint = if own.is_empty() {
            ConfigFiles::from_folder(&repository.checkout.join(".dispatch"))?.config()
        } else {
            own.config()
        };
        let hint = hint.unwrap_or_default().forge;
        let remote = if hint.kind == Some(ForgeKind::Local) { None } else { branches.remote_default(&hint.remote) };
        let published = remote.as_ref().filter(|(_, commit)| folder.is_none() && *commit != local.1);
        let published =
            published.map(|(name, commit)| ConfigFiles::from_commit(git, &format!("{}/{name}", hint.remote), commit));
        let published = published.transpose()?.filter(|copy| !copy.is_empty());
        let published = published
            .filter(|copy| copy.config().map_or(true, |config| !matches!(locate(repository, &config), Ok(None))));
        let config_files = if folder.is_some() { own } else { published.unwrap_or(own).active(repository)? };

        let config = config_files.validate()?;
        let location = locate(repository, &config)?;
        let default_branch = if location.is_some() { remote.unwrap_or(local) } else { local };
        let setting = TickSettings {
            checkout: repository.checkout.clone(),
            git_folder: repository.git_folder.clone(),
            config_folder: folder.map(std::path::absolute).transpose()?,
            state: repository.state()?,
            lane: lane.kind(),
            base: config.base.clone().unwrap_or(default_branch.0.clone()),
            default_branch,
            location,
            runner: Runner(format!("{:016x}", fastrand::u64(..))),
        };
        let project = Self::new(lane, setting, config_files, config, git.clone());
        project.validate_land()?;
        project.validate_folder()?;
        Ok(project)
    }

    /// For a tick. If the configuration is invalid, fetches it again in case it was fixed on the remote.
    pub fn open_or_catch_up(repository: &Repository, folder: Option<&Path>, lane: &'static dyn Lane) -> Result<Self> {
        let last_good = repository.state()?.join(LAST_GOOD);
        let project = Self::open(repository, folder, lane).or_else(|error| {
            let fetch = || {
                let config = Self::last_good_config(repository).unwrap_or_default();
                let location = if folder.is_none() { locate(repository, &config)? } else { None };
                let location = location.context("there is no remote to fetch the configuration from")?;
                let git = &repository.git;
                let state = repository.state()?;
                let remote = Remote::new(location, &config, git, &repository.checkout, lane.kind());
                let (forge, _) = forge::open(Some(remote), &config, git, &state, LeaseGuard::default());
                let (name, _) = forge.summary()?.default_branch.context("the forge names no default branch")?;
                fetch_default(&*forge, git, &name)
            };
            fetch().map_err(|_| error).and_then(|()| Self::open(repository, folder, lane))
        })?;
        if std::fs::read(&last_good).ok().as_deref() != Some(project.config_files.config_text()) {
            files::replace(&last_good, project.config_files.config_text())?;
        }
        if Enrolment::file(&project.setting.state).exists() {
            let config_folder = project.setting.config_folder.clone();
            let _ = Enrolment { checkout: repository.checkout.clone(), config_folder }.keep(&project.setting.state);
        }
        Ok(project)
    }

    /// The configuration of the last tick that had a valid one.
    pub fn last_good_config(repository: &Repository) -> Option<Config> {
        let text = files::read_text(&repository.state().ok()?.join(LAST_GOOD)).ok()??;
        crate::config::parse(&text, LAST_GOOD).ok()
    }

    /// Reopens the project with the configuration that is now on the remote's default branch.
    pub fn catch_up(&self, default_branch: &str) -> Result<Self> {
        fetch_default(&*self.forge, &self.git, default_branch)?;
        let setting = &self.setting;
        Self::open_or_catch_up(&Repository::find(&setting.checkout)?, setting.config_folder.as_deref(), self.lane)
    }

    fn new(
        lane: &'static dyn Lane,
        setting: TickSettings,
        config_files: ConfigFiles,
        config: Config,
        git: Git,
    ) -> Self {
        let store = Store::at(setting.state.clone(), setting.lane);
        let remote = setting.location.clone().map(|at| Remote::new(at, &config, &git, &setting.checkout, setting.lane));
        let guard = LeaseGuard::default();
        let (forge, tracker) = forge::open(remote.clone(), &config, &git, &setting.state, guard.clone());
        let remote = if config.forge.shared_state { remote } else { None };
        let runner = setting.runner.clone();
        let lease_time = config.forge.lease.delta();
        let coordinator = Coordinator::new(remote, store.clone(), runner, lease_time, guard);
        let inputs = OnceCell::new();
        let project = Self { lane, setting, config_files, config, git, store, forge, tracker, coordinator, inputs };

        secrets::forget_base();
        project.learn_base(&project.setting.default_branch.1);
        project
    }

    /// Reads the forge first, because GitHub returns the queue with the same request.
    pub fn overview(&self) -> Result<Overview> {
        let forge::Summary { pulls, default_branch, stamp } = self.forge.summary()?;
        let queue = self.tracker.queue()?;
        let stamp = stamp.zip(queue.stamp).map(|(pulls, issues)| Digest::of([pulls.as_str(), issues.as_str()]));
        Ok(Overview { issues: queue.issues, pulls, default_branch, stamp, lacks_label: queue.lacks_label })
    }

    /// Registers the token, configured keys and copied files' values for masking. Call it before any log or prompt.
    pub fn learn_secrets(&self) -> Result<()> {
        let agents: Vec<_> =
            [&self.config.agent, &self.config.reviewer].into_iter().chain(self.config.agents.values()).collect();
        let variables = agents.iter().flat_map(|agent| agent.env.iter().flatten()).chain(&self.config.workspace.env);
        let of_deploy = self.config.land.iter().flat_map(|land| &land.env);
        secrets::learn_from_assignments(variables.chain(of_deploy).map(String::as_str));
        for copy in &self.config.workspace.copy {
            secrets::learn_from_copy(&self.setting.checkout.join(copy))?;
        }
        let Some(location) = &self.setting.location else { return Ok(()) };
        Token::new(location, &self.config, &self.setting.checkout).get().map(drop)
    }

    /// dispatch's account. It may cost a request, and matters only if one of these comments mentions somebody.
    fn login_if_needed<'a>(&self, mut comments: impl Iterator<Item = &'a Comment>) -> Result<Option<String>> {
        let has_mention = comments.any(|comment| comment.is_from_a_trusted_person() && comment.body.contains('@'));
        match self.forge.access() {
            Some(access) if has_mention => access.login(),
            _ => Ok(None),
        }
    }

    pub fn ci_mode(&self) -> CiMode {
        self.config.ci.mode.unwrap_or(if self.setting.location.is_some() { CiMode::Forge } else { CiMode::Local })
    }

    /// The branches that no agent may move.
    pub fn guarded_branches(&self) -> Vec<&str> {
        let mut branches = vec![self.setting.base.as_str(), &self.setting.default_branch.0];
        branches.dedup();
        branches
    }

    /// Copies what stages and steps need into the task's folder, so that the configuration cannot change mid-run.
    pub fn write_tick_files(&self, folder: &TaskFolder) -> Result<()> {
        let tick = folder.tick();
        files::remove(&tick)?;
        self.config_files.write_to(&tick)?;
        guard::write(&tick.join("guard"), &self.guarded_branches())?;
        files::write(&tick.join(SETTING), serde_json::to_vec(&self.setting)?)?;
        files::private_folder(&folder.git_answers())?;
        files::private_folder(&tick.join("bin"))?;
        Ok(std::os::unix::fs::symlink(crate::host::binary::path()?, tick.join("bin/dispatch"))?)
    }

    /// A diff among them may hold a secret that the builder has since removed.
    pub fn forget_git_answers(&self, folder: &TaskFolder) -> Result<()> {
        files::remove(&folder.git_answers())
    }

    /// Opens the project from the files that the running tick wrote.
    pub fn of_tick(folder: &TaskFolder, lane: fn(LaneKind) -> &'static dyn Lane) -> Result<Self> {
        let setting: TickSettings =
            files::read_json(&folder.tick().join(SETTING))?.context("no tick runs this task")?;
        let config_files = ConfigFiles::from_folder(&folder.tick())?;
        let config = config_files.config()?;
        let git = Git::in_folder(&setting.git_folder)?.with("GIT_DIR", &setting.git_folder);
        let git = git.keeping_answers_in(folder.git_answers());
        let project = Self::new(lane(setting.lane), setting, config_files, config, git);
        if project.coordinator.is_shared() {
            project.coordinator.guard.begin(folder, &project.setting.runner);
        }
        Ok(project)
    }

    /// The head of the base branch, freshly fetched.
    pub fn fetch_base(&self) -> Result<Sha> {
        let base = &self.setting.base;
        let commit = self.forge.fetch(base)?.ok_or_else(|| {
            Blame::Configuration.fault(format!("the base branch `{base}` does not exist"), "create it, or set `base`")
        })?;
        self.learn_base(&commit);
        Ok(commit)
    }
}

fn locate(repository: &Repository, config: &Config) -> Result<Option<Location>> {
    let address =
        if config.forge.kind == Some(ForgeKind::Local) { None } else { repository.address(&config.forge.remote)? };
    let location = location::locate(&config.forge, address.as_ref(), location::ssh_host)?;
    if location.is_none() && config.ci.mode == Some(CiMode::Forge) {
        let fact = "`ci.mode` is \"forge\", but with no remote the forge is the local one, which has no CI";
        return Err(Blame::Configuration.fault(fact, "remove that line, or add the remote"));
    }
    if location.is_none() && config.forge.shared_state {
        let fact = "`forge.shared_state` is on, but the forge is the local one, which has no remote to store it on";
        return Err(Blame::Configuration.fault(fact, "remove that line, or add the remote"));
    }
    Ok(location)
}

fn fetch_default(forge: &dyn Forge, git: &Git, name: &str) -> Result<()> {
    let commit = forge.fetch(name)?.with_context(|| format!("the default branch `{name}` is gone"))?;
    Branches::read(git)?.record_default(git, &(name.into(), commit))
}
