//! What the land lane needs from a project.

use super::{Job, Project};
use crate::config::Land;
use crate::forge::Merging;
use crate::git::Overlap;
use crate::model::{
    Blame, Context, IssueNumber, LaneKind, MergeRules, Mergeable, Names, Pull, PullLink, PullNumber, PullRecord,
    PullState, Result, Sha, Stage, State,
};
use crate::rules::land::{PullSnapshot, approval};
use crate::rules::people::requests;
use crate::rules::people::settle::said_on;
use crate::rules::people::snapshot::Snapshot;

impl Project {
    pub fn land(&self) -> Result<&Land> {
        let remedy = "add a [land] table to the configuration; see docs/landing.md";
        self.config.land.as_ref().ok_or_else(|| Blame::Configuration.fault("the land lane is off", remedy))
    }

    pub fn landing(&self) -> Result<&dyn Merging> {
        let fact = "needs GitHub or Gitea, but this repository uses the local forge";
        self.forge.landing().ok_or_else(|| self.config_files.refuse("land", fact, "remove the [land] table"))
    }

    /// Checked on every open, because the default branch can change under a configuration.
    pub(super) fn validate_land(&self) -> Result<()> {
        if let (None, LaneKind::Issue) = (&self.config.land, self.setting.lane) {
            return Ok(());
        }
        let land = self.land()?;
        let base = &self.setting.base;
        self.landing()?;
        if land.merge && !land.into_default && *base == self.setting.default_branch.0 {
            let fact = format!("would merge into `{base}`, the default branch, without human review");
            let remedy = "set `base` to a staging branch, or allow it with `into_default = true`";
            return Err(self.config_files.refuse("land.merge", &fact, remedy));
        }
        Ok(())
    }

    pub fn fetch_pull_snapshot(&self, number: PullNumber, follow_up: Option<IssueNumber>) -> Result<PullSnapshot> {
        let follow_up_closed =
            follow_up.map(|issue| self.tracker.is_open(issue)).transpose()?.is_some_and(|open| open != Some(true));
        // Read the threads last, so that a merge is least likely to miss a new one.
        let terms = self.landing()?.terms(number)?;
        Ok(PullSnapshot { follow_up_closed, ..PullSnapshot::new(self.forge.pull(number)?, terms) })
    }
}

impl Job<'_> {
    /// None if the task has ended and the pull request is not its own.
    pub fn fetch_own_pull_snapshot(&self) -> Result<Option<PullSnapshot>> {
        let read = || self.project.fetch_pull_snapshot(self.link()?.number, self.task().landing().follow_up).map(Some);
        let Some(mut snapshot) = self.read_own(read, |snapshot| Some(&snapshot.record))? else { return Ok(None) };
        let task = self.task();
        let approved = approval::standing(&snapshot.record).into_iter().filter_map(|review| review.commit.as_ref());
        for commit in approved.filter(|commit| task.stage() == Stage::Merge && *commit != task.head()) {
            if self.has_same_change(commit)? {
                snapshot.same_change.push(commit.clone());
            }
        }
        Ok(Some(snapshot))
    }

    /// The pull request and, where people can speak to the task there too, its issue.
    pub fn fetch_land_snapshot(&self) -> Result<Snapshot> {
        let task = self.task();
        let is_listening = task.state() == State::Blocked || requests::follows_issue(task);
        let has_ended = task.progress.requested.is_some() || task.state().is_finished();
        let issue = match task.issue() {
            Some(number) if is_listening && !has_ended => {
                self.require_own_repository()?;
                self.project.tracker.issue(number)?
            }
            _ => None,
        };

        let mut seen = Snapshot { issue, ..self.fetch_pull_snapshot()?.into() };
        seen.login =
            self.project.login_if_needed(seen.issue_comments().iter().chain(seen.pull.iter().flat_map(said_on)))?;
        Ok(seen)
    }

    /// Whether the head is what merging the base into this commit gives, whoever merged it. A conflict says no.
    fn has_same_change(&self, earlier: &Sha) -> Result<bool> {
        let git = &self.project.git;
        let task = self.task();
        if !git.has_commit(earlier)? || !git.has_commit(task.head())? {
            return Ok(false);
        }
        let Some(fork) = git.ask(&["merge-base", earlier.as_str(), task.history.base.as_str()])? else {
            return Ok(false);
        };
        let before = git.differences(&fork.parse()?, earlier)?;
        let now = git.differences(&task.history.base, task.head())?;
        for (before, now) in before.iter().zip(&now) {
            let merged = if before.old == now.old {
                Some(before.new.clone())
            } else {
                git.apply_edit(&now.old, &before.old, &before.new, Overlap::Refuse)?
            };
            if before.path != now.path || merged.as_ref() != Some(&now.new) {
                return Ok(false);
            }
        }
        Ok(before.len() == now.len())
    }

    /// For an ended task, a pull request that it cannot reach counts as closed.
    pub fn fetch_pull_snapshot(&self) -> Result<PullSnapshot> {
        if let Some(snapshot) = self.fetch_own_pull_snapshot()? {
            return Ok(snapshot);
        }
        let pull = Pull {
            link: self.link()?.clone(),
            state: PullState::Closed,
            branch: self.task().claim.branch.clone(),
            head: self.task().head().clone(),
            draft: false,
            labels: Names::default(),
            mergeable: Mergeable::Unknown,
        };
        let base = self.task().claim.base.clone();
        let author = Default::default();
        let title = Default::default();
        let body = Default::default();
        let comments = Default::default();
        let reviews = Default::default();
        let threads = Default::default();
        Ok(PullSnapshot::new(
            PullRecord { pull, base, author, title, body, comments, reviews, threads },
            MergeRules {
                from_fork: false,
                labelled: Vec::new(),
                merge_commit: None,
                required_approvals: 0,
                obstacle: None,
            },
        ))
    }

    /// Whether a trusted person has approved any of its commits.
    pub fn is_approved(&self) -> Result<bool> {
        Ok(!approval::standing(&self.project.forge.pull(self.link()?.number)?).is_empty())
    }

    fn link(&self) -> Result<&PullLink> {
        self.task().delivery.pull.as_ref().context("the task has no pull request")
    }
}
