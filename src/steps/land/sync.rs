use crate::model::{Incoming, LandingEvent, Result, Verdict, Word};
use crate::project::Job;
use crate::render::text::count;
use crate::rules::threads;
use crate::steps::look::look;
use crate::steps::{commit, take_in};

pub fn run(job: &mut Job) -> Result<Word> {
    let record = look(job)?;
    // Once the builder is at work, the files are its own until the round ends.
    if !job.task().turn.synced {
        commit::leftovers(job)?;
        if let Some(moved) = take_in::take_in(job, Incoming::Base)? {
            take_in::record(job, Some(moved))?;
        }
        let threads = record.map(|record| threads::new_to(job.task(), &record.threads)).unwrap_or_default();
        job.record(LandingEvent::Synced { threads }.into())?;
    }
    let task = job.task();
    let (conflicts, threads) =
        (count(task.history.conflicts.len(), "conflict"), count(task.threads.open.len(), "thread"));
    Ok(Verdict::Pass.because(format!("`{}` is merged in; {conflicts}, {threads}", task.base)))
}
