use super::threads::require_clear;
use crate::config::CiMode;
use crate::context::Job;
use crate::forge::{Merge, reading_before_retry};
use crate::model::{
    Event, Incoming, LandingEvent, MergeObstacle, Mergeable, PullNumber, PullState, Result, Stage, StepResult, Verdict,
    bail,
};
use crate::render::{land_text, text};
use crate::rules::land;
use crate::steps::forge_ci;
use crate::steps::mirror::is_fully_merged;
use crate::steps::publish::consult_gate;
use crate::steps::unchanged::ensure_unchanged;
use crate::store::Journal;

pub fn run(job: &mut Job) -> Result<StepResult> {
    if job.task().landing().merged.is_none() {
        consult_gate(job, Stage::Threads)?;
        reading_before_retry(|| keep_issues_open(job))?;
        if !job.project.land()?.merge {
            job.record(LandingEvent::LeftToPerson.into())?;
            return Ok(Verdict::Pass.because("a person merges, since `land.merge` is off"));
        }
        refuse_protected(job)?;
        reading_before_retry(|| merge(job))?;
    }
    Ok(Verdict::Pass.because(format!("merged into `{}`", job.task().claim.base)))
}

/// The forge would close an issue at this merge, though another pull request for it is still open.
fn keep_issues_open(job: &mut Job) -> Result<()> {
    let record = job.fetch_pull_snapshot()?.record;
    let issues = land::closes(&record.pull, &land_text::without_section(&record.body));
    if issues != job.task().landing().closes {
        job.record(LandingEvent::Closes { issues }.into())?;
    }
    let mut unfinished = Vec::new();
    for issue in &job.task().landing().closes {
        unfinished.extend((!is_fully_merged(job, *issue)?).then_some(*issue));
    }
    if unfinished.is_empty() {
        return Ok(());
    }
    let reword =
        |text: &str| unfinished.iter().fold(text.into(), |text: String, issue| land::without_closing(&text, *issue));
    let (title, body) = (reword(&record.title), reword(&record.body));
    if (&title, &body) != (&record.title, &record.body) {
        job.project.forge.edit_pull(record.pull.link.number, &title, &body)?;
    }
    Ok(())
}

/// The scope lets through what the pull request came with, since that may be a person's. Then a person merges it.
fn refuse_protected(job: &Job) -> Result<()> {
    let files = job.task().evidence.scope.iter().flat_map(|scope| &scope.files);
    let protected = crate::steps::scope::protected(job, &files.map(|file| &*file.path).collect::<Vec<_>>())?;
    if !protected.is_empty() {
        bail!(Verdict::Block.because(format!(
            "It changes protected paths ({}), which dispatch never merges. Will you?",
            protected.join(", ")
        )));
    }
    Ok(())
}

fn require_no_hold(job: &Job) -> Result<()> {
    let (store, mut tasks) = (&job.project.store, Vec::new());
    for number in store.open_tasks()? {
        match Journal::open(&store.task(number)) {
            Ok(journal) => tasks.extend(journal.map(|journal| journal.task().clone())),
            Err(error) if !error.concerns_one_task() => return Err(error),
            Err(_) => require_unmerged(job, PullNumber(number.0))?,
        }
    }
    if let Some(other) = tasks.iter().find(|task| task.is_deploying()) {
        bail!(Verdict::Wait.because(format!("the deploy of PR {} comes first", other.id())));
    }
    land::hold(&tasks, &job.task().landing().closes).map_or(Ok(()), |why| Err(Verdict::Wait.because(why).into()))
}

/// Only a merged pull request can hold other merges, and the forge knows that when its journal does not.
fn require_unmerged(job: &Job, other: PullNumber) -> Result<()> {
    match job.project.forge.pull(other) {
        Ok(record) if record.pull.state != PullState::Merged => Ok(()),
        Err(error) if !error.concerns_one_task() => Err(error),
        _ => bail!(Verdict::Wait.because(format!(
            "the journal of PR {other} is damaged, so its deploy may have failed; \
             check the deploy, then run `dispatch --lane land done {other}`"
        ))),
    }
}

/// Reads every gate again, the quickest to change last, and then merges the checked commit and no other.
fn merge(job: &mut Job) -> Result<()> {
    let project = job.project;
    if note_merge(job)? {
        return Ok(());
    }
    require_no_hold(job)?;
    if project.ci_mode() == CiMode::Forge {
        forge_ci::follow(job, project.config.ci.watch.0)?;
        consult_gate(job, Stage::Threads)?;
    }
    for issue in &job.task().landing().closes {
        if let Some(question) =
            project.forge.issue(*issue)?.and_then(|issue| land::question_about_issue(job.task(), &issue))
        {
            bail!(Verdict::Block.because(question));
        }
    }
    let holds_base = project.git.is_ancestor(&project.fetch_base()?, job.task().head())?;
    ensure_unchanged(job)?;
    let (snapshot, task) = (job.fetch_pull_snapshot()?, job.task());
    let pull = &snapshot.record.pull;
    if land::transition(task, &snapshot).is_some() {
        bail!(Verdict::Wait.because("something changed on the forge"));
    }
    require_clear(job, &snapshot.record)?;
    match &snapshot.terms.obstacle {
        Some(MergeObstacle::Queued) => {
            if !task.landing().enqueued {
                job.record(LandingEvent::Enqueued.into())?;
            }
            bail!(Verdict::Wait.because("it is in the merge queue"));
        }
        _ if task.landing().enqueued => bail!(Verdict::Block.because("The merge queue dropped it. Will you see why?")),
        _ if pull.draft => bail!(Verdict::Wait.because("it is a draft")),
        _ if pull.head != *task.head() || pull.mergeable != Mergeable::Yes => {
            bail!(Verdict::Wait.because("the forge does not show the checked commit as mergeable"))
        }
        Some(MergeObstacle::Behind) => return wait_for_base(job),
        Some(MergeObstacle::Rule(why)) => bail!(Verdict::Wait.because(why)),
        // Or what lands would be a tree that nobody has checked.
        None if !holds_base => return wait_for_base(job),
        None => {}
    }
    let title = format!("{} (#{})", text::title(&snapshot.record.title), pull.link.number);
    // Not the branch's own messages, where a closing keyword could sit.
    let message: String = task.landing().closes.iter().map(|issue| format!("Refs #{issue}\n")).collect();
    match project.landing()?.merge(
        pull.link.number,
        task.head(),
        &title,
        &format!("{message}Checked at {}.", task.head()),
    )? {
        Merge::Merged if note_merge(job)? => Ok(()),
        Merge::Merged => bail!(Verdict::Wait.because("the forge does not show the merge yet")),
        Merge::Queued => {
            job.record(LandingEvent::Enqueued.into())?;
            bail!(Verdict::Wait.because("it is in the merge queue"))
        }
        Merge::Behind => wait_for_base(job),
        Merge::Refused(why) => bail!(Verdict::Wait.because(format!("the forge does not merge it: {why}"))),
    }
}

fn wait_for_base(job: &mut Job) -> Result<()> {
    if job.task().turn.stale != Some((job.task().head().clone(), Incoming::Base)) {
        job.record(Event::Noticed { incoming: Incoming::Base })?;
    }
    bail!(Verdict::Wait.because("the branch has to hold the newest base"))
}

fn note_merge(job: &mut Job) -> Result<bool> {
    let Some(commit) = job.fetch_pull_snapshot()?.terms.merge_commit else { return Ok(false) };
    job.record(LandingEvent::Merged { commit }.into()).map(|()| true)
}
