//! The steps that stage scripts are made of. Each writes facts to the journal, and is safe to run twice.

mod ask;
pub mod audit;
mod baseline;
pub mod check;
mod checks;
mod ci;
pub mod commit;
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
mod side_effects;
pub mod take_in;

use crate::host::secrets;
use crate::model::{Blame, Event, Fault, Halt, Result, Step, Verdict, Word, bail};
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
    if step.lane().is_some_and(|own| own != lane) {
        bail!("step `{step}` does not belong in the {lane} lane");
    }
    job.record(Event::StepStarted { step })?;
    let mut word =
        job.project.learn_secrets().and_then(|()| audit::overdue(job)).and_then(|()| work(job)).or_else(word_for)?;
    word.reason = text::line(&secrets::mask(&word.reason), LONGEST_REASON);
    job.record(Event::StepEnded { step, word: word.clone() })?;
    Ok(word)
}

/// A fault of the machine pauses, and a task's own is a question. An unknown error counts as a break.
pub fn word_for(halt: Halt) -> Result<Word> {
    let is_disk_full = |cause: &(dyn std::error::Error + 'static)| {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        cause.downcast_ref::<std::io::Error>().is_some_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded))
    };
    Ok(match halt {
        Halt::Interrupted(_) | Halt::Lease(_) => return Err(halt),
        Halt::Step(word) => word,
        Halt::Fault(Fault { blame: Blame::Task, .. }) => {
            Verdict::Block.because(format!("dispatch cannot continue: {halt}."))
        }
        Halt::Fault(Fault { until, .. }) => Word { until, ..Verdict::Pause.because(halt.to_string()) },
        Halt::Other(ref error) if error.chain().any(is_disk_full) => {
            Verdict::Pause.because(format!("{halt}; free some space"))
        }
        Halt::Other(_) => Verdict::Broken.because(halt.to_string()),
    })
}
