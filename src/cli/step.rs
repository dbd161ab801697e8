use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::output::say;
use crate::model::{Blame, Result};
use crate::project::{Job, Project};
use crate::steps::{self, Order};
use crate::store::TaskFolder;

/// Run one step; only a stage script can
#[derive(Args)]
#[command(after_help = "Example, in .dispatch/stages/verify:\n  dispatch step check audit -- cargo audit")]
pub struct Step {
    #[command(subcommand)]
    name: Name,
    /// Record a red check, and exit 0 all the same
    #[arg(long, global = true)]
    keep_going: bool,
}

#[derive(Subcommand)]
enum Name {
    /// Have a model check the issue against the code; the host checks its citations
    Premise,
    /// Run workspace.setup, once for each worktree
    Setup,
    /// See that the checks pass on the untouched base
    Baseline,
    /// Have the builder write a test, and see it fail
    FailingTest,
    /// Have the builder implement or, on later rounds, fix
    Implement,
    /// See that the diff is not empty and touches no protected path
    Scope,
    /// Run the configured checks
    Checks,
    /// Record any command as one more machine check
    Check {
        name: String,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Have a fresh reviewer try to refute the work
    Review,
    /// Push the verified commit, and open a draft pull request
    Publish,
    /// Wait for CI on that commit
    Ci,
    /// Give the pull request its evidence, and make it ready
    Handoff,
    /// Second lane: merge the base in, and take up the open threads
    Sync,
    /// Second lane: have the builder resolve conflicts, and answer findings and threads
    Respond,
    /// Second lane: post the answers, and see that no thread is left open
    Threads,
    /// Second lane: squash the checked commit, or leave it to a person
    Merge,
    /// Second lane: wait for the deployment, and run land.deploy_check
    Deploy,
    /// Second lane: have a model try the manual Test Plan items
    Smoke,
    /// Second lane: diagnose a failed deploy and file its issue; the dispatcher runs this
    FollowUp,
}

impl Step {
    pub fn run(self) -> Result<ExitCode> {
        let outside = || Blame::Usage.fault("a step runs only inside a stage of a running tick", "run `dispatch once`");
        let task_file = std::env::var_os("DISPATCH_TASK").map(PathBuf::from);
        let folder = task_file.and_then(|file| Some(TaskFolder { path: file.parent()?.into() }));
        // This also stops a stage that has outlived its tick from spending more.
        let folder = folder.filter(TaskFolder::is_locked).ok_or_else(outside)?;
        let _turn = folder.lock_for_step()?;
        let project = Project::of_tick(&folder)?;
        let mut job = Job::open(&project, folder)?.filter(|job| job.task().run.open).ok_or_else(outside)?;
        let word = steps::run(&mut job, &self.order())?;
        say(&word.reason)?;
        Ok(word.verdict.code().into())
    }

    fn order(self) -> Order {
        let keep_going = self.keep_going;
        match self.name {
            Name::Premise => Order::Premise,
            Name::Setup => Order::Setup,
            Name::Baseline => Order::Baseline,
            Name::FailingTest => Order::FailingTest,
            Name::Implement => Order::Implement,
            Name::Scope => Order::Scope,
            Name::Checks => Order::Checks { keep_going },
            Name::Check { name, command } => Order::Check { name, command, keep_going },
            Name::Review => Order::Review,
            Name::Publish => Order::Publish,
            Name::Ci => Order::Ci,
            Name::Handoff => Order::Handoff,
            Name::Sync => Order::Sync,
            Name::Respond => Order::Respond,
            Name::Threads => Order::Threads,
            Name::Merge => Order::Merge,
            Name::Deploy => Order::Deploy,
            Name::Smoke => Order::Smoke,
            Name::FollowUp => Order::FollowUp,
        }
    }
}
