//! Where issues and pull requests live. A read that fails is an error, never an empty list.

mod local;

use anyhow::Result;
pub use local::Local;

use crate::model::{CommentId, IssueNumber, IssueRecord, Overview, PullLink, PullNumber, PullRecord, Sha, Target};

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
}

pub trait Forge {
    fn overview(&self) -> Result<Overview>;
    /// None when the forge says that there is no such issue.
    fn issue(&self, number: IssueNumber) -> Result<Option<IssueRecord>>;
    fn pull(&self, number: PullNumber) -> Result<PullRecord>;
    /// The newest pull request from this branch, open or not.
    fn pull_from(&self, branch: &str) -> Result<Option<PullLink>>;

    fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<IssueNumber>;
    fn close_issue(&self, number: IssueNumber) -> Result<()>;
    fn unassign(&self, number: IssueNumber, login: &str) -> Result<()>;
    fn add_labels(&self, target: Target, labels: &[String]) -> Result<()>;
    fn remove_label(&self, target: Target, label: &str) -> Result<()>;
    fn comment(&self, target: Target, body: &str) -> Result<()>;
    fn edit_comment(&self, target: Target, id: &CommentId, body: &str) -> Result<()>;

    /// As a draft.
    fn create_pull(&self, pull: &NewPull) -> Result<PullLink>;
    fn edit_pull(&self, number: PullNumber, title: &str, body: &str) -> Result<()>;
    fn set_draft(&self, number: PullNumber, draft: bool) -> Result<()>;
    fn close_pull(&self, number: PullNumber) -> Result<()>;

    /// Brings the branch's commits into the repository, and returns its head.
    fn fetch(&self, branch: &str) -> Result<Option<Sha>>;
    /// Never by force.
    fn push(&self, commit: &Sha, branch: &str) -> Result<Push>;
}
