//! The steps that stage scripts are made of. Each writes facts to the journal, and is safe to run twice.

mod ask;
pub mod audit;
mod baseline;
pub mod check;
mod checks;
mod ci;
mod failing_test;
mod forge_ci;
mod handoff;
mod implement;
mod land;
mod look;
pub mod mirror;
mod premise;
mod publish;
mod review;
mod scope;
pub mod setup;
pub mod take_in;

use anyhow::Result;

use crate::forge::Unsure;
use crate::host::secrets;
use crate::model::{Event, Fault, Interrupted, NoLease, Step, Verdict, Word};
use crate::project::Job;
use crate::render::text;

/// A reason is one line, since a stage's last line is what people see.
pub const LONGEST_REASON: usize = 6000;

/// A step, with its arguments.
pub enum Order {
    Premise,
    Setup,
    Baseline,
    FailingTest,
    Implement,
    Scope,
    Checks { keep_going: bool },
    Check { name: String, command: Vec<String>, keep_going: bool },
    Review,
    Publish,
    Ci,
    Handoff,
    Sync,
    Respond,
    Threads,
    Merge,
    Deploy,
    Smoke,
    FollowUp,
}

pub fn run(job: &mut Job, order: &Order) -> Result<Word> {
    type Work<'a> = &'a dyn Fn(&mut Job) -> Result<Word>;
    let (step, work): (Step, Work) = match order {
        Order::Premise => (Step::Premise, &premise::run),
        Order::Setup => (Step::Setup, &setup::run),
        Order::Baseline => (Step::Baseline, &baseline::run),
        Order::FailingTest => (Step::FailingTest, &failing_test::run),
        Order::Implement => (Step::Implement, &implement::run),
        Order::Scope => (Step::Scope, &scope::run),
        Order::Checks { keep_going } => (Step::Checks, &|job| checks::configured(job, *keep_going)),
        Order::Check { name, command, keep_going } => {
            (Step::Check, &|job| checks::extra(job, name, command, *keep_going))
        }
        Order::Review => (Step::Review, &review::run),
        Order::Publish => (Step::Publish, &publish::run),
        Order::Ci => (Step::Ci, &ci::run),
        Order::Handoff => (Step::Handoff, &handoff::run),
        Order::Sync => (Step::Sync, &land::sync::run),
        Order::Respond => (Step::Respond, &land::respond::run),
        Order::Threads => (Step::Threads, &land::threads::run),
        Order::Merge => (Step::Merge, &land::merge::run),
        Order::Deploy => (Step::Deploy, &land::deploy::run),
        Order::Smoke => (Step::Smoke, &land::smoke::run),
        Order::FollowUp => (Step::FollowUp, &land::follow_up::run),
    };
    let lane = job.task().lane;
    anyhow::ensure!(step.lane().is_none_or(|own| own == lane), "step `{step}` does not belong in the {lane} lane");
    job.record(Event::StepStarted { step })?;
    let mut word =
        job.project.learn_secrets().and_then(|()| audit::overdue(job)).and_then(|()| work(job)).or_else(word_for)?;
    word.reason = text::line(&secrets::mask(&word.reason), LONGEST_REASON);
    job.record(Event::StepEnded { step, word: word.clone() })?;
    Ok(word)
}

/// A known fault of the machine pauses. An unknown error may be this task's own, so it counts as a break.
pub fn word_for(error: anyhow::Error) -> Result<Word> {
    let error = Unsure::settled(error);
    let disk_full = |cause: &(dyn std::error::Error + 'static)| {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        cause.downcast_ref::<std::io::Error>().is_some_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded))
    };
    if error.is::<Interrupted>() || error.is::<NoLease>() {
        Err(error)
    } else if let Some(word) = error.downcast_ref::<Word>() {
        Ok(word.clone())
    } else if let Some(fault) = error.downcast_ref::<Fault>() {
        Ok(Word { until: fault.until, ..Verdict::Pause.because(fault.to_string()) })
    } else if error.chain().any(disk_full) {
        Ok(Verdict::Pause.because(format!("{error:#}; free some space")))
    } else {
        Ok(Verdict::Broken.because(format!("{error:#}")))
    }
}
