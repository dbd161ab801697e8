use crate::context::Job;
use crate::forge::reading_before_retry;
use crate::host::secrets;
use crate::model::{Comment, LandingEvent, Result, Stage, StepResult, ThreadOutcome, Verdict};
use crate::render::comments;
use crate::rules::land::merge;
use crate::rules::people::threads;
use crate::steps::publish::consult_gate;
use crate::steps::unchanged::ensure_unchanged;

pub fn run(job: &mut Job) -> Result<StepResult> {
    consult_gate(job, Stage::Ci)?;
    ensure_unchanged(job)?;
    reading_before_retry(|| post_answers(job))?;
    // Only what the forge shows now counts.
    if let Some(question) = merge::open_threads(job.task(), &job.fetch_pull_snapshot()?.record) {
        return Ok(question);
    }
    job.record(LandingEvent::ThreadsClear { commit: job.task().head().clone() }.into())?;
    Ok(Verdict::Pass.because("every thread is resolved, or answered as not applicable"))
}

fn post_answers(job: &mut Job) -> Result<()> {
    let project = job.project;
    let record = job.fetch_pull_snapshot()?.record;
    for (position, open) in job.task().conversation.threads.open.clone().iter().enumerate() {
        let task = job.task();
        let key = threads::reply_key(job.task(), open);
        let Some(answer) = threads::sound_answer(task, position) else { continue };
        // The answer is only valid for the thread as the builder saw it. A thread that a person reopens stays open.
        let Some(thread) = threads::unchanged(open, &record.threads) else { continue };
        if task.landing().replies.iter().any(|(posted, _)| *posted == key) {
            continue;
        }
        if thread.comments.iter().all(|comment| comment.marker() != Some(&key)) {
            let body = Comment::marked(&secrets::mask(&comments::thread_reply(task, position)), &key);
            project.forge.reply(record.pull.link.number, thread, &body)?;
        }
        let resolved = answer.outcome == ThreadOutcome::Fixed && project.landing()?.resolve(thread)?;
        job.record(LandingEvent::Replied { key, clears: !resolved }.into())?;
    }
    Ok(())
}
