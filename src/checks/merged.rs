//! Runs the checks on what merging a pull request would give. Nothing is committed.

use super::{CheckSpec, Checkout};
use crate::config::Config;
use crate::model::{Check, CheckRun, Commit, MergedResult, Place, Result};

pub struct Request<'a, 'project> {
    pub head: &'a Commit,
    pub base: &'a Commit,
    /// The base branch's name.
    pub branch: &'a str,
    /// What the names of the logs start with.
    pub log: &'a str,
    pub open: &'a dyn Fn(Commit) -> Result<Checkout<'project>>,
}

/// None if the two conflict.
pub fn check(config: &Config, request: &Request) -> Result<Option<MergedResult>> {
    let Request { head, base, branch, log, open } = *request;
    let mut checkout = open(head.clone())?;
    let merged = checkout.worktree.merge(&head.sha, &base.sha)?;
    if !merged.conflicts.is_empty() {
        return Ok(None);
    }
    checkout.commit.tree = merged.tree;
    checkout.worktree.present(&head.sha)?;
    let setup = config.workspace.setup.as_deref().map(|command| (Check::SETUP, command));
    let Some(failed) = first_failure(&checkout, setup.into_iter().chain(config.checks()), log)? else {
        return Ok(Some(MergedResult::Passed));
    };
    drop(checkout);

    let same = (&*failed.check.name, &*failed.check.command);
    let again = setup.filter(|setup| *setup != same).into_iter().chain([same]);
    Ok(Some(match first_failure(&open(base.clone())?, again, &format!("{log}-base"))? {
        Some(run) => MergedResult::Unknown(format!("{} on `{branch}` itself", run.describe())),
        None => MergedResult::Failed(failed),
    }))
}

fn first_failure<'a>(
    checkout: &Checkout,
    checks: impl Iterator<Item = (&'a str, &'a str)>,
    log: &str,
) -> Result<Option<CheckRun>> {
    for (name, command) in checks {
        let mut spec = CheckSpec::new(name, command);
        spec.log = Some(format!("{log}-{}", spec.log_name()));
        let output = checkout.run(&spec)?;
        if !output.passed() {
            let commit = checkout.commit.clone();
            let check = Check { name: name.into(), command: command.into(), place: Place::CleanCheckout, commit };
            return Ok(Some(CheckRun::new(check, Some(output.exit), output.millis, spec.log)));
        }
    }
    Ok(None)
}
