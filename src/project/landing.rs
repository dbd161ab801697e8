//! What the second lane needs of a project.

use super::{Job, Project};
use crate::config::Land;
use crate::forge::Landing;
use crate::model::{Blame, Context, IssueNumber, Lane, PullNumber, Result};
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
    pub fn look_at_pull(&self) -> Result<Sight> {
        let task = self.task();
        self.project
            .look_at_pull(task.pull.as_ref().context("the task has no pull request")?.number, task.landing.follow_up)
    }
}
