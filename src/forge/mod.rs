//! Where issues and pull requests live. A read that fails is an error, never an empty list.

mod access;
mod gitea;
mod github;
mod http;
mod labels;
mod landing;
mod local;
pub mod location;
mod merges;
mod remote;
mod shared_ref;
mod token;
mod trust;
mod unsure;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use access::{Access, Protection};
pub use landing::{Landing, Merge};
pub use local::Local;
pub use location::Location;
pub use remote::Remote;
pub use shared_ref::SHARED_REF;
pub use token::forget_tokens;
pub use unsure::reading_before_retry;

use crate::config::{Config, ForgeKind};
use crate::git::Git;
use crate::model::{
    CiCheck, CiSnapshot, CommentId, IssueNumber, IssueRecord, LaneKind, Overview, PullLink, PullNumber, PullRecord,
    Result, Sha, Target, Thread,
};

/// The folders that a forge works with.
pub struct Folders<'a> {
    pub checkout: &'a Path,
    pub git: &'a Path,
    /// The repository's state.
    pub state: &'a Path,
    pub lane: LaneKind,
}

/// With no location, the local forge. Nothing is asked of the network until it is needed.
pub fn open(location: Option<&Location>, config: &Config, git: &Git, folders: &Folders) -> Box<dyn Forge> {
    let Some(location) = location else {
        return Box::new(local::Local::new(git.clone(), folders.git, config.queue.clone()));
    };
    let remote = remote(location, config, git, folders);
    let http = http::Http::new(location, Rc::clone(&remote.token), rate_limit_file(folders.state));
    let trust = trust::Trust::new(&config.forge.trusted);
    let (location, queue) = (location.clone(), config.queue.clone());
    match location.kind {
        ForgeKind::Gitea => Box::new(gitea::Gitea::new(location, http, remote, trust, queue, folders.state)),
        _ => Box::new(github::GitHub::new(location, http, remote, trust, queue)),
    }
}

/// The repository on a hosted forge, for git alone.
pub fn remote(location: &Location, config: &Config, git: &Git, folders: &Folders) -> Remote {
    let token = token::Token::new(location, config.forge.token_command.as_ref(), folders.checkout.into());
    Remote::new(git.clone(), folders.git.into(), folders.lane, location.clone(), Rc::new(token))
}

/// While the time in it has not passed, nothing is asked of the forge.
pub fn rate_limit_file(state: &Path) -> PathBuf {
    state.join("rate-limit")
}

/// So that it is masked even by a step that never asks the forge.
pub fn learn_token(location: &Location, config: &Config, checkout: &Path) -> Result<()> {
    token::Token::new(location, config.forge.token_command.as_ref(), checkout.into()).get().map(drop)
}

pub struct NewPull<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Push {
    Done,
    /// The branch has commits that we lack.
    Behind,
    /// Not now, for this reason.
    Later(String),
    /// For good, by a rule of the forge, in its own words.
    Refused(String),
}

/// A write whose outcome is unknown fails with an `unsure` fault; see [`reading_before_retry`].
pub trait Forge {
    fn overview(&self) -> Result<Overview>;
    /// None when the forge says that there is no such issue.
    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>>;
    /// For a number that an issue names as its blocker, which may be a pull request's.
    fn is_open(&self, number: IssueNumber) -> Result<Option<bool>>;
    /// The open issues that name this one as a blocker, by a link or in their body.
    fn dependants(&self, blocker: IssueNumber) -> Result<Vec<IssueNumber>>;
    fn pull(&self, number: PullNumber) -> Result<PullRecord>;
    /// The open pull request from this branch.
    fn pull_from(&self, branch: &str) -> Result<Option<PullLink>>;

    fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<IssueNumber>;
    fn close_issue(&self, number: IssueNumber) -> Result<()>;
    fn unassign(&self, number: IssueNumber, login: &str) -> Result<()>;
    /// Those that do not exist yet.
    fn create_labels(&self, labels: &[String]) -> Result<()>;
    /// Creates them first, where that is needed.
    fn add_labels(&self, target: Target, labels: &[String]) -> Result<()>;
    fn remove_label(&self, target: Target, label: &str) -> Result<()>;
    fn comment(&self, target: Target, body: &str) -> Result<()>;
    fn edit_comment(&self, target: Target, id: &CommentId, body: &str) -> Result<()>;
    fn reply(&self, pull: PullNumber, thread: &Thread, body: &str) -> Result<()>;

    /// As a draft.
    fn create_pull(&self, pull: &NewPull) -> Result<PullLink>;
    fn edit_pull(&self, number: PullNumber, title: &str, body: &str) -> Result<()>;
    fn set_draft(&self, number: PullNumber, draft: bool) -> Result<()>;
    fn close_pull(&self, number: PullNumber) -> Result<()>;

    fn ci(&self, pull: PullNumber) -> Result<CiSnapshot>;
    /// None where the forge has no log for it.
    fn ci_log(&self, check: &CiCheck) -> Result<Option<String>>;
    /// Starts a workflow run's unsuccessful jobs again, and says whether the forge agreed.
    fn rerun(&self, run: u64) -> Result<bool>;

    /// From now on a read leaves nothing behind, not even a note that would save the next one some work.
    fn leave_no_trace(&mut self) -> Result<()> {
        Ok(())
    }

    /// None on a forge where the second lane cannot run.
    fn landing(&self) -> Option<&dyn Landing> {
        None
    }

    /// None on the local forge, which has no token.
    fn access(&self) -> Option<&dyn Access> {
        None
    }

    /// Brings the branch's commits into the repository, and returns its head.
    fn fetch(&self, branch: &str) -> Result<Option<Sha>>;
    /// Never by force.
    fn push(&self, commit: &Sha, branch: &str) -> Result<Push>;
}
