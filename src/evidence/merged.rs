//! Runs the checks on what merging a pull request would give. Nothing is committed.

use super::{judge, suite};
use crate::checks::{CheckSpec, Checkout};
use crate::config::Config;
use crate::model::{Check, CheckRun, Commit, MergedResult, Place, Result, TestRun};

pub struct Request<'a, 'project> {
    pub head: &'a Commit,
    /// The head's own test results, if they are known. They show which reports to expect.
    pub head_run: Option<&'a TestRun>,
    pub base: &'a Commit,
    /// The base branch's name.
    pub branch: &'a str,
    /// What the names of the logs start with.
    pub log: &'a str,
    pub open: &'a dyn Fn(Commit) -> Result<Checkout<'project>>,
}

/// None if the two conflict. Tests that fail and then pass are added to `flaky`.
pub fn check(config: &Config, request: &Request, flaky: &mut Vec<String>) -> Result<Option<MergedResult>> {
    let Request { head, head_run, base, branch, log, open } = *request;
    let mut checkout = open(head.clone())?;
    let merged = checkout.worktree.merge(&head.sha, &base.sha)?;
    if !merged.conflicts.is_empty() {
        return Ok(None);
    }
    checkout.commit.tree = merged.tree;
    checkout.worktree.present(&head.sha)?;

    let mut checks = Checks { config, head_run, flaky };
    let setup = config.workspace.setup.as_deref().map(|command| (Check::SETUP, command));
    let Some(failed) = checks.first_failure(&checkout, setup.into_iter().chain(config.checks()), log)? else {
        return Ok(Some(MergedResult::Passed));
    };
    drop(checkout);

    let same = (&*failed.check.name, &*failed.check.command);
    let again = setup.filter(|setup| *setup != same).into_iter().chain([same]);
    Ok(Some(match checks.first_failure(&open(base.clone())?, again, &format!("{log}-base"))? {
        Some(run) => MergedResult::Unknown(format!("{} on `{branch}` itself", run.describe())),
        None => MergedResult::Failed(failed),
    }))
}

struct Checks<'a> {
    config: &'a Config,
    head_run: Option<&'a TestRun>,
    flaky: &'a mut Vec<String>,
}

impl Checks<'_> {
    fn first_failure<'c>(
        &mut self,
        checkout: &Checkout,
        checks: impl Iterator<Item = (&'c str, &'c str)>,
        log: &str,
    ) -> Result<Option<CheckRun>> {
        for (name, command) in checks {
            let run = self.run(checkout, name, command, log)?;
            if !run.is_green() {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn run(&mut self, checkout: &Checkout, name: &str, command: &str, log: &str) -> Result<CheckRun> {
        let mut spec = CheckSpec::new(name, command);
        spec.log = Some(format!("{log}-{}", spec.log_name()));
        let mut fault = None;
        let output = if name == Check::TEST {
            let run = suite::run(checkout, self.config, self.head_run, &spec.log_name())?;
            fault = self.head_run.and_then(|head| judge::hidden_fault(head, &run.tests));
            self.flaky.extend(run.flaky);
            run.output
        } else {
            checkout.run(&spec)?
        };

        let commit = checkout.commit.clone();
        let check = Check { name: name.into(), command: command.into(), place: Place::CleanCheckout, commit };
        Ok(CheckRun { fault, ..CheckRun::new(check, Some(output.exit), output.millis, output.log_name()) })
    }
}
