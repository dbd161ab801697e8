//! What the second lane needs of a project.

use super::{Job, Project};
use crate::config::Land;
use crate::forge::Landing;
use crate::model::{
    Blame, Context, IssueNumber, Lane, Mergeable, Names, Pull, PullLink, PullNumber, PullRecord, PullState, Result,
    Terms,
};
use crate::rules::land::Sight;

impl Project {
    pub fn land(&self) -> Result<&Land> {
        let fault = || {
            Blame::Configuration
                .fault("the second lane is off", "add a [land] table to the configuration; see docs/landing.md")
        };
        self.config.land.as_ref().ok_or_else(fault)
    }

    pub fn landing(&self) -> Result<&dyn Landing> {
        let fault = || {
            self.rulebook.refuse(
                "land",
                "needs GitHub or Gitea: the lanes meet at the forge, and this is the local one",
                "remove the [land] table",
            )
        };
        self.forge.landing().ok_or_else(fault)
    }

    /// Judged on every open, since the default branch can change under a configuration.
    pub(super) fn validate_land(&self) -> Result<()> {
        if self.config.land.is_none() && self.setting.lane == Lane::Issue {
            return Ok(());
        }
        let (land, base) = (self.land()?, &self.setting.base);
        self.landing()?;
        if land.merge && !land.into_default && *base == self.setting.default_branch.0 {
            let fact = format!("would merge into `{base}`, the default branch, with no person looking");
            return Err(self.rulebook.refuse(
                "land.merge",
                &fact,
                "set `base` to a staging branch, or allow it with `into_default = true`",
            ));
        }
        Ok(())
    }

    pub fn look_at_pull(&self, number: PullNumber, follow_up: Option<IssueNumber>) -> Result<Sight> {
        let follow_up_closed =
            follow_up.map(|issue| self.forge.is_open(issue)).transpose()?.is_some_and(|open| open != Some(true));
        // The threads are read last, since they are what a merge must not miss.
        let terms = self.landing()?.terms(number)?;
        Ok(Sight { record: self.forge.pull(number)?, terms, follow_up_closed })
    }
}

impl Job<'_> {
    /// None when the pull request is not this ended task's.
    pub fn look_at_own_pull(&self) -> Result<Option<Sight>> {
        let read = || self.project.look_at_pull(self.link()?.number, self.task().landing.follow_up).map(Some);
        self.read_own(read, |sight| Some(&sight.record))
    }

    /// To an ended task, a pull request that is out of its reach counts as closed.
    pub fn look_at_pull(&self) -> Result<Sight> {
        if let Some(sight) = self.look_at_own_pull()? {
            return Ok(sight);
        }
        let pull = Pull {
            link: self.link()?.clone(),
            state: PullState::Closed,
            branch: self.task().branch.clone(),
            head: self.task().head().clone(),
            draft: false,
            labels: Names::default(),
            mergeable: Mergeable::Unknown,
        };
        let (title, body, comments, reviews, threads) = Default::default();
        Ok(Sight {
            record: PullRecord { pull, base: self.task().base.clone(), title, body, comments, reviews, threads },
            terms: Terms { from_fork: false, labelled: Vec::new(), merge_commit: None, hindrance: None },
            follow_up_closed: false,
        })
    }

    fn link(&self) -> Result<&PullLink> {
        self.task().pull.as_ref().context("the task has no pull request")
    }
}
